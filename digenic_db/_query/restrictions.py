"""Deducing from a statement's parse tree which pairs it can read from `scores` and `partners`.

Only conditions that every contributing row must meet, and that reject nulls, are used. So replacing a view by
any superset of the pairs that meet them leaves the result unchanged. Whatever is not recognised restricts
nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from digenic_db._io import quote_identifier, quote_literal
from digenic_db._query import syntax
from digenic_db._query.syntax import Node
from digenic_db._storage import SCORE_SCALE

GENE_COLUMNS_BY_VIEW = {"scores": ("gene_a", "gene_b"), "partners": ("gene", "partner")}
VALUE_COLUMNS = ("score", "reason", "link_type")
NAME_FUNCTIONS = ("resolve_gene", "upper", "trim")
# The sides of a join whose rows contribute only if they meet its condition.
FILTERED_SIDES = {
    "INNER": ("left", "right"),
    "SEMI": ("left", "right"),
    "LEFT": ("right",),
    "ANTI": ("right",),
    "RIGHT": ("left",),
}
MIRRORED_COMPARISONS = {
    "COMPARE_LESSTHAN": "COMPARE_GREATERTHAN",
    "COMPARE_LESSTHANOREQUALTO": "COMPARE_GREATERTHANOREQUALTO",
    "COMPARE_EQUAL": "COMPARE_EQUAL",
}


@dataclass(frozen=True)
class Domain:
    """The values of `wrapper.format(column)` over `table`. `source` identifies the reference to that table."""

    table: str
    column: str
    wrapper: str = "{}"
    source: int | None = None


@dataclass
class Restriction:
    """What one reference to a view can read: pairs from `min_score`, with a gene in each domain."""

    min_score: float = 0.0
    domains: dict[str, Domain] = field(default_factory=dict)  # By the view's column.


@dataclass(frozen=True)
class Scope:
    """The tables that a condition can name."""

    tables: list[Node]
    columns_by_table: Mapping[str, Sequence[str]]
    merged_columns: set[str]  # Those in a USING clause, which belong to no single table.

    def list_columns(self, table: Node) -> Sequence[str]:
        return self.columns_by_table.get(_get_table_name(table), ())

    def find_owner(self, node: Node) -> Node | None:
        """The table that a column reference certainly belongs to."""
        name = syntax.get_column_name(node)
        qualifiers = [part.lower() for part in node.get("column_names", [])[:-1]]
        if name is None or (not qualifiers and name in self.merged_columns):
            return None
        owners = [
            table
            for table in self.tables
            if name in self.list_columns(table)
            and qualifiers in ([], [(table["alias"] or table["table_name"]).lower()])
        ]
        return owners[0] if len(owners) == 1 else None


def find_restrictions(
    tree: Node, user_columns: Mapping[str, Sequence[str]], parameters: Mapping[str, object]
) -> list[Restriction]:
    """One restriction for each reference to `scores` or `partners`. Names and columns are in lower case."""
    nodes = list(syntax.iter_nodes(tree))
    cte_names = {
        entry["key"].lower() for node in nodes if "cte_map" in node for entry in node["cte_map"]["map"]
    }
    view_columns = {view: (*genes, *VALUE_COLUMNS) for view, genes in GENE_COLUMNS_BY_VIEW.items()}
    columns_by_table = {
        name: columns for name, columns in {**user_columns, **view_columns}.items() if name not in cte_names
    }
    restrictions = {id(node): Restriction() for node in nodes if _may_name_view(node)}
    for node in nodes:
        if node.get("type") == "SELECT_NODE" and not node["sample"] and _has_plain_joins(node["from_table"]):
            for scope, tables, conjunct in _iter_conditions(node, columns_by_table):
                for table in tables:
                    if id(table) in restrictions:
                        _apply_conjunct(restrictions[id(table)], table, conjunct, scope, parameters)
    return list(restrictions.values())


def _may_name_view(node: Node) -> bool:
    if node.get("type") == "TABLE_FUNCTION":  # A table macro takes a table's name as an argument.
        takes_table = syntax.get_function_name(node["function"]) not in ("range", "unnest", "generate_series")
        arguments = syntax.list_arguments(node["function"])
        name = (
            (syntax.get_column_name(arguments[0]) or syntax.get_literal_text(arguments[0]))
            if arguments
            else ""
        )
        return takes_table and (name is None or any(view in name.lower() for view in GENE_COLUMNS_BY_VIEW))
    return str(node.get("table_name")).lower() in GENE_COLUMNS_BY_VIEW


def _get_table_name(table: Node) -> str:
    """The name of a plain reference to a table, or an empty string."""
    is_plain = table["type"] == "BASE_TABLE" and len(table["qualified_name"]["path"]) == 1
    return (
        table["table_name"].lower()
        if is_plain and not (table["column_name_alias"] or table["sample"])
        else ""
    )


def _iter_joins(source: Node) -> Iterator[Node]:
    if source["type"] == "JOIN":
        yield source
        yield from _iter_joins(source["left"])
        yield from _iter_joins(source["right"])


def _list_tables(source: Node) -> list[Node]:
    return (
        _list_tables(source["left"]) + _list_tables(source["right"]) if source["type"] == "JOIN" else [source]
    )


def _list_visible_tables(source: Node) -> list[Node]:
    """As `_list_tables`, without the right side of a semi or anti join."""
    if source["type"] != "JOIN":
        return [source]
    right_tables = [] if source["join_type"] in ("SEMI", "ANTI") else _list_visible_tables(source["right"])
    return _list_visible_tables(source["left"]) + right_tables


def _has_plain_joins(source: Node) -> bool:
    return all(
        join["ref_type"] in ("REGULAR", "CROSS")
        and join["join_type"] in FILTERED_SIDES
        and not (join["sample"] or join["alias"])
        for join in _iter_joins(source)
    )


def _iter_conditions(
    select: Node, columns_by_table: Mapping[str, Sequence[str]]
) -> Iterator[tuple[Scope, list[Node], Node]]:
    """Each conjunct of a SELECT's WHERE, ON and USING clauses, with its scope and the tables that it filters."""
    joins = list(_iter_joins(select["from_table"]))
    merged_columns = {name.lower() for join in joins for name in join["using_columns"]}
    scope = Scope(_list_visible_tables(select["from_table"]), columns_by_table, merged_columns)
    for conjunct in syntax.split_conjuncts(select["where_clause"]):
        yield scope, scope.tables, conjunct
    for join in joins:
        sides = {side: _list_visible_tables(join[side]) for side in ("left", "right")}
        scope = Scope(sides["left"] + sides["right"], columns_by_table, merged_columns)
        filtered_tables = [table for side in FILTERED_SIDES[join["join_type"]] for table in sides[side]]
        for conjunct in [*syntax.split_conjuncts(join["condition"]), *_expand_using(join)]:
            yield scope, filtered_tables, conjunct


