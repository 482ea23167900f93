"""Granules for an equivalence: disjoint equivalence classes."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules import layout as layouts
from reducta.granules.base import Granules, Pair
from reducta.granules.layout import ALL_ROWS, Indices, Layout
from reducta.granules.scoring import Integers, histogram_total, score_by_histogram, score_each_granule
from reducta.granules.signatures import Cells, joint_signatures
from reducta.measures import Count, Measure, Signature
from reducta.runtime.threads import map_spans, parallel_map

if TYPE_CHECKING:
    from reducta.granules.clauses import ClauseSource

_LARGEST_HISTOGRAM = 1 << 19  # counters; a larger one misses the cache more than sorting the rows costs
_LARGEST_FOLDED_CODE = 1 << 16


class Partition(Granules):
    """Compares every code by equality, that of missing values too."""

    is_equivalence = True

    def __init__(self, encoded: Encoded, attributes: tuple[int, ...], layout: Layout, root: "_Root") -> None:
        self.encoded, self.attributes, self.layout, self._root = encoded, attributes, layout, root
        self.rows, self.width, self.decided = encoded.rows, encoded.width, encoded.labels is not None

    @classmethod
    def of(cls, encoded: Encoded) -> "Partition":
        """All rows in one granule."""
        labels = np.zeros(encoded.rows, np.uint32) if encoded.labels is None else encoded.labels.copy()
        one_granule = Layout(ALL_ROWS, labels, ALL_ROWS, np.array([0, encoded.classes], np.uint32), False)
        layout = layouts.split_by_histogram(one_granule, labels, 1, encoded.labels is not None)
        return cls(encoded, (), layout, _Root(layout))

    def starting_from(self, layout: Layout) -> "Partition":
        """Granules of the same rows that were found elsewhere, for this table's attributes to refine."""
        return Partition(self.encoded, (), layout, self._root)

    @cached_property
    def grouped(self) -> Layout:
        return layouts.grouped(self.layout)

    def refine(self, attributes: Sequence[int]) -> "Partition":
        layout, sizes = self.layout, self.encoded.sizes[list(attributes)].tolist()
        done = 0
        while done < len(attributes) and len(layout.counts):
            # As many attributes as fit are folded into one code and applied in one pass.
            room = _histogram_room(layout)
            by_histogram = sizes[done] <= room and not layout.grouped
            if not by_histogram:
                layout = self.grouped if done == 0 else layouts.grouped(layout)
                room = min(_LARGEST_FOLDED_CODE, 16 * len(layout.cell))
            first, width, done = done, sizes[done], done + 1
            while done < len(attributes) and width * sizes[done] <= room:
                width, done = width * sizes[done], done + 1
            keys = layout.cell.copy() if by_histogram else np.zeros(len(layout.cell), np.uint32)
            self._fold(keys, attributes[first:done], layout.rows)
            split = layouts.split_by_histogram if by_histogram else layouts.split_each_granule
            layout = split(layout, keys, width, self.decided)
        return Partition(self.encoded, (*self.attributes, *attributes), layout, self._root)

    def _fold(self, keys: Indices, attributes: Sequence[int], rows: Indices) -> None:
        for codes, slots, sizes in self.encoded.batches(attributes):
            map_spans(
                lambda start, stop: layouts.fold(keys, start, stop, codes, slots, sizes, rows),  # noqa: B023
                len(keys),
                len(keys) * len(slots) // (1 if len(rows) else 8),
            )

    def full(self) -> "Partition":
        root, everything = self._root, tuple(range(self.width))
        if root.full is None:
            root.full = self.starting_from(root.layout).refine(everything).grouped
        return Partition(self.encoded, everything, root.full, root)

    def total(self, measure: Measure) -> int:
        if Count.SIGNATURES in measure.needs:
            return self.changed_rows(measure.signature)
        return histogram_total(self.layout.counts, 1, self.layout.starts, measure.formula(self.rows))

    def totals(self, candidates: Sequence[int], measure: Measure) -> Integers:
        if Count.SIGNATURES in measure.needs:
            self.full()  # found once, before the threads all want it
            return np.array(parallel_map(lambda one: self.refine([one]).total(measure), candidates), np.int64)
        totals = np.zeros(len(candidates), np.int64)
        if len(self.layout.counts) == 0:
            return totals
        formula, attributes, layout = measure.formula(self.rows), np.array(candidates, np.intp), self.layout
        dense = self.encoded.sizes[attributes] <= _histogram_room(layout)
        if dense.any():
            shared: tuple[Any, ...] = layout.rows, layout.cell, layout.starts, formula
            totals[dense] = self._score(score_by_histogram, attributes[dense], shared, len(layout.cell))
        if not dense.all():
            layout = self.grouped
            runs = layouts.run_starts(layout.counts, layout.starts, len(layout.rows))
            shared = layout.rows, *runs, formula, Count.MOST in measure.needs
            totals[~dense] = self._score(score_each_granule, attributes[~dense], shared, 3 * len(layout.rows))
        return totals

    def _score(
        self, score: Callable[..., Integers], attributes: NDArray[np.intp], shared: tuple[Any, ...], cost: int
    ) -> Integers:
        def score_span(start: int, stop: int) -> list[Integers]:
            return [score(*batch, *shared) for batch in self.encoded.batches(attributes[start:stop].tolist())]

        spans = map_spans(score_span, len(attributes), cost * len(attributes))
        return np.concatenate([totals for span in spans for totals in span])

    def row_signatures(self, signature: Signature) -> NDArray[np.int64]:
        """For each row, the number of its granule's signature. With no decision, a number for its granule."""
        return _row_signatures([self], signature)[0]

    def clause_source(self, measure: Measure) -> "ClauseSource":
        from reducta.granules.clauses import PairClauses

        return PairClauses(self.encoded, self, measure)

    def full_signatures(self, signature: Signature) -> NDArray[np.int64]:
        return self.full().row_signatures(signature)

    def changed_rows(self, signature: Signature) -> int:
        ours, full = _row_signatures([self, self.full()], signature)
        return int(np.count_nonzero(ours != full))

    def boundary_cells(self) -> tuple[Cells, Indices, NDArray[np.intp]]:
        """The granules of the boundary region, its rows, and each one's granule. With no decision, a row is a label."""
        heads, labels = self._cell_heads(), self.encoded.labels
        cells = Cells(self.layout.starts, heads if labels is None else labels[heads], self.layout.counts)
        return cells, self.grouped.rows, self._granule_of_listed()

    def _granule_of_listed(self) -> NDArray[np.intp]:
        starts = self.grouped.starts
        return np.repeat(np.arange(len(starts) - 1), np.diff(starts))[self.grouped.cell]

    def _cell_heads(self) -> Indices:
        """One row of each cell."""
        return self.grouped.rows[self.grouped.counts.cumsum(dtype=np.intp) - 1]

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        if measure is not None:
            marks = self.full().row_signatures(measure.signature)
        else:
            marks = np.arange(self.rows) if self.encoded.labels is None else self.encoded.labels.astype(np.int64)
        rows = self.grouped.rows
        heads = self._cell_heads()[self.grouped.starts[:-1]][self._granule_of_listed()]
        clashing = np.flatnonzero(marks[rows] != marks[heads])
        spread = clashing[np.linspace(0, len(clashing) - 1, min(limit, len(clashing)), dtype=np.intp)]
        pairs = list(zip(heads[spread].tolist(), rows[spread].tolist(), strict=True))
        if measure is not None and self.decided:
            pairs = self.full()._witnesses(pairs)
        return sorted({(min(pair), max(pair)) for pair in pairs})

    def _witnesses(self, pairs: list[Pair]) -> list[Pair]:
        """Swap rows for others of their own granules until each pair's decisions show how the two granules differ."""
        labels, starts, heads = self.encoded.labels, self.grouped.starts, self._cell_heads()
        assert labels is not None
        granule_of = np.full(self.rows, -1)
        granule_of[self.grouped.rows] = self._granule_of_listed()

        def one_per_decision(row: int) -> dict[int, int]:
            mates = [] if granule_of[row] < 0 else heads[starts[granule_of[row]] : starts[granule_of[row] + 1]].tolist()
            return {int(labels[mate]): mate for mate in (*mates, row)}

        def witness(pair: Pair) -> Pair:
            left, right = map(one_per_decision, pair)
            ours, theirs = max(
                product(left, right), key=lambda two: (two[0] not in right or two[1] not in left, two[0] != two[1])
            )
            return left[ours], right[theirs]

        return [witness(pair) for pair in pairs]

    def boundary(self) -> NDArray[np.bool_]:
        if len(self.layout.rows) == 0 and len(self.layout.cell):
            return self.layout.cell < len(self.layout.counts)
        boundary = np.zeros(self.rows, np.bool_)
        boundary[self.layout.rows] = self.layout.cell < len(self.layout.counts)
        return boundary

    def membership(self, label: int) -> NDArray[np.float64]:
        assert self.encoded.labels is not None
        shares = (self.encoded.labels == label).astype(np.float64)
        rows, granules = self.grouped.rows, self._granule_of_listed()
        shares[rows] = (np.bincount(granules, shares[rows]) / np.bincount(granules))[granules]
        return shares

    def similar(self, row: int) -> NDArray[np.intp]:
        rows = np.arange(self.rows)
        for attribute in self.attributes:
            codes = self.encoded.codes(attribute)
            rows = rows[codes[rows] == codes[row]]
        return rows


