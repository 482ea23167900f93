import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import reducta
from reducta import ReductSelector, RuleClassifier, RuleRegressor, SimilarityClassifier, SimilarityRegressor

PUMPS = pl.read_csv(Path(__file__).parents[2] / "examples/pumps.csv")
X, Y = PUMPS.drop("state"), PUMPS["state"]
CAUSES = ["vibration_mms", "bearing_c", "seal"]
CLASSIFIERS = [RuleClassifier, SimilarityClassifier]
REGRESSORS = [RuleRegressor, SimilarityRegressor]
ESTIMATORS = [ReductSelector, *CLASSIFIERS, *REGRESSORS]


@parametrize_with_checks([kind() for kind in ESTIMATORS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_scikit_learn_is_imported_only_for_the_estimators():
    program = "import sys, reducta; reducta.evaluate, reducta.induce_rules; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_selector_keeps_a_polars_frame_whole():
    frame = X.with_columns(pl.col("seal").cast(pl.Categorical), pl.col("bearing_c").cast(pl.Int16))
    selector = ReductSelector().fit(frame, Y)
    assert selector.transform(frame).equals(frame[CAUSES])
    assert selector.transform(frame).schema == frame[CAUSES].schema
    assert list(selector.get_feature_names_out()) == CAUSES
    assert "serial" in selector.notices_[0]


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_the_selector_keeps_a_pandas_frame_whole(output):
    frame = X.to_pandas().astype({"seal": "category", "bearing_c": "Int16"}).set_index(np.arange(600)[::-1])
    chosen = ReductSelector().set_output(transform=output).fit_transform(frame, Y.to_numpy())
    pd.testing.assert_frame_equal(chosen, frame[CAUSES])


def test_the_selector_takes_arrow_and_numbered_columns():
    assert ReductSelector().fit_transform(X.to_arrow(), Y).equals(X[CAUSES].to_arrow())
    numbered = pd.DataFrame(X.to_pandas().to_numpy(), columns=range(20, 9, -1)).infer_objects()
    assert list(ReductSelector().fit_transform(numbered, Y).columns) == [15, 13, 11]


def test_the_selector_keeps_both_ends_of_an_interval():
    low = np.tile([0.0, 5.0], 10)
    frame = pl.DataFrame({"t_min": low, "other": [1] * 20, "t_max": low + 1})
    selector = ReductSelector().fit(frame, low > 1)
    assert selector.attributes_ == ("t",)
    assert selector.transform(frame).columns == ["t_min", "t_max"]


def test_the_selector_needs_no_decision(papers):
    cars = pl.read_csv(papers / "cars.csv").drop("d")
    assert set(ReductSelector().fit(cars).attributes_) == {"price", "size", "max_speed"}


def test_a_pipeline_in_a_grid_search():
    numbers = X.drop("serial", "site", "serviced").with_columns(pl.col("seal") == "leaking").cast(pl.Float64)
    pipeline = make_pipeline(ReductSelector(), KNeighborsClassifier())
    grid = {"reductselector__epsilon": [0, 5], "reductselector__keep": [["seal"]]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(numbers.to_pandas(), Y.to_numpy())
    assert search.best_params_["reductselector__epsilon"] == 0


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_classifiers_in_a_grid_search_on_mixed_columns(kind):
    grid = {"numeric": [reducta.Bins(), reducta.Bins(2)]}
    search = GridSearchCV(kind(), grid, cv=3, error_score="raise").fit(X, Y)
    assert search.best_params_ == {"numeric": reducta.Bins()}
    assert search.best_score_ > 0.97


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_classifiers_give_the_same_answer_from_any_container(kind):
    model = pickle.loads(pickle.dumps(kind().fit(X, Y)))
    assert model.predict(X).tolist() == model.predict(X.to_pandas()).tolist() == Y.to_list()
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict(X.to_numpy()).tolist() == Y.to_list()
    assert clone(model).fit(X.rows(), Y).predict(X.rows()).tolist() == Y.to_list()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(X[X.columns[::-1]])


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("classes", [["?", "", "007", "7"], list(range(0, 300, 3)), [False, True]])
def test_classes_come_back_as_they_were_given(kind, classes):
    x, y = np.repeat(np.arange(len(classes)), 3)[:, None], np.repeat(classes, 3)
    model = kind(nominal="all", **{"prune": False} if kind is RuleClassifier else {}).fit(x, y)
    assert model.predict(x).tolist() == y.tolist()


def test_the_rules_of_a_classifier_speak_the_users_names():
    rules = RuleClassifier().fit(X, Y).rules_
    assert rules == reducta.induce_rules(reducta.Table(PUMPS))


def vote_by_hand(known, labels, row, similar):
    alike = [label for other, label in zip(known, labels, strict=True) if similar(row, other)]
    return np.bincount(alike, minlength=3)


def test_similar_rows_vote_and_else_the_nearest():
    rng = np.random.default_rng(0)
    known, labels, new = rng.normal(size=(150, 3)), rng.integers(0, 3, 150), rng.normal(size=(200, 3))
    model = SimilarityClassifier(attributes="all", numeric=reducta.Radius(0.6)).fit(known, labels)
    spread, outcomes = known.std(axis=0), set()
    for row, predicted in zip(new, model.predict(new), strict=True):
        votes = vote_by_hand(known, labels, row, lambda a, b: (((a - b) / (0.6 * spread)) ** 2).sum() <= 1)
        if not votes.any():
            assert predicted == labels[(abs(known - row) / spread).sum(axis=1).argmin()]
        assert votes[predicted] == votes.max()
        outcomes.add(votes.any())
    assert outcomes == {False, True}


def test_the_vote_on_intervals_gaps_and_unseen_values():
    known = pl.DataFrame({"t": ["[0,2]", "[0,2]", "[1,2]", "[8,9]"], "mode": ["a", "a", "b", None]})
    model = SimilarityClassifier(attributes="all").fit(known, ["low", "low", "mid", "high"])
    new = pl.DataFrame({"t": ["[1,2]", "[1,2]", "[20,30]", "[8,9]", None], "mode": ["b", None, "a", "new", "new"]})
    assert model.predict(new).tolist() == ["mid", "low", "high", "high", "high"]


def test_a_missing_decision_is_explained():
    with pytest.raises(reducta.ReductaError, match="y has missing"):
        RuleClassifier().fit(X[:3], ["good", None, "worn"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this platform")
def test_the_vote_works_in_a_child_forked_after_polars_was_used():
    script = """
import multiprocessing, numpy as np, polars as pl, reducta
x = np.random.default_rng(0).integers(0, 4, (50_000, 3))
y = x[:, 0] + x[:, 1] > 3
model = reducta.SimilarityClassifier(attributes="all").fit(x, y)
pl.DataFrame(x).select(pl.all().sum().over("column_0"))
def right():
    return (model.predict(x) == y).all()
right()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(right).get(60)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
