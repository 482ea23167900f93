"""Score predictions of held-out rows, and say how far a score could move by luck."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.prediction.shares import Shares

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

_Z = 1.96
# Folds learn from each other's held-out rows, so a score varies about twice as much as independent rows would make it.
_OVERLAP = 2


class Predictions(NamedTuple):
    values: NDArray[Any]
    """Positions among the classes, or numbers."""
    shares: Shares | None = None
    """For each row and class, how strongly the judge leans to it."""
    are_probabilities: bool = True


class Marks(NamedTuple):
    """What the scores need of predictions, which is less than a share for each row and class."""

    values: NDArray[Any]
    chances: Floats | None
    """The probability that each row's own class was given."""
    areas: tuple[float, ...]
    """The AUC of each fold that holds two classes. Pooled, it would compare the scales of different models."""

    @classmethod
    def of(cls, predicted: Predictions, truth: NDArray[Any], weights: Floats) -> "Marks":
        """Of one fold."""
        values, shares, are_probabilities = predicted
        if shares is None:
            return cls(values, None, ())
        chances = shares.lines[shares.line_of, truth] if are_probabilities and shares.lines.shape[1] > 1 else None
        return cls(values, chances, (_mean_area(shares, truth, weights),) if np.ptp(truth) else ())

    @classmethod
    def joined(cls, folds: Sequence["Marks"]) -> "Marks":
        chances = [fold.chances for fold in folds if fold.chances is not None]
        return cls(
            np.concatenate([fold.values for fold in folds]),
            np.concatenate(chances) if len(chances) == len(folds) else None,
            tuple(area for fold in folds for area in fold.areas),
        )


