"""Which rows are alike under a set of attributes. Knows nothing of names or frames."""

from reducta.encoding import Encoded
from reducta.granules.base import Granules, Pair
from reducta.granules.neighbourhoods import Neighbourhoods
from reducta.granules.partition import Partition

__all__ = ["Granules", "Neighbourhoods", "Pair", "Partition", "granules_of"]


def granules_of(encoded: Encoded) -> Granules:
    """The granules of no attributes, under which all rows are alike, in the structure that suits the table."""
    return Partition.of(encoded) if encoded.is_equivalence else Neighbourhoods.of(encoded)
