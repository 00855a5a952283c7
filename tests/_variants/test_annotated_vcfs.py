"""What is read from the INFO that annotators write."""

import re

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digenic_db import InputError
from digenic_db._variants import Filters, Rarity, Severity, is_frequency, read_variants
from digenic_db._variants.arrays import match_regex
from digenic_db._variants.consequences import QUALIFYING_PATTERN, get_severity
from tests._variants.inputs import (
    GENE_STARTS,
    format_info_header,
    format_record,
    format_vep_header,
    list_kept_calls,
    read_genes_by_sample,
    read_kept_genes,
    write_rows,
    write_vcf,
)

GNOMAD = format_info_header("gnomAD_AF", number="A")
SHORT_VEP = format_vep_header("Allele|Consequence|SYMBOL|gnomADe_AF")
ANNOVAR = [format_info_header(f"{prefix}.refGene") for prefix in ("Func", "Gene", "ExonicFunc")]
SEVERITY_BY_TERM = {
    Severity.LOSS_OF_FUNCTION: (
        "frameshift_variant; stop gained; stopgain; Nonsense_Mutation; NONSENSE; Splice_Site; splicing; LoF; STOP; "
        "splice_acceptor_variant; frameshift (NMD); Frame_Shift_Del; exon_loss_variant; transcript_ablation; "
        "startloss; feature_truncation&coding_sequence_variant; stop_gained&NMD_transcript_variant; "
        "START_CODON_SNP; truncating"
    ),
    Severity.MISSENSE: "missense (predicted neutral); nonsynonymous SNV; Missense_Mutation; missense near splice site",
    Severity.UNKNOWN: "coding_sequence_variant; synonymous (splicing)",
    Severity.INFRAME: "nonframeshift deletion; In_Frame_Ins; stop_lost; Nonstop_Mutation; protein_altering_variant",
    Severity.SPLICE_REGION: "splice_region_variant&intron_variant; splice_donor_5th_base_variant",
    Severity.HARMLESS: (
        "synonymous SNV; 3'UTR; UTR5; ncRNA_splicing; stop_retained_variant; NMD_transcript_variant; Silent; "
        "feature_truncation&intron_variant; splice_polypyrimidine_tract_variant; DE_NOVO_START_IN_FRAME"
    ),
    Severity.FLANKING: "upstream_gene_variant; 5'Flank; IGR",
    None: "neutral; see notes",
}
TERMS = [(term, severity) for severity, terms in SEVERITY_BY_TERM.items() for term in terms.split("; ")]


def read_allele(db, directory, info, *header, **options):
    path = write_vcf(directory, [format_record("BBS1", info=info, **options)], header=header)
    (allele,) = read_variants(db, path, Filters(max_af=1)).alleles
    return allele


def test_terms_have_their_severity():
    assert [(term, get_severity(term)) for term, _ in TERMS] == TERMS


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from([term for term, _ in TERMS]), min_size=1, max_size=2),
    st.sampled_from("_ -"),
    st.booleans(),
)
def test_the_prefilter_passes_every_qualifying_consequence(terms, separator, is_upper):
    text = re.sub("[_ ]", separator, "&".join(terms))
    text = text.upper() if is_upper else text
    is_match = match_regex(pa.array([f"CSQ=G|{text}|BBS1"]), QUALIFYING_PATTERN)[0]
    assert is_match or (get_severity(text) or 0) <= Severity.HARMLESS


