"""The kernels that keep every level's consistency current while rows come, go and are regrouped.

A *key* is a granule's code for each attribute, then its level. Each finest granule counts its decisions, which gives it
one signature number for each kind. A coarser granule keeps a *tally* of the finest granules inside it: how many, and
the sums of their signature numbers and of the squares. The numbers are all equal exactly when their variance is zero,
and tallies add up, so a granule of any size joins or leaves a coarser one in constant time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.layout import Indices
from reducta.runtime.jit import borrowing, kernel
from reducta.scales.kinds import KINDS

Integers = NDArray[np.int64]

_KINDS = len(KINDS)
_LOWER, _DISTRIBUTION, _MAX_DISTRIBUTION = map(KINDS.index, ("lower", "distribution", "max_distribution"))
_SUMS = 1 + 3 * _KINDS  # the count; then for each kind the sum, and the squares in two halves so that none overflows
TALLY = _SUMS + 1  # last, a bit for each kind under which the granule is mixed
_LOW_HALF = 0xFFFFFFFF
LABEL, COUNT, NEXT = range(3)


class Numbering(NamedTuple):
    """Gives each distinct key the next free number, from 1. When it is full it gives 0, a spare that holds junk."""

    keys: Indices
    slots: Indices
    used: Integers
    """One element: the highest number asked for."""

    @classmethod
    def with_room(cls, room: int, length: int) -> "Numbering":
        slots = np.zeros(1 << (room + room // 2).bit_length(), np.uint32)
        return cls(np.zeros((room + 1, length), np.uint32), slots, np.zeros(1, np.int64))


class Tallies(NamedTuple):
    finest: Numbering
    first_cell: Indices
    """For each finest granule, the start of its list in `cells`, which is in the order of labels. 0 ends a list."""
    cells: NDArray[np.int32]
    """LABEL, COUNT and NEXT. The spare cell 0 has as its COUNT how many have been asked for."""
    signatures: Numbering
    """Signatures of several decisions, as chains of (the chain so far, a label, its weight)."""
    coarser: Numbering
    sums: Integers
    mixed: Integers
    """For each level and kind, how many granules hold more than one signature."""
    parents: Indices
    offsets: Integers
    """For each level and attribute, where its codes start in `parents`; -1 where they stay as they are."""


@borrowing
def _number(numbering: Numbering, key: Indices) -> int:
    keys, slots, used = numbering
    mixture = np.uint64(0)
    for code in key:
        mixture = (mixture + np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)
        mixture ^= mixture >> np.uint64(32)
    mask = np.uint64(len(slots) - 1)
    slot = mixture & mask
    while slots[slot]:
        number, difference = slots[slot], 0
        for at in range(len(key)):
            difference |= keys[number, at] ^ key[at]
        if difference == 0:
            return int(number)
        slot = (slot + np.uint64(1)) & mask
    used[0] += 1
    if used[0] >= len(keys):
        return 0
    slots[slot] = used[0]
    for at in range(len(key)):
        keys[used[0], at] = key[at]
    return used[0]


@borrowing
def _count(first_cell: Indices, cells: NDArray[np.int32], granule: int, label: int, change: int) -> None:
    before, cell = 0, first_cell[granule]
    while cell and cells[cell, LABEL] < label:
        before, cell = cell, cells[cell, NEXT]
    if cell == 0 or cells[cell, LABEL] != label:
        cells[0, COUNT] += 1
        after, cell = cell, cells[0, COUNT]
        if cell >= len(cells):
            return
        cells[cell, LABEL], cells[cell, NEXT] = label, after
        if before:
            cells[before, NEXT] = cell
        else:
            first_cell[granule] = cell
    cells[cell, COUNT] += change


@borrowing
def _add_granule(
    signatures: Numbering, cells: NDArray[np.int32], first: int, sign: int, tally: Integers, link: Indices
) -> None:
    """Add to `tally`, or take from it, the finest granule whose cells start at `first`.

    A signature that is one label has an even number and a chain an odd one. 0 is the boundary's.
    """
    cell, classes, most, divisor, alone = first, 0, 0, 0, 0
    while cell:
        count = cells[cell, COUNT]
        if count:
            classes, most, alone = classes + 1, max(most, count), 2 * cells[cell, LABEL] + 2
            while count:
                divisor, count = count, divisor % count
        cell = cells[cell, NEXT]
    if classes == 0:
        return
    tally[0] += sign
    for kind in range(_KINDS):
        number = alone if classes == 1 else 0
        cell = first if classes > 1 and kind != _LOWER else 0
        while cell:
            label, count = cells[cell, LABEL], cells[cell, COUNT]
            if count >= (most if kind == _MAX_DISTRIBUTION else 1):
                if number == 0 and kind != _DISTRIBUTION:
                    number = 2 * label + 2
                else:
                    link[0], link[1], link[2] = number, label, count // divisor if kind == _DISTRIBUTION else 0
                    number = 2 * _number(signatures, link) + 1
            cell = cells[cell, NEXT]
        tally[1 + 3 * kind] += sign * number
        tally[2 + 3 * kind] += sign * (number * number & _LOW_HALF)
        tally[3 + 3 * kind] += sign * (number * number >> 32)


@borrowing
def _is_mixed(sums: Integers, granule: int, kind: int) -> bool:
    count, total = sums[granule, 0], sums[granule, 1 + 3 * kind]
    if count < 2:
        return False
    mean = total // count
    return (
        mean * count != total
        or sums[granule, 2 + 3 * kind] != count * (mean * mean & _LOW_HALF)
        or sums[granule, 3 + 3 * kind] != count * (mean * mean >> 32)
    )


@borrowing
def _climb(
    coarser: Numbering,
    sums: Integers,
    mixed: Integers,
    parents: Indices,
    offsets: Integers,
    key: Indices,
    tally: Integers,
    stop: int,
) -> None:
    """Add a tally to each granule above the one with this key, at the levels before `stop`. Overwrites the key."""
    width = len(key) - 1
    for level in range(key[width] + 1, stop):
        for attribute in range(width):
            if offsets[level - 1, attribute] >= 0:
                key[attribute] = parents[offsets[level - 1, attribute] + key[attribute]]
        key[width] = level
        granule = _number(coarser, key)
        for at in range(_SUMS):
            sums[granule, at] += tally[at]
        flags = 0
        for kind in range(_KINDS):
            now = int(_is_mixed(sums, granule, kind))
            mixed[level, kind] += now - (sums[granule, _SUMS] >> kind & 1)
            flags |= now << kind
        sums[granule, _SUMS] = flags


@borrowing
def _had_room(tallies: Tallies) -> bool:
    return (
        tallies.finest.used[0] < len(tallies.finest.keys)
        and tallies.coarser.used[0] < len(tallies.coarser.keys)
        and tallies.signatures.used[0] < len(tallies.signatures.keys)
        and tallies.cells[0, COUNT] < len(tallies.cells)
    )


@kernel
def count_rows(
    tallies: Tallies, codes: Indices, labels: NDArray[np.int32], start: int, stop: int, sign: int, climb: bool
) -> bool:
    """Count rows in or out of their finest granules and, if `climb`, of the coarser. False if the room ran out."""
    finest, first_cell, cells, signatures, coarser, sums, mixed, parents, offsets = tallies
    key, link, change = np.empty(len(codes) + 1, np.uint32), np.empty(3, np.uint32), np.empty(_SUMS, np.int64)
    for row in range(start, stop):
        if labels[row] < 0:
            continue
        for attribute in range(len(codes)):
            key[attribute] = codes[attribute, row]
        key[len(codes)] = 0
        granule = _number(finest, key)
        if not climb:
            _count(first_cell, cells, granule, labels[row], sign)
            continue
        change[:] = 0
        for side in (-1, 1):  # the granule leaves as it was, and returns as it is
            if side == 1:
                _count(first_cell, cells, granule, labels[row], sign)
            _add_granule(signatures, cells, first_cell[granule], side, change, link)
        _climb(coarser, sums, mixed, parents, offsets, key, change, len(mixed))
    return _had_room(tallies)


@kernel
def carry_granules(tallies: Tallies, granules: Indices, level: int, sign: int, stop: int) -> bool:
    """Count whole granules of one level in or out of the coarser levels before `stop`. False if the room ran out."""
    finest, first_cell, cells, signatures, coarser, sums, mixed, parents, offsets = tallies
    keys = coarser.keys if level else finest.keys
    key, link, tally = np.empty(keys.shape[1], np.uint32), np.empty(3, np.uint32), np.empty(_SUMS, np.int64)
    for granule in granules:
        for at in range(_SUMS):
            tally[at] = sign * sums[granule, at] if level else 0
        if level == 0:
            _add_granule(signatures, cells, first_cell[granule], sign, tally, link)
        if tally[0]:
            for at in range(len(key)):
                key[at] = keys[granule, at]
            _climb(coarser, sums, mixed, parents, offsets, key, tally, stop)
    return _had_room(tallies)


@kernel
def granules_holding(
    numbering: Numbering, level: int, attribute: int, code: int, latest: Indices, earlier: Indices
) -> Indices:
    """The granules of a level that have one code, from lists that are first extended by the granules made since last
    time.

    `latest` has each code's newest granule, and `earlier` each granule's forerunner; `earlier[0]` is how many are
    listed.
    """
    keys = numbering.keys
    for granule in range(earlier[0] + 1, numbering.used[0] + 1):
        if keys[granule, -1] == level:
            earlier[granule], latest[keys[granule, attribute]] = latest[keys[granule, attribute]], granule
    earlier[0] = numbering.used[0]
    found, count, next_granule = np.empty(16, np.uint32), 0, latest[code]
    while next_granule:
        if count == len(found):
            found = np.concatenate((found, found))
        found[count], count, next_granule = next_granule, count + 1, earlier[next_granule]
    return found[:count]
