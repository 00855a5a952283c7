import numpy as np
import pandas as pd
import pytest

from digenic_db.screening.analysis import Analyzer
from digenic_db.screening.carriers import CARRIED_DTYPE
from digenic_db.screening.gene_context import load_gene_context
from digenic_db.screening.genotypes import build_genotypes
from digenic_db.screening.hpo import read_terms
from digenic_db.screening.model import load_weights
from digenic_db.screening.null_distribution import HealthyPopulation
from digenic_db.screening.pair_scores import PairScores
from digenic_db.screening.pedigree import Individual
from digenic_db.screening.phenotype import match_phenotype
from digenic_db.screening.ranking import PairGrid, RankingOptions, rank_genes
from digenic_db.screening.segregation import Family
from tests.screening.patients import (
    BARDET_BIEDL,
    CYSTIC_FIBROSIS,
    MARFAN,
    add_parents,
    build_healthy_variants,
    build_patient,
    list_pairs,
)


@pytest.fixture
def trio_ped(tmp_path):
    (tmp_path / "trio.ped").write_text("F P1 dad mum 2 2\nF dad 0 0 1 1\nF mum 0 0 2 1\n")
    return tmp_path / "trio.ped"


def get_verdict(result):
    [row] = result.verdicts.itertuples()
    return row


def test_a_dominant_disease_is_one_gene_and_its_pairs_are_modifiers(bundled):
    result = bundled.screen(build_patient(bundled, FBN1="het"), hpo=MARFAN)
    verdict = get_verdict(result)
    assert list(result.verdicts)[:6] == ["sample", "verdict", "gene_a", "gene_b", "disease", "p_value"]
    assert (verdict.verdict, verdict.gene_a, verdict.gene_b) == ("one gene", "FBN1", "")
    assert "Marfan" in verdict.disease and verdict.p_value < 0.01
    assert "Test both parents" in verdict.next_step and "de novo" in verdict.next_step
    assert list(result.genes)[:5] == ["sample", "rank", "gene", "disease", "inheritance"]
    assert result.genes.loc[0, ["rank", "gene", "inheritance"]].tolist() == [1, "FBN1", "autosomal dominant"]
    has_gene = (result.pairs[["gene_a", "gene_b"]] == "FBN1").any(axis=1)
    assert has_gene.any()
    assert result.pairs["flags"].str.contains("FBN1 alone could explain").equals(has_gene)
    assert (result.pairs["combination"] == "modifier").equals(has_gene)


def test_a_lone_heterozygote_does_not_explain_a_recessive_disease(bundled):
    affected = bundled.screen(build_patient(bundled, BBS10="hom"), hpo=BARDET_BIEDL)
    assert get_verdict(affected)[2:5] == ("one gene", "BBS10", "")
    assert affected.genes.at[0, "inheritance"] == "autosomal recessive"
    carrier = bundled.screen(build_patient(bundled, BBS10="het"), hpo=BARDET_BIEDL, top=None)
    assert "BBS10" not in set(carrier.genes["gene"])
    assert not carrier.pairs["flags"].str.contains("alone could explain").any()


def test_a_disease_that_explains_no_term_is_never_the_verdict(bundled):
    result = bundled.screen(
        build_patient(bundled, GJB2="hom"), hpo="Pneumothorax", panel=["GJB2"], panel_both=True
    )
    assert result.genes.at[0, "p_value"] <= 0.05
    assert get_verdict(result).verdict == "none"


def test_two_pathogenic_alleles_take_precedence_over_a_stronger_pair(bundled):
    variants = build_patient(bundled, GJB2="hom", GJB6="het")
    variants["ClinVar"] = np.where(variants["gene"].isin(["GJB2", "GJB6"]), "Pathogenic", "")
    result = bundled.screen(variants, hpo="HP:0000407")
    assert result.pairs.at[0, "priority"] > result.genes.at[0, "priority"]
    assert get_verdict(result)[2:5] == ("one gene", "GJB2", "")
    assert "GJB6" in get_verdict(result).modifiers


def test_two_carrier_genes_of_one_disease_are_two_genes(bundled):
    result = bundled.screen(build_patient(bundled, BBS2="het", BBS4="het"), hpo=BARDET_BIEDL)
    verdict = get_verdict(result)
    assert verdict[2:5] == ("two genes", "BBS2", "BBS4")
    assert "Bardet-Biedl" in verdict.disease and verdict.combination == "true digenic"
    assert verdict.p_value == result.pairs.at[0, "p_value"] <= 0.05
    assert result.pairs["p_value"].is_monotonic_increasing and "chance_pairs" not in result.pairs


def test_two_genes_that_explain_different_terms_are_a_dual_diagnosis(bundled):
    result = bundled.screen(build_patient(bundled, FBN1="het", CFTR="hom"), hpo=[MARFAN, CYSTIC_FIBROSIS])
    verdict = get_verdict(result)
    assert verdict[2:5] == ("two genes", "CFTR", "FBN1")
    assert verdict.combination == "dual diagnosis" and "dual diagnosis" in verdict.summary
    assert "ystic fibrosis; Marfan" in verdict.disease
    assert list_pairs(result.pairs.query("combination == 'dual diagnosis'")) == [("CFTR", "FBN1")]


