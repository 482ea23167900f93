"""A user's table, with its cells typed and its gaps marked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.io.conventions import Conventions


@dataclass(frozen=True, eq=False)
class Source:
    """Gaps are null or NaN. A numeric matrix stays one, since copying it into a frame costs more than a search."""

    cells: pl.DataFrame | NDArray[Any]
    paths: tuple[Path, ...] = ()
    notices: tuple[str, ...] = ()
    locate: Callable[[int], str] | None = None
    read_original: Callable[[Sequence[str]], pl.DataFrame] | None = None
    doubts: Mapping[str, str] = field(default_factory=dict)
    """Columns left as text that would probably give a wrong answer, each with the message that refuses its use."""
    conventions: Conventions = field(default_factory=Conventions)
    """How the cells were typed."""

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
        return self.read_original(names) if self.read_original else pick(self.frame, names)

    def take(self, rows: NDArray[Any]) -> "Source":
        """These rows, typed as they are here."""
        return replace(
            self,
            cells=self.cells[rows],
            notices=(),
            locate=partial(_place_among, self, rows),
            read_original=self.read_original and partial(_original_among, self, rows),
        )

    def refuse_doubts(self, is_accepted: Callable[[str], bool]) -> None:
        """Raise for a column in `doubts`, unless its user has left it out or asked for it as it is."""
        for name, doubt in self.doubts.items():
            if not is_accepted(name):
                raise ReductaError(doubt)

    def place(self, row: int) -> str:
        """Where the user finds a row: 'line 18' in a text file, else 'row 16'."""
        return self.locate(row) if self.locate else f"row {row}"


def _place_among(whole: Source, rows: NDArray[Any], row: int) -> str:
    return whole.place(int(rows[row]))


def _original_among(whole: Source, rows: NDArray[Any], names: Sequence[str]) -> pl.DataFrame:
    return whole.original(names)[rows]


def pick(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Columns by their exact names: `select` would take "*" or "^x$" for a pattern."""
    return pl.DataFrame([frame.get_column(name) for name in names])


def with_replaced(frame: pl.DataFrame, columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    if not columns:
        return frame
    return pl.DataFrame([columns[old.name].alias(old.name) if old.name in columns else old for old in frame])


def unique_names(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Names with no blank and no repeat, and a notice if any was repeated."""
    taken, unique, renamed = set(names), dict[str, None](), []
    copies: dict[str, int] = {}
    for position, given in enumerate(names):
        name = stem = given or f"x{position}"
        while name in unique or (name != given and name in taken):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        unique[name] = None
        if given and name != given:
            renamed.append(f"the name {given!r} is repeated, so column {position} is called {name!r}")
    more = f", and {len(renamed) - 1:,} more likewise" if len(renamed) > 1 else ""
    return list(unique), [f"In the header {renamed[0]}{more}."] if renamed else []
