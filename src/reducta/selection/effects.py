"""What a column says of the errors that a vote leaves.

A vote hears a few dozen rows at a time. An effect that is weak but the same everywhere shows only when the errors of
all rows are summed by the column's bins, as a step of gradient boosting does.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import aligned, filled, load16, store
from reducta.runtime.threads import map_spans
from reducta.selection.cells import Indices
from reducta.selection.grading import MOST_BINS, Floats
from reducta.selection.sample import Sample
from reducta.selection.voting import LANES

Doubles = NDArray[np.float64]

_MOST_CLASSES = 31
SHRINK = 5.0
BACKFIT = 1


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
        if BACKFIT:
            _backfit(
                sample.graded.bins, chosen, count, np.empty((MOST_BINS, self._rows.shape[1]), np.float32), self._rows
            )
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

    def _sums(self, lines: Indices) -> tuple[Floats, Floats, Floats]:
        """By line, bin and class: the errors, their variances, and the weights."""
        graded, count = self._sample.graded, self._classes
        sums = np.zeros((len(lines), graded.sizes[lines].max(initial=1), self._rows.shape[1]), np.float32)
        map_spans(
            lambda *span: _sum_by_bin(graded.bins, lines, self._rows, *span, sums),
            len(lines),
            len(lines) * self._rows.size // LANES,
        )
        return sums[..., :count], sums[..., count : 2 * count], sums[..., 2 * count]

    def gains(self) -> Doubles:
        """For each coordinate, the squared error that its bins would remove, beyond what chance does."""
        graded = self._sample.graded
        gains = np.empty(len(graded.bins))

        def measure(start: int, stop: int) -> None:
            sums = aligned((MOST_BINS, self._rows.shape[1]), np.float32)
            _gains(graded.bins, graded.sizes, self._rows, self._classes, SHRINK, start, stop, sums, gains)

        map_spans(measure, len(gains), len(gains) * self._rows.size // LANES)
        return gains

    def surprises(self, lines: Indices) -> Doubles:
        """For each of these coordinates, how unlikely chance is to sort the errors so well into its bins.

        Each sum is judged by Bennett's inequality, which for a rare class is the deviance of a Poisson count. A class
        is also judged alone, so that a rare one is not lost among the others.
        """
        sums, variances, weights = self._sums(lines)
        jump, count = self.jumps, self._classes
        variances = variances + 1e-9
        excess = jump * np.abs(sums, dtype=np.float64) / variances
        deviances = (2 * variances / jump**2 * ((1 + excess) * np.log1p(excess) - excess)).sum(1) / self.dependence
        freedom = (weights > 0).sum(1) - 1
        alone = surprise(deviances.max(1), freedom) - np.log(count)
        if count == 1:
            return alone
        return np.maximum(alone, surprise(deviances.sum(1) * (count - 1) / count, freedom * (count - 1)))


@kernel
def _backfit(bins: NDArray[np.uint8], lines: Indices, classes: int, sums: Floats, rows: Floats) -> None:
    for line in lines:
        _add_by_bin(bins[line], MOST_BINS, rows, sums)
        for at in range(MOST_BINS):
            for label in range(classes):
                sums[at, label] /= sums[at, 2 * classes] + 1e-9
        for row in range(len(rows)):
            for label in range(classes):
                rows[row, label] -= rows[row, 2 * classes] * sums[bins[line, row], label]


@borrowing
def _add_by_bin(bins: NDArray[np.uint8], size: int, rows: Floats, sums: Floats) -> None:
    for first in range(0, rows.shape[1], LANES):
        for at in range(size):
            store(sums, (at, first), filled(load16(rows, (0, 0)), 0))
        for row in range(len(rows)):
            store(sums, (bins[row], first), load16(sums, (bins[row], first)) + load16(rows, (row, first)))


@kernel
def _sum_by_bin(bins: NDArray[np.uint8], lines: Indices, rows: Floats, start: int, stop: int, sums: Floats) -> None:
    for at in range(start, stop):
        _add_by_bin(bins[lines[at]], sums.shape[1], rows, sums[at])


@kernel
def _gains(
    bins: NDArray[np.uint8],
    sizes: NDArray[np.int64],
    rows: Floats,
    classes: int,
    shrink: float,
    start: int,
    stop: int,
    sums: Floats,
    gains: Doubles,
) -> None:
    for line in range(start, stop):
        _add_by_bin(bins[line], sizes[line], rows, sums)
        gain = 0.0
        for at in range(sizes[line]):
            excess = 0.0
            for label in range(classes):
                excess += sums[at, label] * sums[at, label] - sums[at, classes + label]
            gain += excess / (sums[at, 2 * classes] + shrink)
        gains[line] = gain
