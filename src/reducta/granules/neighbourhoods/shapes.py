"""Every relation as boxes and balls, so that the kernels know only those two.

On each *axis* a row has a range of whole numbers, and similar rows have ranges that meet on every axis: their *boxes*
touch. For equality and `Overlap` that is the whole test. `Dominance` and `Radius` add up costs, so there the box is
only a filter, and the row's *ball*, a centre and a reach in float64, decides. A tolerated missing value spans
its whole axis.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.neighbourhoods.costs import Comparison, Floats, Spreads, comparison_of, spread_of, tolerated_code
from reducta.runtime.jit import borrowing, inline, kernel
from reducta.runtime.lanes import lesser
from reducta.runtime.threads import map_spans

Keys = NDArray[Any]
Rows = NDArray[np.uint32]

_TINY = 1e-300
_TOP_EXPONENT = 960  # far from both ends of float64, even for a column of both large and tiny cells
_SAMPLED, _LEAST_STEP = 48, 4
_CELLS_PER_CALL = 1 << 15


class _Columns(NamedTuple):
    """Attributes that have balls, a line for each. Short ones go together, as a call costs more than their work."""

    attributes: NDArray[np.int64]
    are_radii: NDArray[np.bool_]
    parameters: Floats
    """`Relation.reach` for a spread of 1."""
    spreads: Floats
    low: Floats
    high: Floats


class Shapes:
    """The boxes and balls of one table, each made when it is first needed."""

    def __init__(self, encoded: Encoded, spreads: Spreads | None = None) -> None:
        self.encoded, self._spreads = encoded, dict(spreads or {})
        self.has_ball = np.zeros(encoded.width, np.bool_)
        self.depth = np.ones(encoded.width, np.int64)
        """How many axes each attribute has."""
        measured, levels = np.fromiter(encoded.measured, np.intp), encoded.sizes.copy()
        relations = [one.relation for one in encoded.measured.values()]
        kinds = {id(relation): relation for relation in relations}  # thousands of columns share a few
        kind = np.array([*map({key: at for at, key in enumerate(kinds)}.get, map(id, relations))], np.intp)
        self._are_radii, self._parameters = np.zeros(encoded.width, np.bool_), np.zeros(encoded.width)
        for at, relation in enumerate(kinds.values()):
            some = measured[kind == at]
            self._are_radii[some], self.has_ball[some] = relation.compares == "numeric", relation.additive
            self._parameters[some], self.depth[some] = relation.reach(1.0) if relation.additive else 0, relation.axes
        balls = self.has_ball[measured]
        self.depth[measured] += balls & encoded.has_missing[measured] & (not encoded.tolerate)
        levels[measured] = np.where(balls, 1 << 16, max(encoded.rows, 1 << 16))
        self._first_axis = self.depth.cumsum() - self.depth
        self.keys = np.empty((self.depth.sum(), encoded.rows, 2), np.min_scalar_type(levels.max(initial=1) - 1))
        """`keys[axis, row]`: the two ends of a range."""
        self.ceilings = np.zeros(len(self.keys), np.int64)
        """For each axis of an attribute with no ball, a key that only the upper end of a missing value can pass."""
        self.caps = np.where(self._are_radii, np.inf, 1 / np.maximum(self._parameters, _TINY))
        """The most that a ball's distance can be, which is infinite for a `Radius`."""
        self.usual = np.zeros((encoded.width, 2))
        """The middle of an attribute's balls and their reach, outliers aside. Only speed depends on them."""
        self._ball_spreads, self._scales = np.ones(encoded.width), np.ones(encoded.width)
        """Balls hold cells times a power of two, which is exact and keeps them from overflow and underflow."""
        self._ready: set[int] = set()
        self._lock = Lock()

    def _spread(self, attribute: int) -> float:
        if attribute not in self._spreads:
            self._spreads[attribute] = spread_of(self.encoded.measured[attribute].low)
        return self._spreads[attribute]

    def comparison(self, attribute: int) -> Comparison:
        if self.encoded.relation(attribute).scaled:
            self._spread(attribute)
        return comparison_of(self.encoded, attribute, self._spreads)

    def axes(self, attributes: Iterable[int]) -> NDArray[np.int64]:
        """The axes of these attributes, with their keys ready."""
        attributes = list(attributes)
        with self._lock:
            if new := [attribute for attribute in dict.fromkeys(attributes) if attribute not in self._ready]:
                work = self.encoded.rows * len(new) * (self.encoded.rows > 10_000)  # short columns are all Python
                map_spans(lambda start, stop: self._prepare(new[start:stop]), len(new), 10 * work)
        first, depths = self._first_axis[attributes], self.depth[attributes]
        ends = depths.cumsum()
        return (first + depths - ends).repeat(depths) + np.arange(ends[-1] if attributes else 0)

    def _prepare(self, attributes: list[int]) -> None:
        some = np.array(attributes, np.intp)
        balls = some[self.has_ball[some]].tolist()
        for attribute in some[self.has_ball[some] & self._are_radii[some]].tolist():
            self._ball_spreads[attribute] = self._spread(attribute) or np.inf  # a constant column parts no rows
        top = 256**self.keys.itemsize - 1
        for _, columns in self._in_batches(balls):
            _prepare_balls(*columns, self._first_axis, self.depth, top, self._scales, self.usual, self.keys)
        for attribute in some[~self.has_ball[some]].tolist():
            self._prepare_box(attribute, top)
        self._ready.update(attributes)

    def _prepare_box(self, attribute: int, top: int) -> None:
        encoded = self.encoded
        keys, ceilings = self.keys[self._first_axis[attribute] :], self.ceilings[self._first_axis[attribute] :]
        if attribute not in encoded.measured:
            ceilings[0] = encoded.sizes[attribute]
            _code_keys(encoded.codes(attribute), tolerated_code(encoded, attribute), top, keys[0])
        else:
            low, high, relation = encoded.measured[attribute]
            for axis, ends in enumerate(relation.ranges(low, high)):
                ceilings[axis] = _rank_keys(ends, keys[axis])
                if encoded.tolerate and encoded.has_missing[attribute]:
                    keys[axis, np.isnan(low)] = 0, top

    def _in_batches(self, attributes: Sequence[int]) -> Iterator[tuple[slice, _Columns]]:
        step = 1 + _CELLS_PER_CALL // max(self.encoded.rows, 1)
        for start in range(0, len(attributes), step):
            part = slice(start, start + step)
            lows, highs, _ = zip(*map(self.encoded.measured.__getitem__, attributes[part]), strict=True)
            low, high = (np.array(ends) if step > 1 else ends[0][None] for ends in (lows, highs))
            some = np.array(attributes[part], np.int64)
            yield (
                part,
                _Columns(some, self._are_radii[some], self._parameters[some], self._ball_spreads[some], low, high),
            )

    def copy_balls(self, attributes: Sequence[int], rows: Rows, balls: Floats, places: NDArray[np.int64]) -> None:
        """Write the ball of `rows[i, j]` to `balls[i, slot, :, lane + j]`. `places` has each one's slot and lane."""
        for part, columns in self._in_batches(attributes):
            _copy_balls(*columns, self._scales, rows, balls, places[part])


