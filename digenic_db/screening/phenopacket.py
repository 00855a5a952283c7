"""GA4GH phenopackets, versions 1 and 2, as JSON or YAML."""

import json
import re
from dataclasses import dataclass
from typing import Any

from digenic_db._io import PathLike
from digenic_db.errors import InputError, import_optional

_YAML_KEY = re.compile(r"^\s*(phenotypic_?features|meta_?data|subject)\s*:\s*$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Phenopacket:
    observed_ids: list[str]
    excluded_ids: list[str]
    disease_ids: list[str]
    subject_ids: list[str]  # The id, then the alternate ids.
    sex: str | None


def is_phenopacket(text: str) -> bool:
    """Whether the content of a file is JSON, or YAML with a phenopacket's keys."""
    return text.lstrip().startswith(("{", "[")) or bool(_YAML_KEY.search(text))


def parse_phenopacket(text: str, path: PathLike) -> Phenopacket:
    """Parse a phenopacket, or the proband of a family message."""
    document = _parse_document(text, path)
    try:
        packet = document.get("proband", document)
        features = packet.get("phenotypicFeatures", packet.get("phenotypic_features")) or []
        diseases = packet.get("diseases") or []
        subject = packet.get("subject") or {}
        subject_ids = [subject.get("id"), *subject.get("alternateIds", subject.get("alternate_ids", []))]
        sex = str(subject.get("sex", "")).lower()
        return Phenopacket(
            observed_ids=[str(feature["type"]["id"]) for feature in features if not _is_excluded(feature)],
            excluded_ids=[str(feature["type"]["id"]) for feature in features if _is_excluded(feature)],
            disease_ids=[str(disease["term"]["id"]) for disease in diseases if not _is_excluded(disease)],
            subject_ids=[str(subject_id) for subject_id in subject_ids if subject_id],
            sex=sex if sex in ("male", "female") else None,
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a phenopacket ({error!r}).") from error


def _parse_document(text: str, path: PathLike) -> Any:
    if text.lstrip().startswith(("{", "[")):
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is not a phenopacket: invalid JSON ({error}).") from error
    yaml = import_optional("yaml", extra="screen")
    try:
        # The base loader keeps every scalar as text, so that a subject id such as 007 is not converted.
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        detail = " ".join(str(error).split())
        raise InputError(f"{path} is not a phenopacket: invalid YAML ({detail}).") from error


def _is_excluded(element: dict[str, Any]) -> bool:
    """Version 1 has `negated` where version 2 has `excluded`."""
    return any(str(element.get(key)).lower() in ("true", "yes") for key in ("excluded", "negated"))
