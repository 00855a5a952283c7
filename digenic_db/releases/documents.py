"""The documents that let a release be used without this package."""

from pathlib import Path

from digenic_db._query import define_file_views, define_public_views
from digenic_db._storage import Release, get_project_path
from digenic_db._version import __version__

PROJECT_DOCUMENTS = ("DATA_TERMS.md", "CITATION.cff")
SCORE_MEANING = (
    "A rank among all pairs: 0.5 is the top 1%, 0.9 the top 0.11% and 0.99 the top 0.01%. It is not the "
    "probability that a disease is digenic, nor ACMG evidence."
)
STANDALONE_MACROS = """
CREATE OR REPLACE VIEW gene_names AS FROM _gene_names;
CREATE OR REPLACE MACRO resolve_gene(name) AS (
    SELECT _names.gene FROM _gene_names AS _names(_key, gene, _kind, _detail) WHERE _key = gene_key(name)
);
"""
README = """# digenic-db release {name}

Digenic disease scores for all {pair_count:,} pairs of {gene_count:,} human genes.

**Score.** {score}

**Pairs that score zero are omitted from the files.** A pair of two genes in `genes.parquet` that is in neither
score file scores 0. A gene that is not in `genes.parquet` has no scores: they are unknown, not 0.

## Querying with DuckDB

In this directory, with the plain `duckdb` client:

    duckdb -init views.sql
    SELECT * FROM partners WHERE gene = resolve_gene('CX26') AND score >= 0.9 ORDER BY score DESC;

`views.sql` gives gene symbols and supplies the zeros. It defines `scores` (each pair once, with
`gene_a < gene_b`), `partners` (each pair both ways), `genes`, `resolve_gene(name)` and
`find_gene_pairs(TABLE, min_score := 0.5)`.

## Files

| File | Holds |
|---|---|
| `scores/high.parquet` | `id_a`, `id_b` and `score` for the pairs from 0.5, with `id_a < id_b` |
| `scores/low.parquet` | The same for the other pairs above zero |
| `genes.parquet` | Each `gene_id`, with its `symbol`, ids and positions |
| `gene_names.parquet` | Every name and id of a gene, in upper case, as `key` |
| `manifest.json` | The sources, their versions and licences, and each file's SHA-256 |

To use it with digenic-db, run `digenic-db release install` on the packed file.

## Terms and citation

`DATA_TERMS.md` has the terms of use. Cite {citation}; see `CITATION.cff`.
"""


def list_release_facts(release: Release) -> dict[str, str]:
    """What anyone who is handed the scores needs to know."""
    author = release.manifest.get("scores_by")
    sources = release.manifest.get("sources", {})
    return {
        "release": release.name,
        "scores_by": author or "digenic-db",
        "score": f"Imported from {author}, on their own scale." if author else SCORE_MEANING,
        "citation": f"{author}"
        if author
        else f"digenic-db {__version__}, release {release.name}, with OLIDA, DIDA and the sources",
        "terms": get_project_path("DATA_TERMS.md").read_text(encoding="utf-8"),
        **{f"link_type: {name}": meaning for name, meaning in release.manifest.get("link_types", {}).items()},
        **{
            f"source: {name}": f"{entry.get('version')}; {entry.get('licence')}"
            for name, entry in sources.items()
        },
    }


def build_release_documents(release: Release) -> dict[str, str]:
    """The text of each document of a packed release, by file name."""
    facts = list_release_facts(release)
    readme = README.format(
        name=release.name,
        pair_count=release.manifest["pairs"],
        gene_count=release.gene_count,
        score=facts["score"],
        citation=facts["citation"],
    )
    header = "-- Run in this directory: duckdb -init views.sql\n"
    views = header + define_file_views(release, Path()) + define_public_views() + STANDALONE_MACROS
    copies = {name: get_project_path(name).read_text(encoding="utf-8") for name in PROJECT_DOCUMENTS}
    return {"README.md": readme, "views.sql": views, **copies}
