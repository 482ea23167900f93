"""Grow a CART tree: split by entropy for classes, and by squared error for a number.

The kernel and its few helpers allocate nothing and have one signature each, which more than halves their compile time.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.rules.masks import Counts, Flags, Floats
from reducta.runtime.jit import borrowing, kernel

Nodes = NDArray[np.void]
_LINKS = ("start", "stop", "parent", "side", "child", "last_child", "variable", "threshold", "missing_left")
_FIGURES = ("value", "weight", "loss", "held", "held_loss")
NODE = np.dtype([*((name, np.int32) for name in _LINKS), *((name, np.float64) for name in _FIGURES)], align=True)
"""A node's examples are `order[start:stop]`. It predicts `value`, a class or a mean, at a `loss`: the weight of the
other classes, or the squared error. Held-out rows travel down the tree too, but have no say."""

LEFT, RIGHT, UNKNOWN = range(3)
LEAF = BY_VALUES = -1

_AT_THRESHOLD, _MISSING_LEFT, _ONE_VALUE, _SOME_VALUES = range(4)
_BITS_PER_VARIANCE = 0.5 / math.log(2)  # what a normal code saves for a small share of the variance explained
_WORK_PER_CALL = 30_000_000
_FEW_CODES = 16
_MANY_VALUES, _MOST_PEELED = 32, 256
_TIE = 1e-9


class Growth(NamedTuple):
    """What the kernel reads."""

    cells: NDArray[np.uint16]
    """The codes, example by example, so that one cache line serves all variables."""
    facts: Floats
    """Each example's class or number, its weight, its held-out weight, and its say in the choice of splits."""
    starts: Counts
    ways: Flags
    """For each variable, whether it may be split at a threshold, and whether into any two sets of values."""
    x_log_x: Floats
    """For whole weights, else empty."""
    classes: int
    """0 for a number."""
    tolerate: bool
    exact: bool
    """Whether every row must be described, so that any split is better than none."""
    least_loss: float
    """Nodes with no more than this stay leaves."""


@kernel
def split_nodes(
    growth: Growth,
    nodes: Any,
    order: Counts,
    pending: Counts,
    counts: Floats,
    table: Floats,
    sums: Floats,
    lists: Counts,
    spare: Counts,
) -> None:
    """Split nodes depth first, for a bounded time. `pending` holds the number of nodes, the stack's top, and the stack.

    The arguments after it are scratch, and `counts` is left all zero.
    """
    cells, facts, starts, ways, x_log_x, classes, tolerate, exact, least_loss = growth
    present, ranked, sides, places, seen = lists[0], lists[1], lists[2], lists[3], lists[4]
    width, work, naming = len(ways), 0, math.log2(len(ways) + 1)
    while pending[1] > 1 and work < _WORK_PER_CALL:
        number = pending[pending[1]]
        pending[1] -= 1
        node = nodes[number]
        rows = order[node.start : node.stop]
        work += (len(rows) + _FEW_CODES) * width + classes
        node.value, node.variable = nodes[node.parent].value, LEAF
        kinds = _describe(node, rows, facts, classes, sums, places)
        if node.loss <= least_loss:
            continue

        # A number counts as two classes, whose shares are 1 - z and z for its z-score in this node.
        mean, precision = node.value, math.sqrt(node.weight / node.loss)
        for row in rows:
            outcome, weight = facts[np.uintp(row), 0], facts[np.uintp(row), 3]
            place = np.uintp(places[np.uintp(outcome)] if classes else 0)
            second = 0.0 if classes else weight * (outcome - mean) * precision
            for variable in range(width):
                counts[np.uintp(starts[variable] + cells[np.uintp(row), variable]), place] += weight - second
            for variable in range(0 if classes else width):
                counts[np.uintp(starts[variable] + cells[np.uintp(row), variable]), 1] += second

        best, leading = -np.inf, places[np.uintp(node.value)] if classes else 1
        for variable in range(width):
            first = starts[variable]
            missing = starts[variable + 1] - first - 1
            listed, few_rows = missing + 1, missing > _FEW_CODES and len(rows) * len(rows) < 4 * missing
            if few_rows:  # looking at them is less work than looking at every code
                listed, stamp = 0, number * width + variable + 1
                for row in rows:
                    code = cells[np.uintp(row), variable]
                    ranked[listed], sums[2, listed] = code, code
                    listed += seen[code] != stamp
                    seen[code] = stamp
                _sort(sums[2], ranked, listed)
            found = 0
            for at in range(listed):
                present[np.uintp(found)] = ranked[at] if few_rows else at
                line, size = np.uintp(first + present[np.uintp(found)]), 0.0
                for kind in range(kinds):
                    table[np.uintp(found), kind] = counts[line, kind]
                    size += counts[line, kind]
                    counts[line, kind] = 0
                found += size > 0
            has_missing = found > 0 and present[found - 1] == missing
            found -= has_missing and tolerate
            if found < 2:
                continue
            shape = found, kinds, leading, has_missing and not tolerate, ways[variable, 0], ways[variable, 1]
            # Peeling values off one at a time finds what two columns say only together, if most pairs of values occur.
            # Else it only makes a tree as deep as they are many, so a split must pay for its name.
            too_many = found > _MOST_PEELED or (found > _MANY_VALUES and found * found > 2 * node.weight)
            to_beat = naming if ways[variable, 1] and too_many and not exact and best < naming else best
            gain, way, at = _best_split(table, shape, to_beat, classes, x_log_x, sums, ranked)
            if way < 0:
                continue
            best = gain
            # Values that the node lacks go right, with the longer list.
            threshold = (present[at] + present[at + 1] - 1) >> 1 if way <= _MISSING_LEFT else BY_VALUES
            node.variable, node.threshold, node.missing_left = variable, threshold, way == _MISSING_LEFT
            for other in range(missing):
                sides[other] = other > threshold
            sides[missing] = UNKNOWN if tolerate else way != _MISSING_LEFT
            if way == _ONE_VALUE:
                sides[present[at]] = LEFT
            for rank in range(found if way == _SOME_VALUES else 0):
                sides[present[ranked[rank]]] = (rank <= at) != (2 * at + 2 <= found)
        if node.variable != LEAF:
            _divide(cells, sides, nodes, number, order, pending, spare)