@borrowing
def ball_costs(apart: Any, reaches: Any, reach: Any, cap: float) -> Any:
    """The costs of lanes of balls whose centres are so far apart. A `Radius` stores the inverse of its reach."""
    if cap == np.inf:
        distance = apart * lesser(reaches, reach)
        return distance * distance
    distance = apart / (reaches + reach)
    return lesser(distance * distance, cap * cap)


@kernel
def _copy_balls(
    attributes: NDArray[np.int64],
    are_radii: NDArray[np.bool_],
    parameters: Floats,
    spreads: Floats,
    lows: Floats,
    highs: Floats,
    scales: Floats,
    rows: Rows,
    balls: Floats,
    places: NDArray[np.int64],
) -> None:
    for line in range(len(lows)):
        is_radius, parameter, low, high = are_radii[line], parameters[line], lows[line], highs[line]
        slot, lane, scale = places[line, 0], places[line, 1], scales[attributes[line]]
        half, inverse = scale / 2, 1 / max(parameter * (spreads[line] * scale), _TINY)
        for tile in range(rows.shape[0]):
            for at in range(rows.shape[1]):
                row = rows[tile, at]
                if low[row] != low[row]:
                    centre, reach = 0.0, 0.0 if is_radius else np.inf
                elif is_radius:
                    centre, reach = low[row] * scale, inverse
                else:
                    centre = low[row] * half + high[row] * half
                    reach = max((high[row] * half - low[row] * half) * parameter, _TINY)  # equal points cost 0, not 0/0
                balls[tile, slot, 0, lane + at], balls[tile, slot, 1, lane + at] = centre, reach


@kernel
def _code_keys(codes: NDArray[Any], missing: int, top: int, keys: Keys) -> None:
    ends = keys.reshape(-1)
    for row in range(len(codes)):
        code = np.int64(codes[row])
        ends[2 * row], ends[2 * row + 1] = (0, top) if code == missing else (code, code)


