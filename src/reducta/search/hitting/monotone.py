"""Clauses for any monotone goal: the complements of the maximal sets that miss it."""

from collections.abc import Sequence

from reducta.granules import Granules
from reducta.granules.clauses import ClauseSource, Sets, sets
from reducta.granules.clauses.trail import Trail
from reducta.search.goal import Goal

_FEW = 3
_CELLS_AT_ONCE = 200_000  # that cost no more to score than a few calls cost to make


def completing(goal: Goal, granules: Granules, candidates: Sequence[int]) -> list[int]:
    """The candidates of which any one would meet the goal."""
    totals = granules.totals(candidates, goal.measure).tolist() if candidates else []
    near = [one for one, total in zip(candidates, totals, strict=True) if total <= goal.bound]
    rounded = goal.measure.logarithmic and goal.full_total and not goal.epsilon  # a total alone then proves nothing
    return [one for one in near if not rounded or goal.met(granules.refine([one]))]


class MonotoneClauses(ClauseSource):
    def __init__(self, goal: Goal) -> None:
        self.width, self._goal = goal.root.width, goal
        self._trail = Trail(goal.root, lambda granules, more: granules.refine(more))

    def missed_by(self, attributes: Sequence[int]) -> Sets:
        granules = self._trail.to(attributes)
        if self._goal.met(granules):
            return sets.no_sets(self.width)
        taken = set(attributes)
        _, clause = self._grow(granules, [one for one in range(self.width) if one not in taken])
        return sets.set_of(clause, self.width)[None]

    def _grow(self, granules: Granules, others: Sequence[int]) -> tuple[Granules, list[int]]:
        """Add all of `others` that leave the goal missed, and list the rest. All of them together would meet it."""
        if len(others) < 2:
            return granules, list(others)
        at_once = granules.is_equivalence and _FEW < len(others) <= _CELLS_AT_ONCE / granules.rows
        if at_once and (enough := completing(self._goal, granules, others)):
            granules, rest = self._try(granules, sorted(set(others).difference(enough)))
            return granules, enough + rest
        first, second = others[: len(others) // 2], others[len(others) // 2 :]
        granules, left_out = self._try(granules, first)
        granules, rest = (self._try if left_out else self._grow)(granules, second)
        return granules, left_out + rest

    def _try(self, granules: Granules, others: Sequence[int]) -> tuple[Granules, list[int]]:
        """As `_grow`, where they may all fit."""
        grown = granules.refine(others)
        return self._grow(granules, others) if self._goal.met(grown) else (grown, [])
