"""Split the examples again and again by the condition that says most about the decision."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.rules.masks import Counts, Flags
from reducta.runtime.jit import inline, kernel

Floats = NDArray[np.float64]

# The columns of the table of nodes. A node's examples are order[START:STOP]; its children, CHILD to LAST_CHILD.
NODE_COLUMNS = 13
START, STOP, PARENT, SIDE, LABEL, ERRORS, HELD, HELD_ERRORS = range(8)
CHILD, LAST_CHILD, VARIABLE, THRESHOLD, WITH_GAP = range(8, NODE_COLUMNS)
LEFT, RIGHT, UNKNOWN = range(3)
LEAF = BY_VALUES = -1

_AT_THRESHOLD, _WITH_GAP_BELOW, _ONE_VALUE, _SOME_VALUES = range(4)
_WORK_PER_CALL = 30_000_000
_FEW_CODES = 16
_TIE = 1e-9


class Growth(NamedTuple):
    """What the kernel reads."""

    cells: NDArray[np.uint16]
    """The codes, example by example, so that one cache line serves all variables."""
    facts: NDArray[np.uint32]
    """Each example's label, weight and held-out weight. Held-out rows travel down too, but have no say."""
    starts: Counts
    ordered: Flags
    """Variables that may be split at a threshold."""
    nominal: Flags
    """Variables that may be split into any two sets of values."""
    tolerate: bool
    classes: int
    x_log_x: Floats


@kernel
def split_nodes(growth: Growth, nodes: Counts, order: Counts, stack: Counts, top: int, count: int) -> tuple[int, int]:
    """Split the nodes in `stack[:top]`, depth first, for a bounded time. Returns `top` and the number of nodes."""
    cells, facts, starts, ordered, nominal, tolerate, classes, x_log_x = growth
    width, most = len(ordered), 1
    for variable in range(width):
        most = max(most, starts[variable + 1] - starts[variable])
    # A node numbers the classes that it holds from 0, so that the others cost it nothing.
    counts, total, places = (
        np.zeros((starts[-1], classes), np.int64),
        np.empty(classes, np.int64),
        np.empty(classes, np.int64),
    )
    table, sums, keys = np.empty((most, classes), np.int64), np.empty((2, classes), np.int64), np.empty(most)
    present, ranked, sides = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    spare, marks, work = np.empty_like(order), np.zeros(most, np.bool_), 0
    while top and work < _WORK_PER_CALL:
        top -= 1
        node = stack[top]
        rows = order[nodes[node, START] : nodes[node, STOP]]
        work += (len(rows) + _FEW_CODES) * width + classes
        kinds = _describe(nodes, node, rows, facts, total, places)
        if kinds < 2:
            continue
        for row in rows:
            place, weight = np.uintp(places[facts[np.uintp(row), 0]]), facts[np.uintp(row), 1]
            for variable in range(width):
                counts[np.uintp(starts[variable] + cells[np.uintp(row), variable]), place] += weight

        best, commonest = -np.inf, places[nodes[node, LABEL]]
        for variable in range(width):
            first, gap = starts[variable], starts[variable + 1] - starts[variable] - 1
            found = _candidates(cells, variable, rows, gap + 1, marks, present)
            found = _collect(counts, first, present, found, kinds, table)
            has_gap = found > 0 and present[found - 1] == gap
            if has_gap and tolerate:
                found, has_gap = found - 1, False
            if found < 2:
                continue
            shape = found, kinds, has_gap, ordered[variable], nominal[variable]
            gain, how, at = _best_split(table, shape, commonest, best, x_log_x, sums, keys, ranked)
            if gain > best:
                best = gain
                threshold = _set_sides(how, at, present, found, ranked, gap, tolerate, sides)
                nodes[node, VARIABLE], nodes[node, THRESHOLD] = variable, threshold
                nodes[node, WITH_GAP] = how == _WITH_GAP_BELOW
        if nodes[node, VARIABLE] != LEAF:
            nodes[node, CHILD] = count
            count = _divide(cells, sides, nodes, node, count, rows, spare)
            nodes[node, LAST_CHILD] = count - 1
            for child in range(nodes[node, CHILD], count):
                stack[top] = child
                top += 1
    return top, count


