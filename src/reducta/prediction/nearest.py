"""Count the classes of the nearest rows.

Coordinates rounded to one byte give a lower bound on each distance, many rows to an instruction. Only the rows that
it cannot rule out are measured exactly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import Floats
from reducta.relations import TIE
from reducta.runtime.jit import inline, kernel
from reducta.runtime.threads import map_spans

_GAP_DISTANCE = 0.5
_STEPS = 63  # to a unit of distance; odd, so that the codes of a nominal attribute land on different bytes
_TILE = 1024


class _Points(NamedTuple):
    exact: Floats
    """One row a point."""
    rough: NDArray[np.uint8]
    """One column a point."""


def nearest_counts(
    queries: Floats, known: Floats, nominal: NDArray[np.bool_], labels: NDArray[np.uint32], classes: int
) -> Floats:
    """For each query, how many of the known points nearest to it have each class. Points are columns; gaps are NaN.

    A distance is the sum of the differences, each at most 1 on a `nominal` line.
    """
    first, copy_of = _distinct(queries)
    queries, counts = queries[:, first], np.zeros((len(first), classes))
    centres = np.array([np.median(line[~np.isnan(line)]) if not np.isnan(line).all() else 0.0 for line in known])
    ours, theirs = (_points(places, centres, nominal) for places in (queries, known))
    most = np.where(nominal, 1.0, np.inf)
    has_gaps = np.isnan(queries).any(axis=1) | np.isnan(known).any(axis=1)
    most_steps = np.minimum(np.where(has_gaps, _GAP_DISTANCE, most) * _STEPS, 255).astype(np.uint8)
    map_spans(
        lambda start, stop: _count(ours, theirs, most, most_steps, labels, counts, start, stop),
        len(first),
        len(first) * known.size // 8,
    )
    return counts[copy_of]


def _distinct(places: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One point of each kind, and which of those each point is a copy of."""
    points = np.vstack((places, np.zeros(places.shape[1]))).T.copy()  # a key cannot be empty
    return np.unique(points.view(f"V{points.strides[0]}").ravel(), return_index=True, return_inverse=True)[1:]


def _points(places: Floats, centres: Floats, nominal: NDArray[np.bool_]) -> _Points:
    rough = np.empty(places.shape, np.uint8)
    for at, line in enumerate(places):
        steps = line * _STEPS % 256 if nominal[at] else np.clip((line - centres[at]) * _STEPS + 128, 0, 255)
        rough[at] = np.nan_to_num(steps, nan=128)
    return _Points(np.ascontiguousarray(places.T, np.float64), rough)


@inline
def _distance(ours: Floats, row: int, theirs: Floats, other: int, most: Floats) -> float:
    distance = 0.0
    for line in range(len(most)):
        apart = abs(ours[row, line] - theirs[other, line])
        distance += _GAP_DISTANCE if apart != apart else min(apart, most[line])
    return distance


@kernel
def _count(
    ours: _Points,
    theirs: _Points,
    most: Floats,
    most_steps: NDArray[np.uint8],
    labels: NDArray[np.uint32],
    counts: Floats,
    start: int,
    stop: int,
) -> None:
    bounds = np.empty(_TILE, np.uint16)  # one that overflows is still a lower bound
    distances, near = np.empty(len(labels)), np.empty(len(labels), np.uint32)
    for row in range(start, stop):
        least, limit, found = np.inf, 65535, 0
        for tile in range(0, len(labels), _TILE):
            size, lowest = min(_TILE, len(labels) - tile), np.uint16(65535)
            bounds[:] = 0
            for line in range(len(most)):
                place, others, cap = ours.rough[line, row], theirs.rough[line, tile:], most_steps[line]
                for at in range(size):
                    bounds[at] += min(np.uint8(max(others[at], place) - min(others[at], place)), cap)
            for at in range(size):
                lowest = min(lowest, bounds[at])
            for at in range(size if lowest <= limit else 0):
                if bounds[at] <= limit:
                    distance = _distance(ours.exact, row, theirs.exact, tile + at, most)
                    if distance <= least + TIE:
                        distances[found], near[found], least = distance, labels[tile + at], min(least, distance)
                        limit = int(min(least * _STEPS + len(most) + 1, 65535))  # rounding adds a step a line
                        found += 1
        for at in range(found):
            counts[row, near[at]] += distances[at] <= least + TIE
