"""Writers of small VCF and PED files, and readers of what the filters keep."""

from digenic_db._variants import get_qualifying_effects, read_variants
from tests import synthetic_release

# The synthetic release's genes are 50 kb long and 10 Mb apart, on chromosomes 1 to 20 in turn.
GENE_STARTS = {
    gene: (index % 20 + 1, (index // 20 + 1) * 10_000_000)
    for index, gene in enumerate(synthetic_release.SYMBOLS)
}
VEP_FIELDS = "Allele|Consequence|SYMBOL|Gene|BIOTYPE|CANONICAL|Feature|gnomADe_AF"
FORMAT_TYPES = {"GT": "1,Type=String", "AD": "R,Type=Integer", "DP": "1,Type=Integer", "GQ": "1,Type=Integer"}


def format_info_header(tag, description="", number="."):
    return f'##INFO=<ID={tag},Number={number},Type=String,Description="{description}">'


def format_vep_header(fields=VEP_FIELDS):
    return format_info_header("CSQ", f"Consequence annotations from Ensembl VEP. Format: {fields}")


def format_record(
    gene,
    *genotypes,
    consequence="missense_variant",
    af="",
    site=None,
    offset=1,
    ref="A",
    alt="G",
    info=None,
    filter_text="PASS",
    format_keys="GT",
):
    """Return a VCF line for a variant in `gene`, by default a heterozygous missense with VEP's annotation."""
    chromosome, position = site or (GENE_STARTS[gene][0], GENE_STARTS[gene][1] + offset)
    info = info or f"AF=0.5;CSQ={alt}|{consequence}|{gene}||protein_coding|||{af}"
    fields = [f"chr{chromosome}", position, ".", ref, alt, 50, filter_text, info, format_keys]
    return "\t".join(map(str, [*fields, *(genotypes or ["0/1"])]))


def write_vcf(directory, records, samples=("kid",), header=None, name="a.vcf"):
    lines = [
        "##fileformat=VCFv4.2",
        "##contig=<ID=chr1,length=248956422>",
        *(f"##contig=<ID=chr{name}>" for name in (*range(2, 23), "X", "Y", "M")),
        format_info_header("AF", number="A"),
        *(header if header is not None else [format_vep_header()]),
        *(f'##FORMAT=<ID={key},Number={text},Description="">' for key, text in FORMAT_TYPES.items()),
        "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]),
        *records,
    ]
    (directory / name).write_text("\n".join(lines) + "\n")
    return directory / name


def write_ped(directory, *rows):
    return write_rows(directory / "a.ped", *rows)


def write_rows(path, *rows):
    """Write a tab-separated file from rows whose fields are separated by spaces. A tilde is a space."""
    path.write_text("".join(row.replace(" ", "\t").replace("~", " ") + "\n" for row in rows))
    return path


def read_kept_variants(db, path, **options):
    """Return the `variants` table of `screen`, with an anchor gene that pairs with every other."""
    return db.screen(path, anchor="GENE38", top=None, **options).variants


def list_kept_calls(callset):
    """Return the sorted (sample, gene, variant, dosage) of every call that passes the filters."""
    return sorted(
        (sample, gene, str(allele), call.dosage)
        for allele in callset.alleles
        for gene in get_qualifying_effects(allele)
        for sample, call in allele.calls.items()
        if call.dosage and not call.failure
    )


def read_kept_genes(db, source, filters=None, **options):
    return sorted({gene for _, gene, *_ in list_kept_calls(read_variants(db, source, filters, **options))})


def read_genes_by_sample(db, source, filters=None, **options):
    callset = read_variants(db, source, filters, **options)
    calls = list_kept_calls(callset)
    return {sample: sorted({call[1] for call in calls if call[0] == sample}) for sample in callset.samples}
