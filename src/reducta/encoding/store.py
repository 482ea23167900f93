"""Code many columns at once, each by the quickest way that suits it."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.columns import Column, as_numbers
from reducta.encoding.encoded import NARROW_CODES, Measured
from reducta.encoding.fitting import ColumnFitter, Fitted
from reducta.encoding.small_integers import SmallIntegers, encode_small_integers
from reducta.io.forks import is_forked
from reducta.runtime.jit import one_off
from reducta.runtime.threads import parallel_map

_FEW_COLUMNS, _FEW_CELLS = 200, 200_000
_BATCH_CELLS = 1 << 19
_THREADED_ROWS = 10_000  # shorter columns spend their time in Python, where threads only queue


class Store:
    """The arrays of a table while its columns are being encoded, by the columns' positions."""

    def __init__(self, cells: pl.DataFrame | NDArray[Any], names: list[str], fitter: ColumnFitter) -> None:
        self._cells, self._names, self._fitter = cells, names, fitter
        self.narrow = np.empty((len(names), len(cells)), np.uint8)
        self.slot_of = {position: position for position in range(len(names))}
        self.wide: dict[int, NDArray[np.uint32]] = {}
        self.measured: dict[int, Measured] = {}

    def fill(self, wanted: list[int]) -> dict[int, Column]:
        rows = len(self._cells)
        # On a small table this short cut saves a few milliseconds, and takes 0.9 s to compile.
        needless = one_off.get() and len(wanted) <= _FEW_COLUMNS and rows * len(wanted) <= _FEW_CELLS
        small = self._small_integers(wanted) if wanted and not needless else {}
        columns, rest = {}, []
        for position in wanted:
            found = small.get(position)
            if found and (column := self._fitter.fit_small_integers(self._names[position], found, rows)):
                columns[position] = column
            else:
                rest.append(position)
        fitted = parallel_map(self._fit, rest) if rows >= _THREADED_ROWS else map(self._fit, rest)
        return columns | dict(zip(rest, fitted, strict=True))

    def _small_integers(self, wanted: list[int]) -> dict[int, SmallIntegers | None]:
        frame = self._cells
        if not isinstance(frame, pl.DataFrame):
            return dict(enumerate(encode_small_integers(frame, self.narrow)))
        # Columns of one type get neighbouring slots, so that a batch of them is one matrix.
        by_type = defaultdict(list)
        for position in wanted:
            by_type[self._kinds[position]].append(position)
        self.slot_of = {position: slot for slot, position in enumerate(p for group in by_type.values() for p in group)}
        step = max(1, _BATCH_CELLS // len(frame))
        batches = [
            group[start : start + step]
            for kind, group in by_type.items()
            if kind.is_integer() or kind.is_float()
            for start in range(0, len(group), step)
        ]

        def encode_batch(batch: list[int]) -> list[SmallIntegers | None]:
            first = self.slot_of[batch[0]]
            return encode_small_integers(self._matrix(batch), self.narrow[first : first + len(batch)])

        found = parallel_map(encode_batch, batches)
        return {
            p: entry
            for batch, entries in zip(batches, found, strict=True)
            for p, entry in zip(batch, entries, strict=True)
        }

    def fill_intervals(self, ends: dict[str, tuple[int, int]]) -> dict[int, Column]:
        """An interval takes the position of its lower end."""
        names, rows = list(ends), len(self._cells)
        step = max(1, _BATCH_CELLS // (2 * rows))

        def fit(batch: list[str]) -> dict[int, Column]:
            low, high = (self._ends([ends[name][side] for name in batch]) for side in (0, 1))
            sources = [(self._names[ends[name][0]], self._names[ends[name][1]]) for name in batch]
            fitted = zip(batch, self._fitter.fit_intervals(batch, low, high, sources), strict=True)
            return {ends[name][0]: self._keep(ends[name][0], one) for name, one in fitted}

        batches = [names[start : start + step] for start in range(0, len(names), step)]
        return {position: column for found in parallel_map(fit, batches) for position, column in found.items()}

    def _ends(self, positions: list[int]) -> NDArray[np.float64]:
        """A copy, with a line for each column."""
        cells = self._cells
        if isinstance(cells, np.ndarray) or all(self._kinds[at] is pl.Float64 for at in positions):
            return np.array(self._matrix(positions).T, np.float64, order="C")
        return np.array([as_numbers(self._names[at], cells.to_series(at)) for at in positions], np.float64)

    def _matrix(self, positions: list[int]) -> NDArray[Any]:
        """Numeric columns in one call: asking for each of thousands takes longer than copying them."""
        cells = self._cells
        if isinstance(cells, np.ndarray):
            return cells[:, positions]
        if len(positions) == 1:
            return cells.to_series(positions[0]).to_numpy()[:, None]
        if is_forked():  # where Polars' threads, which a frame's `to_numpy` waits for, may be gone
            return np.stack([cells.to_series(position).to_numpy() for position in positions]).T
        return cells[[self._names[position] for position in positions]].to_numpy()

    def may_be_end(self, position: int) -> bool:
        cells = self._cells
        return (
            isinstance(cells, np.ndarray) or self._kinds[position].is_numeric() or not cells.to_series(position).count()
        )

    @cached_property
    def _kinds(self) -> list[type[pl.DataType]]:
        """The class of each column's type, which is hashed and compared far sooner than the type."""
        assert isinstance(self._cells, pl.DataFrame)
        return [type(dtype) for dtype in self._cells.dtypes]

    def _fit(self, position: int) -> Column:
        cells = self._cells
        column = cells[:, position] if isinstance(cells, np.ndarray) else cells.to_series(position)
        return self._keep(position, self._fitter.fit(self._names[position], column))

    def _keep(self, position: int, fitted: Fitted) -> Column:
        column, coded = fitted
        if isinstance(coded, Measured):
            self.measured[position] = coded
        elif coded is not None and column.levels + (column.gaps > 0) > NARROW_CODES:
            self.wide[position] = coded.astype(np.uint32, copy=False)
        elif coded is not None:
            self.narrow[self.slot_of[position]] = coded
        return column