class _Root:
    """What all partitions of one table share. It holds layouts, not partitions, so that no cycle keeps them alive."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.full: Layout | None = None


def _histogram_room(layout: Layout) -> int:
    """The most codes for which a histogram of cells by codes is still well filled and fits the cache."""
    return min(_LARGEST_HISTOGRAM, len(layout.cell)) // (len(layout.counts) + 1)


def _row_signatures(partitions: list[Partition], signature: Signature) -> list[NDArray[np.int64]]:
    """Signatures by row for several partitions of one table, numbered alike."""
    encoded = partitions[0].encoded
    labels = np.arange(encoded.rows) if encoded.labels is None else encoded.labels
    layouts_of = [partition.layout for partition in partitions]
    # Rows stay in the order in which they are listed: sorting them by cell would take longer than all the rest.
    listed = [one.rows if len(one.rows) or not len(one.cell) else slice(None) for one in layouts_of]
    tables, results = [], [labels.astype(np.int64) for _ in partitions]  # a positive row keeps its own decision
    for layout, rows in zip(layouts_of, listed, strict=True):
        of_cell = np.empty(len(layout.counts) + 1, labels.dtype)
        of_cell[layout.cell] = labels[rows]
        tables.append(Cells(layout.starts, of_cell[:-1], layout.counts))
    numbers = joint_signatures(tables, encoded.classes, signature)
    for result, layout, rows, of_granule in zip(results, layouts_of, listed, numbers, strict=True):
        found = np.append(np.repeat(of_granule, np.diff(layout.starts)), -1).take(layout.cell)
        np.copyto(found, result[rows], where=found < 0)
        result[rows] = found
    return results
