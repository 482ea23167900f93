"""The kinds of X and y that scikit-learn's users bring."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn.model_selection import cross_validate

import reducta
from reducta import ReductSelector, RuleClassifier, RuleRegressor, SimilarityClassifier, SimilarityRegressor
from reducta.runtime.threads import thread_count

X = np.random.default_rng(0).integers(0, 3, (300, 5))
Y = X[:, 1] + (X[:, 3] > 0)
PREDICTORS = [RuleClassifier, SimilarityClassifier, RuleRegressor, SimilarityRegressor]
MIXED = pl.DataFrame({"noise": X[:, 0], "word": np.array(["a", "b", "c"])[X[:, 1]], "flag": X[:, 3] > 0})


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_rows(container):
    chosen = ReductSelector().fit_transform(container(X), Y)
    assert sparse.issparse(chosen)
    assert (chosen.toarray() == X[:, [1, 3]]).all()
    for kind in PREDICTORS:
        assert kind().fit(container(X), Y).predict(container(X)) == pytest.approx(Y)


@pytest.mark.parametrize(
    "y", [Y.astype(object), (Y > 1).astype(object), pd.Series(Y, dtype="Int64"), pd.Series(Y > 1, dtype="boolean")]
)
def test_numbers_and_booleans_held_as_objects(y):
    assert sorted(ReductSelector().fit(X, y).attributes_) == ["x1", "x3"]
    for kind in PREDICTORS:
        assert kind().fit(X, y).score(X, list(y)) == pytest.approx(1)


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize(
    "data",
    [
        MIXED,
        MIXED.to_pandas(),
        MIXED.to_arrow(),
        MIXED.to_numpy(),
        MIXED.rows(),
        X[:, [0, 1, 3]],
        sparse.csr_array(X[:, [0, 1, 3]]),
    ],
    ids=["polars", "pandas", "arrow", "objects", "lists", "array", "sparse"],
)
def test_set_output_is_honoured(data, output):
    selector = ReductSelector().set_output(transform=output)
    chosen = selector.fit_transform(data, Y)
    assert type(chosen) is {"pandas": pd.DataFrame, "polars": pl.DataFrame}[output]
    assert list(chosen.columns) == list(selector.get_feature_names_out())
    is_numeric = getattr(data, "dtype", None) == np.int64
    expected = pl.from_numpy(X[:, [1, 3]]) if is_numeric else MIXED[:, 1:]
    chosen = pl.DataFrame(chosen.infer_objects() if output == "pandas" else chosen)
    assert (chosen.rows(), chosen.dtypes) == (expected.rows(), expected.dtypes)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("data", [MIXED, MIXED.to_pandas(), X], ids=["polars", "pandas", "array"])
def test_shuffled_labels_select_nothing_and_say_so(data, output):
    y = np.random.default_rng(1).permutation(Y)
    with pytest.warns(UserWarning, match="No features were selected"):
        assert ReductSelector().set_output(transform=output).fit_transform(data, y).shape[1] == 0
    for kind in PREDICTORS:
        guess = np.bincount(y).argmax() if kind in PREDICTORS[:2] else y.mean()
        assert kind().fit(data, y).predict(data) == pytest.approx(np.full(300, guess), abs=1e-3)


@pytest.mark.parametrize("kind", [ReductSelector, *PREDICTORS])
def test_sample_weights_say_which_rows_count(kind):
    first = np.arange(300) < 120
    y = np.where(first, X[:, 0], X[:, 4])
    weights = np.where(first, np.linspace(1, 2, 300), 0)
    fitted = kind().fit(X, y, sample_weight=weights)
    assert fitted.attributes_ == ("x0",)
    assert kind is ReductSelector or fitted.predict(X) == pytest.approx(X[:, 0])
    with pytest.raises(reducta.ReductaError, match="not both"):
        kind(weights="balanced").fit(X, y, sample_weight=weights)


@pytest.mark.parametrize(("levels", "tolerance"), [(5, 1e-9), (10_000, 0.02)])
def test_the_vote_adds_up_the_weights_of_similar_rows(levels, tolerance):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(0, 3, 300), 1 + 4 * rng.integers(0, levels, 300) / levels + 1e-3
    shares = SimilarityClassifier(attributes=["x0"]).fit(X, y, sample_weight=weights).predict_proba(X)
    votes = np.array([np.bincount(y, weights * (X[:, 0] == value)) for value in X[:, 0]])
    assert shares == pytest.approx(votes / votes.sum(axis=1, keepdims=True), abs=tolerance)


def test_the_nearest_rows_give_a_smooth_number():
    rng = np.random.default_rng(0)
    x, town = rng.lognormal(size=(1500, 2)), rng.choice(["p", "q"], 1500)
    y = np.log(x).sum(axis=1) + 3 * (town == "q") + rng.normal(0, 0.5, 1500)
    x[rng.random(x.shape) < 0.02] = np.nan
    frame = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "town": town, "span": [f"[{one},2]" for one in X.flat]})
    model = SimilarityRegressor().fit(frame[:1000], y[:1000])
    assert model.score(frame[1000:], y[1000:]) > 0.88
    again = SimilarityRegressor().fit(frame[:1000].reverse(), y[:1000][::-1])
    assert (again.predict(frame[1000:]) == model.predict(frame[1000:])).all()


def test_workers_of_joblib_keep_to_their_share_of_threads():
    def threads(model, *_):
        return thread_count()

    with parallel_config("loky", inner_max_num_threads=1):
        scores = cross_validate(RuleClassifier(attributes="all"), X, Y, cv=2, n_jobs=2, scoring=threads)
    assert scores["test_score"].tolist() == [1, 1]
