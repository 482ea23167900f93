"""Cells in units in which the degree of two numbers is 1 less their difference. Nominal codes already are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.neighbourhoods.costs import ends_of, spread_of

Floats = NDArray[np.float64]

_FAR = 1e300  # where a missing value lies if it is a value of its own


class Cells(NamedTuple):
    """One row of the table in each row. A tolerated missing value is NaN."""

    low: Floats
    high: Floats
    """The same array, unless some attribute is an interval."""
    is_interval: NDArray[np.bool_]
    decisions: Floats

    def take(self, rows: NDArray[Any], attributes: Sequence[int] | None = None) -> "Cells":
        columns = np.arange(len(self.is_interval)) if attributes is None else np.array(attributes, np.intp)
        at, is_interval = np.ix_(rows, columns), self.is_interval[columns]
        low = np.ascontiguousarray(self.low[at])
        high = np.ascontiguousarray(self.high[at]) if is_interval.any() else low
        return Cells(low, high, is_interval, self.decisions[rows])

    def run(self, start: int, stop: int) -> "Cells":
        return Cells(self.low[start:stop], self.high[start:stop], self.is_interval, self.decisions[start:stop])

    def deciding(self, decision: float) -> "Cells":
        return self._replace(decisions=np.full(len(self.low), decision))


class Scale:
    """The units of one table's numbers, for its own rows and for new ones."""

    def __init__(self, encoded: Encoded, radius: float) -> None:
        numbers = {at: one.low for at, one in encoded.measured.items() if one.relation.scaled}
        self._units = {at: unit_of(values, radius) for at, values in numbers.items()}

    def cells(self, encoded: Encoded, decisions: Floats) -> Cells:
        is_interval = np.array([at in encoded.measured and at not in self._units for at in range(encoded.width)], bool)
        ends = [np.empty((encoded.rows, encoded.width)) for _ in range(1 + is_interval.any())]
        for at in range(encoded.width):
            for matrix, values in zip(ends, ends_of(encoded, at), strict=False):
                values = in_units(values, *self._units[at]) if at in self._units else values
                matrix[:, at] = values if encoded.tolerate else np.where(np.isnan(values), _FAR, values)
        return Cells(ends[0], ends[-1], is_interval, decisions)


def unit_of(values: Floats, radius: float) -> tuple[float, float]:
    """An origin among the values, so that a large offset costs no precision, and the difference of degree 0."""
    spread = spread_of(values)
    return (float(np.nanmin(values)), radius * spread) if spread else (0.0, np.inf)


def in_units(values: Floats, origin: float, unit: float) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.clip((values / 2 - origin / 2) / (unit / 2), -_FAR / 2, _FAR / 2)