@borrowing
def _describe(node: Any, rows: Counts, facts: Floats, classes: int, sums: Floats, places: Counts) -> int:
    """Give a node its figures; in a tie it keeps its class. Number the classes that it holds, and count them."""
    for label in range(classes):
        sums[0, label] = sums[1, label] = 0
    weight = held = moment = held_moment = square = held_square = 0.0
    for row in rows:
        outcome, own, out = facts[np.uintp(row), 0], facts[np.uintp(row), 1], facts[np.uintp(row), 2]
        weight, held = weight + own, held + out
        if classes:
            sums[0, np.uintp(outcome)] += own
            sums[1, np.uintp(outcome)] += out
        else:  # about the parent's mean, which loses few digits
            apart = outcome - node.value
            moment, held_moment = moment + own * apart, held_moment + out * apart
            square, held_square = square + own * apart * apart, held_square + out * apart * apart
    kinds, value = 0 if classes else 2, node.value
    for label in range(classes):
        if sums[0, label] > sums[0, np.uintp(value)]:
            value = label
        places[label] = kinds if sums[0, label] else 0
        kinds += sums[0, label] > 0
    if classes:
        loss, held_loss = weight - sums[0, np.uintp(value)], held - sums[1, np.uintp(value)]
    else:
        shift = moment / weight
        value, loss, held_loss = (
            value + shift,
            square - shift * moment,
            held_square + shift * (shift * held - 2 * held_moment),
        )
        loss, held_loss = loss if loss > _TIE * square else 0.0, held_loss if held_loss > 0 else 0.0
    node.value, node.weight, node.loss, node.held, node.held_loss = value, weight, loss, held, held_loss
    return kinds


