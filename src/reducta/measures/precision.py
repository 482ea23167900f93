"""Ziarko's variable precision model."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple

from reducta.errors import ReductaError
from reducta.measures.base import Count, Measure, Signature
from reducta.phrasing import share

_TIE = 1e-12  # so that 7 rows of 10 reach β = 0.7, however both are rounded


class _PrecisionFormula(NamedTuple):
    least_share: float

    def row_loss(self, size: int, own: int, classes: int, most: int) -> int:
        return int(most < self.least_share * size)


@dataclass(frozen=True)
class Precision(Measure):
    """The share of rows that are in no class's β-lower approximation: a measure that forgives a few wrong labels.

    At β = 1 it is the measure "positive". Below that it can rise as attributes are added, so the functions that
    list all reducts refuse it.

    Parameters
    ----------
    beta : float
        Above 0.5 and at most 1. A row is decided when at least this share of its similar rows have one decision.

    Examples
    --------
    >>> import reducta
    >>> table = reducta.Table({"seal": ["dry"] * 10 + ["wet"] * 5}, decision=["good"] * 9 + ["fault"] * 6)
    >>> round(reducta.loss(table, measure="positive"), 2), reducta.loss(table, measure=reducta.Precision(0.9))
    (0.67, 0.0)
    """

    beta: float

    needs = Count.MOST

    def __post_init__(self) -> None:
        if isinstance(self.beta, bool) or not isinstance(self.beta, Real) or not 0.5 < float(self.beta) <= 1:
            raise ReductaError(f"beta must be a number above 0.5 and at most 1, not {self.beta!r}.")

    def __str__(self) -> str:
        return f"Precision({self.beta:g})"

    @property
    def monotone(self) -> Literal["always", "never"]:
        return "always" if self.strict else "never"

    @property
    def strict(self) -> bool:
        return self.beta == 1

    @property
    def signature(self) -> Signature:
        return "lower" if self.strict else "granule"

    def formula(self, rows: int) -> _PrecisionFormula:
        return _PrecisionFormula(float(self.beta) - _TIE)

    def is_reached_by(self, shares: Any) -> Any:
        return shares >= self.beta - _TIE

    def why_none_is_needed(self) -> str:
        return (
            f"The commonest class holds at least {share(self.beta)} of all rows, so with no attribute every row is "
            "already in its lower approximation. Raise beta above that class's share."
        )
