"""First drafts of the rules: the leaves of a tree of splits, cut back as far as held-out rows advise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reducta.errors import ReductaError
from reducta.rules import splitting
from reducta.rules.examples import Examples
from reducta.rules.masks import Counts, Flags
from reducta.rules.splitting import (
    CHILD,
    ERRORS,
    HELD,
    HELD_ERRORS,
    LABEL,
    LEAF,
    PARENT,
    START,
    STOP,
    VARIABLE,
    Growth,
)
from reducta.runtime.jit import kernel
from reducta.runtime.threads import parallel_map

_DOUBT = 0.25  # standard errors within which the smaller tree wins
_MOST_DOUBTED = 3  # rows, so that noise in a large table does not cost a rare class its rules
_LUCK = 3.0  # standard errors by which rules must beat a guess of the commonest class
_ENOUGH_TO_TEST = 50
_FOLDS = 10
_MOST_COUNTS = 50_000_000
_ENOUGH_HELD_OUT = 20_000
_PRICES = (0.0, *(0.6 * 1.4**step for step in range(24)))


class Tree(NamedTuple):
    nodes: Counts
    order: Counts

    def rows(self, node: int) -> Counts:
        return self.order[self.nodes[node, START] : self.nodes[node, STOP]]

    def cut(self, price: float) -> tuple[Flags, int]:
        """Which nodes stay split when each leaf costs `price` errors, and the errors on held-out rows."""
        return _cut(self.nodes, price)

    def contested(self, price: float, label: int) -> int:
        """How many held-out rows it gives another label than this."""
        is_split, _ = self.cut(price)
        is_leaf = ~is_split & is_split[self.nodes[:, PARENT]]
        return int(self.nodes[is_leaf & (self.nodes[:, LABEL] != label), HELD].sum())


class Grower:
    def __init__(self, examples: Examples, labels: Counts) -> None:
        self._examples, scales = examples, examples.scales
        counts = np.arange(examples.weights.sum() + 1.0)
        classes = int(labels.max()) + 1
        if examples.starts[-1] * classes > _MOST_COUNTS:
            raise ReductaError(
                f"{classes:,} classes times {examples.starts[-1]:,} values is over the {_MOST_COUNTS:,} that rules "
                "can be found for. Check the decision, or use fewer attributes."
            )
        self._growth = Growth(
            np.ascontiguousarray(examples.codes.T),
            np.stack((labels, examples.weights, np.zeros_like(labels)), axis=1, dtype=np.uint32, casting="unsafe"),
            examples.starts,
            np.array([not (scale.values and isinstance(scale.values[0], str)) for scale in scales], np.bool_),
            np.array([scale.variable.has_values for scale in scales], np.bool_),
            examples.tolerate,
            classes,
            counts * np.log2(np.maximum(counts, 1)),
        )

    def grow(self, held: Flags | None = None) -> Tree:
        """The whole tree, of all rows or of those not held out. Rows come in the order of their examples."""
        growth, weights, size = self._growth, self._examples.weights, len(self._growth.facts)
        if held is not None:
            growth = growth._replace(facts=growth.facts.copy())
            dealt = np.add.reduceat(held, np.cumsum(weights) - weights, dtype=np.int64)
            growth.facts[:, 1], growth.facts[:, 2] = weights - dealt, dealt
        nodes, order = np.zeros((2 * size, splitting.NODE_COLUMNS), np.int64), np.arange(size)
        nodes[0, STOP] = size
        stack, top, count = np.zeros(size, np.int64), 1, 1
        while top:
            top, count = splitting.split_nodes(growth, nodes, order, stack, top, count)
        return Tree(nodes[:count], order)

    def grow_and_price(self) -> tuple[Tree, float]:
        """The whole tree, and the price of a leaf under which held-out rows are predicted best."""
        rows = int(self._examples.weights.sum())
        # At random: copies of a row that were dealt out in turn would make every fold a mirror of the others.
        fold_of = np.resize(np.random.default_rng(0).permutation(min(rows, 1 << 16)) % _FOLDS, rows)
        folds = min(_FOLDS, -(-_ENOUGH_HELD_OUT * _FOLDS // rows))
        tree, *trials = parallel_map(self.grow, [None, *(fold_of == fold for fold in range(folds))])
        errors = np.sum([[trial.cut(price)[1] for price in _PRICES] for trial in trials], axis=0)
        guess, price = tree.nodes[0, LABEL], _PRICES[errors.argmin()]
        held_labels = np.repeat(self._growth.facts[:, 0], self._examples.weights)[fold_of < folds]
        # A sign test on the held-out rows where the trees contradict the guess: the best price wins a few by chance.
        contested = sum(trial.contested(price, guess) for trial in trials)
        if contested > _ENOUGH_TO_TEST and (held_labels != guess).sum() - errors.min() < _LUCK * contested**0.5:
            return tree, float(rows)
        good = np.flatnonzero(errors <= errors.min() + min(_DOUBT * errors.min() ** 0.5, _MOST_DOUBTED))
        return tree, _PRICES[good[-1] if errors.min() else good[0]]  # with no error there is no noise to cut away

    def leaves(self, tree: Tree, is_split: Flags) -> Iterator[tuple[int, Flags]]:
        """Each leaf, and the codes that it accepts."""
        examples, nodes = self._examples, tree.nodes
        waiting = [(0, np.ones(examples.starts[-1], np.bool_))]
        while waiting:
            node, accepts = waiting.pop()
            if not is_split[node]:
                yield node, accepts
                continue
            first, last, variable, threshold, with_gap = nodes[node, CHILD:].tolist()
            scale, span = examples.scales[variable], examples.span(variable)
            left = np.zeros(scale.levels + 1, np.bool_)
            if threshold == splitting.BY_VALUES:
                left[examples.codes[variable, tree.rows(first)]] = True
            else:
                left[: threshold + 1], left[-1] = True, with_gap
            for child in range(first, last + 1):
                narrowed, side = accepts.copy(), nodes[child, splitting.SIDE]
                if side != splitting.UNKNOWN:  # rows with a tolerated gap go on without a condition
                    narrowed[span] &= left if side == splitting.LEFT else ~left
                    narrowed[span.stop - 1] &= scale.has_gaps and not examples.tolerate
                waiting.append((child, narrowed))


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
