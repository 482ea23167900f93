"""The rows that are judged: all of them or a sample, in an order that their cells decide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.notices import Notice
from reducta.selection.cells import Cells, Indices, Keys, has_repeats, mix
from reducta.selection.grading import Floats, Graded, grade
from reducta.selection.voting import Voters
from reducta.table import Table
from reducta.table.timing import RowContext, periods_of

MOST_ROWS = 8192
GATHERED_ROWS = 200_000
"""How many to fetch from a table that is elsewhere: enough to hold a rare class's share of a sample."""
INDEPENDENT = 1.5  # a design effect up to which rows count as independent
_FEW_ROWS = 100
_MOST_CLASSES = 256
_MOST_DEVIATIONS = 5.0
_PERIODS = (8, 24, 72)
_CLUSTERS = 24


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows of a table, sorted by class, with their graded attributes. Their weights undo the sampling."""

    rows: Indices
    """Among the table's rows in use."""
    graded: Graded
    owners: Indices
    """The attribute of each graded coordinate."""
    is_nominal: NDArray[np.bool_]
    voters: Voters
    is_number: bool
    shuffled: Indices
    """The sample's rows in an order as good as random."""
    groups: Floats
    """Rows that are equal in any of these lines do not vote for each other."""
    clusters: Indices | None
    """Sets of rows whose errors may move together, if there are times, groups or copies."""
    periods: int
    """Into how many the time was cut; 0 if there is none."""
    times: Indices | None
    """Each row's rank in time."""

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(
        cls,
        table: Table,
        attributes: Sequence[int] | None = None,
        context: RowContext | None = None,
        most_rows: int = MOST_ROWS,
    ) -> "Sample":
        """Of these attributes, by default all. The table must have a decision, and its cells in this process."""
        cells = Cells(table, range(len(table.attributes)) if attributes is None else attributes)
        times, groups = _times_and_groups(table, context or RowContext())
        labels, targets = _labels(table), table.targets
        extras = [line for line in (labels, targets, table.weights, times, groups) if line is not None]
        rows, weights, keys = _draw(cells.keys(extras), labels, table.weights, most_rows)
        graded = grade(cells.matrix(rows), cells.is_nominal)
        graded.values[cells.is_interval] *= np.float32(0.5**0.5)  # two ends weigh as much as one number

        values = np.ones(len(rows)) if targets is None else _standardised(targets[rows], weights)
        voters = _voters(labels[rows], values, weights)

        lines, clusters, periods = [], None, 0
        if times is not None:
            periods, line = _periods(times[rows], voters.labels)
            lines, clusters = [line], periods_of(times[rows], max(_CLUSTERS, periods))
        if groups is not None:
            clusters = np.unique(groups[rows], return_inverse=True)[1]
            lines.append(clusters)
        if not lines:
            lines = [_twins(graded)]
            clusters = lines[0] if lines[0].max() + 1 < 0.9 * len(rows) else None
        barred = np.array(lines, np.float32)
        shuffled = np.argsort(keys)
        return cls(
            rows,
            graded,
            cells.owners,
            cells.is_nominal,
            voters,
            targets is not None,
            shuffled,
            barred,
            clusters,
            periods,
            None if times is None else times[rows],
        )

    def take(self, rows: Indices, lines: Indices) -> "Sample":
        """Some of its rows, which ascend, and of its coordinates. They keep their grades."""
        labels, values, weights = (part[rows] for part in self.voters[:3])
        grades, bins, sizes, distinct = self.graded
        return replace(
            self,
            rows=self.rows[rows],
            graded=Graded(grades[lines].take(rows, 1), bins[lines].take(rows, 1), sizes[lines], distinct[lines]),
            owners=self.owners[lines],
            is_nominal=self.is_nominal[lines],
            voters=_voters(labels, values, weights / weights.mean()),
            shuffled=np.argsort(np.argsort(self.shuffled)[rows]),
            groups=self.groups.take(rows, 1),
            clusters=None if self.clusters is None else self.clusters[rows],
            times=None if self.times is None else self.times[rows],
        )

    def coordinates(self, attributes: Sequence[int]) -> Indices:
        """The graded lines of these attributes, in their order."""
        return np.array([line for one in attributes for line in np.flatnonzero(self.owners == one)], np.intp)

    def dependence(self, errors: NDArray[Any]) -> float:
        """Kish's design effect: how many rows are worth one independent row, for a sum of these columns of errors."""
        if self.clusters is None:
            return 1.0
        errors = errors - errors.mean(0)
        together = sum((np.bincount(self.clusters, column) ** 2).sum() for column in errors.T)
        return max(float(together / ((errors**2).sum() + 1e-30)), 1.0)


def few_rows(rows: int, design_effect: float) -> Iterator[Notice]:
    """A caution if the rows are few, or so dependent that they are worth few."""
    worth = round(rows / design_effect)
    if worth < _FEW_ROWS:
        count = f"are worth about {worth:,} independent ones" if worth < rows / 2 else f"are only {rows:,}"
        yield Notice("few rows", f"The rows {count}, so only a strong effect could be told from chance.")


