"""Rows to be predicted seldom arrive typed as the training rows were."""

from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest

import reducta
from reducta import ReductaError, Table
from reducta.prediction.nearest import nearest_sums

STEPS = np.arange(120) % 6
TIMES = {
    "dates": pl.Series([date(2024, 3, 1 + step) for step in STEPS]),
    "moments": pl.Series([datetime(2024, 3, 1, step) for step in STEPS]),
    "zoned": pl.Series([datetime(2024, 3, 1, step) for step in STEPS]).dt.replace_time_zone("Asia/Tokyo"),
    "hours": pl.Series([time(step) for step in STEPS]),
    "minutes": pl.Series([time(step, at // 6) for at, step in enumerate(STEPS)]),
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_mean_the_same_in_any_container(kind, tmp_path):
    frame, late = pl.DataFrame({"when": TIMES[kind], "other": STEPS}), STEPS > 2
    reducta.induce_rules(Table(frame, late, include=["when"]), ["when"]).save(tmp_path / "rules.json")
    rules = reducta.load_rules(tmp_path / "rules.json")
    frame.write_csv(tmp_path / "new.csv")
    for new in (frame, frame.to_pandas(), tmp_path / "new.csv", Table(frame)):
        assert (rules.predict(new) == late).all()


@pytest.mark.parametrize("estimator", ["ReductSelector", "RuleClassifier", "SimilarityClassifier"])
def test_reordered_columns_are_refused_when_their_names_are_numbers(estimator):
    frame = pd.DataFrame(np.c_[STEPS, STEPS[::-1] % 2])
    fitted = getattr(reducta, estimator)().fit(frame, STEPS > 2)
    with pytest.raises(ReductaError, match="order"):
        (getattr(fitted, "predict", None) or fitted.transform)(frame[[1, 0]])


@pytest.mark.parametrize("seed", range(4))
def test_random_labels_give_no_rules(seed):
    rng = np.random.default_rng(seed)
    table = Table(rng.integers(0, 1000, (20_000, 5)), rng.integers(0, 2, 20_000), nominal="all")
    assert reducta.induce_rules(table).conditions == 0


def test_many_rare_classes_given_as_values_can_be_validated():
    kinds = np.arange(400) // 4
    table = Table(kinds[:, None], [f"kind {kind}" for kind in kinds], nominal="all")
    assert reducta.evaluate(table, 2, classifier="similarity").reduct.accuracy == 1


@pytest.mark.parametrize(("lines", "gaps", "spread"), [(0, 0, 1), (1, 0, 1), (4, 0.2, 1), (12, 0, 1e-3), (700, 0, 50)])
@pytest.mark.parametrize("count", [1, 5])
def test_nearest_rows_agree_with_measuring_every_distance(lines, gaps, spread, count):
    rng = np.random.default_rng(lines)
    nominal, labels = np.arange(lines) % 3 == 1, rng.integers(0, 3, 2500)
    places = (1e6 + rng.normal(size=(lines, 2540)).round(1)) * spread
    places[nominal] = rng.choice([0, 1, 2, 256, 257], places[nominal].shape)
    places[rng.random(places.shape) < gaps] = np.nan
    queries, known = places[:, :40], places[:, 40:]
    weights = rng.random((2500, 1))
    for query, sums in zip(queries.T, nearest_sums(queries, known, nominal, weights, labels, count), strict=True):
        apart = np.minimum(abs(known.T - query), np.where(nominal, 1, np.inf))
        distances = np.nan_to_num(apart, nan=0.5).sum(axis=1)
        reach = np.sort(distances)[count - 1] + 1e-9
        grades = (distances <= reach) * np.exp(-2 * distances / reach * (count > 1))
        assert sums == pytest.approx(np.bincount(labels, grades * weights[:, 0], 3))


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_rows_sorted_into_tiles_find_the_same_neighbours_and_leave_themselves_out(gaps):
    rng = np.random.default_rng(0)
    known, nominal = rng.normal(size=(3, 5000)), np.array([False, True, False])
    known[1] = rng.integers(0, 7, 5000)
    known[rng.random(known.shape) < gaps] = np.nan
    amounts, selves = rng.random((5000, 1)), np.arange(0, 5000, 8)
    found = nearest_sums(known[:, selves], known, nominal, amounts, np.zeros(5000, np.int64), 4, selves)
    for row, (total,) in zip(selves, found, strict=True):
        apart = np.minimum(abs(known.T - known[:, row]), np.where(nominal, 1, np.inf))
        distances = np.delete(np.nan_to_num(apart, nan=0.5).sum(axis=1), row)
        reach = np.sort(distances)[3] + 1e-9
        assert total == pytest.approx((distances <= reach) * np.exp(-2 * distances / reach) @ np.delete(amounts, row))
