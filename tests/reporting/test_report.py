"""The report, in a real browser."""

import os
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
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


@pytest.fixture(scope="module")
def noise():
    """Its exact reduct fits every row, and always saying "pass" is right nine times in ten."""
    rng = np.random.default_rng(0)
    return reducta.report(reducta.Table(rng.integers(0, 4, (300, 30)), np.where(rng.random(300) < 0.1, "fail", "pass")))


def log(rows=600):
    rng = np.random.default_rng(0)
    state = np.arange(rows) // 25 % 2
    times = [datetime(2024, 1, 1) + timedelta(minutes=at) for at in range(rows)]
    return pl.DataFrame(
        {"t": times, "heat": 2 * state + rng.normal(size=rows), "hum": rng.random(rows), "state": state}
    )


def shown(browser, report, width=1280):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.set_content(report.html)
    return page


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_is_whole_offline_and_fits_the_screen(browser, pumps, tmp_path, width):
    pumps.save(tmp_path / "report.html")
    page, requests = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert requests == [(tmp_path / "report.html").as_uri()]
    assert page.locator(".chips li").all_inner_texts() == pumps.summary["attributes"]
    assert page.locator("#curve circle").count() == len(pumps.summary["validation"]["curve"])
    for section in ("attributes", "picks", "regions", "conflicts", "rules", "validation", "stability"):
        assert page.locator(f"#{section} td.number, #{section} .twins td").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (
        page.locator("#verdict.pass h2").inner_text().startswith("These attributes predict state better than a guess")
    )
    for part in ("#verdict", ".chips", "#curve .chart"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 800


def test_a_failing_verdict_praises_nothing(browser, noise):
    page = shown(browser, noise)
    assert noise.summary["loss"] == 0 and noise.summary["validation"]["reduct"]["accuracy"] > 0.85
    assert "do not predict decision" in page.locator("#verdict.fail h2").inner_text()
    assert not re.search(r"100\.0%|[89]\d\.\d%|certain", page.locator(".opening").inner_text())
    assert page.locator(".chips li.weak").count() > 0
    assert page.locator("#conflicts").count() == 0


def test_the_verdict_repeats_the_search_without_the_held_out_rows():
    rng = np.random.default_rng(0)
    table = reducta.Table(rng.normal(size=(100, 400)), np.arange(100) % 2)
    validation = reducta.report(table, reducta.select_attributes(table, k=3)).summary["validation"]
    assert validation == reducta.evaluate(table, 5, k=3).to_dict()
    assert not validation["beats_baseline"]


def test_an_evaluation_that_did_not_choose_as_the_result_did_is_pointed_out():
    table = reducta.read(PUMPS, ignore="bearing_c")
    exact, two = reducta.find_reduct(table), reducta.select_attributes(table, k=2)
    for result, options, kinds in (
        (exact, {}, {"other method"}),
        (exact, {"screen": False}, set()),
        (two, {"k": 4}, {"other method"}),
        (two, {"attributes": two.attributes}, {"chosen on all rows"}),
    ):
        summary = reducta.report(table, result, reducta.evaluate(table, 2, **options)).summary
        assert {one.kind for one in summary["cautions"] if one not in result.cautions} == kinds
        assert not kinds or summary["verdict"]["tone"] == "doubt"


def test_a_leak_is_in_the_headline():
    frame = pl.read_csv(PUMPS).with_columns(repair=pl.col("state") + " pump")
    table = reducta.Table(frame, "state")
    summary = reducta.report(table, reducta.select_attributes(table)).summary
    assert summary["verdict"]["tone"] == "doubt" and "leak" in summary["verdict"]["headline"]
    assert [caution.kind for caution in summary["cautions"]] == ["leak"]


def test_an_attributes_chart_counts_the_rows_of_each_range():
    frame = log().drop("t").with_columns(pl.when(pl.col("hum") > 0.1).then("heat").alias("heat"))
    lines = reducta.report(reducta.Table(frame), None, reducta.evaluate(reducta.Table(frame), 2, attributes="heat"))
    lines = lines.summary["profiles"]["charts"]["heat"]
    assert len(lines) > 4 and sum(line["rows"] for line in lines) == len(frame)
    for line in lines:
        low, _, high = line["label"].replace("up to", "-inf to").replace("over ", "").partition(" to ")
        heat = pl.col("heat")
        inside = heat.is_null() if low == "missing" else heat.is_between(float(low), float(high or "inf"), "right")
        states = frame.filter(inside)["state"]
        assert (line["rows"], line["values"][1]) == (len(states), pytest.approx(states.mean()))


def test_a_log_gets_its_predictions_over_time(browser):
    table = reducta.Table(log())
    page = shown(browser, reducta.report(table, reducta.select_attributes(table)), 360)
    assert page.locator("#timeline svg").count() == 2
    assert page.locator("#timeline time").all_inner_texts()[-2:] == ["2024-01-01", "09:59"]
    assert "in time order" in page.locator("#validation").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("job", ["reduce", "select", "rank", "evaluate"])
def test_every_command_judges_all_blocks_of_a_log_in_time_order(command, tmp_path, job):
    log().write_csv(tmp_path / "log.csv")
    assert command(job, tmp_path / "log.csv", "--rows", 4, "--report", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "folds in time order" in page and 'id="timeline"' in page and "too kind" not in page


def test_tiny_numbers_with_chinese_names_on_a_phone_and_in_print(browser):
    frame = log().select(
        "t",
        轴承座水平方向振动速度有效值毫米每秒的十分钟平均=pl.col("heat") * 1e-7,
        湿度="hum",
        磨损量=(pl.col("heat") + pl.col("hum")) * 1e-7,
    )
    table = reducta.Table(frame)
    page = shown(browser, reducta.report(table, reducta.select_attributes(table)), 360)
    assert re.search(r"predict 磨损量 better.*R²", page.locator("#verdict").inner_text(), re.S)
    assert not re.search(r"\de-\d|\bnan\b|None", page.locator("body").inner_text())
    assert page.locator("#timeline polyline").count() == 2
    assert page.locator("#regions, #picks, #conflicts, .divider").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.emulate_media(media="print", color_scheme="dark")
    page.set_viewport_size({"width": 688, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_a_ranking_has_its_section(browser):
    table = reducta.read(PUMPS)
    ranking = reducta.rank_attributes(table, runs=2)
    page = shown(browser, reducta.report(table, ranking))
    assert page.locator(".chips li").all_inner_texts() == list(ranking.relevant)
    assert page.locator("#ranking tbody tr").count() == len(ranking.attributes)
    assert page.locator("#ranking .tag").count() == len(ranking.attributes) - len(ranking.relevant)


def test_users_text_stays_text_on_a_page_and_in_a_notebook(browser):
    frame = pl.DataFrame({MARKUP: [MARKUP, MARKUP, "b", "b"], f"d{MARKUP}": [MARKUP, "q", "q", "q"]})
    report, page = reducta.report(reducta.Table(frame)), browser.new_page(offline=True)
    for html, view in ((report.html, page), (report._repr_html_(), page.frame_locator("iframe"))):
        page.set_content(html)
        assert view.locator(".chips li").inner_text() == MARKUP
        for section in ("verdict", "attributes", "rules", "conflicts"):
            assert MARKUP in view.locator(f"#{section}").inner_text()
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


def test_a_table_that_only_workers_hold_is_judged_from_a_stated_sample(engine, tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.from_numpy(rng.integers(0, 9, (210_000, 3)), schema=list("abc")).with_columns(
        d=pl.col("a") > pl.col("b")
    )
    frame.write_parquet(tmp_path / "tall.parquet")
    table = reducta.read(tmp_path / "tall.parquet", engine=engine)
    evaluation = reducta.evaluate(table, 2, attributes=["a", "b"])
    assert evaluation.beats_baseline and "200,000 of the 210,000" in evaluation.cautions[0]
    summary = reducta.report(table, reducta.find_reduct(table)).summary
    assert summary["verdict"]["tone"] == "pass" and summary["regions"]["positive"] == 210_000
    assert any("30,000 of the 210,000" in caution for caution in summary["cautions"])


def test_a_page_never_replaces_its_table(tmp_path):
    shutil.copy(PUMPS, tmp_path)
    with pytest.raises(reducta.ReductaError):
        reducta.report(reducta.read(tmp_path / "pumps.csv")).save(tmp_path / "pumps.csv")
    assert (tmp_path / "pumps.csv").read_bytes() == PUMPS.read_bytes()


def test_rules_that_are_refused_leave_their_reason(monkeypatch):
    table = reducta.read(PUMPS)
    evaluation = reducta.evaluate(table, 2)
    monkeypatch.setattr("reducta.rules.matcher.MOST_RULES", 1)
    report = reducta.report(table, evaluation=evaluation)
    assert report.summary["rules"] is None
    assert "No rules are shown. That takes" in report.html
