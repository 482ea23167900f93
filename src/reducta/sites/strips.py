"""A similarity as it travels: for a strip of unsettled rows, the rows that each is still similar to.

A row is settled when all its similar rows share its decision or, with no decision, when it is alone. It then costs
nothing under any measure, whatever attributes follow.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.layout import Indices
from reducta.granules.neighbourhoods.costs import OVERLAP, Floats, Rule, cost, ends_of
from reducta.measures import Formula, row_loss
from reducta.runtime.jit import kernel
from reducta.runtime.threads import map_spans
from reducta.sites.classes import Classes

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


class Cells(NamedTuple):
    """Some attributes, a row's side by side so that a pair is compared under all at once. A code is a point."""

    low: Floats
    high: Floats
    threshold: float
    tolerate: bool

    @classmethod
    def of(cls, encoded: Encoded, attributes: Sequence[int], threshold: float) -> "Cells":
        ends = [ends_of(encoded, attribute) for attribute in attributes]
        low, high = (np.column_stack(end) for end in zip(*ends, strict=True))
        return cls(low, high, float(threshold), encoded.tolerate)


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
    if len(strips) == 1:
        return strips[0]
    offsets = np.cumsum([0, *(len(strip.others) for strip in strips[:-1])])
    moved = [Strip(s.rows, s.begin + at, s.end + at, s.others) for s, at in zip(strips, offsets, strict=True)]
    return Strip(*map(np.concatenate, zip(*moved, strict=True)))


def coalesced(strips: Iterator[Strip]) -> Iterator[Strip]:
    """The same pairs in fewer messages."""
    waiting: list[Strip] = []
    pairs = 0
    for strip in strips:
        if waiting and pairs + strip.pairs > STRIP_PAIRS:
            yield joined(waiting)
            waiting, pairs = [], 0
        if len(strip.rows):
            waiting.append(strip)
            pairs += strip.pairs
    if waiting:
        yield joined(waiting)


def _part(strip: Strip, start: int, stop: int) -> Strip:
    return Strip(strip.rows[start:stop], strip.begin[start:stop], strip.end[start:stop], strip.others)


def refined(strip: Strip, cells: Cells, marks: Indices) -> Strip:
    """The pairs that are similar under `cells` too. A row is unsettled while it has company of another mark."""

    def refine_span(start: int, stop: int) -> Strip:
        part = _part(strip, start, stop)
        kept, lengths = np.empty(part.pairs, np.uint32), np.empty(stop - start, np.int64)
        _keep_similar(part, cells, marks, kept, lengths)
        unsettled = lengths > 0
        end = lengths[unsettled].cumsum()
        return Strip(part.rows[unsettled], end - lengths[unsettled], end, kept[: lengths.sum()].copy())

    return joined(map_spans(refine_span, len(strip.rows), 3 * strip.pairs))


@kernel
def _keep_similar(strip: Strip, cells: Cells, marks: Indices, kept: Indices, lengths: Integers) -> None:
    low, high, rule = cells.low, cells.high, Rule(OVERLAP, cells.threshold, cells.tolerate)
    used = 0
    for at, row in enumerate(strip.rows):
        others, found = strip.others[strip.begin[at] : strip.end[at]], kept[used:]
        for attribute in range(low.shape[1]):
            ours, count = (low[row, attribute], high[row, attribute]), 0
            for other in others:
                found[count] = other
                count += cost(rule, *ours, low[other, attribute], high[other, attribute]) == 0
            others = found[:count]
            if count == 1:
                break
        lengths[at] = 0
        for other in others:
            if marks[other] != marks[row]:
                lengths[at] = len(others)
                break
        used += lengths[at]


def totals(strip: Strip, cells: Cells, labels: Indices, classes: int, formula: Formula) -> Integers:
    """What the strip's rows cost after adding each attribute of `cells` on its own."""
    spans = map_spans(
        lambda start, stop: _totals(_part(strip, start, stop), cells, labels, classes, formula),
        len(strip.rows),
        strip.pairs * (2 + cells.low.shape[1]),
    )
    return np.sum(spans, axis=0)


@kernel
def _totals(strip: Strip, cells: Cells, labels: Indices, classes: int, formula: Formula) -> Integers:
    low, high, rule = cells.low, cells.high, Rule(OVERLAP, cells.threshold, cells.tolerate)
    width = low.shape[1]
    sums, counts = np.zeros(width, np.int64), np.zeros((classes, width), np.int64)
    for at, row in enumerate(strip.rows):
        for other in strip.others[strip.begin[at] : strip.end[at]]:
            label = labels[other]
            for one in range(width):
                counts[label, one] += cost(rule, low[row, one], high[row, one], low[other, one], high[other, one]) == 0
        for one in range(width):
            size, present = 0, 0
            for count in counts[:, one]:
                size, present = size + count, present + (count > 0)
            sums[one] += row_loss(formula, size, counts[labels[row], one], present)
        counts[:] = 0
    return sums


def total(strip: Strip, labels: Indices, classes: int, formula: Formula) -> int:
    """What the strip's rows cost as they are, which is what they cost after an attribute that never differs."""
    constant = np.zeros((len(labels), 1))
    return int(totals(strip, Cells(constant, constant, 0.0, False), labels, classes, formula)[0])
