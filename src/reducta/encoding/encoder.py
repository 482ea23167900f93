"""Encode a whole table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding.columns import Column
from reducta.encoding.decision import Decision, read_decision
from reducta.encoding.encoded import Encoded
from reducta.encoding.fitting import ColumnFitter
from reducta.encoding.intervals import paired_by_name, paired_by_position
from reducta.encoding.options import TableOptions
from reducta.encoding.store import Store
from reducta.errors import ReductaError, unknown_name
from reducta.io import Source
from reducta.notices import Notice
from reducta.runtime.progress import report


class Encoding(NamedTuple):
    columns: tuple[Column, ...]
    """Every column in the user's order, left out or not. A decision given apart comes last."""
    encoded: Encoded
    decision: Decision | None
    """For every row of the source, also those that have none and are not encoded."""


def resolved(names: list[str], options: TableOptions) -> tuple[TableOptions, dict[str, tuple[str, str]]]:
    """The options with every name checked and made a column's, and the intervals that pairs of names stand for."""
    pairs, known = paired_by_name(names), set(names)
    options = options.renamed(pairs)
    for name in options.named:
        if name not in known:
            raise unknown_name("column", name, names)
    return options, pairs


def ignored_columns(options: TableOptions, *decisions: str | None) -> dict[str, Column]:
    if both := [name for name in decisions if name in options.ignore]:
        raise ReductaError(f"Column {both[0]!r} is the decision and is also ignored. Name another decision.")
    return {name: Column(name, "ignored", note="as asked") for name in options.ignore}


def unused_columns(source: Source, options: TableOptions, *decision: str | None) -> dict[str, Column]:
    """Those that their file says are no attributes, such as Orange's metas, unless the user gives them a role."""
    roles = source.conventions.roles
    unused, named = roles.unused, {*options.named, *(decision if any(decision) else roles.outputs)}
    return {
        name: Column(name, "ignored", note=Notice("declared", f"its file declares it {role}"))
        for name, role in unused.items()
        if name not in named and name in source.names
    }


def original_positions(rows: NDArray[np.intp], undecided: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where encoded rows are in a table from which the rows at `undecided`, which ascend, were left out."""
    return rows + np.searchsorted(undecided - np.arange(len(undecided)), rows, "right") if len(undecided) else rows


def encode(
    source: Source, decision: Any, options: TableOptions, *, weights: str | None = None, among: list[str] | None = None
) -> Encoding:
    """Where `source` is only some columns of a table, `among` names all of them. `weights` is no attribute."""
    names, cells = source.names, source.cells
    if len(source) == 0 or not names:
        raise ReductaError(f"{source.paths[0] if source.paths else 'The table'} has no rows.")
    position_of = {name: position for position, name in enumerate(names)}
    options, named_pairs = resolved(among or names, options)
    source.refuse_doubts(options.accepts)
    report("Encoding the table")

    columns, labels, classes, positions = {}, None, 1, None
    if decision is not None:
        decision = decision if isinstance(decision, Decision) else read_decision(source, decision, options)
        columns[position_of.get(decision.column.sources[0], len(names))] = decision.column
        if decision.column.gaps:
            positions = np.flatnonzero(decision.known)
            cells = cells[positions]
        if decision.column.values:
            labels, classes = decision.cells if positions is None else decision.cells[positions], decision.column.levels
    taken = decision.column.sources if decision else ()
    columns |= {position_of[name]: column for name, column in ignored_columns(options, *taken).items()}
    columns |= {position_of[name]: column for name, column in unused_columns(source, options, *taken).items()}
    if weights is not None:
        columns[position_of[weights]] = Column(weights, "weights")

    def place(row: int) -> str:
        return source.place(row if positions is None else int(positions[row]))

    wanted = {name: position for name, position in position_of.items() if position not in columns and name not in taken}
    store = Store(cells, names, ColumnFitter(options, labels, classes, place, source.conventions.codes))
    if options.pair_adjacent or named_pairs:
        free = [name for name, at in wanted.items() if not options.is_nominal(name) and store.may_be_end(at)]
        pairs, usable = paired_by_position(free) if options.pair_adjacent else named_pairs, set(free)
        ends = {
            name: (wanted.pop(low), wanted.pop(high))
            for name, (low, high) in pairs.items()
            if low in usable and high in usable
        }
        columns |= store.fill_intervals(ends)
    columns |= store.fill(list(wanted.values()))
    ordered = sorted(columns.items())
    attributes = [(position, column) for position, column in ordered if column.is_attribute]
    encoded = Encoded(
        narrow=store.narrow,
        slots=np.array([store.slot_of.get(position, 0) for position, _ in attributes], np.int64),
        sizes=np.array([column.levels + (column.gaps > 0) for _, column in attributes], np.int64),
        has_missing=np.array([column.gaps > 0 for _, column in attributes], np.bool_),
        labels=labels,
        classes=classes,
        tolerate=options.missing == "tolerate",
        wide={at: store.wide[position] for at, (position, _) in enumerate(attributes) if position in store.wide},
        measured={
            at: store.measured[position] for at, (position, _) in enumerate(attributes) if position in store.measured
        },
    )
    return Encoding(tuple(column for _, column in ordered), encoded, decision)
