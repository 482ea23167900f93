"""What tolerating gaps costs, against taking a gap as one more value. Building the table counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, public_tables, within
from tests.tables import planted


def compare(name: str, *table: Any, at_most: float | None = None) -> Result:
    kept = {}

    def reduce(missing: str) -> None:
        kept[missing] = len(reducta.find_reduct(reducta.Table(*table, missing=missing)).attributes)

    ours, other = best_time(lambda: reduce("tolerate")), best_time(lambda: reduce("value"))
    case = f"{name}: {kept['tolerate']} columns kept, {kept['value']} with gaps as values"
    return within(case, ours, other, '`missing="value"`', at_most)


def with_gaps(rows: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    x, y = planted(rows)
    return np.where(np.random.default_rng(1).random(x.shape) < share, np.nan, x), y


def run() -> Iterator[Result]:
    for name in ("adult", "mushroom", "soybean-large", "voting"):
        for path in public_tables(f"incomplete/{name}.csv*"):
            frame = pl.read_csv(path, null_values="?", infer_schema_length=None)
            yield compare(name, frame, at_most=30 if name == "adult" else None)
    yield compare("1,000,000 × 50, 1% gaps", *with_gaps(1_000_000, 0.01), at_most=30)
    yield compare("100,000 × 50, 20% gaps", *with_gaps(100_000, 0.2))
