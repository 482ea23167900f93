"""Rows laid out for searching: 64 near rows to a tile, 64 tiles to a group, and bounds on each."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import Floats
from reducta.granules.neighbourhoods.ordering import TILE, tile_rows
from reducta.granules.neighbourhoods.shapes import Keys, Rows, Shapes
from reducta.granules.neighbourhoods.sketches import Sketches, most_sketched_cost, sketch
from reducta.runtime.jit import kernel
from reducta.runtime.lanes import aligned, extremes, load64
from reducta.runtime.threads import map_spans

Budgets = tuple[frozenset[int], ...]
"""Sets of attributes. Rows are similar when, within each set, their costs add up to at most 1."""

MIXED = np.uint32(2**32 - 1)
_MOST_TALLIED_CLASSES = 255
WORTH_BOUNDING = 4  # tiles or groups; fewer are searched sooner than the bounds of their balls are tested

# The planes of a bound. For a box, the first two span all its rows, and the last two are what all its rows contain.
LEAST_LOW, MOST_HIGH, MOST_LOW, LEAST_HIGH = range(4)
LEAST_CENTRE, MOST_REACH, MOST_CENTRE, LEAST_REACH = range(4)


class Tiles(NamedTuple):
    """The last index of each array is a lane: a row of a tile, a tile of a group, or one of 64 groups."""

    rows: Rows
    sizes: NDArray[np.int64]
    labels: Rows
    boxes: Keys
    """[tile, axis, low or high, lane]"""
    balls: Floats
    """[tile, attribute, centre or reach, lane]"""
    sketches: Sketches
    """For the attributes of the first budget."""
    tile_boxes: Keys
    tile_balls: Floats
    tile_sketches: Sketches
    group_boxes: Keys
    group_sketches: Sketches
    tile_labels: Rows
    """The one label of each tile, or `MIXED`."""
    tallies: NDArray[np.uint8]
    """[0, group, lane] counts a tile's rows and [1 + label, ...] those of one label. Empty if labels are too many."""
    caps: Floats
    budget_ends: NDArray[np.int64]
    """Where each budget's attributes end in `balls`."""
    filter_axes: int
    """How many axes, the first, only filter for a ball."""
    most_sketched: float


def lay_out(shapes: Shapes, budgets: Budgets, rows: Rows, labels: Rows, classes: int) -> Tiles:
    """Tile these rows of a table, of which there is at least one. `classes` is 0 if each row has its own label."""
    everything = sorted(frozenset().union(*budgets))
    axes = shapes.axes(everything)
    has_ball, depths = shapes.has_ball[everything], shapes.depth[everything]
    filters = has_ball.repeat(depths)
    filters[depths.cumsum()[depths == 2] - 1] = False
    axes = np.concatenate((axes[filters], axes[~filters]))
    with_balls = [sorted(attribute for attribute in budget if shapes.has_ball[attribute]) for budget in budgets]
    attributes = [attribute for budget in with_balls for attribute in budget]
    tiled, sizes = tile_rows(shapes.keys, axes, rows, labels)
    boxes = aligned((len(tiled), len(axes), 2, TILE), shapes.keys.dtype)
    balls = aligned((len(tiled), len(attributes), 2, TILE), np.float64)
    caps, usual = shapes.caps[attributes], shapes.usual[attributes]
    sketches = aligned((len(tiled), len(with_balls[0]), 2, TILE), np.float32)

    def copy_balls(start: int, stop: int) -> None:
        shapes.copy_balls(attributes[start:stop], tiled, balls, np.arange(start, stop)[:, None] * (1, 0))
        sketch(balls, caps, usual, sketches, start, stop)

    map_spans(partial(_copy_boxes, shapes.keys, axes, tiled, boxes), len(axes), tiled.size * len(axes))
    if attributes:
        map_spans(copy_balls, len(attributes), 2 * tiled.size * len(attributes))
    tile_boxes, tile_sketches = _bounds_of(boxes), _bounds_of(sketches, WORTH_BOUNDING)
    lane_labels, tile_labels, tallies = _tally(
        tiled, sizes, labels, classes + 1 if classes <= _MOST_TALLIED_CLASSES else 0
    )
    return Tiles(
        tiled,
        sizes,
        lane_labels,
        boxes,
        balls,
        sketches,
        tile_boxes,
        _bounds_of(balls, WORTH_BOUNDING),
        tile_sketches,
        _bounds_of(tile_boxes),
        _bounds_of(tile_sketches, WORTH_BOUNDING),
        tile_labels,
        tallies,
        caps,
        np.cumsum([len(budget) for budget in with_balls], dtype=np.int64),
        int(np.count_nonzero(filters)),
        most_sketched_cost(sketches.shape[1]),
    )


