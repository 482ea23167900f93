"""Granules for a similarity too large to copy. Each worker counts the similar rows among its own pairs of parts."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.all_pairs import AllPairs, Holding
from reducta.backends.cluster.base import SpreadGranules
from reducta.backends.cluster.copies import CopiedGranules, copies_of
from reducta.backends.cluster.shard import Shard, joined
from reducta.backends.cluster.spread import add_up
from reducta.granules import Granules, Pair
from reducta.granules.clauses import costs_add_up
from reducta.granules.neighbourhoods import Spreads, class_counts
from reducta.granules.neighbourhoods.queries import counts_between
from reducta.measures import Formula, Measure, row_loss
from reducta.runtime.jit import kernel

Tallies = NDArray[np.uint32]
"""`tallies[s, x, c]`: how many rows of decision c are similar to row x under the s-th set of attributes."""

_MOST_TALLIES = 1 << 24


class SpreadNeighbourhoods(SpreadGranules):
    def __init__(self, pairs: AllPairs, decided: bool, attributes: tuple[int, ...] = ()) -> None:
        super().__init__(pairs, decided, attributes)
        self._totals: dict[tuple[frozenset[int], Measure], int] = {}

    def _of(self, attributes: tuple[int, ...]) -> "SpreadNeighbourhoods":
        other = SpreadNeighbourhoods(self._pairs, self.decided, attributes)
        other._totals = self._totals
        return other

    def refine(self, attributes: Sequence[int]) -> "SpreadNeighbourhoods":
        return self._of((*self.attributes, *attributes))

    def full(self) -> "SpreadNeighbourhoods":
        return self._of(tuple(range(self.width)))

    def intersect(self, attributes: Sequence[int]) -> Granules:
        """Two separate budgets cannot be told from counts, so that takes all rows on one worker."""
        return self._gathered().intersect(attributes) if costs_add_up(self._outline) else super().intersect(attributes)

    def _gathered(self) -> CopiedGranules:
        return CopiedGranules(self._pairs, copies_of(self._spread, 1), self.decided).refine(self.attributes)

    def _by_part(self, sets: Sequence[Sequence[int]], read: Callable[..., Any], **arguments: Any) -> list[Any]:
        """For each part in order, `read` of its rows' tallies, summed over the workers that compared them."""
        cluster, held = self._spread.cluster, self._pairs.placement.held
        tallied = self._pairs.map(_tally, sets=sets, decided=self.decided, spreads=self._pairs.spreads)
        shares = [
            [cluster.item(own, part) for own, parts in zip(tallied, held, strict=True) if part in parts]
            for part in range(self._pairs.placement.parts)
        ]
        return cluster.gather([cluster.submit(_read, own, read=read, **arguments) for own in shares])

    def _totals_of(self, sets: Sequence[Sequence[int]], measure: Measure) -> NDArray[np.int64]:
        new = [one for one in sets if (frozenset(one), measure) not in self._totals]
        step = max(1, _MOST_TALLIES // (self.rows * self._classes))
        for batch in (new[first : first + step] for first in range(0, len(new), step)):
            totals = add_up(self._by_part(batch, _totals, formula=measure.formula(self.rows)))
            self._totals |= {(frozenset(one), measure): total for one, total in zip(batch, totals, strict=True)}
        return np.array([self._totals[frozenset(one), measure] for one in sets], np.int64)

    def total(self, measure: Measure) -> int:
        return int(self._totals_of([self.attributes], measure)[0])

    def totals(self, candidates: Sequence[int], measure: Measure) -> NDArray[np.int64]:
        return self._totals_of([(*self.attributes, candidate) for candidate in candidates], measure)

    def boundary(self) -> NDArray[np.bool_]:
        return np.concatenate(self._by_part([self.attributes], _boundary, decided=self.decided))

    def membership(self, label: int) -> NDArray[np.float64]:
        return np.concatenate(self._by_part([self.attributes], _membership, label=label))

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        return self._gathered().conflicts(limit, measure)

    def similar(self, row: int) -> NDArray[np.intp]:
        example = self._spread.rows_at(np.array([row]))
        asked = {"example": example, "attributes": self.attributes, "spreads": self._pairs.spreads}
        return np.flatnonzero(self._spread.marks(self.rows, _similar_to, **asked))


def _tally(
    holding: Holding, sets: Sequence[Sequence[int]], decided: bool, spreads: Spreads
) -> dict[int, tuple[Tallies, NDArray[np.uint32]]]:
    """For each held part, its tallies against the parts that it meets here, and its decisions."""
    held = joined(list(holding.parts.values())).encoded
    held = held if decided else held.relabel(None)
    ends = pairwise(accumulate(map(len, holding.parts.values()), initial=0))
    rows = {part: range(*span) for part, span in zip(holding.parts, ends, strict=True)}
    meetings = {(rows[ours], rows[theirs]) for pair in holding.pairs() for ours, theirs in (pair, pair[::-1])}
    tallies = counts_between(held, list(meetings), sets, spreads)
    labels = np.zeros(held.rows, np.uint32) if held.labels is None else held.labels
    return {at: (tallies[:, own.start : own.stop].copy(), labels[own.start : own.stop]) for at, own in rows.items()}


def _read(shares: list[tuple[Tallies, NDArray[np.uint32]]], read: Callable[..., Any], **arguments: Any) -> Any:
    return read(add_up([tallies for tallies, _ in shares]), shares[0][1].copy(), **arguments)


@kernel
def _totals(tallies: Tallies, labels: NDArray[np.uint32], formula: Formula) -> NDArray[np.int64]:
    totals = np.zeros(len(tallies), np.int64)
    for at in range(len(tallies)):
        for row in range(len(labels)):
            size = classes = most = 0
            for count in tallies[at, row]:
                size, classes, most = size + count, classes + (count > 0), max(most, count)
            totals[at] += row_loss(formula, size, int(tallies[at, row, labels[row]]), classes, most)
    return totals


def _boundary(tallies: Tallies, _: object, decided: bool) -> NDArray[np.bool_]:
    return np.count_nonzero(tallies[0], axis=1) > 1 if decided else tallies[0, :, 0] > 1


def _membership(tallies: Tallies, _: object, label: int) -> NDArray[np.float64]:
    return tallies[0, :, label] / tallies[0].sum(axis=1)


def _similar_to(shard: Shard, example: Shard, attributes: Sequence[int], spreads: Spreads) -> NDArray[np.bool_]:
    return class_counts(shard.encoded, example.encoded, attributes, spreads).sum(axis=1) > 0
