"""Minimal hitting sets of any width: Murakami and Uno's MMCS, on bitsets and with a bound on cost.

A node has *chosen* attributes and *candidates* that it may still add. It picks the unhit clause with the fewest
candidates and has a child for each of them, its *branches*. Every chosen attribute must stay the only one to hit some
clauses, its *critical* ones. A *task* is a node's three sets, so a search can be stopped, shared out and resumed.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reducta.granules.clauses.sets import Bits, Sets, members, sizes, transposed, unpack
from reducta.runtime.threads import parallel_map, thread_count
from reducta.search.hitting.budget import Budget
from reducta.search.hitting.descent import BRANCHES, CHOSEN, Integers, descend

_MOST_STEPS = 5_000_000


class Tree:
    """The search tree of some clauses, which should come smallest first."""

    def __init__(self, clauses: Sets, first_steps: int) -> None:
        self._clauses, self._first_steps = clauses, first_steps
        holders = transposed(clauses)
        self._holders = np.concatenate([holders, np.zeros_like(holders[:1])])  # and an attribute in no clause

    def _hits_all(self, chosen: list[int]) -> bool:
        return np.bitwise_count(np.bitwise_or.reduce(self._holders[chosen], axis=0)).sum() == len(self._clauses)

    def _is_minimal(self, chosen: list[int]) -> bool:
        holders = self._holders[chosen]
        twice = np.bitwise_or.reduce(np.bitwise_or.accumulate(holders)[:-1] & holders[1:], axis=0)
        return bool((holders & ~twice).any(axis=1).all())

    def walk(self, chosen: Bits, candidates: Bits, budget: Budget, room: int = 0) -> Iterator[tuple[Sets, Integers]]:
        """The minimal hitting sets that add only `candidates` to `chosen`, in no order, as batches with their tallies.

        A batch has about `room` sets at most, or may be empty. With no room there are only tallies.
        """
        if self._hits_all(attributes := members(chosen)):
            if self._is_minimal(attributes) and budget.costs[attributes].sum() <= budget.most:
                yield chosen[None], np.append(unpack(chosen, len(budget.costs)), 1)
            return
        tasks, steps = np.array([[chosen, candidates, np.zeros_like(chosen)]]), self._first_steps
        while len(tasks):
            budget.check_time()
            shares = [tasks[at :: thread_count()] for at in range(min(thread_count(), len(tasks)))]
            results = parallel_map(partial(self._work, budget, steps, room), shares)
            yield from ((found, tally) for found, tally, _ in results)
            tasks = np.concatenate([left for *_, left in results])
            tasks = tasks[tasks[:, BRANCHES].any(axis=1)]
            # The deepest go first, or the list would grow with the tree.
            tasks = tasks[np.argsort(sizes(tasks[:, CHOSEN]), kind="stable")]
            steps = min(4 * steps, _MOST_STEPS)

    def _work(self, budget: Budget, steps: int, room: int, tasks: Sets) -> tuple[Sets, Integers, Sets]:
        width, words = len(budget.costs), self._clauses.shape[1]
        found, tally = np.empty((room and room + width, words), np.uint64), np.zeros(width + 1, np.int64)
        arguments = budget.costs, budget.most, tasks.copy(), steps, found, tally, words > 1 or None
        left = descend(self._clauses, self._holders, *arguments)
        return found[: tally[-1]], tally, left
