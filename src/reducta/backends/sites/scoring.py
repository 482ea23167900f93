"""What the rows of a strip cost, as they are or with one more attribute."""

from collections.abc import Sequence

import numpy as np

from reducta.backends.sites.strips import Integers, Strip
from reducta.encoding import Encoded
from reducta.granules.layout import Indices
from reducta.granules.neighbourhoods.candidates import BOX_LANES
from reducta.granules.neighbourhoods.shapes import Keys, Shapes
from reducta.measures import Formula, Measure, row_loss
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import counted, load32, signed, store
from reducta.runtime.threads import map_spans

_MOST_COUNTERS = 1 << 22


def labels_of(encoded: Encoded) -> Indices:
    return np.zeros(encoded.rows, np.uint32) if encoded.labels is None else encoded.labels


def total(strip: Strip, decisions: Encoded, measure: Measure) -> int:
    counts, formula = np.zeros((decisions.classes, 1), np.uint32), measure.formula(decisions.rows)
    return _total(strip, labels_of(decisions), counts, formula)


def totals(
    strip: Strip, shapes: Shapes, boxes: Keys, encoded: Encoded, candidates: Sequence[int], measure: Measure
) -> Integers:
    """A small group is scored row by row, in the lanes of `Candidates.boxes`, and a large one by its codes."""
    wanted = np.array(candidates, np.int64)
    labels, formula, codes = labels_of(encoded), measure.formula(encoded.rows), int(encoded.sizes[wanted].max()) + 1
    chunks, is_large = wanted // BOX_LANES, np.diff(strip.row_starts) > min(len(wanted), BOX_LANES) // 2
    is_large &= encoded.measured.keys().isdisjoint(candidates) and codes * encoded.classes <= _MOST_COUNTERS
    found, large, small = np.zeros(len(wanted), np.int64), np.flatnonzero(is_large), np.flatnonzero(~is_large)
    if len(large):
        tables = np.zeros((2, codes + 1, encoded.classes), np.uint32)
        near = np.zeros((encoded.classes, 1), np.uint32)
        _totals_by_codes(strip, large, shapes.keys, shapes.axes(candidates), labels, tables, near, formula, found)

    def score_span(start: int, stop: int) -> Integers:
        sums, counts = np.zeros(len(wanted), np.int64), np.zeros((encoded.classes, BOX_LANES), np.uint32)
        for chunk in np.unique(chunks):
            places = np.flatnonzero(chunks == chunk)
            _totals_by_lanes(strip, small[start:stop], boxes[chunk], wanted, places, labels, counts, formula, sums)
        return sums

    work = 2 * len(strip.others) * len(boxes) + len(strip.rows) * len(wanted)
    return sum(map_spans(score_span, len(small), work * len(small) // strip.groups), found)


@borrowing
def _loss(counts: Indices, lane: int, label: int, formula: Formula) -> int:
    """A row's loss from one lane of its counts by class."""
    size = classes = most = 0
    for line in range(len(counts)):
        count = signed(counts[line, lane])
        size, classes, most = size + count, classes + (count > 0), max(most, count)
    return row_loss(formula, size, signed(counts[label, lane]), classes, most)


@kernel
def _total(strip: Strip, labels: Indices, counts: Indices, formula: Formula) -> int:
    found = 0
    for group in range(len(strip.row_starts) - 1):
        for other in strip.others[strip.other_starts[group] : strip.other_starts[group + 1]]:
            counts[labels[other], 0] += 1
        for row in strip.rows[strip.row_starts[group] : strip.row_starts[group + 1]]:
            found += _loss(counts, 0, labels[row], formula)
        for label in range(len(counts)):
            counts[label, 0] = 0
    return found


@kernel
def _totals_by_lanes(
    strip: Strip,
    groups: Integers,
    boxes: Keys,
    candidates: Integers,
    places: Integers,
    labels: Indices,
    counts: Indices,
    formula: Formula,
    sums: Integers,
) -> None:
    last = boxes.shape[1] - 2  # the last axis, which may be the only one
    for group in groups:
        for row in strip.rows[strip.row_starts[group] : strip.row_starts[group + 1]]:
            low, high = load32(boxes, (row, 0, 0)), load32(boxes, (row, 1, 0))
            next_low, next_high = load32(boxes, (row, last, 0)), load32(boxes, (row, last + 1, 0))
            for other in strip.others[strip.other_starts[group] : strip.other_starts[group + 1]]:
                touch = (load32(boxes, (other, 0, 0)) <= high) & (load32(boxes, (other, 1, 0)) >= low)
                touch &= load32(boxes, (other, last, 0)) <= next_high
                touch &= load32(boxes, (other, last + 1, 0)) >= next_low
                store(counts, (labels[other], 0), counted(load32(counts, (labels[other], 0)), touch))
            for place in places:
                sums[place] += _loss(counts, candidates[place] % BOX_LANES, labels[row], formula)
            for label in range(len(counts)):
                store(counts, (label, 0), load32(counts, (label, 0)) & 0)


@kernel
def _totals_by_codes(
    strip: Strip,
    groups: Integers,
    keys: Keys,
    axes: Integers,
    labels: Indices,
    tables: Indices,
    near: Indices,
    formula: Formula,
    sums: Integers,
) -> None:
    """`tables` count a group's list, then its own rows, by code and class. The last code but one is a missing value."""
    listed, own = tables[0], tables[1]
    missing, everyone = len(listed) - 2, len(listed) - 1
    for group in groups:
        others = strip.others[strip.other_starts[group] : strip.other_starts[group + 1]]
        members = strip.rows[strip.row_starts[group] : strip.row_starts[group + 1]]
        for other in others:
            listed[everyone, labels[other]] += 1
        for place, axis in enumerate(axes):
            ends = keys[axis]
            for other in others:
                listed[_code(ends, other, missing), labels[other]] += 1
            for row in members:
                own[_code(ends, row, missing), labels[row]] += 1
            for row in members:
                code, label = _code(ends, row, missing), labels[row]
                if own[code, label]:
                    for line in range(len(near)):
                        matching = listed[code, line] + listed[missing, line]
                        near[line, 0] = listed[everyone, line] if code == missing else matching
                    sums[place] += own[code, label] * _loss(near, 0, label, formula)
                    own[code, label] = 0
            for other in others:
                listed[_code(ends, other, missing), labels[other]] = 0
        for line in range(len(near)):
            listed[everyone, line] = 0


@borrowing
def _code(ends: Keys, row: int, missing: int) -> int:
    return np.uintp(ends[row, 0] if ends[row, 0] == ends[row, 1] else missing)  # type: ignore[return-value]
