import pytest
from digenic_db._builders.evidence import open_evidence
from digenic_db._builders.release import BuildPlan, write_release

from tests.builders import synthetic_sources


@pytest.fixture(scope="session")
def plan(tmp_path_factory):
    directory = synthetic_sources.write_sources(tmp_path_factory.mktemp("sources"))
    return BuildPlan([directory], tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def full_release(plan, tmp_path_factory):
    """The directory of a full release of the synthetic sources, scored in several tiles."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("digenic_db._builders.scoring.BLOCK_SIZE", 50)
        patch.setattr("digenic_db._builders.scoring.SAMPLE_BLOCK_SIZE", 25)
        # Ranks from so small a sample are imprecise.
        patch.setattr("digenic_db._builders.scoring.MIN_SAMPLED_SCORE", 1000)
        return write_release(plan, tmp_path_factory.mktemp("built") / "release").path


@pytest.fixture(scope="session")
def connection(full_release):
    return open_evidence(full_release / "evidence.duckdb")
