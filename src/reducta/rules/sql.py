"""Rules as standard SQL. Every name and value is quoted."""

from collections.abc import Sequence
from typing import Any

from reducta.errors import ReductaError
from reducta.rules.matcher import by_support
from reducta.rules.rule import Condition, Rule, Variable, plain

_LONGEST_CHAIN = 50  # SQLite refuses expressions nested 1,000 deep, and each AND of a chain is one level


def case_expression(rules: Sequence[Rule], default: Any, through_gaps: bool, table: str | None) -> str:
    prefix = "" if table is None else _quoted(table, '"') + "."
    cases = [(_all([_test(condition, prefix) for condition in rule.conditions]), rule) for rule in rules]
    for rule in (rules[at] for at in by_support(rules) if through_gaps):
        columns = [prefix + _quoted(condition.variable.column, '"') for condition in rule.conditions]
        if len(set(columns)) > 1:
            tests = [
                f"({_test(condition, prefix)} OR {column} IS NULL)"
                for condition, column in zip(rule.conditions, columns, strict=True)
            ]
            cases.append((_all([*tests, f"NOT ({_all([f'{column} IS NULL' for column in columns])})"]), rule))
    lines = [f"  WHEN {test} THEN {_literal(rule.decision)}" for test, rule in cases]
    return "\n".join(["CASE", *lines, f"  ELSE {_literal(default)}", "END"]) if lines else _literal(default)


def select_statement(expression: str, table: str) -> str:
    name = _quoted(table, '"')
    return f'SELECT *, {expression} AS "prediction"\nFROM {name}'


def _all(tests: list[str]) -> str:
    while len(tests) > _LONGEST_CHAIN:
        tests = [f"({_all(tests[at : at + _LONGEST_CHAIN])})" for at in range(0, len(tests), _LONGEST_CHAIN)]
    return " AND ".join(tests) or "1 = 1"


def _test(condition: Condition, prefix: str) -> str:
    variable = condition.variable
    column = prefix + _quoted(variable.column, '"')
    if condition.is_bare:
        return f"{column} IS NULL" if condition.gap else f"{column} IS NOT NULL"
    if condition.values:
        test = f"{column} {'NOT IN' if condition.negated else 'IN'} ({', '.join(map(_literal, condition.values))})"
    else:
        test = " AND ".join(
            f"{_number(variable, column)} {sign} {_literal(variable.show(bound) if variable.is_time else bound)}"
            for sign, bound in ((">", condition.above), ("<=", condition.up_to))
            if bound is not None
        )
    return f"({test} OR {column} IS NULL)" if condition.gap else test


def _number(variable: Variable, column: str) -> str:
    """The ends of an interval held as text are read with SQLite's functions, as the standard has none for it."""
    if variable.kind == "low":
        return f"CAST(ltrim({column}, '[ ') AS REAL)"
    if variable.kind == "high":
        return f"CAST(substr({column}, instr(replace({column}, ';', ','), ',') + 1) AS REAL)"
    return column


def _literal(value: Any) -> str:
    if value is None:
        return "NULL"
    value = plain(value)
    return _quoted(value, "'") if isinstance(value, str) else str(value).upper()


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ReductaError(f"SQL cannot hold the NUL character in {text!r}. Remove it from the table.")
    return mark + text.replace(mark, 2 * mark) + mark
