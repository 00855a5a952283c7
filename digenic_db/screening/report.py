"""A screen's result as one self-contained page, and as a view that another page can include."""

import datetime
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import jinja2
import pandas as pd
from markupsafe import Markup

from digenic_db._io import INPUTS_KEY, PathLike, check_outputs, stage_file
from digenic_db.errors import InputError
from digenic_db.network import ASSET_LOADER, Network, render_viewer
from digenic_db.screening.grouping import group_pairs, is_published
from digenic_db.screening.reanalysis import PREVIOUSLY_LISTED_STEP
from digenic_db.screening.results import NOT_CHECKED, Screening

type Record = dict[str, Any]

MAX_SAMPLES = 50
MAX_PAIRS = 10_000  # In the whole page, divided equally among the samples.
MAX_DETAILED_PAIRS = 200  # For each sample. Later pairs get one line each.
NETWORK_PAIRS = 30
GNOMAD_DATASETS = {"GRCh37": "gnomad_r2_1", "GRCh38": "gnomad_r4"}
SMALL_VARIANT = re.compile(r"(?:chr)?(\w+):(\d+) ([ACGT]+)>([ACGT]+)")
DISEASE_ADDRESSES = {"OMIM": "https://omim.org/entry/", "ORPHA": "https://www.orpha.net/en/disease/detail/"}
PMID_LIST = re.compile(r"(PubMed )(\d+(?:[;,] ?\d+)*)")
REFERENCE_PHRASES = {
    "^source: ": "in ",
    "; disease: ": ", for ",
    "; confidence: ": ", with confidence ",
    r"\bpmids?: ": "PubMed ",
    "^listed$": "",
}


@dataclass(frozen=True)
class ReviewMark:
    """A reviewer's mark on one candidate."""

    starred: bool = False
    note: str = ""


def get_candidate_id(sample_label: str, *genes: str) -> str:
    """Return the `data-candidate` id of a gene or a pair, such as `child/BBS1/BBS10`."""
    return "/".join([sample_label, *genes])


def write_report(result: Screening, path: PathLike, marks: Mapping[str, ReviewMark] | None = None) -> None:
    """Write `render_report` to `path`."""
    check_outputs([path], result.pairs.attrs.get(INPUTS_KEY, ()))
    text = render_report(result, marks)
    with stage_file(path) as staged_path:
        staged_path.write_text(text, encoding="utf-8")


def render_report(result: Screening, marks: Mapping[str, ReviewMark] | None = None) -> str:
    """Return a self-contained HTML page: the verdicts, genes, pairs, network, counts and settings.

    `marks` are shown on the candidates whose `data-candidate` id is their key.
    """
    return _load_template("report.html").render(
        labels=list(_split_by_sample(result.verdicts)),
        settings=result.settings,
        date=datetime.date.today(),
        case_view=render_case_view(result, marks),
    )


def render_case_view(result: Screening, marks: Mapping[str, ReviewMark] | None = None) -> Markup:
    """Return the report's content, with its own style and script, to stand once in a page."""
    if len(result.verdicts) > MAX_SAMPLES:
        raise InputError(
            f"A report holds at most {MAX_SAMPLES} samples, but the result has {len(result.verdicts):,}. "
            "Choose some with `samples`, or split the sheet of `cases`."
        )
    text = _load_template("case_view.html").render(
        samples=_build_sample_views(result),
        settings=result.settings,
        warnings=result.warnings,
        failures=result.failures,
        marks=marks or {},
        is_known_checked=not (result.pairs["known"] == NOT_CHECKED).any(),
        viewer=_render_network(result.pairs),
    )
    return Markup(text)


