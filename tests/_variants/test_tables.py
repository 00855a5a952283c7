"""ANNOVAR's and VEP's tables, labs' own tables, and gene lists."""

import pandas as pd
import pytest

import digenic_db
from digenic_db import InputError
from digenic_db._variants import read_variants
from tests._variants.inputs import (
    GENE_STARTS,
    read_genes_by_sample,
    read_kept_genes,
    read_kept_variants,
    write_rows,
)

LAB_TABLE = pd.DataFrame(
    {
        "Patient ID": ["007"] * 6,
        "Gene Symbol": ["park2", "PINK1", "TTN", "TP53", "1-Mar", "NA"],
        "Chr": ["1", "1", "1", "1", str(GENE_STARTS["MTARC1"][0]), "1"],
        "Pos": [1, 2, 3, 4, 5, 6],
        "Effect": ["Missense", "stop gained", "Synonymous", "missense", "Frameshift deletion", "missense"],
        "Zygosity": ["Het", "HOMOZYGOUS", "het", "het", "0/1", "het"],
        "AF": [0.5] * 6,
        "gnomAD AF": [0.001, None, None, 0.2, 0.0, 0.0],
    }
)
TWO_SAMPLES = pd.DataFrame(
    {"gene": ["BBS1", "BBS2", "GJB2", "GJB6"], "consequence": "missense", "gnomad_af": 0.0}
)
ANNOVAR_HEADER = "Chr Start End Ref Alt Func.refGene Gene.refGene ExonicFunc.refGene AF"


@pytest.mark.parametrize("name", ["a.tsv", "a.xlsx", "a.vcf", "european.csv"])
def test_a_lab_table_in_any_format(db, tmp_path, name):
    if name == "european.csv":
        text = "Our variants\n\n" + LAB_TABLE.to_csv(sep=";", decimal=",", index=False)
        (tmp_path / name).write_text(text, "utf-8-sig")
    else:
        digenic_db.write(LAB_TABLE, tmp_path / name, "tsv" if name == "a.vcf" else None)
    assert read_kept_variants(db, tmp_path / name)[["sample", "gene", "zygosity"]].to_numpy().tolist() == [
        ["007", "MTARC1", "heterozygous"], ["007", "PINK1", "homozygous"], ["007", "PRKN", "heterozygous"],
    ]  # fmt: skip
    assert read_variants(db, tmp_path / name).row_outcomes == {
        "kept": 3, "not in a scored gene": 1, "frequency above the maximum": 1, "no qualifying consequence": 1,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (LAB_TABLE.drop(columns="gnomAD AF"), "no population frequency"),
        (LAB_TABLE.assign(**{"gnomAD AF": 20}), "not a frequency"),
        (LAB_TABLE.assign(Zygosity="2"), "zygosity '2'"),
        (LAB_TABLE.assign(**{"Patient ID": ["1", ""] * 3}), "row 2: it names no sample"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(db, table, message):
    with pytest.raises(InputError, match=message):
        read_variants(db, table)


@pytest.mark.parametrize("header", ["Subject ID", "IID", "participant", "Case_ID"])
def test_sample_and_zygosity_columns_are_recognised(db, header):
    table = TWO_SAMPLES.assign(
        **{header: ["P1", "P1", "P2", "P2"], "Allelic state": ["Het", "Hom", "Het", "Ref"]}
    )
    assert read_genes_by_sample(db, table) == {"P1": ["BBS1", "BBS2"], "P2": ["GJB2"]}


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Code", ["AB12", "XY7", "AB12", "XY7"]),
        ("Ref. code", ["P1", "P2", "P3", "P4"]),
        ("Clinic ID", ["7a", "7b", "7a", "7b"]),
        ("Nr", [1001, 1001, 1002, 1002]),
        ("Who", ["Smith", "Smith", "Jones", "Jones"]),
        ("Who", ["Smith", "", "Jones", ""]),
        ("Specimen barcode", ["a", "b", "c", "d"]),
        ("Exome", ["2024-17", "2024-18", "2024-17", "2024-18"]),
    ],
)
def test_samples_under_an_unknown_header_are_never_merged(db, header, values):
    with pytest.raises(InputError, match=f"several samples.*{header}"):
        read_variants(db, TWO_SAMPLES.assign(**{header: values}))
    with pytest.raises(InputError, match="several samples"):
        read_variants(db, TWO_SAMPLES.assign(**{header: values}, Child="0/1", Mother="0/0"))


def test_annotation_columns_are_not_taken_for_samples(db):
    columns = {
        "IMPACT": ["HIGH", "HIGH", "LOW", "LOW"],
        "Exon": ["1/2", "1/2", "2/3", "2/3"],
        "ID": ["rs1", "rs2", ".", "."],
    }
    table = TWO_SAMPLES.assign(**columns, Case=["yes", "yes", "no", "no"], Row=[1, 2, 3, 4])
    assert read_genes_by_sample(db, table) == {"sample": ["BBS1", "BBS2", "GJB2", "GJB6"]}