def _voters(labels: NDArray[Any], values: NDArray[Any], weights: NDArray[Any]) -> Voters:
    """With only the classes that occur."""
    places = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    prior = np.bincount(places, weights * values) / len(places)
    return Voters(places, *(part.astype(np.float32) for part in (values, weights, prior)))


def _times_and_groups(table: Table, context: RowContext) -> tuple[Indices | None, Indices | None]:
    """For the rows in use. Named groups take the place of a time that was only guessed."""
    times = None if context.guessed_time and context.groups is not None else context.times
    found: list[Any] = []
    for ranks, noun in ((times, "time"), (context.groups, "group")):
        ranks = None if ranks is None else ranks[table.used_positions]
        if ranks is not None and ranks.min() == ranks.max():
            raise ReductaError(f"All rows have the same {noun}, so none can be judged by another. Leave out {noun}.")
        found.append(ranks)
    return found[0], found[1]


def _labels(table: Table) -> Indices:
    """Past `_MOST_CLASSES`, rare classes share a label, so that memory stays linear."""
    if table.encoded.labels is None:
        return np.zeros(len(table), np.intp)
    labels = table.encoded.labels.astype(np.intp)
    if table.encoded.classes <= _MOST_CLASSES:
        return labels
    commonness, half = np.argsort(np.argsort(-np.bincount(labels), kind="stable")), _MOST_CLASSES // 2
    return np.where(commonness < half, commonness, half + commonness % half)[labels]


def _draw(
    keys: Keys, labels: Indices, weights: NDArray[np.float64] | None, most: int
) -> tuple[Indices, NDArray[np.float64], Keys]:
    """The rows with the lowest keys in each class, their weights, which average 1, and their keys.

    A class gets rows in proportion to the root of its size, so that a rare one keeps enough.
    """
    if has_repeats(keys):  # equal rows are numbered, or all of them would be drawn or none
        order = np.argsort(keys)
        ordered, places = keys[order], np.arange(len(keys))
        firsts = np.maximum.accumulate(np.where(ordered != np.roll(ordered, 1), places, 0))
        keys[order] = mix(ordered, (places - firsts)[None])
    rows = np.arange(len(keys)) if weights is None else np.flatnonzero(weights > 0)
    sizes = np.bincount(labels if weights is None else labels[rows])
    quotas = _quotas(sizes, most)
    if len(rows) > most:
        # Only the rows that have a chance are sorted.
        limits = np.minimum((quotas + 8 * np.sqrt(quotas) + 8) / np.maximum(sizes, 1), 1) * 2.0**64
        rows = np.flatnonzero((keys <= limits[labels]) & (True if weights is None else weights > 0))
    rows = rows[np.lexsort((keys[rows], labels[rows]))]
    classes = labels[rows]
    rows = rows[np.arange(len(rows)) - np.searchsorted(classes, classes) < quotas[classes]]
    drawn = (sizes / np.maximum(quotas, 1))[labels[rows]] * (1 if weights is None else weights[rows])
    return rows, drawn / drawn.mean(), mix(keys[rows], np.zeros((1, len(rows))))


def _quotas(sizes: Indices, most: int) -> Indices:
    whole = np.zeros(len(sizes), bool)
    while not whole.all():
        shares = np.sqrt(sizes) * (most - sizes[whole].sum()) / max(np.sqrt(sizes[~whole]).sum(), 1)
        if not (shares >= sizes)[~whole].any():
            return np.where(whole, sizes, np.maximum(shares, 1)).astype(np.intp)
        whole |= shares >= sizes
    return sizes


def _standardised(numbers: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """With outliers drawn in, as otherwise a few rows would decide every squared error."""
    numbers = numbers / (np.abs(numbers).max() or 1)
    for last in (False, False, False, True):
        numbers = numbers - np.average(numbers, weights=weights)
        numbers = numbers / (np.sqrt(np.average(numbers**2, weights=weights)) or 1) * (np.ptp(numbers) > 0)
        numbers = numbers if last else np.clip(numbers, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    return numbers


def _periods(times: Indices, labels: NDArray[np.int32]) -> tuple[int, Indices]:
    """The fewest periods that leave nearly every row enough voters of its own class."""
    for count in _PERIODS:
        periods = periods_of(times, count)
        cells = periods * (labels.max() + 1) + labels
        if np.mean(np.bincount(cells)[cells] > 0.8 * np.bincount(labels)[labels]) < 0.1:
            return int(periods.max()) + 1, periods
    periods = periods_of(times, _PERIODS[0])
    return int(periods.max()) + 1, periods


def _twins(graded: Graded) -> Indices:
    """A number for each row. Copies share it where a column has so many values that they cannot be chance."""
    rows = graded.values.shape[1]
    finest = np.argsort(-graded.distinct, kind="stable")[:32]
    if len(finest) >= 4 and graded.distinct[finest[3]] >= 25:
        keys, numbers = np.unique(mix(np.zeros(rows, np.uint64), graded.values[finest]), return_inverse=True)
        if 2 * graded.distinct[finest[3]] >= len(keys):
            return numbers
    return np.arange(rows)
