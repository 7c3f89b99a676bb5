"""Pages opened in a real Chromium."""

import shutil
from dataclasses import dataclass, field

import pytest

from tests.backends.engines import absent

DRAWN = "() => [...document.querySelectorAll('.chart')].every(box => box.classList.contains('drawn'))"


@pytest.fixture(scope="package")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        absent("Playwright is not installed")
    if not (program := shutil.which("chromium")):
        absent("there is no chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@dataclass
class Visit:
    page: object
    # Console messages, script errors, dialogs, and requests for anything but the file itself.
    incidents: list = field(default_factory=list)

    def draw_everything(self):
        """Open every row, and make the window so tall that every chart is in it."""
        self.page.evaluate("document.querySelectorAll('.more').forEach(button => button.click())")
        self.page.evaluate("document.querySelectorAll('details').forEach(row => row.open = true)")
        height = self.page.evaluate("document.documentElement.scrollHeight")
        self.page.set_viewport_size(self.page.viewport_size | {"height": height})
        self.page.wait_for_function(DRAWN)

    def check_charts(self):
        """Each has marks and a title on every visible axis, and nothing makes the page scroll sideways."""
        charts = self.page.evaluate(
            """[...document.querySelectorAll('.chart')].map(box => ({
                name: box.ariaLabel,
                marks: box.querySelectorAll('.point, .js-line, .hm image').length,
                untitled: Object.entries(box.layout).filter(
                    ([key, axis]) => /^[xy]axis/.test(key) && axis.visible !== false && !axis.title?.text).length,
                titles: box.querySelectorAll('.xtitle, .ytitle').length,
            }))"""
        )
        assert charts
        assert [chart for chart in charts if not chart["marks"] or chart["untitled"] or not chart["titles"]] == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return [chart["name"] for chart in charts]


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file, offline. The test fails if the page logs, throws, asks or fetches anything."""
    context = browser.new_context(offline=True)
    context.set_default_timeout(120_000)
    visits = []

    def open_page(html, width=1200):
        path = tmp_path / f"page{len(visits)}.html"
        path.write_text(html, encoding="utf-8")
        opened = Visit(context.new_page())
        page, note = opened.page, opened.incidents.append
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: note(message.text))
        page.on("pageerror", lambda error: note(str(error)))
        page.on("dialog", lambda dialog: (note(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url == path.as_uri() or r.url.startswith("data:") or note(r.url))
        page.goto(path.as_uri())
        visits.append(opened)
        return opened

    yield open_page
    context.close()
    assert [incident for opened in visits for incident in opened.incidents] == []
