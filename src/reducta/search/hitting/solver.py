"""The minimal sets that hit every clause of a source, by whichever way costs least."""

import math
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.clauses import ClauseSource, Sets, absorb, sets
from reducta.granules.clauses.absorption import extended
from reducta.granules.clauses.sets import as_number, from_number, members
from reducta.runtime.progress import report
from reducta.search.hitting.budget import Budget
from reducta.search.hitting.narrow import NarrowSolver
from reducta.search.hitting.tree import Tree

Integers = NDArray[np.int64]

_AT_ONCE = 0.02  # seconds for all clauses, below which it cannot pay to be lazy
_PATIENCE = 0.3  # the share of that time to spend lazily first


class Pace(NamedTuple):
    """How work is cut up. No answer depends on it."""

    lattice: bool = True
    """Whether sets may be read off a lattice where that is quicker than the tree."""
    first_steps: int = 20_000
    smallest_window: int = 8
    lazy_window: int = 256
    first_window: int = 1 << 12
    largest_window: int = 1 << 19


class _ClausesCompleteError(Exception):
    """Ends a lazy search, which has just found it cheaper to fetch all clauses."""


class HittingSets:
    """The minimal hitting sets of the clauses that `keep` does not hit. They never hold an attribute of `keep`.

    While only some clauses are known, each set is checked with the source, and one that fails brings in more.
    """

    def __init__(
        self, source: ClauseSource, keep: Sequence[int] = (), seconds_left: float = math.inf, pace: Pace = Pace()
    ) -> None:
        self._pace = pace
        self.source, self.keep, self.width = source, list(keep), source.width
        self._kept = sets.set_of(keep, self.width)
        self._passed: set[int] = set()
        self._lazy_seconds = 0.0
        self.complete = source.seconds <= min(_AT_ONCE, max(seconds_left, 0))
        self._know(source.all() if self.complete else source.sample())

    def _know(self, clauses: Sets) -> None:
        self._clauses = sets.missing(clauses, self._kept) if self.keep else clauses
        vars(self).pop("_tree", None)

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self._clauses, self._pace.first_steps)

    @cached_property
    def _narrow(self) -> NarrowSolver | None:
        return NarrowSolver.if_quicker(self._clauses) if self._pace.lattice else None

    @property
    def reads_every_set(self) -> bool:
        """Whether a low budget saves little, so that the cheapest set is best found in one pass."""
        return self.complete and self._narrow is not None

    def clauses(self) -> Sets:
        """All clauses, absorbed. Those known are all of them once each of their minimal hitting sets has passed."""
        if not self.complete:
            for _ in self._lazily(Budget.of_size(self.width)):
                pass
        return self._clauses if self.complete else absorb(self._clauses)

    def ascending(self, budget: Budget, few_wanted: bool = False) -> Iterator[Sets]:
        """The sets within budget, in batches, ordered as the numbers that their bits spell."""
        last = -1
        if not self.complete:
            for batch in self._lazily(budget, self._pace.smallest_window if few_wanted else None):
                last = as_number(batch[-1])
                yield batch
        if self.complete:
            room = self._pace.smallest_window if few_wanted else self._pace.first_window
            for batch in self._narrow.ascending(budget) if self._narrow else self._windows(budget, room):
                if last >= 0:
                    batch = batch[bisect_right(batch, last, key=as_number) :]
                if len(batch):
                    yield batch

    def tally(self, budget: Budget, by_attribute: bool = True) -> Integers:
        """How many of the sets within budget hold each attribute, if that is wanted, and last how many there are."""
        total = np.zeros(self.width + 1, np.int64)
        if not self.complete:
            for batch in self._lazily(budget):
                total += np.append(sets.unpack(batch, self.width).sum(axis=0), len(batch))
            if not self.complete:
                return total
        if self._narrow:
            return self._narrow.tally(budget, by_attribute)
        total[:] = 0
        everything = from_number((1 << self.width) - 1, self.width)
        for _, tally in self._tree.walk(np.zeros_like(everything), everything, budget):
            total += tally
            report(f"Counting reducts: {total[-1]:,} so far")
        return total

    def _lazily(self, budget: Budget, room: int | None = None) -> Iterator[Sets]:
        """As `ascending`, but it stops early if it has fetched all clauses instead."""
        try:
            for count, batch in enumerate(self._windows(budget, room or self._pace.lazy_window), 1):
                yield batch
                report(f"Checking reducts: {count:,} so far, from {len(self._clauses):,} clauses")
        except _ClausesCompleteError:
            return

    def _windows(self, budget: Budget, room: int) -> Iterator[Sets]:
        """A window is the sets that add to `chosen` only attributes below `top`. One too full to sort is split.

        Checking in ascending order loses no set to clauses that are not known yet: a set that seems not to be minimal
        holds a smaller hitting set, which came earlier, so it either passed or brought in a clause that it misses.
        """
        stack: list[Iterator[tuple[int, int]]] = [iter([(0, self.width)])]
        last = -1
        while stack:
            chosen, top = next(stack[-1], (0, -1))
            if top < 0:
                stack.pop()
                continue
            while (found := self._collect(chosen, top, budget, room)) is not None:
                found = found[bisect_right(found, last, key=as_number) :] if last >= 0 else found
                if self.complete:
                    room = min(room + len(found), self._pace.largest_window)
                    yield found
                    break
                known = self._clauses
                for one in self._passing(found, budget):
                    last = as_number(one)
                    yield one[None]
                if self._clauses is known:
                    break
            else:
                stack.append(self._split(chosen, top))

    def _split(self, chosen: int, top: int) -> Iterator[tuple[int, int]]:
        """The windows within one, by the highest attribute added. Below the first, some clause could not be hit."""
        unhit = sets.missing(self._clauses, from_number(chosen, self.width))
        lowest = int(sets.unpack(unhit, self.width).argmax(axis=1).max())
        return ((chosen | 1 << attribute, attribute) for attribute in range(lowest, top))

    def _collect(self, chosen: int, top: int, budget: Budget, room: int) -> Sets | None:
        """The sets of a window that hit the known clauses, in order; None if they are more than `room`."""
        batches, count, start = [sets.no_sets(self.width)], 0, time.perf_counter()
        window = from_number(chosen, self.width), from_number((1 << top) - 1, self.width)
        for found, _ in self._tree.walk(*window, budget, room + 1):
            start = self._charge(start, budget)
            count += len(found)
            if count > room:
                return None
            batches += [found] * bool(len(found))
        return sets.ascending(np.concatenate(batches))

    def _passing(self, proposed: Sets, budget: Budget) -> Iterator[sets.Bits]:
        """The proposed sets that meet the goal, up to the first that does not. Those after it only bring clauses."""
        learned = sets.no_sets(self.width)
        for one in proposed:
            number, attributes = as_number(one), members(one)
            if budget.costs[attributes].sum() > budget.most or len(sets.missing(learned, one)):
                continue
            if number not in self._passed:
                budget.check_time()
                start = time.perf_counter()
                missed = self.source.missed_by([*self.keep, *attributes])
                self._charge(start, budget)
                if len(missed):
                    learned = np.concatenate([learned, missed])
                    continue
            if len(learned):
                self._passed.add(number)
                break
            self._passed.discard(number)
            yield one
        if len(learned):
            self._know(extended(self._clauses, learned))

    def _charge(self, start: float, budget: Budget) -> float:
        """Count the time since `start` against being lazy, and give that up once fetching all clauses is cheaper."""
        now = time.perf_counter()
        self._lazy_seconds += now - start
        if not self.complete and self.source.seconds < min(self._lazy_seconds / _PATIENCE, budget.seconds_left / 2):
            self._know(self.source.all())
            self.complete = True
            raise _ClausesCompleteError
        return now
