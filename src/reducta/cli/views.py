"""Descriptions of a table that several commands print."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from reducta.cli.console import grid, say
from reducta.errors import counted

if TYPE_CHECKING:
    from reducta.table import Table


def introduce(table: "Table") -> None:
    """The table's size, how its columns were read, and which one is the decision."""
    kinds = ", ".join(
        f"{count:,} {kind}" for kind, count in Counter(column.kind for column in table.conditions).items()
    )
    decision = f"Decision: {table.decision.name} ({table.decision.describe()})" if table.decision else "No decision"
    size = f"{counted(len(table), 'row')}, {counted(len(table.attributes), 'attribute')}"
    say(f"{size}{kinds and f' ({kinds})'}. {decision}.")


def show_conflicts(table: "Table", pairs: Sequence[Sequence[int]], heading: str) -> None:
    if not pairs:
        return
    say(heading)
    decision = table.decision.name if table.decision else ""
    if decision not in table.source.names:
        grid(["this row", "looks like"], ([table.source.place(row) for row in pair] for pair in pairs))
        return
    values = table.source.frame[decision]
    rows = ([cell for row in pair for cell in (table.source.place(row), str(values[row]))] for pair in pairs)
    grid(["this row", decision, "looks like", decision], rows)
