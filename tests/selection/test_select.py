"""`select_attributes` on tables whose answer is known."""

import itertools
import json
import pickle

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import ReductaError, Table, select_attributes
from reducta.runtime.threads import thread_count
from reducta.selection.held_out import judge_picks
from reducta.selection.leaks import possible_leaks
from tests.tables import planted

PLANTED = {"x0", "x3", "x5", "x7", "x11", "x13"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def picked(x, y, *, options=None, **arguments):
    return set(select_attributes(Table(x, y, **options or {}), **arguments).attributes)


def flipped(rng, y, share):
    return np.where(rng.random(len(y)) < share, 1 - y, y)


def kinds(selection):
    return [caution.kind for caution in selection.cautions]


@pytest.mark.parametrize("rows", [3000, 30_000])
def test_planted_columns_are_found_among_wrong_labels(rows):
    selection = select_attributes(Table(*planted(rows, noise=0.1)))
    assert set(selection.attributes) == PLANTED
    assert [step.past_stop for step in selection.steps] == [False] * 6 + [True] * 3
    assert selection.rows == pytest.approx(min(rows, 8192), abs=3)


def test_a_number_is_predicted_too(rng):
    x = rng.random((600, 20))
    selection = select_attributes(Table(x, np.sin(6 * x[:, 4]) + 2 * x[:, 9] + rng.normal(0, 0.1, 600)))
    assert set(selection.attributes) == {"x4", "x9"}
    assert (selection.metric, selection.steps[0].accuracy) == ("r2", None)
    assert 0.9 < selection.score < 1


@pytest.mark.parametrize("decision", ["classes", "rare and balanced", "skewed number"])
def test_shuffled_labels_give_nothing(rng, decision):
    found = []
    for _ in range(20):
        x, noise = rng.standard_normal((300, 20)), rng.standard_normal(300)
        y = {"classes": noise > 0, "rare and balanced": noise > 1.6, "skewed number": np.exp(2 * noise)}[decision]
        found.append(select_attributes(Table(x, y, weights="balanced" if "rare" in decision else None)))
    assert sum(not selection.attributes for selection in found) >= 19
    assert "chance" in min(found, key=len).reason


def test_many_whole_numbers_as_classes_are_questioned(rng):
    x = rng.random((400, 3))
    assert kinds(select_attributes(Table(x, (20 * x[:, 0] + 20 * x[:, 1]).astype(int)))) == ["task"]


def test_a_pair_that_matters_only_together(rng):
    x = rng.standard_normal((800, 120))
    assert picked(x, flipped(rng, (x[:, 7] * x[:, 119] > 0) * 1, 0.05)) == {"x7", "x119"}


def test_a_rare_class_beside_noisy_common_ones(rng):
    x = rng.standard_normal((20_000, 10))
    assert picked(x, np.where(x[:, 3] > 2.576, 2, flipped(rng, (x[:, 0] > 0) * 1, 0.2))) == {"x0", "x3"}


@pytest.mark.parametrize(("needed", "width"), [(3, 7), (7, 7)])
def test_parity_on_a_complete_design(needed, width):
    x = np.array(list(itertools.product((0, 1), repeat=width)))
    assert picked(x, x[:, :needed].sum(1) % 2) == {f"x{at}" for at in range(needed)}


@pytest.mark.parametrize(("name", "count"), [("car", 6), ("monks-1", 3), ("monks-2", 6), ("monks-3", 3)])
def test_public_designs_keep_what_they_need(shared, name, count):
    assert len(select_attributes(reducta.read(shared / f"data/categorical/{name}.csv"))) == count


def test_missing_text_and_interval_columns(rng):
    level, kind, mid = rng.standard_normal(900), rng.choice(list("abcd"), 900), rng.standard_normal(900)
    is_absent, width = rng.random(900) < 0.3, rng.random(900)
    frame = pl.DataFrame(
        {"level": np.where(is_absent, np.nan, level), "kind": kind, "span.min": mid - width, "span.max": mid + width}
        | {"noise": rng.random(900), "many": [f"w{one}" for one in rng.integers(0, 80, 900)]}
    )
    assert picked(frame, is_absent * 1 + (kind == "b") + (mid > 0)) == {"level", "kind", "span"}


def test_weights_say_which_rows_count(rng):
    x, is_first = rng.standard_normal((1000, 6)), np.arange(1000) < 500
    y = np.where(is_first, x[:, 0], x[:, 1]) > 0
    assert picked(x, y, options={"weights": is_first * 1.0}) == {"x0"}
    assert picked(x, y, options={"weights": np.where(is_first, 0.01, 1)}, k=1) == {"x1"}


def test_k_gives_exactly_so_many_and_marks_those_past_the_stop(rng):
    x = np.column_stack([rng.standard_normal((400, 8)), np.ones(400)])
    table = Table(x, x[:, 2] + x[:, 5] > 0)
    own = select_attributes(table)
    for k in (1, 2, 7, 20):
        selection = select_attributes(table, k)
        assert len(selection) == min(k, 9)
        assert selection.attributes[:2] == own.attributes[:k]
        assert [step.past_stop for step in selection.steps[:k]] == [at >= 2 for at in range(len(selection))]
    assert selection.attributes[-1] == "x8"
    assert "only 9" in selection.reason


def test_keep_and_together(rng):
    x = rng.standard_normal((500, 8))
    table = Table(x, x[:, 2] + x[:, 5] > 0)
    kept = select_attributes(table, keep="x0")
    assert (kept.attributes[0], kept.steps[0].evidence, set(kept.attributes)) == ("x0", "keep", {"x0", "x2", "x5"})
    assert set(select_attributes(table, together=[["x2", "x7"]]).attributes) == {"x2", "x5", "x7"}
    assert select_attributes(table, k=1, together=["x2", "x7"]).attributes == ("x5",)
    assert select_attributes(Table(x, rng.integers(0, 2, 500)), keep="x1").attributes == ("x1",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 1, "keep": ["x0", "x1"]}, "must be kept"),
        ({"keep": "x9"}, "no attribute 'x9'"),
        ({"together": [["x0", "x1"], ["x1", "x2"]]}, "two sets"),
        ({"together": "x0"}, "lists of names"),
        ({"group": "x0", "keep": "x0"}, "time or a group"),
        ({"group": np.zeros(50)}, "same group"),
    ],
)
def test_bad_requests(rng, arguments, message):
    with pytest.raises(ReductaError, match=message):
        select_attributes(Table(rng.random((50, 3)), rng.integers(0, 2, 50)), **arguments)


