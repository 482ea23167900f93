from datetime import date, timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from reducta import ReductaError, Table, induce_rules
from reducta.rules import Condition, Rule, RuleSet, Variable
from reducta.rules.examples import Examples
from reducta.rules.tree import Grower
from reducta.runtime.threads import thread_count
from reducta.table.timing import RowContext
from tests import rules_oracle as naive
from tests.rules.cases import PUMPS, cases
from tests.tables import planted


@given(cases(), st.booleans())
def test_the_figures_of_a_rule_are_those_of_the_rows_that_meet_it(case, prune):
    frame, table, _ = case
    boundary, rows = reducta.approximate(table).boundary, frame.to_dicts()
    for rule in induce_rules(table, table.attributes, prune=prune).to_dict()["rules"]:
        met = [at for at, row in enumerate(rows) if naive.meets(rule, row)]
        assert rule["support"] == sum(rows[at]["d"] == rule["decision"] for at in met) > 0
        assert rule["precision"] == rule["support"] / len(met)
        assert 0 < rule["confidence"] < 1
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


@given(cases(), st.sampled_from([{}, {"prune": False}, {"max_rules": 2}]), st.booleans())
def test_python_and_saved_rules_predict_what_the_rules_say(tmp_path, case, options, abstain):
    _, table, new = case
    rules = induce_rules(table, table.attributes, **options)
    document = rules.to_dict()
    expected = [naive.predict(document, row, abstain) for row in new.to_dicts()]
    assert rules.predict(new, abstain=abstain).tolist() == expected
    assert rules.explain(new, abstain=abstain)["prediction"].to_list() == expected
    shares = rules.predict_proba(new)
    assert [rules.classes[at] for at in shares.argmax(axis=1)] == rules.predict(new).tolist()
    assert shares.sum(axis=1) == pytest.approx(1)
    rules.save(tmp_path / "rules.json")
    assert reducta.load_rules(tmp_path / "rules.json") == rules


@given(cases())
def test_rules_do_not_depend_on_row_order(case):
    frame, table, _ = case
    options = {name: getattr(table.options, name) for name in ("missing", "numeric", "ignore", "include")}
    assert induce_rules(Table(frame.reverse(), **options)) == induce_rules(table)


def test_a_large_noisy_table_gives_the_same_rules_on_any_number_of_threads():
    x, y = planted(60_000, 14, noise=0.05)
    rules = induce_rules(Table(x, y))
    threads = thread_count()
    reducta.set_threads(3 if threads == 1 else 1)
    try:
        assert induce_rules(Table(x, y), rules.attributes) == rules
    finally:
        reducta.set_threads(threads)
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
    assert found.rows() == [("fault", 2, 62 / 63, "if seal = leaking then state = fault"), ("good", None, None, None)]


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
    assert rules.predict(new, min_confidence=0.55).tolist() == ["good", None]
    assert rules.predict(new, min_confidence=0.9).tolist() == [None, None]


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
    assert rules.predict(new).tolist() == [0, 1]


SPELLINGS = [[1, 0], [1.0, 0.0], ["1", "0"], ["1.0", "0.0"], [True, False], ["true", "false"], ["TRUE", "FALSE"]]


@pytest.mark.parametrize("learnt", SPELLINGS)
@pytest.mark.parametrize("new", SPELLINGS)
def test_a_prediction_does_not_depend_on_the_type_of_a_column(learnt, new):
    rules = induce_rules(Table({"a": learnt * 2, "d": ["on", "off"] * 2}))
    assert rules.predict({"a": new}, abstain=True).tolist() == ["on", "off"]
    with pytest.raises(ReductaError, match="row 2 has 'other'"):
        rules.predict({"a": [*map(str, new), "other"]})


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


def test_bad_input_is_explained():
    table = reducta.read(PUMPS)
    rules, frame = induce_rules(table), pl.read_csv(PUMPS)
    with pytest.raises(ReductaError, match="lack 'seal'"):
        rules.predict(frame.drop("seal"))
    with pytest.raises(ReductaError, match=r"'bearing_c' held numbers .* row 0 has 'hot'"):
        rules.predict(frame.with_columns(bearing_c=pl.lit("hot")))
    with pytest.raises(ReductaError, match="min_confidence"):
        rules.predict(frame, min_confidence=90)
    with pytest.raises(ReductaError, match="has none"):
        induce_rules(reducta.read(PUMPS, None))
    with pytest.raises(ReductaError, match="Did you mean 'seal'"):
        induce_rules(table, ["seals"])
    with pytest.raises(ReductaError, match="max_rules must be"):
        induce_rules(table, max_rules=0)
    with pytest.raises(ReductaError, match="Drop max_rules"):
        induce_rules(table, max_rules=3, prune=False)
    with pytest.raises(ReductaError, match="'epsilon' for the search"):
        induce_rules(table, ["seal"], epsilon=0)


