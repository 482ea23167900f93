"""From files to a table."""

import os
from dataclasses import fields
from typing import Any

from reducta.backends.local import Local
from reducta.backends.sampled import Sampled
from reducta.encoding.options import TableOptions
from reducta.io import ReadOptions, read_source, scan_source
from reducta.io.sampling import sample_of
from reducta.io.stored import is_pipe
from reducta.options import require_count
from reducta.table.table import Table


def read(path: str | os.PathLike[str], decision: Any = -1, *, sample: int | None = None, **options: Any) -> Table:
    """Read a file, or all files that match a glob, as one table.

    Parameters
    ----------
    path : str or path
        A file, a folder, a glob, a URL, or "-" for standard input. The format is told by the content.
    decision : str, int, list or None, default -1
        As for `Table`.
    sample : int, optional
        Stream the files, which may be larger than memory, and hold only so many rows, chosen by a hash of their cells.
        Every result is then of that sample, but `Table.write` streams all rows.
    **options
        Those of `Table`, and those for files in docs/files.md, such as `separator` and `gaps`. With an `engine`, its
        workers read the files, each its own.

    Returns
    -------
    Table

    Examples
    --------
    >>> import reducta
    >>> reducta.read("examples/pumps.csv", decision="state", ignore=["site"])
    <Table: 600 rows, 9 attributes, decision 'state'>
    """
    reading = ReadOptions(**{one.name: options.pop(one.name) for one in fields(ReadOptions) if one.name in options})
    if sample is not None:
        require_count("sample", sample, least=1)
        scan = scan_source(path, reading)
        table = Table(sample_of(scan, sample), decision, **options)
        if options.get("engine") is None and isinstance(table.backend, Local):
            table.backend = Sampled(table.backend, scan)
        return table
    if options.get("engine") is None or (isinstance(path, str | os.PathLike) and is_pipe(os.fspath(path))):
        return Table(read_source(path, reading), decision, **options)
    from reducta.backends.cluster.loading import load

    engine, weights = options.pop("engine"), options.pop("weights", None)
    chosen = TableOptions.of(**options)
    chosen.require_portable()
    return Table(load(engine, path, reading, decision, weights, chosen))
