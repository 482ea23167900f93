"""Every relation as boxes and balls, so that the kernels know only those two.

On each *axis* a row has a range of whole numbers, and similar rows have ranges that meet on every axis: their *boxes*
touch. For equality and `Overlap` that is the whole test. `Dominance` and `Radius` add up costs, so there the box is
only a filter, and the row's *ball*, a centre and a reach in float64, decides. A tolerated gap spans its whole axis.
"""

from collections.abc import Iterable
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.neighbourhoods.costs import DOMINANCE, RADIUS, TIE, Floats, Rule, Spreads, rule_of, tolerated_code
from reducta.granules.neighbourhoods.lanes import lesser, product_error
from reducta.options import Dominance, Overlap, Radius
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.threads import map_spans

Keys = NDArray[Any]
Rows = NDArray[np.uint32]

_TINY = 1e-300
_SAMPLED = 48
_EXACT = Dominance(0), Radius(0)


class Usual(NamedTuple):
    """Where an attribute's balls lie and how large they are, outliers aside. Only speed depends on it."""

    middle: float
    span: float
    reach: float


class Shapes:
    """The boxes and balls of one table, each made when it is first needed."""

    def __init__(self, encoded: Encoded, spreads: Spreads | None = None) -> None:
        self.encoded, self._spreads = encoded, spreads
        self.has_ball = np.zeros(encoded.width, np.bool_)
        self.depth = np.ones(encoded.width, np.int64)
        """How many axes each attribute has."""
        levels = encoded.sizes.copy()
        for attribute, (_, _, relation) in encoded.measured.items():
            if isinstance(relation, Overlap):
                self.depth[attribute] = 2
            elif relation not in _EXACT:
                self.has_ball[attribute] = True
                if not encoded.tolerate and encoded.has_gaps[attribute]:
                    self.depth[attribute] = 2
            levels[attribute] = 1 << 16 if self.has_ball[attribute] else max(encoded.rows, 1 << 16)
        self._first_axis = (self.depth.cumsum() - self.depth).tolist()
        self.keys = np.empty((self.depth.sum(), encoded.rows, 2), np.min_scalar_type(levels.max(initial=1) - 1))
        """`keys[axis, row]`: the two ends of a range."""
        self.ceilings = np.zeros(len(self.keys), np.int64)
        """For each axis of an attribute with no ball, a key that only the upper end of a gap can pass."""
        self.usual: dict[int, Usual] = {}
        self._rules: dict[int, Rule] = {}
        self._ready: set[int] = set()
        self._lock = Lock()

    def rule(self, attribute: int) -> Rule:
        if attribute not in self._rules:
            self._rules[attribute] = rule_of(self.encoded, attribute, self._spreads)
        return self._rules[attribute]

    def axes(self, attributes: Iterable[int]) -> NDArray[np.int64]:
        """The axes of these attributes, with their keys ready."""
        attributes = list(attributes)
        with self._lock:
            if new := [attribute for attribute in dict.fromkeys(attributes) if attribute not in self._ready]:
                work = self.encoded.rows * len(new) * (self.encoded.rows > 10_000)  # short columns are all Python
                map_spans(lambda start, stop: list(map(self._prepare, new[start:stop])), len(new), 10 * work)
        return np.array([self._first_axis[one] + at for one in attributes for at in range(self.depth[one])], np.int64)

    def _prepare(self, attribute: int) -> None:
        encoded, rule = self.encoded, self.rule(attribute)
        keys, ceilings = self.keys[self._first_axis[attribute] :], self.ceilings[self._first_axis[attribute] :]
        top = 256**self.keys.itemsize - 1
        if attribute not in encoded.measured:
            ceilings[0] = encoded.sizes[attribute]
            _code_keys(encoded.codes(attribute), tolerated_code(encoded, attribute), top, keys[0])
        elif self.has_ball[attribute]:
            low, high, _ = encoded.measured[attribute]
            usual = self.usual[attribute] = Usual(*_usual(rule, low, high))
            _ball_keys(rule, low, high, usual.middle - usual.span / 2, usual.span, top, keys[0])
            if self.depth[attribute] == 2:
                keys[1] = np.isnan(low)[:, None]
        else:
            low, high, _ = encoded.measured[attribute]
            for axis, ends in enumerate(_exact_ends(rule, low, high)):
                ceilings[axis] = _rank_keys(ends, keys[axis])
                if encoded.tolerate and encoded.has_gaps[attribute]:
                    keys[axis, np.isnan(low)] = 0, top
        self._ready.add(attribute)

    def cap(self, attribute: int) -> float:
        """The most that a ball's distance can be, which is infinite for a `Radius`."""
        rule = self.rule(attribute)
        return 1 / rule.parameter if rule.kind == DOMINANCE else np.inf

    def copy_balls(self, attribute: int, rows: Rows, balls: Floats, slot: int, lane: int = 0) -> None:
        """Write the ball of `rows[i, j]` to `balls[i, slot, :, lane + j]`."""
        low, high, _ = self.encoded.measured[attribute]
        _copy_balls(self.rule(attribute), low, high, rows, balls, slot, lane)


