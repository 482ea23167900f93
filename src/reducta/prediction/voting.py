"""Predict a row's class by the vote of the rows similar to it, or else of the nearest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Column, Encoded
from reducta.encoding.cuts import bin_codes
from reducta.encoding.encoded import NARROW_CODES, Measured
from reducta.errors import ReductaError
from reducta.granules.fuzzy import NearestNeighbours
from reducta.granules.neighbourhoods import class_counts
from reducta.granules.neighbourhoods.costs import Floats, ends_of, spread_of
from reducta.io import Source
from reducta.prediction.cells import interval_ends, numbers_of, recipe_of, source_with, spelling_matters, value_codes
from reducta.prediction.nearest import distinct_points, nearest_sums
from reducta.prediction.shares import Shares
from reducta.relations import Fuzzy
from reducta.table import Table

_WEIGHT_LEVELS = 32


class Vote:
    """The rows of a table under some attributes. Holds no reference to the table, so it pickles small."""

    def __init__(self, table: Table, attributes: Sequence[str]) -> None:
        indices, encoded = table.indices(attributes), table.encoded
        assert encoded.labels is not None
        self._columns = [table.conditions[index] for index in indices]
        self.columns = tuple(name for column in self._columns for name in column.sources)
        cells = [
            encoded.measured.get(at) or _unseen_before_missing(table.conditions[at], encoded.codes(at))
            for at in indices
        ]
        self._known = _encoded(self._columns, cells, encoded.rows, encoded.tolerate).relabel(
            encoded.labels, encoded.classes
        )
        self._recipe = recipe_of(table, self.columns)
        self._weights = np.ones(encoded.rows) if table.weights is None else table.weights / table.weights.mean()
        self._frequencies = np.bincount(encoded.labels, self._weights, encoded.classes) / encoded.rows
        self._voters, self._worth = _by_weight(self._known, self._weights)
        relation = table.options.numeric
        if relation.graded and table.weights is not None:
            raise ReductaError("Fuzzy-rough nearest neighbours cannot use weights. Leave them out, or use Radius.")
        self._fuzzy = NearestNeighbours(self._known, relation) if isinstance(relation, Fuzzy) else None
        # The distance between two numbers counts as a difference of values does when it is two standard deviations.
        self._units = [
            0.0 if column.kind == "nominal" else 2 * spread_of(np.add(*ends_of(self._known, at)) / 2) or 1.0
            for at, column in enumerate(self._columns)
        ]

    def shares(self, data: Any) -> Shares:
        """For each row, each class's share of the vote. The nearest rows break ties, and then the commoner class."""
        source = source_with(data, self.columns, self._recipe)
        cells: list[Any] = [self._read(source, at) for at in range(len(self._columns))]
        first = line_of = np.arange(len(source))
        if cells and not self._known.measured:  # measured rows seldom repeat
            first, line_of = distinct_points(np.array(cells))
            cells = [own[first] for own in cells]
        return Shares(self._shares(_encoded(self._columns, cells, len(first), self._known.tolerate)), line_of)

    def _shares(self, queries: Encoded) -> Floats:
        if self._fuzzy:
            scores = self._fuzzy.scores(queries).round(11) + 1e-12 * self._frequencies  # so that ties on paper are ties
            return scores / scores.sum(axis=1, keepdims=True)
        votes = class_counts(queries, self._voters).astype(np.float64)
        votes = votes if self._worth is None else (votes @ self._worth).round(9)
        open_rows = np.flatnonzero((votes == votes.max(axis=1, keepdims=True)).sum(axis=1) > 1)
        if len(open_rows):
            nearest = self._nearest(queries, open_rows)
            votes[open_rows] += (
                0.5 * self._weights[self._weights > 0].min() * nearest / nearest.sum(axis=1, keepdims=True)
            )
        votes += 1e-12 * self._frequencies * (votes > 0) * votes.max(axis=1, keepdims=True)
        return votes / votes.sum(axis=1, keepdims=True) if self._known.classes > 1 else np.ones_like(votes)

    def _read(self, source: Source, at: int) -> NDArray[Any] | Measured:
        column = self._columns[at]
        if column.kind == "nominal":
            return value_codes(source, column.name, column.values, by_spelling=spelling_matters(column.values))
        if column.kind == "binned":
            return _unseen_before_missing(
                column, bin_codes(numbers_of(source, column.name), np.array(column.cuts, float))
            )
        ends = interval_ends(source, column.sources) if column.kind == "interval" else [numbers_of(source, column.name)]
        return Measured(ends[0], ends[-1], self._known.measured[at].relation)

    def _nearest(self, queries: Encoded, rows: NDArray[np.intp]) -> Floats:
        """The weight of each class among the rows nearest to each of these."""
        known = self._known
        assert known.labels is not None
        ours, nominal = self._places(queries, rows)
        voters = np.flatnonzero(self._weights)
        theirs, _ = self._places(known, voters)
        sums = nearest_sums(ours, theirs, nominal, self._weights[voters, None], known.labels[voters].astype(np.int64))
        return np.pad(sums, ((0, 0), (0, known.classes - sums.shape[1])))

    def _places(self, encoded: Encoded, rows: NDArray[np.intp]) -> tuple[Floats, NDArray[np.bool_]]:
        """Coordinates, one line for each attribute and two for an interval, and which lines are nominal."""
        lines, nominal = [], []
        for at, (column, unit) in enumerate(zip(self._columns, self._units, strict=True)):
            ends = ends_of(encoded, at, rows)[: 1 + (column.kind == "interval")]
            lines += [end / (len(ends) * unit or 1) for end in ends]
            nominal += [column.kind == "nominal"] * len(ends)
        return np.array(lines).reshape(len(lines), len(rows)), np.array(nominal, np.bool_)


