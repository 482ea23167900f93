"""The dominance distance between intervals (FCMLA), with the sign in its degree corrected."""

from dataclasses import dataclass
from typing import NamedTuple

from reducta.options import require_number
from reducta.relations.base import Relation


class _DominanceCost(NamedTuple):
    threshold: float

    def cell_cost(self, low: float, high: float, other_low: float, other_high: float) -> float:
        # In quarters, so that the largest numbers do not overflow.
        apart = abs((low / 4 + high / 4) - (other_low / 4 + other_high / 4))
        widths = (high / 4 - low / 4) + (other_high / 4 - other_low / 4)
        return (min(1.0, apart / widths) / self.threshold) ** 2 if apart else 0.0


@dataclass(frozen=True)
class Dominance(Relation):
    """Rows are similar within a dominance distance, over all interval columns together.

    This is not the dominance-based approach of Greco, Matarazzo and Słowiński, which orders rows.

    Parameters
    ----------
    threshold : float, default 0.2
        FCMLA's ε. One column's distance is that of the two centres over the sum of the half-widths, and at most 1.

    Examples
    --------
    >>> import reducta
    >>> table = reducta.Table({"a": ["[0,3]", "[1,2]", "[4,5]"]}, decision=None, intervals=reducta.Dominance(0.2))
    >>> reducta.similar_rows(table, 0).tolist()
    [0, 1]
    """

    threshold: float = 0.2

    compares = "intervals"
    tighten, loosen = "lower the threshold", "raise the threshold"

    def __post_init__(self) -> None:
        require_number("Dominance", self.threshold)

    @property
    def additive(self) -> bool:
        return self.threshold > 0

    def cost(self, spread: float) -> _DominanceCost:
        return _DominanceCost(float(self.threshold))

    def reach(self, spread: float) -> float:
        return float(self.threshold)
