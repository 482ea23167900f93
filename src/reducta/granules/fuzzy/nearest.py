"""For each of some rows, its greatest R_B(x, y) - R_d(x, y) over the known rows y: how far those contradict it.

Known rows lie in the leaves of a k-d tree. Each leaf's box bounds its degrees, so most leaves are never opened.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.fuzzy.cells import Cells, Floats
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import (
    ALL,
    NONE,
    Mask,
    aligned,
    extremes,
    filled,
    greater,
    lesser,
    load16,
    load64,
    store,
    take_lowest,
)

Lanes = Any

LEAF = 64
_ADD, _MINIMUM, _PRODUCT = range(3)


class Join(NamedTuple):
    """How the degrees of attributes become one."""

    kind: int
    weight: float = 1.0

    @classmethod
    def tnorm(cls, name: str) -> "Join":
        return cls({"lukasiewicz": _ADD, "minimum": _MINIMUM, "product": _PRODUCT}[name])

    @classmethod
    def mean(cls, attributes: int) -> "Join":
        return cls(_ADD, 1 / max(attributes, 1))


class Leaves(NamedTuple):
    low: Floats
    """By leaf, attribute and row. The decision is one more attribute, the last."""
    high: Floats
    box_low: Floats
    """By attribute and leaf."""
    box_high: Floats
    rows: int

    @classmethod
    def of(cls, cells: Cells) -> "Leaves":
        """From rows in `spatial_order`."""
        rows = len(cells.low)
        padded = np.minimum(np.arange(-(-rows // LEAF) * LEAF), rows - 1)

        def by_leaf(ends: Floats) -> Floats:
            lines = np.column_stack([ends, cells.decisions])[padded]
            leaves = aligned((len(padded) // LEAF, lines.shape[1], LEAF), np.float64)
            leaves[:] = lines.reshape(-1, LEAF, lines.shape[1]).transpose(0, 2, 1)
            return leaves

        low = by_leaf(cells.low)
        high = low if cells.high is cells.low else by_leaf(cells.high)
        boxes = aligned((2, low.shape[1], -(-len(low) // 64) * 64), np.float64)
        boxes[:, :, : len(low)] = low.min(axis=2).T, high.max(axis=2).T  # a NaN bounds nothing
        return cls(low, high, boxes[0], boxes[1], rows)


def spatial_order(cells: Cells) -> NDArray[np.intp]:
    """Split the rows on their widest attribute, each time after a power of two of leaves; where all are equal, on the
    decision. The leaves nearest to leaf i in the tree are then i ^ 1, i ^ 2, and so on."""
    order, pending = np.arange(len(cells.low)), [(0, len(cells.low))]
    while pending:
        start, stop = pending.pop()
        if stop - start > LEAF:
            rows = order[start:stop]
            some = cells.low[rows[:: len(rows) // 32]]
            widths = np.fmin(np.abs(some[1:] - some[:-1]), 2).sum(axis=0, where=~np.isnan(some[1:] + some[:-1]))
            places = cells.low[rows, widths.argmax()] if widths.any() else cells.decisions[rows]
            split = LEAF << ((len(rows) - 1) // LEAF).bit_length() - 1
            rows[:] = rows[np.argpartition(places, split)]
            pending += [(start, start + split), (start + split, stop)]
    return order


def greatest(
    ours: Cells,
    known: Leaves,
    join: Join,
    count: int,
    first: int = -1,
    candidates: Floats | None = None,
) -> tuple[Floats, int]:
    """`[x, i, c]`: the i-th greatest for row x, or 0, with the c-th candidate added; and how many pairs that took.

    `first` says where our rows begin among the known ones, if they are a run of those. Only then can there be
    `candidates`: the cells of further attributes, none an interval, for every known row and `in_lanes`.
    """
    more = np.empty((0, 1)) if candidates is None else candidates
    best = aligned((len(ours.low), count, more.shape[1]), np.float64)
    scratch = aligned(known.box_low.shape[1:], np.float64), aligned((2, LEAF), np.float64)
    return best, _search(ours, known, join, first, more, *scratch, best)


def in_lanes(candidates: Floats) -> Floats:
    """Filled up to whole vectors with attributes that tell nothing apart."""
    padded = aligned((len(candidates), -(-candidates.shape[1] // 16) * 16), np.float64)
    padded[:, : candidates.shape[1]] = candidates
    return padded


def row_work(known: int, values: int) -> int:
    """In nanoseconds. It also keeps a span's results to a million values."""
    return 500 + known // 2 + 100 * values


def weighted_mean(values: Floats) -> Floats:
    """Over axis 1, with the weights k, k - 1, ..., 1. Running sums add in one order, whatever the array's shape."""
    count = values.shape[1]
    return values[:, 0] if count == 1 else values.cumsum(axis=1).cumsum(axis=1)[:, -1] / (count * (count + 1) / 2)


@borrowing
def _clamped(apart: Lanes) -> Lanes:
    """One less the degree. NaN gives 0."""
    return lesser(greater(apart, 0.0), 1.0)


@borrowing
def _apart(cells: Lanes, others: Lanes) -> Lanes:
    return greater(cells - others, others - cells)


