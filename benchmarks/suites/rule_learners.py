"""At most ten rules, beside RIPPER (wittgenstein) and FIGS (imodels) on the same folds."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, duration, figure, public_tables, run_peer
from benchmarks.suites.rules_quality import Folds, load

RULES = 10
PEERS = ("wittgenstein==0.3.5", "imodels==3.0.4", "six")  # imodels imports six without asking for it
TABLES = (
    *(f"categorical/{name}.*" for name in ("car", "kr-vs-kp", "monks-2", "skin-segmentation", "spect", "tic-tac-toe")),
    *(f"incomplete/{name}.*" for name in ("adult", "dermatology", "mushroom", "voting")),
    *(f"numeric/{name}.*" for name in ("divorce", "landsat-train", "musk1", "sonar", "wdbc")),
    *(
        f"prediction/{name}.*"
        for name in ("bank", "mfeat-fourier", "ozone", "qsar-biodegradation", "telco", "waveform")
    ),
)


def ours(frame: pl.DataFrame, labels: np.ndarray, folds: Folds, *, choose: bool) -> np.ndarray:
    """Accuracy and processor time, which counts all threads and the building of the table."""
    scores = []
    for train, test in (folds[0], *folds):  # the first run loads the kernels
        rows, start = frame[train], time.process_time()
        table = reducta.Table(rows, labels[train], task="classes")
        rules = reducta.induce_rules(table, None if choose else table.attributes, max_rules=RULES)
        seconds = time.process_time() - start
        scores.append((np.mean(rules.predict(frame[test]) == labels[test]), seconds))
    return np.mean(scores[1:], axis=0)


def peers(tables: dict[str, tuple[pl.DataFrame, np.ndarray, Folds]]) -> dict[str, dict[str, list[float]]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, (frame, labels, folds) in tables.items():
            fold_of = np.zeros(len(labels), int)
            for fold, (_, test) in enumerate(folds):
                fold_of[test] = fold
            plain = pl.DataFrame({f"x{at}": cells for at, cells in enumerate(frame) if cells.n_unique() > 1})
            names = [cells.name for cells in plain if cells.dtype == pl.String and cells.n_unique() > len(cells) / 2]
            plain.drop(names).with_columns(label=labels, fold=fold_of).write_json(Path(folder, f"{name}.json"))
        return run_peer("rule_learners.py", PEERS, folder, RULES)


def run() -> Iterator[Result]:
    tables = {path.name.split(".")[0]: load(path, 50_000, 3) for path in public_tables(*TABLES)}
    theirs = peers(tables) if tables else {}
    by_default, from_all = (
        {name: ours(*one, choose=choose) for name, one in tables.items()} for choose in (True, False)
    )
    for name, (accuracy, seconds) in by_default.items():
        others = "; ".join(f"{peer} {score:.3f}, {duration(spent)}" for peer, (score, spent) in theirs[name].items())
        yield Result(name, f"{accuracy:.3f}, {duration(seconds)}", others, "")
    for peer in ("RIPPER", "FIGS") if tables else ():
        names = [name for name in tables if peer in theirs[name]]
        other = np.array([theirs[name][peer] for name in names])
        for case, results in (("default", by_default), ("given all attributes", from_all)):
            own = np.array([results[name] for name in names])
            mean, their_mean, ratio = own[:, 0].mean(), other[:, 0].mean(), np.median(other[:, 1] / own[:, 1])
            points = f"{100 * (mean - their_mean):+.1f} points"
            case = f"{len(names)} tables, {case}"
            yield Result(
                f"mean accuracy: {case}", f"{mean:.3f}", f"{peer} {their_mean:.3f}", points, "≥ 0", mean >= their_mean
            )
            times = duration(np.median(own[:, 1])), f"{peer} {duration(np.median(other[:, 1]))}"
            yield Result(f"median time: {case}", *times, f"{figure(ratio)}× faster", "≥ 10×", ratio >= 10)
