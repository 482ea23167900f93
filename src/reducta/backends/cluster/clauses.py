"""Yu's distributed discernibility matrix: each worker absorbs the clauses of its own pairs, and only those travel."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from reducta.backends.cluster.all_pairs import AllPairs, Holding
from reducta.granules import Granules, granules_of
from reducta.granules.clauses import Marks, PairClauses, Sets, absorb, clauses_between, marks_of
from reducta.granules.clauses.pairs import Rows
from reducta.granules.clauses.sets import no_sets
from reducta.granules.neighbourhoods import Spreads
from reducta.measures import Measure
from reducta.runtime.progress import report

_SAMPLE_CLAUSES = 8192
_CONFLICTS = 256


class SpreadClauses(PairClauses):
    """The client keeps the rows' marks, and fetches only the few rows of a sample or of a counterexample."""

    def __init__(self, pairs: AllPairs, root: Granules, measure: Measure) -> None:
        self._pairs, self._spread = pairs, pairs.spread
        super().__init__(replace(self._spread.outline, narrow=np.empty((0, root.rows), np.uint8)), root, measure)
        self._spreads = pairs.spreads

    @cached_property
    def marks(self) -> Marks:
        labels = self._spread.labels() if self._root.decided and not self._root.is_equivalence else None
        return marks_of(self._encoded.relabel(labels, self._encoded.classes), self._root, self._measure)

    @property
    def seconds(self) -> float:
        return super().seconds if self._pairs.are_affordable else math.inf

    def all(self) -> Sets:
        report("Comparing all pairs of rows on the workers")
        cluster, spans = self._spread.cluster, self._pairs.spans
        marks = [self.marks.take(slice(*span)) for span in spans]
        held = [{part: marks[part] for part in parts} for parts in self._pairs.placement.held]
        found = self._pairs.map(
            _own_clauses, own=[{"marks": own} for own in held], width=self.width, spreads=self._spreads
        )
        return cluster.fetch(cluster.submit(_merged, found))

    @cached_property
    def _sample(self) -> Sets:
        if not self._pairs.are_affordable:
            return no_sets(self.width)
        rows = np.arange(0, self._root.rows, self._step)
        sample = self._spread.rows_at(rows).encoded
        return clauses_between(sample, self.marks.take(rows), most=_SAMPLE_CLAUSES, spreads=self._spreads)

    def missed_by(self, attributes: Sequence[int]) -> Sets:
        pairs = self._root.refine(attributes).conflicts(_CONFLICTS, self._measure)
        first, second = np.array(pairs, np.intp).reshape(-1, 2).T
        return absorb(self.of_pairs(first, second, attributes)) if pairs else no_sets(self.width)

    def of_pairs(self, first: Rows, second: Rows, similar_under: Sequence[int] = ()) -> Sets:
        rows, places = np.unique([first, second], return_inverse=True)
        few = self._spread.rows_at(rows).encoded
        local = PairClauses(few, granules_of(few), self._measure)
        local._spreads = self._spreads
        first, second = places.reshape(2, -1)
        return local.of_pairs(first, second, similar_under)


def _own_clauses(holding: Holding, marks: dict[int, Marks], width: int, spreads: Spreads) -> Sets:
    known = no_sets(width)
    for ours, theirs in holding.pairs():
        other = (None, None) if ours == theirs else (holding.parts[theirs].encoded, marks[theirs])
        known = clauses_between(holding.parts[ours].encoded, marks[ours], *other, known=known, spreads=spreads)
    return known


def _merged(found: list[Sets]) -> Sets:
    return absorb(np.concatenate(found))
