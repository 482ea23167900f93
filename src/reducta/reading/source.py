"""A user's table, with its cells typed and its gaps marked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Source:
    """Gaps are null or NaN. A numeric matrix stays one, since copying it into a frame costs more than a search."""

    cells: pl.DataFrame | NDArray[Any]
    paths: tuple[Path, ...] = ()
    notices: tuple[str, ...] = ()
    first_line: int | None = None
    read_original: Callable[[Sequence[str]], pl.DataFrame] | None = None

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def names(self) -> list[str]:
        if isinstance(self.cells, pl.DataFrame):
            return self.cells.columns
        return [f"x{position}" for position in range(self.cells.shape[1])]

    @cached_property
    def frame(self) -> pl.DataFrame:
        if isinstance(self.cells, pl.DataFrame):
            return self.cells
        return pl.from_numpy(self.cells, schema=self.names, orient="row").fill_nan(None)

    def original(self, names: Sequence[str]) -> pl.DataFrame:
        """These columns as the user wrote them, row for row."""
        return self.read_original(names) if self.read_original else self.frame.select(pl.selectors.by_name(names))

    def place(self, row: int) -> str:
        """Where the user finds a row: 'line 18' in a text file, else 'row 16'."""
        return f"row {row}" if self.first_line is None else f"line {row + self.first_line}"
