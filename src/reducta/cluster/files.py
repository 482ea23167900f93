"""The files behind a table that only the workers have read."""

import os
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from reducta.cluster.engine import needs_local_rows
from reducta.cluster.spread import Cluster, Future
from reducta.errors import ReductaError
from reducta.reading import ReadOptions, Source, Survey, conform, list_files, read_shard


@dataclass(frozen=True)
class Files:
    """Rows count through all files, those with no decision included."""

    names: Sequence[str]
    reading: ReadOptions
    agreed: Survey
    starts: Sequence[int]
    """Each file's first row, and then the number of rows."""

    def file_of(self, row: int) -> int:
        return bisect_right(self.starts, row) - 1

    def read(self, at: int) -> Source:
        source = conform(read_shard(self.names[at], self.reading), self.agreed)
        if len(source) != self.starts[at + 1] - self.starts[at]:
            raise ReductaError(f"{self.names[at]} has changed since it was read. Read the table again.")
        return source

    def original(self, at: int, names: Sequence[str]) -> pl.DataFrame:
        return self.read(at).original(names)

    def cite(self, rows: Sequence[int], column: str | None = None) -> dict[int, tuple[str, object]]:
        """For rows of one file, where the user finds each, and its cell in `column`."""
        at = self.file_of(rows[0])
        source, first = self.read(at), self.starts[at]
        file = f" of {self.names[at]}" if len(self.names) > 1 else ""
        return {
            row: (source.place(row - first) + file, None if column is None else source.frame[column][row - first])
            for row in rows
        }


def listed_files(cluster: Cluster, path: str | os.PathLike[str]) -> list[str]:
    try:
        return [file if "://" in file else str(Path(file).absolute()) for file in list_files(path)]
    except ReductaError:  # perhaps only the workers can see them
        return cluster.fetch(cluster.submit(list_files, path=path))


def column_names(engine: Any, path: str | os.PathLike[str], reading: ReadOptions) -> list[str]:
    cluster = Cluster(engine)
    return cluster.fetch(cluster.submit(_column_names, file=listed_files(cluster, path)[0], reading=reading))


def _column_names(file: str, reading: ReadOptions) -> list[str]:
    return read_shard(file, reading).names


class RemoteSource:
    """Stands in for the `Source` of a table whose cells the client never holds."""

    def __init__(self, cluster: Cluster, files: Files, heading: Source) -> None:
        self._cluster, self._files = cluster, files
        self.names, self.notices, self.paths = heading.names, heading.notices, heading.paths

    def __len__(self) -> int:
        return self._files.starts[-1]

    def __getattr__(self, name: str) -> NoReturn:
        raise needs_local_rows() if name in ("cells", "frame", "place") else AttributeError(name)

    def parts(self, names: Sequence[str]) -> Iterator[pl.DataFrame]:
        """These columns as written, a file at a time. Each worker reads one file ahead."""
        count, workers = len(self._files.names), self._cluster.workers()
        ahead: deque[Future] = deque()
        for at in range(count):
            ahead.append(
                self._cluster.submit(self._files.original, near=workers[at % len(workers)], at=at, names=names)
            )
            while len(ahead) > (len(workers) if at + 1 < count else 0):
                yield self._cluster.fetch(ahead.popleft())

    def original(self, names: Sequence[str]) -> pl.DataFrame:
        return pl.concat(self.parts(names), how="vertical_relaxed")

    def cite(self, rows: Sequence[int], column: str | None = None) -> list[tuple[str, object]]:
        by_file = [list(own) for _, own in groupby(sorted(set(rows)), self._files.file_of)]
        asked = [self._cluster.submit(self._files.cite, rows=own, column=column) for own in by_file]
        found = {row: citation for answer in self._cluster.gather(asked) for row, citation in answer.items()}
        return [found[row] for row in rows]
