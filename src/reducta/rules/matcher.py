"""Find the rule that decides each new row."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.encoding.cuts import bin_codes
from reducta.errors import ReductaError
from reducta.io import Source
from reducta.prediction.cells import interval_ends, numbers_of, value_codes
from reducta.rules.masks import MOST_CODES, NO_RULE, Codes, Counts, Flags, Masks
from reducta.rules.rule import Condition, Rule, Variable
from reducta.runtime.threads import map_spans

MOST_RULES = 100_000
_MOST_FLAGS = 1 << 28


def check_size(rules: int, codes: int) -> None:
    if rules > MOST_RULES or rules * int(codes) > _MOST_FLAGS:
        raise ReductaError(
            f"That takes {rules:,} rules over {codes:,} values; the limits are {MOST_RULES:,} rules and "
            f"{_MOST_FLAGS:,} rules times values. Prune the rules, or use fewer attributes or bins."
        )


def by_support(rules: Sequence[Rule]) -> list[int]:
    """The order in which rules are tried on a row whose missing values keep it from meeting any."""
    return sorted(range(len(rules)), key=lambda at: -rules[at].support)


class Matcher:
    """A variable's codes are those of the values or ranges that the rules name, then any other, then missing."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        marks: dict[Variable, dict[Any, None]] = defaultdict(dict)
        for condition in (condition for rule in rules for condition in rule.conditions):
            bounds = (bound for bound in (condition.above, condition.up_to) if bound is not None)
            marks[condition.variable].update(dict.fromkeys((*condition.values, *bounds)))
        self._marks = {
            variable: {mark: code for code, mark in enumerate(own if variable.has_values else sorted(own))}
            for variable, own in marks.items()
        }
        if crowded := [variable for variable, own in marks.items() if len(own) > MOST_CODES]:
            raise ReductaError(f"The rules name more than {MOST_CODES:,} values of {crowded[0].column!r}.")
        self._starts = starts = np.cumsum([0, *(len(own) + 2 for own in marks.values())])
        check_size(len(rules), starts[-1])
        spans = {variable: slice(*starts[at : at + 2]) for at, variable in enumerate(marks)}
        accepts = np.ones((len(rules), starts[-1]), np.bool_)
        for flags, rule in zip(accepts, rules, strict=True):
            for condition in rule.conditions:
                flags[spans[condition.variable]] &= self._accepted(condition)
        self._masks = Masks.of(accepts, starts)
        self._order = np.array(by_support(rules), np.intp)
        self._accepts = accepts

    def _accepted(self, condition: Condition) -> Flags:
        code_of = self._marks[condition.variable]
        accepted = np.full(len(code_of) + 2, condition.negated or (condition.is_bare and not condition.gap))
        if condition.values:
            accepted[[code_of[value] for value in condition.values]] = not condition.negated
        elif not condition.is_bare:
            first = 0 if condition.above is None else code_of[condition.above] + 1
            accepted[first : -1 if condition.up_to is None else code_of[condition.up_to] + 1] = True
        accepted[-1] = condition.gap
        return accepted

    def match(self, source: Source, *, partially: bool) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """Each row's first rule, or `NO_RULE`; and the rows for which partial matching was tried."""
        codes = np.empty((len(self._marks), len(source)), np.uint16)
        variables = list(self._marks)

        def fill(start: int, stop: int) -> None:
            for at in range(start, stop):
                codes[at] = _codes(source, variables[at], list(self._marks[variables[at]]))

        map_spans(fill, len(variables), 4 * codes.size)
        found = self._masks.first(codes)
        unmet = np.flatnonzero(found == NO_RULE if partially else [])
        if len(unmet):
            found[unmet] = partial_matches(self._accepts, self._starts, self._order, codes.take(unmet, axis=1))
        return found, unmet


def partial_matches(accepts: Flags, starts: Counts, order: NDArray[np.intp], codes: Codes) -> NDArray[np.intp]:
    """The first rule in `order` that the known cells do not fail, and that asks about at least one of them."""
    found = np.full(codes.shape[1], NO_RULE)
    rows = np.flatnonzero((codes == np.diff(starts)[:, None] - 1).any(axis=0))
    if len(rows) and len(order):
        accepts = accepts[order]
        asked = np.repeat(~accepts[:, starts[1:] - 1], np.diff(starts), axis=1)
        asked[:, starts[1:] - 1], accepts[:, starts[1:] - 1] = False, True
        met = Masks.of(accepts, starts).first_asking(codes.take(rows, axis=1), asked)
        found[rows] = np.where(met == NO_RULE, NO_RULE, order[met])
    return found


def _codes(source: Source, variable: Variable, marks: list[Any]) -> NDArray[Any]:
    if variable.has_values:
        return value_codes(source, variable.column, marks, by_spelling=variable.kind == "text")
    if variable.kind in ("low", "high"):
        numbers = interval_ends(source, [variable.column])[variable.kind == "high"]
    else:
        numbers = numbers_of(source, variable.column)
    return bin_codes(numbers, np.array(marks, np.float64))
