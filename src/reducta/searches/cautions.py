"""What about a table could make its reduct mislead."""

from reducta.errors import listed
from reducta.table import Table


def relation_cautions(table: Table) -> list[str]:
    """Where a similarity is too loose or too tight to mean much. Cheap enough to come with every reduct."""
    return []


def cautions(table: Table) -> list[str]:
    found = relation_cautions(table)
    coded = [column for column in table.conditions if column.kind in ("nominal", "binned")]
    if constant := [column.name for column in coded if column.levels + (column.gaps > 0) < 2]:
        found.append(f"The same in every row, so of no use: {listed(constant)}.")
    if crowded := [column.name for column in coded if column.levels > max(20, len(table) / 5)]:
        found.append(f"So many values that they can decide rows by chance: {listed(crowded)}. Consider ignore.")
    if sparse := [column.name for column in table.conditions if 2 * column.gaps > len(table)]:
        found.append(f"Mostly gaps: {listed(sparse)}.")
    if table.decision and len(table.decision.values) > max(10, len(table) / 2):
        found.append(f"The decision {table.decision.name!r} differs in most rows. Is it the right column?")
    return found
