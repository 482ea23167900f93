"""A similarity as it travels: for a strip of unsettled rows, the rows that each is still similar to.

A row is settled when all its similar rows share its decision or, with no decision, when it is alone. It then costs
nothing under any measure, whatever attributes follow. Rows are compared by the boxes of `neighbourhoods.shapes`.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.backends.sites.classes import Classes
from reducta.granules.layout import Indices
from reducta.granules.neighbourhoods.candidates import BOX_LANES
from reducta.granules.neighbourhoods.shapes import Keys, Shapes
from reducta.measures import Formula, row_loss
from reducta.runtime.jit import inline, kernel
from reducta.runtime.lanes import counted, load32, store
from reducta.runtime.threads import map_spans

Integers = NDArray[np.int64]

STRIP_PAIRS = 1 << 23


class Strip(NamedTuple):
    """`rows[i]` is similar to `others[begin[i]:end[i]]`, in ascending order, itself included. Ranges may be shared."""

    rows: Indices
    begin: Integers
    end: Integers
    others: Indices

    @property
    def pairs(self) -> int:
        return int((self.end - self.begin).sum())

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def pairs_within(classes: Classes) -> int:
    sizes = np.bincount(classes.blocks())
    return int(sizes @ sizes)


def strips_of(classes: Classes) -> Iterator[Strip]:
    """The pairs within each block, in strips. The rows of a block share one list."""
    blocks = classes.blocks()
    rows, sizes = classes.rows()[np.argsort(blocks, kind="stable")], np.bincount(blocks)
    end = np.repeat(sizes.cumsum(), sizes)
    begin = end - np.repeat(sizes, sizes)
    strip_of_row = (end - begin).cumsum() // STRIP_PAIRS
    for start, stop in pairwise([*np.flatnonzero(np.diff(strip_of_row, prepend=-1)), len(rows)]):
        first, last = begin[start], end[stop - 1]
        yield Strip(rows[start:stop], begin[start:stop] - first, end[start:stop] - first, rows[first:last])


def joined(strips: Sequence[Strip]) -> Strip:
    """Always a copy, so that it holds no room to spare."""
    offsets = np.cumsum([0, *(len(strip.others) for strip in strips[:-1])])
    moved = [Strip(s.rows, s.begin + at, s.end + at, s.others) for s, at in zip(strips, offsets, strict=True)]
    return Strip(*map(np.concatenate, zip(*moved, strict=True)))


def coalesced(strips: Iterator[Strip]) -> Iterator[Strip]:
    """The same pairs in fewer messages."""
    waiting: list[Strip] = []
    pairs = 0
    for strip in strips:
        if waiting and pairs + strip.pairs > STRIP_PAIRS:
            yield joined(waiting) if len(waiting) > 1 else waiting[0]
            waiting, pairs = [], 0
        if len(strip.rows):
            waiting.append(strip)
            pairs += strip.pairs
    if waiting:
        yield joined(waiting) if len(waiting) > 1 else waiting[0]


def _part(strip: Strip, start: int, stop: int) -> Strip:
    return Strip(strip.rows[start:stop], strip.begin[start:stop], strip.end[start:stop], strip.others)


def refined(strip: Strip, shapes: Shapes, attributes: Sequence[int], marks: Indices) -> Strip:
    """The pairs that are similar under `attributes` too. A row is unsettled while it has company of another mark."""
    axes = shapes.axes(attributes)

    def refine_span(start: int, stop: int) -> Strip:
        part = _part(strip, start, stop)
        kept, lengths = np.empty(part.pairs, np.uint32), np.zeros(stop - start, np.int64)
        _keep_touching(part, shapes.keys, axes, marks, kept, lengths)
        unsettled = lengths > 0
        end = lengths[unsettled].cumsum()
        return Strip(part.rows[unsettled], end - lengths[unsettled], end, kept[: lengths.sum()])

    return joined(map_spans(refine_span, len(strip.rows), 3 * strip.pairs))


@kernel
def _keep_touching(strip: Strip, keys: Keys, axes: Integers, marks: Indices, kept: Indices, lengths: Integers) -> None:
    used = 0
    for at, row in enumerate(strip.rows):
        others, found = strip.others[strip.begin[at] : strip.end[at]], kept[used:]
        for axis in axes:
            ends, count = keys[axis], np.uintp(0)
            low, high = ends[row, 0], ends[row, 1]
            for index in range(np.uintp(len(others))):
                other = found[count] = others[index]
                count += np.uintp((ends[other, 0] <= high) & (ends[other, 1] >= low))
            others = found[:count]
            if count == 1:
                break
        for other in others:
            if marks[other] != marks[row]:
                lengths[at] = len(others)
                break
        used += lengths[at]


def totals(strip: Strip, boxes: Keys, labels: Indices, classes: int, formula: Formula) -> Integers:
    """What the strip's rows cost after adding each attribute of `Candidates.boxes` on its own."""

    def score_span(start: int, stop: int) -> Integers:
        return np.concatenate([_totals(_part(strip, start, stop), chunk, labels, classes, formula) for chunk in boxes])

    return np.sum(map_spans(score_span, len(strip.rows), 4 * strip.pairs * len(boxes)), axis=0)


@kernel
def _totals(strip: Strip, boxes: Keys, labels: Indices, classes: int, formula: Formula) -> Integers:
    sums, counts = np.zeros(BOX_LANES, np.int64), np.zeros((classes, BOX_LANES), np.uint32)
    last = boxes.shape[1] - 2  # the last axis, which may be the only one
    for at, row in enumerate(strip.rows):
        low, high = load32(boxes, (row, 0, 0)), load32(boxes, (row, 1, 0))
        next_low, next_high = load32(boxes, (row, last, 0)), load32(boxes, (row, last + 1, 0))
        for other in strip.others[strip.begin[at] : strip.end[at]]:
            touch = (load32(boxes, (other, 0, 0)) <= high) & (load32(boxes, (other, 1, 0)) >= low)
            touch &= (load32(boxes, (other, last, 0)) <= next_high) & (load32(boxes, (other, last + 1, 0)) >= next_low)
            store(counts, (labels[other], 0), counted(load32(counts, (labels[other], 0)), touch))
        for lane in range(BOX_LANES):
            sums[lane] += _take_loss(counts, lane, labels[row], formula)
    return sums


@kernel
def total(strip: Strip, labels: Indices, classes: int, formula: Formula) -> int:
    """What the strip's rows cost as they are."""
    found, counts = 0, np.zeros((classes, 1), np.uint32)
    for at, row in enumerate(strip.rows):
        for other in strip.others[strip.begin[at] : strip.end[at]]:
            counts[labels[other], 0] += 1
        found += _take_loss(counts, 0, labels[row], formula)
    return found


@inline
def _take_loss(counts: Indices, lane: int, label: int, formula: Formula) -> int:
    """A row's loss from one lane of its counts by class, which is cleared."""
    own, size, present, most = np.int64(counts[label, lane]), 0, 0, 0
    for line in range(len(counts)):
        size, present = size + counts[line, lane], present + (counts[line, lane] > 0)
        most = max(most, counts[line, lane])
        counts[line, lane] = 0
    return row_loss(formula, size, int(own), present, most)
