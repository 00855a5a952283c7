"""The Sequence Ontology terms that the annotator assigns, as bit flags."""

import functools
from enum import IntFlag, auto

import numpy as np
import pyarrow as pa

from digenic_db._variants.arrays import select_strings
from digenic_db._variants.consequences import get_severity


class Term(IntFlag):
    """The terms in Ensembl's order of severity."""

    TRANSCRIPT_ABLATION = auto()
    EXON_LOSS_VARIANT = auto()
    SPLICE_ACCEPTOR_VARIANT = auto()
    SPLICE_DONOR_VARIANT = auto()
    STOP_GAINED = auto()
    FRAMESHIFT_VARIANT = auto()
    STOP_LOST = auto()
    START_LOST = auto()
    TRANSCRIPT_AMPLIFICATION = auto()
    FEATURE_ELONGATION = auto()
    FEATURE_TRUNCATION = auto()
    INFRAME_INSERTION = auto()
    INFRAME_DELETION = auto()
    MISSENSE_VARIANT = auto()
    PROTEIN_ALTERING_VARIANT = auto()
    SPLICE_REGION_VARIANT = auto()
    STOP_RETAINED_VARIANT = auto()
    SYNONYMOUS_VARIANT = auto()
    CODING_SEQUENCE_VARIANT = auto()  # Alone, a coding change whose effect is unknown.
    FIVE_PRIME_UTR_VARIANT = auto()
    THREE_PRIME_UTR_VARIANT = auto()
    INTRON_VARIANT = auto()
    TRANSCRIPT_VARIANT = auto()
    UPSTREAM_GENE_VARIANT = auto()
    DOWNSTREAM_GENE_VARIANT = auto()


# The consequences that a frequency list or ClinVar may state for a substitution. Indices are stored on disk.
LISTED_TERMS = (
    Term(0),
    Term.MISSENSE_VARIANT,
    Term.SYNONYMOUS_VARIANT,
    Term.STOP_GAINED,
    Term.STOP_LOST,
    Term.STOP_RETAINED_VARIANT,
)


@functools.cache
def format_terms(flags: int) -> str:
    """Return the terms as VEP writes them, joined by ampersands."""
    text = "&".join(str(term.name).lower() for term in Term(flags))
    return text.replace("five_prime_utr", "5_prime_UTR").replace("three_prime_utr", "3_prime_UTR")


def describe_terms(flags: np.ndarray) -> tuple[pa.StringArray, np.ndarray]:
    """Return the text and the severity of each set of terms."""
    encoded = pa.array(flags).dictionary_encode()
    texts = [format_terms(value) for value in encoded.dictionary.to_pylist()]
    indices = np.asarray(encoded.indices)
    return select_strings(texts, indices), np.array([get_severity(text) for text in texts], np.int8)[indices]
