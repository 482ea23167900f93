"""Find the rows of some tiles that are similar to the rows of others, skipping all that their bounds allow."""

import math
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import Floats
from reducta.granules.neighbourhoods.ordering import TILE
from reducta.granules.neighbourhoods.shapes import Keys, ball_costs
from reducta.granules.neighbourhoods.sketches import within_sketch
from reducta.granules.neighbourhoods.tiles import (
    LEAST_CENTRE,
    LEAST_HIGH,
    LEAST_LOW,
    LEAST_REACH,
    MOST_CENTRE,
    MOST_HIGH,
    MOST_LOW,
    MOST_REACH,
    WORTH_BOUNDING,
    Tiles,
)
from reducta.relations import MOST_COST
from reducta.runtime.bits import count_bits
from reducta.runtime.jit import borrowing, inline, kernel
from reducta.runtime.lanes import (
    ALL,
    NONE,
    Mask,
    bit,
    filled,
    greater,
    load16,
    load64,
    store,
    sum_of,
    take_lowest,
)
from reducta.runtime.threads import parallel_map, spans

Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]

# What to find out about each row. A *conflict* is a similar row with another label.
ANY_CONFLICT, COUNT_CONFLICTS, COUNT_ALL, LIST_CONFLICTS, LIST_ALL = range(5)


class Found(NamedTuple):
    """What a visit found for the rows of one tile, and its scratch space."""

    counts: Counts
    """[conflicts or rows of the own label, lane]"""
    hits: NDArray[np.uint64]
    """When listing: the asking lane, a tile, and the mask of its similar rows."""
    wanted: NDArray[np.uint64]
    """For each lane, the mask of the tiles to open in a group."""
    groups_wanted: NDArray[np.uint64]
    cleared: NDArray[np.uint8]
    """[group, lane]: tiles known to hold no row with a conflict, which no search for conflicts need open."""


@inline
def new_found(most_hits: int, cleared: NDArray[np.uint8]) -> Found:
    counts, hits = np.empty((2, TILE), np.int64), np.empty((most_hits, 3), np.uint64)
    return Found(counts, hits, np.empty(TILE, np.uint64), np.empty(TILE, np.uint64), cleared)


@borrowing
def _first_lanes(count: int) -> Mask:
    return ALL if count >= TILE else bit(count) - np.uint64(1)


@borrowing
def asked_lanes(tiles: Tiles, tile: int, asked: Flags) -> Mask:
    mask = NONE
    for lane in range(tiles.sizes[tile]):
        mask |= np.uint64(asked[tiles.rows[tile, lane]]) << np.uint64(lane)
    return mask


@borrowing
def _touching(boxes: Keys, node: int, low: int, high: int, ours: Keys, place: int, lane: int, mask: Mask) -> Mask:
    """The lanes of the mask whose ranges, from plane `low` to plane `high`, all meet those of one lane of ours."""
    for axis in range(boxes.shape[1]):
        mask &= load64(boxes, (node, axis, low, 0)) <= ours[np.uintp(place), axis, 1, np.uintp(lane)]
        mask &= load64(boxes, (node, axis, high, 0)) >= ours[np.uintp(place), axis, 0, np.uintp(lane)]
        if axis % 4 == 3 and not mask:
            break
    return mask


@borrowing
def _touching_rows(boxes: Keys, tile: int, skipped: int, ours: Keys, place: int, lane: int, mask: Mask) -> Mask:
    """Like `_touching`, from the last axis back: the bounds have seen to the first ones, along which tiles are cut."""
    for done in range(boxes.shape[1] - skipped):
        axis = np.uintp(boxes.shape[1] - 1 - done)
        mask &= load64(boxes, (tile, axis, 0, 0)) <= ours[np.uintp(place), axis, 1, np.uintp(lane)]
        mask &= load64(boxes, (tile, axis, 1, 0)) >= ours[np.uintp(place), axis, 0, np.uintp(lane)]
        if done % 8 == 7 and not mask:
            break
    return mask


@borrowing
def _lane_costs(
    balls: Floats, node: int, slot: int, first: int, bounds: bool, centre: float, reach: float, cap: float
) -> Any:
    """What one attribute charges for 16 rows, or at most for the rows within the `bounds` of 16 tiles."""
    apart, plane = load16(balls, (node, slot, LEAST_CENTRE, first)) - centre, MOST_REACH
    if bounds:
        apart = greater(apart * -1.0, load16(balls, (node, slot, MOST_CENTRE, first)) - centre)
        plane = LEAST_REACH if cap < np.inf else MOST_REACH
    return ball_costs(apart, load16(balls, (node, slot, plane, first)), reach, cap)


