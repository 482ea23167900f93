"""How often `evaluate` says that attributes beat a guess: where nothing does, and where a weak signal does."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.signal import lfilter

import reducta
from benchmarks.harness import Result

_TABLES = 40
_WIDTH = 10
Case = tuple[Any, Any, dict[str, Any]]


def classes(rng: np.random.Generator, signal: float, rows: int = 200, rare: float = 0.5) -> Case:
    x = rng.normal(size=(rows, _WIDTH))
    y = signal * x[:, 0] + rng.normal(size=rows)
    return x, y > np.quantile(y, 1 - rare), {}


def number(rng: np.random.Generator, signal: float) -> Case:
    x = rng.normal(size=(200, _WIDTH))
    return x, signal * x[:, 0] + rng.normal(size=200), {}


def log(rng: np.random.Generator, signal: float) -> Case:
    """Sensors and state drift, so that neighbouring rows are near copies."""
    x = lfilter([1], [1, -0.97], rng.normal(size=(1500, _WIDTH + 1)), axis=0)
    return x[:, 1:], signal * x[:, 1] + x[:, 0] > 0, {"time": np.arange(1500)}


def machines(rng: np.random.Generator, signal: float) -> Case:
    """Each has its own level on every sensor, and its own rate of faults."""
    group = np.arange(1000) % 20
    x = rng.normal(size=(20, _WIDTH + 1))[group] + rng.normal(0, 0.5, (1000, _WIDTH + 1))
    return x[:, 1:], signal * x[:, 1] + x[:, 0] > 0, {"group": group}


def passes(make: Callable[[np.random.Generator, float], Case], signal: float) -> int:
    """With `k`, so that the verdict is tested, and not the selection's own stop."""
    cases = (make(np.random.default_rng(seed), signal) for seed in range(_TABLES))
    return sum(reducta.evaluate(reducta.Table(x, y), 5, k=2, **context).beats_baseline for x, y, context in cases)


def run() -> Iterator[Result]:
    kinds = {
        "two classes, 200 rows": classes,
        "a class of 10%, 1,000 rows": lambda rng, signal: classes(rng, signal, 1000, 0.1),
        "a number, 200 rows": number,
        "a drifting log, 1,500 rows": log,
        "20 machines, 1,000 rows": machines,
    }
    for name, make in kinds.items():
        wrong, right = passes(make, 0), passes(make, 1)
        yield Result(name, f"no signal: {wrong} of {_TABLES} pass", f"with signal: {right} pass", "", "≤ 2", wrong <= 2)
