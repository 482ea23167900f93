"""How much more a test statistic varies when rows come in groups or periods: its design effect.

Rows are split into groups, and then in halves again and again along time. By a nested analysis of variance, each split
holds a share of an attribute's variance and of the decision's. If the two are unrelated, the variance of their
correlation is the sum over splits of the product of those shares, over the split's degrees of freedom.
"""

import numpy as np
from numpy.typing import NDArray

from reducta.selection.cells import Indices
from reducta.selection.ranking.information import Floats
from reducta.selection.ranking.views import View

_SLACK = 1.5  # fixed halves miss the part of a slow change that straddles them


def design_effects(view: View, times: Indices | None, groups: Indices | None) -> Floats:
    """For each coordinate, that of its most persistent level with the most persistent class. At least 1."""
    effects, rows = np.ones(len(view.levels)), view.tested
    nestings = [] if groups is None else [groups[rows]]
    nestings += [] if times is None else [np.zeros(len(rows), np.intp)]
    for outer in nestings:
        order = np.lexsort((np.argsort(view.sample.shuffled)[rows], outer if times is None else times[rows], outer))
        splits = _Splits(outer[order], halving=times is not None)
        decision = splits.shares(view.labels[rows[order]]) / splits.freedom * (len(rows) - 1)
        found = np.array([(splits.shares(line[rows[order]]) @ decision.T).max() for line in view.levels])
        effects = np.maximum(effects, 1 + _SLACK * (found - 1))
    return effects


class _Splits:
    """Nested partitions of a run of rows: into one, into its `groups`, which ascend, and so on down to single rows."""

    def __init__(self, groups: Indices, halving: bool) -> None:
        rows = len(groups)
        edges = [np.array([0, rows]), np.flatnonzero(np.diff(groups, prepend=-1, append=-1))]
        while len(edges[-1]) <= rows:
            edges.append(
                np.union1d(edges[-1], (edges[-1][:-1] + edges[-1][1:]) // 2) if halving else np.arange(rows + 1)
            )
        counts = np.array([len(one) - 1 for one in edges])
        self._firsts, self.freedom = counts.cumsum() - counts, np.maximum(np.diff(counts), 1)
        self._starts, self._stops = (np.concatenate([one[part] for one in edges]) for part in (np.s_[:-1], np.s_[1:]))

    def shares(self, levels: NDArray[np.integer]) -> Floats:
        """For each level and split, the share of the variance of the level's indicator."""
        running = np.zeros((int(levels.max()) + 1, len(levels) + 1))
        np.cumsum(levels == np.arange(len(running))[:, None], axis=1, out=running[:, 1:])
        squares = (running[:, self._stops] - running[:, self._starts]) ** 2 / (self._stops - self._starts)
        between = np.diff(np.add.reduceat(squares, self._firsts, axis=1), axis=1)
        return between / np.maximum(between.sum(axis=1, keepdims=True), 1e-9)
