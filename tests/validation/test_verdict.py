"""The scores, the verdict and the judges."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import reducta
from reducta import ReductaError, Table, evaluate
from reducta.prediction.shares import Shares
from reducta.validation.scores import HeldOut, Marks, Predictions
from reducta.validation.subject import Subject
from reducta.validation.verdict import in_practice

CV = KFold(3, shuffle=True, random_state=0)


def planted(rows=300, seed=0):
    """Four columns and a number that follows from the first two."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    return x, 2 * x[:, 0] + x[:, 1] + rng.normal(0, 0.5, rows)


def kinds(result):
    return [caution.kind for caution in result.cautions]


@pytest.mark.parametrize("edges", [[1.5], [-1, 2]])
def test_an_estimators_scores_are_scikit_learns(edges):
    x, number = planted()
    y, judge = np.array(["c", "a", "b"])[np.digitize(number, edges)], LogisticRegression()
    result = evaluate(Table(x, y), CV, attributes=["x1", "x0"], classifier=judge)
    for scores, columns in ((result.reduct, x[:, :2]), (result.all_columns, x)):
        predicted, shares = (
            cross_val_predict(judge, columns, y, cv=CV, method=how) for how in ("predict", "predict_proba")
        )
        assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
        assert list(scores.precision.values()) == pytest.approx(metrics.precision_score(y, predicted, average=None))
        assert scores.log_loss == pytest.approx(metrics.log_loss(y, shares))
        assert scores.auc == pytest.approx(cross_val_score(judge, columns, y, cv=CV, scoring="roc_auc_ovr").mean())
    guess = cross_val_predict(DummyClassifier(), x, y, cv=CV, method="predict_proba")
    assert (result.majority.auc, result.majority.log_loss) == (0.5, pytest.approx(metrics.log_loss(y, guess)))
    first = cross_val_predict(judge, x[:, 1:2], y, cv=CV)
    assert [point.size for point in result.curve] == [0, 1, 2]
    assert [point.score for point in result.curve[1:]] == [
        metrics.balanced_accuracy_score(y, first),
        result.reduct.score,
    ]
    assert not hasattr(judge, "coef_")


def test_a_number_with_weights():
    (x, y), weights = planted(), np.random.default_rng(1).random(300)
    result = evaluate(
        Table(x, y, weights=weights), CV, k=2, classifier=make_pipeline(StandardScaler(), LinearRegression())
    )
    predicted = cross_val_predict(LinearRegression(), x[:, :2], y, cv=CV, params={"sample_weight": weights})
    assert result.reduct.r2 == pytest.approx(metrics.r2_score(y, predicted, sample_weight=weights))
    assert result.reduct.mae == pytest.approx(metrics.mean_absolute_error(y, predicted, sample_weight=weights))
    assert result.predictions["predicted"].to_numpy() == pytest.approx(predicted)
    assert result.beats_baseline and "R²" in result.verdict
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["beats_baseline"] is True
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("judge", ["rules", "similarity", "boosting"])
@pytest.mark.parametrize("is_number", [False, True])
def test_every_named_judge_finds_a_planted_signal(judge, is_number):
    x, y = planted()
    result = evaluate(Table(x[:, :3], y if is_number else y > 0), 2, k=1, classifier=judge)
    assert (result.beats_baseline, result.chosen) == (True, {"x0": 1})
    assert result.gain == pytest.approx(result.reduct.score - (0 if is_number else 0.5), abs=0.03)


@pytest.mark.parametrize("judge", [LogisticRegression(), LinearSVC(), reducta.RuleClassifier(attributes="all")])
def test_an_estimator_needs_no_encoding_of_text_missing_values_or_intervals(judge):
    x, y = planted()
    frame = pl.DataFrame(
        {
            "text": [None if at % 9 == 0 else "high" if one > 0 else "low" for at, one in enumerate(x[:, 0])],
            "number": np.where(np.arange(300) % 7 == 0, np.nan, x[:, 1]),
            "span_min": x[:, 2],
            "span_max": x[:, 2] + 1,
            "d": np.where(y > 0, 0.5, 1.5),
        }
    )
    result = evaluate(Table(frame), 2, attributes=["text", "number"], classifier=judge)
    assert min(result.reduct.accuracy, result.all_columns.accuracy, result.reduct.auc) > 0.7
    assert (result.reduct.log_loss is None) == isinstance(judge, LinearSVC)


