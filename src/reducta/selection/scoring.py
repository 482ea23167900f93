"""How well a set of attributes predicts each row from the others, and what any other attribute would add."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reducta.selection.candidates import Candidates, Tiles, candidate_losses
from reducta.selection.cells import Indices
from reducta.selection.effects import Errors
from reducta.selection.grading import Doubles
from reducta.selection.nearest import Nearest, nearest
from reducta.selection.sample import Sample
from reducta.selection.voting import LANES, best_smoothing, vote

_WIDENING = 0.75  # distances shrink by this power of the number of attributes
_EFFECT_SHARE = 0.5  # how much a candidate's effect on the errors counts beside its vote
_MOST_RACED = 512
_FIRST_ROWS = 256
_THINNING = 3


class Fit:
    """The vote on some attributes, in which no row hears itself, nor any row of its own period or group."""

    def __init__(self, sample: Sample, attributes: Sequence[int] = ()) -> None:
        self.sample, self.attributes = sample, tuple(attributes)
        self._lines, (labels, values, _, prior) = sample.coordinates(attributes), sample.voters
        if attributes:
            self.smoothing = best_smoothing(self._near, sample.voters)
            self.shares = vote(self._near, sample.voters, self.smoothing)
        else:
            self.shares = np.tile(prior, (len(sample), 1))
        self._own = self.shares[np.arange(len(sample)), labels].astype(np.float64)
        squares = np.einsum("ij,ij->i", self.shares, self.shares, dtype=np.float64)
        self.losses: Doubles = (squares - 2 * values * self._own + values.astype(float) ** 2) * sample.voters.weights
        """Each row's weighted squared error: for classes, the Brier score."""
        self.loss = float(self.losses.sum())

    @property
    def is_perfect(self) -> bool:
        """Of the fit of no attributes: whether the decision is the same in every row."""
        return self.loss < 1e-9 * len(self.sample)

    def score(self, root: "Fit") -> float:
        """The share of the loss of `root`, the fit of no attributes, that this one removes."""
        return 0.0 if root.is_perfect else min(1 - self.loss / root.loss, 1.0)

    @cached_property
    def _near(self) -> Nearest:
        points = self.sample.graded.values[self._lines]
        return nearest(points, points, self.sample.groups, self.sample.groups)

    @cached_property
    def errors(self) -> Errors:
        return Errors(self.sample, self.shares, self._lines)

    @cached_property
    def accuracy(self) -> float | None:
        """The weighted share of rows whose own class wins the vote."""
        labels, _, weights, _ = self.sample.voters
        return None if self.sample.is_number else float(np.average(self.shares.argmax(1) == labels, weights=weights))

    @cached_property
    def log_loss(self) -> float:
        """In nats, for as many rows of equal weight as the sample is worth. A number's errors are taken as normal."""
        weights = self.sample.voters.weights.astype(float)
        rows = weights.sum() ** 2 / (weights**2).sum()
        if self.sample.is_number:
            return float(rows / 2 * np.log(max(self.loss, 0) / len(weights) + 1e-9))
        return float(-rows * np.average(np.log(self._own + 1e-12), weights=weights))

    def _losses(self, tiles: Tiles, rows: Indices) -> Doubles:
        return candidate_losses(self.sample, self._near, (1 + len(self.attributes)) ** -_WIDENING, tiles, rows)

    def _effects(self, candidates: Candidates) -> Doubles:
        return _EFFECT_SHARE / self.errors.dependence * candidates.best_of(self.errors.gains)

    def best(self, candidates: Candidates, available: NDArray[np.bool_], bonus: Doubles | float = 0.0) -> int:
        """The available candidate of the highest gain, by successive halving: more rows score fewer candidates."""
        rows, effects, alive = self.sample.shuffled, self._effects(candidates) + bonus, np.flatnonzero(available)
        alive = np.sort(alive[np.argsort(-effects[alive], kind="stable")[:_MOST_RACED]])
        losses, done = np.zeros(len(candidates)), 0
        while len(alive) > 1:
            upto = max(_FIRST_ROWS, len(rows) // 8, done * _THINNING)
            upto = len(rows) if len(alive) <= LANES or 3 * upto > 2 * len(rows) else upto
            if done or len(candidates) > _MOST_RACED:
                tiles, lanes = Tiles.of(self.sample.graded.values, candidates.members[alive]), np.arange(len(alive))
            else:
                tiles, lanes = candidates.tiles, alive
            losses[alive] += self._losses(tiles, np.sort(rows[done:upto]))[lanes]
            ranked = alive[np.argsort(losses[alive] * (len(rows) / upto) - effects[alive], kind="stable")]
            if upto == len(rows):
                return int(ranked[0])
            alive, done = np.sort(ranked[: -(-len(alive) // (_THINNING * LANES)) * LANES]), upto
        return int(alive[0])
