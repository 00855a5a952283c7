"""The rule that decides whether two SNPs belong to one locus."""

import numpy as np
import pandas as pd

from digenic_db.epistasis.genotypes import CallMatrix
from digenic_db.epistasis.statistics.counting import compute_linkage, group_genotypes

MIN_LD_R_SQUARED = 0.1
MAX_LOCUS_DISTANCE = 1_000_000
MAX_FINDINGS = 1000


class LinkageRule:
    """Two SNPs are linked if they are near or correlated. One untyped allele can then imitate an interaction."""

    def __init__(self, snps: pd.DataFrame, matrix: CallMatrix) -> None:
        """If `snps` has an `end` column, its rows are intervals. Chromosome 0 or position 0 means unplaced."""
        self._grouped = group_genotypes(matrix)
        labels = snps["chrom"].str.upper().str.removeprefix("CHR")
        is_placed = (~labels.isin(["0", "", "."]) & (snps["pos"] > 0)).to_numpy()
        self._chromosome_codes = np.where(is_placed, labels.factorize()[0], -1)
        self._starts = snps["pos"].to_numpy()
        self._ends = snps["end" if "end" in snps else "pos"].to_numpy()

    @property
    def unplaced_count(self) -> int:
        return int((self._chromosome_codes < 0).sum())

    def list_checkpoint_inputs(self) -> list[object]:
        return [self._chromosome_codes, self._starts, self._ends]

    def is_linked(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        codes, starts, ends = self._chromosome_codes, self._starts, self._ends
        distances = np.maximum(starts[first] - ends[second], starts[second] - ends[first])
        is_near = (codes[first] == codes[second]) & (codes[first] >= 0) & (distances <= MAX_LOCUS_DISTANCE)
        return np.asarray(
            is_near | (compute_linkage(self._grouped, first, second).r_squared >= MIN_LD_R_SQUARED)
        )

    def group_findings(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Number the pairs from 1, best first. A pair joins a better pair if its SNPs are linked to that one's.

        The pairs that remain after `MAX_FINDINGS` get 0.
        """
        snps, indices = np.unique(np.concatenate([first, second]), return_inverse=True)
        left, right = np.split(indices, 2)
        numbers = np.zeros(len(first), np.int64)
        remaining, finding_count = np.arange(len(first)), 0
        while len(remaining) and finding_count < MAX_FINDINGS:
            lead, finding_count = remaining[0], finding_count + 1
            at_locus_a, at_locus_b = (
                (snps == snp) | self.is_linked(np.full(len(snps), snp), snps)
                for snp in (first[lead], second[lead])
            )
            a, b = left[remaining], right[remaining]
            is_member = (at_locus_a[a] & at_locus_b[b]) | (at_locus_a[b] & at_locus_b[a])
            numbers[remaining[is_member]] = finding_count
            remaining = remaining[~is_member]
        return numbers
