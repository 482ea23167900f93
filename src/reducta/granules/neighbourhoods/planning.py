"""Choose how to score each candidate, from rough times in nanoseconds. No result depends on the choice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import Floats
from reducta.granules.neighbourhoods.memory import Memory
from reducta.granules.neighbourhoods.ordering import TILE
from reducta.granules.neighbourhoods.patterns import Patterns

_MOST_COUNTERS = 1 << 16  # for each row of a tile


class Plan(NamedTuple):
    by_patterns: NDArray[np.intp]
    together: NDArray[np.intp]
    """In one pass over the pairs that are similar so far. Best when those are few."""
    alone: NDArray[np.intp]
    """Each with tiles of its own, most of which are then skipped or counted whole. Best when pairs are many."""
    work: int
    """The time of that one pass."""


def plan_scoring(
    memory: Memory,
    chosen: Sequence[int],
    candidates: NDArray[np.intp],
    patterns: Patterns | None,
    rows: int,
    pairs: int,
    lines: int,
    one_conflict: bool,
) -> Plan:
    """`rows` are unsettled and have `pairs` similar rows in all. `one_conflict` is all that the measure needs."""
    alone = _times_alone(memory, chosen, candidates, rows, pairs, one_conflict)
    by_patterns = np.full(len(candidates), np.inf)
    if patterns:
        coded = ~np.isin(candidates, list(memory.encoded.measured))
        by_patterns[coded] = patterns.times(candidates[coded])
    apart = np.minimum(alone, by_patterns)
    shares = pairs * memory.candidates.pair_times(candidates) + rows * lines
    together = (shares < apart) & (lines * len(candidates) <= max(_MOST_COUNTERS, 2 * len(candidates)))
    work = shares[together].sum() + 2 * pairs + rows * (250 if patterns else 100)
    together &= work < apart[together].sum()
    patterned = ~together & (by_patterns < alone)
    return Plan(candidates[patterned], candidates[together], candidates[~together & ~patterned], int(work))


def _times_alone(
    memory: Memory, chosen: Sequence[int], candidates: NDArray[np.intp], rows: int, pairs: int, one_conflict: bool
) -> Floats:
    shapes = memory.shapes
    axes = shapes.depth[list(chosen)].sum() + shapes.depth[candidates]
    balls = shapes.has_ball[list(chosen)].sum() + shapes.has_ball[candidates]
    # Only tiles on the edge of a neighbourhood are opened, and in few dimensions the edge is a small part of it.
    opened = np.minimum(2 + 2 * pairs / rows / TILE, 3 * (rows / TILE) ** (1 - 1 / (axes + balls / 2)))
    opened = np.minimum(opened, 8) if one_conflict else opened
    return 300_000 + rows * (80 + 10 * axes + opened * (2 + axes / 2 + 4 * balls))
