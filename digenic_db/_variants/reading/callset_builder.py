"""Collecting the alleles and calls of one or more files into a `Callset`."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from digenic_db._genomics import get_chromosome_code
from digenic_db._variants.calls import CALL_DTYPE, CallFailure, CallTable
from digenic_db._variants.gene_calls import get_qualifying_effects
from digenic_db._variants.parsing.genotypes import CallDecoder, is_called
from digenic_db._variants.reading.outcomes import OUTCOME_LABELS, Outcome
from digenic_db._variants.reading.site_filter import SiteFilter
from digenic_db._variants.records import Allele, Callset
from digenic_db.errors import InputError

MAX_ALLELES = 10_000_000
MAX_FAMILY_SAMPLES = 500


class CallsetBuilder:
    """Accumulates batches. `begin_file` sets the samples that the next batches' calls refer to."""

    def __init__(self, site_filter: SiteFilter, families: Mapping[str, str], count_uncalled: bool) -> None:
        self.site_filter, self.families, self.count_uncalled = site_filter, families, count_uncalled
        self.filters = site_filter.filters
        self.decoder = CallDecoder(self.filters)
        self.alleles: list[Allele] = []
        self.family_indices = np.empty(0, np.int64)  # For each sample of the current file.
        self.carried_counts = np.empty(0, np.int64)  # Likewise: the number of kept alleles that it carries.
        self._index_by_sample: dict[str, int] = {}
        self._index_by_allele: dict[Hashable, int] = {}
        self._file_sample_indices = np.empty(0, np.int64)
        self._call_parts = [np.empty(0, CALL_DTYPE)]
        self._outcome_counts = np.zeros(len(Outcome), np.int64)
        self._uncalled_parts: list[tuple[np.ndarray, np.ndarray]] = []
        self._file_chromosomes: set[str] = set()
        self._files: list[tuple[object, set[str], set[str]]] = []

    def begin_file(self, source: object, samples: Sequence[str]) -> None:
        indices = [self._index_by_sample.setdefault(sample, len(self._index_by_sample)) for sample in samples]
        self._file_sample_indices = np.array(indices, np.int64)
        self.carried_counts = np.zeros(len(samples), np.int64)
        self._file_chromosomes = set()
        self._files.append((source, set(samples), self._file_chromosomes))
        families = [self.families.get(sample, (sample,)) for sample in samples]
        index_by_family = {family: index for index, family in enumerate(dict.fromkeys(families))}
        self.family_indices = np.array([index_by_family[family] for family in families], np.int64)
        if (sizes := np.bincount(self.family_indices)).max(initial=0) > MAX_FAMILY_SAMPLES:
            raise InputError(
                f"Family {list(index_by_family)[sizes.argmax()]} is over the limit of {MAX_FAMILY_SAMPLES} samples. "
                "Give unrelated individuals different family ids in the pedigree."
            )

    def add_batch(self, retained: Mapping[int, Allele], outcomes: np.ndarray, calls: np.ndarray) -> None:
        """Add a batch's retained alleles, and of its `calls` those of their carriers and the carriers' relatives."""
        allele_indices = np.full(len(outcomes), -1)
        allele_indices[list(retained)] = [self._add_allele(allele) for allele in retained.values()]
        self._file_chromosomes.update(allele.chromosome for allele in retained.values())
        if len(self.alleles) > MAX_ALLELES:
            raise InputError(
                f"The filters pass more than the limit of {MAX_ALLELES:,} alleles. Tighten them, or split the "
                "file by sample."
            )
        calls = calls[(allele_indices[calls["allele_index"]] >= 0) & is_called(calls)]
        is_carrier = calls["dosage"] > 0
        is_kept = is_carrier & (outcomes[calls["allele_index"]] <= Outcome.UNSCORED_GENE)
        self.carried_counts += np.bincount(calls["sample_index"][is_kept], minlength=len(self.carried_counts))
        if not is_carrier.all():
            keys = calls["allele_index"].astype(np.int64) << 32 | self.family_indices[calls["sample_index"]]
            calls = calls[np.isin(keys, keys[is_carrier])]
        calls["allele_index"] = allele_indices[calls["allele_index"]]
        calls["sample_index"] = self._file_sample_indices[calls["sample_index"]]
        self._call_parts.append(calls)

    def count_rows(self, outcomes: np.ndarray) -> None:
        self._outcome_counts += np.bincount(outcomes, minlength=len(Outcome))

    def add_uncalled(self, alleles: Iterable[Allele], is_uncalled: np.ndarray) -> None:
        """Count, for each allele's genes, the samples of the current file that its row of `is_uncalled` marks."""
        db = self.site_filter.genes.db
        if not self._uncalled_parts or self._uncalled_parts[-1][0] is not self._file_sample_indices:
            counts = np.zeros((db.release.gene_count, is_uncalled.shape[1]), np.uint16)
            self._uncalled_parts.append((self._file_sample_indices, counts))
        counts = self._uncalled_parts[-1][1]
        for allele, row, has_uncalled in zip(alleles, is_uncalled, is_uncalled.any(axis=1), strict=True):
            for gene_id in db.get_gene_ids(get_qualifying_effects(allele)) if has_uncalled else ():
                counts[gene_id] += row

    def build(self, row_label: str) -> Callset:
        """Return the callset. `row_label` says what the files' rows are, such as "records"."""
        self._check_repeated_samples()
        samples = list(self._index_by_sample)
        calls = CallTable(self._merge_calls(), samples, list(self.decoder.filter_values), self.filters)
        for allele, allele_calls in zip(self.alleles, calls.split_by_allele(len(self.alleles)), strict=True):
            allele.calls = allele_calls
        site_counts = self.site_filter.counts
        counts = {
            f"{row_label} in the file": int(self._outcome_counts.sum()),
            "alleles with a qualifying consequence": site_counts["consequence"],
            f"alleles at a frequency up to {self.filters.site_max_af:g}": site_counts["frequency"],
            "of those, with no frequency stated": site_counts["no frequency"],
        }
        outcome_counts = zip(OUTCOME_LABELS, self._outcome_counts.tolist(), strict=True)
        row_outcomes = {
            label: count for label, count in outcome_counts if count or label == OUTCOME_LABELS[Outcome.KEPT]
        }
        callset = Callset(
            samples, self.alleles, calls, self.filters, counts=counts, row_outcomes=row_outcomes
        )
        callset.uncalled_counts = self._merge_uncalled() if self.count_uncalled else None
        return callset

    def _add_allele(self, allele: Allele) -> int:
        """Return the allele's index. An allele that a file repeats, or that several files have, has one."""
        index = len(self.alleles)
        if allele.position and allele.ref and allele.alt:
            code = get_chromosome_code(allele.chromosome)
            key = (
                allele.chromosome if code < 0 else code,
                allele.position,
                allele.ref,
                allele.alt,
                allele.end,
            )
            index = self._index_by_allele.setdefault(key, index)
        if index == len(self.alleles):
            self.alleles.append(allele)
        elif self.alleles[index].drop_reason and not allele.drop_reason:
            self.alleles[index] = allele
        elif not allele.drop_reason:
            for gene, effect in allele.genes.items():
                if effect.severity > self.alleles[index].genes.setdefault(gene, effect).severity:
                    self.alleles[index].genes[gene] = effect
        return index

    def _merge_calls(self) -> np.ndarray:
        """Sort the calls. Of one sample's calls for one allele, a carrier's that passes the filters is kept."""
        self._index_by_allele.clear()
        calls = np.concatenate(self._call_parts)
        self._call_parts.clear()
        keys = calls["allele_index"].astype(np.int64) << 32 | calls["sample_index"]
        if (np.diff(keys) > 0).all():
            return calls
        preference = 2 * (calls["dosage"] == 0) + (calls["failure"] != CallFailure.NONE)
        order = np.argsort(keys << 2 | preference, kind="stable")
        return calls[order[np.diff(keys[order], prepend=-1) > 0]]

    def _merge_uncalled(self) -> np.ndarray:
        if len(self._files) == len(self._uncalled_parts) == 1:
            return self._uncalled_parts[0][1]
        counts = np.zeros(
            (self.site_filter.genes.db.release.gene_count, len(self._index_by_sample)), np.uint16
        )
        for sample_indices, file_counts in self._uncalled_parts:
            counts[:, sample_indices] += file_counts
        return counts

    def _check_repeated_samples(self) -> None:
        """Allow one sample name in several files only if they cover different chromosomes."""
        files_by_sample: dict[str, list[tuple[object, set[object]]]] = {}
        for source, samples, names in self._files:
            chromosomes: set[object] = {
                code if (code := get_chromosome_code(name)) >= 0 else name for name in names
            }
            for sample in samples:
                for other_source, other_chromosomes in files_by_sample.setdefault(sample, []):
                    if chromosomes & other_chromosomes:
                        raise InputError(
                            f"The sample {sample} is in both {other_source} and {source}. Rename "
                            "one or, if they are the same individual, join the files (bcftools concat)."
                        )
                files_by_sample[sample].append((source, chromosomes))
