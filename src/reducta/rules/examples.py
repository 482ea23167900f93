"""A table's distinct rows, coded for rule induction, in an order that does not depend on the table's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.cuts import Cutter, bin_codes
from reducta.errors import ReductaError
from reducta.prediction.cells import numbers_of, spelling_matters
from reducta.relations import Bins
from reducta.rules.masks import MOST_CODES, Codes, Counts, Flags, Masks
from reducta.rules.rule import Condition, Variable, VariableKind
from reducta.runtime.jit import kernel
from reducta.table import Table

_THRESHOLDS = Bins(254, "quantile")  # for attributes that the table compares without bins
_LONGEST_LIST = 4


class Scale(NamedTuple):
    """What one variable's codes mean. Code `levels` is the gap."""

    variable: Variable
    values: tuple[Any, ...] = ()
    cuts: tuple[float, ...] = ()
    has_gaps: bool = False

    @property
    def levels(self) -> int:
        return len(self.values) if self.variable.has_values else len(self.cuts) + 1

    def condition(self, accepts: Flags) -> Condition:
        """The condition that accepts these codes."""
        codes, gap = np.flatnonzero(accepts[:-1]), bool(accepts[-1])
        if len(codes) == 0 or (len(codes) == self.levels and self.has_gaps):
            return Condition(self.variable, gap=gap)
        if self.variable.has_values:
            negated = len(codes) > _LONGEST_LIST and 0 < self.levels - len(codes) < len(codes)
            listed = np.flatnonzero(~accepts[:-1]) if negated else codes
            return Condition(self.variable, tuple(self.values[code] for code in listed), negated, gap=gap)
        above = self.cuts[codes[0] - 1] if codes[0] else None
        up_to = self.cuts[codes[-1]] if codes[-1] < len(self.cuts) else None
        return Condition(self.variable, above=above, up_to=up_to, gap=gap)


@dataclass(frozen=True, eq=False)
class Examples:
    scales: tuple[Scale, ...]
    codes: Codes
    labels: Counts
    regions: Counts
    """The label, plus `classes` for a row that a radius or an interval relation puts in the boundary."""
    weights: Counts
    """How many of the table's rows each example stands for."""
    classes: int
    tolerate: bool

    @classmethod
    def of(cls, table: Table, attributes: Sequence[str]) -> "Examples":
        encoded, indices = table.encoded, table.indices(attributes)
        assert encoded.labels is not None
        coded = [pair for index in indices for pair in _coded(table, index)]
        codes = np.empty((len(coded), len(table)), np.uint16)
        for row, (_, cells) in zip(codes, coded, strict=True):
            row[:] = cells
        regions = encoded.labels.astype(np.int64)
        if any(index in encoded.measured for index in indices):
            regions += encoded.classes * table.granules_under(attributes).boundary()
        firsts, weights = _distinct(codes, regions)
        regions = regions[firsts]
        scales = tuple(scale for scale, _ in coded)
        labels = regions % encoded.classes
        return cls(scales, codes.take(firsts, axis=1), labels, regions, weights, encoded.classes, encoded.tolerate)

    @cached_property
    def starts(self) -> Counts:
        """Where each variable's codes begin among those of all variables, and where the last one's end."""
        return np.cumsum([0, *(scale.levels + 1 for scale in self.scales)])

    def span(self, variable: int) -> slice:
        return slice(self.starts[variable], self.starts[variable + 1])

    def masks(self, accepts: Flags, *, possibly: bool = False) -> Masks:
        """With `possibly`, a tolerated gap meets every condition, as the value that it hides might."""
        if possibly:
            accepts = accepts.copy()
            accepts[:, self.starts[1:] - 1] = True
        return Masks.of(accepts, self.starts)

    def tested(self, accepts: Flags) -> Flags:
        """For each rule and variable, whether the rule has a condition on it."""
        return ~np.logical_and.reduceat(accepts, self.starts[:-1], axis=1)


