"""Who predicts the held-out rows: rules, a vote, or a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from reducta.encoding import Column
from reducta.errors import ReductaError, require_choice
from reducta.io import Source
from reducta.io.source import pick
from reducta.phrasing import listed
from reducta.prediction.cells import interval_ends, numbers_of
from reducta.prediction.regression import NearestMean
from reducta.prediction.shares import Shares
from reducta.prediction.voting import Vote
from reducta.rules import induce_rules
from reducta.table import Table
from reducta.validation.scores import Floats, Predictions

NAMED = ("rules", "similarity", "boosting")
_MOST_INDICATORS = 32
_BOOSTING = {"max_leaf_nodes": 15, "min_samples_leaf": 10, "l2_regularization": 1.0, "early_stopping": False}


def require_judge(judge: Any) -> None:
    if isinstance(judge, str):
        require_choice("classifier", judge, NAMED)
    elif isinstance(judge, type) or not all(hasattr(judge, name) for name in ("fit", "predict")):
        raise ReductaError(f"classifier must be {listed(NAMED)} or an instance of an estimator, not {judge!r}.")


def default_judge(table: Table, numeric: Any) -> str:
    """Rules, unless the table compares some cells by a similarity. `numeric` is the relation for its numbers."""
    measured = ("interval",) if numeric.transitive else ("interval", "binned", "numeric")
    return "similarity" if any(column.kind in measured for column in table.conditions) else "rules"


def name_of(judge: Any) -> str:
    return judge if isinstance(judge, str) else type(_last_step(judge)[1]).__name__


def takes_weights(judge: Any) -> bool:
    from sklearn.utils.validation import has_fit_parameter

    return isinstance(judge, str | None) or has_fit_parameter(_last_step(judge)[1], "sample_weight")


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, and the prefix of its arguments."""
    if not hasattr(estimator, "steps"):
        return "", estimator
    name, last = estimator.steps[-1]
    prefix, last = _last_step(last)
    return f"{name}__{prefix}", last


