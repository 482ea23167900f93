"""Rules as SQL that predicts alike under each database's default settings. Every name and value is quoted."""

import math
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from reducta.errors import ReductaError, require_choice
from reducta.io import Recipe
from reducta.rules.matcher import by_support
from reducta.rules.rule import Condition, Rule, Variable, plain

_LONGEST_CHAIN = 50  # SQLite refuses expressions nested 1,000 deep, and each AND of a chain is one level
_LARGEST = "1.7976931348623157e308"  # no spelling of infinity is common to the databases
_NUMERAL = "0123456789.+-eEinfINFtyTY"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class _Dialect(NamedTuple):
    """Templates for a column `{0}`. The defaults are what SQLite, DuckDB and PostgreSQL all take."""

    quote: str = '"'
    number: str = "NULLIF(CAST({0} AS DOUBLE PRECISION), 'NaN')"
    """DuckDB would round a cut to a REAL column's precision, and it and PostgreSQL put NaN above every number."""
    low: str = f"COALESCE(NULLIF(TRIM(LTRIM(RTRIM(RTRIM({{0}}, '] {_NUMERAL}'), ',;'), '[')), ''), {{0}})"
    high: str = f"COALESCE(NULLIF(TRIM(RTRIM(LTRIM(LTRIM({{0}}, '[ {_NUMERAL}'), ',;'), ']')), ''), {{0}})"
    time: str = "{0}"
    zone: str = ""
    """Ends a timestamp, so that a column with a time zone is not compared in that of the session."""
    is_mysql: bool = False


_MYSQL_ENDS = "SUBSTRING_INDEX(REPLACE(REPLACE(REPLACE({0}, '[', ''), ']', ''), ';', ','), ',', %d) + 0e0"
DIALECTS = {
    "sqlite": _Dialect(number="CAST(NULLIF({0}, '') AS REAL)", time="julianday({0})"),  # as `.import` leaves a CSV file
    "duckdb": _Dialect(zone="+00"),
    "postgresql": _Dialect(zone="+00"),
    "mysql": _Dialect("`", "{0}", _MYSQL_ENDS % 1, _MYSQL_ENDS % -1, is_mysql=True),
}


