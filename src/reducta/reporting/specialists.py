"""The rough-set sections: the core and substitutes, the regions, and conflicts."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from reducta.phrasing import amount, counted, listed
from reducta.reduction.all_reducts import substitutes
from reducta.reduction.reducts import find_core
from reducta.reduction.regions import approximate
from reducta.reduction.results import Reduct
from reducta.table import Table

_MOST_CONFLICTS = 4
_CORE = "The core holds the attributes that an exact description of the table cannot do without."


def of_reduct(table: Table, result: Reduct) -> dict[str, Any]:
    kept = [step.attribute for step in result.steps if step.origin == "keep"]
    others = substitutes(table, result.attributes, result.measure, epsilon=result.epsilon, keep=kept)
    core = find_core(table, result.measure, result.epsilon)
    has_substitutes = any(others.values())
    sentences = [
        _CORE if core else f"{_CORE} Here it is empty.",
        *["A substitute can take a pick's place."] * has_substitutes,
        f"The loss ({result.measure}, {result.measure.measure.unit}) is {_loss(result.empty_loss)} with no attribute "
        f"and {_loss(result.full_loss)} with all.",
    ]
    caption = " ".join(sentences)
    picks = {"caption": caption, "rows": [asdict(step) for step in result.steps], "has_substitutes": has_substitutes}
    return {"core": core, "substitutes": others, "picks": picks if result.steps else None}


def of_table(table: Table) -> dict[str, Any]:
    """For attributes that are no reduct."""
    core = find_core(table)
    members = f"It has {counted(len(core), 'member')}: {listed(core, 20)}." if core else ""
    noise = "On noisy rows it also takes in attributes that only tell those rows apart."
    return {"core": core, "picks": {"caption": f"{_CORE} {members} {noise}", "rows": []} if core else None}


def regions(table: Table, attributes: Sequence[str]) -> dict[str, Any]:
    found = approximate(table, attributes).to_dict()
    rows = [row for pair in found["conflicts"][:_MOST_CONFLICTS] for row in pair]
    cited = table.cite(rows)
    assert table.decision is not None
    if not table.backend.holds_cells:  # fetching the cells would bring the whole table here
        return found | {"header": [table.decision.name], "examples": cited, "is_loose": False}
    cells = table.select(attributes)[rows]
    first = [name for name in table.decision.sources if name in cells.columns]
    cells = cells[[*first, *(name for name in cells.columns if name not in first)]]
    examples = [[place, *values] for (place, _), values in zip(cited, cells.iter_rows(), strict=True)]
    is_loose = not cells[::2, len(first) :].equals(cells[1::2, len(first) :])
    return found | {"header": cells.columns, "examples": examples, "is_loose": is_loose}


def _loss(value: float) -> str:
    return amount(round(value, 3))
