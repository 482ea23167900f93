"""The kernel that walks a `Tree`, depth first. Its stack has one level for each chosen attribute."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.clauses.sets import ALL, NONE, ONE, Bits, Sets, bit
from reducta.runtime.bits import count_bits, lowest_bit
from reducta.runtime.jit import inline, kernel

Integers = NDArray[np.int64]

CHOSEN, CANDIDATES, BRANCHES = range(3)
_CLAUSES_WEIGHED = 64  # at each node. The smallest come first, so more would seldom give fewer branches.


class _Walk(NamedTuple):
    clauses: Sets
    holders: Sets
    """For each attribute, the clauses that hold it. The last line is empty."""
    costs: Integers
    words: int
    nodes: Sets
    """This and the next four have a line for each level."""
    path: Integers
    """The attribute that leads to the next level."""
    left: Integers
    """Of the budget."""
    unhit: Sets
    once: Sets
    """The clauses that exactly one chosen attribute hits."""
    scratch: Bits


@inline
def _common(walk: _Walk, listed: Sets, level: int, attribute: int, flip: np.uint64) -> bool:
    """Whether any candidates are in every listed clause that holds `attribute`, or with `flip` that does not.

    If so, they are left in the scratch set.
    """
    clauses, common, holders = walk.clauses, walk.scratch, walk.holders
    first = walk.nodes[level, CANDIDATES, 0]  # stays in a register
    for part in range(1, walk.words):
        common[np.uintp(part)] = walk.nodes[level, CANDIDATES, np.uintp(part)]
    for at in range(listed.shape[1]):
        word = listed[level, at] & (holders[attribute, at] ^ flip)
        while word:
            clause = np.uintp(64 * at + lowest_bit(word))
            first = some = first & clauses[clause, 0]
            for part in range(1, walk.words):
                common[np.uintp(part)] &= clauses[clause, np.uintp(part)]
                some |= common[np.uintp(part)]
            if not some:
                return False
            word &= word - ONE
    common[0] = first
    return True


@inline
def _choose(walk: _Walk, level: int, attribute: int) -> None:
    """Fill in the next level, but for its node."""
    unhit, once = walk.unhit, walk.once
    walk.path[level], walk.left[level + 1] = attribute, walk.left[level] - walk.costs[attribute]
    for at in range(unhit.shape[1]):
        hit = walk.holders[attribute, at]
        once[level + 1, at] = once[level, at] & ~hit | unhit[level, at] & hit
        unhit[level + 1, at] = unhit[level, at] & ~hit


@inline
def _take_up(walk: _Walk, tasks: Sets, task: int) -> int:
    """Rebuild the stack for a task, and return its level."""
    level = 0
    for part in range(walk.words):
        word = tasks[task, CHOSEN, part]
        while word:
            _choose(walk, level, 64 * part + lowest_bit(word))
            level, word = level + 1, word & (word - ONE)
    for role in range(3):
        for part in range(walk.words):
            walk.nodes[level, role, part] = tasks[task, role, part]
    return level


@inline
def _first(walk: _Walk, level: int, role: int) -> int:
    for part in range(walk.words):
        if walk.nodes[level, role, part]:
            return 64 * part + lowest_bit(walk.nodes[level, role, part])
    return -1


@inline
def _drop_scratch(walk: _Walk, level: int) -> None:
    for part in range(walk.words):
        walk.nodes[level, CANDIDATES, part] &= ~walk.scratch[part]


@inline
def _complete(walk: _Walk, level: int, found: Sets, tally: Integers) -> None:
    """Record the hitting sets that one more attribute completes, and drop those attributes from the candidates."""
    if not _common(walk, walk.unhit, level, len(walk.holders) - 1, ALL):
        return
    before = count = tally[-1]
    for part in range(walk.words):
        word = walk.scratch[part]
        while word:
            last, word = 64 * part + lowest_bit(word), word & (word - ONE)
            if walk.costs[last] <= walk.left[level]:
                if len(found):
                    for other in range(walk.words):
                        found[count, other] = walk.nodes[level, CHOSEN, other]
                    found[count, part] |= bit(last)
                tally[last] += 1
                count += 1
    for depth in range(level):
        tally[walk.path[depth]] += count - before
    tally[-1] = count
    _drop_scratch(walk, level)


@inline
def _cheapest(walk: _Walk, level: int, clause: int, floor: int) -> int:
    """The lowest cost of a clause's candidates, which go into the scratch set. No cost is below `floor`."""
    least = walk.left[level] + 1
    for part in range(walk.words):
        word = walk.clauses[clause, part] & walk.nodes[level, CANDIDATES, part]
        walk.scratch[part] |= word
        while word and least > floor:
            least, word = min(least, walk.costs[64 * part + lowest_bit(word)]), word & (word - ONE)
    return least


