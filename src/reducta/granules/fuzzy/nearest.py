"""For each of some rows, its greatest R_B(x, y) - R_d(x, y) over the known rows y: how far those contradict it.

Known rows lie in the leaves of a k-d tree. Each leaf's box bounds its degrees, so most leaves are never opened.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.fuzzy.cells import Cells, Floats
from reducta.runtime.jit import borrowing, kernel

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
            return np.ascontiguousarray(lines.reshape(-1, LEAF, lines.shape[1]).transpose(0, 2, 1))

        low = by_leaf(cells.low)
        high = low if cells.high is cells.low else by_leaf(cells.high)
        return cls(low, high, low.min(axis=2).T.copy(), high.max(axis=2).T.copy(), rows)  # NaN bounds nothing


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
    `candidates`: the cells of further attributes, none an interval, for every known row.
    """
    width = 1 if candidates is None else candidates.shape[1]
    best = np.zeros((len(ours.low), count, width))
    scratch = np.empty(len(known.low)), np.empty(LEAF), np.empty(width)
    more = np.empty((0, 0)) if candidates is None else candidates
    return best, _search(ours, known, join, first, more, *scratch, best)


def row_work(known: int, values: int) -> int:
    """In nanoseconds. It also keeps a span's results to a million values."""
    return 500 + known // 2 + 100 * values


def weighted_mean(values: Floats) -> Floats:
    """Over axis 1, with the weights k, k - 1, ..., 1. Running sums add in one order, whatever the array's shape."""
    count = values.shape[1]
    return values[:, 0] if count == 1 else values.cumsum(axis=1).cumsum(axis=1)[:, -1] / (count * (count + 1) / 2)


@borrowing
def _clamped(apart: float) -> float:
    """One less the degree. NaN gives 0."""
    apart = apart if apart > 0.0 else 0.0
    return apart if apart < 1.0 else 1.0


@borrowing
def _joined(join: Join, degree: float, apart: float) -> float:
    """Łukasiewicz's t-norm is not cut at 0, since nothing at or below 0 is kept."""
    if join.kind == _ADD:
        return degree - join.weight * apart
    if join.kind == _MINIMUM:
        return degree if degree < 1.0 - apart else 1.0 - apart
    return degree * (1.0 - apart)


@borrowing
def _bound_leaves(ours: Cells, row: int, known: Leaves, join: Join, bounds: Floats) -> None:
    decision, lowest, highest = ours.decisions[row], known.box_low[-1], known.box_high[-1]
    for leaf in range(len(bounds)):
        bounds[leaf] = 1.0
    for line in range(len(ours.is_interval)):
        low, high, box_low, box_high = (
            ours.low[row, line],
            ours.high[row, line],
            known.box_low[line],
            known.box_high[line],
        )
        stretch = 1e300 if ours.is_interval[line] else 1.0  # intervals that are apart at all have the degree 0
        for leaf in range(len(bounds)):
            above, below = box_low[leaf] - high, low - box_high[leaf]
            bounds[leaf] = _joined(join, bounds[leaf], _clamped(stretch * (above if above > below else below)))
    for leaf in range(len(bounds)):
        above, below = highest[leaf] - decision, decision - lowest[leaf]
        bounds[leaf] -= 1.0 - _clamped(above if above > below else below)


@borrowing
def _open_leaf(ours: Cells, row: int, known: Leaves, leaf: int, join: Join, floor: float, degrees: Floats) -> bool:
    """Find the degrees of a leaf's rows, unless none can be above `floor`."""
    for at in range(LEAF):
        degrees[at] = 1.0
    for line in range(len(ours.is_interval)):
        low, high, lows, highs = (
            ours.low[row, line],
            ours.high[row, line],
            known.low[leaf, line],
            known.high[leaf, line],
        )
        if ours.is_interval[line]:
            for at in range(LEAF):
                ends_apart = abs(lows[at] - low) + abs(highs[at] - high)
                span = (highs[at] if highs[at] > high else high) - (lows[at] if lows[at] < low else low)
                degrees[at] = _joined(join, degrees[at], _clamped(ends_apart / span))  # 1 - Xu's ratio; 0 / 0 if equal
        else:
            for at in range(LEAF):
                degrees[at] = _joined(join, degrees[at], _clamped(abs(lows[at] - low)))
        if line % 4 == 3 or line == len(ours.is_interval) - 1:
            above = False
            for at in range(LEAF):
                above |= degrees[at] > floor
            if not above:
                return False
    return True


@kernel
def _search(
    ours: Cells,
    known: Leaves,
    join: Join,
    first: int,
    candidates: Floats,
    bounds: Floats,
    degrees: Floats,
    values: Floats,
    greatest: Floats,
) -> int:
    pairs, steps = 0, 1
    while steps < len(bounds):
        steps *= 2
    for row in range(len(greatest)):
        _bound_leaves(ours, row, known, join, bounds)
        home = max(first + row, 0) // LEAF if first >= 0 else 0
        for leaf in range(len(bounds) if first < 0 else 0):
            home = leaf if bounds[leaf] > bounds[home] else home
        best, floor = greatest[row], 0.0  # what is not above the floor changes no candidate's greatest
        for step in range(steps):
            leaf = home ^ step
            if (
                leaf >= len(bounds)
                or bounds[leaf] <= floor
                or not _open_leaf(ours, row, known, leaf, join, floor, degrees)
            ):
                continue
            for at in range(min(LEAF, known.rows - leaf * LEAF)):
                agreement = 1.0 - _clamped(abs(known.low[leaf, -1, at] - ours.decisions[row]))
                degree = degrees[at]
                if degree - agreement > floor:
                    pairs += 1
                    if len(candidates):
                        _enter_each(
                            candidates[first + row], candidates[leaf * LEAF + at], join, degree, agreement, values, best
                        )
                    else:
                        floor = _enter(degree - agreement, best)
            floor = 1.0
            for value in best[-1]:
                floor = value if value < floor else floor
    return pairs


@borrowing
def _enter(value: float, best: Floats) -> float:
    place = len(best) - 1
    while place and best[place - 1, 0] < value:
        best[place, 0] = best[place - 1, 0]
        place -= 1
    best[place, 0] = value
    return best[-1, 0]


@borrowing
def _enter_each(
    ours: Floats, theirs: Floats, join: Join, degree: float, agreement: float, values: Floats, best: Floats
) -> None:
    """The same for all candidates, in vector instructions."""
    for at in range(len(values)):
        values[at] = _joined(join, degree, _clamped(abs(ours[at] - theirs[at]))) - agreement
    for place in range(len(best)):
        held = best[place]
        for at in range(len(values)):
            old, new = held[at], values[at]
            held[at], values[at] = (new if new > old else old), (old if new > old else new)
