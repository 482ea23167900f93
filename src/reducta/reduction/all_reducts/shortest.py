"""The shortest or cheapest reduct, with proof."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.granules.clauses import sets
from reducta.measures import Measure
from reducta.options import Names, require_number
from reducta.reduction.all_reducts.problem import ReductProblem
from reducta.runtime.progress import report
from reducta.search.hitting.budget import UNBOUNDED, Budget, OutOfTimeError
from reducta.search.hitting.improvement import improving_reducts
from reducta.search.hitting.solver import HittingSets
from reducta.table import Table

Costs = Mapping[str, float] | Sequence[float] | NDArray[Any]

# Under a time limit, guesses get this share of the time, in turns of so many seconds.
_GUESSING, _TURN = 0.3, 0.01
_HEAD_START = 0.05  # the share of the time that the proof has first, as it often ends before a greedy search would


@dataclass(frozen=True)
class Shortest:
    """What `shortest_reduct` found.

    Attributes
    ----------
    attributes : tuple of str
        In column order.
    proven : bool
        Whether no reduct costs less. False only where the time ran out.
    cost : float
        The number of attributes, unless costs were given.
    lower_bound : float
        No reduct costs less than this.
    measure : str

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> best = reducta.shortest_reduct(cars)
    >>> best.cost, best.proven
    (2, True)
    """

    attributes: tuple[str, ...]
    proven: bool
    cost: float
    lower_bound: float
    measure: str

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"attributes": list(self.attributes)}


class _Bounds:
    """Closes the gap between the cheapest hitting set found and what is proven of all of them."""

    def __init__(self, costs: NDArray[np.int64], unit: float, deadline: float, guesses: Iterator[list[int]]) -> None:
        self.costs, self._unit, self.deadline, self._guesses = costs, unit, deadline, guesses
        self.best: list[int] = []
        self.lower, self.upper = 0, UNBOUNDED
        self._next_guess = (1 - _HEAD_START) * time.monotonic() + _HEAD_START * deadline

    def _report(self) -> None:
        best = "" if self.upper == UNBOUNDED else f", and {self.upper * self._unit:,.12g} will do"
        report(f"Looking for the shortest reduct: it takes at least {self.lower * self._unit:,.12g}{best}")

    def guess(self) -> None:
        """Try for a cheaper set without proof, if it is the turn of that."""
        if (start := time.monotonic()) < self._next_guess or self.lower >= self.upper:
            return
        while self.upper == UNBOUNDED or time.monotonic() < min(start + _TURN, self.deadline):
            attributes = next(self._guesses)
            if (cost := int(self.costs[attributes].sum())) < self.upper:
                self.best, self.upper = attributes, cost
                self._report()
                break
        self._next_guess = start + (time.monotonic() - start) / _GUESSING

    def close(self, hitting: HittingSets) -> None:
        """Raise the budget until some set is within it: a low one is much quicker to rule out than to reach."""
        step = int(min(self.costs[self.costs > 0], default=1))
        while True:
            self._report()
            most = self.upper if hitting.reads_every_set else self.lower + max(step, self.lower // 8) - 1
            if self._search(hitting, Budget(self.costs, min(most, self.upper), self.deadline, self.guess)):
                self.lower = self.upper
                return
            self.lower = most + 1

    def _search(self, hitting: HittingSets, budget: Budget) -> bool:
        """Take the first of the cheapest sets within the budget, if there is any."""
        found = False
        for batch in hitting.ascending(budget, few_wanted=True):
            costs = sets.total_costs(batch, self.costs)
            if (cost := int(costs.min())) <= min(budget.most, self.upper):
                self.best, self.upper = sets.members(batch[costs.argmin()]), cost
                found, budget.most = True, cost - 1
                if cost <= self.lower:
                    break
        return found


def shortest_reduct(
    table: Table,
    measure: str | Measure | None = None,
    costs: Costs | None = None,
    time_limit: float | None = None,
    *,
    epsilon: float = 0.0,
    keep: Names = (),
) -> Shortest:
    """Find the reduct of the fewest attributes, or of the lowest cost, with proof.

    Parameters
    ----------
    table : Table
    measure : str or Precision, optional
        As for `find_reduct`.
    costs : dict or sequence of float, optional
        A cost by attribute name, 1 for those not named; or one for each attribute, in order.
    time_limit : float, optional
        Seconds after which to return the best reduct so far. With none yet, a greedy search is finished.
    epsilon : float, default 0
        How much loss to accept, in the measure's own unit.
    keep : str or list of str
        Attributes that are in every reduct, whether it needs them or not.

    Returns
    -------
    Shortest
        Of equals, the first that `all_reducts` lists.

    Examples
    --------
    >>> import reducta
    >>> xu = reducta.read("examples/papers/xu-intervals.csv", intervals=reducta.Overlap(0.7))
    >>> reducta.shortest_reduct(xu, costs={"a2": 3}).attributes
    ('a1', 'a4', 'a5')
    """
    if time_limit is not None:
        require_number("time_limit", time_limit)
    deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    problem = ReductProblem.of(table, measure, epsilon, keep)
    prices = _prices(table, costs)
    units, unit = _whole_units(prices)
    bounds = _Bounds(units, float(unit), deadline, improving_reducts(problem.goal, problem.keep, units))
    report("Looking for the shortest reduct")
    with suppress(OutOfTimeError):  # the last look at the clock has made a guess, if there was none
        bounds.close(HittingSets(problem.source, problem.keep, deadline - time.monotonic()))

    chosen, proven = sorted([*problem.keep, *bounds.best]), bounds.lower >= bounds.upper
    cost = sum(prices[attribute] for attribute in chosen)
    lower = cost if proven else sum(prices[attribute] for attribute in problem.keep) + bounds.lower * unit
    plain = int if costs is None else float
    return Shortest(table.names(chosen), proven, plain(cost), plain(lower), problem.goal.measure.label)


def _prices(table: Table, costs: Costs | None) -> list[Fraction | int]:
    """Each attribute's cost as it is written in decimals, so that 0.1 + 0.2 ties with 0.3."""
    prices: list[Fraction | int] = [1] * len(table.attributes)
    if costs is None:
        return prices
    if hasattr(costs, "items"):
        named = dict(costs.items())
    elif np.ndim(costs) == 1 and len(costs) == len(prices):
        named = dict(zip(table.attributes, costs, strict=True))
    else:
        raise ReductaError(
            f"costs must map attribute names to numbers, or list {len(prices):,}: one for each attribute."
        )
    for name, cost in named.items():
        require_number(f"The cost of {name!r}", cost)
        prices[table.indices([name])[0]] = Fraction(repr(float(cost)))
    return prices


def _whole_units(prices: list[Fraction | int]) -> tuple[NDArray[np.int64], Fraction]:
    """The prices in their largest common unit, or rounded down to 60 bits in all where that unit is too fine."""
    scale = math.lcm(*(price.denominator for price in prices))
    whole = [int(price * scale) for price in prices]
    divisor = max(math.gcd(*whole), -(-sum(whole) >> 60), 1)
    if any(one % divisor and one < divisor << 20 for one in whole):
        raise ReductaError(
            "The costs are too far apart to add up: keep them within a factor of 10¹². "
            "To rule an attribute out, ignore it."
        )
    return np.array([one // divisor for one in whole], np.int64), Fraction(divisor, scale)
