"""The options of a screen, and the record of a run from which it can be repeated."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd

from digenic_db._io import PathLike
from digenic_db._query import ReleaseReader
from digenic_db._variants import Callset, Filters, VariantSource
from digenic_db._version import __version__
from digenic_db.errors import InputError
from digenic_db.screening.defaults import DEFAULT_PANEL_LEVEL, DEFAULT_TOP
from digenic_db.screening.hpo import PatientTerms, TermSource
from digenic_db.screening.hpo_index import load_hpo_index

IN_MEMORY = "(given in Python)"
# The flags that are not simply named after their parameter.
FLAG_BY_PARAMETER = {"samples": "--sample", "af_fields": "--af-field"}
NEGATED_FLAGS = {"pass_only": "--any-filter", "use_clinvar": "--no-clinvar"}
FILE_LABELS = {
    "variants": "variants",
    "ped": "pedigree",
    "panel": "panel",
    "known": "known pairs",
    "keep": "keep-list",
    "in_house": "in-house frequencies",
    "fasta": "genome sequence",
    "previous": "left out if listed in",
}


@dataclass(frozen=True, eq=False)
class ScreenOptions:
    """The parameters of `screen`, which documents them."""

    variants: VariantSource = ()
    ped: PathLike | None = None
    samples: Sequence[str] = ()
    sex: str | None = None
    hpo: TermSource | None = None
    panel: PathLike | Iterable[str] | None = None
    panel_level: str = DEFAULT_PANEL_LEVEL
    panel_both: bool = False
    anchor: str | None = None
    known: PathLike | pd.DataFrame | None = None
    previous: PathLike | pd.DataFrame | None = None
    filters: Filters = field(default_factory=Filters)
    keep: PathLike | None = None
    in_house: PathLike | None = None
    build: str | None = None
    fasta: PathLike | None = None
    top: int | None = DEFAULT_TOP
    min_score: float = 0.0
    drop_against: bool = False
    why: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise InputError(f"`top` must be 1 or more, got {self.top}.")
        if not 0 <= self.min_score <= 1:
            raise InputError(f"`min_score` must be between 0 and 1, got {self.min_score}.")


def describe_options(db: ReleaseReader, options: ScreenOptions) -> dict[str, str]:
    """Return the versions, and the options that do not depend on the content of the input."""
    author = db.release.manifest.get("scores_by")
    has_panel = options.panel is not None
    filters = [
        f"{name} {value}" for name, value in asdict(options.filters).items() if value not in (None, ())
    ]
    settings = {
        "digenic-db": __version__,
        "release": db.release.name + (f" (scores imported from {author})" if author else ""),
        **{label: _describe_file(getattr(options, name)) for name, label in FILE_LABELS.items()},
        "samples": ", ".join(options.samples),
        "sex": options.sex,
        "anchor": options.anchor,
        "panel level": has_panel and options.panel_level,
        "panel rule": has_panel and ("both genes" if options.panel_both else "at least one gene"),
        "top": options.top or "all",
        "minimum score": options.min_score,
        "pairs that the family speaks against": "dropped" if options.drop_against else "ranked last",
        "filters": ", ".join(filters),
    }
    return {name: str(value) for name, value in settings.items() if value}


def describe_input(callset: Callset, terms: PatientTerms | None) -> dict[str, str]:
    """Return how the variants were annotated, and the HPO terms that were used."""
    reference_versions = ", ".join(
        f"{name} {version}" for name, version in callset.reference_versions.items()
    )
    settings = {
        "build": callset.build or "not stated",
        "annotation": callset.annotation,
        "frequency fields": ", ".join(dict.fromkeys(map(str.strip, callset.frequency_fields))) or "none",
        "reference data": reference_versions or "none",
    }
    if terms:
        hpo = load_hpo_index()
        settings["HPO release"] = hpo.version
        settings["HPO terms"] = "; ".join(map(hpo.format_term, terms.observed))
        settings["excluded HPO terms"] = "; ".join(map(hpo.format_term, terms.excluded))
    return {name: value for name, value in settings.items() if value}


def format_command(db: ReleaseReader, options: ScreenOptions, *arguments: str) -> str:
    """Return the command line that repeats a run. `arguments` replace the variant file."""
    parameters = vars(options) | asdict(options.filters) | {"top": options.top or 0}
    defaults = asdict(Filters()) | {"panel_level": DEFAULT_PANEL_LEVEL, "min_score": 0}
    words = ["digenic-db", "screen", *(arguments or [_format_argument(options.variants)])]
    for name, value in parameters.items():
        flag = FLAG_BY_PARAMETER.get(name, "--" + name.replace("_", "-"))
        if name in ("variants", "filters") or value is None or (name in defaults and value == defaults[name]):
            continue
        if name in NEGATED_FLAGS or isinstance(value, bool):
            words += [NEGATED_FLAGS.get(name, flag)] * (value != (name in NEGATED_FLAGS))
        elif isinstance(value, list | tuple) and name != "panel":
            words += [word for item in value for word in (flag, _format_argument(item))]
        else:
            words += [flag, _format_argument(value)]
    return shlex.join([*words, "--release", str(db.release.path)])


def _describe_file(source: object) -> str | None:
    if isinstance(source, str | os.PathLike):
        return Path(source).name
    return None if source is None or source is ScreenOptions.variants else IN_MEMORY


def _format_argument(value: object) -> str:
    return str(value) if isinstance(value, str | os.PathLike | int | float) else IN_MEMORY
