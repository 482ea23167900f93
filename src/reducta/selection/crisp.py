"""Evidence from rows that are exactly equal, for the tables on which a vote of near rows sees too little."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import kernel
from reducta.selection.cells import Indices

_CONCENTRATIONS = (0.05, 0.5, 4.0, 32.0, 256.0)
_ENOUGH_ROWS = 1 << 16
_NEARLY_COMPLETE = 0.9
_MOST_LEVELS = 16
_DESIGN_DEVIATIONS = 4.0


class Boundary:
    """The granules that hold more than one class, as columns are added one by one."""

    def __init__(self, labels: NDArray[Any]) -> None:
        self._labels, self._classes = labels, int(labels.max()) + 1
        self._rows, self._granules = np.arange(len(labels)), np.zeros(len(labels), np.intp)

    def refine(self, codes: NDArray[Any]) -> None:
        if len(self._rows):
            parts, _ = self._parts(codes)
            _, cells = _numbered(parts * self._classes + self._labels[self._rows])
            is_mixed = np.bincount(cells // self._classes) > 1
            # Whole granules are a sample that keeps each row's company.
            stride = int(np.bincount(parts)[is_mixed].sum()) // _ENOUGH_ROWS
            if stride > 1 and is_mixed.sum() > 256 * stride:
                is_mixed &= np.arange(len(is_mixed)) * 0.6180339887 % 1 < 1 / stride
            kept = is_mixed[parts]
            self._rows, self._granules = self._rows[kept], parts[kept]

    def _parts(self, codes: NDArray[Any]) -> tuple[Indices, Indices]:
        """Each row's granule once the column is added, and the granule that each of those came from."""
        size = int(codes.max()) + 1
        parts, keys = _numbered(self._granules * size + codes[self._rows])
        return parts, keys // size

    def evidence(self, codes: NDArray[Any]) -> float:
        """The logarithm of a Bayes factor, that the column moves the classes' shares within granules.

        Each part draws its shares from a Dirichlet distribution about its granule's. A row that is merely set apart
        counts for nothing, as it would predict no other.
        """
        if not len(self._rows):
            return 0.0
        (parts, parents), labels = self._parts(codes), self._labels[self._rows]
        old_cells, cells = (_numbered(ids * self._classes + labels) for ids in (self._granules, parts))
        shares = np.zeros(len(cells[1]))
        shares[cells[0]] = np.bincount(old_cells[0])[old_cells[0]] / np.bincount(self._granules)[self._granules]
        counts, sizes, ones = np.bincount(cells[0]), np.bincount(parts), np.ones(len(parents))
        return max(_excess(shares * one, counts) - _excess(ones * one, sizes) for one in _CONCENTRATIONS)


def _numbered(keys: Indices) -> tuple[Indices, Indices]:
    """Each key's place among the distinct ones, and those."""
    if keys.max() > 8 * len(keys) + 1024:
        distinct, places = np.unique(keys, return_inverse=True)
        return places, distinct
    present = np.zeros(keys.max() + 1, bool)
    present[keys] = True
    return (present.cumsum() - 1)[keys], np.flatnonzero(present)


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
    if len(columns) < 2 or max(sizes) > _MOST_LEVELS or not len(decision) / 2 <= cells <= len(decision) / _NEARLY_COMPLETE:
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
    if means[floor] == 0 and chance * cells / max(sizes) > 12:  # two values never differ, so no label is wrong
        clear = means > 0
    return sorted({column for column, matters in zip(tried, clear[1:], strict=True) if matters})
