import sqlite3
from contextlib import closing
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from reducta import ReductaError, Table, induce_rules
from reducta.rules import Condition, Rule, RuleSet, Variable, matcher
from tests import rules_oracle as naive
from tests.tables import planted

PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"


def mixed_frame(rng, rows, gaps, noise=0.0, values=7):
    low = rng.integers(0, 12, rows)
    frame = pl.DataFrame(
        {
            "text": rng.choice([f"v{at}" for at in range(values)], rows),
            "grade": rng.integers(0, 4, rows),
            "flag": rng.random(rows) < 0.5,
            "size": rng.normal(size=rows).round(1),
            "span": [f"[{end},{end + rng.integers(1, 4)}]" for end in low],
        }
    )
    score = frame.select((pl.col("text") > "v1") + pl.col("grade") * (pl.col("size") > 0) + pl.col("flag")).to_series()
    labels = np.where(rng.random(rows) < noise, rng.integers(0, 3, rows), (score.to_numpy() + (low > 6)) % 3)
    frame = frame.with_columns(cells.set(pl.Series(rng.random(rows) < gaps), None) for cells in frame)
    return frame.with_columns(d=pl.Series(np.array(["x", "y", "z"])[labels]))


@st.composite
def cases(draw):
    """A frame, its table, and new rows with gaps and unseen values."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([1, 5, 20, 60, 200]))
    frame = mixed_frame(rng, rows, draw(st.sampled_from([0, 0.05, 0.3])), draw(st.sampled_from([0, 0.2])))
    options = {
        "missing": draw(st.sampled_from(["tolerate", "value"])),
        "numeric": draw(st.sampled_from([reducta.Bins(), reducta.Bins(4), reducta.Radius(0.3)])),
        "ignore": draw(st.sets(st.sampled_from(frame.columns[:-1]))),
    }
    include = set(frame.columns[:-1]) - options["ignore"]
    return frame, Table(frame, include=include, **options), mixed_frame(rng, 60, 0.2, values=9)


def on_sqlite(query, frame, table="t"):
    def quoted(name):
        return '"' + name.replace('"', '""') + '"'

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, frame.columns))})")
        database.executemany(f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * frame.width)})", frame.rows())
        return [row[-1] for row in database.execute(query)]


@given(cases(), st.booleans())
def test_the_figures_of_a_rule_are_those_of_the_rows_that_meet_it(case, prune):
    frame, table, _ = case
    boundary, rows = reducta.approximate(table).boundary, frame.to_dicts()
    for rule in induce_rules(table, table.attributes, prune=prune).to_dict()["rules"]:
        met = [at for at, row in enumerate(rows) if naive.meets(rule, row)]
        assert rule["support"] == sum(rows[at]["d"] == rule["decision"] for at in met) > 0
        assert rule["confidence"] == rule["support"] / len(met)
        assert rule["coverage"] == rule["support"] / (frame["d"] == rule["decision"]).sum()
        might = naive.might_meet if table.options.missing == "tolerate" else naive.meets
        contradicted = any(row["d"] != rule["decision"] and might(rule, row) for row in rows)
        assert rule["certain"] == (not contradicted and not set(met) & set(boundary))


@given(cases())
def test_unpruned_rules_describe_both_approximations(case):
    frame, table, _ = case
    rules = induce_rules(table, table.attributes, prune=False)
    positive, predicted = set(reducta.approximate(table).positive), rules.predict(frame)
    listed = rules.to_dict()["rules"]
    for at, row in enumerate(frame.to_dicts()):
        own = [rule for rule in listed if rule["decision"] == row["d"] and naive.meets(rule, row)]
        assert own
        assert any(rule["certain"] for rule in own) == (at in positive)
        assert at not in positive or predicted[at] == row["d"]


@given(cases())
def test_no_condition_of_a_certain_rule_can_go(case):
    frame = case[0].drop("span")
    table = Table(frame, nominal="all", missing="value")
    for rule in induce_rules(table, table.attributes, prune=False).to_dict()["rules"]:
        for dropped in rule["conditions"] if rule["certain"] and len(rule["conditions"]) > 1 else ():
            shorter = {"conditions": [condition for condition in rule["conditions"] if condition is not dropped]}
            assert any(naive.meets(shorter, row) and row["d"] != rule["decision"] for row in frame.to_dicts())


@given(cases(), st.booleans(), st.booleans())
def test_python_sql_and_saved_rules_predict_what_the_rules_say(tmp_path, case, prune, abstain):
    _, table, new = case
    rules = induce_rules(table, table.attributes, prune=prune)
    document = rules.to_dict()
    expected = [naive.predict(document, row, abstain) for row in new.to_dicts()]
    assert rules.predict(new, abstain=abstain).tolist() == expected
    assert rules.explain(new, abstain=abstain)["prediction"].to_list() == expected
    assert on_sqlite(rules.to_sql("t", abstain=abstain), new) == expected
    assert on_sqlite(f"SELECT {rules.to_sql(abstain=abstain)} FROM t", new) == expected
    rules.save(tmp_path / "rules.json")
    assert reducta.load_rules(tmp_path / "rules.json") == rules


@given(cases())
def test_rules_do_not_depend_on_row_order(case):
    frame, table, _ = case
    options = {name: getattr(table.options, name) for name in ("missing", "numeric", "ignore", "include")}
    assert induce_rules(Table(frame.reverse(), **options)) == induce_rules(table)


def test_a_large_noisy_table_gives_the_same_rules_on_any_number_of_threads(monkeypatch):
    x, y = planted(60_000, 14, noise=0.05)
    rules = induce_rules(Table(x, y))
    monkeypatch.setattr("reducta.runtime.threads._threads", 1)
    assert induce_rules(Table(x, y)) == rules
    new, truth = planted(70_000, 14, seed=1)
    predicted = rules.predict(new)
    assert (predicted == truth).mean() > 0.9
    assert rules.predict(new[:500].astype(float)).tolist() == predicted[:500].tolist()


def test_pruning_leaves_noise_out():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, (3000, 10))
    table = Table(x, (x[:, 0] == 1) ^ (rng.random(3000) < 0.1))
    assert sorted(map(str, induce_rules(table))) == [
        "if x0 = 1 then decision = True",
        "if x0 in {0, 2} then decision = False",
    ]
    assert len(induce_rules(table, prune=False)) > 100


def test_a_rare_class_keeps_its_rule_amid_noise():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, (200_000, 4))
    y = np.where((x[:, :3] == 9).all(axis=1), 2, (x[:, 3] > 4) ^ (rng.random(len(x)) < 0.3))
    rules = induce_rules(Table(x, y), ["x0", "x1", "x2", "x3"])
    assert str(rules[0]) == "if x0 = 9 and x1 = 9 and x2 = 9 then decision = 2"


def test_the_pumps_rules_are_those_that_made_the_table():
    rules = induce_rules(reducta.read(PUMPS))
    assert "if vibration_mms > 4.55 and bearing_c > 70.5 then state = fault" in map(str, rules)
    assert len(rules) == 5
    found = rules.explain({"seal": ["leaking", "melted"], "vibration_mms": [1.0, 1.0], "bearing_c": [50, 50]})
    assert found.rows() == [("fault", 2, 1.0, "if seal = leaking then state = fault"), ("good", None, None, None)]


def test_the_cars_have_certain_and_possible_rules(papers):
    rules = induce_rules(reducta.read(papers / "cars.csv"))
    assert {(rule.decision, rule.certain) for rule in rules} == {
        ("good", True),
        ("poor", True),
        ("good", False),
        ("excellent", False),
    }
    new = {"size": ["full", "full"], "max_speed": ["low", "high"]}
    assert rules.predict(new).tolist() == ["good", "good"]
    assert rules.predict(new, min_confidence=0.9).tolist() == ["good", None]


def test_gaps_do_not_turn_a_rule_into_a_guess():
    rules = induce_rules(Table({"a": ["n"] * 30 + ["y"] * 20 + [None] * 5, "d": [0] * 30 + [1] * 20 + [0] * 5}), ["a"])
    assert list(map(str, rules)) == ["if a = n then d = 0", "if a = y then d = 1"]
    assert rules.predict({"a": [None]}).tolist() == [0]


def test_voting_with_gaps_tolerated(shared):
    assert reducta.evaluate(reducta.read(shared / "data/incomplete/voting.csv")).reduct.accuracy >= 0.93


def test_an_interval_in_two_columns_is_asked_about_by_their_names():
    low = np.arange(40.0)
    frame = pl.DataFrame({"t_min": low % 2, "t_max": low + 1, "d": low > 19})
    rules = induce_rules(Table(frame), ["t"])
    assert sorted(map(str, rules)) == ["if t_max <= 20.5 then d = False", "if t_max > 20.5 then d = True"]
    assert rules.predict({"t_max": [3, 30]}).tolist() == [False, True]


def test_times_are_shown_and_compared_as_times():
    days = [date(2024, 1, 1) + timedelta(day) for day in range(40)]
    rules = induce_rules(Table({"day": days, "d": [0] * 20 + [1] * 20}, include="day"))
    assert "if day > 2024-01-20 12:00:00 then d = 1" in map(str, rules)
    new = pl.DataFrame({"day": ["2024-01-20", "2024-01-21"]})
    assert rules.predict(new).tolist() == on_sqlite(rules.to_sql("t"), new) == [0, 1]


SPELLINGS = [[1, 0], [1.0, 0.0], ["1", "0"], ["1.0", "0.0"], [True, False], ["true", "false"], ["TRUE", "FALSE"]]


@pytest.mark.parametrize("learnt", SPELLINGS)
@pytest.mark.parametrize("new", SPELLINGS)
def test_a_prediction_does_not_depend_on_the_type_of_a_column(learnt, new):
    rules = induce_rules(Table({"a": learnt * 2, "d": ["on", "off"] * 2}))
    assert rules.predict({"a": new}, abstain=True).tolist() == ["on", "off"]
    spoilt = {"a": [*map(str, new), "other"]}
    assert rules.predict(spoilt, abstain=True).tolist() == ["on", "off", None]


def test_codes_that_look_like_numbers_stay_apart():
    rules = induce_rules(Table({"a": ["007", "7", "x"] * 2, "d": ["p", "q", "r"] * 2}))
    assert rules.predict({"a": ["007", "7"]}).tolist() == ["p", "q"]
    assert rules.predict({"a": ["007", "7", "x"]}).tolist() == ["p", "q", "r"]


def test_a_row_gets_the_same_prediction_in_any_company():
    doors = ["2", "none", "more", "1,5", "01/02/2024", "NA"]
    rules = induce_rules(Table({"doors": doors * 2, "d": list("abcdef") * 2}))
    for pair in product(range(6), repeat=2):
        new = {"doors": [doors[at] for at in pair]}
        assert rules.predict(new, abstain=True).tolist() == ["abcdef"[at] for at in pair]
    rules = induce_rules(reducta.read(PUMPS))
    assert rules.predict({"seal": ["leaking"], "vibration_mms": ["NA"], "bearing_c": ["-"]}).tolist() == ["fault"]


def test_new_rows_may_be_empty_or_all_gaps():
    rules = induce_rules(reducta.read(PUMPS))
    assert rules.predict(pl.read_csv(PUMPS).head(0)).tolist() == []
    assert rules.predict(dict.fromkeys(rules.columns, (None,)), abstain=True).tolist() == [None]


def test_sql_survives_hostile_names_and_values():
    values = ["it's", "'); DROP TABLE t; --", 'a"b', "back\\", "two\nlines", "温度", "%s", "NULL'"]
    name, table = 'x" OR 1=1; --', 'my "table"; --'
    frame = pl.DataFrame({name: values * 2, "select": values[::-1] * 2})
    rules = induce_rules(Table(frame))
    assert on_sqlite(rules.to_sql(table), frame.drop("select"), table) == frame["select"].to_list()
    with pytest.raises(ReductaError, match="NUL"):
        induce_rules(Table({"a": ["x\0y", "z"], "d": [0, 1]})).to_sql()


def test_sql_takes_thousands_of_rules_and_of_conditions():
    rng = np.random.default_rng(0)
    frame = pl.from_numpy(rng.integers(0, 6, (6000, 8)))
    rules = induce_rules(Table(frame), prune=False)
    assert len(rules) > 2500
    assert on_sqlite(rules.to_sql("t"), frame[:300]) == rules.predict(frame[:300]).tolist()

    wide = pl.from_numpy(np.tri(3, 1500, 1498))
    long = Rule(tuple(Condition(Variable(name, "number"), above=0.5) for name in wide.columns), "d", 1, 1, 1, 1, True)
    assert on_sqlite(RuleSet((long,), "d", 0, (), "tolerate").to_sql("t"), wide) == [0, 1, 1]


def test_bad_input_is_explained(monkeypatch):
    table = reducta.read(PUMPS)
    rules, frame = induce_rules(table), pl.read_csv(PUMPS)
    with pytest.raises(ReductaError, match="lack 'seal'"):
        rules.predict(frame.drop("seal"))
    with pytest.raises(ReductaError, match="'bearing_c' must hold numbers, but has 'hot'"):
        rules.predict(frame.with_columns(bearing_c=pl.lit("hot")))
    with pytest.raises(ReductaError, match="min_confidence"):
        rules.predict(frame, min_confidence=90)
    with pytest.raises(ReductaError, match="has none"):
        induce_rules(reducta.read(PUMPS, None))
    with pytest.raises(ReductaError, match="Did you mean 'seal'"):
        induce_rules(table, ["seals"])
    monkeypatch.setattr(matcher, "MOST_RULES", 3)
    with pytest.raises(ReductaError, match="limits are 3 rules"):
        induce_rules(table)
