"""From a clean CSV to a `Table`, against `polars.read_csv` alone; and from a pandas frame."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, within
from reducta.io import read_source
from tests.tables import planted

_WORDS = pl.Series(["low", "medium", "high", "extreme"])


def frames() -> Iterator[tuple[str, pl.DataFrame, str, float | None]]:
    """Each case, its rows, how it writes a gap, and its target."""
    rng = np.random.default_rng(2)
    x, y = planted(1_000_000)
    yield "whole numbers, 1,000,000 × 50", pl.DataFrame(x).with_columns(d=y), "", 1.5
    holed = pl.DataFrame(np.where(rng.random(x.shape) < 0.02, np.nan, x)).fill_nan(None).cast(pl.Int64)
    yield "2% gaps, 1,000,000 × 50", holed.with_columns(d=y), "?", None
    x, y = planted(300_000)
    yield (
        "words, 300,000 × 50",
        pl.DataFrame([_WORDS.gather(cells).alias(f"x{at}") for at, cells in enumerate(x.T)]).with_columns(d=y),
        "",
        None,
    )
    yield "fractions, 300,000 × 50", pl.DataFrame((x + rng.random(x.shape)).round(3)).with_columns(d=y), "", None
    x, y = planted(100, 100_000)
    yield "whole numbers, 100 × 100,000", pl.DataFrame(x).with_columns(d=y), "", None


def from_pandas() -> Iterator[Result]:
    x, y = planted(300_000)
    text = pd.DataFrame(_WORDS.to_numpy()[x]).assign(d=y)
    factorized = best_time(lambda: [pd.factorize(cells) for _, cells in text.items()])
    for kind, frame in (("text", text), ("categories", text.astype("category"))):
        seconds = best_time(lambda frame=frame: reducta.Table(frame))
        yield within(f"pandas {kind}, 300,000 × 50: `Table`", seconds, factorized, "`pandas.factorize` of the text")


def run() -> Iterator[Result]:
    yield from from_pandas()
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for case, frame, gap, target in frames():
            frame.write_csv(path, null_value=gap)
            polars = best_time(lambda gap=gap: pl.read_csv(path, null_values=gap or None))
            yield within(f"{case}: typed cells", best_time(lambda: read_source(path)), polars, "`polars.read_csv`")
            table = best_time(lambda: reducta.read(path))
            yield within(f"{case}: `Table`", table, polars, "`polars.read_csv`", target)
