"""A log that is read a few columns at a time."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from reducta.errors import ReductaError
from reducta.reading import ReadOptions, Source, as_source, read_source, scan_source
from reducta.reading.cells import typed
from reducta.reading.locations import local_files
from reducta.reading.rules import Rules

WHOLE_BYTES = 1 << 29


@dataclass(frozen=True, eq=False)
class Log:
    frame: pl.LazyFrame
    paths: tuple[Path, ...] = ()
    notices: tuple[str, ...] = ()
    doubts: Mapping[str, str] | None = None
    """As in a `Source`; None where they are found when the columns are held."""
    rules: Rules | None = None
    """How a file's cells were typed; None for a lazy frame, whose cells have not been."""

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
            notices: list[str] = []
            frame, rules = scan_source(data, options, notices.extend), Rules(options or ReadOptions(), str(data))
            return cls(frame, (Path(data),), tuple(notices), None if notices else {}, rules)
        source = as_source(data)
        return cls(source.frame.lazy(), source.paths, source.notices, source.doubts, source.rules)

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
        if self.rules is None:
            return typed(held)
        doubts = typed(replace(held, rules=self.rules)).doubts if self.doubts is None else self.doubts
        return replace(held, doubts={name: doubt for name, doubt in doubts.items() if name in names})

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """A lazy frame shows its faults only when it is collected."""
        try:
            yield
        except (OSError, pl.exceptions.PolarsError) as error:
            name = self.paths[0] if self.paths else "the log"
            raise ReductaError(f"Cannot read {name}: {str(error).splitlines()[0]}") from error


def _is_small_text(path: str) -> bool:
    """Streaming parses text three times, so it is kept for files that need it, or whose size says too little."""
    files = list(map(Path, local_files(path)))
    is_text = all(file.suffix in (".csv", ".tsv", ".txt") and file.is_file() for file in files)
    return is_text and 0 < sum(file.stat().st_size for file in files) <= WHOLE_BYTES
