"""The cuts that `encoding.cuts` finds in a sorted column, from a `RankedColumn`.

MDL is searched by branch and bound: a bucket is looked into only while the best cut could lie in it.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.runs import Counts, RankedColumn
from reducta.encoding.cuts import Floats, choose_cuts, cut_between, fixed_unit, fixed_x_log_x, saving_and_price
from reducta.relations import Bins


def cuts_of(column: RankedColumn, bins: Bins, rows: int, by_class: bool) -> tuple[Floats, str]:
    """`rows` counts those with a missing value too."""
    mdl = partial(_mdl_cuts, column, fixed_unit(rows)) if by_class else None
    return choose_cuts(bins, partial(_finite_ends, column), partial(_quantile_cuts, column), mdl)


def _finite_ends(column: RankedColumn) -> Floats:
    first, last = column.upto[0].sum(), column.below[-1].sum() - 1
    at = column.locate(np.array([first, last]) if first <= last else np.zeros(0, np.int64))
    return column.values[at]


def _quantile_cuts(column: RankedColumn, count: int) -> Floats:
    rows = column.filled
    count = min(count, rows)
    wanted = (2 * np.arange(1, count) * rows + count) // (2 * count)
    before, after = column.locate(np.array([wanted - 1, wanted]))
    ranks = [0]
    for rank, down, up in zip(wanted, column.below[after].sum(axis=1), column.upto[before].sum(axis=1), strict=True):
        nearest = down if up == rows or (down > ranks[-1] and rank - down < up - rank) else up
        ranks += [nearest] if nearest > ranks[-1] else []
    at = column.locate(np.add.outer(np.array(ranks[1:], np.int64), [-1, 0]))
    return np.array([cut_between(*pair) for pair in column.values[at]], np.float64)


def _mdl_cuts(column: RankedColumn, unit: float) -> Floats:
    """Cut among the known values, all the way down, until no bucket could have changed any of those cuts."""
    while True:
        cuts, profit, doubtful = list[float](), 0.0, [np.zeros(0, np.intp)]
        upto, below = (np.vstack([np.zeros_like(one[:1]), one]) for one in (column.upto, column.below))
        pending = [(0, len(upto) - 1)]  # the rows after those up to the first, and up to the second
        while pending:
            first, last = pending.pop()
            ends, starts = upto[first : last + 1] - upto[first], below[first + 1 : last + 1] - upto[first]
            best, saved, price, buckets = _best_split(ends, starts, 1.0 if cuts else 0.5, unit)
            doubtful.append(buckets + first - 1)
            if saved > (price if cuts else price / 2):
                at, profit = first + best, profit + (saved - price)
                cuts.append(cut_between(column.values[at - 1], column.values[at]))
                pending += [(first, at), (at, last)]
        if not len(buckets := np.unique(np.concatenate(doubtful))):
            return np.array(cuts if profit > 0 else [], np.float64)
        column.look_into(buckets)


def _best_split(ends: Counts, starts: Counts, share: float, unit: float) -> tuple[int, float, float, NDArray[np.intp]]:
    """The best of the splits that leave `ends[i]` below, its saving and price, and the buckets that could beat it.

    Bucket i runs from `ends[i]` to `starts[i]`. A cut must pay this `share` of its price.
    """
    total, sizes = ends[-1], ends.sum(axis=1)
    rows, whole = int(sizes[-1]), _information(total, unit)
    best, saved, price = 0, 0.0, np.inf
    if whole[1] < 2:
        return best, saved, price, np.zeros(0, np.intp)
    if len(splits := np.flatnonzero((sizes > 0) & (sizes < rows))):
        best = int(splits[(_bits(ends[splits], unit) + _bits(total - ends[splits], unit)).argmin()])
        sides = _information(ends[best], unit), _information(total - ends[best], unit)
        saved, price = saving_and_price(rows, int(sizes[best]), whole, *sides, unit)
    least_price = saving_and_price(rows, 1, whole, (0, 1), (0, 1), unit)[1]
    buckets = np.flatnonzero(starts.sum(axis=1) > sizes[:-1])
    most_saved = whole[0] / unit - _least_bits(ends[buckets], starts[buckets], total)
    rounding = 1e-13 * rows * rows.bit_length() + 8 * len(total) / unit
    return best, saved, price, buckets[most_saved + rounding >= max(saved, share * least_price)]


def _bits(counts: Counts, unit: float) -> Counts:
    """Rows times their entropy, in fixed point."""
    return fixed_x_log_x(counts.sum(axis=-1), unit) - fixed_x_log_x(counts, unit).sum(axis=-1)


def _information(counts: Counts, unit: float) -> tuple[int, int]:
    return int(_bits(counts[None], unit)[0]), int(np.count_nonzero(counts))


def _least_bits(low: Counts, high: Counts, total: Counts) -> Floats:
    """A bound on the bits left by any split whose counts below are between `low` and `high`.

    The bits are a convex function of the rows below, less one of each class's count. With a tangent in place of the
    first, the classes come apart, and each has its minimum at an end.
    """

    def both_sides(counts: Any, of: Any) -> Floats:
        return sum(side * np.log2(np.where(side > 0, side, 1)) for side in (counts, of - counts))  # type: ignore[return-value]

    middle, rows = (low + high).sum(axis=1, keepdims=True) / 2, total.sum()
    slope = np.log2(middle / (rows - middle))
    classes = np.minimum(*(slope * end - both_sides(end, total) for end in (low, high)))
    return (both_sides(middle, rows) - slope * middle)[:, 0] + classes.sum(axis=1)
