"""Score coded candidates in a bitmap index, and carry what one round of a search has found over to the next."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.bitmap_counts import Batch, Tallies, in_batches
from reducta.granules.neighbourhoods.bitmaps import LANES, MISSING, Bytes, Cells, Indexer
from reducta.granules.neighbourhoods.pair_scoring import Scores, add_losses
from reducta.granules.neighbourhoods.search import ANY_CONFLICT, COUNT_ALL, Counts, Flags
from reducta.granules.neighbourhoods.shapes import Rows
from reducta.measures import Formula
from reducta.runtime.jit import kernel
from reducta.runtime.lanes import aligned, bit
from reducta.runtime.threads import map_spans

_FEWEST_TO_CARRY = 20_000  # rows; with fewer, storing a row's counts takes about as long as finding them
_LEAST_MISSING_SHARE = 0.1
_MOST_CARRIED_COUNTS = 1 << 28


class _Round(NamedTuple):
    """Each row's counts. An attribute that it lacks leaves them as they are: a sixth less time at 30% missing."""

    chosen: frozenset[int]
    task: int
    cells: Cells
    counts: NDArray[np.uint16]
    """[row, line, lane]"""
    stored: Flags


class BitmapScorer:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer, self._encoded = indexer, indexer.encoded
        self._table = np.empty((self._encoded.rows, 0), np.uint8), np.full(self._encoded.width, -1)
        self._rounds: dict[str, _Round] = {}
        """At most the last. A thread takes it out to use it."""

    def score(
        self,
        chosen: frozenset[int],
        candidates: Counts,
        neighbours: Rows,
        asked: Rows,
        task: int,
        lines: int,
        formula: Formula,
    ) -> Scores:
        """Like `score_by_pairs`. Under `ANY_CONFLICT`, neither the conflicts nor the neighbours are complete."""
        encoded, cells, sums = self._encoded, self._cells(candidates), [np.zeros((2, len(candidates)), np.int64)]
        boundary, reached = np.zeros((2, encoded.rows), np.bool_)
        this, unchanged = self._carried(chosen, cells, asked, task, lines)

        def charge(counts: Tallies) -> None:
            sums.append(totals := np.zeros_like(sums[0]))
            _charge(counts, task == COUNT_ALL, cells.lanes, formula, totals)

        def use(rows: Counts, batch: Batch) -> bool:
            boundary[rows] = conflicted = batch.conflicts[: len(rows)] > 0
            if this:
                this.counts[rows] = batch.counts[: len(rows)].astype(np.uint16)
                this.stored[rows] = conflicted & (np.einsum("rc->r", batch.by_class[: len(rows)]) < 1 << 16)
            charge(batch.counts[: len(rows)])
            return True

        def charge_again(this: _Round, rows: Rows, start: int, stop: int) -> None:
            for part in np.array_split(rows[start:stop], 1 + (stop - start) * this.counts[0].size // (1 << 17)):
                charge(this.counts.take(part, axis=0).astype(np.int32))

        if this and len(rows := asked[unchanged]):
            map_spans(partial(charge_again, this, rows), len(rows), len(rows) * len(candidates))
            boundary[rows] = reached[neighbours] = True
        for index in self._indexer.indexes(chosen, neighbours, asked[~unchanged], cells):
            seen = in_batches(encoded, index, task, lines, use).astype("<u8").view(np.uint8)
            reached[index.rows[np.unpackbits(seen, bitorder="little").view(np.bool_)]] = True
        if this:
            self._rounds["last"] = this
        return Scores(np.sum(sums, axis=0), boundary, reached)

    def _carried(
        self, chosen: frozenset[int], cells: Cells, asked: Rows, task: int, lines: int
    ) -> tuple[_Round | None, Flags]:
        """Where to store this round, if that pays, and which of the asked rows it holds already."""
        encoded, last, unchanged = self._encoded, self._rounds.pop("last", None), np.zeros(len(asked), np.bool_)
        shape = encoded.rows, lines, cells.table.shape[1]
        if (
            task == ANY_CONFLICT
            or len(asked) < max(_FEWEST_TO_CARRY, encoded.rows * 2 // 3)
            or np.prod(shape) > _MOST_CARRIED_COUNTS
            or (cells.table[:: encoded.rows // 64, cells.lanes] == MISSING).mean() < _LEAST_MISSING_SHARE
        ):
            return None, unchanged
        if last is None or last.counts.shape != shape:
            return _Round(chosen, task, cells, np.empty(shape, np.uint16), np.zeros(encoded.rows, np.bool_)), unchanged
        if last.chosen <= chosen and last.task == task and last.cells.holds(cells):
            unchanged = last.stored[asked]
            for attribute in chosen - last.chosen:
                unchanged &= encoded.codes(attribute).take(asked) == encoded.missing_codes[attribute]
        last.stored.fill(False)
        last.stored[asked[unchanged]] = True
        return last._replace(chosen=chosen, task=task, cells=cells), unchanged

    def _cells(self, candidates: Counts) -> Cells:
        """The table of an earlier round serves while it has these candidates, and few lanes to spare."""
        encoded, (table, lanes), width = self._encoded, self._table, -(-len(candidates) // LANES) * LANES
        if table.shape[1] > width * 9 // 8 or lanes[candidates].min() < 0:
            table, lanes = aligned((encoded.rows, width), np.uint8), np.full(encoded.width, -1)
            lanes[candidates] = np.arange(len(candidates))
            columns = encoded.narrow, encoded.slots[candidates], encoded.missing_codes[candidates]
            map_spans(partial(_transpose, *columns, table), encoded.rows, table.size)
            self._table = table, lanes
        return Cells(table, candidates, lanes[candidates])


@kernel
def _transpose(narrow: Bytes, sources: Counts, missing: Counts, table: Bytes, start: int, stop: int) -> None:
    for first in range(start, stop, 64):
        for lane, source in enumerate(sources):
            for row in range(np.uintp(first), np.uintp(min(first + 64, stop))):
                table[row, lane] = MISSING if narrow[source, row] == missing[lane] else narrow[source, row]


@kernel
def _charge(counts: Tallies, with_own: bool, lanes: Counts, formula: Formula, totals: Counts) -> None:
    for first in range(0, len(counts), 32):
        rows = bit(min(len(counts) - first, 32)) - np.uint64(1)
        add_losses(counts[first:], rows, with_own, lanes, formula, totals)
