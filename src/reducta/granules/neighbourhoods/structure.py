"""Granules for a similarity."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.base import Granules, Pair
from reducta.granules.neighbourhoods.across import class_counts
from reducta.granules.neighbourhoods.costs import MOST_COST, pair_costs, spreads_of
from reducta.measures import POSITIVE, UPPER, Formula, Measure, row_loss
from reducta.runtime.jit import kernel


@kernel
def _total(formula: Formula, counts: NDArray[np.int64], labels: NDArray[np.uint32]) -> int:
    total = 0
    for row in range(len(counts)):
        total += row_loss(formula, counts[row].sum(), counts[row, labels[row]], (counts[row] > 0).sum())
    return total


class Neighbourhoods(Granules):
    is_equivalence = False

    def __init__(self, encoded: Encoded, groups: tuple[tuple[int, ...], ...] = ((),)) -> None:
        self.encoded, self._groups = encoded, groups
        self.attributes = tuple(dict.fromkeys(attribute for group in groups for attribute in group))
        self.rows, self.width, self.decided = encoded.rows, encoded.width, encoded.labels is not None
        self._labels = np.zeros(self.rows, np.uint32) if encoded.labels is None else encoded.labels

    def refine(self, attributes: Sequence[int]) -> "Neighbourhoods":
        return Neighbourhoods(self.encoded, ((*self._groups[0], *attributes), *self._groups[1:]))

    def intersect(self, attributes: Sequence[int]) -> "Neighbourhoods":
        return Neighbourhoods(self.encoded, (*self._groups, tuple(attributes)))

    def full(self) -> "Neighbourhoods":
        return Neighbourhoods(self.encoded, (tuple(range(self.width)),))

    @cached_property
    def _spreads(self) -> dict[int, float]:
        return spreads_of(self.encoded)

    @cached_property
    def _counts(self) -> NDArray[np.int64]:
        if len(self._groups) == 1:
            return class_counts(self.encoded, self.encoded, self.attributes)
        labels, classes = self._labels, self.encoded.classes
        return np.array([np.bincount(labels[self.similar(row)], minlength=classes) for row in range(self.rows)])

    def total(self, measure: Measure) -> int:
        return _total(measure.formula(self.rows), self._counts, self._labels)

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        labels, full, pairs = self._labels, self.full(), set[Pair]()
        for row in range(self.rows):
            if len(pairs) == limit:
                break
            others = self.similar(row)
            others = others[labels[others] != labels[row] if self.decided else others != row]
            if measure is POSITIVE:
                others = others[: 0 if np.count_nonzero(full._counts[row]) > 1 else None]
            elif measure is UPPER:
                others = others[full._counts[row, labels[others]] == 0]
            elif measure is not None:
                others = np.setdiff1d(others, full.similar(row))
            pairs |= {(min(row, other), max(row, other)) for other in others[:1].tolist()}
        return sorted(pairs)

    def boundary(self) -> NDArray[np.bool_]:
        return np.count_nonzero(self._counts, axis=1) > 1 if self.decided else self._counts[:, 0] > 1

    def upper(self, label: int) -> NDArray[np.bool_]:
        return self._counts[:, label] > 0

    def similar(self, row: int) -> NDArray[np.intp]:
        rows = np.arange(self.rows)
        for group in self._groups:
            costs = pair_costs(self.encoded, np.full(len(rows), row), rows, group, self._spreads)
            rows = rows[costs.sum(axis=1) <= MOST_COST]
        return rows
