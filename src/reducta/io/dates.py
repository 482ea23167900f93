"""The usual spellings of a date, with or without a time."""

import re
from functools import cache
from typing import NamedTuple

import polars as pl

# What a date looks like, and its format with the day first; "{0}" is the mark between its parts.
_DATES = (
    (r"\d{4}([-/.])\d\d?\1\d\d?", "%Y{0}%m{0}%d"),
    (r"\d{4}年\d\d?月\d\d?日", "%Y年%m月%d日"),
    (r"\d\d?([-/.])\d\d?\1\d{4}", "%d{0}%m{0}%Y"),
    (r"\d\d?(/)\d\d?/\d\d|\d\d?([-.])\d\d?\2\d\d(?= \d)", "%d{0}%m{0}%y"),
    (r"\d\d?([- /])[A-Za-z]{3,9}\1\d{4}", "%d{0}%B{0}%Y"),
    (r"\d\d?([- /])[A-Za-z]{3,9}\1\d\d", "%d{0}%B{0}%y"),
    (r"[A-Za-z]{3,9} \d\d?(,? )\d{4}", "%B %d{0}%Y"),
)
_TIME = r"(?:(?P<join>T|,? +)\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:Z|UTC|[-+]\d\d:?(?:\d\d)?))?)?"  # noqa: E501
TIME_OF_DAY = re.compile(r"^\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?$")
_BEFORE_TIME = re.compile(r"(T|,? +)\d\d?:\d\d")
_MOST_FORMATS = 6


class Dates(NamedTuple):
    cells: pl.Series
    order: str | None
    """"dmy" or "mdy" if only that fits."""
    is_ambiguous: bool
    used: str | None = None
    """The order that they were read in, if they have one."""


def looks_like_date(cell: str, order: str | None = "dmy") -> bool:
    """Whether a cell is a date, with any time after it. With no `order`, only one whose day and month cannot swap."""
    return _format(cell, order) is not None or _format(_BEFORE_TIME.split(cell, 1)[0], order) is not None


def parse_dates(cells: pl.Series, order: str | None) -> Dates | None:
    """None unless every cell is a date. Where day and month could swap, `order` decides."""
    first = cells.drop_nulls()[0]
    if _format(first, "dmy") == _format(first, "mdy"):
        parsed = _parse(cells, order)
        return None if parsed is None else Dates(parsed, None, False)
    fitting = {way: parsed for way in ("dmy", "mdy") if (parsed := _parse(cells, way)) is not None}
    if "dmy" in fitting and order is None and re.fullmatch(r"\d\d([-/.]\d\d){2}", first[:9].rstrip(" T,")):
        return Dates(fitting["dmy"], None, True)  # 24/01/31 may even start with the year
    if len(fitting) < 2:
        return next((Dates(parsed, way, False, way) for way, parsed in fitting.items()), None)
    order = order or ("dmy" if "." in first[:3] else None)  # nobody writes the month first with dots
    return Dates(fitting[order or "dmy"], None, order is None and not fitting["dmy"].equals(fitting["mdy"]), order)


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(f"(?:{pattern}){_TIME}"), day) for pattern, day in _DATES]


def _format(cell: str, order: str | None) -> str | None:
    for pattern, day in _patterns():
        if found := pattern.fullmatch(cell):
            day = day.format(found[1] or found[2]) if "{" in day else day
            if day.startswith("%d") and "%m" in day and order != "dmy":
                if order is None:
                    return None
                day = f"%m{day[2]}%d{day[5:]}"
            if not found["join"]:
                return day
            clock = ("%I:%M" if found["half"] else "%H:%M") + (":%S%.f" if found["seconds"] else "")
            half = re.sub(r"\w+", "%p", found["half"] or "")
            return day + found["join"] + clock + half + re.sub("[-+].*", "%#z", found["zone"] or "")
    return None


def _parse(cells: pl.Series, order: str | None) -> pl.Series | None:
    dates, is_complete = read_dates(cells, order)
    return dates if is_complete else None


def read_dates(cells: pl.Series, order: str | None) -> tuple[pl.Series, bool]:
    """The dates, with null for any other cell, and whether there is none such. Times with an offset become UTC.

    A column may mix formats, as when midnight is written without its time.
    """
    dates, left, formats = pl.Series(cells.name, dtype=pl.Datetime("us")).clear(len(cells)), cells, ""
    for _ in range(_MOST_FORMATS):
        if not left.count():
            break
        first = int(left.is_not_null().arg_max() or 0)
        if format := _format(left[first], order):
            more = left.str.to_datetime(format, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
            dates, formats, left = dates.fill_null(more), formats + format, left.set(more.is_not_null(), None)
        if left[first] is not None:
            left = left.set(left == left[first], None)
    if re.search("%#z|Z|UTC", formats):
        dates = dates.dt.replace_time_zone("UTC")
    return dates if "%M" in formats else dates.cast(pl.Date), dates.null_count() == cells.null_count()
