"""The values and thresholds that conditions may name, and each row's code among them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.cuts import Cutter, bin_codes
from reducta.errors import ReductaError
from reducta.prediction.cells import numbers_of, spelling_matters
from reducta.relations import Bins
from reducta.rules.masks import MOST_CODES, Flags, Floats
from reducta.rules.rule import Condition, Variable, VariableKind
from reducta.table import Table

_QUANTILES = Bins(254)
_LONGEST_LIST = 4


@dataclass(frozen=True, eq=False)
class Scale:
    """What one variable's codes mean. Code `levels` is the missing value."""

    variable: Variable
    values: tuple[Any, ...] = ()
    cuts: tuple[float, ...] = ()
    has_missing: bool = False
    numbers: Callable[[], Floats] | None = None
    """Gives the cells. They are read only if a rule names a cut."""

    @property
    def levels(self) -> int:
        return len(self.values) if self.variable.has_values else len(self.cuts) + 1

    @cached_property
    def _short_cuts(self) -> tuple[float, ...]:
        """The cuts in fewer digits, if that moves no row: a rule must do just what its text says."""
        if self.numbers is None or self.variable.is_time:
            return self.cuts
        ordered = np.sort(self.numbers())
        below = ordered.searchsorted(self.cuts, "right")
        for digits in (6, 9, 12):
            short = tuple(float(f"{cut:.{digits}g}") for cut in self.cuts)
            if len(set(short)) == len(short) and (ordered.searchsorted(short, "right") == below).all():
                return short
        return self.cuts

    def condition(self, accepts: Flags) -> Condition:
        """The condition that accepts these codes."""
        codes, gap = np.flatnonzero(accepts[:-1]), bool(accepts[-1])
        if len(codes) == 0 or (len(codes) == self.levels and self.has_missing):
            return Condition(self.variable, gap=gap)
        if self.variable.has_values:
            negated = len(codes) > _LONGEST_LIST and 0 < self.levels - len(codes) < len(codes)
            listed = np.flatnonzero(~accepts[:-1]) if negated else codes
            return Condition(self.variable, tuple(self.values[code] for code in listed), negated, gap=gap)
        above = self._short_cuts[codes[0] - 1] if codes[0] else None
        up_to = self._short_cuts[codes[-1]] if codes[-1] < len(self.cuts) else None
        return Condition(self.variable, above=above, up_to=up_to, gap=gap)


def coded_variables(table: Table, index: int, finer: bool) -> Iterator[tuple[Scale, NDArray[Any]]]:
    """An attribute's variables with their codes. If `finer`, quantiles are added to the default cuts."""
    column, encoded = table.conditions[index], table.encoded
    has_missing = column.gaps > 0
    if column.levels > MOST_CODES:
        raise ReductaError(
            f"Column {column.name!r} has {column.levels:,} values, and rules take at most {MOST_CODES:,}. "
            "Leave it out with ignore."
        )
    if column.kind == "nominal":
        variable = Variable(column.name, "text" if spelling_matters(column.values) else "nominal")
        yield Scale(variable, column.values, has_missing=has_missing), encoded.codes(index)
        return
    cells = table.source.cells
    dtype = cells[column.sources[0]].dtype if isinstance(cells, pl.DataFrame) else None
    kind: VariableKind = "time" if dtype in (pl.Date, pl.Datetime) else "clock" if dtype == pl.Time else "number"
    variables = [Variable(source, kind) for source in column.sources]
    if column.kind == "interval" and not column.ends:
        variables = [Variable(column.name, "low"), Variable(column.name, "high")]
    if column.kind == "binned" and (table.options.numeric != Bins() or not finer):
        cells_of = partial(_numbers, table, column.name)
        yield Scale(variables[0], (), column.cuts, has_missing, cells_of), encoded.codes(index)
        return
    ends = [_numbers(table, column.name)] if column.kind == "binned" else encoded.measured[index][:2]
    has_cuts = column.kind == "binned" and table.task == "classes"
    cutter = Cutter(_QUANTILES, None, 1)
    for variable, numbers in zip(variables, ends, strict=False):
        found = np.union1d(cutter.cuts(*cutter.sort(numbers))[0], column.cuts * has_cuts)
        yield Scale(variable, (), tuple(found.tolist()), has_missing, numbers.view), bin_codes(numbers, found)


def _numbers(table: Table, name: str) -> Floats:
    numbers = numbers_of(table.source, name)
    return numbers if len(numbers) == len(table) else numbers[table.used_positions]
