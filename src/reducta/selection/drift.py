"""Sensors that only tell the time.

Where the decision changes only a few times, some slow sensor will match it by luck, also from one period to the next.
A cause moves when the decision does. So the slow parts of both are filtered out, and the rest must still agree.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.selection.grading import MISSING, Doubles
from reducta.selection.scoring import Fit

_WINDOWS = 32  # in the whole log
_SLOW_DECISION, _SLOW_SENSOR = 0.5, 0.3  # the most that they may vary within a window, as a share of their variance
_LEAST_SLOPE = 0.05
_FOLLOWS = 0.3  # the least slope of the quick parts, as a share of that of the whole


def only_tells_time(root: Fit, attributes: Sequence[int]) -> bool:
    """Whether these attributes predict the decision's slow course, but do not follow it where it changes."""
    sample = root.sample
    if sample.times is None:
        return False
    order = np.lexsort((np.argsort(sample.shuffled), sample.times))
    labels, values, _, prior = sample.voters
    truth = ((labels[:, None] == np.arange(len(prior))) * values[:, None])[order]
    truth, quick = truth - truth.mean(0), _quick(truth)
    if (quick**2).sum() >= _SLOW_DECISION * (truth**2).sum():
        return False
    lines = sample.coordinates(attributes)
    readings = sample.graded.values[lines][:, order].T
    readings = np.where(readings == MISSING, 0, readings)
    quick_readings = _quick(readings)
    if sample.is_nominal[lines].any() or (quick_readings.var(0) > _SLOW_SENSOR * readings.var(0)).any():
        return False
    whole, part = (truth**2).sum(), (quick**2).sum()
    slopes, quick_slopes = (np.einsum("ij,ik->jk", *pair) for pair in ((readings, truth), (quick_readings, quick)))
    if (quick_slopes * slopes).sum() / part >= _FOLLOWS * (slopes**2).sum() / whole:
        return False
    # A slow cause that acts at a threshold does not jump with the decision, but a vote on it does.
    shares = Fit(sample, attributes).shares[order]
    slope, quick_slope = (shares * truth).sum() / whole, (_quick(shares) * quick).sum() / part
    return bool(slope > _LEAST_SLOPE and quick_slope < _FOLLOWS * slope)


def _quick(series: NDArray[Any]) -> Doubles:
    """What is left of each column after its moving average is taken away."""
    rows, reach = np.arange(len(series)), max(len(series) // (2 * _WINDOWS), 1)
    starts, stops = np.maximum(rows - reach, 0), np.minimum(rows + reach + 1, len(series))
    sums = np.concatenate([np.zeros_like(series[:1], float), series.cumsum(0, dtype=float)])
    return series - ((sums[stops] - sums[starts]).T / (stops - starts)).T
