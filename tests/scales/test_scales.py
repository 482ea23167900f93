"""Optimal scales and combinations, before and after changes, against the oracle."""

import random

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import MultiScale, ReductaError
from reducta.scales import KINDS, index
from tests.scales_oracle import ScalesOracle


def random_oracle(rng):
    """Small, with uneven depths, gaps, rows without a decision, and a decision that a random level mostly settles."""
    parents, finest = {}, {}
    for name in "abc"[: rng.randint(1, 3)]:
        values = finest[name] = [*range(rng.randint(1, 6)), *[None] * (rng.random() < 0.3)]
        parents[name] = []
        for _ in range(rng.randint(0, 3)):
            parents[name].append({value: rng.choice("pqrs"[: len(values) // 2 + 1]) for value in values})
            values = sorted(set(parents[name][-1].values()))
    table = {at: {name: rng.choice(finest[name]) for name in parents} | {"d": 0} for at in range(rng.randint(2, 25))}
    oracle = ScalesOracle(parents, table)
    noise, decisions = rng.choice([0, 0, 0.1, 1]), {}
    for at, key in oracle.keys(oracle.at(rng.randint(1, 4))).items():
        settled = decisions.setdefault(key, rng.choice("xyz"))
        table[at]["d"] = rng.choice(["x", "x", "y", "z", None]) if at and rng.random() < noise else settled
    for name in parents:  # the table's columns can only teach the values that its rows hold
        paths = [oracle.path(name, row[name]) for row in table.values()]
        parents[name] = [{path[k]: path[k + 1] for path in paths} for k in range(len(parents[name]))]
    return oracle


def answers(system):
    return {kind: system.optimal_scale(kind) for kind in KINDS}


def assert_conflict(system, oracle, kind):
    conflict = system.conflict(kind)
    if conflict is None:
        assert oracle.optimal_scale(kind) == system.depth
        return
    first, second = conflict.rows
    keys, kept, counts = (
        oracle.keys(oracle.at(conflict.level)),
        oracle.kept(kind, oracle.at(1)),
        oracle.counts(oracle.at(1)),
    )
    assert conflict.level == oracle.optimal_scale(kind) + 1
    assert keys[first] == keys[second] and kept[first] != kept[second]
    assert conflict.decisions == (counts[first], counts[second])


def assert_combinations(system, oracle, kind):
    expected = oracle.optimal_combinations(kind)
    assert sorted(map(str, system.optimal_combinations(kind))) == sorted(map(str, expected))
    one, floor = system.optimal_combination(kind), oracle.at(oracle.optimal_scale(kind))
    assert one in expected and all(level is None or level >= floor[name] for name, level in one.items())


def test_the_worked_example(papers):
    system = MultiScale(pl.read_csv(papers / "scales.csv"), decision="d")
    expected = {"distribution": 1, "max_distribution": 2, "upper": 3, "lower": 4}
    assert answers(system) == expected
    system.set_value(0, "a", 1)
    assert answers(system) == expected


@pytest.mark.parametrize("seed", range(120))
def test_first_answers_match_the_oracle(seed):
    oracle = random_oracle(random.Random(seed))
    system = MultiScale(oracle.columns(), "d")
    for kind in KINDS:
        assert system.optimal_scale(kind) == oracle.optimal_scale(kind)
        assert_conflict(system, oracle, kind)
        assert_combinations(system, oracle, kind)


def some_value(rng, oracle, name, level, fresh):
    """A value of a level as `MultiScale` takes it, and as the oracle does. One in five is new."""
    maps = oracle.parents[name]
    known = list(maps[level - 1] if level <= len(maps) else maps[-1].values() if maps else [0, 1, None])
    if rng.random() < 0.8:
        value = rng.choice(known)
        return value, value
    value = fresh if level == 1 else f"new{fresh}"
    if level <= len(maps):
        maps[level - 1][value] = some_value(rng, oracle, name, level + 1, fresh)[1]
    return oracle.path(name, value, level), value


def change_both(rng, system, oracle, step):
    name, action = rng.choice(list(oracle.parents)), rng.choice(["set", "set", "regroup", "decide", "add", "remove"])
    row, decision = rng.choice(list(oracle.rows) or [None]), rng.choice(["x", "x", "y", "z", "w", None])
    if action == "add" or row is None:
        values = {name: some_value(rng, oracle, name, 1, 100 + step) for name in oracle.parents}
        number = system.add_row({name: given for name, (given, _) in values.items()} | {"d": decision})
        assert number not in oracle.rows
        oracle.rows[number] = {name: value for name, (_, value) in values.items()} | {"d": decision}
    elif action == "remove":
        system.remove_row(row)
        del oracle.rows[row]
    elif action == "decide":
        system.set_decision(row, decision)
        oracle.rows[row]["d"] = decision
    elif action == "regroup" and oracle.parents[name]:
        level = rng.randint(2, oracle.depths[name])
        parents = oracle.parents[name][level - 2]
        value = rng.choice(list(parents))
        given, parents[value] = some_value(rng, oracle, name, level, step)
        system.regroup(name, level=level, value=value, to=given)
    else:
        given, oracle.rows[row][name] = some_value(rng, oracle, name, 1, 100 + step)
        system.set_value(row, name, given)


@pytest.mark.parametrize("seed", range(80))
def test_answers_follow_mixed_changes(seed):
    rng = random.Random(seed)
    oracle = random_oracle(rng)
    system = MultiScale(oracle.columns(), "d")
    for step in range(60):
        change_both(rng, system, oracle, step)
        assert answers(system) == {kind: oracle.optimal_scale(kind) for kind in KINDS}
        if step % 20 == 19:
            assert_conflict(system, oracle, rng.choice(KINDS))
    assert_combinations(system, oracle, rng.choice(KINDS))
    assert system.rows.tolist() == list(oracle.keys({}))
    assert system.frame().rows() == [row for row in zip(*oracle.columns().values(), strict=True) if row[-1]]


def test_answers_stay_right_when_the_index_runs_out_of_room():
    system = MultiScale({"a@1": [0, 1], "a@2": [0, 1], "d": ["x", "y"]})
    for value in range(2, 6000):
        system.add_row({"a": [value, value // 2], "d": "xy"[value // 2 % 2]})
        assert system.optimal_scale("distribution") == 2
    system.set_decision(5999, "x")
    assert system.optimal_scale("distribution") == 1


def test_an_interrupted_change_leaves_no_wrong_index(monkeypatch):
    system = MultiScale({"a@1": [0, 1, 2], "a@2": [0, 0, 1], "d": list("xyy")})
    system.prepare_changes()
    count_rows = index.count_rows

    def interrupted(*arguments):
        count_rows(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(index, "count_rows", interrupted)
        system.set_value(1, "a", 2)
    assert system.optimal_scale() == 1


def test_the_answer_jumps_to_the_level_before_the_failing_one_or_to_the_coarsest(papers):
    """Liu and Lin's algorithms return the previous answer, or one less, in these two cases."""
    system = MultiScale({f"a@{level}": [0, 1, 2] for level in range(1, 6)} | {"d": list("xyy")})
    assert system.optimal_scale() == 5
    system.regroup("a", level=3, value=1, to=0)
    assert system.optimal_scale() == 2
    system.regroup("a", level=3, value=1, to=1)
    assert system.optimal_scale() == 5


def test_proportions_are_compared_in_integers():
    """n : n + 1 and n + 1 : n + 2 differ by less than a float32 can hold."""
    n = 50_000
    counts = [n, n + 1, n + 1, n + 2]
    frame = {
        "a@1": np.repeat([0, 0, 1, 1], counts),
        "a@2": np.zeros(sum(counts), int),
        "d": np.repeat([0, 1, 0, 1], counts),
    }
    system = MultiScale(frame)
    assert answers(system) == {"lower": 2, "upper": 2, "distribution": 1, "max_distribution": 2}
    system.remove_rows([sum(counts[:2]), sum(counts) - 1])
    assert system.optimal_scale("distribution") == 2


@pytest.mark.parametrize("values, classes", [(8, 3), (1200, 40)])
def test_larger_tables_agree_with_the_oracle_in_any_row_order(values, classes):
    rng = np.random.default_rng(values)
    parents = {name: [{v: v // 2 for v in range(values)}, {v: v // 2 for v in range(values)}] for name in "ab"}
    cells = rng.integers(0, values, (1500, 2)).tolist()
    both = [
        {"a": a, "b": b % 8, "d": (a // 2 + b % 8 // 4 + shift) % classes}
        for a, b in cells
        for shift in (0, 0, a // 2 % 2)
    ]
    oracle = ScalesOracle(parents, dict(enumerate(both)))
    frame = pl.DataFrame(oracle.columns())
    system, shuffled = MultiScale(frame), MultiScale(frame.sample(fraction=1, shuffle=True, seed=1))
    assert answers(system) == answers(shuffled) == {kind: oracle.optimal_scale(kind) for kind in KINDS}
    assert system.optimal_combination("upper") == shuffled.optimal_combination("upper") == {"a": 2, "b": 3}
    system.prepare_changes()
    for row in (2, 5, 8):
        system.set_decision(row, classes)
        oracle.rows[row]["d"] = classes
        assert answers(system) == {kind: oracle.optimal_scale(kind) for kind in KINDS}


def test_the_hierarchy_remembers_values_that_no_row_holds():
    system = MultiScale({"a@1": [1, 2, 3], "a@2": ["low", "low", "high"], "d": list("xxy")})
    system.remove_row(2)
    system.set_value(0, "a", 3)
    assert system.frame(2)["a"].to_list() == ["high", "low"]
    assert system.groups("a", 2) == {"high": [3], "low": [1, 2]}


def test_a_table_may_lose_every_row():
    system = MultiScale({"a@1": [1, 2], "a@2": [1, 1], "d": list("xy")})
    system.remove_rows([0, 1])
    assert (len(system), system.optimal_scale(), system.conflict()) == (0, 2, None)
    assert system.optimal_combinations() == [system.optimal_combination()] == [{"a": None}]


REFUSED = {
    "new to level 1": lambda system: system.set_value(0, "a", 9),
    "new to level 2": lambda system: system.set_value(0, "a", [9, "mid"]),
    "1 belongs to 'low', not 'high'": lambda system: system.set_value(0, "a", [1, "high"]),
    "'low' belongs to 'any', not 'other'": lambda system: system.set_value(0, "a", [9, "low", "other"]),
    "names 4": lambda system: system.set_value(0, "a", [9, "low", "any", "more"]),
    "single values": lambda system: system.set_value(0, "a", {}),
    "must be below 4": lambda system: system.set_value(4, "a", [9, "low"]),
    "whole number": lambda system: system.set_decision(-1, "new"),
    "Row 3 was removed": lambda system: system.remove_rows([0, 3]),
    "no attribute 'c'": lambda system: system.set_value(0, "c", 1),
    "Level 1 groups no finer": lambda system: system.regroup("a", 1, 1, 2),
    "no level 4": lambda system: system.regroup("a", 4, "any", "all"),
    "no value of 'a@1' called 7": lambda system: system.regroup("a", 2, 7, ["mid", "any"]),
    "'mid' is new": lambda system: system.regroup("a", 2, 1, "mid"),
    "needs 'd'": lambda system: system.add_row({"a": [9, "mid", "other"], "b": "r"}),
    "9 belongs to 'low'": lambda system: system.add_rows(
        pl.DataFrame({"a@1": [9, 9], "a@2": ["low", "high"], "b": ["r", "s"], "d": ["new", "x"]})
    ),
    "kind must be one of": lambda system: system.optimal_scale("positive"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refused_change_changes_nothing(message):
    system = MultiScale(
        {
            "a@1": [1, 2, 3, 3],
            "a@2": ["low", "low", "high", "high"],
            "a@3": ["any"] * 4,
            "b": list("pppq"),
            "d": list("xxyy"),
        }
    )
    system.remove_row(3)

    def state():
        return answers(system), system.frame().rows(), system.describe(), system.groups("a", 2), system.groups("a", 3)

    before = state()
    with pytest.raises(ReductaError, match=message):
        REFUSED[message](system)
    assert state() == before
    assert system.add_rows({"a@1": [9], "a@2": ["high"], "b": ["p"], "d": ["x"]}) == range(4, 5)
    assert system.optimal_scale() == 1


def test_the_table_at_a_scale_is_an_ordinary_table(papers):
    system = MultiScale(pl.read_csv(papers / "scales.csv"))
    finest = reducta.loss(system.table(1), ["a", "b"], "positive")
    assert (
        reducta.loss(system.table(4), ["a", "b"], "positive")
        == finest
        < reducta.loss(system.table(5), ["a", "b"], "positive")
    )
    table = system.table(system.optimal_combination("lower"))
    assert reducta.check_reduct(table, table.attributes, measure="positive").is_reduct
    assert system.table({"a": None, "b": 2}).attributes == ("b",)
    with pytest.raises(ReductaError, match="from 1 to 5"):
        system.table(6)


@pytest.mark.parametrize("seed", range(4))
def test_many_combinations_match_the_oracle(seed):
    rng = random.Random(seed)
    parents = {name: [{value: value // 2 for value in range(8)}] * 2 for name in "abce"}
    table = {at: {name: rng.randrange(8) for name in parents} | {"d": at % 2} for at in range(12)}
    oracle = ScalesOracle(parents, table)
    system = MultiScale(oracle.columns())
    assert len(system.optimal_combinations()) > 3
    assert_combinations(system, oracle, "lower")


def test_all_combinations_refuse_past_their_limit():
    system = MultiScale({name: [0, 1] for name in "abcde"} | {"class": list("xy")})
    assert len(system.optimal_combinations(limit=5)) == 5
    with pytest.raises(ReductaError, match="limit of 4"):
        system.optimal_combinations(limit=4)


def test_several_decision_columns_are_refused():
    with pytest.raises(ReductaError, match="one decision column"):
        MultiScale(pl.DataFrame({name: [0, 1, 1, 0] for name in "abc"}), ["b", "c"])
