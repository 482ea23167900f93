"""Read a log's time column, and lengths of time in its unit."""

import math
import re
from datetime import datetime, timedelta

import polars as pl

from reducta.blocks.options import Span
from reducta.errors import ReductaError

_DURATION = re.compile(r"(\d+(ns|us|ms|s|m|h|d|w|mo|q|y))+")
_TIMESTAMP = r"^\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d"
_EPOCH = datetime(1970, 1, 1)


def holds_timestamps(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        return cells.count() > 0 and cells.str.contains(_TIMESTAMP).all()
    return cells.dtype in (pl.Datetime, pl.Date)


def read_times(cells: pl.Series, time_format: str | None) -> pl.Series:
    """The column as timestamps or as numbers. Text with UTC offsets becomes UTC."""
    if cells.dtype == pl.String or (time_format and cells.dtype.is_integer()):
        return _parse(cells.cast(pl.String), time_format)
    if cells.dtype == pl.Date:
        return cells.cast(pl.Datetime("us"))
    if cells.dtype in (pl.Time, pl.Duration):
        return (cells.cast(pl.Duration("us")) + _EPOCH).alias(cells.name)
    if cells.dtype == pl.Datetime:
        return cells
    if cells.dtype.is_integer():
        return cells.cast(pl.Int64)
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64)
        return numbers.set(~numbers.is_finite().fill_null(True), None)
    raise ReductaError(f"The time column {cells.name!r} holds {cells.dtype} cells. Name one of timestamps or numbers.")


def _parse(cells: pl.Series, time_format: str | None) -> pl.Series:
    try:
        times = cells.str.to_datetime(time_format, strict=False)
        unread = cells.filter(times.is_null()).drop_nulls()
    except pl.exceptions.PolarsError:
        unread = cells.drop_nulls()
    if len(unread):
        raise ReductaError(
            f"The time column {cells.name!r} has {unread[0]!r}, which cannot be read as a time. "
            "Correct it, or give time_format, such as '%m/%d/%Y %H:%M'."
        )
    known = cells.drop_nulls()
    if time_format is None and len(known) and not known[0][:4].isdecimal() and (times.dt.day() <= 12).all():
        raise ReductaError(
            f"In the time column {cells.name!r}, {known[0]!r} could start with the day or the month. "
            "Give time_format, such as '%d/%m/%Y %H:%M'."
        )
    return times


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
    epoch = pl.Series([_EPOCH]).cast(times.dt.replace_time_zone(None).dtype)
    return epoch.dt.offset_by(_duration(parameter, span)).to_physical().item()


def _duration(parameter: str, span: Span) -> str:
    text = f"{span // timedelta(microseconds=1)}us" if isinstance(span, timedelta) else str(span)
    text = text.replace(" ", "").replace("min", "m")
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
            f"not {span!r}."
        )
    return length
