"""A sample with its columns cut into few levels or many. A smooth effect shows best in few, a sharp one in many."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reducta.selection.grading import MISSING, MOST_BINS
from reducta.selection.ranking.information import LevelSets
from reducta.selection.sample import Sample

_MOST_KEPT_VALUES = 8


class View:
    """Each coordinate in about `count` levels of equal size, or in all its bins. A missing value is one more level.

    Tests count rows, so they get a subsample in which each row's chance follows its weight: `tested`.
    """

    def __init__(self, sample: Sample, count: int | None = None) -> None:
        self.sample = sample
        self.levels = sample.graded.bins if count is None else _merged(sample, count)
        self.labels = _quantiles(sample.voters.values, count or 4) if sample.is_number else sample.voters.labels
        self.tested = _by_weight(sample)

    @cached_property
    def sets(self) -> LevelSets:
        return LevelSets(self.levels[:, self.tested], self.labels[self.tested])

    def share(self, line: int, partner: int) -> float:
        """The part of the decision's entropy that a coordinate removes, given another or nothing. Weights count."""
        strata = np.zeros(1, np.intp) if partner == self.sets.nothing else self.levels[partner].astype(np.intp)
        return (self._entropy(strata) - self._entropy(strata * MOST_BINS + self.levels[line])) / self._whole

    @cached_property
    def _whole(self) -> float:
        return self._entropy(np.zeros(1, np.intp)) or 1.0

    def _entropy(self, granules: NDArray[np.intp]) -> float:
        classes = int(self.labels.max()) + 1
        cells = np.bincount(granules * classes + self.labels, self.sample.voters.weights)
        sizes, filled = np.bincount(np.arange(len(cells)) // classes, cells), np.flatnonzero(cells)
        return float(cells[filled] @ np.log(sizes[filled // classes] / cells[filled]))


def _merged(sample: Sample, count: int) -> NDArray[np.uint8]:
    """A bin goes where its middle row does. But for halves, a column of a few values keeps them all."""
    graded = sample.graded
    levels, has_missing = np.empty_like(graded.bins), graded.values.min(axis=1) == MISSING
    for line, (bins, size) in enumerate(zip(graded.bins, graded.sizes - has_missing, strict=True)):
        counts = np.bincount(bins, minlength=size)[:size]
        places = (counts.cumsum() - counts / 2) * count // max(counts.sum(), 1)
        if count > 2 and (sample.is_nominal[line] or graded.distinct[line] <= _MOST_KEPT_VALUES):
            places = np.minimum(np.arange(size), _MOST_KEPT_VALUES - 1)
        dense = np.cumsum(np.diff(places, prepend=places[:1]) > 0)
        levels[line] = np.append(dense, dense.max(initial=-1) + 1).astype(np.uint8)[bins]
    return levels


def _quantiles(values: NDArray[np.float32], count: int) -> NDArray[np.intp]:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) * count // len(values)).astype(np.intp)[places]


def _by_weight(sample: Sample) -> NDArray[np.intp]:
    """About as many rows as the weights are worth (Kish). Weights that differ only by class drop none."""
    labels, weights = sample.voters.labels, sample.voters.weights.astype(float)
    typical = np.bincount(labels, weights**2) / np.maximum(np.bincount(labels, weights), 1e-300)
    return np.flatnonzero(np.argsort(sample.shuffled) * typical[labels] < weights * len(sample))
