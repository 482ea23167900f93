"""Which attribute can stand in for which."""

import numpy as np

from reducta.errors import ReductaError, listed
from reducta.granules import Granules
from reducta.options import Names
from reducta.runtime.progress import report
from reducta.searches.all_reducts.question import fixed_goal
from reducta.searches.goal import Goal
from reducta.searches.pruning import leave_one_out
from reducta.table import Table


def substitutes(
    table: Table, reduct: Names, measure: str | None = None, *, epsilon: float = 0.0, keep: Names = ()
) -> dict[str, tuple[str, ...]]:
    """For each member of a reduct that is not in `keep`, the other attributes that meet the goal in its place.

    It takes about as long as a greedy search, under any measure. A swap may leave other members redundant.
    """
    goal = fixed_goal(table, measure, epsilon)
    forced = table.indices(keep)
    members = [attribute for attribute in table.indices(reduct) if attribute not in forced]
    base, inside = goal.root.refine(forced), {*forced, *members}
    if not goal.met(base.refine(members)):
        raise ReductaError(
            f"Not a reduct: {listed(table.names([*forced, *members])) or 'the empty set'} misses the goal. "
            "Give the measure and epsilon that it was found with."
        )
    outside = [attribute for attribute in range(base.width) if attribute not in inside]
    found = {}
    for member, others in leave_one_out(base, members):
        name = table.attributes[member]
        if goal.met(others):
            raise ReductaError(f"Not a reduct: {name!r} is not needed. Drop it, or list it under keep.")
        report(f"Looking for substitutes of {name}")
        found[name] = table.names(_completing(goal, others, outside))
    return found


def _completing(goal: Goal, granules: Granules, candidates: list[int]) -> list[int]:
    if goal.is_monotone and len(candidates) > 1 and not goal.met(granules.refine(candidates)):
        return []
    near = np.flatnonzero(granules.totals(candidates, goal.measure) <= goal.bound) if candidates else ()
    rounded = goal.measure.logarithmic and goal.full_total  # a total alone then proves nothing
    return [candidates[at] for at in near if not rounded or goal.met(granules.refine([candidates[at]]))]
