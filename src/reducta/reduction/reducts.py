"""Find one reduct or the core, and check a proposed reduct."""

from functools import partial
from typing import Literal, cast

import numpy as np

from reducta.errors import ReductaError, require_choice
from reducta.measures import Measure
from reducta.measures.combinations import choose, default_rank
from reducta.notices import Deferred
from reducta.options import Names, require_count
from reducta.reduction.goals import goal_of, setting_of
from reducta.reduction.noise import chance_of, doubts_about, held_out_test
from reducta.reduction.results import Check, Losses, Reduct
from reducta.search.goal import Goal
from reducta.search.greedy import SEARCHES, Search
from reducta.search.pruning import indispensable, prune
from reducta.table import Table, require_table


def find_reduct(
    table: Table,
    measure: str | Measure | None = None,
    rank: str | Measure | None = None,
    search: str = "forward",
    epsilon: float | Literal["auto"] = 0.0,
    keep: Names = (),
) -> Reduct:
    """Find attributes whose loss is within `epsilon` of that of all attributes, and of which none can go.

    The result is an exact fact about this table. For the attributes that hold on new rows, see `select_attributes`.

    Parameters
    ----------
    table : Table
    measure : {"entropy", "positive", "granularity", "upper", "majority"} or Precision, optional
        The loss that sets the goal. By default entropy, except granularity for an exact reduct of a similarity or a
        table with no decision. Naming a measure or a rank runs the paper's plain algorithm. The default search also
        tries pairs when no attribute helps alone.
    rank : str or Precision, optional
        The loss that orders the picks. By default the measure if one is named, else entropy.
    search : {"forward", "core-first", "backward"}, default "forward"
        From no attributes, from the core, or from all. Each ends by dropping attributes until none can go.
    epsilon : float or "auto", default 0
        How much loss to accept, in the measure's own unit. "auto" accepts what is left when further picks no longer
        help on held-out rows.
    keep : str or list of str
        Attributes that are in the reduct whether it needs them or not.

    Returns
    -------
    Reduct

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.find_reduct(cars, "granularity", search="backward").attributes
    ('size', 'max_speed')
    """
    require_choice("search", search, SEARCHES)
    auto = isinstance(epsilon, str) and epsilon == "auto"
    goal = _auto_goal(table, measure) if auto else goal_of(table, measure, cast(float, epsilon))
    setting = setting_of(table, auto or goal.epsilon > 0)
    ranking = choose(rank, setting, "rank") if rank is not None else goal.measure if measure else default_rank(setting)
    chance = chance_of(table) if table.task == "classes" and not setting.graded else None
    run = Search(goal, ranking, table.indices(keep), chance if measure is None and rank is None else None)
    if auto:
        helpful = run.while_helpful(held_out_test(table, run.keep))
        run.goal = goal = goal.reaching(goal.root.refine([*run.keep, *helpful]).total(goal.measure))
    found = prune(goal, goal.root.refine(run.keep), helpful) if auto and search == "forward" else run.by(search)
    chosen, kept = [*run.keep, *found], table.names(run.keep)
    losses = Losses(tuple(map(goal.loss, run.totals_along(chosen))), goal.loss(goal.full_total))
    ordered = search == "forward" and ranking == default_rank(setting)
    return Reduct(
        attributes=table.names(chosen),
        measure=goal.measure.label,
        origins=tuple("keep" if one in run.keep else "core" if one in run.core else "search" for one in chosen),
        losses=Deferred(None, losses),
        dropped=table.names(run.dropped),
        reason=_reason(table, goal, len(chosen), auto),
        doubts=Deferred(partial(doubts_about, table, run.keep, found, ordered=ordered, tested=auto)),
        request={"screen": False, "measure": measure, "rank": rank, "search": search, "epsilon": epsilon, "keep": kept},
        rank=ranking.label,
        search=search,
        epsilon=goal.epsilon,
        rows=len(table),
        columns=table.columns,
    )