def _by_weight(known: Encoded, weights: Floats) -> tuple[Encoded, Floats | None]:
    """The rows, labelled by class and weight so that they can be counted; and what each label is worth to each class.

    Many different weights are rounded to a few levels, on a logarithmic scale.
    """
    assert known.labels is not None
    values, levels = np.unique(weights, return_inverse=True)
    if len(values) == 1:
        return known, None
    if len(values) > _WEIGHT_LEVELS + known.classes:
        levels = np.searchsorted(np.geomspace(values[values > 0][0], values[-1], _WEIGHT_LEVELS), weights, "right")
    kinds, kind_of = np.unique(levels * known.classes + known.labels, return_inverse=True)
    worth = np.zeros((len(kinds), known.classes))
    worth[np.arange(len(kinds)), kinds % known.classes] = np.bincount(kind_of, weights) / np.bincount(kind_of)
    return known.relabel(kind_of, len(kinds)), worth


def _unseen_before_missing(column: Column, codes: NDArray[Any]) -> NDArray[np.uint32]:
    """Move the code of a missing value up by one, as `value_codes` has it."""
    return codes.astype(np.uint32) + (codes == column.levels)


def _encoded(columns: Sequence[Column], cells: Sequence[NDArray[Any] | Measured], rows: int, tolerate: bool) -> Encoded:
    narrow, wide, measured = np.zeros((len(columns), rows), np.uint8), {}, {}
    sizes, has_missing = np.ones(len(columns), np.int64), np.zeros(len(columns), np.bool_)
    for at, (column, own) in enumerate(zip(columns, cells, strict=True)):
        if isinstance(own, Measured):
            measured[at], has_missing[at] = own, np.isnan(own.low).any()
            continue
        has_missing[at] = (own > column.levels).any()
        sizes[at] = column.levels + 1 + has_missing[at]
        if sizes[at] > NARROW_CODES:
            wide[at] = own.astype(np.uint32)
        else:
            narrow[at] = own
    return Encoded(narrow, np.arange(len(columns)), sizes, has_missing, None, 1, tolerate, wide, measured)