@borrowing
def _best_split(
    table: Floats,
    shape: tuple[int, int, int, bool, bool, bool],
    best: float,
    classes: int,
    x_log_x: Floats,
    sums: Floats,
    ranked: Counts,
) -> tuple[float, int, int]:
    """The gain, the way and the position of a variable's best split if that beats `best`; else the way is -1.

    A split's gain in bits is charged the bits needed to name it (Quinlan 1996), or variables with many values would
    always win. Sets of values are found by Breiman's ordering, on the share of the leading class or on the mean.
    Among many values a short list is charged less than a long one, so those that stand out leave together.
    """
    found, kinds, leading, has_missing, ordered, nominal = shape
    for kind in range(kinds):
        total = 0.0
        for at in range(found):
            total += table[at, kind]
        sums[0, kind], sums[1, kind] = 0, total
    before, how, where = _bits(sums, kinds, classes, x_log_x), -1, 0
    for way in range(4):
        first, stop, choices = 0, (found - 1 - has_missing) * (ordered and way <= has_missing), found - 1
        if way == _ONE_VALUE:
            first, stop, choices = 0 if nominal else found - has_missing, found, found if found > 2 else 1
        elif way == _SOME_VALUES:
            stop = (found - 1) * (nominal and found > 3)
        if first >= stop:
            continue
        by_length = way == _SOME_VALUES and found > _MANY_VALUES
        most = before - (0 if by_length else choices if way == _SOME_VALUES else math.log2(choices))
        if most <= best:
            continue
        if way == _SOME_VALUES:
            for at in range(found):
                total = 0.0
                for kind in range(kinds):
                    total += table[at, kind]
                sums[2, at], ranked[at] = table[at, leading] / total, at
            _sort(sums[2], ranked, found)
        for kind in range(kinds):
            sums[0, kind] = table[found - 1, kind] * (way == _MISSING_LEFT)
        for at in range(first, stop):
            line = np.uintp(ranked[at] if way == _SOME_VALUES else at)
            for kind in range(kinds):
                sums[0, kind] = table[line, kind] + (0.0 if way == _ONE_VALUE else sums[0, kind])
            gain = most - _bits(sums, kinds, classes, x_log_x)
            if by_length:  # the logarithm of a binomial coefficient, after Stirling
                gain -= (
                    _x_log_x(float(found), x_log_x) - _x_log_x(at + 1.0, x_log_x) - _x_log_x(found - at - 1.0, x_log_x)
                )
            if gain > best + _TIE:
                best, how, where = gain, way, at
    return best, how, where


@borrowing
def _bits(sums: Floats, kinds: int, classes: int, x_log_x: Floats) -> float:
    """What it takes to code the decisions on both sides of a split. One side is `sums[0]`, and both are `sums[1]`."""
    bits = left = both = 0.0
    for kind in range(kinds):
        part, whole = sums[0, kind], sums[1, kind]
        left += part
        both += whole
        if classes:
            bits -= _x_log_x(part, x_log_x) + _x_log_x(whole - part, x_log_x)
    if classes:
        return bits + _x_log_x(left, x_log_x) + _x_log_x(both - left, x_log_x)
    part, rest = sums[0, 1], sums[1, 1] - sums[0, 1]
    return _BITS_PER_VARIANCE * (2 * both - part * part / (left + _TIE) - rest * rest / (both - left + _TIE))


@borrowing
def _x_log_x(x: float, known: Floats) -> float:
    return known[np.uintp(np.int64(x))] if len(known) else x * math.log2(x + _TIE) if x > 0 else 0.0


@borrowing
def _sort(keys: Floats, items: Counts, size: int) -> None:
    """Shell's sort, which compiles far sooner than NumPy's."""
    step = size
    while step > 1:
        step = (step >> 1) - (step >> 3)
        for at in range(step, size):
            while at >= step and keys[at - step] > keys[at]:
                keys[at - step], keys[at] = keys[at], keys[at - step]
                items[at - step], items[at] = items[at], items[at - step]
                at -= step


@borrowing
def _divide(
    cells: NDArray[np.uint16], sides: Counts, nodes: Any, number: int, order: Counts, pending: Counts, spare: Counts
) -> None:
    """Reorder a node's examples by side, in their order within each, and add a child for each side that has any."""
    node = nodes[number]
    start, stop, variable = np.int64(node.start), np.int64(node.stop), np.uintp(node.variable)
    for at in range(stop - start):
        row = order[np.uintp(start + at)]
        spare[at] = 4 * row + sides[cells[np.uintp(row), variable]]
    node.child, end, following = pending[0], start, order[stop]
    for side in range(3):
        first = end
        for at in range(stop - start if end < stop else 0):  # free of branches: a row of another side is overwritten
            order[np.uintp(end)] = spare[at] >> 2
            end += spare[at] & 3 == side
        if end > first:
            child = nodes[pending[0]]
            child.start, child.stop, child.parent, child.side = first, end, number, side
            pending[1] += 1
            pending[pending[1]] = node.last_child = pending[0]
            pending[0] += 1
    order[stop] = following