def test_too_many_rules_are_refused():
    rules = tuple(Rule((Condition(Variable("a", "nominal"), (at,)),), "d", 0, 1, 1, 1, True) for at in range(20_000))
    with pytest.raises(ReductaError, match="limits are 100,000 rules"):
        RuleSet(rules, "d", 0, (), "value").predict({"a": [1]})


@pytest.mark.parametrize("most", [1, 3, 10, 40])
def test_max_rules_keeps_the_rules_that_matter_most(most):
    rng = np.random.default_rng(0)
    kinds = rng.choice(12, 6000, p=(shares := 0.6 ** np.arange(12)) / shares.sum())
    x = np.c_[kinds, rng.integers(0, 3, 6000)]
    rules = induce_rules(Table(x, kinds, nominal="all"), ["x0", "x1"], max_rules=most)
    assert len(rules) <= most
    assert (rules.predict(x) == kinds).mean() == np.sort(np.bincount(kinds))[::-1][: most + 1].sum() / 6000


def test_a_broad_rule_stays_behind_exceptions_that_are_less_sure(shared):
    frame = reducta.read(shared / "data/incomplete/adult.csv.gz").source.frame
    table = Table(frame[:8000])
    assert induce_rules(table, table.attributes).score(frame[8000:])["accuracy"] > 0.845


def test_a_limit_that_is_not_reached_changes_nothing():
    assert induce_rules(reducta.read(PUMPS), max_rules=5) == induce_rules(reducta.read(PUMPS))


def test_a_missing_value_does_not_raise_an_alarm_where_the_default_does_better():
    rng = np.random.default_rng(0)
    tested, high, treated = rng.random((3, 3000)) < [[0.8], [0.1], [0.2]]
    frame = pl.DataFrame({"level": np.where(tested, high, np.nan), "treated": treated, "ill": tested & high & ~treated})
    assert induce_rules(Table(frame), ["level", "treated"]).score(frame)["accuracy"] == 1


def test_a_time_in_a_given_format_is_no_attribute():
    days = [int(f"202401{day:02}") for day in range(1, 29)]
    table = reducta.Table({"when": days, "z": [0] * 14 + [1] * 14, "d": ["a"] * 14 + ["b"] * 14}, include="when")
    assert reducta.induce_rules(table, time="when", time_format="%Y%m%d", prune=False).attributes == ("z",)


def test_classes_that_cannot_be_told_apart_do_not_hide_the_rules_for_the_others():
    table = reducta.read(PUMPS, ["state", "serviced"]).take(np.arange(400))  # servicing has nothing to do with it
    assert {rule.decision.split(" | ")[0] for rule in reducta.induce_rules(table)} == {"good", "worn", "fault"}


def postcodes(rows, seed):
    """Of 1,000 postcodes, 50 decide; the shop, of as many values, is noise."""
    rng = np.random.default_rng(seed)
    postcode, shop = rng.integers(0, 1000, (2, rows))
    late = (postcode < 50) != (rng.random(rows) < 0.1)
    return pl.DataFrame(
        {"postcode": [f"p{one}" for one in postcode], "shop": [f"s{one}" for one in shop], "late": late}
    )


def test_the_few_of_many_values_that_stand_out_share_a_rule():
    rules, new = induce_rules(Table(postcodes(15_000, 0)), ["postcode", "shop"]), postcodes(5000, 1)
    assert len(rules) <= 3
    assert rules.score(new)["accuracy"] > 0.885


def test_a_tree_does_not_peel_noise_off_one_value_at_a_time():
    table = Table(postcodes(15_000, 0))
    examples = Examples.of(table, ["shop"], RowContext(), exact=False)
    assert len(Grower(examples, examples.labels).grow().nodes) < 30


def pairs_of_words(first, second, decision):
    return pl.DataFrame({"a": [f"a{one}" for one in first], "b": [f"b{one}" for one in second], "d": decision})


def test_two_columns_of_dozens_of_values_may_speak_only_together():
    a, b = np.random.default_rng(0).integers(0, 40, (2, 7000))
    frame = pairs_of_words(a, b, (a + b) % 2)
    assert induce_rules(Table(frame[:6000]), ["a", "b"]).score(frame[6000:])["accuracy"] > 0.95


def test_unpruned_rules_describe_a_number_however_many_values_its_columns_have():
    rng = np.random.default_rng(0)
    a, b = np.divmod(rng.choice(60 * 60, 300, replace=False), 60)
    frame = pairs_of_words(a, b, rng.normal(size=300))
    predicted = induce_rules(Table(frame), ["a", "b"], prune=False).predict(frame)
    assert predicted == pytest.approx(frame["d"].to_numpy(), abs=1e-6)
