"""The one held-out test: how many of the attributes picked so far, in their order, help on rows not seen.

The best of many candidates is lucky, so the loss alone goes on falling even on shuffled labels. The test is strict
about whether anything helps, and lenient about the picks that follow. A pick helps if the vote improves, or if it shows
in one of three ways that see what a vote of near rows cannot: its effect on the errors repeats over all rows, it sorts
the classes among rows that were equal, or a complete design needs it.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.selection.crisp import Boundary, needed_by_design
from reducta.selection.drift import only_tells_time
from reducta.selection.grading import Doubles
from reducta.selection.sample import INDEPENDENT, Sample
from reducta.selection.scoring import Fit

Evidence = Literal["vote", "effect", "pair", "granules", "design"]

STRICT = 2.5
"""Surprise past the luck of the best candidate, which chance reaches about once in a hundred times."""
PATIENCE = 3
"""Picks in a row that may fail before the search gives up."""
_MOST_PATIENCE, _PATIENCE_A_PICK = 10, 0.7
_LEVEL = 0.03  # a loss that has risen by more than this share of a guess's will not come back
_FIRST_LUCK, _FIRST_NATS = 1.25, 4.0  # with these, shuffled labels pass about once in a hundred times
_LEAST_GAIN, _LEAST_LENIENT_GAIN = 0.005, 0.0005  # shares of the loss that is left
_LEAST_OF_GUESS = 0.0002
_LUCKY_DEVIATIONS, _CLUSTER_DEVIATIONS = 2.5, 2.0
_FALSE_DISCOVERIES = 0.2
_DENSE = 0.2  # where this share of the candidates say something alone, none is suspected of luck
_FEW_ROWS = 2000  # in which a useful pick may show only faintly; in more, a faint one is of no use


class Pick(NamedTuple):
    attributes: tuple[int, ...]
    score: float
    accuracy: float | None
    evidence: Evidence | None


class Exact(NamedTuple):
    """Rows whose equality can be told: their decisions, and each attribute's codes if it has any."""

    decision: NDArray[Any]
    codes: Callable[[int], NDArray[Any] | None]

    @classmethod
    def of(cls, sample: Sample) -> "Exact":
        graded = sample.graded

        def codes(attribute: int) -> NDArray[Any] | None:
            line, *others = sample.coordinates([attribute])
            return None if others or graded.sizes[line] < graded.distinct[line] else graded.bins[line]

        return cls(sample.voters.values if sample.is_number else sample.voters.labels, codes)

    def needed(self, attributes: Sequence[int], is_number: bool) -> list[int]:
        """Those that matter, if these attributes form a complete design."""
        if 2 ** len(attributes) > 2 * len(self.decision):
            return []
        columns = [codes for one in attributes if (codes := self.codes(one)) is not None]
        places = needed_by_design(columns, self.decision, is_number) if len(columns) == len(attributes) else []
        return [attributes[place] for place in places]


