"""Which rows are held out together."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from reducta.errors import ReductaError, require_choice
from reducta.options import require_count
from reducta.table.timing import periods_of
from reducta.validation.scores import Rows
from reducta.validation.subject import Subject

Fold = tuple[Rows, Rows]
"""The rows to learn from and the rows held out, as positions in the user's table."""

_UNITS = {"shuffled": "rows", "time": "times", "group": "groups"}
# scikit-learn stratifies groups one at a time in Python. Past this many, chance balances the classes well enough.
_MOST_STRATIFIED_GROUPS = 1000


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
            require_choice("split", self.split, _UNITS)

    def kind(self, subject: Subject) -> str:
        if not isinstance(self.cv, Integral):
            return "given"
        implied = "group" if subject.groups is not None else "time" if subject.times is not None else "shuffled"
        return self.split or implied

    def folds(self, subject: Subject) -> list[Fold]:
        if subject.table.decision is None:
            raise ReductaError("Cross-validation predicts a decision, and this table has none. Name one.")
        kind = self.kind(subject)
        if kind == "given":
            return _given(self.cv, subject)
        if kind == "group" and subject.groups is None:
            raise ReductaError("Folds by group need the groups, two at least. Name a column that has them as group.")
        rows = _sorted_by_cells(subject) if kind == "shuffled" else subject.rows
        units = {"time": subject.times, "group": subject.groups}.get(kind)
        units = rows if units is None else units[rows]
        if (count := len(np.unique(units))) < 2:
            raise ReductaError(f"Cross-validation needs at least two {_UNITS[kind]}, and there is one.")
        if kind == "time":
            periods = periods_of(units, self.cv + 1)
            return [(rows[periods < one], rows[periods == one]) for one in range(1, periods.max() + 1)]
        labels = None if subject.classes is None else subject.truth[rows]
        pairs = self._shuffled(len(rows), labels, units if kind == "group" else None, count)
        return [(np.sort(rows[train]), np.sort(rows[test])) for train, test in pairs if len(train) and len(test)]

    def _shuffled(self, rows: int, labels: Rows | None, groups: Rows | None, units: int) -> list[Fold]:
        from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

        count = min(self.cv, units)
        stratify = labels is not None and np.bincount(labels).max() >= count
        if groups is None:
            splitter = StratifiedKFold if stratify else KFold
        else:
            splitter = StratifiedGroupKFold if stratify and count < units <= _MOST_STRATIFIED_GROUPS else GroupKFold
        with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds; a caution names those
            return list(
                splitter(count, shuffle=True, random_state=self.seed % 2**32).split(np.empty(rows), labels, groups)
            )


def _sorted_by_cells(subject: Subject) -> Rows:
    """So that the order of the rows in the file does not move the folds."""
    frame, rows = subject.table.source.frame, subject.rows
    cells = [frame[name] for column in subject.table.conditions for name in column.sources]
    keys = [pl.Series(subject.truth), *cells, pl.Series(subject.weights)]
    named = pl.DataFrame([key.alias(str(at)) for at, key in enumerate(keys)])[rows]
    return rows[named.select(pl.arg_sort_by(named.columns)).to_series().to_numpy()]


def _given(cv: Any, subject: Subject) -> list[Fold]:
    """A splitter sees the user's rows, in time order if their time column was named."""
    rows = np.arange(len(subject.truth))
    try:
        if hasattr(cv, "split"):
            if subject.times is not None and not subject.time_is_guessed:
                rows = np.argsort(subject.times, kind="stable")
            groups = None if subject.groups is None else subject.groups[rows]
            cv = cv.split(rows[:, None], subject.truth[rows], groups)
        pairs = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in cv]
    except (ValueError, TypeError, IndexError) as error:
        raise ReductaError(f"cv cannot split these {len(rows):,} rows: {error}") from error
    counts = subject.weights > 0
    folds = [(train[counts[train]], test[counts[test]]) for train, test in pairs if counts[test].any()]
    if not folds or any(len(train) == 0 or np.isin(test, train).any() for train, test in folds):
        raise ReductaError("cv must give folds that each have rows to learn from, and hold out other rows.")
    return folds
