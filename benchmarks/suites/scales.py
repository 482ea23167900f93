"""Optimal scales: the first answer against Polars, and changes against starting again."""

import time
from collections.abc import Iterator

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, duration, faster, figure, within
from reducta.scales import KINDS

_ATTRIBUTES, _LEVELS = 8, 4


def table(rows: int, values: int = 16, fan: int = 2, noise: float = 0.0, seed: int = 0) -> pl.DataFrame:
    """Each level merges `fan` values of the one before. Level 3 decides; noise repeats rows with another decision."""
    rng = np.random.default_rng(seed)
    finest = rng.integers(0, values, (_ATTRIBUTES, rows))
    decision = (finest[0] // fan**2 + finest[3] // fan**2 * (finest[5] // fan**2)) % 3
    if repeats := int(noise * rows):
        finest[:, -repeats:], decision[-repeats:] = finest[:, :repeats], rng.integers(0, 3, repeats)
    columns = {f"a{at}@{level + 1}": finest[at] // fan**level for at in range(_ATTRIBUTES) for level in range(_LEVELS)}
    return pl.DataFrame(columns | {"d": decision})


def ours(frame: pl.DataFrame) -> int:
    return reducta.MultiScale(frame, "d").optimal_scale("lower")


def with_polars(frame: pl.DataFrame) -> int:
    """One group-by a level, which counts its positive region. Unlike ours, it does not check the nesting."""
    positive = []
    for level in range(1, _LEVELS + 1):
        blocks = frame.lazy().group_by(f"a{at}@{level}" for at in range(_ATTRIBUTES))
        pure = blocks.agg(pl.len(), pure=pl.col("d").min() == pl.col("d").max()).filter("pure")
        positive.append(pure.select(pl.col("len").sum()).collect().item())
    return positive.count(positive[0])


def first_answers() -> Iterator[Result]:
    cases = {
        "1,000,000 × 8 × 4": (lambda: table(1_000_000), 5),
        "the same, inconsistent": (lambda: table(1_000_000, noise=0.1), None),
        "the same, 250 values in groups of 5": (lambda: table(1_000_000, 250, 5), None),
        "200,000 rows of text": (lambda: table(200_000).select(("v" + pl.all().cast(str)).name.keep()), None),
        "10,000 rows": (lambda: table(10_000), None),
    }
    for case, (make, target) in cases.items():
        frame = make()
        assert ours(frame) == with_polars(frame)
        times = (best_time(lambda work=work, frame=frame: work(frame), 0.7) for work in (ours, with_polars))
        yield faster(f"first answer, {case}", *times, "Polars group-by per level", target)


def change_time(system: reducta.MultiScale, changes: int, seed: int) -> float:
    """The mean over random cells, so that the cache is as cold as in use."""
    rng = np.random.default_rng(seed)
    edits = list(
        zip(
            rng.integers(0, len(system), changes).tolist(),
            rng.choice(system.attributes, changes).tolist(),
            rng.integers(0, 16, changes).tolist(),
            strict=True,
        )
    )
    start = time.perf_counter()
    for row, attribute, value in edits:
        system.set_value(row, attribute, value)
        system.optimal_scale("lower")
    return (time.perf_counter() - start) / changes


def changes() -> Iterator[Result]:
    small = reducta.MultiScale(table(10_000), "d")
    change_time(small, 10, 0)
    few = min(change_time(small, 1000, seed) for seed in (1, 2, 3))
    frame = table(1_000_000)
    again = best_time(lambda: ours(frame))
    system = reducta.MultiScale(frame, "d")
    first = change_time(system, 1, 0)
    many = min(change_time(system, 10_000, seed) for seed in (1, 2, 3))
    yield faster("one changed cell and the new answer, 1,000,000 × 8 × 4", many, again, "starting again", 1000)
    yield within("the same", many, few, "at 10,000 rows", 2)
    yield within("the first change, which builds the index", first, again, "starting again")
    yield faster(
        "mean of 1,000,000 changes, rebuilds included", change_time(system, 1_000_000, 4), again, "starting again"
    )
    fresh = reducta.MultiScale(system.frame(), "d")
    assert [system.optimal_scale(kind) for kind in KINDS] == [fresh.optimal_scale(kind) for kind in KINDS]


def regroups() -> Iterator[Result]:
    """a0 has a value that 0.1% of the rows hold, so that one regroup touches few blocks and another many."""
    rare = pl.int_range(pl.len()) % 1000 == 0
    frame = table(1_000_000).with_columns(
        pl.when(rare).then(16 >> level).otherwise(f"a0@{level + 1}").alias(f"a0@{level + 1}")
        for level in range(_LEVELS)
    )
    system = reducta.MultiScale(frame, "d")
    system.prepare_changes()
    for level, value in ((2, 16), (2, 0), (4, 0)):
        finer = pl.selectors.ends_with(f"@{level - 1}")
        blocks = frame.filter(pl.col(f"a0@{level - 1}") == value).select(finer).n_unique()

        def there_and_back(level: int = level, value: int = value) -> None:
            for group in (1, value // 2):
                system.regroup("a0", level, value, group)
                system.optimal_scale("lower")

        seconds = best_time(there_and_back, 0.3) / 2
        case = f"`regroup` at level {level} of 1,000,000 rows, moving {blocks:,} blocks"
        yield Result(case, duration(seconds), "", f"{figure(seconds / blocks * 1e9)} ns a block")


def run() -> Iterator[Result]:
    yield from first_answers()
    yield from changes()
    yield from regroups()
