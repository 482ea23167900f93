"""Parquet and Arrow files."""

import json
import os
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import polars as pl

from reducta.errors import ReductaError
from reducta.io.cells import typed
from reducta.io.conventions import Conventions
from reducta.io.limits import BYTES_PER_CELL, check_memory, check_shape
from reducta.io.options import ReadOptions
from reducta.io.partitions import with_partitions
from reducta.io.source import Source, numbered, pick
from reducta.io.stored import Stored, open_content

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_UNNAMED = "__index_level_"
_OFFSET = re.compile(r"[-+]\d\d:\d\d")


class Columnar:
    """A file that can be read whole, or some rows at a time."""

    def __init__(self, stored: Stored, format: str, options: ReadOptions) -> None:
        self._stored, self._options, content = stored, options, stored.content()
        with explaining_polars(stored.name):
            metadata = pl.read_parquet_metadata(content) if format == "parquet" else {}
            with open_content(content) as stream:
                schema = b64decode(metadata.get("ARROW:schema", "")) if format == "parquet" else stream.read(1 << 20)
            if _OFFSET.search(schema.decode("latin-1")):  # Polars panics on a zone such as +05:30 unless told not to
                os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
            if format == "parquet":
                scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            else:
                scan = pl.scan_ipc(content if isinstance(content, bytes) else content.open("rb"))
            self._scan = with_index_first(scan, metadata.get("pandas"))
            self.rows, self.width = self._scan.select(pl.len()).collect().item(), len(self._scan.collect_schema())
        index, columns = (_from_pandas(metadata.get("pandas"), key) for key in ("index_columns", "columns"))
        names = (column.get("field_name", "") for column in columns if isinstance(column, dict))
        self._order = [name for name in names if name not in index]

    def read(self, rows: range | None = None) -> Source:
        file, rows = self._stored.name, range(self.rows) if rows is None else rows
        check_shape(file, len(rows), self.width)
        check_memory(file, len(rows) * self.width * BYTES_PER_CELL / 4)  # its columns may be as narrow as a byte
        with explaining_polars(file):
            frame = with_known_types(self._scan.slice(rows.start, len(rows)).collect())
            source = Source(frame, locate=partial(numbered, "row", rows), read_original=partial(pick, frame))
            source = typed(replace(source, paths=self._stored.paths, conventions=Conventions(self._options, file)))
        return with_partitions(source, self._stored.partitions, self._order)


@contextmanager
def explaining_polars(file: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ReductaError(f"Cannot read {file}: {str(error).splitlines()[0].rstrip('.')}.") from error


def with_known_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Extension types such as JSON as what they store, and times at an offset in UTC: Polars fails on either."""
    for at, dtype in enumerate(frame.dtypes):
        if hasattr(dtype, "ext_name"):
            frame = frame.with_columns(frame.to_series(at).ext.storage())
        elif isinstance(dtype, pl.Datetime) and _OFFSET.fullmatch(dtype.time_zone or ""):
            frame = frame.with_columns(frame.to_series(at).to_physical().cast(pl.Datetime(dtype.time_unit, "UTC")))
    return frame


def _from_pandas(metadata: str | bytes | None, key: str) -> list[Any]:
    with suppress(ValueError, TypeError, KeyError):
        return list(json.loads(metadata or "")[key])
    return []


def with_index_first(frame: Frame, pandas_metadata: str | bytes | None = None) -> Frame:
    """pandas stores its index last, where it would become the decision. One with no name is kept only for times."""
    names = frame.columns if isinstance(frame, pl.DataFrame) else frame.collect_schema().names()
    index = {name for name in names if name.startswith(_UNNAMED)}
    index |= {name for name in _from_pandas(pandas_metadata, "index_columns") if name in names}
    if not index:
        return frame
    first = [
        pl.nth(at).alias("index" if name == f"{_UNNAMED}0__" and "index" not in names else name)
        for at, (name, dtype) in enumerate(frame.collect_schema().items())
        if name in index and (not name.startswith(_UNNAMED) or dtype in (pl.Date, pl.Datetime))
    ]
    return frame.select(*first, pl.nth([at for at, name in enumerate(names) if name not in index]))
