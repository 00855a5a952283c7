"""Each fast statistic against its plain definition, with missing calls, ties and tiny classes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.scan_data import build_genotypes, build_trait_table, draw_calls
from digenic_db.epistasis import scan
from digenic_db.epistasis.statistics.hardy_weinberg import compute_hardy_weinberg_p_values
from tests.epistasis import reference
from tests.epistasis.conftest import get_snp_indices

seeds = st.integers(0, 2**32)
few_examples = settings(max_examples=12)
SHAPES = {
    "smooth": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.normal(size=n).round(1),
    "outlier": lambda rng, n: np.append(rng.normal(size=n - 1).round(2), 1e12),
    "offset": lambda rng, n: 1e9 + rng.normal(size=n).round(1),
}


def select_called(calls, pair, *columns):
    a, b = calls[list(pair)].astype(int)
    return [column[(a >= 0) & (b >= 0)] for column in (a, b, *columns)]


def run_midesp(calls, k=30, **columns):
    covariates = [name for name in ("stratum", "w") if name in columns]
    kind = "classes" if columns["y"].dtype.kind == "i" else "quantitative"
    options = {"test": "midesp", "exhaustive": True, "apc": False, "k": k, "trait": kind}
    return scan(
        build_genotypes(calls),
        pheno=build_trait_table(**columns),
        pheno_name="y",
        covar_names=covariates,
        **options,
    ).pairs


@few_examples
@given(seeds, st.integers(30, 200), st.integers(2, 5), st.booleans(), st.sampled_from([0, 0.1]))
def test_class_information(seed, sample_count, classes, stratified, missing_rate):
    rng = np.random.default_rng(seed)
    calls, y = draw_calls(rng, 4, sample_count, missing_rate, 0.2), rng.integers(0, classes, sample_count)
    strata = rng.integers(0, 3, sample_count) * stratified
    pairs = run_midesp(calls, y=y, **({"stratum": strata} if stratified else {}))
    for pair, statistic in zip(get_snp_indices(pairs), pairs["statistic"], strict=True):
        a, b, *rest = select_called(calls, pair, y, strata)
        assert statistic == pytest.approx(
            reference.normalize_information(reference.compute_class_information(3 * a + b, *rest), 3 * a + b),
            abs=1e-12,
        )


@settings(max_examples=24)
@given(seeds, st.sampled_from(list(SHAPES)), st.sampled_from([1, 3, 8, 30]), st.booleans(), st.booleans())
def test_nearest_neighbour_information(seed, shape, k, stratified, as_covariate):
    rng = np.random.default_rng(seed)
    calls, strata = draw_calls(rng, 3, 70, 0.05, 0.2), rng.integers(0, 2, 70) * stratified
    # A strong effect, so that the estimate is rarely clamped to zero.
    values, classes = SHAPES[shape](rng, 70) + 2 * calls[0], (calls[1] + (rng.random(70) < 0.2)) % 3
    columns = {"y": classes.astype(int), "w": values} if as_covariate else {"y": values}
    pairs = run_midesp(calls, k, **columns, **({"stratum": strata} if stratified else {}))
    scaled = (values - values.min()) / (values.max() - values.min())
    for pair, statistic in zip(get_snp_indices(pairs), pairs["statistic"], strict=True):
        a, b, y, label, w, stratum = select_called(calls, pair, values, classes, scaled, strata)
        if as_covariate:
            information = reference.compute_conditional_information(
                3 * a + b, label, w, stratum, k, stratified
            )
        else:
            information = reference.compute_trait_information(3 * a + b, y, stratum, k, stratified)
        assert statistic == pytest.approx(reference.normalize_information(information, 3 * a + b), abs=1e-12)


def test_boost_is_the_deviance_of_the_main_effects_model(study):
    pairs = scan(study.prefix, test="boost", keep=100).pairs.iloc[::45]
    for pair, row in zip(get_snp_indices(pairs), pairs.itertuples(), strict=True):
        a, b, status = select_called(study.calls, pair, study.table["status"].to_numpy())
        statistic, df = reference.fit_boost(a, b, status - 1)
        assert (row.statistic, row.df, row.n) == (pytest.approx(statistic, abs=1e-3), df, len(a))
        assert row.p_value == pytest.approx(stats.chi2.sf(row.statistic, df))
        assert row.r2 == pytest.approx(np.corrcoef(a, b)[0, 1] ** 2)


@few_examples
@given(seeds, st.integers(0, 3), st.sampled_from([0, 0.15]), st.sampled_from([1e-6, 1, 1e7]))
def test_linear_is_least_squares(seed, count, missing_rate, scale):
    rng = np.random.default_rng(seed)
    calls, covariates = draw_calls(rng, 4, 150, missing_rate, 0.3), rng.normal(50, 9, (150, count))
    y = scale * (100 + rng.normal(size=150) + covariates.sum(axis=1))
    names = [f"c{number}" for number in range(count)]
    table = build_trait_table(y=y, **dict(zip(names, covariates.T, strict=True)))
    pairs = scan(build_genotypes(calls), pheno=table, pheno_name="y", covar_names=names, test="linear").pairs
    for pair, row in zip(get_snp_indices(pairs), pairs.itertuples(), strict=True):
        beta, statistic, df = reference.fit_linear(*select_called(calls, pair, y / scale, covariates))
        assert (row.beta / scale, row.statistic) == pytest.approx((beta, statistic), rel=1e-6, abs=1e-8)
        wald_p_value = stats.f.sf(row.statistic, 1, df)
        assert (
            row.p_value == pytest.approx(wald_p_value)
            if wald_p_value > 0.01
            else wald_p_value * 0.999 <= row.p_value <= 0.0101
        )


def test_linear_adjusts_for_classes_and_ignores_a_repeated_covariate(study):
    table = study.table.assign(months=study.table["age"] * 12)
    row = scan(
        study.prefix, pheno=table, pheno_name="level", covar_names=["age", "site", "months"], test="linear"
    ).pairs.iloc[0]
    covariates = pd.get_dummies(table[["age", "site"]]).to_numpy(float)
    expected = reference.fit_linear(
        *select_called(study.calls, (3, 40), table["level"].to_numpy(), covariates)
    )
    assert (row["beta"], row["statistic"]) == pytest.approx(expected[:2])


def test_logistic_is_maximum_likelihood(study):
    result = scan(
        study.prefix,
        pheno=study.table,
        pheno_name="status",
        covar_names=["age", "site"],
        anchors=["snp7"],
        test="logistic",
    )
    covariates = pd.get_dummies(study.table[["age", "site"]], drop_first=True).to_numpy(float)
    assert (result.test, len(result.pairs)) == ("logistic", 59)
    for pair, row in zip(get_snp_indices(result.pairs), result.pairs.itertuples(), strict=True):
        expected = reference.fit_logistic(
            *select_called(study.calls, pair, study.table["status"].to_numpy() - 1, covariates)
        )
        assert (row.beta, row.statistic) == pytest.approx(expected, rel=1e-4)
        assert row.se == pytest.approx(abs(row.beta) / row.statistic**0.5)
        assert row.p_value == pytest.approx(stats.chi2.sf(row.statistic, 1))


@pytest.mark.parametrize("test", ["linear", "mixed"])
def test_one_outlier_is_no_interaction(test):
    rng = np.random.default_rng(0)
    calls, y = np.zeros((2, 600), int), rng.normal(size=600)
    calls[0, :30] = calls[1, 29:59] = 1
    y[29] = 12
    row = scan(build_genotypes(calls), pheno=build_trait_table(y=y), test=test).pairs.iloc[0]
    assert row["p_wald"] < 1e-20
    assert row["p_value"] > 1e-4


@pytest.mark.parametrize("test", ["linear", "mixed"])
def test_a_pair_that_cannot_be_tested_has_no_statistic(test):
    calls = np.zeros((2, 80), int)
    calls[0, :10] = calls[1, 10:20] = 1  # Nobody has both alleles, so the product is always zero.
    pairs = scan(build_genotypes(calls), pheno=build_trait_table(y=np.arange(80) / 7), test=test).pairs
    assert pairs[["statistic", "p_value", "p_adjusted"]].isna().to_numpy().tolist() == [[True] * 3]


def test_p_values_too_small_for_a_float_keep_their_order():
    rng = np.random.default_rng(0)
    calls = draw_calls(rng, 3, 4000, min_maf=0.49)
    calls[0] = np.where(rng.random(4000) < 0.97, calls[1], calls[0])
    pairs = scan(
        build_genotypes(calls), pheno=build_trait_table(y=1 + (calls[1] + calls[2]) % 2), test="boost"
    ).pairs
    assert get_snp_indices(pairs)[:2] == [(1, 2), (0, 2)]
    assert pairs["p_value"][1] == 0


@pytest.mark.parametrize(("trait", "test"), [("status", "boost"), ("level", "linear")])
def test_named_tests_hold_their_error_rate_in_one_population(trait, test):
    rng = np.random.default_rng(1)
    table = build_trait_table(status=rng.integers(1, 3, 1500), level=rng.exponential(size=1500))
    result = scan(
        build_genotypes(draw_calls(rng, 300, 1500, 0.01, 0.3)),
        pheno=table,
        pheno_name=trait,
        test=test,
        max_p=0.05,
    )
    assert len(result.pairs) / result.tests == pytest.approx(0.05, abs=0.008)
    assert result.inflation == pytest.approx(1, abs=0.1)
    assert result.pairs["p_adjusted"].min() > 0.05


@given(st.tuples(*[st.integers(0, 60)] * 3))
def test_hardy_weinberg(counts):
    assert compute_hardy_weinberg_p_values(np.array([counts]))[0] == pytest.approx(
        reference.compute_hardy_weinberg_p_value(*counts), rel=1e-9
    )
