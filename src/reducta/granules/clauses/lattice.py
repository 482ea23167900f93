"""One bit for every subset of a few attributes. Closure and minimality are then word operations, 64 sets at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from reducta.granules.clauses.sets import NONE, ONE, Bits, bit, cost_of
from reducta.runtime.bits import count_bits, lowest_bit
from reducta.runtime.jit import inline, kernel
from reducta.runtime.threads import map_spans, parallel_map, thread_count

WIDEST = 32  # 512 MB

Integers = NDArray[np.int64]

_CHUNK = 1 << 11  # words that stay in the first cache
_SLAB = 1 << 16  # and in the second
# For each of the six attributes that number the bits of a word, the bits whose sets lack it.
_LACKING = tuple(np.uint64(sum(1 << at for at in range(64) if not at >> attribute & 1)) for attribute in range(6))


@inline
def _one_larger(word: np.uint64, attribute: int) -> np.uint64:
    return (word & _LACKING[attribute]) << np.uint64(1 << attribute)


@kernel
def _mark(family: Bits, sets: Bits) -> None:
    for one in sets:
        family[one >> np.uint64(6)] |= bit(np.int64(one))


@inline
def _close_across(words: Bits, stride: int) -> None:
    while stride < len(words):
        if stride < 16:
            for at in range(len(words) // 2):
                lower = np.uintp(2 * at - (at & (stride - 1)))
                words[lower + np.uintp(stride)] |= words[lower]
        else:
            for first in range(0, len(words), 2 * stride):
                without, within = words[first : first + stride], words[first + stride : first + 2 * stride]
                for at in range(stride):
                    within[at] |= without[at]
        stride *= 2


@kernel
def _close_slab(slab: Bits) -> None:
    for first in range(0, len(slab), _CHUNK):
        chunk = slab[first : first + _CHUNK]
        for at in range(len(chunk)):
            word = chunk[at]
            for attribute in range(6):
                word |= _one_larger(word, attribute)
            chunk[at] = word
        _close_across(chunk, 1)
    _close_across(slab, _CHUNK)


@kernel
def _close_over_slabs(slabs: Bits, start: int, stop: int) -> None:
    for first in range(start, stop, 512):
        last, step = min(first + 512, stop), 1
        while step < len(slabs):
            for slab in range(len(slabs)):
                if slab & step:
                    within, without = slabs[slab, first:last], slabs[slab - step, first:last]
                    for at in range(len(within)):
                        within[at] |= without[at]
            step *= 2


@inline
def _mirrored(word: np.uint64) -> np.uint64:
    for attribute in range(6):
        word = _one_larger(word, attribute) | (word >> np.uint64(1 << attribute)) & _LACKING[attribute]
    return word


@kernel
def _swap_for_blockers(family: Bits, start: int, stop: int) -> None:
    for at in range(start, stop):
        low, high = np.uintp(at), np.uintp(len(family) - 1 - at)
        family[low], family[high] = ~_mirrored(family[high]), ~_mirrored(family[low])


@inline
def _minimal_in_chunk(family: Bits, first: int, minimal: Bits) -> int:
    """Clear the sets that stay in the family without one of their attributes, and count the rest."""
    size = len(minimal)
    chunk = family[first : first + size]
    for at in range(size):
        larger = NONE
        for attribute in range(6):
            larger |= _one_larger(chunk[at], attribute)
        minimal[at] = chunk[at] & ~larger
    stride = 1
    while stride < size:
        smaller, target = chunk[: size - stride], minimal[stride:]
        for at in range(size - stride):
            target[at] &= ~(NONE if at & stride else smaller[at])
        stride *= 2
    while stride <= first:
        if first & stride:
            smaller = family[first - stride : first - stride + size]
            for at in range(size):
                minimal[at] &= ~smaller[at]
        stride *= 2
    count = 0
    for at in range(size):
        count += count_bits(minimal[at])
    return count


@kernel
def _minimal_sets(family: Bits, start: int, stop: int, costs: Integers, most: int) -> Bits:
    minimal, counts = np.empty(stop - start, np.uint64), np.zeros((stop - start - 1) // _CHUNK + 1, np.int64)
    for first in range(start, stop, _CHUNK):
        if cost_of(np.uint64(64 * first), costs, 0) <= most:
            counts[(first - start) // _CHUNK] = _minimal_in_chunk(family, first, minimal[first - start :][:_CHUNK])
    found, count, bounded = np.empty(counts.sum(), np.uint64), 0, costs.sum() > most
    for first in range(start, stop, _CHUNK):
        for at in range(first, min(first + _CHUNK, stop) if counts[(first - start) // _CHUNK] else first):
            word = minimal[np.uintp(at - start)]
            if bounded and word and cost_of(np.uint64(64 * at), costs, 0) > most:
                continue
            while word:
                found[count] = 64 * at + lowest_bit(word)
                count += not bounded or cost_of(found[count], costs, 0) <= most
                word &= word - ONE
    return found[:count]


class Lattice:
    """A family of sets that holds every superset of its members. A set is one word, and the number of its own bit."""

    def __init__(self, sets: Bits, width: int) -> None:
        """The supersets of `sets`."""
        self._family = np.zeros(1 << max(width - 6, 1), np.uint64)
        _mark(self._family, sets)
        slabs = self._family.reshape(-1, min(_SLAB, len(self._family)))
        parallel_map(_close_slab, list(slabs))
        if len(slabs) > 1:
            map_spans(partial(_close_over_slabs, slabs), _SLAB, 4 * slabs.size)

    def turn_into_hitting_sets(self) -> None:
        """Hold instead the sets that meet every member: those whose complement is not a member."""
        map_spans(partial(_swap_for_blockers, self._family), len(self._family) // 2, len(self._family))

    def minimal(self, costs: Integers, most: Iterator[int]) -> Iterator[Bits]:
        """The minimal members in ascending order, in batches. Each batch takes its highest cost from `most`."""
        family = self._family
        for first in range(0, len(family), _SLAB * thread_count()):
            starts, bound = range(first, len(family), _SLAB)[: thread_count()], next(most)
            yield from parallel_map(
                lambda start: _minimal_sets(family, start, min(start + _SLAB, len(family)), costs, bound),  # noqa: B023
                starts,
            )
