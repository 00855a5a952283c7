"""The reference data as one input file uses it: choosing its build, and checking that its sites fit."""

import logging
from pathlib import Path

from digenic_db._genomics import CHROMOSOME_LENGTHS
from digenic_db._storage import find_reference
from digenic_db._variants.allele_batch import AlleleBatch
from digenic_db._variants.annotation.build_detection import find_ref_mismatches, resolve_build_by_sites
from digenic_db._variants.annotation.reference import BuildReference
from digenic_db.errors import InputError

log = logging.getLogger(__name__)

INSTALL_COMMAND = "digenic-db data install"
# Beyond this fraction of at least this many compared REF bases, the file is on another reference.
MAX_MISMATCH_FRACTION = 0.25
MIN_COMPARED_BASES = 20
MIN_COMPLETE_TRANSCRIPTS = 15_000


class ReferenceSelector:
    """Chooses the installed reference data for each input file."""

    def __init__(self, fasta: Path | None, use_clinvar: bool) -> None:
        installed = find_reference()
        # Classifications identify a build whether or not they are then used, and `fasta` is read only later.
        self._probes = {build: BuildReference(installed, build) for build in CHROMOSOME_LENGTHS}
        self._references = (
            self._probes
            if use_clinvar and not fasta
            else {build: BuildReference(installed, build, fasta, use_clinvar) for build in CHROMOSOME_LENGTHS}
        )

    def list_candidates(self, build: str | None) -> list[BuildReference]:
        """Return the data of `build`, or that of every build if it is None."""
        return [reference for name, reference in self._references.items() if build in (None, name)]

    def select(self, batch: AlleleBatch, stated_build: str | None, source: object) -> BuildReference | None:
        """Return the data for the build that is stated or that the first alleles show, or None if it is unknown."""
        build = resolve_build_by_sites(batch, self._probes, stated_build, source)
        if not build:
            return None
        transcripts = self._references[build].transcripts
        if transcripts and len(transcripts.names) < MIN_COMPLETE_TRANSCRIPTS:
            log.warning(
                "Only %s transcripts are installed, so most genes cannot be annotated.",
                f"{len(transcripts.names):,}",
            )
        return self._references[build]


class RefChecker:
    """Counts the SNVs whose REF differs from the reference sequence."""

    def __init__(self, reference: BuildReference, source: object) -> None:
        self.reference, self.source = reference, source
        self.mismatch_count = self.compared_count = 0

    def check(self, batch: AlleleBatch) -> None:
        is_mismatch, is_compared = find_ref_mismatches(batch, self.reference)
        self.mismatch_count += int(is_mismatch.sum())
        self.compared_count += int(is_compared.sum())
        if (
            self.compared_count >= MIN_COMPARED_BASES
            and self.mismatch_count > MAX_MISMATCH_FRACTION * self.compared_count
        ):
            raise InputError(f"{self._describe()}, so {self.source} is on another build. Check `build`.")

    def warn(self) -> None:
        if self.mismatch_count:
            log.warning("%s. The file's REF is used.", self._describe())

    def _describe(self) -> str:
        counts = f"{self.mismatch_count:,} of {self.compared_count:,}"
        return f"REF differs from {self.reference.build} at {counts} compared sites"


def build_unknown_build_error(source: object) -> InputError:
    return InputError(
        f"Neither the header nor the sites of {source} show its genome build. Give `build`: GRCh37 or GRCh38."
    )


def warn_of_unknown_effects(count: int, noun: str) -> None:
    if count:
        log.warning(
            "%s %s are coding substitutions of unknown effect (coding_sequence_variant), because no sequence is "
            "installed for their genes. A genome FASTA would resolve them.",
            f"{count:,}",
            noun,
        )
