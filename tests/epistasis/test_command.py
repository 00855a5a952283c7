import io

import networkx as nx
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from digenic_db import InputError, __version__
from digenic_db.epistasis import PAPER_QUALITY, ScanOutputs, scan
from tests.epistasis.conftest import GENE_MAP


def test_the_command_prints_what_the_function_returns(cli, study):
    options = [
        "--pheno",
        study.path,
        "--pheno-name",
        "LEVEL",
        "--covar-name",
        "age,site",
        "--qc",
        "--keep",
        1,
    ]
    process = cli("scan", "--bfile", study.prefix, *options)
    pairs = pd.read_csv(io.StringIO(process.stdout), sep="\t")
    assert list(pairs)[:3] == ["snp_a", "snp_b", "statistic"]
    result = scan(study.prefix, covar_names=["age", "site"], quality=PAPER_QUALITY, keep=1, **study.level)
    assert_frame_equal(pairs.iloc[:, :6], result.pairs.iloc[:, :6])
    assert result.summary() in process.stderr


def test_every_file_is_written_and_nothing_else_is_left(cli, study, db, tmp_path):
    GENE_MAP.to_csv(tmp_path / "map.csv", index=False)
    files = {
        "-o": "pairs.csv",
        "--findings": "findings.tsv",
        "--network": "net.graphml",
        "--gene-table": "genes.tsv",
        "--plot": "plot.svg",
        "--plot-pairs": "pairs.png",
    }
    options = ["--test", "boost", "--min-score", 0.5, "--gene-map", "map.csv"]
    cli(
        "scan",
        "--bfile",
        study.prefix,
        *options,
        *(word for pair in files.items() for word in pair),
        cwd=tmp_path,
    )
    assert {path.name for path in tmp_path.iterdir()} == {*files.values(), "map.csv", "pairs.csv.log"}
    assert nx.read_graphml(tmp_path / "net.graphml").edges["BBS1", "BBS2"]["score"] == db.score(
        "BBS1", "BBS2"
    )
    assert pd.read_csv(tmp_path / "findings.tsv", sep="\t")["snp_a"].tolist() == ["snp3"]
    assert "z" in pd.read_csv(tmp_path / "genes.tsv", sep="\t")
    assert "Expected -log10 p" in (tmp_path / "plot.svg").read_text()
    log_text = (tmp_path / "pairs.csv.log").read_text()
    for expected in (
        __version__,
        db.release.name,
        "min_score: 0.5",
        "boost does not correct for relatedness",
    ):
        assert expected in log_text


def test_a_refusal_leaves_the_old_output(cli, study, tmp_path):
    (tmp_path / "pairs.tsv").write_text("old")
    process = cli("scan", "--bfile", study.prefix, "--test", "linear", "-o", tmp_path / "pairs.tsv", ok=False)
    assert "linear needs a quantitative trait" in process.stderr
    assert "--trait" in process.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("files", "message"),
    [({"plot": "plot.gif"}, ".png"), ({"network": "net.html"}, "need genes"), ({"midesp": "old"}, "midesp")],
)
def test_outputs_are_checked_before_the_scan(tmp_path, files, message):
    outputs = ScanOutputs(**{kind: tmp_path / name for kind, name in files.items()})
    with pytest.raises(InputError, match=message):
        outputs.check_paths([], has_genes=False, test=None)


def test_the_api_does_not_overwrite_a_derived_input(study):
    with pytest.raises(InputError, match="both an input and an output"):
        scan(study.prefix, test="midesp").write_midesp(f"{study.prefix}.fam")
