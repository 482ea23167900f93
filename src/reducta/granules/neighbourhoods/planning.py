"""Choose how to score each candidate, from rough times in nanoseconds. No result depends on the choice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.cache import TableCache
from reducta.granules.neighbourhoods.costs import Floats
from reducta.granules.neighbourhoods.ordering import TILE
from reducta.granules.neighbourhoods.patterns import Patterns
from reducta.granules.neighbourhoods.prefixes import BATCH, STRIPE

_MOST_COUNTERS = 1 << 16  # for each row of a tile

PATTERNS, BITMAPS, PREFIXES, PAIRS, REFINING = range(5)
"""See `patterns`, `bitmaps` and `prefixes`. `PAIRS` is one pass over the pairs that are similar so far, best when those
are few. `REFINING` gives a candidate tiles of its own, of which most are skipped or counted whole."""


class Job(NamedTuple):
    chosen: Sequence[int]
    patterns: Patterns | None
    rows: int
    """How many may be in the boundary region."""
    neighbours: int
    """How many rows count for those."""
    pairs: int
    lines: int
    """How many counts each row needs."""
    one_conflict: bool
    """Whether that is all the measure needs to see."""


def plan_scoring(
    cache: TableCache, job: Job, candidates: NDArray[np.intp], indexed: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], int]:
    """The way to score each candidate, and the time of those that share a pass over the pairs."""
    if indexed.all() and not job.patterns:
        return np.full(len(candidates), BITMAPS), 0
    shapes, times = cache.shapes, np.full((5, len(candidates)), np.inf)
    if job.patterns:
        coded = ~np.isin(candidates, list(cache.encoded.measured))
        times[PATTERNS, coded] = job.patterns.times(candidates[coded])
    if job.lines == 2 and job.neighbours > STRIPE and not shapes.has_ball[list(job.chosen)].any():
        boxes = ~shapes.has_ball[candidates]
        times[PREFIXES, boxes] = (
            (1 + 2 * shapes.depth[candidates[boxes]]) * (job.rows + 4 * STRIPE) * job.neighbours / STRIPE
        )
        times[PREFIXES] *= 1 + len(job.chosen) / min(len(candidates), BATCH)
    times[REFINING] = _refining_times(cache, job, candidates)
    times[PREFIXES:, indexed] = np.inf
    times[BITMAPS, indexed] = job.neighbours + 4 * job.rows + min(job.pairs / 40, job.rows * job.neighbours / 2000)
    apart = times.min(axis=0)
    shares = job.pairs * cache.candidates.pair_times(candidates) + job.rows * job.lines
    shared = ~indexed & (shares < apart) & (job.lines == 2 or job.lines * len(candidates) <= _MOST_COUNTERS)
    work = shares[shared].sum() + 3 * job.pairs + job.rows * (250 if job.patterns else 100)
    return np.where(shared & (work < apart[shared].sum()), PAIRS, times.argmin(axis=0)), int(work)


def _refining_times(cache: TableCache, job: Job, candidates: NDArray[np.intp]) -> Floats:
    shapes, tiles = cache.shapes, job.neighbours / TILE
    axes = shapes.depth[list(job.chosen)].sum() + shapes.depth[candidates]
    balls = shapes.has_ball[list(job.chosen)].sum() + shapes.has_ball[candidates]
    # Only tiles on the edge of a neighbourhood are opened, and in few dimensions the edge is a small part of it.
    opened = np.minimum(2 + 2 * job.pairs / job.rows / TILE, 4 * tiles ** (1 - 1 / (axes + balls / 2)))
    opened = np.minimum(opened, 8) if job.one_conflict else opened
    return 300_000 + job.neighbours * (60 + 5 * axes) + job.rows * (tiles / 8 + opened * (4 + axes / 2 + 4 * balls))