@kernel
def _prepare_balls(
    attributes: NDArray[np.int64],
    are_radii: NDArray[np.bool_],
    parameters: Floats,
    spreads: Floats,
    low: Floats,
    high: Floats,
    first_axis: NDArray[np.int64],
    depth: NDArray[np.int64],
    top: int,
    scales: Floats,
    usual: Floats,
    keys: Keys,
) -> None:
    for line, attribute in enumerate(attributes):
        scale = scales[attribute] = _scale_of(low[line], high[line])
        axis, is_radius = first_axis[attribute], are_radii[line]
        parameter = parameters[line] * (spreads[line] * scale if is_radius else 1)
        middle, span, reach = _usual(is_radius, parameter, scale, low[line], high[line])
        usual[attribute, 0], usual[attribute, 1] = middle, reach
        _ball_keys(is_radius, parameter, scale, low[line], high[line], middle - span / 2, span, top, keys[axis])
        for row in range(low.shape[1] if depth[attribute] == 2 else 0):  # under missing="value"
            keys[axis + 1, row, 0] = keys[axis + 1, row, 1] = low[line, row] != low[line, row]


@inline
def _scale_of(low: Floats, high: Floats) -> float:
    largest = 0.0
    for row in range(len(low)):
        size = max(-low[row], high[row])
        largest = size if size > largest else largest
    return math.ldexp(1.0, min(_TOP_EXPONENT - math.frexp(largest)[1], _TOP_EXPONENT))


@inline
def _usual(is_radius: bool, parameter: float, scale: float, low: Floats, high: Floats) -> tuple[float, float, float]:
    """The middle of the balls, the span that keys should cover, and the reach of most."""
    sample, known = np.zeros((3, _SAMPLED + 1)), 0
    for row in range(0, len(low), max(1 + len(low) // _SAMPLED, _LEAST_STEP)):
        if low[row] == low[row]:
            first, last = low[row] * scale, high[row] * scale
            for line, value in enumerate((first, last, (last - first) / 2)):
                at = known  # an insertion sort compiles far sooner than Numba's own
                while at and sample[line, at - 1] > value:
                    sample[line, at], at = sample[line, at - 1], at - 1
                sample[line, at] = value
            known += 1
    least, most = sample[0, known // 20], sample[1, known - 1 - known // 20]
    reach = parameter * (0.5 if is_radius else sample[2, known // 2])
    span = 3 * (most - least + 2 * reach * is_radius)
    return least / 2 + most / 2, span, reach if _TINY < reach < 1 / _TINY else scale


@inline
def _ball_keys(
    is_radius: bool,
    parameter: float,
    scale: float,
    low: Floats,
    high: Floats,
    base: float,
    span: float,
    top: int,
    keys: Keys,
) -> None:
    """Intervals shrunk about their centres by ε, or numbers widened by half the radius, must meet to be similar."""
    # From ε = 1 on, no attribute parts two rows by itself.
    shrink = np.nan if not is_radius and parameter > 1 - 1e-6 else parameter / 2 * (1 + 1e-6)
    per_key, ends = top / span, keys.reshape(-1)
    for row in range(len(low)):
        centre = (low[row] * scale + high[row] * scale) / 2
        reach = shrink if is_radius else shrink * (high[row] * scale - low[row] * scale)
        first, last = (centre - reach - base) * per_key, (centre + reach - base) * per_key
        # Written so that NaN, from a missing value or an overflow, widens the range.
        ends[2 * row] = min(first, top) if first > 0 else 0
        ends[2 * row + 1] = max(last, 0) if last < top else top


def _rank_keys(ends: Floats, keys: Keys) -> int:
    return _ranked(ends[0], ends[1], ends[0].argsort(), keys) or _ranked(ends[0], ends[1], np.lexsort(ends[::-1]), keys)


@kernel
def _ranked(rough: Floats, rest: Floats, order: NDArray[np.intp], keys: Keys) -> int:
    """Number the ends so that just the same ranges meet. Returns how many numbers that takes, or 0 if `order` has
    missed a difference in `rest`."""
    ends, rank, after_high, first = keys.reshape(-1), 0, False, 0
    while first < len(order):
        last, highs = first + 1, order[first] & 1
        while last < len(order) and rough[order[last]] == rough[order[first]]:
            if rest[order[last]] < rest[order[first]]:
                return 0
            if rest[order[last]] > rest[order[first]]:
                break
            highs, last = highs + (order[last] & 1), last + 1
        rank += after_high & (highs < last - first)
        for at in range(first, last):
            ends[order[at]] = rank
        after_high, first = highs > 0, last
    return rank + 1
