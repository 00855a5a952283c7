import functools
import http.server
import io
import json
import resource
import shutil
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import filelock
import numpy as np
import pytest

import digenic_db
from digenic_db import DigenicError, ReleaseError, releases
from digenic_db._storage import data_directory, list_installed_releases
from tests import synthetic_release


@pytest.fixture(scope="module")
def packed(release, tmp_path_factory):
    path = tmp_path_factory.mktemp("packed") / "release.tar"
    releases.pack(path, release)
    return path


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, packed):
    """A data directory that holds one release, which every test must leave whole."""
    monkeypatch.setenv("DIGENIC_DB_HOME", str(tmp_path / "home"))
    releases.install(packed, name="kept")
    yield tmp_path / "home"
    releases.verify("kept")


def rewrite_archive(packed, target, change):
    with tarfile.open(packed) as old, tarfile.open(target, "w") as new:
        for member in old:
            content = change(member, old.extractfile(member).read())
            member.size = len(content)
            new.addfile(member, io.BytesIO(content))
    return target


def test_a_release_travels_as_one_file(cli, db, tmp_path):
    environment = {"DIGENIC_DB_RELEASE": ""}
    checksum = cli("release", "pack", "-o", tmp_path / "r.tar.gz").stdout.split()[0]
    cli("release", "install", tmp_path / "r.tar.gz", "--sha256", checksum)
    cli("release", "use", "invented")
    assert "invented\ttrue" in cli("release", "list").stdout
    assert str(db.score("BBS1", "BBS2")) in cli("pair", "BBS1", "BBS2", env=environment).stdout
    assert "match" in cli("release", "verify", env=environment).stdout
    assert "was the default" in cli("release", "remove", "invented").stderr
    assert list(list_installed_releases()) == ["kept"]


def test_installs_from_a_zip_a_directory_and_an_address(release, tmp_path):
    checksum = releases.pack(tmp_path / "r.zip", release)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/r.zip"
        releases.install(address, name="fetched", sha256=checksum)
        with pytest.raises(DigenicError, match="SHA-256"):
            releases.install(address, name="wrong", sha256="0" * 64)
        server.shutdown()
    releases.install(release)
    assert list(list_installed_releases()) == ["fetched", "invented", "kept"]


def flip_bit(member, content):
    return content[:50] + bytes([content[50] ^ 1]) + content[51:] if "high" in member.name else content


def edit_manifest(**changes):
    return lambda m, content: (
        json.dumps(json.loads(content) | changes).encode() if "json" in m.name else content
    )


def edit_member(**changes):
    def change(member, content):
        if "high" in member.name:
            for name, value in changes.items():
                setattr(member, name, value)
        return content if member.isfile() else b""

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (flip_bit, "high.parquet is altered"),
        (edit_manifest(name="other"), "manifest.json is altered"),
        (edit_manifest(format_version=99), "Upgrade"),
        (edit_member(name="../../../escaped"), "leave its directory"),
        (edit_member(name="other"), "missing"),
        (edit_member(type=tarfile.SYMTYPE, linkname="../genes.parquet"), "link"),
    ],
)
def test_a_bad_archive_is_refused(packed, tmp_path, home, change, message):
    with pytest.raises(ReleaseError, match=message):
        releases.install(rewrite_archive(packed, tmp_path / "bad.tar", change))
    assert [path.name for path in (home / "releases").iterdir()] == ["kept"]
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("suffix", ["tar", "tar.gz", "zip"])
@pytest.mark.parametrize("fraction", [0, 0.05, 0.5])
def test_a_cut_off_archive_is_refused(release, tmp_path, suffix, fraction):
    path = tmp_path / f"r.{suffix}"
    releases.pack(path, release)
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with pytest.raises(ReleaseError, match=r"cut off|missing|no manifest"):
        releases.install(path)


