"""The global reduct is the reduct of the joined table."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reducta
from reducta.sites import granules, open_sites, strips
from tests.properties import MEASURES, SEARCHES

KINDS = {
    "nominal": ["nominal", "text"],
    "binned": ["nominal", "number", "wide"],
    "incomplete": ["nominal", "gaps", "number with gaps"],
    "intervals": ["interval"],
    "mixed": ["nominal", "number", "gaps", "interval", "interval with gaps"],
}


def column(rng, kind, name, signal):
    rows = len(signal)
    codes = (rng.integers(0, 3, rows) + signal * rng.integers(0, 2) * (rng.random(rows) < 0.8)) % 4
    gaps = np.where(rng.random(rows) < (0.15 if "gaps" in kind else 0), np.nan, 0)
    if kind.startswith("interval"):
        low = codes + rng.integers(0, 2, rows) / 2 + gaps
        return {f"{name}_min": low, f"{name}_max": low + rng.integers(0, 4, rows)}
    if kind in ("text", "wide"):
        return {name: [f"v{code}" for code in (codes if kind == "text" else rng.integers(0, rows // 2 + 1, rows))]}
    return {name: codes + gaps + (rng.random(rows) if kind.startswith("number") else 0)}


def scattered(kind, seed, rows=None, sites=3):
    """A joined table, and its columns dealt out to sites that each have their own order of rows."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.integers(8, 90))
    signal = rng.integers(0, rng.integers(1, 5), rows)
    shared = {"id": np.arange(rows) * 7, "d": np.where(rng.random(rows) < rng.choice([0, 0.2]), 0, signal)}
    held = [
        {
            name: cells
            for at in range(rng.integers(1, 4))
            for name, cells in column(rng, rng.choice(KINDS[kind]), f"s{site}a{at}", signal).items()
        }
        for site in range(sites)
    ]
    joined = pl.DataFrame({name: cells for part in held for name, cells in part.items()} | {"d": shared["d"]})
    return joined, [pl.DataFrame(part | shared)[rng.permutation(rows)] for part in held]


def assert_same(found, expected):
    for field in ("attributes", "steps", "dropped", "loss", "full_loss", "empty_loss", "epsilon", "reason", "rows"):
        assert getattr(found, field) == getattr(expected, field), field


def goals(table):
    yield {}
    yield from ({"epsilon": "auto", "search": search} for search in SEARCHES)
    yield {"keep": table.attributes[-1:], "rank": "positive"}
    for measure in MEASURES[: None if table.is_equivalence else -1]:
        for search in SEARCHES:
            for epsilon in (0,) if measure == "majority" else (0, 0.05):
                yield {"measure": measure, "search": search, "epsilon": epsilon}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), missing=st.sampled_from(["tolerate", "tolerate", "value"]))
def test_every_search_and_measure_gives_the_joined_answer(kind, seed, missing):
    joined, sites = scattered(kind, seed)
    table = reducta.Table(joined, "d", missing=missing)
    with open_sites(sites, "id", "d", missing=missing) as apart:
        assert (apart.attributes, apart.is_equivalence) == (table.attributes, table.is_equivalence)
        for goal in goals(table):
            assert_same(reducta.find_reduct(apart, **goal), reducta.find_reduct(table, **goal))
        assert reducta.find_core(apart) == reducta.find_core(table)
        assert (apart.granules().full().boundary().sum()) == table.granules().full().boundary().sum()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("search", SEARCHES)
def test_no_decision(kind, search):
    joined, sites = scattered(kind, 1, rows=60)
    found = reducta.global_reduct([site.drop("d") for site in sites], "id", None, search=search)
    assert_same(found, reducta.find_reduct(reducta.Table(joined.drop("d"), None), search=search))


@pytest.mark.parametrize("budget", [0, 3000, 20_000])
@pytest.mark.parametrize("kind", ["incomplete", "intervals", "mixed"])
def test_pairs_beyond_the_budget_are_found_again_in_small_strips(monkeypatch, kind, budget):
    monkeypatch.setattr(strips, "STRIP_PAIRS", 1500)
    monkeypatch.setattr(granules, "KEPT_BYTES", budget)
    joined, sites = scattered(kind, 5, rows=120)
    for search in SEARCHES:
        found = reducta.global_reduct(sites, "id", measure="entropy", search=search)
        assert_same(found, reducta.find_reduct(reducta.Table(joined), "entropy", search=search))
