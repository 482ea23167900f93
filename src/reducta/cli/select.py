from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import reducta
from reducta.cli.block_flags import BlockFlags, show_shrinkage
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import Count, File, Json, TableFlags, Together, split_names
from reducta.cli.option import option
from reducta.cli.report_flags import ReportFlags
from reducta.cli.views import introduce
from reducta.phrasing import share

if TYPE_CHECKING:
    from reducta.selection.result import Selection
    from reducta.table import Table

_REMARKS = {
    "keep": "kept",
    "effect": "explains errors of the vote",
    "pair": "helps in a pair",
    "granules": "sorts equal rows",
    "design": "the design needs it",
}


def command(
    file: File,
    reading: TableFlags,
    cutting: BlockFlags,
    page: ReportFlags,
    k: Count = None,
    keep: Annotated[list[str] | None, option("Goal", "Attributes to force in.", metavar="A,B")] = None,
    together: Together = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the chosen columns and the decision.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Choose the columns that predict the decision of new rows.

    Without a block length, --time and --group say which rows must not vouch for each other.
    """
    page.check([file], output)
    with working():
        table, blocks, context = cutting.open_with_context(file, reading, may_sample=True)
        sets = [split_names([one], table.attributes) for one in together or ()]
        result = reducta.select_attributes(table, k, split_names(keep, table.attributes), sets, **context)
        if output:
            table.write(result.attributes, output)
        page.write(table, result, blocks=blocks)
    if as_json:
        emit_json(result.to_dict() | ({"blocks": blocks.to_dict()} if blocks else {}))
    else:
        _show(table, result)
        if blocks:
            show_shrinkage(blocks, len(result))
    if output:
        notify([f"Wrote {output}."])


def _show(table: "Table", result: "Selection") -> None:
    introduce(table, binned="numeric")
    has_classes = result.baseline_accuracy is not None

    def line(place: object, name: str, score: float, accuracy: float | None, remark: str) -> list[object]:
        return [place, name, f"{score:.3f}", *([] if accuracy is None else [share(accuracy)]), remark]

    picks = [
        line(place, *step[:3], "past the stop" if step.past_stop else _REMARKS.get(step.evidence or "", ""))
        for place, step in enumerate(result.steps, 1)
    ]
    if picks:
        headers = ["", "attribute", *(["score", "accuracy"] if has_classes else ["R²"]), ""]
        grid(headers, [line("", "(none)", 0, result.baseline_accuracy, ""), *picks])
    say(f"Selected, {len(result):,} of {len(table.attributes):,}: {', '.join(result.attributes) or '(none)'}", "bold")
    say(result.reason)
    if any(step.evidence == "effect" and not step.past_stop for step in result.steps):
        say("A pick that explains errors of the vote is kept for its steady effect, even if the score falls.")
    if picks:
        rows = "Each row" if result.rows == len(table) else f"Each row of a sample of {result.rows:,}"
        meaning = "; the score is the share of the squared error removed" if has_classes else ""
        say(f"{rows} was predicted from {result.held_out}{meaning}.")
        say("The same rows chose the picks, so these figures may flatter them. 'reducta evaluate' gives fair ones.")
    for caution in (one for one in result.cautions if one not in table.notices):
        say(caution, "yellow")
