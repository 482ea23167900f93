"""Find and number the decision."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from reducta.encoding.columns import Column
from reducta.encoding.nominal import Cells, Numbered, number_values
from reducta.errors import ReductaError, unknown_name
from reducta.io import Source, as_source
from reducta.options import TableOptions

_MOST_FRACTIONAL_CLASSES = 10
_MOST_SPARSE_CLASSES = 50


def is_column(decision: Any) -> bool:
    """Whether `decision` is a column's name or position, rather than values or nothing."""
    return isinstance(decision, str | Integral) and not isinstance(decision, bool)


def decision_position(names: list[str], decision: Any) -> int | None:
    """The position of the column that `decision` names; None if it is an array, or there is none."""
    if not is_column(decision):
        return None
    if isinstance(decision, str):
        if decision in names:
            return names.index(decision)
        if not decision.removeprefix("-").isdecimal():
            raise unknown_name("column", decision, names)
    if not -len(names) <= int(decision) < len(names):
        raise ReductaError(f"decision={decision} is outside the table's {len(names)} columns, which count from 0.")
    return int(decision) % len(names)


def read_decision(source: Source, decision: Any, options: TableOptions) -> tuple[Column, Numbered]:
    position = decision_position(source.names, decision)
    if position is None:
        name, cells = _outside_decision(source, decision, options)
    else:
        name = source.names[position]
        cells = (
            source.cells.to_series(position) if isinstance(source.cells, pl.DataFrame) else source.cells[:, position]
        )
    numbered = number_values(name, cells)
    column = Column(name, "decision", numbered.values, gaps=numbered.gaps)
    check_decision(column, len(source), options)
    return column, numbered


def _outside_decision(source: Source, decision: Any, options: TableOptions) -> tuple[str, Cells]:
    array = np.asarray(decision, dtype=object if isinstance(decision, list | tuple) else None)
    if array.shape not in ((len(source),), (len(source), 1)):
        given = f"an array of shape {array.shape}" if array.ndim else repr(decision)
        raise ReductaError(
            f"decision must be a column, None, or one value for each of the {len(source):,} rows, not {given}."
        )
    name = str(getattr(decision, "name", None) or "decision")
    while name in source.names:
        name += "_"
    outside = as_source(array.reshape(-1, 1) if array.dtype.kind in "biuf" else {name: array.reshape(-1)})
    outside.refuse_doubts(options.accepts)
    cells = outside.cells
    return name, cells.to_series() if isinstance(cells, pl.DataFrame) else cells[:, 0]


def check_decision(column: Column, rows: int, options: TableOptions) -> None:
    """Refuse a decision that is empty, or is a measurement rather than a set of classes."""
    classes, filled = len(column.values), rows - column.gaps
    if classes == 0:
        raise ReductaError(f"The decision {column.name!r} is empty in every row. Name another column as the decision.")
    if options.is_nominal(column.name) or isinstance(column.values[0], str | bool):
        return
    if isinstance(column.values[0], int):
        continuous = classes > _MOST_SPARSE_CLASSES and classes > filled / 4
    else:
        continuous = classes > _MOST_FRACTIONAL_CLASSES or (classes == filled and classes > 3)
    if continuous:
        raise ReductaError(
            f"The decision {column.name!r} looks continuous: {classes:,} different values in {filled:,} rows. "
            "Name another decision, cut this one into classes, or list it under nominal to keep every value as a class."
        )
