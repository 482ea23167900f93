"""Every reduct, and the cheapest: Yu's discernibility method.

The reducts are the minimal sets that hit every clause. `HittingSets` finds them for any `ClauseSource`.
"""

from reducta.reduction.all_reducts.enumeration import all_reducts, attribute_frequency, count_reducts, discernibility
from reducta.reduction.all_reducts.matrix import DiscernibilityMatrix, discernibility_matrix
from reducta.reduction.all_reducts.replacements import substitutes
from reducta.reduction.all_reducts.shortest import Shortest, shortest_reduct

__all__ = [
    "DiscernibilityMatrix",
    "Shortest",
    "all_reducts",
    "attribute_frequency",
    "count_reducts",
    "discernibility",
    "discernibility_matrix",
    "shortest_reduct",
    "substitutes",
]
