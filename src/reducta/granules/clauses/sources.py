"""Where a search gets its clauses: its only way to the rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from reducta.encoding import Encoded
from reducta.granules.base import Granules
from reducta.granules.clauses import lattice
from reducta.granules.clauses.absorption import absorb, extended
from reducta.granules.clauses.marks import BY_DECISION, Marks, marks_of
from reducta.granules.clauses.pairs import Rows, clauses_between, codes_at, costs_add_up
from reducta.granules.clauses.sets import Sets, no_sets, pack, words_for
from reducta.granules.clauses.trail import Trail
from reducta.granules.neighbourhoods import pair_costs, spreads_of
from reducta.granules.partition import Partition
from reducta.measures import GRANULARITY, Measure
from reducta.relations import MOST_COST
from reducta.runtime.threads import thread_count

_SAMPLE_ROWS = 1024
_SAMPLE_CLAUSES = 8192
_TALL, _PROBED_ROWS = 20_000, 4096
_CONFLICTS = 256
_MOST_WORDS = 1 << 27  # of clauses held at once: 1 GB


class ClauseSource(ABC):
    """The clauses of one monotone goal. A set of attributes meets the goal exactly when it hits every one.

    A search starts from `sample`, proposes sets that hit the clauses it knows, and learns from `missed_by`. Once that
    has taken a good share of `seconds`, it calls `all` and asks nothing more. So a source whose `seconds` is 0 is
    asked for `all` alone, and one whose `seconds` is infinite never is. No answer depends on which way is taken.
    """

    width: int

    @property
    def seconds(self) -> float:
        """Roughly how long `all` would take."""
        return math.inf

    def all(self) -> Sets:
        """Every clause, as `absorb` returns them."""
        raise NotImplementedError

    def sample(self) -> Sets:
        """Some clauses to start from. Small ones help most."""
        return no_sets(self.width)

    @abstractmethod
    def missed_by(self, attributes: Sequence[int]) -> Sets:
        """Some clauses that hold none of `attributes`, absorbed or not; none only if these meet the goal."""


class PairClauses(ClauseSource):
    """The clauses of the goal that `measure` must not rise, from pairs of rows held in this process."""

    def __init__(self, encoded: Encoded, root: Granules, measure: Measure) -> None:
        self.width, self._encoded, self._root, self._measure = encoded.width, encoded, root, measure
        self._additive, self._spreads = costs_add_up(encoded), spreads_of(encoded)
        self._known: Sets | None = None

    @cached_property
    def marks(self) -> Marks:
        return marks_of(self._encoded, self._root, self._measure)

    @cached_property
    def _rows(self) -> Rows:
        """Those to compare: all, or one of each kind where a sample shows a tall table to be full of copies."""
        rows = np.arange(self._encoded.rows)
        if len(rows) <= _TALL or self._encoded.measured:
            return rows
        some = np.unique(np.random.default_rng(0).integers(0, len(rows), _PROBED_ROWS))
        return self._distinct(rows) if len(self._distinct(some)) < 0.9 * len(some) else rows

    def _distinct(self, rows: Rows) -> Rows:
        cells = np.vstack((codes_at(self._encoded, rows), self.marks.labels[rows]), dtype=np.uint32, casting="unsafe")
        cells = np.ascontiguousarray(cells.T, np.min_scalar_type(cells.max()))
        return rows[np.unique(cells.view(f"V{cells.strides[0]}"), return_index=True)[1]]

    @cached_property
    def _step(self) -> int:
        return -(-len(self._rows) // max(int(_SAMPLE_ROWS / words_for(self.width) ** 0.5), 32))

    @cached_property
    def _pair_count(self) -> float:
        return (len(self._rows) ** 2 - (np.bincount(self.marks.labels[self._rows]).astype(float) ** 2).sum()) / 2

    @property
    def seconds(self) -> float:
        if self._additive:
            return math.inf
        pairs, threads = self._pair_count, thread_count()
        comparing = pairs * (0.3 + 2 * len(self._encoded.measured)) * 1e-9 / threads
        if pairs < 100_000 or self.width <= 20:
            return comparing
        # Where a few clauses absorb all those of a sample, the table has few too, and they sift out nearly every pair.
        known = len(self.sample())
        count = min(known * self._step**2, pairs) if known < _SAMPLE_CLAUSES else pairs
        if self.width <= lattice.WIDEST:
            return comparing + count * 3e-8 + min(count**2 * 3e-12, 2.0**self.width * 3e-10)
        if count * words_for(self.width) > _MOST_WORDS:
            return math.inf
        return comparing + (count * self.width * 1e-9 + count**2 * 6e-12) / threads

    def all(self) -> Sets:
        if self._known is not None and self._step == 1 and len(self._sample) < _SAMPLE_CLAUSES:
            return self._sample
        return clauses_between(self._encoded, self.marks, known=self._known, rows=self._rows, spreads=self._spreads)

    def sample(self) -> Sets:
        if self._known is None:
            self._known = no_sets(self.width) if self._additive else self._sample
        return self._known

    @cached_property
    def _sample(self) -> Sets:
        rows = self._rows[:: self._step]
        return clauses_between(self._encoded, self.marks, rows=rows, most=_SAMPLE_CLAUSES, spreads=self._spreads)

    @cached_property
    def _trail(self) -> Trail[Granules]:
        return Trail(self._referee[0], lambda granules, more: granules.refine(more))

    @cached_property
    def _referee(self) -> tuple[Granules, Measure, int]:
        """Granules, a measure and the total that it must keep. With marks for decisions, a partition is consistent."""
        if self._root.is_equivalence:
            labels = self.marks.labels
            same = self._encoded.labels is not None and np.array_equal(labels, self._encoded.labels)
            marked = self._root if same else Partition.of(self._encoded.relabel(labels, int(labels.max()) + 1))
            return marked, GRANULARITY, 0
        measure = self._measure if self._measure.signature in BY_DECISION else GRANULARITY
        return self._root, measure, self._root.full().total(measure)

    def missed_by(self, attributes: Sequence[int]) -> Sets:
        _, measure, total = self._referee
        granules = self._trail.to(attributes)
        if granules.within(measure, total):
            return no_sets(self.width)
        first, second = np.array(granules.conflicts(_CONFLICTS, measure if total else None), np.intp).T
        missed = absorb(self.of_pairs(first, second, attributes), _CONFLICTS // 4)
        if self._known is not None and not self._additive:  # it sharpens `seconds`, and sifts for `all`
            self._known = extended(self._known, missed)
        return missed

    def of_pairs(self, first: Rows, second: Rows, similar_under: Sequence[int] = ()) -> Sets:
        """For each pair, what is left when as many attributes as keep it similar are taken, `similar_under` first."""
        if self._encoded.is_equivalence:
            return pack((codes_at(self._encoded, first) != codes_at(self._encoded, second)).T)
        costs = pair_costs(self._encoded, first, second, spreads=self._spreads)
        taken = np.isin(np.arange(self.width), similar_under)
        order = np.argsort(np.where(taken, -1, costs), axis=1)
        apart = np.empty(costs.shape, np.bool_)
        np.put_along_axis(apart, order, np.take_along_axis(costs, order, 1).cumsum(axis=1) > MOST_COST, 1)
        return pack(apart & ~taken)
