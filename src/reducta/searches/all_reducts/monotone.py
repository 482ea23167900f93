"""Clauses for any monotone goal: the complements of the maximal sets that miss it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic

from reducta.granules.clauses import ClauseSource, Sets, sets
from reducta.granules.clauses.trail import State, Trail
from reducta.searches.all_reducts.budget import Budget
from reducta.searches.all_reducts.hitting_sets import HittingSets


class MonotoneClauses(ClauseSource, Generic[State]):
    """`add(state, attributes)` is a state with more attributes; `met` holds of all of them and survives any `add`."""

    def __init__(
        self, width: int, empty: State, add: Callable[[State, Sequence[int]], State], met: Callable[[State], bool]
    ) -> None:
        self.width, self._trail, self._add, self._met = width, Trail(empty, add), add, met

    def missed_by(self, attributes: Sequence[int]) -> Sets:
        state = self._trail.to(attributes)
        if self._met(state):
            return sets.no_sets(self.width)
        taken = set(attributes)
        _, clause = self._grow(state, [one for one in range(self.width) if one not in taken])
        return sets.set_of(clause, self.width)[None]

    def _grow(self, state: State, others: Sequence[int]) -> tuple[State, list[int]]:
        """Add all of `others` that leave the goal missed, and list the rest. All of them together would meet it."""
        if len(others) < 2:
            return state, list(others)
        left_out: list[int] = []
        for half in (others[: len(others) // 2], others[len(others) // 2 :]):
            known_to_meet = half[0] != others[0] and not left_out
            if not known_to_meet and not self._met(grown := self._add(state, half)):
                state = grown
            else:
                state, rest = self._grow(state, half)
                left_out += rest
        return state, left_out


def minimal_sets(width: int, met: Callable[[Sequence[int]], bool]) -> Iterator[list[int]]:
    """Lazily, every minimal subset of `range(width)` that passes a monotone test, which the whole range must pass."""
    source = MonotoneClauses[Sequence[int]](width, (), lambda state, more: (*state, *more), met)
    for batch in HittingSets(source).ascending(Budget.of_size(width)):
        yield from map(sets.members, batch)
