"""How the program ends: with 130 after Ctrl-C and only then, and with a message when memory runs out."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from reducta.cli.console import fail
from reducta.cli.streams import guarded_streams

REFUSED, INTERRUPTED = 2, 130
SMALLER_JOB = "use fewer rows or columns, or spread the table over workers with --engine."

_REPEAT_AFTER = 2.0  # seconds


def run_and_exit(job: Callable[[], int]) -> NoReturn:
    # Importing Numba makes objects by the hundred thousand and no garbage; collecting slows a small job by a third.
    gc.set_threshold(1_000_000)
    limit = _memory_limit()
    if limit and (child := os.fork()):
        sys.exit(_supervise(child, limit))
    interrupts = _Interrupts()
    try:
        if limit:
            # OpenBLAS reserves memory for each thread, and imitates Ctrl-C if one cannot start.
            os.environ.update(OPENBLAS_NUM_THREADS="1", RUST_BACKTRACE="0")
        status = job()
    except BaseException as error:
        if not interrupts.heard:
            if not limit:
                raise
            status = _blame_memory(limit, f"{type(error).__name__}: {str(error).partition(chr(10))[0][:100]}")
    finally:
        interrupts.over = True
    if interrupts.heard:
        os._exit(INTERRUPTED)  # without waiting for a thread that compiles
    gc.freeze()
    sys.exit(status)


class _Interrupts:
    """Remembers Ctrl-C, since libraries turn it into other errors, and raises it again if Python swallows it."""

    def __init__(self) -> None:
        self.heard = 0.0
        self.over = False
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
            signal.signal(signal.SIGINT, self._interrupt)
            sys.unraisablehook = self._swallowed

    def _interrupt(self, *_: object) -> None:
        # An echo of the same Ctrl-C would cut the cleaning up short.
        if not self.over and (not self.heard or time.monotonic() > self.heard + _REPEAT_AFTER):
            self.heard = time.monotonic()
            raise KeyboardInterrupt

    def _swallowed(self, unraisable: Any) -> None:
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            self.heard -= _REPEAT_AFTER
            threading.Timer(0.05, _press_again).start()
        elif not self.heard:
            sys.__unraisablehook__(unraisable)


def _press_again() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)  # unlike `raise_signal`, this wakes the main thread


def _memory_limit() -> int | None:
    """What `ulimit -v` or `ulimit -d` allows, in bytes."""
    if sys.platform == "win32":
        return None
    import resource

    limits = {resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)}
    return min(limits - {resource.RLIM_INFINITY}, default=None)


def _supervise(child: int, limit: int) -> int:
    """Polars and LLVM abort when they are refused memory, and only another process can put that into words."""

    def forward(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    requests = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in requests:
        signal.signal(number, forward)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in requests:
        return 128 - status
    if status in (0, REFUSED, INTERRUPTED):
        return status
    return _blame_memory(limit, signal.strsignal(-status) if status < 0 else f"status {status}")


def _blame_memory(limit: int, symptom: object) -> int:
    with guarded_streams():
        fail(
            f"Stopped, probably for lack of memory: ulimit allows {limit / 1e9:,.1f} GB ({symptom}). "
            f"Raise that limit, {SMALLER_JOB}"
        )
    return REFUSED
