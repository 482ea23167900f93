"""Lengths of time, in the unit of a log's time column."""

import math
import re
from datetime import timedelta

import numpy as np
import polars as pl

from reducta.blocks.clock import EPOCH
from reducta.blocks.options import Span
from reducta.errors import ReductaError

_DURATION = re.compile(r"(\d+(ns|us|ms|s|m|h|d|w|mo|q|y))+")
_UNITS = {"sec(ond)?s?": "s", "min(ute)?s?": "m", "(h|hr|hour)s?": "h", "d(ays?)?": "d", "w(eeks?)?": "w"}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def windows(times: pl.Series, every: Span) -> pl.Series:
    """When each time's window opens. Windows follow the clock, so they are the same in every log."""
    if times.dtype == pl.Datetime:
        return times.dt.truncate(_duration("every", every))
    length = _number("every", every, times.name)
    if times.dtype.is_integer() and length.is_integer():
        return times // int(length) * int(length)
    return (times / length).round(9).floor() * length  # rounded, so that 0.3 opens a window of 0.1


def ticks(parameter: str, span: Span, times: pl.Series) -> float:
    """A length of time in the unit that `times` is stored in."""
    if span in (math.inf, "inf"):
        return math.inf
    if times.dtype != pl.Datetime:
        return _number(parameter, span, times.name)
    epoch = pl.Series([EPOCH]).cast(times.dt.replace_time_zone(None).dtype)
    return epoch.dt.offset_by(_duration(parameter, span)).to_physical().item()


def _duration(parameter: str, span: Span) -> str:
    length = span.astype("m8[us]").item() if isinstance(span, np.timedelta64) else span
    text = f"{length // timedelta(microseconds=1)}us" if isinstance(length, timedelta) else str(length).replace(" ", "")
    for spellings, unit in _UNITS.items():
        text = re.sub(rf"(?i)(?<=\d)(?:{spellings})(?![a-z])", unit, text)
    if fraction := re.fullmatch(r"(\d*\.\d+)([smhd])", text):
        text = f"{round(float(fraction[1]) * _SECONDS[fraction[2]] * 1e6)}us"
    if not _DURATION.fullmatch(text) or not re.search("[1-9]", text):
        raise ReductaError(f"{parameter} must be a length of time, such as '30s', '10m', '1h' or '1d', not {span!r}.")
    return text


def _number(parameter: str, span: Span, time: str) -> float:
    try:
        length = float(str(span))
    except ValueError:
        length = math.nan
    if not 0 < length < math.inf:
        raise ReductaError(
            f"The time column {time!r} holds plain numbers, so {parameter} must be a positive number in their unit, "
            f"not {span!r}. If they are seconds since 1970, give time_format '%s'."
        )
    return length
