"""Every reduct, and the cheapest: Yu's discernibility method.

The reducts are the minimal sets that hit every clause. `HittingSets` finds them for any `ClauseSource`, and
`MonotoneClauses` makes a source of any monotone test, so the two serve goals other than a table's too.
"""

from reducta.searches.all_reducts.budget import Budget
from reducta.searches.all_reducts.enumeration import all_reducts, attribute_frequency, count_reducts, discernibility
from reducta.searches.all_reducts.hitting_sets import HittingSets
from reducta.searches.all_reducts.matrix import DiscernibilityMatrix, discernibility_matrix
from reducta.searches.all_reducts.monotone import MonotoneClauses, minimal_sets
from reducta.searches.all_reducts.replacements import substitutes
from reducta.searches.all_reducts.shortest import Shortest, shortest_reduct

__all__ = [
    "Budget",
    "DiscernibilityMatrix",
    "HittingSets",
    "MonotoneClauses",
    "Shortest",
    "all_reducts",
    "attribute_frequency",
    "count_reducts",
    "discernibility",
    "discernibility_matrix",
    "minimal_sets",
    "shortest_reduct",
    "substitutes",
]
