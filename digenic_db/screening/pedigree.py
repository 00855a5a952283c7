"""PED files."""

import re
from dataclasses import dataclass

from digenic_db._io import PathLike, normalize_column_name, read_rows
from digenic_db.errors import InputError

SEXES = {"1": "male", "m": "male", "male": "male", "2": "female", "f": "female", "female": "female"}
STATUSES = {"1": False, "unaffected": False, "control": False, "2": True, "affected": True, "case": True}
MISSING_IDS = ("0", "-9", "", ".", "-", "na", "n/a", "nan")
UNKNOWN_VALUES = (*MISSING_IDS, "u", "unknown", "other", "missing")
COLUMN_NAMES = "family, individual, father, mother, sex and status"
# The header names of the six columns, in their standard order.
HEADER_PATTERNS = (
    r"fid|fam.*|ped.*|kindred.*",
    r"iid|id|(ind|sample|person|subject|patient).*",
    r"pat|pid|(paternal|father|dad).*",
    r"mat|mid|(maternal|mother|mom|mum).*",
    r"sex|gender",
    r"(pheno|aff|disease).*|.*status",
)


@dataclass(frozen=True)
class Individual:
    """One row of a pedigree. `affected` is None if the status is unknown."""

    id: str
    family_id: str
    father_id: str | None = None
    mother_id: str | None = None
    sex: str | None = None
    affected: bool | None = None


def read_pedigree(path: PathLike) -> dict[str, Individual]:
    """Return the individuals of a PED file, by id."""
    individuals: dict[str, Individual] = {}
    column_order = None
    for raw_row in read_rows(path):
        row = raw_row if len(raw_row) >= 6 else " ".join(raw_row).split()
        if _is_header(row, is_before_data=not individuals):
            column_order = _find_column_order(row, path) or column_order
            continue
        if row[0].startswith("#"):
            continue
        if column_order:
            row = [row[index] if index < len(row) else "" for index in column_order]
        row[2:6] = [re.sub(r"^(0|-9)\.0$", r"\1", value) for value in row[2:6]]
        if not individuals and _is_title(row):
            continue
        individual = _parse_individual(row, path)
        if individuals.setdefault(individual.id, individual) is not individual:
            raise InputError(f"{path} lists {individual.id} more than once.")
    if not individuals:
        raise InputError(f"{path} lists no individual. The columns of a PED file are {COLUMN_NAMES}.")
    for individual in individuals.values():
        _check_parents(individual, individuals, path)
    return individuals


def _is_header(row: list[str], is_before_data: bool) -> bool:
    fields = row if is_before_data else row[4:5]
    names_sex = any(normalize_column_name(value) in ("sex", "gender") for value in fields)
    return len(row) >= 6 and names_sex and not _has_numeric_status(row)


def _is_title(row: list[str]) -> bool:
    has_sex = len(row) >= 5 and row[4].lower().removesuffix(".0") in (*SEXES, *UNKNOWN_VALUES)
    return not has_sex and not _has_numeric_status(row)


def _has_numeric_status(row: list[str]) -> bool:
    return len(row) >= 6 and bool(re.fullmatch(r"-?\d", row[5]))


def _find_column_order(header: list[str], path: PathLike) -> list[int] | None:
    """Return the indices of the six columns. If `header` names only some, they must be in standard order."""
    names = list(map(normalize_column_name, header))
    indices = [
        next((index for index, name in enumerate(names) if re.fullmatch(pattern, name)), None)
        for pattern in HEADER_PATTERNS
    ]
    if indices.count(None) > 2 or (header[0].startswith("#") and 0 not in indices):
        return None  # A title or comment that mentions sex.
    if indices[:5] == [0, 1, 2, 3, 4] and indices[5] not in (None, 5):
        raise InputError(
            f"{path}: the sixth column is {header[5]!r}, but {header[indices[5]]!r} may be the status too. "
            "Make the status the sixth column, and name it 'status'."
        )
    if None not in indices:
        return [index for index in indices if index is not None]
    if any(index is not None and standard_index != index < 6 for standard_index, index in enumerate(indices)):
        raise InputError(f"{path}: the columns must be in the order {COLUMN_NAMES}.")
    return None


def _parse_individual(row: list[str], path: PathLike) -> Individual:
    if len(row) < 6 or not row[1]:
        raise InputError(f"{path}: the row {' '.join(row)!r} needs {COLUMN_NAMES}.")
    sex, status = (value.lower().removesuffix(".0") for value in row[4:6])
    if sex not in (*SEXES, *UNKNOWN_VALUES) or status not in (*STATUSES, *UNKNOWN_VALUES):
        raise InputError(
            f"{path}: {row[1]} has sex {row[4]!r} and status {row[5]!r}. Sex is 1 (male), 2 (female) or 0, "
            "and status is 1 (unaffected), 2 (affected) or 0."
        )
    father_id, mother_id = (None if value.lower() in MISSING_IDS else value for value in row[2:4])
    return Individual(row[1], row[0], father_id, mother_id, SEXES.get(sex), STATUSES.get(status))


def _check_parents(child: Individual, individuals: dict[str, Individual], path: PathLike) -> None:
    parent_ids = [parent_id for parent_id in (child.father_id, child.mother_id) if parent_id]
    if len({child.id, *parent_ids}) <= len(parent_ids):
        raise InputError(f"{path}: {child.id}, their father and their mother must have different ids.")
    roles = (("father", child.father_id, "female"), ("mother", child.mother_id, "male"))
    for role, parent_id, invalid_sex in roles:
        if parent := individuals.get(parent_id or ""):
            if parent.sex == invalid_sex:
                raise InputError(
                    f"{path}: {parent_id} is {child.id}'s {role}, but is listed as {invalid_sex}."
                )
            if parent.family_id != child.family_id:
                raise InputError(
                    f"{path}: {child.id} and their {role} {parent_id} are in different families."
                )
