"""All-relevant feature selection: which attributes matter at all, and which can replace which."""

from reducta.selection.ranking.ranking import rank_attributes, stand_ins
from reducta.selection.ranking.result import RankedAttribute, Ranking

__all__ = ["RankedAttribute", "Ranking", "rank_attributes", "stand_ins"]
