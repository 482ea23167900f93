from collections.abc import Sequence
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
    from reducta.reduction.noise import with_chance_caution
    from reducta.search.greedy import SEARCHES

    require_choice("search", goal.search or "forward", SEARCHES)
    _check_outputs(output, page, [Path(file) for file in files])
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
        result = with_chance_caution(table, result)
        page.write(table, result)
    if as_json:
        emit_json(result.to_dict() | ({"blocks": blocks.to_dict()} if blocks else {}))
    else:
        _show(table, result)
        if blocks:
            show_shrinkage(blocks, len(result.attributes))
    if output:
        notify([f"Wrote {output}."])


def _check_outputs(output: Path | None, page: ReportFlags, inputs: Sequence[Path]) -> None:
    from reducta.io import check_output

    page.check(inputs)
    if output:
        check_output(output, inputs)
        if page.report and page.report.resolve() == output.resolve():
            raise ReductaError("--output and --report name the same file. Give each its own.")


def _show(table: "Table", result: "Reduct") -> None:
    introduce(table)
    chosen = (table.conditions[at] for at in table.indices(result.attributes))
    read_as = {column.name: f"{column.kind}, {column.describe()}".strip(", ") for column in chosen}
    origins = {"keep": " (kept)", "core": " (core)", "search": ""}
    if result.steps:
        picks = [
            (at, step.attribute + origins[step.origin], step.gain, step.loss, read_as[step.attribute])
            for at, step in enumerate(result.steps, 1)
        ]
        grid(["", "attribute", "gain", "loss", "read as"], [("", "(none)", "", result.empty_loss, ""), *picks])
    say(
        f"Reduct, {len(result.attributes):,} of {len(table.attributes):,}: {', '.join(result.attributes) or '(empty)'}",
        "bold",
    )
    say(
        f"It keeps {share(result.retained)} of what all attributes say: {result.measure} loss {number(result.loss)} "
        f"against {number(result.full_loss)} ({result.measure.measure.unit})."
    )
    if result.dropped:
        say(f"Picked, then not needed: {', '.join(result.dropped)}.")
    say(result.reason)
    for caution in result.cautions:
        say(caution, "yellow")
