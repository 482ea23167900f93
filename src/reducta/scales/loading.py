"""Turn a user's table into hierarchies and codes, refusing levels that do not nest."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Column, encode
from reducta.encoding.columns import as_floats, left_out_notices
from reducta.encoding.cuts import bin_codes
from reducta.encoding.decision import read_classes, with_roles
from reducta.encoding.encoded import Codes, Measured
from reducta.encoding.fitting import ColumnFitter
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError
from reducta.granules.layout import TILE
from reducta.io import Source
from reducta.notices import Notice
from reducta.options import require_count
from reducta.phrasing import listed
from reducta.relations import Bins
from reducta.runtime.jit import kernel
from reducta.runtime.progress import report
from reducta.runtime.threads import map_spans
from reducta.scales.hierarchy import Hierarchy, Level, is_number, shown
from reducta.scales.scheme import Cuts, Groups, Scheme, columns_of, scheme_of

_QUANTILE_LEVELS = 4
_MOST_QUANTILE_LEVELS = 16


class Loaded(NamedTuple):
    hierarchies: list[Hierarchy]
    codes: list[list[Codes]]
    """For each attribute, the rows' codes at the levels that were read from columns."""
    decision: Level
    labels: NDArray[np.int32]
    """-1 for a row with no decision."""
    notices: tuple[Notice, ...]


def load(source: Source, decision: Any, scales: Any, levels: int | None, options: TableOptions) -> Loaded:
    if levels is not None:
        require_count("levels", levels, least=1)
        if levels > _MOST_QUANTILE_LEVELS:
            raise ReductaError(f"levels must be at most {_MOST_QUANTILE_LEVELS}, not {levels}: each doubles the bins.")
    if decision is None:
        raise ReductaError("A multi-scale table needs a decision. Name its column.")
    if len(source) == 0:
        raise ReductaError(f"{source.paths[0] if source.paths else 'The table'} has no rows.")
    source = with_roles(source, decision, options)
    target, labels = read_classes(source, decision, options, "a multi-scale table")
    if target.parts:
        raise ReductaError("A multi-scale table takes one decision column. Join them into one.")
    scheme, ignored = scheme_of(scales, source.names, options.ignore)
    source.refuse_doubts(lambda name: name in ignored or options.is_nominal(name))
    _require_distinct_roles(target.name, scheme, ignored, source.names)
    levels = levels or min(max(map(len, scheme.values()), default=_QUANTILE_LEVELS), _MOST_QUANTILE_LEVELS)

    as_values = [level for scale in scheme.values() for level in scale if isinstance(level, str)]
    apart = [name for name in (target.name, *scheme) if name in source.names and name not in as_values]
    options = replace(
        options.with_nominal(as_values),
        ignore=(*ignored, *apart),
        include=tuple(name for name in options.include if name not in apart),
        numeric=Bins(2**levels, "quantile"),
    )
    reader = _Reader(source, options)
    scheme |= reader.plain_scales(set(as_values), levels)
    if not scheme:
        raise ReductaError("The table has no attribute beside its decision. Add one, or list one under include.")
    position = {name: at for at, name in enumerate(source.names)}
    names = sorted(scheme, key=lambda name: position[columns_of(name, scheme[name])[0]])
    report("Checking that the levels nest")
    spans = map_spans(
        lambda start, stop: [reader.attribute(name, scheme[name]) for name in names[start:stop]],
        len(names),
        len(source) * len(names),
    )
    hierarchies, codes = map(list, zip(*(attribute for span in spans for attribute in span), strict=True))
    labels = labels.astype(np.int32)
    labels[labels == target.levels] = -1
    notices = (*source.notices, *left_out_notices([target]), *reader.notices)
    return Loaded(hierarchies, codes, Level(target.name, target.values), labels, notices)


