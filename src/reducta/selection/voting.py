"""Predict each row by the weighted vote of its nearest voters (Nadaraya and Watson).

One formula serves classes and numbers. A voter has a class and a value: among classes the value is 1, and a number is
the value of a voter of the only class. The prediction for a class is the weighted mean of what the voters give it,
drawn towards the prior by a pseudo-count.
"""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import extremes, filled, greater, load16, store
from reducta.runtime.threads import map_spans
from reducta.selection.grading import Floats
from reducta.selection.nearest import Nearest

LANES = 16
CHUNK = 64  # rows whose losses are summed together, so that no sum depends on the number of threads
_LEAST_REACH = 0.002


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
    chunks = -(-len(near.counts) // CHUNK)
    losses = np.zeros((chunks, LANES), np.float32)
    given: tuple[Any, ...] = (*near, *voters, _SMOOTHINGS, losses)
    map_spans(partial(_try_smoothings, *given), chunks, near.voters.size)
    return SMOOTHINGS[int(losses.sum(0, np.float64).argmin())]


def vote(near: Nearest, voters: Voters, smoothing: Smoothing) -> Floats:
    """For each row and class, its share of the vote; or for a number, the prediction."""
    shares = np.empty((len(near.counts), len(voters.prior)), np.float32)

    def count(start: int, stop: int) -> None:
        faded = np.empty(near.apart.shape[1], np.float32)
        given: tuple[Any, ...] = (*near, *voters, *smoothing, start, stop, faded, shares)
        _vote(*given)

    map_spans(count, len(shares), near.voters.size // 2)
    return shares


@borrowing
def fading(distance: Any) -> Any:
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
    losses: Floats,
    start: int,
    stop: int,
) -> None:
    """One smoothing in each lane. Voters come class by class, so each class's votes are summed in a register."""
    pseudo, prior_squares = load16(smoothings, (1, 0)), 0.0
    zero = filled(pseudo, 0)
    for share in prior:
        prior_squares += share * share
    for row in range(start * CHUNK, min(stop * CHUNK, len(counts))):
        sharpness, mine, distances = load16(smoothings, (0, 0)) / _reach(apart, row, counts[row]), near[row], apart[row]
        total, own, squares = pseudo, pseudo * prior[labels[row]], pseudo * pseudo * prior_squares
        at, count = np.uintp(0), np.uintp(counts[row])
        while at < count:
            label, votes = labels[mine[at]], zero
            while at < count and labels[np.uintp(mine[at])] == label:
                voter = np.uintp(mine[at])
                weight = fading(sharpness * distances[at]) * weights[voter]
                total, votes, at = total + weight, votes + weight * values[voter], at + np.uintp(1)
            squares = squares + votes * (votes + pseudo * (2 * prior[label]))
            if label == labels[row]:
                own = own + votes
        loss = (squares / total - own * (2 * values[row])) / total + values[row] * values[row]
        store(losses, (row // CHUNK, 0), load16(losses, (row // CHUNK, 0)) + loss * weights[row])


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
        scale, total = sharpness / _reach(apart, row, counts[row]), np.float32(pseudo_count)
        for first in range(0, counts[row], LANES):
            store(faded, (first,), fading(load16(apart, (row, first)) * scale))
        mine, at, count = near[row], np.uintp(0), np.uintp(counts[row])
        for label in range(len(prior)):
            votes = np.float32(pseudo_count * prior[label])
            while at < count and labels[np.uintp(mine[at])] == label:
                voter = np.uintp(mine[at])
                weight = faded[at] * weights[voter]
                total, votes, at = total + weight, votes + weight * values[voter], at + np.uintp(1)
            shares[row, label] = votes
        for label in range(len(prior)):
            shares[row, label] /= total