def _coded(table: Table, index: int) -> Iterator[tuple[Scale, NDArray[Any]]]:
    column, encoded = table.conditions[index], table.encoded
    has_gaps = column.gaps > 0
    if column.levels > MOST_CODES:
        raise ReductaError(
            f"Column {column.name!r} has {column.levels:,} values, and rules take at most {MOST_CODES:,}. "
            "Leave it out with ignore."
        )
    if column.kind == "nominal":
        variable = Variable(column.name, "text" if spelling_matters(column.values) else "nominal")
        yield Scale(variable, column.values, has_gaps=has_gaps), encoded.codes(index)
        return
    cells = table.source.cells
    dtype = cells[column.sources[0]].dtype if isinstance(cells, pl.DataFrame) else None
    kind: VariableKind = "time" if dtype in (pl.Date, pl.Datetime) else "clock" if dtype == pl.Time else "number"
    if column.kind == "binned":
        numbers, codes = numbers_of(table.source, column.name), encoded.codes(index)
        numbers = numbers if len(numbers) == len(table) else numbers[table.positions(np.arange(len(table)))]
        cuts = _rounded(column.cuts, numbers, codes) if kind == "number" else column.cuts
        yield Scale(Variable(column.name, kind), (), cuts, has_gaps), codes
        return
    variables = [Variable(source, kind) for source in column.sources]
    if column.kind == "interval" and not column.ends:
        variables = [Variable(column.name, "low"), Variable(column.name, "high")]
    cutter = Cutter(_THRESHOLDS, None, 1)
    for variable, numbers in zip(variables, encoded.measured[index][:2], strict=False):
        found, _ = cutter.cuts(*cutter.sort(numbers))
        codes = bin_codes(numbers, found)
        yield Scale(variable, (), _rounded(found.tolist(), numbers, codes), has_gaps), codes


def _rounded(cuts: Sequence[float], numbers: NDArray[np.float64], codes: NDArray[Any]) -> tuple[float, ...]:
    """The cuts in fewer digits, if that moves no row: a rule must do just what its text says."""
    for digits in (6, 9, 12):
        short = tuple(float(f"{cut:.{digits}g}") for cut in cuts)
        if short == tuple(cuts) or (
            len(set(short)) == len(cuts) and (bin_codes(numbers, np.array(short)) == codes).all()
        ):
            return short
    return tuple(cuts)


def _distinct(codes: Codes, labels: Counts) -> tuple[Counts, Counts]:
    """One row of each kind, in the order of their hashes, and how often each occurs."""
    rows, size = len(labels), 2 << len(labels).bit_length()
    hashes, counts = np.empty(rows, np.uint64), np.zeros(rows, np.int64)
    _count_copies(codes, labels, np.zeros(size, np.uint32), hashes, counts)
    firsts = np.flatnonzero(counts)
    firsts = firsts[np.argsort(hashes[firsts])]
    return firsts, counts[firsts]


@kernel
def _count_copies(
    codes: Codes, labels: Counts, slots: NDArray[np.uint32], hashes: NDArray[np.uint64], counts: Counts
) -> None:
    """Count each row at its first occurrence. A slot holds that row plus one."""
    for row in range(len(labels)):
        hashes[row] = labels[row] + 1
    for column in codes:
        for row in range(len(labels)):
            mixed = (hashes[row] * np.uint64(65537) + column[row]) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    last = np.uint64(len(slots) - 1)
    for row in range(len(labels)):
        slot = hashes[row] & last
        while slots[slot]:
            other = slots[slot] - 1
            same = hashes[other] == hashes[row] and labels[other] == labels[row]
            for variable in range(len(codes) if same else 0):
                same &= codes[variable, other] == codes[variable, row]
            if same:
                break
            slot = (slot + np.uint64(1)) & last
        if not slots[slot]:
            slots[slot] = row + 1
        counts[slots[slot] - 1] += 1
