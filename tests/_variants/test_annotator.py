"""Consequences and HGVS names, against a plain reference that edits and translates whole sequences."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from digenic_db._variants import annotate_variants
from tests._variants import toy_reference as toy
from tests._variants.toy_reference import FORWARD, GENOME, REVERSE, UNSEQUENCED, get_snv, write_raw_vcf

pytestmark = pytest.mark.usefixtures("toy_reference")

CODONS_BY_AMINO_ACID = {
    "Ala": "GC.", "Arg": "CG.|AG[AG]", "Asn": "AA[CT]", "Asp": "GA[CT]", "Cys": "TG[CT]", "Gln": "CA[AG]",
    "Glu": "GA[AG]", "Gly": "GG.", "His": "CA[CT]", "Ile": "AT[ACT]", "Leu": "CT.|TT[AG]", "Lys": "AA[AG]",
    "Met": "ATG", "Phe": "TT[CT]", "Pro": "CC.", "Ser": "TC.|AG[CT]", "Thr": "AC.", "Trp": "TGG", "Tyr": "TA[CT]",
    "Val": "GT.", "Ter": "TA[AG]|TGA",
}  # fmt: skip


def translate_plainly(codon):
    return next(name for name, pattern in CODONS_BY_AMINO_ACID.items() if re.fullmatch(pattern, codon))


def predict_plainly(gene, coding_position, base):
    coding = gene.spliced[toy.UTR_LENGTH :]
    edited = coding[: coding_position - 1] + base + coding[coding_position:]
    index = (coding_position - 1) // 3
    old, new = (translate_plainly(bases[3 * index : 3 * index + 3]) for bases in (coding, edited))
    if index == 0:
        return "start_lost", "p.Met1?"
    if old == new:
        return "stop_retained_variant" if old == "Ter" else "synonymous_variant", f"p.{old}{index + 1}="
    if old == "Ter":
        return "stop_lost", f"p.Ter{index + 1}{new}extTer?"
    return "stop_gained" if new == "Ter" else "missense_variant", f"p.{old}{index + 1}{new}"


def to_vcf_allele(gene, first, last, inserted):
    """Return (position, ref, alt) for replacing c.`first` to c.`last`, within one exon, by `inserted`."""
    anchor = gene.get_position(last + 1 if gene.is_reverse else first - 1)
    inserted = toy.reverse_complement(inserted) if gene.is_reverse else inserted
    return anchor, GENOME[anchor - 1 : anchor + last - first + 1], GENOME[anchor - 1] + inserted


def annotate_sites(db, directory, sites, **options):
    return annotate_variants(db, write_raw_vcf(directory / "raw.vcf", sites), **options).fillna(
        {"hgvsp": "", "hgvsc": ""}
    )


@pytest.mark.parametrize("gene", [FORWARD, REVERSE], ids=["forward", "reverse"])
def test_every_coding_substitution(db, tmp_path, gene):
    coding = gene.spliced[toy.UTR_LENGTH :]
    changes = [
        (position, base) for position in range(1, 151) for base in "ACGT" if base != coding[position - 1]
    ]
    table = annotate_sites(db, tmp_path, [get_snv(gene, *change) for change in changes])
    assert table["hgvsc"].tolist() == [
        f"{gene.transcript}:c.{n}{coding[n - 1]}>{base}" for n, base in changes
    ]
    terms = table["consequence"].str.replace(r"&?splice_region_variant&?", "", regex=True)
    assert list(zip(terms, table["hgvsp"], strict=True)) == [
        predict_plainly(gene, *change) for change in changes
    ]
    near_junctions = {
        position
        for (position, _), text in zip(changes, table["consequence"], strict=True)
        if "splice" in text
    }
    assert near_junctions == {*range(38, 44), *range(100, 106)}


@pytest.mark.parametrize("gene", [FORWARD, REVERSE], ids=["forward", "reverse"])
def test_positions_outside_the_coding_sequence(db, tmp_path, gene):
    expected = {
        (-5, 0): ("-5", "5_prime_UTR_variant"),
        (-30, -4): ("-34", "upstream_gene_variant"),
        (40, 2): ("40+2", "splice_donor_variant"),
        (40, 3): ("40+3", "splice_region_variant&intron_variant"),
        (40, 50): ("40+50", "intron_variant"),
        (41, -9): ("41-9", "intron_variant"),
        (41, -8): ("41-8", "splice_region_variant&intron_variant"),
        (103, -1): ("103-1", "splice_acceptor_variant"),
        (151, 0): ("*1", "3_prime_UTR_variant"),
    }
    sites = [get_snv(gene, position, intron_offset=offset) for position, offset in [*expected, (40, 51)]]
    table = annotate_sites(db, tmp_path, sites)
    names = table["hgvsc"].str.partition(":c.")[2].str[:-3]
    assert list(zip(names, table["consequence"], strict=True)) == list(expected.values())


@pytest.mark.parametrize("gene", [FORWARD, REVERSE], ids=["forward", "reverse"])
def test_indels_are_named_at_their_most_3_prime_position(db, tmp_path, gene):
    # The coding sequence starts ATG CAG TGG GCA GCA GCA AAA GAT.
    expected = {
        (10, 12, ""): ("inframe_deletion", "c.16_18del", "p.Ala6del"),
        (10, 9, "GCA"): ("inframe_insertion", "c.16_18dup", "p.Ala6dup"),
        (18, 18, ""): ("frameshift_variant", "c.21del", "p.Asp8fs"),
        (7, 6, "CCC"): ("inframe_insertion", "c.6_7insCCC", "p.Gln2_Trp3insPro"),
        (7, 6, "TAA"): ("stop_gained&inframe_insertion", "c.7_8insAAT", "p.Trp3Ter"),
        (4, 5, "GG"): ("missense_variant", "c.4_5delinsGG", "p.Gln2Gly"),
        (4, 7, "A"): ("protein_altering_variant", "c.4_7delinsA", "p.Gln2_Trp3delinsArg"),
        (2, 2, ""): ("frameshift_variant&start_lost", "c.2del", "p.Met1?"),
    }
    table = annotate_sites(db, tmp_path, [to_vcf_allele(gene, *change) for change in expected])
    names = table["hgvsc"].str.partition(":")[2]
    assert list(zip(table["consequence"], names, table["hgvsp"], strict=True)) == list(expected.values())


@given(
    st.sampled_from([FORWARD, REVERSE]),
    st.integers(48, 88),
    st.integers(0, 4),
    st.text("ACGT", max_size=4),
    st.integers(0, 3),
)
def test_a_name_reproduces_the_edit_however_it_was_written(
    db, tmp_path_factory, gene, first, length, inserted, padding
):
    coding = gene.spliced[toy.UTR_LENGTH :]
    edited = coding[: first - 1] + inserted + coding[first - 1 + length :]
    position, ref, alt = to_vcf_allele(gene, first, first + length - 1, inserted)
    before, after = GENOME[position - 1 - padding : position - 1], GENOME[position - 1 + len(ref) :][:padding]
    sites = [(position, ref, alt), (position - padding, before + ref + after, (before + alt + after).lower())]
    table = annotate_sites(db, tmp_path_factory.mktemp("raw"), sites)
    assert len(table) == (0 if edited == coding else 2)
    assert len(table.drop_duplicates(["consequence", "hgvsc", "hgvsp"])) <= 1
    for name, consequence in zip(table["hgvsc"], table["consequence"], strict=True):
        start, end, operation, bases = re.search(r"c\.(\d+)_?(\d*)([a-z]+|.>)([ACGT]*)$", name).groups()
        start, end = int(start) - 1, int(end or start)
        old = coding[start:end]
        new = {"dup": old * 2, "ins": old[0] + bases + old[-1], "inv": toy.reverse_complement(old)}.get(
            operation, bases
        )
        assert coding[:start] + new + coding[end:] == edited
        assert ("frameshift" in consequence) == bool((len(inserted) - length) % 3)


def test_structural_variants_count_by_the_exons_that_they_overlap(db, tmp_path):
    start, intron, second_intron = (
        FORWARD.start - 500,
        FORWARD.get_position(40, 100),
        FORWARD.get_position(102, 100),
    )
    sites = [
        (intron, "N", "<DEL>", f"END={second_intron}"),
        (intron, "N", "<DUP:TANDEM>", f"SVLEN={second_intron - intron}"),
        (intron, "N", "<INV>", f"END={second_intron}"),
        (intron, "N", "<DEL>", f"END={intron + 100}"),
        (start, "N", "<CN0>", f"END={REVERSE.start + 5000}"),
    ]
    assert annotate_sites(db, tmp_path, sites)[["gene", "consequence"]].to_numpy().tolist() == [
        ["BBS1", "exon_loss_variant"],
        ["BBS1", "feature_elongation&coding_sequence_variant"],
        ["BBS1", "feature_truncation&coding_sequence_variant"],
        ["BBS1", "transcript_ablation"],
        ["BBS2", "transcript_ablation"],
    ]


def test_without_sequence_a_substitution_is_unknown_unless_listed_or_a_fasta_is_given(db, tmp_path, caplog):
    sites = [get_snv(UNSEQUENCED, 4, "T"), toy.LISTED_SYNONYMOUS]
    assert annotate_sites(db, tmp_path, sites)["consequence"].tolist() == [
        "coding_sequence_variant",
        "synonymous_variant",
    ]
    assert "1 alleles are coding substitutions of unknown effect" in caplog.text
    fasta = toy.write_genome_fasta(tmp_path / "genome.fa.gz")
    assert annotate_sites(db, tmp_path, sites, fasta=fasta)["hgvsp"].tolist() == ["p.Gln2Ter", "p.Ala4="]