def test_every_record_is_counted_under_one_reason(db, tmp_path):
    records = [
        format_record("BBS1"),
        format_record("BBS2", consequence="synonymous_variant"),
        format_record("BBS2", offset=2, alt="<NON_REF>", info="END=9"),
        format_record("BBS2", offset=3, info="DP=9"),
        format_record("BBS4", af="0.011"),
        format_record("GJB2", filter_text="LowQual"),
        format_record("GJB3", "0/1:19", format_keys="GT:GQ"),
        format_record("TP53", site=("M", 100)),
        format_record("PINK1", "./."),
        format_record("XIST", site=("X", 100)),
    ]
    path = write_vcf(tmp_path, records)
    callset, traced = read_variants(db, path), read_variants(db, path, traced_genes=["BBS2", "BBS4"])
    assert list(callset.row_outcomes) == [
        "kept", "low GQ, depth or allele balance", "FILTER not passed", "carried by no sample", "mitochondrial",
        "not in a scored gene", "frequency above the maximum", "no qualifying consequence", "no annotation",
        "no alternate allele",
    ]  # fmt: skip
    assert set(callset.row_outcomes.values()) == {1}
    assert traced.row_outcomes == callset.row_outcomes
    assert [allele.drop_reason for allele in traced.alleles if allele.drop_reason] == [
        "its consequence does not qualify", "gnomADe_AF 0.011 is above 0.01",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("header", "ref", "alt", "info"),
    [
        ([SHORT_VEP], "CA", "C,CAA", "CSQ=-|frameshift_variant|BBS1,AA|frameshift_variant|BBS2"),
        ([SHORT_VEP], "C", "CC,CCC", "CSQ=C|frameshift_variant|BBS1,CC|frameshift_variant|BBS2"),
        ([SHORT_VEP], "C", "T,CT", "CSQ=T|missense_variant|BBS1,T|frameshift_variant|BBS2"),
        (
            [format_vep_header("Consequence|SYMBOL|ALLELE_NUM")],
            "CAA",
            "C,CA",
            "CSQ=frameshift|BBS1|1,frameshift|BBS2|2",
        ),
        ([format_info_header("ANN")], "A", "G,T", "ANN=G|stop_gained|HIGH|BBS1,T|stop_gained|HIGH|BBS2"),
        (
            [format_info_header("BCSQ")],
            "A",
            "G,T",
            "BCSQ=missense|BBS1|T|mRNA|+|x|5A>G,*missense|BBS2|T|mRNA|+|x|5A>T",
        ),
        (
            [
                format_info_header(
                    "FUNCOTATION", "fields are: Gencode_43_hugoSymbol|Gencode_43_variantClassification", "A"
                )
            ],
            "A",
            "G,T",
            "FUNCOTATION=[BBS1|MISSENSE]#[BBS4|INTRON],[BBS2|NONSENSE]",
        ),
        (
            ANNOVAR,
            "A",
            "G,T",
            "".join(f"ANNOVAR_DATE=x;Func.refGene=splicing;Gene.refGene=BBS{n};ALLELE_END;" for n in (1, 2)),
        ),
    ],
)
def test_annotation_follows_the_allele_that_is_carried(db, tmp_path, header, ref, alt, info):
    genotypes = {"first": "0/1", "second": "2|0", "both": "1/2"}
    record = format_record(
        "BBS1", *genotypes.values(), site=(1, 5), ref=ref, alt=alt, info=f"gnomAD_AF=0.001,0.002;{info}"
    )
    path = write_vcf(tmp_path, [record], genotypes, [*header, GNOMAD])
    assert read_genes_by_sample(db, path) == {"first": ["BBS1"], "second": ["BBS2"], "both": ["BBS1", "BBS2"]}
    assert [allele.frequency for allele in read_variants(db, path).alleles] == [0.001, 0.002]


@pytest.mark.parametrize(
    ("ref", "alt", "entries", "frequency", "is_ambiguous"),
    [
        ("G", "GGG", "GG|frameshift_variant|BBS1|0.001,GGG|inframe_insertion|BBS1|0.2", 0.001, False),
        ("G", "GGG", "A|missense_variant|BBS1|0.2,GGG|frameshift_variant|BBS1|0.001", 0.001, False),
        ("GT", "G", "-|inframe_deletion|BBS1|0.2,TT|frameshift_variant|BBS1|0.001", 0.001, False),
        ("GT", "G", "-|frameshift_variant|BBS1|0.2,T|frameshift_variant|BBS1|0.001", 0.001, True),
        ("GT", "G", "A|frameshift_variant|BBS1|0.001", 0.001, False),
    ],
)
def test_a_split_record_takes_its_own_entry(db, tmp_path, caplog, ref, alt, entries, frequency, is_ambiguous):
    allele = read_allele(db, tmp_path, f"CSQ={entries}", SHORT_VEP, ref=ref, alt=alt)
    assert (allele.frequency, allele.genes["BBS1"].consequence) == (frequency, "frameshift_variant")
    assert (f"chr1:{allele.position}" in caplog.text) == is_ambiguous


def test_entries_of_other_alleles_and_transcripts_do_not_count(db, tmp_path):
    records = [
        format_record("BBS1", alt="T", info="CSQ=G|stop_gained|BBS1,T|synonymous_variant|BBS1"),
        format_record("BBS2", af="G:0.2&T:0.001"),
        format_record("BBS4", af="T:0.2&G:0.001"),
        format_record("TTN", info="CSQ=G|stop_gained|TTN||nonsense_mediated_decay"),
        format_record("TTN", offset=2, info="CSQ=G|missense_variant|OLDNAME|ENSG00000000002.4"),
        format_record("GJB2", alt="*"),
        format_record("GJB3", alt="<DEL>", info="END=9;CSQ=deletion|feature_truncation&intron_variant|GJB3"),
        format_record(
            "GJB6", alt="<DEL>", info="CSQ=deletion|feature_truncation&coding_sequence_variant|GJB6"
        ),
    ]
    assert read_kept_genes(db, write_vcf(tmp_path, records)) == ["BBS10", "BBS4", "GJB6"]


