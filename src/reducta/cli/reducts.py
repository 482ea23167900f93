import csv
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reducta
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import File, GoalFlags, Json, TableFlags, split_names
from reducta.cli.option import option
from reducta.cli.views import introduce
from reducta.errors import ReductaError
from reducta.options import require_count, require_number
from reducta.phrasing import counted, share
from reducta.runtime.progress import report

if TYPE_CHECKING:
    from reducta.table import Table

Answer = dict[str, Any]

_LISTED = 20
_SECONDS = 60
_PANEL = "Question"
# The options that go with each question, besides the table's and the goal's.
_TAKES = {
    "list": ("max_size", "limit", "output", "row"),
    "count": ("max_size",),
    "frequency": ("max_size",),
    "shortest": ("costs", "time_limit"),
    "substitutes": (),
    "clauses": ("limit", "output"),
    "matrix": (),
}


@dataclass(frozen=True)
class QuestionFlags:
    count: Annotated[bool, option(_PANEL, "Count the reducts.", "--count")] = False
    shortest: Annotated[bool, option(_PANEL, "Find the shortest or cheapest, with proof.", "--shortest")] = False
    frequency: Annotated[bool, option(_PANEL, "Count the reducts that hold each attribute.", "--frequency")] = False
    substitutes: Annotated[
        list[str] | None, option(_PANEL, "What can replace each member of this reduct.", metavar="A,B")
    ] = None
    clauses: Annotated[bool, option(_PANEL, "List the absorbed discernibility clauses.", "--clauses")] = False
    matrix: Annotated[bool, option(_PANEL, "Print a small table's discernibility matrix.", "--matrix")] = False
    row: Annotated[int | None, option(_PANEL, "List the local reducts of this row, counted from 0.")] = None
    max_size: Annotated[int | None, option(_PANEL, "Only reducts of at most so many attributes.")] = None
    costs: Annotated[
        list[str] | None, option(_PANEL, "For --shortest. An attribute not named costs 1.", metavar="A=2,B=0.5")
    ] = None
    time_limit: Annotated[
        float | None,
        option(
            _PANEL,
            f"For --shortest: when to settle. Default: {_SECONDS}; inf for never.",
            metavar="SECONDS",
        ),
    ] = None
    limit: Annotated[int | None, option(_PANEL, f"How many to list. Default: {_LISTED}, or all with -o.")] = None
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write them all, one to a line: .csv, .txt or .jsonl.")
    ] = None

    @property
    def seconds(self) -> float | None:
        """A wide table's proof could take for ever."""
        return _SECONDS if self.time_limit is None else None if self.time_limit == math.inf else self.time_limit

    def question(self) -> str:
        """What is asked for, once the options are known to agree."""
        asked = [name for name in _TAKES if getattr(self, name, None)] or ["list"]
        if len(asked) > 1:
            raise ReductaError(f"Give --{asked[0]} or --{asked[1]}, not both.")
        for name in dict.fromkeys(name for names in _TAKES.values() for name in names):
            if getattr(self, name) is not None and name not in _TAKES[asked[0]]:
                fits = " or ".join(
                    "a plain list" if one == "list" else f"--{one}" for one in _TAKES if name in _TAKES[one]
                )
                raise ReductaError(f"--{name.replace('_', '-')} goes only with {fits}.")
        require_count("--limit", self.limit or 0)
        require_count("--max-size", self.max_size or 0)
        require_number("--time-limit", self.seconds or 0)
        if self.output and self.output.suffix.lower() not in ("", ".csv", ".txt", ".jsonl"):
            raise ReductaError(f"Cannot write a list as {self.output.suffix}. Name a .csv, .txt or .jsonl file.")
        return asked[0]


def command(file: File, reading: TableFlags, goal: GoalFlags, flags: QuestionFlags, as_json: Json = False) -> None:
    """List or count all reducts, or find the shortest."""
    from reducta.io import check_output

    question = flags.question()
    if flags.output:
        check_output(flags.output, [Path(file)])
    with working():
        table = reading.open(file)
        answer = _answer(question, table, goal.arguments(table.attributes), flags)
    if as_json:
        emit_json(answer)
    else:
        introduce(table)
        _show(question, answer, flags)
    if flags.output:
        notify([f"Wrote {flags.output}."])


