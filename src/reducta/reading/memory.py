"""Take a table that is already in memory."""

from typing import Any

import numpy as np
import polars as pl

from reducta.errors import ReductaError
from reducta.reading.cells import typed
from reducta.reading.source import Source


def as_source(data: Any) -> Source:
    """From a pandas, Polars or Arrow frame, a dict of columns, or a 2-D array."""
    if isinstance(data, Source):
        return data
    if isinstance(data, np.ndarray | list | tuple):
        matrix = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
        if matrix.ndim != 2:
            raise ReductaError(f"An array must have rows and columns, but this one has shape {matrix.shape}.")
        if matrix.dtype.kind in "iuf":
            return Source(matrix)
        data = pl.DataFrame({f"x{at}": column.tolist() for at, column in enumerate(matrix.T)}, strict=False)
    frame = pl.DataFrame(data)
    return Source(typed(frame), read_original=lambda names: frame[list(names)])
