"""Rows on Dask workers: against dask.dataframe, and against one process."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, faster, within
from reducta.backends.cluster.engine import local_cluster
from tests.tables import planted

_FILE_ROWS = 500_000


def write_parts(folder: str, rows: int, columns: int, noise: float = 0.0, file_rows: int = _FILE_ROWS) -> str:
    """The planted table as Parquet files of 64-bit integers, made one file at a time."""
    for part in range(rows // file_rows):
        x, y = planted(file_rows, columns, noise, seed=part)
        frame = pl.DataFrame(x, schema=[f"x{at}" for at in range(columns)], orient="row").with_columns(d=y)
        frame.write_parquet(Path(folder, f"part-{part:04}.parquet"))
    return str(Path(folder, "*.parquet"))


def reduce(pattern: str, engine: Any = None) -> reducta.Reduct:
    return reducta.find_reduct(reducta.read(pattern, engine=engine))


def by_group_bys(client: Any, pattern: str) -> list[str]:
    """Forward selection by entropy and then pruning, with all group-bys of a round in one graph."""
    import dask.dataframe

    frame = client.persist(dask.dataframe.read_parquet(pattern).astype("int8"))
    names = list(frame.columns[:-1])

    def entropies(sets: list[list[str]]) -> list[float]:
        counted = client.compute([frame.groupby([*attributes, "d"]).size() for attributes in sets], sync=True)
        return [entropy(cells, attributes) for cells, attributes in zip(counted, sets, strict=True)]

    def entropy(cells: Any, attributes: list[str]) -> float:
        sizes = cells.groupby(level=attributes).transform("sum")
        return float((cells * np.log2(sizes / cells)).sum() / cells.sum())

    # The table is known to be consistent, which spares this search the group-by over all columns.
    chosen, loss = list[str](), 1.0
    while loss > 0:
        candidates = [name for name in names if name not in chosen]
        losses = entropies([[*chosen, name] for name in candidates])
        loss = min(losses)
        chosen.append(candidates[losses.index(loss)])
    for name in chosen[-2::-1]:
        if entropies([others := [other for other in chosen if other != name]]) == [0]:
            chosen = others
    return chosen


def against_dask_dataframe(client: Any) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        pattern = write_parts(folder, 2_000_000, 30)
        start = time.perf_counter()
        chosen = by_group_bys(client, pattern)
        theirs = time.perf_counter() - start
        assert list(reduce(pattern, client).attributes) == chosen
        ours = best_time(lambda: reduce(pattern, client), 2)
    yield faster("2,000,000 × 30 from Parquet, two workers", ours, theirs, "`dask.dataframe`", 10)


def search_time(table: reducta.Table, search: str = "forward") -> float:
    def run() -> None:
        table._granules.clear()  # or a later run would find the earlier one's answers
        reducta.find_reduct(table, search=search)

    return best_time(run, 1.5)


def against_one_process(client: Any) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        pattern = write_parts(folder, 10_000_000, 50)
        assert reduce(pattern, client) == reduce(pattern)
        ours, local = best_time(lambda: reduce(pattern, client), 3), best_time(lambda: reduce(pattern), 3)
        yield within("10,000,000 × 50 from Parquet, two workers", ours, local, "one process", 2)
        tables = reducta.read(pattern, engine=client), reducta.read(pattern)
        for search in ("forward", "core-first"):
            ours, local = (search_time(table, search) for table in tables)
            yield within(f"the same, the `{search}` search alone", ours, local, "one process")


def run() -> Iterator[Result]:
    with local_cluster(2) as client:
        yield from against_dask_dataframe(client)
        yield from against_one_process(client)