class Query:
    def __init__(self, rules: Sequence[Rule], recipe: Recipe | None, table: str | None, dialect: str | None) -> None:
        if dialect is not None:
            require_choice("dialect", dialect, DIALECTS)
        self._dialect = _Dialect() if dialect is None else DIALECTS[dialect]
        self._rules, self._recipe, self._table = rules, recipe or Recipe(), table
        values: dict[Variable, list[Any]] = defaultdict(list)
        for condition in (condition for rule in rules for condition in rule.conditions):
            values[condition.variable] += self._values(condition)
        self._cells = {variable: self._cell(variable, own) for variable, own in values.items()}

    def text(self, default: Any, partial_matching: bool) -> str:
        cases = [(_all([*map(self._test, rule.conditions)]), rule) for rule in self._rules]
        for rule in (self._rules[at] for at in by_support(self._rules) if partial_matching):
            if len({condition.variable.column for condition in rule.conditions}) > 1:
                missing = [f"{self._cells[condition.variable]} IS NULL" for condition in rule.conditions]
                tests = [f"({self._test(one)} OR {test})" for one, test in zip(rule.conditions, missing, strict=True)]
                cases.append((_all([*tests, f"NOT ({_all(missing)})"]), rule))
        lines = [f"  WHEN {test} THEN {self._literal(rule.decision)}" for test, rule in cases]
        otherwise = self._literal(default)
        expression = "\n".join(["CASE", *lines, f"  ELSE {otherwise}", "END"]) if lines else otherwise
        if self._table is None:
            return expression
        return f"SELECT *, {expression} AS {self._name('prediction')}\nFROM {self._name(self._table)}"

    def _kind(self, variable: Variable) -> str | None:
        column = self._recipe.columns.get(variable.column)
        return column and column.kind

    def _values(self, condition: Condition) -> list[Any]:
        """A saved file holds infinity as text."""
        is_number = self._kind(condition.variable) == "number"
        values = (value if isinstance(value, float) else plain(value) for value in condition.values)
        return [float(value) if is_number and value in ("inf", "-inf") else value for value in values]

    def _folds_case(self, variable: Variable) -> bool:
        return self._recipe.case == "fold" and self._kind(variable) in ("text", "code")

    def _cell(self, variable: Variable, values: list[Any]) -> str:
        """The variable as the rules see it: NULL where the recipe makes it missing."""
        dialect, kind = self._dialect, self._kind(variable)
        cell = ".".join(self._name(part) for part in (self._table, variable.column) if part is not None)
        if variable.is_time or kind == "date":
            return dialect.time.format(cell)
        if variable.kind in ("low", "high"):
            return dialect.number.format((dialect.low if variable.kind == "low" else dialect.high).format(cell))
        is_text = kind == "text" or (kind == "code" and any(isinstance(value, str) for value in values))
        if variable.kind == "number" or any(isinstance(value, float) for value in values):
            cell = dialect.number.format(cell)
        if is_text:
            marks = list(map(self._compared, self._recipe.gaps))
        else:
            marks = list(map(self._literal, _numbers(self._recipe.gaps if kind in ("number", "code") else ())))
        for mark in marks:
            cell = f"NULLIF({cell}, {mark})"
        return f"LOWER({cell})" if is_text and self._folds_case(variable) else cell

    def _test(self, condition: Condition) -> str:
        variable, cell = condition.variable, self._cells[condition.variable]
        if condition.is_bare:
            return f"{cell} IS NULL" if condition.gap else f"{cell} IS NOT NULL"
        if condition.values:
            test = self._membership(condition, cell)
        else:
            bounds = ((">", condition.above), ("<=", condition.up_to))
            test = " AND ".join(
                f"{cell} {sign} {self._bound(variable, end)}" for sign, end in bounds if end is not None
            )
        return f"({test} OR {cell} IS NULL)" if condition.gap else test

    def _membership(self, condition: Condition, cell: str) -> str:
        values = self._values(condition)
        if self._folds_case(condition.variable):
            values = list(dict.fromkeys(spelling for value in values for spelling in _lowered(value)))
        if self._kind(condition.variable) == "date":
            literals = [self._dialect.time.format(self._literal(value)) for value in values]
        else:
            literals = [self._compared(value) for value in values if value not in (math.inf, -math.inf)]
        listed = ", ".join(literals)
        ends = [test for end, test in ((math.inf, f"> {_LARGEST}"), (-math.inf, f"< -{_LARGEST}")) if end in values]
        if not ends:
            return f"{cell} {'NOT IN' if condition.negated else 'IN'} ({listed})"
        tests = [f"{cell} {test}" for test in (*ends, *[f"IN ({listed})"] * bool(listed))]
        return f"{'NOT ' * condition.negated}({' OR '.join(tests)})"

    def _bound(self, variable: Variable, bound: float) -> str:
        if not variable.is_time:
            return self._literal(bound)
        return self._dialect.time.format(f"'{variable.show(bound)}{self._dialect.zone * (variable.kind == 'time')}'")

    def _compared(self, value: Any) -> str:
        """MySQL's default collation takes Aa for aa, and é for e."""
        return self._literal(value) + " COLLATE utf8mb4_bin" * (self._dialect.is_mysql and isinstance(value, str))

    def _literal(self, value: Any) -> str:
        if value is None:
            return "NULL"
        value = plain(value)
        if isinstance(value, float):
            # With an exponent it is a double. A long decimal need not convert to the nearest one.
            return repr(value) + "e0" * (len(repr(value)) > 15 and "e" not in repr(value))
        if not isinstance(value, str):
            return str(value).upper()
        text = _quoted(value, "'")
        if self._dialect.is_mysql:  # what a backslash means depends on the server's mode
            return f"_utf8mb4 X'{value.encode().hex()}'" if "\\" in value else f"_utf8mb4{text}"
        return text

    def _name(self, name: str) -> str:
        return _quoted(name, self._dialect.quote)


def _numbers(marks: Sequence[str]) -> Iterator[int | float]:
    for mark in marks:
        with suppress(ValueError):
            if math.isfinite(number := float(mark)):
                yield int(number) if number.is_integer() and abs(number) < 2**53 else number


def _lowered(value: Any) -> list[Any]:
    """What LOWER makes of the usual ways to write a value. SQLite's knows only ASCII."""
    if not isinstance(value, str):
        return [value]
    return [
        one.translate(_ASCII_LOWER) for one in (value.lower(), value, value.upper(), value.title(), value.capitalize())
    ]


def _all(tests: list[str]) -> str:
    while len(tests) > _LONGEST_CHAIN:
        tests = [f"({_all(tests[at : at + _LONGEST_CHAIN])})" for at in range(0, len(tests), _LONGEST_CHAIN)]
    return " AND ".join(tests) or "1 = 1"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ReductaError(f"SQL cannot hold the NUL character in {text!r}. Remove it from the table.")
    return mark + text.replace(mark, 2 * mark) + mark
