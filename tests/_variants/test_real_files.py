"""Real files, on the bundled release and the real reference data."""

import shutil
import subprocess

import pytest

import digenic_db
from benchmarks import annotation_study
from digenic_db import InputError, data
from digenic_db._variants import Filters, read_variants
from tests._variants.inputs import list_kept_calls


@pytest.fixture(scope="module")
def bundled(shared, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIGENIC_DB_HOME", str(tmp_path_factory.mktemp("real_home")))
        data.install(directories=shared / "reference", only=["transcripts", "frequencies", "clinvar"])
        yield digenic_db.open("bundled")


@pytest.mark.parametrize(
    ("name", "annotation", "build", "row_count", "sample_count"),
    [
        ("reference/exomes/na12878_exome.grch37.vcf.gz", "digenic-db on GRCh37", "GRCh37", 66_087, 1),
        ("reference/exomes/hg03517_exonic.grch38.vcf.gz", "digenic-db on GRCh38", "GRCh38", 34_150, 1),
        ("variants/s1_exome.grch38.bcsq.vcf.gz", "bcftools csq", "GRCh38", 30_318, 1),
        ("variants/ceph_trio.grch37.vep_snpeff.vcf.gz", "VEP", "GRCh37", 678, 3),
        ("variants/kg2504_slc24a5.grch37.vep.vcf.gz", "VEP", "GRCh37", 479, 2504),
        ("variants/mpa_demo.hg19_multianno.vcf.gz", "ANNOVAR", "GRCh37", 312, 12),
        ("variants/hg00403_chr20.hg38_multianno.txt.gz", "ANNOVAR", "GRCh38", 3443, 1),
        ("variants/vcf2maf_demo.grch38.maf", "VEP", "GRCh38", 25, 1),
    ],
)
def test_each_file_is_read_whole(bundled, shared, name, annotation, build, row_count, sample_count):
    callset = read_variants(bundled, shared / name, Filters(max_af=1))
    assert (callset.annotation, callset.build, len(callset.samples)) == (annotation, build, sample_count)
    assert sum(callset.row_outcomes.values()) == row_count
    assert any(allele.genes and allele.calls and allele.frequency for allele in callset.alleles)


def test_a_wrong_build_and_a_false_prefiltered_are_refused(bundled, shared):
    path = shared / "reference" / "exomes" / "hg03517_exonic.grch38.vcf.gz"
    with pytest.raises(InputError, match="fit only GRCh38"):
        read_variants(bundled, path, build="GRCh37")
    with pytest.raises(InputError, match="not prefiltered"):
        read_variants(bundled, path, Filters(prefiltered=True))


@pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
@pytest.mark.parametrize(
    "name",
    ["variants/derived_s1_exome.grch38.snpeff.gnomad.vcf.gz", "reference/exomes/s1_exome.grch38.vcf.gz"],
)
@pytest.mark.parametrize("output_type", ["v", pytest.param("b", marks=pytest.mark.needs("cyvcf2"))])
def test_an_exome_gives_one_answer_split_or_joined(bundled, shared, tmp_path, name, output_type):
    split, joined = tmp_path / "split", tmp_path / "joined"
    subprocess.run(["bcftools", "norm", "-m-", f"-O{output_type}", "-o", split, shared / name], check=True)
    expected = list_kept_calls(read_variants(bundled, shared / name))
    assert len(expected) > 500
    assert list_kept_calls(read_variants(bundled, split, traced_genes=["TTN"])) == expected
    if output_type == "v":
        subprocess.run(["bcftools", "norm", "-m+any", "-o", joined, split], check=True)
        assert list_kept_calls(read_variants(bundled, joined)) == expected


@pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
def test_an_exome_gives_one_answer_as_a_table(bundled, shared, tmp_path):
    path, split = shared / "reference" / "exomes" / "s1_exome.grch38.vcf.gz", tmp_path / "split.vcf"
    subprocess.run(["bcftools", "norm", "-m-", "-o", split, path], check=True)
    columns = ["SAMPLE", "CHROM", "POS", "REF", "ALT", "FILTER", "GT", "AD", "DP", "GQ"]
    row_format = "[" + "\t".join(f"%{name}" for name in columns) + "\n]"
    rows = subprocess.check_output(["bcftools", "query", "-f", row_format, split], text=True)
    (tmp_path / "exome.tsv").write_text("\t".join(columns) + "\n" + rows)
    expected = list_kept_calls(read_variants(bundled, path))
    assert list_kept_calls(read_variants(bundled, tmp_path / "exome.tsv")) == expected


@pytest.mark.needs("cyvcf2")
def test_calls_agree_with_cyvcf2(bundled, shared):
    import cyvcf2

    path = shared / "variants" / "derived_aj_trio_chr1.grch37.bcsq.gnomad.vcf.gz"
    vcf = cyvcf2.VCF(str(path))
    callset = read_variants(bundled, path, Filters(max_af=1), families=dict.fromkeys(vcf.samples, "trio"))
    records = {(record.POS, record.REF, alt): record for record in vcf for alt in record.ALT}
    alleles = [allele for allele in callset.alleles if (allele.position, allele.ref, allele.alt) in records]
    assert len(alleles) > 2000
    for allele in alleles:
        record = records[allele.position, allele.ref, allele.alt]
        number = record.ALT.index(allele.alt) + 1
        genotypes = zip(callset.samples, record.genotypes, strict=True)
        dosages = {sample: values[:-1].count(number) for sample, values in genotypes if -1 not in values}
        expected = dosages if any(dosages.values()) else {}
        assert {sample: call.dosage for sample, call in allele.calls.items()} == expected


def test_consequences_agree_with_snpeff(bundled):
    rows = annotation_study.compare_with_tool(bundled, annotation_study.ANSWER_KEYS["SnpEff"])
    rows = rows[rows["has_sequence"]]
    assert len(rows) > 400
    assert (rows["actual_class"] == rows["expected_class"]).mean() >= 0.99
