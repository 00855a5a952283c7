"""GraphML and SIF, built a column at a time. networkx's writer takes a minute on the whole graph."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from digenic_db.network.graph import Network

BATCH_ROWS = 1 << 17
XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\t": "&#9;"}
INVALID_XML_PATTERN = r"[\x00-\x08\x0b-\x1f]"
GRAPHML_TYPES = {"b": "boolean", "i": "int", "u": "int", "f": "double"}


def iter_graphml(network: Network) -> Iterator[bytes]:
    """The network with every attribute."""
    tables = {"node": (network.nodes, ["id"]), "edge": (network.edges, ["source", "target"])}
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for kind, (table, end_names) in tables.items():
        for index, name in enumerate(table.columns[len(end_names) :]):
            key_prefix = f'<key id="{kind[0]}{index}" for="{kind}" attr.name="'
            yield _join_lines(
                key_prefix,
                _escape_xml(pd.Series([name])),
                f'" attr.type="{_get_graphml_type(table[name])}"/>\n',
            )
    yield f'<graph edgedefault="{"" if network.directed else "un"}directed">\n'.encode()
    for kind, (table, end_names) in tables.items():
        for start_row in range(0, len(table), BATCH_ROWS):
            columns = [
                _escape_xml(column) for _, column in table.iloc[start_row : start_row + BATCH_ROWS].items()
            ]
            end_attributes = [
                _concatenate(f' {end}="', values, '"')
                for end, values in zip(end_names, columns, strict=False)
            ]
            data = [
                _concatenate(f'<data key="{kind[0]}{index}">', values, "</data>").fill_null("")
                for index, values in enumerate(columns[len(end_names) :])
            ]
            yield _join_lines(f"<{kind}", *end_attributes, ">", *data, f"</{kind}>\n")
    yield b"</graph>\n</graphml>\n"


def iter_sif(network: Network) -> Iterator[bytes]:
    """A line for each edge, then one for each gene that has none."""
    for start_row in range(0, len(network.edges), BATCH_ROWS):
        edges = network.edges.iloc[start_row : start_row + BATCH_ROWS]
        yield _join_lines(_cast_to_text(edges["gene_a"]), "\tdigenic\t", _cast_to_text(edges["gene_b"]), "\n")
    is_isolated = (
        np.bincount(np.concatenate(network.get_edge_ends()).astype(int), minlength=len(network.nodes)) == 0
    )
    yield _join_lines(_cast_to_text(network.nodes["gene"][is_isolated]), "\n")


def _get_graphml_type(column: pd.Series) -> str:
    kind = GRAPHML_TYPES.get(column.dtype.kind, "string")
    return "long" if kind == "int" and (column.abs() >= 1 << 31).any() else kind


def _cast_to_text(column: pd.Series) -> pa.Array:
    return pa.table({"text": column})["text"].cast(pa.string()).combine_chunks()


def _escape_xml(column: pd.Series) -> pa.Array:
    if column.dtype.kind in GRAPHML_TYPES:
        return _cast_to_text(column)
    encoded = _cast_to_text(column).dictionary_encode()
    texts = pc.replace_substring_regex(encoded.dictionary, INVALID_XML_PATTERN, " ")
    for character, escape in XML_ESCAPES.items():
        texts = pc.replace_substring(texts, character, escape)
    return texts.take(encoded.indices)


def _concatenate(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _join_lines(*parts: str | pa.Array) -> bytes:
    lines = _concatenate(*parts)
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()
