"""Granules for an equivalence whose rows are on workers: Yu's MapReduce.

Every loss is a sum over granules. While those are few, the workers' count tables add up (`counting`). After that, one
shuffle puts each on one worker (`shuffle`); it serves every refinement, and the workers' totals add up. A granule is
*mixed* if it has two decisions or, with no decision, two rows. The mixed ones make up the boundary region.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster import counting, on_shards
from reducta.backends.cluster.all_pairs import AllPairs
from reducta.backends.cluster.base import SpreadGranules
from reducta.backends.cluster.counting import Counts
from reducta.backends.cluster.shuffle import shuffled
from reducta.backends.cluster.spread import Spread, add_up, summed
from reducta.granules import Pair
from reducta.granules.signatures import joint_signatures
from reducta.measures import POSITIVE, Count, Measure, Signature

_MOST_COUNTERS = 1 << 23
_CELLS_PER_COUNTER = 32
_LARGEST_MERGED_GRANULE = 1 << 17  # rows
_MOST_SHUFFLES = 8
_MOST_TOTALS = 10_000


class Tuning(NamedTuple):
    """When to count and when to move rows. No answer depends on it."""

    fewest_counters: int = 1 << 16
    """Counting is chosen while a worker's table has no more counters than this, or than a share of its own cells."""
    granules_per_worker: int = 64
    """Fewer would not share out evenly."""
    few_rows: int = 1 << 15
    """So many are quicker on one worker than a message to a second."""


@dataclass(eq=False)
class _Cache:
    """What all partitions of one table know so far. Each field is replaced whole, so that threads may share it."""

    pairs: AllPairs
    workers: int
    tuning: Tuning
    totals: dict[tuple[frozenset[int], Measure], int]
    counts: Counts | None = None
    shuffles: tuple[tuple[frozenset[int], Spread], ...] = ()


