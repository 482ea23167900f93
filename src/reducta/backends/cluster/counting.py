"""While granules are few, each worker counts its own rows into a small table, and the tables add up. No row moves."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.shard import Shard
from reducta.backends.cluster.spread import add_up
from reducta.encoding import Encoded
from reducta.granules.layout import ALL_ROWS, TILE, Indices, fold, fold_tile
from reducta.granules.scoring import Integers, histogram_total
from reducta.granules.signatures import Cells
from reducta.measures import Formula
from reducta.runtime.jit import kernel
from reducta.runtime.threads import map_spans

_JOINT_COUNTERS = 1 << 14  # candidates share a pass while their joint table stays in a near cache


class Counts(NamedTuple):
    """The whole table's rows by decision and by the codes of some attributes."""

    attributes: tuple[int, ...]
    sizes: tuple[int, ...]
    cells: Indices
    """A line for each decision and a column for each granule. A granule's number has the codes as its digits."""

    def under(self, attributes: Sequence[int]) -> "Counts":
        """The counts by only some of the attributes, which keep their order here."""
        kept, sizes, cells = [], [], self.cells
        for attribute, size in zip(self.attributes, self.sizes, strict=True):
            if attribute in attributes:
                kept.append(attribute)
                sizes.append(size)
            else:
                cells = cells.reshape(len(self.cells) * math.prod(sizes), size, -1).sum(axis=1, dtype=np.uint32)
        return Counts(tuple(kept), tuple(sizes), cells.reshape(len(self.cells), -1))

    def total(self, formula: Formula) -> int:
        return _total(self.cells, formula)

    def filled(self) -> Cells:
        """Without the empty cells and granules."""
        granules, labels = np.nonzero(self.cells.T)
        return Cells(np.flatnonzero(np.diff(granules, prepend=-1, append=-1)), labels, self.cells[labels, granules])

    def mixed(self, decided: bool) -> NDArray[np.bool_]:
        """For each granule, whether it has two decisions or, with no decision, two rows."""
        return np.count_nonzero(self.cells, axis=0) > 1 if decided else self.cells[0] > 1

    def mixed_sizes(self, decided: bool) -> NDArray[np.int64]:
        return self.cells.sum(axis=0, dtype=np.int64)[self.mixed(decided)]


def _total(cells: Indices, formula: Formula) -> int:
    by_granule = cells.T.flatten()
    return histogram_total(by_granule, 1, np.arange(0, cells.size + 1, len(cells), dtype=np.uint32), formula)


def granules_of(encoded: Encoded, attributes: Sequence[int], leading: Indices | None = None) -> Indices:
    """Each row's codes as the digits of one number, after the digit `leading`."""
    keys = np.zeros(encoded.rows, np.uint32) if leading is None else leading.copy()
    for batch in encoded.batches(attributes):
        fold(keys, 0, len(keys), *batch, ALL_ROWS)
    return keys


def rows_in(shard: Shard, attributes: Sequence[int], granules: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return granules.take(granules_of(shard.encoded, attributes))


@kernel
def _tally(codes: NDArray[Any], slots: Integers, sizes: Integers, cell: Indices, rows: Indices, table: Indices) -> None:
    scratch = np.empty(TILE, np.uint32)
    for start in range(0, len(cell), TILE):
        tile = cell[start : start + TILE]
        keys = scratch[: len(tile)]
        for at in range(len(tile)):
            keys[at] = tile[at]
        for at in range(len(slots)):
            fold_tile(keys, codes[slots[at]], sizes[at], rows, start)
        for key in keys:
            table[key] += 1


def _teams(encoded: Encoded, candidates: Sequence[int], room: int) -> Iterator[list[int]]:
    """Runs of candidates whose codes together take no more than `room` values, or single ones."""
    team: list[int] = []
    width = 1
    for candidate in candidates:
        size = int(encoded.sizes[candidate])
        if team and (width * size > room or len(team) == 8 or encoded.wide.keys() & {candidate, team[0]}):
            yield team
            team, width = [], 1
        team.append(candidate)
        width *= size
    yield team


def count_cells(shards: list[Shard], attributes: Sequence[int], candidates: Sequence[int], decided: bool) -> Indices:
    """For each candidate in turn, the flattened `Counts.cells` by `attributes` and then that candidate."""
    outline = shards[0].encoded
    cells = (outline.classes if decided else 1) * math.prod(outline.sizes[list(attributes)].tolist())
    keys = [granules_of(shard.encoded, attributes, shard.encoded.labels if decided else None) for shard in shards]
    rows = sum(map(len, keys))

    def count(team: list[int]) -> list[Indices]:
        sizes = outline.sizes[team].tolist()
        joint = np.zeros(cells * math.prod(sizes), np.uint32)
        for shard, cell in zip(shards, keys, strict=True):
            _tally(*next(shard.encoded.batches(team)), cell, ALL_ROWS, joint)
        shapes = [(cells, math.prod(sizes[:at]), size, -1) for at, size in enumerate(sizes)]
        return [np.einsum("abcd->ac", joint.reshape(shape)).ravel() for shape in shapes]

    teams = list(_teams(outline, candidates, min(_JOINT_COUNTERS, rows // 64) // cells))
    spans = map_spans(lambda start, stop: list(map(count, teams[start:stop])), len(teams), rows * len(teams))
    return np.concatenate([table for span in spans for tables in span for table in tables])


def score(
    tables: list[Indices], classes: int, granules: int, sizes: Sequence[int], formula: Formula | None
) -> tuple[Integers, int, Indices]:
    """From the workers' `count_cells`: each candidate's total, and the place and the cells of the best one.

    The next question is nearly always about the best, and its cells let the client answer without another round.
    """
    ends = np.cumsum(sizes) * classes * granules
    cells = [table.reshape(classes, -1) for table in np.split(add_up(tables), ends[:-1])]
    totals = np.array([_total(one, formula) if formula else 0 for one in cells], np.int64)
    best = int(totals.argmin())
    return totals, best, cells[best].copy()
