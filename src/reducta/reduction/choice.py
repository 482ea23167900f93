"""The attributes that the estimators, rules and validation start from. Every one of them asks here."""

from functools import partial
from typing import Any, Literal

import numpy as np

from reducta.errors import ReductaError
from reducta.measures import Measure
from reducta.measures.combinations import choose
from reducta.notices import Deferred
from reducta.options import Names
from reducta.reduction.goals import goal_of, setting_of
from reducta.reduction.reducts import find_reduct
from reducta.reduction.results import Doubts, Losses, Reduct
from reducta.search.greedy import Search
from reducta.selection.choosing import select_attributes
from reducta.selection.held_out import score_together
from reducta.selection.result import Selection
from reducta.table import Table, require_table
from reducta.table.timing import RowContext

FEWEST_ROWS_TO_SCREEN = 25


class _VoteError(Measure):
    """Stands in for an exact measure where there are weights, or the decision is a number."""

    name, unit = "held-out squared error", "share of that of a guess"


def choose_attributes(
    table: Table,
    *,
    screen: bool = True,
    k: int | None = None,
    measure: str | Measure | None = None,
    rank: str | Measure | None = None,
    search: str | None = None,
    epsilon: float | Literal["auto"] | None = None,
    keep: Names = (),
    together: Any = (),
    time: Any = None,
    group: Any = None,
    time_format: str | None = None,
) -> Reduct:
    """By `select_attributes`, unless an exact reduct is asked for or the table gives nothing to hold out."""
    require_table(table)
    named = {"measure": measure, "rank": rank, "search": search, "epsilon": epsilon}
    exact: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
    needs_selection = k is not None or (together is not None and len(together) > 0)
    is_tiny = len(table) < FEWEST_ROWS_TO_SCREEN and table.is_exact and not needs_selection
    if screen and not exact and table.decision and not is_tiny:
        return _as_reduct(table, select_attributes(table, k, keep, together, time, group, time_format=time_format))
    if needs_selection:
        cause = f"naming {next(iter(exact))}" if exact else "having no decision" if screen else "not screening"
        raise ReductaError(f"An exact reduct takes neither k nor together, and {cause} asks for one. Drop one of them.")
    if (time is not None or group is not None) and (columns := RowContext.of(table, time, group, time_format).columns):
        table = table.take(np.arange(len(table.source)), ignore=columns)
    return find_reduct(table, keep=keep, **exact)


def _as_reduct(table: Table, selection: Selection) -> Reduct:
    measure = choose(None, setting_of(table)) if table.is_exact else _VoteError()
    return Reduct(
        attributes=selection.attributes,
        measure=measure.label,
        origins=tuple("keep" if step.evidence == "keep" else "search" for step in selection.steps[: len(selection)]),
        losses=Deferred(partial(_exact_losses if table.is_exact else _vote_errors, table, selection)),
        dropped=(),
        reason=selection.reason,
        doubts=Deferred(None, Doubts(selection.cautions)),
        request=selection.request,
        rank=_VoteError().label,
        search="forward",
        epsilon=0.0,
        rows=len(table),
        columns=table.columns,
        selection=selection,
    )


def _exact_losses(table: Table, selection: Selection) -> Losses:
    goal, picks = goal_of(table, None), table.indices(selection.attributes)
    totals = Search(goal, goal.measure).totals_along(picks)
    return Losses(tuple(map(goal.loss, totals)), goal.loss(goal.full_total))


def _vote_errors(table: Table, selection: Selection) -> Losses:
    timing = {name: value for name, value in selection.request.items() if name in ("time", "group", "time_format")}
    along = (1.0, *(1 - step.score for step in selection.steps[: len(selection)]))
    return Losses(along, 1 - score_together(table, **timing))
