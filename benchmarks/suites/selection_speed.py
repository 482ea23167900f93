"""Ten picks of `select_attributes`, with building the table, against one default LightGBM fit on the same cores."""

import time
from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np

import reducta
from benchmarks.harness import Result, best_time, faster, public_tables
from benchmarks.selection_panel import CLASSES, load
from tests.tables import planted


def _times(cells: Any, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    def fit() -> None:
        lightgbm.LGBMClassifier(verbose=-1).fit(x, y)

    ours = best_time(lambda: reducta.select_attributes(reducta.Table(cells, y), k=10), budget=0.3)
    start = time.perf_counter()
    fit()
    once = time.perf_counter() - start
    return ours, once if once > 1 else min(once, best_time(fit, budget=0.3))


def run() -> Iterator[Result]:
    if public_tables("prediction/*"):
        times = {case.name: _times(case.frame, case.x, case.y) for case in map(load, CLASSES)}
        ratios = {name: other / ours for name, (ours, other) in times.items()}
        names, median = sorted(ratios, key=ratios.__getitem__), float(np.median(list(ratios.values())))
        ahead = f"faster on {sum(ratio > 1 for ratio in ratios.values())}"
        yield Result("the median of 22 tables", ahead, "LightGBM", f"{median:.1f}× faster", "≥ 3×", median >= 3)
        for place, name in {"worst": names[0], "11th": names[10], "12th": names[11], "best": names[-1]}.items():
            yield faster(f"the {place} of them, {name}", *times[name], "LightGBM")
    random = np.random.default_rng(0)
    x = random.standard_normal((1_000_000, 50))
    y = (x[:, :10] @ np.linspace(1, 0.3, 10) + x[:, 10] * x[:, 11] + random.standard_normal(len(x)) > 0).astype(int)
    yield faster("1,000,000 × 50 fractions, 2 classes", *_times(x, x, y), "LightGBM", 5)
    x, y = planted(1_000_000, noise=0.05)
    yield faster("1,000,000 × 50 of four values, 3 classes", *_times(x, x, y), "LightGBM", 5)
