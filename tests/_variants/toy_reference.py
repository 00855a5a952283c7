"""A toy genome with three genes, written in the publishers' formats, and a fixture that installs it."""

import gzip
import random
from itertools import product
from typing import NamedTuple

import pytest

from digenic_db import data

CHROMOSOME = "21"
CHROMOSOME_LENGTH = 46_709_983
GRCH37_SHIFT = 100_000
UTR_LENGTH = 30
EXON_LENGTHS = (70, 62, 78)  # 150 coding bases, with codons that span both introns.
INTRON_LENGTH = 400
STOP_CODONS = ("TAA", "TAG", "TGA")


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


class ToyGene(NamedTuple):
    symbol: str
    transcript: str
    start: int  # 0-based.
    is_reverse: bool
    unspliced: str  # On the gene's strand.

    @property
    def exonic_offsets(self):
        starts = (0, EXON_LENGTHS[0] + INTRON_LENGTH, sum(EXON_LENGTHS[:2]) + 2 * INTRON_LENGTH)
        return [
            offset
            for start, length in zip(starts, EXON_LENGTHS, strict=True)
            for offset in range(start, start + length)
        ]

    @property
    def spliced(self):
        return "".join(self.unspliced[offset] for offset in self.exonic_offsets)

    def get_position(self, coding_position, intron_offset=0):
        """Return the 1-based genomic position of c.`coding_position`+`intron_offset`."""
        offset = self.exonic_offsets[UTR_LENGTH + coding_position - (coding_position > 0)] + intron_offset
        return self.start + (len(self.unspliced) - offset if self.is_reverse else offset + 1)


def build_gene(symbol, number, is_reverse):
    rng = random.Random(number)
    codons = [codon for codon in map("".join, product("ACGT", repeat=3)) if codon not in STOP_CODONS]
    # Codons 2 to 8 are Gln, Trp, three Ala, Lys and Asp in every gene.
    coding = "ATGCAGTGGGCAGCAGCAAAAGAT" + "".join(rng.choices(codons, k=41)) + "TAA"
    utr5, utr3, *introns = ("".join(rng.choices("ACGT", k=length)) for length in (30, 30, 396, 396))
    spliced, (first, second, _) = utr5 + coding + utr3, EXON_LENGTHS
    exons = spliced[:first], spliced[first : first + second], spliced[first + second :]
    unspliced = f"{exons[0]}GT{introns[0]}AG{exons[1]}GT{introns[1]}AG{exons[2]}"
    return ToyGene(symbol, f"NM_00000{number}.1", number * 10_000, is_reverse, unspliced)


FORWARD, REVERSE = build_gene("BBS1", 1, False), build_gene("BBS2", 2, True)
UNSEQUENCED = build_gene("GJB2", 3, False)  # The installed FASTA lacks it.
GENES = (FORWARD, REVERSE, UNSEQUENCED)
GENOME = "".join(
    "C" * (gene.start - previous_end)
    + (reverse_complement(gene.unspliced) if gene.is_reverse else gene.unspliced)
    for gene, previous_end in zip(
        GENES, [0, *(gene.start + len(gene.unspliced) for gene in GENES)], strict=False
    )
).ljust(40_000, "C")


def get_snv(gene, coding_position, alt=None, intron_offset=0):
    """Return (position, ref, alt) on the genome for a substitution to `alt` on the gene's strand."""
    position = gene.get_position(coding_position, intron_offset)
    ref = GENOME[position - 1]
    if alt is None:
        return position, ref, "A" if ref != "A" else "C"
    return position, ref, reverse_complement(alt) if gene.is_reverse else alt


COMMON = get_snv(FORWARD, 10, "A")  # Missense at 30%.
COMMON_PATHOGENIC = get_snv(FORWARD, 13, "A")  # Missense at 3%.
POLYMORPHIC_PATHOGENIC = get_snv(FORWARD, 16, "A")  # Missense at 8%.
DEEP_INTRONIC_PATHOGENIC = get_snv(REVERSE, 40, intron_offset=200)
RARE = get_snv(REVERSE, 10, "A")  # Missense at 0.01%.
LISTED_SYNONYMOUS = get_snv(UNSEQUENCED, 12, "G")
PATHOGENIC_DELETION = (FORWARD.get_position(15), "AGCA", "A")  # The last of three GCA, so not left-aligned.


