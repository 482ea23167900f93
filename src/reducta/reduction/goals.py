"""From a user's arguments to a goal, or to the error that they deserve."""

from reducta.errors import ReductaError
from reducta.measures import Measure
from reducta.measures.combinations import Setting, choose
from reducta.options import require_number
from reducta.search.goal import Goal
from reducta.table import Table, require_table


def setting_of(table: Table, approximate: bool = False, all_reducts: bool = False) -> Setting:
    require_table(table)
    graded = table.options.numeric.graded
    return Setting(table.decision is not None, table.is_equivalence, graded, approximate, all_reducts)


def goal_of(table: Table, measure: str | Measure | None, epsilon: float = 0.0, *, all_reducts: bool = False) -> Goal:
    if isinstance(epsilon, str) and epsilon == "auto":
        raise ReductaError(
            "epsilon='auto' only tells a greedy search when to stop. Give a number, such as the epsilon that it chose."
        )
    require_number("epsilon", epsilon)
    chosen = choose(measure, setting_of(table, epsilon > 0, all_reducts))
    return Goal(table.granules(), chosen, epsilon)
