"""Take a table that is already in memory."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.io.cells import typed
from reducta.io.columnar import explaining_polars, with_index_first, with_known_types
from reducta.io.forks import require_polars_threads
from reducta.io.limits import check_memory, check_shape
from reducta.io.source import Source, pick, unique_names
from reducta.notices import Notice
from reducta.phrasing import counted

_MOST_PLAIN_CATEGORIES = 10  # up to here the encoder takes whole numbers for categories anyway


def as_source(data: Any) -> Source:
    """From a pandas, Polars or Arrow frame, a dict of columns, a list of rows, or a 2-D array."""
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        raise ReductaError(f"Expected a frame or an array, not the path {str(data)!r}. Use reducta.read for a file.")
    if hasattr(data, "toarray"):
        check_memory("The sparse matrix", data.shape[0] * data.shape[1] * (data.dtype.itemsize + 1))
        data = data.toarray()
    if isinstance(data, list | tuple) and not (data and isinstance(data[0], Mapping)):
        data = _rows_as_array(data)
    if isinstance(data, np.ndarray) and not data.dtype.names:
        if data.ndim != 2:
            raise ReductaError(f"An array must have rows and columns, but this one has shape {data.shape}.")
        check_shape("The array", *data.shape)
        if data.dtype.kind in "iufb":
            return Source(_numeric_matrix(data))
    with explaining_polars("the table"):
        frame, notices = _frame(data)
        frame = with_known_types(frame)
    check_shape("The table", *frame.shape)
    if hasattr(data, "column_names") and hasattr(data, "schema"):
        frame = with_index_first(frame, (data.schema.metadata or {}).get(b"pandas"))
    elif isinstance(data, pl.DataFrame | pl.LazyFrame):
        frame = with_index_first(frame)
    return typed(Source(frame, notices=tuple(notices), read_original=partial(pick, frame)))


def _rows_as_array(rows: Sequence[Any]) -> NDArray[Any]:
    for at, row in enumerate(rows if rows and all(isinstance(row, list | tuple) for row in rows) else ()):
        if len(row) != len(rows[0]):
            raise ReductaError(f"Row {at} has {counted(len(row), 'cell')}, but row 0 has {len(rows[0]):,}.")
    return np.array(rows, dtype=object)


def _numeric_matrix(matrix: NDArray[Any]) -> NDArray[Any]:
    if type(matrix) is not np.ndarray:
        matrix = np.ma.filled(matrix.astype(np.float64), np.nan) if np.ma.is_masked(matrix) else matrix
        matrix = np.asarray(matrix)
    if matrix.dtype.kind == "f" and matrix.itemsize not in (4, 8):
        return matrix.astype(np.float64)
    return matrix if matrix.dtype.isnative else matrix.astype(matrix.dtype.newbyteorder("="))


def _frame(data: Any) -> tuple[pl.DataFrame, list[Notice]]:
    pandas = sys.modules.get("pandas")
    data = data.collect() if isinstance(data, pl.LazyFrame) else data
    if isinstance(data, pl.DataFrame):
        if pl.Object not in set(map(type, data.dtypes)):
            return data, []
        return _from_columns(data.columns, data.get_columns())
    if pandas and isinstance(data, pandas.DataFrame):
        dtypes = set(data.dtypes)
        if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "iufb":
            return _from_columns(data.columns, list(data.to_numpy().T))
        return _from_columns(data.columns, [cells for _, cells in data.items()])
    if isinstance(data, np.ndarray):
        if data.dtype.names:
            return _from_columns(data.dtype.names, [data[name] for name in data.dtype.names])
        return _from_columns([""] * data.shape[1], list(data.T))
    if isinstance(data, list | tuple):
        data = {name: [row.get(name) for row in data] for name in {name: None for row in data for name in row}}
    if isinstance(data, Mapping):
        return _from_columns(list(data), list(data.values()))
    if hasattr(data, "column_names") and hasattr(data, "columns"):  # Arrow, whose names may repeat
        return _from_columns(data.column_names, list(map(_from_arrow, data.column_names, data.columns)))
    if hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", (0, 0))) == 2:
        return pl.DataFrame(data), []
    raise ReductaError(f"Expected a pandas, Polars or Arrow frame or a 2-D array, not {type(data).__name__}.")


def _from_columns(labels: Sequence[Any], columns: Sequence[Any]) -> tuple[pl.DataFrame, list[Notice]]:
    names, notices = unique_names(
        ["_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label) for label in labels]
    )
    series = [_series(name, cells) for name, cells in zip(names, columns, strict=True)]
    for cells in series:
        if len(cells) != len(series[0]):
            raise ReductaError(
                f"Column {cells.name!r} has {len(cells):,} rows, but {names[0]!r} has {len(series[0]):,}."
            )
    return pl.DataFrame(series), notices


def _series(name: str, cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return _from_objects(name, cells.to_list()) if cells.dtype == pl.Object else cells.alias(name)
    if hasattr(cells, "iloc"):
        return _from_pandas(name, cells)
    if not isinstance(cells, np.ndarray):
        if isinstance(cells, str) or not hasattr(cells, "__iter__"):
            raise ReductaError(f"Column {name!r} must be a sequence of values, not {type(cells).__name__}.")
        return _from_objects(name, list(cells))
    if cells.dtype.kind in "iufb" and type(cells) is np.ndarray:
        return pl.Series(name, np.ascontiguousarray(_numeric_matrix(cells)))
    if cells.dtype.kind in "mM" and type(cells) is np.ndarray:
        return pl.Series(name, cells.astype(f"{cells.dtype.kind}8[{'ns' if 'ns' in cells.dtype.name else 'us'}]"))
    return _from_objects(name, cells.tolist())


def _from_arrow(name: str, cells: Any) -> pl.Series:
    kind = str(cells.type)
    if re.search(r"tz=[-+]", kind):  # Polars knows time zones only by name
        return pl.Series(name, cells.cast(f"timestamp[{cells.type.unit}]")).dt.replace_time_zone("UTC")
    if kind.startswith(("decimal256", "run_end", "month_day_nano", "sparse_union", "dense_union")):  # nor these types
        return _from_objects(name, cells.to_pylist())
    return pl.Series(name, cells)


def _from_pandas(name: str, cells: Any) -> pl.Series:
    """Without Polars' own conversion, which needs pyarrow for most types."""
    dtype = cells.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _series(name, cells.to_numpy())
    require_polars_threads()
    if dtype.name == "category":
        values = _from_pandas(name, dtype.categories.to_series())
        if dtype.categories.dtype.name.startswith("interval"):  # the labels that pandas.cut makes
            values = pl.Series(name, [f"({label.left}, {label.right}]" for label in dtype.categories], pl.String)
        if values.dtype.is_numeric() and len(values) > _MOST_PLAIN_CATEGORIES and not dtype.ordered:
            values = values.cast(pl.String)
        if values.dtype == pl.String:
            values = values.cast(pl.Enum(values.unique(maintain_order=True).drop_nulls()))
        codes = cells.array.codes
        return values.gather(pl.Series(codes).cast(pl.UInt32, strict=False))  # a missing value's -1 becomes null
    if getattr(dtype, "tz", None):
        zone = str(dtype.tz) if "/" in str(dtype.tz) and "(" not in str(dtype.tz) else "UTC"  # Polars knows only names
        return _series(name, cells.dt.tz_convert(None).to_numpy()).dt.convert_time_zone(zone)
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(name, cells.array.__arrow_array__())
    if dtype.kind in "iufb" and hasattr(dtype, "numpy_dtype"):
        filled = _series(name, cells.to_numpy(dtype.numpy_dtype, na_value=0))
        return filled.scatter(np.flatnonzero(cells.isna()), None)
    if dtype.name.startswith("interval") and dtype.closed == "both":
        return _from_objects(name, [None if cell != cell else [float(cell.left), float(cell.right)] for cell in cells])
    return _from_objects(name, cells.astype(object).to_numpy(na_value=None).tolist())


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    """Values of one kind keep it. Mixed ones become text, which is then typed as a file's cells are."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(name, cells, pl.String)
    cells = [_plain(cell) for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    if complex in kinds:
        raise ReductaError(f"Column {name!r} holds complex numbers. Split it into real columns, or remove it.")
    if kinds == {int, float}:
        return pl.Series(name, cells, pl.Float64, strict=False)
    if kinds <= {list, tuple} and all(isinstance(end, int | float) for cell in cells if cell for end in cell):
        return pl.Series(name, [cell and list(map(float, cell)) for cell in cells], pl.List(pl.Float64))
    if len(kinds) == 1 and not kinds & {list, tuple, dict, set}:
        try:
            series = pl.Series(name, cells)
            if series.dtype not in (pl.Object, pl.Int128):
                return series
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.generic | np.ndarray) and cell.dtype.kind not in "mM":
        cell = cell.tolist()
    if type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell):
        return None
    return int(cell) if isinstance(cell, Integral) and not isinstance(cell, bool | np.timedelta64) else cell
