"""The table row by row, with a lane for each attribute: what it takes to try many candidates on one pair."""

from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import Floats
from reducta.granules.neighbourhoods.ordering import TILE
from reducta.granules.neighbourhoods.search import Counts
from reducta.granules.neighbourhoods.shapes import Keys, Shapes
from reducta.runtime.jit import kernel
from reducta.runtime.lanes import aligned
from reducta.runtime.threads import map_spans

BOX_LANES, BALL_LANES = 32, 16


class Chunks(NamedTuple):
    """The table row by row, its attributes in chunks that fill a vector; and which chunks are wanted."""

    boxes: Keys
    """[chunk, row, low and high of each axis, lane]"""
    balls: Floats
    """[chunk, row, centre or reach, lane]"""
    caps: Floats
    box_chunks: Counts
    ball_chunks: Counts
    columns: Counts
    """Where each candidate is among the lanes of the wanted chunks, boxes first."""


class Candidates:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._places = np.zeros(shapes.encoded.width, np.int64)

    @cached_property
    def boxes(self) -> Keys:
        """See `Chunks`. The attributes with no ball, in order."""
        shapes, rows = self._shapes, self._shapes.encoded.rows
        attributes = np.flatnonzero(~shapes.has_ball)
        self._places[attributes] = range(len(attributes))
        depths = shapes.depth[attributes]
        axes, ends = shapes.axes(attributes.tolist()), depths.cumsum()
        planes = np.stack((axes[ends - depths], axes[ends - 1]))[: depths.max(initial=1)]  # a lone axis serves twice
        boxes = aligned((-(-len(attributes) // BOX_LANES), rows, 2 * len(planes), BOX_LANES), shapes.keys.dtype)
        map_spans(partial(_transpose, shapes.keys, planes, boxes), rows, boxes.size)
        return boxes

    @cached_property
    def _balls(self) -> tuple[Floats, Floats]:
        shapes, rows = self._shapes, np.arange(self._shapes.encoded.rows, dtype=np.uint32).reshape(-1, 1)
        attributes, chunks = np.flatnonzero(shapes.has_ball).tolist(), list[list[int]]()
        shapes.axes(attributes)
        for _, group in groupby(sorted(attributes, key=shapes.caps.item), shapes.caps.item):
            members = list(group)
            self._places[members] = np.arange(len(members)) + len(chunks) * BALL_LANES
            chunks += [members[at : at + BALL_LANES] for at in range(0, len(members), BALL_LANES)]
        balls = aligned((len(chunks), len(rows), 2, BALL_LANES), np.float64)
        for chunk, members in zip(balls, chunks, strict=True):
            shapes.copy_balls(members, rows, chunk[:, None], np.arange(len(members))[:, None] * (0, 1))
        return balls, shapes.caps[[members[0] for members in chunks]]

    def pair_times(self, attributes: NDArray[np.intp]) -> Floats:
        """About how many nanoseconds each candidate adds to one pair; infinite if a box or a ball cannot decide it."""
        shapes = self._shapes
        depths = shapes.depth[attributes]
        return np.where(
            shapes.has_ball[attributes], np.where(depths > 1, np.inf, 0.12), depths * shapes.keys.itemsize / 80
        )

    def chunks(self, attributes: NDArray[np.intp]) -> Chunks:
        boxes, (balls, caps), has_ball = self.boxes, self._balls, self._shapes.has_ball[attributes]
        columns, wanted, width = np.empty(len(attributes), np.int64), [], 0
        for chosen, lanes in ((~has_ball, BOX_LANES), (has_ball, BALL_LANES)):
            chunk, lane = np.divmod(self._places[attributes[chosen]], lanes)
            wanted.append(np.flatnonzero(np.bincount(chunk)))
            columns[chosen] = width + wanted[-1].searchsorted(chunk) * lanes + lane
            width += len(wanted[-1]) * lanes
        return Chunks(boxes, balls, caps, wanted[0], wanted[1], columns)


@kernel
def _transpose(keys: Keys, planes: Counts, boxes: Keys, start: int, stop: int) -> None:
    for first in range(start, stop, TILE):
        for place in range(planes.shape[1]):
            chunk, lane = place // BOX_LANES, place % BOX_LANES
            for plane in range(2 * len(planes)):
                axis = np.uintp(planes[plane // 2, place])
                for row in range(np.uintp(first), np.uintp(min(first + TILE, stop))):
                    boxes[chunk, row, plane, lane] = keys[axis, row, plane % 2]
