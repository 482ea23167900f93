"""Count the neighbours of rows under one set of attributes, looking only at rows that its subsets left unsettled."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reducta.granules.neighbourhoods import search
from reducta.granules.neighbourhoods.memory import Memory, Recent
from reducta.granules.neighbourhoods.patterns import Patterns
from reducta.granules.neighbourhoods.search import Counts, Flags
from reducta.granules.neighbourhoods.shapes import Rows
from reducta.granules.neighbourhoods.tiles import Budgets, Tiles, lay_out

_FEWEST_ROWS_FOR_PATTERNS = 2048
_SAMPLED_ROWS = 128


class Tally(NamedTuple):
    """For each unsettled row: its conflicts, and its similar rows of its own label if those were counted, else 1."""

    rows: Rows
    conflicts: Counts
    own: Counts


class Census:
    def __init__(self, memory: Memory, budgets: Budgets) -> None:
        self.memory, self.budgets, self.encoded = memory, budgets, memory.encoded
        self.rows, self.decided = memory.encoded.rows, memory.encoded.labels is not None
        self._tallies: dict[bool, Tally] = {}

    def size_up(self, with_own: bool) -> tuple[Tiles | None, Rows, int]:
        """Tiles if they had to be made, rows that include the unsettled ones, and about how many pairs those have."""
        rows, exact = self._narrowed(self.memory.unsettled)
        if self.patterns or len(rows) == 0:
            rows, conflicts, own = self.tally(True)
            return None, rows, int(conflicts.sum() + with_own * own.sum())
        tiles = self.lay_out(self.company(rows, with_own))
        if len(rows) <= 4 * _SAMPLED_ROWS:
            return tiles, rows, len(rows) * tiles.rows.size // 4
        step = len(rows) // _SAMPLED_ROWS
        task = search.COUNT_ALL if with_own else search.COUNT_CONFLICTS
        conflicts, own = search.count(tiles, self.flags(rows[::step]), tiles, task)[:, rows[::step]] * step
        if with_own and not exact and own[conflicts == 0].sum() > 64 * len(rows):  # too many to list for nothing
            rows = self._find_unsettled(tiles, rows)
        return tiles, rows, int(conflicts.sum() + with_own * own[conflicts > 0].sum())

    def flags(self, rows: Rows) -> Flags:
        flags = np.zeros(self.rows, np.bool_)
        flags[rows] = True
        return flags

    def _narrowed(self, known: Recent[Rows]) -> tuple[Rows, bool]:
        """The rows that are known to hold all of a kind, and whether they are exactly those."""
        subset, rows = known.largest_within(self.budgets[0]) or (None, self.memory.all_rows)
        return rows, len(rows) == 0 or (subset,) == self.budgets

    def settle(self, unsettled: Flags) -> Rows:
        """Remember exactly which rows are unsettled."""
        rows = np.flatnonzero(unsettled).astype(np.uint32)
        if len(self.budgets) == 1:
            self.memory.unsettled.put(self.budgets[0], rows)
        return rows

    def lay_out(self, rows: Rows) -> Tiles:
        memory = self.memory
        return lay_out(memory.shapes, self.budgets, rows, memory.labels, self.encoded.classes * self.decided)

    def company(self, unsettled: Rows, with_own: bool) -> Rows:
        """Rows that include all that count for the unsettled ones. A row's conflicts are unsettled themselves."""
        return self._narrowed(self.memory.company)[0] if with_own else unsettled

    def _survey(self, with_own: bool) -> tuple[Tiles | None, Rows]:
        """The unsettled rows, and tiles that hold them and all the rows that count for them."""
        rows, exact = self._narrowed(self.memory.unsettled)
        if len(rows) == 0:
            return None, rows
        tiles = self.lay_out(self.company(rows, with_own))
        return tiles, rows if exact else self._find_unsettled(tiles, rows)

    def _find_unsettled(self, tiles: Tiles, rows: Rows) -> Rows:
        return self.settle(search.count(tiles, self.flags(rows), tiles, search.ANY_CONFLICT)[0] > 0)

    def unsettled(self) -> Rows:
        """The rows that have a conflict."""
        rows, exact = self._narrowed(self.memory.unsettled)
        return rows if exact else self.tally(True).rows if self.patterns else self._survey(False)[1]

    def tally(self, with_own: bool, enough: float = math.inf) -> Tally:
        """Incomplete, and not remembered, if its conflicts add up to more than `enough`."""
        if tally := self._tallies.get(True) or self._tallies.get(with_own):
            return tally
        rows = self._narrowed(self.memory.unsettled)[0]
        if self.patterns:
            counts, with_own = self.patterns.counts(), True
        else:
            tiles, rows = self._survey(True) if with_own or len(rows) == 0 else (self.lay_out(rows), rows)
            task = search.COUNT_ALL if with_own else search.COUNT_CONFLICTS
            counts = search.count(tiles, self.flags(rows), tiles, task, enough) if tiles else np.zeros((2, 0), int)
            if enough < math.inf and counts[0].sum() > enough:
                return Tally(rows, counts[0], counts[1])
        rows = self.settle(counts[0] > 0)
        own = counts[1][rows] if with_own else np.ones(len(rows), np.int64)
        self._tallies[with_own] = Tally(rows, counts[0][rows], own)
        return self._tallies[with_own]

    @cached_property
    def patterns(self) -> Patterns | None:
        """None where tiles are quicker or must be used."""
        memory, attributes = self.memory, self.budgets[0]
        if (
            self.rows < _FEWEST_ROWS_FOR_PATTERNS
            or any(attribute in self.encoded.measured for budget in self.budgets for attribute in budget)
            or 8 * len(self._narrowed(memory.unsettled)[0]) < self.rows
        ):
            return None
        subset, patterns = memory.patterns.largest_within(attributes) or (frozenset(), Patterns.of(self.encoded))
        if patterns and subset != attributes:
            patterns = patterns.refine(sorted(attributes - subset))
            memory.patterns.put(attributes, patterns)
        return patterns

    def classes(self, rows: Rows) -> Counts:
        """How many decisions are in the neighbourhood of each of these unsettled rows."""
        if self.patterns:
            return self.patterns.classes()[rows]
        classes = np.zeros(len(rows), np.int64)
        for label in np.unique(self.memory.labels[rows]).tolist():
            classes += self.upper(label)[rows]
        return classes

    @cached_property
    def _boundary_tiles(self) -> tuple[Rows, Tiles | None]:
        rows = self.unsettled()
        return rows, self.lay_out(rows) if len(rows) else None

    def upper(self, label: int) -> Flags:
        if self.patterns:
            return self.patterns.upper(label)
        possible = self.memory.labels == label
        if self.encoded.classes == 2:
            return possible | self.flags(self.unsettled())
        rows, tiles = self._boundary_tiles
        if tiles and len(members := rows[possible[rows]]):
            possible |= search.count(tiles, ~possible, self.lay_out(members), search.ANY_CONFLICT)[0] > 0
        return possible

    def members(self, label: int) -> Counts:
        """How many rows of a decision are similar to each row. Right only for the unsettled rows."""
        if self.patterns:
            return self.patterns.members(label)
        (rows, _, own), is_member = self.tally(True), self.memory.labels == label
        counts, tiles = np.zeros(self.rows, np.int64), self._boundary_tiles[1]
        if tiles and len(members := rows[is_member[rows]]):
            counts = search.count(tiles, ~is_member, self.lay_out(members), search.COUNT_CONFLICTS)[0]
        counts[rows[is_member[rows]]] = own[is_member[rows]]
        return counts
