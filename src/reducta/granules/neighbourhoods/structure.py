"""Granules for a similarity: each row has its own neighbourhood, which is counted but never stored."""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.base import Granules, Pair
from reducta.granules.neighbourhoods import search
from reducta.granules.neighbourhoods.costs import keep_similar
from reducta.granules.neighbourhoods.memory import Memory, Recent
from reducta.granules.neighbourhoods.ordering import TILE
from reducta.granules.neighbourhoods.patterns import Patterns
from reducta.granules.neighbourhoods.planning import ALONE, PATTERNS, PREFIXES, TOGETHER, Job, plan_scoring
from reducta.granules.neighbourhoods.prefixes import score_by_prefixes
from reducta.granules.neighbourhoods.search import Counts, Flags
from reducta.granules.neighbourhoods.shapes import Rows
from reducta.granules.neighbourhoods.tiles import Budgets, Tiles, lay_out
from reducta.measures import ENTROPY, GRANULARITY, PLAIN_GRANULARITY, POSITIVE, UPPER, Formula, Measure, row_loss
from reducta.runtime.jit import kernel
from reducta.runtime.threads import parallel_map

_FEWEST_ROWS_FOR_PATTERNS = 2048
_SAMPLED_ROWS = 128


class _Tally(NamedTuple):
    """For each unsettled row: its conflicts, and its similar rows of its own label if those were counted, else 1."""

    rows: Rows
    conflicts: Counts
    own: Counts


class _Needs(NamedTuple):
    own: bool
    classes: bool


@cache
def _needs(measure: Measure) -> _Needs:
    """What a measure looks at besides a row's conflicts, found by varying it."""
    formula = measure.formula(100)
    plain, more_own, more_classes = (row_loss(formula, *counts) for counts in ((8, 3, 2), (13, 8, 2), (8, 3, 3)))
    return _Needs(more_own != plain, more_classes != plain)


@kernel
def _total(formula: Formula, conflicts: Counts, own: Counts, classes: Counts) -> int:
    total = 0
    for at in range(len(conflicts)):
        total += row_loss(formula, conflicts[at] + own[at], own[at], classes[at])
    return total


