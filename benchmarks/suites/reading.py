"""From a clean CSV to a `Table`, against `polars.read_csv` alone and the last release; and from a pandas frame."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import reducta
from benchmarks.harness import RELEASED, SOURCE, Result, best_time, released_source, run_under, within
from tests.tables import planted

_WORDS = pl.Series(["low", "medium", "high", "extreme"])
_CODED_BY_POLARS = {
    "words, 300,000 × 50": ("a cast to `Categorical`", pl.exclude("d").cast(pl.Categorical)),
    "fractions, 300,000 × 50": ("`qcut`", pl.exclude("d").qcut(4)),
}


def frames() -> Iterator[tuple[str, pl.DataFrame, dict[str, Any], float | None]]:
    """Each case, its rows, how they are written, and its target."""
    rng = np.random.default_rng(2)
    x, y = planted(1_000_000)
    yield "whole numbers, 1,000,000 × 50", pl.DataFrame(x).with_columns(d=y), {}, 1.5
    holed = pl.DataFrame(np.where(rng.random(x.shape) < 0.02, np.nan, x)).fill_nan(None).cast(pl.Int64)
    yield "2% missing, 1,000,000 × 50", holed.with_columns(d=y), {"null_value": "?"}, None
    x, y = planted(300_000)
    words = pl.DataFrame([_WORDS.gather(cells).alias(f"x{at}") for at, cells in enumerate(x.T)])
    yield "words, 300,000 × 50", words.with_columns(d=y), {}, None
    fractions = pl.DataFrame((x + rng.random(x.shape)).round(3)).with_columns(d=y)
    yield "fractions, 300,000 × 50", fractions, {}, None
    yield "three decimals each, 300,000 × 50", fractions, {"float_precision": 3}, None
    yield "decimal commas, 300,000 × 50", fractions, {"separator": ";", "decimal_comma": True}, None
    yield "fractions, 500 × 12", fractions[:500, -13:], {}, None
    x, y = planted(100, 100_000)
    yield "whole numbers, 100 × 100,000", pl.DataFrame(x).with_columns(d=y), {}, None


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
        cases = {}
        for at, (case, frame, writing, target) in enumerate(frames()):
            frame.write_csv(path := Path(folder, f"{at}.csv"), **writing)
            dialect = {name: writing[name] for name in ("separator", "decimal_comma") if name in writing}
            polars = best_time(partial(pl.read_csv, path, null_values=writing.get("null_value"), **dialect))
            ours = best_time(partial(reducta.read, path))
            yield within(case, ours, polars, "`polars.read_csv`", target)
            if case in _CODED_BY_POLARS:
                step, coding = _CODED_BY_POLARS[case]
                coded = best_time(lambda path=path, coding=coding: pl.read_csv(path).with_columns(coding))
                yield within("the same", ours, coded, f"`polars.read_csv` and {step}")
            cases[case] = path
        times = (run_under(source, "reading_times.py", *cases.values()) for source in (SOURCE, released_source()))
        for case, now, before in zip(cases, *times, strict=True):
            yield within(case, now, before, RELEASED, at_most=1.1)