def _require_distinct_roles(decision: str, scheme: Scheme, ignored: list[str], names: list[str]) -> None:
    if decision in ignored:
        raise ReductaError(f"Column {decision!r} is the decision and is also ignored. Name another decision.")
    for name, levels in scheme.items():
        columns = columns_of(name, levels)
        if decision in (name, *columns):
            raise ReductaError(f"Column {decision!r} is the decision and also part of {name!r}. Name another decision.")
        if name in names and name not in (*columns, *ignored):
            raise ReductaError(
                f"{name!r} names both a column and the scale of {listed(columns)}. Rename or ignore the column."
            )


class _Reader:
    """Reads attributes from the columns as `Table` would code them."""

    def __init__(self, source: Source, options: TableOptions) -> None:
        self._source = source
        self._columns: dict[str, tuple[Column, Codes]] = {}
        self._quantiled: set[str] = set()
        columns, encoded, _ = encode(source, None, options)
        left_out = [column for column in columns if column.kind == "identifier"]
        for at, column in enumerate(column for column in columns if column.is_attribute):
            if at not in encoded.measured:
                self._columns[column.name] = column, encoded.codes(at)
            for name in column.sources if at in encoded.measured else ():
                # The two ends of an interval have scales of their own.
                end, codes = ColumnFitter(options, None, 1, source.place).fit(name, source.frame[name])
                if isinstance(codes, Measured):
                    raise ReductaError(
                        f"Column {name!r} holds intervals, which have no levels. List it under ignore or nominal."
                    )
                if codes is None:
                    left_out.append(end)
                else:
                    self._columns[name] = end, codes
        self.notices = left_out_notices(left_out)

    def plain_scales(self, taken: set[str], levels: int) -> Scheme:
        """Nested quantiles for each numeric column that has no scale, and one level for any other."""
        scheme: Scheme = {}
        for name, (column, codes) in self._columns.items():
            if column.kind == "binned":
                self._quantiled.add(name)
                scheme[name] = [*_nested_quantiles(column.cuts, codes, levels)]
            elif name not in taken:
                scheme[name] = [name]
        return scheme

    def attribute(self, name: str, scale: list[str | Cuts | Groups]) -> tuple[Hierarchy, list[Codes]]:
        levels: list[Level] = []
        codes: list[Codes] = []
        for number, given in enumerate(scale, 1):
            title = f"{name}@{number}" if len(scale) > 1 else name
            if isinstance(given, str):
                column, cells = self._columns[given]
                level = Level(title, [*column.values, None] if column.gaps else column.values)
                if levels:
                    levels[-1].parents = self._parents(name, number, levels[-1], level, codes[-1], cells)
                codes.append(cells)
            elif isinstance(given, dict):
                level = _group(title, given, levels, is_open=number == 2 and isinstance(scale[0], str))
            elif levels:
                level = self._cut_again(name, number, title, given, levels[-1])
            else:
                cells = self._columns[name][1] if name in self._quantiled else self._bins(name, given)
                level = Level.of_bins(title, given, with_missing=bool(cells.max() > len(given)))
                codes.append(cells)
            levels.append(level)
        ways = {str: "columns" if len(codes) > 1 else "values", tuple: "cuts", dict: "groups"}
        origin = "quantiles" if name in self._quantiled else ", ".join(dict.fromkeys(ways[type(one)] for one in scale))
        return Hierarchy(name, levels, columns_of(name, scale), origin), codes

    def _bins(self, name: str, cuts: Cuts) -> Codes:
        return bin_codes(as_floats(name, self._source.frame[name]), np.array(cuts, np.float64))

    def _parents(self, name: str, number: int, finer: Level, level: Level, below: Codes, above: Codes) -> list[int]:
        parents = np.full(len(finer.values), -1, np.int32)
        row = _learn_parents(below, above, parents)
        if row >= 0:
            first = int(np.argmax(below == below[row]))
            raise ReductaError(
                f"The levels of {name!r} do not nest: {shown(finer.values[below[row]])} at level {number - 1} is "
                f"{shown(level.values[above[first]])} at level {number} in {self._source.place(first)}, but "
                f"{shown(level.values[above[row]])} in {self._source.place(row)}. Correct one of them."
            )
        return parents.tolist()

    def _cut_again(self, name: str, number: int, title: str, cuts: Cuts, finer: Level) -> Level:
        level = Level.of_bins(title, cuts, with_missing=None in finer.values)
        if finer.cuts is None:
            if words := [value for value in finer.values if value is not None and not is_number(value)]:
                raise ReductaError(f"Level {number} of {name!r} has cut points, but {words[0]!r} is not a number.")
            finer.parents = [len(cuts) + 1 if value is None else bisect_left(cuts, value) for value in finer.values]
            return level
        if stray := sorted(set(cuts) - set(finer.cuts)):
            if name in self._source.names:  # where two rows show the fault, name them
                bins = self._bins(name, tuple(finer.cuts)), self._bins(name, cuts)
                self._parents(name, number, finer, level, *bins)
            raise ReductaError(
                f"The levels of {name!r} do not nest: the cut {stray[0]:g} of level {number} splits "
                f"{finer.spelled(stray[0])!r} of level {number - 1}. Add the cut to the finer levels."
            )
        tops = [bisect_left(cuts, top) for top in finer.cuts]
        finer.parents = [*tops, len(cuts), len(cuts) + 1][: len(finer.values)]
        return level


