"""Granules for a similarity: each row has its own neighbourhood, which is counted but never stored."""

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.base import Granules, Pair
from reducta.granules.neighbourhoods.cache import TableCache
from reducta.granules.neighbourhoods.costs import keep_similar
from reducta.granules.neighbourhoods.counting import NeighbourCounter
from reducta.granules.neighbourhoods.ordering import TILE
from reducta.granules.neighbourhoods.pair_scoring import Scores, score_by_pairs
from reducta.granules.neighbourhoods.planning import BITMAPS, PAIRS, PATTERNS, PREFIXES, REFINING, Job, plan_scoring
from reducta.granules.neighbourhoods.prefixes import score_by_prefixes
from reducta.granules.neighbourhoods.search import ANY_CONFLICT, COUNT_ALL, COUNT_CONFLICTS, Counts, Flags
from reducta.granules.neighbourhoods.tiles import Budgets
from reducta.measures import GRANULARITY, Count, Formula, Measure, row_loss
from reducta.runtime.jit import kernel
from reducta.runtime.threads import parallel_map

if TYPE_CHECKING:
    from reducta.granules.clauses import ClauseSource


@kernel
def _total(formula: Formula, conflicts: Counts, own: Counts, classes: Counts, most: Counts) -> int:
    total = 0
    for at in range(len(conflicts)):
        total += row_loss(formula, conflicts[at] + own[at], own[at], classes[at], most[at])
    return total


