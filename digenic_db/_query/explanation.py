"""Why a pair scores as it does."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, format_truncated_list, save_figure
from digenic_db._query.explanation_evidence import MAX_NAME_COUNT, PairEvidence
from digenic_db._query.provenance import record_provenance
from digenic_db._query.queries import pair_rows
from digenic_db._query.reader import ReleaseReader
from digenic_db._query.statements import open_sql_connection
from digenic_db._storage import HIGH_SCORE, LINK_TYPES, MODEL_FILE, load_ensemble, read_contributions
from digenic_db.errors import ReleaseError

COLUMNS = ["feature", "value", "contribution", "evidence", "description"]
MAX_FEATURE_COUNT = 12
BASELINE_DESCRIPTION = "an average training pair"
BUILD_COMMAND = "digenic-db release build"
GROUP_DESCRIPTIONS = {
    "disease": "diseases of the genes or of their neighbours",
    "expression": "expression across tissues",
    "function": "GO terms and protein descriptions",
    "gene": "each gene by itself: how studied and how constrained it is",
    "literature": "papers that name both genes",
    "network": "protein interactions and shared neighbours",
    "pathway": "Reactome pathways and reactions",
    "phenotype": "human and mouse phenotypes",
    "structure": "protein domains",
}


@dataclass
class Explanation:
    """A pair's score and the evidence for it. Print it for a summary.

    Attributes
    ----------
    features
        feature, value, contribution, evidence, description. A full release gives a row per feature, and the
        bundled one a row per evidence group for a pair from 0.5. The contributions are SHAP values in
        log-odds, and with the last row, `baseline`, they sum to `output`.
    groups
        The contribution of each evidence group, largest first.
    missing
        For each gene, the kinds of evidence that the sources lack.
    little_known
        The genes that have no known human disease and few papers.
    locus
        The complex locus, if both genes belong to it and so share exons.
    shared
        The names of what the genes have in common, by kind, most specific first. Full releases only.
    reports
        The published reports of the pair. Full releases only.
    mouse_mutants
        The pair's mouse double mutants, or None if the release does not list any pair's.
    trained_as
        "positive", the kind of presumed negative that it was drawn as, or None if it was not trained on.
        Full releases only.
    """

    gene_a: str
    gene_b: str
    score: float
    reason: str | None
    features: pd.DataFrame
    link_type: str | None = None
    full: bool = False
    output: float | None = None
    groups: dict[str, float] = field(default_factory=dict)
    missing: dict[str, list[str]] = field(default_factory=dict)
    little_known: list[str] = field(default_factory=list)
    locus: str | None = None
    shared: dict[str, list[str]] = field(default_factory=dict)
    reports: list[str] = field(default_factory=list)
    mouse_mutants: list[str] | None = None
    trained_as: str | None = None

    def __str__(self) -> str:
        return self.summary()

    def summary(self, *, with_features: bool = True) -> str:
        """Return the explanation as text; without `with_features`, omit the table of contributions."""
        paragraphs = [
            self._format_heading(),
            self._format_features() if with_features else [],
            self._format_evidence(),
            self._format_reports() if self.full else self._format_limits(),
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def plot(self, path: PathLike) -> None:
        """Draw the largest contributions, as PNG, SVG or PDF."""
        if self.output is None:
            raise ReleaseError(
                f"This release has no contributions to plot for {self.gene_a} and {self.gene_b} (score "
                f"{self.score:g}). A full release of the default model has them for every pair: {BUILD_COMMAND}"
            )
        rows = self.features.iloc[:-1].head(MAX_FEATURE_COUNT)[::-1]
        labels = rows["feature"] + (" = " + rows["value"].map(_format_value) if self.full else "")
        with save_figure(path, (9, 5), "constrained") as figure:
            axes = figure.subplots()
            axes.barh(
                labels, rows["contribution"], color=np.where(rows["contribution"] > 0, "#c0392b", "#2b6cb0")
            )
            axes.axvline(0, color="black", linewidth=0.8)
            axes.set(
                xlabel="Contribution (log-odds)",
                title=f"{self.gene_a} and {self.gene_b}: score {self.score:g}",
            )

    def describe_rank(self) -> str:
        """Return the score as a rank, such as "in the top 1% of all pairs"."""
        tail_fraction = (1 - self.score) / (1 + 98 * self.score)
        return (
            f"in the top {100 * tail_fraction:.2g}% of all pairs"
            if self.score >= 0.1
            else "not among the top 8%"
        )

    def _format_heading(self) -> list[str]:
        lines = [f"{self.gene_a} and {self.gene_b}: score {self.score:g}, {self.describe_rank()}."]
        if self.reason:
            lines.append(f"Leading evidence: {self.reason}.")
        if self.link_type in LINK_TYPES:
            lines.append(f"Link type: {self.link_type} ({LINK_TYPES[self.link_type]}).")
        if self.locus:
            lines.append(f"The genes share exons of the {self.locus} locus, so one variant can affect both.")
        return lines

    def _format_features(self) -> list[str]:
        if self.output is None:
            rows = self.features.itertuples() if self.full else ()
            return [f"  {row.feature:<26}{_format_value(row.value):>8}" for row in rows]
        features = self.features.iloc[:-1]
        table = [
            (row.feature, _format_value(row.value) if self.full else "", row.contribution, row.description)
            for row in features.head(MAX_FEATURE_COUNT).itertuples()
        ]
        if len(remainder := features["contribution"].iloc[MAX_FEATURE_COUNT:]):
            table.append(
                (f"{len(remainder)} other features", "", remainder.sum(), "listed with --format tsv")
            )
        table.append(("baseline", "", self.features["contribution"].iloc[-1], BASELINE_DESCRIPTION))
        table.append(("model output", "", self.output, "log-odds; the score is its rank"))
        header = f"{'feature':<26}{'value':>8}" if self.full else f"{'evidence':<34}"
        lines = [f"  {header}{'contribution':>14}"]
        lines += [f"  {name:<26}{value:>8}{amount:>+14.2f}  {text}" for name, value, amount, text in table]
        if self.full:
            lines.append(
                "By group: " + ", ".join(f"{name} {amount:+.2f}" for name, amount in self.groups.items())
            )
        return lines

    def _format_evidence(self) -> list[str]:
        lines = [
            f"Shared {kind}: {format_truncated_list(names, MAX_NAME_COUNT, '; ')}"
            for kind, names in self.shared.items()
        ]
        lines += [f"Missing for {gene}: {', '.join(kinds)}" for gene, kinds in self.missing.items()]
        if self.little_known and self.score < HIGH_SCORE:
            genes = " or ".join(self.little_known)
            lines.append(
                f"Little is known of {genes}, so the low score does not show that the genes are unrelated."
            )
        return lines

    def _format_reports(self) -> list[str]:
        mutants = ["not checked"] if self.mouse_mutants is None else self.mouse_mutants or ["none in MGI"]
        lines = [f"Mouse double mutant: {mutant}" for mutant in mutants]
        lines += [f"Published: {report}" for report in self.reports or ["no report in DIDA or OLIDA"]]
        if self.trained_as is None:
            lines.append("The model was not trained on this pair.")
        elif self.trained_as == "positive":
            lines.append("The model was trained on this pair, so its score is no independent support.")
        else:
            lines.append(f"The model was trained on this pair as a presumed negative ({self.trained_as}).")
        return lines

    def _format_limits(self) -> list[str]:
        lines = (
            [f"This release stores contributions only for scores from {HIGH_SCORE}."]
            if self.score < HIGH_SCORE
            else []
        )
        return [
            *lines,
            f"For each feature, and the shared diseases, pathways and papers by name, run: {BUILD_COMMAND}",
        ]


@record_provenance
def explain_pair(db: ReleaseReader, gene_a: str, gene_b: str) -> Explanation:
    """Explain a pair's score: by evidence group, and on a full release by feature and by name."""
    if author := db.release.manifest.get("scores_by"):
        raise ReleaseError(
            f"The scores of {db.release.name} are {author}'s, so there is nothing to explain them by."
        )
    pair = pair_rows(db, gene_a, gene_b).frame().iloc[0].dropna()
    genes = db.genes[db.genes["symbol"].isin([pair["gene_a"], pair["gene_b"]])].set_index("symbol")
    # Releases built by version 0.1.0 lack all but `gene_id`.
    genes = genes.reindex(columns=["gene_id", "locus", "little_known", "missing_evidence"])
    locus_a, locus_b = genes["locus"].fillna("")
    explanation = Explanation(
        pair["gene_a"],
        pair["gene_b"],
        score=float(pair["score"]),
        reason=pair.get("reason"),
        features=pd.DataFrame(columns=COLUMNS),
        link_type=pair.get("link_type"),
        missing=_split_missing_evidence(genes["missing_evidence"].to_dict()),
        little_known=genes.index[genes["little_known"].eq(True).fillna(False)].tolist(),
        locus=locus_a if locus_a and locus_a == locus_b else None,
    )
    if db.release.is_full:
        return _add_full_evidence(db, explanation)
    return _add_stored_contributions(db, explanation, *genes["gene_id"].tolist())


