"""`rank_attributes` on planted tables, and its counting against the textbook."""

import json
from collections import Counter
from math import log

import numpy as np
import polars as pl
import pytest

import reducta
from reducta.selection.ranking import stand_ins
from reducta.selection.ranking.information import LevelSets


def planted(rows=1500, seed=0):
    """`main` acts alone and `left` and `right` as a pair. Two of them have noisy copies, and so has some noise."""
    rng = np.random.default_rng(seed)
    columns = {name: rng.normal(size=rows) for name in ("main", "left", "right", *(f"noise{at}" for at in range(8)))}
    columns["main_copy"] = np.exp(columns["main"] + 0.1 * rng.normal(size=rows))
    columns["left_copy"] = 0.1 * rng.normal(size=rows) - columns["left"]
    columns["noise_copy"] = columns["noise0"] + 0.1 * rng.normal(size=rows)
    columns["colour"] = rng.choice(["red", "green", "blue"], rows)
    signal = columns["main"] + np.sign(columns["left"] * columns["right"]) + 0.5 * rng.normal(size=rows)
    return pl.DataFrame(columns), signal


def relevant(*table, time=None, group=None, **options):
    return set(reducta.rank_attributes(reducta.Table(*table, **options), time, group, runs=0).relevant)


def entropy(*columns):
    counts = Counter(zip(*columns, strict=True))
    return -sum(count * log(count / len(columns[0])) for count in counts.values())


@pytest.mark.parametrize(("rows", "classes"), [(1, 1), (64, 2), (300, 5)])
def test_g_statistics_match_the_definition(rows, classes):
    rng = np.random.default_rng(rows)
    levels = np.array([rng.integers(0, count, rows) for count in (1, 2, 3, 9, 4)], np.uint8)
    labels = (levels[2] + rng.integers(0, 2, rows)) % classes
    partners = [*levels, np.zeros(rows)]
    expected = [
        [2 * (entropy(b, labels) - entropy(b) - entropy(a, b, labels) + entropy(a, b)) for a in levels]
        for b in partners
    ]
    assert LevelSets(levels, labels).given(range(6)).g == pytest.approx(np.array(expected), abs=1e-8)


@pytest.mark.parametrize("task", ["classes", "number"])
def test_finds_the_redundant_and_the_paired_with_their_stand_ins(task):
    frame, signal = planted()
    ranking = reducta.rank_attributes(reducta.Table(frame, signal > 0 if task == "classes" else signal), runs=6)
    entries = {entry.attribute: entry for entry in ranking.entries}
    assert set(ranking.relevant) == {"main", "main_copy", "left", "left_copy", "right"}
    assert ranking.attributes[:5] == ranking.relevant
    assert sorted(ranking.attributes) == sorted(frame.columns)
    swaps = {name: entry.stand_ins for name, entry in entries.items() if entry.stand_ins}
    assert swaps == {"main": ("main_copy",), "main_copy": ("main",), "left": ("left_copy",), "left_copy": ("left",)}
    assert (entries["main"].only_with, entries["left"].only_with) == ((), ("right",))
    assert entries["right"].chosen == 1 <= entries["left"].chosen + entries["left_copy"].chosen
    assert max(entries[f"noise{at}"].score for at in range(8)) < 0.02 < entries["right"].score


def test_a_near_copy_that_lacks_what_matters_is_no_stand_in():
    x = np.random.default_rng(0).normal(size=2000)
    table = reducta.Table({"x": x, "capped": np.minimum(x, 0.3), "doubled": 2 * x}, x > 1.2)
    assert stand_ins(table, ["x"]) == {"x": ("doubled",)}


def test_a_weak_effect_is_found_once_the_strong_ones_are_removed():
    x = np.random.default_rng(1).normal(size=(3000, 10))
    assert relevant(x, x[:, 0] + x[:, 1] + 0.04 * x[:, 2]) == {"x0", "x1", "x2"}


