"""Nothing writes to a release, damage never changes a score, and the API is safe to embed."""

import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import digenic_db
from digenic_db._storage import Release
from tests import synthetic_release
from tests._query.reference import ALL_PAIRS
from tests.conftest import ROOT


@pytest.fixture
def release_copy(release, tmp_path):
    return shutil.copytree(release, tmp_path / "copy")


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_no_statement_writes_or_reads_other_files(release_copy, tmp_path):
    db = digenic_db.open(release_copy)
    (other_file := tmp_path / "other.csv").write_text("a\n1\n")
    files_before = read_tree(tmp_path)
    copy = f"COPY (SELECT 1) TO '{release_copy}/genes.parquet' (USE_TMP_FILE false)"
    nested_copy = f"WITH a AS ({copy}) SELECT 1"
    subqueries = [
        nested_copy,
        f"FROM ({nested_copy})",
        f"FROM query($${nested_copy}$$)",
        f"FROM system.main.json_execute_serialized_sql(json_serialize_sql($${nested_copy}$$))",
        f"FROM read_csv('{other_file}')",
        f"FROM '{other_file}'",
    ]
    others = [copy, f"SELECT 1; {copy}", "DROP VIEW scores", "SET enable_external_access = true"]
    for statement in subqueries + others:
        with pytest.raises(digenic_db.QueryError):
            db.sql(statement)
    for predicate in [f"EXISTS ({subquery})" for subquery in subqueries] + [
        f"true; {copy}",
        "true) UNION (SELECT 1",
    ]:
        with pytest.raises(digenic_db.QueryError):
            db.query(predicate)
    assert read_tree(tmp_path) == files_before


@pytest.mark.parametrize("name", Release.required_files)
def test_a_flipped_bit_is_an_error_even_while_the_release_is_open(release_copy, name):
    open_db = digenic_db.open(release_copy)
    open_db.score("BBS1", "BBS2")
    original = (release_copy / name).read_bytes()
    for offset in random.Random(0).sample(range(len(original)), 3):
        time.sleep(0.01)  # Past the resolution of file times.
        (release_copy / name).write_bytes(
            original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :]
        )
        for db in (open_db, digenic_db.open(release_copy)):
            for read in (
                lambda db: db.score("BBS1", "BBS2"),
                lambda db: db.query(),
                lambda db: db.sql("FROM scores"),
            ):
                with pytest.raises(digenic_db.ReleaseError, match="release verify"):
                    read(db)


def test_a_truncated_or_newer_release_is_refused(cli, release_copy):
    path = release_copy / "scores" / "low.parquet"
    path.write_bytes(path.read_bytes()[:-5])
    assert "missing or altered" in cli("--release", release_copy, "pair", "BBS1", "BBS2", ok=False).stderr
    manifest = release_copy / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 99'))
    assert "Upgrade" in cli("info", "--release", release_copy, ok=False).stderr


@pytest.mark.parametrize("name", ["r[1]", "r?", "r*"])
def test_a_path_is_not_read_as_a_pattern(db, release, tmp_path, name):
    synthetic_release.write_release(tmp_path / "r1", scores=synthetic_release.build_score_matrix(seed=1))
    copy = digenic_db.open(shutil.copytree(release, tmp_path / name))
    assert copy.score("BBS1", "BBS2") == db.score("BBS1", "BBS2")
    assert copy.sql("SELECT sum(score) FROM scores").iat[0, 0] == pytest.approx(ALL_PAIRS["score"].sum())


def test_a_removed_or_replaced_release_gives_no_other_score(release_copy):
    db = digenic_db.open(release_copy)
    db.score("BBS1", "BBS2")
    rows = db.query_rows()
    shutil.rmtree(release_copy)
    for _ in ("removed", "replaced"):
        for read in (lambda: db.score("BBS1", "BBS2"), rows.frame, lambda: db.partners("BBS1")):
            with pytest.raises(digenic_db.ReleaseError):
                read()
        synthetic_release.write_release(release_copy, ["AAA", *synthetic_release.SYMBOLS])


def test_threads_and_nested_look_ups_share_one_database(db):
    sample = ALL_PAIRS[::40]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(db.score, sample["gene_b"], sample["gene_a"])) == sample["score"].tolist()
    row_count = 0
    for batch in db.query_rows("score >= 0").batches():
        assert db.score("BBS1", "BBS2") == db.query(among=["BBS1", "BBS2"])["score"][0]
        row_count += len(batch)
    assert row_count == len(ALL_PAIRS)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_database_works_after_a_fork(db):
    expected = db.partners("BBS1")["score"].tolist()
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(db.partners("BBS1")["score"].tolist()), daemon=True)
    child.start()
    assert queue.get(timeout=60) == expected
    child.join(60)
    assert (child.exitcode, db.partners("BBS1")["score"].tolist()) == (0, expected)


def test_a_signal_stops_a_runaway_query(release, tmp_path):
    statement = "SELECT count(*) FROM range(1e15::BIGINT) WHERE range % 7 = 1"
    command = [
        sys.executable,
        "-m",
        "digenic_db",
        "sql",
        statement,
        "--release",
        release,
        "-o",
        tmp_path / "a.tsv",
    ]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, env={**os.environ, "PYTHONPATH": str(ROOT)})
    try:
        while not any(tmp_path.glob("*/a.tsv")) and process.poll() is None:
            time.sleep(0.05)
        time.sleep(1)  # Into the query, where Python runs no signal handler.
        process.terminate()
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    finally:
        process.kill()
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])
