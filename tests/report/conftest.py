import itertools
import shutil

import pytest

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1400, "height": 900}}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report from a file. The test fails on any console message or other request."""
    errors, pages, numbers = [], [], itertools.count()

    def visit(report, *, phone=False, **options):
        """Open a report from a file. The test fails on any console message or other request."""
        path = tmp_path / f"{next(numbers)}.html"
        path.write_text(report if isinstance(report, str) else report.to_html(), "utf-8")
        page = browser.new_page(offline=True, **(PHONE if phone else DESKTOP), **options)
        page.set_default_timeout(15_000)
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on(
            "request", lambda request: request.url == path.as_uri() or errors.append(request.url)
        )
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert errors == []
