"""Screening raw files with the installed reference data, and adding a lab's own."""

import pandas as pd
import pytest

from digenic_db import DigenicError, InputError, data
from digenic_db._variants import Filters, Rarity, annotate_variants, read_variants
from tests._variants import toy_reference as toy
from tests._variants.inputs import format_record, format_vep_header, list_kept_calls, write_rows, write_vcf
from tests._variants.toy_reference import FORWARD, get_snv, write_raw_vcf

pytestmark = pytest.mark.usefixtures("toy_reference")

NOVEL_STOP, SILENT = get_snv(FORWARD, 4, "T"), get_snv(FORWARD, 12, "G")
SITES = [
    NOVEL_STOP, toy.COMMON, SILENT, toy.COMMON_PATHOGENIC, toy.POLYMORPHIC_PATHOGENIC, toy.DEEP_INTRONIC_PATHOGENIC,
    toy.RARE, (35_000, "C", "T"),
]  # fmt: skip


def list_positions(callset):
    return [allele.position for allele in callset.alleles if not allele.drop_reason]


def test_a_raw_file_is_filtered_by_consequence_frequency_and_clinvar(db, tmp_path):
    path = write_raw_vcf(tmp_path / "raw.vcf", SITES)
    callset = read_variants(db, path)
    assert [(allele.position, allele.rarity, allele.clinvar_stars) for allele in callset.alleles] == [
        (NOVEL_STOP[0], Rarity.ABSENT, None),
        (toy.COMMON_PATHOGENIC[0], Rarity.COMMON, 3),
        (toy.DEEP_INTRONIC_PATHOGENIC[0], Rarity.ABSENT, 3),
        (toy.RARE[0], Rarity.RARE, None),
    ]
    assert callset.row_outcomes == {
        "kept": 4,
        "frequency above the maximum": 2,
        "no qualifying consequence": 2,
    }
    assert list_positions(read_variants(db, path, Filters(use_clinvar=False))) == [NOVEL_STOP[0], toy.RARE[0]]
    traced = read_variants(db, path, traced_genes=["BBS1"])
    assert (list_kept_calls(traced), len(traced.alleles)) == (list_kept_calls(callset), 7)
    assert db.screen(path).pairs[["gene_a", "gene_b"]].to_numpy().tolist() == [["BBS1", "BBS2"]]


def test_a_table_of_coordinates_gives_the_same_alleles(db, tmp_path):
    table = pd.DataFrame(SITES, columns=["pos", "ref", "alt"]).assign(
        chrom="chr21", sample="S1", zygosity="het"
    )
    expected = list_kept_calls(read_variants(db, write_raw_vcf(tmp_path / "raw.vcf", SITES)))
    assert list_kept_calls(read_variants(db, table)) == expected


def test_an_annotated_file_keeps_its_own_annotation_and_gains_the_rest(db, tmp_path):
    infos = {
        SILENT: "CSQ=missense_variant|TTN|",
        toy.COMMON: "CSQ=missense_variant|BBS1|0.001",
        toy.POLYMORPHIC_PATHOGENIC: "CSQ=missense_variant|BBS1|",
        toy.DEEP_INTRONIC_PATHOGENIC: "CSQ=intron_variant|BBS2|",
        toy.RARE: "DP=3",
    }
    records = [
        format_record(None, site=(21, pos), ref=ref, alt=alt, info=info)
        for (pos, ref, alt), info in infos.items()
    ]
    path = write_vcf(tmp_path, records, header=[format_vep_header("Consequence|SYMBOL|gnomADe_AF")])
    assert [(*allele.genes, allele.frequency, allele.clinvar) for allele in read_variants(db, path).alleles] == [
        ("TTN", None, ""), ("BBS1", 0.001, ""), ("BBS2", None, "pathogenic"), ("BBS2", 0.0001, ""),
    ]  # fmt: skip


def test_an_indel_matches_clinvar_at_any_position_in_its_repeat(db, tmp_path):
    starts = [FORWARD.get_position(position) for position in (9, 11, 15)]
    sites = [(start, toy.GENOME[start - 1 : start + 3], toy.GENOME[start - 1]) for start in starts]
    assert (
        annotate_variants(db, write_raw_vcf(tmp_path / "raw.vcf", sites))["clinvar"].tolist()
        == ["pathogenic"] * 3
    )


