"""The public tables, folds, judges and peers by which selections are measured."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.harness import public_tables, run_peer

CLASSES = (
    *("arrhythmia", "bank", "cnae-9", "cylinder-bands", "first-order-theorem", "hypothyroid", "isolet"),
    *("landsat-train", "lsvt", "madelon", "mfeat-fourier", "micro-mass", "musk1", "ozone", "pcmac"),
    *("qsar-biodegradation", "robot-navigation", "semeion", "sonar", "tox-171", "turkish-music-emotion", "waveform"),
)
NUMBERS = ("ailerons", "cpu-act", "elevators", "pol", "puma32h")
WORKING = {"ames": 10, "bank": 5, "secom": 15, "telco": 5, "titanic": 4}
# The method's constants were chosen on every second table of each list, and on tables that are in none.
TUNING = {*CLASSES[1::2], *NUMBERS[1::2], *list(WORKING)[1::2]}

_MOST_ROWS = 3000
_JUDGE = {"n_estimators": 80, "learning_rate": 0.12, "num_leaves": 15, "min_child_samples": 10, "max_bin": 63}


class Case(NamedTuple):
    name: str
    frame: pl.DataFrame
    """The columns as a user has them."""
    x: np.ndarray
    """The same for the peers and judges, with integer codes for text."""
    y: np.ndarray
    metric: str

    @property
    def is_number(self) -> bool:
        return self.metric == "r2"

    def folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        splitter = KFold if self.is_number else StratifiedKFold
        return list(splitter(3, shuffle=True, random_state=0).split(self.x, self.y))


def load(name: str, *, working: bool = False) -> Case:
    """A working table is whole and judged by AUC. Any other has at most 3,000 rows and is judged by accuracy."""
    (path,) = public_tables(f"numeric/{name}.csv*", f"prediction/{name}.csv*")
    frame = pl.read_csv(path, infer_schema_length=None, null_values="?")
    if not working and len(frame) > _MOST_ROWS:
        frame = frame[np.sort(np.random.default_rng(0).permutation(len(frame))[:_MOST_ROWS])]
    frame, y = frame[:, :-1], frame[:, -1].to_numpy()
    if working and name == "bank":
        frame = frame.drop("duration")
    x = frame.with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float64).to_numpy()
    if name in (*NUMBERS, "ames"):
        return Case(name, frame, x, np.log(y) if name == "ames" else y.astype(float), "r2")
    return Case(name, frame, x, np.unique(y, return_inverse=True)[1], "auc" if working else "accuracy")


def _boosted(case: Case, rows: np.ndarray, columns: Sequence[int]) -> Any:
    model = lightgbm.LGBMRegressor if case.is_number else lightgbm.LGBMClassifier
    return model(**_JUDGE, n_jobs=1, verbose=-1, importance_type="gain").fit(case.x[rows][:, columns], case.y[rows])


def by_lightgbm(case: Case, train: np.ndarray, test: np.ndarray, columns: Sequence[int]) -> float:
    columns = sorted(columns)
    x, y = (case.x if columns else np.zeros((len(case.y), 1))), case.y[test]
    model, x = _boosted(case._replace(x=x), train, columns or [0]), x[test][:, columns or [0]]
    if case.metric == "auc":
        return float(roc_auc_score(y, model.predict_proba(x)[:, 1]))
    return float(r2_score(y, model.predict(x)) if case.is_number else np.mean(model.predict(x) == y))


def by_neighbours(case: Case, train: np.ndarray, test: np.ndarray, columns: Sequence[int]) -> float:
    x = _filled(case.x[:, sorted(columns)], train) if len(columns) else np.zeros((len(case.y), 1))
    x = x / np.where(x[train].std(0) > 0, x[train].std(0), 1)
    return float(KNeighborsClassifier(5, algorithm="brute").fit(x[train], case.y[train]).score(x[test], case.y[test]))


def _filled(x: np.ndarray, train: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(x), np.nan_to_num(np.nanmedian(x[train], axis=0)), x)


def _by_gain(case: Case, train: np.ndarray, columns: Sequence[int]) -> list[int]:
    return [columns[at] for at in np.argsort(-_boosted(case, train, columns).feature_importances_, kind="stable")]


def lightgbm_gain(case: Case, train: np.ndarray) -> list[int]:
    return _by_gain(case, train, range(case.x.shape[1]))


def lightgbm_elimination(case: Case, train: np.ndarray, by_gain: list[int]) -> list[int]:
    """Drop half of the columns at a time down to 40, and then about a quarter, stopping at 20, 10 and 5."""
    order, halves = list(by_gain), (len(by_gain) >> shift for shift in range(1, 20))
    for size in (*(size for size in halves if size > 40), 40, 28, 20, 14, 10, 7):
        if size < len(order):
            order[:size] = _by_gain(case, train, order[:size])
    return order


def random_forest(case: Case, train: np.ndarray) -> list[int]:
    forest = (RandomForestRegressor if case.is_number else RandomForestClassifier)(random_state=0)
    return np.argsort(-forest.fit(_filled(case.x, train)[train], case.y[train]).feature_importances_).tolist()


def mrmr(cases: Sequence[Case], size: int) -> list[list[list[int]]]:
    """The first picks in each fold of each table."""
    with TemporaryDirectory() as folder:
        for at, case in enumerate(cases):
            for fold, (train, _) in enumerate(case.folds()):
                np.savez(Path(folder, f"{at:02}-{fold}.npz"), x=_filled(case.x, train)[train], y=case.y[train])
        picks = run_peer("mrmr_picks.py", ["mrmr-selection"], folder, size)
    return [picks[at : at + 3] for at in range(0, len(picks), 3)]
