"""The fast way in: columns of whole numbers in a short range become codes in one pass over the input."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import inline, kernel
from reducta.runtime.threads import map_spans

_MISSING_BYTE = 255
_LARGEST = 2**53
_LANES = 256
_COPIED_CELLS = 1 << 17
_TALL = 4096


class SmallIntegers(NamedTuple):
    values: tuple[int, ...]
    missing: int


def encode_small_integers(matrix: NDArray[Any], codes: NDArray[np.uint8]) -> list[SmallIntegers | None]:
    """Fill `codes[j]` from `matrix[:, j]`. Where a column's entry is None, it did not fit and its codes are junk."""
    rows, width = matrix.shape
    dtype = np.int64 if np.can_cast(matrix.dtype, np.int64) else np.float64
    if dtype is np.float64 and (np.abs(np.modf(matrix[:8])[0]) > 0).any(axis=0).all():
        return [None] * width  # measurements, as most floats are; the first run need not compile the scan for them
    # The low bits tell values apart within a range this long. Floats give up one bit to mark NaN.
    mask = 255 if dtype is np.int64 else 127

    def scan(columns: slice, start: int, stop: int) -> NDArray[np.int64]:
        """The lowest and highest value of each column in a range of rows."""
        part = matrix[:, columns]
        ranges = np.array([[_LARGEST], [-_LARGEST]]).repeat(part.shape[1], axis=1)
        # The kernel takes one layout of two types; anything else is converted in pieces that stay in the cache.
        step = (
            stop - start if part.flags.c_contiguous and part.dtype == dtype else max(64, _COPIED_CELLS // part.shape[1])
        )
        for first in range(start, stop, step):
            cells = np.ascontiguousarray(part[first : min(first + step, stop)], dtype).reshape(-1)
            cells.flags.writeable = False
            _low_bytes(cells, mask, codes[columns], first, ranges)
            if (ranges[1] - ranges[0] > mask).all():
                break
        return ranges

    def scan_columns(start: int, stop: int) -> list[NDArray[np.int64]]:
        return [scan(slice(column, column + 1), 0, rows) for column in range(start, stop)]

    if rows >= _TALL and matrix.strides[0] == matrix.itemsize:
        low, high = np.hstack([ranges for span in map_spans(scan_columns, width, matrix.size) for ranges in span])
    else:
        spans = np.array(map_spans(partial(scan, slice(None)), rows, matrix.size))
        low, high = spans[:, 0].min(axis=0), spans[:, 1].max(axis=0)

    present = np.zeros((width, 256), np.bool_)
    missing = np.full(width, -1)
    map_spans(lambda start, stop: _renumber(codes, start, stop, low, high, mask, present, missing), width, codes.size)

    known: dict[tuple[int, bytes], tuple[int, ...]] = {}  # the columns of a wide table mostly hold the same values

    def values(least: int, offsets: NDArray[np.bool_]) -> tuple[int, ...]:
        key = least, offsets.tobytes()
        if key not in known:
            known[key] = tuple((offsets.nonzero()[0] + least).tolist())
        return known[key]

    return [
        SmallIntegers(values(least, offsets), missing_count) if missing_count >= 0 else None
        for least, offsets, missing_count in zip(low.tolist(), present, missing.tolist(), strict=True)
    ]


@inline
def _scan(
    cells: NDArray[Any], mask: int, out: NDArray[np.uint8], low: NDArray[np.int64], high: NDArray[np.int64]
) -> None:
    for lane in range(len(cells)):
        cell = cells[lane]
        is_missing = cell != cell
        whole = np.int64(cell) if (cell > -_LARGEST) & (cell < _LARGEST) else -_LARGEST
        low[lane] = min(low[lane], _LARGEST if is_missing else whole)
        high[lane] = max(high[lane], -_LARGEST if is_missing else whole if whole == cell else _LARGEST)
        out[lane] = _MISSING_BYTE if is_missing else whole & mask


@kernel
def _low_bytes(
    cells: NDArray[Any], mask: int, codes: NDArray[np.uint8], first_row: int, ranges: NDArray[np.int64]
) -> None:
    """Transpose the low bits of row-major cells into `codes`, and widen each column's range; a fraction makes it huge.

    Several rows are read as one long vector, each lane of which always meets the same column.
    """
    width = len(codes)
    rows_per_vector = max(1, _LANES // width)
    lanes, tile_rows = width * rows_per_vector, 64 * rows_per_vector
    low, high = np.full(lanes, _LARGEST), np.full(lanes, -_LARGEST)
    tile = np.empty(min(tile_rows * width, len(cells)), np.uint8)
    for first in range(0, len(cells) // width, tile_rows):
        part = cells[first * width : (first + tile_rows) * width]
        out = tile if width > 1 else codes[0, first_row + first :]
        for at in range(0, len(part), lanes):
            _scan(part[at : at + lanes], mask, out[at : at + lanes], low, high)
        any_fits = False
        for column in range(width):
            fits = high[column] - low[column] <= mask
            any_fits |= fits
            if fits and width > 1:
                target = codes[column, first_row + first : first_row + first + len(part) // width]
                for row in range(len(target)):
                    target[row] = tile[np.uintp(row * width + column)]
        if not any_fits:
            break
    for lane in range(lanes):
        ranges[0, lane % width] = min(ranges[0, lane % width], low[lane])
        ranges[1, lane % width] = max(ranges[1, lane % width], high[lane])


@kernel
def _renumber(
    codes: NDArray[np.uint8],
    start: int,
    stop: int,
    low: NDArray[np.int64],
    high: NDArray[np.int64],
    mask: int,
    present: NDArray[np.bool_],
    missing: NDArray[np.int64],
) -> None:
    """Turn low bits into codes 0, 1, ... in the order of the values, for each column whose range is short."""
    seen = np.empty(256, np.uint8)
    code_of = np.empty(256, np.uint8)
    for column in range(start, stop):
        least, most = low[column], high[column]
        if least <= -_LARGEST or most >= _LARGEST or most - least > mask:
            continue
        cells = codes[column]
        missing[column] = 0
        if mask != _MISSING_BYTE:
            missing_count = 0
            for row in range(len(cells)):
                missing_count += cells[row] == _MISSING_BYTE
            missing[column] = missing_count
        # Most columns show every value of their range within the first rows.
        seen[:] = 0
        for first in range(0, len(cells), 4096):
            for cell in cells[first : first + 4096]:
                seen[cell] = 1
            found = 0
            for value in range(least, most + 1):
                found += seen[value & mask]
            if found == most - least + 1:
                break
        count, unchanged = 0, missing[column] == 0
        for value in range(least, most + 1):
            if seen[value & mask]:
                present[column, value - least] = True
                code_of[value & mask] = count
                unchanged &= count == value & mask
                count += 1
        if missing[column]:
            code_of[_MISSING_BYTE] = count
        if not unchanged:
            for row in range(len(cells)):
                cells[row] = code_of[cells[row]]
