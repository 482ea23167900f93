"""How one attribute compares two rows. Each relation is one class, which states its cost and what it promises."""

from reducta.relations.base import MOST_COST, TIE, Relation, cell_cost
from reducta.relations.dominance import Dominance
from reducta.relations.equality import Bins, Equality
from reducta.relations.fuzzy import Fuzzy
from reducta.relations.overlap import Overlap
from reducta.relations.radius import Radius

__all__ = ["MOST_COST", "TIE", "Bins", "Dominance", "Equality", "Fuzzy", "Overlap", "Radius", "Relation", "cell_cost"]
