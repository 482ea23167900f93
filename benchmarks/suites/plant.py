"""The simulated plant's log, from frame to reduct."""

import multiprocessing
import resource
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

import reducta
from benchmarks.harness import Result, best_time, within
from reducta.datasets import simulated_plant


def cut(log: object) -> pl.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        return reducta.to_blocks(log, "state", time="time", rows=10)


def reduce(log: object, **goal: Any) -> reducta.Reduct:
    return reducta.find_reduct(reducta.Table(cut(log), "state"), **goal)


def read_and_reduce(path: Path) -> None:
    reduce(pl.read_csv(path, try_parse_dates=True))


def peak_bytes(work: Callable[[Path], object], path: Path) -> int:
    work(path)
    if sys.platform == "linux":  # where ru_maxrss starts from the parent's peak
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def run() -> Iterator[Result]:
    log, causes = simulated_plant()
    with TemporaryDirectory() as folder:
        path = Path(folder, "plant.csv")
        log.write_csv(path)
        reading = best_time(lambda: pl.read_csv(path), 2)
        name = "Polars reading its CSV"
        for goal, words, target in (({}, "exact", 10), ({"epsilon": "auto"}, '`epsilon="auto"`', None)):
            kept = set(reduce(log, **goal).attributes)
            found = sum(not kept.isdisjoint(pair) for pair in causes.items())
            case = f"262,080 × 200 in 10-row blocks, {words}: {len(kept)} sensors kept, {found} of {len(causes)} causes"
            yield within(case, best_time(lambda goal=goal: reduce(log, **goal)), reading, name, target)
        yield within("of which `to_blocks`", best_time(lambda: cut(log)), reading, name)
        yield within("`to_blocks` from the CSV file", best_time(lambda: cut(path)), reading, name)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            peak = pool.apply(peak_bytes, (read_and_reduce, path)) / 1e9
    yield Result("peak memory of the process, from reading the CSV on", f"{peak:.2f} GB", "", "", "< 2 GB", peak < 2)
