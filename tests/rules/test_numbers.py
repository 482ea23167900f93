"""Rules for a numeric decision."""

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import ReductaError, Table, induce_rules
from tests import rules_oracle as naive


def houses(rows, seed, missing=0.0):
    rng = np.random.default_rng(seed)
    area, town = rng.uniform(20, 200, rows), rng.choice(list("abcdef"), rows)
    price = 100 * (area > 90) + 50 * np.isin(town, ["b", "e"]) + rng.normal(0, np.where(area > 90, 10, 2))
    area[rng.random(rows) < missing] = np.nan
    return pl.DataFrame({"area": area, "town": town, "noise": rng.random(rows), "price": price}).fill_nan(None)


def test_rules_find_the_steps_and_know_their_error():
    table, new = Table(houses(2000, 0)), houses(4000, 1)
    rules = induce_rules(table)
    assert set(rules.columns) == {"area", "town"}
    assert sorted(round(rule.decision / 50) for rule in rules) == [0, 1, 2, 3]
    explained = rules.explain(new).with_columns(miss=pl.col("prediction") - new["price"])
    assert (explained["error"] ** 2).mean() == pytest.approx((explained["miss"] ** 2).mean(), rel=0.35)
    assert max(rule.error for rule in rules) > 2 * min(rule.error for rule in rules)
    mae, r2 = explained["miss"].abs().mean(), 1 - (explained["miss"] ** 2).mean() / new["price"].var(0)
    assert rules.score(new) == {"rows": 4000, "r2": pytest.approx(r2), "mae": pytest.approx(mae)}
    assert r2 > 0.96


@pytest.mark.parametrize("missing", ["tolerate", "value"])
@pytest.mark.parametrize("most", [None, 1, 3])
def test_rules_do_what_their_file_says(missing, most, tmp_path):
    frame, new = houses(400, 0, 0.1), houses(100, 1, 0.2)
    rules = induce_rules(Table(frame, missing=missing), ["area", "town"], max_rules=most)
    document = rules.to_dict()
    assert len(rules) <= (most or 20)
    assert rules.predict(new).tolist() == [naive.predict(document, row) for row in new.to_dicts()]
    for rule in document["rules"]:
        assert rule["support"] == sum(naive.meets(rule, row) for row in frame.to_dicts())
    rules.save(tmp_path / "rules.json")
    assert reducta.load_rules(tmp_path / "rules.json") == rules
    assert induce_rules(Table(frame.reverse(), missing=missing), ["area", "town"], max_rules=most) == rules


def test_a_rule_predicts_the_weighted_mean():
    frame = pl.DataFrame({"a": ["x", "x", "y", "y"] * 20, "d": [1.0, 2.0, 10.0, 20.0] * 20})
    rules = induce_rules(Table(frame, task="number", weights=[3, 1, 0, 1] * 20), ["a"])
    assert list(map(str, rules)) == ["if a = x then d = 1.25", "if a = y then d = 20"]
    assert np.isnan(rules.predict({"a": ["z"]}, abstain=True)).all()


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-200), (0, 1e200), (1e9, 1e-3), (5, 0)])
def test_the_unit_of_the_decision_does_not_matter(offset, scale):
    x = np.arange(100.0)[:, None]
    rules = induce_rules(Table(x, offset + scale * (x[:, 0] > 29), task="number", include="x0"), ["x0"])
    assert rules.predict(x[[0, 99]]).tolist() == [offset, offset + scale]


def test_noise_gives_the_mean():
    rng = np.random.default_rng(0)
    table = Table(rng.random((1000, 5)), rng.normal(size=1000))
    assert induce_rules(table, table.attributes).conditions == 0


def test_what_only_classes_have_is_refused():
    frame = houses(100, 0)
    rules = induce_rules(Table(frame), ["area"])
    with pytest.raises(ReductaError, match="predict_proba does not apply"):
        rules.predict_proba(frame)
    with pytest.raises(ReductaError, match="min_confidence does not apply"):
        rules.predict(frame, min_confidence=0.5)
