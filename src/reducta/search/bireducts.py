"""Decision bireducts (Ślęzak and Janusz): greedy picks among random candidates, a draw in each granule, then pruning.

One bireduct is one kernel call, built on the partition's own kernels. An ensemble of small searches would otherwise
spend its time in Python, holding the GIL.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.granules import Partition
from reducta.granules.layout import TILE, Indices, run_starts, split_granules
from reducta.granules.scoring import Integers, score_by_histogram, score_each_granule
from reducta.measures import ENTROPY, Formula
from reducta.runtime.jit import borrowing, inline, kernel
from reducta.runtime.lanes import signed
from reducta.runtime.threads import parallel_map

_SCORED_TILES = 4


def find_bireducts(
    root: Partition, allowance: int, candidates: int, seeds: Sequence[np.uint64]
) -> list[tuple[list[int], NDArray[np.intp]]]:
    """For each seed, the attributes and rows of a bireduct. Picks go on while more than `allowance` rows are outvoted
    in their granules, beyond those that are under all attributes."""
    encoded, start, full = root.encoded, root.grouped, root.full().layout
    labels = encoded.labels
    assert labels is not None
    codes, slots = encoded.narrow, encoded.slots
    if encoded.wide:
        codes, slots = np.array([encoded.codes(one) for one in range(root.width)]), np.arange(root.width)
    most = _outvoted(full.counts, full.starts) + allowance
    formula = ENTROPY.formula(root.rows)

    def one(seed: np.uint64) -> tuple[list[int], NDArray[np.intp]]:
        state, order, kept = np.array([seed]), np.arange(root.width), np.ones(root.rows, np.bool_)
        layout = start.rows, start.cell, start.counts, start.starts
        picks = order[: _grow(codes, slots, encoded.sizes, *layout, formula, most, candidates, state, order, kept)]
        rows, needed = np.flatnonzero(kept), np.ones(len(picks), np.bool_)
        table = np.empty(2 << len(rows).bit_length(), np.int32)
        _prune(codes, slots[picks], labels, rows, state, np.zeros(len(rows), np.uint64), table, needed)
        return picks[needed].tolist(), rows

    return parallel_map(one, seeds, activity="Finding bireducts")


@borrowing
def _random(state: NDArray[np.uint64]) -> np.uint64:
    """SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@borrowing
def _random_below(state: NDArray[np.uint64], limit: int) -> np.int64:
    return np.int64(_random(state) % np.uint64(limit))


@kernel
def _outvoted(counts: Indices, starts: Indices) -> int:
    """How many rows lack their granule's commonest decision."""
    total = 0
    for granule in range(len(starts) - 1):
        commonest = 0
        for cell in range(starts[granule], starts[granule + 1]):
            total, commonest = total + counts[cell], max(commonest, counts[cell])
        total -= commonest
    return total


@kernel
def _grow(
    codes: NDArray[Any],
    slots: Integers,
    sizes: Integers,
    rows: Indices,
    cell: Indices,
    counts: Indices,
    starts: Indices,
    formula: Formula,
    most_outvoted: int,
    candidates: int,
    state: NDArray[np.uint64],
    order: Integers,
    kept: NDArray[np.bool_],
) -> int:
    """Move the picks to the front of `order` and count them. Unmark the rows that lose their granule's draw."""
    picked = 0
    drawn_slots, drawn_sizes = np.empty(candidates, np.int64), np.empty(candidates, np.int64)
    keys, spare = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    while _outvoted(counts, starts) > most_outvoted:
        drawn = min(candidates, len(order) - picked)
        for at in range(picked, picked + drawn):
            other = at + _random_below(state, len(order) - at)
            order[at], order[other] = order[other], order[at]
            drawn_slots[at - picked], drawn_sizes[at - picked] = slots[order[at]], sizes[order[at]]
        runs = run_starts(counts, starts, len(rows))
        totals = _entropies(codes, drawn_slots[:drawn], drawn_sizes[:drawn], rows, cell, starts, runs, formula)
        best = 0
        for at in range(drawn):
            best = at if totals[at] < totals[best] else best
        order[picked], order[picked + best] = order[picked + best], order[picked]
        picked += 1
        column, size = codes[drawn_slots[best]], len(rows)
        for at in range(size):
            keys[at] = column[rows[at]]
        split, counts, starts = np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size, np.uint32)
        live, cells, granules = split_granules(
            rows, keys[:size], drawn_sizes[best], *runs, True, split, spare, counts, starts
        )
        rows, cell, counts, starts = split[:live], spare[:live], counts[:cells], starts[: granules + 1]
    _draw(rows, counts, starts, state, kept)
    return picked


