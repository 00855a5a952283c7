import shutil
import sqlite3
import struct
import subprocess
import sys
from itertools import combinations

import duckdb
import numpy as np
import pandas as pd
import pytest

import digenic_db
from digenic_db import InputError, releases
from digenic_db.releases import diep
from tests import synthetic_release


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DIGENIC_DB_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(
    ("name", "connect"), [("a.sqlite", sqlite3.connect), ("it's.duckdb", duckdb.connect)]
)
def test_databases_stand_alone(cli, db, tmp_path, name, connect):
    cli("export", "score < 0.6", "--with", "park2", "-o", tmp_path / name)
    expected = db.query("score < 0.6", with_gene="PRKN").iloc[:, :3]
    assert [path.name for path in tmp_path.iterdir()] == [name]
    exported = connect(str(tmp_path / name))
    rows = exported.execute("SELECT gene_a, gene_b, score FROM scores").fetchall()
    assert rows == list(expected.itertuples(index=False, name=None))
    assert exported.execute("SELECT count(*) FROM partners JOIN genes ON symbol = gene").fetchone() == (
        2 * len(rows),
    )
    assert dict(exported.execute("SELECT * FROM about").fetchall())["release"] == "invented"


def test_a_failed_export_leaves_the_old_file(db, tmp_path):
    db.export(tmp_path / "a.parquet", "score >= 0.9")
    assert len(pd.read_parquet(tmp_path / "a.parquet")) == 36
    (tmp_path / "a.db").write_text("old")
    with pytest.raises(InputError):
        db.export(tmp_path / "a.db", "nonsense > 1")
    assert (tmp_path / "a.db").read_text() == "old"


def test_diep_files_have_the_published_layout(cli, db, tmp_path):
    (tmp_path / "genes.txt").write_text("TTN\nBBS2\nBBS1\nGJB2\n")
    cli("export", "--among", "genes.txt", "--format", "diep", "-o", "v1.0", cwd=tmp_path)
    assert (tmp_path / "v1.0.d").read_text() == "BBS1\tBBS2\tGJB2\tTTN\n"
    values = [round(db.score(*pair) * 10_000) for pair in combinations(["BBS1", "BBS2", "GJB2", "TTN"], 2)]
    assert (tmp_path / "v1.0.b").read_bytes() == struct.pack(">6H", *values)
    with pytest.raises(InputError, match="would read as 0"):
        db.export(tmp_path / "x", "score > 0.9", format="diep")


def test_export_and_import_lose_nothing(db, release, tmp_path, monkeypatch):
    monkeypatch.setattr(diep, "TILE_GENES", 16)
    db.export(tmp_path / "all", format="diep")
    imported = digenic_db.open(releases.import_diep(tmp_path / "all.b", release=release))
    np.testing.assert_array_equal(
        imported.score_matrix(synthetic_release.SYMBOLS), db.score_matrix(synthetic_release.SYMBOLS)
    )


def test_imported_scores_keep_four_decimals_and_their_author(cli, tmp_path):
    (tmp_path / "x.d").write_text("TTN\tPARK2\tRetired1\t")
    (tmp_path / "x.b").write_bytes(struct.pack(">3H", 1, 10_000, 4321))
    cli("release", "import", tmp_path / "x")
    process = cli("pair", "PRKN", "TTN", "--release", "diep")
    assert "\t0.0001\t" in process.stdout and "imported from DIEP" in process.stderr
    imported = digenic_db.open("diep")
    assert (imported.score("retired1", "TTN"), imported.score("RETIRED1", "PARK2")) == (1, 0.4321)
    with pytest.raises(digenic_db.GeneError, match="does not score"):
        imported.score("GJB2", "TTN")


@pytest.mark.parametrize(
    ("genes", "scores", "message"),
    [
        ("TTN\tTP53\tGJB2", b"\0\1", "cut off"),
        ("TTN\tTP53", struct.pack("<H", 9000), "big-endian"),
        ("TTN\tttn", b"\0\1", "more than once"),
    ],
)
def test_bad_diep_files_are_refused(release, tmp_path, genes, scores, message):
    (tmp_path / "x.d").write_text(genes)
    (tmp_path / "x.b").write_bytes(scores)
    with pytest.raises(InputError, match=message):
        releases.import_diep(tmp_path / "x", release=release)


def test_partitions_hold_each_pair_under_both_genes(db, tmp_path):
    db.export(tmp_path / "by_gene", "score >= 0.5", format="partitioned")
    actual = pd.read_parquet(tmp_path / "by_gene").astype({"gene": str})
    expected = db.sql("FROM partners WHERE score >= 0.5")
    columns = ["gene", "partner", "score"]
    assert sorted(actual[columns].to_numpy().tolist()) == sorted(expected[columns].to_numpy().tolist())
    assert "score >= 0.5" in (tmp_path / "by_gene" / "_README.md").read_text()
    with pytest.raises(digenic_db.InputError, match="not an empty directory"):
        db.export(tmp_path / "by_gene", format="partitioned")


def test_a_pack_and_a_database_work_without_this_package(db, release, tmp_path):
    releases.pack(tmp_path / "r.zip", release)
    shutil.unpack_archive(tmp_path / "r.zip", tmp_path)
    db.export(tmp_path / "a.duckdb", "score >= 0")
    script = """
import sys, duckdb
pack = duckdb.connect().execute(open("views.sql").read())
for connection in (pack, duckdb.connect("a.duckdb")):
    print(*connection.sql('''
        SELECT (SELECT count(*) FROM scores), score FROM partners
        WHERE gene = resolve_gene('park2') AND partner = 'PINK1' ''').fetchall()[0])
assert not any(name.startswith("digenic_db") for name in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-I", "-c", script], cwd=tmp_path, text=True)
    assert output.splitlines() == [f"1770 {db.score('PRKN', 'PINK1')}"] * 2
    assert "score zero are omitted" in (tmp_path / "README.md").read_text()
    assert {"DATA_TERMS.md", "CITATION.cff"} <= {path.name for path in tmp_path.iterdir()}
