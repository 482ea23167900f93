"""The fast way in: columns of whole numbers in a short range become codes in one pass over the input."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import kernel
from reducta.runtime.threads import map_spans

_GAP_BYTE = 255
_LARGEST = 2**53
_TILE_BYTES = 1 << 15


class SmallIntegers(NamedTuple):
    values: tuple[int, ...]
    gaps: int


def encode_small_integers(matrix: NDArray[Any], codes: NDArray[np.uint8]) -> list[SmallIntegers | None]:
    """Fill `codes[j]` from `matrix[:, j]`. Where a column's entry is None, it did not fit and its codes are junk."""
    rows, width = matrix.shape
    # The low bits tell values apart within a range this long. Floats give up one bit to mark NaN.
    mask = 127 if matrix.dtype.kind == "f" else 255
    tile = (
        1 << 14
        if matrix.strides[0] == matrix.itemsize
        else max(64, _TILE_BYTES // max(abs(matrix.strides[0]), 1) & ~63)
    )
    ranges = map_spans(lambda start, stop: _low_bytes(matrix, start, stop, tile, mask, codes), rows, matrix.size)
    low, high = ranges[0]
    for other_low, other_high in ranges[1:]:
        low, high = np.minimum(low, other_low), np.maximum(high, other_high)

    present = np.zeros((width, 256), np.bool_)
    gaps = np.full(width, -1)
    map_spans(lambda start, stop: _renumber(codes, start, stop, low, high, mask, present, gaps), width, codes.size)

    known: dict[tuple[int, bytes], tuple[int, ...]] = {}  # the columns of a wide table mostly hold the same values

    def values(least: int, offsets: NDArray[np.bool_]) -> tuple[int, ...]:
        key = least, offsets.tobytes()
        if key not in known:
            known[key] = tuple((offsets.nonzero()[0] + least).tolist())
        return known[key]

    return [
        SmallIntegers(values(least, offsets), gap_count) if gap_count >= 0 else None
        for least, offsets, gap_count in zip(low.tolist(), present, gaps.tolist(), strict=True)
    ]


@kernel
def _low_bytes(
    matrix: NDArray[Any], start: int, stop: int, tile: int, mask: int, codes: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Transpose the cells' low bits into `codes`, and return each column's range. A fraction makes the range huge."""
    low = np.full(matrix.shape[1], _LARGEST)
    high = np.full(matrix.shape[1], -_LARGEST)
    for first in range(start, stop, tile):
        last = min(first + tile, stop)
        for column in range(matrix.shape[1]):
            least, most = low[column], high[column]
            if most - least > mask:
                continue
            for row in range(np.uintp(first), np.uintp(last)):
                cell = matrix[row, column]
                gap = cell != cell
                whole = np.int64(cell) if -_LARGEST < cell < _LARGEST else -_LARGEST
                least = min(least, _LARGEST if gap else whole)
                most = max(most, -_LARGEST if gap else whole if whole == cell else _LARGEST)
                codes[column, row] = _GAP_BYTE if gap else whole & mask
            low[column], high[column] = least, most
    return low, high


@kernel
def _renumber(
    codes: NDArray[np.uint8],
    start: int,
    stop: int,
    low: NDArray[np.int64],
    high: NDArray[np.int64],
    mask: int,
    present: NDArray[np.bool_],
    gaps: NDArray[np.int64],
) -> None:
    """Turn low bits into codes 0, 1, ... in the order of the values, for each column whose range is short."""
    seen = np.empty(256, np.uint8)
    code_of = np.empty(256, np.uint8)
    for column in range(start, stop):
        least, most = low[column], high[column]
        if least <= -_LARGEST or most >= _LARGEST or most - least > mask:
            continue
        cells = codes[column]
        gaps[column] = 0
        if mask != _GAP_BYTE:
            gap_count = 0
            for row in range(len(cells)):
                gap_count += cells[row] == _GAP_BYTE
            gaps[column] = gap_count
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
        count, unchanged = 0, gaps[column] == 0
        for value in range(least, most + 1):
            if seen[value & mask]:
                present[column, value - least] = True
                code_of[value & mask] = count
                unchanged &= count == value & mask
                count += 1
        if gaps[column]:
            code_of[_GAP_BYTE] = count
        if not unchanged:
            for row in range(len(cells)):
                cells[row] = code_of[cells[row]]
