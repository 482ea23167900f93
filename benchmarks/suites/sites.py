"""The global reduct of three sites against the reduct of the joined table, now and in the last release."""

from collections.abc import Iterator

from benchmarks.harness import RELEASED, SOURCE, Result, figure, released_source, run_under, within
from benchmarks.peers.backend_jobs import SITES

_TARGET = "1% missing, 10,000 × 30"


def run() -> Iterator[Result]:
    for case in SITES:
        now, before = (run_under(source, "backend_jobs.py", "sites", case) for source in (SOURCE, released_source()))
        yield within(case, now["sites"], now["joined"], "joining and reducing", 3 if case == _TARGET else None)
        yield within("the same", now["sites"], before["sites"], RELEASED, 1.1)
        sent, then = (f"{figure(one['bytes'] / 1e6)} MB" for one in (now, before))
        target = ("≤ 60 MB", now["bytes"] <= 60e6) if case == _TARGET else ()
        yield Result(
            "what travelled", sent, f"{RELEASED} {then}", f"{figure(before['bytes'] / now['bytes'])}× less", *target
        )
