"""How well rules predict new rows that hold their own decision."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from reducta.io import Recipe
from reducta.io.recipe import ColumnRecipe
from reducta.prediction.cells import numbers_of, source_with, spelling_matters, value_codes
from reducta.rules.masks import NO_RULE

if TYPE_CHECKING:
    from reducta.rules.rule_set import RuleSet


def score(rules: "RuleSet", data: Any, found: NDArray[np.int32], abstained: bool) -> dict[str, Any]:
    """`found` is what `match` gave. Rows without a decision or a prediction do not count."""
    source = source_with(data, [rules.target], _recipe_of_decision(rules))
    predicted = (found != NO_RULE) | (not abstained)
    if rules.is_numeric:
        truth = numbers_of(source, rules.target)
        scored = predicted & np.isfinite(truth)
        misses = np.array([*(rule.decision for rule in rules), rules.default])[found[scored]] - truth[scored]
        if not scored.any():
            return {"rows": 0}
        r2 = float(1 - (misses**2).mean() / truth[scored].var()) if np.ptp(truth[scored]) else None
        return {"rows": len(misses), "r2": r2, "mae": float(abs(misses).mean())}

    classes = rules.classes
    labels = value_codes(source, rules.target, classes, by_spelling=spelling_matters(classes))
    scored = predicted & (labels <= len(classes))
    sizes = np.bincount(labels[scored], minlength=len(classes) + 1)
    if not sizes[:-1].any():  # the column holds something else, such as the numbers that the classes were cut from
        return {"rows": 0}
    hits = np.bincount(labels[scored & (rules.labels[found] == labels)], minlength=len(classes))
    recall = {one: int(hit) / int(size) for one, hit, size in zip(classes, hits, sizes, strict=False) if size}
    return {
        "rows": int(sizes.sum()),
        "accuracy": float(hits.sum() / sizes.sum()),
        "balanced_accuracy": sum(recall.values()) / len(recall),
        "recall": recall,
    }


def _recipe_of_decision(rules: "RuleSet") -> Recipe | None:
    """It is read with the missing values and the letter case of the other columns."""
    if rules.recipe is None or not (rules.is_numeric or all(isinstance(one, str) for one in rules.classes)):
        return None
    decimal = next((column.decimal for column in rules.recipe.columns.values() if column.decimal), None)
    column = ColumnRecipe("number", decimal) if rules.is_numeric else ColumnRecipe("text")
    return replace(rules.recipe, columns={rules.target: column}).with_values({rules.target: rules.classes})
