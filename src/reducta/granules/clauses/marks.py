"""Which pairs of rows a measure must tell apart."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.base import Granules
from reducta.measures import Measure

BY_DECISION = ("granule", "lower", "upper")
"""The signatures whose rule for pairs can be stated by the two rows' decisions, and so holds on a similarity too."""


class Marks(NamedTuple):
    """Two rows must be told apart, if any attribute can do it, unless each accepts the other's label.

    Parts of one table must number their labels alike.
    """

    labels: NDArray[np.int64]
    accepts: NDArray[np.bool_] | None = None
    """`accepts[row, label]`, true for the row's own. None where every row accepts its own label alone."""

    def take(self, rows: Any) -> "Marks":
        return Marks(self.labels[rows], None if self.accepts is None else self.accepts[rows])

    def at_odds(self, other: "Marks") -> NDArray[np.bool_]:
        """For each of these rows and each of the other's, whether the two must be told apart."""
        if self.accepts is None or other.accepts is None:
            return self.labels[:, None] != other.labels
        return ~(self.accepts[:, other.labels] & other.accepts[:, self.labels].T)


def marks_of(encoded: Encoded, root: Granules, measure: Measure) -> Marks:
    """The marks of the rows of `encoded`, whose granules are `root`, for the goal that `measure` must not rise."""
    if root.is_equivalence:
        return Marks(root.full_signatures(measure.signature))
    return decision_marks(encoded, root, measure)


def decision_marks(encoded: Encoded, root: Granules, measure: Measure) -> Marks:
    """Marks by each row's own decision, as the papers define the pairs. Granules' signatures give the same clauses."""
    if encoded.labels is None:
        return Marks(np.arange(encoded.rows))
    labels = encoded.labels.astype(np.int64)
    if measure.signature == "lower":
        return Marks(labels, root.full().boundary()[:, None] | (labels[:, None] == np.arange(encoded.classes)))
    if measure.signature == "upper":
        full = root.full()
        return Marks(labels, np.column_stack([full.upper(label) for label in range(encoded.classes)]))
    return Marks(labels)  # entropy has clauses here only where it is 0, and is then granularity
