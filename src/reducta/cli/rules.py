import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import reducta
from reducta.cli.block_flags import BlockFlags
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import Attributes, File, Json, SearchFlags, TableFlags, split_names
from reducta.cli.option import option
from reducta.cli.views import introduce
from reducta.errors import ReductaError
from reducta.phrasing import counted, share

if TYPE_CHECKING:
    from reducta.rules import RuleSet

_MOST_SHOWN = 200


def command(
    file: File,
    reading: TableFlags,
    goal: SearchFlags,
    blocks: BlockFlags,
    attributes: Attributes = None,
    no_prune: Annotated[bool, option("Rules", "Give every row a rule, even a noisy row.", "--no-prune")] = False,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Save the rules as JSON.")] = None,
    sql: Annotated[
        str | None, option("Rules", "Print a query that predicts the rows of this table.", "--sql", metavar="TABLE")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find short if-then rules over a reduct."""
    from reducta.io import check_output
    from reducta.rules.rule_set import BLOCK_OPTIONS

    if attributes and goal != SearchFlags():
        raise ReductaError("Give --attributes, or options for the search that would choose them, not both.")
    if output:
        check_output(output, [Path(file)])
    with working():
        table = blocks.open(file, reading)[0] if blocks.wanted else reading.open(file)
        if output:
            check_output(output, table.backend.paths)
        names = split_names(attributes, table.attributes)
        if not attributes and table.decision:
            names = list(reducta.find_reduct(table, **goal.arguments(table.attributes)).attributes)
        rules = reducta.induce_rules(table, names, prune=not no_prune)
        cutting = {name: value for name, value in vars(blocks).items() if name in BLOCK_OPTIONS and value}
        rules = replace(rules, blocks=cutting)
        query = None if sql is None else rules.to_sql(sql)
        if output:
            rules.save(output)
    if as_json:
        emit_json(rules.to_dict() | ({"sql": query} if query else {}))
    elif query:
        (say if sys.stdout.isatty() else print)(f"{query};")  # only a terminal needs control characters spelled out
    else:
        introduce(table)
        _show(rules)
    if output:
        notify([f"Wrote {output}."])


def _show(rules: "RuleSet") -> None:
    rows = (
        (
            number,
            rule,
            rule.support,
            share(rule.confidence),
            share(rule.coverage),
            "certain" if rule.certain else "possible",
        )
        for number, rule in enumerate(rules.rules[:_MOST_SHOWN], 1)
    )
    grid(["", "rule", "support", "confidence", "coverage", ""], rows)
    if len(rules) > _MOST_SHOWN:
        say(f"The other {len(rules) - _MOST_SHOWN:,} are listed by --json and -o.")
    size = f"{counted(len(rules), 'rule')} with {counted(rules.conditions, 'condition')}"
    say(f"{size}, over {', '.join(rules.columns) or 'no column'}.", "bold")
    say(f"The first rule that a row meets decides it. Otherwise {rules.target} = {rules.default}.")
