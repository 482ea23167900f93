"""Minimal hitting sets of any width: Murakami and Uno's MMCS, on bitsets and with a bound on cost.

A node has *chosen* attributes and *candidates* that it may still add. It picks the unhit clause with the fewest
candidates and has a child for each of them, its *branches*. Every chosen attribute must stay the only one to hit some
clause, its *critical* clauses. A *task* is those three sets, so a search can be stopped, shared out and resumed.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from reducta.granules.clauses.sets import (
    ALL,
    NONE,
    ONE,
    Bits,
    Sets,
    bit,
    lowest_bit,
    members,
    popcount,
    sizes,
    transposed,
    unpack,
)
from reducta.runtime.jit import inline, kernel
from reducta.runtime.threads import parallel_map, thread_count
from reducta.searches.all_reducts.budget import Budget

Integers = NDArray[np.int64]

_CHOSEN, _CANDIDATES, _BRANCHES = range(3)
_CLAUSES_WEIGHED = 64  # at each node. The smallest come first, so more would seldom give fewer branches.
_FIRST_STEPS, _MOST_STEPS = 20_000, 5_000_000


@inline
def _common(
    clauses: Sets, listed: Sets, level: int, holders: Sets, attribute: int, flip: np.uint64, part: int, bits: np.uint64
) -> np.uint64:
    """Those of `bits` that are in every listed clause that holds `attribute`, or with `flip` that does not."""
    for at in range(listed.shape[1]):
        word = listed[level, at] & (holders[attribute, at] ^ flip)
        while word:
            bits &= clauses[np.uintp(64 * at + lowest_bit(word)), part]
            if not bits:
                return NONE
            word &= word - ONE
    return bits


@inline
def _choose(unhit: Sets, once: Sets, level: int, holders: Sets, attribute: int) -> None:
    for at in range(unhit.shape[1]):
        hit = holders[attribute, at]
        once[level + 1, at] = once[level, at] & ~hit | unhit[level, at] & hit
        unhit[level + 1, at] = unhit[level, at] & ~hit


@inline
def _cheapest(costs: Integers, part: int, word: np.uint64, least: int) -> int:
    while word:
        least = min(least, costs[64 * part + lowest_bit(word)])
        word &= word - ONE
    return least


@inline
def _branching_clause(
    clauses: Sets,
    unhit: Sets,
    nodes: Sets,
    level: int,
    words: int,
    costs: Integers,
    left: int,
    bounded: bool,
    used: Bits,
) -> int:
    """The unhit clause with the fewest candidates; -1 if one has none, or disjoint ones cost more than is left."""
    best, fewest, weighed = -1, 1 << 30, 0
    for part in range(words):
        used[part] = NONE
    for at in range(unhit.shape[1]):
        word = unhit[level, at]
        while word:
            clause, size, shared = np.uintp(64 * at + lowest_bit(word)), 0, NONE
            for part in range(words):
                size += popcount(clauses[clause, part] & nodes[level, _CANDIDATES, part])
                shared |= clauses[clause, part] & used[part]
            if size == 0:
                return -1
            if size < fewest:
                best, fewest = 64 * at + lowest_bit(word), size
            if bounded and not shared:
                least = left + 1
                for part in range(words):
                    used[part] |= clauses[clause, part] & nodes[level, _CANDIDATES, part]
                    least = _cheapest(costs, part, clauses[clause, part] & nodes[level, _CANDIDATES, part], least)
                left -= least
                if left < 0:
                    return -1
            word &= word - ONE
        weighed += popcount(unhit[level, at])
        if weighed >= _CLAUSES_WEIGHED:
            break
    return best


@kernel
def _walk(
    clauses: Sets, holders: Sets, costs: Integers, most: int, tasks: Sets, steps: int, room: int, wide: bool | None
) -> tuple[Sets, Integers, Sets]:
    """Do tasks, the last first, for some steps. Returns about `room` sets at most, their tally, and the tasks left.

    The tally counts the sets that hold each attribute, then all sets. With no room, sets are only tallied.
    A task with no branches is a node not yet looked at. `wide` is None for sets of one word, which compiles apart.
    """
    words = 1 if wide is None else clauses.shape[1]
    width, pages = len(costs), holders.shape[1]
    levels = width + 2
    nodes, used = np.empty((levels, 3, words), np.uint64), np.empty(words, np.uint64)
    unhit, once = np.empty((levels, pages), np.uint64), np.empty((levels, pages), np.uint64)
    path, lefts = np.empty(levels, np.int64), np.empty(levels, np.int64)
    found, tally = np.empty((room + width + 1 if room else 0, words), np.uint64), np.zeros(width + 1, np.int64)
    cheapest, bounded, count, waiting = costs.min(), costs.sum() > most, 0, len(tasks)
    nobody = len(holders) - 1
    base = level = 0
    fresh, level = False, -1
    while fresh or (steps > 0 and (room == 0 or count < room)):
        if level < base:  # take up the next task
            if waiting == 0:
                break
            waiting, level, lefts[0] = waiting - 1, 0, most
            for at in range(pages):
                unhit[0, at], once[0, at] = ALL if 64 * at + 64 <= len(clauses) else bit(len(clauses)) - ONE, NONE
            for part in range(words):
                word = tasks[waiting, _CHOSEN, part]
                while word:
                    path[level] = 64 * part + lowest_bit(word)
                    _choose(unhit, once, level, holders, path[level])
                    lefts[level + 1] = lefts[level] - costs[path[level]]
                    level, word = level + 1, word & (word - ONE)
            base, fresh = level, True
            for part in range(words):
                for role in range(3):
                    nodes[level, role, part] = tasks[waiting, role, part]
                fresh &= tasks[waiting, _BRANCHES, part] == NONE
            if lefts[level] < 0:
                level, fresh = -1, False
                continue

        if fresh:
            fresh, steps = False, steps - 20 - pages - level
            for part in range(words):
                free = nodes[level, _CANDIDATES, part]
                for depth in range(level - 1, -1, -1):  # an attribute in all of one's critical clauses would oust it
                    free &= ~_common(clauses, once, level, holders, path[depth], NONE, part, free)
                    if not free:
                        break
                word = _common(clauses, unhit, level, holders, nobody, ALL, part, free) if free else NONE
                nodes[level, _CANDIDATES, part], before = free & ~word, count
                while word:  # each of these completes a hitting set
                    last = 64 * part + lowest_bit(word)
                    word &= word - ONE
                    if costs[last] <= lefts[level]:
                        if room:
                            for other in range(words):
                                found[count, other] = nodes[level, _CHOSEN, other]
                            found[count, part] |= bit(last)
                        tally[last] += 1
                        count += 1
                for depth in range(level if count > before else 0):
                    tally[path[depth]] += count - before
            clause = -1
            if lefts[level] >= 2 * cheapest:
                clause = _branching_clause(clauses, unhit, nodes, level, words, costs, lefts[level], bounded, used)
            if clause < 0:
                level -= 1
                continue
            for part in range(words):
                nodes[level, _BRANCHES, part] = nodes[level, _CANDIDATES, part] & clauses[clause, part]
                nodes[level, _CANDIDATES, part] &= ~clauses[clause, part]

        attribute = -1
        for part in range(words):
            if nodes[level, _BRANCHES, part]:
                attribute = 64 * part + lowest_bit(nodes[level, _BRANCHES, part])
                break
        if attribute < 0:
            level -= 1
            continue
        left, steps = lefts[level] - costs[attribute], steps - 10
        fresh = left >= 2 * cheapest
        for part in range(words if cheapest <= left < 2 * cheapest else 0):  # one more at most: see if any would do
            if _common(clauses, unhit, level, holders, attribute, ALL, part, nodes[level, _CANDIDATES, part]):
                fresh = True
                break
        if fresh:
            for part in range(words):
                nodes[level + 1, _CHOSEN, part] = nodes[level, _CHOSEN, part]
                nodes[level + 1, _CANDIDATES, part] = nodes[level, _CANDIDATES, part]
            nodes[level + 1, _CHOSEN, attribute >> 6] |= bit(attribute)
            _choose(unhit, once, level, holders, attribute)
            path[level], lefts[level + 1] = attribute, left
        nodes[level, _BRANCHES, attribute >> 6] &= ~bit(attribute)
        nodes[level, _CANDIDATES, attribute >> 6] |= bit(attribute)  # later branches may add it; earlier ones may not
        level += fresh

    tally[width] = count
    return found[: count if room else 0], tally, np.concatenate((tasks[:waiting], nodes[base : max(level + 1, base)]))


class Tree:
    """The search tree of some clauses, which should come smallest first."""

    def __init__(self, clauses: Sets) -> None:
        self.clauses = clauses
        holders = transposed(clauses)
        self._holders = np.concatenate([holders, np.zeros_like(holders[:1])])  # and an attribute in no clause

    def _unhit_by(self, chosen: list[int]) -> bool:
        return int(np.bitwise_count(np.bitwise_or.reduce(self._holders[chosen], axis=0)).sum()) < len(self.clauses)

    def _is_minimal(self, chosen: list[int]) -> bool:
        holders = self._holders[chosen]
        twice = np.bitwise_or.reduce(np.bitwise_or.accumulate(holders)[:-1] & holders[1:], axis=0)
        return bool((holders & ~twice).any(axis=1).all())

    def walk(self, chosen: Bits, candidates: Bits, budget: Budget, room: int = 0) -> Iterator[tuple[Sets, Integers]]:
        """The minimal hitting sets that add only `candidates` to `chosen`, in no order, as batches with their tallies.

        A batch has about `room` sets at most, or may be empty. With no room there are only tallies.
        """
        if not self._unhit_by(attributes := members(chosen)):
            if self._is_minimal(attributes) and budget.costs[attributes].sum() <= budget.most:
                yield chosen[None], np.append(unpack(chosen, len(budget.costs)), 1)
            return
        tasks, steps = np.array([[chosen, candidates, np.zeros_like(chosen)]]), _FIRST_STEPS
        while len(tasks):
            budget.check_time()
            work = partial(self._work, budget, steps, room)
            shares = [tasks[at :: thread_count()].copy() for at in range(min(thread_count(), len(tasks)))]
            results = parallel_map(work, shares)
            yield from ((found, tally) for found, tally, _ in results)
            tasks = np.concatenate([left for *_, left in results])
            tasks = tasks[tasks[:, _BRANCHES].any(axis=1)]
            # The deepest go first, or the list would grow with the tree.
            tasks = tasks[np.argsort(sizes(tasks[:, _CHOSEN]), kind="stable")]
            steps = min(4 * steps, _MOST_STEPS)

    def _work(self, budget: Budget, steps: int, room: int, tasks: Sets) -> tuple[Sets, Integers, Sets]:
        wide = self.clauses.shape[1] > 1 or None
        return _walk(self.clauses, self._holders, budget.costs, budget.most, tasks, steps, room, wide)