def _add_stored_contributions(
    db: ReleaseReader, explanation: Explanation, id_a: int, id_b: int
) -> Explanation:
    reason = explanation.reason
    if reason is None:
        return explanation
    contributions = read_contributions(db.release, id_a, id_b)
    if not contributions:
        row = (reason, np.nan, np.nan, reason, "the leading evidence")
        return replace(explanation, features=pd.DataFrame([row], columns=COLUMNS))
    # Rounding can tie another group with the leading one.
    groups = dict(sorted(contributions.items(), key=lambda item: (-item[1], item[0] != reason)))
    rows = [(name, np.nan, amount, name, GROUP_DESCRIPTIONS.get(name, "")) for name, amount in groups.items()]
    features = _append_baseline(
        pd.DataFrame(rows, columns=COLUMNS), db.release.manifest["contributions"]["baseline"]
    )
    return replace(
        explanation, features=features, groups=groups, output=float(features["contribution"].sum())
    )


def _add_full_evidence(db: ReleaseReader, explanation: Explanation) -> Explanation:
    with open_sql_connection(db.release) as connection:
        evidence = PairEvidence(connection, explanation.gene_a, explanation.gene_b)
        features = evidence.read_features().reindex(columns=COLUMNS)
        explanation = replace(
            explanation,
            features=features,
            full=True,
            missing=_split_missing_evidence(evidence.read_missing_evidence()),
            shared=evidence.read_shared_names(),
            reports=evidence.read_reports(),
            mouse_mutants=evidence.read_mouse_mutants(),
            trained_as=evidence.read_training_kind(),
        )
    model = load_ensemble(db.release.path / MODEL_FILE)
    if model is None:
        return explanation
    values = features.set_index("feature")["value"][model.features].to_numpy()
    contributions = pd.Series(model.compute_contributions(values), model.features)
    features = features.assign(contribution=features["feature"].map(contributions))
    features = features.sort_values("contribution", key=abs, ascending=False)
    return replace(
        explanation,
        features=_append_baseline(features, model.baseline),
        groups=features.groupby("evidence")["contribution"].sum().sort_values(ascending=False).to_dict(),
        output=float(model.predict(values[None])[0]),
    )


def _append_baseline(features: pd.DataFrame, baseline: float) -> pd.DataFrame:
    features = features.reset_index(drop=True)
    features.loc[len(features)] = "baseline", np.nan, baseline, None, BASELINE_DESCRIPTION
    return features


def _split_missing_evidence(text_by_gene: dict[str, str | None]) -> dict[str, list[str]]:
    return {gene: text.split(", ") for gene, text in text_by_gene.items() if isinstance(text, str)}


def _format_value(value: float) -> str:
    return "unknown" if np.isnan(value) else f"{value:.3g}"
