"""From a user's arguments to a goal and its clauses, and from sets of bits back to names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from reducta.errors import ReductaError
from reducta.granules.clauses import ClauseSource, Sets, sets
from reducta.measures import Measure
from reducta.options import Names, require_count
from reducta.reduction.goals import goal_of
from reducta.search.goal import Goal
from reducta.search.hitting.budget import Budget
from reducta.search.hitting.monotone import MonotoneClauses
from reducta.table import Table

_NAMED_AT_ONCE = 4096


@dataclass(frozen=True)
class ReductProblem:
    table: Table
    goal: Goal
    keep: list[int]

    @classmethod
    def of(cls, table: Table, measure: str | Measure | None, epsilon: float, keep: Names) -> "ReductProblem":
        goal = goal_of(table, measure, epsilon, all_reducts=True)
        problem = cls(table, goal, table.indices(keep))
        if not goal.is_monotone:
            raise ReductaError(
                f"With tolerated missing values, intervals or a radius, {goal.measure} can rise as attributes are "
                "added, so its reducts have no clauses. Use the measure 'granularity', 'positive' or 'upper'."
            )
        return problem

    @cached_property
    def source(self) -> ClauseSource:
        source = None if self.goal.epsilon else self.goal.root.clause_source(self.goal.measure)
        return source or MonotoneClauses(self.goal)

    def budget(self, max_size: int | None) -> Budget:
        if max_size is None:
            return Budget.of_size(self.goal.root.width)
        require_count("max_size", max_size)
        return Budget.of_size(self.goal.root.width, int(max_size) - len(self.keep))

    def named(self, family: Sets, with_kept: bool = False) -> Iterator[tuple[str, ...]]:
        names = np.array(self.table.attributes, object)
        for first in range(0, len(family), _NAMED_AT_ONCE):
            some = family[first : first + _NAMED_AT_ONCE] | sets.set_of(self.keep if with_kept else (), len(names))
            sizes = sets.sizes(some).tolist()
            flat = iter(names[sets.flat_members(some, sum(sizes))].tolist())
            yield from [tuple(islice(flat, size)) for size in sizes]
