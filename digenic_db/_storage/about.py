"""Describing a release, and the example files."""

import shutil
from pathlib import Path
from typing import Any

from digenic_db._io import PathLike, expand_path, stage_file
from digenic_db._version import __version__
from digenic_db.errors import InputError

EXAMPLES = Path(__file__).parents[1] / "examples"


def describe_release(info: dict[str, Any]) -> list[tuple[str, str]]:
    """`Database.info()` as (item, value) rows."""
    rows = [
        ("release", f"{info['name']} ({'full' if info['full'] else 'scores only'})"),
        ("path", info["path"]),
        ("format", str(info["format_version"])),
        ("genes", str(info["genes"])),
        ("pairs", str(info["pairs"])),
    ]
    rows += [
        (key, value)
        for key, value in info.items()
        if isinstance(value, str) and key not in ("name", "path", "build")
    ]
    if training_pairs := info.get("model", {}).get("training_pairs"):
        rows += [
            (
                "model",
                f"{info['model']['name']}, trained on {training_pairs['positive']} pairs of DIDA and OLIDA",
            ),
            ("score", "a rank among all pairs (0.5 is the top 1%); not a probability, nor ACMG evidence"),
            ("terms", "for research; OLIDA's terms are unconfirmed, and may be non-commercial"),
            ("cite", f"digenic-db {__version__}, release {info['name']}, with OLIDA, DIDA and the sources"),
        ]
    rows += [(f"link_type: {name}", meaning) for name, meaning in info.get("link_types", {}).items()]
    rows += [(f"metric: {name}", f"{value:.3g}") for name, value in info.get("metrics", {}).items()]
    for name, source in info.get("sources", {}).items():
        rows.append((f"source: {name}", f"{source.get('version')}; licence: {source.get('licence')}"))
    return rows


def copy_examples(directory: PathLike = ".") -> list[Path]:
    """Copy the synthetic example files into `directory`. A different file of the same name is never replaced."""
    examples = [path for path in sorted(EXAMPLES.rglob("*")) if path.is_file()]
    targets = {example: expand_path(directory) / example.relative_to(EXAMPLES) for example in examples}
    for example, target in targets.items():
        if target.exists() and target.read_bytes() != example.read_bytes():
            raise InputError(f"{target} exists and is not the example. Name an empty directory.")
    for example, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        with stage_file(target) as staged:
            shutil.copyfile(example, staged)
    return list(targets.values())
