"""What each attribute tells of the decision within the levels of another, its *partner*, counted on bitsets."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.bits import count_bits
from reducta.runtime.jit import kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


_MOST_SPARSE_EXCESS = 0.4  # the mean of G is at most this much above its degrees of freedom, in a stratum of two rows


class Information(NamedTuple):
    """By partner and attribute."""

    g: Floats
    """The G statistic: twice the rows times the attribute's information on the decision, given the partner, in nats."""
    freedom: Floats
    """What chance gives it on average: its degrees of freedom, with Williams's correction for small counts."""
    shared: Floats
    """The attribute's information on the partner, beyond chance, as a share of the lesser of their entropies."""


class LevelSets:
    """The rows at each level of each attribute. The rows of a class fill whole words, so one pass counts by class.

    `levels[a, row]` and `labels[row]` count from 0. One more attribute, `nothing`, has a single level.
    """

    def __init__(self, levels: NDArray[np.uint8], labels: NDArray[Any]) -> None:
        self.nothing, rows = levels.shape
        self._starts = np.cumsum([0, *(levels.max(axis=1).astype(np.int64) + 1), 1])
        self._first_words = np.cumsum([0, *(-(-np.bincount(labels) // 64))])
        self._bits = np.zeros((self._first_words[-1], self._starts[-1]), np.uint64)
        _mark(np.ascontiguousarray(levels), labels.astype(np.int64), self._starts, 64 * self._first_words, self._bits)
        self._x_log_x = np.arange(rows + 1) * np.log(np.maximum(np.arange(rows + 1), 1))

        by_word = np.bitwise_count(self._bits)
        counts = np.array(
            [by_word[first:last].sum(axis=0, dtype=np.int64) for first, last in pairwise(self._first_words)]
        )
        sizes = counts.sum(axis=0)
        self._levels = self._by_attribute(np.minimum(sizes, 1)) - 1
        self._classes = self._by_attribute(np.maximum(np.count_nonzero(counts, axis=0) - 1, 0))
        self._unevenness = self._by_attribute(rows * _inverse(sizes)) - 1
        self._sparseness = self._by_attribute(_inverse(counts).sum(axis=0) - _inverse(sizes))
        self._entropies = self._x_log_x[-1] - self._by_attribute(self._x_log_x[sizes])
        self.work = int(self._bits.shape[1] ** 2 / len(self._levels) * (len(self._bits) / 8 + len(counts) + 2))
        """For one partner, in about nanoseconds."""

    def _by_attribute(self, by_level: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(by_level, self._starts[:-1], axis=-1)

    def given(self, partners: Sequence[int]) -> Information:
        sums, scratch = np.zeros((len(partners), 2, self._starts[-1])), np.empty((2, self._starts[-1]), np.int64)
        for lines, partner in zip(sums, partners, strict=True):
            first, last = self._starts[partner : partner + 2]
            _add_up(self._bits, self._first_words, first, last, self._x_log_x, scratch[0], scratch[1], *lines)
        by_class, by_level = self._by_attribute(sums).transpose(1, 0, 2)
        entropy, those = by_level - by_class, np.array(partners, np.intp)[:, None]
        freedom = self._classes[those] * self._levels
        freedom = freedom + np.minimum(self._sparseness[those] * self._unevenness / 6, _MOST_SPARSE_EXCESS * freedom)
        shared = self._entropies + by_level - by_level[:, -1:] - self._levels[those] * self._levels / 2
        shared /= np.maximum(np.minimum(self._entropies, self._entropies[those]), 1e-9)
        return Information(
            np.maximum(2 * (entropy[:, -1:] - entropy), 0)[:, :-1], np.maximum(freedom, 1)[:, :-1], shared[:, :-1]
        )


def _inverse(counts: Integers) -> Floats:
    return (counts > 0) / np.maximum(counts, 1)


@kernel
def _mark(
    levels: NDArray[np.uint8], labels: Integers, starts: Integers, places: Integers, bits: NDArray[np.uint64]
) -> None:
    for row in range(len(labels)):
        place = places[labels[row]]
        places[labels[row]] += 1
        word, bit = bits[place >> 6], np.uint64(1) << np.uint64(place & 63)
        for attribute in range(len(levels)):
            word[np.uintp(starts[attribute] + levels[attribute, row])] |= bit
        word[len(word) - 1] |= bit


@kernel
def _add_up(
    bits: NDArray[np.uint64],
    first_words: Integers,
    first: int,
    last: int,
    x_log_x: Floats,
    counts: Integers,
    sizes: Integers,
    by_class: Floats,
    by_level: Floats,
) -> None:
    """Sum x log x of the counts in a partner's levels. The inner loops run across all levels, as vectors."""
    for level in range(first, last):
        for at in range(len(sizes)):
            counts[at] = sizes[at] = 0
        for label in range(len(first_words) - 1):
            for word in range(first_words[label], first_words[label + 1]):
                ours, theirs = bits[word, level], bits[word]
                for at in range(len(counts) if ours else 0):
                    counts[at] += count_bits(ours & theirs[at])
            for at in range(len(counts)):
                by_class[at] += x_log_x[np.uintp(counts[at])]
                sizes[at] += counts[at]
                counts[at] = 0
        for at in range(len(sizes)):
            by_level[at] += x_log_x[np.uintp(sizes[at])]
