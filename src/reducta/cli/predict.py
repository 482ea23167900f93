from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import reducta
from reducta.cli.console import emit_json, grid, notify, say, share, working
from reducta.cli.flags import File, Json
from reducta.cli.option import option
from reducta.cli.read_flags import ReadFlags
from reducta.errors import counted

if TYPE_CHECKING:
    import polars as pl

    from reducta.reading import Source

_MOST_SHOWN = 40


def command(
    rules_file: Annotated[
        Path, typer.Argument(metavar="RULES", help="Saved by `reducta rules -o`.", show_default=False)
    ],
    file: File,
    reading: ReadFlags,
    abstain: Annotated[bool, option("Rules", "Predict nothing for a row that meets no rule.", "--abstain")] = False,
    min_confidence: Annotated[float, option("Rules", "Abstain, also where the rule has less confidence.")] = 0.0,
    explain: Annotated[bool, option("Rules", "Give the text of the rule behind each prediction.", "--explain")] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the rows with their predictions.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Predict new rows with saved rules."""
    from reducta.reading import check_output, read_source, write_frame

    if output:
        check_output(output, [rules_file, Path(file)])
    with working():
        rules = reducta.load_rules(rules_file)
        source = read_source(file, reading.options())
        notify(source.notices)
        found = rules.explain(source, abstain=abstain, min_confidence=min_confidence)
        found = found if explain else found.drop("because")
        if output:
            write_frame(_beside(source, found), output, [rules_file, *source.paths])
    unmet = found["rule"].null_count()
    if as_json:
        listing = {"predictions": "prediction", "rules": "rule", "confidences": "confidence", "because": "because"}
        columns = {key: found[name].to_list() for key, name in listing.items() if name in found}
        emit_json({"decision": rules.target, "rows": len(found), "without_rule": unmet} | columns)
    else:
        if not output:
            _show(source, found)
        outcome = "no prediction" if abstain or min_confidence else f"the default, {rules.default}"
        rest = f"; {unmet:,} had no rule and got {outcome}" if unmet else ""
        say(f"Predicted {rules.target} for {counted(len(found), 'row')}{rest}.", "bold")
    if output:
        notify([f"Wrote {output}."])


def _beside(source: "Source", found: "pl.DataFrame") -> "pl.DataFrame":
    """The rows as they were written, then the predictions, under names that replace none of theirs."""
    rows = source.original(source.names)
    for cells in found:
        while cells.name in rows:
            cells = cells.alias(f"{cells.name}_")
        rows = rows.with_columns(cells)
    return rows


def _show(source: "Source", found: "pl.DataFrame") -> None:
    shown = found.head(_MOST_SHOWN)
    rows = (
        (
            source.place(row),
            "" if value is None else str(value),
            rule or "",
            share(confidence) if rule else "",
            *(text or "" for text in texts),
        )
        for row, (value, rule, confidence, *texts) in enumerate(shown.iter_rows())
    )
    grid(["", *found.columns], rows)
    if len(found) > len(shown):
        say(f"The other {len(found) - len(shown):,} are given by -o and --json.")