def test_a_selection_needs_a_decision(rng):
    with pytest.raises(ReductaError, match="find_reduct"):
        select_attributes(Table(rng.random((50, 3)), None))


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1.5], "y": ["u"]},
        {"a": [1.5, 2.5], "y": ["u", "v"]},
        {"a": [0.5, 1.5, 2.5] * 20, "y": ["u"] * 60},
        {"a": [1] * 60, "y": ["u", "v"] * 30},
        {"a": [None] * 60, "b": [np.inf, -np.inf, 1e308] * 20, "y": ["u", "v"] * 30},
        {"y": ["u", "v"] * 30},
    ],
)
def test_tables_with_nothing_to_find(columns):
    selection = select_attributes(Table(columns, "y"))
    assert not selection.attributes
    assert selection.reason
    json.dumps(selection.to_dict(), allow_nan=False)


def test_a_drifting_sensor_is_not_picked(rng):
    x, time = rng.standard_normal((3000, 5)), np.arange(3000)
    y = time >= 1500
    x[:, 0] += 1.5 * y
    x[:, 1] = time + 50 * x[:, 1]
    assert "x1" in picked(x, y)
    selection = select_attributes(Table(x, y), time=time)
    assert (selection.attributes, kinds(selection)) == (("x0",), ["drift"])


def test_a_slow_cause_is_no_drift(rng):
    x, time = rng.standard_normal((3000, 5)), np.arange(3000)
    x[:, 0] = np.sin(time / 160) + 0.02 * x[:, 0]
    assert picked(x, x[:, 0] > 0.4, time=time) == {"x0"}