@inline
def _branch(walk: _Walk, level: int, bounded: bool, floor: int) -> bool:
    """Branch on an unhit clause of the fewest candidates, unless one has none or disjoint ones cost too much."""
    clauses, nodes, left = walk.clauses, walk.nodes, walk.left[level]
    best, fewest, weighed = 0, 1 << 30, 0
    for part in range(walk.words):
        walk.scratch[part] = NONE
    for at in range(walk.unhit.shape[1]):
        word = walk.unhit[level, at]
        weighed += count_bits(word)
        while word:
            clause, word, size, shared = 64 * at + lowest_bit(word), word & (word - ONE), 0, NONE
            for part in range(walk.words):
                size += count_bits(clauses[np.uintp(clause), part] & nodes[level, CANDIDATES, part])
                shared |= clauses[np.uintp(clause), part] & walk.scratch[part]
            if size < fewest:
                best, fewest = clause, size
            if bounded and not shared:
                left -= _cheapest(walk, level, clause, floor)
            if size == 0 or left < 0:
                return False
        if weighed >= _CLAUSES_WEIGHED:
            break
    for part in range(walk.words):
        nodes[level, BRANCHES, part] = nodes[level, CANDIDATES, part] & clauses[best, part]
        nodes[level, CANDIDATES, part] &= ~clauses[best, part]
    return True


@kernel
def descend(
    clauses: Sets,
    holders: Sets,
    costs: Integers,
    most: int,
    tasks: Sets,
    steps: int,
    found: Sets,
    tally: Integers,
    wide: bool | None,
) -> Sets:
    """Do tasks, the last first, until the steps are spent or `found` is nearly full. Returns the tasks left.

    `tally` counts the sets that hold each attribute, then all sets; if `found` has no lines, that is all.
    A task with no branches is a node not yet looked at. `wide` is None for sets of one word, which compiles apart.
    """
    words = 1 if wide is None else clauses.shape[1]
    levels, pages = len(costs) + 2, holders.shape[1]
    nodes, scratch = np.empty((levels, 3, words), np.uint64), np.empty(words, np.uint64)
    path, left = np.empty(levels, np.int64), np.empty(levels, np.int64)
    unhit, once = np.empty((levels, pages), np.uint64), np.empty((levels, pages), np.uint64)
    walk = _Walk(clauses, holders, costs, words, nodes, path, left, unhit, once, scratch)
    left[0], floor, bounded = most, costs.min(), costs.sum() > most
    for at in range(pages):
        unhit[0, at], once[0, at] = ALL if 64 * at + 64 <= len(clauses) else bit(len(clauses)) - ONE, NONE

    waiting, base, level, fresh = len(tasks), 0, -1, False
    while fresh or (steps > 0 and (len(found) == 0 or tally[-1] + len(costs) < len(found))):
        if level < base:
            if waiting == 0:
                break
            waiting -= 1
            base = level = _take_up(walk, tasks, waiting)
            fresh = _first(walk, level, BRANCHES) < 0
        if fresh:
            fresh, steps = False, steps - 20 - pages - (level + 8) * words
            for depth in range(level - 1, -1, -1):  # an attribute in all critical clauses of another would oust it
                if _common(walk, once, level, path[depth], NONE):
                    _drop_scratch(walk, level)
            _complete(walk, level, found, tally)
            if left[level] < 2 * floor or not _branch(walk, level, bounded, floor):
                level -= 1
                continue
        attribute = _first(walk, level, BRANCHES)
        if attribute < 0:
            level -= 1
            continue
        rest, steps = left[level] - costs[attribute], steps - 10 - words
        # Where only one more attribute can be paid for, see first whether any would do.
        fresh = rest >= 2 * floor or (rest >= floor and _common(walk, unhit, level, attribute, ALL))
        if fresh:
            _choose(walk, level, attribute)
            for part in range(words):
                nodes[level + 1, CHOSEN, part] = nodes[level, CHOSEN, part]
                nodes[level + 1, CANDIDATES, part] = nodes[level, CANDIDATES, part]
            nodes[level + 1, CHOSEN, attribute >> 6] |= bit(attribute)
        nodes[level, BRANCHES, attribute >> 6] &= ~bit(attribute)
        nodes[level, CANDIDATES, attribute >> 6] |= bit(attribute)  # later branches may add it; earlier ones may not
        level += fresh
    return np.concatenate((tasks[:waiting], nodes[base : max(level + 1, base)]))