class Neighbourhoods(Granules):
    """Refining is free: nothing is counted until a question is asked."""

    is_equivalence = False

    def __init__(self, memory: Memory, attributes: tuple[int, ...], budgets: Budgets) -> None:
        self._memory, self.attributes, self._budgets = memory, attributes, budgets
        self.encoded = encoded = memory.encoded
        self.rows, self.width, self.decided = encoded.rows, encoded.width, encoded.labels is not None
        self._tallies: dict[bool, _Tally] = {}

    @classmethod
    def of(cls, encoded: Encoded) -> "Neighbourhoods":
        """Under no attributes, where all rows are similar."""
        return cls(Memory(encoded), (), (frozenset(),))

    def _with(self, attributes: Sequence[int], budgets: Budgets) -> "Neighbourhoods":
        return Neighbourhoods(self._memory, tuple(dict.fromkeys((*self.attributes, *attributes))), budgets)

    def refine(self, attributes: Sequence[int]) -> "Neighbourhoods":
        return self._with(attributes, (self._budgets[0].union(attributes), *self._budgets[1:]))

    def intersect(self, attributes: Sequence[int]) -> "Neighbourhoods":
        if self._memory.shapes.has_ball[list(attributes)].any():
            return self._with(attributes, (*self._budgets, frozenset(attributes)))
        return self.refine(attributes)

    def full(self) -> "Neighbourhoods":
        return Neighbourhoods(self._memory, tuple(range(self.width)), (frozenset(range(self.width)),))

    def total(self, measure: Measure) -> int:
        total = self._known_total(measure)
        if total is None:
            total = len(self._unsettled()) if measure is POSITIVE else self._count_total(measure)
            self._memory.totals(self._budgets, measure)[None] = total
        return total

    def _known_total(self, measure: Measure) -> int | None:
        total = self._memory.totals(self._budgets, measure).get(None)
        if total is None and self.attributes and len(self._budgets) == 1:
            last = self.attributes[-1]
            return self._memory.totals((self._budgets[0] - {last},), measure).get(last)
        return total

    def _count_total(self, measure: Measure) -> int:
        needs = self._needs(measure)
        rows, conflicts, own = self._tally(needs.own)
        classes = self._classes(rows) if needs.classes else np.full(len(rows), 2)
        if self.decided:
            self._memory.totals(self._budgets, GRANULARITY)[None] = int(conflicts.sum())
        return _total(measure.formula(self.rows), conflicts, own, classes)

    def _needs(self, measure: Measure) -> _Needs:
        own, classes = _needs(measure)
        return _Needs(own and self.decided, classes and self.decided and self.encoded.classes > 2)

    def within(self, measure: Measure, bound: int) -> bool:
        if self._known_total(measure) is None:
            if bound == 0 and measure in (ENTROPY, GRANULARITY, PLAIN_GRANULARITY, UPPER):
                return len(self._unsettled()) == 0
            if measure in (GRANULARITY, PLAIN_GRANULARITY):
                # Going on past the bound is cheap while conflicts are few, and shows the supersets where to look.
                enough = max(bound, 16 * self.rows)
                if self._tally(False, enough).conflicts.sum() > enough:
                    return False
        return self.total(measure) <= bound

    def totals(self, candidates: Sequence[int], measure: Measure) -> Counts:
        known = self._memory.totals(self._budgets, measure)
        if new := [candidate for candidate in candidates if candidate not in known]:
            self._score(np.array(new, np.intp), measure, known)
        return np.array([known[candidate] for candidate in candidates], np.int64)

    def _score(self, attributes: NDArray[np.intp], measure: Measure, known: dict[int | None, int]) -> None:
        memory, needs, formula = self._memory, self._needs(measure), measure.formula(self.rows)
        lines = self.encoded.classes if needs.classes else 2
        tiles, rows, pairs = self._size_up(needs.own)
        if len(rows) == 0:
            known |= dict.fromkeys(attributes.tolist(), 0)
            return
        company = (
            self._company(rows, needs.own) if tiles is None else tiles.rows[np.arange(TILE) < tiles.sizes[:, None]]
        )
        job = Job(self.attributes, self._patterns, len(rows), len(company), pairs, lines, measure is POSITIVE)
        ways, work = plan_scoring(memory, job, attributes)
        if len(self._budgets) > 1:
            ways[:] = ALONE

        def record(scored: NDArray[np.intp], totals: Counts) -> None:
            known.update(zip(scored.tolist(), totals[0].tolist(), strict=True))
            if self.decided:  # the default search ranks by entropy, then asks for this
                memory.totals(self._budgets, GRANULARITY).update(zip(scored.tolist(), totals[1].tolist(), strict=True))

        if self._patterns and len(some := attributes[ways == PATTERNS]):
            record(some, self._patterns.score(some, formula))
        if len(some := attributes[ways == PREFIXES]):
            record(some, score_by_prefixes(memory.shapes, list(self.attributes), some.tolist(), rows, company, formula))
        if len(some := attributes[ways == TOGETHER]):
            tiles, task = tiles or self._lay_out(company), search.LIST_ALL if needs.own else search.LIST_CONFLICTS
            scores = memory.candidates.score(some, tiles, self._flags(rows), task, lines, formula, work)
            record(some, scores.totals)
            self._settle(scores.unsettled)
            if needs.own:
                memory.company.put(self._budgets[0], np.flatnonzero(scores.company).astype(np.uint32))
        alone = attributes[ways == ALONE].tolist()
        known.update(zip(alone, parallel_map(lambda one: self.refine([one]).total(measure), alone), strict=True))

    def _size_up(self, with_own: bool) -> tuple[Tiles | None, Rows, int]:
        """Tiles if they had to be made, rows that include the unsettled ones, and about how many pairs those have."""
        rows, exact = self._narrowed(self._memory.unsettled)
        if self._patterns or len(rows) == 0:
            rows, conflicts, own = self._tally(True)
            return None, rows, int(conflicts.sum() + with_own * own.sum())
        tiles = self._lay_out(self._company(rows, with_own))
        if len(rows) <= 4 * _SAMPLED_ROWS:
            return tiles, rows, len(rows) * tiles.rows.size // 4
        step = len(rows) // _SAMPLED_ROWS
        task = search.COUNT_ALL if with_own else search.COUNT_CONFLICTS
        conflicts, own = search.count(tiles, self._flags(rows[::step]), tiles, task)[:, rows[::step]] * step
        if with_own and not exact and own[conflicts == 0].sum() > 64 * len(rows):  # too many to list for nothing
            rows = self._find_unsettled(tiles, rows)
        return tiles, rows, int(conflicts.sum() + with_own * own[conflicts > 0].sum())

    def _flags(self, rows: Rows) -> Flags:
        flags = np.zeros(self.rows, np.bool_)
        flags[rows] = True
        return flags

    def _narrowed(self, known: Recent[Rows]) -> tuple[Rows, bool]:
        """The rows that are known to hold all of a kind, and whether they are exactly those."""
        subset, rows = known.largest_within(self._budgets[0]) or (None, self._memory.all_rows)
        return rows, len(rows) == 0 or (subset,) == self._budgets

    def _settle(self, unsettled: Flags) -> Rows:
        rows = np.flatnonzero(unsettled).astype(np.uint32)
        if len(self._budgets) == 1:
            self._memory.unsettled.put(self._budgets[0], rows)
        return rows

    def _lay_out(self, rows: Rows) -> Tiles:
        memory = self._memory
        return lay_out(memory.shapes, self._budgets, rows, memory.labels, self.encoded.classes * self.decided)

    def _company(self, unsettled: Rows, with_own: bool) -> Rows:
        """Rows that include all that count for the unsettled ones. A row's conflicts are unsettled themselves."""
        return self._narrowed(self._memory.company)[0] if with_own else unsettled

    def _survey(self, with_own: bool) -> tuple[Tiles | None, Rows]:
        """The unsettled rows, and tiles that hold them and all the rows that count for them."""
        rows, exact = self._narrowed(self._memory.unsettled)
        if len(rows) == 0:
            return None, rows
        tiles = self._lay_out(self._company(rows, with_own))
        return tiles, rows if exact else self._find_unsettled(tiles, rows)

    def _find_unsettled(self, tiles: Tiles, rows: Rows) -> Rows:
        return self._settle(search.count(tiles, self._flags(rows), tiles, search.ANY_CONFLICT)[0] > 0)

    def _unsettled(self) -> Rows:
        rows, exact = self._narrowed(self._memory.unsettled)
        return rows if exact else self._tally(True).rows if self._patterns else self._survey(False)[1]

    def _tally(self, with_own: bool, enough: float = math.inf) -> _Tally:
        """Incomplete, and not remembered, if its conflicts add up to more than `enough`."""
        if tally := self._tallies.get(True) or self._tallies.get(with_own):
            return tally
        rows = self._narrowed(self._memory.unsettled)[0]
        if self._patterns:
            counts, with_own = self._patterns.counts(), True
        else:
            tiles, rows = self._survey(True) if with_own or len(rows) == 0 else (self._lay_out(rows), rows)
            task = search.COUNT_ALL if with_own else search.COUNT_CONFLICTS
            counts = search.count(tiles, self._flags(rows), tiles, task, enough) if tiles else np.zeros((2, 0), int)
            if enough < math.inf and counts[0].sum() > enough:
                return _Tally(rows, counts[0], counts[1])
        rows = self._settle(counts[0] > 0)
        own = counts[1][rows] if with_own else np.ones(len(rows), np.int64)
        self._tallies[with_own] = _Tally(rows, counts[0][rows], own)
        return self._tallies[with_own]

    @cached_property
    def _patterns(self) -> Patterns | None:
        memory, attributes = self._memory, self._budgets[0]
        if (
            self.rows < _FEWEST_ROWS_FOR_PATTERNS
            or any(attribute in self.encoded.measured for attribute in self.attributes)
            or 8 * len(self._narrowed(memory.unsettled)[0]) < self.rows
        ):
            return None
        subset, patterns = memory.patterns.largest_within(attributes) or (frozenset(), Patterns.of(self.encoded))
        if patterns and subset != attributes:
            patterns = patterns.refine(sorted(attributes - subset))
            memory.patterns.put(attributes, patterns)
        return patterns

    def _classes(self, rows: Rows) -> Counts:
        """How many decisions are in the neighbourhood of each of these unsettled rows."""
        if self._patterns:
            return self._patterns.classes()[rows]
        classes = np.zeros(len(rows), np.int64)
        for label in np.unique(self._memory.labels[rows]).tolist():
            classes += self.upper(label)[rows]
        return classes

    def boundary(self) -> Flags:
        return self._flags(self._unsettled())

    @cached_property
    def _boundary_tiles(self) -> tuple[Rows, Tiles | None]:
        rows = self._unsettled()
        return rows, self._lay_out(rows) if len(rows) else None

    def upper(self, label: int) -> Flags:
        if self._patterns:
            return self._patterns.upper(label)
        possible = self._memory.labels == label
        if self.encoded.classes == 2:
            return possible | self.boundary()
        rows, tiles = self._boundary_tiles
        if tiles and len(members := rows[possible[rows]]):
            possible |= search.count(tiles, ~possible, self._lay_out(members), search.ANY_CONFLICT)[0] > 0
        return possible

    def similar(self, row: int) -> NDArray[np.intp]:
        rows, shapes = np.arange(self.rows), self._memory.shapes
        for budget in self._budgets:
            rows = keep_similar(self.encoded, row, rows, sorted(budget), shapes.rule)
        return rows

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        labels, full, rows = self._memory.labels, self.full(), self._unsettled()
        if measure is POSITIVE:
            rows = rows[~full.boundary()[rows]]
        elif measure is UPPER:
            rows = rows[self._classes(rows) > np.maximum(full._classes(rows), 1)]
        elif measure is not None and len(full._unsettled()):
            kept, tally = np.zeros(self.rows, np.int64), full._tally(False)
            kept[tally.rows] = tally.conflicts
            rows = rows[self._tally(False).conflicts > kept[rows]]
        pairs = set[Pair]()
        for row in rows[np.linspace(0, len(rows) - 1, min(limit, len(rows)), dtype=np.intp)].tolist():
            others = self.similar(row)
            if measure is UPPER:
                others = others[~np.isin(labels[others], labels[full.similar(row)])]
            elif measure is not None:
                others = np.setdiff1d(others, full.similar(row), assume_unique=True)
            pairs |= {
                (min(row, other), max(row, other)) for other in others[labels[others] != labels[row]][:1].tolist()
            }
        return sorted(pairs)
