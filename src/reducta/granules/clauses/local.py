"""One row's own clauses: its line of the discernibility matrix."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules import granules_of
from reducta.granules.clauses.absorption import absorb
from reducta.granules.clauses.pairs import costs_add_up
from reducta.granules.clauses.sets import Sets, no_sets
from reducta.granules.clauses.sources import ClauseSource, PairClauses
from reducta.measures import GRANULARITY

_CELLS_AT_ONCE = 1 << 22
_MISSED_AT_ONCE = 64


class RowClauses(ClauseSource):
    """For each row of another decision that all attributes tell from `row`, the attributes that do it."""

    def __init__(self, encoded: Encoded, row: int) -> None:
        self.width, self._row, self._root = encoded.width, row, granules_of(encoded)
        self._pairs, self._additive = PairClauses(encoded, self._root, GRANULARITY), costs_add_up(encoded)
        self._rivals = (
            np.ones(encoded.rows, np.bool_) if encoded.labels is None else encoded.labels != encoded.labels[row]
        )
        self._rivals[self._root.refine(range(self.width)).similar(row)] = False

    @property
    def seconds(self) -> float:
        return math.inf if self._additive else 0.0  # where costs add up, a pair has many clauses

    def all(self) -> Sets:
        return self._against(np.flatnonzero(self._rivals))

    def missed_by(self, attributes: Sequence[int]) -> Sets:
        similar = self._root.refine(attributes).similar(self._row)
        return self._against(similar[self._rivals[similar]], attributes)[:_MISSED_AT_ONCE]

    def _against(self, others: NDArray[np.intp], similar_under: Sequence[int] = ()) -> Sets:
        step = _CELLS_AT_ONCE // (self.width + 1) + 1
        parts = (others[first : first + step] for first in range(0, len(others), step))
        clauses = [self._pairs.of_pairs(np.full(len(part), self._row), part, similar_under) for part in parts]
        return absorb(np.concatenate([no_sets(self.width), *clauses]))
