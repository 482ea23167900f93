"""Choose CART's complexity parameter by ten-fold cross-validation."""

from typing import NamedTuple

import numpy as np

from reducta.rules.examples import FOLDS, Examples
from reducta.rules.masks import Floats
from reducta.rules.splitting import Nodes
from reducta.rules.tree import Grower, Tree
from reducta.runtime.threads import parallel_map

_DOUBT = 0.25  # standard errors within which the smaller tree wins
_DOUBT_IF_WEIGHTED = 2.0
_MOST_DOUBTED = 3  # rows, so that noise in a large table does not cost a rare class its rules
_LUCK = 3.0  # standard errors by which the rules must beat the trivial guess
_ENOUGH_TO_TEST = 50
_ENOUGH_HELD_OUT = 20_000
_FEWEST_PERIODS = 3
_IN_ROWS = np.array([0.0, *(0.6 * 1.4**step for step in range(24))])
_IN_VARIANCE = 1e-4 * 1.4 ** np.arange(24)
_DOUBT_IN_VARIANCE = 0.002


class Pruning(NamedTuple):
    tree: Tree
    complexity: float
    trials: Nodes
    """The leaves of the folds' trees, pruned alike. Their held-out figures show how far a fit flatters."""


def cross_validate(grower: Grower, *, prune: bool = True, most_leaves: int | None = None) -> Pruning:
    examples = grower.examples
    grid = _IN_ROWS if examples.targets is None else _IN_VARIANCE * examples.weights.sum()
    grid, helds = grid if prune else np.zeros(1), _held_weights(examples)
    if most_leaves is None:
        tree, *trials = parallel_map(lambda held: grower.grow(grid[0], held), [None, *helds], activity="Growing trees")
    else:
        tree = grower.grow(grid[0])
        least = tree.complexity_for(most_leaves, grid[0])
        grid = np.append(least, grid[grid > least])
        trials = parallel_map(lambda held: grower.grow(least, held), helds, activity="Growing trees")
    if not trials:
        return Pruning(tree, float(grid[0]), tree.nodes[:0])
    losses = np.sum([trial.held_losses(grid) for trial in trials], axis=0)
    lowest, best = losses.min(), _HeldOut.of(grower, trials, helds, grid[losses.argmin()])
    if prune and best.is_luck(tree.nodes["value"][0], numeric=examples.targets is not None):
        complexity = 2 * examples.weights.sum()
    elif examples.targets is not None:
        complexity = grid[losses <= lowest + _DOUBT_IN_VARIANCE * best.weights.sum()][-1]
    elif examples.is_weighted:
        # A few heavy rows make the loss noisy. Within its noise, raise the fewest false alarms.
        good = grid[losses <= lowest + _DOUBT_IF_WEIGHTED * best.standard_error()][::-1]
        complexity = min(good, key=lambda one: _HeldOut.of(grower, trials, helds, one).wrong_rows())
    else:
        good = np.flatnonzero(losses <= lowest + min(_DOUBT * lowest**0.5, _MOST_DOUBTED))
        complexity = grid[good[-1] if lowest else good[0]]  # with no error there is no noise to cut away
    leaves = np.concatenate([trial.nodes[trial.leaves(complexity)] for trial in trials])
    return Pruning(tree, float(complexity), leaves)


def _held_weights(examples: Examples) -> list[Floats]:
    """For each fold, the weight that it holds out of each example. A large table needs only the first folds."""
    rows, weights = int(examples.rows.sum()), examples.weights
    wanted = min(FOLDS, -(-_ENOUGH_HELD_OUT * FOLDS // rows))
    if examples.folds is not None:
        folds = np.unique(examples.folds)
        chosen = np.linspace(0, len(folds) - 1, min(len(folds), max(wanted, _FEWEST_PERIODS))).round().astype(int)
        helds = [weights * (examples.folds == fold) for fold in folds[chosen]]
    else:
        # At random: copies of a row that were dealt out in turn would make every fold a mirror of the others.
        fold_of = np.resize(np.random.default_rng(0).permutation(min(rows, 1 << 16)) % FOLDS, rows)
        firsts = np.cumsum(examples.rows) - examples.rows
        dealt = (np.add.reduceat(fold_of == fold, firsts, dtype=np.int64) for fold in range(wanted))
        helds = [np.where(count == examples.rows, weights, count * (weights / examples.rows)) for count in dealt]
    return [held for held in helds if held.any() and (held < weights).any()]


class _HeldOut(NamedTuple):
    """What the folds' trees predict of their held-out examples at one complexity."""

    predicted: Floats
    truth: Floats
    weights: Floats
    rows: Floats

    @classmethod
    def of(cls, grower: Grower, trials: list[Tree], helds: list[Floats], complexity: float) -> "_HeldOut":
        examples, parts = grower.examples, []
        for trial, held in zip(trials, helds, strict=True):
            leaves, at = trial.leaves(complexity), np.flatnonzero(held)
            predicted = trial.nodes["value"][leaves][trial.leaf_of(leaves)[at]]
            parts.append(
                (predicted, grower.outcomes[at], held[at], held[at] * examples.rows[at] / examples.weights[at])
            )
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def wrong_rows(self) -> int:
        return round(self.rows[self.predicted != self.truth].sum())

    def standard_error(self) -> float:
        return (self.weights**2 / self.rows)[self.predicted != self.truth].sum() ** 0.5

    def is_luck(self, guess: float, *, numeric: bool) -> bool:
        """Whether the trees do no better than the best of them would by chance.

        Classes are judged by agreement beyond chance, as in Cohen's kappa: the gain in accuracy alone is lost in the
        noise where some classes cannot be told apart.
        """
        predicted, truth, weights, rows = self
        if numeric:  # by absolute errors, since the squares of a few large ones would make the test blind
            gains = abs(truth - guess) - abs(truth - predicted)
            variances = gains**2
        else:
            priors = np.bincount(truth.astype(int), weights, int(predicted.max()) + 1) / weights.sum()
            chances = priors[predicted.astype(int)]
            gains, variances = (truth == predicted) - chances, chances * (1 - chances)
        noise = (weights**2 * variances / rows).sum() ** 0.5
        return bool(rows[predicted != guess].sum() > _ENOUGH_TO_TEST and (weights * gains).sum() < _LUCK * noise)
