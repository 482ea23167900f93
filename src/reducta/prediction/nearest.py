"""Add up what the k nearest rows say.

Coordinates rounded to one byte give a lower bound on each distance, many rows to an instruction. Only the rows that
it cannot rule out are measured exactly. Rows are kept in tiles, the leaves of a k-d tree, and the same bound on a
tile's box rules out all of its rows at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import Floats
from reducta.relations import TIE
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.threads import map_spans

_MISSING_DISTANCE = 0.5
_STEPS = 63  # to a unit of distance; odd, so that the codes of a nominal attribute land on different bytes
_TILE = 512
_FEW_QUERIES = 256
_DECAY = 2.0  # the farthest of the k counts e to the minus this


class _Points(NamedTuple):
    exact: Floats
    """One row a point."""
    rough: NDArray[np.uint8]
    """One column a point."""

    def take(self, order: NDArray[np.intp]) -> "_Points":
        return _Points(self.exact.take(order, axis=0), self.rough.take(order, axis=1))


def nearest_sums(
    queries: Floats,
    known: Floats,
    nominal: NDArray[np.bool_],
    amounts: Floats,
    slots: NDArray[np.int64],
    count: int = 1,
    selves: NDArray[np.intp] | None = None,
) -> Floats:
    """For each query, the sum over its `count` nearest known points, and any as near, of their row of `amounts`.

    A point's amounts go to the columns from its slot on, and count less the farther it is. Points are columns, with
    NaN for a missing value. A distance is the sum of the differences, each at most 1 on a `nominal` line.
    Queries that are known points, at the positions `selves`, leave themselves out.
    """
    first, copy_of = distinct_points(queries) if selves is None else [np.arange(len(selves))] * 2
    skipped = np.full(len(first), -1) if selves is None else selves
    queries, sums = queries[:, first], np.zeros((len(first), slots.max() + amounts.shape[1]))
    centres = np.array([np.median(line[~np.isnan(line)]) if not np.isnan(line).all() else 0.0 for line in known])
    ours, theirs = (_points(places, centres, nominal) for places in (queries, known))
    if len(first) > _FEW_QUERIES:  # else sorting takes longer than it saves
        order = _k_d_order(theirs.rough)
        theirs, amounts, slots = theirs.take(order), amounts[order], slots[order]
        skipped = skipped if selves is None else np.argsort(order)[selves]
    tiles = np.arange(0, len(slots), _TILE)
    boxes = np.array([end.reduceat(theirs.rough, tiles, axis=1) for end in (np.minimum, np.maximum)])
    most = np.where(nominal, 1.0, np.inf)
    has_missing = np.isnan(queries).any(axis=1) | np.isnan(known).any(axis=1)
    most_steps = np.minimum(np.where(has_missing, _MISSING_DISTANCE, most) * _STEPS, 255).astype(np.uint8)
    count = min(count, len(slots) - (selves is not None))

    def add_up(start: int, stop: int) -> None:
        # A bound that overflows is still a lower bound.
        bounds = np.empty(_TILE, np.uint16), np.empty(len(tiles), np.uint16)
        scratch = *bounds, np.empty(count), np.empty(len(slots)), np.empty_like(slots)
        _add_nearest(ours, theirs, boxes, most, most_steps, amounts, slots, skipped, *scratch, sums, start, stop)

    map_spans(add_up, len(first), len(first) * known.size // 8)
    return sums[copy_of]


def distinct_points(places: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One point of each kind, and which of those each point is a copy of."""
    points = np.vstack((places, np.zeros(places.shape[1], places.dtype))).T.copy()  # a key cannot be empty
    return np.unique(points.view(f"V{points.strides[0]}").ravel(), return_index=True, return_inverse=True)[1:]


