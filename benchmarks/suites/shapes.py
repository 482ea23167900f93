"""Each feature on tables of awkward shapes, at one size and at ten times that: does it grow faster than the table?"""

import io
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, duration, figure
from reducta import cli


def table(shape: str, scale: int) -> pl.DataFrame:
    rng = np.random.default_rng(scale)
    rows, width = {
        "wide": (300, 400 * scale),
        "mostly missing": (1500 * scale, 20),
        "dense similarity": (800 * scale, 12),
    }.get(shape, (30_000 * scale, 20))
    x = rng.integers(0, 2000 if shape == "many values" else 5, (rows, width))
    if shape == "heavy duplicates":
        x = x[rng.integers(0, 500, rows)]
    y = x[:, 1:8:2] @ [125, 25, 5, 1] if shape == "many classes" else (x[:, 1] // 2 + x[:, 4] % 5 * (x[:, 7] > 1)) % 3
    frame = pl.DataFrame(x, orient="row")
    if shape == "fractions":
        frame = pl.DataFrame(x + rng.random(x.shape), orient="row")
    elif shape in ("text", "many values"):
        frame = frame.select(pl.format("value {}", pl.col(name)).alias(name) for name in frame.columns)
    elif shape == "mostly missing":
        frame = pl.DataFrame(np.where(rng.random(x.shape) < 0.6, np.nan, x), orient="row").fill_nan(None)
    elif shape == "dense similarity":
        centres = x + rng.random(x.shape)
        frame = pl.DataFrame(
            {f"s{at}_{end}": centres[:, at] + side for at in range(width) for end, side in (("min", -2), ("max", 2))}
        )
    return frame.with_columns(d=pl.Series(y))


def command(path: Path) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        assert cli.run(["reduce", str(path)]) == 0


def features(frame: pl.DataFrame, path: Path) -> dict[str, Callable[[], object]]:
    x, y = frame.drop("d"), frame["d"]
    return {
        "`find_reduct`": lambda: reducta.find_reduct(reducta.Table(frame)),
        "`reducta reduce`": lambda: command(path),
        "`ReductSelector`": lambda: reducta.ReductSelector().fit(x, y),
        "`RuleClassifier`": lambda: reducta.RuleClassifier().fit(x, y).predict(x),
        "`SimilarityClassifier`": lambda: reducta.SimilarityClassifier().fit(x, y).predict(x),
        "`report`": lambda: reducta.report(reducta.Table(frame)).html,
    }


def peak_memory(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


SHAPES = (
    "tall",
    "wide",
    "fractions",
    "text",
    "many classes",
    "many values",
    "heavy duplicates",
    "mostly missing",
    "dense similarity",
)


def run() -> Iterator[Result]:
    for shape in SHAPES:
        times, peaks = [], []
        for frame in (table(shape, 1), table(shape, 10)):
            with TemporaryDirectory() as folder:
                frame.write_csv(Path(folder, "table.csv"))
                works = features(frame, Path(folder, "table.csv"))
                times.append({name: best_time(work, 0) for name, work in works.items()})
                peaks.append(peak_memory(works["`find_reduct`"]))
        small, large = times
        growth = {name: large[name] / small[name] for name in large}
        worst = max(growth, key=growth.get)
        yield Result(
            f"{shape}, {len(frame):,} × {len(reducta.Table(frame).attributes):,}",
            " / ".join(duration(seconds) for seconds in large.values()),
            "a tenth of the table",
            f"time at most {figure(growth[worst])}× ({worst}), memory {figure(peaks[1] / peaks[0])}×",
        )
