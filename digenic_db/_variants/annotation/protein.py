"""The genetic code, and the protein changes of coding alleles."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db._variants.annotation.terms import Term
from digenic_db._variants.arrays import concatenate_strings, select_strings
from digenic_db._variants.edits import count_repeat_shift

STOP, UNKNOWN, SELENOCYSTEINE = "*", "X", "U"
_CODONS = ["".join(bases) for bases in product("TCAG", repeat=3)]
# NCBI's translation tables 1 (standard) and 2 (vertebrate mitochondrial), indexed by `is_mitochondrial`.
GENETIC_CODES = tuple(
    dict(zip(_CODONS, amino_acids, strict=True))
    for amino_acids in (
        "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG",
        "FFLLSSSSYY**CCWWLLLLPPPPHHQQRRRRIIMMTTTTNNKKSS**VVVVAAAADDEEGGGG",
    )
)
_THREE_LETTER_CODES = "AlaCysAspGluPheGlyHisIleLysLeuMetAsnProGlnArgSerThrValTrpTyrTerSecXaa"
_NAMES = {
    ord(letter): _THREE_LETTER_CODES[3 * index : 3 * index + 3]
    for index, letter in enumerate("ACDEFGHIKLMNPQRSTVWY*UX")
}
_NAME_BY_BYTE = [_NAMES.get(value, "") for value in range(128)]
_BASE_CODES = np.array(
    ["TCAG".find(chr(value)) % 5 for value in range(256)], np.uint8
)  # 4 is any other byte.
_AMINO_ACID_TABLE = np.array(
    [
        [ord(code.get("".join(bases), UNKNOWN)) for bases in product("TCAGN", repeat=3)]
        for code in GENETIC_CODES
    ],
    np.uint8,
)


class CodingSequence(NamedTuple):
    bases: str  # From the start codon to the stop codon.
    protein: str
    genetic_code: dict[str, str]


def translate_codons(codons: np.ndarray, is_mitochondrial: np.ndarray | int) -> np.ndarray:
    """Translate an array of bytes with shape (codon count, 3) into one-letter codes, as bytes."""
    first, second, third = _BASE_CODES[codons].T
    return _AMINO_ACID_TABLE[np.asarray(is_mitochondrial, np.uint8), first * 25 + second * 5 + third]


def build_coding_sequence(bases: np.ndarray, is_mitochondrial: bool) -> CodingSequence:
    protein = (
        translate_codons(bases[: len(bases) // 3 * 3].reshape(-1, 3), is_mitochondrial).tobytes().decode()
    )
    protein = protein[:-1].replace(STOP, SELENOCYSTEINE) + protein[-1:]
    return CodingSequence(bases.tobytes().decode("latin-1"), protein, GENETIC_CODES[is_mitochondrial])


def predict_substitutions(
    old: np.ndarray, new: np.ndarray, codon_indices: np.ndarray, is_last_codon: np.ndarray
) -> tuple[np.ndarray, pa.StringArray]:
    """Return the term and the HGVS name of each change from the amino acid `old` to `new`."""
    is_stop, becomes_stop = (old == ord(STOP)) & is_last_codon, new == ord(STOP)
    old = np.where((old == ord(STOP)) & ~is_last_codon, ord(SELENOCYSTEINE), old)
    is_start, is_unknown = codon_indices == 0, (old == ord(UNKNOWN)) | (new == ord(UNKNOWN))
    terms = np.select(
        [is_start, is_unknown, is_stop & becomes_stop, is_stop, becomes_stop, old == new],
        [
            Term.START_LOST,
            Term.CODING_SEQUENCE_VARIANT,
            Term.STOP_RETAINED_VARIANT,
            Term.STOP_LOST,
            Term.STOP_GAINED,
            Term.SYNONYMOUS_VARIANT,
        ],
        Term.MISSENSE_VARIANT,
    )
    prefixes = select_strings([f"p.{name}" for name in _NAME_BY_BYTE], np.where(is_start, ord("M"), old))
    suffixes = [*_NAME_BY_BYTE, *(f"{name}extTer?" for name in _NAME_BY_BYTE), "=", "?"]
    suffix_indices = np.where(is_stop, new + 128, new).astype(np.int32)
    suffix_indices[old == new] = suffixes.index("=")
    suffix_indices[is_start] = suffixes.index("?")
    names = concatenate_strings(prefixes, codon_indices + 1, select_strings(suffixes, suffix_indices))
    return terms, pc.if_else(terms == Term.CODING_SEQUENCE_VARIANT, "", names)


def predict_edit(coding: CodingSequence, start: int, end: int, inserted: str) -> tuple[Term, str]:
    """Return the terms and the HGVS name for replacing `coding.bases[start:end]` by `inserted`."""
    first_codon, end_codon = start // 3, -(-end // 3)
    new_bases = coding.bases[first_codon * 3 : start] + inserted + coding.bases[end : end_codon * 3]
    old = coding.protein[first_codon:end_codon]
    new = "".join(
        [coding.genetic_code.get(new_bases[i : i + 3], UNKNOWN) for i in range(0, len(new_bases) - 2, 3)]
    )
    growth = len(inserted) - (end - start)
    is_known = UNKNOWN not in coding.protein[first_codon : end_codon + 1] and UNKNOWN not in new
    term = _get_length_term(growth) if growth else Term.CODING_SEQUENCE_VARIANT
    if start < 3 and not (
        is_known
        and (new_bases + coding.bases[end_codon * 3 : end_codon * 3 + 3]).startswith(coding.bases[:3])
    ):
        return (term | Term.START_LOST if growth else Term.START_LOST), "p.Met1?"
    if not is_known or first_codon >= len(coding.protein):
        return term, ""
    if growth % 3:
        name = _name_frameshift(coding, first_codon, new_bases + coding.bases[end_codon * 3 :])
    else:
        name = _name_inframe_change(coding.protein, first_codon, old, new)
    return _refine_terms(term, growth, old, new, is_pure_indel=start == end or not inserted), name


def _get_length_term(growth: int) -> Term:
    if growth % 3:
        return Term.FRAMESHIFT_VARIANT
    return Term.INFRAME_INSERTION if growth > 0 else Term.INFRAME_DELETION


def _refine_terms(term: Term, growth: int, old: str, new: str, is_pure_indel: bool) -> Term:
    """Refine the term that the change in length gives by the amino acids `old` and `new`."""
    if (STOP in old) != (STOP in new):
        stop_term = Term.STOP_LOST if STOP in old else Term.STOP_GAINED
        return term | stop_term if growth else stop_term
    if old == STOP and new.startswith(STOP):
        return Term.STOP_RETAINED_VARIANT
    if not growth:
        return Term.SYNONYMOUS_VARIANT if old == new else Term.MISSENSE_VARIANT
    if growth % 3 or (is_pure_indel and growth < 0):
        return term
    shorter, longer = sorted((old, new), key=len)
    return term if longer.startswith(shorter) or longer.endswith(shorter) else Term.PROTEIN_ALTERING_VARIANT


def _name_frameshift(coding: CodingSequence, first_codon: int, new_bases: str) -> str:
    for index in range(first_codon, len(coding.protein)):
        offset = (index - first_codon) * 3
        new = coding.genetic_code.get(new_bases[offset : offset + 3], UNKNOWN)
        if new != coding.protein[index]:
            return f"p.{_name_range(coding.protein, index, index + 1)}{'Ter' if new == STOP else 'fs'}"
    return "p.="


def _name_inframe_change(protein: str, start: int, old: str, new: str) -> str:
    if old == new:
        return f"p.{_name_range(protein, start, start + len(old))}="
    while old and new and old[0] == new[0]:
        start, old, new = start + 1, old[1:], new[1:]
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    if STOP in old:
        return f"p.{_name_range(protein, len(protein) - 1, len(protein))}ext"
    if start >= len(protein):
        return "p.="
    if STOP in new:
        old, new = protein[start], new[: new.index(STOP) + 1]
    if old and new:
        operation = "" if len(old) == len(new) == 1 else "delins"
        return f"p.{_name_range(protein, start, start + len(old))}{operation}{new.translate(_NAMES)}"
    distance = count_repeat_shift(old or new, protein[start + len(old) :])
    start += distance
    if old:
        return f"p.{_name_range(protein, start, start + len(old))}del"
    new = new[distance % len(new) :] + new[: distance % len(new)]
    if protein.endswith(new, 0, start):
        return f"p.{_name_range(protein, start - len(new), start)}dup"
    return f"p.{_name_range(protein, start - 1, min(start + 1, len(protein)))}ins{new.translate(_NAMES)}"


def _name_range(protein: str, start: int, end: int) -> str:
    first = f"{_NAMES[ord(protein[start])]}{start + 1}"
    return first if end - start == 1 else f"{first}_{_NAMES[ord(protein[end - 1])]}{end}"
