from collections import Counter
from typing import Annotated

import typer

import reducta
from reducta.cli.console import emit_json, grid, say, working
from reducta.cli.flags import File, Json, TableFlags
from reducta.cli.views import introduce
from reducta.phrasing import counted, share

_LISTED = 20


def command(
    file: File,
    reading: TableFlags,
    count: Annotated[int, typer.Option(help="How many to find.")] = 100,
    epsilon: Annotated[float, typer.Option(help="The share of rows that the picks may leave outvoted.")] = 0.1,
    seed: Annotated[int, typer.Option(help="The same seed gives the same bireducts.")] = 0,
    candidates: Annotated[
        int | None, typer.Option(help="Random attributes to compare at each pick. Default: the root of their number.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find an ensemble of short sets of columns that each decide most rows."""
    with working():
        table = reading.open(file)
        found = reducta.bireducts(table, count, epsilon, seed, candidates=candidates)
    frequency = Counter(name for one in found for name in one.attributes).most_common()
    if as_json:
        emit_json({"bireducts": [one.to_dict() for one in found], "frequency": dict(frequency)})
        return
    introduce(table)
    grid(["rows", "bireduct"], ((len(one.rows), ", ".join(one.attributes) or "(empty)") for one in found[:_LISTED]))
    if len(found) > _LISTED:
        say(f"These are {_LISTED} of {counted(len(found), 'bireduct')}. --json gives all, with their rows.", "bold")
    if frequency:
        grid(["attribute", "bireducts", "share"], ((name, held, share(held / count)) for name, held in frequency))