@pytest.mark.parametrize(
    ("build", "other_build", "shift"), [("GRCh38", "GRCh37", 0), ("GRCh37", "GRCh38", toy.GRCH37_SHIFT)]
)
def test_the_build_is_inferred_from_the_sites_and_a_wrong_one_is_refused(
    db, tmp_path, build, other_build, shift
):
    path = write_raw_vcf(tmp_path / "raw.vcf", SITES, header=(), shift=shift)
    callset = read_variants(db, path)
    assert (callset.build, len(callset.alleles)) == (build, 4)
    for read in (read_variants, annotate_variants):
        with pytest.raises(InputError, match=f"fit only {build}"):
            read(db, path, build=other_build)


def test_a_build_that_nothing_shows_must_be_given(db, tmp_path):
    path = write_raw_vcf(tmp_path / "raw.vcf", [NOVEL_STOP], header=())
    with pytest.raises(InputError, match="Give `build`"):
        read_variants(db, path)
    assert list_positions(read_variants(db, path, build="hg38")) == [NOVEL_STOP[0]]


def test_a_fasta_of_another_build_is_refused(db, tmp_path):
    (tmp_path / "genome.fa").write_text(">chr21\nACGT\n")
    with pytest.raises(InputError, match="is not GRCh38"):
        read_variants(db, write_raw_vcf(tmp_path / "raw.vcf", SITES), fasta=tmp_path / "genome.fa")


def test_the_command_lists_alleles_and_their_carriers(cli, tmp_path):
    position, ref, alt = toy.COMMON
    path = write_raw_vcf(tmp_path / "raw.vcf", [(position, ref, f"{alt},T,*")], ["0/1", "0/0", "2|2"])
    header, *rows = (line.split("\t") for line in cli("variants", path, "--carriers").stdout.splitlines())
    assert header[:10] == [
        "chrom",
        "pos",
        "ref",
        "alt",
        "gene",
        "consequence",
        "hgvsc",
        "hgvsp",
        "frequency",
        "clinvar",
    ]
    assert [(row[6], row[8], *row[header.index("sample") :][:2]) for row in rows] == [
        ("NM_000001.1:c.10G>A", "0.3", "S1", "heterozygous"), ("NM_000001.1:c.10G>T", "", "S3", "homozygous"),
    ]  # fmt: skip


@pytest.mark.parametrize("sites", [[], [(35_000, "C", "T")]], ids=["empty", "intergenic"])
def test_a_file_without_coding_alleles_gives_no_rows(db, tmp_path, sites):
    path = write_raw_vcf(tmp_path / "raw.vcf", sites)
    assert annotate_variants(db, path, carriers=True).empty and annotate_variants(db, path).empty
    assert sum(read_variants(db, path).row_outcomes.values()) == len(sites)


def test_a_lab_adds_its_own_frequencies_and_classifications(db, tmp_path):
    path = write_raw_vcf(tmp_path / "raw.vcf", SITES)
    (tmp_path / "lab.vcf").write_text(toy.format_sites_vcf([(NOVEL_STOP, "AC=9;AN=100")], ("AC", "AN")))
    rows = [
        "21 {} {} {} {}".format(*site, text)
        for site, text in ((SILENT, "4"), (toy.COMMON_PATHOGENIC, "Benign"))
    ]
    classes = write_rows(tmp_path / "classes.tsv", "chrom pos ref alt class", *rows)
    names = [
        data.add(frequencies=tmp_path / "lab.vcf", build="GRCh38"),
        data.add(classifications=classes, build="GRCh38"),
    ]
    try:
        assert list_positions(read_variants(db, path)) == [
            SILENT[0],
            toy.DEEP_INTRONIC_PATHOGENIC[0],
            toy.RARE[0],
        ]
    finally:
        for name in names:
            data.remove(name)
    with pytest.raises(InputError, match="has no frequency"):
        data.add(frequencies=classes, build="GRCh38")


def test_without_the_data_the_command_to_install_it_is_named(db, tmp_path, monkeypatch):
    monkeypatch.setenv("DIGENIC_DB_HOME", str(tmp_path / "empty"))
    for read in (read_variants, annotate_variants):
        with pytest.raises(DigenicError, match="digenic-db data install"):
            read(db, write_raw_vcf(tmp_path / "raw.vcf", SITES))
