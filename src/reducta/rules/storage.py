"""Open saved rules. Every version of the format that was ever written stays readable."""

import json
import os
import re
from pathlib import Path
from typing import Any, get_args

import numpy as np

from reducta.errors import ReductaError
from reducta.io import Recipe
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
    """Open the rules that `RuleSet.save` or `reducta rules -o` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path
        A JSON file. Nothing in it is ever run.

    Returns
    -------
    RuleSet

    Examples
    --------
    >>> import reducta
    >>> rules = reducta.induce_rules(reducta.read("examples/pumps.csv"))
    >>> rules.save("rules.json")
    >>> reducta.load_rules("rules.json") == rules
    True
    """
    try:
        with Path(path).open("rb") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise ReductaError(f"Cannot read {path}: {error.strerror or error}.") from error
    try:
        document = _parsed(text)
        version = _take(document, "version", (int,))
        if version <= VERSION:
            return _rule_set(_from_version_1(document) if version == 1 else document)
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


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """The same rules as version 2 has them. They keep their confidence, so that they abstain as they did, and get no
    recipe, so that new rows are read as they were. The classes are those that they name, all equally likely."""
    entries = _items(document, "rules", (dict,))
    decisions = [*(entry.get("decision") for entry in entries), _take(document, "default", _VALUE)]
    classes = list(dict.fromkeys(decision for decision in decisions if type(decision) in _VALUE))
    even = [1 / len(classes)] * len(classes)
    kept = {key: document[key] for key in ("decision", "attributes", "missing", "default", "blocks") if key in document}
    rules = [entry | {"precision": entry.get("confidence"), "rivals": []} for entry in entries]
    added = {"task": "classes", "partial_matching": True, "classes": classes, "priors": even, "default_shares": even}
    return kept | added | {"version": 2, "rules": rules}


def _rule_set(document: dict[str, Any]) -> RuleSet:
    _require(document["version"] == VERSION, "'version' has a wrong value")
    target, missing, task = (_take(document, key, (str,)) for key in ("decision", "missing", "task"))
    _require(missing in ("tolerate", "value"), "'missing' has a wrong value")
    _require(task in ("classes", "number"), "'task' has a wrong value")
    default = _take(document, "default", _VALUE) if task == "classes" else float(_take(document, "default", _NUMBER))
    classes, priors, shares = (
        _items(document, key, types) if task == "classes" else ()
        for key, types in (("classes", _VALUE), ("priors", _NUMBER), ("default_shares", _NUMBER))
    )
    known = set(classes)
    _require(task == "number" or default in known, "'default' is not among the classes")
    _require(len(known) == len(classes) == len(priors) == len(shares), "the classes and their shares do not match")
    _require(all(0 < share <= 1 for share in priors + shares), "a class's share is out of range")
    entries = _items(document, "rules", (dict,))
    _require(len(entries) <= MOST_RULES, f"it has more than {MOST_RULES:,} rules")
    _require(entries or classes, "it has no rule")
    rules = []
    for number, entry in enumerate(entries, 1):
        try:
            rules.append(_rule(entry, target, known))
        except (ValueError, OverflowError) as error:
            raise ValueError(f"in rule {number}, {error}") from error
    cutting = _take(document, "blocks", (dict,), {})
    blocks = {key: _take(cutting, key, (kind,)) for key, kind in BLOCK_OPTIONS.items() if key in cutting}
    _items(blocks, "group", (str,), [])
    recipe = _take(document, "recipe", (dict,), None)
    json.dumps(recipe, ensure_ascii=False).encode()
    loaded = RuleSet(
        tuple(rules),
        target,
        default,
        _items(document, "attributes", (str,)),
        missing,
        blocks,
        classes,
        tuple(map(float, priors)),
        tuple(map(float, shares)),
        _take(document, "partial_matching", (bool,)),
        None if recipe is None else Recipe.from_dict(recipe),
    )
    _ = loaded.matcher  # refuses rules over too many values now, rather than at the first prediction
    return loaded


def _rule(entry: dict[str, Any], target: str, classes: set[Any]) -> Rule:
    def figure(key: str, most: float = 1) -> float:
        value = float(_take(entry, key, _NUMBER))
        _require(0 <= value <= most, "a figure is out of range")
        return value

    support, conditions = _take(entry, "support", (int,)), tuple(map(_condition, _items(entry, "conditions", (dict,))))
    _require(support >= 0, "a figure is out of range")
    if not classes:
        mean = float(_take(entry, "decision", _NUMBER))
        return Rule(conditions, target, mean, support, None, figure("coverage"), False, error=figure("error", np.inf))
    decision, certain = _take(entry, "decision", _VALUE), _take(entry, "certain", (bool,))
    _require(decision in classes, "the decision is not among the classes")
    rivals = tuple(
        (_checked(position, "rivals", (int,)), float(_checked(weight, "rivals", _NUMBER)))
        for position, weight in _items(entry, "rivals", (list,), [])
    )
    _require(all(0 <= at < len(classes) and 0 <= weight < 1e18 for at, weight in rivals), "'rivals' has a wrong value")
    confidence, coverage, precision = map(figure, ("confidence", "coverage", "precision"))
    return Rule(conditions, target, decision, support, confidence, coverage, certain, precision, None, rivals)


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
