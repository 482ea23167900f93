"""From a user's arguments to a goal and its clauses, and from sets of bits back to names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from reducta.encoding import Encoded
from reducta.errors import ReductaError
from reducta.granules.clauses import ClauseSource, PairClauses, Sets, sets
from reducta.options import Names, require_count
from reducta.search.goal import Goal
from reducta.search.hitting.budget import Budget
from reducta.search.hitting.monotone import MonotoneClauses
from reducta.table import Table

_NAMED_AT_ONCE = 4096


def fixed_goal(table: Table, measure: str | None, epsilon: float) -> Goal:
    if isinstance(epsilon, str) and epsilon == "auto":
        raise ReductaError(
            "epsilon='auto' only tells a greedy search when to stop. Give a number, such as the epsilon that it chose."
        )
    return Goal.of(table, measure, epsilon)


@dataclass(frozen=True)
class Question:
    table: Table
    goal: Goal
    keep: list[int]

    @classmethod
    def of(cls, table: Table, measure: str | None, epsilon: float, keep: Names) -> "Question":
        goal = fixed_goal(table, measure, epsilon)
        question = cls(table, goal, table.indices(keep))
        if not goal.is_monotone:
            raise ReductaError(
                "On a table with tolerated gaps, intervals or a radius, entropy can rise as attributes are added, so "
                "its reducts have no clauses. Use the measure 'granularity', 'positive' or 'upper'."
            )
        return question

    @cached_property
    def source(self) -> ClauseSource:
        goal, root = self.goal, self.goal.root
        if goal.epsilon == 0:
            if hasattr(root, "clause_source"):
                if (source := root.clause_source(goal.measure)) is not None:
                    return source
            elif isinstance(encoded := getattr(root, "encoded", None), Encoded):
                return PairClauses(encoded, root, goal.measure)
        return MonotoneClauses(goal)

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
