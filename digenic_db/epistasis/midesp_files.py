"""MIDESP's own output files, for pipelines that were built around it."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from digenic_db._io import PathLike, stage_file

_SNP_HEADERS = {"snp": "SNP", "entropy": "Entropy", "statistic": "MI", "p_value": "PValue"}


def list_midesp_files(path: PathLike) -> list[Path]:
    return [Path(f"{path}{suffix}") for suffix in ("", ".sigSNPs", ".allSNPs")]


def write_midesp_files(pairs: pd.DataFrame, snps: pd.DataFrame, path: PathLike) -> None:
    pairs = pairs[pairs["statistic"].notna()].iloc[::-1]  # MIDESP lists the best pair last.
    scores = (
        {"MI": pairs["nmi"], "MI_APC": pairs["statistic"]} if "nmi" in pairs else {"MI": pairs["statistic"]}
    )
    pair_table = pd.DataFrame({"SNP1": pairs.iloc[:, 0], "+": "+", "SNP2": pairs.iloc[:, 1], **scores})
    snp_table = snps[list(_SNP_HEADERS)].rename(columns=_SNP_HEADERS)
    tables = (pair_table, snp_table[snps["anchor"]], snp_table)
    with ExitStack() as staging:  # No file appears until all are written.
        for file, table in zip(list_midesp_files(path), tables, strict=True):
            table.to_csv(staging.enter_context(stage_file(file)), sep=" ", index=False, lineterminator="\n")
