"""Similarities on two workers, against one process and against the last release."""

from collections.abc import Iterator

from benchmarks.harness import RELEASED, SOURCE, Result, duration, faster, figure, released_source, run_under
from benchmarks.peers.backend_jobs import SIMILARITIES

_ROWS = 50_000
_ROWS_FOR_THE_RELEASE = 10_000  # which takes many minutes for more


def run() -> Iterator[Result]:
    for case in SIMILARITIES:
        found = run_under(SOURCE, "backend_jobs.py", "similarity", case, _ROWS, 2)
        ours, local = found["workers"], found["local"]
        times = duration(ours), f"one process {duration(local)}", f"{figure(ours / local)}× the time"
        yield Result(f"{_ROWS:,} rows, {case}", *times, "≤ 1.5× + 1 s", ours <= 1.5 * local + 1)
    for case in ("5% missing", "`Radius(1)`"):
        now, before = (
            run_under(source, "backend_jobs.py", "similarity", case, _ROWS_FOR_THE_RELEASE, 1)["workers"]
            for source in (SOURCE, released_source())
        )
        yield faster(f"{_ROWS_FOR_THE_RELEASE:,} rows, {case}", now, before, RELEASED)
