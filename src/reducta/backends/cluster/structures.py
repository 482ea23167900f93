"""A table's rows on a cluster, and the granules that suit them."""

from typing import Any

from reducta.backends.cluster.all_pairs import AllPairs
from reducta.backends.cluster.gathered import Gathered
from reducta.backends.cluster.neighbourhoods import SpreadNeighbourhoods
from reducta.backends.cluster.partition import SpreadPartition
from reducta.backends.cluster.spread import Spread
from reducta.backends.cluster.tasks import Cluster
from reducta.encoding import Encoded
from reducta.granules import Granules

_FEW_CELLS = 1 << 21  # one worker scores so many in less time than a message takes


class OnWorkers:
    def __init__(self, spread: Spread) -> None:
        self.spread, self._pairs = spread, AllPairs(spread)

    def granules(self, decided: bool) -> Granules:
        """The granules of no attributes."""
        if not self.spread.outline.is_equivalence:
            return SpreadNeighbourhoods(self._pairs, decided)
        if self.spread.rows * self.spread.outline.width <= _FEW_CELLS:
            return Gathered.of(self._pairs, decided)
        return SpreadPartition.of(self._pairs, decided)


def send(engine: Any, encoded: Encoded) -> OnWorkers:
    return OnWorkers(Spread.of(Cluster(engine), encoded))
