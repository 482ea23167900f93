"""A table's rows on a cluster, and the granules that suit them."""

from functools import cached_property
from typing import Any

from reducta.backends.cluster.all_pairs import AllPairs
from reducta.backends.cluster.copies import CopiedGranules, copies_of
from reducta.backends.cluster.neighbourhoods import SpreadNeighbourhoods
from reducta.backends.cluster.partition import SpreadPartition
from reducta.backends.cluster.shard import row_bytes
from reducta.backends.cluster.spread import Spread
from reducta.backends.cluster.tasks import Cluster, Residents
from reducta.encoding import Encoded
from reducta.granules import Granules

_FEW_CELLS = 1 << 21  # one worker scores so many of an equivalence in less time than a message takes
_ROWS_WORTH_A_WORKER = 1024  # of a similarity
_ROOM_FOR_A_COPY = 10  # times its codes, for the indexes and tiles that a search builds


class OnWorkers:
    def __init__(self, spread: Spread) -> None:
        self.spread, self._pairs = spread, AllPairs(spread)

    @cached_property
    def _copies(self) -> Residents | None:
        """Copies of the whole table, where they serve better than its shards."""
        spread, outline = self.spread, self.spread.outline
        if outline.is_equivalence:
            return copies_of(spread, 1) if spread.rows * outline.width <= _FEW_CELLS else None
        if spread.rows * row_bytes(outline) * _ROOM_FOR_A_COPY > spread.cluster.memory_limit:
            return None
        return copies_of(spread, spread.rows // _ROWS_WORTH_A_WORKER)

    def granules(self, decided: bool) -> Granules:
        """The granules of no attributes."""
        if self._copies:
            return CopiedGranules(self._pairs, self._copies, decided)
        if self.spread.outline.is_equivalence:
            return SpreadPartition.of(self._pairs, decided)
        return SpreadNeighbourhoods(self._pairs, decided)


def send(engine: Any, encoded: Encoded) -> OnWorkers:
    return OnWorkers(Spread.of(Cluster(engine), encoded))
