"""Score many candidates at once: each lane of a vector reweighs a row's voters by one more attribute."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import aligned, filled, load16, store
from reducta.runtime.threads import map_spans
from reducta.selection.cells import Indices
from reducta.selection.grading import Doubles, Floats
from reducta.selection.nearest import Nearest, difference
from reducta.selection.sample import Sample
from reducta.selection.voting import CHUNK, LANES, fading

# Little smoothing ranks candidates best, even where the labels are noisy.
PSEUDO_COUNT = 0.05
SHARPNESS = 3.6
"""Of the weights that the chosen attributes give."""
STRENGTH = 1.2
"""A candidate multiplies a weight by (1 + this * difference) ** -4."""


class Tiles(NamedTuple):
    """Candidates side by side, 16 to a tile, so that a voter's values for a whole tile are one vector."""

    slabs: Floats
    """By slab, row and lane. A tile has as many slabs as its widest candidate has coordinates."""
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, values: Floats, members: Indices) -> "Tiles":
        """`members` has the coordinates of a candidate in each line, filled up with -1."""
        padded = np.full((-(-len(members) // LANES), LANES, members.shape[1]), -1)
        padded.reshape(-1, members.shape[1])[: len(members)] = members
        used = padded.max(1) >= 0
        used[:, 0] = True
        lines = padded.transpose(0, 2, 1)[used]
        slabs = aligned((len(lines), values.shape[1], LANES), np.float32)
        map_spans(lambda start, stop: _interleave(values, lines, start, stop, slabs), len(lines), slabs.size // 2)
        return cls(slabs, np.concatenate([[0], used.sum(1).cumsum()]))


class Candidates:
    """Attributes, or sets of them that come together."""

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

    def best_of(self, by_coordinate: NDArray[Any]) -> Doubles:
        """For each candidate, the highest figure among its coordinates."""
        return np.append(by_coordinate, -np.inf)[self.members].max(1)


def candidate_losses(sample: Sample, near: Nearest, scale: float, tiles: Tiles, rows: Indices) -> Doubles:
    """For each lane of each tile, the squared error of these rows' own class if that candidate were added.

    `scale` multiplies every distance. The voters stay those that were nearest without the candidate.
    """
    chunks, count = -(-len(rows) // CHUNK), len(tiles.starts) - 1
    losses = np.zeros((chunks, count, LANES), np.float32)

    def score(start: int, stop: int) -> None:
        ballots = aligned((CHUNK, 2, near.apart.shape[1]), np.float32)
        given: tuple[Any, ...] = (*tiles, *near, *sample.voters, rows, scale, start, stop, ballots, losses)
        _score(*given)

    map_spans(score, chunks, (len(tiles.slabs) + 1) * len(rows) * near.apart.shape[1] // 2)
    return losses.sum(0, np.float64).ravel()


@kernel
def _interleave(values: Floats, lines: Indices, start: int, stop: int, slabs: Floats) -> None:
    for slab in range(start, stop):
        for lane in range(LANES):
            line = lines[slab, lane]
            for row in range(values.shape[1] if line >= 0 else 0):
                slabs[slab, row, lane] = values[line, row]


@borrowing
def _reweighed(distance: Any, strength: float, weight: float) -> Any:
    factor = filled(distance, 1) / (distance * strength + 1)
    factor = factor * factor
    return factor * factor * weight


@kernel
def _score(
    slabs: Floats,
    starts: NDArray[np.int64],
    near: NDArray[np.int32],
    apart: Floats,
    counts: NDArray[np.int64],
    labels: NDArray[np.int32],
    values: Floats,
    weights: Floats,
    prior: Floats,
    rows: Indices,
    scale: float,
    start: int,
    stop: int,
    ballots: Floats,
    losses: Floats,
) -> None:
    """For each chunk of rows, `ballots` gets every voter's weight and what it gives to the row's own class."""
    strength = STRENGTH * scale
    for chunk in range(start, stop):
        part = rows[chunk * CHUNK : (chunk + 1) * CHUNK]
        for place, row in enumerate(part):
            for first in range(0, counts[row], LANES):
                store(ballots, (place, 0, first), fading(load16(apart, (row, first)) * (SHARPNESS * scale)))
            voters, faded, votes, label = near[row], ballots[place, 0], ballots[place, 1], labels[row]
            for at in range(counts[row]):
                voter = np.uintp(voters[at])
                faded[at] *= weights[voter]
                votes[at] = values[voter] * np.float32(labels[voter] == label)
        for tile in range(len(starts) - 1):
            first, last, loss = starts[tile], starts[tile + 1], load16(losses, (chunk, tile, 0))
            for place, row in enumerate(part):
                voters, faded, votes = near[row], ballots[place, 0], ballots[place, 1]
                mine = load16(slabs, (first, row, 0))
                total, own = filled(mine, PSEUDO_COUNT), filled(mine, PSEUDO_COUNT * prior[labels[row]])
                for at in range(counts[row] if last == first + 1 else 0):  # the usual case, with no loop inside
                    weight = _reweighed(difference(load16(slabs, (first, voters[at], 0)), mine), strength, faded[at])
                    total, own = total + weight, own + weight * votes[at]
                for at in range(counts[row] if last > first + 1 else 0):
                    distance = filled(mine, 0)
                    for slab in range(first, last):
                        other = load16(slabs, (slab, voters[at], 0))
                        distance = distance + difference(other, load16(slabs, (slab, row, 0)))
                    weight = _reweighed(distance, strength, faded[at])
                    total, own = total + weight, own + weight * votes[at]
                error = own / total - values[row]
                loss = loss + error * error * weights[row]
            store(losses, (chunk, tile, 0), loss)
