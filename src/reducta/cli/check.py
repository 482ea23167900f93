from typing import Annotated

import typer

import reducta
from reducta.cli.console import emit_json, say, working
from reducta.cli.flags import File, GoalFlags, Json, TableFlags, split_names
from reducta.cli.views import introduce, show_conflicts
from reducta.phrasing import number


def command(
    file: File,
    attributes: Annotated[list[str], typer.Option(metavar="A,B", help="The proposed reduct.", show_default=False)],
    reading: TableFlags,
    goal: GoalFlags,
    as_json: Json = False,
) -> None:
    """Check whether some columns are a reduct, and say why not."""
    with working():
        table = reading.open(file)
        check = reducta.check_reduct(
            table, split_names(attributes, table.attributes), **goal.arguments(table.attributes)
        )
    if as_json:
        emit_json(check.to_dict())
        return
    introduce(table)
    if check.is_reduct:
        say("This is a reduct: it meets the goal, and no attribute can go.", "bold green")
    elif check.meets_goal:
        say(f"Not a reduct: it meets the goal, but any one of these can go: {', '.join(check.redundant)}.", "bold")
    else:
        say("Not a reduct: it says less than all attributes do.", "bold")
    say(f"Its {check.measure} loss is {number(check.loss)}, against {number(check.full_loss)} with all attributes.")
    show_conflicts(table, check.conflicts, "Some rows that the full table tells apart and these attributes do not:")
