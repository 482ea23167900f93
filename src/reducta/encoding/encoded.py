"""A table as arrays: all that the kernels see of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from reducta.relations import Equality, Relation

Codes = NDArray[np.uint8] | NDArray[np.uint32]
NARROW_CODES = 256


class Measured(NamedTuple):
    """An attribute compared by its values rather than by codes. A number has `low is high`; a missing one is NaN."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    relation: Relation


@dataclass(frozen=True, eq=False)
class Encoded:
    """Attributes are numbered from 0. Each is in `wide`, in `measured`, or else in row `slots[a]` of `narrow`."""

    narrow: NDArray[np.uint8]
    slots: NDArray[np.int64]
    sizes: NDArray[np.int64]
    """How many codes each attribute has, that of a missing value included. Unused for a measured attribute."""
    has_missing: NDArray[np.bool_]
    """Where true, the attribute's last code is that of a missing value."""
    labels: NDArray[np.uint32] | None
    classes: int
    tolerate: bool = False
    wide: dict[int, NDArray[np.uint32]] = field(default_factory=dict)
    measured: dict[int, Measured] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.narrow.shape[1]

    @property
    def width(self) -> int:
        return len(self.slots)

    @cached_property
    def is_equivalence(self) -> bool:
        return not self.measured and not (self.tolerate and self.has_missing.any())

    @cached_property
    def missing_codes(self) -> NDArray[np.int64]:
        """For each attribute, the code that matches every other, or -1."""
        return np.where(self.has_missing & self.tolerate, self.sizes - 1, -1)

    def relation(self, attribute: int) -> Relation:
        return self.measured[attribute].relation if attribute in self.measured else Equality()

    def codes(self, attribute: int) -> Codes:
        return self.wide[attribute] if attribute in self.wide else self.narrow[self.slots[attribute]]

    def batches(self, attributes: Sequence[int]) -> Iterator[tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64]]]:
        """Coded attributes in order, as (matrix, its rows, their sizes): a run of narrow ones or one wide one."""
        for is_wide, run in groupby(attributes, self.wide.__contains__):
            if is_wide:
                yield from ((self.wide[one][None], np.zeros(1, np.int64), self.sizes[one : one + 1]) for one in run)
            else:
                narrow = np.fromiter(run, np.intp)
                yield self.narrow, self.slots[narrow], self.sizes[narrow]

    def relabel(self, labels: NDArray[Any] | None, classes: int = 1) -> Self:
        """The same attributes under another decision, or none. No cell is copied."""
        return replace(self, labels=None if labels is None else labels.astype(np.uint32, copy=False), classes=classes)
