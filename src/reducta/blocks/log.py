"""A log that is read a few columns at a time."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from reducta.io import ReadOptions, Source, as_source, read_source, scan_source
from reducta.io.batches import spellings_across_parts
from reducta.io.cells import typed
from reducta.io.conventions import Conventions
from reducta.io.findings import worded
from reducta.io.formats import explaining_polars
from reducta.io.locations import local_files

WHOLE_BYTES = 1 << 29


@dataclass(frozen=True, eq=False)
class Log:
    frame: pl.LazyFrame
    paths: tuple[Path, ...] = ()
    notices: tuple[str, ...] = ()
    doubts: Mapping[str, str] = field(default_factory=dict)
    conventions: Conventions | None = None
    """How a file's cells were typed; None for a lazy frame, whose cells have not been."""
    is_in_pieces: bool = False

    @classmethod
    def of(cls, data: Any, options: ReadOptions | None = None) -> "Log":
        """From a path, a glob, a lazy frame, or anything that `as_source` takes."""
        if isinstance(data, Log):
            return data
        if isinstance(data, pl.LazyFrame):
            return cls(data)
        if isinstance(data, str | os.PathLike) and _is_small_text(os.fspath(data)):
            data = read_source(data, options)
        elif isinstance(data, str | os.PathLike):
            frame, notices, doubts, conventions = scan_source(data, options)
            return cls(frame, (Path(data),), notices, doubts, conventions, is_in_pieces=True)
        source = as_source(data)
        return cls(source.frame.lazy(), source.paths, source.notices, source.doubts, source.conventions)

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

    def hold(self, names: list[str]) -> Source:
        held = Source(self.stream(names).collect(engine="streaming") if names else pl.DataFrame())
        if self.conventions is None:
            return typed(held)
        findings = spellings_across_parts(held.frame, self.conventions) if self.is_in_pieces else []
        doubts = {**worded(findings, held.place, in_file=True)[1], **self.doubts}
        return replace(held, doubts={name: doubt for name, doubt in doubts.items() if name in names})

    def explaining_errors(self) -> AbstractContextManager[None]:
        """A lazy frame shows its faults only when it is collected."""
        return explaining_polars(str(self.paths[0]) if self.paths else "the log")


def _is_small_text(path: str) -> bool:
    """Streaming parses text three times, so it is kept for files that need it, or whose size says too little."""
    files = list(map(Path, local_files(path)))
    is_text = all(file.suffix in (".csv", ".tsv", ".txt") and file.is_file() for file in files)
    return is_text and 0 < sum(file.stat().st_size for file in files) <= WHOLE_BYTES
