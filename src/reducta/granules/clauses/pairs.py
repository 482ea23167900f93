"""The clauses of all pairs of rows, a tile at a time.

For one row and one attribute, the rows of a tile that differ are a set of bits. The pairs that a known clause absorbs
are the intersection of a few such sets, so most pairs are dropped hundreds at a time, and never get a clause.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.clauses.absorption import absorb
from reducta.granules.clauses.marks import Marks
from reducta.granules.clauses.sets import ALL, NONE, ONE, Sets, no_sets, pack, words_for
from reducta.granules.neighbourhoods.costs import Comparison, Floats, Spreads, comparison_of, cost, ends_of, spreads_of
from reducta.relations import MOST_COST
from reducta.runtime.bits import count_bits, lowest_bit
from reducta.runtime.jit import kernel
from reducta.runtime.progress import report
from reducta.runtime.threads import parallel_map, thread_count

Rows = NDArray[np.intp]
Codes = NDArray[np.uint32]
Integers = NDArray[np.int64]

_WORDS = 32
_TILE = 64 * _WORDS
_SIEVE = 256  # known clauses tried on every pair


def costs_add_up(encoded: Encoded) -> bool:
    """Whether attributes can tell two rows apart together though none does alone. A pair then has no single clause."""
    return sum(one.relation.additive for one in encoded.measured.values()) > 1


@kernel
def _sift(apart: Sets, lines: Integers, wanted: Sets, sieve: Sets) -> Sets:
    """The clauses of the pairs in `wanted`, less many of those that `sieve` absorbs.

    `apart[lines[x, a]]` holds the rows of the tile that attribute a tells from row x.
    """
    width, words, pairs = lines.shape[1], sieve.shape[1], 0
    for word in wanted.ravel():
        pairs += count_bits(word)
    found, count = np.empty((pairs + 1, words), np.uint64), 0
    alive, absorbed, column = np.empty(_WORDS, np.uint64), np.empty(_WORDS, np.uint64), np.zeros(width, np.uint64)
    for x in range(len(lines)):
        for at in range(_WORDS):
            alive[at] = wanted[x, at]
        before = 2 * _TILE
        for clause in range(len(sieve)):
            if clause % 8 == 0:
                left = 0
                for at in range(_WORDS):
                    left += count_bits(alive[at])
                if left < 4 or before - left < 2:  # what is left costs less to absorb later
                    break
                before = left
            for at in range(_WORDS):
                absorbed[at] = ALL
            for part in range(words):
                word = sieve[clause, part]
                while word:
                    line = np.uintp(lines[x, 64 * part + lowest_bit(word)])
                    for at in range(_WORDS):
                        absorbed[at] &= apart[line, at]
                    word &= word - ONE
            for at in range(_WORDS):
                alive[at] &= ~absorbed[at]
        for at in range(_WORDS):
            word = alive[at]
            for attribute in range(width if word else 0):
                column[attribute] = apart[np.uintp(lines[x, attribute]), at]
            while word:
                lane, differs = np.uint64(lowest_bit(word)), NONE
                for part in range(words):
                    bits = NONE
                    for attribute in range(min(64, width - 64 * part)):
                        bits |= (column[np.uintp(64 * part + attribute)] >> lane & ONE) << np.uint64(attribute)
                    found[count, part] = bits
                    differs |= bits
                count += differs != NONE
                word &= word - ONE
    return found[:count].copy()


@kernel
def _too_costly(
    comparison: Comparison, low: Floats, high: Floats, other_low: Floats, other_high: Floats
) -> NDArray[np.bool_]:
    apart = np.empty((len(low), len(other_low)), np.bool_)
    for x in range(len(low)):
        for y in range(len(other_low)):
            apart[x, y] = cost(comparison, low[x], high[x], other_low[y], other_high[y]) > MOST_COST
    return apart


@kernel
def _coded_lines(ours: Codes, theirs: Codes, sizes: Integers, wildcards: Integers, lines: Integers) -> Sets:
    """`apart` for `_sift`, a line for each code in `ours`; fills in `lines`.

    `wildcards` has each attribute's code of a tolerated missing value, or -1.
    """
    apart, count = np.empty((np.minimum(sizes, ours.shape[1]).sum() + 1, _WORDS), np.uint64), 1
    line_of = np.zeros(sizes.max(), np.int64)  # line 0 is a spare, for the codes that `ours` lacks
    for attribute in range(len(ours)):
        first = count
        for x, code in enumerate(ours[attribute]):
            if line_of[code] == 0:
                line_of[code], count = count, count + 1
            lines[x, attribute] = line_of[code]
        apart[first:count] = ALL
        for y, code in enumerate(theirs[attribute]):
            others = ~(ONE << np.uint64(y & 63))
            if code == wildcards[attribute]:
                apart[first:count, y >> 6] &= others
            else:
                apart[line_of[code], y >> 6] &= others
        if wildcards[attribute] >= 0:
            apart[line_of[wildcards[attribute]]] = NONE
        for code in ours[attribute]:
            line_of[code] = 0
    return apart[:count]


class _Part(NamedTuple):
    """Some rows of a table, with their marks and codes. A measured attribute has the code 0 throughout."""

    encoded: Encoded
    rows: Rows
    marks: Marks
    codes: Codes

    @classmethod
    def of(cls, encoded: Encoded, marks: Marks, rows: Rows) -> "_Part":
        return cls(encoded, rows, marks.take(rows), codes_at(encoded, rows))


def codes_at(encoded: Encoded, rows: Rows) -> Codes:
    """`codes[a, i]` of the i-th of `rows`; 0 for a measured attribute."""
    codes, narrow = np.zeros((encoded.width, len(rows)), np.uint32), np.ones(encoded.width, np.bool_)
    narrow[[*encoded.wide, *encoded.measured]] = False
    codes[narrow] = encoded.narrow.take(rows, axis=1)[encoded.slots[narrow]]
    for attribute, column in encoded.wide.items():
        codes[attribute] = column[rows]
    return codes


def _tile_clauses(ours: _Part, theirs: _Part, once: bool, sieve: Sets, spreads: Spreads) -> Sets:
    encoded = theirs.encoded
    sizes, wildcards = encoded.sizes.copy(), encoded.missing_codes.copy()
    sizes[list(encoded.measured)], wildcards[list(encoded.measured)] = 1, -1
    lines = np.empty(ours.codes.T.shape, np.int64)
    parts = [_coded_lines(ours.codes, theirs.codes, sizes, wildcards, lines)]
    for attribute in encoded.measured:
        lines[:, attribute] = np.arange(len(lines)) + sum(map(len, parts))
        ends = *ends_of(ours.encoded, attribute, ours.rows), *ends_of(encoded, attribute, theirs.rows)
        parts.append(pack(_too_costly(comparison_of(encoded, attribute, spreads), *ends), _WORDS))

    # Rows come in order of label, so where the label alone decides, a few rows speak for all.
    changes = (np.diff(ours.marks.labels, prepend=-1) != 0) | (ours.marks.accepts is not None)
    heads = ours.marks.take(changes)
    wanted = heads.at_odds(theirs.marks)
    if once:
        wanted &= heads.labels[:, None] < theirs.marks.labels
    return _sift(np.concatenate(parts), lines, pack(wanted, _WORDS)[changes.cumsum() - 1], sieve)


def _parts(encoded: Encoded, marks: Marks, rows: Rows, size: int) -> Iterator[_Part]:
    rows = rows[np.argsort(marks.labels[rows], kind="stable")]
    return (_Part.of(encoded, marks, rows[first : first + size]) for first in range(0, len(rows), size))


def clauses_between(
    first: Encoded,
    first_marks: Marks,
    second: Encoded | None = None,
    second_marks: Marks | None = None,
    *,
    known: Sets | None = None,
    rows: Rows | None = None,
    most: int | None = None,
    spreads: Spreads | None = None,
) -> Sets:
    """The absorbed clauses of each row of `first` against each of `second`, or against each other.

    The two must share their codes, and their costs must not add up.

    Args:
        known: Clauses found before, smallest first. They save work, and are part of the result.
        rows: Use only these rows of `first`.
        most: Keep only so many of the smallest clauses.
        spreads: Those of the whole table, where the two are parts of one with a `Radius` attribute.
    """
    kept = no_sets(first.width) if known is None else known
    rows = np.arange(first.rows) if rows is None else rows
    if first.width == 0 or len(rows) == 0:
        return kept
    once, spreads = second is None, spreads_of(first) if spreads is None else spreads
    other = (first, first_marks, rows) if second is None or second_marks is None else (second, second_marks, None)
    other_rows = np.arange(other[0].rows) if other[2] is None else other[2]
    height = max(_TILE // (2 * words_for(first.width) + len(first.measured) // 2), 16)
    if len(kept) == 0 and len(rows) * len(other_rows) > 200_000:  # a few rows first, to have a sieve for the rest
        scouts = _Part.of(first, first_marks, rows[:: -(-len(rows) // 32)])
        spread = _Part.of(*other[:2], other_rows[:: -(-len(other_rows) // 256)])
        kept = absorb(_tile_clauses(scouts, spread, False, kept, spreads), _SIEVE)

    def tiles() -> Iterator[tuple[_Part, _Part]]:
        parts = list(_parts(first, first_marks, rows, height))
        for done, theirs in enumerate(_parts(*other[:2], other_rows, _TILE)):
            report(f"Comparing pairs of rows: {done * _TILE:,} of {len(other_rows):,} rows done")
            last = theirs.marks.labels[-1]
            yield from ((ours, theirs) for ours in parts if not once or ours.marks.labels[0] < last)

    waiting, fresh = tiles(), list[Sets]()
    while batch := list(islice(waiting, 2 * thread_count())):
        fresh += parallel_map(lambda two: _tile_clauses(*two, once, kept[:_SIEVE], spreads), batch)  # noqa: B023
        # A short list of clauses is a poor sieve and quick to improve; a long one is slow to go through again.
        if sum(map(len, fresh)) > max(4 * len(kept), 20_000):
            kept, fresh = absorb(np.concatenate([kept, *fresh]), most), []
    return absorb(np.concatenate([kept, *fresh]), most)
