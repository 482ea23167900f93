"""A table's distinct rows, coded for rule induction, in an order that does not depend on the table's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.granules import granules_of
from reducta.rules.masks import Codes, Counts, Flags, Floats, Masks
from reducta.rules.scales import Scale, coded_variables
from reducta.runtime.jit import kernel
from reducta.table import Table
from reducta.table.timing import RowContext

FOLDS = 10
_ENOUGH_TO_CUT_FOR = 25


def is_rare(sizes: Counts | Floats) -> Flags:
    """The classes that have under a quarter of an even share."""
    return sizes < sizes.mean() / 4


@dataclass(frozen=True, eq=False)
class Examples:
    scales: tuple[Scale, ...]
    codes: Codes
    labels: Counts
    """All 0 for a number."""
    regions: Counts
    """The label, plus `classes` for a row that a radius or an interval relation puts in the boundary region."""
    rows: Counts
    """How many of the table's rows each example stands for."""
    weights: Floats
    """Their weight together, scaled so that the table's rows weigh 1 on average."""
    classes: int
    tolerate: bool
    exact: bool
    """Whether the rules must describe every row."""
    targets: Floats | None
    folds: Counts | None
    """Where rows of one period or group are not independent, and must be held out together."""

    @classmethod
    def of(cls, table: Table, attributes: Sequence[str], context: RowContext, *, exact: bool) -> Self:
        encoded, indices = table.encoded, table.indices(attributes)
        classes = 1 if encoded.labels is None else encoded.classes
        regions = np.zeros(len(table), np.int64) if encoded.labels is None else encoded.labels.astype(np.int64)
        folds = _folds(table, regions, context)
        # MDL's cuts are too few where a class is rare. They also show where a held-out period or group begins and ends.
        sizes = np.bincount(regions)
        has_rare_class = bool((is_rare(sizes) & (sizes >= _ENOUGH_TO_CUT_FOR)).any())
        finer = encoded.labels is None or (
            not exact and (has_rare_class or table.weights is not None or folds is not None)
        )
        coded = [pair for index in indices for pair in coded_variables(table, index, finer)]
        codes = np.empty((len(coded), len(table)), np.uint16)
        for row, (_, cells) in zip(codes, coded, strict=True):
            row[:] = cells
        if encoded.labels is not None and any(index in encoded.measured for index in indices):
            regions += classes * granules_of(encoded).refine(indices).boundary()
        keys = regions
        for facts in (table.targets, table.weights, folds):
            if facts is not None:
                values, ranks = np.unique(facts, return_inverse=True)
                keys = keys * len(values) + ranks
        firsts, rows = _distinct(codes, keys)
        weights = rows * (1.0 if table.weights is None else table.weights[firsts] / table.weights.max())
        return cls(
            tuple(scale for scale, _ in coded),
            codes.take(firsts, axis=1),
            regions[firsts] % classes,
            regions[firsts],
            rows,
            weights * (len(table) / weights.sum()),
            classes,
            encoded.tolerate,
            exact,
            None if table.targets is None else table.targets[firsts],
            None if folds is None else folds[firsts],
        )

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.weights != self.rows).any())

    def unweighted(self) -> Self:
        return replace(self, weights=self.rows.astype(np.float64)) if self.is_weighted else self

    @cached_property
    def sizes(self) -> Floats:
        """The weight of each class."""
        return np.bincount(self.labels, self.weights, self.classes).astype(np.float64)

    @cached_property
    def units(self) -> Floats:
        """For each class, the weight that is as much evidence as one row: of its own, and of the others (Kish's)."""
        if not self.is_weighted:
            return np.ones((self.classes, 2))
        squares = np.bincount(self.labels, self.weights**2 / self.rows, self.classes)
        above, below = (np.stack((own, own.sum() - own), axis=1) for own in (squares, self.sizes))
        return np.divide(above, below, out=np.ones_like(above), where=(above > 0) & (below > 0))

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation of a numeric decision; 1 for the latter if it is constant."""
        assert self.targets is not None
        mean = float(np.average(self.targets, weights=self.weights))
        reach = float(abs(self.targets - mean).max()) if np.ptp(self.targets) else 0.0
        variance = np.average(((self.targets - mean) / (reach or 1)) ** 2, weights=self.weights)
        return mean, reach * float(variance) ** 0.5 or 1.0

    @property
    def scores(self) -> Floats:
        """A numeric decision in standard deviations from its mean."""
        assert self.targets is not None
        return (self.targets - self.moments[0]) / self.moments[1]

    @cached_property
    def starts(self) -> Counts:
        """Where each variable's codes begin among those of all variables, and where the last one's end."""
        return np.cumsum([0, *(scale.levels + 1 for scale in self.scales)])

    def span(self, variable: int) -> slice:
        return slice(self.starts[variable], self.starts[variable + 1])

    def masks(self, accepts: Flags, *, possibly: bool = False) -> Masks:
        """With `possibly`, a tolerated missing value meets every condition, as the value that it hides might."""
        if possibly:
            accepts = accepts.copy()
            accepts[:, self.starts[1:] - 1] = True
        return Masks.of(accepts, self.starts)

    def tested(self, accepts: Flags) -> Flags:
        """For each rule and variable, whether the rule has a condition on it."""
        return ~np.logical_and.reduceat(accepts, self.starts[:-1], axis=1)


def _folds(table: Table, labels: Counts, context: RowContext) -> Counts | None:
    """Whole groups; else periods, cut class by class so that a state which occurs once is not held out whole."""
    if context.groups is None and context.times is None:
        return None
    positions = table.used_positions
    if context.groups is not None and np.ptp(context.groups[positions]):
        return context.groups[positions] % FOLDS
    if context.times is None:
        return None
    periods = ((pl.col("time").rank("min").cast(pl.Int64) - 1) * FOLDS // pl.len()).over("label")
    folds = pl.DataFrame({"time": context.times[positions], "label": labels}).select(periods).to_series().to_numpy()
    return folds if folds.any() else None


def _distinct(codes: Codes, keys: Counts) -> tuple[Counts, Counts]:
    """One row of each kind, in the order of their hashes, and how often each occurs."""
    rows, size = len(keys), 2 << len(keys).bit_length()
    hashes, counts = (keys + 1).view(np.uint64), np.zeros(rows, np.int64)
    _count_copies(codes, keys, np.zeros(size, np.uint32), hashes, counts)
    firsts = np.flatnonzero(counts)
    firsts = firsts[np.argsort(hashes[firsts])]
    return firsts, counts[firsts]


@kernel
def _count_copies(
    codes: Codes, keys: Counts, slots: NDArray[np.uint32], hashes: NDArray[np.uint64], counts: Counts
) -> None:
    """Count each row at its first occurrence. A slot holds that row plus one."""
    for variable in range(len(codes)):
        for row in range(len(keys)):
            mixed = (hashes[row] * np.uint64(65537) + codes[variable, row]) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    last = np.uint64(len(slots) - 1)
    for row in range(len(keys)):
        slot = hashes[row] & last
        while slots[slot]:
            other = slots[slot] - 1
            same = hashes[other] == hashes[row] and keys[other] == keys[row]
            for variable in range(len(codes) if same else 0):
                same &= codes[variable, other] == codes[variable, row]
            if same:
                break
            slot = (slot + np.uint64(1)) & last
        if not slots[slot]:
            slots[slot] = row + 1
        counts[slots[slot] - 1] += 1
