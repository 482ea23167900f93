"""Count neighbours in a bitmap index, under its chosen attributes and under those plus each candidate.

Where neighbours are dense, a candidate costs one population count for 512 rows. Where they are sparse they are listed,
and each costs one comparison for 64 candidates.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.neighbourhoods.bitmaps import LANES, MISSING, STRIPE, VECTOR, WORDS, Bits, Index
from reducta.granules.neighbourhoods.search import ANY_CONFLICT, COUNT_ALL, Counts
from reducta.granules.neighbourhoods.shapes import Rows
from reducta.runtime.jit import borrowing
from reducta.runtime.lanes import (
    NONE,
    aligned,
    bits_in,
    counted,
    filled,
    load8,
    load64,
    signed,
    store,
    take_lowest,
    total_of,
)
from reducta.runtime.threads import parallel_map, spans, thread_count

_LINES_AT_ONCE = 8
_DENSE = 6  # neighbours to a vector, from which listing them takes longer
_COUNTERS_PER_BATCH, _MOST_PER_BATCH = 1 << 17, 2048

Tallies = NDArray[np.int32]


class Batch(NamedTuple):
    """What is counted for some rows at a time, and the scratch space for it."""

    conflicts: Tallies
    by_class: Tallies
    """[row, class], under the chosen attributes."""
    counts: Tallies
    """[row, line, lane], in the lines of `add_losses`."""
    seen: Bits
    """The positions that were found similar to any row."""
    lines: Rows
    """[row, ...]: how many lines of chosen attributes it has, how many of candidates, then those lines."""
    columns: Rows
    """[row, ...]: the lanes of those candidates."""
    similar: Bits
    """The vectors of a stripe that hold any of a row's neighbours."""
    words: Counts
    """Where each vector of `similar` starts in a line."""
    waiting: Bits
    others: Rows


def count_by_bitmaps(
    encoded: Encoded, indexes: list[Index], task: int, enough: float = math.inf
) -> tuple[Counts, Tallies]:
    """What `search.count` gives, and under `COUNT_ALL` the neighbours of each row by class."""
    counts, conflicts = np.zeros((2, encoded.rows), np.int64), [0]
    by_class = np.zeros((encoded.rows if task == COUNT_ALL else 0, encoded.classes), np.int32)

    def keep(rows: Counts, batch: Batch) -> bool:
        counts[0][rows] = found = batch.conflicts[: len(rows)]
        if task == COUNT_ALL:
            by_class[rows] = batch.by_class[: len(rows)]
            counts[1][rows] = np.einsum("rc->r", batch.by_class[: len(rows)]) - found
        if enough < math.inf:
            conflicts.append(found.sum())
        return sum(conflicts) <= enough

    for index in indexes:
        in_batches(encoded, index, task, 2, keep)
        if sum(conflicts) > enough:
            break
    return counts, by_class


