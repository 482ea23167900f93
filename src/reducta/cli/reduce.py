from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import reducta
from reducta.cli.block_flags import BlockFlags, show_shrinkage
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import Json, SearchFlags, TableFlags
from reducta.cli.option import option
from reducta.cli.report_flags import ReportFlags
from reducta.cli.sites import reduce_sites
from reducta.cli.views import introduce
from reducta.errors import ReductaError, require_choice
from reducta.phrasing import number, share

if TYPE_CHECKING:
    from reducta.reduction.results import Reduct
    from reducta.table import Table

Files = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="The table: a path or a glob, or with --key its sites.", show_default=False),
]


def command(
    files: Files,
    reading: TableFlags,
    goal: SearchFlags,
    cutting: BlockFlags,
    page: ReportFlags,
    key: Annotated[
        list[str] | None, option("Table", "The files are sites, whose rows match by this column.", metavar="COL")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the chosen columns and the decision.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find a reduct: a few columns that say as much about the decision as all of them."""
    from reducta.search.greedy import SEARCHES

    require_choice("search", goal.search or "forward", SEARCHES)
    page.check(files, output)
    if key or (cutting.wanted and len(files) > 1):
        if page.report:
            raise ReductaError(
                "--report shows cells, which stay at their sites. Write them with -o and report on that."
            )
        reduce_sites(
            files,
            key,
            reading,
            goal,
            show=_show,
            blocks=cutting,
            engine=reading.client,
            output=output,
            as_json=as_json,
        )
        return
    if len(files) > 1:
        raise ReductaError(
            "Several files need --key COL if they hold different columns of the same rows. If they are parts of one "
            "table, name them with a quoted glob such as 'parts/*.csv'."
        )
    with working():
        if cutting.wanted:
            table, blocks = cutting.open(files[0], reading)
            if reading.client:
                table.send_to(reading.client)
        else:
            table, blocks = reading.open(files[0]), None
        result = reducta.find_reduct(table, **goal.arguments(table.attributes))
        if output:
            table.write(result.attributes, output)
        result.doubts()  # while progress is shown
        page.write(table, result, blocks=blocks)
    if as_json:
        emit_json(result.to_dict() | ({"blocks": blocks.to_dict()} if blocks else {}))
    else:
        _show(table, result)
        if blocks:
            show_shrinkage(blocks, len(result.attributes))
    if output:
        notify([f"Wrote {output}."])


def _show(table: "Table", result: "Reduct") -> None:
    introduce(table)
    chosen = (table.conditions[at] for at in table.indices(result.attributes))
    read_as = {column.name: f"{column.kind}, {column.describe()}".strip(", ") for column in chosen}
    origins, lucky = {"keep": " (kept)", "core": " (core)", "search": ""}, result.chance_picks
    if result.steps:
        picks = [
            (at, name + origins[origin] + " *" * (name in lucky), gain, loss, read_as[name])
            for at, (name, loss, gain, origin) in enumerate(map(astuple, result.steps), 1)
        ]
        grid(["", "attribute", "gain", "loss", "read as"], [("", "(none)", "", result.empty_loss, ""), *picks])
    size = f"{len(result.attributes):,} of {len(table.attributes):,}"
    losses = (
        f"{result.measure} loss {number(result.loss)} against {number(result.full_loss)} "
        f"({result.measure.measure.unit})"
    )
    if lucky:
        helpful = [name for name in result.attributes if name not in lucky]
        marked = "the 1 marked * only tells" if len(lucky) == 1 else f"the {len(lucky):,} marked * only tell"
        say(f"Reduct, {size}, but {marked} these rows apart, with no measurable help on held-out rows.", "bold yellow")
        if helpful:
            say(f"The rest, {len(helpful):,}: {', '.join(helpful)}", "bold")
        say(f"On these rows, {losses}. For the attributes that hold on new rows, use 'reducta select'.")
    else:
        say(f"Reduct, {size}: {', '.join(result.attributes) or '(empty)'}", "bold")
        say(f"It keeps {share(result.retained)} of what all attributes say: {losses}.")
    if result.dropped:
        say(f"Picked, then not needed: {', '.join(result.dropped)}.")
    if not lucky:
        say(result.reason)
    for caution in result.cautions:
        if caution.kind != "chance":
            say(caution, "yellow")
