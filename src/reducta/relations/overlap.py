"""Xu's overlap relation between intervals."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reducta.options import require_number
from reducta.relations.base import TIE, Floats, Relation, points
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import product_error

_TINY = 1e-300


class _OverlapCost(NamedTuple):
    threshold: float

    def cell_cost(self, low: float, high: float, other_low: float, other_high: float) -> float:
        shared = min(high, other_high) - max(low, other_low)
        return 0.0 if shared / (max(high, other_high) - min(low, other_low)) > self.threshold + TIE else math.inf


@dataclass(frozen=True)
class Overlap(Relation):
    """Two intervals are similar when they are equal, or share enough of the span that they cover.

    Parameters
    ----------
    threshold : float, default 0.2
        Xu's λ, from 0 to 1. The shared part must be more than this.

    Examples
    --------
    >>> import reducta
    >>> table = reducta.read("examples/papers/xu-intervals.csv", intervals=reducta.Overlap(0.7))
    >>> reducta.similar_rows(table, 0, ["a1"]).tolist()
    [0, 2, 6]
    """

    threshold: float = 0.2

    compares = "intervals"
    tighten, loosen = "raise the threshold", "lower the threshold"

    def __post_init__(self) -> None:
        require_number("Overlap", self.threshold, most=1)

    def cost(self, spread: float) -> _OverlapCost:
        return _OverlapCost(float(self.threshold))

    @property
    def axes(self) -> int:
        return 2

    def ranges(self, low: Floats, high: Floats) -> list[Floats]:
        share = self.threshold + TIE
        return [points(low), points(high)] if share >= 1 else list(_overlap_ends(low, high, share))


@borrowing
def _exact_sum(first: float, share: float, second: float) -> tuple[float, float]:
    """`first + share * second` to twice the precision, so that a large offset cannot blur a tie."""
    product = share * second
    rough = first + product
    moved = rough - first
    error = (first - (rough - moved)) + (product - moved) + product_error(share, second)
    return rough + error, error - ((rough + error) - rough)


@kernel
def _overlap_ends(low: Floats, high: Floats, share: float) -> Floats:
    """Two intervals share more than λ of their span exactly when both these ranges overlap: low + λ·high to
    high + λ·low, and λ·width to width. Ranges that only touch do not count, unless they are points."""
    ends = np.zeros((2, 2, 2 * len(low)))
    for row in range(len(low)):
        first, last, at = low[row] / 4, high[row] / 4, 2 * row
        if first != first:
            ends[0, 0, at] = ends[0, 0, at + 1] = ends[1, 0, at] = ends[1, 0, at + 1] = np.inf
            continue
        ends[0, 0, at], ends[0, 1, at] = _exact_sum(first, share, last)
        ends[0, 0, at + 1], ends[0, 1, at + 1] = _exact_sum(last, share, first)
        ends[1, 0, at], ends[1, 0, at + 1] = share * (last - first), last - first
        if first < last:
            ends[0, 1, at] += max(abs(ends[0, 1, at]) * 1e-15, _TINY)
            ends[1, 1, at] = _TINY
    return ends
