"""Fuzzy-rough sets from their definition, on whole matrices of degrees. Imports nothing from the package."""

from itertools import combinations

import numpy as np


def degrees(kind, ours, theirs, radius, missing):
    """Between each of our cells and each of theirs, which set the scale. None is a missing value."""
    unit = radius * np.std([cell for cell in theirs if cell is not None] or [0]) if kind == "number" else None

    def degree(a, b):
        if a is None or b is None:
            return float(missing == "tolerate" or a is b)
        if a == b or kind == "nominal":
            return float(a == b)
        if kind == "interval":
            return max(min(a[1], b[1]) - max(a[0], b[0]), 0) / (max(a[1], b[1]) - min(a[0], b[0]))
        return max(0, 1 - abs(a - b) / unit) if unit > 1e-13 else 1.0

    return np.array([[degree(a, b) for b in theirs] for a in ours])


class FuzzyOracle:
    """`columns` maps each name to its kind and its cells; `decision` is one such pair."""

    def __init__(self, columns, decision, radius, tnorm, neighbours, missing):
        self.columns, self.names, self.tnorm, self.options = columns, list(columns), tnorm, (radius, missing)
        self.degrees = {name: degrees(kind, cells, cells, radius, missing) for name, (kind, cells) in columns.items()}
        self.decisions = np.array(decision[1])
        self.agreement = degrees(decision[0], decision[1], decision[1], radius, missing)
        k = min(neighbours, len(self.decisions))
        self.weights = np.array([2 * (k + 1 - i) / (k * (k + 1)) for i in range(1, k + 1)])

    def relation(self, names):
        each = np.array([np.ones_like(self.agreement), *(self.degrees[name] for name in names)])
        return {"lukasiewicz": np.maximum(0, 1 - (1 - each).sum(0)), "minimum": each.min(0), "product": each.prod(0)}[
            self.tnorm
        ]

    def least(self, values):
        return np.sort(values, axis=1)[:, : len(self.weights)] @ self.weights

    def positive(self, names):
        return self.least(np.minimum(1, 1 - self.relation(names) + self.agreement))

    def approximation(self, relation, decision):
        within = self.decisions == decision
        return self.least(1 - relation * ~within), -self.least(-relation * within)

    def scores(self, new, classes):
        each = [degrees(kind, new[name], cells, *self.options) for name, (kind, cells) in self.columns.items()]
        return np.transpose([np.mean(self.approximation(np.mean(each, 0), one), axis=0) for one in classes])

    def loss(self, names):
        return 1 - self.positive(names).mean()

    def meets(self, names, epsilon=0):
        return self.loss(names) <= self.loss(self.names) + epsilon + 1e-9

    def redundant(self, names, epsilon=0):
        return [name for name in names if self.meets(set(names) - {name}, epsilon)]

    def is_reduct(self, names, epsilon=0):
        return self.meets(names, epsilon) and not self.redundant(names, epsilon)

    def reducts(self):
        subsets = (names for size in range(len(self.names) + 1) for names in combinations(self.names, size))
        return [names for names in subsets if self.is_reduct(names)]

    def forward(self, epsilon=0):
        chosen = []
        while not self.meets(chosen, epsilon):
            losses = {name: self.loss([*chosen, name]) for name in self.names if name not in chosen}
            chosen.append(next(name for name in losses if losses[name] <= min(losses.values()) + 1e-9))
        while spare := self.redundant(chosen, epsilon):
            chosen.remove(spare[-1])
        return chosen
