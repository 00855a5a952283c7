"""Fits the weights of `screen` on the tuning cases, and writes them into the package.

python -m benchmarks.screening_study.fit_weights HELD_OUT_SCORES.npz

The model is a conditional logit: in each spiked exome, the true gene or pair competes with every other gene
that fits a disease and with every other pair. So genes and pairs get one scale.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
from scipy.optimize import minimize

from benchmarks.screening_study.study import SINGLETON, Study, build_parser
from digenic_db._storage import SCORE_SCALE
from digenic_db._variants import Filters
from digenic_db.screening.analysis import Analyzer
from digenic_db.screening.genotypes import Genotypes
from digenic_db.screening.model import (
    MODEL_PATH,
    Features,
    Weights,
    compute_score_features,
    load_weights,
    sum_features,
)
from digenic_db.screening.priors import compute_association_features
from digenic_db.screening.ranking import PairGrid, rank_genes

ALLELE_FEATURES = ("log_damage", "pathogenic", "many_variants")
DISEASE_FEATURES = ("observed_log_ratio", "excluded_log_ratio", "explained_fraction", "phenotype_log_rank")
GENE_PHENOTYPE_FEATURES = (
    "explained_fraction",
    "phenotype_specificity",
    "log_spread",
)
# Each parameter is a feature and the hypotheses that share its weight.
PARAMETERS = [
    *((name, ("dominant", "recessive")) for name in (*ALLELE_FEATURES, "uncertain_inheritance")),
    *(
        (name, (mode,))
        for mode in ("dominant", "recessive")
        for name in ("intercept", "commonness", "log_carrier_rate")
    ),
    ("biallelic", ("dominant",)),
    ("homozygous", ("recessive",)),
    *(
        (name, ("pair",))
        for name in (*ALLELE_FEATURES, "commonness", "biallelic", "unphased", "score_log_odds")
    ),
    *((name, ("pair",)) for name in ("log_carrier_rate", "artefact_prone", "has_disease", "log_degree")),
]
PHENOTYPE_PARAMETERS = [
    *((name, ("dominant", "recessive")) for name in DISEASE_FEATURES),
    *((name, ("pair",)) for name in GENE_PHENOTYPE_FEATURES),
]
# The spikes have no parents, no phase, no benign classifications and no missing zygosity, so these are set, not fitted.
FIXED_WEIGHTS = {
    "dominant": {"benign": -3.0, "de_novo": 2.0},
    "recessive": {"benign": -3.0, "unphased": -0.7, "zygosity_unknown": -3.0},
    "pair": {"benign": -3.0, "de_novo": 1.0},
}
# Published cases favour new, ultra-rare diseases, and list as absent the terms of their own disease. Without
# these limits, the fit would learn those habits and the three exomes' artefacts.
BOUNDS = {
    ("excluded_log_ratio", ("dominant", "recessive")): (0.5, None),
    ("observed_log_ratio", ("dominant", "recessive")): (0.05, None),
    ("uncertain_inheritance", ("dominant", "recessive")): (None, -0.5),
    ("many_variants", ("dominant", "recessive")): (-2.5, None),
    ("commonness", ("recessive",)): (-2, None),
    ("homozygous", ("recessive",)): (0, None),
    ("biallelic", ("dominant",)): (-1, None),
    ("biallelic", ("pair",)): (0.3, None),
    ("unphased", ("pair",)): (0, None),
}
RIDGE_PENALTY = 0.1
TOP_GENE_COUNT = 60
TOP_PAIR_COUNT = 200
SAMPLED_PAIR_COUNT = 100

type Parameter = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class ChoiceSet:
    """The options in one spiked exome. The first is the true one."""

    design: np.ndarray  # Options by parameters.
    offsets: (
        np.ndarray
    )  # The terms of fixed weights, or the log of the number of pairs that a sampled one stands for.
    genes: tuple[str, ...]


def collect_choice_sets(
    study: Study, weights: Weights, parameters: list[Parameter], use_phenotype: bool
) -> Iterator[ChoiceSet]:
    """Yield each case in each exome, with the competitors that are strongest under `weights`."""
    rng = np.random.default_rng(0)
    for case in study.cases:
        analyzer = study.build_analyzer(case, weights, use_phenotype)
        association_features = compute_association_features(study.context, analyzer.match)
        for exome_name in study.exomes:
            genotypes = study.build_genotypes(exome_name, case)
            if (causal := study.find_causal_indices(genotypes, case)) is None:
                continue
            genes = rank_genes(genotypes, genotypes.compute_terms(weights), analyzer.gene_priors)
            is_causal = genes["gene_index"] == (causal[0] if len(causal) == 1 else -1)
            if len(causal) == 1 and not is_causal.any():
                continue
            genes = np.concatenate([genes[is_causal], genes[~is_causal][:TOP_GENE_COUNT]])
            gene_design = _build_gene_design(genes, genotypes, association_features, parameters)
            pair_design, pair_offsets = _build_pair_design(analyzer, genotypes, causal, parameters, rng)
            blocks = [(gene_design, _compute_fixed_terms(genes, genotypes)), (pair_design, pair_offsets)]
            designs, offsets = zip(*(blocks if len(causal) == 1 else blocks[::-1]), strict=True)
            yield ChoiceSet(np.vstack(designs), np.concatenate(offsets), case.genes)


def fit_coefficients(choice_sets: list[ChoiceSet], parameters: list[Parameter]) -> np.ndarray:
    """Maximise the penalised likelihood. Each causal gene, and each causal pair, has the same total weight."""
    counts = Counter(choice_set.genes for choice_set in choice_sets)
    set_weights = np.array([1 / counts[choice_set.genes] for choice_set in choice_sets])
    design = np.vstack([choice_set.design for choice_set in choice_sets]).astype(float)
    offsets = np.concatenate([choice_set.offsets for choice_set in choice_sets])
    sizes = np.array([len(choice_set.offsets) for choice_set in choice_sets])
    starts = np.cumsum(sizes) - sizes

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ coefficients + offsets
        logits -= np.repeat(np.maximum.reduceat(logits, starts), sizes)
        totals = np.add.reduceat(odds := np.exp(logits), starts)
        residuals = odds * np.repeat(set_weights / totals, sizes)
        residuals[starts] -= set_weights
        loss = (
            set_weights @ (np.log(totals) - logits[starts]) + RIDGE_PENALTY * coefficients @ coefficients / 2
        )
        return loss, residuals @ design + RIDGE_PENALTY * coefficients

    bounds = [BOUNDS.get(parameter, (None, None)) for parameter in parameters]
    return minimize(compute_loss, np.zeros(len(parameters)), jac=True, method="L-BFGS-B", bounds=bounds).x


def build_weights(parameters: list[Parameter], coefficients: np.ndarray) -> Weights:
    weights = {hypothesis: dict(fixed) for hypothesis, fixed in FIXED_WEIGHTS.items()}
    for (name, hypotheses), coefficient in zip(parameters, coefficients.round(2).tolist(), strict=True):
        for hypothesis in hypotheses:
            weights[hypothesis][name] = coefficient
    return Weights(**weights)


def _compute_fixed_terms(genes: np.ndarray, genotypes: Genotypes) -> np.ndarray:
    terms = sum_features(genotypes.recessive_features, FIXED_WEIGHTS["recessive"])
    return terms[genes["gene_index"]] * genes["is_recessive"]


def _build_design(features: Features, hypothesis: str, parameters: list[Parameter]) -> np.ndarray:
    zeros = np.zeros(len(features["log_damage"]), np.float32)
    columns = [
        features.get(name, zeros) if hypothesis in hypotheses else zeros for name, hypotheses in parameters
    ]
    return np.column_stack(columns).astype(np.float32)


def _build_gene_design(
    genes: np.ndarray, genotypes: Genotypes, association_features: Features, parameters: list[Parameter]
) -> np.ndarray:
    shared = {name: values[genes["association"]] for name, values in association_features.items()}
    dominant, recessive = (
        _build_design(
            shared | {name: values[genes["gene_index"]] for name, values in own.items()}, mode, parameters
        )
        for mode, own in (
            ("dominant", genotypes.dominant_features),
            ("recessive", genotypes.recessive_features),
        )
    )
    return np.where(genes["is_recessive"][:, None], recessive, dominant)


def _build_pair_design(
    analyzer: Analyzer,
    genotypes: Genotypes,
    causal: tuple[int, ...],
    parameters: list[Parameter],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the causal pair if there is one, the best other pairs, and a random sample of the rest."""
    scores = analyzer.scores.get_matrix(genotypes.gene_ids)
    genotype_terms = genotypes.compute_terms(analyzer.weights).pair
    grid = PairGrid(
        genotypes,
        genotype_terms,
        scores,
        analyzer.pair_priors,
        SINGLETON,
        analyzer.options,
        analyzer.context.loci,
    )
    best_pairs = grid.rank_pairs(TOP_PAIR_COUNT)[["index_a", "index_b"]].tolist()
    exact = list(dict.fromkeys([causal] * (len(causal) == 2) + best_pairs))
    drawn = np.sort(rng.integers(len(scores), size=(SAMPLED_PAIR_COUNT, 2))).tolist()
    sampled = list({(a, b) for a, b in drawn if a != b}.difference(exact))
    indices_a, indices_b = np.array(exact + sampled).T

    gene_features = {
        name: values[genotypes.gene_ids] for name, values in analyzer.pair_priors.gene_features.items()
    }
    features = compute_score_features(scores[indices_a, indices_b] / SCORE_SCALE)
    for name, values in (gene_features | genotypes.pair_features).items():
        features[name] = values[indices_a].astype(np.float32) + values[indices_b]
    offsets = np.repeat([0, np.log(len(scores) ** 2 / 2 / SAMPLED_PAIR_COUNT)], [len(exact), len(sampled)])
    return _build_design(features, "pair", parameters), offsets


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="How often to choose the competitors and fit.")
    arguments = parser.parse_args()
    study = Study.load(arguments, is_tuning=True, filters=Filters())
    models = {}
    for model_name, use_phenotype in (("with_phenotype", True), ("without_phenotype", False)):
        parameters = PARAMETERS + PHENOTYPE_PARAMETERS * use_phenotype
        weights = load_weights(use_phenotype)
        for _ in range(arguments.rounds):
            choice_sets = list(collect_choice_sets(study, weights, parameters, use_phenotype))
            weights = build_weights(parameters, fit_coefficients(choice_sets, parameters))
        models[model_name] = asdict(weights)
    MODEL_PATH.write_text(json.dumps(models, indent=2, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
