"""A user's condition on pairs: validated, with names resolved, and independent of the order of the two genes."""

from collections.abc import Iterator
from dataclasses import dataclass

import duckdb

from digenic_db._io import quote_literal
from digenic_db._query import syntax
from digenic_db._query.gene_names import require_genes
from digenic_db._query.syntax import Node
from digenic_db._query.views import VALUE_COLUMNS
from digenic_db.errors import QueryError

TEMPLATE = "SELECT 1 WHERE "
GENE_COLUMNS = frozenset({"gene_a", "gene_b"})
CHROMOSOME_COLUMNS = frozenset({"chromosome_a", "chromosome_b"})
SIDED_COLUMNS = GENE_COLUMNS | CHROMOSOME_COLUMNS
CATEGORY_COLUMNS = frozenset({"reason", "link_type"})
EQUALITY_TYPES = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_DISTINCT_FROM", "COMPARE_NOT_DISTINCT_FROM")
NEGATING_TYPES = ("OPERATOR_NOT", "COMPARE_NOTEQUAL", "COMPARE_DISTINCT_FROM", "COMPARE_NOT_IN")


@dataclass(frozen=True)
class Predicate:
    """A pair matches if it meets `symmetric`, `in_either_order` in one order, and `in_both_orders` in both."""

    symmetric: str
    in_either_order: str | None = None
    in_both_orders: str | None = None
    columns: frozenset[str] = frozenset()
    needs_public_views: bool = False
    may_match_zero: bool = True  # Whether a pair that scores 0 can match.
    required_gene: str | None = None  # A gene that every matching pair holds.


def parse_predicate(connection: duckdb.DuckDBPyConnection, text: str) -> Predicate:
    """Parse and check a SQL condition on the columns of a pair."""
    tree = syntax.parse_select(connection, f"{TEMPLATE}({text}\n)")
    # Without the parentheses, an unbalanced text such as `a) UNION (b` does not parse.
    syntax.parse_select(connection, TEMPLATE + text)
    condition = tree["where_clause"]
    for column, literals in _iter_compared_literals(condition):
        _normalize_literals(connection, column, literals)

    def format_conjuncts(conjuncts: list[Node]) -> str:
        selects = [
            syntax.format_select(connection, tree | {"where_clause": conjunct}) for conjunct in conjuncts
        ]
        return " AND ".join(f"({select.removeprefix(TEMPLATE)})" for select in selects)

    def may_match_zero(node: Node) -> bool:
        if node["class"] == "CONJUNCTION":
            return (all if node["type"] == "CONJUNCTION_AND" else any)(map(may_match_zero, node["children"]))
        return not _depends_only_on_values(node) or _matches_zero(connection, format_conjuncts([node]))

    symmetric, in_either_order, in_both_orders = _classify_conjuncts(syntax.split_conjuncts(condition))
    functions = syntax.collect_function_names(condition)
    return Predicate(
        symmetric=format_conjuncts(symmetric) or "true",
        in_either_order=format_conjuncts(in_either_order) or None,
        in_both_orders=format_conjuncts(in_both_orders) or None,
        columns=frozenset(syntax.collect_column_names(condition)),
        needs_public_views=_has_subquery(condition) or bool(functions & {"resolve_gene", "get_pair_score"}),
        may_match_zero=may_match_zero(condition),
        required_gene=next(_iter_required_genes(in_either_order), None),
    )


def _classify_conjuncts(conjuncts: list[Node]) -> tuple[list[Node], list[Node], list[Node]]:
    """Split into the conjuncts that name no side, that must hold in one order, and that must hold in both.

    An exclusion such as `gene_a != 'X'` applies to both orders, unless it names one side and another
    conjunct fixes the order, as in `gene_a = 'X' AND gene_b != 'Y'`.
    """
    symmetric, inclusions, one_sided_exclusions, two_sided_exclusions = [], [], [], []
    for conjunct in conjuncts:
        references = list(_iter_sided_references(conjunct))
        if not references:
            symmetric.append(conjunct)
        elif not all(is_negated for _, is_negated in references):
            inclusions.append(conjunct)
        elif len({column[-1] for column, _ in references}) == 1:
            one_sided_exclusions.append(conjunct)
        else:
            two_sided_exclusions.append(conjunct)
    if any(len({column[-1] for column, _ in _iter_sided_references(node)}) == 1 for node in inclusions):
        return symmetric, inclusions + one_sided_exclusions, two_sided_exclusions
    return symmetric, inclusions, one_sided_exclusions + two_sided_exclusions


