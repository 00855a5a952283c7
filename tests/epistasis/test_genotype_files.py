"""Every genotype format gives one result, and a damaged file gives a clear error."""

import gzip
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from benchmarks.scan_data import build_snp_table, write_plink
from digenic_db import InputError
from digenic_db.epistasis import Quality, read_genotypes, scan
from digenic_db.epistasis.readers import source
from tests.epistasis import reference
from tests.epistasis.conftest import get_snp_indices

VCF_HEADER = (
    '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
)


def copy_study(study, directory):
    for suffix in (".bed", ".bim", ".fam"):
        shutil.copy(f"{study.prefix}{suffix}", directory / f"copy{suffix}")
    return directory / "copy"


def compute_statistics(genotypes, **options):
    pairs = scan(genotypes, test="boost", keep=100, **options).pairs
    return pairs.set_index(["snp_a", "snp_b"])[["statistic", "n"]].sort_index()


def format_vcf(sample_ids, field, rows):
    records = [
        f"1\t{index + 1}000000\tsnp{index}\tG\tA\t.\tPASS\t.\t{field}\t" + "\t".join(row)
        for index, row in enumerate(rows)
    ]
    return "\n".join([VCF_HEADER + "\t".join(sample_ids), *records, ""])


def count_allele_a(genotypes):
    dosages = genotypes.matrix.get_dosages(slice(None))
    return np.where(
        (genotypes.snps["allele"] == "A").to_numpy()[:, None] | (dosages < 0), dosages, 2 - dosages
    )


@pytest.mark.parametrize(("separator", "minor"), [(" ", "A"), ("\t", "A"), ("  ", "ACT")])
def test_tped_with_alleles_in_either_order(study, tmp_path, separator, minor):
    spellings = {0: ["G G"], 1: [f"{minor} G", f"G {minor}"], 2: [f"{minor} {minor}"], -1: ["0 0", "G 0"]}
    lines = [
        f"1 snp{snp} 0 {snp + 1} "
        + " ".join(spellings[call][-(index % 2)] for index, call in enumerate(calls))
        for snp, calls in enumerate(study.calls.tolist())
    ]
    (tmp_path / "a.tped").write_text("\ufeff" + "\r\n\r\n".join(lines).replace(" ", separator))
    shutil.copy(f"{study.prefix}.fam", tmp_path / "a.tfam")
    assert_frame_equal(compute_statistics(tmp_path / "a"), compute_statistics(study.prefix), atol=1e-9)


def test_vcf_with_phased_haploid_and_half_missing_calls(study, tmp_path, caplog):
    spellings = {0: ["0/0", "0|0"], 1: ["0/1", "1|0"], 2: ["1/1", "1"], -1: ["./.", "./1"]}
    rows = [
        [spellings[call][index % 2] for index, call in enumerate(calls)] for calls in study.calls.tolist()
    ]
    text = format_vcf([f"{name}_{name}" for name in study.table["IID"]], "GT", rows)
    last_record = text.splitlines(keepends=True)[-1]
    text += last_record.replace("\tA\t", "\tA,T\t") + last_record.replace("PASS", "LowQual")
    (tmp_path / "a.vcf.gz").write_bytes(gzip.compress(text.encode()))
    table = study.table.assign(FID=study.table["IID"])
    actual = compute_statistics(tmp_path / "a.vcf.gz", pheno=table, pheno_name="status")
    assert_frame_equal(actual, compute_statistics(study.prefix))
    assert "Left out 2 VCF records" in caplog.text
    with pytest.raises(InputError, match="no phenotype"):
        scan(tmp_path / "a.vcf.gz")


@pytest.fixture
def dosages(study, tmp_path):
    """Fractional dosages, which are also written to dosages.vcf."""
    noise = np.random.default_rng(0).normal(0, 0.2, study.calls.shape)
    values = np.where(study.calls < 0, -1, (study.calls + noise).clip(0, 2).round(3))
    rows = np.where(values < 0, ".", values.astype(str))
    (tmp_path / "dosages.vcf").write_text(format_vcf(study.table["IID"], "DS", rows))
    return values


def test_regression_uses_fractional_dosages(study, dosages, tmp_path):
    no_covariates = np.empty((700, 0))
    for test, trait, fit in (
        ("linear", "level", reference.fit_linear),
        ("logistic", "status", reference.fit_logistic),
    ):
        pairs = scan(
            tmp_path / "dosages.vcf", pheno=study.table, pheno_name=trait, test=test, anchors=["snp3"]
        ).pairs
        expected = fit(dosages[3], dosages[40], study.table[trait].to_numpy() - 1, no_covariates)
        assert pairs.set_index("snp_b").loc["snp40", ["beta", "statistic"]].tolist() == pytest.approx(
            expected[:2], rel=2e-3
        )
    assert get_snp_indices(scan(tmp_path / "dosages.vcf", **study.level).findings) == [(3, 40)]


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        pytest.param("--make-pgen", "plink2.pgen", marks=pytest.mark.needs("pgenlib")),
        pytest.param("--make-pgen vzs", "plink2", marks=pytest.mark.needs("pgenlib")),
        ("--export bgen-1.2", "plink2.bgen"),
        ("--export bgen-1.3 ref-first", "plink2.bgen"),
        ("--export bgen-1.1", "plink2.bgen"),
    ],
)
def test_pgen_and_bgen_hold_the_same_dosages_of_the_named_allele(
    study, dosages, run_program, tmp_path, flags, name
):
    run_program("plink2", "--vcf", "dosages.vcf", "dosage=DS", *flags.split())
    genotypes = read_genotypes(tmp_path / name)
    np.testing.assert_allclose(count_allele_a(genotypes), dosages, atol=2e-4)
    assert genotypes.samples["iid"].tolist() == study.table["IID"].tolist()
    (path,) = tmp_path.glob("plink2.?gen")
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=r"damaged|truncated"):
        read_genotypes(tmp_path / name)


