"""A table that knows how its rows are compared and where they live."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.cluster.engine import needs_local_rows, require_client
from reducta.encoding import Column, Encoded, encode
from reducta.encoding.encoder import original_positions
from reducta.errors import ReductaError, unknown_name
from reducta.granules import Granules, Pair, granules_of
from reducta.io import ReadOptions, Source, as_source, read_source, write_frame
from reducta.io.locations import is_pipe
from reducta.options import Bins, Dominance, Names, Overlap, Radius, TableOptions, as_names, require_count
from reducta.phrasing import counted, listed

if TYPE_CHECKING:
    from reducta.backends.cluster.structures import OnWorkers


class Table:
    """Rows with condition attributes and at most one decision, encoded once.

    Args:
        data: A pandas, Polars or Arrow frame, or a 2-D array, whose columns are called x0, x1, ...
        decision: A column's name or position, one value for each row, or None for no decision.
        ignore: Columns to leave out.
        include: Columns to use although they look like identifiers.
        nominal: Columns to compare by equality. "all" does so for every column and leaves none out.
        missing: "tolerate" lets a gap match any value; "value" makes it a value of its own.
        numeric: How numbers are compared: `Bins` or `Radius`.
        intervals: How intervals are compared: `Overlap` or `Dominance`.
        pair_adjacent: Read each two neighbouring numeric columns as the ends of an interval, whatever their names.
        engine: A `dask.distributed.Client`, to keep the rows on its workers.
    """

    columns: tuple[Column, ...]
    _on_workers: "OnWorkers | None" = None
    _undecided: NDArray[np.intp] = np.zeros(0, np.intp)

    def __init__(
        self,
        data: Any,
        decision: Any = -1,
        *,
        ignore: Names = (),
        include: Names = (),
        nominal: Names = (),
        missing: str = "tolerate",
        numeric: Bins | Radius = Bins(),
        intervals: Overlap | Dominance = Overlap(),
        pair_adjacent: bool = False,
        engine: Any = None,
    ) -> None:
        all_nominal = isinstance(nominal, str) and nominal == "all"
        self.options = TableOptions(
            as_names("ignore", ignore),
            as_names("include", include),
            () if all_nominal else as_names("nominal", nominal),
            all_nominal,
            missing,
            numeric,
            intervals,
            pair_adjacent,
        )
        self._granules: dict[bool, Granules] = {}
        self._fill(data, decision, engine)

    def _fill(self, data: Any, decision: Any, engine: Any) -> None:
        if engine is not None:
            require_client(engine)
        self.source = as_source(data)
        self.columns, self.encoded, positions = encode(self.source, decision, self.options)
        if positions is not None:
            self._undecided = np.delete(np.arange(len(self.source)), positions)
        if engine is not None:
            self.send_to(engine)

    def send_to(self, engine: Any) -> None:
        """Copy the encoded rows to the workers of a Dask client, which do all work on this table from now on."""
        from reducta.backends.cluster.structures import send

        self._on_workers, self._granules = send(engine, self.encoded), {}

    @cached_property
    def encoded(self) -> Encoded:
        """Set by a table that has its rows in this process."""
        raise needs_local_rows()

    @cached_property
    def source(self) -> Source:
        """Set by a table that was read in one place."""
        raise needs_local_rows()

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the rows and no engine, which belongs to this process."""
        return vars(self) | {"encoded": self.encoded, "_granules": {}, "_on_workers": None}

    def __len__(self) -> int:
        """The number of rows in use: those that have a decision."""
        return self._on_workers.spread.rows if self._on_workers else self.encoded.rows

    def __repr__(self) -> str:
        decision = f"decision {self.decision.name!r}" if self.decision else "no decision"
        return f"<Table: {counted(len(self), 'row')}, {counted(len(self.attributes), 'attribute')}, {decision}>"

    @cached_property
    def conditions(self) -> tuple[Column, ...]:
        """The columns that are attributes, in the order of `attributes`."""
        return tuple(column for column in self.columns if column.is_attribute)

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.conditions)

    @cached_property
    def decision(self) -> Column | None:
        """The decision column, whose `values` are the classes."""
        return next((column for column in self.columns if column.kind == "decision"), None)

    @property
    def is_equivalence(self) -> bool:
        """Whether rows are simply equal or not: no tolerated gaps, intervals or radius."""
        return (self._on_workers.spread.outline if self._on_workers else self.encoded).is_equivalence

    @property
    def is_local(self) -> bool:
        """Whether this process holds the cells."""
        return isinstance(self.source, Source)

    @property
    def notices(self) -> tuple[str, ...]:
        """What was done to the table that its user may not expect."""
        notices = list(self.source.notices)
        if self.decision and self.decision.gaps:
            notices.append(f"Left out {counted(self.decision.gaps, 'row')} with no decision.")
        notices += [
            f"Left out {column.name!r}: it looks like {column.note}. List it under include to use it."
            for column in self.columns
            if column.kind == "identifier"
        ]
        return tuple(notices)

    def _sources_of(self, attributes: Names) -> list[str]:
        wanted = {name for index in self.indices(attributes) for name in self.conditions[index].sources}
        if self.decision:
            wanted.add(self.decision.name)
        return [name for name in self.source.names if name in wanted]

    def select(self, attributes: Names) -> pl.DataFrame:
        """These attributes and the decision, for every row, with the values as the user wrote them."""
        return self.source.original(self._sources_of(attributes))

    def write(self, attributes: Names, path: str | os.PathLike[str]) -> None:
        """Write what `select` gives to a file, which must not be one that the table was read from."""
        write_frame(self.select(attributes), path, self.source.paths)

    def cite(self, positions: Sequence[int]) -> list[tuple[str, object]]:
        """Where the user finds each of these rows, and its decision if that is a column."""
        source = self.source
        cells = source.frame[self.decision.name] if self.decision and self.decision.name in source.names else None
        return [(source.place(position), None if cells is None else cells[position]) for position in positions]

    def granules(self, *, decided: bool = True) -> Granules:
        """Where every search starts: the granules of no attributes, with the decision or blind to it."""
        decided = decided and self.decision is not None
        if decided not in self._granules:
            self._granules[decided] = (
                self._on_workers.granules(decided)
                if self._on_workers
                else granules_of(self.encoded if decided else self.encoded.relabel(None))
            )
        return self._granules[decided]

    def granules_under(self, attributes: Names | None, *, decided: bool = True) -> Granules:
        """The granules of the named attributes, or of all of them."""
        root = self.granules(decided=decided)
        return root.full() if attributes is None else root.refine(self.indices(attributes))

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.attributes)}

    def indices(self, attributes: Names) -> list[int]:
        """The positions of these names in `attributes`."""
        names = as_names("attributes", attributes)
        for name in names:
            if name not in self._index_of:
                column = next((column for column in self.columns if name in column.sources), None)
                if column is None:
                    raise unknown_name("attribute", name, self.attributes)
                role = "the decision" if column.kind == "decision" else column.describe()
                role = f"one end of the interval {column.name!r}" if column.ends else role
                raise ReductaError(
                    f"{name!r} is not an attribute: it is {role}. Choose from {listed(self.attributes)}."
                )
        return [self._index_of[name] for name in names]

    def names(self, indices: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.attributes[index] for index in indices)

    def positions(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Where encoded rows are in the user's table."""
        return original_positions(rows, self._undecided)

    def position_pairs(self, pairs: list[Pair]) -> tuple[Pair, ...]:
        return tuple((first, second) for first, second in self.positions(np.array(pairs, np.intp)).tolist())

    def row_at(self, position: int) -> int:
        """The encoded row at a position in the user's table."""
        require_count("row", position)
        rows = len(self) + (self.decision.gaps if self.decision else 0)
        if position >= rows:
            raise ReductaError(f"row must be below {rows:,}, as rows count from 0, not {position}.")
        if position in self._undecided:
            raise ReductaError(f"Row {position} has no decision, so it was left out.")
        return int(position - np.searchsorted(self._undecided, position))


class _TableOfFiles(Table):
    """Read by the workers of a cluster: this process never holds its cells."""

    def _fill(self, data: tuple[str | os.PathLike[str], ReadOptions], decision: Any, engine: Any) -> None:
        from reducta.backends.cluster.loading import load

        self.columns, self._on_workers, self._undecided, self._files = load(engine, *data, decision, self.options)
        self.source = cast(Source, self._files)

    def write(self, attributes: Names, path: str | os.PathLike[str]) -> None:
        write_frame(self._files.parts(self._sources_of(attributes)), path, self._files.paths)

    def cite(self, positions: Sequence[int]) -> list[tuple[str, object]]:
        return self._files.cite(positions, self.decision.name if self.decision else None)


def read(path: str | os.PathLike[str], decision: Any = -1, **options: Any) -> Table:
    """Read a file, or all files that match a glob, as one `Table`. Takes `Table`'s options and `ReadOptions`.

    With an `engine`, its workers read the files, each its own.
    """
    reading = {field.name: options.pop(field.name) for field in fields(ReadOptions) if field.name in options}
    if options.get("engine") is not None and not (isinstance(path, str | os.PathLike) and is_pipe(os.fspath(path))):
        return _TableOfFiles((path, ReadOptions(**reading)), decision, **options)
    return Table(read_source(path, ReadOptions(**reading)), decision, **options)


def require_table(table: object) -> None:
    if not isinstance(table, Table):
        raise ReductaError(
            f"Expected a Table, not {type(table).__name__}. Make one with reducta.Table or reducta.read."
        )
