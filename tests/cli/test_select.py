"""`reducta select`."""

import numpy as np
import polars as pl
import pytest

import reducta


@pytest.fixture
def pumps(papers):
    return papers.parent / "pumps.csv"


def test_it_prints_and_writes_the_selection(command, pumps, tmp_path):
    wanted = reducta.select_attributes(reducta.read(pumps))
    outcome = command("select", pumps, "-o", tmp_path / "out.csv")
    assert f"Selected, 3 of 10: {', '.join(wanted.attributes)}" in outcome.out
    assert outcome.out.count("past the stop") == 3
    assert set(pl.read_csv(tmp_path / "out.csv").columns) == {*wanted.attributes, "state"}
    assert command("select", pumps, "--json").json == wanted.to_dict()


def test_its_options_reach_the_function(command, pumps):
    options = ["-k", 4, "--keep", "stages", "--together", "seal,serviced", "--group", "site", "--weights", "balanced"]
    table = reducta.read(pumps, weights="balanced")
    wanted = reducta.select_attributes(table, 4, "stages", [["seal", "serviced"]], group="site")
    assert command("select", pumps, *options, "--json").json == wanted.to_dict()
    assert wanted.held_out == "rows of other groups"


@pytest.fixture
def parts(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((24_000, 4))
    frame = pl.DataFrame(x, list("abcd")).with_columns(y=pl.col("a") + pl.col("c") > 0)
    for name, rows in {"ordered": frame, "shuffled": frame.sample(fraction=1, shuffle=True, seed=0)}.items():
        for at, part in enumerate(rows.iter_slices(9000)):
            part.write_parquet(tmp_path / f"{name}{at}.parquet")
    return frame


def test_a_sample_is_stated_and_owes_nothing_to_the_order_of_rows(parts, tmp_path):
    first, second = (reducta.read(tmp_path / f"{name}*.parquet", sample=1000) for name in ("ordered", "shuffled"))
    assert first.source.frame.sort("a").equals(second.source.frame.sort("a"))
    selection = reducta.select_attributes(first)
    assert (len(first), set(selection.attributes)) == (1000, {"a", "c"})
    assert "1,000 of the 24,000 rows" in selection.cautions[0]
    first.write(selection.attributes, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(parts["a", "c", "y"])


def test_repeated_rows_keep_their_shares_of_a_sample(tmp_path):
    pl.DataFrame({"a": [0, 0, 0, 1] * 5000, "y": ["u", "u", "v", "w"] * 5000}).write_parquet(tmp_path / "few.parquet")
    assert reducta.read(tmp_path / "few.parquet", sample=2000).source.frame["a"].mean() == pytest.approx(0.25, abs=0.04)


def test_parquet_larger_than_memory_is_sampled(command, tmp_path, monkeypatch):
    x = np.random.default_rng(0).integers(0, 3, (250_000, 3))
    pl.DataFrame(x, list("abc")).with_columns(y=pl.col("b") == 1).write_parquet(tmp_path / "tall.parquet")
    monkeypatch.setattr("reducta.io.sampling.usable_memory", lambda: 5e6)
    found = command("select", tmp_path / "tall.parquet", "--json", "-o", tmp_path / "out.parquet").json
    assert found["attributes"] == ["b"]
    assert "200,000 of the 250,000 rows" in found["cautions"][0]
    assert pl.read_parquet(tmp_path / "out.parquet").shape == (250_000, 2)
