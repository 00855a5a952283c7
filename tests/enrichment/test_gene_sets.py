"""The layouts of gene set files."""

import pytest

import digenic_db
from digenic_db.enrichment import read_gene_sets

TWO_SETS = {"cilia": ["BBS1", "BBS2", "BBS4"], "ear": ["GJB2", "GJB6"]}
GENES = ["BBS1", "BBS2", "BBS4", "GJB2", "GJB6", "TTN"]


@pytest.mark.parametrize("suffix", [".gmt", ".txt"])
@pytest.mark.parametrize(
    "text",
    [
        "cilia\tsome text\tBBS1\tBBS2\tBBS4\near\thttps://example.org\tGJB2\tGJB6\n",
        "cilia\t\tBBS1\tBBS2\tBBS4\t\near\t\tGJB2\tGJB6\t\n",
        "cilia\tna\tBBS1\tBBS2\tBBS4\near\tna\tGJB2\tGJB6\n",
        "cilia\t1003\tBBS1\tBBS2\tBBS4\near\t1002\tGJB2\tGJB6\n",  # Descriptions that are also Entrez ids.
        "cilia\tBBS1\tBBS2\tBBS4\near\tGJB2\tGJB6\n",
        "cilia\tbbs1\tbbs2\tbbs4\near\tgjb2\tgjb6\n",
        "cilia\t\tBBS1,1.0\tBBS2,-0.5\tBBS4,1e-3\near\t\tGJB2,1\tGJB6,1\n",
        "cilia\tBBS1,1.0\tBBS2,1.0\tBBS4,1.0\near\tGJB2,1.0\tGJB6,1.0\n",
    ],
)
def test_a_set_per_row(db, tmp_path, suffix, text):
    (tmp_path / f"sets{suffix}").write_text(text)
    assert read_gene_sets(tmp_path / f"sets{suffix}", db) == TWO_SETS


@pytest.mark.parametrize("suffix", [".gmx", ".txt"])
@pytest.mark.parametrize("descriptions", ["na\tna\n", "\t\n", "some text\tmore text\n", ""])
def test_a_set_per_column(db, tmp_path, suffix, descriptions):
    (tmp_path / f"sets{suffix}").write_text(f"cilia\tear\n{descriptions}BBS1\tGJB2\nBBS2\tGJB6\nBBS4\t\n")
    assert read_gene_sets(tmp_path / f"sets{suffix}", db) == TWO_SETS


def test_a_set_may_be_named_after_a_gene(db, tmp_path):
    (tmp_path / "targets.txt").write_text("TP53\tTP53\tBBS1\tBBS2\nTTN\tTTN\tGJB2\tGJB6\n")
    (tmp_path / "targets.gmt").write_text((tmp_path / "targets.txt").read_text())
    for name in ("targets.gmt", "targets.txt"):
        assert read_gene_sets(tmp_path / name, db) == {"TP53": ["BBS1", "BBS2"], "TTN": ["GJB2", "GJB6"]}


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(GENES),
        "\t".join(GENES),
        "BBS1\tBBS2\tBBS4\nGJB2\tGJB6\tTTN\n",
        "Candidates, from the family study\n" + "\n".join(GENES),
        "rank\tnote\tgene\n" + "".join(f"{rank}\ttext\t{gene}\n" for rank, gene in enumerate(GENES)),
    ],
)
def test_a_list_is_one_set(db, tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    assert read_gene_sets(tmp_path / "list.txt", db) == {"list": GENES}


def test_two_different_sets_cannot_share_a_name(db, tmp_path):
    (tmp_path / "a.gmt").write_text("a\tx\tTTN\tTP53\na\tx\tTTN\tGJB2\n")
    with pytest.raises(digenic_db.InputError, match="named 'a'"):
        read_gene_sets(tmp_path / "a.gmt", db)
