"""Number the distinct values of a column, in sorted order so that the codes do not depend on the order of rows."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.small_integers import encode_small_integers
from reducta.errors import ReductaError
from reducta.io.words import number_words

Cells = pl.Series | NDArray[Any]

_TALL = 50_000  # from here one vectorised pass beats NumPy's several


class Numbered(NamedTuple):
    codes: NDArray[np.uint32]
    """A missing value has the code `len(values)`."""
    values: tuple[Any, ...]
    missing: int


def number_values(name: str, cells: Cells) -> Numbered:
    if isinstance(cells, np.ndarray):
        return _number_array(cells)
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        raise ReductaError(f"Column {name!r} holds {cells.dtype} cells, not single values. Leave it out with ignore.")
    if cells.dtype.is_float() or (cells.dtype.is_integer() and not cells.has_nulls()):
        return _number_array(cells.to_numpy())
    if cells.dtype == pl.String:
        words, positions = number_words(cells)
        return Numbered(positions, tuple(words), cells.null_count())
    values = cells.drop_nulls().unique().sort()
    if values.is_empty():
        return Numbered(np.zeros(len(cells), np.uint32), (), len(cells))
    codes = cells.replace_strict(values, np.arange(len(values)), default=len(values), return_dtype=pl.UInt32)
    return Numbered(codes.to_numpy(writable=True), tuple(values.to_list()), cells.null_count())


def _number_array(cells: NDArray[Any]) -> Numbered:
    if cells.dtype.kind in "iu" and len(cells) >= _TALL:
        narrow = np.empty((1, len(cells)), np.uint8)
        if small := encode_small_integers(cells[:, None], narrow)[0]:
            return Numbered(narrow[0].astype(np.uint32), *small)
    if cells.dtype.kind == "i" and len(cells):
        cells = np.ascontiguousarray(cells, np.int64)
        least = int(cells.min())
        if int(cells.max()) - least < 4 * len(cells):  # a table of the range is then cheaper than a sort
            offsets = cells - least if least else cells
            present = np.bincount(offsets) > 0
            code_of = (present.cumsum() - 1).astype(np.uint32)
            return Numbered(code_of.take(offsets), tuple((present.nonzero()[0] + least).tolist()), 0)
    values, codes = np.unique(cells, return_inverse=True)
    missing = int(np.count_nonzero(cells != cells))
    values = values[:-1] if missing else values
    if values.dtype.kind == "f" and is_whole(values):
        values = values.astype(np.int64)  # NaN turns whole numbers into floats; 1.0 is still the value 1
    return Numbered(codes.astype(np.uint32), tuple(values.tolist()), missing)


def is_whole(numbers: NDArray[Any]) -> bool:
    """Whether numbers without NaN are all whole, and small enough for a float to hold exactly."""
    if numbers.dtype.kind != "f":
        return True
    return all(bool(((part == np.rint(part)) & (np.abs(part) <= 2**53)).all()) for part in (numbers[:64], numbers))
