"""The global reduct is the reduct of the joined table."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reducta
from reducta.backends.sites.granules import Limits
from reducta.backends.sites.joined import open_sites
from reducta.datasets import simulated_plant
from tests.properties import MEASURES, SEARCHES
from tests.tables import planted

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
    with open_sites(sites, "id", "d", missing=missing) as joined_sites:
        apart = reducta.Table(joined_sites)
        assert (apart.attributes, apart.is_equivalence) == (table.attributes, table.is_equivalence)
        for goal in goals(table):
            assert_same(reducta.find_reduct(apart, **goal), reducta.find_reduct(table, **goal))
        order = (sites[0]["id"] // 7).to_numpy()
        assert sorted(order[reducta.similar_rows(apart, 0)]) == reducta.similar_rows(table, order[0]).tolist()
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
def test_pairs_beyond_the_budget_are_found_again_in_small_strips(kind, budget):
    joined, sites = scattered(kind, 5, rows=120)
    with open_sites(sites, "id") as apart:
        apart.limits = Limits(listed=500, kept_bytes=budget)
        for search in SEARCHES:
            found, wanted = (
                reducta.find_reduct(reducta.Table(one), "entropy", search=search) for one in (apart, joined)
            )
            assert_same(found, wanted)


@pytest.mark.parametrize("search", SEARCHES)
def test_auto_stops_at_the_planted_columns(search):
    x = np.random.default_rng(0).integers(0, 3, (3000, 9))
    cells = pl.DataFrame(x).with_columns(d=np.where(np.arange(3000) % 10, x[:, 1] + x[:, 7] > 2, x[::-1, 0] > 1))
    sites = [cells.select(*cells.columns[at : at + 3], "d").with_row_index("id") for at in (0, 3, 6)]
    found = reducta.global_reduct(sites, "id", epsilon="auto", search=search)
    assert set(found.attributes) == {"column_1", "column_7"}
    assert reducta.check_reduct(reducta.Table(cells), found.attributes, epsilon=found.epsilon)


def test_too_many_pairs_are_refused():
    ids = pl.int_range(200_001, eager=True)
    sites = [pl.DataFrame({"id": ids, name: (ids % 3).scatter(0, None), "d": ids % 2}) for name in "ab"]
    with pytest.raises(reducta.ReductaError, match="40,000,400,001 pairs of rows could have to travel"):
        reducta.global_reduct(sites, "id")


@pytest.mark.parametrize("measure", [None, "upper", reducta.Precision(0.8)])
def test_rows_with_the_same_codes_travel_as_one(measure):
    x, y = planted(10_000, 30)
    cells = pl.DataFrame(np.where(np.random.default_rng(2).random(x.shape) < 0.01, np.nan, x)).with_columns(d=y)
    sites = [cells.select(*cells.columns[at : at + 10], "d").with_row_index("id") for at in (0, 10, 20)]
    found = reducta.global_reduct(sites, "id", measure=measure)
    assert_same(found, reducta.find_reduct(reducta.Table(cells), measure))
    assert found.bytes_sent < 60e6


def two_sites():
    """The decision is a XOR b. Either site alone says nothing."""
    ids, a, b = np.arange(8), np.arange(8) % 2, np.arange(8) // 2 % 2
    left = pl.DataFrame({"id": ids, "a": a, "idle": 0, "d": a ^ b})
    return left, pl.DataFrame({"id": ids, "b": b, "d": a ^ b}).reverse()


def test_shares_and_bytes():
    result = reducta.global_reduct(dict(zip(["boiler", "turbine"], two_sites(), strict=True)), "id")
    shares = [(site.name, site.attributes, site.held) for site in result.sites]
    assert shares == [("boiler", ("a",), 2), ("turbine", ("b",), 1)]
    assert all(site.bytes_sent > 0 and site.bytes_received > 0 for site in result.sites)
    assert json.loads(json.dumps(result.to_dict()))["bytes_sent"] == result.bytes_sent


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda site: site.drop("d"), {"decision": "d"}),
        (lambda site: site.cast({"id": pl.Float64, "d": pl.Float32}), {}),
        (lambda site: site.with_columns(d=pl.when(pl.col("id") > 2).then("d")), {}),
        (lambda site: site.with_columns(idle=1), {"decision": "d", "ignore": "idle"}),
        (lambda site: site.to_pandas(), {"nominal": "all"}),
    ],
)
def test_sites_may_differ_in_harmless_ways(change, options):
    left, right = two_sites()
    assert reducta.global_reduct([left, change(right)], "id", **options).attributes == ("a", "b")


def test_a_row_that_is_similar_to_all_is_named_by_its_key():
    ids = pl.int_range(100, 140, eager=True)
    known = pl.when(pl.col("id") != 107)
    base = pl.DataFrame({"id": ids, "d": ids % 2}).with_columns(d=pl.when(pl.col("id") > 102).then("d"))
    sites = [base.with_columns(a=known.then(ids % 4)), base.with_columns(b=known.then(ids % 5)).reverse()]
    assert "Similar to nearly every row: the row with the key 107." in reducta.global_reduct(sites, "id").cautions[0]


def test_a_key_of_several_columns_and_rows_with_no_decision():
    joined, sites = scattered("mixed", 3, rows=70)
    joined = joined.with_columns(d=pl.when(pl.int_range(70) % 5 > 0).then("d"))
    key = {"unit": pl.format("u{}", pl.col("id") % 3), "run": pl.col("id") // 3}
    sites = [site.with_columns(**key, d=pl.when(pl.col("id") % 5 > 0).then("d")).drop("id") for site in sites]
    result = reducta.global_reduct(sites, ["unit", "run"])
    assert_same(result, reducta.find_reduct(reducta.Table(joined)))
    assert "Left out 14 rows with no decision." in result.notices


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda site: site[:-2], {}, "site 2 is missing 2 keys that site 1 has, such as 0, 1"),
        (lambda site: site.with_columns(pl.col("id") + 1), {}, "site 1 is missing 1 key that site 2 has, such as 8"),
        (lambda site: pl.concat([site, site[:2]]), {}, "site 2 repeats 2 keys, such as 7, 6"),
        (lambda site: site.with_columns(pl.col("id").replace(5, None)), {}, "1 row with no 'id', first at row 2"),
        (lambda site: site.rename({"id": "ID"}), {}, "site 2: There is no key column 'id'. Did you mean 'ID'"),
        (lambda site: site.clear(), {}, "no rows"),
        (lambda site: site.drop("b"), {}, "site 2 has no columns besides"),
        (lambda site: site.rename({"b": "a"}), {"decision": "d"}, "'a' is in site 1 and in site 2"),
        (lambda site: site.with_columns(a_min=0, a_max=1), {}, "'a' is in site 1 and in site 2"),
        (lambda site: site.with_columns(d=1), {}, "site 1 and site 2 disagree .* 'd' in 4 rows: 0 is 0 and 1; 3 is"),
        (lambda site: site.drop("d"), {}, "Name the decision"),
        (lambda site: site.with_columns(x_min=2, x_max=1), {}, "site 2: Column 'x' has 8 intervals with reversed"),
        (lambda site: site, {"decision": "id"}, "is the key"),
        (lambda site: site, {"key": None}, "Name the key"),
        (lambda site: site, {"ignore": "bb"}, "Did you mean 'b'"),
        (lambda site: site, {"numeric": reducta.Radius()}, "cannot use Radius"),
        (lambda site: site, {"intervals": reducta.Dominance()}, "cannot use Dominance"),
        (lambda site: site, {"weights": "balanced"}, "cannot use weights"),
        (lambda site: site, {"workers": {"site 1": "w"}}, "needs an engine"),
        (lambda site: "absent.csv", {}, "absent.csv"),
    ],
)
def test_bad_input(change, options, message):
    left, right = two_sites()
    with pytest.raises(reducta.ReductaError, match=message):
        reducta.global_reduct([left, change(right)], **{"key": "id"} | options)


def test_an_interval_split_between_sites_is_refused():
    left, right = two_sites()
    with pytest.raises(reducta.ReductaError, match="ends at one site"):
        reducta.global_reduct([left.with_columns(x_min=0), right.with_columns(x_max=1)], "id")


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("length", [{"every": "10m"}, {"rows": 10}])
def test_logs_are_cut_into_the_same_blocks(length):
    log = simulated_plant(3000, 20).log
    log = log.with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    near, far = log.columns[1:9], log.columns[9:-1]
    abroad = log.select(pl.col("time").dt.convert_time_zone("Asia/Tokyo"), *far).reverse()
    found = reducta.global_reduct([log["time", *near, "state"], abroad], decision="state", time="time", **length)
    assert_same(found, reducta.find_reduct(reducta.Table(reducta.to_blocks(log, **length))))


def test_logs_of_different_paces_keep_the_blocks_that_all_have_whole():
    fast = pl.DataFrame({"t": [t for t in range(400) if not 123 <= t < 128]}).with_columns(
        x=pl.col("t") % 7, d=pl.col("t") // 50 % 2
    )
    slow = pl.DataFrame({"t": range(20, 400, 5)}).with_columns(y=pl.col("t") // 50 % 2, d=pl.col("t") // 50 % 2)
    result = reducta.global_reduct([fast, slow], "t", every=10)
    assert (result.attributes, result.rows) == (("y",), 37)
    assert "Left out 3 blocks that not every site has whole." in result.notices
    with pytest.raises(reducta.ReductaError, match="share no block"):
        reducta.global_reduct([fast, slow.with_columns(pl.col("t") + 1000)], "t", every=10)


def test_command(command, tmp_path):
    left, right = two_sites()
    files, out = [tmp_path / "a.csv", tmp_path / "b.parquet"], tmp_path / "out.csv"
    left.write_csv(files[0])
    right.write_parquet(files[1])
    result = command("reduce", *files, "--key", "id", "-o", out, "--json").json
    assert [site["attributes"] for site in result["sites"]] == [["a"], ["b"]]
    assert pl.read_csv(out).equals(left.join(right.drop("d"), "id").select("id", "a", "b", "d").sort("id"))
    shown = command("reduce", *files, "--key", "id").out
    assert "b.parquet" in shown
    assert "no condition value" in shown
    assert command("reduce", *files, "--key", "id", "-o", files[1]).status == 2
    assert "Radius" in command("reduce", *files, "--key", "id", "--radius", 1).err
    logs = command("reduce", *files, "--key", "id", "--every", 1, "--json").json
    assert (logs["attributes"], logs["log_rows"]) == (["a", "b"], 8)
