"""Ever cheaper reducts without proof, to have a good one at hand when the time runs out."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from reducta.measures import ENTROPY
from reducta.search.goal import Goal
from reducta.search.greedy import Search
from reducta.search.pruning import needed


def improving_reducts(goal: Goal, keep: Sequence[int], costs: NDArray[np.int64]) -> Iterator[list[int]]:
    """The greedy reduct, less `keep`; then, without end, the best so far after each try at a cheaper one.

    A try drops a few attributes at random, adds those that gain most for their cost, and prunes the dearest first.
    """
    rank, base = ENTROPY if goal.root.has_entropy else goal.measure, goal.root.refine(keep)
    best, rng = Search(goal, rank, keep).forward(), np.random.default_rng(0)
    prices = np.maximum(costs, 0.5)
    while True:
        yield best
        shuffled, count = rng.permutation(best).tolist(), rng.integers(1, max(len(best) // 2, 2) + 1)
        granules, barred = base.refine(shuffled[count:]), shuffled[:count]
        while not goal.met(granules):
            outside = np.setdiff1d(np.arange(base.width), granules.attributes)
            gains = np.maximum(granules.total(rank) - granules.totals(outside.tolist(), rank), 0) + 0.5
            gains[np.isin(outside, barred)] = 0  # at the first pick only, or the try would undo itself
            granules, barred = granules.refine([int(outside[np.argmax(gains / prices[outside])])]), []
        newest_first = granules.attributes[len(keep) :][::-1]
        tried = needed(goal.met, base, sorted(newest_first, key=costs.item))
        if costs[tried].sum() <= costs[best].sum():
            best = tried
