"""pandas stores its index in Arrow and Parquet as last columns, where it would become the decision."""

import json
from contextlib import suppress
from typing import TypeVar

import polars as pl

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_UNNAMED = "__index_level_"


def with_index_first(frame: Frame, pandas_metadata: str | bytes | None = None) -> Frame:
    """An index with no name is left out, unless it holds times."""
    names = frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()
    index = {name for name in names if name.startswith(_UNNAMED)}
    with suppress(ValueError, TypeError, KeyError):
        index |= {name for name in json.loads(pandas_metadata or "")["index_columns"] if name in names}
    if not index:
        return frame
    first = [
        pl.nth(at).alias("index" if name == f"{_UNNAMED}0__" and "index" not in names else name)
        for at, (name, dtype) in enumerate(frame.collect_schema().items())
        if name in index and (not name.startswith(_UNNAMED) or dtype in (pl.Date, pl.Datetime))
    ]
    return frame.select(*first, pl.nth([at for at, name in enumerate(names) if name not in index]))
