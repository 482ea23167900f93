"""A user's table, with its cells typed and its missing values marked."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.io.conventions import Conventions
from reducta.io.findings import told, worded
from reducta.io.recipe import ColumnRecipe, Recipe
from reducta.notices import Notice


@dataclass(frozen=True, eq=False)
class Source:
    """A missing value is null or NaN. A numeric matrix stays one: a copy in a frame costs more than a search."""

    cells: pl.DataFrame | NDArray[Any]
    paths: tuple[Path, ...] = ()
    notices: tuple[Notice, ...] = ()
    locate: Callable[[int], str] | None = None
    read_original: Callable[[Sequence[str]], pl.DataFrame] | None = None
    doubts: Mapping[str, Notice] = field(default_factory=dict)
    """Columns that would probably give a wrong answer, each with the message that refuses its use."""
    conventions: Conventions = field(default_factory=Conventions)
    """How the cells were typed."""
    given: Recipe | None = None
    """The recipe of another table that some columns were read by: the training rows, or the log behind blocks."""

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

    @cached_property
    def recipe(self) -> Recipe:
        """All that reading settled or was told."""
        if isinstance(self.cells, pl.DataFrame):
            codes = self.conventions.codes | {name for name, doubt in self.doubts.items() if doubt.kind == "codes"}
            own = Recipe.of(self.cells.schema, replace(self.conventions, codes=codes))
        else:
            own = Recipe(dict.fromkeys(self.names, ColumnRecipe("number")))
        return replace(self.given, columns={**own.columns, **self.given.columns}) if self.given else own

    def renamed(self, names: Sequence[str]) -> "Source":
        """The same columns under other names."""
        new, conventions = dict(zip(self.names, names, strict=True)), self.conventions
        return replace(
            self,
            cells=pl.DataFrame(dict(zip(names, self.frame, strict=True))),
            read_original=partial(_original_renamed, self, dict(zip(names, self.names, strict=True))),
            doubts={new[name]: doubt for name, doubt in self.doubts.items()},
            conventions=replace(
                conventions,
                declared=frozenset(map(new.__getitem__, conventions.declared)),
                styles={new[name]: style for name, style in conventions.styles.items()},
            ),
        )

    def without_findings(self, names: Collection[str], kinds: Collection[str] | None = None) -> "Source":
        """Without what typing said of these columns, or only without these kinds of it."""
        if not names:
            return self

        def holds(column: str, kind: str) -> bool:
            return column not in names or (kinds is not None and kind not in kinds)

        notices: list[Notice] = []
        for notice in self.notices:
            found = getattr(notice, "findings", ())
            kept = [finding for finding in found if holds(finding.column, finding.kind)]
            notices += [notice] if len(kept) == len(found) else worded(kept, self.place, bool(self.conventions.file))[0]
        doubts = {name: doubt for name, doubt in self.doubts.items() if holds(name, doubt.kind)}
        return replace(self, notices=tuple(notices), doubts=doubts)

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


def numbered(unit: str, numbers: NDArray[Any] | range, row: int) -> str:
    """For `Source.locate`, where each row has a number in its file."""
    return f"{unit} {numbers[row]}"


def _place_among(whole: Source, rows: NDArray[Any], row: int) -> str:
    return whole.place(int(rows[row]))


def _original_among(whole: Source, rows: NDArray[Any], names: Sequence[str]) -> pl.DataFrame:
    return whole.original(names)[rows]


def _original_renamed(source: Source, old: Mapping[str, str], names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(names, source.original([old[name] for name in names]), strict=True)))


def pick(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Columns by their exact names: `select` would take "*" or "^x$" for a pattern."""
    return pl.DataFrame([frame.get_column(name) for name in names])


def with_replaced(frame: pl.DataFrame, columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    if not columns:
        return frame
    return pl.DataFrame([columns[old.name].alias(old.name) if old.name in columns else old for old in frame])


def unique_names(names: Sequence[str]) -> tuple[list[str], list[Notice]]:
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
    return list(unique), [told("names", f"In the header {renamed[0]}{more}.")] if renamed else []
