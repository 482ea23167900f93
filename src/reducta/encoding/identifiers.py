"""Recognise columns that name a row instead of describing it. Alone, each would be a perfect and useless reduct.

Every test looks at the set of values, never at their order, so shuffling the rows changes nothing.
"""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.io.dates import TIME_OF_DAY, looks_like_date
from reducta.notices import Notice

TIMESTAMP = Notice("timestamp", "a timestamp")

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uu?id|guid|key|serial|index|idx|rowid|timestamp|epoch|unnamed)($|[^a-z]))"
    r"|(?i:^(no|nr|num|number|row|row.?(no|num|number)|time|date|datetime|#)\.?$)|[a-z](Id|ID)$|^(?![BM])[A-Z]ID$|^pid$|编号|序号"
)
_TIME_NAME = re.compile("(?<![a-z])(time|date|epoch)", re.IGNORECASE)
_ELAPSED_NAME = re.compile(r"(?i)(t|time|elapsed|seconds|minutes|hours|时间)($|[^a-z])")
_SERIAL, _NUMBERED = re.compile(r"[^\W\d].*\d{3}"), re.compile(r".*\d{4}$")

# In fewer rows than this, values are all different by chance too often to mean anything.
_ENOUGH_ROWS = 6
_NEARLY_ALL = 0.9
_MANY_NAMES, _FEW_ROWS_EACH = 50, 10


def text_identifier(name: str, values: tuple[Any, ...], filled: int) -> Notice | None:
    """Why a text column with these distinct values in `filled` cells is an identifier, if it is one."""
    if _nearly_all_match(looks_like_date, values) or (
        len(values) >= _MANY_NAMES and _nearly_all_match(_is_clock_reading, values)
    ):
        return TIMESTAMP
    named = _IDENTIFIER_NAME.search(name)
    if len(values) > 2 and len(values) >= _NEARLY_ALL * filled and (filled >= _ENOUGH_ROWS or named):
        return Notice("serial", "a name or serial, different in nearly every row")
    is_crowded = len(values) >= max(_MANY_NAMES, filled / _FEW_ROWS_EACH)
    # Codes with no letter in front, such as diagnoses, count only where there are hardly two rows to each.
    patterns = [_SERIAL, _NUMBERED] if 2 * len(values) > filled else [_SERIAL]
    if is_crowded and (named or any(_most_match(pattern, values) for pattern in patterns)):
        return Notice("serial", "a name or serial, each shared by a few rows")
    return None


def _most_match(pattern: re.Pattern[str], values: tuple[Any, ...]) -> bool:
    return 2 * sum(bool(pattern.match(str(value))) for value in values) > len(values)


def _is_clock_reading(value: str) -> bool:
    """Hours and minutes alone are as often a schedule, which describes the row."""
    return value.count(":") == 2 and bool(TIME_OF_DAY.match(value))


def _nearly_all_match(matches: Callable[[str], bool], values: tuple[Any, ...]) -> bool:
    misses = (value for value in values if not (isinstance(value, str) and matches(value)))
    return bool(values) and next(islice(misses, int((1 - _NEARLY_ALL) * len(values)), None), None) is None


def fraction_identifier(name: str, ordered: NDArray[Any]) -> Notice | None:
    """The same for fractions in ascending order. Only a clock is one, known by its name and its size or steps."""
    if len(ordered) < _ENOUGH_ROWS:
        return None
    if ordered[0] > 1e9 and _IDENTIFIER_NAME.search(name):
        return TIMESTAMP
    if _ELAPSED_NAME.match(name) and np.isfinite(ordered[[0, -1]]).all():
        steps = np.diff(ordered)
        if steps.min() > 0 and np.isclose(steps, np.median(steps), rtol=0.05, atol=0).mean() >= _NEARLY_ALL:
            return Notice(
                TIMESTAMP.kind if _TIME_NAME.search(name) else "counter", "a timestamp, rising in equal steps"
            )
    return None


def number_identifier(name: str, distinct: NDArray[Any], filled: int) -> Notice | None:
    """The same for whole numbers, from their distinct values in ascending order."""
    if len(distinct) < max(3, _NEARLY_ALL * filled):
        return None
    if _IDENTIFIER_NAME.search(name):
        kind = TIMESTAMP.kind if _TIME_NAME.search(name) else "serial"  # only its name tells seconds from a serial
        return Notice(kind, "a serial number or timestamp, by its name and its distinct values")
    if filled < _ENOUGH_ROWS:
        return None
    steps = np.diff(distinct)
    regular = np.count_nonzero(steps == steps.min())
    if len(distinct) == filled and regular >= (len(steps) if filled < 30 else len(steps) / 2):
        return Notice("counter", "a row number or other counter")
    return None
