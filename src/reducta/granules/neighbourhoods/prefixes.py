"""Score boxes where most pairs are still similar, a bit to a pair.

Sorted by one end of their ranges, the rows of a stripe that pass one comparison are a prefix. With a table of all
prefixes as sets of bits, a row meets the whole stripe in two look-ups for each axis, however many rows are similar.
"""

from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.search import Counts
from reducta.granules.neighbourhoods.shapes import Keys, Rows, Shapes
from reducta.measures import Formula, row_loss
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import ALL, aligned, bit, bits_in, load16, store, total_of
from reducta.runtime.threads import parallel_map, thread_count

_WORDS = 16
STRIPE = 64 * _WORDS
BATCH = 16
"""How many candidates share one pass over the chosen attributes."""
_LOOK_UPS_PER_CALL = 30_000_000

Bits = NDArray[np.uint64]


class _Scratch(NamedTuple):
    below: NDArray[np.uint16]
    """[plane, key]: how many rows of the stripe have a lower key. The planes are the two ends of up to two axes."""
    prefixes: Bits
    """[plane, count, word]"""
    similar: Bits
    """For each asked row that has any, its similar rows in the stripe."""
    places: Rows
    """Which asked rows those are."""
    of_label: Bits


def score_by_prefixes(
    shapes: Shapes, chosen: list[int], candidates: list[int], asked: Rows, neighbours: Rows, formula: Formula
) -> Counts:
    """The total, then the conflicts, of the asked rows under each candidate. No attribute may have a ball."""
    encoded, ready = shapes.encoded, shapes.axes([*chosen, *candidates])
    depths = shapes.depth[[*chosen, *candidates]]
    axes = np.stack((ready[depths.cumsum() - depths], ready[depths.cumsum() - 1]), axis=1)
    labels = np.zeros(encoded.rows, np.uint32) if encoded.labels is None else encoded.labels
    most_keys = max(encoded.rows + 1 if encoded.measured else 0, encoded.sizes.max()) + 2

    threads = min(thread_count(), len(candidates))
    scratches = [
        _Scratch(
            np.empty((4, most_keys), np.uint16),
            aligned((4, STRIPE + 1, _WORDS), np.uint64),
            aligned((len(asked), _WORDS), np.uint64),
            np.empty(len(asked), np.uint32),
            aligned((encoded.classes, _WORDS), np.uint64),
        )
        for _ in range(threads)
    ]
    count = partial(_count, shapes.keys, shapes.ceilings, axes[: len(chosen)], asked, labels)
    step, totals = STRIPE * (1 + _LOOK_UPS_PER_CALL // (len(asked) * (BATCH + len(chosen)))), []
    for batch in np.array_split(axes[len(chosen) :], -(-len(candidates) // (BATCH * threads))):
        counts = np.zeros((len(batch), len(asked)), np.int64)
        shares = list(zip(np.array_split(batch, threads), np.array_split(counts, threads), scratches, strict=True))
        for start in range(0, len(neighbours), step):
            parallel_map(call, [partial(count, neighbours[start : start + step], *share) for share in shares])
        totals += parallel_map(partial(_totals, formula), [share[1] for share in shares])
    return np.hstack(totals)


@borrowing
def _tabulate(keys: Keys, ceilings: Counts, first: int, last: int, stripe: Rows, scratch: _Scratch) -> None:
    below, prefixes = scratch.below, scratch.prefixes
    for plane in range(2 if first == last else 4):
        axis, end = np.uintp(first if plane < 2 else last), plane % 2
        ceiling = np.uintp(ceilings[axis])
        for key in range(ceiling + np.uintp(2)):
            below[plane, key] = 0
        for row in stripe:
            below[plane, min(keys[axis, row, end], ceiling) + np.uintp(1)] += 1
        count = np.uint16(0)
        for key in range(ceiling + np.uintp(2)):
            count = np.uint16(count + below[plane, key])
            below[plane, key] = count
        for place in range(len(stripe) + 1):
            store(prefixes, (plane, place, 0), load16(prefixes, (0, 0, 0)) & 0)
        for place, row in enumerate(stripe):
            after_ties = below[plane, min(keys[axis, row, end], ceiling) + np.uintp(1)]
            prefixes[plane, after_ties, place // 64] |= bit(place % 64)
        prefix = load16(prefixes, (plane, 0, 0))
        for place in range(len(stripe) + 1):
            prefix = prefix | load16(prefixes, (plane, place, 0))
            store(prefixes, (plane, place, 0), prefix)


@borrowing
def _meeting(keys: Keys, ceiling: Any, axis: Any, plane: int, row: int, scratch: _Scratch) -> Any:
    """The rows of the stripe that start by the time this row's range ends, less those that end before it starts."""
    started = scratch.below[plane, min(keys[axis, row, 1], ceiling) + np.uintp(1)]
    ended = scratch.below[plane + 1, keys[axis, row, 0]]
    return load16(scratch.prefixes, (plane, started, 0)) ^ load16(scratch.prefixes, (plane + 1, ended, 0))


@borrowing
def _touching(keys: Keys, ceilings: Counts, first: int, last: int, row: int, scratch: _Scratch) -> Any:
    touching = _meeting(keys, np.uintp(ceilings[np.uintp(first)]), np.uintp(first), 0, row, scratch)
    if first != last:
        return touching & _meeting(keys, np.uintp(ceilings[np.uintp(last)]), np.uintp(last), 2, row, scratch)
    return touching


@borrowing
def _start_stripe(keys: Keys, ceilings: Counts, chosen: Counts, asked: Rows, stripe: Rows, scratch: _Scratch) -> int:
    """Find the similar rows under the chosen attributes. Returns how many asked rows have any."""
    similar, places, live = scratch.similar, scratch.places, len(asked)
    for place in range(live):
        places[place] = place
        store(similar, (place, 0), load16(similar, (0, 0)) | ALL)
    for attribute in range(len(chosen)):
        first, last, kept = chosen[attribute, 0], chosen[attribute, 1], 0
        _tabulate(keys, ceilings, first, last, stripe, scratch)
        for at in range(live):
            rows = load16(similar, (at, 0)) & _touching(keys, ceilings, first, last, asked[places[at]], scratch)
            store(similar, (kept, 0), rows)
            places[kept] = places[at]
            kept += (rows != 0) != 0
        live = kept
    return live


@kernel
def _count(
    keys: Keys,
    ceilings: Counts,
    chosen: Counts,
    asked: Rows,
    labels: Rows,
    neighbours: Rows,
    candidates: Counts,
    counts: Counts,
    scratch: _Scratch,
) -> None:
    """Add to `counts[candidate, asked]` the similar rows, and in its upper half those of the row's own label."""
    similar, places, of_label = scratch.similar, scratch.places, scratch.of_label
    for start in range(0, len(neighbours), STRIPE):
        stripe = neighbours[start : start + STRIPE]
        for label in range(len(of_label)):
            store(of_label, (label, 0), load16(of_label, (0, 0)) & 0)
        for place, row in enumerate(stripe):
            of_label[labels[row], place // 64] |= bit(place % 64)
        live = _start_stripe(keys, ceilings, chosen, asked, stripe, scratch)
        for candidate in range(len(candidates)):
            first, last = candidates[candidate, 0], candidates[candidate, 1]
            _tabulate(keys, ceilings, first, last, stripe, scratch)
            for at in range(live):
                row = asked[places[at]]
                rows = load16(similar, (at, 0)) & _touching(keys, ceilings, first, last, row, scratch)
                own = rows & load16(of_label, (labels[row], 0))
                counts[candidate, places[at]] += total_of(bits_in(rows) | bits_in(own) << 32)


@kernel
def _totals(formula: Formula, counts: Counts) -> Counts:
    totals = np.zeros((2, len(counts)), np.int64)
    for candidate in range(len(counts)):
        for both in counts[candidate]:
            size, own = both & 0xFFFFFFFF, both >> 32
            totals[0, candidate] += row_loss(formula, size, own, 1 + (own < size), max(own, size - own)) if size else 0
            totals[1, candidate] += size - own
    return totals
