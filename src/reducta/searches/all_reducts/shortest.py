"""The shortest or cheapest reduct, with proof."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta import measures
from reducta.errors import ReductaError
from reducta.granules.clauses import sets
from reducta.options import Names, require_number
from reducta.runtime.progress import report
from reducta.searches.all_reducts.budget import UNBOUNDED, Budget, OutOfTimeError
from reducta.searches.all_reducts.hitting_sets import HittingSets
from reducta.searches.all_reducts.question import Question
from reducta.searches.greedy import Search
from reducta.searches.pruning import prune
from reducta.table import Table

Costs = Mapping[str, float] | Sequence[float] | NDArray[Any]


@dataclass(frozen=True)
class Shortest:
    attributes: tuple[str, ...]
    """In column order."""
    proven: bool
    """Whether no reduct costs less. False only where the time ran out."""
    cost: float
    """The number of attributes, unless costs were given."""
    lower_bound: float
    """No reduct costs less than this."""
    measure: str

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"attributes": list(self.attributes)}


class _Bounds:
    """Closes the gap between the cheapest hitting set found and what is proven of all of them."""

    def __init__(self, costs: NDArray[np.int64], deadline: float) -> None:
        self.costs, self.deadline = costs, deadline
        self.best: list[int] = []
        self.lower, self.upper = 0, UNBOUNDED

    def offer(self, attributes: list[int]) -> None:
        if (cost := int(self.costs[attributes].sum())) <= self.upper:
            self.best, self.upper = attributes, cost

    def close(self, hitting: HittingSets) -> None:
        """Raise the budget until some set is within it: a low one is much quicker to rule out than to reach."""
        step = int(min(self.costs[self.costs > 0], default=1))
        while True:
            most = self.upper if hitting.reads_every_set else self.lower + max(step, self.lower // 8) - 1
            if self._search(hitting, Budget(self.costs, min(most, self.upper), self.deadline)):
                self.lower = self.upper
                return
            self.lower = most + 1

    def _search(self, hitting: HittingSets, budget: Budget) -> bool:
        """Take the first of the cheapest sets within the budget, if there is any."""
        found = False
        for batch in hitting.ascending(budget):
            costs = sets.unpack(batch, len(self.costs)) @ self.costs
            if costs.min() <= budget.most:
                self.offer(sets.members(batch[costs.argmin()]))
                found, budget.most = True, self.upper - 1
            if self.upper <= self.lower:
                break
        return found


def shortest_reduct(
    table: Table,
    measure: str | None = None,
    costs: Costs | None = None,
    time_limit: float | None = None,
    *,
    epsilon: float = 0.0,
    keep: Names = (),
) -> Shortest:
    """The reduct of the fewest attributes, or of the lowest cost. Of equals, the first that `all_reducts` lists.

    Args:
        measure, epsilon, keep: The goal, as for `find_reduct`.
        costs: A cost by attribute name, 1 for those not named; or one for each attribute, in order.
        time_limit: Seconds after which to return the best reduct so far. A greedy search is finished in any case.
    """
    if time_limit is not None:
        require_number("time_limit", time_limit)
    deadline = math.inf if time_limit is None else time.monotonic() + time_limit
    question = Question.of(table, measure, epsilon, keep)
    prices = _prices(table, costs)
    units, unit = _whole_units(prices)
    bounds = _Bounds(units, deadline)
    if time_limit is not None:
        for attributes in _greedy_reducts(question, units):
            bounds.offer(attributes)
    report("Looking for the shortest reduct")
    with suppress(OutOfTimeError):
        bounds.close(HittingSets(question.source, question.keep, deadline - time.monotonic()))

    chosen, proven = sorted([*question.keep, *bounds.best]), bounds.lower >= bounds.upper
    cost = sum(prices[attribute] for attribute in chosen)
    lower = cost if proven else sum(prices[attribute] for attribute in question.keep) + bounds.lower * unit
    plain = int if costs is None else float
    return Shortest(table.names(chosen), proven, plain(cost), plain(lower), measures.public_name(question.goal.measure))


def _greedy_reducts(question: Question, costs: NDArray[np.int64]) -> list[list[int]]:
    """What `find_reduct` picks and, where costs differ, what is left after dropping the dearest first."""
    goal = question.goal
    found = [Search(goal, measures.ENTROPY if goal.root.decided else goal.measure, question.keep).forward()]
    if len(set(costs.tolist())) > 1:
        by_cost = [one for one in np.argsort(costs, kind="stable").tolist() if one not in question.keep]
        found.append(prune(goal, goal.root.refine(question.keep), by_cost))
    return found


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
    return np.array([one // divisor for one in whole], np.int64), Fraction(divisor, scale)
