"""Find the decision, tell classes from a number, and number the classes."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.columns import Column, as_numbers
from reducta.encoding.cuts import Cutter, bin_codes
from reducta.encoding.nominal import Cells, Numbered, number_values
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError, unknown_name
from reducta.io import Source, as_source, with_codes
from reducta.io.findings import SPELLING_KINDS
from reducta.relations import Bins

_MOST_FRACTIONAL_CLASSES = 10
_MOST_SPARSE_CLASSES = 50
_NEARLY_ALL = 0.9
_GLANCE = 2048  # rows in which a tall column shows that it is a number, so that it need not be sorted


class Decision(NamedTuple):
    column: Column
    """Its `values` are the classes, or empty for a number."""
    cells: NDArray[Any]
    """For each row its number, or NaN; or its position among the classes, or one past the last."""

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.cells < self.column.levels if self.column.values else ~np.isnan(self.cells)

    def take(self, rows: NDArray[np.intp]) -> "Decision":
        """The decision of these rows alone. Classes that they lack are dropped, and the others keep their order."""
        column, cells = self.column._replace(gaps=int(np.count_nonzero(~self.known[rows]))), self.cells[rows]
        _require_some(column, len(cells))
        if not column.values:
            return Decision(column, cells)
        present = np.append(np.bincount(cells, minlength=column.levels)[: column.levels] > 0, True)
        values = tuple(value for value, stays in zip(column.values, present, strict=False) if stays)
        return Decision(column._replace(values=values), (present.cumsum() - 1).astype(np.uint32)[cells])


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


def with_roles(source: Source, decision: Any, options: TableOptions) -> Source:
    """The source with codes such as 2.1 and 2.10 kept apart in its nominal columns and among its classes."""
    if not source.conventions.styles and not source.conventions.format:
        return source
    parts = decision if isinstance(decision, list | tuple) and len(decision) != len(source) else [decision]
    columns, labels = dict(_column(source, one) for one in parts if is_column(one)), []
    nominal = source.names if options.nominal == "all" else list(options.nominal)
    for name, cells in columns.items():
        if options.task == "number" or options.decision_bins:
            source, nominal = source.without_findings([name], SPELLING_KINDS), [one for one in nominal if one != name]
        elif source.conventions.is_padded(name) and not plainly_continuous(name, cells, options):
            _, values, missing = number_values(name, cells)
            is_classes = task_of(Column(name, "decision", values, gaps=missing), len(source), options) == "classes"
            labels += [name] * is_classes
    source = source.without_findings(source.conventions.roles.unused.keys() - {*options.named, *columns})
    return with_codes(source.without_findings(options.ignore, SPELLING_KINDS), nominal, labels)


def read_decision(source: Source, decision: Any, options: TableOptions) -> Decision:
    """From a column, a list of columns that together give the class, or one value for each row."""
    if isinstance(decision, list | tuple) and len(decision) != len(source) and all(map(is_column, decision)):
        if not decision or len(decision) > len(source.names):
            raise _neither_columns_nor_values(source, f"a list of {len(decision):,}")
        parts = dict(_column(source, one) for one in decision)
        if len(parts) > 1:
            return _joint(parts, options)
        decision = decision[0]
    name, cells = _column(source, decision) if is_column(decision) else _given_apart(source, decision, options)
    if options.task != "number" and options.decision_bins is None and not plainly_continuous(name, cells, options):
        codes, values, missing = number_values(name, cells)
        column = Column(name, "decision", values, gaps=missing)
        if task_of(column, len(source), options) == "classes":
            return Decision(column, codes)
    numbers = np.array(cells if isinstance(cells, np.ndarray) else as_numbers(name, cells), np.float64)
    if np.isinf(numbers).any():
        place = source.place(int(np.isinf(numbers).argmax()))
        raise ReductaError(f"The decision {name!r} is infinite at {place}. Correct it, or remove the row.")
    column = Column(name, "decision", gaps=int(np.count_nonzero(np.isnan(numbers))))
    _require_some(column, len(source))
    return Decision(column, numbers) if options.decision_bins is None else _cut(column, numbers, options.decision_bins)


def read_classes(source: Source, decision: Any, options: TableOptions, user: str) -> Decision:
    """The same for a `user` that cannot take a number."""
    found = read_decision(source, decision, options)
    if not found.column.values:
        raise needs_classes(found.column.name, user)
    return found


def needs_classes(name: str, user: str) -> ReductaError:
    return ReductaError(
        f"The decision {name!r} looks continuous, and {user} needs classes. Name another decision, cut this one into "
        "classes, or list it under nominal to keep every value as a class."
    )


def task_of(column: Column, rows: int, options: TableOptions) -> str:
    """What a decision with these distinct values is. Refuses one that is empty, or that only names the rows."""
    _require_some(column, rows)
    distinct, filled, example = column.levels, rows - column.gaps, column.values[0]
    if options.task or options.is_nominal(column.name) or isinstance(example, bool):
        return options.task or "classes"
    if isinstance(example, str | date | time | timedelta):
        if distinct > _MOST_FRACTIONAL_CLASSES and (distinct >= _NEARLY_ALL * filled or not isinstance(example, str)):
            raise ReductaError(
                f"The decision {column.name!r} looks like a name or a time: {distinct:,} different values in "
                f"{filled:,} rows. Name another decision, or list it under nominal to keep every value as a class."
            )
        return "classes"
    if isinstance(example, int):
        return "number" if distinct > _MOST_SPARSE_CLASSES and distinct > filled / 4 else "classes"
    return "number" if distinct > _MOST_FRACTIONAL_CLASSES or (distinct == filled and distinct > 3) else "classes"


def plainly_continuous(name: str, cells: Cells, options: TableOptions) -> bool:
    if len(cells) <= _GLANCE or options.task or options.is_nominal(name):
        return False
    values = number_values(name, cells[:_GLANCE]).values
    return len(values) > _MOST_FRACTIONAL_CLASSES and isinstance(values[0], float)


def _require_some(column: Column, rows: int) -> None:
    if column.gaps == rows:
        raise ReductaError(f"The decision {column.name!r} is empty in every row. Name another column as the decision.")


def _column(source: Source, decision: Any) -> tuple[str, Cells]:
    position = decision_position(source.names, decision)
    assert position is not None
    cells = source.cells
    return source.names[position], cells.to_series(position) if isinstance(cells, pl.DataFrame) else cells[:, position]


def _neither_columns_nor_values(source: Source, given: str) -> ReductaError:
    return ReductaError(
        f"decision must be a column, a list of columns, None, or one value for each of the {len(source):,} rows, "
        f"not {given}."
    )


def _given_apart(source: Source, decision: Any, options: TableOptions) -> tuple[str, Cells]:
    array = np.asarray(decision, dtype=object if isinstance(decision, list | tuple) else None)
    if array.shape not in ((len(source),), (len(source), 1)):
        raise _neither_columns_nor_values(source, f"an array of shape {array.shape}" if array.ndim else repr(decision))
    name = str(getattr(decision, "name", None) or "decision")
    while name in source.names:
        name += "_"
    apart = as_source(array.reshape(-1, 1) if array.dtype.kind in "biuf" else {name: array.reshape(-1)})
    apart = with_roles(apart, 0, options)
    apart.refuse_doubts(options.accepts)
    return name, _column(apart, 0)[1]


def _joint(parts: dict[str, Cells], options: TableOptions) -> Decision:
    """Each combination of values is a class. A row that lacks one of them has no decision."""
    if options.task == "number" or options.decision_bins:
        raise ReductaError("Several decision columns together give a class, so they cannot be a number. Name one.")
    numbered = [number_values(name, cells) for name, cells in parts.items()]
    for name, (codes, values, missing) in zip(parts, numbered, strict=True):
        if task_of(Column(name, "decision", values, gaps=missing), len(codes), options) == "number":
            raise needs_classes(name, "a decision of several columns")
    known = np.all([part.codes < len(part.values) for part in numbered], axis=0)
    distinct, places = np.unique(np.column_stack([one.codes for one in numbered])[known], axis=0, return_inverse=True)
    labels = np.full(len(known), len(distinct), np.uint32)
    labels[known] = places
    missing = len(known) - len(places)
    column = Column(" | ".join(parts), "decision", _joint_names(numbered, distinct), gaps=missing, parts=tuple(parts))
    _require_some(column, len(known))
    return Decision(column, labels)


def _joint_names(numbered: Sequence[Numbered], combinations: NDArray[Any]) -> tuple[str, ...]:
    values = [[str(value).replace("\\", "\\\\").replace("|", "\\|") for value in part.values] for part in numbered]
    return tuple(" | ".join(map(list.__getitem__, values, codes)) for codes in combinations.tolist())


def _cut(column: Column, numbers: NDArray[np.float64], bins: Bins) -> Decision:
    cutter = Cutter(bins, None, 1)
    cuts = cutter.cuts(*cutter.sort(numbers))[0]
    digits = next(n for n in range(6, 18) if len({f"{cut:.{n}g}" for cut in cuts}) == len(cuts))
    ends = [np.format_float_positional(cut, digits, fractional=False, trim="-") for cut in cuts]
    names = [f"({low}, {high}]" for low, high in zip(["-inf", *ends], [*ends, "inf"], strict=True)]
    whole = Decision(column._replace(values=tuple(names), cuts=tuple(cuts.tolist())), bin_codes(numbers, cuts))
    return whole.take(np.arange(len(numbers)))  # a bin of equal width may be empty
