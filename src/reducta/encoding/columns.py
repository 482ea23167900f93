"""What was decided about one column."""

from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.phrasing import counted

Kind = Literal["nominal", "binned", "interval", "numeric", "identifier", "ignored", "decision"]


class Column(NamedTuple):
    """A nominal column's code is the position in `values`; a binned one's is the number of `cuts` below the cell.

    In an encoded table a gap has the code after the last of those.
    """

    name: str
    kind: Kind
    values: tuple[Any, ...] = ()
    cuts: tuple[float, ...] = ()
    gaps: int = 0
    note: str = ""
    """How the cuts were found, or why the column was left out."""
    ends: tuple[str, ...] = ()
    """The two columns that hold an interval's ends, where it is stored that way."""

    @property
    def is_attribute(self) -> bool:
        return self.kind in ("nominal", "binned", "interval", "numeric")

    @property
    def sources(self) -> tuple[str, ...]:
        """The user's columns that this one is read from."""
        return self.ends or (self.name,)

    @property
    def levels(self) -> int:
        """How many codes there are, not counting the gap's."""
        return len(self.cuts) + 1 if self.kind == "binned" else len(self.values)

    def describe(self) -> str:
        """What was done to the column, in a few words."""
        if self.kind in ("identifier", "ignored"):
            return f"left out: {self.note}"
        size = {
            "nominal": counted(self.levels, "value"),
            "binned": counted(self.levels, "bin"),
            "decision": counted(self.levels, "class", "classes"),
        }.get(self.kind)
        return ", ".join(part for part in (size, self.note, self.gaps and counted(self.gaps, "gap")) if part)

    def to_dict(self) -> dict[str, Any]:
        cuts = {"cuts": list(self.cuts)} if self.kind == "binned" else {}
        return {"name": self.name, "kind": self.kind, "gaps": self.gaps, "detail": self.describe(), **cuts}


def as_numbers(name: str, cells: pl.Series) -> NDArray[np.float64]:
    """A column as floats, with NaN for a gap and times as seconds since 1970."""
    if isinstance(cells.dtype, pl.Float64):
        return cells.to_numpy()
    if cells.dtype in (pl.Date, pl.Datetime):
        cells = cells.dt.epoch("us") / 1e6
    elif cells.dtype == pl.Duration:
        cells = cells.dt.total_microseconds() / 1e6
    elif cells.dtype == pl.Time:
        cells = cells.to_physical() / 1e9
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        raise ReductaError(
            f"Column {name!r} must hold numbers, but has {cells.filter(numbers.is_null()).drop_nulls()[0]!r}."
        )
    return numbers.to_numpy()
