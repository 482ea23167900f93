"""Which rows are held out together."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.blocks import Blocks
from reducta.blocks.clock import read_times
from reducta.errors import ReductaError, require_choice, unknown_name
from reducta.options import as_names, require_count
from reducta.table import Table
from reducta.validation.settings import table_arguments

Rows = NDArray[np.intp]
Fold = tuple[Rows, Rows]
"""The rows to learn from and the rows held out, as positions in the user's table."""

SPLITS = ("shuffled", "time", "group")
_TIME_NAME = re.compile("(?<![a-z])(time|date|epoch)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Subject:
    """A table with what is known of its rows' groups and times, each as a rank for every row of its source."""

    table: Table
    groups: Rows | None = None
    times: Rows | None = None
    bookkeeping: tuple[str, ...] = ()
    """The columns that those came from, which no fold may use as attributes."""
    time_is_guessed: bool = False

    @classmethod
    def of(cls, table: Table, time: str | None, group: Any, time_format: str | None = None) -> "Subject":
        by_name = group is None or isinstance(group, str) or not hasattr(group, "shape")
        names = as_names("group", group) if by_name else ()
        bookkeeping = (*names, *as_names("time", time))
        for name in bookkeeping:
            if name not in table.source.names:
                raise unknown_name("column", name, table.source.names)
            if table.decision and name == table.decision.name:
                raise ReductaError(f"Column {name!r} is the decision, so it cannot be the time or a group.")
        groups = _ranks(table.source.frame[list(names)]) if names else None
        if not by_name:
            if np.shape(group) != (len(table.source),):
                raise ReductaError(
                    f"group must name columns, or hold one value for each of {len(table.source):,} rows."
                )
            groups = _ranks(pl.Series(np.asarray(group).tolist(), strict=False).to_frame())
        if time is None:
            return cls(table, groups, _evident_times(table, time_format), bookkeeping, time_is_guessed=True)
        times = read_times(table.source.frame[time], time_format)
        if times.has_nulls():
            place = table.source.place(times.is_null().arg_true()[0])
            raise ReductaError(f"The time column {time!r} has a gap at {place}. Fill it, or remove the row.")
        return cls(table, groups, _ranks(times.to_frame()), bookkeeping)

    @classmethod
    def of_blocks(cls, table: Table, blocks: Blocks) -> "Subject":
        starts = blocks.index[["start" if "start" in blocks.index else "first_row"]]
        return cls(table, _ranks(blocks.groups) if blocks.groups.width else None, _ranks(starts))

    def without_bookkeeping(self) -> Table:
        """The table of all rows, with the attributes that the folds have. Its decision must be a column."""
        table = self.table
        if table.decision is None or not self.bookkeeping:
            return table
        ignore = (*table.options.ignore, *self.bookkeeping)
        options = replace(table.options, ignore=ignore, include=tuple(self.columns))
        return Table(table.source, table.decision.name, **table_arguments(options))

    @cached_property
    def rows(self) -> Rows:
        """Those that have a decision."""
        return self.table.positions(np.arange(len(self.table)))

    @cached_property
    def labels(self) -> Rows:
        """For every row of the source; -1 where there is no decision."""
        labels = np.full(len(self.table.source), -1)
        labels[self.rows] = self.table.encoded.labels
        return labels

    @cached_property
    def columns(self) -> list[str]:
        """The source's columns that a fold may use."""
        names = (name for column in self.table.conditions for name in column.sources)
        return [name for name in names if name not in self.bookkeeping]


def timestamps_of(table: Table) -> list[str]:
    """The columns that were left out as times. Only its name tells a number of seconds from a serial number."""
    return [column.name for column in table.columns if column.is_timestamp]


def _evident_times(table: Table, time_format: str | None) -> Rows | None:
    """From the only column of timestamps, so that a log is not shuffled unasked."""
    if len(stamps := timestamps_of(table)) == 1:
        with suppress(ReductaError):
            times = read_times(table.source.frame[stamps[0]], time_format)
            if not times.has_nulls() and times.n_unique() > 1:
                return _ranks(times.to_frame())
    return None


def _ranks(frame: pl.DataFrame) -> Rows:
    cells = frame.to_series() if frame.width == 1 else frame.to_struct()
    return cells.rank("dense").fill_null(0).to_numpy().astype(np.intp)


@dataclass(frozen=True)
class Folding:
    cv: Any = 10
    split: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_count("seed", self.seed)
        if isinstance(self.cv, str) or not (hasattr(self.cv, "split") or isinstance(self.cv, Iterable)):
            require_count("cv", self.cv, least=2)
        elif self.split is not None:
            raise ReductaError("Give split with a number of folds, or give a splitter as cv, not both.")
        elif isinstance(self.cv, Iterator):
            object.__setattr__(self, "cv", list(self.cv))
        if self.split is not None:
            require_choice("split", self.split, SPLITS)

    def kind(self, subject: Subject) -> str:
        if not isinstance(self.cv, Integral):
            return "given"
        implied = "group" if subject.groups is not None else "time" if subject.times is not None else "shuffled"
        return self.split or implied

    def folds(self, subject: Subject) -> list[Fold]:
        kind, rows = self.kind(subject), subject.rows
        if kind == "given":
            return _given(self.cv, subject)
        labels, rng = subject.labels[rows], np.random.default_rng(self.seed)
        if kind == "time":
            parts = _periods(rows if subject.times is None else subject.times[rows], self.cv + 1)
        elif kind == "shuffled":
            parts = _dealt(labels, rng.permutation(len(rows))[_places(subject)], self.cv)
        elif subject.groups is None:
            raise ReductaError("Folds by group need the groups. Name their column as group.")
        else:
            _, groups, sizes = np.unique(subject.groups[rows], return_inverse=True, return_counts=True)
            commonest = _commonest(groups, labels)
            parts = _dealt(commonest, rng.random(len(sizes)) - sizes, self.cv)[groups]
        if parts.max() == 0:
            unit = {"time": "times", "shuffled": "rows", "group": "groups"}[kind]
            raise ReductaError(f"Cross-validation needs at least two {unit}, and there is one.")
        if kind == "time":
            return [(rows[parts < part], rows[parts == part]) for part in range(1, parts.max() + 1)]
        return [(rows[parts != part], rows[parts == part]) for part in range(parts.max() + 1)]


def _places(subject: Subject) -> Rows:
    """Each row's place among the rows sorted by their cells, so that the order in the file does not move the folds."""
    cells = subject.table.source.frame[subject.columns][subject.rows] if subject.columns else pl.DataFrame()
    keys = [column.alias(str(at)) for at, column in enumerate([pl.Series(subject.labels[subject.rows]), *cells])]
    order = pl.DataFrame(keys).select(pl.arg_sort_by(key.name for key in keys)).to_series().to_numpy()
    return np.argsort(order)


def _dealt(labels: Rows, keys: NDArray[Any], count: int) -> Rows:
    """Deal out class by class, in the order of `keys`, so that every fold gets its share of each class."""
    return np.argsort(np.lexsort((keys, labels))) % count


def _commonest(groups: Rows, labels: Rows) -> Rows:
    pairs, counts = np.unique(groups * (labels.max() + 1) + labels, return_counts=True)
    owners, classes = np.divmod(pairs[np.argsort(-counts, kind="stable")], labels.max() + 1)
    return classes[np.unique(owners, return_index=True)[1]]


def _periods(times: Rows, count: int) -> Rows:
    """Consecutive periods of about equal size. Rows of the same time share a period."""
    earlier = np.searchsorted(np.sort(times), times)
    return np.unique(earlier * count // len(times), return_inverse=True)[1]


def _given(cv: Any, subject: Subject) -> list[Fold]:
    """A splitter sees the user's rows, in time order if their time column was named."""
    rows = np.arange(len(subject.labels))
    try:
        if hasattr(cv, "split"):
            if subject.times is not None and not subject.time_is_guessed:
                rows = np.argsort(subject.times, kind="stable")
            groups = None if subject.groups is None else subject.groups[rows]
            cv = cv.split(rows[:, None], subject.labels[rows], groups)
        pairs = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in cv]
    except (ValueError, TypeError, IndexError) as error:
        raise ReductaError(f"cv cannot split these {len(rows):,} rows: {error}") from error
    folds = [(train[subject.labels[train] >= 0], test[subject.labels[test] >= 0]) for train, test in pairs]
    return _checked([(train, test) for train, test in folds if len(test)])


def _checked(folds: Sequence[Fold]) -> list[Fold]:
    if not folds or any(len(train) == 0 or np.isin(test, train).any() for train, test in folds):
        raise ReductaError("cv must give folds that each have rows to learn from, and hold out other rows.")
    return list(folds)
