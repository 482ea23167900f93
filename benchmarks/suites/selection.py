"""How well the default selector's columns predict, beside as many chosen by other selectors."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_selection import mutual_info_classif
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reducta
from benchmarks.harness import Result, public_tables, run_peer

_RIVALS = ("mRMR", "mutual information", "ReliefF")


def arrays(path: Path) -> tuple[np.ndarray, np.ndarray]:
    frame = pl.read_csv(path, infer_schema_length=None)
    return frame[:, :-1].to_numpy().astype(float), np.unique(frame[:, -1].to_numpy(), return_inverse=True)[1]


def peers_choices(x: np.ndarray, y: np.ndarray, trains: list[np.ndarray], sizes: list[int]) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        np.savez(Path(folder, "table.npz"), x=x, y=y, trains=trains, sizes=sizes)
        return run_peer("column_rankers.py", ["mrmr-selection", "skrebate"], Path(folder, "table.npz"))


def accuracies(x: np.ndarray, y: np.ndarray) -> dict[str, float]:
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(x, y)
    trains = [np.isin(np.arange(len(y)), train) for train, _ in folds]
    ours = [reducta.ReductSelector().fit(x[train], y[train]).get_support(indices=True) for train in trains]
    sizes = [len(columns) for columns in ours]
    chosen = {name: found["columns"] for name, found in peers_choices(x, y, trains, sizes).items()} | {
        "ours": ours,
        "all": [slice(None)] * len(trains),
        "mutual information": [
            np.argsort(-mutual_info_classif(x[train], y[train], random_state=0))[:size]
            for train, size in zip(trains, sizes, strict=True)
        ],
    }

    def accuracy(train: np.ndarray, part: np.ndarray) -> float:
        model = make_pipeline(StandardScaler(), KNeighborsClassifier(5)).fit(part[train], y[train])
        return model.score(part[~train], y[~train])

    return {"size": np.mean(sizes), "largest": max(sizes)} | {
        name: np.mean([accuracy(train, x[:, columns]) for train, columns in zip(trains, choices, strict=True)])
        for name, choices in chosen.items()
    }


def line(case: str, scores: dict[str, float], target: str = "", met: bool | None = None) -> Result:
    others = ", ".join(f"{name} {scores[name]:.3f}" for name in (*_RIVALS, "all"))
    lead, gap = (100 * (scores["ours"] - other) for other in (max(scores[name] for name in _RIVALS), scores["all"]))
    ratio = f"{lead:+.1f} points on the best selector, {gap:+.1f} on all"
    return Result(case, f"{scores['ours']:.3f} with {scores['size']:.1f}", others, ratio, target, met)


def means(tables: list[dict[str, float]]) -> dict[str, float]:
    return {name: np.mean([scores[name] for scores in tables]) for name in tables[0]}


def run() -> Iterator[Result]:
    found = {}
    for path in public_tables("numeric/*"):
        name, scores = path.name.split(".")[0], accuracies(*arrays(path))
        found[name] = scores
        target = ("≥ 0.85 with ≤ 20", scores["ours"] >= 0.85 and scores["largest"] <= 20) if name == "madelon" else ()
        yield line(name, scores, *target)
    if found:
        yield line("mean without madelon", means([scores for name, scores in found.items() if name != "madelon"]))
        mean = means(list(found.values()))
        met = mean["ours"] >= max(mean["all"] - 0.02, *(mean[name] for name in _RIVALS))
        yield line("mean", mean, "≥ each selector, and all − 2 points", met)
