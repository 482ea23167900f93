"""Read files that need not fit in memory."""

import os
from collections.abc import Callable, Sequence

import polars as pl

from reducta.reading.files import read_source
from reducta.reading.options import ReadOptions


def scan_source(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    notify: Callable[[Sequence[str]], object] | None = None,
) -> pl.LazyFrame:
    """A path or glob as a lazy frame, typed as `read_source` types it: gaps are null or NaN, dates are dates.

    A large text file is checked in one pass now, so that bad input is refused here, and read again piece by piece at
    each `collect(engine="streaming")`. `notify` is given the notices that a `Source` would hold.
    """
    source = read_source(path, options)
    if notify:
        notify(source.notices)
    return source.frame.lazy()