def _answer(question: str, table: "Table", goal: dict[str, Any], flags: QuestionFlags) -> Answer:
    match question:
        case "count":
            return {"count": reducta.count_reducts(table, max_size=flags.max_size, **goal)}
        case "frequency":
            frequency = reducta.attribute_frequency(table, max_size=flags.max_size, **goal)
            return {"count": frequency.reducts, "frequency": frequency}
        case "shortest":
            return reducta.shortest_reduct(
                table, costs=_costs(flags, table), time_limit=flags.seconds, **goal
            ).to_dict()
        case "substitutes":
            return {"substitutes": reducta.substitutes(table, split_names(flags.substitutes, table.attributes), **goal)}
        case "matrix":
            if goal.get("epsilon") or goal["keep"]:
                raise ReductaError("The matrix takes neither --epsilon nor --keep. Use --clauses.")
            matrix = reducta.discernibility_matrix(table, goal.get("measure"))
            cells = [{"rows": pair, "attributes": clause} for pair, clause in matrix.cells.items()]
            return {"cells": cells, "clauses": matrix.clauses, "text": str(matrix)}
        case "clauses":
            return _listing("clauses", iter(reducta.discernibility(table, **goal)), table, flags)
    if flags.row is not None:
        if goal.get("measure") or goal.get("epsilon"):
            raise ReductaError("--row takes neither --measure nor --epsilon: a local reduct has one goal.")
        found = reducta.local_reducts(table, flags.row, flags.max_size, keep=goal["keep"])
        return _listing("reducts", found, table, flags)
    return _listing("reducts", reducta.all_reducts(table, max_size=flags.max_size, **goal), table, flags)


def _costs(flags: QuestionFlags, table: "Table") -> dict[str, float] | None:
    costs = {}
    for value in flags.costs or ():
        for item in [value] if value.rpartition("=")[0] in table.attributes else split_names([value]):
            name, _, cost = item.rpartition("=")
            try:
                costs[name if name in table.attributes else name.strip()] = float(cost if name else "")
            except ValueError:
                raise ReductaError(f"--costs takes names with numbers, such as a=2,b=0.5, not {item!r}.") from None
    return costs or None


def _listing(key: str, found: Iterator[tuple[str, ...]], table: "Table", flags: QuestionFlags) -> Answer:
    """The first few, shortest first, and how many there are if that has become known."""
    first = list(islice(found, _LISTED if flags.limit is None else flags.limit))
    count = len(first)
    if flags.output:
        count = _write(flags.output, first, found if flags.limit is None else iter(()), table)
    unlisted = next(found, None) is not None
    return {key: sorted(first, key=len), "more": unlisted or count > len(first), "count": None if unlisted else count}


def _write(path: Path, batch: list[tuple[str, ...]], rest: Iterator[tuple[str, ...]], table: "Table") -> int:
    from reducta.io import atomic_path

    # A spreadsheet would run a name that begins like a formula.
    guarded = {name: f"'{name}" for name in table.attributes if name.startswith(tuple("=+-@\t\r"))}
    count = 0
    with atomic_path(path, table.backend.paths) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        while batch:
            if path.suffix.lower() == ".jsonl":
                file.writelines(json.dumps(names, ensure_ascii=False) + "\n" for names in batch)
            else:
                rows = ([guarded.get(name, name) for name in names] for names in batch) if guarded else batch
                csv.writer(file, lineterminator="\n").writerows(rows)
            count += len(batch)
            report(f"Writing: {count:,} so far")
            batch = list(islice(rest, 10_000))
    return count


def _joined(names: list[str]) -> str:
    return ", ".join(names) or "(empty)"


def _show(question: str, answer: Answer, flags: QuestionFlags) -> None:
    noun = "clause" if question == "clauses" else "reduct"
    limited = "" if flags.max_size is None else f" of at most {counted(flags.max_size, 'attribute')}"
    match question:
        case "shortest":
            _show_shortest(answer, bool(flags.costs))
        case "substitutes":
            swaps = answer["substitutes"].items()
            grid(
                ["attribute", "can be replaced by"], ((name, ", ".join(others) or "nothing") for name, others in swaps)
            )
        case "matrix":
            say(f"\n{answer['text']}")
        case "frequency" if answer["count"]:
            counts = answer["frequency"].items()
            grid(["attribute", "reducts", "share"], ((name, one, share(one / answer["count"])) for name, one in counts))
        case "list" | "clauses" if answer[f"{noun}s"]:
            grid(["size", noun], ((len(names), _joined(names)) for names in answer[f"{noun}s"]))
    if answer.get("count") is not None:
        say(f"{counted(answer['count'], noun)}{limited} in all.", "bold")
    elif answer.get("more"):
        say(f"These are {len(answer[f'{noun}s']):,} {noun}s{limited}, and there are more.", "bold")
        say("Use -o FILE for all of them" + (", --count for their number, or --shortest." if noun == "reduct" else "."))
    if answer.get("reducts") == [()] or answer.get("attributes") == []:
        say("The goal is met with no attributes at all, so none is needed.")


def _show_shortest(answer: Answer, priced: bool) -> None:
    title = ("Cheapest" if priced else "Shortest") + (" reduct" if answer["proven"] else " reduct found")
    price = f", cost {answer['cost']:,.12g}" if priced else ""
    say(f"{title}, {counted(len(answer['attributes']), 'attribute')}{price}: {_joined(answer['attributes'])}", "bold")
    if answer["proven"]:
        say(f"Proven: no reduct is {'cheaper' if priced else 'shorter'}.")
    else:
        least = (
            f"costs less than {answer['lower_bound']:,.12g}" if priced else f"is shorter than {answer['lower_bound']}"
        )
        say(f"Not proven: the time ran out. No reduct {least}. Raise --time-limit to look further.", "yellow")
