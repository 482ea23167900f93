"""Minimal hitting sets read off a lattice, where the clauses leave few attributes open."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from reducta.granules.clauses import Sets, lattice, sets
from reducta.granules.clauses.sets import ONE, Bits, bit
from reducta.runtime.bits import lowest_bit
from reducta.runtime.jit import kernel
from reducta.runtime.progress import report
from reducta.search.hitting.budget import Budget

Integers = NDArray[np.int64]


@kernel
def _renumbered(family: Sets, places: Integers, base: Bits) -> Sets:
    """Each set with every attribute a replaced by `places[a]`, and with `base` added."""
    moved = np.empty((len(family), len(base)), np.uint64)
    for row in range(len(family)):
        for part in range(len(base)):
            moved[row, part] = base[part]
        for part in range(family.shape[1]):
            word = family[row, part]
            while word:
                place = places[64 * part + lowest_bit(word)]
                moved[row, place >> 6] |= bit(place)
                word &= word - ONE
    return moved


class NarrowSolver:
    """The core is in every set and attributes outside all clauses in none, so only the *open* ones need a bit."""

    def __init__(self, clauses: Sets, core: Bits, open_attributes: Integers) -> None:
        self._core, self._open = core, open_attributes
        places = np.zeros(64 * len(core), np.int64)
        places[open_attributes] = np.arange(len(open_attributes))
        self._lattice = lattice.Lattice(_renumbered(clauses, places, np.zeros(1, np.uint64)).ravel(), len(self._open))
        self._lattice.turn_into_hitting_sets()

    @classmethod
    def if_quicker(cls, clauses: Sets) -> "NarrowSolver | None":
        """A solver for these absorbed clauses, unless they are so few that a tree would be done sooner."""
        alone = sets.sizes(clauses) == 1
        core, others = np.bitwise_or.reduce(clauses[alone], axis=0), clauses[~alone]
        attributes = sets.members(np.bitwise_or.reduce(others, axis=0))
        if len(attributes) > lattice.WIDEST or 1 << len(attributes) > max(16 * len(others) ** 2, 1 << 20):
            return None
        return cls(others, core, np.array(attributes, np.int64))

    def _batches(self, budget: Budget) -> Iterator[Bits]:
        costs, paid = np.zeros(64, np.int64), int(budget.costs[sets.members(self._core)].sum())
        costs[: len(self._open)] = budget.costs[self._open]
        return self._lattice.minimal(costs, iter(lambda: budget.most - paid, None))

    def ascending(self, budget: Budget) -> Iterator[Sets]:
        return (_renumbered(batch[:, None], self._open, self._core) for batch in self._batches(budget))

    def tally(self, budget: Budget, by_attribute: bool) -> Integers:
        total = np.zeros(len(budget.costs) + 1, np.int64)
        for batch in self._batches(budget):
            total[-1] += len(batch)
            for at, attribute in enumerate(self._open if by_attribute else ()):
                total[attribute] += np.count_nonzero(batch & np.uint64(1 << at))
            report(f"Counting reducts: {total[-1]:,} so far")
        total[sets.members(self._core)] = total[-1]
        return total