@kernel
def _copy_boxes(keys: Keys, axes: NDArray[np.int64], rows: Rows, boxes: Keys, start: int, stop: int) -> None:
    for slot in range(start, stop):
        ends = keys[axes[slot]]
        for tile in range(len(rows)):
            for lane in range(TILE):
                boxes[tile, slot, 0, lane], boxes[tile, slot, 1, lane] = (
                    ends[rows[tile, lane], 0],
                    ends[rows[tile, lane], 1],
                )


def _bounds_of(nodes: Keys, fewest: int = 1) -> Keys:
    """The next level up: the extremes of each node, which is 64 rows or 64 bounds, as one lane. Empty if too few."""
    groups = -(-len(nodes) // TILE)
    if len(nodes) < fewest or nodes.size == 0:
        return np.empty((groups, 0, 4, TILE), nodes.dtype)
    bounds = aligned((groups, nodes.shape[1], 4, TILE), nodes.dtype)
    map_spans(partial(_find_bounds, nodes, bounds), len(bounds), nodes.size // 4)
    return bounds


@kernel
def _find_bounds(nodes: Keys, bounds: Keys, start: int, stop: int) -> None:
    for node in range(start * TILE, min(stop * TILE, len(nodes))):
        group, lane = node // TILE, node % TILE
        for slot in range(nodes.shape[1]):
            bounds[group, slot, 0, lane], bounds[group, slot, 2, lane] = extremes(load64(nodes, (node, slot, 0, 0)))
            bounds[group, slot, 3, lane], bounds[group, slot, 1, lane] = extremes(load64(nodes, (node, slot, 1, 0)))
            if nodes.shape[2] == 4:
                bounds[group, slot, 2, lane] = extremes(load64(nodes, (node, slot, 2, 0)))[1]
                bounds[group, slot, 3, lane] = extremes(load64(nodes, (node, slot, 3, 0)))[0]
    last = (len(nodes) - 1) % TILE
    for slot in range(nodes.shape[1] if stop == len(bounds) else 0):
        for plane in range(4):  # spare lanes repeat the last
            for lane in range(last + 1, TILE):
                bounds[stop - 1, slot, plane, lane] = bounds[stop - 1, slot, plane, last]


@kernel
def _tally(rows: Rows, sizes: NDArray[np.int64], labels: Rows, lines: int) -> tuple[Rows, Rows, NDArray[np.uint8]]:
    groups = (len(rows) + TILE - 1) // TILE
    lane_labels, tile_labels = np.empty(rows.shape, np.uint32), np.zeros((groups, TILE), np.uint32)
    tallies = np.zeros((lines, groups, TILE), np.uint8)
    for tile in range(len(rows)):
        group, place = tile // TILE, tile % TILE
        for lane in range(TILE):
            lane_labels[tile, lane] = labels[rows[tile, lane]]
        mixed = load64(lane_labels, (tile, 0)) != lane_labels[tile, 0]
        tile_labels[group, place] = MIXED if mixed else lane_labels[tile, 0]
        if lines:
            tallies[0, group, place] = sizes[tile]
        for lane in range(sizes[tile] if lines > 1 else 0):
            tallies[1 + lane_labels[tile, lane], group, place] += 1
    return lane_labels, tile_labels, tallies
