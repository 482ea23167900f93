"""Split the examples again and again by the condition that says most about the decision."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import inline, kernel
from reducta.uses.rules.masks import Codes, Counts, Flags

Floats = NDArray[np.float64]

# The columns of the table of nodes. A node's examples are order[START:STOP], and its children are consecutive.
START, STOP, PARENT, SIDE, LABEL, ERRORS, HELD_ERRORS, VARIABLE, THRESHOLD, WITH_GAP = range(10)
NODE_COLUMNS = 10
LEFT, RIGHT, UNKNOWN = range(3)
LEAF = BY_VALUES = -1

_WORK_PER_CALL = 30_000_000
_TIE = 1e-9


class Growth(NamedTuple):
    """What the kernel reads. Held-out rows travel down with the others, but have no say."""

    codes: Codes
    labels: Counts
    weights: Counts
    held: Counts
    levels: Counts
    ordered: Flags
    """Variables that may be split at a threshold."""
    nominal: Flags
    """Variables that may be split into any two sets of values."""
    tolerate: bool
    classes: int
    x_log_x: Floats


@kernel
def split_nodes(growth: Growth, nodes: Counts, order: Counts, node: int, count: int) -> tuple[int, int]:
    """Split nodes from `node` on, breadth first, for a bounded time. Returns the next node and how many there are."""
    codes, labels, weights, held, levels, _, _, tolerate, classes, _ = growth
    most = np.int64(1)
    for level in levels:
        most = max(most, level + 1)
    counts, sizes = np.zeros((most, classes), np.int64), np.zeros(most, np.int64)
    present, sides = np.empty(most, np.int64), np.empty(most, np.int64)
    total, local = np.empty(classes, np.int64), np.empty(classes, np.int64)
    sums = np.empty((2, classes), np.int64)
    places, masses, spare = np.empty_like(order), np.empty_like(order), np.empty_like(order)
    work = 0
    while node < count and work < _WORK_PER_CALL:
        entry = nodes[node]
        rows = order[entry[START] : entry[STOP]]
        work += len(rows) * len(codes) + classes
        total[:] = 0
        for row in rows:
            total[labels[row]] += weights[row]
        label = nodes[entry[PARENT], LABEL] if node else 0
        kinds = mass = 0
        for other in range(classes):
            label = other if total[other] > total[label] else label
            local[other] = kinds if total[other] else 0
            kinds += total[other] > 0
            mass += total[other]
        entry[LABEL], entry[ERRORS], entry[HELD_ERRORS], entry[VARIABLE] = label, mass - total[label], 0, LEAF
        for at, row in enumerate(rows):
            entry[HELD_ERRORS] += held[row] * (labels[row] != label)
            places[at], masses[at] = local[labels[row]], weights[row]

        best = -np.inf
        for variable in range(len(codes) if kinds > 1 else 0):
            column, gap, found = codes[variable], levels[variable], 0
            for at in range(len(rows)):
                code = column[np.uintp(rows[at])]
                if sizes[code] == 0 and masses[at]:
                    present[found] = code
                    found += 1
                sizes[code] += masses[at]
                counts[code, np.uintp(places[at])] += masses[at]
            known = found
            if found > 1:
                _sort_codes(present[:found], sizes[: gap + 1])
                known -= tolerate and sizes[gap] > 0
            if known > 1:
                best = _improve(
                    growth, variable, counts, sizes, present[:known], sums, kinds, local[label], best, entry, sides
                )
            for code in present[:found]:
                sizes[code] = 0
                counts[code, :kinds] = 0
        if entry[VARIABLE] != LEAF:
            count = _divide(codes[entry[VARIABLE]], sides, nodes, node, count, rows, spare)
        node += 1
    return node, count


@inline
def _sort_codes(present: Counts, sizes: Counts) -> None:
    """Ascending: by a scan of all codes or by insertion, whichever is less work."""
    if len(present) ** 2 > len(sizes):
        at = 0
        for code in range(len(sizes)):
            if sizes[code]:
                present[at] = code
                at += 1
        return
    for at in range(1, len(present)):
        while at and present[at - 1] > present[at]:
            present[at - 1], present[at] = present[at], present[at - 1]
            at -= 1


@inline
def _bits(x_log_x: Floats, left: Counts, total: Counts, kinds: int) -> float:
    """The entropy left on both sides of a split, times their rows."""
    terms, below, rows = 0.0, 0, 0
    for place in range(kinds):
        terms += x_log_x[np.uintp(left[place])] + x_log_x[np.uintp(total[place] - left[place])]
        below += left[place]
        rows += total[place]
    return x_log_x[below] + x_log_x[rows - below] - terms


@inline
def _add(sums: Counts, counts: Counts, kinds: int) -> None:
    for place in range(kinds):
        sums[place] += counts[place]


@kernel
def _improve(
    growth: Growth,
    variable: int,
    counts: Counts,
    sizes: Counts,
    present: Counts,
    sums: Counts,
    kinds: int,
    commonest: int,
    best: float,
    entry: Counts,
    sides: Counts,
) -> float:
    """If this variable has a split better than `best`, note it in `entry` and each code's side in `sides`.

    A split's gain in bits is charged the bits needed to name it, or variables with many values would always win.
    """
    x_log_x, gap, found = growth.x_log_x, growth.levels[variable], len(present)
    left, total = sums[0], sums[1]
    left[:kinds], total[:kinds] = 0, 0
    for code in present:
        _add(total, counts[code], kinds)
    before, earlier = _bits(x_log_x, left, total, kinds), best
    threshold, with_gap, chosen = BY_VALUES, False, present[:0]

    has_gap = present[-1] == gap
    if growth.ordered[variable]:
        for gap_left in range(1 + has_gap):
            left[:kinds] = 0
            _add(left, counts[gap], kinds * gap_left)
            for at in range(found - 1 - has_gap):
                _add(left, counts[present[at]], kinds)
                gain = before - _bits(x_log_x, left, total, kinds) - math.log2(found - 1)
                if gain > best + _TIE:
                    best, threshold, with_gap = gain, (present[at] + present[at + 1] - 1) // 2, gap_left == 1
    for at in range(0 if growth.nominal[variable] else found - has_gap, found):
        gain = before - _bits(x_log_x, counts[present[at]], total, kinds) - math.log2(found if found > 2 else 1)
        if gain > best + _TIE:
            best, threshold, chosen = gain, BY_VALUES, present[at : at + 1]
    if growth.nominal[variable] and found > 3 and before - (found - 1) > best:
        shares = np.empty(found)
        for at in range(found):
            shares[at] = counts[present[at], commonest] / sizes[present[at]]
        ranked = _ranked(present, shares)
        left[:kinds] = 0
        for at in range(1, found):
            _add(left, counts[ranked[at - 1]], kinds)
            gain = before - _bits(x_log_x, left, total, kinds) - (found - 1)
            if gain > best + _TIE:
                best, threshold, chosen = gain, BY_VALUES, ranked[:at] if 2 * at <= found else ranked[at:]

    if best > earlier:
        entry[VARIABLE], entry[THRESHOLD], entry[WITH_GAP] = variable, threshold, with_gap
        sides[: gap + 1] = RIGHT
        if threshold == BY_VALUES:
            for code in chosen:
                sides[code] = LEFT
        else:
            sides[: threshold + 1] = LEFT
            sides[gap] = LEFT if with_gap else RIGHT
        if growth.tolerate:
            sides[gap] = UNKNOWN
    return best


@inline
def _ranked(codes: Counts, keys: Floats) -> Counts:
    """The codes by ascending key. Shell's sort, which compiles in a fraction of the time of NumPy's."""
    ranked, step = codes.copy(), len(codes)
    while step > 1:
        step = step // 3 + 1
        for at in range(step, len(ranked)):
            while at >= step and keys[at - step] > keys[at]:
                keys[at - step], keys[at] = keys[at], keys[at - step]
                ranked[at - step], ranked[at] = ranked[at], ranked[at - step]
                at -= step
    return ranked


@inline
def _divide(
    column: NDArray[np.uint16], sides: Counts, nodes: Counts, node: int, count: int, rows: Counts, spare: Counts
) -> int:
    """Reorder a node's rows by side, keeping their order within each, and add a child for each side that has any."""
    heads = np.zeros(3, np.int64)
    for at, row in enumerate(rows):
        spare[at] = row
        heads[sides[column[row]]] += 1
    start = 0
    for side in range(3):
        size, heads[side] = heads[side], start
        if size:
            child = nodes[count]
            child[START], child[PARENT], child[SIDE] = nodes[node, START] + start, node, side
            child[STOP] = child[START] + size
            count += 1
        start += size
    for row in spare[: len(rows)]:
        side = sides[column[row]]
        rows[heads[side]] = row
        heads[side] += 1
    return count
