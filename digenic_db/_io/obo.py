"""The one parser of OBO 1.2 and 1.4 ontologies."""

import re
from dataclasses import dataclass, field

from digenic_db._io.files import PathLike, open_text
from digenic_db.errors import InputError

# Publishers' definitions and cross-references often break the OBO grammar, so only these tags are parsed.
_TAG_LINE = re.compile(
    r"\n(id|name|namespace|is_a|relationship|alt_id|replaced_by|synonym|is_obsolete):[ \t]*(.*\S)"
)
_STANZA_HEADER = re.compile(r"\n\[(\w+)\]")
_EXACT_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s+EXACT')
_ESCAPE = re.compile(r"\\(.)")


@dataclass(slots=True)
class OboTerm:
    """One `[Term]` stanza. `synonyms` holds the exact synonyms only."""

    id: str = ""
    name: str = ""
    namespace: str = ""
    is_a: list[str] = field(default_factory=list)
    part_of: list[str] = field(default_factory=list)
    alt_ids: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)
    synonyms: list[str] = field(default_factory=list)
    is_obsolete: bool = False


@dataclass(frozen=True)
class Ontology:
    """The terms of an OBO file, obsolete ones included, and its `data-version`."""

    version: str
    terms: list[OboTerm]


def read_obo(path: PathLike) -> Ontology:
    """Read a plain or gzipped OBO file. Raise `InputError` if it has no term, or a term has no id."""
    with open_text(path) as stream:
        header, *stanzas = _STANZA_HEADER.split("\n" + stream.read())
    bodies = [body for kind, body in zip(stanzas[::2], stanzas[1::2], strict=True) if kind == "Term"]
    terms = [_parse_term(body) for body in bodies]
    if not terms or not all(term.id for term in terms):
        raise InputError(f"{path} is not an OBO file: expected [Term] stanzas that each have an id.")
    version = re.search(r"\ndata-version:\s*(\S+)", header)
    return Ontology(version[1] if version else "", terms)


def _parse_term(body: str) -> OboTerm:
    term = OboTerm()
    for tag, value in _TAG_LINE.findall(body):
        match tag, value.split(maxsplit=2):
            case "synonym", _:
                if synonym := _EXACT_SYNONYM.match(value):
                    term.synonyms.append(_unescape_text(synonym[1]))
            case "is_a", [parent, *_]:
                term.is_a.append(parent)
            case "id", [identifier, *_]:
                term.id = identifier
            case "name", _:
                term.name = _unescape_text(value.partition(" ! ")[0])
            case "namespace", [namespace, *_]:
                term.namespace = namespace
            case "relationship", ["part_of", parent, *_]:
                term.part_of.append(parent)
            case "alt_id", [identifier, *_]:
                term.alt_ids.append(identifier)
            case "replaced_by", [identifier, *_]:
                term.replaced_by.append(identifier)
            case "is_obsolete", ["true", *_]:
                term.is_obsolete = True
    return term


def _unescape_text(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text
