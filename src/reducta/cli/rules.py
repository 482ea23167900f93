import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import reducta
from reducta.cli.block_flags import BlockFlags
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import Attributes, ChoiceFlags, File, Json, TableFlags, split_names
from reducta.cli.option import option
from reducta.cli.views import introduce
from reducta.errors import ReductaError, require_choice
from reducta.phrasing import counted

if TYPE_CHECKING:
    from reducta.rules import RuleSet

_MOST_SHOWN = 200


def command(
    file: File,
    reading: TableFlags,
    goal: ChoiceFlags,
    blocks: BlockFlags,
    attributes: Attributes = None,
    no_prune: Annotated[bool, option("Rules", "Give every row a rule, even a noisy row.", "--no-prune")] = False,
    max_rules: Annotated[
        int | None, option("Rules", "At most so many rules, besides the default.", metavar="N")
    ] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Save the rules as JSON.")] = None,
    sql: Annotated[
        str | None, option("Rules", "Print a query that predicts the rows of this table.", "--sql", metavar="TABLE")
    ] = None,
    dialect: Annotated[
        str | None,
        option(
            "Rules", "The query's database. Default: any of the first three.", metavar="sqlite|duckdb|postgresql|mysql"
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find short if-then rules that predict the decision."""
    from reducta.io import check_output
    from reducta.rules.rule_set import BLOCK_OPTIONS
    from reducta.rules.sql import DIALECTS

    if dialect is not None:
        require_choice("--dialect", dialect, DIALECTS)
        if sql is None:
            raise ReductaError("--dialect says how to write the query of --sql. Give --sql and the table's name too.")
    if output:
        check_output(output, [Path(file)])
    with working():
        table, cut, context = blocks.open_with_context(file, reading)
        if output:
            check_output(output, table.backend.paths)
        names = split_names(attributes, table.attributes) if attributes else None
        choice = goal.arguments(table.attributes) | context
        rules = reducta.induce_rules(table, names, prune=not no_prune, max_rules=max_rules, **choice)
        if cut:
            rules = replace(
                rules, blocks={name: one for name, one in vars(blocks).items() if name in BLOCK_OPTIONS and one}
            )
        notify([*(notice for notice in rules.notices if notice not in table.notices), *rules.cautions])
        query = None if sql is None else rules.to_sql(sql, dialect=dialect)
        if output:
            rules.save(output)
    if as_json:
        emit_json(rules.to_dict() | ({"sql": query} if query else {}))
    elif query:
        (say if sys.stdout.isatty() else print)(f"{query};")  # only a terminal needs control characters spelled out
    else:
        introduce(table)
        _show(rules, table.weights is not None)
    if output:
        notify([f"Wrote {output}."])


def _show(rules: "RuleSet", weighted: bool) -> None:
    from reducta.rules.display import tabulated

    grid(*tabulated(rules, _MOST_SHOWN))
    if len(rules) > _MOST_SHOWN:
        say(f"The other {len(rules) - _MOST_SHOWN:,} are listed by --json and -o.")
    size = f"{counted(len(rules), 'rule')} with {counted(rules.conditions, 'condition')}"
    say(f"{size}, over {', '.join(rules.columns) or 'no column'}.", "bold")
    say(f"The first rule that a row meets decides it. Otherwise {rules.otherwise}.")
    if rules.classes:
        rows = "the new rows that it decides" + (", counted by their weights" if weighted else "")
        certain = f"A certain rule has no exception in {rules.basis}."
        say(f"Confidence estimates how often a rule is right on {rows}. {certain}")
    if rules.reduct and not rules.attributes:
        say(rules.reduct.reason)
