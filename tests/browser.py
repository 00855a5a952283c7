"""Opening our pages in headless Chromium."""

import functools
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

AXE_PATH = Path(__file__).parents[1] / "build" / "node_modules" / "axe-core" / "axe.min.js"


@contextmanager
def open_browser_page(allowed_prefix, **context_options):
    """Yield a blank page. It must raise no error, and request nothing outside `allowed_prefix`."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_context(
            **{"viewport": {"width": 1280, "height": 800}} | context_options
        ).new_page()
        errors, urls = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: urls.append(request.url))
        yield page
        browser.close()
    assert not errors
    assert not [url for url in urls if not url.startswith(("data:", allowed_prefix))]


@contextmanager
def open_html_file(path, **context_options):
    """Yield the loaded file, with no network."""
    with open_browser_page(path.as_uri(), offline=True, **context_options) as page:
        page.goto(path.as_uri())
        yield page


@functools.cache
def read_axe_source():
    return AXE_PATH.read_text() if AXE_PATH.exists() else pytest.skip("needs axe-core: run make axe")


def list_serious_violations(page):
    """axe-core's serious and critical accessibility findings, in the light and the dark scheme."""
    page.evaluate(read_axe_source())
    violations = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        violations += page.evaluate("axe.run()")["violations"]
    serious = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in serious]
