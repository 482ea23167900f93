"""A log once it is cut."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from reducta.io import Recipe, Source
from reducta.notices import Notice


@dataclass(frozen=True, eq=False)
class Blocks:
    """The blocks of a log, and what became of its rows."""

    frame: pl.DataFrame
    """The interval table. Of the bookkeeping it holds only a timestamp, which `Table` never takes for an attribute."""
    index: pl.DataFrame
    """Row for row with `frame`: each block's `first_row` in the log, its `rows`, its `start`, `end` and `window`."""
    groups: pl.DataFrame
    """Row for row with `frame`: the group columns."""
    decision: str | None
    log_rows: int
    log_columns: int
    attributes: tuple[str, ...]
    mixed: int
    """How many blocks held more than one label."""
    gaps: int
    losses: tuple[Notice, ...]
    """What was left out."""
    cautions: tuple[Notice, ...]
    """What was assumed in reading, and what could mislead."""
    remarks: tuple[Notice, ...]
    paths: tuple[Path, ...] = ()
    recipe: Recipe | None = None
    """How the log was read."""
    with_mixed: "Blocks | None" = None
    """Where blocks with several labels were left out, the same cut with them. A score must count them too."""

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.cautions + self.remarks + self.losses

    @property
    def source(self) -> Source:
        """The blocks for a `Table`: without their timestamps, which it would only leave out again."""
        first = self.frame.to_series()
        is_stamped = first.dtype == pl.Datetime and first.name not in (*self.attributes, self.decision)
        return Source(self.frame[:, int(is_stamped) :], self.paths, self.notices, given=self.recipe)

    @property
    def starts(self) -> pl.Series:
        """When each block begins or, in a log without times, where."""
        return self.index["start" if "start" in self.index else "first_row"]

    @property
    def group_numbers(self) -> pl.Series | None:
        """Of each block, if there are several groups."""
        return self.groups.to_struct().rank("dense") if self.groups.width and self.groups.n_unique() > 1 else None

    @property
    def listing(self) -> pl.DataFrame:
        """The groups and the index in one frame."""
        return pl.DataFrame([*self.groups, *(cells.alias(f"block_{cells.name}") for cells in self.index)])

    def table_options(self, options: dict[str, Any]) -> dict[str, Any]:
        """Arguments of `Table` that were meant for the log, as they apply to its blocks."""
        left = {role: [name for name in options[role] if name in self.frame] for role in ("include", "nominal")}
        left |= {"nominal": "all"} if options["nominal"] == "all" else {}  # type: ignore[dict-item]
        return options | left | {"decision": self.decision, "ignore": ()}

    def to_dict(self) -> dict[str, Any]:
        """The shrinkage, as plain values ready for JSON."""
        return {
            "log_rows": self.log_rows,
            "log_columns": self.log_columns,
            "blocks": len(self.frame),
            "attributes": list(self.attributes),
            "decision": self.decision,
            "rows_used": int(self.index["rows"].sum()),
            "mixed_blocks": self.mixed,
            "time_gaps": self.gaps,
            "notices": list(self.notices),
        }
