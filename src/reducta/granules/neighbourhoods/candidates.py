"""Score many candidates in one pass over the similar pairs, with a lane for each candidate."""

from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import MOST_COST, Floats
from reducta.granules.neighbourhoods.lanes import (
    Mask,
    borrowing,
    counted,
    filled,
    load16,
    load32,
    load64,
    signed,
    store,
    take_lowest,
)
from reducta.granules.neighbourhoods.ordering import TILE
from reducta.granules.neighbourhoods.search import (
    LIST_ALL,
    Counts,
    Flags,
    asked_lanes,
    new_found,
    tile_spans,
    visit,
)
from reducta.granules.neighbourhoods.shapes import Keys, Rows, Shapes, ball_costs
from reducta.granules.neighbourhoods.tiles import Tiles
from reducta.measures import Formula, row_loss
from reducta.runtime.jit import kernel
from reducta.runtime.threads import map_spans, parallel_map

_BOX_LANES, _BALL_LANES = 32, 16


class Chunks(NamedTuple):
    """The table row by row, its attributes in chunks that fill a vector; and which chunks are wanted."""

    boxes: Keys
    """[row, chunk, low and high of each axis, lane]"""
    balls: Floats
    """[row, chunk, centre or reach, lane]"""
    caps: Floats
    box_chunks: Counts
    ball_chunks: Counts


class Scores(NamedTuple):
    totals: Counts
    """[total or conflicts, candidate]"""
    unsettled: Flags
    """Before any candidate is added, like `company`."""
    company: Flags


