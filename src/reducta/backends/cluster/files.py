"""The files behind a table that only the workers have read."""

import os
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.base import Backend, in_order
from reducta.backends.cluster.spread import even_spans
from reducta.backends.cluster.structures import OnWorkers
from reducta.backends.cluster.tasks import Cluster, Future
from reducta.encoding import Column
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError
from reducta.granules import Granules
from reducta.io import ReadOptions, Recipe, Source, Survey, conform, list_files, read_shard
from reducta.io.conventions import Conventions
from reducta.io.formats import columnar_source, explaining_polars, scan_columnar
from reducta.io.locations import is_url

_PART_CELLS = 1 << 25


@dataclass(frozen=True)
class Part:
    """What one task reads: a file, or some rows of a large Parquet file."""

    file: str
    rows: range | None = None

    def read(self, reading: ReadOptions) -> Source:
        if self.rows is None:
            return read_shard(self.file, reading)
        with explaining_polars(self.file):
            frame = scan_columnar(Path(self.file), "parquet").slice(self.rows.start, len(self.rows)).collect()
        return replace(
            columnar_source(frame, Conventions(reading, self.file), self.rows.start), paths=(Path(self.file),)
        )


def parts_of(files: Sequence[str]) -> list[Part]:
    return [part for file in files for part in _cut(file)]


def _cut(file: str) -> list[Part]:
    if is_url(file) or Path(file).suffix.lower() not in (".parquet", ".pq"):
        return [Part(file)]
    try:
        scan = scan_columnar(Path(file), "parquet")
        rows, step = scan.select(pl.len()).collect().item(), 1 + _PART_CELLS // max(len(scan.collect_schema()), 1)
    except (OSError, pl.exceptions.PolarsError):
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

    def sample(self, at: int, share: float) -> pl.DataFrame:
        frame = self.read(at).frame
        return frame.filter(frame.hash_rows() <= share * 2.0**64)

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
        return [file if "://" in file else str(Path(file).absolute()) for file in list_files(path)]
    except ReductaError:  # perhaps only the workers can see them
        return cluster.fetch(cluster.submit(list_files, path=path))


def column_names(engine: Any, path: str | os.PathLike[str], reading: ReadOptions) -> list[str]:
    cluster = Cluster(engine)
    return cluster.fetch(cluster.submit(_column_names, file=listed_files(cluster, path)[0], reading=reading))


def _column_names(file: str, reading: ReadOptions) -> list[str]:
    return _cut(file)[0].read(reading).names


class FilesOnWorkers(Backend):
    """This process never holds the cells."""

    can_sample = True

    def __init__(
        self,
        files: Files,
        heading: Source,
        columns: tuple[Column, ...],
        options: TableOptions,
        on_workers: OnWorkers,
        undecided: NDArray[np.intp],
    ) -> None:
        self._files, self._heading, self._on_workers, spread = files, heading, on_workers, on_workers.spread
        self._cluster, self.rows, self.is_equivalence = spread.cluster, spread.rows, spread.outline.is_equivalence
        self.columns, self.options, self.undecided = columns, options, undecided
        self.notices, self.paths = heading.notices, heading.paths

    @property
    def recipe(self) -> Recipe:
        return self._heading.recipe

    def granules(self, decided: bool) -> Granules:
        return self._on_workers.granules(decided)

    def sample(self, most_rows: int) -> Source:
        asked = [
            self._cluster.submit(self._files.sample, at=at, share=1.5 * most_rows / self._files.starts[-1])
            for at in range(len(self._files.parts))
        ]
        frame = pl.concat(self._cluster.gather(asked))
        return replace(self._heading, cells=frame[np.sort(frame.hash_rows().arg_sort()[:most_rows].to_numpy())])

    def original(self, columns: Sequence[Column]) -> pl.DataFrame:
        return pl.concat(self.parts(columns), how="vertical_relaxed")

    def parts(self, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
        """Each worker reads one part ahead."""
        names = in_order(self._heading.names, columns)
        count, workers = len(self._files.parts), self._cluster.workers()
        ahead: deque[Future] = deque()
        for at in range(count):
            ahead.append(
                self._cluster.submit(self._files.original, near=workers[at % len(workers)], at=at, names=names)
            )
            while len(ahead) > (len(workers) if at + 1 < count else 0):
                yield self._cluster.fetch(ahead.popleft())

    def cite(self, positions: Sequence[int], column: str | None = None) -> list[tuple[str, object]]:
        by_part = [list(own) for _, own in groupby(sorted(set(positions)), self._files.part_of)]
        asked = [self._cluster.submit(self._files.cite, rows=own, column=column) for own in by_part]
        found = {row: citation for answer in self._cluster.gather(asked) for row, citation in answer.items()}
        return [found[row] for row in positions]
