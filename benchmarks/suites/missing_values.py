"""What tolerating missing values costs, against taking them as one more value. Building the table counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import (
    RELEASED,
    SOURCE,
    Result,
    best_time,
    faster,
    public_tables,
    released_source,
    run_under,
    within,
)
from tests.tables import planted


def compare(name: str, *table: Any, at_most: float | None = None) -> Result:
    kept = {}

    def reduce(missing: str) -> None:
        kept[missing] = len(reducta.find_reduct(reducta.Table(*table, missing=missing)).attributes)

    ours, other = best_time(lambda: reduce("tolerate")), best_time(lambda: reduce("value"))
    case = f"{name}: {kept['tolerate']} columns kept, {kept['value']} as values"
    return within(case, ours, other, '`missing="value"`', at_most)


def with_missing(rows: int, share: float, columns: int = 50, noise: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    x, y = planted(rows, columns, noise)
    return np.where(np.random.default_rng(1).random(x.shape) < share, np.nan, x), y


def against_the_release(rows: int) -> Iterator[Result]:
    now, before = (run_under(source, "many_missing.py", rows) for source in (SOURCE, released_source()))
    assert now["attributes"] == before["attributes"]
    case = f"{rows:,} × 100, 30% missing, 10% of labels random: the same {len(now['attributes'])} columns kept"
    yield faster(case, now["seconds"], before["seconds"], RELEASED, 10)
    yield faster("the same, in processor time", now["processor"], before["processor"], RELEASED)


def run() -> Iterator[Result]:
    for name in ("adult", "mushroom", "soybean-large", "voting"):
        for path in public_tables(f"incomplete/{name}.csv*"):
            frame = pl.read_csv(path, null_values="?", infer_schema_length=None)
            yield compare(name, frame, at_most=30 if name == "adult" else None)
    yield compare("1,000,000 × 50, 1% missing", *with_missing(1_000_000, 0.01), at_most=30)
    yield compare("100,000 × 50, 20% missing", *with_missing(100_000, 0.2))
    noisy = with_missing(100_000, 0.3, columns=100, noise=0.1)
    yield compare("100,000 × 100, 30% missing, 10% of labels random", *noisy, at_most=40)
    yield from against_the_release(200_000)
