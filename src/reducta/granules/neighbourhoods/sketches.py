"""Balls in float32: a lower bound on their costs that is several times quicker to add up, and needs no division.

For reaches r and s and any m, (r + s)² ≤ m² (1 + r²/m²) (1 + s²/m²), closely so while r and s are near m. So with
centres in units of m, and a weight of 1 / (1 + r²/m²) for each row, a pair costs at least the squared distance times
both weights. A sketch only ever rules a pair out.
"""

import math

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import Floats
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import Mask, filled, greater, load64

Sketches = NDArray[np.float32]

_FARTHEST = 2048.0  # centres are clamped to this, so that float32 moves a distance by at most 2⁻¹²


def most_sketched_cost(attributes: int) -> float:
    """What rounding can make of a cost of 1."""
    return (1 + math.sqrt(attributes) / 4096) ** 2 * (1.0001 + attributes * 1e-7)


@kernel
def sketch(balls: Floats, caps: Floats, usual: Floats, sketches: Sketches, start: int, stop: int) -> None:
    """Fill the centres and weights of some attributes. With no cap, the balls hold the inverse of a pair's reach."""
    for slot in range(start, min(stop, sketches.shape[1])):
        middle, per_unit, inverse = usual[slot, 0], 1 / usual[slot, 1], caps[slot] == np.inf
        # Where no attribute alone can part two rows, a cost may be capped, and a sketch knows no cap.
        for tile in range(len(balls) if caps[slot] > 1.001 else 0):
            for lane in range(balls.shape[3]):
                centre, reach = balls[tile, slot, 0, lane], balls[tile, slot, 1, lane]
                reach = (0.5 / reach if inverse else reach) * per_unit
                sketches[tile, slot, 0, lane] = max(min((centre - middle) * per_unit, _FARTHEST), -_FARTHEST)
                sketches[tile, slot, 1, lane] = 1 / (1 + reach * reach) if reach < 1e6 else 0


@borrowing
def within_sketch(
    sketches: Sketches, node: int, bounds: bool, ours: Sketches, place: int, lane: int, most: float, mask: Mask
) -> Mask:
    """The lanes of the mask that one lane of ours may afford. They are rows, or the `bounds` of tiles."""
    spent = filled(load64(sketches, (node, 0, 0, 0)), 0)
    for slot in range(sketches.shape[1]):
        centre, weight = ours[np.uintp(place), slot, 0, np.uintp(lane)], ours[np.uintp(place), slot, 1, np.uintp(lane)]
        apart = load64(sketches, (node, slot, 0, 0)) - centre
        if bounds:
            apart = greater(greater(apart, filled(apart, centre) - load64(sketches, (node, slot, 2, 0))), 0)
        spent = spent + (apart * weight) * (apart * load64(sketches, (node, slot, 3 if bounds else 1, 0)))
        if slot % 4 == 3 and not mask & (spent <= most):
            break
    return mask & (spent <= most)
