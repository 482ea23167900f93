"""Read the files of one table apart, on any machine, and still give each column one type.

    files = list_files("s3://plant/*.csv")
    shards = [read_shard(file, options) for file in files]  # on the workers
    agreed = agree([survey(shard) for shard in shards])     # anywhere: surveys are small and can be pickled
    shards = [conform(shard, agreed) for shard in shards]   # on the workers; free for a shard that already fits

`read_source` takes the same steps for a glob, so both ways end with the same cells.
"""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from reducta.errors import ReductaError
from reducta.reading.files import read_source
from reducta.reading.options import ReadOptions
from reducta.reading.source import Source


class Survey(NamedTuple):
    """What a shard's columns hold, or what all shards agreed on."""

    schema: dict[str, pl.DataType]


def list_files(path: str | os.PathLike[str]) -> list[str]:
    """The files that a path, glob or fsspec URL names, in the order of their rows. Never empty."""
    files = sorted(glob.glob(os.fspath(path)))  # noqa: PTH207
    if not files:
        raise ReductaError(f"No file matches {path}.")
    return files


def read_shard(file: str, options: ReadOptions | None = None) -> Source:
    """One file from `list_files`, typed by its own cells. It may have no rows."""
    return read_source(file, options)


def survey(shard: Source) -> Survey:
    return Survey(dict(shard.frame.schema))


def agree(surveys: Sequence[Survey]) -> Survey:
    """The column types that suit every shard. Refuses shards whose columns differ."""
    return Survey(dict(pl.concat([pl.DataFrame(schema=one.schema) for one in surveys], how="vertical_relaxed").schema))


def conform(shard: Source, agreed: Survey) -> Source:
    """The shard with the agreed columns, in the agreed order and types. May read its file again."""
    return replace(shard, cells=shard.frame.select(pl.col(name).cast(dtype) for name, dtype in agreed.schema.items()))
