"""Count the neighbours of rows under one set of attributes, looking only at the boundary region of its subsets."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reducta.granules.neighbourhoods import search
from reducta.granules.neighbourhoods.bitmap_counts import Tallies, count_by_bitmaps
from reducta.granules.neighbourhoods.cache import TableCache
from reducta.granules.neighbourhoods.patterns import Patterns
from reducta.granules.neighbourhoods.search import Counts, Flags
from reducta.granules.neighbourhoods.shapes import Rows
from reducta.granules.neighbourhoods.tiles import Budgets, Tiles, lay_out

_FEWEST_ROWS_FOR_PATTERNS = 2048
_SAMPLED_ROWS = 128
_FEW_ATTRIBUTES = 32


class Tally(NamedTuple):
    """For each row of the boundary region: its conflicts, and its neighbours of its own label, or 1 if not counted."""

    rows: Rows
    conflicts: Counts
    own: Counts


class NeighbourCounter:
    def __init__(self, cache: TableCache, budgets: Budgets) -> None:
        self.cache, self.budgets, self.encoded = cache, budgets, cache.encoded
        self.rows, self.decided = cache.encoded.rows, cache.encoded.labels is not None
        self._tallies: dict[bool, Tally] = {}

    def size_up(self, with_own: bool) -> tuple[Tiles | None, Rows, int]:
        """Tiles if they had to be made, rows that include the boundary region, and about how many pairs those have."""
        rows, exact = self.suspects()
        if self.patterns or len(rows) == 0:
            rows, conflicts, own = self.tally(True)
            return None, rows, int(conflicts.sum() + with_own * own.sum())
        tiles = self.lay_out(self.neighbours(rows, with_own))
        if len(rows) <= 4 * _SAMPLED_ROWS:
            return tiles, rows, len(rows) * tiles.rows.size // 4
        step = len(rows) // _SAMPLED_ROWS
        task = search.COUNT_ALL if with_own else search.COUNT_CONFLICTS
        conflicts, own = search.count(tiles, self.flags(rows[::step]), tiles, task)[:, rows[::step]] * step
        if with_own and not exact and own[conflicts == 0].sum() > 64 * len(rows):  # too many to list for nothing
            rows = self._find_boundary(tiles, rows)
        return tiles, rows, int(conflicts.sum() + with_own * own[conflicts > 0].sum())

    def flags(self, rows: Rows) -> Flags:
        flags = np.zeros(self.rows, np.bool_)
        flags[rows] = True
        return flags

    def suspects(self) -> tuple[Rows, bool]:
        """Rows that are known to include the boundary region, and whether they are exactly that."""
        subset, rows = self.cache.boundary.largest_within(self.budgets[0]) or (None, self.cache.asked_rows)
        return rows, len(rows) == 0 or (subset,) == self.budgets

    def remember_boundary(self, conflicted: Flags) -> Rows:
        asked = self.cache.asked
        rows = (np.flatnonzero(conflicted[asked.start : asked.stop]) + asked.start).astype(np.uint32)
        if len(self.budgets) == 1:
            self.cache.boundary.put(self.budgets[0], rows)
        return rows

    def lay_out(self, rows: Rows) -> Tiles:
        cache = self.cache
        return lay_out(cache.shapes, self.budgets, rows, cache.labels, self.encoded.classes * self.decided)

    def neighbours(self, boundary: Rows, with_own: bool) -> Rows:
        """Rows that include the boundary region and all that count for it."""
        if not with_own and len(self.cache.asked) == self.rows:
            return boundary  # a row's conflicts are in the boundary themselves
        return (self.cache.neighbours.largest_within(self.budgets[0]) or (None, self.cache.all_rows))[1]

    def _count(self, task: int, enough: float = math.inf) -> Counts:
        """See `search.count`."""
        self._try_fewer_attributes()
        rows, exact = self.suspects()
        if len(rows) == 0:
            return np.zeros((2, self.rows), np.int64)
        if self.indexed:
            return (self._in_bitmaps if task == search.COUNT_ALL else self._count_in_bitmaps(task, enough))[0]
        tiles = self.lay_out(self.neighbours(rows, task == search.COUNT_ALL))
        if task == search.COUNT_ALL and not exact:
            rows = self._find_boundary(tiles, rows)
        return search.count(tiles, self.flags(rows), tiles, task, enough)

    def _try_fewer_attributes(self) -> None:
        """Of very many attributes a few often leave no conflict, and then the rest need not even be prepared."""
        attributes = self.budgets[0]
        if len(attributes) >= 4 * _FEW_ATTRIBUTES and len(self.suspects()[0]) == len(self.cache.asked):
            few = frozenset(sorted(attributes)[:: min(len(attributes) // _FEW_ATTRIBUTES, 16)])
            NeighbourCounter(self.cache, (few,)).boundary()

    def _count_in_bitmaps(self, task: int, enough: float = math.inf) -> tuple[Counts, Tallies]:
        rows = self.suspects()[0]
        indexes = self.cache.indexer.indexes(self.budgets[0], self.neighbours(rows, task == search.COUNT_ALL), rows)
        return count_by_bitmaps(self.encoded, indexes, task, enough)

    @cached_property
    def _in_bitmaps(self) -> tuple[Counts, Tallies]:
        return self._count_in_bitmaps(search.COUNT_ALL)

    @cached_property
    def indexed(self) -> bool:
        """Whether bitmaps can hold all the attributes. Then they are quicker than tiles."""
        return len(self.budgets) == 1 and self.cache.indexer.takes_all(self.budgets[0])

    def _find_boundary(self, tiles: Tiles, rows: Rows) -> Rows:
        return self.remember_boundary(search.count(tiles, self.flags(rows), tiles, search.ANY_CONFLICT)[0] > 0)

    def boundary(self) -> Rows:
        """The rows that have a conflict."""
        rows, exact = self.suspects()
        if exact:
            return rows
        if self.patterns:
            return self.tally(True).rows
        return self.remember_boundary(self._count(search.ANY_CONFLICT)[0] > 0)

    def tally(self, with_own: bool, enough: float = math.inf) -> Tally:
        """Incomplete, and not remembered, if its conflicts add up to more than `enough`."""
        if tally := self._tallies.get(True) or self._tallies.get(with_own):
            return tally
        if self.patterns:
            counts, with_own = self.patterns.counts(), True
        else:
            counts = self._count(search.COUNT_ALL if with_own else search.COUNT_CONFLICTS, enough)
            if enough < math.inf and counts[0].sum() > enough:
                return Tally(self.cache.all_rows, counts[0], counts[1])
        rows = self.remember_boundary(counts[0] > 0)
        own = counts[1][rows] if with_own else np.ones(len(rows), np.int64)
        self._tallies[with_own] = Tally(rows, counts[0][rows], own)
        return self._tallies[with_own]

    @cached_property
    def patterns(self) -> Patterns | None:
        """None where they would be too many, or an attribute is not coded."""
        cache, attributes = self.cache, self.budgets[0]
        if (
            self.rows < _FEWEST_ROWS_FOR_PATTERNS
            or any(attribute in self.encoded.measured for budget in self.budgets for attribute in budget)
            or 8 * len(self.suspects()[0]) < len(cache.asked)
        ):
            return None
        subset, patterns = cache.patterns.largest_within(attributes) or (frozenset(), Patterns.of(self.encoded))
        if patterns and subset != attributes:
            patterns = patterns.refine(sorted(attributes - subset))
            cache.patterns.put(attributes, patterns)
        return patterns

    def classes(self, rows: Rows) -> Counts:
        """How many decisions are in the neighbourhood of each of these boundary rows."""
        if self.patterns:
            return self.patterns.classes()[rows]
        if self.indexed:
            return np.count_nonzero(self._in_bitmaps[1][rows], axis=1)
        classes = np.zeros(len(rows), np.int64)
        for label in np.unique(self.cache.labels[self.neighbours(self.boundary(), False)]).tolist():
            classes += self.upper(label)[rows]
        return classes

    @cached_property
    def _boundary_tiles(self) -> Tiles | None:
        rows = self.boundary()
        return self.lay_out(rows) if len(rows) else None

    def _members(self, label: int) -> Rows:
        """The rows of a decision that may be in conflict with an asked row."""
        rows = self.neighbours(self.boundary(), False)
        return rows[self.cache.labels[rows] == label]

    def upper(self, label: int) -> Flags:
        if self.patterns:
            return self.patterns.upper(label)
        possible = self.cache.labels == label
        if self.encoded.classes == 2:
            return possible | self.flags(self.boundary())
        if self.indexed:
            return possible | (self._in_bitmaps[1][:, label] > 0)
        tiles = self._boundary_tiles
        if tiles and len(members := self._members(label)):
            possible |= search.count(tiles, ~possible, self.lay_out(members), search.ANY_CONFLICT)[0] > 0
        return possible

    def members(self, label: int) -> Counts:
        """How many rows of a decision are similar to each row. Right only for the boundary rows."""
        if self.patterns:
            return self.patterns.members(label)
        if self.indexed:
            return self._in_bitmaps[1][:, label].astype(np.int64)
        (rows, _, own), is_member = self.tally(True), self.cache.labels == label
        counts, tiles = np.zeros(self.rows, np.int64), self._boundary_tiles
        if tiles and len(members := self._members(label)):
            counts = search.count(tiles, ~is_member, self.lay_out(members), search.COUNT_CONFLICTS)[0]
        counts[rows[is_member[rows]]] = own[is_member[rows]]
        return counts