def test_missing_values_intervals_and_a_rare_class():
    rng = np.random.default_rng(2)
    low, other, rows = rng.normal(size=4000), rng.normal(size=4000), 4000
    absent = rng.random(rows) < 0.003
    columns = {
        "span_min": low,
        "span_max": low + rng.random(rows),
        "probe": np.where(absent, np.nan, other),
        "noise": rng.normal(size=rows),
        "constant": np.ones(rows),
        "empty": np.full(rows, np.nan),
    }
    ranking = reducta.rank_attributes(reducta.Table(columns, absent | (low > 2.6)), runs=2)
    assert (set(ranking.relevant), len(ranking.attributes)) == ({"span", "probe"}, 5)


def test_shuffled_labels_give_nothing():
    frame, signal = planted(300)
    rng = np.random.default_rng(3)
    decisions = [rng.permutation(one) for one in (signal, signal > 0, signal > 2.5, signal.round()) * 10]
    assert sum(bool(relevant(frame, decision)) for decision in decisions) <= 2


def test_weights_decide_which_rows_count():
    rng = np.random.default_rng(4)
    x, first = rng.normal(size=(2000, 4)), np.arange(2000) < 1000
    y = np.where(first, x[:, 0], x[:, 1]) > 0
    assert relevant(x, y) == {"x0", "x1"}
    assert relevant(x, y, weights=np.where(first, 1, 1e-4)) == {"x0"}


def test_a_drift_is_not_taken_for_an_effect():
    rng = np.random.default_rng(5)
    y = np.repeat(rng.random(60) < 0.5, 50)
    x = np.column_stack([y + rng.normal(size=3000), rng.normal(size=(3000, 6)).cumsum(axis=0)])
    assert len(relevant(x, y)) == 7
    assert relevant(x, y, time=np.arange(3000)) == {"x0"}


def test_a_trait_of_a_group_is_not_taken_for_an_effect():
    rng = np.random.default_rng(6)
    machine = np.repeat(np.arange(40), 50)
    y = rng.random(2000) < rng.choice([0.1, 0.9], 40)[machine]
    traits = rng.normal(size=(40, 6))[machine] + 0.1 * rng.normal(size=(2000, 6))
    frame = pl.DataFrame(traits).with_columns(sensor=y + rng.normal(size=2000), machine=machine)
    assert len(relevant(frame, y)) > 5
    ranking = reducta.rank_attributes(reducta.Table(frame, y), group="machine", runs=2)
    assert ranking.relevant == ("sensor",)
    assert "machine" not in ranking.attributes


def test_the_order_of_rows_does_not_matter():
    frame, signal = planted(400)
    order = np.random.default_rng(7).permutation(400)
    first, second = (reducta.Table(frame[rows], signal[rows] > 0) for rows in (np.arange(400), order))
    assert reducta.rank_attributes(first, runs=4) == reducta.rank_attributes(second, runs=4)


@pytest.mark.parametrize("columns", [{"a": [1.5]}, {"a": [1.5, 2.5]}, {"a": ["x"] * 30, "b": [0.5] * 30}])
def test_tables_with_nothing_to_find(columns):
    rows = len(columns["a"])
    ranking = reducta.rank_attributes(reducta.Table(columns, np.arange(rows) % 2))
    assert (ranking.relevant, ranking.to_frame().height) == ((), len(columns))
    assert [caution.kind for caution in ranking.cautions] == ["few rows"]
    with pytest.raises(reducta.ReductaError, match="decision"):
        reducta.rank_attributes(reducta.Table(columns, None))


def test_madelon(shared):
    table = reducta.read(shared / "data/numeric/madelon.csv.gz")
    agreed = {28, 48, 64, 105, 128, 153, 241, 281, 318, 336, 338, 378, 433, 442, 451, 453, 472, 475, 493}
    found = set(table.indices(reducta.rank_attributes(table, runs=0).relevant))
    assert agreed <= found
    assert len(found) <= 21


def test_command(command, tmp_path):
    frame, signal = planted(500)
    frame.with_columns(day=np.arange(500) // 5, fault=signal > 0).write_csv(file := tmp_path / "log.csv")
    ranking = reducta.rank_attributes(reducta.read(file), "day", runs=2)
    arguments = "rank", file, "--time", "day", "--runs", 2
    assert command(*arguments, "--json").json == json.loads(json.dumps(ranking.to_dict()))
    assert f"Relevant, 5 of 15: {', '.join(ranking.relevant)}" in command(*arguments).out
    assert ranking.to_frame()["relevant"].sum() == 5
