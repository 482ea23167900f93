"""When each row was taken, and of which machine, site or person. Rows that share those are near copies."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.blocks.clock import read_times
from reducta.errors import ReductaError, unknown_name
from reducta.options import as_names
from reducta.table.table import Table

Ranks = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class RowContext:
    """Times and groups as dense ranks, one for each row of the table's source, also those with no decision."""

    times: Ranks | None = None
    groups: Ranks | None = None
    columns: tuple[str, ...] = ()
    """The columns that were named as the time or a group. They must not serve as attributes."""
    guessed_time: str | None = None
    """The table's only column of timestamps, where it is the time because none was named."""

    @classmethod
    def of(cls, table: Table, time: Any = None, group: Any = None, time_format: str | None = None) -> "RowContext":
        """`time` is a column or an array; `group` is columns or an array."""
        source = table.source
        time_names, group_names = (() if _is_array(one) else as_names("time and group", one) for one in (time, group))
        for name in (*time_names, *group_names):
            if name not in source.names:
                raise unknown_name("column", name, source.names)
            if table.decision and name in table.decision.sources:
                raise ReductaError(f"Column {name!r} is the decision, so it cannot be the time or a group.")
        if len(time_names) > 1:
            raise ReductaError(f"time must name one column, not {len(time_names)}.")
        groups = ranks(source.frame[list(group_names)]) if group_names else None
        if _is_array(group):
            groups = ranks(_one_for_each_row(table, "group", group).to_frame())
        if time is None:
            guessed, evident = _evident_times(table, time_format)
            return cls(evident, groups, group_names, guessed)
        cells = source.frame[time_names[0]] if time_names else _one_for_each_row(table, "time", time)
        times = read_times(cells, time_format)
        if times.has_nulls():
            place = source.place(times.is_null().arg_true()[0])
            raise ReductaError(f"The time column {cells.name!r} is missing at {place}. Fill it, or remove the row.")
        return cls(ranks(times.to_frame()), groups, (*group_names, *time_names))

    def attributes_of(self, table: Table) -> list[int]:
        """The places of the table's attributes that are neither the time nor a group."""
        return [at for at, column in enumerate(table.conditions) if {*column.sources}.isdisjoint(self.columns)]


def ranks(frame: pl.DataFrame) -> Ranks:
    cells = frame.to_series() if frame.width == 1 else frame.to_struct()
    return cells.rank("dense").fill_null(0).to_numpy().astype(np.intp)


def periods_of(times: Ranks, count: int) -> Ranks:
    """Up to `count` consecutive periods of about equal size, and two at least. Rows of one time share a period."""
    earlier = np.searchsorted(np.sort(times), times)
    periods = np.unique(earlier * count // len(times), return_inverse=True)[1]
    return periods if periods.any() else (times == times.max()).astype(np.intp)


def _is_array(given: Any) -> bool:
    return hasattr(given, "shape") and not isinstance(given, str)


def _one_for_each_row(table: Table, parameter: str, values: Any) -> pl.Series:
    if np.shape(values) != (len(table.source),):
        raise ReductaError(f"{parameter} must name columns, or hold one value for each of {len(table.source):,} rows.")
    array = np.asarray(values)
    return pl.Series(parameter, array.tolist() if array.dtype == object else array, strict=False, nan_to_null=True)


def _evident_times(table: Table, time_format: str | None) -> tuple[str | None, Ranks | None]:
    """From the only column of timestamps, so that a log is not shuffled unasked."""
    if len(stamps := [column.name for column in table.columns if column.is_timestamp]) == 1:
        with suppress(ReductaError):
            times = read_times(table.source.frame[stamps[0]], time_format)
            if not times.has_nulls() and times.n_unique() > 1:
                return stamps[0], ranks(times.to_frame())
    return None, None