def test_names_cannot_leave_the_directory_or_replace_another_release(packed, tmp_path):
    with pytest.raises(ReleaseError, match="cannot name"):
        releases.install(packed, name="../x")
    with pytest.raises(ReleaseError, match="not an installed release"):
        releases.remove("..")
    other = synthetic_release.write_release(
        tmp_path / "other", scores=synthetic_release.build_score_matrix(seed=1)
    )
    with pytest.raises(ReleaseError, match="Another release"):
        releases.install(other, name="kept")


def test_damage_is_found_and_installing_again_repairs_it(packed):
    path = list_installed_releases()["kept"] / "scores" / "high.parquet"
    path.write_bytes(path.read_bytes()[::-1])
    with pytest.raises(ReleaseError, match="altered"):
        releases.verify("kept")
    releases.install(packed, name="kept")


def test_a_killed_install_leaves_nothing_that_looks_installed(packed, caplog):
    script = (
        "import os, sys; from digenic_db import _storage, releases\n"
        "_storage.Release.verify_files = lambda release: os.kill(os.getpid(), 9)\nreleases.install(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, packed]).returncode == -9
    assert list(list_installed_releases()) == ["kept"]
    releases.install(packed)
    assert "interrupted install" in caplog.text


def test_a_full_disk_gets_a_clear_error(cli, packed, monkeypatch):
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2000, 2000))
    assert "unchanged" in cli("release", "install", packed, ok=False, preexec_fn=limit).stderr
    usage = shutil.disk_usage(packed)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(ReleaseError, match="disk space"):
        releases.install(packed)
    assert list(list_installed_releases()) == ["kept"]


def test_concurrent_installs_and_readers(cli, db, packed, home, monkeypatch):
    commands = [("release", "install", packed)] * 2 + [("pair", "BBS1", "BBS2", "--release", "kept")] * 3
    with ThreadPoolExecutor(5) as pool:
        processes = list(pool.map(lambda command: cli(*command), commands))
    assert all(str(db.score("BBS1", "BBS2")) in reader.stdout for reader in processes[2:])
    releases.verify("invented")
    monkeypatch.setattr(data_directory, "LOCK_TIMEOUT_SECONDS", 0)
    with filelock.FileLock(home / "lock"), ThreadPoolExecutor(1) as pool:
        assert "Another digenic-db" in str(pool.submit(releases.remove, "kept").exception())


def test_reading_writes_nothing_to_the_data_directory(cli, home):
    def read_modification_times():
        return {path: path.stat().st_mtime_ns for path in (home, *home.rglob("*"))}

    before = read_modification_times()
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    cli("sql", "SELECT count(*) FROM scores", "--release", "kept")
    subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert read_modification_times() == before


def test_diff_lists_the_pairs_that_crossed(cli, release, tmp_path):
    symbols = [*synthetic_release.SYMBOLS, "ZZZ"]
    symbols[symbols.index("TTN")] = "TTN2"  # Renamed, with the same id.
    scores = np.pad(synthetic_release.build_score_matrix(), (0, 1))
    for a, b, score in (("BBS1", "BBS2", 8999), ("BBS1", "TTN2", 9000), ("GJB2", "ZZZ", 9500)):
        scores[symbols.index(a), symbols.index(b)] = scores[symbols.index(b), symbols.index(a)] = score
    new = synthetic_release.write_release(tmp_path / "new", symbols, scores)
    changes = releases.diff(release, new, threshold=0.9).set_index(["gene_a", "gene_b"])
    assert changes["change"].to_dict() == {
        ("BBS1", "TTN2"): "rose",
        ("BBS1", "BBS2"): "fell",
        ("GJB2", "ZZZ"): "added",
    }
    assert changes.loc["BBS1", "BBS2"].tolist()[:2] == [
        digenic_db.open(release).score("BBS1", "BBS2"),
        0.8999,
    ]
    assert "1 removed" in cli("release", "diff", new, "kept", "--threshold", 0.9).stderr
