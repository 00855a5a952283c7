import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import digenic_db
from tests import synthetic_release

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    """Skip a test marked `needs("cyvcf2")` where that package has no build."""
    for marker in item.iter_markers("needs"):
        for package in marker.args:
            if sys.version_info >= (3, 15) and not importlib.util.find_spec(package):
                pytest.skip(f"needs {package}, which has no build for Python 3.15")


@pytest.fixture(scope="session", autouse=True)
def isolated_settings(tmp_path_factory):
    """Keep tests away from the releases that the user has selected or installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("DIGENIC_DB_RELEASE", raising=False)
        patch.setenv("DIGENIC_DB_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The directory of real data, which is not part of the project."""
    directory = ROOT.parent / "shared"
    if not (directory / "sources" / "sources.toml").is_file():
        pytest.skip("needs the real data in ../shared")
    return directory


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The directory of a small release; see synthetic_release.py."""
    return synthetic_release.write_release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def db(release):
    return digenic_db.open(release)


@pytest.fixture(scope="session")
def cli(release):
    """Run the command on the small release. `ok=False` expects a clear failure, `ok=None` either outcome."""

    def run_command(*arguments, ok=True, env=None, **options):
        process = subprocess.run(
            [sys.executable, "-m", "digenic_db", *map(str, arguments)],
            capture_output=True,
            text=True,
            env={**os.environ, "PYTHONPATH": str(ROOT), "DIGENIC_DB_RELEASE": str(release), **(env or {})},
            **options,
        )
        assert "Traceback" not in process.stderr, process.stderr
        assert ok is None or (process.returncode == 0) == ok, process.stderr
        return process

    return run_command
