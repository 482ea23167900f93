"""Predict each row by the weighted vote of its nearest voters (Nadaraya and Watson), and score the candidates so.

One formula serves classes and numbers. A voter has a class and a value: among classes the value is 1, and a number is
the value of a voter of the only class. The prediction for a class is the weighted mean of what the voters give it,
drawn towards the prior by a pseudo-count.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import aligned, extremes, filled, greater, load16, store
from reducta.runtime.threads import map_spans
from reducta.selection.grading import Floats
from reducta.selection.nearest import Nearest, difference

LANES = 16
_CHUNK = 64  # rows whose losses are summed together, so that no sum depends on the number of threads
_LEAST_REACH = 0.002
_NEGLIGIBLE = 2e-3


class Voters(NamedTuple):
    """Sorted by class."""

    labels: NDArray[np.int32]
    values: Floats
    weights: Floats
    prior: Floats
    """For each class."""


class Smoothing(NamedTuple):
    sharpness: float
    """A voter as far as the furthest has about e to the minus this of the nearest one's weight."""
    pseudo_count: float


SMOOTHINGS = [
    Smoothing(*pair)
    for pair in (
        *product((1.0,), (1.0, 12.0, 100.0)),
        *product((3.0,), (0.3, 3.0, 20.0)),
        *product((6.0,), (0.1, 1.0, 5.0)),
        *product((12.0,), (0.05, 0.5, 2.0)),
        *product((30.0,), (0.03, 0.4)),
        *product((150.0,), (0.02, 0.3)),
    )
]
_SMOOTHINGS = np.array(SMOOTHINGS, np.float32).T.copy()


