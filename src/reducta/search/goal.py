"""When a set of attributes is good enough."""

import math
from fractions import Fraction

from reducta.granules import Granules
from reducta.measures import Count, Measure


class Goal:
    """L(B) ≤ L(C) + ε, decided on integer totals."""

    def __init__(self, root: Granules, measure: Measure, epsilon: float = 0.0) -> None:
        self.root, self.measure, self.epsilon = root, measure, float(epsilon)
        # Through the shortest decimal, so that ε = 0.3 of 10 rows is 3 rows and not a hair less.
        self._allowance = math.floor(Fraction(repr(self.epsilon)) * measure.scale(root.rows)) if epsilon else 0
        self._slack = measure.slack(root.rows)
        self._full_total = 0 if Count.SIGNATURES in measure.needs else None

    def reaching(self, total: int) -> "Goal":
        """The goal of the least epsilon that a set with this total meets."""
        excess = max(total - self.full_total - self._slack // 2, 0) / self.measure.scale(self.root.rows)
        return Goal(self.root, self.measure, excess and excess * (1 + 1e-15))

    @property
    def full_total(self) -> int:
        if self._full_total is None:
            self._full_total = self.root.full().total(self.measure)
        return self._full_total

    def is_missed_at(self, total: int, lower: int) -> bool:
        """Whether the `lower` total of another set proves that `total` misses the goal, without finding L(C)."""
        return self.measure.is_monotone(self.root.is_equivalence) and total > lower + self._allowance + 2 * self._slack

    def reached(self, total: int) -> None:
        """Learn a set's total. If it is zero, so is that of all attributes."""
        if total == 0 and self.measure.is_monotone(self.root.is_equivalence):
            self._full_total = 0

    @property
    def bound(self) -> int:
        """The highest total that can meet the goal."""
        exact = self.measure.logarithmic and self.full_total == 0 and self.epsilon == 0
        return self.full_total + self._allowance + (0 if exact else self._slack)

    @property
    def is_monotone(self) -> bool:
        """Whether every superset of a set that meets the goal meets it too."""
        if self.measure.is_monotone(self.root.is_equivalence):
            return True
        return self.measure.monotone != "never" and self.epsilon == 0 and self.full_total == 0

    def met(self, granules: Granules) -> bool:
        if not granules.within(self.measure, self.bound):
            return False
        if self.measure.logarithmic and self.epsilon == 0 and self.full_total and granules.is_equivalence:
            return granules.changed_rows(self.measure.signature) == 0  # rounded logarithms cannot prove equality
        return True

    def loss(self, total: int) -> float:
        return self.measure.loss(total, self.root.rows)