def test_files_split_by_chromosome_are_read_as_one(study, tmp_path):
    snps, status = build_snp_table(60), study.table["status"].to_numpy()
    write_plink(tmp_path / "chr2", [study.calls[:25]], snps[:25], status)
    write_plink(tmp_path / "chr10", [study.calls[25:, ::-1]], snps[25:], status)
    fam = tmp_path / "chr10.fam"
    fam.write_text("".join(reversed(fam.read_text().splitlines(keepends=True))))
    assert_frame_equal(compute_statistics(tmp_path / "chr*"), compute_statistics(study.prefix))
    with pytest.raises(InputError, match="snp0 is in more than one"):
        read_genotypes([tmp_path / "chr2", study.prefix])
    fam.write_text(fam.read_text().replace("s1 s1", "other other"))
    with pytest.raises(InputError, match="have different samples"):
        read_genotypes(tmp_path / "chr*")


@pytest.mark.parametrize(
    ("suffix", "change"),
    [(".fam", lambda text: text.replace("\n", " 7.5\n")), (".bim", lambda text: text.replace("\t0\t", "\t"))],
)
def test_optional_plink_columns_change_nothing(study, tmp_path, suffix, change):
    path = copy_study(study, tmp_path).with_suffix(suffix)
    path.write_text(change(path.read_text()))
    assert_frame_equal(
        scan(tmp_path / "copy", test="logistic").pairs, scan(study.prefix, test="logistic").pairs
    )


def test_a_negative_position_excludes_a_snp(study, tmp_path):
    path = copy_study(study, tmp_path).with_suffix(".bim")
    path.write_text(path.read_text().replace("snp3\t0\t", "snp3\t0\t-"))
    np.testing.assert_array_equal(
        count_allele_a(read_genotypes(tmp_path / "copy")), np.delete(study.calls, 3, axis=0)
    )


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".bed", lambda content: content[:-9], "truncated"),
        (".bed", lambda content: b"1\t100\t200\n", "not a PLINK"),
        (".bim", lambda content: content.split(b"\n", 1)[1], "do not belong together"),
        (".bim", lambda content: content.replace(b"2000000", b"here", 1), "position 'here'"),
        (".fam", lambda content: content.replace(b" 0 0", b"", 1), "row 1: expected at least 6 columns"),
        (".fam", lambda content: content.split(b"\n", 3)[3], "calls for more samples than the 697"),
        (".bim", lambda content: content.rstrip()[:-4], "the same in every row"),
        (".fam", lambda content: b"", "is empty"),
    ],
)
def test_damaged_plink_files(study, tmp_path, suffix, damage, message):
    path = copy_study(study, tmp_path).with_suffix(suffix)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        scan(tmp_path / "copy")


def test_input_over_the_limit_is_refused(study, monkeypatch):
    monkeypatch.setattr(source, "MAX_CALLS", 1000)
    with pytest.raises(InputError, match="over the limit"):
        scan(study.prefix)


@given(st.lists(st.sampled_from(["A", "a", "0", "AT", "é"]), min_size=3, max_size=4))
def test_a_tped_line_is_read_exactly_if_it_has_two_alleles(tmp_path_factory, alleles):
    directory = tmp_path_factory.mktemp("tped")
    (directory / "a.tfam").write_text("f 1 0 0 1 1\nf 2 0 0 1 2\n")
    (directory / "a.tped").write_text("1 rs 0 5 " + " ".join(alleles))
    alleles = [allele.upper() for allele in alleles]
    if len(alleles) != 4 or len(set(alleles) - {"0"}) > 2:
        with pytest.raises(InputError, match="line 1"):
            read_genotypes(directory / "a")
        return
    genotypes = read_genotypes(directory / "a")
    expected = [
        -1 if "0" in call else call.count(genotypes.snps["allele"][0]) for call in (alleles[:2], alleles[2:])
    ]
    assert genotypes.matrix.get_calls(slice(None)).tolist() == [expected]


def test_linked_snps_are_flagged_or_pruned(study):
    assert get_snp_indices(scan(study.prefix, test="boost", keep=100).pairs.query("in_ld")) == [(20, 21)]
    kept = scan(study.prefix, test="boost", quality=Quality(ld_prune=0.5)).snps["snp"]
    assert {f"snp{number}" for number in range(60)} - set(kept) == {"snp21"}


def test_a_scan_leaves_the_callers_genotypes_unchanged(study):
    genotypes = read_genotypes(study.prefix)
    scan(genotypes, pheno=study.table[100:], pheno_name="status", test="boost", quality=Quality(maf=0.3))
    np.testing.assert_array_equal(count_allele_a(genotypes), study.calls)