def test_an_unaffected_parent_with_the_genotype_removes_the_gene(bundled, trio_ped):
    variants = add_parents(build_patient(bundled, FBN1="het"), father=["FBN1"])
    inherited = bundled.screen(variants, ped=trio_ped, hpo=MARFAN)
    assert "FBN1" not in set(inherited.genes["gene"])
    assert not inherited.pairs["flags"].str.contains("alone could explain").any()
    variants.loc[variants["gene"] == "FBN1", "dad"] = "ref"
    de_novo = get_verdict(bundled.screen(variants, ped=trio_ped, hpo=MARFAN))
    assert de_novo.gene_a == "FBN1" and "de novo" in de_novo.next_step


def test_a_strong_pair_that_the_family_speaks_against_stays_visible(bundled, trio_ped):
    variants = add_parents(build_patient(bundled, BBS2="het", BBS4="het"), father=["BBS2", "BBS4"])
    result = bundled.screen(variants, ped=trio_ped, hpo=BARDET_BIEDL, top=10)
    assert result.pairs.set_index(["gene_a", "gene_b"]).at[("BBS2", "BBS4"), "segregation"] == "against"
    assert get_verdict(result)[3:5] != ("BBS2", "BBS4")
    assert "BBS2 with BBS4 is a strong pair, but unaffected father dad" in get_verdict(result).summary
    dropped = bundled.screen(variants, ped=trio_ped, hpo=BARDET_BIEDL, top=10, drop_against=True)
    assert ("BBS2", "BBS4") not in list_pairs(dropped.pairs)


def test_excluded_terms_and_term_frequencies_count(db):
    def get_priority(*terms):
        return db.screen(["LRRK2", "TP53"], hpo=terms).genes.set_index("gene").at["LRRK2", "priority"]

    assert get_priority("Parkinsonism", "no Tremor", "no Rigidity") < get_priority("Parkinsonism")


def test_healthy_people_get_none_with_uniform_p_values(bundled):
    people = [build_healthy_variants(bundled, seed, sample=f"H{seed}") for seed in range(200)]
    verdicts = bundled.screen(pd.concat(people), hpo=BARDET_BIEDL, top=1).verdicts
    assert (verdicts["verdict"] == "none").equals(verdicts["p_value"] > 0.05)
    assert (verdicts.loc[verdicts["verdict"] == "none", ["gene_a", "gene_b", "disease"]] == "").all(axis=None)
    for level in (0.05, 0.25, 0.5):
        assert (verdicts["p_value"] <= level).mean() == pytest.approx(level, abs=0.04 + level / 6)


def test_without_terms_the_verdict_says_what_is_missing(bundled):
    verdict = get_verdict(bundled.screen(build_healthy_variants(bundled)))
    assert verdict.verdict == "none" and "HPO terms" in verdict.next_step


def test_the_simulation_agrees_with_ranking_each_simulated_person(bundled):
    """The reference builds each person's genes from the same draws, and ranks all of their pairs."""
    context, weights, family = load_gene_context(bundled), load_weights(True), Family(Individual("P1", "F"))
    match = match_phenotype(context.hpo, context.associations, read_terms(BARDET_BIEDL).observed)
    analyzer = Analyzer(context, PairScores(bundled), match, weights, RankingOptions())

    def build_missense_genotypes(gene_ids):
        rows = [(gene_id, gene_id, gene_id, 1, 2, -1, 0, 0.5, 0, False, False, True) for gene_id in gene_ids]
        return build_genotypes(np.array(rows, CARRIED_DTYPE), [], family)

    sample = build_missense_genotypes(range(0, len(context.symbols), 20))
    population = HealthyPopulation(context, weights, [sample], is_x_haploid=False)
    [simulation] = analyzer.simulate_samples([family], [sample])
    analyzer.scores.load_genes(None)
    rng, maxima = np.random.default_rng(0), []
    for _ in range(150):
        genotypes = build_missense_genotypes(
            np.flatnonzero(rng.random(len(context.symbols)) < population.probabilities)
        )
        terms, scores = genotypes.compute_terms(weights), analyzer.scores.get_matrix(genotypes.gene_ids)
        grid = PairGrid(
            genotypes, terms.pair, scores, analyzer.pair_priors, family, analyzer.options, context.loci
        )
        genes = rank_genes(genotypes, terms, analyzer.gene_priors)
        maxima.append(max(grid.rank_pairs(1)["priority"][0], genes["priority"][0]))
    p_values = simulation.null.compute_p_values(np.quantile(maxima, [0.25, 0.5, 0.9]))
    assert p_values == pytest.approx([0.75, 0.5, 0.1], abs=0.1)
