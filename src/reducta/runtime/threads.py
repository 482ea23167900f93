"""The one thread pool that runs every kernel."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import pairwise
from typing import Any, TypeVar

from reducta.options import require_count
from reducta.runtime.progress import Task

Item = TypeVar("Item")
Result = TypeVar("Result")

# In steps of about a nanosecond. Below the first, waking a thread costs more than it saves;
# the second keeps each kernel call short, so that Ctrl-C is heard between calls.
_WORTH_A_THREAD = 400_000
_LONGEST_CALL = 100_000_000


def _default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):  # joblib sets both in its workers, to their share of cores
        limit = os.environ.get(name, "").partition(",")[0].strip()
        if limit.isdecimal() and int(limit):
            return min(int(limit), cores)
    return cores


_threads = _default_threads()
_pool: ThreadPoolExecutor


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max(_threads - 1, 1), thread_name_prefix="reducta")


def set_threads(count: int) -> None:
    """Set how many threads this process uses from now on. No result depends on it.

    The default is one per core, but at most `NUMBA_NUM_THREADS` or else `OMP_NUM_THREADS`, which joblib sets in its
    workers.

    Parameters
    ----------
    count : int
        The number of threads, at least 1.

    Examples
    --------
    >>> import reducta
    >>> reducta.set_threads(2)
    """
    global _threads
    require_count("threads", count, least=1)
    _threads = int(count)
    _start_pool()


def thread_count() -> int:
    return _threads


def spans(count: int, work: int) -> list[tuple[int, int]]:
    """Cut `range(count)`, which costs `work` steps in all, into (start, stop) pieces worth one kernel call each."""
    pieces = 1 if work < _WORTH_A_THREAD else _threads * (1 + work // (_LONGEST_CALL * _threads))
    pieces = max(min(pieces, count), 1)
    return list(pairwise(count * piece // pieces for piece in range(pieces + 1)))


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], activity: str = "") -> list[Result]:
    """`map` on the pool. The caller works too, so calls may nest or come from many threads without deadlock.

    Its progress is shown under the name `activity`, or else as that of the step last reported.
    """
    if len(items) < 2:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for index in waiting:
                results[index] = function(items[index])
                task.advance()
        finally:
            list(waiting)  # after an error or Ctrl-C, leave nothing for the other threads to start

    with Task(activity, len(items)) as task:
        helpers = [_pool.submit(copy_context().run, work) for _ in range(min(_threads, len(items)) - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def map_spans(function: Callable[[int, int], Result], count: int, work: int, activity: str = "") -> list[Result]:
    """Call `function(start, stop)` on each of `spans(count, work)`, in parallel."""
    return parallel_map(lambda span: function(*span), spans(count, work), activity)


_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # a child inherits the pool but none of its threads
