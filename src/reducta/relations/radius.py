"""The neighbourhood relation: a Euclidean ball over all numeric attributes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from reducta.options import require_number
from reducta.relations.base import Relation


class _RadiusCost(NamedTuple):
    half_reach: float
    """Halves, so that the difference of the largest numbers does not overflow."""

    def cell_cost(self, low: float, high: float, other_low: float, other_high: float) -> float:
        return ((low / 2 - other_low / 2) / self.half_reach) ** 2


@dataclass(frozen=True)
class Radius(Relation):
    """Rows are similar within a distance of each other, over all numeric columns together.

    Parameters
    ----------
    radius : float, default 1.0
        The Euclidean distance, with each column in units of its standard deviation.

    Examples
    --------
    >>> import reducta
    >>> table = reducta.Table([[0.0], [0.1], [5.5]], decision=None, numeric=reducta.Radius(0.5))
    >>> reducta.similar_rows(table, 0).tolist()
    [0, 1]
    """

    radius: float = 1.0

    compares = "numeric"
    scaled = True
    tighten, loosen = "lower the radius", "raise the radius"

    def __post_init__(self) -> None:
        require_number("Radius", self.radius)

    @property
    def additive(self) -> bool:
        return self.radius > 0

    def cost(self, spread: float) -> _RadiusCost:
        return _RadiusCost(self.reach(spread / 2))

    def reach(self, spread: float) -> float:
        return float(self.radius * spread) if spread else math.inf