def in_batches(encoded: Encoded, index: Index, task: int, lines: int, use: Callable[[Counts, Batch], bool]) -> Bits:
    """Count for each batch of the asked rows and `use` it, until that says to stop. Returns all that were `seen`."""
    positions, rows, width = index.asked, index.rows.take(index.asked).astype(np.intp), index.cells.shape[1]
    work = len(rows) * (len(index.rows) // VECTOR + 8) * (4 + width // 4)
    threads = thread_count() if len(spans(len(rows), work)) > 1 else 1
    size = 1 + min(_COUNTERS_PER_BATCH // (lines * width + 1), _MOST_PER_BATCH, len(rows) // (4 * threads - 3))
    labels = np.full(len(rows), -1) if encoded.labels is None else encoded.labels.take(rows).astype(np.int64)
    most_listed = min(len(index.rows), STRIPE * VECTOR)

    def new_batch() -> Batch:
        return Batch(
            np.empty(size, np.int32),
            np.empty((size, encoded.classes), np.int32),
            aligned((size, lines, width), np.int32),
            aligned(index.bits.shape[1:], np.uint64),
            np.empty((size, len(index.first_lines) + 2 * _LINES_AT_ONCE), np.uint32),
            np.empty((size, width + 4), np.uint32),
            aligned((STRIPE, WORDS), np.uint64),
            np.empty(STRIPE, np.int64),
            np.empty((most_listed + 1, 2), np.uint64),
            np.empty(most_listed, np.uint32),
        )

    def count_batch(first: int) -> None:
        if wanted[0]:
            batch = batches.get(get_ident()) or batches.setdefault(get_ident(), new_batch())
            part = slice(first, first + size)
            _count(index, positions[part], labels[part], task, batch)
            if not use(rows[part], batch):
                wanted[0] = False

    batches, wanted, starts = {get_ident(): new_batch()}, [True], range(0, len(rows), size)
    list((parallel_map if threads > 1 else map)(count_batch, starts))
    return reduce(np.bitwise_or, (batch.seen for batch in batches.values()))


@borrowing
def _list_lines(index: Index, position: int, lines: Rows, columns: Rows) -> None:
    """Fill a row's `lines` and `columns`. A missing value needs no line, and line 0 pads each list."""
    used = 2
    for slot in range(len(index.codes)):
        code = index.codes[slot, position]
        lines[used] = index.first_lines[slot] + code
        used += code != MISSING
    while used == 2 or (used - 2) % _LINES_AT_ONCE:
        lines[used], used = 0, used + 1
    lines[0], known = used, 0
    for slot in range(len(index.codes), len(index.first_lines) - 1):
        lane = index.lanes[slot - len(index.codes)]
        code = index.cells[index.rows[position], lane]
        lines[used + known], columns[known] = index.first_lines[slot] + code, lane
        known += code != MISSING
    lines[1] = known
    for at in range(known, known + 3):
        lines[used + at] = columns[at] = 0


@borrowing
def _eight(lines: Rows, at: int) -> Any:
    """As a tuple, which stays in registers."""
    some = lines[at:]
    return some[0], some[1], some[2], some[3], some[4], some[5], some[6], some[7]


@borrowing
def _keep(bits: Bits, lines: Any, rows: Any, word: int, similar: Bits, words: Counts, place: int) -> int:
    """Put the rows of a vector that are in all these lines at `place`. Returns the next place, if there are any."""
    for line in lines:
        rows = rows & load8(bits, (line, word))
    store(similar, (place, 0), rows)
    words[np.uintp(place)] = word
    return place + ((rows != 0) != NONE)


@borrowing
def _find_similar(index: Index, stripe: int, lines: Rows, similar: Bits, words: Counts) -> int:
    """Fill `similar` with the vectors of a stripe that hold any of a row's neighbours, and count them."""
    bits, vectors, start, some, live = index.bits, index.occupied[stripe, 0], index.stripes[stripe], _eight(lines, 2), 0
    for line in some:
        vectors &= index.occupied[stripe, line]
    while vectors:
        vector, vectors = take_lowest(vectors)
        word = (start + vector) * WORDS
        live = _keep(bits, some, load8(bits, (0, word)), word, similar, words, live)
    first = 2 + _LINES_AT_ONCE
    while live and first < lines[0]:
        some, kept = _eight(lines, first), 0
        for vector in range(np.uintp(live)):
            kept = _keep(bits, some, load8(similar, (vector, 0)), words[vector], similar, words, kept)
        live, first = kept, first + _LINES_AT_ONCE
    return live


@borrowing
def _count_dense(bits: Bits, lines: Rows, columns: Rows, similar: Bits, words: Counts, live: int, counts: Any) -> None:
    """Four candidates at a time, whose counts share a word so that the lanes are added up only once."""
    for first in range(0, lines[1], 4):
        at = np.uintp(lines[0] + first)
        ones = twos = threes = fours = filled(load8(similar, (0, 0)), 0)
        for vector in range(np.uintp(live)):
            rows, word = load8(similar, (vector, 0)), words[vector]
            ones = ones + bits_in(rows & load8(bits, (lines[at], word)))
            twos = twos + bits_in(rows & load8(bits, (lines[at + np.uintp(1)], word)))
            threes = threes + bits_in(rows & load8(bits, (lines[at + np.uintp(2)], word)))
            fours = fours + bits_in(rows & load8(bits, (lines[at + np.uintp(3)], word)))
        found = total_of(ones | twos << 16 | threes << 32 | fours << 48)
        for part in range(4):
            counts[columns[np.uintp(first + part)]] += (found >> 16 * part & 0xFFFF) * (first + part < lines[1])


@borrowing
def _count_sparse(index: Index, row: int, batch: Batch, live: int, found: int, counts: Any) -> None:
    """List the `found` rows, and compare each. Words queue again while they have bits left, which needs no branch."""
    cells, waiting, others, last = index.cells, batch.waiting, batch.others, np.uintp(0)
    for vector in range(live):
        for word in range(WORDS):
            waiting[last, 0], waiting[last, 1] = batch.similar[vector, word], (batch.words[vector] + word) * 64
            last += np.uintp(batch.similar[vector, word] != NONE)
    for at in range(np.uintp(found)):
        lane, rest = take_lowest(waiting[at, 0])
        others[at] = index.rows[waiting[at, 1] + np.uint64(lane)]
        waiting[last, 0], waiting[last, 1] = rest, waiting[at, 1]
        last += np.uintp(rest != NONE)
    for first in range(0, cells.shape[1], 2 * LANES):  # two vectors at a time, whose cache misses then overlap
        second = min(first + LANES, cells.shape[1] - LANES)
        ours, more = load64(cells, (row, first)), load64(cells, (row, second))
        for start in range(0, found, 255):  # as many as a byte can count
            matches = more_matches = filled(ours, 0)
            for at in range(np.uintp(start), np.uintp(min(start + 255, found))):
                theirs, their_more = load64(cells, (others[at], first)), load64(cells, (others[at], second))
                matches = counted(matches, (theirs == ours) | (theirs == MISSING))
                more_matches = counted(more_matches, (their_more == more) | (their_more == MISSING))
            store(counts, (first,), load64(counts, (first,)) + matches)
            if second > first:
                store(counts, (second,), load64(counts, (second,)) + more_matches)


@borrowing
def _all_conflict(index: Index, position: int, counts: Tallies) -> bool:
    """Whether a row that has a conflict keeps one under every candidate."""
    at, lanes, cells = 0, index.lanes, index.cells[index.rows[position]]
    while at < len(lanes) and (counts[lanes[at]] > 0 or cells[lanes[at]] == MISSING):
        at += 1
    return at == len(lanes)


@borrowing
def _line_of(label: int, own: int, lines: int) -> int:
    return signed(label == own) if lines == 2 else (label - own + 1) % lines


@partial(borrowing, inline=False)
def _count(index: Index, positions: Counts, labels: Counts, task: int, batch: Batch) -> None:
    """A label of -1 stands for no decision, where a row conflicts with every neighbour but itself."""
    conflicts, by_class, counts, seen, lines, columns, similar, words, _, _ = batch
    has_lines = len(index.first_lines) > len(index.codes) + 1
    for row, position in enumerate(positions):
        _list_lines(index, position, lines[row], columns[row])
        conflicts[row] = min(labels[row], 0)
        for label in range(by_class.shape[1]):
            by_class[row, label] = min(labels[row], 0)
        for candidate in range(counts.shape[2]):
            counts[row, 0, candidate] = min(labels[row], 0)
    for own in range(1 + (task == COUNT_ALL)):  # a row's own class comes last: it counts only if there is a conflict
        for stripe, label in enumerate(index.stripe_labels):
            for row, position in enumerate(positions):
                if (label == labels[row]) != own or (own and not conflicts[row]):
                    continue
                if task == ANY_CONFLICT and conflicts[row] > 0 and _all_conflict(index, position, counts[row, 0]):
                    continue
                live = _find_similar(index, stripe, lines[row], similar, words)
                if live == 0:
                    continue
                sizes = filled(load8(similar, (0, 0)), 0)
                for vector in range(live):
                    rows = load8(similar, (vector, 0))
                    sizes = sizes + bits_in(rows)
                    store(seen, (words[vector],), load8(seen, (words[vector],)) | rows)
                found, line = total_of(sizes), counts[row, _line_of(label, labels[row], counts.shape[1])]
                by_class[row, label] += found
                conflicts[row] += 0 if own else found
                if has_lines and found > _DENSE * live:
                    _count_dense(index.bits, lines[row], columns[row], similar, words, live, line)
                elif len(line):
                    _count_sparse(index, index.rows[position], batch, live, found, line)
    for row, position in enumerate(positions):
        for at in range(counts.shape[1] if counts.shape[2] else 0):  # a missing value parts a row from none
            size = 0
            for label in range(by_class.shape[1]):
                size += by_class[row, label] * (_line_of(label, labels[row], counts.shape[1]) == at)
            cells, line_counts = index.cells[index.rows[position]], counts[row, at]
            for lane in range(len(cells)):
                line_counts[lane] = size if cells[lane] == MISSING else line_counts[lane]
