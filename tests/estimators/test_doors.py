"""Python, the command line and the estimators give the same answer to the same request."""

import numpy as np
import polars as pl
import pytest

import reducta

REQUESTS = [
    ({}, {}, []),
    ({}, {"k": 3, "keep": ["e"]}, ["-k", 3, "--keep", "e"]),
    ({}, {"together": [["a", "d"]]}, ["--together", "a,d"]),
    ({}, {"group": "e"}, ["--group", "e"]),
    ({"weights": "balanced"}, {}, ["--weights", "balanced"]),
    ({}, {"screen": False}, ["--no-screen"]),
    ({}, {"epsilon": 0}, ["--epsilon", 0]),
    ({}, {"measure": "positive"}, ["--measure", "positive"]),
]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x = pl.from_numpy(rng.integers(0, 4, (400, 7)), list("abcdefg"))
    label = ((x["a"] + x["b"] > 3) ^ pl.Series(rng.random(400) < 0.08)).cast(pl.String).replace("true", "high")
    return x.with_columns(name=pl.Series([f"unit {row}" for row in range(400)]), y=label)


def told(result):
    return [(notice.kind, str(notice)) for notice in result]


def compare(command, path, frame, predictors, options, request, flags):
    rules = reducta.induce_rules(table := reducta.Table(frame, **options), **request)
    assert told(rules.notices) == told(table.notices) != []
    frame.write_csv(path)
    outcome = command("rules", path, *flags, "--json")
    assert outcome.json | {"recipe": None} == rules.to_dict() | {"recipe": None}  # a file also has a decimal mark
    said = [line for line in outcome.err.splitlines() if not line.startswith(("Compiling", "["))]
    assert said == [*rules.notices, *rules.cautions]
    for kind in (reducta.ReductSelector, *predictors):
        fitted = kind(**options, **request).fit(frame.drop("y"), frame["y"])
        assert fitted.attributes_ == rules.attributes
        assert (told(fitted.notices_), told(fitted.cautions_)) == (told(rules.notices), told(rules.cautions))
        assert getattr(fitted, "rules_", rules) == rules
    return rules


@pytest.mark.parametrize(("options", "asked", "flags"), REQUESTS)
def test_classes(command, tmp_path, frame, options, asked, flags):
    predictors = reducta.RuleClassifier, reducta.SimilarityClassifier
    rules = compare(command, tmp_path / "t.csv", frame, predictors, options, asked, flags)
    table = reducta.Table(frame, **options)
    if asked.keys() & {"screen", "epsilon", "measure"}:
        assert rules.attributes == reducta.find_reduct(table, asked.get("measure")).attributes
        assert rules.cautions
    else:
        assert rules.attributes == reducta.select_attributes(table, **asked).attributes


def test_a_number(command, tmp_path, frame):
    frame = frame.with_columns(y=frame["a"] * frame["c"] + np.random.default_rng(0).normal(size=400))
    rules = compare(
        command, tmp_path / "t.csv", frame, (reducta.RuleRegressor, reducta.SimilarityRegressor), {}, {}, []
    )
    assert sorted(rules.attributes) == ["a", "c"]


def test_unpruned_rules_and_small_tables_take_the_exact_reduct(frame):
    table, small = reducta.Table(frame), reducta.Table(frame[:24])
    assert reducta.induce_rules(table, prune=False).attributes == reducta.find_reduct(table).attributes
    assert reducta.induce_rules(small).attributes == reducta.find_reduct(small).attributes