def _k_d_order(rough: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Halve the points along their widest line, until each part fills one tile."""
    order, pending = np.arange(rough.shape[1]), [(0, rough.shape[1])] if len(rough) else []
    while pending:
        start, stop = pending.pop()
        if stop - start > _TILE:
            part = order[start:stop]
            line = rough.take(part[:: len(part) // 64], axis=1).var(axis=1).argmax()
            part[:] = part[np.argsort(rough[line].take(part), kind="stable")]
            middle = start + -(-len(part) // (2 * _TILE)) * _TILE
            pending += [(start, middle), (middle, stop)]
    return order


def _points(places: Floats, centres: Floats, nominal: NDArray[np.bool_]) -> _Points:
    rough = np.empty(places.shape, np.uint8)
    for at, line in enumerate(places):
        steps = line * _STEPS % 256 if nominal[at] else np.clip((line - centres[at]) * _STEPS + 128, 0, 255)
        rough[at] = np.nan_to_num(steps, nan=128)
    return _Points(np.ascontiguousarray(places.T, np.float64), rough)


@borrowing
def _distance(ours: Floats, row: int, theirs: Floats, other: int, most: Floats) -> float:
    distance = 0.0
    for line in range(len(most)):
        apart = abs(ours[row, line] - theirs[other, line])
        distance += _MISSING_DISTANCE if apart != apart else min(apart, most[line])
    return distance


@borrowing
def _bound_tiles(
    rough: NDArray[np.uint8],
    row: int,
    boxes: NDArray[np.uint8],
    most_steps: NDArray[np.uint8],
    bounds: NDArray[np.uint16],
) -> int:
    """Bound the distance to each tile's box, and return the nearest tile."""
    for tile in range(len(bounds)):
        bounds[tile] = 0
    for line in range(len(most_steps)):
        place, lows, highs, cap = rough[line, row], boxes[0, line], boxes[1, line], most_steps[line]
        for tile in range(len(bounds)):
            bounds[tile] += min(np.uint8(max(lows[tile], place) - min(highs[tile], place)), cap)
    nearest = 0
    for tile in range(len(bounds)):
        if bounds[tile] < bounds[nearest]:
            nearest = tile
    return nearest


@kernel
def _add_nearest(
    ours: _Points,
    theirs: _Points,
    boxes: NDArray[np.uint8],
    most: Floats,
    most_steps: NDArray[np.uint8],
    amounts: Floats,
    slots: NDArray[np.int64],
    skipped: NDArray[np.int64],
    bounds: NDArray[np.uint16],
    tile_bounds: NDArray[np.uint16],
    least: Floats,
    distances: Floats,
    near: NDArray[np.int64],
    sums: Floats,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        for at in range(len(least)):  # the least distances so far, in ascending order
            least[at] = np.inf
        reach, limit, found = np.inf, 65535, 0
        nearest = _bound_tiles(ours.rough, row, boxes, most_steps, tile_bounds)
        for turn in range(len(tile_bounds)):
            number = nearest if turn == 0 else turn - (turn <= nearest)  # the nearest first, for an early limit
            if tile_bounds[number] > limit:
                continue
            tile = number * _TILE
            size, lowest = min(_TILE, len(slots) - tile), np.uint16(65535)
            for at in range(_TILE):
                bounds[at] = 0
            for line in range(len(most)):
                place, others, cap = ours.rough[line, row], theirs.rough[line, tile:], most_steps[line]
                for at in range(size):
                    bounds[at] += min(np.uint8(max(others[at], place) - min(others[at], place)), cap)
            for at in range(size):
                lowest = min(lowest, bounds[at])
            for at in range(size if lowest <= limit else 0):
                if bounds[at] <= limit and tile + at != skipped[row]:
                    distance = _distance(ours.exact, row, theirs.exact, tile + at, most)
                    if distance <= reach:
                        distances[found], near[found], rank = distance, tile + at, len(least) - 1
                        found += 1
                        while rank and least[rank - 1] > distance:
                            least[rank] = least[rank - 1]
                            rank -= 1
                        least[rank] = min(least[rank], distance)
                        reach = least[-1] + TIE
                        limit = int(min(reach * _STEPS + len(most) + 1, 65535))  # rounding adds a step a line
        for at in range(found):
            if distances[at] <= reach:
                grade = math.exp(-_DECAY * distances[at] / reach) if len(least) > 1 and reach < np.inf else 1.0
                for column in range(amounts.shape[1]):
                    sums[row, slots[near[at]] + column] += grade * amounts[near[at], column]