def _group(title: str, groups: Groups, levels: list[Level], is_open: bool) -> Level:
    """The next level. Where the finer one `is_open`, groups may name values that no row holds yet."""
    finer, level = levels[-1], Level(title, groups)
    parent_of: dict[int, int] = {}
    for parent, members in enumerate(groups.values()):
        for member in members:
            code = finer.code(member) if is_open else finer.known(member)
            if parent_of.setdefault(code, parent) != parent:
                raise ReductaError(
                    f"The groups of {title!r} do not nest: {shown(finer.values[code])} is in both "
                    f"{level.values[parent_of[code]]!r} and {level.values[parent]!r}. Take it out of one."
                )
    if stray := [value for code, value in enumerate(finer.values) if code not in parent_of and value is not None]:
        raise ReductaError(f"No group of {title!r} holds {listed(stray)}. Put every finer value in one group.")
    finer.parents = [parent_of[code] if code in parent_of else level.code(None) for code in range(len(finer.values))]
    return level


def _nested_quantiles(finest: Cuts, codes: Codes, levels: int) -> list[Cuts]:
    """Each level keeps those cuts of the one before that lie nearest to half as many quantiles."""
    below = np.bincount(codes, minlength=len(finest) + 1)[: len(finest) + 1].cumsum()
    rows, kept, nested = below[-1], np.arange(len(finest)), [finest]
    for bins in (2**power for power in range(levels - 1, 0, -1)):
        if len(kept) >= bins:
            halfway = (below[kept[:-1]] + below[kept[1:]]) * bins
            kept = kept[np.unique(np.searchsorted(halfway, 2 * rows * np.arange(1, bins)))]
        nested.append(tuple(finest[at] for at in kept))
    return nested


@kernel
def _learn_parents(below: Codes, above: Codes, parents: NDArray[np.int32]) -> int:
    """Note each finer code's coarser code. Returns the first row that contradicts an earlier one, or -1."""
    for first in range(0, len(below), TILE):
        finer, coarser = below[first : first + TILE], above[first : first + TILE]
        news = np.int32(0)
        for at in range(len(finer)):  # with no branch, for vector instructions
            news = np.int32(news | (parents[finer[at]] ^ np.int32(coarser[at])))
        for at in range(len(finer) if news else 0):
            if parents[finer[at]] not in (-1, np.int64(coarser[at])):
                return first + at
            parents[finer[at]] = coarser[at]
    return -1
