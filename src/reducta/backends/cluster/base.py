"""What all granules on a cluster share."""

from reducta.backends.cluster.all_pairs import AllPairs
from reducta.backends.cluster.clauses import SpreadClauses
from reducta.granules import Granules
from reducta.granules.clauses import ClauseSource, costs_add_up
from reducta.measures import Measure


class SpreadGranules(Granules):
    def __init__(self, pairs: AllPairs, decided: bool, attributes: tuple[int, ...]) -> None:
        self._pairs, self._spread, self._outline = pairs, pairs.spread, pairs.spread.outline
        self.attributes, self.decided, self.is_equivalence = attributes, decided, self._outline.is_equivalence
        self.rows, self.width = self._spread.rows, self._outline.width
        self._classes = self._outline.classes if decided else 1

    def clause_source(self, measure: Measure) -> ClauseSource | None:
        return None if costs_add_up(self._outline) else SpreadClauses(self._pairs, self, measure)
