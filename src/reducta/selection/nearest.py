"""Each row's nearest voters under the graded distance: the sum of squared differences, each at most `CAP`."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.bits import count_bits, lowest_bit
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import aligned, extremes, filled, greater, lesser, load64, store
from reducta.runtime.threads import map_spans
from reducta.selection.grading import Floats

CAP = 5.0
JITTER = 2e-4
"""Equally distant voters are told apart by less than this, differently for each row."""
_ROOM = 256
_WANTED = 100
_BARRED = 1e9


class Nearest(NamedTuple):
    """One line for each row, of which the first `counts` entries hold."""

    voters: NDArray[np.int32]
    """In ascending order."""
    apart: Floats
    """How much further each is than the nearest. The entries past the count are 0."""
    counts: NDArray[np.int64]


def nearest(voters: Floats, rows: Floats, voter_groups: Floats, row_groups: Floats) -> Nearest:
    """About 130 nearest voters of each row. Each argument has a line for each coordinate, or way to group.

    A voter that shares any group with a row is left out, so numbering the rows leaves each out of its own vote.
    Groups are whole numbers below 2**24, and there may be no line of them.
    """
    size, count = voters.shape[1], rows.shape[1]
    padded = -(-size // 64) * 64
    lines = aligned((len(voters) + len(voter_groups) + 1, padded), np.float32)
    lines[: len(voters), :size], lines[len(voters) : -1, :size], lines[-1, size:] = voters, voter_groups, _BARRED
    own = np.ascontiguousarray(np.concatenate([rows, row_groups]).T, np.float32)
    room = min(_ROOM, padded + 64)
    both = np.empty((2, count, room), np.float32)  # the allocator reuses one large block sooner than two
    found = Nearest(both[0].view(np.int32), both[1], np.empty(count, np.int64))

    def search(start: int, stop: int) -> None:
        scratch = aligned((2, padded + 64), np.float32)
        _search(lines, own, len(voters), _jitter(padded), _WANTED, start, stop, scratch, *found)

    map_spans(search, count, count * (500 + padded * len(lines) // 40))
    return found


@lru_cache(maxsize=4)
def _jitter(padded: int) -> Floats:
    return np.random.default_rng(0).random(2 * padded, np.float32) * np.float32(JITTER)


@borrowing
def difference(others: Any, mine: Any) -> Any:
    """What one coordinate adds to the distance, in each lane."""
    step = others - mine
    return lesser(step * step, CAP)


@borrowing
def _threshold(minima: Floats, room: int, wanted: int, most: float) -> np.float32:
    """By bisection, a distance within which about `wanted` of the minima lie; `most` if there are fewer."""
    low, high = np.float32(0), np.float32(most)
    for _ in range(28):
        middle, within = np.float32(0.5) * (low + high), 0
        for at in range(0, room, 64):
            within += count_bits(load64(minima, (at,)) <= middle)
        if within < wanted:
            low = middle
        else:
            high = middle
            if within <= wanted + wanted // 16:
                break
    return high


@kernel
def _search(
    lines: Floats,
    own: Floats,
    coordinates: int,
    jitter: Floats,
    wanted: int,
    start: int,
    stop: int,
    scratch: Floats,
    voters: NDArray[np.int32],
    apart: Floats,
    counts: NDArray[np.int64],
) -> None:
    """The least distances of `room` interleaved sets of voters give a threshold that few others pass, with no sort."""
    padded, room, distances, minima = lines.shape[1], voters.shape[1], scratch[0], scratch[1]
    for row in range(start, stop):
        shift, slot, mine, found, further = row * 40503 % padded, 0, own[row], voters[row], apart[row]
        for first in range(0, padded, 64):
            total = load64(jitter, (shift + first,))
            if first + 64 == padded:
                total = total + load64(lines, (len(lines) - 1, first))
            for line in range(coordinates):
                total = total + difference(load64(lines, (line, first)), mine[np.uintp(line)])
            for line in range(coordinates, len(lines) - 1):
                step = load64(lines, (line, first)) - mine[np.uintp(line)]
                total = total + greater(step * step * -_BARRED + _BARRED, 0)
            store(distances, (first,), total)
            store(minima, (slot,), total if first < room else lesser(total, load64(minima, (slot,))))
            slot = slot + 64 if slot + 64 < room else 0
        for first in range(padded, room, 64):
            store(minima, (first,), filled(load64(jitter, (0,)), _BARRED))
        threshold, count = _threshold(minima, room, wanted, CAP * coordinates + 1), 0
        for first in range(0, padded, 64):
            mask = load64(distances, (first,)) <= threshold
            end = count + count_bits(mask)
            while count + 4 <= room:  # four at a time, also past the end, which saves most mispredicted branches
                for at in range(4):
                    found[np.uintp(count + at)] = first + lowest_bit(mask)
                    mask &= mask - np.uint64(1)
                count = min(count + 4, end)
                if not mask:
                    break
        least = load64(minima, (0,))
        for at in range(0, room, 64):
            least = lesser(least, load64(minima, (at,)))
            store(apart, (row, at), filled(least, 0))
        closest = extremes(least)[0]
        for at in range(count):
            voter = np.uintp(found[at])
            further[at] = max(distances[voter] - jitter[np.uintp(shift) + voter] - closest, np.float32(0))
        counts[row] = count
