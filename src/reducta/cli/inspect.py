from typing import TYPE_CHECKING, Any

import reducta
from reducta.cli.console import emit_json, grid, say, working
from reducta.cli.flags import File, Json, TableFlags
from reducta.cli.views import introduce
from reducta.phrasing import amount, share

if TYPE_CHECKING:
    from reducta.table import Table


def command(file: File, reading: TableFlags, as_json: Json = False) -> None:
    """Show how each column was read, and what could mislead."""
    from reducta.reduction.cautions import table_cautions

    with working():
        table = reading.open(file)
        summary, warnings = _summary(table), table_cautions(table)
    if as_json:
        columns = [column.to_dict() for column in table.columns]
        emit_json({"rows": len(table), "columns": columns, "notices": [*table.notices, *warnings], **summary})
        return
    introduce(table)
    grid(["column", "kind", "detail"], ((column.name, column.kind, column.describe()) for column in table.columns))
    if summary.get("positive_share") is not None:
        say(f"All attributes together decide {share(summary['positive_share'])} of the rows.")
    if "compatibility" in summary and not table.is_equivalence and len(table) > 1:
        others = summary["compatibility"] / len(table) - 1
        neighbours = f"a row is similar to {amount(others)} others on average" if others else "every row is alone"
        say(f"Under all attributes together, {neighbours}.")
    for warning in warnings:
        say(warning, "yellow")


def _summary(table: "Table") -> dict[str, Any]:
    if table.options.numeric.graded:  # the other quantities count similar rows
        return {"positive_share": 1 - reducta.loss(table)} if table.decision else {}
    return reducta.quantities(table).to_dict()
