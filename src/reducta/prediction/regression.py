"""Predict a number by the mean of the nearest rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.granules.neighbourhoods.costs import Floats, spread_of
from reducta.io import Source
from reducta.prediction.cells import interval_ends, numbers_of, recipe_of, source_with, spelling_matters, value_codes
from reducta.prediction.nearest import nearest_sums
from reducta.table import Table

_NEIGHBOURS_TRIED = (2, 4, 8, 16, 32, 64)
_ROWS_LEFT_OUT = 500
_QUANTILES = 100


class NearestMean:
    """k nearest neighbours for a numeric decision, with the k that best predicts rows left out one at a time."""

    def __init__(self, table: Table, attributes: Sequence[str]) -> None:
        assert table.targets is not None
        self._columns = [table.conditions[index] for index in table.indices(attributes)]
        self.columns = tuple(name for column in self._columns for name in column.sources)
        self._recipe, self._options = recipe_of(table, self.columns), table.options
        weights = np.ones(len(table)) if table.weights is None else table.weights / table.weights.mean()
        used = np.flatnonzero(weights)
        lines, self._nominal = self._lines(table.source)
        lines = lines[:, table.positions(used)]
        order = np.lexsort((weights[used], *lines, table.targets[used]))  # so that the order of rows cannot matter
        lines, weights, targets = lines[:, order], weights[used[order]], table.targets[used[order]]
        self._scales = [None if nominal else _Scale(line) for line, nominal in zip(lines, self._nominal, strict=True)]
        self._places, self._amounts = self._scaled(lines), np.stack((weights, weights * targets), axis=1)

        left_out = np.unique(np.linspace(0, len(targets) - 1, _ROWS_LEFT_OUT).astype(np.intp))
        queries, own = self._places[:, left_out], self._amounts[left_out]

        def loss(count: int) -> float:
            weight, moment = self._sums(queries, count, left_out).T
            return own[:, 0] @ (moment / weight - targets[left_out]) ** 2

        self.neighbours = min(_NEIGHBOURS_TRIED, key=loss) if len(targets) > 1 and len(lines) else 1

    def predict(self, data: Any) -> Floats:
        lines, _ = self._lines(source_with(data, self.columns, self._recipe))
        weight, moment = self._sums(self._scaled(lines), self.neighbours).T
        return moment / weight

    def _sums(self, queries: Floats, count: int, selves: NDArray[np.intp] | None = None) -> Floats:
        slots = np.zeros(len(self._amounts), np.int64)
        return nearest_sums(queries, self._places, self._nominal, self._amounts, slots, count, selves)

    def _lines(self, source: Source) -> tuple[Floats, NDArray[np.bool_]]:
        """One line of cells for each attribute and two for an interval, and which lines are nominal."""
        lines, nominal = [], []
        for column in self._columns:
            is_graded = all(type(value) in (int, float) for value in column.values)  # such as marks from 1 to 10
            if column.kind == "nominal" and (not is_graded or self._options.is_nominal(column.name)):
                codes = value_codes(source, column.name, column.values, by_spelling=spelling_matters(column.values))
                own = [np.where((codes > column.levels) & (self._options.missing == "tolerate"), np.nan, codes)]
                nominal.append(True)
            else:
                is_interval = column.kind == "interval"
                own = list(interval_ends(source, column.sources)) if is_interval else [numbers_of(source, column.name)]
                nominal += [False] * len(own)
            lines += own
        return np.array(lines, np.float64).reshape(len(lines), len(source)), np.array(nominal, np.bool_)

    def _scaled(self, lines: Floats) -> Floats:
        return np.array([one(line) if one else line for one, line in zip(self._scales, lines, strict=True)]).reshape(
            lines.shape
        )


class _Scale:
    """Half by value and half by rank, so that a long tail does not crowd the other values together."""

    def __init__(self, numbers: Floats) -> None:
        finite = numbers[np.isfinite(numbers)] if np.isfinite(numbers).any() else np.zeros(1)
        self._knots, knot_of = np.unique(np.quantile(finite, np.linspace(0, 1, _QUANTILES)), return_inverse=True)
        ranks = np.bincount(knot_of, np.linspace(0, 1, _QUANTILES)) / np.bincount(knot_of)
        rank_spread = np.interp(finite, self._knots, ranks).std()
        self._places = (self._knots - self._knots[0]) / (4 * spread_of(finite) or 1) + ranks / (4 * rank_spread or 1)

    def __call__(self, numbers: Floats) -> Floats:
        return np.where(np.isnan(numbers), np.nan, np.interp(numbers, self._knots, self._places))
