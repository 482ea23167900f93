"""The greedy searches: forward, core-first and backward."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from reducta.granules import Granules
from reducta.measures import ENTROPY, Measure
from reducta.runtime.progress import report
from reducta.search.chance import Chance
from reducta.search.goal import Goal
from reducta.search.pruning import indispensable, leave_one_out, needed, prune

_PATIENCE = 5  # picks in a row that do not help before giving up: one may help only with a later one


@dataclass
class Search:
    """One run. Each method returns the attributes that, with `keep`, make a reduct."""

    goal: Goal
    rank: Measure
    keep: Sequence[int] = ()
    chance: Chance | None = None
    """Given one, a search ranked by entropy looks ahead over pairs when no attribute helps alone."""
    core: list[int] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)
    """Attributes that were picked and later turned out not to be needed."""
    _totals: dict[tuple[int, ...], int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._base = self.goal.root.refine(self.keep)
        forced = set(self.keep)
        self._free = [attribute for attribute in range(self._base.width) if attribute not in forced]

    def by(self, search: str) -> list[int]:
        if self.goal.measure.monotone == "never" and self.goal.met(self._base):
            return []  # from any other start, a rise on the way could hide this
        return SEARCHES[search](self)

    def _grow(self) -> Iterator[Granules]:
        """Add the best attribute until the goal is met, yielding the granules at the start and after each round."""
        granules, total = self._base.refine(self.core), None
        taken, chance = set(self.core), self.chance
        candidates = [attribute for attribute in self._free if attribute not in taken]
        yield granules
        while (totals := self._next_totals(granules, total, candidates)) is not None:
            best = self._best(granules, candidates, totals)
            before, total_before = granules, total
            granules, total = before.refine([candidates[best]]), int(totals[best])
            if chance and (affordable := chance.paired_candidates(len(candidates))) > 1:
                total_before = before.total(ENTROPY) if total_before is None else total_before
                if chance.looks_lucky(before, granules, total_before, total):
                    strongest = _lowest_first(candidates, totals, ENTROPY.slack(before.rows))[:affordable]
                    if pair := chance.best_pair(before, sorted(strongest)):
                        granules = before.refine(pair)
                        total = granules.total(ENTROPY)
                    else:
                        chance = None  # more attributes only make smaller granules, in which a pair is harder to see
            for pick in granules.attributes[len(before.attributes) :]:
                candidates.remove(pick)
            if self.rank == self.goal.measure:
                self._totals[granules.attributes] = total
            yield granules

    def _next_totals(self, granules: Granules, total: int | None, candidates: list[int]) -> NDArray[np.int64] | None:
        """The candidates' totals under the rank; None once the goal is met. `total` is that of `granules`, if known."""
        goal = self.goal
        # While each round lowers the loss, an exact goal is plainly missed, and finding L(C) can wait. Often it is 0.
        patient = self.rank == goal.measure and granules.is_equivalence and not goal.epsilon
        if patient:
            total = granules.total(self.rank) if total is None else total
            goal.reached(total)
        if not candidates or (total == 0 if patient else goal.met(granules)):
            return None
        report(f"Choosing attribute {len(granules.attributes) + 1} from {len(candidates):,}")
        totals = granules.totals(candidates, self.rank)
        if patient and not goal.is_missed_at(total or 0, int(totals.min())) and goal.met(granules):
            return None
        return totals

    def forward(self) -> list[int]:
        rounds = deque((granules.attributes for granules in self._grow()), maxlen=2)
        picks = list(rounds[-1][len(self.keep) + len(self.core) :])
        if self.goal.is_monotone:
            # The core cannot go. Nor can a last pick that came alone: without it the goal was missed.
            doubted = len(picks) - (len(rounds[-1]) - len(rounds[0]) == 1)
            base = self._base.refine(self.core + picks[doubted:])
            kept = self.core + prune(self.goal, base, picks[:doubted]) + picks[doubted:]
        else:
            kept = prune(self.goal, self._base, self.core + picks)
        self.dropped = [attribute for attribute in self.core + picks if attribute not in kept]
        return kept

    def while_helpful(self, helpful: Callable[[list[int]], list[int]]) -> list[int]:
        """What `helpful` keeps of the forward picks. Picking ends once it has dropped the last few."""
        picks, due = list[int](), _PATIENCE
        for granules in self._grow():
            picks = list(granules.attributes[len(self.keep) :])
            if len(picks) >= due:
                kept = helpful(picks)
                reached = picks.index(kept[-1]) + 1 if kept else 0
                due = reached + max(reached, _PATIENCE)  # a long climb is slow and uneven
                if len(picks) >= due:
                    return kept
        return helpful(picks)

    def core_first(self) -> list[int]:
        report("Finding the core")
        self.core = indispensable(self.goal, self._base, self._free)
        return self.forward()

    def backward(self) -> list[int]:
        report("Dropping the least significant attributes")
        kept = self._strongest_first(self._free)
        # An attribute of no significance is always the next to go, so all of those can go in one sweep.
        same = (
            self.goal if self.rank == self.goal.measure and not self.goal.epsilon else Goal(self.goal.root, self.rank)
        )
        if self.goal.is_monotone and same.is_monotone:
            kept = needed(
                lambda others: self.goal.met(others) and (same is self.goal or same.met(others)), self._base, kept
            )
            if same is self.goal:
                return sorted(kept)
        while spare := {
            one: others.total(self.rank) for one, others in leave_one_out(self._base, kept) if self.goal.met(others)
        }:
            lowest = min(spare.values()) + self.rank.slack(self._base.rows)
            kept.remove([one for one, total in spare.items() if total <= lowest][-1])
            report(f"Dropping the least significant of {len(kept):,} attributes")
        return sorted(kept)

    def _best(self, granules: Granules, candidates: list[int], totals: NDArray[np.int64]) -> int:
        """Where the candidate of lowest loss is. Ties go to the lowest entropy, then to the first column."""
        tied = np.flatnonzero(totals <= totals.min() + self.rank.slack(granules.rows))
        if len(tied) > 1 and granules.has_entropy and self.rank != ENTROPY:
            entropies = granules.totals([candidates[at] for at in tied], ENTROPY)
            tied = tied[entropies <= entropies.min() + ENTROPY.slack(granules.rows)]
        return int(tied[0])

    def _strongest_first(self, attributes: list[int]) -> list[int]:
        """In order of what each says alone, then of columns. Of equally significant attributes, the last goes first."""
        root = self.goal.root
        measure = ENTROPY if root.has_entropy else self.rank
        return _lowest_first(attributes, root.totals(attributes, measure), measure.slack(root.rows))

    def totals_along(self, attributes: Sequence[int]) -> list[int]:
        """The goal measure's total under none of `attributes`, the first, the first two, and so on."""
        totals, granules = [], self.goal.root
        for count in range(len(attributes) + 1):
            total = self._totals.get(tuple(attributes[:count]))
            if total is None:
                granules = granules.refine(attributes[len(granules.attributes) : count])
                total = granules.total(self.goal.measure)
            totals.append(total)
        return totals


def in_greedy_order(base: Granules, attributes: Sequence[int]) -> list[int]:
    """The order in which a forward search by entropy would pick these attributes."""
    left, ordered = sorted(attributes), list[int]()
    while left:
        ordered.append(_lowest_first(left, base.totals(left, ENTROPY), ENTROPY.slack(base.rows))[0])
        left.remove(ordered[-1])
        base = base.refine(ordered[-1:])
    return ordered


def _lowest_first(attributes: list[int], totals: NDArray[np.int64], slack: int) -> list[int]:
    order = np.argsort(totals, kind="stable")
    tier = np.cumsum(np.diff(totals[order], prepend=0) > slack)
    return [attributes[at] for at in order[np.lexsort((order, tier))].tolist()]


SEARCHES = {"forward": Search.forward, "core-first": Search.core_first, "backward": Search.backward}
