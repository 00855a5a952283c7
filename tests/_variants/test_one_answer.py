"""The same calls give the same result however they are written."""

from hypothesis import given, settings
from hypothesis import strategies as st

from digenic_db._variants import read_variants
from tests._variants.inputs import GENE_STARTS, format_record, list_kept_calls, write_rows, write_vcf

GENES = ("BBS1", "BBS2", "GJB2")
# For the reference allele CAT: each ALT, with the consequences that it can have.
CONSEQUENCES_BY_ALT = {
    "TAT": ("missense_variant", "synonymous_variant"),
    "GAT": ("stop_gained", "intron_variant"),
    "CT": ("frameshift_variant", "intron_variant"),
    "CGGGAT": ("inframe_insertion", "intron_variant"),
}


@st.composite
def draw_site(draw, gene):
    alts = draw(st.lists(st.sampled_from(list(CONSEQUENCES_BY_ALT)), min_size=1, max_size=3, unique=True))
    alleles = [
        (alt, draw(st.sampled_from(CONSEQUENCES_BY_ALT[alt])), draw(st.sampled_from(["", "0.001", "0.2"])))
        for alt in alts
    ]
    genotype = draw(st.lists(st.integers(0, len(alts)), min_size=2, max_size=2))
    reads = [
        draw(st.sampled_from([2, 15, 20])) if number in genotype else 0 for number in range(len(alts) + 1)
    ]
    return gene, alleles, genotype, reads


def format_sample(genotype, reads, depth):
    return f"{'/'.join(map(str, genotype))}:{','.join(map(str, reads))}:{depth}"


def format_info(gene, alleles):
    is_trimmed = all(alt[0] == "C" for alt, *_ in alleles)
    return "CSQ=" + ",".join(
        f"{alt[is_trimmed:]}|{consequence}|{gene}|||||{af}" for alt, consequence, af in alleles
    )


@settings(max_examples=25)
@given(st.tuples(*map(draw_site, GENES)), st.booleans())
def test_joined_split_and_tabulated_calls_agree(db, tmp_path_factory, sites, has_depth):
    joined, split, rows = [], [], []
    for gene, alleles, genotype, reads in sites:
        depth = sum(reads) if has_depth else "."
        options = {"ref": "CAT", "info": format_info(gene, alleles), "format_keys": "GT:AD:DP"}
        alts = ",".join(alt for alt, *_ in alleles)
        joined.append(format_record(gene, format_sample(genotype, reads, depth), alt=alts, **options))
        for number, (alt, consequence, af) in enumerate(alleles, start=1):
            own_genotype = [int(value == number) for value in genotype]
            field = format_sample(own_genotype, [reads[0], reads[number]], depth)
            split.append(format_record(gene, field, alt=alt, **options))
            chromosome, start = GENE_STARTS[gene]
            values = format_sample(own_genotype, [reads[0], reads[number]], sum(reads)).replace(":", " ")
            rows.append(
                f"kid chr{chromosome} {start + 1} CAT {alt} {gene} {consequence} {af or '.'} {values}"
            )
    directory = tmp_path_factory.mktemp("forms")
    joined_path = write_vcf(directory, joined, name="joined.vcf")
    table_path = write_rows(
        directory / "a.tsv", "sample chrom pos ref alt gene consequence gnomad_af gt ad dp", *rows
    )

    expected = [
        gene
        for gene, alleles, genotype, reads in sites
        for number, (_, consequence, af) in enumerate(alleles, start=1)
        if number in genotype and af != "0.2" and consequence not in ("synonymous_variant", "intron_variant")
        if sum(reads) >= 10 and (len(set(genotype)) == 1 or 0.2 <= reads[number] / sum(reads) <= 0.8)
    ]
    calls = list_kept_calls(read_variants(db, joined_path))
    assert [gene for _, gene, *_ in calls] == expected
    assert list_kept_calls(read_variants(db, joined_path, traced_genes=GENES)) == calls
    assert list_kept_calls(read_variants(db, write_vcf(directory, split))) == calls
    assert list_kept_calls(read_variants(db, table_path)) == calls
