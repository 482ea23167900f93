"""First drafts of the rules: the leaves of a tree of splits, cut back as far as held-out rows advise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reducta.runtime.jit import kernel
from reducta.runtime.threads import parallel_map
from reducta.uses.rules import splitting
from reducta.uses.rules.examples import Examples
from reducta.uses.rules.masks import Counts, Flags
from reducta.uses.rules.splitting import ERRORS, HELD_ERRORS, LEAF, PARENT, START, STOP, VARIABLE, Growth

_FOLDS = 10
_ENOUGH_HELD_OUT = 20_000
_PRICES = (0.0, *(0.6 * 1.4**step for step in range(24)))


class Tree(NamedTuple):
    nodes: Counts
    order: Counts

    def cut(self, price: float) -> tuple[Flags, int]:
        """Which nodes stay split when each leaf costs `price` errors, and the errors on held-out rows."""
        return _cut(self.nodes, price)


class Grower:
    def __init__(self, examples: Examples, labels: Counts) -> None:
        self._examples, scales = examples, examples.scales
        counts = np.arange(examples.weights.sum() + 1.0)
        self._growth = Growth(
            examples.codes,
            labels,
            examples.weights,
            np.zeros_like(labels),
            np.array([scale.levels for scale in scales], np.int64),
            np.array([not (scale.values and isinstance(scale.values[0], str)) for scale in scales], np.bool_),
            np.array([scale.variable.kind == "nominal" for scale in scales], np.bool_),
            examples.tolerate,
            int(labels.max()) + 1,
            counts * np.log2(np.maximum(counts, 1)),
        )

    def grow(self, fold: int | None = None) -> Tree:
        """The whole tree, of all rows or of those outside one fold."""
        growth, size = self._growth, len(self._growth.labels)
        if fold is not None:
            dealt = np.diff((np.cumsum(growth.weights) + fold) // _FOLDS, prepend=0)
            growth = growth._replace(weights=growth.weights - dealt, held=dealt)
        nodes, order = np.zeros((2 * size, splitting.NODE_COLUMNS), np.int64), np.arange(size)
        nodes[0, STOP] = size
        node, count = 0, 1
        while node < count:
            node, count = splitting.split_nodes(growth, nodes, order, node, count)
        return Tree(nodes[:count], order)

    def grow_and_price(self) -> tuple[Tree, float]:
        """The whole tree, and the price of a leaf under which held-out rows are predicted best."""
        folds = min(_FOLDS, -(-_ENOUGH_HELD_OUT * _FOLDS // int(self._growth.weights.sum())))
        tree, *trials = parallel_map(self.grow, [None, *range(folds)])
        errors = np.sum([[trial.cut(price)[1] for price in _PRICES] for trial in trials], axis=0)
        return tree, _PRICES[errors.argmin()]

    def leaves(self, tree: Tree, is_split: Flags) -> Iterator[tuple[Flags, int]]:
        """The codes that each leaf accepts, and its label."""
        examples, nodes = self._examples, tree.nodes
        firsts = np.searchsorted(nodes[1:, PARENT], np.arange(len(nodes) + 1)) + 1
        waiting = [(0, np.ones(examples.starts[-1], np.bool_))]
        while waiting:
            node, accepts = waiting.pop()
            if not is_split[node]:
                yield accepts, nodes[node, splitting.LABEL]
                continue
            variable = nodes[node, VARIABLE]
            left = self._left_codes(tree, node, firsts[node])
            for child in range(firsts[node], firsts[node + 1]):
                narrowed, side = accepts.copy(), nodes[child, splitting.SIDE]
                if side != splitting.UNKNOWN:  # rows with a tolerated gap go on without a condition
                    own = narrowed[examples.span(variable)]
                    own &= left if side == splitting.LEFT else ~left
                    own[-1] &= examples.scales[variable].has_gaps and not examples.tolerate
                waiting.append((child, narrowed))

    def _left_codes(self, tree: Tree, node: int, left_child: int) -> Flags:
        variable, threshold, with_gap = tree.nodes[node, VARIABLE:]
        left = np.zeros(self._growth.levels[variable] + 1, np.bool_)
        if threshold == splitting.BY_VALUES:
            rows = tree.order[tree.nodes[left_child, START] : tree.nodes[left_child, STOP]]
            left[self._growth.codes[variable, rows]] = True
        else:
            left[: threshold + 1], left[-1] = True, with_gap
        return left


@kernel
def _cut(nodes: Counts, price: float) -> tuple[Flags, int]:
    costs, held = np.zeros(len(nodes)), np.zeros(len(nodes), np.int64)
    is_split = np.zeros(len(nodes), np.bool_)
    for node in range(len(nodes) - 1, -1, -1):  # children come after their parents
        as_leaf = nodes[node, ERRORS] + price
        is_split[node] = nodes[node, VARIABLE] != LEAF and costs[node] < as_leaf
        if not is_split[node]:
            costs[node], held[node] = as_leaf, nodes[node, HELD_ERRORS]
        if node:
            costs[nodes[node, PARENT]] += costs[node]
            held[nodes[node, PARENT]] += held[node]
    for node in range(1, len(nodes)):
        is_split[node] &= is_split[nodes[node, PARENT]]
    return is_split, held[0]
