from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import reducta
from reducta.cli.block_flags import BlockFlags
from reducta.cli.console import emit_json, grid, say, working
from reducta.cli.flags import File, Json, TableFlags
from reducta.cli.report_flags import ReportFlags
from reducta.cli.views import introduce
from reducta.phrasing import counted

if TYPE_CHECKING:
    from reducta.selection.ranking import RankedAttribute, Ranking

_IRRELEVANT_SHOWN = 10
_NAMED = 3


def command(
    file: File,
    reading: TableFlags,
    cutting: BlockFlags,
    page: ReportFlags,
    runs: Annotated[int, typer.Option(help="Selections to make on halves of the rows. 0 is quickest.")] = 10,
    as_json: Json = False,
) -> None:
    """Show which columns matter at all, and which can stand in for which.

    Without a block length, --time and --group say which rows are not independent.
    """
    page.check([file])
    with working():
        table, blocks, context = cutting.open_with_context(file, reading, may_sample=True)
        ranking = reducta.rank_attributes(table, runs=runs, **context)
        page.write(table, ranking, blocks=blocks)
    if as_json:
        emit_json(ranking.to_dict() | ({"blocks": blocks.to_dict()} if blocks else {}))
        return
    introduce(table, binned="numeric")
    _show(ranking, len(table), is_number=table.targets is not None)


def _show(ranking: "Ranking", rows: int, *, is_number: bool) -> None:
    relevant, count = len(ranking.relevant), len(ranking.entries)
    if shown := ranking.entries[: relevant + _IRRELEVANT_SHOWN]:
        headers = ["", "attribute", "score", *["chosen"] * bool(ranking.runs), "relevant", "stand-ins"]
        grid(headers, ([place, *_cells(entry, ranking.runs)] for place, entry in enumerate(shown, 1)))
    tested = "" if ranking.rows == rows else f", on a sample of {ranking.rows:,} rows"
    say(f"Relevant, {relevant:,} of {count:,}{tested}: {', '.join(ranking.relevant) or '(none)'}", "bold")
    if shown:
        entropy = "the entropy of the decision's quartiles" if is_number else "the decision's entropy"
        say(f"The score is the share of {entropy} that an attribute removes, alone or beside one other.")
    if shown and ranking.runs:
        say(f"Chosen is the share of {counted(ranking.runs, 'selection')}, each on a part of the rows, that pick it.")
    if doubtful := [entry.attribute for entry in ranking.entries if not entry.relevant and entry.chosen >= 0.5]:
        say(f"Often chosen, though the strict test cannot rule out chance: {_first(doubtful)}.")
    if len(shown) < count:
        say(f"{count - len(shown):,} more did not beat chance. --json lists all.")
    for caution in ranking.cautions:
        say(caution, "yellow")


def _cells(entry: "RankedAttribute", runs: int) -> list[str]:
    verdict = f"with {_first(entry.only_with)}" if entry.only_with else "yes" if entry.relevant else "no"
    return [
        entry.attribute,
        f"{entry.score:.3f}",
        *[f"{entry.chosen:.0%}"] * bool(runs),
        verdict,
        _first(entry.stand_ins),
    ]


def _first(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