class Path:
    """Picks in order, of which the first `helpful` help. Each was the best of `candidates` attributes."""

    def __init__(
        self, sample: Sample, candidates: int, exact: Exact, needed: Sequence[int], *, lenient: bool = False
    ) -> None:
        self._lenient = lenient
        self.sample, self.needed, self._exact = sample, set(needed), exact
        self._candidates, self.luck = candidates, math.log(max(candidates, 1))
        self.root = self.fit = Fit(sample)
        self.picks: list[Pick] = []
        self.helpful = 0
        self.is_established = False
        """Whether anything has been shown to help."""
        self._boundary: tuple[int, int, Boundary] | None = None
        self._losses = self.root.losses
        self._mark(self.root)

    def _mark(self, fit: Fit) -> None:
        """Later picks are measured from here."""
        self._losses, self._margin = min(self._losses, fit.losses, key=np.sum), 0.0
        self._log_loss, self._marked = fit.log_loss, len(fit.attributes)

    @cached_property
    def alone(self) -> Doubles:
        """For each coordinate, the surprise of what it says with no other."""
        return self.root.errors.surprises(np.arange(len(self.sample.owners)))

    @cached_property
    def _relevant(self) -> set[int]:
        """By Benjamini and Hochberg's rule. Chernoff's bound is some five times the chance itself."""
        order = np.argsort(-self.alone, kind="stable")
        limits = _FALSE_DISCOVERIES * np.arange(1, len(order) + 1) / max(self._candidates, 1)
        passed = (np.exp(-self.alone[order]) / 5 < limits) & (self.alone[order] > 1)
        return set(self.sample.owners[order[: np.flatnonzero(passed).max(initial=-1) + 1]].tolist())

    @property
    def _spare(self) -> float:
        """Of the attributes not picked, the share that say something alone."""
        return len(self._relevant.difference(self.fit.attributes)) / max(self._candidates - len(self.fit.attributes), 1)

    @property
    def is_open(self) -> bool:
        """Whether more picks could still move the stop. A long climb is slow and uneven, so it gets more patience."""
        pending = len(self.picks) - self.helpful
        if pending < PATIENCE:
            return True
        is_level = self.fit.loss < self._losses.sum() + _LEVEL * self.root.loss
        patience = min(PATIENCE + _PATIENCE_A_PICK * self.helpful, _MOST_PATIENCE)
        return is_level and self._spare > 0 and pending < patience

    def is_significant(self, surprise: float) -> bool:
        """Whether the best of so many useless candidates would reach this about once in a hundred times."""
        return surprise > self.luck + STRICT

    def attempt(self, unit: Sequence[int]) -> tuple[Fit, Evidence | None]:
        """The vote with these attributes added, and how it shows that they help, if it does."""
        fit = Fit(self.sample, (*self.fit.attributes, *unit))
        if self.root.is_perfect:
            return fit, None
        if self._vote_improves(fit, unit):
            return fit, "vote"
        lines = self.sample.coordinates(unit)
        effect = self.fit.errors.surprises(lines).max() - math.log(len(lines))
        if self.is_significant(effect) and len(self.picks) - self.helpful < PATIENCE:
            return fit, "effect"
        if self.needed.intersection(unit) or {*unit} & {*self._exact.needed(fit.attributes, self.sample.is_number)}:
            return fit, "design"
        return fit, "granules" if self._sorts_equal_rows(fit.attributes) else None

    def add(self, fit: Fit, evidence: Evidence | None, *, forced: bool = False) -> None:
        unit = fit.attributes[len(self.fit.attributes) :]
        self.picks.append(Pick(unit, fit.score(self.root), fit.accuracy, evidence))
        if evidence or forced:
            self.helpful, self.is_established = len(self.picks), self.is_established or bool(evidence)
            self._mark(fit)
        else:
            self._margin += self._margin_of(fit, unit)
        self.fit = fit

    def _margin_of(self, fit: Fit, unit: Sequence[int]) -> float:
        """What a pick must gain. One that says nothing alone is probably lucky, and must gain more than luck does."""
        gains = self.fit.losses - fit.losses
        deviation = math.sqrt(len(gains)) * float(gains.std())
        least = _LEAST_LENIENT_GAIN if self._lenient else _LEAST_GAIN
        margin = least * self.fit.loss + _LEAST_OF_GUESS * self.root.loss
        if not self._relevant.intersection(unit):
            margin += _LUCKY_DEVIATIONS * deviation * max(1 - self._spare / _DENSE, 0)
        # Where rows move together, the gain must hold from one period or group to the next.
        return margin + _CLUSTER_DEVIATIONS * deviation * math.sqrt(self.sample.dependence(gains[:, None]) - 1)

    def _vote_improves(self, fit: Fit, unit: Sequence[int]) -> bool:
        if not self.is_established:
            gains = self._losses - fit.losses
            dependence = min(self.root.errors.dependence, self.sample.dependence(gains[:, None]))
            nats = (self._log_loss - fit.log_loss) / dependence
            # A number's errors may be far from normal, and then two outliers that meet are worth many nats.
            least = _LUCKY_DEVIATIONS * math.sqrt(len(gains)) * gains.std() if self.sample.is_number else 0
            penalty = (len(self.picks) + 1 - self.helpful) * _FIRST_LUCK * self.luck + _FIRST_NATS
            return bool(gains.sum() > least and nats > penalty) and not only_tells_time(self.root, fit.attributes)
        return bool(self._losses.sum() - fit.loss > self._margin + self._margin_of(fit, unit))

    def _sorts_equal_rows(self, attributes: Sequence[int]) -> bool:
        """Whether those since the mark sort the rows that were equal at it, more than luck does at best."""
        columns = [codes for one in attributes if (codes := self._exact.codes(one)) is not None]
        if self.sample.is_number or len(columns) < len(attributes) or self.fit.errors.dependence > INDEPENDENT:
            return False
        # Kept from the last call: how many columns made its granules, and how many its parts.
        granulated, split, boundary = self._boundary or (0, 0, Boundary.of(self._exact.decision))
        for count in range(split, len(self.fit.attributes) + 1):
            boundary = boundary.split(columns[count - 1]) if count > split else boundary
            boundary = boundary.as_granules() if count == self._marked > granulated else boundary
        self._boundary = self._marked, len(self.fit.attributes), boundary
        # An exact search takes many weak picks, so each gets this test too, until one has failed.
        margin = 1 if self._lenient and len(boundary.rows) < _FEW_ROWS else STRICT
        is_next = self._marked == len(attributes) - 1
        if self._lenient and is_next and boundary.surprise(columns[-1]) > self.luck + margin:
            return True
        for codes in columns[len(self.fit.attributes) :]:
            boundary = boundary.split(codes)
        added = len(attributes) - self._marked
        luck = math.log(math.comb(max(self._candidates - self._marked, added), added))
        return boundary.evidence() > luck + margin
