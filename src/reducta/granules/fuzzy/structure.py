"""Fuzzy-rough granules: memberships of the positive region and of each class's approximations."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.errors import ReductaError
from reducta.granules.base import Granules, Pair
from reducta.granules.fuzzy.approximations import Approximations
from reducta.granules.fuzzy.cells import Floats, Scale, in_units, unit_of
from reducta.granules.fuzzy.nearest import (
    LEAF,
    Join,
    Leaves,
    greatest,
    in_lanes,
    row_work,
    spatial_order,
    weighted_mean,
)
from reducta.measures import Measure
from reducta.measures.builtin import GRADED_POSITIVE
from reducta.relations import Fuzzy
from reducta.runtime.threads import map_spans, parallel_map

Positions = NDArray[np.intp]

_WHOLE = GRADED_POSITIVE.scale(1)
_PROBED_ROWS = 16
# A row's pairs, scored for one candidate, that cost as much as its part of a tree of its own.
_PAIRS_WORTH_A_TREE = 1600


class FuzzyGranules(Granules):
    """Knows one measure, the graded `positive`. A row wholly in the positive region contradicts no other, and stays so
    as attributes are added, so only the `boundary` region of fewer attributes is searched."""

    is_equivalence = has_entropy = False

    def __init__(self, table: "_Table", attributes: tuple[int, ...], boundary: Positions) -> None:
        self._table, self.attributes, self._searched = table, attributes, boundary
        self.rows, self.width = table.cells.low.shape
        self.decided = table.decided
        self._losses: NDArray[np.int64] | None = None

    @classmethod
    def of(cls, encoded: Encoded, relation: Fuzzy, targets: Floats | None = None) -> "FuzzyGranules":
        return cls(_Table(encoded, relation, targets), (), np.arange(encoded.rows))

    def refine(self, attributes: Sequence[int]) -> "FuzzyGranules":
        if len(attributes) == 0:
            return self
        boundary = self._searched if self._losses is None else np.flatnonzero(self._losses)
        return FuzzyGranules(self._table, (*self.attributes, *attributes), boundary)

    def full(self) -> "FuzzyGranules":
        full = FuzzyGranules(self._table, tuple(range(self.width)), np.arange(self.rows))
        if self._table.full_losses is None:
            self._table.full_losses = full.losses()
        full._losses = self._table.full_losses
        return full

    def losses(self) -> NDArray[np.int64]:
        """For each row, 1 less its membership of the positive region, as an integer."""
        if self._losses is None:
            search, losses = _Search(self._table, self.attributes, self._searched), np.zeros(self.rows, np.int64)
            losses[search.rows] = search.losses(0, len(search.rows))
            self._losses = losses
        return self._losses

    def total(self, measure: Measure) -> int:
        if measure != GRADED_POSITIVE:
            raise ReductaError(f"Under Fuzzy, rows are similar to a degree, so there is no {measure} to count.")
        return int(self.losses().sum())

    def within(self, measure: Measure, bound: int) -> bool:
        """Most sets that miss a goal show it in their first few rows."""
        if self._losses is None:
            search, losses = _Search(self._table, self.attributes, self._searched), np.zeros(self.rows, np.int64)
            start, stop = 0, 4 * LEAF
            while start < len(search.rows):
                losses[search.rows[start:stop]] = search.losses(start, min(stop, len(search.rows)))
                start, stop = stop, 8 * stop
                if start < len(search.rows) and losses.sum() > bound:
                    return False
            self._losses = losses
        return self.total(measure) <= bound

    def totals(self, candidates: Sequence[int], measure: Measure) -> NDArray[np.int64]:
        if self.total(measure) == 0 or len(candidates) == 0:
            return np.zeros(len(candidates), np.int64)
        attributes, totals = np.array(candidates), np.zeros(len(candidates), np.int64)
        apart = self._table.cells.is_interval[attributes]
        if not apart.all():
            search = _Search(self._table, self.attributes, np.flatnonzero(self.losses()))
            cells = in_lanes(self._table.cells.take(search.rows, attributes[~apart].tolist()).low)
            if search.narrows_down(cells):
                totals[~apart] = search.totals(cells)[: np.count_nonzero(~apart)]
            else:
                apart[:] = True
        totals[apart] = parallel_map(lambda one: self.refine([one]).total(measure), attributes[apart].tolist())
        return totals

    def boundary(self) -> NDArray[np.bool_]:
        return self.losses() > 0

    def positive_membership(self) -> Floats:
        return 1 - self.losses() / _WHOLE

    @cached_property
    def _approximations(self) -> tuple[Floats, Floats]:
        cells = self._table.cells.take(np.arange(self.rows), self.attributes)
        lower, upper = Approximations(cells, self._table.neighbours, self._table.join).memberships(cells)
        return np.rint(lower * _WHOLE) / _WHOLE, np.rint(upper * _WHOLE) / _WHOLE

    def approximation(self, label: int) -> tuple[Floats, Floats]:
        lower, upper = self._approximations
        return lower[:, label], upper[:, label]

    def upper(self, label: int) -> NDArray[np.bool_]:
        return self.approximation(label)[1] > 0

    def membership(self, label: int) -> Floats:
        raise ReductaError(
            "Under Fuzzy there are no shares of similar rows. Use lower_membership and upper_membership."
        )

    def similar(self, row: int) -> Positions:
        """Those of any degree above 0."""
        return np.flatnonzero(self._against(row, self.attributes, decided=False))

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        """The rows that lose most, each with the row that contradicts it most."""
        lost = self.losses() - (0 if measure is None else self.full().losses())
        pairs = set()
        for row in np.argsort(-lost, kind="stable")[: min(limit, np.count_nonzero(lost > 0))].tolist():
            excused = 0 if measure is None else self._against(row, range(self.width))
            other = int((self._against(row, self.attributes) - excused).argmax())
            pairs.add((min(row, other), max(row, other)))
        return sorted(pairs)

    def _against(self, row: int, attributes: Sequence[int], decided: bool = True) -> Floats:
        """R_B - R_d between one row and each, or R_B alone."""
        cells = self._table.cells.take(np.arange(self.rows), attributes)
        one = cells.take(np.array([row]))
        cells, one = (cells, one) if decided else (cells.deciding(0.0), one.deciding(1.0))
        return np.rint(greatest(cells, Leaves.of(one), self._table.join, 1)[0].ravel() * _WHOLE)


class _Table:
    """What all granules of one table share."""

    def __init__(self, encoded: Encoded, relation: Fuzzy, targets: Floats | None) -> None:
        if targets is not None:
            decisions = in_units(targets, *unit_of(targets, relation.radius))
        else:
            decisions = (np.arange(encoded.rows) if encoded.labels is None else encoded.labels).astype(np.float64)
        self.cells = Scale(encoded, relation.radius).cells(encoded, decisions)
        self.decided = targets is not None or encoded.labels is not None
        self.join, self.neighbours = Join.tnorm(relation.tnorm), min(int(relation.neighbours), encoded.rows)
        self.full_losses: NDArray[np.int64] | None = None


class _Search:
    """Some rows against each other, under some attributes."""

    def __init__(self, table: _Table, attributes: Sequence[int], rows: Positions) -> None:
        cells = table.cells.take(rows, attributes)
        order = spatial_order(cells)
        self._table, self.rows, self._cells = table, rows[order], cells.take(order)
        self._leaves = Leaves.of(self._cells)

    def _greatest(self, start: int, stop: int, candidates: Floats | None) -> tuple[Floats, int]:
        ours = self._cells.run(start, stop)
        return greatest(ours, self._leaves, self._table.join, self._table.neighbours, start, candidates)

    def _spans(self, start: int, stop: int, candidates: Floats | None) -> list[NDArray[np.int64]]:
        values = self._table.neighbours * (1 if candidates is None else candidates.shape[1])

        def losses(first: int, last: int) -> NDArray[np.int64]:
            means = weighted_mean(self._greatest(start + first, start + last, candidates)[0])
            by_row = np.rint(means * _WHOLE).astype(np.int64)
            return by_row[:, 0] if candidates is None else by_row.sum(axis=0)

        return map_spans(losses, stop - start, (stop - start) * row_work(len(self.rows), values))

    def losses(self, start: int, stop: int) -> NDArray[np.int64]:
        return np.concatenate(self._spans(start, stop, None))

    def totals(self, candidates: Floats) -> NDArray[np.int64]:
        return np.sum(self._spans(0, len(self.rows), candidates), axis=0)

    def narrows_down(self, candidates: Floats) -> bool:
        """Whether these attributes leave a row few enough rivals that all candidates can share them."""
        most = _PAIRS_WORTH_A_TREE + 2 * len(self.rows) // LEAF
        if len(self.rows) <= 2 * most:
            return True
        probes = np.linspace(0, len(self.rows) - 1, _PROBED_ROWS, dtype=np.intp).tolist()
        return sum(self._greatest(row, row + 1, candidates)[1] for row in probes) <= most * _PROBED_ROWS
