"""Which attributes an exact reduct takes only by luck, found by comparing it with the `auto` search."""

from dataclasses import replace

from reducta.notices import Deferred, Notice
from reducta.reduction.reducts import chance_of, find_reduct
from reducta.reduction.results import Doubts, Reduct
from reducta.table import Table

_FEWEST_ROWS_TO_JUDGE = 50
_LUCKY = "The last picks look like chance"


def chance_caution(table: Table, result: Reduct) -> str | None:
    """Say so if the last picks of an exact reduct do not help on held-out rows, and where `auto` would stop."""
    picks = [step.attribute for step in result.steps if step.origin != "keep"]
    if result.epsilon or not picks or table.decision is None or len(table) < _FEWEST_ROWS_TO_JUDGE:
        return None
    if table.options.numeric.graded:
        return None
    chance, granules = chance_of(table), table.granules_under
    if chance.cost(granules(result.attributes)) < chance.cost(granules(result.attributes[:-1])):
        return None
    helpful = find_reduct(table, epsilon="auto", keep=result.attributes[: -len(picks)]).attributes
    if len(helpful) >= len(result.attributes):
        return None
    return (
        f"{_LUCKY}: they tell these rows apart but do not help on held-out rows. "
        f"With epsilon 'auto' the search stops at {', '.join(helpful) or 'no attribute'}."
    )


def with_chance_caution(table: Table, result: Reduct) -> Reduct:
    caution = chance_caution(table, result)
    return (
        replace(result, doubts=Deferred(None, Doubts((*result.cautions, Notice("chance", caution)))))
        if caution
        else result
    )


def distractions(table: Table) -> tuple[str, ...]:
    """Attributes that help on held-out rows neither alone nor together, if they are the majority; else none.

    Among so many, some always separate the last few rows by luck, and an exact reduct would take them.
    """
    if table.decision is None or table.options.numeric.graded:
        return ()
    helpful = set(table.names(chance_of(table).helpful_alone()))
    if 2 * len(helpful) < len(table.attributes):
        helpful.update(find_reduct(table, epsilon="auto").attributes)
    if not 0 < 2 * len(helpful) < len(table.attributes):
        return ()
    return tuple(name for name in table.attributes if name not in helpful)
