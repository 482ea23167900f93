"""Descriptions of a table that several commands print."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from reducta.cli.console import grid, say
from reducta.phrasing import counted

if TYPE_CHECKING:
    from reducta.table import Table


def introduce(table: "Table", binned: str = "binned") -> None:
    """The table's size, its kinds of column and its decision. A job that uses no bins has another word for them."""
    counts = Counter(binned if column.kind == "binned" else column.kind for column in table.conditions)
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    decision = f"Decision: {table.decision.name} ({table.decision.describe()})" if table.decision else "No decision"
    size = f"{counted(len(table), 'row')}, {counted(len(table.attributes), 'attribute')}"
    say(f"{size}{kinds and f' ({kinds})'}. {decision}.")


def show_conflicts(table: "Table", pairs: Sequence[Sequence[int]], heading: str) -> None:
    if not pairs:
        return
    say(heading)
    places, decisions = zip(*table.cite([row for pair in pairs for row in pair]), strict=True)
    if table.decision is None or decisions[0] is None:
        grid(["this row", "looks like"], zip(places[::2], places[1::2], strict=True))
        return
    rows = zip(places[::2], map(str, decisions[::2]), places[1::2], map(str, decisions[1::2]), strict=True)
    grid(["this row", table.decision.name, "looks like", table.decision.name], rows)
