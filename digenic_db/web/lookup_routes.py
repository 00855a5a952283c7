"""The pages and downloads for a gene, a pair, a list of genes and a disease."""

from typing import Annotated, Literal

import pandas as pd
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from digenic_db import enrichment
from digenic_db._io import read_list, write
from digenic_db._query import GROUP_DESCRIPTIONS
from digenic_db._storage import HIGH_SCORE
from digenic_db.errors import InputError
from digenic_db.network import build_network, render_viewer, write_network
from digenic_db.web.responses import DatabaseDependency, TableFormat, render_template, send_file
from digenic_db.web.search import WORD_PATTERN, Completion

router = APIRouter()

DEFAULT_TOP = 20
MAX_TOP = 500
MAX_LISTED_PAIRS = 50
MAX_LIST_GENES = 3000
GENE_SET_NAME = "genes"

Top = Annotated[int, Query(ge=1, le=MAX_TOP)]


def _select_genes(db: DatabaseDependency, names: str = "", term: str = "") -> list[str]:
    """The genes of a pasted list, or of a disease. The text is never taken for a path."""
    genes = sorted(db.select_genes(disease=term) or ()) if term else read_list(WORD_PATTERN.findall(names))
    if not 1 <= len(genes) <= MAX_LIST_GENES:
        raise InputError(f"A list must hold from 1 to {MAX_LIST_GENES:,} genes, got {len(genes):,}.")
    return genes


GenesDependency = Annotated[list[str], Depends(_select_genes)]


@router.get("/")
def show_home(request: Request) -> Response:
    return render_template(request, "home.html")


@router.get("/search")
def redirect_search(request: Request, q: str = "") -> Response:
    return RedirectResponse(request.app.state.search_index.find_address(q), 303)


@router.get("/completions")
def complete_search(request: Request, q: str = "") -> list[Completion]:
    return request.app.state.search_index.complete_text(q)


@router.get("/gene/{name}")
def show_gene(request: Request, db: DatabaseDependency, name: str, top: Top = DEFAULT_TOP) -> Response:
    symbol = db.resolve(name)
    columns, records, _ = db.partners_rows(symbol, top).head(top)
    partners = [dict(zip(columns, record, strict=True)) for record in records]
    return render_template(
        request,
        "gene.html",
        gene=_describe_gene(db, symbol),
        notes=_list_notes(db, [name]),
        partners=partners,
        top=top,
        max_top=MAX_TOP,
        descriptions=request.app.state.search_index.descriptions,
    )


@router.get("/gene/{name}/partners.{format}")
def download_partners(
    db: DatabaseDependency, name: str, format: TableFormat, top: Top = DEFAULT_TOP
) -> Response:
    return send_file(
        f"{db.resolve(name)}-partners.{format}", lambda path: write(db.partners_rows(name, top), path)
    )


@router.get("/pair/{name_a}/{name_b}")
def show_pair(request: Request, db: DatabaseDependency, name_a: str, name_b: str) -> Response:
    explanation = db.explain(name_a, name_b)
    symbols = explanation.gene_a, explanation.gene_b
    known_pairs = request.app.state.search_index.known_pairs
    publication = None
    if known_pairs is not None:
        publication = known_pairs.loc[symbols].dropna().to_dict() if symbols in known_pairs.index else {}
    return render_template(
        request,
        "pair.html",
        explanation=explanation,
        group_descriptions=GROUP_DESCRIPTIONS,
        genes=[_describe_gene(db, symbol) for symbol in symbols],
        notes=_list_notes(db, [name_a, name_b]),
        publication=publication,
    )


@router.get("/pair/{name_a}/{name_b}/explanation.{format}")
def download_explanation(
    db: DatabaseDependency, name_a: str, name_b: str, format: TableFormat | Literal["png", "svg"]
) -> Response:
    explanation = db.explain(name_a, name_b)
    file_name = f"{explanation.gene_a}-{explanation.gene_b}.{format}"
    return send_file(
        file_name,
        explanation.plot if format in ("png", "svg") else lambda path: write(explanation.features, path),
    )


@router.get("/genes")
@router.get("/disease")
def show_gene_list(
    request: Request,
    db: DatabaseDependency,
    genes: GenesDependency,
    term: str = "",
    threshold: float = HIGH_SCORE,
) -> Response:
    symbols = db.resolve_list(genes)
    query = {"term": term} if term else {"names": ",".join(symbols)}
    return render_template(
        request,
        "gene_list.html",
        term=term,
        genes=symbols,
        notes=_list_notes(db, genes),
        query=query,
        threshold=threshold,
    )


@router.get("/fragments/network")
def show_network(db: DatabaseDependency, genes: GenesDependency, threshold: float = HIGH_SCORE) -> Response:
    return HTMLResponse(render_viewer(build_network(db, genes, threshold=threshold)))


@router.get("/fragments/pairs")
def show_pairs(
    request: Request, db: DatabaseDependency, genes: GenesDependency, threshold: float = HIGH_SCORE
) -> Response:
    columns, records, pair_count = db.query_rows(f"score >= {threshold}", among=genes).head(MAX_LISTED_PAIRS)
    pairs = [dict(zip(columns, record, strict=True)) for record in records]
    return render_template(request, "pairs_fragment.html", pairs=pairs, pair_count=pair_count)


@router.get("/fragments/enrichment")
def show_enrichment(
    request: Request, db: DatabaseDependency, genes: GenesDependency, threshold: float = HIGH_SCORE
) -> Response:
    [result] = _test_enrichment(db, genes, threshold).to_dict("records")
    return render_template(request, "enrichment_fragment.html", result=result, threshold=threshold)


@router.get("/network.{format}")
def download_network(
    db: DatabaseDependency,
    genes: GenesDependency,
    format: TableFormat | Literal["graphml", "html", "svg"],
    threshold: float = HIGH_SCORE,
) -> Response:
    return send_file(
        f"network.{format}", lambda path: write_network(build_network(db, genes, threshold=threshold), path)
    )


@router.get("/enrichment.{format}")
def download_enrichment(
    db: DatabaseDependency, genes: GenesDependency, format: TableFormat, threshold: float = HIGH_SCORE
) -> Response:
    return send_file(f"enrichment.{format}", lambda path: write(_test_enrichment(db, genes, threshold), path))


def _test_enrichment(db: DatabaseDependency, genes: list[str], threshold: float) -> pd.DataFrame:
    return enrichment.enrich(db, {GENE_SET_NAME: genes}, threshold=threshold)


def _describe_gene(db: DatabaseDependency, symbol: str) -> dict[str, object]:
    return dict(db.genes.iloc[db.id_by_symbol[symbol]].dropna())


def _list_notes(db: DatabaseDependency, names: list[str]) -> list[str]:
    other_names = [name for name in names if name not in db.id_by_symbol]
    return (
        [resolution.note for resolution in db.resolve_all(other_names).values() if resolution.note]
        if other_names
        else []
    )
