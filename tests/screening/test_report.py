import io

import pandas as pd
import pytest

from digenic_db.screening import ReviewMark, build_terminal_table, report, write_report
from tests import synthetic_release
from tests._variants.inputs import format_record, write_ped, write_vcf
from tests.browser import open_html_file

CLUSTERED = [gene for cluster in synthetic_release.CLUSTERS for gene in cluster]
GENES = [*CLUSTERED, *(f"GENE{number}" for number in range(1, 15))]
MARKUP = "<img/src=x/onerror=boom()>"


def test_command_and_report(cli, tmp_path):
    records = [
        format_record(gene, "0/1", *("0/0", "0/1")[:: (-1) ** index])
        for index, gene in enumerate(CLUSTERED[:8])
    ]
    path = write_vcf(tmp_path, records, (MARKUP, "dad", "mum"))
    ped = write_ped(tmp_path, f"F {MARKUP} dad mum 1 2", "F dad 0 0 1 1", "F mum 0 0 2 1", "F aunt 0 0 2 1")
    options = ["--top", 20, "--why", "TTN", "--report", "r.html", "--variants", "v.csv"]
    completed = cli("screen", path, "--ped", ped, *options, cwd=tmp_path)
    pairs = pd.read_csv(io.StringIO(completed.stdout), sep="\t")
    assert len(pairs) == 20 and len(pd.read_csv(tmp_path / "v.csv")) == 8
    assert "28 gene pairs" in completed.stderr and "TTN: the file has no variant" in completed.stderr
    with open_html_file(tmp_path / "r.html") as page:
        assert page.inner_text(".summary").startswith(f"{MARKUP}: none.")
        assert "aunt" in page.inner_text(".warnings")
        assert "from mother" in page.inner_text(".pairs")
        assert "--top 20" in page.inner_text(".settings") and "max_af 0.01" in page.inner_text(".settings")
        assert page.locator(".pairs [data-candidate]").count() == 20
        page.locator(".pairs th:nth-child(4)").first.click()
        cells = page.locator(".pairs").first.locator("tbody tr:first-child td:nth-child(4)")
        scores = list(map(float, cells.all_inner_texts()))
        assert len(scores) > 2 and scores == sorted(scores)
        assert page.locator("a[href*='gnomad.broadinstitute.org/variant/']").count() == 8
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.emulate_media(media="print")
        assert page.pdf().startswith(b"%PDF")


def test_search_finds_every_listed_pair_of_a_gene(db, tmp_path):
    known = pd.DataFrame({"gene_a": ["BBS1"], "gene_b": ["GJB2"], "pmids": ["123; 456"]})
    result = db.screen(GENES, top=None, known=known)
    marks = {"sample/BBS1/GJB2": ReviewMark(True, MARKUP)}
    write_report(result, tmp_path / "r.html", marks)
    with open_html_file(tmp_path / "r.html") as page:
        assert "435 of 435 pairs" in page.inner_text(".pair-count")
        assert page.locator(".review-note").all_inner_texts() == [MARKUP]
        assert page.locator("a[href*='pubmed']").all_inner_texts() == ["123", "456"]
        for search_box, gene in (("#case-search", "gene1"), ("#network-search", "BBS1")):
            page.fill(search_box, gene)
            assert page.locator(":is(.pairs, .brief-pairs) [data-candidate]:visible").count() == 29
        page.fill("#case-search", "")
        group = page.locator(".pairs tbody:has(.partners)").first
        assert group.locator("tr.folded:visible").count() == 0
        group.locator("button").click()
        assert group.locator("tr.folded:visible").count() > 0


def test_omitted_pairs_are_announced(db, monkeypatch):
    monkeypatch.setattr(report, "MAX_PAIRS", 100)
    monkeypatch.setattr(report, "MAX_DETAILED_PAIRS", 10)
    assert "The last 20 are not in this page" in report.render_report(db.screen(CLUSTERED, top=None))


@pytest.mark.parametrize(("gene_count", "row_count"), [(3, 3), (6, 1)])
def test_a_gene_in_many_pairs_is_shown_once(db, gene_count, row_count):
    table = build_terminal_table(db.screen(CLUSTERED[:gene_count], anchor="TTN").pairs)
    assert len(table) == row_count
    assert table["notes"].str.contains("TTN also with").any() == (row_count == 1)