@borrowing
def ball_costs(apart: Any, reaches: Any, reach: Any, cap: float) -> Any:
    """The costs of lanes of balls whose centres are so far apart. A `Radius` stores the inverse of its reach."""
    if cap == np.inf:
        distance = apart * lesser(reaches, reach)
        return distance * distance
    distance = apart / (reaches + reach)
    return lesser(distance * distance, cap * cap)


@kernel
def _copy_balls(rule: Rule, low: Floats, high: Floats, rows: Rows, balls: Floats, slot: int, lane: int) -> None:
    inverse = 1 / max(rule.parameter, _TINY)
    for block in range(rows.shape[0]):
        for at in range(rows.shape[1]):
            row = rows[block, at]
            if low[row] != low[row]:
                centre, reach = 0.0, 0.0 if rule.kind == RADIUS else np.inf
            elif rule.kind == RADIUS:
                centre, reach = low[row], inverse
            else:
                centre = low[row] / 2 + high[row] / 2
                reach = max((high[row] / 2 - low[row] / 2) * rule.parameter, _TINY)  # equal points must cost 0, not 0/0
            balls[block, slot, 0, lane + at], balls[block, slot, 1, lane + at] = centre, reach


@kernel
def _code_keys(codes: NDArray[Any], gap: int, top: int, keys: Keys) -> None:
    ends = keys.reshape(-1)
    for row in range(len(codes)):
        code = np.int64(codes[row])
        ends[2 * row], ends[2 * row + 1] = (0, top) if code == gap else (code, code)


@kernel
def _usual(rule: Rule, low: Floats, high: Floats) -> tuple[float, float, float]:
    sample, known = np.zeros((3, _SAMPLED + 1)), 0
    for row in range(0, len(low), 1 + len(low) // _SAMPLED):
        if low[row] == low[row]:
            for line, value in enumerate((low[row], high[row], high[row] / 2 - low[row] / 2)):
                at = known  # an insertion sort compiles far sooner than Numba's own
                while at and sample[line, at - 1] > value:
                    sample[line, at], at = sample[line, at - 1], at - 1
                sample[line, at] = value
            known += 1
    least, most = sample[0, known // 20], sample[1, known - 1 - known // 20]
    reach = rule.parameter * (0.5 if rule.kind == RADIUS else sample[2, known // 2])
    span = 3 * (most - least + 2 * reach * (rule.kind == RADIUS))
    return least / 2 + most / 2, span, reach if _TINY < reach < 1 / _TINY else 1.0


@kernel
def _ball_keys(rule: Rule, low: Floats, high: Floats, base: float, span: float, top: int, keys: Keys) -> None:
    """Intervals shrunk about their centres by ε, or numbers widened by half the radius, must meet to be similar."""
    # From ε = 1 on, no attribute parts two rows by itself.
    shrink = np.nan if rule.kind == DOMINANCE and rule.parameter > 1 - 1e-6 else rule.parameter / 2 * (1 + 1e-6)
    scale, ends = top / span, keys.reshape(-1)
    for row in range(len(low)):
        centre = low[row] / 2 + high[row] / 2
        reach = shrink if rule.kind == RADIUS else shrink * (high[row] - low[row])
        first, last = (centre - reach - base) * scale, (centre + reach - base) * scale
        # Written so that NaN, from a gap or an overflow, widens the range.
        ends[2 * row] = min(first, top) if first > 0 else 0
        ends[2 * row + 1] = max(last, 0) if last < top else top


def _exact_ends(rule: Rule, low: Floats, high: Floats) -> list[Floats]:
    """For each axis, `ends[part, 2 * row + end]`: a rounded end, then what to add to it."""
    if rule.kind in (DOMINANCE, RADIUS):
        points = [low if rule.kind == RADIUS else low / 2 + high / 2]
    elif rule.parameter + TIE >= 1:
        points = [low, high]
    else:
        return list(_overlap_ends(low, high, rule.parameter + TIE))
    return [np.stack((np.where(np.isnan(one), np.inf, one).repeat(2), np.zeros(2 * len(one)))) for one in points]


@borrowing
def _exact_sum(first: float, share: float, second: float) -> tuple[float, float]:
    """`first + share * second` to twice the precision, so that a large offset cannot blur a tie."""
    product = share * second
    rough = first + product
    moved = rough - first
    error = (first - (rough - moved)) + (product - moved) + product_error(share, second)
    return rough + error, error - ((rough + error) - rough)


@kernel
def _overlap_ends(low: Floats, high: Floats, share: float) -> Floats:
    """Two intervals share more than λ of their span exactly when both these ranges overlap: low + λ·high to
    high + λ·low, and λ·width to width. Ranges that only touch do not count, unless they are points."""
    ends = np.zeros((2, 2, 2 * len(low)))
    for row in range(len(low)):
        first, last, at = low[row] / 4, high[row] / 4, 2 * row
        if first != first:
            ends[0, 0, at] = ends[0, 0, at + 1] = ends[1, 0, at] = ends[1, 0, at + 1] = np.inf
            continue
        ends[0, 0, at], ends[0, 1, at] = _exact_sum(first, share, last)
        ends[0, 0, at + 1], ends[0, 1, at + 1] = _exact_sum(last, share, first)
        ends[1, 0, at], ends[1, 0, at + 1] = share * (last - first), last - first
        if first < last:
            ends[0, 1, at] += max(abs(ends[0, 1, at]) * 1e-15, _TINY)
            ends[1, 1, at] = _TINY
    return ends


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
