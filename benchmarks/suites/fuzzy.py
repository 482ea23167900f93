"""`Fuzzy` against fuzzy-rough-learn's feature selection and nearest neighbours, and on a table that it cannot hold."""

import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, duration, faster, public_tables, run_peer

_PICKS = 10
_NEIGHBOURS = 20  # the peer's default


def planted(rows: int, width: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width))
    return x, (x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + 0.5 * rng.normal(size=rows) > 0).astype(int)


def public(*names: str) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in names:
        for path in public_tables(f"*/{name}.csv*"):
            frame = pl.read_csv(path, infer_schema_length=None)
            yield name, frame[:, :-1].to_numpy(order="c").astype(float), frame[:, -1].rank("dense").to_numpy() - 1


def peer(size: int, **arrays: np.ndarray) -> Any:
    with TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "table.npz"), **arrays)
        return run_peer("fuzzy_rough_learn.py", ["fuzzy-rough-learn==0.2.2"], file, size)


def reduce(x: np.ndarray, y: np.ndarray, tnorm: str = "lukasiewicz") -> reducta.Reduct:
    return reducta.find_reduct(reducta.Table(x, y, numeric=reducta.Fuzzy(tnorm=tnorm)))


def selection() -> Iterator[Result]:
    """We go on until the goal is met, and prune. The peer makes ten picks: once the goal is met, they are ties."""
    for name, x, y in [("2,000 × 40", *planted(2000, 40)), *public("wdbc", "sonar")]:
        theirs, found = peer(_PICKS, x=x, y=y), reduce(x, y)
        table = reducta.Table(x, y, numeric=reducta.Fuzzy())
        picks = found.attributes[:_PICKS]
        shared = len({f"x{at}" for at in theirs["found"]} & {*picks})
        excess = reducta.loss(table, picks) - reducta.loss(table, [f"x{at}" for at in theirs["found"]])
        case = f"FRFS, {name}: {shared} of our {len(picks)} picks among the peer's, loss {excess:+.0e}"
        target = 300 if len(x) == 2000 else None
        yield faster(case, best_time(lambda x=x, y=y: reduce(x, y)), theirs["seconds"], "fuzzy-rough-learn", target)


def classification() -> Iterator[Result]:
    """Fit on half of the rows and predict the rest, with all attributes. The peer scales by range, and we by spread."""
    tables = [("4,000 × 40", *planted(4000, 40)), ("40,000 × 6", *planted(40_000, 6))]
    for name, x, y in [*tables, *public("landsat-train", "waveform", "mfeat-fourier", "madelon")]:
        known, new = np.array_split(np.random.default_rng(0).permutation(len(x)), 2)
        theirs = peer(_NEIGHBOURS, x=x[known], y=y[known], new=x[new])

        def ours(x: np.ndarray = x[known], y: np.ndarray = y[known], new: np.ndarray = x[new]) -> np.ndarray:
            model = reducta.SimilarityClassifier(numeric=reducta.Fuzzy(4, neighbours=_NEIGHBOURS), attributes="all")
            return model.fit(x, y).predict(new)

        case = f"FRNN, {name}: accuracy {np.mean(ours() == y[new]):.3f}, peer {np.mean(theirs['found'] == y[new]):.3f}"
        yield faster(case, best_time(ours), theirs["seconds"], "fuzzy-rough-learn", 10)


def growth() -> Iterator[Result]:
    for rows in (10_000, 100_000):
        x, y = planted(rows, 50)
        tracemalloc.start()
        reduce(x, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        start = time.perf_counter()
        size = len(reduce(x, y).attributes)
        ours = f"{duration(time.perf_counter() - start)}, {peak / 1e6:,.0f} MB"
        yield Result(
            f"{rows:,} × 50: {size} picks", ours, f"the peer's degrees alone: {rows**2 * 400 / 1e9:,.0f} GB", ""
        )


def run() -> Iterator[Result]:
    yield from selection()
    yield from classification()
    yield from growth()
