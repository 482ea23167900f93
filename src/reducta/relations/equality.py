"""Pawlak's indiscernibility: nominal values, and numbers once they are cut into bins."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from reducta.errors import ReductaError, require_choice
from reducta.options import require_count
from reducta.relations.base import Relation


class _EqualityCost(NamedTuple):
    different: float = math.inf

    def cell_cost(self, low: float, high: float, other_low: float, other_high: float) -> float:
        return self.different


@dataclass(frozen=True)
class Equality(Relation):
    compares = "nominal"
    transitive = True

    def cost(self, spread: float) -> _EqualityCost:
        return _EqualityCost()


@dataclass(frozen=True)
class Bins(Equality):
    """Cut numbers into bins, and take two numbers for equal when they share a bin.

    Parameters
    ----------
    count : int, optional
        How many bins. Without it, cuts are made where the decision changes, by Fayyad and Irani's MDL rule.
    method : {"mdl", "quantile", "width"}, optional
        Bins of equal counts or of equal width. By default "quantile" if there is a count.

    Examples
    --------
    >>> import reducta
    >>> table = reducta.read("examples/pumps.csv", numeric=reducta.Bins(4))
    >>> {len(column.cuts) for column in table.columns if column.kind == "binned"}
    {3}
    """

    count: int | None = None
    method: str = ""

    compares = "numeric"

    def __post_init__(self) -> None:
        if not self.method:
            object.__setattr__(self, "method", "mdl" if self.count is None else "quantile")
        require_choice("The method of Bins", self.method, ("mdl", "quantile", "width"))
        if self.method != "mdl":
            require_count("The count of Bins", self.count, least=2)
        elif self.count is not None:
            raise ReductaError("MDL chooses its own number of bins. Drop the count, or use 'quantile' or 'width'.")