def test_an_estimator_of_the_wrong_kind_or_without_weights():
    x, y = planted()
    with pytest.raises(ReductaError, match="predicts a number, and the decision was read as classes"):
        evaluate(Table(x, y > 0), 2, classifier=LinearRegression())
    result = evaluate(Table(x, y > 0, weights="balanced"), 2, attributes="x0", classifier=KNeighborsClassifier())
    assert "unweighted judge" in kinds(result)


def test_high_accuracy_that_misses_the_rare_class_does_not_pass_until_classes_are_balanced():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 2))
    y = rng.random(3000) < np.where(x[:, 0] > 0.5, 0.15, 0.01)
    plain, balanced = (
        evaluate(Table(x, y, weights=one), 5, k=1, classifier=LogisticRegression()) for one in (None, "balanced")
    )
    assert plain.reduct.accuracy > 0.93 and not plain.beats_baseline
    assert kinds(plain) == ["rare class found"] and f"find {balanced.reduct.recall[True]:.1%}" in plain.cautions[0]
    assert balanced.beats_baseline and balanced.reduct.recall[True] > 0.7
    assert balanced.majority.accuracy == plain.majority.accuracy == np.mean(~y)


def test_luck_seldom_passes():
    rng = np.random.default_rng(0)
    tables = (Table(rng.normal(size=(60, 1)), rng.random(60) < 0.5) for _ in range(40))
    results = [evaluate(table, 3, attributes="x0", classifier=GaussianNB()) for table in tables]
    assert sum(result.gain > 0 for result in results) > 10
    assert sum(result.beats_baseline for result in results) <= 2


def test_a_guess_that_folds_make_worse_than_chance_is_not_the_one_to_beat():
    x, _ = planted(30)
    result = evaluate(
        Table(x, np.arange(30) % 2),
        LeaveOneOut(),
        attributes="x0",
        classifier=DummyClassifier(strategy="constant", constant=1),
    )
    assert (result.majority.accuracy, result.reduct.accuracy, result.gain, result.reduct.auc) == (0, 0.5, 0, None)


def test_repeated_folds_add_no_evidence():
    x, y = planted()
    once, often = (
        evaluate(
            Table(x, y > 0),
            RepeatedKFold(n_splits=2, n_repeats=count, random_state=0),
            attributes="x1",
            classifier=GaussianNB(),
        )
        for count in (1, 5)
    )
    assert often.noise > 0.06
    assert len(often.predictions) == 5 * len(once.predictions)


def test_a_gain_in_one_period_alone_is_noise():
    truth, fold = np.arange(4000) % 2, np.arange(4000) // 1000
    for right, passes in ((fold == 0, False), (np.arange(4000) % 8 < 2, True)):
        held = HeldOut(np.arange(4000), fold, truth, np.ones(4000), "ab")
        values = np.where(right, truth, 0)
        assert held.score(values) == 0.625
        assert (held.noise(values) < 0.125) == passes


def test_a_gain_in_a_few_groups_is_noise_though_each_fold_has_one():
    rows = np.arange(4000)
    truth, fold, group = rows % 2, rows // 1000, rows // 250
    values = np.where(group % 4 == 0, truth, 0)
    for groups, passes in ((group, False), (None, True)):
        held = HeldOut(rows, fold, truth, np.ones(4000), "ab", groups=groups)
        assert held.score(values) == 0.625
        assert (held.noise(values) < 0.125) == passes


