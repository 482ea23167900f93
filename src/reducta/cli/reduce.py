from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import reducta
from reducta.cli.console import emit_json, grid, notify, number, say, share, working
from reducta.cli.flags import File, GoalFlags, Json, TableFlags
from reducta.cli.option import option
from reducta.cli.views import introduce

if TYPE_CHECKING:
    from reducta.searches.reducts import Reduct
    from reducta.table import Table


def command(
    file: File,
    reading: TableFlags,
    goal: GoalFlags,
    rank: Annotated[str | None, option("Goal", "The measure that orders the picks.", metavar="NAME")] = None,
    search: Annotated[str, option("Goal", "forward (default), core-first or backward.", metavar="NAME")] = "forward",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the chosen columns and the decision.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find a reduct: a few columns that say as much about the decision as all of them."""
    from reducta.reading import check_output, write_frame

    if output:
        check_output(output, [Path(file)])
    with working():
        table = reading.open(file)
        result = reducta.find_reduct(table, rank=rank, search=search, **goal.arguments(table))
        if output:
            write_frame(table.select(result.attributes), output, table.source.paths)
    if as_json:
        emit_json(result.to_dict())
    else:
        _show(table, result)
    if output:
        notify([f"Wrote {output}."])


def _show(table: "Table", result: "Reduct") -> None:
    from reducta.measures import MEASURES

    introduce(table)
    columns = {column.name: column for column in table.conditions}
    origins = {"keep": " (kept)", "core": " (core)", "search": ""}
    if result.steps:
        picks = [
            (
                at,
                step.attribute + origins[step.origin],
                step.gain,
                step.loss,
                f"{column.kind}, {column.describe()}".strip(", "),
            )
            for at, step in enumerate(result.steps, 1)
            for column in [columns[step.attribute]]
        ]
        grid(["", "attribute", "gain", "loss", "read as"], [("", "(none)", "", result.empty_loss, ""), *picks])
    say(
        f"Reduct, {len(result.attributes):,} of {len(table.attributes):,}: {', '.join(result.attributes) or '(empty)'}",
        "bold",
    )
    say(
        f"It keeps {share(result.retained)} of what all attributes say: {result.measure} loss {number(result.loss)} "
        f"against {number(result.full_loss)} ({MEASURES[result.measure].unit})."
    )
    if result.dropped:
        say(f"Picked, then not needed: {', '.join(result.dropped)}.")
    say(result.reason)
    for caution in result.cautions:
        say(caution, "yellow")
