"""Building, caching and installing a release."""

import logging
import re
import shutil
from dataclasses import replace

import pytest
from digenic_db._builders.errors import BuildError
from digenic_db._builders.installation import build_release
from digenic_db._builders.release import write_release

import digenic_db
from digenic_db._builders import cache
from digenic_db._storage import Release, list_installed_releases
from tests.builders import synthetic_sources


def pop_completed_stages(caplog):
    stages = [message.split(":")[0] for message in caplog.messages if ": done in" in message]
    caplog.clear()
    return stages


def test_a_second_build_reruns_only_the_changed_stages(plan, full_release, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    plan = replace(plan, cache_directory=shutil.copytree(plan.cache_directory, tmp_path / "cache"))
    write_release(plan, full_release)
    assert "up to date" in caplog.text
    assert pop_completed_stages(caplog) == []
    dida = synthetic_sources.format_table(synthetic_sources.WITHIN_MODULE_PAIRS[1:30], "GeneA\tGeneB")
    directory = synthetic_sources.write_sources(tmp_path / "sources", dida=dida)
    write_release(replace(plan, source_directories=[directory]), tmp_path / "output")
    assert pop_completed_stages(caplog) == ["load/dida", "labels", "scores/ensemble"]


def test_the_cache_key_covers_the_code_that_stages_import(tmp_path, monkeypatch):
    files = cache.list_code_files(cache.CODE_PATHS)
    assert {"ensemble.py", "release_writer.py", "kernels.py", "link_types.sql"} <= {
        file.name for file in files
    }
    stage_files = [
        file for file in files if file.parent.name != "reference" and file.name != "installation.py"
    ]
    imported_names = {
        name for file in stage_files for name in re.findall(r"from digenic_db\.(\w+)", file.read_text())
    }
    assert imported_names <= {path.stem for path in cache.CODE_PATHS}
    keys = set()
    for index, text in enumerate(["a = 1", "a = 1", "a = 2"]):
        path = tmp_path / str(index) / "package" / "module.py"
        path.parent.mkdir(parents=True)
        path.write_text(text)
        monkeypatch.setattr(cache, "CODE_PATHS", (tmp_path / str(index),))
        keys.add(cache.compute_key("input"))
    assert len(keys) == 2


def test_an_uncached_build_is_reproducible_and_becomes_the_default(plan, full_release, tmp_path, monkeypatch):
    monkeypatch.setenv("DIGENIC_DB_HOME", str(tmp_path))
    path = build_release(plan.source_directories)
    assert digenic_db.open().release.path == path
    actual_files, expected_files = (
        Release.read(directory).manifest["files"] for directory in (path, full_release)
    )
    assert actual_files.pop("evidence.duckdb") and expected_files.pop("evidence.duckdb")
    assert actual_files == expected_files
    assert build_release(plan.source_directories) == path
    assert list(list_installed_releases().values()) == [path]


def test_an_interrupted_build_leaves_the_old_release_intact(plan, full_release, tmp_path, monkeypatch):
    output_directory = shutil.copytree(full_release, tmp_path / "output")
    (output_directory / "model.json.gz").write_text("damaged, so that the release is written again")

    def raise_interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("digenic_db._builders.release.write_manifest", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_release(plan, output_directory)
    assert list(tmp_path.iterdir()) == [output_directory]
    assert (output_directory / "model.json.gz").read_text().startswith("damaged")


def test_a_subset_of_genes_keeps_their_scores_and_is_not_the_default(
    plan, full_release, tmp_path, monkeypatch
):
    monkeypatch.setenv("DIGENIC_DB_HOME", str(tmp_path))
    genes = ["park2", *synthetic_sources.SYMBOLS[:30]]
    build_release(plan.source_directories, name="panel", genes=genes, cache=plan.cache_directory)
    subset = digenic_db.open("panel")
    pairs = subset.query("score >= 0")
    assert len(pairs) == 31 * 30 // 2
    expected_scores = digenic_db.open(full_release).annotate(pairs[["gene_a", "gene_b"]])["score"]
    assert pairs["score"].to_numpy() == pytest.approx(expected_scores, abs=5e-3)
    with pytest.raises(digenic_db.GeneError, match="does not score"):
        subset.score("TTN", "PRKN")
    assert not digenic_db.open().release.is_full


def test_a_directory_of_other_files_is_never_replaced(plan, tmp_path):
    (tmp_path / "thesis.txt").write_text("text")
    with pytest.raises(BuildError, match="neither empty nor a release"):
        write_release(plan, tmp_path)
    with pytest.raises(BuildError, match="which the build reads"):
        write_release(replace(plan, cache_directory=tmp_path / "new" / "cache"), tmp_path / "new")


def test_the_package_has_one_import_name():
    with pytest.raises(ImportError, match=r"as digenic_db\._builders"):
        import builders  # noqa: F401
