"""The selected SNP pairs as input for PLINK 1.9, with the scripts that test them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from digenic_db._genomics import get_chromosome_codes
from digenic_db._io import PathLike, expand_path, stage_directory
from digenic_db.errors import InputError
from digenic_db.prefilter.selection import Prefilter, require_distinct_names

MAX_TESTS = 2_000_000_000
_MAX_LINK_FILES = 200
_MIN_GROUPS_PER_FILE = 64
_SCRIPT_DIRECTORY = Path(__file__).with_name("scripts")
_SCRIPT_NAMES = ("run.sh", "name_snps.awk", "test_links.awk")
_GENERATED_PATTERNS = (*_SCRIPT_NAMES, "snps.tsv", "links-*.tsv", "work", "prefilter.log", "pairs-*.set")
_PLINK_MITOCHONDRION = 26


def write_plink_sets(selected: Prefilter, output_directory: PathLike) -> None:
    """Write the selection and `run.sh`, which tests each selected pair once with PLINK 1.9."""
    output_directory = expand_path(output_directory)
    if output_directory.exists() and not _is_generated_directory(output_directory):
        raise InputError(f"{output_directory} exists and holds other files. Name a new directory.")
    if selected.tests > MAX_TESTS:
        raise InputError(f"{selected.tests:,} pairs are over the limit of {MAX_TESTS:,}. Raise `threshold`.")
    _check_snp_names(selected)
    with stage_directory(output_directory) as staged:
        _write_snps(selected, staged / "snps.tsv")
        _write_links(selected, staged)
        for name in _SCRIPT_NAMES:
            shutil.copyfile(_SCRIPT_DIRECTORY / name, staged / name)


def _is_generated_directory(directory: Path) -> bool:
    if not directory.is_dir():
        return False
    script, paths = directory / "run.sh", list(directory.iterdir())
    has_own_script = script.is_file() and b"digenic-db" in script.read_bytes()[:100]
    return not paths or (has_own_script and all(any(map(path.match, _GENERATED_PATTERNS)) for path in paths))


def _check_snp_names(selected: Prefilter) -> None:
    """PLINK stops at a repeated id anywhere in the file, and END closes a set."""
    names = selected.snps["snp"].astype(str)
    require_distinct_names(names)
    mapped_names = names.iloc[selected.mapped_snps]
    if len(invalid := mapped_names[(mapped_names == "END") | mapped_names.str.contains(r"\s")]):
        raise InputError(f"PLINK's set files cannot hold a SNP named {invalid.iloc[0]!r}. Rename it.")


def _write_snps(selected: Prefilter, path: Path) -> None:
    """Write each SNP's name, group, PLINK chromosome number and position."""
    snps = selected.snps.iloc[selected.mapped_snps]
    numbers = get_chromosome_codes(snps["chrom"]) + 1
    numbers = np.where(numbers == _PLINK_MITOCHONDRION - 1, _PLINK_MITOCHONDRION, numbers)
    _write_rows(snps.assign(group=selected.snp_groups, chrom=numbers)[["snp", "group", "chrom", "pos"]], path)


def _write_links(selected: Prefilter, directory: Path) -> None:
    """Write both groups, both genes and the score of each link. One file is one resumable task."""
    group_count = selected.snp_groups.max(initial=0) + 1
    groups_per_file = max(_MIN_GROUPS_PER_FILE, -(-group_count // _MAX_LINK_FILES))
    for number, links in enumerate(selected.iter_group_links(groups_per_file), start=1):
        if len(links.first):
            named = links._replace(
                gene_a=selected.symbols.take(links.gene_a), gene_b=selected.symbols.take(links.gene_b)
            )
            _write_rows(pd.DataFrame(named._asdict()), directory / f"links-{number:03}.tsv")


def _write_rows(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, sep="\t", header=False, index=False, lineterminator="\n")
