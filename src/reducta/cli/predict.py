from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reducta
from reducta.cli.block_flags import BlockFlags
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import File, Json
from reducta.cli.option import option
from reducta.cli.read_flags import ReadFlags
from reducta.errors import ReductaError
from reducta.phrasing import amount, counted, share

if TYPE_CHECKING:
    import polars as pl

    from reducta.io import Source
    from reducta.rules import RuleSet

_MOST_SHOWN = 40
_MOST_CLASSES_SHOWN = 6


def command(
    rules_file: Annotated[
        Path, typer.Argument(metavar="RULES", help="Saved by `reducta rules -o`.", show_default=False)
    ],
    file: File,
    reading: ReadFlags,
    blocks: BlockFlags,
    abstain: Annotated[bool, option("Rules", "Predict nothing for a row that meets no rule.", "--abstain")] = False,
    min_confidence: Annotated[float, option("Rules", "Abstain, also where the rule has less confidence.")] = 0.0,
    explain: Annotated[bool, option("Rules", "Give the text of the rule behind each prediction.", "--explain")] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the rows with their predictions.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Predict new rows with saved rules, and score the predictions if the rows hold the decision."""
    from reducta.io import check_output, read_source, write_frame
    from reducta.prediction.cells import read_as

    if output:
        check_output(output, [rules_file, Path(file)])
    with working():
        rules = reducta.load_rules(rules_file)
        source = read_as(read_source(file, reading.options()), rules.recipe)
        if cut := blocks.wanted or bool(rules.blocks and not set(rules.columns) <= set(source.names)):
            source = _blocks_of(source, rules, blocks)
        notify(source.notices)
        found = rules.explain(source, abstain=abstain, min_confidence=min_confidence)
        found = found if explain else found.drop("because")
        score = _score(rules, source, abstain, min_confidence)
        if output:
            write_frame(_beside(source, found), output, [rules_file, *source.paths], recipe=source.recipe)
    unmet = found["rule"].null_count()
    if as_json:
        listing = {"predictions": "prediction", "rules": "rule", "confidences": "confidence"}
        listing |= {"errors": "error", "because": "because"}
        columns = {key: found[name].to_list() for key, name in listing.items() if name in found}
        columns |= {"first_rows": source.frame["block_first_row"].to_list()} if cut else {}
        emit_json({"decision": rules.target, "rows": len(found), "without_rule": unmet, "score": score} | columns)
    else:
        if not output:
            _show(source, found)
        outcome = "no prediction" if abstain or min_confidence else f"the default, {rules.default}"
        rest = f"; {unmet:,} had no rule and got {outcome}" if unmet else ""
        say(f"Predicted {rules.target} for {counted(len(found), 'block' if cut else 'row')}{rest}.", "bold")
        if score:
            say(_worded(score, "block" if cut else "row"))
    if output:
        notify([f"Wrote {output}."])


def _score(rules: "RuleSet", source: "Source", abstain: bool, min_confidence: float) -> dict[str, Any] | None:
    if rules.target not in source.names:
        return None
    try:
        score = rules.score(source, abstain=abstain, min_confidence=min_confidence)
    except ReductaError as error:  # the predictions stand
        notify([f"The predictions are not scored. {error}"])
        return None
    return score if score["rows"] else None


def _worded(score: dict[str, Any], noun: str) -> str:
    rows = f"On the {counted(score['rows'], noun)} with a decision and a prediction"
    if "mae" in score:
        explained = "" if score["r2"] is None else f", and R² is {score['r2']:.3f}"
        return f"{rows}, the mean absolute error is {amount(score['mae'], 4)}{explained}."
    worst = sorted(score["recall"].items(), key=lambda pair: pair[1])[:_MOST_CLASSES_SHOWN]
    recall = ", ".join(f"{share(part)} of {value}" for value, part in worst)
    rest = f", and no less of the other {len(score['recall']) - len(worst):,}" * (len(score["recall"]) > len(worst))
    return f"{rows}, {share(score['accuracy'])} are right. The rules found {recall}{rest}."


def _blocks_of(log: "Source", rules: "RuleSet", flags: BlockFlags) -> "Source":
    """Every block of the log, after its place in it. The flags overrule how the rules' own log was cut."""
    import polars as pl

    from reducta.blocks import cut_blocks
    from reducta.io import Source
    from reducta.prediction.cells import sensor_of, source_with

    overruled = {name for name, value in vars(flags).items() if value}
    overruled |= {"every", "rows"} if flags.every or flags.rows else set()
    flags = replace(flags, **{name: value for name, value in rules.blocks.items() if name not in overruled})
    options = flags.options(log.names)
    sensors = {sensor_of(name) for name in rules.columns if name not in log.names}
    source_with(log, sorted(sensors))  # names what the log lacks, rather than what its blocks would
    for variable in (condition.variable for rule in rules for condition in rule.conditions):
        if variable.column in log.names and not variable.has_values:
            raise ReductaError(
                f"The rules ask about {variable.column!r} as it is, so its rows cannot be cut into blocks."
            )
    nominal = {*rules.columns, rules.target} & set(log.names) - {options.time, *options.groups}
    unused = set(log.names) - sensors - nominal - {options.time, *options.groups}
    ignore = [name for name in unused if options.time or log.frame[name].dtype.is_numeric()]  # one may be the time
    blocks = cut_blocks(log, None, replace(options, ignore=ignore, include=tuple(sensors), nominal=tuple(nominal)))
    listing = blocks.listing
    return Source(
        pl.DataFrame([*listing, *blocks.source.frame]),
        log.paths,
        blocks.notices,
        lambda block: f"from {log.place(listing['block_first_row'][block])}",
        given=blocks.recipe,
    )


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
            "" if not rule else amount(figure, 3) if "error" in found else share(figure),
            *(text or "" for text in texts),
        )
        for row, (value, rule, figure, *texts) in enumerate(shown.iter_rows())
    )
    grid(["", *found.columns], rows)
    if len(found) > len(shown):
        say(f"The other {len(found) - len(shown):,} are given by -o and --json.")
