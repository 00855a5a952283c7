"""The network page, in a browser."""

import pytest

from digenic_db.network import build_network, write_network
from tests import synthetic_release
from tests.browser import list_serious_violations, open_html_file
from tests.network.test_network import CLUSTERED, SCORES, compute_naive_edges


@pytest.fixture(scope="module")
def page_path(db, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "n.html"
    write_network(build_network(db, CLUSTERED), path)
    return path


def test_the_mouse_selects_pans_and_zooms_and_text_stays_text(db, tmp_path):
    graph = db.network(CLUSTERED)
    markup = "</script><img src=x onerror=boom()>"
    graph.add_node(markup)
    write_network(graph, tmp_path / "n.html", title="<i>Mine</i>")
    with open_html_file(tmp_path / "n.html") as page:
        assert page.inner_text("h1") == "<i>Mine</i>"
        box = page.locator("#network-canvas").bounding_box()
        position = page.evaluate("cy.nodes('[gene = \"BBS1\"]').renderedPosition()")
        page.mouse.click(box["x"] + position["x"], box["y"] + position["y"])
        assert f"BBS2\t{SCORES.at['BBS1', 'BBS2']}" in page.inner_text("#network-details")

        pan, zoom = page.evaluate("[cy.pan().x, cy.zoom()]")
        page.mouse.move(box["x"] + 9, box["y"] + 9)
        page.mouse.down()
        page.mouse.move(box["x"] + 109, box["y"] + 9, steps=4)
        page.mouse.up()
        assert page.evaluate("cy.pan().x") > pan + 50
        page.mouse.wheel(0, 200)
        page.wait_for_function(f"() => cy.zoom() < {zoom}")

        page.fill("#network-search", "onerror")
        assert page.inner_text("#network-details .heading") == markup


def test_counts_equal_the_commands_at_any_threshold(db, tmp_path, monkeypatch):
    monkeypatch.setattr("digenic_db.network.page.MAX_PAGE_EDGES", 60)
    write_network(build_network(db, threshold=0.3), tmp_path / "n.html")
    with open_html_file(tmp_path / "n.html") as page:
        for control, threshold in (
            ("value", 0.41),
            ("value", SCORES.at["BBS1", "BBS2"]),
            ("threshold", 0.9507),
        ):
            page.fill(f"#network-{control}", str(threshold))
            expected_count = len(compute_naive_edges(synthetic_release.SYMBOLS, threshold))
            assert f" {expected_count} of " in page.inner_text("#network-count")
            assert float(page.input_value("#network-value")) == threshold
        page.fill("#network-value", "0.1")
        assert "no edges below 0.3" in page.inner_text("#network-note")


def test_it_works_by_keyboard_at_phone_width(page_path):
    with open_html_file(page_path, viewport={"width": 375, "height": 700}) as page:
        assert page.locator("#network-canvas").bounding_box()["width"] > 330
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.fill("#network-search", "park2")
        assert page.inner_text("#network-details .heading") == "PRKN"
        page.focus("#network-fit")
        for key in ("Tab", "Home"):
            page.keyboard.press(key)
        assert page.inner_text("#network-details .heading") == "BBS1"
        for key in ("Tab", "End"):
            page.keyboard.press(key)
        weakest_pair = min(compute_naive_edges(CLUSTERED, 0.5).items(), key=lambda item: item[1])[0]
        assert page.inner_text("#network-details .heading") == " and ".join(sorted(weakest_pair))
        page.fill("#network-value", "0.9")
        assert page.inner_text("#network-details").startswith("Choose a gene")
        assert page.evaluate("cy.elements('.faded').length") == 0


def test_it_is_accessible(page_path):
    with open_html_file(page_path) as page:
        assert list_serious_violations(page) == []
