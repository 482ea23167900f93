"""How much a set may cost, and how long the search for it may take."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

UNBOUNDED = 1 << 62


class OutOfTimeError(Exception):
    pass


@dataclass
class Budget:
    costs: NDArray[np.int64]
    """Of each attribute. Their sum is below `UNBOUNDED`."""
    most: int = UNBOUNDED
    """The highest total cost. Whoever reads a search's results may lower it between batches."""
    deadline: float = math.inf
    meanwhile: Callable[[], None] | None = None
    """Called whenever the search looks at the clock."""

    @classmethod
    def of_size(cls, width: int, most: int | None = None) -> "Budget":
        return cls(np.ones(width, np.int64), UNBOUNDED if most is None else min(most, UNBOUNDED))

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def check_time(self) -> None:
        is_late = self.seconds_left <= 0
        if self.meanwhile:
            self.meanwhile()
        if is_late:
            raise OutOfTimeError
