"""A sample of files that need not fit in memory."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.io.columnar import Columnar
from reducta.io.formats import format_of
from reducta.io.limits import BYTES_PER_CELL, usable_memory
from reducta.io.locations import list_files
from reducta.io.options import ReadOptions
from reducta.io.source import Source, numbered, pick
from reducta.io.stored import Stored, is_pipe
from reducta.io.streaming import Scan
from reducta.notices import Notice
from reducta.runtime.progress import report

_MOST_CELLS_WHOLE = 100_000_000
_MOST_SAMPLED_CELLS = 10_000_000
_FEWEST_ROWS, _MOST_ROWS = 10_000, 200_000


class Large(NamedTuple):
    names: list[str]
    sample: int
    """How many rows to take."""


def large_parquet(path: str, options: ReadOptions) -> Large | None:
    """For Parquet files that are better not read whole; None for any other files."""
    rows = width = 0
    for file in list_files(path):
        if is_pipe(file):
            return None
        with (stored := Stored.at(file)).open() as stream:
            if format_of(stored.name, stream.read(16)) != "parquet":
                return None
        part = Columnar(stored, "parquet", options)
        rows, width = rows + part.rows, max(width, part.width)
    wanted = min(max(_MOST_SAMPLED_CELLS // max(width, 1), _FEWEST_ROWS), _MOST_ROWS)
    is_large = rows * width > min(_MOST_CELLS_WHOLE, usable_memory() / BYTES_PER_CELL / 4)
    return Large(part.read(range(1)).names, wanted) if is_large and rows > wanted else None


def sample_of(scan: Scan, most_rows: int) -> Source:
    """The rows with the lowest hashes of their cells, in their order, with a notice if they are not all."""
    keys, positions, rows = np.zeros(0, np.uint64), np.zeros(0, np.intp), 0
    frames: list[pl.DataFrame] = []
    paths: dict[Path, None] = {}
    for piece in scan.pieces():
        own = _keys(piece.frame, rows)
        new = np.flatnonzero(own < keys.max()) if len(keys) == most_rows else np.arange(len(own))
        keys, positions = np.concatenate([keys, own[new]]), np.concatenate([positions, rows + new])
        kept = np.sort(np.argpartition(keys, most_rows)[:most_rows]) if len(keys) > most_rows else np.arange(len(keys))
        old, new = kept[kept < len(keys) - len(new)], new[kept[kept >= len(keys) - len(new)] - (len(keys) - len(new))]
        both = [piece.frame[new], piece.original(piece.names)[new]]
        if frames:
            both = [pl.concat([was[old], more], how="vertical_relaxed") for was, more in zip(frames, both, strict=True)]
        frames, keys, positions, rows = both, keys[kept], positions[kept], rows + len(piece)
        paths |= dict.fromkeys(piece.paths)
        report(f"Sampling: {rows:,} rows read")
    text = f"Used a sample of {len(keys):,} of the {rows:,} rows, chosen by a hash of their cells."
    notices = (*scan.notices, *([Notice("sample", text)] if len(keys) < rows else []))
    locate, original = partial(numbered, "row", positions), partial(pick, frames[1])
    return Source(frames[0].rechunk(), tuple(paths), notices, locate, original, scan.doubts, scan.conventions)


def _keys(frame: pl.DataFrame, first_row: int) -> NDArray[np.uint64]:
    """A row that repeats one just before it is hashed with its number, or all copies would be taken or none."""
    hashes = frame.hash_rows()
    numbered = pl.DataFrame({"hash": hashes, "row": np.arange(len(frame)) + first_row}).hash_rows()
    return hashes.zip_with(hashes.is_first_distinct(), numbered).to_numpy()
