"""The two regressors beside scikit-learn's tree and nearest neighbours, by R² on held-out rows."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import reducta
from benchmarks.harness import Result, public_tables

_ROWS = 3000


def run() -> Iterator[Result]:
    tree = GridSearchCV(DecisionTreeRegressor(random_state=0), {"max_leaf_nodes": [10, 30, 100, 300]}, cv=3)
    pairs = (
        ("tuned tree", reducta.RuleRegressor(), tree),
        ("10 nearest", reducta.SimilarityRegressor(), make_pipeline(StandardScaler(), KNeighborsRegressor(10))),
    )
    for path in public_tables(
        *(f"prediction/{one}.*" for one in ("ailerons", "cpu-act", "elevators", "pol", "puma32h"))
    ):
        cells = np.random.default_rng(0).permutation(reducta.read(path, task="number").source.frame.to_numpy())
        train, test = ((part[:, :-1], part[:, -1]) for part in (cells[:_ROWS], cells[_ROWS : 2 * _ROWS]))
        for name, *models in pairs:
            ours, theirs = (model.fit(*train).score(*test) for model in models)
            case = f"{path.name.split('.')[0]}: {type(models[0]).__name__}"
            yield Result(case, f"{ours:.3f}", f"{name} {theirs:.3f}", f"{ours - theirs:+.3f}")