def _build_sample_views(result: Screening) -> list[Record]:
    tables = {
        name: _split_by_sample(getattr(result, name))
        for name in ("genes", "pairs", "variants", "counts", "why")
    }
    views = []
    for label, [verdict] in _split_by_sample(result.verdicts).items():
        genes, pairs, variants, counts, why = (records.get(label, []) for records in tables.values())
        site_counts = tables["counts"].get(_get_label(verdict | {"sample": ""}), [])
        case_prefix = f"{verdict['case']}: " if "case" in verdict else ""
        variants_by_gene: dict[str, list[Record]] = {}
        for variant in variants:
            variants_by_gene.setdefault(variant["gene"], []).append(variant)
        views.append(
            {
                "label": label,
                "verdict": verdict,
                "genes": genes,
                **_divide_pairs(pairs, MAX_PAIRS // len(result.verdicts)),
                "variants": variants_by_gene,
                "counts": site_counts + counts,
                "seen_count": sum(row["count"] for row in counts if row["step"] == PREVIOUSLY_LISTED_STEP),
                "total_count": sum(row["count"] for row in counts if row["step"] == "gene pairs"),
                "why": why,
                "build": result.settings.get(f"{case_prefix}build"),
                "terms": result.settings.get(f"{case_prefix}HPO terms"),
                "excluded_terms": result.settings.get(f"{case_prefix}excluded HPO terms"),
            }
        )
    return views


def _divide_pairs(pairs: list[Record], max_count: int) -> Record:
    """Divide one sample's pairs among the sections of the page."""
    published = list(filter(is_published, pairs))
    others = [pair for pair in pairs if not is_published(pair)]
    detailed, brief = others[:MAX_DETAILED_PAIRS], others[MAX_DETAILED_PAIRS:max_count]
    return {
        "published": published,
        "groups": group_pairs([pair for pair in detailed if pair["segregation"] != "against"]),
        "opposed_groups": group_pairs([pair for pair in detailed if pair["segregation"] == "against"]),
        "brief_pairs": brief,
        "listed_count": len(pairs),
        "omitted_count": len(others) - len(detailed) - len(brief),
    }


def _split_by_sample(table: pd.DataFrame) -> dict[str, list[Record]]:
    """Return the rows by `_get_label`, with None for a missing value."""
    records: dict[str, list[Record]] = {}
    for record in table.astype(object).where(table.notna(), None).to_dict("records"):
        records.setdefault(_get_label(record), []).append(record)
    return records


def _get_label(record: Record) -> str:
    return f"{record['case']}/{record['sample']}" if "case" in record else record["sample"]


def _render_network(pairs: pd.DataFrame) -> Markup | None:
    edges = pairs.loc[
        pairs["rank"] <= NETWORK_PAIRS, ["gene_a", "gene_b", "score", "link_type"]
    ].drop_duplicates()
    if edges.empty:
        return None
    nodes = pd.DataFrame({"gene": sorted({*edges["gene_a"], *edges["gene_b"]})}, dtype=str)
    return render_viewer(Network(nodes, edges.reset_index(drop=True)))


def _format_link(address: str, text: object) -> Markup:
    return Markup('<a href="{}" target="_blank" rel="noreferrer noopener">{}</a>').format(address, text)


def _link_gene(gene: str) -> Markup:
    return _format_link(f"https://www.genenames.org/tools/search/#!/?query={quote(gene)}", gene)


def _link_disease(name: str, disease_id: str) -> Markup | str:
    database, _, number = disease_id.partition(":")
    return _format_link(DISEASE_ADDRESSES[database] + number, name) if database in DISEASE_ADDRESSES else name


def _link_variant(variant: str, build: str | None) -> Markup | str:
    """Link a small variant to gnomAD, if the genome build is known."""
    if (match := SMALL_VARIANT.fullmatch(variant)) is None or build not in GNOMAD_DATASETS:
        return variant
    address = f"https://gnomad.broadinstitute.org/variant/{'-'.join(match.groups())}?dataset={GNOMAD_DATASETS[build]}"
    return _format_link(address, variant)


def _format_reference(reference: str) -> Markup:
    """Return the column `known` as a phrase, with a link for each PubMed id."""
    for label, phrase in REFERENCE_PHRASES.items():
        reference = re.sub(label, phrase, reference, flags=re.IGNORECASE)
    parts: list[str] = []
    for index, part in enumerate(PMID_LIST.split(reference)):
        if index % 3 < 2:
            parts.append(part)
        else:
            links = [
                _format_link(f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/", pmid)
                for pmid in re.findall(r"\d+", part)
            ]
            parts.append(Markup(", ").join(links))
    return Markup("").join(parts)


@functools.cache
def _load_template(name: str) -> jinja2.Template:
    loaders = [
        jinja2.PackageLoader("digenic_db.screening"),
        ASSET_LOADER,
    ]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "link_gene": _link_gene,
        "link_disease": _link_disease,
        "link_variant": _link_variant,
        "format_reference": _format_reference,
    }
    environment.globals |= {"get_candidate_id": get_candidate_id, "network_pair_count": NETWORK_PAIRS}
    return environment.get_template(name)
