"""MATLAB files: one matrix with the decision last, or a matrix of attributes and a vector of labels."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from reducta.errors import ReductaError, unknown_name
from reducta.io.findings import told
from reducta.io.limits import BYTES_PER_CELL, check_memory, check_shape
from reducta.io.memory import as_source
from reducta.io.stored import open_content
from reducta.notices import Notice
from reducta.phrasing import listed

_NOT_TABLES = ("struct", "object", "function", "opaque", "unknown")


def read_matlab(file: str, content: Path | bytes, variables: str | int | None) -> tuple[pl.DataFrame, Notice]:
    """The table, and a notice of what it was made from."""
    from scipy.io import loadmat, whosmat

    try:
        with open_content(content) as stream:
            shapes = {name: shape for name, shape, kind in whosmat(stream) if kind not in _NOT_TABLES}
            names = _chosen(file, shapes, variables)
            check_memory(file, 2 * BYTES_PER_CELL * sum(prod(map(int, shapes[name])) for name in names))
            loaded = loadmat(stream, variable_names=names)
    except ReductaError:
        raise
    except NotImplementedError:
        raise ReductaError(f"{file} is a MATLAB 7.3 file, which Reducta does not read. Save it with -v7.") from None
    except Exception as error:  # a damaged file fails in SciPy in many ways
        raise ReductaError(f"Cannot read {file} as a MATLAB file: {error}.") from error
    first, *others = (_as_array(file, name, loaded[name]) for name in names)
    if others and len(first) != others[0].size == first.shape[1]:
        first = first.T
    check_shape(file, *first.shape)
    frame = as_source(first).frame
    for name, other in zip(names[1:], others, strict=True):
        if len(first) not in (other.size, len(other)):
            raise ReductaError(f"In {file}, {name} does not have the {len(first):,} rows of {names[0]}.")
        more = as_source(other.reshape(len(first), -1)).frame
        frame = frame.hstack([cells.alias(name if more.width == 1 else f"{name}{at}") for at, cells in enumerate(more)])
    return frame, told("variables", f"Read {' and '.join(names)} from {file}.", tuple(names))


def _chosen(file: str, shapes: dict[str, tuple[int, ...]], variables: str | int | None) -> list[str]:
    if variables is not None:
        names = [name.strip() for name in str(variables).split(",")]
        for name in names:
            if name not in shapes or len(shapes[name]) > 2:
                raise unknown_name("matrix", name, [name for name, shape in shapes.items() if len(shape) <= 2])
        return names
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    if len(matrices) == 1:
        sides = shapes[matrices[0]]
        vectors = [name for name, shape in shapes.items() if name != matrices[0] and prod(shape) == max(shape)]
        for side in sides:
            if labels := [name for name in vectors if prod(shapes[name]) == side]:
                break
        if len(labels) < 2:
            return matrices + labels
    if not matrices:
        raise ReductaError(
            f"{file} holds no matrix. Save a table, struct or cell array as CSV, with writetable or writecell."
        )
    raise ReductaError(f"{file} holds {listed(shapes)}. Name the attributes and the labels, as in --variables X,Y.")


def _as_array(file: str, name: str, variable: Any) -> Any:
    array = variable.toarray() if hasattr(variable, "toarray") else variable
    if array.dtype == object:  # each cell of a cell array is an array again
        if any(np.size(cell) > 1 for cell in array.flat):
            raise ReductaError(
                f"In {file}, {name} is a cell array of arrays. Save one matrix, or one value in each cell."
            )
        array = np.frompyfunc(lambda cell: np.ravel(cell)[0] if np.size(cell) else None, 1, 1)(array)
    return array.reshape(len(array), -1)
