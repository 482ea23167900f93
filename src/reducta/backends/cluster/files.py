"""The files behind a table that only the workers have read."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.cluster.spread import even_spans
from reducta.backends.cluster.tasks import Cluster
from reducta.errors import ReductaError
from reducta.io import ReadOptions, Source, Survey, conform, list_files, read_shard
from reducta.io.columnar import Columnar
from reducta.io.limits import allowance
from reducta.io.locations import is_url
from reducta.io.stored import Stored

_PART_CELLS = 1 << 25
_BYTES_TO_READ_A_CELL = 64  # with room for the parts that a worker already holds


@dataclass(frozen=True)
class Part:
    """What one task reads: a file, or some rows of a large Parquet file."""

    file: str
    rows: range | None = None

    def read(self, reading: ReadOptions) -> Source:
        if self.rows is None:
            return read_shard(self.file, reading)
        return Columnar(Stored.at(self.file), "parquet", reading).read(self.rows)


def parts_of(files: Sequence[str]) -> list[Part]:
    return [part for file in files for part in _cut(file)]


def _cut(file: str) -> list[Part]:
    if is_url(file) or Path(file).suffix.lower() not in (".parquet", ".pq"):
        return [Part(file)]
    try:
        whole = Columnar(Stored.at(file), "parquet", ReadOptions())
        rows, step = (
            whole.rows,
            1 + int(min(_PART_CELLS, allowance.get() / _BYTES_TO_READ_A_CELL)) // max(whole.width, 1),
        )
    except ReductaError:
        return [Part(file)]  # reading it says what is wrong
    return [Part(file, range(*span)) for span in even_spans(rows, -(-rows // step))] if rows > step else [Part(file)]


@dataclass(frozen=True)
class Files:
    """Rows count through all parts, those with no decision included."""

    parts: Sequence[Part]
    reading: ReadOptions
    agreed: Survey
    starts: Sequence[int]
    """Each part's first row, and then the number of rows."""

    @property
    def are_several(self) -> bool:
        return self.parts[0].file != self.parts[-1].file

    def part_of(self, row: int) -> int:
        return bisect_right(self.starts, row) - 1

    def read(self, at: int) -> Source:
        source = conform(self.parts[at].read(self.reading), self.agreed)
        if len(source) != self.starts[at + 1] - self.starts[at]:
            raise changed(self.parts[at].file)
        return source

    def take(self, rows: NDArray[np.intp]) -> pl.DataFrame:
        """The typed cells of rows of one part."""
        at = self.part_of(rows[0])
        return self.read(at).frame[rows - self.starts[at]]

    def place(self, rows: NDArray[np.intp], at: int) -> str:
        """Where `rows[at]` is, without reading its file for the line."""
        part = self.parts[number := self.part_of(rows[at])]
        return f"row {rows[at] - self.starts[number] + (part.rows.start if part.rows else 0)} of {part.file}"

    def original(self, at: int, names: Sequence[str]) -> pl.DataFrame:
        return self.read(at).original(names)

    def cite(self, rows: Sequence[int], column: str | None = None) -> dict[int, tuple[str, object]]:
        """For rows of one part, where the user finds each, and its cell in `column`."""
        at = self.part_of(rows[0])
        source, first = self.read(at), self.starts[at]
        file = f" of {self.parts[at].file}" if self.are_several else ""
        return {
            row: (source.place(row - first) + file, None if column is None else source.frame[column][row - first])
            for row in rows
        }


def changed(file: str) -> ReductaError:
    return ReductaError(f"{file} has changed since it was read. Read the table again.")


def listed_files(cluster: Cluster, path: str | os.PathLike[str]) -> list[str]:
    try:
        return [file.absolute() for file in list_files(path)]
    except ReductaError:  # perhaps only the workers can see them
        return cluster.fetch(cluster.submit(list_files, path=path))


def column_names(engine: Any, path: str | os.PathLike[str], reading: ReadOptions) -> list[str]:
    cluster = Cluster(engine)
    return cluster.fetch(cluster.submit(_column_names, file=listed_files(cluster, path)[0], reading=reading))


def _column_names(file: str, reading: ReadOptions) -> list[str]:
    return _cut(file)[0].read(reading).names
