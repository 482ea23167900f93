"""Read a file into a `Source`."""

import os
from pathlib import Path

import polars as pl

from reducta.errors import ReductaError
from reducta.reading.cells import GAP_MARKS, typed
from reducta.reading.options import ReadOptions
from reducta.reading.source import Source


def read_source(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Source:
    file = Path(path)
    try:
        if file.suffix == ".parquet":
            frame = pl.read_parquet(file)
            return Source(typed(frame), (file,), read_original=lambda names: frame[list(names)])
        frame = pl.read_csv(file, null_values=list(GAP_MARKS), infer_schema_length=10_000)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise ReductaError(f"Cannot read {file}: {str(error).splitlines()[0]}") from error
    return Source(
        typed(frame),
        (file,),
        first_line=2,
        read_original=lambda names: pl.read_csv(file, infer_schema=False)[list(names)],
    )
