"""A CART tree of the examples, cut back by cost-complexity pruning. Its nodes are the first drafts of the rules."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from reducta.errors import ReductaError
from reducta.rules.drafts import Drafts
from reducta.rules.examples import Examples
from reducta.rules.masks import Counts, Flags, Floats
from reducta.rules.matcher import check_size
from reducta.rules.splitting import BY_VALUES, LEAF, LEFT, NODE, UNKNOWN, Growth, Nodes, split_nodes
from reducta.runtime.jit import kernel

_MOST_COUNTS = 50_000_000
_ROUNDING = 1e-12
_CLOSE_ENOUGH = 1.01


class Tree(NamedTuple):
    nodes: Nodes
    order: Counts

    def rows(self, node: int) -> Counts:
        return self.order[self.nodes["start"][node] : self.nodes["stop"][node]]

    def splits(self, complexity: float) -> Flags:
        """Which nodes stay split when each leaf costs as much as a loss of `complexity`."""
        return self._pruned(np.array([complexity], np.float64))[0]

    def held_losses(self, complexities: Floats) -> Floats:
        return self._pruned(complexities)[1]

    def _pruned(self, complexities: Floats) -> tuple[Flags, Floats]:
        is_split, losses = np.empty(len(self.nodes), np.bool_), np.empty(len(complexities))
        _prune(self.nodes, complexities, np.zeros((len(self.nodes), 2)), is_split, losses)
        return is_split, losses

    def leaves(self, complexity: float) -> Counts:
        """From left to right."""
        is_split = self.splits(complexity)
        leaves = np.flatnonzero(~is_split & is_split[self.nodes["parent"]]) if is_split[0] else np.zeros(1, np.int64)
        return leaves[np.argsort(self.nodes["start"][leaves])]

    def leaf_of(self, leaves: Counts) -> Counts:
        """For each example, the position of its leaf among these."""
        positions = np.empty_like(self.order)
        positions[self.order] = np.repeat(np.arange(len(leaves)), (self.nodes["stop"] - self.nodes["start"])[leaves])
        return positions

    def complexity_for(self, most_leaves: int, least: float = 0.0) -> float:
        """The least complexity parameter, from `least` up, that leaves no more than so many leaves."""
        if len(self.leaves(least)) <= most_leaves:
            return least
        low, high = max(least, 1e-7 * float(self.nodes["loss"][0])), 2 * float(self.nodes["loss"][0])
        while high > _CLOSE_ENOUGH * low:
            middle = (low * high) ** 0.5
            low, high = (middle, high) if len(self.leaves(middle)) > most_leaves else (low, middle)
        return high


class Grower:
    def __init__(self, examples: Examples, labels: Counts) -> None:
        self.examples, scales, weights = examples, examples.scales, examples.weights
        classes = int(labels.max()) + 1 if examples.targets is None else 0
        if examples.starts[-1] * classes > _MOST_COUNTS:
            raise ReductaError(
                f"{classes:,} classes times {examples.starts[-1]:,} values is over the {_MOST_COUNTS:,} that rules "
                "can be found for. Check the decision, or use fewer attributes."
            )
        self._labels = labels
        self.outcomes = labels if examples.targets is None else examples.scores
        whole = np.arange(weights.sum() + 1 if classes and not examples.is_weighted else 0.0)
        ways = [(not (one.values and isinstance(one.values[0], str)), one.variable.has_values) for one in scales]
        self._growth = Growth(
            np.ascontiguousarray(examples.codes.T),
            np.empty((0, 4)),
            examples.starts,
            np.array(ways, np.bool_).reshape(-1, 2),
            whole * np.log2(np.maximum(whole, 1)),
            classes,
            examples.tolerate,
            examples.exact,
            0.0,
        )

    def _facts(self, held: Floats) -> Floats:
        """Weights that only even out the classes set a leaf's decision and the pruning, but not the splits: a few heavy
        rows would pass for much evidence, and be boxed in tightly."""
        examples = self.examples
        say = kept = examples.weights - held
        if examples.is_weighted and examples.targets is None:
            say = kept / examples.units[examples.labels, 0]
        return np.stack((self.outcomes, kept, held, say), axis=1)

    def grow(self, complexity: float = 0.0, held: Floats | None = None) -> Tree:
        """The tree of all but the `held` weight of each example, as far as pruning at `complexity` could keep it."""
        size = len(self.outcomes)
        facts = self._facts(np.zeros(size) if held is None else held)
        growth = self._growth._replace(facts=facts, least_loss=max(complexity, _ROUNDING))
        nodes, order, pending = np.zeros(2 * size, NODE), np.arange(size + 1), np.zeros(size + 3, np.int64)
        nodes["stop"][0], pending[:2] = size, (1, 2)
        kinds, codes = max(growth.classes, 2), int(np.diff(growth.starts).max(initial=1)) + 1
        counts, table = np.zeros((growth.starts[-1], kinds)), np.empty((codes, kinds))
        sums, lists = np.empty((3, max(codes, kinds))), np.zeros((5, max(codes, kinds)), np.int64)
        while pending[1] > 1:
            split_nodes(growth, nodes, order, pending, counts, table, sums, lists, np.empty(size, np.int64))
        return Tree(nodes[: pending[0]], order[:size])

    def drafts(self, tree: Tree, complexity: float, *, inner: bool = False) -> tuple[Drafts, Counts]:
        """A draft for each leaf of the pruned tree, or for each node, from left to right; and those nodes."""
        is_split = tree.splits(complexity)
        check_size(int(is_split.sum()) + 1, self.examples.starts[-1])
        paths = [(node, accepts) for node, accepts in self._paths(tree, is_split) if inner or not is_split[node]]
        nodes, accepts = map(np.array, zip(*paths, strict=True))
        decisions = tree.nodes["value"][nodes].astype(np.int64) * bool(self._growth.classes)
        return Drafts(self.examples, self._labels, accepts, decisions), nodes

    def _paths(self, tree: Tree, is_split: Flags) -> Iterator[tuple[int, Flags]]:
        """Each node, and the codes that lead to it."""
        examples, nodes = self.examples, tree.nodes
        waiting, sides = [(0, np.ones(examples.starts[-1], np.bool_))], nodes["side"]
        splits = nodes[["child", "last_child", "variable", "threshold", "missing_left"]]
        while waiting:
            node, accepts = waiting.pop()
            yield node, accepts
            if not is_split[node]:
                continue
            first, last, variable, threshold, missing_left = splits[node].item()
            scale, span = examples.scales[variable], examples.span(variable)
            left = np.zeros(scale.levels + 1, np.bool_)
            if threshold == BY_VALUES:
                left[examples.codes[variable, tree.rows(first)]] = True
            else:
                left[: threshold + 1], left[-1] = True, missing_left
            for child in range(last, first - 1, -1):
                narrowed = accepts.copy()
                if sides[child] != UNKNOWN:  # rows whose value is missing and tolerated go on without a condition
                    narrowed[span] &= left if sides[child] == LEFT else ~left
                    narrowed[span.stop - 1] &= scale.has_missing and not examples.tolerate
                waiting.append((child, narrowed))


@kernel
def _prune(nodes: Any, complexities: Floats, below: Floats, is_split: Flags, held_losses: Floats) -> None:
    """`below` adds up the cost and the held-out loss of each node's children, and is left all zero."""
    for trial in range(len(complexities)):
        for at in range(len(nodes) - 1, -1, -1):  # children come after their parents
            node, cost, held = nodes[at], below[at, 0], below[at, 1]
            is_split[at] = node.variable != LEAF and cost < node.loss + complexities[trial] - _ROUNDING
            if not is_split[at]:
                cost, held = node.loss + complexities[trial], node.held_loss
            below[node.parent, 0] += cost
            below[node.parent, 1] += held
            below[at, 0], below[at, 1], held_losses[trial] = 0, 0, held
    for at in range(len(nodes)):
        is_split[at] &= is_split[nodes[at].parent]
