"""Columns that a table's folders hold instead of its files, as in seal=dry/part-0.parquet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from reducta.io.cells import typed
from reducta.io.findings import told
from reducta.io.source import Source, pick
from reducta.phrasing import listed


def with_partitions(source: Source, partitions: Mapping[str, str | None], order: Sequence[str] = ()) -> Source:
    """The columns go where `order` has them, or else first, so that none becomes the decision by chance."""
    values = {name: value for name, value in partitions.items() if name not in source.names}
    if not values:
        return source
    written = pl.DataFrame(
        [pl.repeat(value, len(source), dtype=pl.String, eager=True).alias(name) for name, value in values.items()]
    )
    added = typed(replace(source, cells=written))
    names, place = [*values, *source.names], {name: at for at, name in enumerate(order)}
    said = f"Took the column {listed(values)} from the names of the folders."
    if values.keys() <= place.keys():
        names.sort(key=lambda name: place.get(name, -1))
    else:
        said += f" The last column is still {names[-1]!r}."
    return replace(
        added,
        cells=pick(added.frame.hstack(source.frame), names),
        notices=(*added.notices, told("partitions", said)),
        read_original=partial(_original, source, written),
    )


def _original(source: Source, written: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    own = [name for name in names if name not in written]
    return pick(written.hstack(source.original(own)) if own else written, names)
