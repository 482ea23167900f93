"""Score many candidates in one pass over the similar pairs, with a lane for each candidate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.candidates import BALL_LANES, BOX_LANES, Chunks
from reducta.granules.neighbourhoods.costs import Floats
from reducta.granules.neighbourhoods.ordering import TILE
from reducta.granules.neighbourhoods.search import (
    LIST_ALL,
    LIST_CONFLICTS,
    Counts,
    Flags,
    Found,
    asked_lanes,
    new_found,
    tile_spans,
    visit,
)
from reducta.granules.neighbourhoods.shapes import Keys, Rows, ball_costs
from reducta.granules.neighbourhoods.tiles import Tiles
from reducta.measures import Formula, row_loss
from reducta.relations import MOST_COST
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import (
    Mask,
    aligned,
    counted,
    filled,
    load16,
    load32,
    load64,
    signed,
    store,
    take_lowest,
)
from reducta.runtime.threads import parallel_map

_BATCH_PAIRS = 256


class _Batch(NamedTuple):
    """Some similar pairs of one tile's rows."""

    runs: Rows
    """The lane of the first row, the line to count in, and where its second rows end in `others`."""
    others: Rows
    spares: Floats
    """What each pair has left of its budget. Empty when no candidate needs to know."""
    lane_spares: Floats
    seen: NDArray[np.uint64]
    """For each tile, the lanes that have been among `others`."""


class Scores(NamedTuple):
    totals: Counts
    """[total or conflicts, candidate]"""
    boundary: Flags
    """Before any candidate is added, like `neighbours`."""
    neighbours: Flags


def score_by_pairs(
    chunks: Chunks, tiles: Tiles, asked: Flags, with_own: bool, lines: int, formula: Formula, work: int
) -> Scores:
    """Score the asked rows, which must include the boundary ones.

    Similar rows are counted in `lines` lines: 2, or one for each class. Line 1 is for a row's own class.
    """
    task, most = LIST_ALL if with_own else LIST_CONFLICTS, _BATCH_PAIRS + TILE * TILE
    width = len(chunks.box_chunks) * BOX_LANES + len(chunks.ball_chunks) * BALL_LANES
    reached = np.zeros((2, len(asked)), np.bool_)

    def score_span(span: tuple[int, int]) -> Counts:
        spares, seen = np.empty(most if len(chunks.ball_chunks) else 0), np.zeros(len(tiles.rows), np.uint64)
        batch = _Batch(np.empty((most, 3), np.uint32), np.empty(most, np.uint32), spares, np.zeros(TILE), seen)
        counts, totals = aligned((TILE, lines, width), np.uint32), np.zeros((2, len(chunks.columns)), np.int64)
        _score(tiles, *span, asked, task, chunks, formula, counts, batch, totals, reached)
        return totals

    return Scores(np.sum(parallel_map(score_span, tile_spans(len(tiles.rows), work)), axis=0), reached[0], reached[1])


@borrowing
def _count_boxes(boxes: Keys, chunk: int, row: int, others: Rows, start: int, stop: int) -> Any:
    """For each attribute of a chunk, how many of `others[start:stop]` touch the row."""
    deep = boxes.shape[2] > 2
    low, high = load32(boxes, (chunk, row, 0, 0)), load32(boxes, (chunk, row, 1, 0))
    next_low, next_high = load32(boxes, (chunk, row, 2 * deep, 0)), load32(boxes, (chunk, row, 2 * deep + 1, 0))
    counts = filled(low, 0)
    for at in range(np.uintp(start), np.uintp(stop)):
        other = others[at]
        touch = (load32(boxes, (chunk, other, 0, 0)) <= high) & (load32(boxes, (chunk, other, 1, 0)) >= low)
        if deep:
            touch &= load32(boxes, (chunk, other, 2, 0)) <= next_high
            touch &= load32(boxes, (chunk, other, 3, 0)) >= next_low
        counts = counted(counts, touch)
    return counts


@borrowing
def _count_balls(
    balls: Floats, chunk: int, cap: float, row: int, others: Rows, spares: Floats, start: int, stop: int, counts: Any
) -> Any:
    """For each attribute of a chunk, add how many of `others[start:stop]` can spare its cost with the row."""
    centre, reach = load16(balls, (chunk, row, 0, 0)), load16(balls, (chunk, row, 1, 0))
    for at in range(np.uintp(start), np.uintp(stop)):
        apart = load16(balls, (chunk, others[at], 0, 0)) - centre
        counts = counted(counts, ball_costs(apart, load16(balls, (chunk, others[at], 1, 0)), reach, cap) <= spares[at])
    return counts


@borrowing
def _find_spares(tiles: Tiles, place: int, lane: int, tile: int, similar: Mask, spares: Floats) -> None:
    """What is left of the budget between one row and the similar rows of a tile, by their lanes."""
    balls = tiles.balls
    for first in range(0, TILE, 16):
        if similar >> np.uint64(first) & np.uint64(0xFFFF):
            left = filled(load16(spares, (0,)), MOST_COST)
            for slot in range(len(tiles.caps)):
                centre, reach = balls[place, slot, 0, np.uintp(lane)], balls[place, slot, 1, np.uintp(lane)]
                apart = load16(balls, (tile, slot, 0, first)) - centre
                left = left - ball_costs(apart, load16(balls, (tile, slot, 1, first)), reach, tiles.caps[slot])
            store(spares, (first,), left)