def _auto_goal(table: Table, measure: str | Measure | None) -> Goal:
    require_table(table)
    if table.decision is None:
        raise ReductaError("epsilon='auto' stops when the decision is predicted no better, so it needs a decision.")
    if table.options.numeric.graded:
        raise ReductaError("epsilon='auto' has no meaning under Fuzzy. Give a number, or use select_attributes.")
    goal = goal_of(table, "entropy" if measure is None else measure)
    if not goal.measure.robust:
        raise ReductaError(
            f"epsilon='auto' needs the measure 'entropy' or 'granularity': under {str(goal.measure)!r}, a few wrong "
            "labels can make a good set of attributes score as badly as none."
        )
    return goal


def _reason(table: Table, goal: Goal, size: int, auto: bool) -> str:
    epsilon = np.format_float_positional(goal.epsilon, 4, fractional=False, trim="-")
    if auto and goal.epsilon:
        picks = "The next picks" if size else "The search's picks"
        return f"{picks} do not measurably help on held-out rows, which sets epsilon = {epsilon}."
    if size and goal.epsilon:
        return f"The loss is within epsilon = {epsilon} of that of all attributes."
    if size and goal.full_total == 0 and goal.measure.strict:
        return "These attributes " + (
            "determine the decision of every row of this table." if table.decision else "tell all rows apart."
        )
    if size:
        return "The loss is as low as with all attributes."
    if table.decision and len(table.decision.values) == 1:
        return f"Every row has the same decision, {table.decision.values[0]!r}, so no attribute is needed."
    if not table.attributes:
        return "The table has no attributes to choose from."
    if goal.root.total(goal.measure) == 0 and (why := goal.measure.why_none_is_needed()):
        return why
    if goal.epsilon:
        return f"All attributes together lower the loss by no more than epsilon = {epsilon}, so none is needed."
    return f"All attributes together do no better than none under the measure {str(goal.measure)!r}."


def find_core(table: Table, measure: str | Measure | None = None, epsilon: float = 0.0) -> tuple[str, ...]:
    """Find the attributes that the full table cannot do without.

    Parameters
    ----------
    table : Table
    measure : str or Precision, optional
        As for `find_reduct`.
    epsilon : float, default 0
        How much loss to accept, in the measure's own unit.

    Returns
    -------
    tuple of str
        Under a monotone measure, those that are in every reduct.

    Examples
    --------
    >>> import reducta
    >>> reducta.find_core(reducta.read("examples/papers/cars.csv"))
    ('size', 'max_speed')
    """
    goal = goal_of(table, measure, epsilon)
    return table.names(indispensable(goal, goal.root, range(goal.root.width)))


def check_reduct(
    table: Table,
    attributes: Names,
    measure: str | Measure | None = None,
    epsilon: float = 0.0,
    keep: Names = (),
    max_conflicts: int = 20,
) -> Check:
    """Check whether some attributes are a reduct; if not, which are redundant or which rows they confuse.

    Parameters
    ----------
    table : Table
    attributes : str or list of str
    measure : str or Precision, optional
        As for `find_reduct`.
    epsilon : float, default 0
        How much loss to accept, in the measure's own unit.
    keep : str or list of str
        Attributes that count as given, and need not be indispensable.
    max_conflicts : int, default 20
        How many pairs of rows to show.

    Returns
    -------
    Check

    Examples
    --------
    >>> import reducta
    >>> reducta.check_reduct(reducta.read("examples/papers/cars.csv"), ["size", "max_speed"]).is_reduct
    True
    """
    goal = goal_of(table, measure, epsilon)
    require_count("max_conflicts", max_conflicts)
    forced = table.indices(keep)
    free = [attribute for attribute in table.indices(attributes) if attribute not in forced]
    base = goal.root.refine(forced)
    granules = base.refine(free)
    meets_goal = goal.met(granules)
    essential = set(indispensable(goal, base, free) if meets_goal else free)
    return Check(
        is_reduct=meets_goal and len(essential) == len(free),
        meets_goal=meets_goal,
        redundant=table.names(attribute for attribute in free if attribute not in essential),
        conflicts=() if meets_goal else table.position_pairs(granules.conflicts(max_conflicts, goal.measure)),
        measure=goal.measure.label,
        loss=goal.loss(granules.total(goal.measure)),
        full_loss=goal.loss(goal.full_total),
    )
