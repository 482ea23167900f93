"""A table's attributes as one matrix of numbers, before they are graded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.columns import as_numbers
from reducta.runtime.jit import kernel
from reducta.runtime.threads import map_spans
from reducta.table import Table

Indices = NDArray[np.intp]
Keys = NDArray[np.uint64]

_FIRST_HASHED = 3


class Cells:
    """Some attributes of a table as *coordinates*: two for an interval, and one for any other.

    Whole numbers keep their order, however few they are, unless the table lists them under `nominal`.
    """

    def __init__(self, table: Table, attributes: Sequence[int]) -> None:
        self._table, conditions = table, [table.conditions[index] for index in attributes]
        widths = [1 + (column.kind == "interval") for column in conditions]
        self.owners: Indices = np.repeat(np.array(attributes, np.intp), widths)
        """The attribute of each coordinate."""
        self._names = np.repeat(np.array([column.name for column in conditions], object), widths)
        self.is_interval = np.repeat(np.array(widths) == 2, widths)
        self.is_coded = np.repeat(np.array([column.kind == "nominal" for column in conditions], bool), widths)
        """Where the table holds codes that tell all values apart."""
        self.is_nominal = self.is_coded.copy()
        for at in np.flatnonzero(self.is_coded).tolist():
            column = table.conditions[self.owners[at]]
            is_whole = bool(column.values) and type(column.values[0]) is int
            self.is_nominal[at] = not is_whole or table.options.is_nominal(column.name)

    def matrix(self, rows: Indices) -> NDArray[np.float64]:
        """One line for each coordinate. A missing number is NaN; a nominal value is its code."""
        matrix = np.empty((len(self.owners), len(rows)))
        numeric = np.flatnonzero(~self.is_nominal & ~self.is_interval)
        matrix[numeric] = self._numbers(numeric, rows)
        for at in np.flatnonzero(self.is_nominal).tolist():
            matrix[at] = self._table.encoded.codes(self.owners[at])[rows]
        for at in np.flatnonzero(self.is_interval)[::2].tolist():
            matrix[at : at + 2] = [end[rows] for end in self._table.encoded.measured[self.owners[at]][:2]]
        return matrix

    def _numbers(self, coordinates: Indices, rows: Indices) -> NDArray[Any]:
        source, positions = self._table.source, self._table.positions(rows)
        position_of = {name: at for at, name in enumerate(source.names)}
        columns = [position_of[name] for name in self._names[coordinates]]
        if not columns:
            return np.empty((0, len(rows)))
        if isinstance(source.cells, np.ndarray):
            few = 8 * len(columns) < source.cells.shape[1]
            return (source.cells[:, columns][positions] if few else source.cells[positions][:, columns]).T
        series = source.cells.get_columns()
        frame = pl.DataFrame([series[at] for at in columns])[positions]
        if all(dtype.is_integer() or dtype.is_float() for dtype in set(frame.dtypes)):
            return frame.to_numpy().T
        return np.array([as_numbers(cells.name, cells) for cells in frame])

    def keys(self, extras: Sequence[NDArray[Any]] = ()) -> Keys:
        """A hash of each row's cells and `extras`, which owes nothing to the order of rows.

        A few fractions tell nearly all rows apart, so the others are read only for the rows that are still equal.
        """
        count, encoded = len(self._table), self._table.encoded
        keys, rows = np.zeros(count, np.uint64), np.arange(count)
        coded, numeric = self.owners[self.is_coded], np.flatnonzero(~self.is_coded & ~self.is_interval)
        slots = np.array([encoded.slots[at] for at in coded.tolist() if at not in encoded.wide], np.int64)
        map_spans(lambda start, stop: _mix_codes(keys, encoded.narrow, slots, start, stop), count, count * len(slots))
        wide = [encoded.wide[at] for at in coded.tolist() if at in encoded.wide]
        ends = [end for at in self.owners[self.is_interval][::2].tolist() for end in encoded.measured[at][:2]]
        lines: list[NDArray[Any]] = [*wide, *ends, *extras, *self._numbers(numeric[:_FIRST_HASHED], rows)]
        for line in lines:
            mix(keys, line[None])
        if len(numeric) > _FIRST_HASHED and has_repeats(keys):
            _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
            tied = np.flatnonzero(counts[places] > 1)
            for part in np.array_split(tied, 1 + len(tied) * len(numeric) // (1 << 20)):
                keys[part] = mix(keys[part], self._numbers(numeric[_FIRST_HASHED:], part))
        return keys


def has_repeats(keys: Keys) -> bool:
    ordered = np.sort(keys)
    return bool((ordered[1:] == ordered[:-1]).any())


def mix(keys: Keys, lines: NDArray[Any]) -> Keys:
    """Stir each line of numbers into the keys, in place."""
    numbers = np.add(lines, 0.0, dtype=np.float64, order="C")  # adding zero makes -0.0 into 0.0
    _mix_numbers(keys, numbers, numbers.view(np.uint64))
    return keys


@kernel
def _mix_numbers(keys: Keys, numbers: NDArray[np.float64], bits: Keys) -> None:
    """With the finaliser of SplitMix64. All NaNs count as one."""
    for line in range(len(numbers)):
        for row in range(len(keys)):
            key = keys[row] + np.uint64(0x9E3779B97F4A7C15)
            key ^= bits[line, row] if numbers[line, row] == numbers[line, row] else np.uint64(1)
            key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            keys[row] = key ^ (key >> np.uint64(31))


@kernel
def _mix_codes(keys: Keys, narrow: NDArray[np.uint8], slots: NDArray[np.int64], start: int, stop: int) -> None:
    for first in range(start, stop, 2048):
        part = keys[first : min(first + 2048, stop)]
        for slot in slots:
            codes = narrow[slot, first:]
            for row in range(len(part)):
                part[row] = (part[row] + np.uint64(codes[row])) * np.uint64(0x9E3779B97F4A7C15)
