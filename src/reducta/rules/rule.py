"""One rule, in the user's own names and units."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

VariableKind = Literal["nominal", "text", "number", "time", "clock", "low", "high"]
"""A nominal cell counts by what it means, so 1 is also 1.0; a text cell counts by its spelling."""


def plain(value: Any) -> str | int | float:
    """A cell's value as JSON and SQL can hold it. Dates and the like become text."""
    value = float(value) if isinstance(value, Decimal) else value
    return value if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)) else str(value)


@dataclass(frozen=True)
class Variable:
    """What a condition looks at: a column, or the low or high end of a column of intervals."""

    column: str
    kind: VariableKind

    @property
    def has_values(self) -> bool:
        """Whether conditions list its values, rather than give a range."""
        return self.kind in ("nominal", "text")

    @property
    def is_time(self) -> bool:
        return self.kind in ("time", "clock")

    def __str__(self) -> str:
        return {"low": f"min({self.column})", "high": f"max({self.column})"}.get(self.kind, self.column)

    def show(self, number: float) -> str:
        """A threshold as its user would write it. Times are held as seconds since 1970, or since midnight."""
        if self.is_time:
            moment = datetime(1970, 1, 1) + timedelta(seconds=number)
            return str(moment.time() if self.kind == "clock" else moment)
        return str(number).removesuffix(".0")


@dataclass(frozen=True)
class Condition:
    """A cell is one of `values` (none of them if `negated`), or in the range (`above`, `up_to`], or a gap if `gap`."""

    variable: Variable
    values: tuple[Any, ...] = ()
    negated: bool = False
    above: float | None = None
    up_to: float | None = None
    gap: bool = False

    def __str__(self) -> str:
        test, name = self._test(), self.variable
        if not self.gap:
            return test or f"{name} is known"
        return f"({test} or missing)" if test else f"{name} is missing"

    @property
    def is_bare(self) -> bool:
        """Whether it asks only if the cell is a gap: that it is one if `gap`, else that it is not."""
        return not self.values and self.above is None and self.up_to is None

    def _test(self) -> str:
        name = self.variable
        if len(self.values) == 1:
            return f"{name} {'!=' if self.negated else '='} {self.values[0]}"
        if self.values:
            return f"{name} {'not in' if self.negated else 'in'} {{{', '.join(map(str, self.values))}}}"
        if self.up_to is None:
            return "" if self.above is None else f"{name} > {name.show(self.above)}"
        lower = "" if self.above is None else f"{name.show(self.above)} < "
        return f"{lower}{name} <= {name.show(self.up_to)}"

    def to_dict(self) -> dict[str, Any]:
        given = {
            "not_in" if self.negated else "in": [plain(value) for value in self.values] or None,
            "above": self.above,
            "up_to": self.up_to,
            "gap": self.gap or None,
        }
        return vars(self.variable) | {key: value for key, value in given.items() if value is not None}


@dataclass(frozen=True)
class Rule:
    """Its figures are counted on the whole table that it came from, whatever other rules say of those rows."""

    conditions: tuple[Condition, ...]
    target: str
    """The name of the decision column."""
    decision: Any
    support: int
    """The rows that meet the conditions and have the decision."""
    confidence: float
    """`support` as a share of the rows that meet the conditions."""
    coverage: float
    """`support` as a share of the rows that have the decision."""
    certain: bool
    """Whether every row that meets the conditions is in the decision's lower approximation."""

    def __str__(self) -> str:
        then = f"{self.target} = {self.decision}"
        return f"if {' and '.join(map(str, self.conditions))} then {then}" if self.conditions else f"always {then}"

    def to_dict(self) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in ("support", "confidence", "coverage", "certain")}
        conditions = [condition.to_dict() for condition in self.conditions]
        return {"text": str(self), "conditions": conditions, "decision": plain(self.decision), **figures}
