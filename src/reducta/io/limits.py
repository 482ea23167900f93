"""How large a table may be. docs/files.md states the same figures."""

import os
import sys
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from reducta.errors import ReductaError

MOST_ROWS = 2_000_000_000
MOST_COLUMNS = 1_000_000
LONGEST_CELL = 10_000_000
LONGEST_LINE = 100_000_000
LARGEST_WORKBOOK = 4_000_000_000

BYTES_PER_CELL = 10  # eight once parsed, and its code
_SURELY_FITS = 100_000_000

allowance = ContextVar("allowance", default=float("inf"))
"""The bytes that reading may use, where that is less than the machine has, as on a Dask worker."""


def check_shape(file: str, rows: int, columns: int) -> None:
    for count, most, what in ((columns, MOST_COLUMNS, "columns"), (rows, MOST_ROWS, "rows")):
        if count > most:
            raise ReductaError(f"{file} has {count:,} {what}, and the limit is {most:,}.")


def check_memory(file: str, needed: float) -> None:
    if needed > _SURELY_FITS and needed > (memory := min(usable_memory(), allowance.get())):
        raise ReductaError(
            f"{file} is too large for memory, of which reading may use {memory / 1e9:,.1f} GB. "
            "Split it into several files and spread them over workers with --engine."
        )


def usable_memory() -> float:
    """The machine's memory, or what a container or `ulimit` leaves of it."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    bounds = [page * os.sysconf("SC_PHYS_PAGES")]
    for cgroup in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            bounds.append(int(Path("/sys/fs/cgroup", cgroup).read_text()))
    for kind, field in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
        if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            bounds.append(cap)
            with suppress(OSError):
                bounds.append(max(0, cap - page * int(Path("/proc/self/statm").read_text().split()[field])))
    return min(bounds)
