"""The result of a scan."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from digenic_db._io import PathLike, check_outputs, save_figure
from digenic_db._stats import compute_bonferroni_threshold
from digenic_db.epistasis import plots
from digenic_db.epistasis.checkpoint import Checkpoint
from digenic_db.epistasis.genotype_tables import build_genotype_table
from digenic_db.epistasis.midesp_files import list_midesp_files, write_midesp_files
from digenic_db.epistasis.statistics.tail_probabilities import convert_scores_to_z
from digenic_db.epistasis.study import Study
from digenic_db.errors import InputError

if TYPE_CHECKING:
    from digenic_db.network import Network

MAX_PLOTTED_FINDINGS = 6


@dataclass(frozen=True)
class ScanDetails:
    """What the methods of `ScanResult` need beyond its tables."""

    study: Study
    records: np.ndarray
    """The `PAIR_DTYPE` record of each row of `pairs`."""
    is_significant: np.ndarray
    """By row: passes Bonferroni's threshold or, for midesp, has a SNP that passes the filter."""
    sampled_scores: np.ndarray
    """The ranking scores of a random sample of the testable pairs. Empty for midesp."""
    gene_links: pd.DataFrame | None
    """Every gene pair of each row, if SNPs were assigned genes."""
    min_edge_score: float
    checkpoint: Checkpoint
    input_paths: list[PathLike]


@dataclass(frozen=True, repr=False)
class ScanResult:
    test: str
    pairs: pd.DataFrame
    """The pairs kept, best first."""
    tests: int
    """The number of pairs scanned, which `p_adjusted` corrects for."""
    samples: int
    snps: pd.DataFrame
    """The SNPs that passed the filters, with `anchor`. For midesp, also their own scores and p-values."""
    _details: ScanDetails

    def __repr__(self) -> str:
        return f"<ScanResult: {self.summary()}>"

    def _repr_html_(self) -> str:
        return f"<p>{self.summary()}</p>{self.pairs.head(10).to_html(index=False)}"

    @property
    def threshold(self) -> float:
        """The Bonferroni threshold for a family-wise error rate of 5%."""
        return compute_bonferroni_threshold(self.tests)

    @property
    def inflation(self) -> float:
        """The genomic inflation factor, which is about 1 if the test is calibrated."""
        if not len(scores := self._details.sampled_scores):
            return math.nan
        return float((convert_scores_to_z(np.median(scores)) / convert_scores_to_z(math.log(2))) ** 2)

    @property
    def findings(self) -> pd.DataFrame:
        """The best pair of each pair of loci that is significant, with its number of significant pairs."""
        if "finding" not in self.pairs:
            raise InputError("Findings are groups of significant pairs, and midesp gives no p-values.")
        hits = self.pairs[self.pairs["finding"].notna()]
        hits = hits.assign(significant_pairs=hits.groupby("finding")["finding"].transform("size"))
        return hits.drop_duplicates("finding").reset_index(drop=True)

    def summary(self) -> str:
        """The scan in one line."""
        text = f"{self.test}: tested {self.tests:,} pairs and kept {len(self.pairs):,}."
        if self.test == "midesp" or not self.tests:
            return text
        hit_count = self._details.is_significant.sum()
        text += f" {hit_count:,} of those pass the Bonferroni threshold of {self.threshold:.3g}"
        text += f"; distinct pairs of loci: {self.pairs['finding'].nunique():,}." if hit_count else "."
        return text if math.isnan(self.inflation) else f"{text} Inflation factor {self.inflation:.2f}."

    def network(self) -> Network:
        """The genes that the kept pairs join, with `degree`, its z-score `z`, and `hub`.

        Unless `keep`, `top` or `max_p` chose the pairs, only significant ones are edges.
        """
        from digenic_db.epistasis.gene_network import build_gene_network

        details = self._details
        if details.gene_links is None:
            raise InputError("A gene network needs genes: scan with `build` or `gene_map`.")
        scores = details.records["ranking_score"]
        strengths = np.where(scores >= details.min_edge_score, scores, 0) / (
            1 if self.test == "midesp" else math.log(10)
        )
        return build_gene_network(details.gene_links, self.pairs, strengths, details.is_significant)

    def get_quantiles(self) -> pd.DataFrame:
        """The points of the QQ plot, as -log10 p: of the pairs or, for midesp, of single SNPs."""
        if self.test == "midesp":
            return plots.compute_quantiles(
                -np.log(np.sort(self.snps["p_value"]).clip(1e-300)), len(self.snps)
            )
        tail = plots.compute_quantiles(
            self._details.records["ranking_score"], self.tests, self.pairs["in_ld"].to_numpy()
        )
        return plots.join_quantiles(tail, self._details.sampled_scores)

    def plot(self, path: PathLike) -> None:
        """Draw the QQ plot and the pairs by chromosome, as PNG, SVG or PDF."""
        check_outputs([path], self._details.input_paths)
        is_shown = ~self.pairs["in_ld"] & self.pairs["statistic"].notna()
        shows_hits = self.test != "midesp" and (is_shown & self._details.is_significant).any()
        pairs = self.pairs[is_shown & self._details.is_significant if shows_hits else is_shown]
        with save_figure(path, (12, 5.6), layout="constrained") as figure:
            left, right = figure.subplots(1, 2, width_ratios=(1, 1.15))
            if self.test == "midesp":
                plots.draw_quantiles(left, self.get_quantiles(), "Single SNPs against the beta null", None)
            else:
                title = f"{self.tests:,} pairs, {self.test}; inflation factor {self.inflation:.2f}"
                plots.draw_quantiles(left, self.get_quantiles(), title, self.threshold)
            counts = plots.count_pairs_by_chromosome(pairs, self.snps["chrom"])
            plots.draw_chromosome_counts(
                right, counts, f"{'Significant' if shows_hits else 'Kept'} pairs that are not in LD"
            )

    def get_genotype_table(self, row: int = 0) -> pd.DataFrame:
        """The samples and the trait in each combination of genotypes, for one row of `pairs`."""
        if not 0 <= row < len(self.pairs):
            raise InputError(f"`row` must be from 0 to {len(self.pairs) - 1}, got {row}.")
        record = self._details.records[row]
        return build_genotype_table(self._details.study, record["a"], record["b"])

    def plot_pairs(self, path: PathLike, rows: list[int] | None = None) -> None:
        """Draw the genotype tables of `rows` of `pairs`: by default the first six findings, or the best pair."""
        check_outputs([path], self._details.input_paths)
        if rows is None:
            findings = (
                self.pairs["finding"].dropna().drop_duplicates() if "finding" in self.pairs else pd.Series()
            )
            rows = list(findings.index[:MAX_PLOTTED_FINDINGS]) or list(self.pairs.index[:1])
        tables = [
            (self.pairs.iloc[row], table)
            for row, table in zip(rows, map(self.get_genotype_table, rows), strict=True)
        ]
        plots.plot_genotype_tables(tables, self._details.study.trait.name, path)

    def write_midesp(self, path: PathLike) -> None:
        """Write `path`, `path.sigSNPs` and `path.allSNPs` in MIDESP's layout."""
        if self.test != "midesp":
            raise InputError(f"MIDESP's files hold its own score, so `test` must be midesp, got {self.test}.")
        check_outputs(list_midesp_files(path), self._details.input_paths)
        write_midesp_files(self.pairs, self.snps, path)

    def discard_checkpoint(self) -> None:
        """Remove the saved progress. Call this once the results are written."""
        self._details.checkpoint.remove_files()
