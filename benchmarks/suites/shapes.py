"""Each job through each interface, on tables of awkward shapes and three sizes: which is slow, and which grows fast?"""

import io
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, duration, figure
from reducta import cli

SHAPES = (
    *("tall", "wide", "fractions", "text", "many classes", "many values", "heavy duplicates"),
    *("mostly missing", "dense similarity"),
)
_SIMILARITIES = SHAPES[-2:]
_SMALL, _USUAL, _LARGE = 0, 1, 10


def table(shape: str, scale: int) -> pl.DataFrame:
    rng = np.random.default_rng(scale)
    rows, width = {
        "wide": (300, 400 * scale),
        "mostly missing": (1500 * scale, 20),
        "dense similarity": (800 * scale, 12),
    }.get(shape, (30_000 * scale, 20))
    rows, width = rows or 300, width or 40
    x = rng.integers(0, 2000 if shape == "many values" else 5, (rows, width))
    if shape == "heavy duplicates":
        x = x[rng.integers(0, min(500, rows // 6), rows)]
    y = (x[:, 1] // 2 + x[:, 4] % 5 * (x[:, 7] > 1)) % 3
    if shape == "many classes":  # 625, but 25 among 300 rows
        y = x[:, 1:8:2] @ [125, 25, 5, 1] % (625 if scale else 25)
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


def command(*arguments: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        assert cli.run([str(one) for one in arguments]) == 0


def jobs(shape: str, frame: pl.DataFrame, folder: Path) -> dict[str, Callable[[], object]]:
    x, y, file, rules = frame.drop("d"), frame["d"], folder / "table.csv", folder / "rules.json"
    number = y + np.random.default_rng(0).normal(0, 0.3, len(y))
    frame.write_csv(file)
    functions = ["find_reduct", "select_attributes", "rank_attributes", "induce_rules", "evaluate"]
    commands = {name: [name, file] for name in ("reduce", "select", "rank", "evaluate")}
    commands |= {"rules": ["rules", file, "-o", rules], "predict": ["predict", rules, file]}
    if shape not in _SIMILARITIES:
        functions, commands = [*functions, "bireducts"], commands | {"bireducts": ["bireducts", file]}
    found = {name: lambda name=name: getattr(reducta, name)(reducta.Table(frame)) for name in functions}
    found["report"] = lambda: reducta.report(reducta.Table(frame)).html
    found["ReductSelector"] = lambda: reducta.ReductSelector().fit(x, y)
    for kind, target in (("Classifier", y), ("Regressor", number)):
        for name in (f"Rule{kind}", f"Similarity{kind}"):
            found[name] = lambda name=name, target=target: getattr(reducta, name)().fit(x, target).predict(x)
    return found | {f"reducta {name}": partial(command, *arguments) for name, arguments in commands.items()}


def peak_memory(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _spread(by_shape: dict[str, float], shown: Callable[[float], str]) -> str:
    worst = max(by_shape, key=by_shape.__getitem__)
    return f"{shown(median(by_shape.values()))}; at most {shown(by_shape[worst])} ({worst})"


def _growth(usual: dict[str, float], large: dict[str, float]) -> str:
    return _spread({shape: large[shape] / usual[shape] for shape in large}, lambda ratio: f"{figure(ratio)}×")


def run() -> Iterator[Result]:
    times, peaks = defaultdict(lambda: defaultdict(dict)), defaultdict(dict)
    for shape in SHAPES:
        for scale in (_SMALL, _USUAL, _LARGE):
            with TemporaryDirectory() as folder:
                works = jobs(shape, table(shape, scale), Path(folder))
                for name, work in works.items():
                    times[name][scale][shape] = best_time(work, 0)
                peaks[scale][shape] = peak_memory(works["find_reduct"])
    for name, found in times.items():
        small, usual = (duration(median(found[scale].values())) for scale in (_SMALL, _USUAL))
        growth = _growth(found[_USUAL], found[_LARGE])
        yield Result(f"`{name}`", _spread(found[_LARGE], duration), f"a tenth {usual}; 300 rows {small}", growth)
    memory = _spread(peaks[_LARGE], lambda size: f"{figure(size / 1e6)} MB")
    yield Result("peak memory of `find_reduct`", memory, "a tenth", _growth(peaks[_USUAL], peaks[_LARGE]))
