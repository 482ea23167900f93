"""Decide what one column is, from its cells alone, and code it."""

from collections.abc import Iterator, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.columns import Column, as_floats
from reducta.encoding.cuts import Cutter, bin_codes
from reducta.encoding.encoded import Codes, Measured
from reducta.encoding.identifiers import TIMESTAMP, fraction_identifier, number_identifier, text_identifier
from reducta.encoding.intervals import Floats, Place, checked_ends, parse_cells
from reducta.encoding.nominal import Cells, is_whole, number_values
from reducta.encoding.options import TableOptions
from reducta.encoding.small_integers import SmallIntegers
from reducta.errors import ReductaError
from reducta.relations import Bins

_MOST_NOMINAL_NUMBERS = 10
_GLANCE = 64


class Fitted(NamedTuple):
    column: Column
    cells: Codes | Measured | None = None


class ColumnFitter:
    def __init__(
        self,
        options: TableOptions,
        labels: NDArray[np.uint32] | None,
        classes: int,
        place: Place,
        codes: Set[str] = frozenset(),
    ) -> None:
        """`codes` are the columns that their format declares nominal."""
        self._options, self._place, self._codes = options, place, codes
        self._cutter = Cutter(options.numeric, labels, classes) if isinstance(options.numeric, Bins) else None

    def fit_small_integers(self, name: str, found: SmallIntegers, rows: int) -> Column | None:
        """The column if its codes can stay as they are; None if it needs a closer look."""
        return fit_distinct(name, found.values, found.missing, rows, self._options)

    def fit(self, name: str, cells: Cells) -> Fitted:
        if self._options.is_nominal(name):
            return _nominal(name, cells)
        if isinstance(cells, np.ndarray):
            return self._fit_numbers(name, cells)
        if name in self._codes:
            return self._fit_text(name, cells)
        if cells.dtype == pl.String and not cells.head(_GLANCE).str.starts_with("[").any():
            fitted = self._fit_text(name, cells)  # its few values then show sooner than its cells if any is an interval
            values = fitted.column.values if fitted.column.is_attribute else cells.filter(cells.str.starts_with("["))
            if not any(value.startswith("[") for value in values):
                return fitted
        if ends := parse_cells(name, cells, self._place):
            return next(self.fit_intervals([name], np.array(ends[:1]), np.array(ends[1:]), [()]))
        if cells.dtype in (pl.Date, pl.Datetime) and name not in self._options.include:
            return Fitted(Column(name, "identifier", note=TIMESTAMP))
        if cells.dtype.is_numeric() or cells.dtype.is_temporal():
            return self._fit_numbers(name, cells)
        return self._fit_text(name, cells)

    def _fit_text(self, name: str, cells: pl.Series) -> Fitted:
        fitted = _nominal(name, cells)
        column = _unless_identifier(fitted.column, len(cells), self._options)
        return fitted if column.is_attribute else Fitted(column)

    def fit_intervals(
        self, names: Sequence[str], lows: Floats, highs: Floats, ends: Sequence[tuple[str, ...]]
    ) -> Iterator[Fitted]:
        """Each row of the two matrices is one interval column. They are checked together, as there may be thousands."""
        sound = np.all((lows > -np.inf) & (lows <= highs) & (highs < np.inf), axis=1)
        for name, low, high, sources, is_sound in zip(names, lows, highs, ends, sound, strict=True):
            low, high, missing = (low, high, 0) if is_sound else checked_ends(name, low, high, self._place)
            note = f"from {' and '.join(sources)}" if sources else ""
            yield Fitted(
                Column(name, "interval", gaps=missing, note=note, ends=sources),
                Measured(low, high, self._options.intervals),
            )

    def _sorted(self, numbers: Floats) -> tuple[Floats, NDArray[np.uint32] | None]:
        if self._cutter is None:
            return np.sort(numbers[~np.isnan(numbers)]), None
        return self._cutter.sort(numbers)

    def _fit_numbers(self, name: str, cells: Cells) -> Fitted:
        numbers = as_floats(name, cells)
        ordered, labels = self._sorted(numbers)
        missing = len(numbers) - len(ordered)
        whole = is_whole(ordered) or (isinstance(cells, pl.Series) and cells.dtype.is_integer())
        if whole:
            distinct = ordered[np.diff(ordered, prepend=np.nan) != 0]
            if _are_categories(len(distinct), len(ordered)):
                return _nominal(name, cells)
        reason = number_identifier(name, distinct, len(ordered)) if whole else fraction_identifier(name, ordered)
        if reason and name not in self._options.include:
            return Fitted(Column(name, "identifier", note=reason))
        if self._cutter is None:
            if np.isinf(numbers).any():
                raise ReductaError(
                    f"Column {name!r} is infinite at {self._place(int(np.isinf(numbers).argmax()))}, so it has no "
                    "radius. Correct it, or use bins."
                )
            numbers = numbers.copy()  # the table must not change when its user's array does
            return Fitted(Column(name, "numeric", gaps=missing), Measured(numbers, numbers, self._options.numeric))
        cuts, method = self._cutter.cuts(ordered, labels)
        return Fitted(
            Column(name, "binned", cuts=tuple(cuts.tolist()), gaps=missing, note=method), bin_codes(numbers, cuts)
        )


def fit_distinct(name: str, values: tuple[Any, ...], missing: int, rows: int, options: TableOptions) -> Column | None:
    """What `ColumnFitter.fit` makes of a column with these distinct values; None where that depends on its cells."""
    column = Column(name, "nominal", values, gaps=missing)
    if options.is_nominal(name):
        return column
    if values and isinstance(values[0], str | bool):
        may_be_intervals = any(str(value).startswith("[") for value in values)
        return None if may_be_intervals else _unless_identifier(column, rows, options)
    whole = not values or isinstance(values[0], int)
    return column if whole and _are_categories(len(values), rows - missing) else None


def _unless_identifier(text: Column, rows: int, options: TableOptions) -> Column:
    reason = text_identifier(text.name, text.values, rows - text.gaps)
    return Column(text.name, "identifier", note=reason) if reason and text.name not in options.include else text


def _are_categories(distinct: int, filled: int) -> bool:
    """Whole numbers are categories when they are few and repeat."""
    return distinct <= _MOST_NOMINAL_NUMBERS and (distinct < filled or distinct <= 2)


def _nominal(name: str, cells: Cells) -> Fitted:
    codes, values, missing = number_values(name, cells)
    return Fitted(Column(name, "nominal", values, gaps=missing), codes)
