"""Numbers and lists as people read them."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names and count the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.2e}"


def amount(value: float, digits: int = 3) -> str:
    """So many significant digits, and all before the point. Never an exponent."""
    if not math.isfinite(value) or not value:
        return f"{value:z.0f}"
    places = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def share(part: float) -> str:
    """A percentage that shows 100% only when it is."""
    return f"{min(part, 0.999) if part < 1 else part:.1%}"


def duration(seconds: float) -> str:
    """As a stopwatch shows it: 0:07, 12:30 or 1:02:03."""
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes}:{second:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def printable(text: str) -> str:
    """The text with each control character that a terminal would obey spelled out."""
    return _CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], text)


def numeral(value: float) -> str:
    """With all its digits, and with an exponent only where the zeros would be hard to count."""
    text = repr(float(value))
    return (f"{Decimal(text):f}" if 1e-9 <= abs(value) < 1e16 else text).removesuffix(".0")
