"""Which parts of the rows each worker holds, so that every two parts meet somewhere, and who compares which."""

import math
from collections import deque
from fractions import Fraction
from functools import cache, reduce
from itertools import accumulate, combinations, combinations_with_replacement, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import kernel

PartPair = tuple[int, int]

_MOST_SEARCHED = 64  # beyond this, proving that no smaller cover exists takes too long


class Placement(NamedTuple):
    parts: int
    held: list[list[int]]
    """For each worker, its parts."""
    pairs: list[list[PartPair]]
    """For each worker, the pairs of parts that it alone compares, the lower first. A part also pairs with itself."""

    @property
    def share(self) -> Fraction:
        """How much of the table a worker holds."""
        return Fraction(max(map(len, self.held)), self.parts)


def place(workers: int) -> Placement:
    """The placement that stores least. A tie goes to the cyclic one, which has fewer parts."""
    cyclic = cyclic_placement(workers)
    return yu_placement(*yu_levels(workers)) if workers >= 3 and yu_share(workers) < cyclic.share else cyclic


def yu_levels(workers: int) -> tuple[int, int]:
    """The least k of at least 3, and the q, for which there are k^q workers."""
    return next((k, q) for k in range(3, workers + 1) if k ** (q := round(math.log(workers, k))) == workers)


def yu_share(workers: int) -> Fraction:
    k, q = yu_levels(workers)
    return Fraction(k + 1, 2 * k) ** q


def yu_placement(workers: int, levels: int = 1) -> Placement:
    """Yu's rule for three or more workers, applied again inside each share for `workers ** levels` of them.

    As printed, the rule leaves the first two workers without each other's half. Part j is the halves 2j and 2j + 1.
    """

    def half(worker: int, part: int) -> int:
        return worker if worker < 2 else min(worker, part) % 2

    held = [sorted({2 * i, 2 * i + 1, *(2 * j + half(i, j) for j in range(workers))}) for i in range(workers)]
    pairs = [[(2 * i, 2 * i), (2 * i + 1, 2 * i + 1), *rest] for i, rest in enumerate(_shared_out(2 * workers, held))]
    return reduce(_nested, [Placement(2 * workers, held, pairs)] * levels)


def _shared_out(parts: int, held: list[list[int]]) -> list[list[PartPair]]:
    """Give each two parts to a worker that holds both, so that the busiest has as few as can be."""
    holders = [{worker for worker, own in enumerate(held) if part in own} for part in range(parts)]
    able = {pair: sorted(holders[pair[0]] & holders[pair[1]]) for pair in combinations(range(parts), 2)}
    loads: list[list[PartPair]] = [[] for _ in held]
    for pair in sorted(able, key=lambda pair: len(able[pair])):
        # Every worker that a chain of hand-overs reaches could take one more pair; the least loaded does.
        reached: dict[int, tuple[PartPair, int | None]] = dict.fromkeys(able[pair], (pair, None))
        waiting, least = deque(reached), min(map(len, loads))
        while waiting and len(loads[giver := waiting.popleft()]) > least:
            for passed in loads[giver]:
                for taker in set(able[passed]) - reached.keys():
                    reached[taker] = passed, giver
                    waiting.append(taker)
        worker: int | None = min(reached, key=lambda worker: len(loads[worker]))
        while worker is not None:
            passed, previous = reached[worker]
            loads[worker].append(passed)
            if previous is not None:
                loads[previous].remove(passed)
            worker = previous
    return [sorted(load) for load in loads]


def _nested(outer: Placement, inner: Placement) -> Placement:
    """Cut each part of `outer` into the parts of `inner`, and share each worker's pairs among a team."""

    def pairs(big: list[PartPair], small: list[PartPair]) -> list[PartPair]:
        both_ways = {*small, *((b, a) for a, b in small)}
        cut = ((p * inner.parts + a, q * inner.parts + b) for p, q in big for a, b in both_ways)
        return sorted(pair for pair in cut if pair[0] <= pair[1])

    return Placement(
        outer.parts * inner.parts,
        [[p * inner.parts + a for p in big for a in small] for big in outer.held for small in inner.held],
        [pairs(big, small) for big in outer.pairs for small in inner.pairs],
    )


def cyclic_placement(workers: int) -> Placement:
    """Worker i holds the parts i + s for each s of a difference cover, and compares one pair at each distance."""
    cover = difference_cover(workers)
    at_distance = {min(t - s, workers - t + s): (s, t) for s, t in combinations_with_replacement(cover, 2)}

    def offsets(worker: int) -> list[PartPair]:
        if workers % 2:
            return list(at_distance.values())
        # Opposite workers hold the same two opposite parts: one compares them, the other each with itself.
        s, t = at_distance[workers // 2]
        nearer = [at_distance[distance] for distance in range(1, workers // 2)]
        return [*nearer, (s, t)] if worker < workers // 2 else [*nearer, (s, s), (t, t)]

    shifted = [[((i + s) % workers, (i + t) % workers) for s, t in offsets(i)] for i in range(workers)]
    return Placement(
        workers,
        [sorted((i + s) % workers for s in cover) for i in range(workers)],
        [sorted((min(pair), max(pair)) for pair in pairs) for pairs in shifted],
    )


@cache
def difference_cover(modulus: int) -> tuple[int, ...]:
    """Residues whose differences give every residue: the fewest possible up to 64, and about √(1.5 modulus) beyond."""
    if modulus <= 3:
        return (0, 1)[:modulus]
    if modulus > _MOST_SEARCHED:
        return next(ruler for marks in count(3) if (ruler := _wichmann_ruler(marks))[-1] >= modulus // 2)
    return next(tuple(found.tolist()) for size in count(3) if len(found := _search_cover(modulus, size)))


def _wichmann_ruler(marks: int) -> tuple[int, ...]:
    """The longest of Wichmann's rulers with this many marks. It measures every length up to its own."""

    def steps(r: int, s: int) -> list[int]:
        return [1] * r + [r + 1] + [2 * r + 1] * r + [4 * r + 3] * s + [2 * r + 2] * (r + 1) + [1] * r

    return (0, *accumulate(max((steps(r, marks - 3 - 4 * r) for r in range((marks + 1) // 4)), key=sum)))


@kernel
def _search_cover(modulus: int, size: int) -> NDArray[np.int64]:
    """A cover of this size, or an empty array. Some two members differ by 1, so they may as well be 0 and 1."""
    members, covered, found = np.ones(size, np.int64), np.full(size, 3), np.ones(size, np.int64)
    members[0], depth = 0, 2
    while depth >= 2:
        members[depth] += 1
        if members[depth] >= modulus:
            depth -= 1
            continue
        covered[depth], found[depth] = covered[depth - 1], found[depth - 1]
        for earlier in members[:depth]:
            distance = min(members[depth] - earlier, modulus - members[depth] + earlier)
            found[depth] += 1 - (covered[depth] >> distance & 1)
            covered[depth] |= 1 << distance
        pairs_to_come = (size * (size - 1) - depth * (depth + 1)) // 2
        if found[depth] + pairs_to_come >= modulus // 2:
            if depth == size - 1:
                return members
            depth += 1
            members[depth] = members[depth - 1]
    return members[:0]
