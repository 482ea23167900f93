"""100,000,000 rows in Parquet on two workers of 4 GB each. Writing the files takes much of the time.

The fractions take 16 GB on disk, and as much again for what the workers spill.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
import psutil

import reducta
from benchmarks.harness import RELEASED, SOURCE, Result, duration, released_source, run_under, within
from benchmarks.suites.cluster import write_parts
from reducta.backends.cluster.engine import local_cluster

_PLANTED = {"x0", "x3", "x5", "x7", "x11", "x13"}
_FILE_ROWS = 1_000_000


def write_fractions(folder: str, rows: int, columns: int = 20) -> str:
    """Normal numbers. Thresholds on the planted columns decide, and x1 follows x0 loosely, so it gets many cuts.

    MDL's cuts miss some thresholds by a few rows, so an exact reduct goes on to take other columns.
    """
    for part in range(rows // _FILE_ROWS):
        x = np.random.default_rng(part).standard_normal((columns, _FILE_ROWS))
        x[1] += x[0]
        state = ((x[0] > 0.3) * 1 + (x[3] > -0.5) * (x[5] < 1) + (x[7] > 1.2) + (abs(x[11]) > 1) * (x[13] > 0)) % 3
        frame = pl.DataFrame({f"x{at}": cells for at, cells in enumerate(x)} | {"d": state.astype(np.int8)})
        frame.write_parquet(Path(folder, f"part-{part:04}.parquet"), compression="uncompressed")
    return str(Path(folder, "*.parquet"))


def measure(pattern: str) -> dict[str, Any]:
    """Meant for a fresh process, which is the client and holds the scheduler too."""

    def work() -> dict[str, Any]:
        start = time.perf_counter()
        table = reducta.read(pattern, engine=client)
        read = time.perf_counter()
        attributes, cuts = reducta.find_reduct(table).attributes, {one.name: one.cuts for one in table.conditions}
        return {"attributes": attributes, "cuts": cuts, "reading": read - start, "search": time.perf_counter() - read}

    with local_cluster(2, memory_limit="4GB") as client, ThreadPoolExecutor(1) as pool:
        workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
        running, client_peak, worker_peak = pool.submit(work), 0, 0
        while wait([running], timeout=0.05).not_done:
            client_peak = max(client_peak, psutil.Process().memory_info().rss)
            worker_peak = max(worker_peak, *(worker.memory_info().rss for worker in workers))  # raises if one died
        return running.result() | {"client": client_peak, "worker": worker_peak}


def local_cuts(pattern: str, name: str) -> list[float]:
    return list(reducta.Table(pl.read_parquet(pattern, columns=[name, "d"])).conditions[0].cuts)


def results(case: str, pattern: str) -> Iterator[Result]:
    command = [sys.executable, "-m", "benchmarks.suites.cluster_scale", pattern]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    times = f"{duration(found['reading'])} to read, {duration(found['search'])} to search"
    times += f", {len(found['attributes'])} columns kept"
    right = set(found["attributes"][: len(_PLANTED)]) == _PLANTED
    yield Result(f"{case} in Parquet, two workers of 4 GB", times, "", "", "picks the planted columns first", right)
    for who, peak, limit in (("a worker", found["worker"], 4), ("the client and scheduler", found["client"], 1)):
        yield Result(f"peak memory of {who}", f"{peak / 1e9:.2f} GB", "", "", f"< {limit} GB", peak < limit * 1e9)
    if count := sum(map(len, found["cuts"].values())):
        same = all(cuts == local_cuts(pattern, name) for name, cuts in found["cuts"].items())
        yield Result("their cuts", f"{count} cuts", "one process, a column at a time", "", "the same", same)


def whole_numbers(rows: int) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        yield from results(f"{rows:,} × 50 codes", write_parts(folder, rows, 50))


def fractions(rows: int) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        yield from results(f"{rows:,} × 20 fractions", write_fractions(folder, rows))


def beside_the_release(rows: int) -> Iterator[Result]:
    """It sorted each column on one worker, which is possible at this size."""
    with TemporaryDirectory() as folder:
        files = write_fractions(folder, rows), Path(folder, "part-0000.parquet")
        now, before = (run_under(one, "backend_jobs.py", "files", *files) for one in (SOURCE, released_source()))
    assert now["cuts"] == before["cuts"]
    yield within(f"{rows:,} × 20 fractions, the same workers", now["seconds"], before["seconds"], RELEASED)


def run(rows: int = 100_000_000) -> Iterator[Result]:
    yield from whole_numbers(rows)
    yield from fractions(rows)
    yield from beside_the_release(rows // 10)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
