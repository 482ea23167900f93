"""Which attribute can stand in for which."""

from reducta.errors import ReductaError
from reducta.measures import Measure
from reducta.options import Names
from reducta.phrasing import listed
from reducta.reduction.goals import goal_of
from reducta.runtime.progress import report
from reducta.search.hitting.monotone import completing
from reducta.search.pruning import leave_one_out
from reducta.table import Table


def substitutes(
    table: Table, reduct: Names, measure: str | Measure | None = None, *, epsilon: float = 0.0, keep: Names = ()
) -> dict[str, tuple[str, ...]]:
    """Find the attributes that can stand in for each member of a reduct.

    It takes about as long as a greedy search, under any measure. A swap may leave other members redundant.

    Parameters
    ----------
    table : Table
    reduct : list of str
    measure : str or Precision, optional
        As for `find_reduct`.
    epsilon : float, default 0
        How much loss to accept, in the measure's own unit.
    keep : str or list of str
        Attributes that are in every reduct, whether it needs them or not.

    Returns
    -------
    dict of str to tuple of str
        For each member that is not in `keep`, the other attributes that meet the goal in its place.

    Examples
    --------
    >>> import reducta
    >>> xu = reducta.read("examples/papers/xu-intervals.csv", intervals=reducta.Overlap(0.7))
    >>> reducta.substitutes(xu, ["a1", "a2", "a4"])["a2"]
    ('a5',)
    """
    goal = goal_of(table, measure, epsilon)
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
        hopeless = goal.is_monotone and len(outside) > 1 and not goal.met(others.refine(outside))
        found[name] = () if hopeless else table.names(completing(goal, others, outside))
    return found
