"""Each class's share of the predictions, held once for all rows that are predicted alike."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Shares(NamedTuple):
    lines: NDArray[np.float64]
    """A column for each class."""
    line_of: NDArray[np.intp]
    """For each row."""

    @classmethod
    def of_rows(cls, shares: NDArray[np.float64]) -> "Shares":
        return cls(shares, np.arange(len(shares)))

    def by_row(self) -> NDArray[np.float64]:
        return self.lines.take(self.line_of, axis=0)

    def likeliest(self) -> NDArray[np.intp]:
        return self.lines.argmax(axis=1).take(self.line_of)

    def with_pseudo_count(self, rows: int) -> "Shares":
        """As if one more row than these had been spread over the classes, so that no class is impossible."""
        return self._replace(lines=(self.lines * rows + 1 / self.lines.shape[1]) / (rows + 1))
