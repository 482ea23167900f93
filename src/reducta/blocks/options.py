"""What a user can say about the blocks of a log."""

from dataclasses import dataclass
from datetime import timedelta

from reducta.errors import ReductaError, require_choice
from reducta.options import Names, as_names, require_count

Span = str | float | timedelta
"""A length of time: "10m" or a timedelta, or a number where the time column holds numbers."""


@dataclass(frozen=True)
class BlockOptions:
    """How `cut_blocks` cuts a log. Each field is the keyword of `to_blocks` of that name.

    Parameters
    ----------
    time, time_format : str, optional
        The column to sort by, and how its times are written.
    every, rows : optional
        The length of a block, as a span of time or as a number of rows. Give one of them.
    group : str or list of str
        Columns that tell machines or runs apart.
    mixed : {"drop", "majority"}, default "drop"
        What becomes of a block with several labels.
    max_gap : str, timedelta or float, optional
        The longest step in time that does not end a block.
    min_rows : int, default 1
        Shorter blocks are left out.
    ignore, include, nominal : str or list of str
        Columns to leave out, counters to keep, and numbers that are categories.

    Examples
    --------
    >>> from reducta.blocks import BlockOptions
    >>> BlockOptions(every="10m", group="pump").group
    ('pump',)
    """

    time: str | None = None
    every: Span | None = None
    rows: int | None = None
    group: Names | None = ()
    mixed: str = "drop"
    max_gap: Span | None = None
    min_rows: int = 1
    time_format: str | None = None
    ignore: Names = ()
    include: Names = ()
    nominal: Names = ()

    def __post_init__(self) -> None:
        if (self.every is None) == (self.rows is None):
            raise ReductaError("Give the length of a block in one way: every, such as '10m', or rows, such as 10.")
        if self.rows is not None:
            require_count("rows", self.rows, least=1)
        require_count("min_rows", self.min_rows, least=1)
        require_choice("mixed", self.mixed, ("drop", "majority"))
        for field in ("group", "ignore", "include", "nominal"):
            object.__setattr__(self, field, as_names(field, getattr(self, field)))

    @property
    def groups(self) -> tuple[str, ...]:
        return as_names("group", self.group)
