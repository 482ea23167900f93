"""Simulated data with a known answer. Nothing here was measured on a real plant."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.options import require_count

Floats = NDArray[np.float64]

_SIX_MONTHS = 182 * 24 * 60
_QUANTITIES = ("flow", "pressure", "temperature", "level", "speed")
_SENSORS_PER_LOOP = 5
_CRITICAL_LOOPS = 4
_DAMPING = 0.15
_UPSET_MINUTES = (30, 150)
_MINUTES_BETWEEN_UPSETS = 1400


class Plant(NamedTuple):
    log: pl.DataFrame
    """`time`, the sensors, and `state`, which is "steady" or "unsteady"."""
    causes: dict[str, str]
    """Each sensor whose upsets make the plant unsteady, and its near copy."""


def simulated_plant(rows: int = _SIX_MONTHS, sensors: int = 200, seed: int = 0) -> Plant:
    """A simulated log of one reading a minute from correlated sensors.

    The plant is a set of control loops that drift, follow a shared load, and now and then are upset: they leave their
    set point and swing. It is unsteady while any of four loops is upset; upsets of the others look the same and are
    harmless. Each loop has a sensor, a near copy of it, and three downstream, which blend it with two other
    loops and feel its upsets faintly.

    Parameters
    ----------
    rows : int, default 262,080
        Minutes to simulate; by default six months.
    sensors : int, default 200
        At least 20.
    seed : int, default 0

    Returns
    -------
    Plant
        Its `log`, and its `causes`: the four sensors whose upsets make it unsteady, each with its near copy.

    Examples
    --------
    >>> from reducta.datasets import simulated_plant
    >>> plant = simulated_plant(rows=1000, sensors=20)
    >>> plant.log.shape, len(plant.causes)
    ((1000, 22), 4)
    """
    require_count("rows", rows, least=1)
    require_count("sensors", sensors, least=_CRITICAL_LOOPS * _SENSORS_PER_LOOP)
    require_count("seed", seed)
    rng = np.random.default_rng(seed)
    loops, minutes = -(-sensors // _SENSORS_PER_LOOP), np.arange(rows)
    load = np.sin(2 * np.pi * minutes / 1440) + _drift(rng, rows, 5000)
    upset = [_upsets(rng, rows) for _ in range(loops)]
    calm = [rng.uniform(0.2, 0.6) * load + 0.5 * _drift(rng, rows, 600) + 0.5 * _drift(rng, rows, 3) for _ in upset]
    swings = [spells * _swing(rng, rows) for spells in upset]

    names = [f"{_QUANTITIES[rng.integers(len(_QUANTITIES))]}_{at + 1:03}" for at in rng.permutation(sensors)]
    columns = {}
    for at, name in enumerate(names):
        loop, role = divmod(at, _SENSORS_PER_LOOP)
        signal = calm[loop] + (swings[loop] if role < 2 else _DAMPING * swings[loop])
        if role >= 2:
            signal = 0.6 * signal + sum(rng.uniform(0.4, 0.7) * calm[other] for other in rng.choice(loops, 2))
        reading = signal + 0.1 * rng.standard_normal(rows)
        columns[name] = (rng.uniform(50, 500) + rng.uniform(1, 8) * reading).round(2)

    critical = rng.choice(sensors // _SENSORS_PER_LOOP, _CRITICAL_LOOPS, replace=False)
    unsteady = np.any([upset[loop] for loop in critical], axis=0)
    start = datetime(2024, 1, 1)
    log = pl.DataFrame(
        {
            "time": pl.datetime_range(start, start + timedelta(minutes=rows - 1), "1m", eager=True),
            **{name: columns[name] for name in sorted(names, key=lambda name: int(name.rpartition("_")[2]))},
            "state": pl.Series(["steady", "unsteady"]).gather(unsteady.astype(np.uint32)),
        }
    )
    return Plant(log, {names[at]: names[at + 1] for at in critical * _SENSORS_PER_LOOP})


def _drift(rng: np.random.Generator, rows: int, minutes: int) -> Floats:
    """Wanders by about 1 in this many minutes."""
    knots = rng.standard_normal(rows // minutes + 3)
    return np.interp(np.arange(rows) / minutes + rng.random(), np.arange(len(knots)), knots)


def _upsets(rng: np.random.Generator, rows: int) -> NDArray[np.bool_]:
    upset = np.zeros(rows, np.bool_)
    for start in rng.integers(0, rows, 1 + rows // _MINUTES_BETWEEN_UPSETS):
        upset[start : start + rng.integers(*_UPSET_MINUTES)] = True
    return upset


def _swing(rng: np.random.Generator, rows: int) -> Floats:
    wave = np.sin(2 * np.pi * np.arange(rows) / rng.uniform(6, 12))
    return rng.choice([-4, 4]) + (3 + 0.4 * _drift(rng, rows, 200)) * wave
