"""The attributes that the estimators, rules and validation start from. Every one of them asks here."""

from typing import Any, Literal

from reducta.measures import Measure
from reducta.options import Names
from reducta.reduction.reducts import find_reduct
from reducta.reduction.results import Reduct
from reducta.table import Table


def choose_attributes(
    table: Table,
    *,
    screen: bool = True,
    k: int | None = None,
    measure: str | Measure | None = None,
    rank: str | Measure | None = None,
    search: str | None = None,
    epsilon: float | Literal["auto"] | None = None,
    keep: Names = (),
    together: Any = (),
    time: Any = None,
    group: Any = None,
) -> Reduct:
    return find_reduct(table, measure, rank, search or "forward", epsilon or 0.0, keep)
