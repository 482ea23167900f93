"""What a table may ask of the place where its rows live. What a back end cannot do, it refuses in words."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding import Column, Encoded
from reducta.encoding.decision import Decision
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError
from reducta.granules import Granules
from reducta.io import Recipe, Source
from reducta.notices import Notice


def needs_local_rows() -> ReductaError:
    return ReductaError(
        "This needs the table's cells in this process, and they are elsewhere. Read the table without an engine or "
        "sites, or write the reduced table first and use that."
    )


class Sample(NamedTuple):
    source: Source
    """Its notices say how it was drawn."""
    decision: Decision | None
    weights: NDArray[np.float64] | str | None


class Backend(ABC):
    """A *position* counts all of the user's rows; a *row* counts only those that have a decision."""

    columns: tuple[Column, ...]
    options: TableOptions
    rows: int
    undecided: NDArray[np.intp] = np.zeros(0, np.intp)
    """The positions that have no decision, ascending."""
    is_equivalence: bool
    notices: tuple[Notice, ...]
    paths: tuple[Path, ...] = ()
    """The files that the table came from, which no output may replace."""
    holds_cells = False
    """Whether this process has the cells, and so `source`, `encoded` and `decision`."""
    can_sample = False
    weights: str | None = None
    """A column or "balanced", where only a sample's rows get their weights."""

    @abstractmethod
    def granules(self, decided: bool) -> Granules:
        """The granules of no attributes, with the decision or blind to it."""

    @abstractmethod
    def original(self, columns: Sequence[Column]) -> pl.DataFrame:
        """These columns as the user wrote them, and in the user's order."""

    def parts(self, columns: Sequence[Column]) -> pl.DataFrame | Iterable[pl.DataFrame]:
        """The same, some rows at a time where all of them may not fit in memory."""
        return self.original(columns)

    @abstractmethod
    def cite(self, positions: Sequence[int], column: str | None = None) -> list[tuple[str, object]]:
        """Where the user finds each of these rows, and its cell in `column` if that can be shown."""

    def sample(self, most_rows: int) -> Sample:
        """At most so many rows that have a decision, in their order."""
        raise needs_local_rows()

    @property
    def recipe(self) -> Recipe:
        """How the cells were read."""
        return self.source.recipe if self.holds_cells else Recipe()

    @property
    def source(self) -> Source:
        raise needs_local_rows()

    @property
    def encoded(self) -> Encoded:
        raise needs_local_rows()

    @property
    def decision(self) -> Decision | None:
        raise needs_local_rows()

    def copy(self) -> "Backend":
        """What can be pickled of it."""
        raise needs_local_rows()


def in_order(names: Sequence[str], columns: Sequence[Column]) -> list[str]:
    """Those of a source's names from which these columns are read."""
    wanted = {name for column in columns for name in column.sources}
    return [name for name in names if name in wanted]
