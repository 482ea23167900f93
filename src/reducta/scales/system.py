"""A table whose attributes have levels, finest first."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError, unknown_name
from reducta.io import Source, as_source
from reducta.notices import Notice
from reducta.options import Names, require_count
from reducta.phrasing import counted, listed
from reducta.scales.combinations import Combination, all_combinations, one_combination
from reducta.scales.hierarchy import Hierarchy
from reducta.scales.kinds import as_kind
from reducta.scales.loading import load
from reducta.scales.records import records, values_in
from reducta.scales.rows import REMOVED, UNDECIDED, CodedRows
from reducta.table import Table

Scale = int | Mapping[str, int | None]


class Conflict(NamedTuple):
    """Two rows that are alike at `level`, though level 1 says different things of them."""

    level: int
    rows: tuple[int, int]
    decisions: tuple[dict[Any, int], dict[Any, int]]
    """For each of the two, how many rows of each decision are alike with it at level 1."""

    def to_dict(self) -> dict[str, Any]:
        decisions = [{str(decision): count for decision, count in counts.items()} for counts in self.decisions]
        return {"level": self.level, "rows": list(self.rows), "decisions": decisions}


class MultiScale:
    """A table whose attributes have levels, from 1, the finest. A missing value is a value of its own.

    Rows count from 0 and keep their numbers: an added row takes the next one, and a removed row's is not used again.
    A change that is refused leaves everything as it was. Changes must not run in two threads at once.

    Parameters
    ----------
    data : frame or array
        What `Table` takes. Columns named a@1, a@2, ... are the levels of the attribute a.
    decision : str, int or array, default -1
        A column's name or position, or one value for each row.
    scales : path or dict, optional
        A scale file, or each attribute's levels, finest first. A level is a column's name, a list of cut points, or a
        dict from each group to its values one level finer.
    levels : int, optional
        How many levels of nested quantiles a numeric column with no scale gets. By default as many as the deepest
        scale has, or 4.
    ignore : str or list of str
        Attributes or columns to leave out.
    include : str or list of str
        Columns to use although they look like identifiers.
    nominal : str or list of str
        Numeric columns to compare by equality, at one level, or "all".

    Examples
    --------
    >>> import polars as pl
    >>> import reducta
    >>> system = reducta.MultiScale(pl.read_csv("examples/papers/scales.csv"), decision="d")
    >>> system.optimal_scale("upper")
    3
    >>> system.remove_row(0)
    >>> len(system)
    15
    """

    def __init__(
        self,
        data: Any,
        decision: Any = -1,
        *,
        scales: Any = None,
        levels: int | None = None,
        ignore: Names = (),
        include: Names = (),
        nominal: Names = (),
    ) -> None:
        options = TableOptions.of(ignore=ignore, include=include, nominal=nominal, missing="value")
        loaded = load(as_source(data), decision, scales, levels, options)
        self._hierarchies, self._decision, self._rows = loaded.hierarchies, loaded.decision, CodedRows(loaded)
        self._position = {hierarchy.name: at for at, hierarchy in enumerate(self._hierarchies)}
        self.attributes, self.decision, self._notices = tuple(self._position), loaded.decision.name, loaded.notices
        self.depth = max(map(len, self._hierarchies))
        """The coarsest level. An attribute with fewer levels stays at its own coarsest."""

    def __len__(self) -> int:
        """The number of rows in use: those that have a decision and were not removed."""
        return len(self.rows)

    def __repr__(self) -> str:
        sizes = counted(len(self), "row"), counted(len(self.attributes), "attribute"), counted(self.depth, "level")
        return f"<MultiScale: {', '.join(sizes)}, decision {self.decision!r}>"

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was done to the table that its user may not expect."""
        incomplete = [one.name for one in self._hierarchies if any(None in level.values for level in one.levels)]
        missing = Notice("missing values", f"Missing values count as a value of their own, in {listed(incomplete)}.")
        return self._notices + (missing,) * bool(incomplete)

    @property
    def rows(self) -> NDArray[np.intp]:
        """The numbers of the rows in use, in the order of `frame` and `table`."""
        return np.flatnonzero(self._rows.labels[: self._rows.size] >= 0)

    @property
    def levels(self) -> dict[str, int]:
        """How many levels each attribute has."""
        return {hierarchy.name: len(hierarchy) for hierarchy in self._hierarchies}

    @cached_property
    def coarser_columns(self) -> frozenset[str]:
        """The names under which a new row may give its values above level 1."""
        names = ((*one.columns[1:], *(level.name for level in one.levels[1:])) for one in self._hierarchies)
        return frozenset(chain.from_iterable(names))

    def describe(self) -> list[dict[str, Any]]:
        """For each attribute: where its levels come from, and how many values each has."""
        return [
            {"name": one.name, "from": one.origin, "values": [len(level.values) for level in one.levels]}
            for one in self._hierarchies
        ]

    def groups(self, attribute: str, level: int) -> dict[Any, list[Any]]:
        """List the values of a level, each with the values one level finer that belong to it.

        Parameters
        ----------
        attribute : str
        level : int
            From 2.

        Returns
        -------
        dict
        """
        hierarchy = self._hierarchies[self._attribute(attribute)]
        _require_level(hierarchy, level, least=2)
        finer, values = hierarchy.levels[level - 2], hierarchy.levels[level - 1].values
        groups: dict[Any, list[Any]] = {value: [] for value in values}
        for value, parent in zip(finer.values, finer.parents, strict=True):
            groups[values[parent]].append(value)
        return groups

    def optimal_scale(self, kind: str = "lower") -> int:
        """Find the coarsest level at which every row keeps what it has at level 1.

        Parameters
        ----------
        kind : {"lower", "upper", "distribution", "max_distribution"}, default "lower"
            What a row must keep: its certain decision, if any; its possible decisions; their proportions; or the most
            frequent of them.

        Returns
        -------
        int
        """
        return self._rows.consistent_levels(as_kind(kind))

    def conflict(self, kind: str = "lower") -> Conflict | None:
        """Show why the level after the optimal scale fails.

        Parameters
        ----------
        kind : str, default "lower"
            As for `optimal_scale`.

        Returns
        -------
        Conflict or None
            None if there is no such level.
        """
        level = self.optimal_scale(kind) + 1
        if level > self.depth:
            return None
        snapshot = self._rows.snapshot()
        pair = snapshot.conflict(as_kind(kind), level - 1)
        assert pair is not None
        first, second = (
            {self._decision.values[label]: count for label, count in snapshot.decision_counts(row).items()}
            for row in pair
        )
        return Conflict(level, (snapshot.number(pair[0]), snapshot.number(pair[1])), (first, second))

    def optimal_combination(self, kind: str = "lower") -> dict[str, int | None]:
        """Find a level for each attribute such that none can get coarser.

        No attribute is finer than at the optimal scale. Where there is a choice, later attributes give way first.

        Parameters
        ----------
        kind : str, default "lower"
            As for `optimal_scale`.

        Returns
        -------
        dict of str to int or None
            None drops the attribute.
        """
        return self._named(one_combination(self._rows.snapshot(), as_kind(kind)))

    def optimal_combinations(self, kind: str = "lower", limit: int = 20_000) -> list[dict[str, int | None]]:
        """List all optimal combinations.

        Parameters
        ----------
        kind : str, default "lower"
            As for `optimal_scale`.
        limit : int, default 20,000
            Refuse past so many candidates.

        Returns
        -------
        list of dict
            Those with the fewest attributes first.
        """
        require_count("limit", limit, least=1)
        return [self._named(one) for one in all_combinations(self._rows.snapshot(), as_kind(kind), limit)]

    def _named(self, combination: Combination) -> dict[str, int | None]:
        levels = zip(self._hierarchies, combination, strict=True)
        return {hierarchy.name: at + 1 if at < len(hierarchy) else None for hierarchy, at in levels}

    def frame(self, scale: Scale | None = None) -> pl.DataFrame:
        """Give the rows in use as a frame.

        Parameters
        ----------
        scale : int or dict, optional
            A level or a combination. By default all levels, as columns a@1, a@2, ...

        Returns
        -------
        polars.DataFrame
        """
        if scale is None:
            wanted = [
                (level.name, attribute, at)
                for attribute, hierarchy in enumerate(self._hierarchies)
                for at, level in enumerate(hierarchy.levels)
            ]
        else:
            wanted = [(self.attributes[attribute], attribute, at) for attribute, at in self._levels_of(scale)]
        rows, columns = self.rows, {}
        for name, attribute, at in wanted:
            hierarchy = self._hierarchies[attribute]
            codes = hierarchy.ancestors(at)[self._rows.finest(attribute)[rows]]
            columns[name] = hierarchy.levels[at].series().gather(codes)
        return pl.DataFrame(columns | {self.decision: self._decision.series().gather(self._rows.labels[rows])})

    def table(self, scale: Scale) -> Table:
        """Give the ordinary table at one scale, for reducts and rules.

        Parameters
        ----------
        scale : int or dict
            A level, or a combination.

        Returns
        -------
        Table
        """
        return Table(Source(self.frame(scale)), self.decision, nominal="all", missing="value")

    def _levels_of(self, scale: Scale) -> list[tuple[int, int]]:
        if not isinstance(scale, Mapping):
            require_count("scale", scale, least=1)
            if scale > self.depth:
                raise ReductaError(f"scale must be a level from 1 to {self.depth}, not {scale}.")
            scale = {name: min(scale, depth) for name, depth in self.levels.items()}
        chosen = sorted((self._attribute(name), level) for name, level in scale.items() if level is not None)
        for attribute, level in chosen:
            _require_level(self._hierarchies[attribute], level)
        return [(attribute, level - 1) for attribute, level in chosen]

    def prepare_changes(self) -> None:
        """Build the index for changes now. Otherwise the first answer after a change builds it."""
        self._rows.index()

    def set_value(self, row: int, attribute: str, value: Any) -> None:
        """Give a row a level-1 value. The coarser ones follow.

        Parameters
        ----------
        row : int
        attribute : str
        value : object
            A new value comes as a list, with the coarser ones that it needs.
        """
        if attribute == self.decision:
            return self.set_decision(row, value)
        row, at = self._row(row), self._attribute(attribute)
        return self._rows.set_code(row, at, self._hierarchies[at].code(0, value))

    def set_decision(self, row: int, decision: Any) -> None:
        """Change a row's decision.

        Parameters
        ----------
        row : int
        decision : object
            With None the row is left out until it has one again.
        """
        self._rows.set_label(self._row(row), self._label(decision))

    def regroup(self, attribute: str, level: int, value: Any, to: Any) -> None:
        """Move a value into another group, for every row.

        Parameters
        ----------
        attribute : str
        level : int
            That of the group.
        value : object
            Of the level before.
        to : object
            The group. A new one comes as in `set_value`.
        """
        at = self._attribute(attribute)
        hierarchy = self._hierarchies[at]
        _require_level(hierarchy, level, least=2)
        code = hierarchy.levels[level - 2].known(value)
        self._rows.regroup(at, level - 2, code, hierarchy.code(level - 1, to))

    def add_row(self, row: Mapping[str, Any]) -> int:
        """Add a row.

        Parameters
        ----------
        row : dict
            Its cells, by the table's columns or by attribute.

        Returns
        -------
        int
            Its number.
        """
        row = dict(row) if hasattr(row, "iloc") else row
        if not isinstance(row, Mapping):
            raise ReductaError(f"A row must be a dict from columns to values, not {row!r}.")
        return self.add_rows([row])[0]

    def add_rows(self, rows: Any) -> range:
        """Add rows, all or none.

        Parameters
        ----------
        rows : frame or list of dict

        Returns
        -------
        range
            Their numbers.
        """
        if not (isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows)):
            rows = records(as_source(rows))
        levels = [self._decision, *(level for hierarchy in self._hierarchies for level in hierarchy.levels)]
        sizes = [len(level.values) for level in levels]
        codes: list[list[int]] = []
        labels: list[int] = []
        try:
            for row in rows:
                codes.append([hierarchy.code(0, values_in(row, hierarchy)) for hierarchy in self._hierarchies])
                if self.decision not in row:
                    raise ReductaError(f"A new row needs {self.decision!r}. Leave it empty if it is not known yet.")
                labels.append(self._label(row[self.decision]))
        except BaseException:
            for level, size in zip(levels, sizes, strict=True):
                level.truncate(size)
            raise
        return self._rows.append(np.array(codes, np.uint32).reshape(-1, len(self.attributes)).T, labels)

    def remove_row(self, row: int) -> None:
        """Remove a row.

        Parameters
        ----------
        row : int
        """
        self._rows.set_label(self._row(row), REMOVED)

    def remove_rows(self, rows: Iterable[int]) -> None:
        """Remove rows, all or none.

        Parameters
        ----------
        rows : iterable of int
        """
        if not isinstance(rows, Iterable):
            raise ReductaError(f"rows must be a list of row numbers, not {rows!r}.")
        for row in {self._row(row) for row in rows}:
            self._rows.set_label(row, REMOVED)

    def _label(self, decision: Any) -> int:
        self._decision.require_no_misspelling(decision := self._decision.spelled(decision))
        return UNDECIDED if decision is None else self._decision.code(decision)

    def _row(self, row: int) -> int:
        if type(row) is not int or row < 0:  # the full check would be a tenth of a change's time
            require_count("row", row)
        if row >= self._rows.size:
            raise ReductaError(f"row must be below {self._rows.size:,}, as rows count from 0, not {row}.")
        if self._rows.labels[row] == REMOVED:
            raise ReductaError(f"Row {row} was removed. Add it again as a new row.")
        return int(row)

    def _attribute(self, name: str) -> int:
        if not isinstance(name, str) or name not in self._position:
            raise unknown_name("attribute", name, self.attributes)
        return self._position[name]


def _require_level(hierarchy: Hierarchy, level: int, least: int = 1) -> None:
    require_count("level", level, least=1)
    if level > len(hierarchy):
        raise ReductaError(f"{hierarchy.name!r} has {counted(len(hierarchy), 'level')}, so it has no level {level}.")
    if level < least:
        raise ReductaError("Level 1 groups no finer values. Name a level from 2, or set a row's value.")
