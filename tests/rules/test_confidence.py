"""A rule's confidence, weights and rare classes, judged on rows that it has not seen."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import Table, induce_rules


def noisy(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, (rows, 6))
    return x, rng.random(rows) < 1 / (1 + np.exp(1.5 * (6 - x[:, :4].sum(axis=1))))


@pytest.mark.parametrize("prune", [True, False])
def test_confidence_holds_on_new_rows_where_precision_does_not(prune):
    table, (new, truth) = Table(*noisy(1500, 0)), noisy(20_000, 1)
    rules = induce_rules(table, table.attributes, prune=prune)
    found = rules.match(new, abstain=True)
    right = (rules.predict(new) == truth)[found >= 0]
    confidence, precision = np.array([(rule.confidence, rule.precision) for rule in rules])[found[found >= 0]].T
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.03)
    assert right[confidence >= 0.9].mean() >= 0.89
    assert prune or precision.mean() > right.mean() + 0.1
    assert rules.score(pl.from_numpy(new, list(table.attributes)).with_columns(decision=truth), min_confidence=0.9) == {
        "rows": (confidence >= 0.9).sum(),
        "accuracy": right[confidence >= 0.9].mean(),
        "balanced_accuracy": pytest.approx(0.93, abs=0.07),
        "recall": {False: pytest.approx(0.9, abs=0.1), True: pytest.approx(0.9, abs=0.1)},
    }


def test_a_certain_rule_of_few_rows_ranks_last_and_can_abstain():
    frame = pl.DataFrame({"a": ["x"] * 6 + ["y"] * 200 + ["z"] * 300, "d": ["p"] * 6 + ["q"] * 200 + ["r"] * 300})
    rules = induce_rules(Table(frame))
    assert [(rule.support, rule.certain, rule.precision) for rule in rules] == [(n, True, 1) for n in (300, 200, 6)]
    assert rules[2].confidence == 7 / 8
    assert rules.predict({"a": ["x", "y"]}, min_confidence=0.9).tolist() == [None, "q"]
    assert rules.predict_proba({"a": ["x"]}).tolist() == [pytest.approx([7 / 8, 0.05, 0.075], abs=1e-3)]


def test_a_log_is_judged_by_other_periods():
    """The state comes in spells, which a drifting sensor tells apart without saying anything of the next."""
    rng = np.random.default_rng(0)
    state = np.repeat(rng.random(40) < 0.5, 50)
    stamps = [datetime(2024, 1, 1) + timedelta(minutes=step) for step in range(2000)]
    frame = pl.DataFrame({"drift": np.repeat(rng.permutation(40), 50) + rng.random(2000), "state": state})
    assert induce_rules(Table(frame), ["drift"])[0].confidence > 0.98
    for table, context in (
        (Table(frame.insert_column(0, pl.Series("at", stamps))), {}),
        (Table(frame.drop("at")), {"group": np.arange(2000) // 50}),
    ):
        assert max(rule.confidence for rule in induce_rules(table, ["drift"], **context)) < 0.8


def test_balanced_weights_give_a_rare_class_its_rules():
    rng = np.random.default_rng(0)
    x = rng.random((16_000, 3))
    y = rng.random(16_000) < np.where((x[:, 0] > 0.8) & (x[:, 1] < 0.3), 0.3, 0.001)
    plain, balanced = (
        induce_rules(Table(x[:8000], y[:8000], weights=one), ["x0", "x1", "x2"]) for one in (None, "balanced")
    )
    assert not plain.predict(x).any()
    assert [notice.kind for notice in plain.notices] == ["class without rules"]
    predicted, truth = balanced.predict(x[8000:]), y[8000:]
    assert predicted[truth].mean() > 0.85
    assert predicted[~truth].mean() < 0.08
    assert not balanced.notices


def test_weights_decide_while_support_counts_rows():
    frame = pl.DataFrame({"a": ["x"] * 40 + ["y"] * 40, "d": [0] * 30 + [1] * 10 + [0] * 40})
    weights = np.where(frame["d"], 20, 1)
    rules = induce_rules(Table(frame, weights=weights), ["a"])
    alarm = next(rule for rule in rules if rule.decision == 1)
    assert (str(alarm), alarm.support, alarm.precision) == ("if a = x then d = 1", 10, 0.25)
    assert 0.6 < alarm.confidence < 200 / 230
    assert induce_rules(Table(frame.reverse(), weights=weights[::-1] * 4096.0), ["a"]) == rules


@pytest.mark.parametrize("prune", [True, False])
def test_rows_of_no_weight_have_no_say_in_pruned_rules(prune):
    frame = pl.DataFrame({"a": ["x"] * 30 + ["y"] * 30 + ["x"] * 90, "d": [0] * 30 + [1] * 120})
    rules = induce_rules(Table(frame, weights=[1] * 60 + [0] * 90), ["a"], prune=prune)
    assert rules.predict({"a": ["x", "y"]}).tolist() == ([0, 1] if prune else [1, 1])


def test_the_failures_of_ai4i_are_found(shared):
    frame = pl.read_csv(shared / "data/prediction/ai4i.csv.gz").sample(fraction=1, shuffle=True, seed=0)
    frame = frame.drop("UDI", "Product ID", "TWF", "HDF", "PWF", "OSF", "RNF")
    recall = induce_rules(reducta.Table(frame[:7000], weights="balanced")).score(frame[7000:])["recall"]
    assert recall[1] >= 0.8
    assert recall[0] >= 0.9


def test_a_rare_class_is_not_swallowed_by_the_broad_rules_around_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 4))
    y = (x[:, 0] * x[:, 1] > 3) | ((x[:, 2] - x[:, 3] > 1.5) & (x[:, 0] < -1.2)) | (rng.random(len(x)) < 0.003)
    predicted = induce_rules(Table(x[:10_000], y[:10_000]), ["x0", "x1", "x2", "x3"]).predict(x[10_000:])
    assert predicted[y[10_000:]].mean() > 0.6
    assert y[10_000:][predicted].mean() > 0.7