def _iter_sided_references(tree: object, is_negated: bool = False) -> Iterator[tuple[str, bool]]:
    """Each reference to one of SIDED_COLUMNS, and whether it is under an odd number of negations."""
    if isinstance(tree, dict):
        if (column := syntax.get_column_name(tree)) in SIDED_COLUMNS:
            yield str(column), is_negated
        is_not_like = (syntax.get_function_name(tree) or "").startswith("!~")
        is_negated ^= tree.get("type") in NEGATING_TYPES or is_not_like
        tree = list(tree.values())
    for child in tree if isinstance(tree, list) else ():
        yield from _iter_sided_references(child, is_negated)


def _iter_compared_literals(condition: Node) -> Iterator[tuple[str, list[Node]]]:
    """Each column that is compared with literals by =, != or IN, with those literals."""
    for node in syntax.iter_nodes(condition):
        if node.get("type") in EQUALITY_TYPES:
            operands = [node["left"], node["right"]]
        elif node.get("type") in ("COMPARE_IN", "COMPARE_NOT_IN"):
            operands = node["children"]
        elif syntax.get_function_name(node) == "contains":  # `column IN [...]`
            container, item = syntax.list_arguments(node)
            is_list = syntax.get_function_name(container) == "list_value"
            operands = [item, *syntax.list_arguments(container)] if is_list else []
        else:
            continue
        literals = [operand for operand in operands if syntax.get_literal_text(operand) is not None]
        column = next(filter(None, map(syntax.get_column_name, operands)), None)
        if column and literals:
            yield column, literals


def _normalize_literals(connection: duckdb.DuckDBPyConnection, column: str, literals: list[Node]) -> None:
    """Replace each literal by the column's own spelling. One that the column never holds is an error."""
    texts = [str(syntax.get_literal_text(literal)) for literal in literals]
    if column in GENE_COLUMNS:
        values = require_genes(connection, texts)
    elif column in CHROMOSOME_COLUMNS:
        values = [normalize_chromosome(text) for text in texts]
    elif column in CATEGORY_COLUMNS:
        values = _match_categories(connection, column, texts)
    else:
        return
    for literal, value in zip(literals, values, strict=True):
        literal["literal"] = {"kind": "STRING", "text": value}


def normalize_chromosome(name: str) -> str:
    """A chromosome's name as the gene table spells it."""
    from digenic_db._genomics import CHROMOSOMES, get_chromosome_code

    if (code := get_chromosome_code(name)) < 0:
        raise QueryError(f"{name!r} is not a chromosome. Give 1 to 22, X, Y or M.")
    return CHROMOSOMES[code]


def _match_categories(connection: duckdb.DuckDBPyConnection, column: str, texts: list[str]) -> list[str]:
    rows = connection.execute(
        f"SELECT DISTINCT {column} FROM _high WHERE {column} NOT NULL ORDER BY 1"
    ).fetchall()
    categories = {value.lower(): value for (value,) in rows}
    for text in texts:
        if text.lower() not in categories:
            choices = (
                f"Its values: {', '.join(categories.values())}." if categories else "This release has none."
            )
            raise QueryError(f"No pair has the {column} {quote_literal(text)}. {choices}")
    return [categories[text.lower()] for text in texts]


def _has_subquery(tree: Node) -> bool:
    return any(node.get("class") == "SUBQUERY" for node in syntax.iter_nodes(tree))


def _depends_only_on_values(node: Node) -> bool:
    """Whether an expression is the same for every pair that scores 0."""
    is_random = bool(
        syntax.collect_function_names(node) & {"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid"}
    )
    has_other_inputs = any(
        child.get("class") in ("STAR", "POSITIONAL_REFERENCE") for child in syntax.iter_nodes(node)
    )
    value_columns = set(VALUE_COLUMNS.split(", "))
    return syntax.collect_column_names(node) <= value_columns and not (
        is_random or has_other_inputs or _has_subquery(node)
    )


def _matches_zero(connection: duckdb.DuckDBPyConnection, condition: str) -> bool:
    zero_row = f"(VALUES (0::DOUBLE, NULL::VARCHAR, NULL::VARCHAR)) AS _({VALUE_COLUMNS})"
    try:
        return bool(connection.execute(f"FROM {zero_row} WHERE {condition}").fetchall())
    except duckdb.Error:  # The query itself reports it, or defines the function that is missing here.
        return True


def _iter_required_genes(conjuncts: list[Node]) -> Iterator[str]:
    for conjunct in conjuncts:
        if conjunct["type"] == "COMPARE_EQUAL":
            operands = conjunct["left"], conjunct["right"]
            if GENE_COLUMNS.intersection(map(syntax.get_column_name, operands)):
                yield from filter(None, map(syntax.get_literal_text, operands))
