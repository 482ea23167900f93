"""What every relation declares. Nothing outside this package asks which relation it has."""

from abc import ABC, abstractmethod
from dataclasses import astuple
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.dispatch import by_record

Floats = NDArray[np.float64]

TIE = 1e-9
MOST_COST = 1 + TIE
"""Two rows are similar while their costs add up to no more than this."""

Cost = Any
"""A named tuple of a relation's parameters, with the method `cell_cost`. Kernels are compiled for its class."""


@by_record
def cell_cost(self: Cost, low: float, high: float, other_low: float, other_high: float) -> float:
    """What two different cells cost, neither of them missing. A number is both ends of its cell."""
    return self.cell_cost(low, high, other_low, other_high)


class Relation(ABC):
    """Reflexive: equal cells always cost nothing."""

    compares: ClassVar[str]
    """The option of `Table` that takes it: "numeric" or "intervals"."""
    transitive: ClassVar[bool] = False
    """Whether it is an equivalence, so that cells can be replaced by codes."""
    symmetric: ClassVar[bool] = True
    """Every structure relies on this, and counts each pair from either side."""
    graded: ClassVar[bool] = False
    """Whether a pair is similar to a degree, not just similar or not."""
    scaled: ClassVar[bool] = False
    """Whether it measures differences in standard deviations of the whole column."""
    tighten: ClassVar[str] = ""
    """How a user makes fewer rows similar."""
    loosen: ClassVar[str] = ""

    @property
    def additive(self) -> bool:
        """Whether a cost can lie between 0 and ∞, so that attributes part a pair together though none does alone.

        The bounds of such a relation are balls, given by `reach`. Those of any other are exact `ranges`.
        """
        return False

    @abstractmethod
    def cost(self, spread: float) -> Cost:
        """For a column with this standard deviation, which only a `scaled` relation is given."""

    def reach(self, spread: float) -> float:
        """How far apart the centres of similar cells can be: for intervals, as a share of their two half-widths."""
        raise NotImplementedError

    @property
    def axes(self) -> int:
        """How many `ranges` it has."""
        return 1

    def ranges(self, low: Floats, high: Floats) -> list[Floats]:
        """Two cells are similar exactly when their ranges meet on every axis.

        Each axis is `ends[part, 2 * row + end]`: a rounded end, then what to add to it. Missing values lie at ∞.
        By default the range is the cell's centre.
        """
        return [points(low if low is high else low / 2 + high / 2)]

    def __str__(self) -> str:
        values = (f"{one:g}" if isinstance(one, float | int) else repr(one) for one in astuple(self))  # type: ignore[call-overload]
        return f"{type(self).__name__}({', '.join(values)})"


def points(values: Floats) -> Floats:
    """An axis of `Relation.ranges` on which only equal values meet."""
    return np.stack((np.where(np.isnan(values), np.inf, values).repeat(2), np.zeros(2 * len(values))))