def _expand_using(join: Node) -> Iterator[Node]:
    """The equalities of a USING clause between two tables."""
    if _get_table_name(join["left"]) and _get_table_name(join["right"]):
        for name in join["using_columns"]:
            left, right = (
                {
                    "class": "COLUMN_REF",
                    "column_names": [join[side]["alias"] or join[side]["table_name"], name],
                }
                for side in ("left", "right")
            )
            yield {"class": "COMPARISON", "type": "COMPARE_EQUAL", "left": left, "right": right}


def _apply_conjunct(
    restriction: Restriction, view: Node, conjunct: Node, scope: Scope, parameters: Mapping[str, object]
) -> None:
    for column, comparison, operands in _iter_comparisons(conjunct):
        if scope.find_owner(column) is not view:
            continue
        name = str(syntax.get_column_name(column))
        constants = [_get_constant(operand, parameters) for operand in operands]
        if name == "score" and comparison in MIRRORED_COMPARISONS.values() and constants[0] is not None:
            restriction.min_score = max(restriction.min_score, _get_lower_bound(comparison, constants[0]))
        elif name in GENE_COLUMNS_BY_VIEW[_get_table_name(view)]:
            if comparison in ("COMPARE_EQUAL", "COMPARE_IN") and None not in constants:
                restriction.domains[name] = _create_constant_domain(constants)
            elif comparison == "COMPARE_EQUAL" and (domain := _find_domain(operands[0], scope, parameters)):
                restriction.domains.setdefault(name, domain)


def _iter_comparisons(node: Node) -> Iterator[tuple[Node, str, list[Node]]]:
    """A comparison as (operand, comparison, other operands), once for each operand that could be the column."""
    if node["class"] == "COMPARISON":
        yield node["left"], node["type"], [node["right"]]
        yield node["right"], MIRRORED_COMPARISONS.get(node["type"], ""), [node["left"]]
    elif node["type"] == "COMPARE_BETWEEN":
        yield node["input"], "COMPARE_GREATERTHANOREQUALTO", [node["lower"]]
    elif node["type"] == "COMPARE_IN":
        yield node["children"][0], "COMPARE_IN", node["children"][1:]


def _get_constant(node: Node, parameters: Mapping[str, object]) -> str | None:
    if node["class"] != "PARAMETER":
        return syntax.get_literal_text(node)
    value = parameters.get(node["identifier"])
    return str(value) if type(value) in (str, int, float) else None


def _get_lower_bound(comparison: str, constant: str) -> float:
    try:
        bound = float(constant)
    except ValueError:
        return 0.0
    if bound == 0 and comparison == "COMPARE_GREATERTHAN":
        return 0.5 / SCORE_SCALE
    # The margin covers a literal that DuckDB rounds differently.
    return bound * (1 - 1e-9) if 0 < bound <= 1 else 0.0


def _create_constant_domain(constants: Sequence[object], wrapper: str = "{}") -> Domain:
    return Domain(f"unnest([{', '.join(map(quote_literal, constants))}]) AS _(name)", "name", wrapper)


def _find_domain(node: Node, scope: Scope, parameters: Mapping[str, object]) -> Domain | None:
    """The domain of a constant or of a user's column, each within any of NAME_FUNCTIONS."""
    wrapper = "{}"
    while (function := syntax.get_function_name(node)) in NAME_FUNCTIONS and len(node["arguments"]) == 1:
        wrapper = wrapper.format(f"{function}({{}})")
        [node] = syntax.list_arguments(node)
    if (constant := _get_constant(node, parameters)) is not None:
        return _create_constant_domain([constant], wrapper)
    owner = scope.find_owner(node)
    if owner is None or _get_table_name(owner) in GENE_COLUMNS_BY_VIEW:
        return None
    return Domain(
        quote_identifier(owner["table_name"]), quote_identifier(node["column_names"][-1]), wrapper, id(owner)
    )
