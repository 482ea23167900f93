"""Find and read a log's times."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import polars as pl

from reducta.blocks.options import BlockOptions
from reducta.errors import ReductaError
from reducta.io.dates import TIME_OF_DAY, looks_like_date
from reducta.notices import Notice

_GLANCE = 100
_MOST_UNTIMED = 0.1
EPOCH = datetime(1970, 1, 1)


class Times(NamedTuple):
    cells: pl.Series | None
    columns: tuple[str, ...]
    """What they were read from."""
    others: list[str]
    """The log's other columns of timestamps."""
    remarks: list[Notice]
    lack_dates: bool


def find_times(columns: Sequence[pl.Series], options: BlockOptions) -> Times:
    """A log's times: from the column that `options` names, or else from the only one that holds timestamps."""
    stamps = [cells for cells in columns if _holds_timestamps(cells)]
    times = next((cells for cells in columns if cells.name == options.time), None)
    used, remarks = [options.time] if options.time is not None else [], []
    if not options.time_format and (joined := _date_and_time(columns, options.time)):
        times, used = joined[0], [joined[0].name, joined[1]]
        remarks.append(Notice("time", f"Took {used[0]!r} and {used[1]!r} together as the time."))
    elif times is None and len(stamps) == 1 and stamps[0].null_count() <= _MOST_UNTIMED * len(stamps[0]):
        times, used = stamps[0], [stamps[0].name]
        remarks.append(Notice("time", f"Took {times.name!r} as the time."))
    if times is None and (options.every is not None or options.max_gap is not None):
        dated = [cells.name for cells in columns if cells.dtype == pl.String and looks_like_date(cells[0] or "")]
        hint = f" The dates in {dated[0]!r} were not understood: give --dates or time_format." if dated else ""
        raise ReductaError(f"A length of time needs a time column. Name it as time, or give only rows.{hint}")
    lack_dates = times is not None and _holds_times_of_day(times)
    times = None if times is None else read_times(times, options.time_format)
    if times is not None and not times.count():
        raise ReductaError(f"The time column {times.name!r} is empty in every row. Name another one.")
    return Times(times, tuple(used), [cells.name for cells in stamps if cells.name not in used], remarks, lack_dates)


def _holds_timestamps(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        return cells.count() > 0 and all(
            ":" in cell and looks_like_date(cell, None) for cell in cells.drop_nulls().head(_GLANCE)
        )
    return cells.dtype in (pl.Datetime, pl.Date)


def _holds_times_of_day(cells: pl.Series) -> bool:
    if cells.dtype == pl.String:
        return cells.count() > 0 and cells.str.contains(TIME_OF_DAY.pattern).all()
    return cells.dtype == pl.Time


def _date_and_time(columns: Sequence[pl.Series], time: str | None) -> tuple[pl.Series, str] | None:
    """Timestamps from the only column of dates and the only one of times of day, and the name that they do not keep."""
    dates = [cells for cells in columns if cells.dtype == pl.Date]
    clocks = [cells for cells in columns if _holds_times_of_day(cells)] if len(dates) == 1 else []
    if len(clocks) != 1 or time not in (None, dates[0].name, clocks[0].name):
        return None
    kept, other = (dates[0], clocks[0]) if time == dates[0].name else (clocks[0], dates[0])
    return (dates[0].cast(pl.Datetime("us")) + (read_times(clocks[0], None) - EPOCH)).alias(kept.name), other.name


def read_times(cells: pl.Series, time_format: str | None) -> pl.Series:
    """The column as timestamps or as numbers. Text with UTC offsets becomes UTC."""
    if cells.dtype == pl.String and time_format is None and _holds_times_of_day(cells):
        parts = cells.str.strip_chars_end(" APM").str.split_exact(":", 2).struct.unnest().cast(pl.Float64)
        hours = (parts[:, 0] % 12 + 12 * cells.str.ends_with("PM").cast(pl.Int8)).zip_with(
            cells.str.ends_with("M"), parts[:, 0]
        )
        seconds = hours * 3600 + parts[:, 1] * 60 + parts[:, 2].fill_null(0)
        cells = (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")).alias(cells.name)
    if cells.dtype == pl.String or (time_format and cells.dtype.is_integer()):
        return _parse(cells.cast(pl.String), time_format)
    if cells.dtype == pl.Date:
        return cells.cast(pl.Datetime("us"))
    if cells.dtype in (pl.Time, pl.Duration):
        return (cells.cast(pl.Duration("us")) + EPOCH).alias(cells.name)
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
