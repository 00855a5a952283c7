"""Quality filters, phase and relatives' calls, in each caller's convention."""

import pytest

from digenic_db import InputError
from digenic_db._variants import Filters, read_variants, select_gene_calls
from tests._variants.inputs import format_record, read_genes_by_sample, write_vcf

TWO_ALLELES = "CSQ=G|missense_variant|BBS1,T|missense_variant|BBS1"


@pytest.mark.parametrize(
    ("format_keys", "field", "failure_message"),
    [
        ("GT:AD:DP:GQ", "0/1:2,8:10:20", ""),
        ("GT:AD:DP:GQ", "0/1:9,9:18:19", "GQ 19 is below 20"),
        ("GT:AD", "0/1:4,5", "depth 9 is below 10"),
        ("GT:AD:DP", "0/1:41,9:50", "allele balance is 0.18"),
        ("GT:AD:DP", "0/1:0,40:40", "allele balance is 1.00"),
        ("GT:AD:DP", "1/0:0,21:40", ""),
        ("GT:AD:DP", "0/1:21,0,19:40", ""),
        ("GT:DP:RO:AO", "0/1:60:57:3", "allele balance is 0.05"),
        ("GT:DP:AO", "0/1:60:6", "allele balance is 0.10"),
        ("GT:DP:AO", "0/1:60:30", ""),
        ("GT:NR:NV", "0/1:4:2", "depth 4 is below 10"),
        ("GT:NR:NV", "0/1:60:3", "allele balance is 0.05"),
        ("GT:RD:AD", "0/1:57:3", "allele balance is 0.05"),
        ("GT:LAA:LAD", "0/1:1:57,3", "allele balance is 0.05"),
        ("GT:FT", "0/1:LowGQ", "FILTER is LowGQ"),
        ("GT:AD:DP:GQ", "0/1", ""),
        ("GT:AD:DP:GQ", "0/1:.:.:.", ""),
    ],
)
def test_read_counts_are_checked_in_every_convention(db, tmp_path, format_keys, field, failure_message):
    path = write_vcf(tmp_path, [format_record("BBS1", field, format_keys=format_keys)])
    assert read_variants(db, path).alleles[0].calls["kid"].failure_message == failure_message


def test_local_depths_follow_the_local_alleles(db, tmp_path):
    record = format_record(
        "BBS1", "0/2:2:30,28", "0/2:1,2:57,0,3", alt="G,T", info=TWO_ALLELES, format_keys="GT:LAA:LAD"
    )
    assert read_genes_by_sample(db, write_vcf(tmp_path, [record], "ab")) == {"a": ["BBS1"], "b": []}


def test_relatives_have_calls_and_strangers_do_not(db, tmp_path):
    record = format_record(
        "BBS1", "0/1:20:20", "0/0:30:9", "0/0:40:0", "./.", "0/0:40:0", format_keys="GT:RO:AO"
    )
    path = write_vcf(tmp_path, [record], ["kid", "dad", "mum", "sib", "stranger"])
    calls = (
        read_variants(db, path, families=dict.fromkeys(["kid", "dad", "mum", "sib"], "F")).alleles[0].calls
    )
    assert {sample: (call.dosage, call.failure_message) for sample, call in calls.items()} == {
        "kid": (1, ""), "dad": (0, "allele balance is 0.23"), "mum": (0, ""),
    }  # fmt: skip


@pytest.mark.parametrize(
    ("format_keys", "fields", "is_in_cis"),
    [
        ("GT:PGT:PID", ("0/1:0|1:5_A_G", "0/1:0|1:5_A_G"), True),
        ("GT:PGT:PID", ("0/1:0|1:5_A_G", "0/1:1|0:5_A_G"), False),
        ("GT:PGT:PID", ("0/1:0|1:5_A_G", "0/1:0|1:9_A_G"), None),
        ("GT:PS", ("0|1:5", "1|0:5"), False),
        ("GT", ("1|0", "1|0"), True),
        ("GT", ("0/1", "1/0"), None),
    ],
)
def test_phase(db, tmp_path, format_keys, fields, is_in_cis):
    records = [
        format_record("BBS1", field, offset=offset, format_keys=format_keys)
        for offset, field in enumerate(fields)
    ]
    first, second = (
        allele.calls["kid"].phase for allele in read_variants(db, write_vcf(tmp_path, records)).alleles
    )
    assert (first[1] == second[1] if first and second and first[0] == second[0] else None) is is_in_cis


def test_both_halves_of_a_split_genotype_pass_and_are_in_trans(db, tmp_path):
    halves = (("G", "1/0:0,21"), ("T", "0/1:0,19"))
    records = [
        format_record("BBS1", field, alt=alt, info=TWO_ALLELES, format_keys="GT:AD") for alt, field in halves
    ]
    path = write_vcf(tmp_path, [*records, format_record("BBS2")])
    assert db.screen(path).pairs["zygosity_a"].tolist() == ["compound heterozygous"]


def test_uncalled_samples_are_counted_by_gene(db, tmp_path):
    fields = ("0/1:9,9:18", "./.:.:.", "0/0:0,0:0", "0/1:2,2:4", "0/0:30,0:30")
    records = [format_record("BBS1", *fields, offset=offset, format_keys="GT:AD:DP") for offset in (1, 2)]
    callset = read_variants(db, write_vcf(tmp_path, records, "abcde"), count_uncalled=True)
    assert callset.uncalled_counts[db.get_gene_ids(["BBS1"])[0]].tolist() == [0, 2, 2, 2, 0]
    assert callset.uncalled_counts.sum() == 6


def test_several_files_form_one_cohort(db, tmp_path):
    first = write_vcf(tmp_path, [format_record("BBS1"), format_record("BBS2")], ["a"], name="a.vcf")
    second = write_vcf(tmp_path, [format_record("BBS2", "1/1")], ["b"], name="b.vcf")
    callset = read_variants(db, [first, str(second)])
    gene_calls = select_gene_calls(db, callset)
    assert (callset.samples, len(callset.alleles)) == (["a", "b"], 2)
    assert gene_calls[["sample_index", "allele_index", "dosage"]].tolist() == [
        (0, 0, 1),
        (0, 1, 1),
        (1, 1, 2),
    ]
    assert db.genes["symbol"].iloc[gene_calls["gene_id"]].tolist() == ["BBS1", "BBS2", "BBS2"]


def test_files_with_one_sample_name_are_joined_only_across_chromosomes(db, tmp_path):
    paths = [write_vcf(tmp_path, [format_record(gene)], name=f"{gene}.vcf") for gene in ("BBS1", "BBS2")]
    assert read_genes_by_sample(db, paths) == {"kid": ["BBS1", "BBS2"]}
    other_patient = write_vcf(tmp_path, [format_record("BBS1", offset=9)])
    with pytest.raises(InputError, match="kid is in both"):
        read_variants(db, [paths[0], other_patient])


@pytest.mark.parametrize("name", ["max_af", "partner_max_af", "min_balance", "min_gq", "min_depth"])
def test_an_invalid_threshold_is_named(name):
    with pytest.raises(InputError, match=f"`{name}`.*-1"):
        Filters(**{name: -1})