class Neighbourhoods(Granules):
    """Refining is free: nothing is counted until a question is asked."""

    is_equivalence = False

    def __init__(self, cache: TableCache, attributes: tuple[int, ...], budgets: Budgets) -> None:
        self._cache, self.attributes, self._budgets = cache, attributes, budgets
        self.encoded = encoded = cache.encoded
        self.rows, self.width, self.decided = encoded.rows, encoded.width, encoded.labels is not None
        self._counter = NeighbourCounter(cache, budgets)

    @classmethod
    def of(cls, encoded: Encoded, asked: range | None = None) -> "Neighbourhoods":
        """Under no attributes, where all rows are similar.

        With `asked`, only those rows are charged, each still against all rows, so the totals of disjoint ranges add
        up. Regions and memberships are then right only for those rows, and `conflicts` must not be used.
        """
        return cls(TableCache(encoded, range(encoded.rows) if asked is None else asked), (), (frozenset(),))

    def _with(self, attributes: Sequence[int], budgets: Budgets) -> "Neighbourhoods":
        return Neighbourhoods(self._cache, tuple(dict.fromkeys((*self.attributes, *attributes))), budgets)

    def refine(self, attributes: Sequence[int]) -> "Neighbourhoods":
        return self._with(attributes, (self._budgets[0].union(attributes), *self._budgets[1:]))

    def intersect(self, attributes: Sequence[int]) -> "Neighbourhoods":
        if self._cache.shapes.has_ball[list(attributes)].any():
            return self._with(attributes, (*self._budgets, frozenset(attributes)))
        return self.refine(attributes)

    def full(self) -> "Neighbourhoods":
        return Neighbourhoods(self._cache, tuple(range(self.width)), (frozenset(range(self.width)),))

    def total(self, measure: Measure) -> int:
        total = self._known_total(measure)
        if total is None:
            total = self._count_total(measure)
            self._cache.totals(self._budgets, measure)[None] = total
        return total

    def _known_total(self, measure: Measure) -> int | None:
        total = self._cache.totals(self._budgets, measure).get(None)
        if total is None and self.attributes and len(self._budgets) == 1:
            last = self.attributes[-1]
            return self._cache.totals((self._budgets[0] - {last},), measure).get(last)
        return total

    def _count_total(self, measure: Measure) -> int:
        needs, formula = self._needs(measure), measure.formula(self.rows)
        if not needs:
            return len(self._counter.boundary()) * row_loss(formula, 2, 1, 2, 1)
        rows, conflicts, own = self._counter.tally(Count.OWN in needs)
        classes = self._counter.classes(rows) if Count.CLASSES in needs else np.full(len(rows), 2)
        most = np.maximum(conflicts, own)
        if Count.MOST in needs:
            counts = (self._counter.members(label)[rows] for label in range(self.encoded.classes))
            most = reduce(np.maximum, counts)
        if self.decided:
            self._cache.totals(self._budgets, GRANULARITY)[None] = int(conflicts.sum())
        return _total(formula, conflicts, own, classes, most)

    def _needs(self, measure: Measure) -> Count:
        """Less what follows from the rest: with two classes, the conflicts are all of one."""
        needs = measure.needs | (Count.CONFLICTS if measure.needs else Count.NOTHING)
        needs |= Count.OWN if Count.MOST in needs else Count.NOTHING
        if not self.decided:
            return needs & Count.CONFLICTS
        return needs if self.encoded.classes > 2 else needs & (Count.CONFLICTS | Count.OWN)

    def within(self, measure: Measure, bound: int) -> bool:
        if self._known_total(measure) is None:
            if bound == 0 and measure.strict:
                return len(self._counter.boundary()) == 0
            if measure.counts_conflicts:
                # Going on past the bound is cheap while conflicts are few, and shows the supersets where to look.
                enough = max(bound, 16 * self.rows)
                if self._counter.tally(False, enough).conflicts.sum() > enough:
                    return False
        return self.total(measure) <= bound

    def totals(self, candidates: Sequence[int], measure: Measure) -> Counts:
        known = self._cache.totals(self._budgets, measure)
        if new := [candidate for candidate in candidates if candidate not in known]:
            self._score(np.array(new, np.intp), measure, known)
        return np.array([known[candidate] for candidate in candidates], np.int64)

    def _score(self, attributes: NDArray[np.intp], measure: Measure, known: dict[int | None, int]) -> None:
        cache, counter = self._cache, self._counter
        needs, formula = self._needs(measure), measure.formula(self.rows)
        with_own, lines = Count.OWN in needs, self.encoded.classes if needs & (Count.CLASSES | Count.MOST) else 2
        indexed = cache.indexer.takes[attributes] & counter.indexed
        tiles, rows, pairs = None, counter.suspects()[0], 0
        if counter.patterns or not indexed.all():
            tiles, rows, pairs = counter.size_up(with_own)
        if len(rows) == 0:
            known |= dict.fromkeys(attributes.tolist(), 0)
            return
        neighbours = (
            counter.neighbours(rows, with_own) if tiles is None else tiles.rows[np.arange(TILE) < tiles.sizes[:, None]]
        )
        job = Job(self.attributes, counter.patterns, len(rows), len(neighbours), pairs, lines, not needs)
        ways, work = plan_scoring(cache, job, attributes, indexed)
        if len(self._budgets) > 1:
            ways[:] = REFINING

        def record(scored: NDArray[np.intp], totals: Counts, complete: bool = True) -> None:
            known.update(zip(scored.tolist(), totals[0].tolist(), strict=True))
            if self.decided and complete:  # the default search ranks by entropy, then asks for this
                cache.totals(self._budgets, GRANULARITY).update(zip(scored.tolist(), totals[1].tolist(), strict=True))

        def learn(scores: Scores) -> None:
            counter.remember_boundary(scores.boundary)
            if with_own and scores.neighbours.any():
                cache.neighbours.put(self._budgets[0], np.flatnonzero(scores.neighbours).astype(np.uint32))

        if counter.patterns and len(some := attributes[ways == PATTERNS]):
            record(some, counter.patterns.score(some, cache.asked, formula))
        if len(some := attributes[ways == BITMAPS]):
            task = COUNT_ALL if with_own else COUNT_CONFLICTS if needs else ANY_CONFLICT
            scores = cache.bitmap_scorer.score(self._budgets[0], some, neighbours, rows, task, lines, formula)
            record(some, scores.totals, task != ANY_CONFLICT)
            learn(scores)
        if len(some := attributes[ways == PREFIXES]):
            chosen = list(self.attributes)
            record(some, score_by_prefixes(cache.shapes, chosen, some.tolist(), rows, neighbours, formula))
        if len(some := attributes[ways == PAIRS]):
            chunks, tiles = cache.candidates.chunks(some), tiles or counter.lay_out(neighbours)
            scores = score_by_pairs(chunks, tiles, counter.flags(rows), with_own, lines, formula, work)
            record(some, scores.totals)
            learn(scores)
        refined = attributes[ways == REFINING].tolist()
        known.update(zip(refined, parallel_map(lambda one: self.refine([one]).total(measure), refined), strict=True))

    def boundary(self) -> Flags:
        return self._counter.flags(self._counter.boundary())

    def upper(self, label: int) -> Flags:
        return self._counter.upper(label)

    def membership(self, label: int) -> NDArray[np.float64]:
        shares = (self._cache.labels == label).astype(np.float64)
        rows, conflicts, own = self._counter.tally(True)
        shares[rows] = self._counter.members(label)[rows] / (conflicts + own)
        return shares

    def clause_source(self, measure: Measure) -> "ClauseSource":
        from reducta.granules.clauses import PairClauses

        return PairClauses(self.encoded, self, measure)

    def similar(self, row: int) -> NDArray[np.intp]:
        rows, shapes = np.arange(self.rows), self._cache.shapes
        for budget in self._budgets:
            rows = keep_similar(self.encoded, row, rows, sorted(budget), shapes.comparison)
        return rows

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        labels, full, rows = self._cache.labels, self.full(), self._counter.boundary()
        signature = measure.signature if measure else None
        if signature == "lower":
            rows = rows[~full.boundary()[rows]]
        elif signature == "upper":
            rows = rows[self._counter.classes(rows) > np.maximum(full._counter.classes(rows), 1)]
        elif measure is not None and len(full._counter.boundary()):
            kept, tally = np.zeros(self.rows, np.int64), full._counter.tally(False)
            kept[tally.rows] = tally.conflicts
            rows = rows[self._counter.tally(False).conflicts > kept[rows]]
        pairs = set[Pair]()
        for row in rows[np.linspace(0, len(rows) - 1, min(limit, len(rows)), dtype=np.intp)].tolist():
            others = self.similar(row)
            if signature == "upper":
                others = others[~np.isin(labels[others], labels[full.similar(row)])]
            elif measure is not None:
                others = np.setdiff1d(others, full.similar(row), assume_unique=True)
            for other in others[labels[others] != labels[row]][:1].tolist():
                pairs.add((min(row, other), max(row, other)))
        return sorted(pairs)