def format_gtf(shift, is_gencode):
    lines = ["#gtf-version 2.2"]
    for gene in GENES:
        attributes = f'gene_id "{gene.symbol}"; transcript_id "{gene.transcript}"; tag "MANE Select";'
        if is_gencode:
            attributes = (
                f'gene_id "ENSG9{gene.start}.1_2"; transcript_id "ENST{gene.start}.3_4"; gene_name "{gene.symbol}"; '
                'transcript_type "protein_coding"; level 2; tag "basic"; tag "Ensembl_canonical";'
            )
        features = [("exon", -30, 40), ("exon", 41, 102), ("exon", 103, 180)]
        features += [("CDS", 1, 40), ("CDS", 41, 102), ("CDS", 103, 147), ("stop_codon", 148, 150)]
        for kind, *bounds in features:
            start, end = sorted(gene.get_position(bound) + shift for bound in bounds)
            lines.append(f"chr21\ttoy\t{kind}\t{start}\t{end}\t.\t{'+-'[gene.is_reverse]}\t.\t{attributes}")
    return "\n".join(lines) + "\n"


def format_sites_vcf(rows, tags, shift=0):
    header = ["##fileformat=VCFv4.1", "##fileDate=2026-03-01"]
    header += [f'##INFO=<ID={tag},Number=.,Type=String,Description="">' for tag in tags]
    records = [
        f"21\t{position + shift}\t.\t{ref}\t{alt}\t.\t.\t{info}" for (position, ref, alt), info in rows
    ]
    return "\n".join([*header, "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO", *records]) + "\n"


def write_sources(directory):
    """Write the source files as NCBI, GENCODE and ANNOVAR name and lay them out."""
    frequencies = [(COMMON, 0.3), (COMMON_PATHOGENIC, 0.03), (POLYMORPHIC_PATHOGENIC, 0.08), (RARE, 0.0001)]
    pathogenic = [COMMON_PATHOGENIC, POLYMORPHIC_PATHOGENIC, DEEP_INTRONIC_PATHOGENIC, PATHOGENIC_DELETION]
    clinvar = [(site, "CLNSIG=Pathogenic;CLNREVSTAT=reviewed_by_expert_panel") for site in pathogenic]
    clinvar.append((LISTED_SYNONYMOUS, "CLNSIG=Benign/Likely_benign;MC=SO:0001819|synonymous_variant"))
    texts = {
        "MANE.GRCh38.v1.5.refseq_genomic.gtf": format_gtf(0, is_gencode=False),
        "MANE.GRCh38.v1.5.refseq_rna.fna": "".join(f">{g.transcript} mRNA\n{g.spliced}\n" for g in GENES[:2]),
        "gencode.v49lift37.basic.annotation.gtf": format_gtf(GRCH37_SHIFT, is_gencode=True),
        "gencode.v49lift37.pc_transcripts.fa": "".join(
            f">ENST{g.start}.3_4|x|\n{g.spliced}\n" for g in GENES[:2]
        ),
    }
    for build, name, shift in (("GRCh38", "hg38", 0), ("GRCh37", "hg19", GRCH37_SHIFT)):
        texts[f"clinvar_{build}.vcf"] = format_sites_vcf(clinvar, ("CLNSIG", "CLNREVSTAT", "MC"), shift)
        rows = [
            f"21\t{start + shift}\t{start + shift}\t{ref}\t{alt}\t{af / 2}\t{af}"
            for (start, ref, alt), af in frequencies
        ]
        texts[f"{name}_gnomad211_exome.txt"] = "\n".join(
            ["#Chr\tStart\tEnd\tRef\tAlt\tAF\tAF_popmax", *rows, ""]
        )
    for name, text in texts.items():
        (directory / f"{name}.gz").write_bytes(gzip.compress(text.encode()))


def write_genome_fasta(path):
    path.write_bytes(
        gzip.compress(f">chr21 toy\n{GENOME.lower().ljust(CHROMOSOME_LENGTH, 'N')}\n".encode(), 1)
    )
    return path


def write_raw_vcf(path, sites, genotypes=("0/1",), header=("##contig=<ID=chr21,length=46709983>",), shift=0):
    """Write unannotated records from (position, ref, alt) or (position, ref, alt, info)."""
    samples = "\t".join(f"S{number + 1}" for number in range(len(genotypes)))
    lines = [
        "##fileformat=VCFv4.2",
        *header,
        f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{samples}",
    ]
    for position, ref, alt, *info in sites:
        lines.append(
            "\t".join(
                ["chr21", str(position + shift), ".", ref, alt, ".", ".", *(info or "."), "GT", *genotypes]
            )
        )
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="module")
def toy_reference(tmp_path_factory):
    """Install the toy data for the module's tests."""
    directory = tmp_path_factory.mktemp("toy_sources")
    write_sources(directory)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIGENIC_DB_HOME", str(tmp_path_factory.mktemp("toy_home")))
        data.install(directories=directory, only=["transcripts", "frequencies", "clinvar"])
        yield directory
