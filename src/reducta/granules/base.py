"""What every search may ask of a table, however its rows are compared and wherever they live."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.measures import Measure, Signature

if TYPE_CHECKING:
    from reducta.granules.clauses import ClauseSource

Pair = tuple[int, int]


class Granules(ABC):
    """The rows of a table as the set `attributes` sees them. Immutable, and safe to share between threads.

    Attributes and rows are positions in the encoded table. Losses are integer totals: see `measures`.
    """

    attributes: tuple[int, ...]
    rows: int
    width: int
    """How many attributes the whole table has."""
    decided: bool
    is_equivalence: bool
    """Whether the whole table's relation is one, not just that of `attributes`."""

    @property
    def has_entropy(self) -> bool:
        """Whether the decision's entropy can be counted, by which searches break ties."""
        return self.decided

    # Scoring, which is all that the greedy searches need.

    @abstractmethod
    def refine(self, attributes: Sequence[int]) -> "Granules":
        """These granules with more attributes, none of which they have yet."""

    def intersect(self, attributes: Sequence[int]) -> "Granules":
        """The pairs similar here and also under `attributes` alone. It differs from `refine` where costs add up."""
        return self.refine([attribute for attribute in attributes if attribute not in self.attributes])

    @abstractmethod
    def full(self) -> "Granules":
        """The granules of all attributes, found once per table."""

    @abstractmethod
    def total(self, measure: Measure) -> int: ...

    def totals(self, candidates: Sequence[int], measure: Measure) -> NDArray[np.int64]:
        """The total after adding each candidate on its own."""
        return np.array([self.refine([candidate]).total(measure) for candidate in candidates], np.int64)

    def within(self, measure: Measure, bound: int) -> bool:
        """Whether the total is at most `bound`. A structure may stop counting as soon as it knows."""
        return self.total(measure) <= bound

    # Approximating. A structure that cannot show its rows leaves the defaults, which refuse.

    @abstractmethod
    def boundary(self) -> NDArray[np.bool_]:
        """For each row, whether it is similar to a row of another decision."""

    @abstractmethod
    def similar(self, row: int) -> NDArray[np.intp]:
        """The rows similar to one row, in ascending order."""

    def upper(self, label: int) -> NDArray[np.bool_]:
        """For each row, whether it is similar to a row of this decision."""
        return self.membership(label) > 0

    def membership(self, label: int) -> NDArray[np.float64]:
        """The rough membership function: for each row, the share of its similar rows that have this decision."""
        raise _withheld("approximations")

    def positive_membership(self) -> NDArray[np.float64]:
        """For each row, its degree in the positive region."""
        return (~self.boundary()).astype(np.float64)

    def approximation(self, label: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each row, its degrees in the lower and the upper approximation of this decision."""
        upper = self.upper(label).astype(np.float64)
        return upper * self.positive_membership(), upper

    # Discerning.

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        """Up to `limit` similar pairs with different decisions; with a measure, only those it must tell apart.

        With no decision, every two rows count as having different ones. A sample: not every such pair is eligible,
        but the list is empty only when there is none.
        """
        raise _withheld("conflicts")

    def clause_source(self, measure: Measure) -> "ClauseSource | None":
        """The clauses of the goal that `measure` must not rise, from pairs of rows; None if pairs cannot be seen."""
        return None

    def changed_rows(self, signature: Signature) -> int:
        """How many rows' signatures differ from those under all attributes. Only an equivalence has signatures."""
        raise NotImplementedError

    def full_signatures(self, signature: Signature) -> NDArray[np.int64]:
        """For each row, a number for the signature of its equivalence class under all attributes."""
        raise NotImplementedError


def _withheld(what: str) -> ReductaError:
    return ReductaError(f"The rows of this table stay where they are, so its {what} cannot be listed. Join the tables.")
