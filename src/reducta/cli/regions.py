from typing import Annotated, Any

import typer

import reducta
from reducta.cli.console import emit_json, grid, say, working
from reducta.cli.flags import Attributes, File, Json, TableFlags, split_names
from reducta.cli.views import introduce, show_conflicts
from reducta.phrasing import share


def command(
    file: File,
    reading: TableFlags,
    attributes: Attributes = None,
    beta: Annotated[float, typer.Option(help="The share of similar rows that decides a row.")] = 1.0,
    as_json: Json = False,
) -> None:
    """Show each class's approximations, the positive region, and rows that conflict."""
    with working():
        table = reading.open(file)
        names = split_names(attributes, table.attributes) if attributes else None
        regions = reducta.approximate(table, names, beta=beta).to_dict()
    if as_json:
        emit_json(regions)
        return
    introduce(table)
    if "positive_membership" in regions:
        _show_degrees(regions)
        show_conflicts(table, regions["conflicts"], "The rows that are most alike for how their decisions differ:")
        return
    sizes = ["lower", "boundary", "upper", "negative"]
    grid(
        ["class", *sizes], ([str(entry["decision"]), *(entry[size] for size in sizes)] for entry in regions["classes"])
    )
    say(
        f"Positive region: {regions['positive']:,} of {len(table):,} rows ({share(regions['positive'] / len(table))}).",
        "bold",
    )
    show_conflicts(table, regions["conflicts"], "Some rows that are alike and have different decisions:")


def _show_degrees(regions: dict[str, Any]) -> None:
    if classes := regions["classes"]:
        sums = ((str(one["decision"]), sum(one["lower_membership"]), sum(one["upper_membership"])) for one in classes)
        grid(["class", "lower memberships, summed", "upper"], sums)
    mean = sum(regions["positive_membership"]) / regions["rows"]
    wholly = f"{regions['positive']:,} of {regions['rows']:,} rows are wholly in it"
    say(f"Positive region: the mean membership is {share(mean)}, and {wholly}. --json lists each row's.", "bold")
