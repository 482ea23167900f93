"""What each attribute charges a pair of rows. This is the definition; `shapes` restates it for many pairs at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.relations.base import MOST_COST, Cost, cell_cost
from reducta.runtime.jit import inline, kernel

Floats = NDArray[np.float64]
Spreads = Mapping[int, float]
"""The standard deviation of each attribute whose relation is scaled."""


class Comparison(NamedTuple):
    cost: Cost
    tolerate: bool


def spread_of(values: Floats) -> float:
    """The population standard deviation, NaN aside. Summed in sorted order, so that row order cannot move it."""
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) == 0 or ordered[0] == ordered[-1]:
        return 0.0
    exponent = np.frexp(max(-ordered[0], ordered[-1]))[1]  # scaling by a power of two is exact, and no square overflows
    scaled = np.ldexp(ordered, -exponent)
    scaled -= scaled[len(scaled) // 2]  # far from zero, the rounding of the mean would count as spread
    return float(np.ldexp(scaled.std(), exponent))


def spreads_of(encoded: Encoded) -> dict[int, float]:
    return {at: spread_of(one.low) for at, one in encoded.measured.items() if one.relation.scaled}


def comparison_of(encoded: Encoded, attribute: int, spreads: Spreads | None = None) -> Comparison:
    relation, spread = encoded.relation(attribute), 0.0
    if relation.scaled:
        spread = spread_of(encoded.measured[attribute].low) if spreads is None else spreads[attribute]
    return Comparison(relation.cost(spread), encoded.tolerate)


def tolerated_code(encoded: Encoded, attribute: int) -> int:
    """The code that matches every other, or -1."""
    return int(encoded.missing_codes[attribute])


def ends_of(encoded: Encoded, attribute: int, rows: Any = slice(None)) -> tuple[Floats, Floats]:
    """Any attribute as intervals: a code or a number is both ends, and a missing value is NaN."""
    if measured := encoded.measured.get(attribute):
        return measured.low[rows], measured.high[rows]
    codes = encoded.codes(attribute)[rows].astype(np.float64)
    if encoded.has_missing[attribute]:
        codes[codes == encoded.sizes[attribute] - 1] = np.nan
    return codes, codes


@inline
def cost(comparison: Comparison, low: float, high: float, other_low: float, other_high: float) -> float:
    missing, other_missing = low != low, other_low != other_low
    if missing or other_missing:
        return 0.0 if comparison.tolerate or (missing and other_missing) else np.inf
    if low == other_low and high == other_high:
        return 0.0
    return cell_cost(comparison.cost, low, high, other_low, other_high)


@kernel
def _costs(
    comparison: Comparison, low: Floats, high: Floats, other_low: Floats, other_high: Floats, costs: Floats
) -> None:
    for at in range(len(costs)):
        costs[at] = cost(comparison, low[at], high[at], other_low[at], other_high[at])


def pair_costs(
    encoded: Encoded,
    first: NDArray[Any],
    second: NDArray[Any],
    attributes: Sequence[int] | None = None,
    spreads: Spreads | None = None,
) -> Floats:
    """`costs[p, a]`: what the a-th of `attributes`, or of all, charges the rows `first[p]` and `second[p]`.

    Pass `spreads_of(encoded)` when calling often, to save finding them each time.
    """
    attributes = range(encoded.width) if attributes is None else attributes
    costs = np.empty((len(attributes), len(first)))
    for line, attribute in zip(costs, attributes, strict=True):
        comparison = comparison_of(encoded, attribute, spreads)
        _costs(comparison, *ends_of(encoded, attribute, first), *ends_of(encoded, attribute, second), line)
    return costs.T


def keep_similar(
    encoded: Encoded,
    row: int,
    rows: NDArray[np.intp],
    attributes: Sequence[int],
    comparison: Callable[[int], Comparison],
) -> NDArray[np.intp]:
    """Those of `rows`, which hold `row`, that are similar to it under these attributes."""
    rows, spent = rows.copy(), np.zeros(len(rows))
    for attribute in attributes:
        if len(rows) == 1:
            break
        if measured := encoded.measured.get(attribute):
            rows = rows[: _keep_near(comparison(attribute), measured.low, measured.high, row, rows, spent)]
        else:
            rows = rows[: _keep_equal(encoded.codes(attribute), tolerated_code(encoded, attribute), row, rows, spent)]
    return rows


@kernel
def _keep_near(
    comparison: Comparison, low: Floats, high: Floats, row: int, rows: NDArray[np.intp], spent: Floats
) -> int:
    kept = 0
    for at, other in enumerate(rows):
        rows[kept], spent[kept] = other, spent[at] + cost(comparison, low[row], high[row], low[other], high[other])
        kept += spent[kept] <= MOST_COST
    return kept


@kernel
def _keep_equal(codes: NDArray[Any], missing: int, row: int, rows: NDArray[np.intp], spent: Floats) -> int:
    kept, code = 0, codes[row]
    for at, other in enumerate(rows):
        rows[kept], spent[kept] = other, spent[at]
        kept += (codes[other] == code) | (codes[other] == missing) | (code == missing)
    return kept