@dataclass(frozen=True, repr=False)
class Scores:
    """How well the held-out rows of all folds were predicted. A score that does not suit the decision is None.

    Attributes
    ----------
    accuracy : float
        The share of rows that got their own class.
    balanced_accuracy : float
        The mean of `recall`, so that a rare class counts as much as a common one.
    recall : dict
        For each class that was ever held out, the share of its rows that were found.
    precision : dict
        For each class that was ever predicted, the share of those predictions that were right.
    auc : float
        The area under the ROC curve of each class against the rest, averaged over classes and folds.
    log_loss : float
        The mean negative logarithm of the probability given to the true class.
    fold_accuracies : tuple of float
        The accuracy in each fold.
    r2, mae : float
        For a number, the coefficient of determination and the mean absolute error.
    """

    accuracy: float | None = None
    balanced_accuracy: float | None = None
    recall: dict[Any, float] = field(default_factory=dict)
    fold_accuracies: tuple[float, ...] = ()
    precision: dict[Any, float] = field(default_factory=dict)
    auc: float | None = None
    log_loss: float | None = None
    r2: float | None = None
    mae: float | None = None

    def __repr__(self) -> str:
        shown = (f"{name}={value:.4g}" for name, value in vars(self).items() if isinstance(value, float))
        return f"Scores({', '.join(shown)})"

    @property
    def score(self) -> float:
        """The one that the verdict rests on: balanced accuracy, or R² for a number."""
        score = self.balanced_accuracy if self.r2 is None else self.r2
        assert score is not None
        return score

    def to_dict(self) -> dict[str, Any]:
        if self.r2 is not None:
            return {"r2": self.r2, "mae": self.mae}
        plain = {name: value for name, value in vars(self).items() if name not in ("r2", "mae")}
        by_class = {name: {str(one): part for one, part in plain[name].items()} for name in ("recall", "precision")}
        return plain | by_class | {"fold_accuracies": list(self.fold_accuracies)}


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that the folds held out, fold after fold. A splitter may hold out a row more than once."""

    rows: Rows
    fold: Rows
    truth: NDArray[Any]
    weights: Floats
    classes: Sequence[Any] | None
    """None for a number."""
    balanced: bool = False
    """Whether the judges learnt under even classes, which their probabilities then presume."""
    shuffled: bool = False
    """Whether the rows are independent, so that few folds need no wide margin of their own."""
    groups: Rows | None = None
    """The group of each row, when whole groups were held out."""

    @cached_property
    def _class_weights(self) -> Floats:
        return np.bincount(self.truth, self.weights, len(self.classes or ())).astype(np.float64)

    @cached_property
    def _shares(self) -> Floats:
        """Each row's part in the score. They sum to 1."""
        parts = self.weights if self.classes is None else self.weights / self._class_weights[self.truth]
        return parts / parts.sum()

    @cached_property
    def _by_fold(self) -> list[Rows]:
        return np.split(np.arange(len(self.fold)), np.flatnonzero(np.diff(self.fold)) + 1)

    @property
    def chance(self) -> float:
        """The score of the best constant prediction."""
        return 0.0 if self.classes is None else 1 / int(np.count_nonzero(self._class_weights))

    def score(self, values: NDArray[Any]) -> float:
        """Balanced accuracy, or R²."""
        from sklearn import metrics

        with warnings.catch_warnings(action="ignore"):  # of classes that were predicted and never held out
            if self.classes is None:
                varies = np.ptp(self.truth) > 0
                return float(metrics.r2_score(self.truth, values, sample_weight=self.weights)) if varies else 0.0
            return float(metrics.balanced_accuracy_score(self.truth, values, sample_weight=self.weights))

    def scores(self, marks: Marks) -> Scores:
        from sklearn import metrics

        truth, values, weights = self.truth, marks.values, self.weights
        if self.classes is None:
            error = metrics.mean_absolute_error(truth, values, sample_weight=weights)
            return Scores(r2=self.score(values), mae=float(error))
        labels = np.arange(len(self.classes))
        precision, recall, _, _ = metrics.precision_recall_fscore_support(
            truth, values, labels=labels, average=None, sample_weight=weights, zero_division=np.nan
        )
        log_loss = None
        if marks.chances is not None:
            surprises = -np.log(np.maximum(marks.chances, np.finfo(float).eps))
            log_loss = float(np.average(surprises, weights=self._shares if self.balanced else weights))
        hits = values == truth
        return Scores(
            accuracy=float(metrics.accuracy_score(truth, values, sample_weight=weights)),
            balanced_accuracy=self.score(values),
            recall=self._by_class(recall),
            precision=self._by_class(precision),
            fold_accuracies=tuple(float(np.average(hits[at], weights=weights[at])) for at in self._by_fold),
            auc=float(np.mean(marks.areas)) if marks.areas else None,
            log_loss=log_loss,
        )

    def _by_class(self, values: Floats) -> dict[Any, float]:
        return {name: one for name, one in zip(self.classes or (), values.tolist(), strict=True) if not np.isnan(one)}

    def noise(self, values: NDArray[Any], others: NDArray[Any] | None = None) -> float:
        """How far luck alone could lift the score of `values`, or its lead over `others`, one time in twenty.

        The larger of two cluster-robust errors: between folds, which shows periods or groups that differ, and between
        rows or groups, which a few folds that happen to agree would hide.
        """
        from scipy.special import stdtrit

        influence = self._influence(values) - (0 if others is None else self._influence(others))
        units = [self.rows] if self.groups is None else [self.rows, self.groups]
        between_rows = max(np.square(np.bincount(one, influence)).sum() for one in units)
        # A pseudo-count for each class, so that a handful of rows that are all right prove nothing.
        counts = np.array([len(self.rows)]) if self.classes is None else np.bincount(self.truth)
        counts = counts[counts > 0]
        between_rows += np.square(1 / (counts + 1) / len(counts)).sum()
        by_fold, between_folds = np.bincount(self.fold, influence), 0.0
        if len(by_fold) > 1:
            student = stdtrit((len(self.rows) if self.shuffled else len(by_fold)) - 1, 0.95)
            between_folds = student * np.std(by_fold, ddof=1) * np.sqrt(len(by_fold))
        return float(max(between_folds, _Z * np.sqrt(_OVERLAP * between_rows)))

    def _influence(self, values: NDArray[Any]) -> Floats:
        """How far each row moves the score, to first order. They sum to 0."""
        if self.classes is not None:
            hits = values == self.truth
            found = np.bincount(self.truth, self.weights * hits)
            return self._shares * (hits - found[self.truth] / self._class_weights[self.truth])
        errors = self._shares * np.square(self.truth - values)
        spread = self._shares * np.square(self.truth - self._shares @ self.truth)
        return (spread * errors.sum() / spread.sum() - errors) / spread.sum() if spread.any() else spread


def _mean_area(shares: Shares, truth: NDArray[Any], weights: Floats) -> float:
    """How often a member of a class is ranked above another row, a tie counting half.

    By hand, as `roc_auc_score` took 35 s of a report's 42 on 625 classes. Only the members are sorted.
    """
    lines, line_of = shares
    order, totals, areas = np.argsort(truth, kind="stable"), np.bincount(line_of, weights, len(lines)), []
    by_class = np.split(order, np.flatnonzero(np.diff(truth[order])) + 1)
    for members in by_class[lines.shape[1] == 2 :]:
        label, others = truth[members[0]], totals - np.bincount(line_of[members], weights[members], len(lines))
        if others.sum() < totals.sum() / 2:  # the difference may have lost its digits
            others = np.bincount(line_of, weights * (truth != label), len(lines))
        column = lines[:, label]
        members = members[np.argsort(column[line_of[members]])]
        own, below = column[line_of[members]], np.append(0, weights[members].cumsum())
        beaten = (below[own.searchsorted(column, "left")] + below[own.searchsorted(column, "right")]) / 2
        areas.append(1 - np.average(beaten, weights=others) / below[-1])
    return float(np.mean(areas))
