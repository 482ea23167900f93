"""The index that makes a change cost the same however many rows there are."""

import math

import numpy as np
from numpy.typing import NDArray

from reducta.granules.layout import Indices
from reducta.runtime.progress import report
from reducta.scales.hierarchy import Hierarchy, Level
from reducta.scales.kinds import KINDS
from reducta.scales.tallies import COUNT, TALLY, Numbering, Tallies, carry_granules, count_rows, granules_holding

_LEAST_SPARE = 1024
_CELLS_PER_CALL = 1 << 22


class Index:
    """Emptied granules are never freed. A change that finds no room returns False, and the index must be built again.

    The room grows with the rows, so building again adds a constant to the average cost of a change.
    """

    def __init__(self, hierarchies: list[Hierarchy], codes: Indices, labels: NDArray[np.int32]) -> None:
        self._hierarchies = hierarchies
        rows, length, depth = len(labels), len(hierarchies) + 1, max(map(len, hierarchies))
        self._step = max(_CELLS_PER_CALL // (length * depth), 1)
        self._lists: dict[tuple[int, int], tuple[Indices, Indices]] = {}
        spare = _LEAST_SPARE + rows // 2
        self._tallies = Tallies(
            finest=Numbering.with_room(self._most_granules(0, rows) + spare, length),
            first_cell=np.zeros(rows + spare + 1, np.uint32),
            cells=np.zeros((rows + spare + 1, 3), np.int32),
            signatures=Numbering.with_room(0, 3),
            coarser=Numbering.with_room(0, length),
            sums=np.zeros((1, TALLY), np.int64),
            mixed=np.zeros((depth, len(KINDS)), np.int64),
            parents=np.zeros(0, np.uint32),
            offsets=np.full((depth, len(hierarchies)), -1),
        )
        self._lay_out_parents()
        report("Indexing the rows for changes")
        self.count(codes, labels, 0, rows, 1, climb=False)
        granules, cells = int(self._tallies.finest.used[0]), int(self._tallies.cells[0, COUNT])
        room = sum(self._most_granules(level, granules) + spare for level in range(1, depth))
        self._tallies = self._tallies._replace(
            # A granule of c > 1 cells has three chains of at most c links, and c ≤ 2(c - 1).
            signatures=Numbering.with_room(6 * (cells - granules) + spare, 3),
            coarser=Numbering.with_room(room, length),
            sums=np.zeros((room + 1, TALLY), np.int64),
        )
        # A level at a time, so that each is made from the fewest granules.
        first, last = 0, granules
        for level in range(depth - 1):
            before = int(self._tallies.coarser.used[0])
            self._carry(np.arange(first + 1, last + 1, dtype=np.uint32), level, 1, level + 2)
            first, last = before, int(self._tallies.coarser.used[0])

    def _most_granules(self, level: int, finer_granules: int) -> int:
        return min(
            finer_granules, math.prod(len(one.levels[min(level, len(one) - 1)].values) for one in self._hierarchies)
        )

    def consistent_levels(self, kind: int) -> int:
        # A granule that is mixed makes every granule above it mixed too.
        return self._tallies.mixed[:, kind].tolist().count(0)

    def count(
        self, codes: Indices, labels: NDArray[np.int32], start: int, stop: int, sign: int, climb: bool = True
    ) -> bool:
        """Count a run of rows in (`sign` 1) or out (-1)."""
        for first in range(start, stop, self._step):
            if not count_rows(self._tallies, codes, labels, first, min(first + self._step, stop), sign, climb):
                return False
        return True

    def _carry(self, granules: Indices, level: int, sign: int, stop: int) -> bool:
        runs = (granules[first : first + self._step] for first in range(0, len(granules), self._step))
        return all(carry_granules(self._tallies, run, level, sign, stop) for run in runs)

    def regroup(self, attribute: int, level: int, code: int, parent: int) -> bool:
        """Move the granules of a level that have one code, whole, to where that code's new parent puts them."""
        numbering = self._tallies.coarser if level else self._tallies.finest
        codes = len(self._hierarchies[attribute].levels[level].values)
        lists = self._lists.get((attribute, level))
        if lists is None or len(lists[0]) < codes:
            lists = np.zeros(2 * codes, np.uint32), np.zeros(len(numbering.keys), np.uint32)
            self._lists[attribute, level] = lists
        granules = granules_holding(numbering, level, attribute, code, *lists)
        self._carry(granules, level, -1, len(self._tallies.mixed))
        self._tallies.parents[self._tallies.offsets[level, attribute] + code] = parent
        return self._carry(granules, level, 1, len(self._tallies.mixed))

    def learn_values(self, attribute: int) -> None:
        """Catch up with the values that an attribute has gained."""
        for at, level in enumerate(self._hierarchies[attribute].levels[:-1]):
            known, room = self._known[level]
            if len(level.parents) > room:
                self._lay_out_parents()
            elif len(level.parents) > known:
                offset = self._tallies.offsets[at, attribute]
                self._tallies.parents[offset + known : offset + len(level.parents)] = level.parents[known:]
                self._known[level] = len(level.parents), room

    def _lay_out_parents(self) -> None:
        """All levels' parents in one array, each followed by as much room again."""
        self._known: dict[Level, tuple[int, int]] = {}
        parents: list[int] = []
        for attribute, hierarchy in enumerate(self._hierarchies):
            for at, level in enumerate(hierarchy.levels[:-1]):
                self._tallies.offsets[at, attribute] = len(parents)
                self._known[level] = len(level.parents), 2 * len(level.parents)
                parents += 2 * level.parents
        self._tallies = self._tallies._replace(parents=np.array(parents, np.uint32))
