"""Granules under `Fuzzy`. Every question comes down to each row's nearest rows, so no matrix of pairs is held."""

from reducta.granules.fuzzy.approximations import NearestNeighbours
from reducta.granules.fuzzy.structure import FuzzyGranules

__all__ = ["FuzzyGranules", "NearestNeighbours"]