class Candidates:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._places = np.zeros(shapes.encoded.width, np.int64)

    @cached_property
    def _boxes(self) -> Keys:
        shapes, rows = self._shapes, self._shapes.encoded.rows
        attributes = np.flatnonzero(~shapes.has_ball)
        self._places[attributes] = range(len(attributes))
        depths = shapes.depth[attributes]
        axes, ends = shapes.axes(attributes.tolist()), depths.cumsum()
        planes = np.stack((axes[ends - depths], axes[ends - 1]))[: depths.max(initial=1)]  # a lone axis serves twice
        boxes = np.zeros((rows, -(-len(attributes) // _BOX_LANES), 2 * len(planes), _BOX_LANES), shapes.keys.dtype)
        map_spans(partial(_transpose, shapes.keys, planes, boxes), rows, boxes.size)
        return boxes

    @cached_property
    def _balls(self) -> tuple[Floats, Floats]:
        shapes, rows = self._shapes, np.arange(self._shapes.encoded.rows, dtype=np.uint32).reshape(-1, 1)
        attributes, caps = np.flatnonzero(shapes.has_ball).tolist(), list[float]()
        shapes.axes(attributes)
        for cap, group in groupby(sorted(attributes, key=shapes.cap), shapes.cap):
            members = list(group)
            self._places[members] = np.arange(len(members)) + len(caps) * _BALL_LANES
            caps += [cap] * -(-len(members) // _BALL_LANES)
        balls = np.ones((len(rows), len(caps), 2, _BALL_LANES))
        for attribute in attributes:
            shapes.copy_balls(attribute, rows, balls, *divmod(int(self._places[attribute]), _BALL_LANES))
        return balls, np.array(caps, np.float64)

    def pair_times(self, attributes: NDArray[np.intp]) -> Floats:
        """About how many nanoseconds each candidate adds to one pair; infinite if a box or a ball cannot decide it."""
        shapes = self._shapes
        depths = shapes.depth[attributes]
        return np.where(
            shapes.has_ball[attributes], np.where(depths > 1, np.inf, 0.12), depths * shapes.keys.itemsize / 120
        )

    def score(
        self,
        attributes: NDArray[np.intp],
        tiles: Tiles,
        asked: Flags,
        task: int,
        lines: int,
        formula: Formula,
        work: int,
    ) -> Scores:
        """Score the asked rows, which must include the unsettled ones.

        Similar rows are counted in `lines` lines: 2, or one for each class. Line 1 is for a row's own class.
        """
        boxes, (balls, caps), has_ball = self._boxes, self._balls, self._shapes.has_ball[attributes]
        columns, wanted, width = np.empty(len(attributes), np.int64), [], 0
        for chosen, lanes in ((~has_ball, _BOX_LANES), (has_ball, _BALL_LANES)):
            chunk, lane = np.divmod(self._places[attributes[chosen]], lanes)
            wanted.append(np.flatnonzero(np.bincount(chunk)))
            columns[chosen] = width + wanted[-1].searchsorted(chunk) * lanes + lane
            width += len(wanted[-1]) * lanes
        chunks, reached = Chunks(boxes, balls, caps, *wanted), np.zeros((2, len(asked)), np.bool_)
        totals = parallel_map(
            lambda span: _score(tiles, *span, asked, task, lines, chunks, columns, formula, reached),
            tile_spans(len(tiles.rows), work),
        )
        return Scores(np.sum(totals, axis=0), reached[0], reached[1])


@kernel
def _transpose(keys: Keys, planes: Counts, boxes: Keys, start: int, stop: int) -> None:
    for first in range(start, stop, TILE):
        for place in range(planes.shape[1]):
            chunk, lane = place // _BOX_LANES, place % _BOX_LANES
            for plane in range(2 * len(planes)):
                axis = np.uintp(planes[plane // 2, place])
                for row in range(np.uintp(first), np.uintp(min(first + TILE, stop))):
                    boxes[row, chunk, plane, lane] = keys[axis, row, plane % 2]


@borrowing
def _count_boxes(boxes: Keys, chunk: int, row: int, rows: Rows, tile: int, others: Mask):  # type: ignore[no-untyped-def]
    """For each attribute of a chunk, how many of some rows of a tile touch one row."""
    deep = boxes.shape[2] > 2
    low, high = load32(boxes, (row, chunk, 0, 0)), load32(boxes, (row, chunk, 1, 0))
    next_low, next_high = load32(boxes, (row, chunk, 2 * deep, 0)), load32(boxes, (row, chunk, 2 * deep + 1, 0))
    counts = filled(low, 0)
    while others:
        lane, others = take_lowest(others)
        other = rows[np.uintp(tile), np.uintp(lane)]
        touch = (load32(boxes, (other, chunk, 0, 0)) <= high) & (load32(boxes, (other, chunk, 1, 0)) >= low)
        if deep:
            touch &= (load32(boxes, (other, chunk, 2, 0)) <= next_high) & (
                load32(boxes, (other, chunk, 3, 0)) >= next_low
            )
        counts = counted(counts, touch)
    return counts


@borrowing
def _find_spare(tiles: Tiles, place: int, lane: int, tile: int, spare: Floats) -> None:
    """What is left of the budget between one row and each row of a tile."""
    balls = tiles.balls
    left = filled(load64(spare, (0,)), MOST_COST)
    for slot in range(len(tiles.caps)):
        apart = load64(balls, (tile, slot, 0, 0)) - balls[place, slot, 0, lane]
        left = left - ball_costs(
            apart, load64(balls, (tile, slot, 1, 0)), balls[place, slot, 1, lane], tiles.caps[slot]
        )
    store(spare, (0,), left)


@kernel
def _score(
    tiles: Tiles,
    start: int,
    stop: int,
    asked: Flags,
    task: int,
    lines: int,
    chunks: Chunks,
    columns: Counts,
    formula: Formula,
    reached: Flags,
) -> Counts:
    boxes, balls, caps, box_chunks, ball_chunks = chunks
    rows, labels, first_ball = tiles.rows, tiles.labels, len(box_chunks) * _BOX_LANES
    counts = np.zeros((TILE, lines, first_ball + len(ball_chunks) * _BALL_LANES), np.uint32)
    totals, spare, found = np.zeros((2, len(columns)), np.int64), np.zeros(TILE), new_found(rows.size + 1)
    seen = np.zeros(len(rows), np.uint64)
    for place in range(start, stop):
        asking = asked_lanes(tiles, place, asked)
        for hit in range(visit(tiles, place, asking, tiles, task, found) if asking else 0):
            lane, tile, similar = signed(found.hits[hit, 0]), signed(found.hits[hit, 1]), found.hits[hit, 2]
            if found.counts[0, lane] == 0:
                continue
            row = rows[place, lane]
            seen[tile] |= similar
            if len(ball_chunks):
                _find_spare(tiles, place, lane, tile, spare)
            while similar:
                if lines == 2:
                    conflicts = similar & (load64(labels, (tile, 0)) != labels[place, lane])
                    line, part = (0, conflicts) if conflicts else (1, similar)
                else:
                    label = labels[tile, take_lowest(similar)[0]]
                    line = (signed(label) - signed(labels[place, lane]) + 1) % lines
                    part = similar & (load64(labels, (tile, 0)) == label)
                similar ^= part
                for at in range(len(box_chunks)):
                    index = lane, line, at * _BOX_LANES
                    store(
                        counts,
                        index,
                        load32(counts, index) + _count_boxes(boxes, box_chunks[at], row, rows, tile, part),
                    )
                for at in range(len(ball_chunks)):
                    index, chunk, others = (lane, line, first_ball + at * _BALL_LANES), ball_chunks[at], part
                    centre, reach = load16(balls, (row, chunk, 0, 0)), load16(balls, (row, chunk, 1, 0))
                    within, cap = load16(counts, index), caps[chunk]
                    while others:
                        other_lane, others = take_lowest(others)
                        other = rows[np.uintp(tile), np.uintp(other_lane)]
                        apart = load16(balls, (other, chunk, 0, 0)) - centre
                        costs = ball_costs(apart, load16(balls, (other, chunk, 1, 0)), reach, cap)
                        within = counted(within, costs <= spare[np.uintp(other_lane)])
                    store(counts, index, within)
        while asking:
            lane, asking = take_lowest(asking)
            if found.counts[0, lane]:
                reached[0, rows[place, lane]] = True
                _add_losses(counts[lane], task == LIST_ALL, columns, formula, totals)
    for tile in range(len(rows)):
        while seen[tile]:
            lane, seen[tile] = take_lowest(seen[tile])
            reached[1, rows[tile, lane]] = True
    return totals


@borrowing
def _add_losses(counts: Rows, with_own: bool, columns: Counts, formula: Formula, totals: Counts) -> None:
    """Add one row's loss and conflicts under each candidate, and clear its counts."""
    for at in range(len(columns)):
        column = np.uintp(columns[at])
        conflicts, own = signed(counts[0, column]), signed(counts[1, column]) if with_own else 1
        classes = 1 + (conflicts > 0)
        for line in range(2, len(counts)):
            conflicts, classes = conflicts + counts[line, column], classes + (counts[line, column] > 0)
        totals[0, at] += row_loss(formula, conflicts + own, own, classes)
        totals[1, at] += conflicts
    for line in range(len(counts)):
        for column in range(counts.shape[1]):
            counts[line, column] = 0
