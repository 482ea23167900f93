"""Polars' threads do not survive a fork, and a child that needs them would wait for ever."""

import os
from functools import cache
from threading import Thread

import polars as pl

from reducta.errors import ReductaError

_IMPORTING_PROCESS = os.getpid()
_PATIENCE_SECONDS = 5


def is_forked() -> bool:
    return os.getpid() != _IMPORTING_PROCESS


def require_polars_threads() -> None:
    if is_forked() and not _polars_answers(os.getpid()):
        raise ReductaError(
            "Files and text columns need Polars, which stops working in a process forked after its first use. "
            "Make the Table before the fork, or start workers with multiprocessing.get_context('spawn')."
        )


@cache
def _polars_answers(_process: int) -> bool:
    probe = Thread(target=pl.LazyFrame({"x": ["a", "b"]}).group_by("x").len().collect, daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return not probe.is_alive()
