from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import reducta
from reducta.cli.block_flags import BlockFlags
from reducta.cli.console import emit_json, grid, say, working
from reducta.cli.flags import File, Json, SearchFlags, TableFlags, split_names
from reducta.cli.option import option
from reducta.cli.report_flags import ReportFlags
from reducta.cli.views import introduce
from reducta.errors import ReductaError
from reducta.phrasing import share

if TYPE_CHECKING:
    from reducta.validation import Evaluation, Sweep
    from reducta.validation.folds import Subject

_SPLITS = {"shuffled": "shuffled folds", "time": "folds in time order", "group": "folds of whole groups"}
_CLASSIFIERS = {"rules": "rules", "similarity": "a vote of similar rows"}


def command(
    file: File,
    reading: TableFlags,
    goal: SearchFlags,
    blocks: BlockFlags,
    page: ReportFlags,
    cv: Annotated[int, option("Validation", "The number of folds. Default: 10.")] = 10,
    split: Annotated[
        str | None,
        option(
            "Validation",
            "shuffled, time or group. Default: by --group, else by time if there is any.",
            metavar="HOW",
        ),
    ] = None,
    seed: Annotated[int, option("Validation", "Shuffles the folds. Default: 0.")] = 0,
    classifier: Annotated[
        str | None,
        option("Validation", "rules, or similarity (the default for intervals and a radius).", metavar="NAME"),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        option(
            "Validation", "Values to compare, such as overlap=0.2,0.5 or rows=5,10. Repeatable.", metavar="NAME=A,B"
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Cross-validate: how well the reduct predicts rows that it has not seen."""
    from reducta.validation import Sweep
    from reducta.validation.cross_validation import Trial
    from reducta.validation.folds import Folding
    from reducta.validation.settings import combinations

    settings = dict(map(_setting, sweep or ()))
    if settings and page.report:
        raise ReductaError("--report shows one evaluation, so it cannot go with --sweep. Run it on the best setting.")
    page.check([file])
    first_length = combinations(settings)[0][0] if settings else {}
    trial = Trial(Folding(cv, split, seed), classifier)
    with working():
        subject = _subject(file, reading, blocks, first_length)
        trial = replace(trial, searching=goal.arguments(subject.table.attributes))

        def subject_of(length: dict[str, Any]) -> "Subject":
            return subject if length == first_length else _subject(file, reading, blocks, length)

        result = trial.sweep(subject_of, settings) if settings else trial.run(subject)
        if page.report and not isinstance(result, Sweep):
            table = subject.without_bookkeeping()
            page.write(table, reducta.find_reduct(table, **trial.searching), result)
    if as_json:
        emit_json(result.to_dict())
        return
    introduce(subject.table)
    if isinstance(result, Sweep):
        _show_sweep(result)
    else:
        _show(result)


def _setting(text: str) -> tuple[str, list[Any]]:
    name, _, values = text.partition("=")
    if not split_names([values]):
        raise ReductaError(f"--sweep takes a setting and its values, such as epsilon=0,0.1, not {text!r}.")
    return name.strip(), [_value(value) for value in split_names([values])]


def _value(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text


def _subject(file: str, reading: TableFlags, blocks: BlockFlags, length: dict[str, Any]) -> "Subject":
    """Without a block length, --time and --group only shape the folds."""
    from reducta.validation.folds import Subject

    if length or replace(blocks, time=None, group=None, time_format=None).wanted:
        cutting = replace(blocks, rows=length.get("rows"), every=length.get("every")) if length else blocks
        return Subject.of_blocks(*cutting.open(file, reading))
    table = reading.open(file)
    return Subject.of(table, blocks.time, split_names(blocks.group, table.source.names), blocks.time_format)


def _method(result: "Evaluation") -> str:
    return f"{result.folds} {_SPLITS[result.split]}, predicted by {_CLASSIFIERS[result.classifier]}."


def _show(result: "Evaluation") -> None:
    scores = result.scores.values()
    grid(
        ["", "reduct", "all columns", "majority guess"],
        [
            ("accuracy", *(share(one.accuracy) for one in scores)),
            ("balanced accuracy", *(share(one.balanced_accuracy) for one in scores)),
            *((f"recall of {name}", *(share(one.recall[name]) for one in scores)) for name in result.reduct.recall),
        ],
    )
    say(
        f"With {result.mean_size:.1f} of {result.width:,} attributes on average, the reduct predicts "
        f"{share(result.reduct.accuracy)} of held-out rows; all of them predict {share(result.all_columns.accuracy)}.",
        "bold",
    )
    say(_method(result))
    if result.chosen:
        grid(["attribute", "share of folds"], ((name, f"{part:.0%}") for name, part in result.chosen.items()))
    for caution in result.cautions:
        say(caution, "yellow")


def _show_sweep(result: "Sweep") -> None:
    rows = (
        (
            *map(str, settings.values()),
            one.rows,
            f"{one.mean_size:.1f}",
            share(one.reduct.accuracy),
            share(one.reduct.balanced_accuracy),
            share(one.all_columns.accuracy),
            share(one.majority.accuracy),
            f"{one.search_seconds * 1000:,.1f}",
        )
        for settings, one in result
    )
    figures = ["table rows", "attributes", "accuracy", "balanced", "all columns", "majority", "search ms"]
    grid([*result.points[0][0], *figures], rows)
    for line in dict.fromkeys(_method(one) for _, one in result):
        say(line)
    for caution in dict.fromkeys(caution for _, one in result for caution in one.cautions):
        say(caution, "yellow")
