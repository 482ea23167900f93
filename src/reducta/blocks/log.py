"""A log that is read a few columns at a time."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from reducta.io import ReadOptions, Recipe, Source, as_source, read_source, scan_source, with_codes
from reducta.io.batches import spellings_across_parts
from reducta.io.columnar import explaining_polars
from reducta.io.conventions import Conventions
from reducta.io.findings import worded
from reducta.io.locations import local_files, local_paths
from reducta.io.streaming import Scan
from reducta.notices import Notice

_WHOLE_BYTES = 1 << 29


@dataclass(frozen=True, eq=False)
class Log:
    frame: pl.LazyFrame
    paths: tuple[Path, ...] = ()
    notices: tuple[Notice, ...] = ()
    doubts: Mapping[str, Notice] = field(default_factory=dict)
    conventions: Conventions | None = None
    """How a file's cells were typed; None for a lazy frame, whose cells have not been."""
    whole: Source | None = None
    """None for a log that is streamed."""
    rescan: Callable[[Collection[str], Collection[str]], Scan | None] | None = None

    @classmethod
    def of(cls, data: Any, options: ReadOptions | None = None) -> "Log":
        """From a path, a glob, a lazy frame, or anything that `as_source` takes."""
        if isinstance(data, Log):
            return data
        if isinstance(data, pl.LazyFrame):
            return cls(data)
        if isinstance(data, str | os.PathLike):
            if not _is_small_text(os.fspath(data)):
                return cls._streamed(scan_source(data, options), local_paths(data) or (Path(data),))
            data = read_source(data, options)
        source = as_source(data)
        return cls(source.frame.lazy(), source.paths, source.notices, source.doubts, source.conventions, source)

    @classmethod
    def _streamed(cls, scan: Scan, paths: tuple[Path, ...]) -> "Log":
        schema = scan.frame.collect_schema()  # a block keeps only the range of a number, however it is spelt
        doubts = {name: doubt for name, doubt in scan.doubts.items() if schema[name] == pl.String}
        return cls(scan.frame, paths, scan.notices, doubts, scan.conventions, rescan=scan.with_codes)

    def with_codes(self, nominal: Collection[str], labels: Collection[str]) -> "Log":
        """The log with codes such as 2.1 and 2.10 kept apart in these columns."""
        if self.whole is not None:
            return Log.of(with_codes(self.whole, nominal, labels))
        if self.rescan and (scan := self.rescan(nominal, labels)):
            return self._streamed(scan, self.paths)
        return self

    def recipe(self, held: Source) -> Recipe:
        """How the log was read. `held` are those of its columns that `hold` gave."""
        schema = {**self.schema, **held.frame.schema}
        own = Recipe.of(schema, self.conventions or held.conventions) if self.whole is None else self.whole.recipe
        return replace(own, columns={name: one._replace(is_from_log=True) for name, one in own.columns.items()})

    @cached_property
    def schema(self) -> pl.Schema:
        with self.explaining_errors():
            return self.frame.collect_schema()

    @cached_property
    def names(self) -> list[str]:
        return self.schema.names()

    def stream(self, names: list[str]) -> pl.LazyFrame:
        position = {name: at for at, name in enumerate(self.names)}  # Polars takes some names for patterns
        return self.frame.select(pl.nth(position[name]) for name in names)

    def hold(self, names: list[str], nominal: Collection[str], labels: Collection[str]) -> Source:
        held = Source(self.stream(names).collect(engine="streaming") if names else pl.DataFrame())
        if self.conventions is None:
            return with_codes(as_source(held.frame), nominal, labels) if names else held
        findings = spellings_across_parts(held.frame, self.conventions) if self.rescan else []
        doubts = {**worded(findings, held.place, in_file=True)[1], **self.doubts}
        return replace(held, doubts={name: doubt for name, doubt in doubts.items() if name in names})

    def explaining_errors(self) -> AbstractContextManager[None]:
        """A lazy frame shows its faults only when it is collected."""
        return explaining_polars(str(self.paths[0]) if self.paths else "the log")


def _is_small_text(path: str) -> bool:
    """Streaming parses text three times, so it is kept for files that need it, or whose size says too little."""
    files = list(map(Path, local_files(path)))
    is_text = all(file.suffix in (".csv", ".tsv", ".txt") and file.is_file() for file in files)
    return is_text and 0 < sum(file.stat().st_size for file in files) <= _WHOLE_BYTES