@dataclass(frozen=True, eq=False)
class Hearing:
    """One fold before one judge. Classes are numbered as in the table of the training rows."""

    judge: Any
    table: Table
    held: Source
    context: dict[str, Any]
    """The `time` and `group` of the training rows."""
    seed: int
    _features: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)

    def predict(self, attributes: Sequence[str]) -> Predictions:
        table, is_number = self.table, self.table.task == "number"
        if not isinstance(self.judge, str) or self.judge == "boosting":
            return self._by_estimator(attributes)
        if self.judge == "rules":
            rules = induce_rules(table, attributes, **self.context)
            return Predictions(rules.predict(self.held)) if is_number else _likeliest(rules.shares(self.held))
        if is_number:
            return Predictions(NearestMean(table, attributes).predict(self.held))
        return _likeliest(Vote(table, attributes).shares(self.held).with_pseudo_count(len(table)))

    def _by_estimator(self, attributes: Sequence[str]) -> Predictions:
        from sklearn.utils import get_tags

        table, estimator = self.table, self._estimator()
        assert table.decision is not None
        tags = get_tags(estimator).input_tags if hasattr(estimator, "__sklearn_tags__") else None
        columns = [table.conditions[at] for at in sorted(table.indices(attributes))]
        if tags and tags.string and tags.categorical:
            names = [name for column in columns for name in column.sources]
            ours, theirs = (pick(source.frame, names) for source in (table.source, self.held))
        else:
            pairs = (self._encoded(column, allow_nan=bool(tags and tags.allow_nan)) for column in columns)
            ours, theirs = (np.hstack(parts) for parts in zip(*pairs, strict=True))  # type: ignore[assignment]
        # Its parameters may name the user's classes, so it sees those, unless it would take them for a number.
        values = table.decision.values
        is_plain = all(isinstance(one, str | int) or (isinstance(one, float) and one.is_integer()) for one in values)
        classes = np.array(values if is_plain else [str(one) for one in values])
        weighted = table.weights is not None and takes_weights(estimator)
        arguments = {f"{_last_step(estimator)[0]}sample_weight": table.weights} if weighted else {}
        try:
            estimator.fit(ours, classes[table.encoded.labels] if values else table.targets, **arguments)
            return _answer(estimator, theirs, classes)
        except (ValueError, TypeError) as error:
            raise ReductaError(f"The classifier {name_of(self.judge)} failed on a fold: {error}") from error

    def _estimator(self) -> Any:
        from sklearn.base import clone, is_classifier, is_regressor

        is_number = self.table.task == "number"
        if isinstance(self.judge, str):
            from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

            kind = HistGradientBoostingRegressor if is_number else HistGradientBoostingClassifier
            return kind(random_state=self.seed % 2**32, **_BOOSTING)
        if hasattr(self.judge, "__sklearn_tags__") and (is_classifier if is_number else is_regressor)(self.judge):
            ours, theirs, task = ("a number", "classes", "classes") if is_number else ("classes", "a number", "number")
            raise ReductaError(
                f"{name_of(self.judge)} predicts {theirs}, and the decision was read as {ours}. "
                f"Give another estimator, or read the table with task={task!r}."
            )
        return clone(self.judge, safe=False)

    def _encoded(self, column: Column, allow_nan: bool) -> tuple[Floats, Floats]:
        """Training and held-out rows. Numbers stay as they are, and other values become indicators."""
        from sklearn.impute import SimpleImputer
        from sklearn.preprocessing import OneHotEncoder

        if column.name in self._features:
            return self._features[column.name]
        sources = self.table.source, self.held
        if column.kind == "interval":
            ours, theirs = (np.column_stack(interval_ends(source, column.sources)) for source in sources)
        elif column.kind == "nominal" and not self._is_number(column):
            cells = (source.frame[column.name].cast(pl.String).fill_null("").to_numpy()[:, None] for source in sources)
            encoder = OneHotEncoder(
                sparse_output=False, handle_unknown="infrequent_if_exist", max_categories=_MOST_INDICATORS
            )
            ours, theirs = encoder.fit_transform(next(cells)), encoder.transform(next(cells))
        else:
            ours, theirs = (numbers_of(source, column.name)[:, None] for source in sources)
        ours, theirs = (np.where(np.isinf(one), np.nan, one) for one in (ours, theirs))
        if (np.isnan(ours).any() or np.isnan(theirs).any()) and (not allow_nan or np.isnan(ours).all()):
            imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            ours, theirs = imputer.fit_transform(ours), imputer.transform(theirs)
        return self._features.setdefault(column.name, (ours, theirs))

    def _is_number(self, column: Column) -> bool:
        """A column of few numbers is nominal to a table, but has an order unless its user said otherwise."""
        return self.table.source.frame[column.name].dtype.is_numeric() and not self.table.options.is_nominal(
            column.name
        )


def _answer(estimator: Any, rows: Any, classes: Any) -> Predictions:
    from scipy.special import softmax

    predicted = np.asarray(estimator.predict(rows)).reshape(len(rows))
    if not len(classes):
        return Predictions(predicted.astype(np.float64))
    order = np.argsort(classes)  # scikit-learn's, of the columns of its probabilities
    values = order[np.searchsorted(classes[order], predicted)]
    if hasattr(estimator, "predict_proba"):
        shares = np.asarray(estimator.predict_proba(rows), np.float64)
        return Predictions(values, Shares.of_rows((shares / shares.sum(axis=1, keepdims=True))[:, np.argsort(order)]))
    if hasattr(estimator, "decision_function"):
        margins = np.asarray(estimator.decision_function(rows), np.float64)
        margins = np.column_stack((-margins, margins)) / 2 if margins.ndim == 1 else margins
        if margins.shape[1] == len(classes):
            leanings = Shares.of_rows(softmax(margins, axis=1)[:, np.argsort(order)])
            return Predictions(values, leanings, are_probabilities=False)
    return Predictions(values)


def _likeliest(shares: Shares) -> Predictions:
    return Predictions(shares.likeliest(), shares)
