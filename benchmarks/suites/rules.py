"""Finding and applying rules on a million rows, against scikit-learn's decision tree."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import reducta
from benchmarks.harness import Result, best_time, faster
from tests.tables import planted

_ROWS = 1_000_000


def tables() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    x, y = planted(_ROWS, 14)
    yield "the 6 planted columns", np.ascontiguousarray(x[:, [0, 3, 5, 7, 11, 13]]), y
    yield "50 columns", *planted(_ROWS)
    yield "14 columns, 5% noisy labels", *planted(_ROWS, 14, noise=0.05)
    rng = np.random.default_rng(2)
    x = rng.normal(size=(_ROWS, 5))
    yield "5 normal columns, curved border", x, (x[:, 0] + x[:, 1] ** 2 - x[:, 2] + rng.normal(0, 0.3, _ROWS) > 1) * 1


def compare(name: str, x: np.ndarray, y: np.ndarray) -> Iterator[Result]:
    """Our time includes encoding the table and choosing the attributes."""
    start = time.perf_counter()
    tree = DecisionTreeClassifier(random_state=0).fit(x, y)
    growing = time.perf_counter() - start
    inducing = best_time(lambda: reducta.induce_rules(reducta.Table(x, y)))
    rules = reducta.induce_rules(reducta.Table(x, y))
    yield faster(f"induce {len(rules):,} rules: {name}", inducing, growing, "tree", 1)
    yield faster(
        f"predict: {name}",
        best_time(partial(rules.predict, x), 0.3),
        best_time(partial(tree.predict, x), 0.3),
        "tree",
        1,
    )
    frame = pl.from_numpy(x, schema=[f"x{at}" for at in range(x.shape[1])])
    ours, theirs = best_time(partial(rules.predict, frame), 0.3), best_time(lambda: tree.predict(frame.to_numpy()), 0.3)
    yield faster(f"predict a Polars frame: {name}", ours, theirs, "tree", 1)


def voting() -> Result:
    """Rows of so many columns are similar to none, so the nearest decide."""
    x = np.random.default_rng(3).normal(size=(40_000, 20))
    known, y, new = x[:30_000], x[:30_000, :10].sum(axis=1) > 0, x[30_000:]
    ours = reducta.SimilarityClassifier(attributes="all", numeric=reducta.Radius(1)).fit(known, y)
    theirs = KNeighborsClassifier(1, p=1, n_jobs=-1).fit(known, y)
    times = (best_time(partial(model.predict, new), 0.3) for model in (ours, theirs))
    return faster("vote of the nearest: 10,000 rows among 30,000 × 20", *times, "1-NN", 1)


def run() -> Iterator[Result]:
    for table in tables():
        yield from compare(*table)
    yield voting()
