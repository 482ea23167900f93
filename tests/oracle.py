"""The definitions, written as directly as Python allows. Slow on purpose, and imports nothing from the package."""

import math
import statistics
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations

TIE = 1e-9


def equality(column):
    return lambda a, b: 0 if a == b else math.inf


def overlap(threshold):
    def cost(a, b):
        if a == b:
            return 0
        shared = max(min(a[1], b[1]) - max(a[0], b[0]), 0)
        return 0 if shared / (max(a[1], b[1]) - min(a[0], b[0])) > threshold + TIE else math.inf

    return lambda column: cost


def dominance(epsilon):
    def cost(a, b):
        apart = abs((a[0] + a[1]) / 2 - (b[0] + b[1]) / 2)
        reach = (a[1] - a[0]) / 2 + (b[1] - b[0]) / 2
        delta = min(1, apart / reach) if reach else float(apart != 0)
        return (delta / epsilon) ** 2 if epsilon else math.inf if delta else 0

    return lambda column: cost


def radius(rho):
    def relation(column):
        values = [value for value in column if value is not None]
        unit = rho * statistics.pstdev(values) if values else 0
        return lambda a, b: 0 if a == b else ((a - b) / unit) ** 2 if unit else math.inf

    return relation


class Oracle:
    """`columns` maps names to lists, with None for a gap. `relations` names the columns not compared by equality."""

    def __init__(self, columns, decisions, missing="tolerate", relations=None):
        self.columns, self.decisions, self.missing = columns, decisions, missing
        self.names = list(columns)
        self.rows = range(len(decisions if decisions is not None else columns[self.names[0]]))
        self.costs = {name: (relations or {}).get(name, equality)(column) for name, column in columns.items()}
        self._neighbourhoods = cache(self._find_neighbourhoods)

    def cost(self, name, x, y):
        a, b = self.columns[name][x], self.columns[name][y]
        if a is None or b is None:
            return 0 if self.missing == "tolerate" or a is b else math.inf
        return self.costs[name](a, b)

    def _find_neighbourhoods(self, names):
        return [{y for y in self.rows if sum(self.cost(name, x, y) for name in names) <= 1 + TIE} for x in self.rows]

    def similar(self, names):
        return self._neighbourhoods(tuple(sorted(names)))

    def tallies(self, names):
        return [Counter(self.decisions[y] for y in rows) for rows in self.similar(names)]

    def lower(self, names, decision):
        return [x for x, tally in enumerate(self.tallies(names)) if set(tally) == {decision}]

    def upper(self, names, decision):
        return [x for x, tally in enumerate(self.tallies(names)) if decision in tally]

    def positive(self, names):
        return [x for x, tally in enumerate(self.tallies(names)) if len(tally) == 1]

    def within_precision(self, names, decision, beta):
        """The β-lower and the β-upper approximation."""
        beta = Fraction(beta).limit_denominator(1000)
        shares = [Fraction(tally[decision], tally.total()) for tally in self.tallies(names)]
        return [x for x in self.rows if shares[x] >= beta], [x for x in self.rows if shares[x] > 1 - beta]

    def majorities(self, names):
        return [{d for d in tally if tally[d] == max(tally.values())} for tally in self.tallies(names)]

    def proportions(self, names):
        return [{d: Fraction(count, tally.total()) for d, count in tally.items()} for tally in self.tallies(names)]

    def loss(self, names, measure):
        n = len(self.rows)
        if self.decisions is None:
            return sum(map(len, self.similar(names))) / n**2
        tallies = self.tallies(names)
        owns = [tally[decision] for tally, decision in zip(tallies, self.decisions, strict=True)]
        if hasattr(measure, "beta"):
            decided = {x for d in set(self.decisions) for x in self.within_precision(names, d, measure.beta)[0]}
            return 1 - len(decided) / n
        if measure == "entropy":
            return math.fsum(math.log2(tally.total() / own) for tally, own in zip(tallies, owns, strict=True)) / n
        if measure == "positive":
            return 1 - len(self.positive(names)) / n
        if measure == "granularity":
            return (sum(tally.total() for tally in tallies) - sum(owns)) / n**2
        if measure == "upper":
            return sum(len(tally) - 1 for tally in tallies) / n
        assert measure == "majority"
        return sum(a != b for a, b in zip(self.majorities(names), self.majorities(self.names), strict=True)) / n

    def dependency(self, of, on):
        both = sum(len(a & b) for a, b in zip(self.similar(of), self.similar(on), strict=True))
        return both / sum(map(len, self.similar(on)))

    def meets(self, names, measure, epsilon=0):
        return self.loss(names, measure) <= self.loss(self.names, measure) + epsilon + 1e-12

    def redundant(self, names, measure, epsilon=0, keep=()):
        return [a for a in names if a not in keep and self.meets(set(names) - {a}, measure, epsilon)]

    def is_reduct(self, names, measure, epsilon=0, keep=()):
        return (
            set(keep) <= set(names)
            and self.meets(names, measure, epsilon)
            and not self.redundant(names, measure, epsilon, keep)
        )

    def core(self, measure, epsilon=0):
        return [a for a in self.names if a not in self.redundant(self.names, measure, epsilon)]

    def reducts(self, measure, epsilon=0, keep=()):
        subsets = (names for size in range(len(self.names) + 1) for names in combinations(self.names, size))
        return [names for names in subsets if self.is_reduct(names, measure, epsilon, keep)]

    def must_tell_apart(self, x, y, measure):
        if y in self.similar(self.names)[x]:
            return False
        if self.decisions is None:
            return True
        tallies, differ = self.tallies(self.names), self.decisions[x] != self.decisions[y]
        if measure == "granularity":
            return differ
        if measure == "positive":
            return differ and 1 in (len(tallies[x]), len(tallies[y]))
        if measure == "upper":
            return self.decisions[x] not in tallies[y] or self.decisions[y] not in tallies[x]
        kept = self.proportions(self.names) if measure == "entropy" else self.majorities(self.names)
        return kept[x] != kept[y]

    def _lowest(self, candidates, loss):
        least = min(map(loss, candidates))
        return [a for a in candidates if loss(a) <= least + 1e-12]

    def forward(self, measure, rank, epsilon=0, keep=(), core_first=False):
        chosen = list(keep) + [a for a in self.core(measure, epsilon) if core_first and a not in keep]
        while not self.meets(chosen, measure, epsilon):
            tied = self._lowest([a for a in self.names if a not in chosen], lambda a: self.loss([*chosen, a], rank))
            chosen.append(self._lowest(tied, lambda a: self.loss([*chosen, a], "entropy"))[0])
        while spare := self.redundant(chosen, measure, epsilon, keep):
            chosen.remove(spare[-1])
        return chosen

    def backward(self, measure, rank, epsilon=0, keep=()):
        chosen = list(self.names)
        while spare := self.redundant(chosen, measure, epsilon, keep):
            tied = self._lowest(spare, lambda a: self.loss(set(chosen) - {a}, rank))
            chosen.remove(self._lowest(tied, lambda a: -self.loss([a], "entropy"))[-1])
        return list(keep) + [a for a in chosen if a not in keep]