def test_a_csq_pointer_may_lead_to_a_later_record(db, tmp_path):
    records = [
        format_record("GJB2", site=(1, 5), info="BCSQ=@7"),
        format_record("GJB2", site=(1, 7), info="BCSQ=missense|GJB2|T|protein_coding|+|x|5A>G+7A>G"),
    ]
    path = write_vcf(tmp_path, records, header=[format_info_header("BCSQ"), GNOMAD])
    assert len(list_kept_calls(read_variants(db, path))) == 2


def test_annovar_tags(db, tmp_path):
    block = "AF=0.5;ANNOVAR_DATE=x;Func.refGene=Exonic;Gene.refGene={};ExonicFunc.refGene={};AF=.;AF={}"
    rows = (
        (r"BBS1\x3bBBS2", "stopgain", 0.001),
        ("TTN", "stopgain", 0.3),
        ("GJB2", ".", 0),
        ("NA", "stopgain", 0),
    )
    records = [
        format_record("BBS1", offset=offset, info=block.format(*row)) for offset, row in enumerate(rows)
    ]
    path = write_vcf(tmp_path, records, header=[*ANNOVAR, format_info_header("AF_popmax")])
    assert read_kept_genes(db, path) == ["BBS1", "BBS2", "GJB2"]


def test_frequency_fields_are_recognised_by_name():
    frequencies = (
        "gnomAD_AF gnomADg_AF_popmax MAX_AF EXACAF 1000GAF 1000g2015aug_all ExAC_NFE GMAF gnomAD PopFreqMax"
    )
    others = "AF VAF MLEAF SAF gnomAD_AC gnomAD_AN_nfe gnomAD_nhomalt ExAC_pLI gnomAD_AF_raw ExAC_AC_AFR MAX_AF_POPS"
    assert [name for name in f"{frequencies} {others}".split() if is_frequency(name)] == frequencies.split()


@pytest.mark.parametrize(
    ("tags", "frequency", "rarity"),
    [
        ("gnomad_popmax_af=-1", None, Rarity.ABSENT),
        ("gnomADe=rs9;gnomADe_AF=0.0001", 0.0001, Rarity.RARE),
        ("TOPMED=0.997,0.003", 0.003, Rarity.UNCOMMON),
        ("TOPMED=0.9,.,0.1", 0.1, Rarity.COMMON),
        ("gnomAD_AF=0.9999,0.0001", 0.0001, Rarity.RARE),
        ("ALFA=0.997&0.003", 0.003, Rarity.UNCOMMON),
        ("POPAF=7.30", None, Rarity.ABSENT),
        ("gnomAD_AF=6e-05_%7C_2e-04", 0.0002, Rarity.UNCOMMON),
    ],
)
def test_frequency_conventions(db, tmp_path, tags, frequency, rarity):
    header = [format_info_header(tag) for tag in re.findall(r"(\w+)=", tags)]
    allele = read_allele(db, tmp_path, f"CSQ=G|missense_variant|BBS1|;{tags}", SHORT_VEP, *header)
    assert (allele.frequency, allele.rarity) == (frequency, rarity)


def test_a_file_without_usable_frequencies_is_refused(db, tmp_path):
    path = write_vcf(
        tmp_path, [format_record("BBS1")], header=[format_vep_header("Allele|Consequence|SYMBOL")]
    )
    with pytest.raises(InputError, match=r"no population frequency.*data install"):
        read_variants(db, path)
    with pytest.raises(InputError, match="sample's own"):
        read_variants(db, path, Filters(af_fields=("AF",)))
    assert read_kept_genes(db, path, Filters(prefiltered=True)) == ["BBS1"]
    with pytest.raises(InputError, match="no population frequency"):
        read_variants(db, write_vcf(tmp_path, [format_record("BBS1", af="invalid_field")]))


