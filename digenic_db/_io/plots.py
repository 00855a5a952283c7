"""Saving plots."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from digenic_db._io.files import PathLike
from digenic_db._io.staging import stage_file
from digenic_db.errors import InputError, import_optional

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def check_plot_path(path: PathLike) -> None:
    """Fail now, before long work, if a plot cannot be saved under this name."""
    if Path(path).suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"Cannot draw {Path(path).name}: end its name in {', '.join(PLOT_SUFFIXES)}.")
    import_optional("matplotlib", extra="plot")


@contextmanager
def save_figure(
    path: PathLike, inches: tuple[float, float], layout: str | None = None, *, format: str | None = None
) -> Iterator[Figure]:
    """Yield a figure, which is saved to `path` if the block succeeds. By default the suffix sets the format."""
    check_plot_path(f"picture.{format}" if format else path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # Users' labels stay text: matplotlib would read $...$ as a formula, and turn letters into outlines.
    with rc_context({"text.parse_math": False, "axes.formatter.use_mathtext": False, "svg.fonttype": "none"}):
        figure = Figure(inches, dpi=150, layout=layout)  # type: ignore[arg-type]
        yield figure
        with stage_file(path) as staged:
            figure.savefig(staged, format=format, bbox_inches="tight")