@borrowing
def _affordable(
    balls: Floats, node: int, bounds: bool, ours: Floats, place: int, lane: int, caps: Floats, ends: Counts, mask: Mask
) -> Mask:
    """The lanes of the mask whose costs with one lane of ours stay within every budget."""
    kept = NONE
    while mask:
        first = take_lowest(mask)[0] & ~15
        live, slot = (mask >> np.uint64(first)) & np.uint64(0xFFFF), 0
        mask ^= live << np.uint64(first)
        for budget in range(len(ends)):
            spent = filled(load16(balls, (node, 0, 0, first)), 0.0)
            while slot < ends[budget] and live:
                centre = ours[np.uintp(place), np.uintp(slot), 0, np.uintp(lane)]
                reach = ours[np.uintp(place), np.uintp(slot), 1, np.uintp(lane)]
                spent = spent + _lane_costs(balls, node, slot, first, bounds, centre, reach, caps[np.uintp(slot)])
                live &= spent <= MOST_COST
                slot += 1
        kept |= live << np.uint64(first)
    return kept


@borrowing
def _near_groups(ours: Tiles, place: int, asking: Mask, theirs: Tiles, node: int, wanted: NDArray[np.uint64]) -> Mask:
    """Which of 64 groups one of our tiles must look into, and in `wanted`, which each of its rows must."""
    near = _first_lanes(len(theirs.tile_boxes) - node * TILE)
    near = _touching(theirs.group_boxes, node, LEAST_LOW, MOST_HIGH, ours.tile_boxes, place // TILE, place % TILE, near)
    store(wanted, (0,), filled(load64(wanted, (0,)), near))
    while asking and theirs.sketches.shape[1] and count_bits(near) >= WORTH_BOUNDING:
        lane, asking = take_lowest(asking)
        most = theirs.most_sketched
        wanted[lane] = within_sketch(theirs.group_sketches, node, True, ours.sketches, place, lane, most, near)
    return near


@partial(borrowing, inline=False)
def visit(ours: Tiles, place: int, asking: Mask, theirs: Tiles, task: int, found: Found) -> int:
    """Do the task for some lanes of one of our tiles, against all their rows. Returns the number of hits listed."""
    counts, hits, wanted, groups_wanted, cleared = found
    boxes, balls, tile_boxes, tile_balls = theirs.boxes, theirs.balls, theirs.tile_boxes, theirs.tile_balls
    our_boxes, our_balls, caps, ends = ours.boxes, ours.balls, theirs.caps, theirs.budget_ends
    with_own, has_balls = task in (COUNT_ALL, LIST_ALL), len(caps) > 0
    sketched, most = theirs.sketches.shape[1] > 0, theirs.most_sketched
    by_whole_tiles = ANY_CONFLICT < task < LIST_CONFLICTS and len(theirs.tallies) > 0
    for line in range(2):
        store(counts, (line, 0), filled(load64(counts, (0, 0)), 0))
    groups, listed, near_groups = len(tile_boxes), 0, NONE
    home = place * len(boxes) // len(our_boxes) // TILE  # a conflict is most likely found close by
    for step in range(groups):
        group = home + step - (groups if home + step >= groups else 0)
        if step == 0 or group % TILE == 0:
            near_groups = _near_groups(ours, place, asking, theirs, group // TILE, groups_wanted)
        if not near_groups & bit(group % TILE):
            continue
        near = _first_lanes(len(boxes) - group * TILE) & (load64(cleared, (group, 0)) == 0)
        near = _touching(tile_boxes, group, LEAST_LOW, MOST_HIGH, ours.tile_boxes, place // TILE, place % TILE, near)
        if not near:
            continue

        # Which tiles each row must look into. Those that are similar as a whole are counted at once.
        lanes = looking = asking & (load64(groups_wanted, (0,)) & bit(group % TILE) != NONE)
        any_wanted = NONE
        while lanes:
            lane, lanes = take_lowest(lanes)
            label = ours.labels[place, lane]
            tiles = near if with_own else near & (load64(theirs.tile_labels, (group, 0)) != label)
            if sketched and count_bits(tiles) >= WORTH_BOUNDING:
                tiles = within_sketch(theirs.tile_sketches, group, True, ours.sketches, place, lane, most, tiles)
            if count_bits(tiles) > 1:
                tiles = _touching(tile_boxes, group, LEAST_LOW, MOST_HIGH, our_boxes, place, lane, tiles)
            if by_whole_tiles and count_bits(tiles) >= WORTH_BOUNDING:
                whole = _touching(tile_boxes, group, MOST_LOW, LEAST_HIGH, our_boxes, place, lane, tiles)
                if has_balls:
                    whole = _affordable(tile_balls, group, True, our_balls, place, lane, caps, ends, whole)
                if len(theirs.tallies) > 1:
                    own = sum_of(load64(theirs.tallies, (1 + label, group, 0)), whole)
                else:  # each row has a label of its own, which only its own tile holds
                    own, whole = 0, whole & ~bit(place % TILE) if group == place // TILE else whole
                counts[0, lane] += sum_of(load64(theirs.tallies, (0, group, 0)), whole) - own
                counts[1, lane] += own
                tiles ^= whole
            wanted[lane] = tiles
            any_wanted |= tiles

        while any_wanted:
            at, any_wanted = take_lowest(any_wanted)
            tile = group * TILE + at
            present = _first_lanes(theirs.sizes[tile])
            lanes = asking & looking & (load64(wanted, (0,)) & bit(at) != NONE)
            while lanes:
                lane, lanes = take_lowest(lanes)
                others = present & (load64(theirs.labels, (tile, 0)) != ours.labels[np.uintp(place), np.uintp(lane)])
                similar = _touching_rows(
                    boxes, tile, theirs.filter_axes, our_boxes, place, lane, present if with_own else others
                )
                if sketched and similar:
                    similar = within_sketch(theirs.sketches, tile, False, ours.sketches, place, lane, most, similar)
                if has_balls:
                    similar = _affordable(balls, tile, False, our_balls, place, lane, caps, ends, similar)
                counts[0, np.uintp(lane)] += count_bits(similar & others)
                counts[1, np.uintp(lane)] += count_bits(similar & ~others)
                if task == ANY_CONFLICT:
                    asking &= ~(np.uint64(similar != NONE) << np.uint64(lane))
                elif task >= LIST_CONFLICTS:
                    hits[listed, 0], hits[listed, 1], hits[listed, 2] = lane, tile, similar
                    listed += similar != NONE
        if not asking:
            break
    return listed


@kernel
def _count(
    ours: Tiles,
    start: int,
    stop: int,
    asked: Flags,
    theirs: Tiles,
    task: int,
    counts: Counts,
    cleared: NDArray[np.uint8],
    clearing: bool,
) -> int:
    found, conflicts = new_found(0, cleared), 0
    for place in range(start, stop):
        lanes, before = asked_lanes(ours, place, asked), conflicts
        all_asked = count_bits(lanes) == ours.sizes[place]
        if lanes:
            visit(ours, place, lanes, theirs, task, found)
        while lanes:
            lane, lanes = take_lowest(lanes)
            row = ours.rows[place, lane]
            counts[0, row], counts[1, row] = found.counts[0, lane], found.counts[1, lane]
            conflicts += found.counts[0, lane]
        if clearing and all_asked and conflicts == before:
            cleared[place // TILE, place % TILE] = 1
    return conflicts


def tile_spans(tiles: int, work: int) -> list[tuple[int, int]]:
    """Tiles differ much in their work, so threads get more and smaller pieces than an even load would need."""
    pieces = len(spans(tiles, work))
    pieces = min(max(pieces, 8), tiles) if pieces > 1 else 1
    return list(pairwise(tiles * piece // pieces for piece in range(pieces + 1)))


def count(ours: Tiles, asked: Flags, theirs: Tiles, task: int, enough: float = math.inf) -> Counts:
    """`counts[0, row]` conflicts and `counts[1, row]` similar rows of the own label, for the rows that are asked.

    The first is only right about being 0 under `ANY_CONFLICT`, and the second is only right under `COUNT_ALL`.
    Gives up, leaving the other rows at 0, once it has counted more than `enough` conflicts.
    """
    counts, conflicts = np.zeros((2, len(asked)), np.int64), [0]
    # Threads share this. Seeing a mark late costs time, and changes no count.
    cleared, clearing = np.zeros(theirs.tile_labels.shape, np.uint8), ours is theirs and task != COUNT_ALL

    def count_span(span: tuple[int, int]) -> None:
        if enough == math.inf or sum(conflicts) <= enough:
            conflicts.append(_count(ours, *span, asked, theirs, task, counts, cleared, clearing))

    work = int(np.count_nonzero(asked)) * (len(theirs.rows) + 8) * (4 + 4 * min(len(theirs.caps), 8))
    parallel_map(count_span, tile_spans(len(ours.rows), work))
    return counts
