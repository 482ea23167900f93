"""Which rows are alike under a set of attributes. Knows nothing of names or frames."""

from reducta.encoding import Encoded
from reducta.granules.base import Granules, Pair
from reducta.granules.partition import Partition

__all__ = ["Granules", "Pair", "Partition", "granules_of"]


def granules_of(encoded: Encoded, asked: range | None = None) -> Granules:
    """The granules of no attributes, under which all rows are alike, in the structure that suits the table.

    `asked` is for a similarity alone: see `Neighbourhoods.of`.
    """
    if encoded.is_equivalence:
        return Partition.of(encoded)
    from reducta.granules.neighbourhoods import Neighbourhoods  # many kernels, which a small job should not wait for

    return Neighbourhoods.of(encoded, asked)
