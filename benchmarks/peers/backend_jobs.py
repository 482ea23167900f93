"""Time one job on workers or at sites, with whichever Reducta is on the path, and print the figures as JSON."""

import json
import sys
import time
import warnings

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import best_time
from reducta.datasets import simulated_plant
from tests.tables import planted

try:
    from reducta.backends.cluster.engine import local_cluster
except ImportError:  # where the release has it
    from reducta.cluster.engine import local_cluster


def with_missing(rows, columns, share):
    x, y = planted(rows, columns)
    cells = np.where(np.random.default_rng(1).random(x.shape) < share, np.nan, x) if share else x
    return pl.DataFrame(cells, orient="row").with_columns(state=y)


def measured(rows, columns, as_intervals):
    rng = np.random.default_rng(1)
    values, half = rng.normal(size=(columns, rows)), rng.uniform(0.375, 1.125, (columns, rows))
    ends = {"_min": values - half, "_max": values + half} if as_intervals else {"": values}
    state = np.digitize(values[0] + values[3] * values[5] + values[7] / 2, [-0.5, 0.5])
    return pl.DataFrame({f"a{at}{end}": ends[end][at] for at in range(columns) for end in ends} | {"state": state})


def blocks(rows, sensors):
    with warnings.catch_warnings(action="ignore"):
        return reducta.to_blocks(simulated_plant(rows, sensors).log, rows=10).drop("time")


SIMILARITIES = {
    "5% missing": lambda rows: (with_missing(rows, 30, 0.05), {}),
    "30% missing": lambda rows: (with_missing(rows, 60, 0.3), {}),
    "`Overlap(0.2)`": lambda rows: (measured(rows, 30, True), {}),
    "`Dominance(0.2)`": lambda rows: (measured(rows, 30, True), {"intervals": reducta.Dominance(0.2)}),
    "`Radius(1)`": lambda rows: (measured(rows, 30, False), {"numeric": reducta.Radius(1.0)}),
}
SITES = {
    "nominal, 1,000,000 × 48": lambda: with_missing(1_000_000, 48, 0),
    "1% missing, 10,000 × 30": lambda: with_missing(10_000, 30, 0.01),
    "10% missing, 10,000 × 30": lambda: with_missing(10_000, 30, 0.1),
    "`Overlap`, 5,000 blocks × 60 sensors": lambda: blocks(52_000, 60),
}


def similarity(case, rows, runs):
    """Building the table counts, and so does sending it."""

    def seconds(rows, engine):
        frame, options = SIMILARITIES[case](rows)
        start = time.perf_counter()
        attributes = reducta.find_reduct(reducta.Table(frame, engine=engine, **options)).attributes
        return time.perf_counter() - start, attributes

    with local_cluster(2) as client:
        for engine in (client, None):
            seconds(min(int(rows), 5000), engine)
        turns = [(seconds(int(rows), client), seconds(int(rows), None)) for _ in range(int(runs))]
    workers, local = map(min, zip(*turns, strict=True))
    assert workers[1] == local[1]
    return {"workers": workers[0], "local": local[0]}


def files(pattern, first):
    with local_cluster(2, memory_limit="4GB") as client:
        reducta.find_reduct(reducta.read(first, engine=client))
        start = time.perf_counter()
        result = reducta.find_reduct(reducta.read(pattern, engine=client))
        return {"seconds": time.perf_counter() - start, "cuts": [column.cuts for column in result.columns]}


def sites(case):
    joined = SITES[case]()
    names, keyed = joined.columns[:-1], joined.with_row_index("id")
    share = len(names) // 3
    held = [
        keyed.select("id", *names[at * share : (at + 1) * share], "state").sample(fraction=1, shuffle=True, seed=at)
        for at in range(3)
    ]

    def join_and_reduce():
        whole = held[0].join(held[1].drop("state"), "id").join(held[2].drop("state"), "id")
        return reducta.find_reduct(reducta.Table(whole.drop("id"), "state"))

    result = reducta.global_reduct(held, "id")
    assert result.steps == join_and_reduce().steps
    times = {"sites": best_time(lambda: reducta.global_reduct(held, "id")), "joined": best_time(join_and_reduce)}
    return times | {"bytes": result.bytes_sent}


if __name__ == "__main__":
    print(json.dumps({"similarity": similarity, "files": files, "sites": sites}[sys.argv[1]](*sys.argv[2:])))
