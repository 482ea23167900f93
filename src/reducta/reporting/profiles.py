"""How the decision varies across one attribute: the rows of its chart."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding import Column
from reducta.phrasing import amount, counted
from reducta.prediction.cells import interval_ends, numbers_of
from reducta.table import Table

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

_MOST_VALUES = 10
_RANGES = 6
_FEW_ROWS = 10  # a line of fewer is drawn faint, and does not stretch the scale
_MOST_COLOURS = 6


class Palette:
    """The classes that get a colour of their own, commonest first. Any others share the last."""

    def __init__(self, table: Table) -> None:
        assert table.decision is not None and table.encoded.labels is not None
        classes = table.decision.values
        order = np.argsort(-np.bincount(table.encoded.labels, minlength=len(classes)), kind="stable")
        self.colour_of = np.minimum(np.argsort(order), _MOST_COLOURS - 1)
        self.names = [str(classes[at]) for at in order.tolist()]
        if len(classes) > _MOST_COLOURS:
            self.names[_MOST_COLOURS - 1 :] = [
                counted(len(classes) - _MOST_COLOURS + 1, "other class", "other classes")
            ]

    def shares(self, groups: Codes, labels: NDArray[Any], count: int, weights: Floats | None = None) -> Floats:
        """For each group, the share of each colour; zeros for a group with no rows."""
        colours = len(self.names)
        tally = np.bincount(groups * colours + self.colour_of[labels], weights, count * colours).reshape(count, colours)
        return tally / np.where(tally.any(axis=1), tally.sum(axis=1), 1)[:, None]


def profiles(table: Table, attributes: list[str], weights: Floats | None) -> dict[str, Any]:
    """The charts of these attributes, all on one scale.

    Of two classes the rarer one's share is drawn, of more each one's, and of a number its mean and quartiles.
    """
    palette = None if table.targets is not None else Palette(table)

    def figures(groups: Codes, count: int) -> list[list[float]]:
        if palette:
            return palette.shares(groups, table.encoded.labels, count, weights).tolist()  # type: ignore[arg-type]
        return [_spread(table.targets, weights, groups == at) for at in range(count)]  # type: ignore[arg-type]

    charts = {}
    for name, at in zip(attributes, table.indices(attributes), strict=True):
        groups, labels, unordered = _grouped(table, table.conditions[at])
        sizes = np.bincount(groups, minlength=len(labels)).tolist()
        lines = list(zip(labels, sizes, figures(groups, len(labels)), strict=True))
        lines[:unordered] = sorted(lines[:unordered], key=lambda line: line[2][0], reverse=palette is None)
        charts[name] = [{"label": label, "rows": rows, "values": values} for label, rows, values in lines if rows]
    overall = figures(np.zeros(len(table), np.intp), 1)[0]
    few = min(_FEW_ROWS, len(table) / 20)
    drawn = np.array([overall, *(line["values"] for lines in charts.values() for line in lines if line["rows"] >= few)])
    kind = "number" if palette is None else "rate" if len(palette.names) == 2 else "mix"
    low, high = {"number": (drawn.min(), drawn.max()), "rate": (0, drawn[:, -1].max()), "mix": (0, 1)}[kind]
    scale = {"low": float(low), "span": float(high - low) or 1.0, "few": few}
    return {"kind": kind, "classes": palette.names if palette else [], "overall": overall, "charts": charts} | scale


def _spread(targets: Floats, weights: Floats | None, chosen: NDArray[np.bool_]) -> list[float]:
    """The mean, and the lower and upper quartile."""
    if not chosen.any():
        return []
    weights = weights[chosen] if weights is not None and weights[chosen].any() else None
    quartiles = np.quantile(targets[chosen], [0.25, 0.75], method="inverted_cdf", weights=weights)
    return [float(np.average(targets[chosen], weights=weights)), *quartiles.tolist()]


class _Lines(NamedTuple):
    of_row: Codes
    labels: list[str]
    """The last is for missing values."""
    unordered: int = 0
    """How many of the first have no order of their own, and so stand in that of the decision."""


def _grouped(table: Table, column: Column) -> _Lines:
    rows = table.used_positions
    if column.kind == "interval":
        return _ranges(np.add(*interval_ends(table.source, column.sources))[rows] / 2, (), "centre ")
    cells = table.source.frame[column.name][rows]
    is_many_numbers = cells.dtype.is_numeric() and not table.options.is_nominal(column.name)
    if cells.n_unique() <= _MOST_VALUES or (column.kind == "nominal" and not is_many_numbers):
        return _values(cells)
    return _ranges(numbers_of(table.source, column.name)[rows], column.cuts, dtype=cells.dtype)


def _values(cells: pl.Series) -> _Lines:
    cells = (cells.fill_nan(None) if cells.dtype.is_float() else cells).alias("value")
    counts = cells.drop_nulls().value_counts().sort(["count", "value"], descending=[True, False])
    shown = counts["value"] if len(counts) <= _MOST_VALUES else counts["value"][: _MOST_VALUES - 1]
    is_ordered = cells.dtype.is_numeric() or cells.dtype.is_temporal()
    shown = shown.sort() if is_ordered else shown
    groups = np.where(cells.is_null().to_numpy(), len(shown) + 1, len(shown))
    for at, value in enumerate(shown):
        groups[cells.eq_missing(value).to_numpy()] = at
    labels = [np.format_float_positional(one, 10, trim="-") if isinstance(one, float) else str(one) for one in shown]
    rest = counted(len(counts) - len(shown), "other value")
    return _Lines(groups, [*labels, rest, "missing"], 0 if is_ordered else len(shown))


def _ranges(numbers: Floats, cuts: tuple[float, ...], prefix: str = "", dtype: Any = None) -> _Lines:
    """Ranges of about equal counts. A few cuts of the table's own are kept, since they show a short tail."""
    known = np.sort(numbers[np.isfinite(numbers)])
    edges: list[float] = []
    if len(known):
        places = [0.0, 1.0]
        own = list(cuts) if len(cuts) < _RANGES else []
        for at, edge in enumerate([*own, *np.quantile(known, np.arange(1, _RANGES) / _RANGES).tolist()]):
            edge = _rounded(edge, known, 0.005 if at < len(own) else 0.02)
            place = np.searchsorted(known, edge, "right") / len(known)
            if min(abs(place - other) for other in places) > (0 if at < len(own) else 0.5 / _RANGES):
                edges.append(edge)
                places.append(float(place))
    edges.sort()
    texts = [_moment(edge, dtype) if dtype is not None and dtype.is_temporal() else amount(edge, 12) for edge in edges]
    if all(abs(edge) < 10_000 for edge in edges):  # they may be years
        texts = [text.replace(",", "") for text in texts]
    labels = [f"{low} to {high}" for low, high in pairwise(texts)]
    labels = [f"up to {texts[0]}", *labels, f"over {texts[-1]}"] if texts else ["any value"]
    groups = np.where(np.isnan(numbers), len(labels), np.searchsorted(edges, numbers))
    return _Lines(groups, [*(prefix + label for label in labels), "missing"])


def _rounded(edge: float, known: Floats, slack: float) -> float:
    """With the fewest digits that move no more than this share of the sorted numbers across it, and never all."""
    below = int(np.searchsorted(known, edge, "right"))
    most = min(slack * len(known), below / 4, (len(known) - below) / 4)
    last = known[below - 1] if below else edge  # of whole numbers, this keeps the edge whole
    tried = (float(f"{one:.{digits}g}") for digits in range(2, 13) for one in (last, edge))
    return next((one for one in tried if abs(np.searchsorted(known, one, "right") - below) <= most), edge)


def _moment(seconds: float, dtype: Any) -> str:
    """Undo `numbers_of`."""
    micros = pl.Series([round(seconds * 1e6)])
    if dtype == pl.Time:
        return str((micros * 1000).cast(pl.Time).item())
    return str(micros.cast(pl.Duration("us") if dtype == pl.Duration else pl.Datetime("us")).cast(dtype).item())
