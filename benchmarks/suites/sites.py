"""The global reduct of three sites against the reduct of the joined table."""

import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, figure, within
from reducta.datasets import simulated_plant
from tests.tables import planted


def nominal(rows: int, columns: int, gaps: float = 0.0) -> pl.DataFrame:
    x, y = planted(rows, columns)
    cells = np.where(np.random.default_rng(1).random(x.shape) < gaps, np.nan, x) if gaps else x
    return pl.DataFrame(cells, orient="row").with_columns(state=y)


def intervals(rows: int, sensors: int) -> pl.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        return reducta.to_blocks(simulated_plant(rows, sensors).log, rows=10).drop("time")


def compare(name: str, joined: pl.DataFrame) -> Result:
    names, keyed = joined.columns[:-1], joined.with_row_index("id")
    share = len(names) // 3
    sites = [
        keyed.select("id", *names[at * share : (at + 1) * share], "state").sample(fraction=1, shuffle=True, seed=at)
        for at in range(3)
    ]

    def join_and_reduce() -> reducta.Reduct:
        whole = sites[0].join(sites[1].drop("state"), "id").join(sites[2].drop("state"), "id")
        return reducta.find_reduct(reducta.Table(whole.drop("id"), "state"))

    result = reducta.global_reduct(sites, "id")
    assert result.steps == join_and_reduce().steps
    case = f"{name}: {figure(result.bytes_sent / 1e6)} MB travelled"
    ours = best_time(lambda: reducta.global_reduct(sites, "id"))
    return within(case, ours, best_time(join_and_reduce), "joining and reducing")


def run() -> Iterator[Result]:
    yield compare("nominal, 1,000,000 × 48", nominal(1_000_000, 48))
    yield compare("1% gaps, 10,000 × 30", nominal(10_000, 30, 0.01))
    yield compare("`Overlap`, 5,000 blocks × 60 sensors", intervals(52_000, 60))