@borrowing
def _unpack(tiles: Tiles, place: int, found: Found, hit: int, hits: int, lines: int, batch: _Batch) -> tuple[int, int]:
    """Turn hits, from `hit` on, into runs of rows. Returns the next hit and the number of runs.

    A batch stops where the tile changes, once it is worth a pass, so that its rows stay in the fastest cache.
    """
    labels, runs, pairs, tile = tiles.labels, 0, 0, -1
    while hit < hits and (pairs < _BATCH_PAIRS or signed(found.hits[hit, 1]) == tile):
        lane, tile, similar = signed(found.hits[hit, 0]), signed(found.hits[hit, 1]), found.hits[hit, 2]
        hit += 1
        if found.counts[0, lane] == 0:
            continue
        batch.seen[tile] |= similar
        if len(batch.spares):
            _find_spares(tiles, place, lane, tile, similar, batch.lane_spares)
        while similar:
            if lines == 2:
                conflicts = similar & (load64(labels, (tile, 0)) != labels[place, lane])
                line, part = (0, conflicts) if conflicts else (1, similar)
            else:
                label = labels[tile, take_lowest(similar)[0]]
                line = (signed(label) - signed(labels[place, lane]) + 1) % lines
                part = similar & (load64(labels, (tile, 0)) == label)
            similar ^= part
            while part:
                other, part = take_lowest(part)
                batch.others[np.uintp(pairs)] = tiles.rows[np.uintp(tile), np.uintp(other)]
                if len(batch.spares):
                    batch.spares[np.uintp(pairs)] = batch.lane_spares[np.uintp(other)]
                pairs += 1
            batch.runs[runs, 0], batch.runs[runs, 1], batch.runs[runs, 2] = lane, line, pairs
            runs += 1
    return hit, runs


@kernel
def _score(
    tiles: Tiles,
    start: int,
    stop: int,
    asked: Flags,
    task: int,
    chunks: Chunks,
    formula: Formula,
    counts: Rows,
    batch: _Batch,
    totals: Counts,
    reached: Flags,
) -> None:
    boxes, balls, caps, box_chunks, ball_chunks, columns = chunks
    rows, found = tiles.rows, new_found(tiles.rows.size + 1, np.zeros(tiles.tile_labels.shape, np.uint8))
    for place in range(start, stop):
        asking = asked_lanes(tiles, place, asked)
        hit, hits = signed(0), visit(tiles, place, asking, tiles, task, found) if asking else 0
        while hit < hits:
            hit, runs = _unpack(tiles, place, found, hit, hits, counts.shape[1], batch)
            for at in range(len(box_chunks)):
                first = signed(0)
                for run in range(runs):
                    lane, line, last = batch.runs[run, 0], batch.runs[run, 1], signed(batch.runs[run, 2])
                    touching = _count_boxes(boxes, box_chunks[at], rows[place, lane], batch.others, first, last)
                    index, first = (lane, line, at * BOX_LANES), last
                    store(counts, index, load32(counts, index) + touching)
            for at in range(len(ball_chunks)):
                first, chunk = signed(0), ball_chunks[at]
                for run in range(runs):
                    lane, line, last = batch.runs[run, 0], batch.runs[run, 1], signed(batch.runs[run, 2])
                    index, row = (lane, line, len(box_chunks) * BOX_LANES + at * BALL_LANES), rows[place, lane]
                    sofar = load16(counts, index)
                    sofar = _count_balls(balls, chunk, caps[chunk], row, batch.others, batch.spares, first, last, sofar)
                    store(counts, index, sofar)
                    first = last
        if asking := asking & (load64(found.counts, (0, 0)) != 0):
            add_losses(counts, asking, task == LIST_ALL, columns, formula, totals)
        while asking:
            lane, asking = take_lowest(asking)
            reached[0, rows[place, lane]] = True
    for tile in range(len(rows)):
        while batch.seen[tile]:
            lane, batch.seen[tile] = take_lowest(batch.seen[tile])
            reached[1, rows[tile, lane]] = True


@borrowing
def add_losses(counts: Any, rows: Mask, with_own: bool, columns: Counts, formula: Formula, totals: Counts) -> None:
    """Add the loss and conflicts of some rows under each candidate, and clear their `counts[row, line, column]`.

    With the rows innermost the sums stay in registers, which takes half the time.
    """
    for at in range(len(columns)):
        column, waiting, loss, all_conflicts = np.uintp(columns[at]), rows, 0, 0
        while waiting and counts.shape[1] == 2:  # the usual case, spared the loop over classes
            lane, waiting = take_lowest(waiting)
            conflicts = signed(counts[np.uintp(lane), 0, column])
            own = signed(counts[np.uintp(lane), 1, column]) if with_own else 1
            loss += row_loss(formula, conflicts + own, own, 1 + (conflicts > 0), max(conflicts, own))
            all_conflicts += conflicts
        while waiting:
            lane, waiting = take_lowest(waiting)
            row = np.uintp(lane)
            conflicts, own = signed(counts[row, 0, column]), signed(counts[row, 1, column]) if with_own else 1
            classes, most = 1 + (conflicts > 0), max(conflicts, own)
            for line in range(2, counts.shape[1]):
                count = signed(counts[row, line, column])
                conflicts, classes, most = conflicts + count, classes + (count > 0), max(most, count)
            loss += row_loss(formula, conflicts + own, own, classes, most)
            all_conflicts += conflicts
        totals[0, at] += loss
        totals[1, at] += all_conflicts
    while rows:
        lane, rows = take_lowest(rows)
        for line in range(counts.shape[1]):
            for at in range(0, counts.shape[2], 16):
                store(counts, (lane, line, at), filled(load16(counts, (0, 0, 0)), 0))