@borrowing
def _joined(join: Join, degrees: Lanes, apart: Lanes) -> Lanes:
    """Łukasiewicz's t-norm is not cut at 0, since nothing at or below 0 is kept."""
    if join.kind == _ADD:
        return degrees - _clamped(apart) * join.weight
    own = filled(apart, 1.0) - _clamped(apart)
    return lesser(degrees, own) if join.kind == _MINIMUM else degrees * own


@borrowing
def _bounds(ours: Cells, row: int, known: Leaves, first: int, join: Join) -> Lanes:
    """The most that each of 64 leaves can contradict the row."""
    ones = filled(load64(known.box_low, (0, first)), 1.0)
    degrees, last = ones, len(ours.is_interval)
    for line in range(last):
        above = load64(known.box_low, (line, first)) - ours.high[row, line]
        apart = greater(above, filled(ones, ours.low[row, line]) - load64(known.box_high, (line, first)))
        degrees = _joined(join, degrees, apart * 1e300 if ours.is_interval[line] else apart)  # no overlap, no degree
    decision = filled(ones, ours.decisions[row])
    furthest = greater(
        load64(known.box_high, (last, first)) - decision, decision - load64(known.box_low, (last, first))
    )
    return degrees - (ones - _clamped(furthest))


@borrowing
def _open(ours: Cells, row: int, known: Leaves, leaf: int, join: Join, floor: float, found: Floats) -> Mask:
    """Which of a leaf's rows contradict the row by more than `floor`. Their R_B and R_d go into `found`."""
    last = len(ours.is_interval)
    decisions = load64(known.low, (leaf, last, 0))
    degrees = filled(decisions, 1.0)
    for line in range(last):
        lows, low = load64(known.low, (leaf, line, 0)), filled(degrees, ours.low[row, line])
        apart = _apart(lows, low)
        if ours.is_interval[line]:  # 1 less Xu's ratio; 0 / 0 for equal points
            highs, high = load64(known.high, (leaf, line, 0)), filled(degrees, ours.high[row, line])
            apart = (apart + _apart(highs, high)) / (greater(highs, high) - lesser(lows, low))
        degrees = _joined(join, degrees, apart)
        if line % 4 == 3 and (degrees <= floor) == ALL:
            return NONE
    agreements = filled(degrees, 1.0) - _clamped(_apart(decisions, filled(degrees, ours.decisions[row])))
    store(found, (0, 0), degrees)
    store(found, (1, 0), agreements)
    return ~(degrees - agreements <= floor) & ALL >> np.uint64(max((leaf + 1) * LEAF - known.rows, 0))


@kernel
def _search(
    ours: Cells, known: Leaves, join: Join, first: int, candidates: Floats, bounds: Floats, found: Floats, best: Floats
) -> int:
    pairs, steps, leaves = 0, 1, len(known.low)
    while steps < leaves:
        steps *= 2
    for row in range(len(best)):
        for leaf in range(0, leaves, 64):
            store(bounds, (leaf,), _bounds(ours, row, known, leaf, join))
        home = (first + row) // LEAF if first >= 0 else 0
        for leaf in range(leaves if first < 0 else 0):
            home = leaf if bounds[leaf] > bounds[home] else home
        floor, step = 0.0, 0  # what is not above the floor changes no candidate's greatest
        while step < steps:
            leaf = home ^ step
            if step % 64 == 0 and (leaf & -64 >= leaves or (load64(bounds, (leaf & -64,)) <= floor) == ALL):
                step += 64
                continue
            step += 1
            rivals = (
                _open(ours, row, known, leaf, join, floor, found) if leaf < leaves and bounds[leaf] > floor else NONE
            )
            while rivals:
                at, rivals = take_lowest(rivals)
                degree, agreement = found[0, at], found[1, at]
                if degree - agreement > floor:
                    pairs += 1
                    if len(candidates):
                        floor = _enter_each(
                            candidates, first + row, leaf * LEAF + at, join, degree, agreement, best, row
                        )
                    else:
                        floor = _enter(degree - agreement, best, row)
    return pairs


@borrowing
def _enter(value: float, best: Floats, row: int) -> float:
    """Put a value among a row's greatest, and return the least of those."""
    place = last = best.shape[1] - 1
    while place and best[row, place - 1, 0] < value:
        best[row, place, 0] = best[row, place - 1, 0]
        place -= 1
    best[row, place, 0] = value
    return best[row, last, 0]


@borrowing
def _enter_each(
    candidates: Floats, ours: int, theirs: int, join: Join, degree: float, agreement: float, best: Floats, row: int
) -> float:
    """The same for every candidate, with the least over all."""
    least = filled(load16(candidates, (ours, 0)), 1.0)
    for at in range(0, candidates.shape[1], 16):
        apart = _apart(load16(candidates, (ours, at)), load16(candidates, (theirs, at)))
        values = held = _joined(join, filled(apart, degree), apart) - agreement
        for place in range(best.shape[1]):
            old = load16(best, (row, place, at))
            held, values = greater(old, values), lesser(old, values)
            store(best, (row, place, at), held)
        least = lesser(least, held)
    return extremes(least)[0]
