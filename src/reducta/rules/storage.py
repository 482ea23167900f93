"""Open saved rules. Every version of the format that was ever written stays readable."""

import json
import os
import re
from pathlib import Path
from typing import Any, get_args

import numpy as np

from reducta.errors import ReductaError
from reducta.rules.matcher import MOST_RULES
from reducta.rules.rule import Condition, Rule, Variable, VariableKind
from reducta.rules.rule_set import BLOCK_OPTIONS, FORMAT, MOST_BYTES, VERSION, RuleSet

_DEEPEST = 32
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_VALUE = (str, int, float, bool)
_NUMBER = (int, float)
_REQUIRED = object()


def load_rules(path: str | os.PathLike[str]) -> RuleSet:
    """The rules that `RuleSet.save` or `reducta rules -o` wrote. Nothing in the file is ever run."""
    try:
        with Path(path).open("rb") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise ReductaError(f"Cannot read {path}: {error.strerror or error}.") from error
    try:
        document = _parsed(text)
        version = _take(document, "version", (int,))
        if version <= VERSION:
            return _version_1(document)
    except (ValueError, OverflowError) as error:
        problem = str(error).rstrip(".")
        raise ReductaError(
            f"Cannot use {path} as rules: {problem}. Save them again with `reducta rules -o`."
        ) from error
    raise ReductaError(f"{path} holds rules of version {version}, and this Reducta reads up to {VERSION}. Upgrade it.")


def _parsed(text: bytes) -> dict[str, Any]:
    _require(len(text) <= MOST_BYTES, f"it is larger than {MOST_BYTES >> 20} MiB")
    brackets = np.frombuffer(_STRING.sub(b"", text).translate(None, _NOT_BRACKETS), np.uint8)
    depths = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1)).cumsum(dtype=np.int32)
    _require(depths.max(initial=0) <= _DEEPEST, f"it is nested more than {_DEEPEST} deep")
    try:
        document = json.loads(text.decode("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"it is not JSON in UTF-8 ({error})") from error
    _require(isinstance(document, dict) and document.get("format") == FORMAT, f"its format is not {FORMAT!r}")
    return document


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _checked(value: Any, key: str, types: tuple[type, ...]) -> Any:
    _require(type(value) in types and (type(value) is not float or np.isfinite(value)), f"{key!r} has a wrong value")
    if isinstance(value, str):
        value.encode()  # JSON can spell half a character, which nothing can print
    return value


def _take(entry: dict[str, Any], key: str, types: tuple[type, ...], default: Any = _REQUIRED) -> Any:
    _require(key in entry or default is not _REQUIRED, f"{key!r} is missing")
    return _checked(entry[key], key, types) if key in entry else default


def _items(entry: dict[str, Any], key: str, types: tuple[type, ...], default: Any = _REQUIRED) -> tuple[Any, ...]:
    return tuple(_checked(item, key, types) for item in _take(entry, key, (list,), default))


def _version_1(document: dict[str, Any]) -> RuleSet:
    _require(document["version"] == 1, "'version' has a wrong value")
    target, missing = _take(document, "decision", (str,)), _take(document, "missing", (str,))
    _require(missing in ("tolerate", "value"), "'missing' has a wrong value")
    entries = _items(document, "rules", (dict,))
    _require(len(entries) <= MOST_RULES, f"it has more than {MOST_RULES:,} rules")
    rules = []
    for number, entry in enumerate(entries, 1):
        try:
            rules.append(_rule(entry, target))
        except (ValueError, OverflowError) as error:
            raise ValueError(f"in rule {number}, {error}") from error
    attributes = _items(document, "attributes", (str,))
    cutting = _take(document, "blocks", (dict,), {})
    blocks = {key: _take(cutting, key, (kind,)) for key, kind in BLOCK_OPTIONS.items() if key in cutting}
    _items(blocks, "group", (str,), [])
    loaded = RuleSet(tuple(rules), target, _take(document, "default", _VALUE), attributes, missing, blocks)
    _ = loaded.matcher  # refuses rules over too many values now, rather than at the first prediction
    return loaded


def _rule(entry: dict[str, Any], target: str) -> Rule:
    support = _take(entry, "support", (int,))
    confidence, coverage = (float(_take(entry, key, _NUMBER)) for key in ("confidence", "coverage"))
    _require(support >= 0 and 0 <= confidence <= 1 and 0 <= coverage <= 1, "a figure is out of range")
    conditions = tuple(map(_condition, _items(entry, "conditions", (dict,))))
    decision, certain = _take(entry, "decision", _VALUE), _take(entry, "certain", (bool,))
    return Rule(conditions, target, decision, support, confidence, coverage, certain)


def _condition(entry: dict[str, Any]) -> Condition:
    variable = Variable(_take(entry, "column", (str,)), _take(entry, "kind", (str,)))
    _require(variable.kind in get_args(VariableKind), "'kind' has a wrong value")
    tests = {"not_in" if "not_in" in entry else "in"} if variable.has_values else {"above", "up_to"}
    # A key that was skipped would widen the rule without a word.
    for key in entry.keys() - {"column", "kind", "gap", *tests}:
        raise ValueError(f"a condition on {variable.column!r} cannot have {key!r}")
    values = _items(entry, "not_in" if "not_in" in entry else "in", _VALUE, [])
    _require(values or not entry.keys() & {"in", "not_in"}, f"a condition on {variable.column!r} lists no value")
    above, up_to = (float(_take(entry, key, _NUMBER)) if key in entry else None for key in ("above", "up_to"))
    condition = Condition(variable, values, "not_in" in entry, above, up_to, _take(entry, "gap", (bool,), False))
    str(condition)  # a time beyond the calendar cannot be shown
    return condition
