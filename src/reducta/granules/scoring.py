"""Kernels that total a measure over a partition, as it is or split by each of many candidates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.granules.layout import ONE_CELL, TILE, Indices, fold_tile, link, link_scratch
from reducta.measures import Formula, row_loss
from reducta.runtime.jit import inline, kernel

Integers = NDArray[np.int64]

_JOINT_COUNTERS = 8192  # 32 KiB, so that a joint histogram stays in the first-level cache


@kernel
def histogram_total(counts: Indices, width: int, starts: Indices, formula: Formula) -> int:
    """The total where `counts[cell * width + code]` rows of each cell have each code."""
    total = 0
    stride = np.uintp(width)
    for granule in range(len(starts) - 1):
        first, last = np.uintp(starts[granule]), np.uintp(starts[granule + 1])
        for code in range(stride):
            size = classes = most = 0
            for cell in range(first, last):
                size += counts[cell * stride + code]
                classes += counts[cell * stride + code] > 0
                most = max(most, counts[cell * stride + code])
            for cell in range(first, last):
                own = counts[cell * stride + code]
                total += own * row_loss(formula, size, own, classes, most)
    return total


@inline
def _marginal(joint: Indices, cells: int, outer: int, size: int, inner: int) -> Indices:
    """Sum a histogram of shape (cells, outer, size, inner) down to (cells, size)."""
    counts = np.zeros(cells * size, np.uint32)
    at = np.uintp(0)
    for cell in range(cells):
        for _ in range(outer):
            for code in range(size):
                count = np.uint32(0)
                for _ in range(inner):
                    count = np.uint32(count + joint[at])
                    at += np.uintp(1)
                counts[np.uintp(cell * size + code)] += count
    return counts


@kernel
def score_by_histogram(
    codes: NDArray[Any],
    slots: Integers,
    sizes: Integers,
    rows: Indices,
    cell: Indices,
    starts: Indices,
    formula: Formula,
) -> Integers:
    """For few, large granules. Several candidates share one pass: vector instructions fold their codes into one key,
    so that the increment, which cannot be vectorised, is paid once for all of them."""
    totals = np.empty(len(slots), np.int64)
    cells = starts[-1] + 1
    room = min(_JOINT_COUNTERS, len(cell) // 8)
    scratch = np.empty(TILE, np.uint32)
    first = 0
    while first < len(slots):
        last, width = first + 1, sizes[first]
        while last < len(slots) and cells * width * sizes[last] <= room:
            last, width = last + 1, width * sizes[last]
        joint = np.zeros(cells * width, np.uint32)
        for start in range(0, len(cell), TILE):
            tile = cell[start : start + TILE]
            keys = scratch[: len(tile)]
            for at in range(len(tile)):
                keys[at] = tile[at]
            for candidate in range(first, last):
                fold_tile(keys, codes[slots[candidate]], sizes[candidate], rows, start)
            for key in keys:
                joint[key] += 1
        outer = 1
        for candidate in range(first, last):
            size = sizes[candidate]
            counts = joint if size == width else _marginal(joint, cells, outer, size, width // (outer * size))
            totals[candidate] = histogram_total(counts, size, starts, formula)
            outer *= size
        first = last
    return totals


@kernel
def score_each_granule(
    codes: NDArray[Any],
    slots: Integers,
    sizes: Integers,
    rows: Indices,
    granule_start: Indices,
    cell_start: Indices,
    tiles: Indices,
    formula: Formula,
    with_most: bool,
) -> Integers:
    """For grouped rows, where a histogram would be mostly empty: many granules, many values or many classes."""
    totals = np.zeros(len(slots), np.int64)
    sub_sizes, owns, granule_head, cell_head = link_scratch(tiles)
    scratch = np.empty(len(owns), np.uint32)
    for candidate in range(len(slots)):
        column = codes[slots[candidate]]
        seen = np.zeros(2 * sizes[candidate], np.uint32)
        total = 0
        for tile in range(len(tiles) - 1):
            first, last = np.int64(tiles[tile]), np.int64(tiles[tile + 1])
            listed, keys = rows[first:last], scratch[: last - first]
            for at in range(len(listed)):
                keys[at] = column[listed[at]]
            link(
                keys, granule_start[first:last], cell_start[first:last], seen, sub_sizes, owns, granule_head, cell_head
            )
            most = keys  # which are of no further use
            for at in range(len(listed) if with_most else 0):
                most[at] = 0  # a head comes before the other rows of its granule
                most[granule_head[at]] = max(most[granule_head[at]], owns[at])
            for at in range(len(listed)):
                packed, own = sub_sizes[granule_head[at]], owns[at]  # own is 0 except at a cell's head
                total += own * row_loss(formula, packed & (ONE_CELL - 1), own, packed >> 32, most[granule_head[at]])
        totals[candidate] = total
    return totals
