"""The explorer as a user works with it, in a browser."""

import pytest
from playwright.sync_api import expect

from digenic_db._storage import EXAMPLES
from tests.browser import list_serious_violations, open_browser_page

expect.set_options(timeout=60_000)
NOTE = "<b>Test</b> the father"


@pytest.fixture
def page(address):
    with open_browser_page(address.partition("?")[0]) as page:
        page.goto(address)
        yield page


def screen_trio(page):
    page.get_by_role("link", name="Review a case").click()
    page.set_input_files("[name=variants]", EXAMPLES / "trio.vcf")
    page.set_input_files("[name=pedigree]", EXAMPLES / "trio.ped")
    for term in ("rod-cone dystrophy", "polydactyly"):
        page.fill("#phenotype", term)
        page.keyboard.press("Enter")
        expect(page.locator("#terms")).to_contain_text(term, ignore_case=True)
    page.get_by_role("button", name="Screen").click()
    expect(page.locator(".verdict")).to_be_visible()


def test_look_up_a_gene_and_a_pair_by_keyboard(page):
    assert "token" not in page.url
    page.fill("#search", "park2")
    expect(page.get_by_role("option").first).to_contain_text("PRKN")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text("PRKN")
    expect(page.locator("#network-count")).to_contain_text("21 genes")
    page.get_by_role("link", name="Why PRKN with PINK1").press("Enter")
    expect(page).to_have_url(page.url.partition("/pair")[0].partition("/gene")[0] + "/pair/PRKN/PINK1")
    assert float(page.inner_text("#score")) > 0.99
    assert page.locator(".contributions .rise").count() >= 3


def test_review_a_case_and_save_the_report(page):
    screen_trio(page)
    expect(page.locator(".verdict")).to_contain_text("Polydactyly")
    row = page.locator(".pairs [data-candidate]").first
    candidate = row.get_attribute("data-candidate")
    row.get_by_role("button", name="Star").click()
    row.get_by_role("textbox").fill(NOTE)
    page.get_by_text("Phenotype and filters").click()
    page.fill("[name=top]", "2")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".settings")).to_contain_text("--top 2")
    expect(page.locator(f'[data-candidate="{candidate}"] textarea')).to_have_value(NOTE)
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the report").click()
    report = download.value.path().read_text()
    assert "&lt;b&gt;Test&lt;/b&gt; the father" in report
    assert 'aria-label="Starred"' in report


def test_every_page_is_accessible_and_fits_a_phone(page, address):
    page.set_viewport_size({"width": 375, "height": 750})
    screen_trio(page)
    for path in (
        None,
        "",
        "cases",
        "gene/GJB2",
        "pair/BBS1/BBS2",
        "genes?names=BBS1,BBS2,MKKS,TTN",
        "gene/QQQ9",
    ):
        if path is not None:
            page.goto(address.partition("?")[0] + path)
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
        assert list_serious_violations(page) == [], path