def test_the_verdict_says_what_is_lost_against_all_attributes():
    x, y = planted()
    weak, whole = (
        evaluate(Table(x, y), 3, attributes=names, classifier=LinearRegression()) for names in (["x1"], ["x0", "x1"])
    )
    assert weak.shortfall > weak.shortfall_noise and f"{weak.shortfall:.3f} more." in weak.verdict
    assert abs(whole.shortfall) < whole.shortfall_noise


def test_a_leak_is_named():
    x, y = planted()
    assert "leak" in kinds(evaluate(Table(np.column_stack((x, y > 0)), y > 0), 2))


def test_secom_is_not_praised_for_always_saying_pass(shared):
    result = evaluate(reducta.read(shared / "data/prediction/secom.csv.gz"), 3)
    assert result.reduct.accuracy > 0.9 and not result.beats_baseline


@pytest.mark.parametrize("context", [{"group": np.arange(200) % 2}, {"time": np.arange(200) // 40}])
def test_a_fold_may_learn_from_one_group_or_one_time(context):
    x = np.random.default_rng(0).normal(size=(200, 3))
    result = evaluate(Table(x, x[:, 0] > 0), 2 if "group" in context else 4, **context)
    assert all("x0" in reduct for reduct in result.reducts)


def test_folds_ignore_a_guessed_time_beside_named_groups_as_a_selection_does():
    rows = np.arange(200)
    frame = pl.DataFrame({"at": rows.astype("datetime64[D]"), "unit": rows % 5, "x": rows % 3, "d": rows % 3 > 0})
    subject = Subject.of(Table(frame), group="unit")
    assert subject.time_is_guessed and subject.context()["time"] is None
    assert Subject.of(Table(frame), "at", "unit").context()["time"] is not None


@pytest.mark.parametrize("classes", [2, 7])
def test_auc_and_log_loss_agree_with_scikit_learn_under_ties_and_weights(classes):
    rng = np.random.default_rng(classes)
    truth, weights = rng.integers(0, classes, 300), rng.random(300)
    lines = rng.dirichlet(np.ones(classes), 5)[rng.integers(0, 5, 40)]
    shares = Shares(lines, rng.integers(0, 40, 300))
    held = HeldOut(np.arange(300), np.zeros(300, int), truth, weights, range(classes))
    found, by_row = held.scores(Marks.of(Predictions(truth, shares), truth, weights)), shares.by_row()
    areas = [metrics.roc_auc_score(truth == one, by_row[:, one], sample_weight=weights) for one in range(classes)]
    assert found.auc == pytest.approx(np.mean(areas[classes == 2 :]))
    assert found.log_loss == pytest.approx(metrics.log_loss(truth, by_row, sample_weight=weights))
    assert held.scores(Marks.of(Predictions(truth, Shares(np.eye(classes), truth)), truth, weights)).auc == 1


def test_the_weakest_class_is_called_weakest_only_in_the_share_that_is():
    # Class 1 is always found, but a quarter of each other class is taken for it.
    x, y = np.tile([0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 1], 30), np.tile(np.repeat([0, 1, 2], 4), 30)
    said = in_practice(evaluate(Table(x[:, None], y), 3, attributes=["x0"]))
    assert "is 1. When they say 1, they are right 66.7% of the time, the least of any class." in said


@pytest.mark.parametrize(("units", "given"), [(4, "group"), (1, "time")])
def test_the_folds_of_blocks_choose_as_the_select_command_does(units, given):
    rows = np.arange(400)
    log = pl.DataFrame({"unit": rows * units // 400, "x": rows % 7 / 2, "d": rows // 20 % 2})
    subject = evaluate(Table(log), 2, group="unit", blocks={"rows": 5}).subject
    assert [name for name, values in subject.context().items() if values is not None] == [given]


def test_auc_holds_when_one_class_has_nearly_all_the_weight():
    truth, shares = np.arange(30) % 3, Shares(np.full((1, 3), 1 / 3), np.zeros(30, int))
    assert Marks.of(Predictions(truth, shares), truth, np.where(truth, 1, 1e17)).areas == pytest.approx((0.5,))
