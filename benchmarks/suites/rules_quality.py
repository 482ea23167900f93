"""Rules against a pruned decision tree, cross-validated on the same folds of every public table."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import reducta
from benchmarks.harness import Result, public_tables

_MOST_ROWS = 10_000  # tuning the tree takes nearly all of the time
_PRUNINGS = 8

Folds = list[tuple[np.ndarray, np.ndarray]]


def load(path: Path, most_rows: int = _MOST_ROWS, folds: int = 5) -> tuple[pl.DataFrame, np.ndarray, Folds]:
    warnings.filterwarnings("ignore", "The least populated class")
    frame = reducta.read(path).source.frame
    frame = frame[np.random.default_rng(0).permutation(len(frame))[:most_rows]]
    labels = np.unique(frame[:, -1].to_numpy(), return_inverse=True)[1]
    return frame[:, :-1], labels, list(StratifiedKFold(folds, shuffle=True, random_state=0).split(labels, labels))


def rule_scores(frame: pl.DataFrame, labels: np.ndarray, folds: Folds) -> np.ndarray:
    """Accuracy and conditions, each a mean over the folds."""
    scores = []
    for train, test in folds:
        rules = reducta.induce_rules(reducta.Table(frame[train], labels[train]))
        scores.append((np.mean(rules.predict(frame[test]) == labels[test]), rules.conditions))
    return np.mean(scores, axis=0)


def tree_scores(frame: pl.DataFrame, labels: np.ndarray, folds: Folds) -> np.ndarray:
    """The same for a tree on all columns, whose cost-complexity pruning is tuned by an inner cross-validation."""
    parts = [cells.to_frame() if cells.dtype.is_numeric() else cells.to_dummies() for cells in frame]
    column_of = np.repeat(np.arange(len(parts)), [part.width for part in parts])
    x = np.hstack([part.to_numpy() for part in parts]).astype(np.float32)
    scores = []
    for train, test in folds:
        grid = {"ccp_alpha": [0, *np.geomspace(0.7, 20, _PRUNINGS - 1) / len(train)]}
        tree = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=3).fit(x[train], labels[train])
        scores.append((tree.score(x[test], labels[test]), conditions(tree.best_estimator_, column_of)))
    return np.mean(scores, axis=0)


def conditions(model: DecisionTreeClassifier, column_of: np.ndarray) -> int:
    """Each leaf read as a rule. As in a rule, all its tests of one column count as one condition."""
    tree, total, waiting = model.tree_, 0, [(0, frozenset())]
    while waiting:
        node, columns = waiting.pop()
        if tree.children_left[node] < 0:
            total += len(columns)
        else:
            columns |= {column_of[tree.feature[node]]}
            waiting += [(tree.children_left[node], columns), (tree.children_right[node], columns)]
    return total


def line(case: str, ours: np.ndarray, tree: np.ndarray) -> Result:
    points = f"{100 * (ours[0] - tree[0]):+.1f} points, {ours[1] / tree[1]:.2f}× the conditions"
    return Result(case, f"{ours[0]:.3f}, {ours[1]:,.0f} conditions", f"tree {tree[0]:.3f}, {tree[1]:,.0f}", points)


def run() -> Iterator[Result]:
    for path in public_tables("incomplete/voting.csv"):
        accuracy = reducta.evaluate(reducta.read(path), cv=10).reduct.accuracy
        yield Result("voting, gaps tolerated, 10 folds", f"{accuracy:.3f}", "", "", "≥ 0.93", accuracy >= 0.93)
    scores = []
    for path in public_tables("categorical/*", "incomplete/*", "numeric/*"):
        table = load(path)
        scores.append((rule_scores(*table), tree_scores(*table)))
        yield line(path.name.split(".")[0], *scores[-1])
    if scores:
        ours, tree = np.sum(scores, axis=0) / [len(scores), 1]
        met = bool(ours[0] >= tree[0] - 0.01 and ours[1] <= tree[1])
        yield line("mean accuracy, total conditions", ours, tree)._replace(target="≥ −1 point, ≤ 1×", met=met)
