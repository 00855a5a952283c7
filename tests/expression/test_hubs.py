"""Hubs, their subnetwork and their gene sets."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from digenic_db import InputError, expression
from tests.expression import synthetic_data
from tests.synthetic_release import SYMBOLS

HUB, PARTNERS = SYMBOLS[0], SYMBOLS[1:16]
PAIRS = pd.DataFrame(combinations(SYMBOLS, 2), columns=["gene_a", "gene_b"])


@pytest.fixture(scope="module")
def hub_data(db):
    return expression.read_expression(
        *synthetic_data.create_hub_study(SYMBOLS, len(PARTNERS)), zscore="none", db=db
    )


def predict_star(center, partners):
    """Return predictions for all pairs that are high only between `center` and `partners`."""
    return PAIRS.assign(expression_score=1.0 * ((PAIRS["gene_a"] == center) & PAIRS["gene_b"].isin(partners)))


def test_ranking_by_degree(db):
    rows = [("BBS1", gene, 0.9) for gene in ("BBS2", "BBS4", "TTN")]
    rows += [("BBS2", "BBS1", 0.9), ("BBS2", "BBS4", 0.6), ("GJB2", "GJB6", 0.8), ("BBS1", "TP53", 0.1)]
    predictions = pd.DataFrame(rows, columns=["gene_a", "gene_b", "expression_score"])
    hubs = expression.hubs(predictions, method="degree", top=2)
    assert hubs.to_numpy().tolist() == [["BBS1", 3, 4], ["BBS2", 2, 2]]
    graph = expression.subnetwork(predictions, top=1)
    assert (set(graph), graph.number_of_edges()) == ({"BBS1", "BBS2", "BBS4", "TTN"}, 4)
    table = expression.hub_enrichment(predictions, hubs, {"cilia": ["bbs1", "BBS2", "BBS4", "MKKS"]}, db)
    assert table["p_value"].item() == pytest.approx(stats.fisher_exact([[2, 0], [1, 4]], "greater").pvalue)
    with pytest.raises(InputError, match="needs `data`"):
        expression.hubs(predictions)


def test_a_planted_hub_is_found_by_a_trained_model(hub_data):
    edges = [(HUB, partner) for partner in PARTNERS]
    model = expression.train(hub_data, expression.label_pairs(hub_data, known=edges), trees=20)
    hubs = expression.hubs(expression.predict(hub_data, model, interactome="all"), hub_data)
    assert HUB in hubs["gene"].tolist()
    assert set(hubs["gene"]) <= {HUB, *PARTNERS}


def test_a_high_degree_is_no_hub_once_the_conditions_are_permuted(hub_data, db, caplog):
    predictions = predict_star(HUB, PARTNERS)
    assert expression.hubs(predictions, hub_data)["gene"].tolist() == [HUB]
    permuted_data = replace(hub_data, is_case=np.arange(100) % 2 == 0)
    hubs = expression.hubs(predictions, permuted_data)
    assert hubs.empty and "1 have more predicted pairs" in caplog.text
    assert expression.hub_enrichment(predictions, hubs, {"set": PARTNERS}, db).empty


def test_many_candidates_do_not_make_a_hub(hub_data, caplog):
    predictions = predict_star(HUB, PARTNERS).query("expression_score > 0")
    assert expression.hubs(predictions, hub_data).empty
    assert "none has more predicted pairs than its number of candidates" in caplog.text


def test_a_set_of_genes_with_many_candidates_is_not_enriched_for_hubs(db):
    seeds = SYMBOLS[:6]
    predictions = PAIRS[PAIRS["gene_a"].isin(seeds)].assign(expression_score=1.0)
    hubs = expression.hubs(predictions, method="degree", top=4)
    assert expression.hub_enrichment(predictions, hubs, {"seeds": seeds}, db)["p_value"].item() < 1e-4
    tested_hubs = hubs.assign(p_value=0.01)
    assert expression.hub_enrichment(predictions, tested_hubs, {"seeds": seeds}, db)["p_value"].item() == 1
