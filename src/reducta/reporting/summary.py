"""Gather what a report shows, as plain values."""

from collections.abc import Callable
from typing import Any

from reducta.errors import ReductaError
from reducta.reduction.all_reducts import substitutes
from reducta.reduction.reducts import find_core
from reducta.reduction.regions import approximate
from reducta.reduction.results import Reduct
from reducta.rules import induce_rules
from reducta.table import Table
from reducta.validation import Evaluation

_MOST_RULES = 50
_MOST_CONFLICTS = 4


def summarise(table: Table, result: Reduct, evaluation: Evaluation | None) -> dict[str, Any]:
    kept = [step.attribute for step in result.steps if step.origin == "keep"]
    summary = result.to_dict() | {
        "unit": result.measure.measure.unit,
        "decision": table.decision.name if table.decision else None,
        "width": len(table.attributes),
        "cautions": [*table.notices, *result.cautions],
        "substitutes": substitutes(table, result.attributes, result.measure, epsilon=result.epsilon, keep=kept),
        "core": find_core(table, result.measure, result.epsilon),
        "validation": evaluation.to_dict() if evaluation else None,
    }
    sections: dict[str, Callable[[Table, Reduct], dict[str, Any]]] = {"regions": _regions, "rules": _rules}
    for name, section in sections.items() if table.decision else ():
        try:
            summary[name] = section(table, result)
        except ReductaError as refusal:  # too many rules, say, or rows that are not on this machine
            summary[name] = {"refusal": str(refusal)}
    return summary


def _regions(table: Table, result: Reduct) -> dict[str, Any]:
    regions = approximate(table, result.attributes).to_dict()
    rows = [row for pair in regions["conflicts"][:_MOST_CONFLICTS] for row in pair]
    cited = table.cite(rows)
    if not table.backend.holds_cells:  # fetching the cells would bring the whole table here
        return regions | {"header": [table.decision and table.decision.name], "examples": cited}
    cells = table.select(result.attributes)[rows]
    examples = [[place, *values] for (place, _), values in zip(cited, cells.iter_rows(), strict=True)]
    return regions | {"header": cells.columns, "examples": examples}


def _rules(table: Table, result: Reduct) -> dict[str, Any]:
    rules = induce_rules(table, result.attributes)
    shown = [
        rule.to_dict() | {"conditions": [str(condition) for condition in rule.conditions]}
        for rule in rules.rules[:_MOST_RULES]
    ]
    return {"count": len(rules), "shown": shown, "default": rules.default}
