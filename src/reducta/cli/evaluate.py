from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import reducta
from reducta.cli.block_flags import BlockFlags
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import Attributes, ChoiceFlags, File, Json, TableFlags, split_names
from reducta.cli.option import option
from reducta.cli.report_flags import ReportFlags
from reducta.cli.views import introduce
from reducta.errors import ReductaError
from reducta.phrasing import amount, share

if TYPE_CHECKING:
    from reducta.validation import Evaluation, Sweep

_MOST_CHOSEN = 30


def command(
    file: File,
    reading: TableFlags,
    goal: ChoiceFlags,
    cutting: BlockFlags,
    page: ReportFlags,
    attributes: Attributes = None,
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
        option(
            "Validation",
            "rules, boosting (gradient boosting), or similarity (the default for intervals and a radius).",
            metavar="NAME",
        ),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        option(
            "Validation", "Values to compare, such as overlap=0.2,0.5 or rows=5,10. Repeatable.", metavar="NAME=A,B"
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Cross-validate: whether the chosen attributes predict rows that they have not seen."""
    from reducta.table import Table
    from reducta.validation import Sweep
    from reducta.validation.settings import LENGTHS
    from reducta.validation.subject import UncutLog

    settings = dict(map(_setting, sweep or ()))
    if settings and page.report:
        raise ReductaError("--report shows one evaluation, so it cannot go with --sweep. Run it on the best setting.")
    page.check([file])
    blocks = cutting.given()
    timing = {name: blocks.pop(name, None) for name in ("time", "group", "time_format")}
    data: Table | UncutLog
    with working():
        # Without a block length, --time and --group only shape the folds.
        if blocks or not settings.keys().isdisjoint(LENGTHS):
            log = cutting.log(file, reading)
            data, names = UncutLog(log, reading.options(log.names)), log.names
        else:
            data = reading.open(file)
            names = [column.name for column in data.columns]
        options: dict[str, Any] = timing | {"group": split_names(timing["group"], names) or None}
        options |= goal.arguments(names) | {"sweep": settings or None}
        result: Evaluation | Sweep = reducta.evaluate(
            data,
            cv,
            attributes=None if attributes is None else split_names(attributes, names),
            classifier=classifier,
            split=split,
            seed=seed,
            blocks=blocks,
            **options,
        )
        scored = (result.points[0][1] if isinstance(result, Sweep) else result).table
        if isinstance(data, UncutLog):
            notify(scored.notices)
        if not isinstance(result, Sweep):
            page.write(scored if isinstance(data, UncutLog) else data, None, result)
    if as_json:
        emit_json(result.to_dict())
        return
    if isinstance(result, Sweep):
        introduce(scored)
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


def _show(result: "Evaluation") -> None:
    from reducta.validation import verdict as words

    say(result.verdict, "bold")
    if practice := words.in_practice(result):
        say(practice)
    for caution in result.cautions:
        say(caution, "yellow")
    grid(*words.tabulated(result))
    introduce(result.table)
    say(f"{words.method(result)} {words.choosing(result)}")
    if len(result.curve) > 1:
        points = ((point.size, words.score_text(result, point.score)) for point in result.curve)
        grid(["attributes", words.metric(result)], points)
    if result.chosen and result.method != "given":
        chosen = [(name, f"{part:.0%}") for name, part in result.chosen.items()]
        rest = [(f"({len(chosen) - _MOST_CHOSEN:,} more)", "")] if len(chosen) > _MOST_CHOSEN else []
        grid(["attribute", "share of folds"], chosen[:_MOST_CHOSEN] + rest)


def _show_sweep(result: "Sweep") -> None:
    from reducta.validation import verdict as words

    frame = result.to_frame()
    if "reduct_mae" in frame.columns:
        scores = {"reduct": "R²", "reduct_mae": "mean error", "all_columns": "R² of all"}
        cells = [[amount(value) for value in frame[name]] for name in scores]
    else:
        scores = {
            "reduct": "accuracy",
            "reduct_balanced": "balanced",
            "all_columns": "all columns",
            "majority": "majority",
        }
        cells = [[share(value) for value in frame[name]] for name in scores]
    rows = (
        (
            *map(str, settings.values()),
            one.rows,
            f"{one.mean_size:.1f}",
            *figures,
            "yes" if one.beats_baseline else "no",
            f"{one.search_seconds * 1000:,.1f}",
        )
        for (settings, one), *figures in zip(result, *cells, strict=True)
    )
    grid([*result.points[0][0], "table rows", "attributes", *scores.values(), "beats a guess", "search ms"], rows)
    for line in dict.fromkeys(words.method(one) for _, one in result):
        say(line)
    for caution in dict.fromkeys(caution for _, one in result for caution in one.cautions):
        say(caution, "yellow")
