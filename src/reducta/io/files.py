"""Read a file, or the files of a glob, into one `Source`."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import polars as pl

from reducta.errors import ReductaError
from reducta.io.batches import spellings_across_parts
from reducta.io.findings import in_file, without_repeats, worded
from reducta.io.limits import check_memory, check_shape
from reducta.io.locations import list_files
from reducta.io.options import ReadOptions
from reducta.io.shards import agree, conform, read_shard, survey
from reducta.io.source import Source
from reducta.notices import Notice
from reducta.runtime.progress import report


def read_source(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Source:
    """A path, a glob, an fsspec URL, or "-" for standard input."""
    shards, size = [], 0.0
    files = list_files(path)
    for file in files:
        report(f"Reading {file}")
        shards.append(read_shard(file, options))
        size += shards[-1].frame.estimated_size() if len(files) > 1 else 0
        check_memory(os.fspath(path), 1.25 * size)
    source = shards[0] if len(shards) == 1 else _joined(os.fspath(path), shards)
    if not len(source):
        raise ReductaError(f"{shards[0].conventions.file if len(shards) == 1 else path} has no rows.")
    return source


def _joined(pattern: str, shards: list[Source]) -> Source:
    agreed = agree([survey(shard) for shard in shards])
    check_shape(pattern, agreed.rows, len(agreed.schema))
    shards = [conform(shard, agreed) for shard in shards]
    frame = pl.concat([shard.frame for shard in shards])
    locate = partial(_place, shards, [0, *accumulate(map(len, shards))])
    doubts = {name: doubt for shard in shards for name, doubt in shard.doubts.items()}
    findings = [found for found in spellings_across_parts(frame, agreed.conventions) if found.column not in doubts]
    notices, more_doubts = worded(findings, locate, in_file=True)
    return Source(
        frame,
        tuple(path for shard in shards for path in shard.paths),
        without_repeats([*(told for shard in shards for told in named_notices(shard)), *notices]),
        locate,
        partial(_original, shards),
        doubts | more_doubts,
        agreed.conventions,
    )


def named_notices(shard: Source) -> list[Notice]:
    return [in_file(shard.conventions.file, notice) for notice in shard.notices]


def _place(shards: list[Source], starts: list[int], row: int) -> str:
    at = bisect_right(starts, row) - 1
    return f"{shards[at].place(row - starts[at])} of {shards[at].conventions.file}"


def _original(shards: list[Source], names: Sequence[str]) -> pl.DataFrame:
    return pl.concat([shard.original(names) for shard in shards], how="vertical_relaxed")
