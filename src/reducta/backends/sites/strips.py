"""A similarity as it travels: for a strip of the boundary region, the rows that each row is still similar to.

A row of the positive region costs nothing under any measure, whatever attributes follow, so it is dropped. Rows with
the same codes so far, missing values included, form a *group* that shares one list. So while few attributes leave most
pairs similar, a strip is about as long as the table. Rows are compared by the boxes of `neighbourhoods.shapes`.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.backends.sites.classes import Classes
from reducta.granules.layout import Indices
from reducta.granules.neighbourhoods.shapes import Keys, Shapes
from reducta.runtime.jit import kernel
from reducta.runtime.threads import map_spans

Integers = NDArray[np.int64]
Numbers = NDArray[Any]
"""Of rows, in 16 bits where they fit."""


class Strip(NamedTuple):
    """The rows of each group, and its list of similar rows, which includes them. Both ascend.

    Groups are in an order that depends on the relation alone, never on the values.
    """

    rows: Numbers
    row_starts: Indices
    """Where each group begins in `rows`, and then their number."""
    others: Numbers
    other_starts: Indices

    @classmethod
    def of(cls, rows: Numbers, sizes: Integers, others: Numbers, lengths: Integers) -> "Strip":
        return cls(rows, _starts(sizes), others, _starts(lengths))

    @property
    def groups(self) -> int:
        return len(self.row_starts) - 1

    @property
    def pairs(self) -> int:
        return int(np.diff(self.row_starts).astype(np.int64) @ np.diff(self.other_starts))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def _starts(lengths: Integers) -> Indices:
    starts = np.zeros(len(lengths) + 1, np.uint32)
    lengths.cumsum(dtype=np.uint32, out=starts[1:])
    return starts


def row_type(rows: int) -> type[np.unsignedinteger[Any]]:
    return np.uint16 if rows <= 1 << 16 else np.uint32


def pairs_within(classes: Classes) -> int:
    sizes = np.bincount(classes.granules())
    return int(sizes @ sizes)


def strip_of(classes: Classes, table_rows: int) -> Strip:
    """Each equivalence class as a group."""
    granules = classes.granules()
    rows, sizes = (
        classes.rows()[np.argsort(granules, kind="stable")].astype(row_type(table_rows)),
        np.bincount(granules),
    )
    return Strip.of(rows, sizes, rows, sizes)


def joined(strips: Sequence[Strip]) -> Strip:
    if len(strips) == 1:
        return strips[0]
    rows, row_starts, others, other_starts = zip(*strips, strict=True)
    sizes, lengths = (np.concatenate(list(map(np.diff, starts))) for starts in (row_starts, other_starts))
    return Strip.of(np.concatenate(rows), sizes, np.concatenate(others), lengths)


def coalesced(strips: Iterable[Strip], most_listed: int) -> Iterator[Strip]:
    """The same pairs in fewer messages."""
    waiting: list[Strip] = []
    listed = 0
    for strip in strips:
        if waiting and listed + len(strip.others) > most_listed:
            yield joined(waiting)
            waiting, listed = [], 0
        if strip.groups:
            waiting.append(strip)
            listed += len(strip.others)
    if waiting:
        yield joined(waiting)


def refined(
    strip: Strip, shapes: Shapes, attributes: Sequence[int], marks: Indices, most_listed: int
) -> Iterator[Strip]:
    """The pairs that are similar under `attributes` too, of the rows that have a neighbour with another mark.

    In strips that list about `most_listed` rows at most.
    """
    if not attributes or not strip.groups:
        yield strip
        return
    coded = next((one for one in attributes if one not in shapes.encoded.measured), None)
    if coded is not None and strip.pairs > 2 * len(strip.others):
        axes, rest = shapes.axes([coded]), [one for one in attributes if one != coded]
        rows, row_starts = np.empty_like(strip.rows), np.empty(len(strip.rows) + 1, np.uint32)
        parents, places = np.empty(len(strip.rows), np.uint32), np.full(shapes.ceilings[axes[0]] + 1, -1)
        count = _split_groups(strip, shapes.keys[axes[0]], places, rows, row_starts, parents)
        row_starts, parents = row_starts[: count + 1], parents[:count]
    else:  # with little or nothing to share, each row goes alone through all attributes
        axes, rest = shapes.axes(attributes), []
        rows, row_starts = strip.rows, np.arange(len(strip.rows) + 1, dtype=np.uint32)
        parents = np.arange(strip.groups, dtype=np.uint32).repeat(np.diff(strip.row_starts))
    work = np.zeros(len(parents) + 1, np.int64)
    np.diff(strip.other_starts).take(parents).cumsum(dtype=np.int64, out=work[1:])

    def sifted(first: int, start: int, stop: int) -> Strip:
        start, stop = first + start, first + stop
        kept = Strip(
            np.empty(row_starts[stop] - row_starts[start], rows.dtype),
            np.empty(stop - start + 1, np.uint32),
            np.empty(work[stop] - work[start], rows.dtype),
            np.empty(stop - start + 1, np.uint32),
        )
        count = _keep_touching(
            strip, rows, row_starts[start : stop + 1], parents[start:stop], shapes.keys, axes, marks, kept
        )
        ends = kept.row_starts[count], count + 1, kept.other_starts[count], count + 1
        return Strip(*(array[:end].copy() for array, end in zip(kept, ends, strict=True)))

    bounds = dict.fromkeys([*work.searchsorted(range(0, work[-1], most_listed)).tolist(), len(parents)])
    for first, last in pairwise(bounds):
        spans = map_spans(partial(sifted, first), last - first, int(work[last] - work[first]))
        yield from refined(joined(spans), shapes, rest, marks, most_listed)


@kernel
def _split_groups(
    strip: Strip, ends: Keys, places: Integers, rows: Numbers, row_starts: Indices, parents: Indices
) -> int:
    """Split each group by one coded attribute, in the order of first rows. Returns how many groups that makes."""
    count = row_starts[0] = 0
    for group in range(len(strip.row_starts) - 1):
        first, members = count, strip.rows[strip.row_starts[group] : strip.row_starts[group + 1]]
        for row in members:
            code = ends[row, 0] if ends[row, 0] == ends[row, 1] else len(places) - 1
            if places[code] < first:
                places[code], parents[count], row_starts[count + 1] = count, group, 0
                count += 1
            row_starts[places[code] + 1] += 1
        start = strip.row_starts[group]
        for child in range(first, count):  # each entry is the next free place until it has become the group's end
            start, row_starts[child + 1] = start + row_starts[child + 1], start
        for row in members:
            child = places[ends[row, 0] if ends[row, 0] == ends[row, 1] else len(places) - 1]
            rows[row_starts[child + 1]] = row
            row_starts[child + 1] += 1
    return count


@kernel
def _keep_touching(
    strip: Strip,
    rows: Numbers,
    row_starts: Indices,
    parents: Indices,
    keys: Keys,
    axes: Integers,
    marks: Indices,
    kept: Strip,
) -> int:
    """Give each new group what its first row touches of its parent's list. Returns how many groups are kept."""
    count = kept.row_starts[0] = kept.other_starts[0] = 0
    for group in range(len(parents)):
        row, parent = rows[row_starts[group]], np.intp(parents[group])
        others = strip.others[strip.other_starts[parent] : strip.other_starts[parent + 1]]
        found = kept.others[kept.other_starts[count] :]
        for axis in axes:
            ends, length = keys[axis], np.uintp(0)
            low, high = ends[row, 0], ends[row, 1]
            for index in range(np.uintp(len(others))):
                other = found[length] = others[index]
                length += np.uintp((ends[other, 0] <= high) & (ends[other, 1] >= low))
            others = found[:length]
            if length == 1:
                break
        for other in others:
            if marks[other] != marks[row]:
                members, used = rows[row_starts[group] : row_starts[group + 1]], kept.row_starts[count]
                for at in range(len(members)):
                    kept.rows[used + at] = members[at]
                kept.row_starts[count + 1] = used + len(members)
                kept.other_starts[count + 1] = kept.other_starts[count] + len(others)
                count += 1
                break
    return count
