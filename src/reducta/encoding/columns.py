"""What was decided about one column."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.identifiers import TIMESTAMP
from reducta.errors import ReductaError
from reducta.notices import Notice
from reducta.phrasing import counted

Kind = Literal["nominal", "binned", "interval", "numeric", "identifier", "ignored", "weights", "decision"]


class Column(NamedTuple):
    """How one column of a table was read. `Table.columns` has them.

    Attributes
    ----------
    name : str
        The column's name. An interval in two columns has their common stem.
    kind : str
        "nominal", "binned", "interval" or "numeric" for an attribute; else "identifier", "ignored", "weights" or
        "decision".
    values : tuple
        The values of a nominal column, or the classes of the decision, in the order of their codes.
    cuts : tuple of float
        Those of a binned column. A cell's code is the number of cuts below it.
    gaps : int
        How many values are missing. Their code follows the last of the others.

    Examples
    --------
    >>> import reducta
    >>> decision = reducta.read("examples/pumps.csv").decision
    >>> decision.name, decision.values
    ('state', ('fault', 'good', 'worn'))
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
    parts: tuple[str, ...] = ()
    """The columns of a decision that has several."""

    @property
    def is_attribute(self) -> bool:
        return self.kind in ("nominal", "binned", "interval", "numeric")

    @property
    def is_timestamp(self) -> bool:
        """Whether it was left out as the time of each row."""
        return isinstance(self.note, Notice) and self.note.kind == TIMESTAMP.kind

    @property
    def sources(self) -> tuple[str, ...]:
        """The user's columns that this one is read from."""
        return self.ends or self.parts or (self.name,)

    @property
    def levels(self) -> int:
        """How many codes there are, not counting that of a missing value."""
        return len(self.cuts) + 1 if self.kind == "binned" else len(self.values)

    def describe(self) -> str:
        """What was done to the column, in a few words."""
        if self.kind in ("identifier", "ignored"):
            return f"left out: {self.note}"
        size = {
            "nominal": counted(self.levels, "value"),
            "binned": counted(self.levels, "bin"),
            "decision": counted(self.levels, "class", "classes") if self.values else "a number",
        }.get(self.kind)
        return ", ".join(part for part in (size, self.note, self.gaps and f"{self.gaps:,} missing") if part)

    def to_dict(self) -> dict[str, Any]:
        cuts = {"cuts": list(self.cuts)} if self.kind == "binned" else {}
        return {"name": self.name, "kind": self.kind, "gaps": self.gaps, "detail": self.describe(), **cuts}


def left_out_notices(columns: Sequence[Column]) -> list[Notice]:
    """What a user should know of the rows and columns that are not in use."""
    rows = [
        Notice("rows left out", f"Left out {counted(column.gaps, 'row')} with no decision.")
        for column in columns
        if column.kind == "decision" and column.gaps
    ]
    rows += [
        Notice("declared", f"Left out {column.name!r}: {column.note}. List it under include to use it.")
        for column in columns
        if getattr(column.note, "kind", None) == "declared"
    ]
    return rows + [
        Notice("identifier", f"Left out {column.name!r}: it looks like {column.note}. List it under include to use it.")
        for column in columns
        if column.kind == "identifier"
    ]


def as_numbers(name: str, cells: pl.Series) -> NDArray[np.float64]:
    """A column as floats, with NaN for a missing value and times as seconds since 1970."""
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


def as_floats(name: str, cells: pl.Series | NDArray[Any]) -> NDArray[np.float64]:
    """The same from an array too, and always of one array type, so that a kernel compiles once."""
    return np.require(as_numbers(name, cells) if isinstance(cells, pl.Series) else cells, np.float64, ("C", "W"))
