"""The one table: the names and kinds of its columns, and a back end that has its rows."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.base import Backend
from reducta.backends.cluster.engine import require_client
from reducta.backends.local import Local
from reducta.encoding import Column, Encoded, Encoding, encode
from reducta.encoding.columns import left_out_notices
from reducta.encoding.decision import with_roles
from reducta.encoding.encoder import original_positions
from reducta.encoding.options import TableOptions
from reducta.encoding.weights import BALANCED, read_weights, weights_column
from reducta.errors import ReductaError, unknown_name
from reducta.granules import Granules, Pair
from reducta.io import Source, as_source, write_frame
from reducta.notices import Notice
from reducta.options import Names, as_names, require_count
from reducta.phrasing import counted, listed
from reducta.relations import Bins, Overlap, Relation


class Table:
    """Rows with condition attributes and at most one decision, encoded once.

    Parameters
    ----------
    data : frame or array
        A pandas, Polars or Arrow frame, a dict of columns, or a 2-D array, whose columns are called x0, x1, ...
    decision : str, int, list, array or None, default -1
        A column's name or position, a list of columns that together give the class, one value for each row, or None.
        Rows that have no decision are left out.
    ignore : str or list of str
        Columns to leave out.
    include : str or list of str
        Columns to use although they look like identifiers.
    nominal : str or list of str
        Columns to compare by equality. "all" does so for every column and leaves none out.
    missing : {"tolerate", "value"}, default "tolerate"
        Whether a missing value matches any other, as in Kryszkiewicz's tolerance relation, or is a value of its own.
    numeric : Bins, Radius or Fuzzy, default Bins()
        How numbers are compared.
    intervals : Overlap or Dominance, default Overlap(0.2)
        How intervals are compared.
    pair_adjacent : bool, default False
        Read each two neighbouring numeric columns as the ends of an interval, whatever their names.
    task : {"classes", "number"}, optional
        What the decision is. By default a number if it has more than 10 different fractions, or whole numbers of which
        more than 50, and more than a quarter of the rows, differ.
    decision_bins : int or Bins, optional
        Cut a numeric decision into so many classes, of equal counts unless `Bins` says otherwise.
    weights : str or array, optional
        A column, one weight for each row, or "balanced" to even out the classes. The exact functions refuse weights.
    engine : dask.distributed.Client, optional
        Keep the rows on its workers.

    Attributes
    ----------
    attributes : tuple of str
        The names of the condition attributes.
    columns : tuple of Column
        Every column, left out or not, and how it was read.
    decision : Column or None
    task : {"classes", "number"} or None
    notices : tuple of str
        What was done to the table that its user may not expect. Each has a `kind`.

    Examples
    --------
    >>> import reducta
    >>> table = reducta.Table({"seal": ["dry", "wet", "dry"], "state": ["good", "fault", "good"]}, decision="state")
    >>> table.attributes, table.decision.values
    (('seal',), ('fault', 'good'))
    """

    def __init__(
        self,
        data: Any,
        decision: Any = -1,
        *,
        ignore: Names = (),
        include: Names = (),
        nominal: Names = (),
        missing: str = "tolerate",
        numeric: Relation = Bins(),
        intervals: Relation = Overlap(),
        pair_adjacent: bool = False,
        task: str | None = None,
        decision_bins: int | Bins | None = None,
        weights: Any = None,
        engine: Any = None,
    ) -> None:
        self._granules: dict[bool, Granules] = {}
        self.weights: NDArray[np.float64] | None = None
        """For each row in use."""
        self.is_balanced = isinstance(weights, str) and weights == BALANCED
        self._is_weighted = (data.weights if isinstance(data, Backend) else weights) is not None
        if isinstance(data, Backend):
            self.backend = data
            return
        options = TableOptions.of(
            ignore=ignore,
            include=include,
            nominal=nominal,
            missing=missing,
            numeric=numeric,
            intervals=intervals,
            pair_adjacent=pair_adjacent,
            task=task,
            decision_bins=decision_bins,
        )
        if engine is not None:
            options.require_portable()
            require_client(engine)
        if hasattr(data, "iloc") and isinstance(decision, Integral) and int(decision) >= 0:
            # pandas labels may be numbers, and a label goes before a position.
            decision = str(decision) if decision in getattr(data, "columns", ()) else decision
        source = with_roles(as_source(data), decision, options)
        encoding = encode(source, decision, options, weights=weights_column(source, weights))
        self.backend = Local(source, encoding, options)
        if weights is not None:
            self.weights = read_weights(source, weights, encoding.decision)
        if engine is not None:
            self.send_to(engine)

    def send_to(self, engine: Any) -> None:
        """Copy the encoded rows to the workers of a Dask client, which do the exact work on this table from now on."""
        from reducta.backends.cluster.structures import send

        self.options.require_portable()
        encoding = Encoding(self.columns, self.encoded, self.backend.decision)
        self.backend = Local(self.source, encoding, self.options, send(engine, self.encoded).granules)
        self._granules = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"backend": self.backend.copy(), "_granules": {}}

    def __len__(self) -> int:
        """The number of rows in use: those that have a decision."""
        return self.backend.rows

    def __repr__(self) -> str:
        decision = f"decision {self.decision.name!r}" if self.decision else "no decision"
        return f"<Table: {counted(len(self), 'row')}, {counted(len(self.attributes), 'attribute')}, {decision}>"

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.backend.columns

    @property
    def options(self) -> TableOptions:
        return self.backend.options

    @property
    def source(self) -> Source:
        """The typed cells of every row. Refused where this process does not hold them."""
        return self.backend.source

    @property
    def encoded(self) -> Encoded:
        """The codes of the rows in use. Refused likewise."""
        return self.backend.encoded

    @cached_property
    def conditions(self) -> tuple[Column, ...]:
        """The columns that are attributes, in the order of `attributes`."""
        return tuple(column for column in self.columns if column.is_attribute)

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.conditions)

    @cached_property
    def decision(self) -> Column | None:
        return next((column for column in self.columns if column.kind == "decision"), None)

    @property
    def task(self) -> str | None:
        return None if self.decision is None else "classes" if self.decision.values else "number"

    @cached_property
    def targets(self) -> NDArray[np.float64] | None:
        """For each row in use its decision, if that is a number."""
        decision = self.backend.decision if self.task == "number" else None
        return None if decision is None else decision.cells[decision.known]

    @property
    def is_equivalence(self) -> bool:
        """Whether rows are simply equal or not: no tolerated missing values, intervals or radius."""
        return self.backend.is_equivalence

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (*self.backend.notices, *left_out_notices(self.columns))

    def _with_decision(self, attributes: Names) -> list[Column]:
        chosen = [self.conditions[index] for index in self.indices(attributes)]
        return chosen + [column for column in self.columns if column.kind in ("decision", "weights")]

    def select(self, attributes: Names) -> pl.DataFrame:
        """Some attributes with the decision and any weights, for every row, as the user wrote them.

        Parameters
        ----------
        attributes : str or list of str

        Returns
        -------
        polars.DataFrame

        Examples
        --------
        >>> import reducta
        >>> reducta.read("examples/pumps.csv").select(["seal"]).columns
        ['seal', 'state']
        """
        return self.backend.original(self._with_decision(attributes))

    def write(self, attributes: Names, path: str | os.PathLike[str]) -> None:
        """Write what `select` gives to a file, whole or not at all.

        Parameters
        ----------
        attributes : str or list of str
        path : str or path
            Its ending tells the format. It must not be a file that the table was read from.

        Examples
        --------
        >>> import reducta
        >>> reducta.read("examples/pumps.csv").write(["seal"], "seal.parquet")
        """
        rows = self.backend.parts(self._with_decision(attributes))
        write_frame(rows, path, self.backend.paths, recipe=self.backend.recipe)

    def cite(self, positions: Sequence[int]) -> list[tuple[str, object]]:
        """Where the user finds each of these rows, and its decision if that is a column."""
        return self.backend.cite(positions, self.decision.name if self.decision else None)

    def take(self, positions: NDArray[np.intp], **changes: Any) -> "Table":
        """A new table of these rows alone, so that its cuts, spreads and values owe nothing to the others.

        `changes` replace options of `Table`, except that `ignore` leaves out more.
        """
        decision, weights = self.backend.decision, BALANCED if self.is_balanced else None
        if self.weights is not None and weights is None:
            given = np.zeros(len(self.source))
            given[self.used_positions] = self.weights
            weights = given[positions]  # type: ignore[assignment]
        weights = changes.pop("weights", weights)
        some = self._like(self.source.take(positions), decision and decision.take(positions), weights, **changes)
        some._is_weighted = self._is_weighted
        return some

    def local(self, most_rows: int) -> "Table":
        """This table if this process holds its cells; else at most so many of its rows, with a notice."""
        if self.backend.holds_cells:
            return self
        sample = self._like(*self.backend.sample(most_rows))
        sample._is_weighted = self._is_weighted  # weights that only make up for the sampling bar no exact result
        # Columns that are not in use keep their reasons, so that a log's time is still known as such.
        unused = {one.name: one for one in self.columns if not one.is_attribute and one.kind != "decision"}
        sample.backend.columns = tuple(unused.get(one.name, one) for one in sample.columns)
        return sample

    def _like(self, source: Source, decision: Any, weights: Any, ignore: Names = (), **changes: Any) -> "Table":
        """Some of the rows, with the roles that the columns were given on all of them."""
        unwanted = set(as_names("ignore", ignore))
        used = [name for one in self.conditions for name in one.sources if unwanted.isdisjoint((name, one.name))]
        needed = {*used, *(self.decision.sources if self.decision else ())}
        needed |= {one.name for one in self.columns if one.is_timestamp and one.name not in unwanted}
        roles: dict[str, Any] = {"include": used, "ignore": [name for name in source.names if name not in needed]}
        return Table(source, decision, weights=weights, **vars(self.options) | roles | changes)

    def granules(self, *, decided: bool = True) -> Granules:
        """Where every exact search starts: the granules of no attributes, with the decision or blind to it."""
        decided = decided and self.decision is not None
        if decided not in self._granules:
            if decided:
                self.require_exact()
            self._granules[decided] = self.backend.granules(decided)
        return self._granules[decided]

    @property
    def is_exact(self) -> bool:
        """Whether the exact functions take it: there are no weights, and the decision is no number."""
        return not self._is_weighted and self.task != "number"

    def require_exact(self) -> None:
        """Refuse a table of which a reduct would not be an exact fact."""
        if self._is_weighted:
            raise ReductaError(
                "An exact result holds for every row, so it cannot use weights. Leave them out, or use "
                "select_attributes (reducta select)."
            )
        if self.decision and self.task == "number" and not self.options.numeric.graded:
            raise ReductaError(
                f"The decision {self.decision.name!r} looks continuous, and an exact result needs classes. Use "
                "select_attributes (reducta select), cut it into classes with decision_bins (--decision-bins 4), or "
                "keep every value as a class with task='classes' (--task classes)."
            )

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
        return original_positions(rows, self.backend.undecided)

    @property
    def used_positions(self) -> NDArray[np.intp]:
        """Those of all rows in use."""
        return self.positions(np.arange(len(self)))

    def position_pairs(self, pairs: list[Pair]) -> tuple[Pair, ...]:
        return tuple((first, second) for first, second in self.positions(np.array(pairs, np.intp)).tolist())

    def row_at(self, position: int) -> int:
        """The encoded row at a position in the user's table."""
        require_count("row", position)
        rows = len(self) + (self.decision.gaps if self.decision else 0)
        if position >= rows:
            raise ReductaError(f"row must be below {rows:,}, as rows count from 0, not {position}.")
        if position in self.backend.undecided:
            raise ReductaError(f"Row {position} has no decision, so it was left out.")
        return int(position - np.searchsorted(self.backend.undecided, position))


def require_table(table: object) -> None:
    if not isinstance(table, Table):
        raise ReductaError(
            f"Expected a Table, not {type(table).__name__}. Make one with reducta.Table or reducta.read."
        )
