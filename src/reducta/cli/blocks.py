from pathlib import Path
from typing import Annotated

import typer

from reducta.cli.block_flags import BlockFlags, show_shrinkage
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import File, Json, TableFlags
from reducta.cli.option import option
from reducta.cli.read_flags import ReadFlags
from reducta.errors import ReductaError

_SHOWN_ROWS, _SHOWN_COLUMNS = 5, 6


def command(
    file: File,
    cutting: BlockFlags,
    reading: ReadFlags,
    decision: Annotated[
        str | None, option("Columns", "The label column. Default: the last.", "-d", "--decision", metavar="COL")
    ] = None,
    no_decision: Annotated[bool, option("Columns", "The log has no label.", "--no-decision")] = False,
    ignore: Annotated[list[str] | None, option("Columns", "Columns to leave out.", metavar="A,B")] = None,
    include: Annotated[list[str] | None, option("Columns", "Counters to keep all the same.", metavar="A,B")] = None,
    nominal: Annotated[list[str] | None, option("Columns", "Numbers that are categories.", metavar="A,B")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Write the interval table.")] = None,
    index: Annotated[Path | None, typer.Option(help="Write each block's group, times and number of rows.")] = None,
    as_json: Json = False,
) -> None:
    """Cut a log into blocks, each one row of an interval table."""
    from reducta.io import check_output, write_frame

    targets = [check_output(path, [Path(file)]) for path in (output, index) if path]
    if len({path.resolve() for path in targets}) < len(targets):
        raise ReductaError("--output and --index name the same file. Give each its own.")
    with working():
        blocks = cutting.cut(file, TableFlags(reading, decision, no_decision, ignore, include, nominal))
        if output:
            write_frame(blocks.frame, output, blocks.paths)
        if index:
            write_frame(blocks.listing, index, blocks.paths)
    notify([*blocks.notices, *(f"Wrote {path}." for path in targets)])
    if as_json:
        emit_json(blocks.to_dict())
        return
    show_shrinkage(blocks)
    if not output:
        names = blocks.frame.columns
        shown = blocks.frame.head(_SHOWN_ROWS)[list(dict.fromkeys([*names[: _SHOWN_COLUMNS - 1], names[-1]]))]
        grid(shown.columns, (["" if cell is None else str(cell) for cell in row] for row in shown.rows()))
        say("These are the first rows and a few columns. Write them all with -o FILE.")
