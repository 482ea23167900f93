"""Multi-scale tables straight from the definitions. Imports nothing from the package."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import product

KEPT = {
    "lower": lambda counts: next(iter(counts)) if len(counts) == 1 else ("boundary",),
    "upper": set,
    "distribution": lambda counts: {d: Fraction(count, counts.total()) for d, count in counts.items()},
    "max_distribution": lambda counts: {d for d, count in counts.items() if count == max(counts.values())},
}


class ScalesOracle:
    """`parents[a][k]` maps a's values at level k + 1 to level k + 2. `rows` maps numbers to level-1 values and 'd'."""

    def __init__(self, parents, rows):
        self.parents, self.rows = parents, rows
        self.depths = {name: len(maps) + 1 for name, maps in parents.items()}

    def path(self, name, value, level=1):
        path = [value]
        for parents in self.parents[name][level - 1 :]:
            path.append(parents[path[-1]])
        return path

    def columns(self):
        paths = {name: [self.path(name, row[name]) for row in self.rows.values()] for name in self.parents}
        levels = {
            f"{name}@{k + 1}": [path[k] for path in paths[name]] for name in paths for k in range(self.depths[name])
        }
        return levels | {"d": [row["d"] for row in self.rows.values()]}

    def at(self, level):
        return {name: min(level, depth) for name, depth in self.depths.items()}

    def keys(self, combination):
        return {
            number: tuple(self.path(name, row[name])[level - 1] for name, level in combination.items() if level)
            for number, row in self.rows.items()
            if row["d"] is not None
        }

    def counts(self, combination):
        keys, blocks = self.keys(combination), defaultdict(Counter)
        for number, key in keys.items():
            blocks[key][self.rows[number]["d"]] += 1
        return {number: blocks[key] for number, key in keys.items()}

    def kept(self, kind, combination):
        return {number: KEPT[kind](counts) for number, counts in self.counts(combination).items()}

    def optimal_scale(self, kind):
        finest = self.kept(kind, self.at(1))
        return max(k for k in range(1, max(self.depths.values()) + 1) if self.kept(kind, self.at(k)) == finest)

    def optimal_combinations(self, kind):
        finest, depths = self.kept(kind, self.at(1)), self.depths.values()

        def named(levels):
            return {name: k if k <= self.depths[name] else None for name, k in zip(self.depths, levels, strict=True)}

        good = [
            one for one in product(*(range(1, depth + 2) for depth in depths)) if self.kept(kind, named(one)) == finest
        ]
        return [
            named(one) for one in good if not any(other != one and all(map(int.__ge__, other, one)) for other in good)
        ]
