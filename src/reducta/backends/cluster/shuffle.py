"""Once granules are many, the rows of each granule are brought together, and a worker can treat them as a table.

Only rows that may be in the boundary region move. A hash proposes where a row goes and which rows are alone; the
worker's own partition compares the codes, so a collision costs time and never changes an answer.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.counting import Counts, rows_in
from reducta.backends.cluster.shard import Shard, joined
from reducta.backends.cluster.spread import Spread, shard_count
from reducta.backends.cluster.tasks import Future
from reducta.encoding import Encoded
from reducta.granules.layout import ALL_ROWS, TILE, Indices, fold_tile
from reducta.granules.scoring import Integers
from reducta.runtime.jit import inline, kernel
from reducta.runtime.threads import map_spans

Hashes = NDArray[np.uint64]
Sieve = Callable[[Shard, Hashes], NDArray[np.bool_]]

_HASHES_PER_TASK = 1 << 23
_MOST_SLOT_BITS = 26


def shuffled(spread: Spread, attributes: Sequence[int], decided: bool, counts: Counts | None, few_rows: int) -> Spread:
    """New shards that hold each mixed granule of `attributes` whole. `counts`, if known, says which those are."""
    cluster = spread.cluster
    workers = cluster.workers()
    if counts is None:
        rows, sieve = _sieve_by_hashes(spread, attributes, decided, workers)
    else:
        granules, sizes = counts.mixed(decided), counts.mixed_sizes(decided)
        rows = int(sizes.sum())
        spread.require_room(int(sizes.max(initial=0)), "that are alike so far")
        sieve = cluster.submit(_granule_sieve, attributes=counts.attributes, bits=np.packbits(granules))
    if rows == 0:
        return Spread(cluster, spread.outline, [], [])
    count = 1 if rows < few_rows else shard_count(spread.outline, rows, len(workers))
    shards = spread.exchange(partial(_deal, attributes=attributes), _collect, count, sieve)
    lengths = cluster.gather([cluster.submit(len, shard) for shard in shards])
    filled = [at for at in range(count) if lengths[at]]
    return Spread(cluster, spread.outline, [shards[at] for at in filled], [lengths[at] for at in filled])


def _deal(shards: list[Shard], sieve: Sieve | None, attributes: Sequence[int], count: int) -> list[list[Shard]]:
    hands: list[list[Shard]] = [[] for _ in range(count)]
    for shard in shards:
        hashes = _hashes(shard.encoded, attributes)
        rows = np.flatnonzero(sieve(shard, hashes)) if sieve else np.arange(len(shard))
        to = ((hashes[rows] & 0xFFFFFFFF) * count >> 32).astype(np.min_scalar_type(count))
        ordered = shard.take(rows[np.argsort(to, kind="stable")])
        for hand, span in zip(hands, pairwise([0, *np.bincount(to, minlength=count).cumsum()]), strict=True):
            hand.append(ordered.take(slice(*span)))
    return hands


def _collect(hands: list[list[Shard]]) -> Shard:
    return joined([shard for hand in hands for shard in hand])


def _granule_sieve(attributes: Sequence[int], bits: NDArray[np.uint8]) -> Sieve:
    return partial(_in_granules, attributes=attributes, bits=bits)


def _in_granules(shard: Shard, _: Hashes, attributes: Sequence[int], bits: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return rows_in(shard, attributes, np.unpackbits(bits).view(np.bool_))


def _sieve_by_hashes(
    spread: Spread, attributes: Sequence[int], decided: bool, workers: list[str]
) -> tuple[int, Future]:
    """How many rows may be in the boundary region, and a sieve that keeps them, for eight bytes a row."""
    cluster = spread.cluster
    count = len(workers) * -(-spread.rows // (_HASHES_PER_TASK * len(workers)))
    label_bits = (spread.outline.classes - 1).bit_length() if decided else 0
    deal = partial(_deal_hashes, attributes=attributes, label_bits=label_bits)
    clashes = spread.exchange(deal, partial(_clashes, label_bits=label_bits, decided=decided), count)
    rows = sum(cluster.gather([cluster.item(clash, 0) for clash in clashes]))
    return rows, cluster.submit(_slot_sieve, clashes) if 0 < 2 * rows < spread.rows else None


def _deal_hashes(shards: list[Shard], attributes: Sequence[int], label_bits: int, count: int) -> list[Hashes]:
    """Each row's hash with its decision in the lowest bits, sorted and cut into equal ranges."""
    keys, start = np.empty(sum(map(len, shards)), np.uint64), 0
    for shard in shards:
        own = _hashes(shard.encoded, attributes, keys[start : start + len(shard)])
        if label_bits:
            own &= ~np.uint64((1 << label_bits) - 1)
            own |= shard.encoded.labels  # type: ignore[arg-type]
        start += len(shard)
    keys.sort()
    bounds = np.array([(at << 32) // count << 32 for at in range(1, count)], np.uint64)
    return [hand.copy() for hand in np.split(keys, np.searchsorted(keys, bounds))]  # a view would keep all alive


def _clashes(hands: list[Hashes], label_bits: int, decided: bool) -> tuple[int, Indices]:
    """How many rows share a hash with a row of another decision, and the upper halves of those hashes."""
    keys = np.concatenate(hands)
    keys.sort()
    differences = keys[1:] ^ keys[:-1]
    clashing = differences - np.uint64(1) < (1 << label_bits) - 1 if decided else differences == 0
    lowest = np.unique(keys[1:][clashing] >> label_bits << label_bits)
    rows = np.searchsorted(keys, lowest | (1 << label_bits) - 1, "right") - np.searchsorted(keys, lowest)
    return int(rows.sum()), (lowest >> 32).astype(np.uint32)


def _slot_sieve(clashes: list[tuple[int, Indices]]) -> Sieve:
    bits = min((64 * sum(len(hashes) for _, hashes in clashes)).bit_length(), _MOST_SLOT_BITS)
    slots = np.zeros(1 << bits, np.bool_)
    for _, hashes in clashes:
        slots[hashes >> 32 - bits] = True
    return partial(_in_slots, shift=64 - bits, bits=np.packbits(slots))


def _in_slots(_: Shard, hashes: Hashes, shift: int, bits: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.unpackbits(bits).view(np.bool_).take((hashes >> shift).view(np.int64))


def _hashes(encoded: Encoded, attributes: Sequence[int], out: Hashes | None = None) -> Hashes:
    hashes = np.empty(encoded.rows, np.uint64) if out is None else out
    hashes[:] = 0
    batches = list(encoded.batches(attributes))

    def mix_in(start: int, stop: int) -> None:
        for batch in batches:
            _mix_in(hashes, start, stop, *batch, ALL_ROWS)

    map_spans(mix_in, encoded.rows, encoded.rows * len(attributes) // 4)
    return hashes


@inline
def _mixed(word: np.uint64) -> np.uint64:
    word = (word ^ word >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return word ^ word >> np.uint64(32)


@kernel
def _mix_in(
    hashes: Hashes, start: int, stop: int, codes: NDArray[Any], slots: Integers, sizes: Integers, rows: Indices
) -> None:
    """As many codes as fit are folded into one word, so that the multiplications are paid once for all of them."""
    scratch = np.empty(TILE, np.uint32)
    for first in range(start, stop, TILE):
        tile = hashes[first : min(first + TILE, stop)]
        words, at = scratch[: len(tile)], 0
        while at < len(slots):
            words[:], width = 0, 1
            while at < len(slots) and width * sizes[at] <= 1 << 32:
                fold_tile(words, codes[slots[at]], sizes[at], rows, first)
                width, at = width * sizes[at], at + 1
            for row in range(len(tile)):
                tile[row] = _mixed(tile[row] + words[row] + np.uint64(1))