@inline
def _entropies(
    codes: NDArray[Any],
    slots: Integers,
    sizes: Integers,
    rows: Indices,
    cell: Indices,
    starts: Indices,
    runs: tuple[Indices, Indices, Indices],
    formula: Formula,
) -> Integers:
    """Each candidate's total. A tall table is judged on evenly spaced rows, or on tiles of whole granules.

    On connect-4, that makes a bireduct three times as fast as scoring every granule does.
    """
    widest = 0
    for size in sizes:
        widest = max(widest, size)
    step = len(rows) // (_SCORED_TILES * TILE) + 1
    if widest * starts[-1] <= len(rows) // step * 2:
        some_rows, their_cells = np.empty(len(rows) // step, np.uint32), np.empty(len(rows) // step, np.uint32)
        for at in range(len(some_rows)):
            some_rows[at], their_cells[at] = rows[at * step], cell[at * step]
        return score_by_histogram(codes, slots, sizes, some_rows, their_cells, starts, formula)
    granule_start, cell_start, tiles = runs
    totals = np.zeros(len(slots), np.int64)
    for tile in range(0, len(tiles) - 1, (len(tiles) - 2) // _SCORED_TILES + 1):
        part = score_each_granule(
            codes, slots, sizes, rows, granule_start, cell_start, tiles[tile : tile + 2], formula, False
        )
        for at in range(len(slots)):
            totals[at] += part[at]
    return totals


@borrowing
def _draw(rows: Indices, counts: Indices, starts: Indices, state: NDArray[np.uint64], kept: NDArray[np.bool_]) -> None:
    """Keep the decision of one random row of each granule, and so each decision by its share."""
    place = 0
    for granule in range(len(starts) - 1):
        size = 0
        for cell in range(starts[granule], starts[granule + 1]):
            size += counts[cell]
        winner = place + _random_below(state, size)
        for cell in range(starts[granule], starts[granule + 1]):
            for at in range(place, place + counts[cell]):
                kept[rows[at]] = place <= winner < place + counts[cell]
            place += counts[cell]


@kernel
def _prune(
    codes: NDArray[Any],
    slots: Integers,
    labels: Indices,
    rows: NDArray[np.intp],
    state: NDArray[np.uint64],
    hashes: NDArray[np.uint64],
    table: NDArray[np.int32],
    needed: NDArray[np.bool_],
) -> None:
    """Drop each pick, the last first, without which `rows` are still consistent.

    Most picks are needed, and hashing the rows meets a conflict that proves it long before it has seen them all.
    """
    multipliers = np.empty(len(slots), np.uint64)
    for pick in range(len(slots)):
        multipliers[pick] = _random(state)
        _add_codes(hashes, codes[slots[pick]], rows, multipliers[pick])
    for pick in range(len(slots) - 1, -1, -1):
        needed[pick] = False
        for place in range(len(table)):
            table[place] = -1
        column, multiplier = codes[slots[pick]], multipliers[pick]
        for at in range(len(rows)):
            row = rows[at]
            place = signed((hashes[at] - multiplier * column[row]) >> np.uint64(32)) & (len(table) - 1)
            while table[place] >= 0 and not _alike(codes, slots, needed, row, table[place]):
                place = (place + 1) & (len(table) - 1)
            if table[place] >= 0 and labels[table[place]] != labels[row]:
                needed[pick] = True
                break
            table[place] = row
        if not needed[pick]:
            _add_codes(hashes, column, rows, np.uint64(0) - multiplier)


@borrowing
def _add_codes(hashes: NDArray[np.uint64], column: NDArray[Any], rows: NDArray[np.intp], multiplier: np.uint64) -> None:
    for at in range(len(rows)):
        hashes[at] += multiplier * column[np.uintp(rows[at])]


@borrowing
def _alike(codes: NDArray[Any], slots: Integers, needed: NDArray[np.bool_], row: int, other: int) -> bool:
    for pick in range(len(slots)):
        if needed[pick] and codes[slots[pick], row] != codes[slots[pick], other]:
            return False
    return True
