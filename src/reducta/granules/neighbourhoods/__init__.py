"""Granules for a similarity: tolerated missing values, intervals and radii.

`shapes` turns every relation into boxes and balls, `tiles` lays rows out in spatial order, and `search` finds similar
rows among them. Coded attributes have two quicker ways: `patterns` while they are few, then `bitmaps`. `counting`
counts neighbours under one set of attributes, and `planning` chooses how to score the next candidates.

Besides the structure itself, other layers may use:

- `pair_costs`: what each attribute charges given pairs of rows, to be added up against `MOST_COST`.
- `class_counts`: for each row of one table, its similar rows in another, by decision.
- `spreads_of`: the standard deviations that scale `Radius`, to fix them for another table or for a part of this one.
"""

from reducta.granules.neighbourhoods.costs import Spreads, pair_costs, spread_of, spreads_of
from reducta.granules.neighbourhoods.queries import class_counts
from reducta.granules.neighbourhoods.structure import Neighbourhoods

__all__ = ["Neighbourhoods", "Spreads", "class_counts", "pair_costs", "spread_of", "spreads_of"]