@inline
def _describe(nodes: Counts, node: int, rows: Counts, facts: NDArray[np.uint32], total: Counts, places: Counts) -> int:
    """Make the node a leaf of its commonest class, or its parent's in a tie. Returns how many classes it holds."""
    total[:] = 0
    for row in rows:
        total[facts[np.uintp(row), 0]] += facts[np.uintp(row), 1]
    label = nodes[nodes[node, PARENT], LABEL]
    kinds = mass = held = held_errors = 0
    for other in range(len(total)):
        label = other if total[other] > total[label] else label
        places[other] = kinds if total[other] else 0
        kinds += total[other] > 0
        mass += total[other]
    for row in rows:
        held += facts[np.uintp(row), 2]
        held_errors += np.int64(facts[np.uintp(row), 2]) * (facts[np.uintp(row), 0] != label)
    nodes[node, LABEL], nodes[node, ERRORS], nodes[node, HELD_ERRORS] = label, mass - total[label], held_errors
    nodes[node, HELD], nodes[node, VARIABLE] = held, LEAF
    return kinds


@inline
def _candidates(cells: NDArray[np.uint16], variable: int, rows: Counts, size: int, marks: Flags, codes: Counts) -> int:
    """List in ascending order the codes that the rows may hold: all, unless looking at the rows is less work."""
    if size <= _FEW_CODES or len(rows) ** 2 >= 4 * size:
        for code in range(size):
            codes[code] = code
        return size
    found = 0
    for row in rows:
        code, at = cells[row, variable], found
        if not marks[code]:
            while at and codes[at - 1] > code:
                codes[at] = codes[at - 1]
                at -= 1
            codes[at], marks[code] = code, True
            found += 1
    for at in range(found):
        marks[codes[at]] = False
    return found


@inline
def _collect(counts: Counts, first: int, codes: Counts, listed: int, kinds: int, table: Counts) -> int:
    """Move the counts of the codes that have any into `table`, and keep only those in `codes`."""
    found = 0
    for at in range(listed):
        line, size = np.uintp(first + codes[at]), 0
        for place in range(kinds):
            table[np.uintp(found), place] = counts[line, place]
            size += counts[line, place]
            counts[line, place] = 0
        codes[np.uintp(found)] = codes[at]
        found += size > 0
    return found


@inline
def _add(sums: Counts, target: int, table: Counts, line: int, kinds: int) -> None:
    for place in range(kinds):
        sums[np.uintp(target), place] += table[np.uintp(line), place]


@inline
def _clear(sums: Counts, target: int, kinds: int) -> None:
    for place in range(kinds):
        sums[np.uintp(target), place] = 0


@inline
def _bits(x_log_x: Floats, left: Counts, line: int, sums: Counts, kinds: int) -> float:
    """The entropy on both sides of a split, times their rows. One side is `left[line]`, and both are `sums[1]`."""
    terms, below, rows = 0.0, 0, 0
    for place in range(kinds):
        part, whole = left[np.uintp(line), place], sums[1, place]
        terms += x_log_x[np.uintp(part)] + x_log_x[np.uintp(whole - part)]
        below += part
        rows += whole
    return x_log_x[np.uintp(below)] + x_log_x[np.uintp(rows - below)] - terms