def test_a_column_that_only_tells_groups_apart(rng):
    group = np.repeat(np.arange(40), 25)
    y, x = rng.integers(0, 2, 40)[group], rng.standard_normal((40, 6))[group] + rng.normal(0, 0.02, (1000, 6))
    x[:, 0] = 1.5 * y + rng.standard_normal(1000)
    assert picked(x, y) != {"x0"}
    assert picked(np.column_stack([x, group]), y, group="x6") == {"x0"}


def test_copies_of_a_row_do_not_vouch_for_it(rng):
    assert not picked(np.tile(rng.random((150, 10)), (3, 1)), np.tile(rng.integers(0, 2, 150), 3))


@pytest.mark.parametrize(("name", "wanted"), [("skab-valve1", "Volume Flow RateRMS"), ("occupancy", "Light")])
def test_public_logs(shared, name, wanted):
    assert select_attributes(reducta.read(shared / f"data/timeseries/{name}.csv.gz")).attributes == (wanted,)


@pytest.mark.parametrize(("rows", "values"), [(700, 1000), (12_000, 1000), (12_000, 3)])
def test_neither_row_order_nor_threads_nor_the_container_matter(rng, rows, values):
    x = rng.integers(0, values, (rows, 6)) / 2
    y, order, threads = flipped(rng, (x[:, 1] > x[:, 4]) * 1, 0.2), rng.permutation(rows), thread_count()
    first = select_attributes(Table(x, y), k=3)
    try:
        reducta.set_threads(3)
        frame = pl.DataFrame(x[order], [f"x{at}" for at in range(6)])
        assert select_attributes(Table(frame, y[order]), k=3) == first == pickle.loads(pickle.dumps(first))
    finally:
        reducta.set_threads(threads)


@pytest.mark.parametrize("is_number", [False, True])
def test_a_column_that_gives_the_decision_away_is_named(rng, is_number):
    x = rng.standard_normal((500, 6))
    y = x[:, 0] + rng.standard_normal(500)
    y = y if is_number else (y > 0) * 1
    assert not possible_leaks(Table(x, y))
    x[:, 4] = y + rng.normal(0, 0.05, 500)
    (leak,) = possible_leaks(Table(x, y))
    assert "'x4'" in leak
    assert select_attributes(Table(x, y)).cautions == (leak,)


def test_an_easy_table_is_no_leak(rng):
    y = rng.integers(0, 2, 300)
    assert not possible_leaks(Table(y[:, None] + rng.normal(0, 0.15, (300, 10)), y))


def test_flags_that_record_a_failure_are_named(shared):
    (leak,) = possible_leaks(reducta.read(shared / "data/prediction/ai4i.csv.gz"))
    assert "'TWF', 'HDF', 'PWF', 'OSF' each" in leak


@pytest.mark.parametrize(("rows", "noise"), [(500, 0), (3000, 0.05), (100_000, 0.05)])
def test_the_picks_of_a_reduct_help_until_the_planted_ones_end(rows, noise):
    table = Table(*planted(rows, noise=noise))
    picks = reducta.find_reduct(table).attributes
    held_out = judge_picks(table, picks)
    assert set(picks[: held_out.helpful]) == PLANTED
    assert len(held_out.scores) == len(picks)


def test_weak_but_steady_picks_of_a_tall_table_help(rng):
    x = rng.integers(0, 2, (60_000, 10))
    y = rng.random(60_000) < 0.2 + 0.3 * x[:, 0] + 0.02 * x[:, 1:8].sum(1)
    assert judge_picks(Table(x, y), [f"x{at}" for at in range(10)]).helpful == 8


def test_a_pick_that_few_rows_of_a_tall_table_need_still_helps(rng):
    x = np.column_stack([rng.integers(0, 2, (200_000, 2)), rng.random(200_000) < 2e-4])
    assert judge_picks(Table(x, x[:, 0] ^ x[:, 2]), ["x0", "x2", "x1"]).helpful == 2