def test_a_column_of_genotypes_for_each_sample(db):
    table = TWO_SAMPLES.assign(Proband=["0/1", "1/1", "0/0", "./."], Mother=["het", "ref", "hom", ""])
    assert read_genes_by_sample(db, table) == {"Proband": ["BBS1", "BBS2"], "Mother": ["BBS1", "GJB2"]}


def test_variants_at_one_position_without_alt_stay_apart(db, tmp_path):
    rows = (
        "P1 1 5 BBS1 stop_gained .",
        "P1 1 5 BBS1 intron .",
        "P2 1 5 BBS1 synonymous .",
        "P3 1 5 BBS1 missense 0.2",
    )
    path = write_rows(tmp_path / "a.tsv", "sample chr pos gene consequence gnomad_af", *rows)
    assert read_genes_by_sample(db, path) == {"P1": ["BBS1"], "P2": [], "P3": []}


def test_rows_without_genes_are_mapped_by_position(db):
    chromosome, start = GENE_STARTS["BBS2"]
    positions = [f"{start + 1:,}", f"{start + 2:,}"]
    table = pd.DataFrame(
        {"chr": chromosome, "pos": positions, "gene": "NA", "effect": ["missense", "silent"], "gnomad": 0}
    )
    assert read_variants(db, table, build="GRCh38").row_outcomes == {
        "kept": 1,
        "no qualifying consequence": 1,
    }
    assert read_kept_genes(db, table, build="GRCh38") == ["BBS2"]


def test_a_row_with_several_genes(db, caplog):
    table = pd.DataFrame({"gene": ["BBS1,BBS2"], "consequence": ["upstream,missense"], "gnomad_af": [0]})
    assert read_kept_genes(db, table) == ["BBS2"]
    assert read_kept_genes(db, table.assign(consequence="upstream,missense,intron")) == ["BBS1", "BBS2"]
    assert "cannot be matched to the genes" in caplog.text


def test_annovar_rows_with_a_zygosity(db, tmp_path):
    rows = (
        "1 7 7 A G splicing BBS4 . 0.001 0.2 het 50 30",
        "1 8 8 A G intergenic TTN;TP53 . . . het 50 30",
        "1 9 9 A G splicing GJB2 . . 0.001 hom 50 30",
        "1 10 10 A G Exonic MKKS stopgain . . het 50 3",
        "1 11 11 A G exonic PRKN . . . het 50 30",
        "1 12 12 A G exonic TP53 synonymous~SNV . . het 50 30",
    )
    assert read_kept_genes(db, write_rows(tmp_path / "a.txt", f"{ANNOVAR_HEADER} AF Otherinfo", *rows)) == [
        "GJB2",
        "PRKN",
    ]


@pytest.mark.parametrize(
    ("preamble", "names", "samples"),
    [
        ((), "Otherinfo1 Otherinfo2 Otherinfo3", ("a_1", "a_2")),
        (("##fileformat=VCFv4.2",), "c p i r a q f n FORMAT_ P1 P2", ("P1", "P2")),
    ],
)
def test_annovar_rows_with_a_copied_vcf_record(db, tmp_path, preamble, names, samples):
    record = "1 5 . CA C,CAA,* 50 PASS . GT 0/2 1/3"
    rows = (
        f"1 6 6 A - exonic BBS1 frameshift~deletion . {record}",
        f"1 6 6 - A exonic BBS2 frameshift~insertion . {record}",
        f"1 5 6 CA 0 exonic BBS4 frameshift~substitution . {record}",
        "1 9 9 A G exonic TTN stopgain . 1 9 . A G 50 LowQual . GT 0/1 0/1",
    )
    path = write_rows(tmp_path / "a.vcf", *preamble, f"{ANNOVAR_HEADER} {names}", *rows)
    assert read_genes_by_sample(db, path) == {samples[0]: ["BBS2"], samples[1]: ["BBS1"]}


@pytest.mark.parametrize(
    ("extra", "expected"),
    [("IND=me;ZYG=HET", {"me": ["BBS1"]}), ("ZYG=me:HOM,you:HOMREF", {"me": ["BBS1"], "you": []})],
)
def test_vep_text_output(db, tmp_path, extra, expected):
    rows = [
        f"v{n} 1:{n} G ENSG0000000000{n} missense_variant {extra};MAX_AF={af}" for n, af in ((1, 0), (2, 0.4))
    ]
    path = write_rows(
        tmp_path / "a.txt", "##~VEP", "#Uploaded_variation Location Allele Gene Consequence Extra", *rows
    )
    assert read_genes_by_sample(db, path) == expected


@pytest.mark.parametrize("text", ["bbs1\nPARK2\nNOPE\n", "Gene\nBBS1\nPRKN\nBBS1\n", "# mine\nBBS1, PRKN"])
def test_a_gene_list(db, tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert read_kept_genes(db, tmp_path / "a.txt") == ["BBS1", "PRKN"]
