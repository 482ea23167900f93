"""Sets of attributes as rows of bits. Attribute a is bit `a % 64` of word `a // 64`, so any width will do."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.bits import lowest_bit
from reducta.runtime.jit import inline, kernel

Sets = NDArray[np.uint64]
"""One set in each row."""
Bits = NDArray[np.uint64]
"""One set."""

NONE, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)


@inline
def bit(position: Any) -> np.uint64:
    """The bit that stands for `position` within its word."""
    return ONE << np.uint64(position & 63)


def words_for(width: int) -> int:
    return max(-(-width // 64), 1)


def no_sets(width: int) -> Sets:
    return np.empty((0, words_for(width)), np.uint64)


def pack(flags: NDArray[Any], words: int | None = None) -> Sets:
    """Each row of flags as a set, of as few words as hold it or of `words`."""
    packed = np.zeros((len(flags), 8 * (words or words_for(flags.shape[1]))), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1, bitorder="little")
    return packed.view(np.uint64)


def unpack(sets: Sets, width: int) -> NDArray[np.bool_]:
    return np.unpackbits(sets.view(np.uint8), axis=-1, count=width, bitorder="little").view(np.bool_)


def as_number(bits: Bits) -> int:
    return int.from_bytes(bits.tobytes(), "little")


def from_number(number: int, width: int) -> Bits:
    return np.frombuffer(bytearray(number.to_bytes(8 * words_for(width), "little")), np.uint64)


def set_of(attributes: Iterable[int], width: int) -> Bits:
    return from_number(sum(1 << int(attribute) for attribute in set(attributes)), width)


def members(bits: Bits) -> list[int]:
    return np.flatnonzero(unpack(bits, 64 * len(bits))).tolist()


def sizes(sets: Sets) -> NDArray[Any]:
    return np.bitwise_count(sets[:, 0]) if sets.shape[1] == 1 else np.bitwise_count(sets).sum(axis=1)


def ascending(sets: Sets) -> Sets:
    """In the order of the numbers that their bits spell, which puts each set after its subsets."""
    return np.sort(sets, axis=0) if sets.shape[1] == 1 else sets[np.lexsort(sets.T)]


def smallest_first(sets: Sets) -> Sets:
    return sets[np.argsort(sizes(sets), kind="stable")]


def missing(sets: Sets, bits: Bits) -> Sets:
    """The sets that have no attribute in common with `bits`."""
    return sets[~(sets & bits).any(axis=1)]


@kernel
def flat_members(sets: Sets, total: int) -> NDArray[np.int64]:
    """The members of the first set, then of the second, and so on: `total` in all."""
    flat, filled = np.empty(total, np.int64), 0
    for row in range(len(sets)):
        for at in range(sets.shape[1]):
            word = sets[row, at]
            while word:
                flat[filled] = 64 * at + lowest_bit(word)
                word &= word - ONE
                filled += 1
    return flat


@inline
def cost_of(word: Any, costs: NDArray[np.int64], first: int) -> int:
    """Of the attributes in one word, whose lowest bit stands for the attribute `first`."""
    total = 0
    while word:
        total += costs[first + lowest_bit(word)]
        word &= word - ONE
    return total


@kernel
def total_costs(sets: Sets, costs: NDArray[np.int64]) -> NDArray[np.int64]:
    totals = np.zeros(len(sets), np.int64)
    for row in range(len(sets)):
        for at in range(sets.shape[1]):
            totals[row] += cost_of(sets[row, at], costs, 64 * at)
    return totals


@kernel
def transposed(sets: Sets) -> Sets:
    """For each attribute, which of the sets hold it."""
    holders = np.zeros((64 * sets.shape[1], (len(sets) + 63) // 64), np.uint64)
    for row in range(len(sets)):
        for at in range(sets.shape[1]):
            word = sets[row, at]
            while word:
                holders[64 * at + lowest_bit(word), row >> 6] |= bit(row)
                word &= word - ONE
    return holders