@inline
def _best_split(
    table: Counts,
    shape: tuple[int, int, bool, bool, bool],
    commonest: int,
    best: float,
    x_log_x: Floats,
    sums: Counts,
    keys: Floats,
    ranked: Counts,
) -> tuple[float, int, int]:
    """The gain, the way and the position of a variable's best split, if that beats `best`.

    A split's gain in bits is charged the bits needed to name it, or variables with many values would always win.
    """
    found, kinds, has_gap, ordered, nominal = shape
    _clear(sums, 0, kinds)
    _clear(sums, 1, kinds)
    for at in range(found):
        _add(sums, 1, table, at, kinds)
    before, how, where = _bits(x_log_x, sums, 0, sums, kinds), 0, 0

    most = before - math.log2(found - 1)
    for way in range((1 + has_gap) * (ordered and most > best)):
        _clear(sums, 0, kinds)
        _add(sums, 0, table, found - 1, kinds * (way == _WITH_GAP_BELOW))
        for at in range(found - 1 - has_gap):
            _add(sums, 0, table, at, kinds)
            gain = most - _bits(x_log_x, sums, 0, sums, kinds)
            if gain > best + _TIE:
                best, how, where = gain, way, at
    most = before - math.log2(found if found > 2 else 1)
    for at in range(0 if nominal and most > best else found - has_gap, found):
        gain = most - _bits(x_log_x, table, at, sums, kinds)
        if gain > best + _TIE:
            best, how, where = gain, _ONE_VALUE, at
    most = before - (found - 1)
    if nominal and found > 3 and most > best:
        _rank(table, found, kinds, commonest, keys, ranked)
        _clear(sums, 0, kinds)
        for at in range(found - 1):
            _add(sums, 0, table, ranked[at], kinds)
            gain = most - _bits(x_log_x, sums, 0, sums, kinds)
            if gain > best + _TIE:
                best, how, where = gain, _SOME_VALUES, at
    return best, how, where


@inline
def _rank(table: Counts, found: int, kinds: int, commonest: int, keys: Floats, ranked: Counts) -> None:
    """Order the lines by their share of the commonest class. Shell's sort compiles far sooner than NumPy's."""
    for at in range(found):
        size = 0
        for place in range(kinds):
            size += table[at, place]
        keys[at], ranked[at] = table[at, commonest] / size, at
    step = found
    while step > 1:
        step = step // 3 + 1
        for at in range(step, found):
            while at >= step and keys[at - step] > keys[at]:
                keys[at - step], keys[at] = keys[at], keys[at - step]
                ranked[at - step], ranked[at] = ranked[at], ranked[at - step]
                at -= step


@inline
def _set_sides(
    how: int, at: int, present: Counts, found: int, ranked: Counts, gap: int, tolerate: bool, sides: Counts
) -> int:
    """Give every code its side, and return the threshold. Values that the node lacks go right, with the longer list."""
    threshold = (present[at] + present[at + 1] - 1) // 2 if how <= _WITH_GAP_BELOW else BY_VALUES
    for code in range(gap):
        sides[code] = LEFT if code <= threshold else RIGHT
    sides[gap] = UNKNOWN if tolerate else LEFT if how == _WITH_GAP_BELOW else RIGHT
    if how == _ONE_VALUE:
        sides[present[at]] = LEFT
    elif how == _SOME_VALUES:
        for rank in range(at + 1) if 2 * (at + 1) <= found else range(at + 1, found):
            sides[present[ranked[rank]]] = LEFT
    return threshold


@inline
def _divide(
    cells: NDArray[np.uint16], sides: Counts, nodes: Counts, node: int, count: int, rows: Counts, spare: Counts
) -> int:
    """Reorder a node's rows by side, keeping their order within each, and add a child for each side that has any."""
    variable, left, right, unknown = np.uintp(nodes[node, VARIABLE]), 0, 0, 0
    for row in rows:  # free of branches: each row is written to both places, and stays in one
        side = sides[cells[np.uintp(row), variable]]
        rows[np.uintp(left)] = spare[np.uintp(right)] = row
        if side == UNKNOWN:
            unknown += 1
            spare[len(rows) - unknown] = row
        left += side == LEFT
        right += side == RIGHT
    for at in range(right):
        rows[left + at] = spare[at]
    for at in range(unknown):
        rows[left + right + at] = spare[len(rows) - 1 - at]
    start = nodes[node, START]
    for side, size in enumerate((left, right, unknown)):
        if size:
            nodes[count, START], nodes[count, STOP] = start, start + size
            nodes[count, PARENT], nodes[count, SIDE] = node, side
            start, count = start + size, count + 1
    return count
