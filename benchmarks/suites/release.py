"""The released jobs, now against the last release. The two take turns, and each keeps its best time."""

from collections.abc import Iterator

from benchmarks.harness import RELEASED, SOURCE, Result, released_source, run_under, within

_TURNS = 2


def run() -> Iterator[Result]:
    turns = [[run_under(source, "released_jobs.py") for source in (SOURCE, released_source())] for _ in range(_TURNS)]
    for job in turns[0][0]:
        now, before = (min(turn[side][job] for turn in turns) for side in (0, 1))
        yield within(job, now, before, RELEASED, at_most=1.1)
