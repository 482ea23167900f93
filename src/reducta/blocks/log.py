"""A log that is read a few columns at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from reducta.errors import ReductaError
from reducta.reading import ReadOptions, as_source, scan_source


@dataclass(frozen=True, eq=False)
class Log:
    frame: pl.LazyFrame
    paths: tuple[Path, ...] = ()
    notices: tuple[str, ...] = ()
    is_typed: bool = True
    """Whether its gaps are marked and its numbers recognised, as in a `Source`."""

    @classmethod
    def of(cls, data: Any, options: ReadOptions | None = None) -> "Log":
        """From a path, a glob, a lazy frame, or anything that `as_source` takes."""
        if isinstance(data, Log):
            return data
        if isinstance(data, pl.LazyFrame):
            return cls(data, is_typed=False)
        if isinstance(data, str | os.PathLike):
            notices: list[str] = []
            return cls(scan_source(data, options, notices.extend), (Path(data),), tuple(notices))
        source = as_source(data)
        return cls(source.frame.lazy(), source.paths, source.notices)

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

    def hold(self, names: list[str]) -> pl.DataFrame:
        if not names:
            return pl.DataFrame()
        frame = self.stream(names).collect(engine="streaming")
        return frame if self.is_typed else as_source(frame).frame

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """A lazy frame shows its faults only when it is collected."""
        try:
            yield
        except (OSError, pl.exceptions.PolarsError) as error:
            name = self.paths[0] if self.paths else "the log"
            raise ReductaError(f"Cannot read {name}: {str(error).splitlines()[0]}") from error