@pytest.mark.parametrize(
    ("fields", "values", "damage", "source"),
    [
        ("REVEL|am_pathogenicity", "0.3|0.9", 0.9, "AlphaMissense"),
        ("REVEL_score|CADD_PHRED", ".&0.3&0.4|30", 0.4, "REVEL"),
        ("REVEL|CADD_PHRED", "invalid_field|20", 0.5, "CADD"),
        ("REVEL|SpliceAI_pred_DS_AG|SpliceAI_pred_DP_AG", "0.1|0.8|30", 0.8, "SpliceAI"),
    ],
)
def test_predictors_set_the_damage(db, tmp_path, fields, values, damage, source):
    header = format_vep_header(f"Consequence|SYMBOL|{fields}")
    effect = read_allele(db, tmp_path, f"CSQ=missense_variant|BBS1|{values}", header).genes["BBS1"]
    assert (effect.damage, effect.damage_source) == (damage, source)


def test_an_invalid_rank_score_is_missing(db, tmp_path):
    header = format_vep_header("Consequence|SYMBOL|SIFT_converted_rankscore|LRT_converted_rankscore")
    invalid, empty = (
        read_allele(db, tmp_path, f"CSQ=missense_variant|BBS1|0.9|{text}", header).genes["BBS1"]
        for text in ("invalid_field", "")
    )
    assert (invalid.damage, invalid.damage_source) == (empty.damage, "missense model")


def test_spliceai_and_clinvar_in_the_file_rescue_harmless_consequences(db, tmp_path):
    header = [
        format_vep_header("Consequence|SYMBOL|gnomADe_AF|CLIN_SIG|SpliceAI_pred_DS_DG"),
        format_info_header("SpliceAI"),
    ]
    infos = {
        "BBS1": "intron_variant|BBS1|||0.6",
        "BBS2": "intron_variant|BBS2|||;SpliceAI=G|BBS2|0.00|0.91|0.00|0.02|-2|9|30|4",
        "BBS4": "intron_variant|BBS4|||0.05;SpliceAI=G|BBS4|0.00|0.01|0.00|0.02|1|1|30|4",
        "GJB2": "synonymous_variant|GJB2|0.04|likely_pathogenic&pathogenic|",
        "GJB3": "missense_variant|GJB3|0.06|pathogenic|",
        "GJB6": "missense_variant|GJB6|0.04|benign&pathogenic|",
    }
    path = write_vcf(
        tmp_path, [format_record(gene, info=f"CSQ={info}") for gene, info in infos.items()], header=header
    )
    assert read_kept_genes(db, path) == ["BBS1", "BBS2", "GJB2"]
    assert read_kept_genes(db, path, Filters(use_clinvar=False)) == ["BBS1", "BBS2"]


def test_keep_lists_and_in_house_frequencies_match_whole_alleles(db, tmp_path):
    records = [
        format_record("BBS1", consequence="intron_variant", af="0.3"),
        format_record("BBS2", ref="CA", alt="C", consequence="frameshift_variant"),
        format_record("BBS4", ref="CA", alt="C", consequence="frameshift_variant"),
        format_record("TTN"),
    ]
    path = write_vcf(tmp_path, records)
    sites = {gene: f"{chromosome} {start + 1}" for gene, (chromosome, start) in GENE_STARTS.items()}
    keep = write_rows(tmp_path / "keep.txt", "variant", f"{sites['BBS1']} AT GT")
    rows = (f"{sites['BBS2']} CAGA C 0.3", f"{sites['BBS4']} CAG CG 0.3")
    in_house = write_rows(tmp_path / "lab.tsv", "chrom pos ref alt frequency", *rows)
    assert read_kept_genes(db, path, keep=keep, in_house=in_house) == ["BBS1", "BBS2", "TTN"]
    write_rows(in_house, "chrom pos alt count total", f"{sites['TTN']} G 9 100", f"{sites['BBS2']} C 9 100")
    assert read_kept_genes(db, path, in_house=in_house) == ["BBS2", "BBS4"]


def test_an_unannotated_file_is_mapped_by_position_only_if_prefiltered(db, tmp_path):
    prefiltered = Filters(prefiltered=True)
    records = [format_record("BBS1", info="."), format_record("TTN", offset=-1, info=".")]
    path = write_vcf(tmp_path, records, header=[])
    with pytest.raises(InputError, match="digenic-db data install"):
        read_variants(db, path)
    assert read_variants(db, path, prefiltered).row_outcomes == {"kept": 1, "not in a scored gene": 1}
    path.write_text(path.read_text().replace(",length=248956422", ""))
    with pytest.raises(InputError, match="`build`"):
        read_variants(db, path, prefiltered)
    exome = write_vcf(
        tmp_path, [format_record("BBS1", offset=offset, info=".") for offset in range(6000)], header=[]
    )
    with pytest.raises(InputError, match="not prefiltered"):
        read_variants(db, exome, prefiltered)
