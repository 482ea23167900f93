"""What a column says of the errors that a vote leaves.

A vote hears a few dozen rows at a time. An effect that is weak but the same everywhere shows only when the errors of
all rows are summed by the column's bins, as a step of gradient boosting does.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import aligned, filled, load16, store
from reducta.runtime.threads import map_spans
from reducta.selection.cells import Indices
from reducta.selection.grading import MOST_BINS, Doubles, Floats
from reducta.selection.sample import Sample
from reducta.selection.voting import LANES

_MOST_CLASSES = 31
_WAYS = 4
_PSEUDO_COUNT = 5.0


def surprise(chi_squared: Any, freedom: Any) -> Any:
    """Minus the logarithm of Chernoff's bound on the chance of so high a value."""
    freedom = np.maximum(freedom, 1)
    ratio = np.maximum(chi_squared / freedom, 1)
    return freedom / 2 * (ratio - 1 - np.log(ratio))


class Errors:
    """The weighted errors of a vote for each row and class, less what the chosen columns' own bins explain."""

    def __init__(self, sample: Sample, shares: Floats, chosen: Indices) -> None:
        self._sample, (labels, values, weights, prior) = sample, sample.voters
        classes = np.argsort(prior, kind="stable")[: 1 if len(prior) == 2 else None][-_MOST_CLASSES:]
        self._classes = count = len(classes)
        shares = shares[:, classes]
        errors = ((labels[:, None] == classes) * values[:, None] - shares) * weights[:, None]
        self.dependence = sample.dependence(errors)
        self._rows = aligned((len(sample), -(-(2 * count + 1) // LANES) * LANES), np.float32)
        """Each row's errors, their variances, and its weight."""
        self._rows[:, :count], self._rows[:, 2 * count] = errors, weights
        _backfit(sample.graded.bins, chosen, count, self._scratch(), self._rows)
        self.errors = errors = self._rows[:, :count]
        squares = errors * errors
        if sample.is_number:
            spread = squares + (weights**2 * (squares.sum() / (weights**2).sum()))[:, None]
        else:
            # A row could have been of any class, so what its weight owes to its class is no guide to its variance.
            own = weights / (np.bincount(labels, weights) / np.bincount(labels))[labels]
            spread = (shares * (1 - shares) + 0.02 * prior[classes]) * (own**2)[:, None]
        self.variances = self._rows[:, count : 2 * count]
        self.variances[:] = spread * (squares.sum(0) / (spread.sum(0) + 1e-30))

    @cached_property
    def jumps(self) -> Doubles:
        """For each class, the size of the errors that make up most of its variance."""
        sizes = np.abs(self.errors, dtype=np.float64)
        return (sizes**3).sum(0) / ((sizes**2).sum(0) + 1e-30) + 1e-9

    def _scratch(self) -> Floats:
        return aligned((_WAYS * MOST_BINS, self._rows.shape[1]), np.float32)

    def _by_bin(self, lines: Indices, judged: bool) -> Doubles:
        graded, found = self._sample.graded, np.empty((len(lines), self._classes + 1 if judged else 1))
        given = graded.bins, graded.sizes, lines, self._rows, self._classes, self.jumps if judged else np.empty(0)
        work = len(lines) * self._rows.size // LANES
        map_spans(lambda start, stop: _measure(*given, start, stop, self._scratch(), found), len(lines), work)
        return found

    @cached_property
    def gains(self) -> Doubles:
        """For each coordinate, the squared error that its bins would remove, beyond what chance does."""
        return self._by_bin(np.arange(len(self._sample.owners)), judged=False)[:, 0]

    def surprises(self, lines: Indices) -> Doubles:
        """For each of these coordinates, how unlikely chance is to sort the errors so well into its bins.

        Each sum is judged by Bennett's inequality, which for a rare class is the deviance of a Poisson count. A class
        is also judged alone, so that a rare one is not lost among the others.
        """
        found, count = self._by_bin(lines, judged=True), self._classes
        deviances, freedom = found[:, :count] / self.dependence, found[:, count] - 1
        alone = surprise(deviances.max(1), freedom) - np.log(count)
        if count == 1:
            return alone
        return np.maximum(alone, surprise(deviances.sum(1) * (count - 1) / count, freedom * (count - 1)))


@borrowing
def _sum_by_bin(bins: NDArray[np.uint8], size: int, rows: Floats, sums: Floats) -> None:
    """Rows take turns among copies of the sums, so that a run of one bin does not wait for its own last store."""
    for first in range(0, rows.shape[1], LANES):
        for at in range(size * _WAYS):
            store(sums, (at, first), filled(load16(rows, (0, 0)), 0))
        for row in range(len(rows)):
            at = bins[row] * _WAYS + (row & (_WAYS - 1))
            store(sums, (at, first), load16(sums, (at, first)) + load16(rows, (row, first)))
        for at in range(size):
            total = load16(sums, (at * _WAYS, first))
            for way in range(1, _WAYS):
                total = total + load16(sums, (at * _WAYS + way, first))
            store(sums, (at, first), total)


@kernel
def _backfit(bins: NDArray[np.uint8], lines: Indices, classes: int, sums: Floats, rows: Floats) -> None:
    for line in lines:
        _sum_by_bin(bins[line], MOST_BINS, rows, sums)
        for at in range(MOST_BINS):
            for label in range(classes):
                sums[at, label] /= sums[at, 2 * classes] + 1e-9
        for row in range(len(rows)):
            for label in range(classes):
                rows[row, label] -= rows[row, 2 * classes] * sums[bins[line, row], label]


@kernel
def _measure(
    bins: NDArray[np.uint8],
    sizes: NDArray[np.int64],
    lines: Indices,
    rows: Floats,
    classes: int,
    jumps: Doubles,
    start: int,
    stop: int,
    sums: Floats,
    found: Doubles,
) -> None:
    """For each line its gain; or, given `jumps`, each class's deviance and the number of bins in use."""
    for place in range(start, stop):
        _sum_by_bin(bins[lines[place]], sizes[lines[place]], rows, sums)
        for at in range(found.shape[1]):
            found[place, at] = 0
        for at in range(sizes[lines[place]]):
            if len(jumps):
                found[place, classes] += sums[at, 2 * classes] > 0
                for label in range(classes):
                    variance, jump = sums[at, classes + label] + 1e-9, jumps[label]
                    excess = jump * abs(sums[at, label]) / variance
                    found[place, label] += 2 * variance / (jump * jump) * ((1 + excess) * math.log1p(excess) - excess)
            else:
                excess = 0.0
                for label in range(classes):
                    excess += sums[at, label] * sums[at, label] - sums[at, classes + label]
                found[place, 0] += excess / (sums[at, 2 * classes] + _PSEUDO_COUNT)
