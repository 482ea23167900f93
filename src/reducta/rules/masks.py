"""Match rows against all rules at once, 64 rules to a word.

Each code of each variable has a mask with one bit a rule, set where the rule accepts that code. The rules that a row
meets are the AND of its codes' masks.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.bits import lowest_bit
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.threads import map_spans, parallel_map

Codes = NDArray[np.uint16]
"""One row for each variable, one column for each row of the table."""
Counts = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Words = NDArray[np.uint64]

MOST_CODES = 65_000
NO_RULE = -1
_TILE = 256
_ROWS_A_PIECE, _MOST_PIECES, _MOST_SUMS = 30_000, 32, 1 << 24
_ONE = np.uint64(1)


def packed(flags: Flags) -> Words:
    """Flags of shape (rules, codes) as words of shape (rules / 64, codes)."""
    rules, codes = flags.shape
    octets = np.zeros((-(-rules // 64) * 8, codes), np.uint8)
    octets[: -(-rules // 8)] = np.packbits(flags, axis=0, bitorder="little")
    words = np.ascontiguousarray(octets.reshape(len(octets) // 8, 8, codes).transpose(0, 2, 1))
    return words.view("<u8")[:, :, 0].astype(np.uint64)


class Masks(NamedTuple):
    words: Words
    starts: Counts
    """Where each variable's codes begin in a row of `words`, and where the last one's end."""
    present: Words
    """Which bits of each word stand for a rule."""

    @classmethod
    def of(cls, accepts: Flags, starts: Counts) -> "Masks":
        return cls(packed(accepts), starts, packed(np.ones((len(accepts), 1), np.bool_)).ravel())

    def first(self, codes: Codes) -> NDArray[np.int32]:
        """For each row the first rule that it meets, or `NO_RULE`."""
        found = np.empty(codes.shape[1], np.int32)
        work = codes.size * (len(self.words) + 1)

        def match(start: int, stop: int) -> None:
            _first(*self, codes, start, stop, np.empty(_TILE, np.uint64), np.empty(_TILE, np.uint64), found)

        map_spans(match, len(found), work)
        return found

    def first_asking(self, codes: Codes, asked: Flags) -> NDArray[np.int32]:
        """The same, among the rules for which `asked` is set at one of the row's codes or more."""
        found, wanted = np.full(codes.shape[1], NO_RULE, np.int32), packed(asked)
        work = 2 * codes.size * len(self.words)
        map_spans(lambda start, stop: _first_asking(*self[:2], wanted, codes, start, stop, found), len(found), work)
        return found

    def tally(self, codes: Codes, labels: Counts, weights: Floats, decisions: Counts) -> Floats:
        """For each rule, the weight of the rows that agree with its decision [..., 0] and of the others [..., 1].

        Entry [rule, v] counts the rows that fail on variable v alone, and [rule, -1] those that fail on none.
        """
        total = np.zeros((len(decisions), len(codes) + 1, 2))
        refusing = np.bitwise_or.reduceat(~self.words, self.starts[:-1], axis=1) & self.present[:, None]
        # In pieces that do not depend on the number of threads, since the order of a sum moves its last digits.
        pieces = min(
            len(labels) * len(self.words) // _ROWS_A_PIECE + 1, _MOST_PIECES, 1 + _MOST_SUMS // (total.size + 1)
        )

        def count(piece: int) -> Floats:
            part, failed = np.zeros_like(total), np.empty((2, _TILE), np.uint64)
            start, stop = (len(labels) * end // pieces for end in (piece, piece + 1))
            for word, asking in enumerate(refusing):
                rules = slice(64 * word, 64 * word + 64)
                masks, tested = (self.words[word], self.starts, self.present[word]), np.flatnonzero(asking)
                _tally(*masks, tested, codes, labels, weights, decisions[rules], start, stop, failed, part[rules])
            return part

        return sum(parallel_map(count, range(pieces)), total)


@kernel
def _first(
    words: Words,
    starts: Counts,
    present: Words,
    codes: Codes,
    start: int,
    stop: int,
    waiting: Words,
    met: Words,
    found: NDArray[np.int32],
) -> None:
    for tile in range(start, stop, _TILE):
        left = min(_TILE, stop - tile)
        for at in range(left):
            waiting[at] = tile + at
        for word in range(len(words)):
            for at in range(left):
                met[at] = present[word]
            for variable in range(len(codes)):
                masks, column = words[word, starts[variable] :], codes[variable]
                for at in range(left):
                    met[at] &= masks[column[waiting[at]]]
            kept = 0
            for at in range(left):  # free of branches: a row that met nothing is written again later
                found[waiting[at]] = 64 * word + lowest_bit(met[at])
                waiting[np.uintp(kept)] = waiting[at]
                kept += met[at] == 0
            left = kept
            if left == 0:
                break
        for at in range(left):
            found[waiting[at]] = NO_RULE


@kernel
def _first_asking(
    words: Words, starts: Counts, asked: Words, codes: Codes, start: int, stop: int, found: NDArray[np.int32]
) -> None:
    for row in range(start, stop):
        for word in range(len(words)):
            asking, met = np.uint64(0), ~np.uint64(0)
            for variable in range(len(codes)):
                code = np.uintp(starts[variable] + codes[variable, row])
                asking, met = asking | asked[word, code], met & words[word, code]
            met &= asking
            if met:
                found[row] = 64 * word + lowest_bit(met)
                break


@kernel
def _tally(
    masks: Words,
    starts: Counts,
    present: np.uint64,
    tested: Counts,
    codes: Codes,
    labels: Counts,
    weights: Floats,
    decisions: Counts,
    start: int,
    stop: int,
    failed: Words,
    counts: Floats,
) -> None:
    """For the rules of one word."""
    once, twice = failed[0], failed[1]
    for tile in range(start, stop, _TILE):
        size = min(_TILE, stop - tile)
        for at in range(size):
            once[at] = twice[at] = ~present
        for variable in tested:
            own, column = masks[starts[variable] :], codes[variable, tile:]
            for at in range(size):
                failing = ~own[column[at]]
                twice[at] |= once[at] & failing
                once[at] |= failing
        for at in range(size):
            if ~twice[at]:
                row, near = np.uintp(tile + at), once[at] & ~twice[at]
                _credit(counts, decisions, ~once[at], len(codes), labels[row], weights[row])
                for variable in tested:
                    failing = near & ~masks[np.uintp(starts[variable] + codes[np.uintp(variable), row])]
                    _credit(counts, decisions, failing, variable, labels[row], weights[row])


@borrowing
def _credit(counts: Floats, decisions: Counts, rules: np.uint64, at: int, label: int, weight: float) -> None:
    while rules:
        rule = np.uintp(lowest_bit(rules))
        counts[rule, np.uintp(at), np.uintp(decisions[rule] != label)] += weight
        rules &= rules - _ONE
