"""Absorption: a clause that contains another says nothing new."""

from functools import partial
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from reducta.granules.clauses import lattice
from reducta.granules.clauses.sets import (
    ALL,
    ONE,
    Sets,
    ascending,
    bit,
    sizes,
    smallest_first,
)
from reducta.runtime.bits import lowest_bit
from reducta.runtime.jit import kernel
from reducta.runtime.threads import map_spans

_PAGE = 2048  # sets tested at once


@kernel
def _enter(index: Sets, sets: Sets, first: int) -> None:
    """`index[p, a]` marks the sets on page p that hold attribute a. Its last row marks the places still empty."""
    for row in range(len(sets)):
        page, place = index[(first + row) // _PAGE], (first + row) % _PAGE
        page[-1, place >> 6] &= ~bit(place)
        for at in range(sets.shape[1]):
            word = sets[row, at]
            while word:
                page[64 * at + lowest_bit(word), place >> 6] |= bit(place)
                word &= word - ONE


@kernel
def _contain_none(index: Sets, sets: Sets, used: Sets, start: int, stop: int) -> NDArray[np.bool_]:
    """A set contains an indexed one unless that one holds an attribute which it lacks."""
    stands = np.ones(stop - start, np.bool_)
    nobody, lanes = index.shape[1] - 1, index.shape[2]
    lacked, outside = np.empty(nobody + 4, np.uintp), np.empty(lanes, np.uint64)
    for row in range(start, stop):
        count = 0
        for at in range(sets.shape[1]):
            word = used[at] & ~sets[row, at]
            while word:
                lacked[count] = 64 * at + lowest_bit(word)
                word &= word - ONE
                count += 1
        for at in range(count, count + 4):
            lacked[at] = nobody
        for page in range(len(index)):
            for lane in range(lanes):
                outside[lane] = index[page, nobody, lane]
            for at in range(0, count, 4):
                a, b, c, d = lacked[at], lacked[at + 1], lacked[at + 2], lacked[at + 3]
                every = ALL
                for lane in range(lanes):
                    outside[lane] |= (
                        index[page, a, lane] | index[page, b, lane] | index[page, c, lane] | index[page, d, lane]
                    )
                    every &= outside[lane]
                if every == ALL:
                    break
            else:
                stands[row - start] = False
                break
    return stands


def _distinct(sets: Sets) -> Sets:
    sets = ascending(sets)
    return sets[np.append(True, (sets[1:] != sets[:-1]).any(axis=1))[: len(sets)]]


def _empty_index(room: int, words: int) -> Sets:
    index = np.zeros((room // _PAGE + 1, 64 * words + 1, _PAGE // 64), np.uint64)
    index[:, -1] = ALL
    return index


def _by_index(sets: Sets, most: int) -> Sets:
    sets, used = smallest_first(sets), np.bitwise_or.reduce(sets, axis=0)
    index, kept, count = _empty_index(min(len(sets), most), sets.shape[1]), [], 0
    for peers in np.split(sets, np.flatnonzero(np.diff(sizes(sets))) + 1):  # sets of one size cannot absorb each other
        pages = index[: -(-count // _PAGE)]
        work = len(peers) * (10 * len(pages) + 20 * sets.shape[1])
        stands = np.concatenate(map_spans(partial(_contain_none, pages, peers, used), len(peers), work))
        kept.append(_distinct(peers[stands])[: most - count])
        _enter(index, kept[-1], count)
        count += len(kept[-1])
        if count == most:
            break
    return np.concatenate(kept)


def absorb(sets: Sets, most: int | None = None) -> Sets:
    """The sets that contain no other, each once: smallest first, then ascending. At most `most` of them."""
    if len(sets) < 2:
        return sets
    most = len(sets) if most is None else most
    width = int(sets.max()).bit_length() if sets.shape[1] == 1 else 64
    if width > lattice.WIDEST or 1 << width > max(len(sets) * min(len(sets), most) // 32, 1 << 20):
        return _by_index(sets, most)
    minimal = lattice.Lattice(sets.ravel(), width).minimal(np.zeros(64, np.int64), repeat(0))
    return smallest_first(np.concatenate(list(minimal))[:, None])[:most]


def extended(known: Sets, fresh: Sets) -> Sets:
    """Absorbed sets, smallest first, joined by a few that contain none of them. Much quicker than `absorb`."""
    fresh = absorb(fresh)
    index = _empty_index(len(fresh), fresh.shape[1])
    _enter(index, fresh, 0)
    stands = _contain_none(index, known, np.bitwise_or.reduce(fresh, axis=0), 0, len(known))
    return smallest_first(np.concatenate([known[stands], fresh]))
