"""Put rows that lie near each other into the same tile, by halving them again and again as a k-d tree does."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.shapes import Keys, Rows
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import signed
from reducta.runtime.threads import parallel_map

TILE = 64
_SMALLEST_PART = 24  # a smaller one would waste more lanes than its tighter bounds save
_ROWS_PER_CALL = 1 << 16
_FEWEST_TO_PART_BY_LABEL = 2048

Packed = NDArray[np.int64]
"""A row in the low half of each integer, and the key to order it by above."""
_ROW_BITS = 30


def tile_rows(keys: Keys, axes: NDArray[np.int64], rows: Rows, labels: Rows) -> tuple[Rows, NDArray[np.int64]]:
    """The rows of each tile, with its first repeated in spare lanes, and how many each has."""
    order = rows.astype(np.int64)
    starts = np.zeros(len(order) + 1, np.bool_)
    starts[[0, -1]] = True
    top = np.iinfo(keys.dtype).max

    def halve(most: int) -> None:
        spans = list(pairwise(np.flatnonzero(starts).tolist()))
        parallel_map(lambda span: _halve(keys, axes, top, labels, order, *span, most, starts), spans)

    if len(order) > _ROWS_PER_CALL // 4:
        halve(len(order) * 2 // 3)
        halve(_ROWS_PER_CALL)
    halve(TILE)
    bounds = np.flatnonzero(starts)
    return _padded(order, bounds), np.diff(bounds)


@kernel
def _padded(order: Packed, bounds: NDArray[np.intp]) -> Rows:
    rows = np.empty((len(bounds) - 1, TILE), np.uint32)
    for tile in range(len(rows)):
        for lane in range(TILE):
            rows[tile, lane] = order[bounds[tile] + lane * (bounds[tile] + lane < bounds[tile + 1])]
    return rows


@kernel
def _halve(
    keys: Keys,
    axes: NDArray[np.int64],
    top: int,
    labels: Rows,
    order: Packed,
    start: int,
    stop: int,
    most: int,
    starts: NDArray[np.bool_],
) -> None:
    """Reorder a run of rows and mark in `starts` where to cut it, into parts of at most `most`."""
    stops = np.empty((stop - start) // _SMALLEST_PART + 2, np.int64)
    stops[0], waiting = stop, 1
    while waiting:
        stop = stops[waiting - 1]
        if stop - start <= most:
            start, waiting = stop, waiting - 1
            continue
        tiles = (stop - start + TILE - 1) // TILE
        cut = start + (stop - start) * (tiles // 2) // tiles
        common = _cut_by_label(labels, order[start:stop])
        axis = -1 if common else _widest_axis(keys, axes, top, order[start:stop])
        if common:
            cut = start + common
        elif axis >= 0:
            cut = start + _cut_along(keys[axis], top, order[start:stop], cut - start)
        starts[cut], stops[waiting], waiting = True, cut, waiting + 1


@borrowing
def _cut_by_label(labels: Rows, rows: Packed) -> int:
    """If most rows have one label, move them to the front and count them; else 0.

    A search for conflicts skips tiles of a row's own label, which a few stray rows in each would prevent.
    """
    if len(rows) < _FEWEST_TO_PART_BY_LABEL:
        return 0
    label, lead = labels[rows[0]], 0
    for at in range(0, len(rows), len(rows) // 64):  # Boyer and Moore's vote, on a sample
        seen = labels[rows[at]]
        label = label if lead else seen
        lead += 1 if seen == label else -1
    if lead < 32:
        return 0
    common = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[at], rows[common] = rows[common], row
        common += labels[np.uintp(row)] == label
    return common if _SMALLEST_PART <= common <= len(rows) - _SMALLEST_PART else 0


@borrowing
def _widest_axis(keys: Keys, axes: NDArray[np.int64], top: int, rows: Packed) -> int:
    """The axis that best parts a sample of pairs of the rows, or -1 if they are all the same."""
    pairs = min(max(len(rows) // 32, 8), 64)
    step, best, best_score = len(rows) // (2 * pairs), -1, 0.0
    for axis in axes:
        score, widths = 0.0, 0
        for pair in range(pairs):
            one, other = np.uintp(rows[pair * step]), np.uintp(rows[(pair + pairs) * step])
            low, high = signed(keys[axis, one, 0]), signed(keys[axis, one, 1])
            other_low, other_high = signed(keys[axis, other, 0]), signed(keys[axis, other, 1])
            apart, width = abs(low - other_low) + abs(high - other_high), high - low + other_high - other_low
            score += min(apart / (width + 0.5), 2.0 if width < top else 0.25)
            widths += width if width < top else 0
        if widths == 0 and score > 0.5 * pairs:
            return axis  # the first good code will do, and parts that are cut by the same codes exclude each other
        if score > best_score:
            best, best_score = axis, score
    return best


@borrowing
def _cut_along(keys: Keys, top: int, rows: Packed, wanted: int) -> int:
    """Order the rows about a cut near `wanted`. Where it pays, missing values go apart and equal rows together."""
    count, missing, missing_key = len(rows), 0, 2 * top + 1
    for at in range(count):
        low, high = signed(keys[np.uintp(rows[at]), 0]), signed(keys[np.uintp(rows[at]), 1])
        missing += high - low == top
        rows[at] |= (missing_key if high - low == top else low + high) << _ROW_BITS
    if _SMALLEST_PART <= missing <= count - _SMALLEST_PART:
        cut = _move_below(rows, missing_key)
    else:
        first, last = _select(rows, wanted)
        cut = first if first >= _SMALLEST_PART and wanted - first < last - wanted else last
        cut = first if cut > count - _SMALLEST_PART else cut
        if 8 * (last - first) < count or not _SMALLEST_PART <= cut <= count - _SMALLEST_PART:
            cut = wanted
    for at in range(count):
        rows[at] &= (1 << _ROW_BITS) - 1
    return cut


@borrowing
def _select(rows: Packed, place: int) -> tuple[int, int]:
    """Quickselect. Returns the run of equal keys that holds `place`, with lower keys before it and higher after."""
    start, stop = 0, len(rows)
    while True:
        quarter = (stop - start) // 4
        one, two, three = rows[start + quarter], rows[start + 2 * quarter], rows[start + 3 * quarter]
        pivot = max(min(one, two), min(max(one, two), three)) >> _ROW_BITS
        first = start + _move_below(rows[start:stop], pivot)
        if place < first:
            stop = first
            continue
        last = first + _move_below(rows[first:stop], pivot + 1)
        if place < last:
            return first, last
        start = last


@borrowing
def _move_below(rows: Packed, key: int) -> int:
    """Move the rows with lower keys to the front, without a branch, and count them."""
    below = np.uintp(0)
    for at in range(len(rows)):
        row = rows[at]
        rows[at], rows[below] = rows[below], row
        below += np.uintp(row >> _ROW_BITS < key)
    return signed(below)
