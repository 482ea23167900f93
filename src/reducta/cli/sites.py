"""`reducta reduce` on several files with a key."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.filesize import decimal

import reducta
from reducta.cli.block_flags import BlockFlags
from reducta.cli.console import emit_json, grid, notify, say, working
from reducta.cli.flags import SearchFlags, TableFlags, split_names
from reducta.phrasing import counted

if TYPE_CHECKING:
    from reducta.reduction.results import Reduct
    from reducta.table import Table


def reduce_sites(
    files: Sequence[str],
    key: str | list[str] | None,
    reading: TableFlags,
    goal: SearchFlags,
    *,
    show: Callable[["Table", "Reduct"], None],
    blocks: BlockFlags | None = None,
    engine: Any = None,
    output: Path | None = None,
    as_json: bool = False,
) -> None:
    """The whole command: find the global reduct, write `output`, and print the result.

    `key` is the option as given, `engine` an open client or None, and `show` prints any table's reduct as text.
    Each site's share and the bytes sent follow it.
    """
    from reducta.backends.sites.joined import open_sites
    from reducta.io import check_output, write_frame
    from reducta.reduction.across_sites import reduct_of

    inputs = [Path(file) for file in files]
    if output:
        check_output(output, inputs)
    if reading.threads is not None:
        reducta.set_threads(reading.threads)
    options = reading.options([]) | vars(reading.reading.options())
    if cutting := blocks is not None and blocks.wanted and blocks.options():
        options = vars(cutting) | options
    names = split_names([key] if isinstance(key, str) else key)
    with working(), open_sites(list(files), names, engine=engine, **options) as sites:
        table = reducta.Table(sites)
        notify(table.notices)
        result = reduct_of(sites, **goal.arguments(table.attributes))
        if output:
            write_frame(table.select(result.attributes), output, inputs)
    if as_json:
        emit_json(result.to_dict() | ({"log_rows": sites.log_rows} if cutting else {}))
    else:
        if cutting:
            say(f"Logs of up to {counted(sites.log_rows, 'row')} became {counted(len(table), 'block')}.")
        show(table, result)
        grid(
            ["site", "attributes", "sent", "received", "in the reduct"],
            (
                (
                    site.name,
                    site.held,
                    decimal(site.bytes_sent),
                    decimal(site.bytes_received),
                    ", ".join(site.attributes),
                )
                for site in result.sites
            ),
        )
        say(f"{decimal(result.bytes_sent)} travelled in the search, and no condition value.")
    if output:
        notify([f"Wrote {output}, for which the sites sent the chosen columns."])
