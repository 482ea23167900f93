"""Tell attributes that help from attributes that were lucky, by class counts alone.

That makes it the same on every engine, so it steers the exact search's look-ahead. It sees little once granules are
small, so it may only add to what the held-out test keeps. It stands in for that test at sites, whose cells cannot
be brought together.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate

from reducta.granules import Granules
from reducta.measures import ENTROPY, FREEDOM
from reducta.measures.builtin import LeaveOneOut
from reducta.runtime.progress import report
from reducta.search.pruning import leave_one_out

_FALSE_ALARMS = 0.05
# How much to doubt a row's few neighbours depends on how noisy the labels are, so each set gets the best of these.
_PSEUDO_COUNTS = (1 / 32, 1 / 8, 1 / 2, 2.0, 8.0, 32.0)
# On a similarity, any attribute leaves a few rows alone, and little doubt would reward it for hiding an odd one.
_LEAST_PSEUDO_COUNT_ON_A_SIMILARITY = 2
# The look-ahead's budget, in rows visited. An equivalence may always try the pairs of its best 64 candidates.
_BUDGET = 1 << 28
_ALWAYS_PAIRED = 64
_COST_OF_A_CANDIDATE = 1000
_PAIRS_OF_ROWS_PER_VISIT = 128


def _with_one(granules: Granules, attribute: int) -> Granules:
    return granules.refine([attribute])


class Chance:
    """Judges sets of attributes of one table with a decision."""

    def __init__(self, root: Granules, blind: Callable[[], Granules], classes: int) -> None:
        """`blind` gives the same rows without their decision, which most searches never need."""
        self._root, self._blind = root, blind
        fewest = 0 if root.is_equivalence else _LEAST_PSEUDO_COUNT_ON_A_SIMILARITY
        self._held_out = [
            (LeaveOneOut(max(classes, 2), count, blind=False), LeaveOneOut(max(classes, 2), count, blind=True))
            for count in _PSEUDO_COUNTS
            if count >= fewest
        ]
        self._total_of_a_nat = ENTROPY.scale(root.rows) / root.rows / math.log(2)
        self._luck = math.log(max(root.width, 1) / _FALSE_ALARMS)
        # The best of many useless attributes improves the held-out loss by less than this, 19 times in 20.
        self._penalty = round(self._luck * self._total_of_a_nat)

    def _cost(self, granules: Granules, blind: Granules) -> int:
        """The loss of predicting each row from the others, less a constant, plus a penalty for each attribute."""
        loss = min(granules.total(excess) - blind.total(support) for excess, support in self._held_out)
        return loss + self._penalty * len(granules.attributes)

    def cost(self, granules: Granules) -> int:
        return self._cost(granules, self._blind().refine(granules.attributes))

    def helpful(self, keep: Sequence[int], attributes: Sequence[int]) -> list[int]:
        """The picks up to the lowest cost, less those that the others make unhelpful, the least useful first."""
        base, blind = self._root.refine(keep), self._blind().refine(keep)
        along = zip(*(accumulate(attributes, _with_one, initial=start) for start in (base, blind)), strict=True)
        current, count = min((self._cost(*both), count) for count, both in enumerate(along))
        kept = list(attributes[:count])
        while kept:
            others = zip(leave_one_out(base, kept[::-1]), leave_one_out(blind, kept[::-1]), strict=True)
            costs = {one: self._cost(rest, blind_rest) for (one, rest), (_, blind_rest) in others}
            weakest = min(costs, key=costs.__getitem__)
            if costs[weakest] > current:
                break
            kept.remove(weakest)
            current = costs[weakest]
        return kept

    def paired_candidates(self, candidates: int) -> int:
        """Of how many candidates the look-ahead can afford to try all pairs."""
        rows, equivalence = self._root.rows, self._root.is_equivalence
        visits = _COST_OF_A_CANDIDATE + (rows if equivalence else rows * rows // _PAIRS_OF_ROWS_PER_VISIT)
        if candidates * (candidates - 1) // 2 * visits <= _BUDGET:
            return candidates
        return min(candidates, _ALWAYS_PAIRED, candidates if equivalence else math.isqrt(2 * _BUDGET // visits))

    def looks_lucky(self, before: Granules, after: Granules, entropy_before: int, entropy_after: int) -> bool:
        """Whether a pick gained no more than the best of many useless ones would, with enough left for a pair to gain.

        A useless attribute's gain in nats is half a chi-squared variable; this is Laurent and Massart's bound on it.
        """
        if entropy_before <= 2 * self._penalty:
            return False
        free_before, free_after = (one.total(FREEDOM) * one.rows / FREEDOM.scale(one.rows) for one in (before, after))
        # A pair at least quadruples the proportions to fit, and each new one costs about a nat on held-out rows.
        if entropy_before <= 2 * self._penalty + 3 * free_before * self._total_of_a_nat:
            return False
        freedom = max(free_after - free_before, 1.0)
        gain = (entropy_before - entropy_after) / self._total_of_a_nat
        return gain < freedom / 2 + math.sqrt(freedom * self._luck) + self._luck

    def best_pair(self, granules: Granules, candidates: Sequence[int]) -> tuple[int, int] | None:
        """The two candidates that together leave the least entropy, if they help on held-out rows."""
        best, lowest = (candidates[0], candidates[1]), math.inf
        slack = ENTROPY.slack(granules.rows)
        for at, first in enumerate(candidates[:-1]):
            report(f"No column helps alone: trying pairs, {at + 1:,} of {len(candidates) - 1:,}")
            totals = granules.refine([first]).totals(candidates[at + 1 :], ENTROPY)
            if totals.min() < lowest - slack:
                lowest = int(totals.min())
                best = first, candidates[at + 1 + int((totals <= lowest + slack).argmax())]
        return best if self.cost(granules.refine(best)) < self.cost(granules) else None
