"""Evidence from rows that are exactly equal, for the tables on which a vote of near rows sees too little."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import kernel
from reducta.selection.cells import Indices

_CONCENTRATIONS = (0.05, 0.5, 4.0, 32.0, 256.0)
_ENOUGH_ROWS = 1 << 16
_NEARLY_COMPLETE = 0.9
_MOST_LEVELS = 16
_DESIGN_DEVIATIONS = 4.0


class Boundary(NamedTuple):
    """The rows of the granules that hold more than one class, and the parts into which further columns split those."""

    rows: Indices
    labels: NDArray[Any]
    shares: NDArray[np.float64]
    """That of each row's own class in its granule."""
    parts: Indices

    @classmethod
    def of(cls, labels: NDArray[Any]) -> "Boundary":
        return cls(np.arange(len(labels)), labels, np.ones(len(labels)), np.zeros(len(labels), np.intp)).as_granules()

    def split(self, codes: NDArray[Any]) -> "Boundary":
        """With a column more, of which `codes` has every row of the table."""
        return self._replace(parts=_numbered(self.parts * (int(codes.max()) + 1) + codes[self.rows]))

    def _cells(self) -> Indices:
        return _numbered(self.parts * (int(self.labels.max(initial=0)) + 1) + self.labels)

    def as_granules(self) -> "Boundary":
        """With the parts as its granules."""
        cells, sizes = self._cells(), np.bincount(self.parts)
        shares = np.bincount(cells)[cells] / sizes[self.parts]
        kept = shares < 1
        # Whole granules are a sample that leaves each row its neighbours.
        if (stride := np.count_nonzero(kept) // _ENOUGH_ROWS) > 1 and len(sizes) > 256 * stride:
            kept &= self.parts * 0.6180339887 % 1 < 1 / stride
        return Boundary(self.rows[kept], self.labels[kept], shares[kept], self.parts[kept])

    def evidence(self) -> float:
        """The logarithm of a Bayes factor, that the classes' shares differ between the parts of a granule.

        Each part draws its shares from a Dirichlet distribution about its granule's. A row that is merely set apart
        counts for nothing, as it would predict no other.
        """
        cells, sizes = self._cells(), np.bincount(self.parts)
        counts, shares = np.bincount(cells), np.zeros(cells.max(initial=-1) + 1)
        shares[cells] = self.shares
        return max(_excess(shares * one, counts) - _excess(np.full(len(sizes), one), sizes) for one in _CONCENTRATIONS)

    def surprise(self, codes: NDArray[Any]) -> float:
        """How unlikely a value is to go so steadily with a class, granule by granule (Mantel and Haenszel).

        This sees an effect too weak for any one granule to show. The bound is Bennett's.
        """
        granules = _numbered(self.parts)
        values, classes = (
            np.minimum(_numbered(one.astype(np.intp)), _MOST_LEVELS) for one in (codes[self.rows], self.labels)
        )
        if not len(granules):
            return 0.0
        by_value, by_class, sizes = (
            _crossed(granules, values),
            _crossed(granules, classes),
            np.bincount(granules)[:, None],
        )
        excess = np.abs(_crossed(values, classes) - np.einsum("gv,gc->vc", by_value / sizes, by_class))
        spreads = (counts * (sizes - counts) / sizes for counts in (by_value, by_class))
        variances = np.einsum("gv,gc,g->vc", *spreads, 1 / np.maximum(sizes[:, 0] - 1, 1)) + 1e-9
        return float(((variances + excess) * np.log1p(excess / variances) - excess).max() - np.log(excess.size / 2))


def _crossed(first: Indices, second: Indices) -> Indices:
    """Their contingency table."""
    width = second.max() + 1
    return np.bincount(first * width + second, minlength=(first.max() + 1) * width).reshape(-1, width)


def _numbered(keys: Indices) -> Indices:
    """Each key's place among the distinct ones."""
    size = keys.max(initial=0) + 1
    if size > 8 * len(keys) + 1024:
        return np.unique(keys, return_inverse=True)[1]
    present = np.zeros(size, bool)
    present[keys] = True
    return (present.cumsum() - 1)[keys]


@kernel
def _excess(bases: NDArray[np.float64], counts: Indices) -> float:
    """The summed logarithms of each rising factorial over the plain power."""
    total = 0.0
    for at in range(len(counts)):
        if counts[at] > 1:
            total += math.lgamma(bases[at] + counts[at]) - math.lgamma(bases[at]) - counts[at] * math.log(bases[at])
    return total


def needed_by_design(columns: Sequence[NDArray[Any]], decision: NDArray[Any], is_number: bool) -> list[int]:
    """If nearly every combination of the columns' codes occurs, about once: the places of those that matter.

    Leaving a row out of such a table removes its only match. But it is full of pairs of rows that differ in one column.
    Wrong labels set any such pairs apart equally often, so a column matters if two of its values do so clearly more
    often than chance, or than two values of some column.
    """
    sizes = [int(codes.max()) + 1 for codes in columns]
    cells = math.prod(sizes)
    if (
        len(columns) < 2
        or max(sizes) > _MOST_LEVELS
        or not len(decision) / 2 <= cells <= len(decision) / _NEARLY_COMPLETE
    ):
        return []
    places, grid = np.zeros(len(decision), np.intp), np.full(cells, np.nan)
    for codes, size in zip(columns, sizes, strict=True):
        places = places * size + codes
    order = np.lexsort((decision, places))
    firsts = np.unique(places[order], return_index=True, return_counts=True)
    if len(firsts[0]) < _NEARLY_COMPLETE * cells:
        return []
    grid[firsts[0]] = decision[order[firsts[1] + firsts[0] % firsts[2]]]  # one row of each cell, whatever their order
    chance = 2 * decision.var() if is_number else 1 - ((np.bincount(decision) / len(decision)) ** 2).sum()
    tried, rates = [], [(chance, 0.0)]
    for column, size in enumerate(sizes):
        layers = grid.reshape(math.prod(sizes[:column]), size, -1)
        for first, second in combinations(range(size), 2):
            steps = (layers[:, first] - layers[:, second]).ravel()
            steps = steps[~np.isnan(steps)]
            if len(steps) >= 8:
                apart = steps**2 if is_number else steps != 0
                tried.append(column)
                rates.append((apart.mean(), apart.var() / len(steps)))
    means, variances = np.array(rates).T
    floor = int((means + np.sqrt(variances)).argmin())
    clear = means - means[floor] > _DESIGN_DEVIATIONS * np.sqrt(variances + variances[floor]) + 1e-9 * chance
    # One wrong label would set apart a pair in every column. So if some column never does, every difference is real.
    if chance * cells > 8 and {*tried} - {column for column, mean in zip(tried, means[1:], strict=True) if mean}:
        clear = means > 0
    return sorted({column for column, matters in zip(tried, clear[1:], strict=True) if matters})
