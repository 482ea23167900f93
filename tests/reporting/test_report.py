"""The report, in a real browser."""

import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import reducta

PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"
MARKUP = "<img src=x onerror=\"document.title='ran'\">{{ 7 * 7 }}</td>"


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("REDUCTA_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("no Chromium on the PATH, and REDUCTA_BROWSER is not set")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture(scope="module")
def pumps():
    table = reducta.read(PUMPS, ignore="bearing_c")
    return reducta.report(table, reducta.find_reduct(table, epsilon="auto"), reducta.evaluate(table, 3, epsilon="auto"))


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_is_whole_offline_and_fits_the_screen(browser, pumps, tmp_path, width):
    pumps.save(tmp_path / "report.html")
    page, requests = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert requests == [(tmp_path / "report.html").as_uri()]
    assert page.locator(".chips li").all_inner_texts() == pumps.summary["attributes"]
    assert page.locator("#curve circle").count() == len(pumps.summary["attributes"]) + 1
    for section in ("picks", "regions", "conflicts", "rules", "validation", "stability"):
        assert page.locator(f"#{section} td").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_users_text_stays_text_on_a_page_and_in_a_notebook(browser):
    frame = pl.DataFrame({MARKUP: [MARKUP, MARKUP, "b", "b"], f"d{MARKUP}": [MARKUP, "q", "q", "q"]})
    report, page = reducta.report(reducta.Table(frame)), browser.new_page(offline=True)
    for html, view in ((report.html, page), (report._repr_html_(), page.frame_locator("iframe"))):
        page.set_content(html)
        assert view.locator(".chips li").inner_text() == MARKUP
        assert MARKUP in view.locator("#rules").inner_text()
        assert MARKUP in view.locator("#conflicts").inner_text()
        assert view.locator("img").count() == 0


def test_core_and_substitutes_are_those_of_the_table():
    frame = pl.DataFrame({"a": [0, 0, 1, 1], "twin": [5, 5, 7, 7], "b": [0, 1, 0, 1], "d": [0, 1, 1, 0]})
    summary = reducta.report(reducta.Table(frame)).summary
    assert (summary["core"], summary["substitutes"]) == (("b",), {"a": ("twin",), "b": ()})


@pytest.mark.parametrize(("decision", "heading"), [(None, "1 of 2 attributes"), ("d", "0 of 1 attributes for d")])
def test_no_decision_and_the_empty_reduct(decision, heading):
    table = reducta.Table(pl.DataFrame({"a": [0, 0, 1], "d": ["x"] * 3}), decision)
    assert f"<h1>{heading}</h1>" in reducta.report(table).html


def test_a_papers_table_of_intervals(papers):
    table = reducta.read(papers / "xu-intervals.csv", intervals=reducta.Overlap(0.5))
    summary = reducta.report(table, reducta.find_reduct(table, "positive")).summary
    assert (summary["core"], summary["regions"]["positive"]) == (("a1", "a4"), 8)
