"""Recognise intervals: a column of `[lo,hi]` cells, or two columns that hold the ends."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.columns import as_numbers
from reducta.errors import ReductaError
from reducta.phrasing import counted

Floats = NDArray[np.float64]
Place = Callable[[int], str]

_UPPER_OF = {"min": "max", "lo": "hi", "low": "high", "lower": "upper", "l": "u"}
_ENDS = "|".join([*_UPPER_OF, *_UPPER_OF.values()])
# A separator, a bracket or a change of case must set the suffix off: "x_min", "x (Min)", "xMin".
_SUFFIXED = re.compile(rf"(.*[^\s_.:(\[-])(?:[\s_.:(\[-]+|(?<=[a-z\d])(?=[A-Z]))((?i:{_ENDS}))[)\]]?")
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"
_INTERVAL = rf"^\[\s*({_NUMBER})\s*[,;]\s*({_NUMBER})\s*\]$"
_HALF_OPEN = r"^\(.*[\])]$|^\[.*\)$"


def paired_by_name(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each interval's name, and the columns of its lower and upper end."""
    ends: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if name[-1:].lower() in "nxoiwhrlu)]" and (found := _SUFFIXED.fullmatch(name)):
            ends[found[1]][found[2].lower()] = name
    pairs = [
        (stem, found[lower], found[upper])
        for stem, found in ends.items()
        for lower, upper in _UPPER_OF.items()
        if lower in found and upper in found
    ]
    return _named(pairs, names)


def paired_by_position(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Pair the first column with the second, the third with the fourth, and so on."""
    if len(names) % 2:
        raise ReductaError(
            f"Pairing adjacent columns needs an even number of numeric ones, and there are {len(names)}. "
            "List the odd one under ignore or nominal."
        )
    pairs = []
    for lower, upper in zip(names[::2], names[1::2], strict=True):
        stems = {re.sub(r"[\s_.:(\[-]+[^\s_.:(\[-]*$", "", name) for name in (lower, upper)}
        pairs.append((stems.pop() if len(stems) == 1 else "", lower, upper))
    return _named(pairs, names)


def _named(pairs: list[tuple[str, str, str]], names: Sequence[str]) -> dict[str, tuple[str, str]]:
    taken = {"", *names} if pairs else set()
    named = {}
    for stem, lower, upper in pairs:
        named[f"{lower}..{upper}" if stem in taken else stem] = lower, upper
        taken.add(stem)
    return named


def parse_cells(name: str, cells: pl.Series, place: Place) -> tuple[Floats, Floats] | None:
    """The ends of a column of intervals; None if it is another kind of column, such as labels like `(1.5,3]`."""
    if isinstance(cells.dtype, pl.List | pl.Array) and cells.dtype.inner.is_numeric():
        lists = cells.cast(pl.List(pl.Float64)).list
        return (lists.first().to_numpy(), lists.last().to_numpy()) if (lists.len() == 2).all() else None
    if cells.dtype != pl.String or not cells.str.starts_with("[").any():
        return None
    ends = cells.str.extract_groups(_INTERVAL).struct.unnest()
    points = cells.cast(pl.Float64, strict=False)
    low, high = (end.cast(pl.Float64).fill_null(points) for end in ends)
    odd = low.is_null() & cells.is_not_null()
    if odd.sum() >= ends.to_series().count() or cells.filter(odd).str.contains(_HALF_OPEN).any():
        return None
    if odd.any():
        row = int(odd.arg_true()[0])
        raise ReductaError(
            f"Column {name!r} holds intervals, but {place(row)} has {cells[row]!r}. "
            "Write it as [low,high], or list the column under nominal."
        )
    return as_numbers(name, low), as_numbers(name, high)


def checked_ends(name: str, low: Floats, high: Floats, place: Place) -> tuple[Floats, Floats, int]:
    """The ends as the kernels want them, and how many intervals are missing, as one that lacks an end is."""
    for fault, faulty in (("an infinite end", np.isinf(low) | np.isinf(high)), ("reversed ends", low > high)):
        if faulty.any():
            row = int(faulty.argmax())
            raise ReductaError(
                f"Column {name!r} has {counted(int(faulty.sum()), 'interval')} with {fault}, first at {place(row)}: "
                f"[{low[row]:g}, {high[row]:g}]. Correct it, or list the column under nominal or ignore."
            )
    missing = np.isnan(low) | np.isnan(high)
    return np.where(missing, np.nan, low), np.where(missing, np.nan, high), int(np.count_nonzero(missing))