def best_smoothing(near: Nearest, voters: Voters) -> Smoothing:
    """The one with the least squared error, where the rows of `near` are the voters themselves."""
    chunks = -(-len(near.counts) // _CHUNK)
    losses = np.zeros((chunks, LANES), np.float32)
    map_spans(lambda *span: _try_smoothings(*near, *voters, _SMOOTHINGS, *span, losses), chunks, near.voters.size)
    return SMOOTHINGS[int(losses.sum(0, np.float64).argmin())]


def vote(near: Nearest, voters: Voters, smoothing: Smoothing) -> Floats:
    """For each row and class, its share of the vote; or for a number, the prediction."""
    shares = np.empty((len(near.counts), len(voters.prior)), np.float32)

    def count(start: int, stop: int) -> None:
        _vote(*near, *voters, *smoothing, start, stop, np.empty(near.apart.shape[1], np.float32), shares)

    map_spans(count, len(shares), near.voters.size // 2)
    return shares


@borrowing
def _fading(distance: Any) -> Any:
    """About e to the minus distance, with a heavier tail."""
    factor = filled(distance, 1) / (distance * 0.125 + 1)
    factor = factor * factor
    factor = factor * factor
    return factor * factor


@borrowing
def _reach(apart: Floats, row: int, count: int) -> float:
    furthest = load16(apart, (row, 0))
    for at in range(LANES, count, LANES):
        furthest = greater(furthest, load16(apart, (row, at)))
    return extremes(furthest)[1] + _LEAST_REACH


@kernel
def _try_smoothings(
    near: NDArray[np.int32],
    apart: Floats,
    counts: NDArray[np.int64],
    labels: NDArray[np.int32],
    values: Floats,
    weights: Floats,
    prior: Floats,
    smoothings: Floats,
    start: int,
    stop: int,
    losses: Floats,
) -> None:
    """One smoothing in each lane. Voters come class by class, so each class's votes are summed in a register."""
    pseudo, prior_squares = load16(smoothings, (1, 0)), 0.0
    zero = filled(pseudo, 0)
    for share in prior:
        prior_squares += share * share
    for row in range(start * _CHUNK, min(stop * _CHUNK, len(counts))):
        sharpness = load16(smoothings, (0, 0)) / _reach(apart, row, counts[row])
        total, own, squares, at = pseudo, pseudo * prior[labels[row]], pseudo * pseudo * prior_squares, 0
        while at < counts[row]:
            label, votes = labels[near[row, at]], zero
            while at < counts[row] and labels[np.uintp(near[row, at])] == label:
                voter = np.uintp(near[row, at])
                weight = _fading(sharpness * apart[row, at]) * weights[voter]
                total, votes, at = total + weight, votes + weight * values[voter], at + 1
            squares = squares + votes * (votes + pseudo * (2 * prior[label]))
            if label == labels[row]:
                own = own + votes
        loss = (squares / total - own * (2 * values[row])) / total + values[row] * values[row]
        store(losses, (row // _CHUNK, 0), load16(losses, (row // _CHUNK, 0)) + loss * weights[row])


@kernel
def _vote(
    near: NDArray[np.int32],
    apart: Floats,
    counts: NDArray[np.int64],
    labels: NDArray[np.int32],
    values: Floats,
    weights: Floats,
    prior: Floats,
    sharpness: float,
    pseudo_count: float,
    start: int,
    stop: int,
    faded: Floats,
    shares: Floats,
) -> None:
    for row in range(start, stop):
        scale, total, at = sharpness / _reach(apart, row, counts[row]), pseudo_count, 0
        for first in range(0, counts[row], LANES):
            store(faded, (first,), _fading(load16(apart, (row, first)) * scale))
        for label in range(len(prior)):
            votes = pseudo_count * prior[label]
            while at < counts[row] and labels[np.uintp(near[row, at])] == label:
                voter = np.uintp(near[row, at])
                weight = faded[at] * weights[voter]
                total, votes, at = total + weight, votes + weight * values[voter], at + 1
            shares[row, label] = votes
        for label in range(len(prior)):
            shares[row, label] /= total


class Ballots(NamedTuple):
    """What each row's voters say of its own class, with those of no weight left out."""

    voters: NDArray[np.int32]
    weights: Floats
    votes: Floats
    counts: NDArray[np.int64]


def ballots(near: Nearest, voters: Voters, sharpness: float) -> Ballots:
    found = Ballots(*map(np.empty_like, (near.voters, near.apart, near.apart, near.counts)))
    map_spans(
        lambda *span: _cast(*near, *voters[:3], sharpness, *span, *found), len(near.counts), near.voters.size // 2
    )
    return found


@kernel
def _cast(
    near: NDArray[np.int32],
    apart: Floats,
    counts: NDArray[np.int64],
    labels: NDArray[np.int32],
    values: Floats,
    weights: Floats,
    sharpness: float,
    start: int,
    stop: int,
    kept: NDArray[np.int32],
    faded: Floats,
    votes: Floats,
    kept_counts: NDArray[np.int64],
) -> None:
    for row in range(start, stop):
        for first in range(0, counts[row], LANES):
            store(faded, (row, first), _fading(load16(apart, (row, first)) * sharpness))
        count, label = np.uintp(0), labels[row]
        for at in range(counts[row]):
            voter, weight = np.uintp(near[row, at]), faded[row, at]
            kept[row, count], faded[row, count] = voter, weight * weights[voter]
            votes[row, count] = values[voter] * np.float32(labels[voter] == label)
            count += np.uintp(weight > _NEGLIGIBLE)
        kept_counts[row] = count


class Tiles(NamedTuple):
    """Candidates side by side, 16 to a tile, so that a voter's values for a whole tile are one vector."""

    slabs: Floats
    """By slab, row and lane. A tile has as many slabs as its widest candidate has coordinates."""
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, values: Floats, members: NDArray[np.intp]) -> "Tiles":
        """`members` has the coordinates of a candidate in each line, filled up with -1."""
        padded = np.full((-(-len(members) // LANES), LANES, members.shape[1]), -1)
        padded.reshape(-1, members.shape[1])[: len(members)] = members
        used = (padded >= 0).any(1)
        used[:, 0] = True
        lines = padded.transpose(0, 2, 1)[used]
        slabs = aligned((len(lines), values.shape[1], LANES), np.float32)
        map_spans(lambda *span: _interleave(values, lines, *span, slabs), len(lines), slabs.size // 2)
        return cls(slabs, np.concatenate([[0], used.sum(1).cumsum()]))


@kernel
def _interleave(values: Floats, lines: NDArray[np.intp], start: int, stop: int, slabs: Floats) -> None:
    for slab in range(start, stop):
        for lane in range(LANES):
            line = lines[slab, lane]
            for row in range(values.shape[1] if line >= 0 else 0):
                slabs[slab, row, lane] = values[line, row]


def candidate_losses(
    tiles: Tiles,
    cast: Ballots,
    voters: Voters,
    rows: NDArray[np.intp],
    strength: float,
    pseudo_count: float,
    noise: Floats,
) -> NDArray[np.float64]:
    """For each lane of each tile, the squared error of these rows' own class if that candidate were added."""
    chunks = -(-len(rows) // _CHUNK)
    losses = np.zeros(((len(tiles.starts) - 1) * chunks, LANES), np.float32)
    arguments = (*tiles, *cast, *voters, rows, strength, pseudo_count, noise)
    map_spans(lambda *span: _try_candidates(*arguments, *span, losses), len(losses), len(tiles.slabs) * len(rows) * 200)
    return losses.reshape(-1, chunks, LANES).sum(1, np.float64).ravel()


@kernel
def _try_candidates(
    slabs: Floats,
    starts: NDArray[np.int64],
    near: NDArray[np.int32],
    faded: Floats,
    votes: Floats,
    counts: NDArray[np.int64],
    labels: NDArray[np.int32],
    values: Floats,
    weights: Floats,
    prior: Floats,
    rows: NDArray[np.intp],
    strength: float,
    pseudo_count: float,
    noise: Floats,
    start: int,
    stop: int,
    losses: Floats,
) -> None:
    chunks = -(-len(rows) // _CHUNK)
    for job in range(start, stop):
        first, last, loss = starts[job // chunks], starts[job // chunks + 1], load16(losses, (job, 0))
        for place in range(job % chunks * _CHUNK, min((job % chunks + 1) * _CHUNK, len(rows))):
            row = rows[place]
            mine = load16(slabs, (first, row, 0))
            total, own = filled(mine, pseudo_count), filled(mine, pseudo_count * prior[labels[row]])
            squares = filled(mine, 0)
            for at in range(counts[row]):
                voter = near[row, at]
                distance = difference(load16(slabs, (first, voter, 0)), mine)
                for slab in range(first + 1, last):
                    distance = distance + difference(load16(slabs, (slab, voter, 0)), load16(slabs, (slab, row, 0)))
                factor = filled(mine, 1) / (distance * strength + 1)
                factor = factor * factor
                weight = factor * factor * faded[row, at]
                total, own, squares = total + weight, own + weight * votes[row, at], squares + weight * weight
            error = own / total - values[row]
            loss = loss + (error * error - squares / (total * total) * noise[row]) * weights[row]
        store(losses, (job, 0), loss)
