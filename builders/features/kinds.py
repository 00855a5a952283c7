"""The kinds of feature, in SQL: how a declared view is prepared, and how a list of pairs gets its values.

Weights and vectors are rounded to multiples of 1/2048. Their products then sum exactly in float32, in any
order, so that SQL and the matrix routines in tiles.py agree to the last bit.
"""

from dataclasses import dataclass

QUANTIZATION_SCALE = 2048


def _quantize_sql(expression: str) -> str:
    return f"round({expression} * {QUANTIZATION_SCALE}) / {QUANTIZATION_SCALE}"


@dataclass(frozen=True)
class FeatureKind:
    """`prepare_sql` reads {view} and yields rows keyed by gene_id, which `pairs_sql` reads as {table}.

    `pairs_sql` yields (id_a, id_b, value) for the rows of `requested`. A pair that it omits is 0 if both
    genes are in the table, and otherwise unknown.
    """

    prepare_sql: str
    pairs_sql: str


_DIRECTED_EDGES = """
    SELECT unnest([a.gene_id, b.gene_id]) AS gene_id, unnest([b.gene_id, a.gene_id]) AS term{columns}
    FROM {{view}} JOIN gene_ids AS a ON a.gene = gene_a JOIN gene_ids AS b ON b.gene = gene_b"""

_TERM_INDEX = "(dense_rank() OVER (ORDER BY term) - 1)::INTEGER AS term"

# OFFSET 0 keeps the optimiser from joining the profile to itself first, which would visit every pair.
_SHARED_TERMS = """
    (SELECT id_a, id_b, first.* FROM requested JOIN {table} AS first ON gene_id = id_a OFFSET 0) AS a
    JOIN {table} AS b ON b.gene_id = id_b AND b.term = a.term GROUP BY id_a, id_b"""

_VECTOR_KIND = FeatureKind(
    f"""
    SELECT gene_id, [{_quantize_sql("x / length")} FOR x IN vector]::FLOAT[] AS vector FROM (
        SELECT gene_id, vector, sqrt(list_sum([x * x FOR x IN vector])) AS length
        FROM {{view}} JOIN gene_ids USING (gene)
    ) WHERE length > 0""",
    """
    SELECT id_a, id_b, max(list_dot_product(a.vector, b.vector))
    FROM requested JOIN {table} AS a ON a.gene_id = id_a JOIN {table} AS b ON b.gene_id = id_b GROUP BY id_a, id_b""",
)

KINDS = {
    "edge": FeatureKind(
        _DIRECTED_EDGES.format(columns=", weight::FLOAT AS weight"),
        "SELECT id_a, id_b, weight FROM requested JOIN {table} ON gene_id = id_a AND term = id_b",
    ),
    "cosine": FeatureKind(
        f"""
        SELECT gene_id, {_TERM_INDEX}, weight FROM (
            SELECT gene_id, term,
                ({_quantize_sql("weight / sqrt(sum(weight * weight) OVER (PARTITION BY gene))")})::FLOAT
                    AS weight
            FROM (FROM {{view}} WHERE weight > 0) JOIN gene_ids USING (gene)
        ) WHERE weight > 0""",
        f"SELECT id_a, id_b, sum(a.weight * b.weight) FROM {_SHARED_TERMS}",
    ),
    "jaccard": FeatureKind(
        f"""
        SELECT gene_id, {_TERM_INDEX}, count(*) OVER (PARTITION BY gene_id)::INTEGER AS size
        FROM (SELECT DISTINCT gene, term FROM {{view}}) JOIN gene_ids USING (gene)""",
        f"SELECT id_a, id_b, count(*) / (min(a.size + b.size) - count(*)) FROM {_SHARED_TERMS}",
    ),
    "embedding": _VECTOR_KIND,
    "best_match": _VECTOR_KIND,  # With several vectors per gene.
    "distance": FeatureKind(
        f"""
        WITH edges AS ({_DIRECTED_EDGES.format(columns="")}), adjacency AS (
            SELECT gene_id, list(term ORDER BY term) AS neighbours,
                bitstring_agg(term, 0, {{last_id}}) AS bits
            FROM edges GROUP BY gene_id
        ), reachable AS (
            SELECT edges.gene_id, bit_or(bits) AS two_steps
            FROM edges JOIN adjacency ON adjacency.gene_id = term GROUP BY edges.gene_id
        )
        SELECT gene_id, neighbours, two_steps FROM adjacency JOIN reachable USING (gene_id)""",
        """
        SELECT id_a, id_b, CASE
            WHEN list_contains(a.neighbours, id_b) THEN 1
            WHEN get_bit(a.two_steps, id_b) THEN 1 / 2
            WHEN list_max([get_bit(a.two_steps, neighbour) FOR neighbour IN b.neighbours]) THEN 1 / 3
        END
        FROM requested JOIN {table} AS a ON a.gene_id = id_a JOIN {table} AS b ON b.gene_id = id_b""",
    ),
    "gene": FeatureKind(
        "SELECT gene_id, value::FLOAT AS value FROM {view} JOIN gene_ids USING (gene) WHERE value IS NOT NULL",
        pairs_sql="",  # `pair_features` takes the minimum and the maximum of the two values.
    ),
}
