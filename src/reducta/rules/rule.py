"""One rule, in the user's own names and units."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from reducta.phrasing import numeral

VariableKind = Literal["nominal", "text", "number", "time", "clock", "low", "high"]
"""A nominal cell counts by what it means, so 1 is also 1.0; a text cell counts by its spelling."""


def plain(value: Any) -> str | int | float:
    """A cell's value as JSON and SQL can hold it. Dates and the like become text."""
    if isinstance(value, Decimal):  # with every digit
        value = int(value) if value == int(value) else float(value) if Decimal(str(float(value))) == value else value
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
        return numeral(number)


@dataclass(frozen=True)
class Condition:
    """A cell is one of `values` (none if `negated`), or in the range (`above`, `up_to`], or missing if `gap`."""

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
        """Whether it asks only if the cell is missing: that it is if `gap`, else that it is not."""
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
    """One if-then rule of a `RuleSet`. `str` gives its text.

    Attributes
    ----------
    conditions : tuple of Condition
    target : str
        The name of the decision column.
    decision : object
        A class, or the mean of a numeric decision.
    support : int
        The table's rows that meet the conditions and have the decision, whatever other rules say of them. For a
        number, all that meet the conditions.
    confidence : float or None
        An estimate of how often the rule is right on the new rows that it decides. It allows for its support, and
        counts rows by their weights. None for a number.
    coverage : float
        `support` as a share of the rows that have the decision; for a number, of all rows.
    certain : bool
        Whether every row of the table that meets the conditions is in the decision's lower approximation.
    precision : float or None
        `support` as a share of the table's rows that meet the conditions. None for a number.
    error : float or None
        For a number, an estimate of the root mean squared error on new rows.

    Examples
    --------
    >>> import reducta
    >>> rule = reducta.induce_rules(reducta.read("examples/pumps.csv"))[1]
    >>> print(rule)
    if seal = leaking then state = fault
    >>> rule.support, rule.precision, rule.confidence < 1
    (61, 1.0, True)
    """

    conditions: tuple[Condition, ...]
    target: str
    decision: Any
    support: int
    confidence: float | None
    coverage: float
    certain: bool
    precision: float | None = None
    error: float | None = None
    rivals: tuple[tuple[int, float], ...] = field(default=(), repr=False)
    """The other classes among the rows that it decided, by position in `RuleSet.classes`, each with its weight."""

    def __str__(self) -> str:
        then = f"{self.target} = {self.decision if self.error is None else numeral(self.decision)}"
        return f"if {' and '.join(map(str, self.conditions))} then {then}" if self.conditions else f"always {then}"

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as a saved file holds them."""
        names = ("confidence", "precision", "certain") if self.error is None else ("error",)
        return {
            "text": str(self),
            "conditions": [condition.to_dict() for condition in self.conditions],
            "decision": plain(self.decision),
            **{name: getattr(self, name) for name in ("support", "coverage", *names)},
            **({"rivals": [list(rival) for rival in self.rivals]} if self.rivals else {}),
        }
