"""How often a rule will be right on new rows, and how far a rule for a number will miss.

A rule was chosen because it fits, so its own rows flatter it, and the fewer they are the more. The estimates add
pseudo-counts, as Laplace's rule does. Their size is the one under which the leaves of the cross-validation's trees
best foretell their own held-out rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reducta.rules.examples import Examples
from reducta.rules.masks import Counts, Floats
from reducta.rules.splitting import Nodes

_PSEUDO_COUNTS = 2.0 ** np.arange(-2, 6.5, 0.5)
_DRIFTS = np.array([0, 0.003, 0.01, 0.02, 0.04, 0.08, 0.15, 0.25, 0.35])
_MOST_LEAVES = 2000
_DEVIATIONS = 0.69  # C4.5's confidence level of 25%
_PSEUDO_ROWS_FOR_ERROR = 10


@dataclass(frozen=True)
class Calibration:
    """Pseudo-counts of right and wrong rows, and for a log or groups the share that even a large rule loses."""

    units: Floats
    right: float = 1.0
    wrong: float = 1.0
    drift: float = 0.0

    @classmethod
    def of(cls, examples: Examples, trials: Nodes) -> Self:
        trials = trials[trials["held"] > 0]
        step = 1 + len(trials) // _MOST_LEAVES
        # The largest leaves all count, and one in `step` stands for the rest.
        trials = trials[np.argsort(-trials["held"], kind="stable")]
        sample = np.r_[: min(len(trials), _MOST_LEAVES // 4), _MOST_LEAVES // 4 : len(trials) : step]
        trials, times = trials[sample], np.where(sample < _MOST_LEAVES // 4, 1, step)
        outcomes = np.stack((trials["weight"] - trials["loss"], trials["loss"]), axis=-1)
        labels = trials["value"].astype(np.int64)
        hits, misses = times * (trials["held"] - trials["held_loss"]), times * trials["held_loss"]

        def log_loss(right: Floats, wrong: Floats, drift: Floats) -> Floats:
            chance = _estimate(outcomes, examples.units[labels], right[..., None], wrong[..., None], drift[..., None])
            away_from_laplace = (np.log(right) ** 2 + np.log(wrong) ** 2) / 2
            return away_from_laplace - (np.log(chance) * hits + np.log1p(-chance) * misses).sum(axis=-1)

        rights, wrongs = (grid.ravel() for grid in np.meshgrid(_PSEUDO_COUNTS[::2], _PSEUDO_COUNTS))
        drifts = _DRIFTS[: 1 if examples.folds is None else None]
        losses = np.array([log_loss(rights, wrongs, np.array(drift)) for drift in drifts])
        drift, best = np.unravel_index(losses.argmin(), losses.shape)
        return cls(examples.units, rights[best], wrongs[best], drifts[drift])

    def confidence(self, outcomes: Floats, decisions: Counts) -> Floats:
        """From the weight of the right and the wrong rows of rules with these decisions.

        Never above Laplace's estimate, since new rows are seldom as like the table's as its own folds are.
        """
        units = self.units[decisions]
        fitted = _estimate(outcomes, units, self.right, self.wrong, self.drift)
        return np.minimum(fitted, _estimate(outcomes, np.minimum(units, units[:, 1:]), 1, 1, 0))


def _estimate(
    outcomes: Floats, units: Floats, right: Floats | float, wrong: Floats | float, drift: Floats | float
) -> Floats:
    hits, misses = outcomes[:, 0] + right * units[:, 0], outcomes[:, 1] + wrong * units[:, 1]
    return hits / (hits + misses) * (1 - drift)


def pessimistic_error(rows: Floats) -> Floats:
    """C4.5's estimate for rules with these right and wrong rows, by the upper end of Wilson's interval."""
    met, square = rows.sum(axis=-1), _DEVIATIONS**2
    wrong = np.minimum(rows[..., 1] + 0.5, met)
    return (wrong + square / 2 + _DEVIATIONS * np.sqrt(wrong * (1 - wrong / met) + square / 4)) / (met + square)


def expected_errors(leaves: Nodes, trials: Nodes) -> Floats:
    """Each leaf's root mean squared error: drawn to the common one, and scaled to what held-out rows showed."""
    pooled = leaves["loss"].sum() / leaves["weight"].sum()
    held = trials["held_loss"].sum() / trials["held"].sum() if len(trials) else pooled
    variances = (leaves["loss"] + _PSEUDO_ROWS_FOR_ERROR * held) / (leaves["weight"] + _PSEUDO_ROWS_FOR_ERROR)
    mean = np.average(variances, weights=leaves["weight"])
    return np.sqrt(variances * max(held / mean, 1) if mean else variances)