class SpreadPartition(SpreadGranules):
    def __init__(self, cache: _Cache, decided: bool, attributes: tuple[int, ...] = ()) -> None:
        super().__init__(cache.pairs, decided, attributes)
        self._cache, self._tuning, self._set = cache, cache.tuning, frozenset(attributes)
        self._view = on_shards.View(attributes, decided, self.rows)

    @classmethod
    def of(cls, pairs: AllPairs, decided: bool, tuning: Tuning | None = None) -> "SpreadPartition":
        return cls(_Cache(pairs, len(pairs.spread.cluster.workers()), tuning or Tuning(), {}), decided)

    def refine(self, attributes: Sequence[int]) -> "SpreadPartition":
        return SpreadPartition(self._cache, self.decided, (*self.attributes, *attributes))

    def full(self) -> "SpreadPartition":
        return SpreadPartition(self._cache, self.decided, tuple(range(self.width)))

    def _sizes(self, attributes: Sequence[int]) -> list[int]:
        return self._outline.sizes[list(attributes)].tolist()

    @property
    def _granules(self) -> int:
        """How many granules there could be."""
        return math.prod(self._sizes(self.attributes))

    def _countable(self, codes: int = 1) -> bool:
        room = self.rows * self.width // (_CELLS_PER_COUNTER * self._cache.workers)
        return self._classes * self._granules * codes <= min(max(room, self._tuning.fewest_counters), _MOST_COUNTERS)

    def _known_counts(self) -> Counts | None:
        known = self._cache.counts
        return known.under(self.attributes) if known and self._set.issubset(known.attributes) else None

    def _counts(self) -> Counts | None:
        """The count table, if it is small enough to be worth finding."""
        if (known := self._known_counts()) or not self._countable():
            return known
        if self.attributes:
            SpreadPartition(self._cache, self.decided, self.attributes[:-1])._count(self.attributes[-1:], None)
        else:
            tables = self._spread.each(on_shards.class_sizes, decided=self.decided)
            return Counts((), (), add_up(tables)[:, None])
        return self._known_counts() or self._counts()

    def _count(self, candidates: Sequence[int], measure: Measure | None) -> NDArray[np.int64]:
        cluster = self._spread.cluster
        tables = self._spread.map(
            counting.count_cells, attributes=self.attributes, candidates=candidates, decided=self.decided
        )
        scored = cluster.submit(
            counting.score,
            summed(cluster, tables),
            classes=self._classes,
            granules=self._granules,
            sizes=self._sizes(candidates),
            formula=measure.formula(self.rows) if measure else None,
        )
        del tables
        totals, best, cells = cluster.fetch(scored)
        attributes = (*self.attributes, candidates[best])
        self._cache.counts = Counts(attributes, tuple(self._sizes(attributes)), cells)
        return totals

    def _known_shuffle(self) -> Spread | None:
        usable = [spread for attributes, spread in self._cache.shuffles if attributes <= self._set]
        return min(usable, key=lambda spread: spread.rows, default=None)

    def _shuffle(self) -> Spread:
        """Shards that hold every granule of the boundary region whole."""
        if known := self._known_shuffle():
            return known
        cache, counts = self._cache, self._counts()
        counts = counts and self._coarsest_even(counts)
        attributes = counts.attributes if counts else self.attributes
        # The largest go first, so that workers never hold much more than the table twice.
        while sum(spread.rows for _, spread in cache.shuffles) > self.rows // 2 or len(cache.shuffles) > _MOST_SHUFFLES:
            largest = max(cache.shuffles, key=lambda shuffle: shuffle[1].rows)
            cache.shuffles = tuple(shuffle for shuffle in cache.shuffles if shuffle is not largest)
            del largest
        spread = shuffled(self._spread, attributes, self.decided, counts, self._tuning.few_rows)
        cache.shuffles = (*cache.shuffles, (frozenset(attributes), spread))
        return spread

    def _coarsest_even(self, counts: Counts) -> Counts:
        """Leave out the last attributes while hardly more rows would move and no granule is large.

        A shuffle by fewer attributes serves more of the sets that a search goes on to try.
        """
        most = counts.mixed_sizes(self.decided).sum() * 5 // 4
        while counts.attributes:
            coarser = counts.under(counts.attributes[:-1])
            sizes = coarser.mixed_sizes(self.decided)
            largest = min(most // (self._tuning.granules_per_worker * self._cache.workers), _LARGEST_MERGED_GRANULE)
            if sizes.sum() > most or sizes.max(initial=0) > largest:
                break
            counts = coarser
        return counts

    def _counts_if_cheaper(self) -> Counts | None:
        return self._known_counts() if self._known_shuffle() else self._counts()

    def _remember(self, attributes: frozenset[int], measure: Measure, total: int) -> int:
        if len(self._cache.totals) > _MOST_TOTALS:
            self._cache.totals = {}
        self._cache.totals[attributes, measure] = total
        return total

    def total(self, measure: Measure) -> int:
        if (known := self._cache.totals.get((self._set, measure))) is not None:
            return known
        if Count.SIGNATURES in measure.needs:
            total = self.changed_rows(measure.signature)
        elif counts := self._counts_if_cheaper():
            total = counts.total(measure.formula(self.rows))
        else:
            total = sum(self._shuffle().each(self._view.total, measure=measure))
        return self._remember(self._set, measure, total)

    def within(self, measure: Measure, bound: int) -> bool:
        needs_shuffle = not (self._countable() or self._known_shuffle() or (self._set, measure) in self._cache.totals)
        if needs_shuffle and measure.is_monotone(equivalence=True):
            # More rows never lower these totals, so a sample that is over the bound settles it.
            samples = self._spread.cluster.gather(self._spread.map(self._view.sample_total, measure=measure))
            if sum(samples) > bound + measure.slack(self.rows):
                return False
        return self.total(measure) <= bound

    def totals(self, candidates: Sequence[int], measure: Measure) -> NDArray[np.int64]:
        if not len(candidates):
            return np.zeros(0, np.int64)
        shuffle = self._known_shuffle() or self._is_mostly_positive()
        if not shuffle and Count.SIGNATURES not in measure.needs and self._countable(sum(self._sizes(candidates))):
            return self._count(candidates, measure)
        if shuffle or self._granules >= self._tuning.granules_per_worker * self._cache.workers:
            parts = self._shuffle().each(self._view.totals, candidates=candidates, measure=measure)
            totals = add_up([np.zeros(len(candidates), np.int64), *parts])
            self._remember(self._set | {candidates[int(totals.argmin())]}, measure, int(totals.min()))
            return totals
        if len(candidates) == 1 or Count.SIGNATURES in measure.needs:
            return super().totals(candidates, measure)
        half = len(candidates) // 2
        return np.concatenate([self.totals(candidates[:half], measure), self.totals(candidates[half:], measure)])

    def _is_mostly_positive(self) -> bool:
        """Whether so few rows are left that moving them costs less than counting the others again and again."""
        counts = self._known_counts()
        left = counts.mixed_sizes(self.decided).sum() if counts else self.rows
        return bool(left * 8 * self._cache.workers < self.rows)

    def changed_rows(self, signature: Signature) -> int:
        counts = self._counts_if_cheaper() if self._classes * self._granules <= self._tuning.fewest_counters else None
        if counts is None:
            return sum(self._shuffle().each(self._view.changed_rows, signature=signature))
        corrections = self.full()._shuffle().each(on_shards.changes_in_boundary, counts=counts, signature=signature)
        return on_shards.changes_if_consistent(counts, signature) + sum(corrections)

    def full_signatures(self, signature: Signature) -> NDArray[np.int64]:
        signatures = self._spread.labels().astype(np.int64) if self.decided else np.arange(self.rows)
        if found := self.full()._shuffle().each(on_shards.boundary_cells, decided=self.decided):
            tables, rows, granules = zip(*found, strict=True)
            for at, numbers in enumerate(joint_signatures(tables, self._classes, signature)):
                signatures[rows[at]] = numbers[granules[at]]
        return signatures

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        # Where the full table is consistent, every conflict counts, and a shard can show one without the others.
        any_will_do = measure is None or not self.full()._shuffle().rows or self._is_consistent()
        pairs = self._conflicts_in(self._spread, limit, None) if any_will_do and not self._known_shuffle() else []
        return pairs or self._conflicts_in(self._shuffle(), limit, measure)

    def _is_consistent(self) -> bool:
        return self.decided and self.full().total(POSITIVE) == 0

    def _conflicts_in(self, spread: Spread, limit: int, measure: Measure | None) -> list[Pair]:
        found = spread.each(self._view.conflicts, limit=limit, measure=measure)
        return sorted(pair for pairs in found for pair in pairs)[:limit]

    def _rows_in(self, counts: Counts, granules: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return self._spread.marks(self.rows, counting.rows_in, attributes=counts.attributes, granules=granules)

    def boundary(self) -> NDArray[np.bool_]:
        if counts := self._counts_if_cheaper():
            return self._rows_in(counts, counts.mixed(self.decided))
        return self._shuffle().marks(self.rows, self._view.boundary)

    def upper(self, label: int) -> NDArray[np.bool_]:
        if counts := self._counts_if_cheaper():
            return self._rows_in(counts, counts.cells[label] > 0)
        possible = self._spread.marks(self.rows, on_shards.has_label, label=label)
        possible |= self._shuffle().marks(self.rows, self._view.upper, label=label)
        return possible

    def membership(self, label: int) -> NDArray[np.float64]:
        shares = self._spread.marks(self.rows, on_shards.has_label, label=label).astype(np.float64)
        for rows, own in self._shuffle().each(self._view.membership, label=label):
            shares[rows] = own
        return shares

    def similar(self, row: int) -> NDArray[np.intp]:
        example = self._spread.rows_at(np.array([row]))
        return np.flatnonzero(self._spread.marks(self.rows, self._view.equal_to, example=example))
