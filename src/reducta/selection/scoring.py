"""How well a set of attributes predicts each row from the others, and what any other attribute would add."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reducta.selection.cells import Indices
from reducta.selection.effects import Doubles, Errors
from reducta.selection.nearest import Nearest, nearest
from reducta.selection.sample import Sample
from reducta.selection.voting import LANES, Ballots, Tiles, ballots, best_smoothing, candidate_losses, vote

P = dict(  # noqa: C408
    sharp=3.6, strength=1.2, pseudo=0.05, gamma=0.0, alpha=0.5, first=256, keep=3, power=0.75, follow=0.0
)


class Candidates:
    """Attributes, or groups of them that come together, laid out for the kernels."""

    def __init__(self, sample: Sample, units: Sequence[Sequence[int]]) -> None:
        self.sample, self.units = sample, [tuple(unit) for unit in units]
        lines: dict[int, list[int]] = {}
        for line, owner in enumerate(sample.owners.tolist()):
            lines.setdefault(owner, []).append(line)
        members = [[line for attribute in unit for line in lines[attribute]] for unit in units]
        widest = max(map(len, members), default=1)
        self.members = np.array([one + [-1] * (widest - len(one)) for one in members], np.intp).reshape(-1, widest)
        """The coordinates of each, filled up with -1."""

    def __len__(self) -> int:
        return len(self.units)

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles.of(self.sample.graded.values, self.members)

    def best_of(self, by_coordinate: Doubles) -> Doubles:
        """For each candidate, the highest figure among its coordinates."""
        return np.append(by_coordinate, -np.inf)[self.members].max(1)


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

    @cached_property
    def _scale(self) -> float:
        """The kernel widens as attributes accumulate."""
        return (1 + len(self.attributes)) ** -P["power"]

    @cached_property
    def _ballots(self) -> Ballots:
        return ballots(self._near, self.sample.voters, P["sharp"] * self._scale)

    def _losses(self, tiles: Tiles, rows: Indices) -> Doubles:
        v = self.sample.voters
        noise = (
            np.full(len(self.sample), self.loss / len(self.sample))
            if self.sample.is_number
            else self._own * (1 - self._own)
        )
        pseudo = P["pseudo"] + (P["follow"] * self.smoothing.pseudo_count if self.attributes else 0)
        return candidate_losses(
            tiles, self._ballots, v, rows, P["strength"] * self._scale, pseudo, (P["gamma"] * noise).astype(np.float32)
        )

    def gains(self, candidates: Candidates) -> Doubles:
        """For each candidate, about how much squared error it would remove. All rows score all of them."""
        rows, nothing = np.arange(len(self.sample)), Tiles.of(self.sample.graded.values, np.full((1, 1), -1))
        losses = self._losses(candidates.tiles, rows)[: len(candidates)]
        return self._losses(nothing, rows)[0] - losses + self._repeated(candidates)

    def _repeated(self, candidates: Candidates) -> Doubles:
        share = P["alpha"] if self.attributes else P.get("alpha0", P["alpha"])
        return share / self.errors.dependence * candidates.best_of(self.errors.gains())

    def best(self, candidates: Candidates, available: NDArray[np.bool_]) -> int:
        """The available candidate of the highest gain, by successive halving: more rows score fewer candidates."""
        rows, repeated = self.sample.shuffled, self._repeated(candidates)
        alive, losses, done, tiles = np.flatnonzero(available), np.zeros(len(candidates)), 0, candidates.tiles
        while len(alive) > 1:
            upto = len(rows) if len(alive) <= LANES else max(P["first"], len(rows) // 8, done * P["keep"])
            upto = len(rows) if 3 * upto > 2 * len(rows) else upto
            scored = self._losses(tiles, np.sort(rows[done:upto]))
            losses[alive] += scored[: len(alive)] if done else scored[alive]
            ranked = alive[np.argsort(losses[alive] * (len(rows) / upto) - repeated[alive], kind="stable")]
            if upto == len(rows):
                return int(ranked[0])
            alive, done = np.sort(ranked[: -(-len(alive) // (P["keep"] * LANES)) * LANES]), upto
            tiles = Tiles.of(self.sample.graded.values, candidates.members[alive])
        return int(alive[0])
