"""Find one reduct or the core, and check a proposed reduct."""

from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any, Literal, cast

from reducta.encoding import Column
from reducta.errors import ReductaError, require_choice
from reducta.granules import Pair
from reducta.measures import Measure
from reducta.measures.base import Label
from reducta.measures.combinations import choose, default_rank
from reducta.options import Names, require_count
from reducta.reduction.cautions import crowding_cautions, relation_cautions
from reducta.reduction.goals import goal_of, setting_of
from reducta.search.chance import Chance
from reducta.search.goal import Goal
from reducta.search.greedy import SEARCHES, Search
from reducta.search.pruning import indispensable, prune
from reducta.table import Table, require_table


@dataclass(frozen=True)
class Step:
    attribute: str
    loss: float
    """The loss under this attribute and those before it."""
    gain: float
    origin: Literal["keep", "core", "search"]


@dataclass(frozen=True)
class Reduct:
    attributes: tuple[str, ...]
    """In the order picked; in column order after a backward search."""
    measure: Label
    loss: float
    full_loss: float
    """The loss under all attributes."""
    empty_loss: float = field(repr=False)
    """The loss under none."""
    steps: tuple[Step, ...] = field(repr=False)
    dropped: tuple[str, ...] = field(repr=False)
    """Picked, then found not to be needed."""
    reason: str = field(repr=False)
    """Why the search stopped, or why the reduct is empty."""
    cautions: tuple[str, ...] = field(repr=False)
    """What could make this result mislead."""
    rank: str = field(repr=False)
    search: str = field(repr=False)
    epsilon: float = field(repr=False)
    rows: int = field(repr=False)
    columns: tuple[Column, ...] = field(repr=False)
    selection: Any = field(default=None, repr=False, compare=False, kw_only=True)

    @property
    def retained(self) -> float:
        """The share of what all attributes gain over none that the reduct gains too."""
        possible = self.empty_loss - self.full_loss
        return (self.empty_loss - self.loss) / possible if possible > 0 else 1.0

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return vars(self) | {
            "attributes": list(self.attributes),
            "cautions": list(self.cautions),
            "retained": self.retained,
            "steps": [asdict(step) for step in self.steps],
            "dropped": list(self.dropped),
            "columns": [column.to_dict() for column in self.columns],
        }


@dataclass(frozen=True)
class Check:
    is_reduct: bool
    meets_goal: bool
    redundant: tuple[str, ...]
    """Attributes of which any one can go with the goal still met."""
    conflicts: tuple[Pair, ...]
    """Where the goal is missed: examples of rows that the full table tells apart and these attributes do not."""
    measure: Label
    loss: float
    full_loss: float

    def __bool__(self) -> bool:
        return self.is_reduct

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"redundant": list(self.redundant), "conflicts": [list(pair) for pair in self.conflicts]}


def find_reduct(
    table: Table,
    measure: str | Measure | None = None,
    rank: str | Measure | None = None,
    search: str = "forward",
    epsilon: float | Literal["auto"] = 0.0,
    keep: Names = (),
) -> Reduct:
    """Find attributes whose loss is within `epsilon` of that of all attributes, and of which none can go.

    Args:
        measure: The loss that sets the goal: "entropy", "positive", "granularity", "upper" or "majority".
            By default entropy, except granularity for an exact reduct of a similarity or a table with no decision.
        rank: The loss that orders the picks. By default the measure if one is named, else entropy.
        search: "forward" from no attributes, "core-first" from the core, or "backward" from all.
        epsilon: How much loss to accept, in the measure's own unit. "auto" accepts what is left when further
            attributes no longer help on held-out rows.
        keep: Attributes that are in the reduct whether it needs them or not.
    """
    require_choice("search", search, SEARCHES)
    auto = isinstance(epsilon, str) and epsilon == "auto"
    goal = _auto_goal(table, measure) if auto else goal_of(table, measure, cast(float, epsilon))
    setting = setting_of(table, auto or goal.epsilon > 0)
    ranking = choose(rank, setting, "rank") if rank is not None else goal.measure if measure else default_rank(setting)
    chance = chance_of(table) if table.task == "classes" and not setting.graded else None
    run = Search(goal, ranking, table.indices(keep), chance if measure is None and rank is None else None)
    if auto and chance:
        helpful = run.while_helpful(chance)
        run.goal = goal = goal.reaching(goal.root.refine([*run.keep, *helpful]).total(goal.measure))
    found = prune(goal, goal.root.refine(run.keep), helpful) if auto and search == "forward" else run.by(search)
    chosen = [*run.keep, *found]

    losses = [goal.loss(total) for total in run.totals_along(chosen)]
    steps = tuple(
        Step(
            table.attributes[one],
            after,
            before - after,
            "keep" if one in run.keep else "core" if one in run.core else "search",
        )
        for one, (before, after) in zip(chosen, pairwise(losses), strict=True)
    )
    return Reduct(
        attributes=table.names(chosen),
        measure=goal.measure.label,
        loss=losses[-1],
        full_loss=goal.loss(goal.full_total),
        empty_loss=losses[0],
        steps=steps,
        dropped=table.names(run.dropped),
        reason=_reason(table, goal, len(chosen), auto),
        cautions=(*relation_cautions(table), *crowding_cautions(table, (table.conditions[one] for one in chosen))),
        rank=ranking.label,
        search=search,
        epsilon=goal.epsilon,
        rows=len(table),
        columns=table.columns,
    )


def chance_of(table: Table) -> Chance:
    assert table.decision is not None
    return Chance(table.granules(), lambda: table.granules(decided=False), table.decision.levels)


def _auto_goal(table: Table, measure: str | Measure | None) -> Goal:
    require_table(table)
    if table.decision is None:
        raise ReductaError("epsilon='auto' stops when the decision is predicted no better, so it needs a decision.")
    goal = goal_of(table, "entropy" if measure is None else measure)
    if not goal.measure.robust:
        raise ReductaError(
            f"epsilon='auto' needs the measure 'entropy' or 'granularity': under {str(goal.measure)!r}, a few wrong "
            "labels can make a good set of attributes score as badly as none."
        )
    return goal


def _reason(table: Table, goal: Goal, size: int, auto: bool) -> str:
    if auto and goal.epsilon:
        return (
            f"No {'further ' if size else ''}attribute helps on held-out rows, which sets epsilon = {goal.epsilon:.4g}."
        )
    if size and goal.epsilon:
        return f"The loss is within epsilon = {goal.epsilon:g} of that of all attributes."
    if size and goal.full_total == 0 and goal.measure.strict:
        return "These attributes " + (
            "determine the decision of every row." if table.decision else "tell all rows apart."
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
        return f"All attributes together lower the loss by no more than epsilon = {goal.epsilon:g}, so none is needed."
    return f"All attributes together do no better than none under the measure {str(goal.measure)!r}."


def find_core(table: Table, measure: str | Measure | None = None, epsilon: float = 0.0) -> tuple[str, ...]:
    """The attributes that the full table cannot do without. Under a monotone measure, those in every reduct."""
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
    """Whether `attributes` is a reduct; if not, which of them are redundant or which rows they confuse."""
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
