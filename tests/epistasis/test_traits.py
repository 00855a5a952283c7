"""Phenotypes and covariates: matched by id, however they were saved, and used or refused."""

from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from benchmarks.scan_data import build_trait_table
from digenic_db import InputError
from digenic_db.epistasis import read_genotypes, scan

SERIALIZERS = {
    "shuffled, with other samples": lambda table: (
        table.sample(frac=1, random_state=0).to_csv(index=False) + "x,1,1,1,west\n"
    ),
    "European": lambda table: (
        "\ufeff" + table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    ),
    "titled": lambda table: (
        "Our cohort\n\n" + table.rename(columns=str.upper).to_csv(sep="\t", index=False) + "\t\t\n"
    ),
    "PLINK 2": lambda table: table.rename(columns={"IID": "#IID"}).to_csv(sep=" ", index=False),
    "no families": lambda table: table.assign(FID=0).to_csv(index=False),
    "own id column": lambda table: table.rename(columns={"IID": "mouse"}).to_csv(index=False),
}


def scan_level(study, pheno, **options):
    return scan(
        study.prefix,
        pheno=pheno,
        pheno_name="level",
        covar_names=["age", "site"],
        test="linear",
        top=5,
        **options,
    )


def scan_values(study, values, **options):
    return scan(
        study.prefix, pheno=build_trait_table(y=list(map(str, values))), anchors=["snp3"], top=5, **options
    )


@pytest.mark.parametrize("name", SERIALIZERS)
def test_a_table_however_it_was_saved(study, tmp_path, name):
    (tmp_path / "traits.txt").write_text(SERIALIZERS[name](study.table), newline="")
    assert_frame_equal(scan_level(study, tmp_path / "traits.txt").pairs, scan_level(study, study.table).pairs)


def test_a_table_without_a_header_has_numbered_columns(study, tmp_path):
    study.table[["IID", "IID", "level", "status"]].to_csv(
        tmp_path / "traits", sep=" ", header=False, index=False
    )
    actual = scan(study.prefix, pheno=tmp_path / "traits", pheno_name="2", test="boost")
    assert_frame_equal(actual.pairs, scan(study.prefix, test="boost").pairs)


@pytest.mark.parametrize(
    ("control", "case", "missing", "options"),
    [
        (1, 2, 0, {"trait": "case-control"}),
        (1, 2, -9, {}),
        (0, 1, "NA", {}),
        (0, 1, -999, {"missing_codes": ["-999"]}),
        (2, 1, "", {"case": "1"}),
        ("Control", "case", "unknown", {}),
        ("Control", "AD", "", {}),
        ("healthy donor", "asthma", "", {}),
        ("non-smoker", "smoker", "", {}),
        ("white", "black", "", {"case": "Black"}),
    ],
)
def test_every_coding_of_a_status_gives_the_same_signed_effects(study, control, case, missing, options):
    values = [missing] * 50 + [case if status == 2 else control for status in study.table["status"][50:]]
    result = scan_values(study, values, **options)
    expected = scan(study.prefix, pheno=study.table[50:], pheno_name="status", anchors=["snp3"], top=5)
    assert result.samples == 650
    assert_frame_equal(result.pairs, expected.pairs)


def test_zero_beside_one_and_two_is_a_value_if_the_user_says_so(study):
    assert scan_values(study, np.arange(700) % 3, trait="quantitative").samples == 700


def test_minus_nine_is_missing_unless_the_trait_reaches_it(study):
    values = np.arange(700.0) % 40
    values[:7] = -9
    assert scan_values(study, values).samples == 693
    values[7:] -= 20
    assert scan_values(study, values).samples == 700


@pytest.mark.parametrize("code", [-999, -99, 9999, -1234.5])
def test_an_outlying_code_is_refused_until_the_user_states_its_meaning(study, code):
    table = study.table.assign(level=study.table["level"].mask(study.table.index < 14, code))
    with pytest.raises(InputError, match=f"holds {code} in 14 samples"):
        scan_level(study, table)
    assert_frame_equal(
        scan_level(study, table, missing_codes=[str(code)]).pairs, scan_level(study, table[14:]).pairs
    )
    assert scan_level(study, table, missing_codes=["NA"]).samples == 700


def test_none_is_a_class_among_words(study):
    table = study.table.assign(site=study.table["site"].replace("north", "None"))
    assert_frame_equal(scan_level(study, table).pairs, scan_level(study, study.table).pairs)


def test_family_ids_tell_samples_apart(study):
    genotypes = read_genotypes(study.prefix)
    genotypes = replace(genotypes, samples=genotypes.samples.assign(iid="1"))
    table = study.table.assign(FID=study.table["IID"], IID=1)[::-1]
    actual = scan(genotypes, pheno=table, pheno_name="status", test="boost")
    assert_frame_equal(actual.pairs, scan(study.prefix, test="boost").pairs)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, {"pheno_name": None}, "Choose the phenotype"),
        (lambda t: t, {"pheno_name": "height"}, "no height column"),
        (lambda t: t.assign(IID="x" + t["IID"]), {}, "shares no sample id"),
        (lambda t: t.assign(IID=t["IID"].replace("s1", "s0")), {}, "rows that differ for one sample, s0"),
        (lambda t: t[["level"]], {}, "matched by id"),
        (lambda t: t.assign(level=["<0.5", *map(str, t["level"][1:])]), {}, "'<0.5'"),
        (lambda t: t.assign(level=t["level"].mask(t.index == 3, np.inf)), {}, "infinite"),
        (lambda t: t[:5], {}, "Only 5 samples"),
        (lambda t: t.assign(level=t.index % 5 + 1), {}, "midesp for classes, or `trait` to quantitative"),
        (lambda t: t.assign(level=t.index % 3), {}, "holds 0, 1 and 2"),
        (lambda t: t.assign(level=np.where(t.index % 2, "black", "white")), {}, "Set `case`"),
        (lambda t: t, {"pheno_name": "status", "case": "3"}, "`case` must be one of"),
        (lambda t: t, {"test": "boost"}, "boost needs cases and controls"),
        (lambda t: t, {"pheno_name": "status", "test": "linear"}, "linear needs a quantitative"),
        (lambda t: t, {"pheno_name": "status", "test": "boost", "covar_names": ["age"]}, "cannot adjust"),
        (lambda t: t, {"test": "midesp", "covar_names": ["age"]}, "none for a quantitative trait"),
        (lambda t: t, {"covar_names": ["level"]}, "both the phenotype and a covariate"),
        (lambda t: t.assign(twice=2 * t["level"]), {"covar_names": ["twice"]}, "determine level exactly"),
        (lambda t: t, {"fdr": 0.1}, "`fdr` applies only to the midesp test"),
        (lambda t: t, {"test": "linear", "kinship": "k.rel"}, "`kinship` applies only to the default test"),
        (lambda t: t, {"keep": 0}, "`keep` must be above 0"),
        (lambda t: t, {"anchors": ["rs0"]}, "None of the anchors"),
    ],
)
def test_refusals_name_the_cause(study, change, options, message):
    with pytest.raises(InputError, match=message):
        scan(study.prefix, pheno=change(study.table), **{"pheno_name": "level", **options})
