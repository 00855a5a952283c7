"""The base class of missense models: scikit-learn's conventions, reading variants, and saving."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from digenic_db._io import PathLike
from digenic_db._query import ReleaseReader
from digenic_db._stats import expit
from digenic_db._storage import write_model_file
from digenic_db._variants.missense import SCORE_KINDS, SCORE_NAMES, Scaling, can_be_scored
from digenic_db.errors import InputError
from digenic_db.missense.knowledge import GeneKnowledge
from digenic_db.missense.variants import Variants, get_usable_mask, parse_labels, parse_variants

MIN_LABEL_COUNT = 5
BATCH_SIZE = 100_000
UNSAVED_PARAMETERS = ("knowledge", "db")


@dataclass(eq=False, kw_only=True)
class MissenseModel(ABC):
    """A classifier that works in scikit-learn's tools, and needs none of scikit-learn itself.

    `X` is a data frame with score columns and perhaps a gene column, or an array of the nine scores.
    A row with no SIFT, PolyPhen-2, MutationAssessor or PROVEAN score gets NaN.

    Parameters
    ----------
    knowledge
        The gene network and diseases to train with. Predicting does not need them.
    score_kind
        "rank" or "raw", for tables whose column names and values do not show which.
    db
        The release that resolves gene names; by default `digenic_db.open()`.
    """

    knowledge: GeneKnowledge | None = None
    score_kind: str | None = None
    db: ReleaseReader | None = None

    family: ClassVar[str]
    classes_: ClassVar[np.ndarray] = np.array([0, 1])

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labels: 1 for pathogenic and 0 for neutral.

        Rows that lack a label or scores are left out.
        """
        variants = parse_variants(X, self.db, expected_kind=None, stated_kind=self.score_kind)
        labels = parse_labels(pd.Series(y))
        if len(labels) != len(variants):
            raise InputError(f"There are {len(variants):,} variants but {len(labels):,} labels.")
        is_usable = get_usable_mask(variants, labels)
        variants, labels = variants.select_rows(is_usable), labels[is_usable]
        pathogenic, neutral = int(labels.sum()), int((1 - labels).sum())
        if min(pathogenic, neutral) < MIN_LABEL_COUNT:
            raise InputError(
                f"Training needs at least {MIN_LABEL_COUNT} variants of each label, and has "
                f"{pathogenic} pathogenic and {neutral} neutral."
            )
        self.score_kind_, self.scaling_ = variants.kind, Scaling.fit(variants.scores)
        self.trained_on_ = {"pathogenic": pathogenic, "neutral": neutral}
        self.arrays_ = self._fit_arrays(variants, self.scaling_.transform(variants.scores), labels)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds that each variant is pathogenic, at the training set's balance of labels."""
        variants = self.read_variants(X)
        logits = np.full(len(variants), np.nan)
        scored = np.flatnonzero(can_be_scored(variants.scores))
        step = max(len(scored), 1) if self.couples_variants else BATCH_SIZE
        for start in range(0, len(scored), step):
            rows = scored[start : start + step]
            batch = variants.select_rows(rows)
            logits[rows] = self._compute_logits(batch, self.scaling_.transform(batch.scores))
        return logits

    def predict_proba(self, X: Any) -> np.ndarray:
        """Two columns: neutral and pathogenic."""
        pathogenic = expit(self.decision_function(X))
        return np.column_stack([1 - pathogenic, pathogenic])

    def predict(self, X: Any) -> np.ndarray:
        """1 or 0. A row that cannot be scored is an error, so that it is not mistaken for neutral."""
        logits = self.decision_function(X)
        if np.isnan(logits).any():
            raise InputError(
                f"Row {np.isnan(logits).argmax() + 1} cannot be scored; predict_proba gives it NaN."
            )
        return (logits >= 0).astype(int)

    def score(self, X: Any, y: Any) -> float:
        """The accuracy."""
        return float(np.mean(self.predict(X) == parse_labels(pd.Series(y))))

    def read_variants(
        self, X: Any, *, warn: bool = True, symbol_cache: dict[str, str] | None = None
    ) -> Variants:
        """The variants in `X`, if their scores are of the kind that the model was trained on."""
        if not hasattr(self, "arrays_"):
            raise InputError("The model is not trained yet. Call fit, or load a saved one.")
        uses_genes = len(self.genes_) > 0 or self.couples_variants
        return parse_variants(
            X,
            self.db,
            expected_kind=self.score_kind_,
            stated_kind=self.score_kind,
            with_genes=uses_genes,
            warn=warn,
            symbol_cache=symbol_cache,
        )

    def score_genes(self, variants: Variants) -> np.ndarray:
        """Return the log-odds that `variants` would get if each had the training set's mean scores."""
        return self._compute_logits(variants, np.tile(self.scaling_.mean, (len(variants), 1))).round(9)

    @property
    def couples_variants(self) -> bool:
        """Whether a variant's score depends on the others that are scored with it."""
        return False

    @property
    def uses_gene_evidence(self) -> bool:
        """Whether what is known of a variant's gene affects its score."""
        return len(self.genes_) > 0

    @property
    def genes_(self) -> np.ndarray:
        """The genes that the model holds evidence for."""
        return self.arrays_["genes"]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := set(params) - set(self.get_params()):
            raise InputError(f"{type(self).__name__} has no parameter {', '.join(sorted(unknown))}.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(allow_nan=True),
        )

    def save(self, path: PathLike) -> None:
        """Write the model as data. It holds no training variant."""
        description = {
            "family": self.family,
            "score_kind": self.score_kind_,
            "scores": SCORE_NAMES,
            "trained_on": self.trained_on_,
            "parameters": {
                name: value
                for name, value in self.get_params().items()
                if name not in (*UNSAVED_PARAMETERS, "score_kind")
            },
        }
        write_model_file(path, "missense", description, self.arrays_ | asdict(self.scaling_))

    @classmethod
    def restore(
        cls, description: dict[str, Any], arrays: dict[str, np.ndarray], db: ReleaseReader | None
    ) -> Self:
        """The model that `save` wrote. An invalid one raises here, not during prediction."""
        model = cls(**description["parameters"], db=db)
        model.score_kind_, model.trained_on_ = description["score_kind"], description["trained_on"]
        model.scaling_ = Scaling(*(arrays.pop(field.name) for field in fields(Scaling)))
        model.arrays_ = arrays
        genes = pd.Categorical([*model.genes_[-1:], ""])
        test_variants = Variants(np.tile([0.5] * 8 + [np.nan], (len(genes), 1)), model.score_kind_, genes)
        if (
            model.score_kind_ not in SCORE_KINDS
            or not np.isfinite(model.decision_function(test_variants)).all()
        ):
            raise ValueError("the model gives no score")
        return model

    @abstractmethod
    def _fit_arrays(
        self, variants: Variants, scaled: np.ndarray, labels: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The arrays that `_compute_logits` needs, `genes` among them."""

    @abstractmethod
    def _compute_logits(self, variants: Variants, scaled: np.ndarray) -> np.ndarray: ...

    def _look_up_by_gene(self, name: str, variants: Variants) -> np.ndarray:
        """Each variant's row of a per-gene array, or zeros for a gene that the model does not hold."""
        values = self.arrays_[name]
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]))])
        return np.asarray(padded[variants.get_gene_indices(self.genes_)])
