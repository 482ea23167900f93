"""scikit-learn estimators: thin wrappers over the public functions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from reducta.errors import ReductaError
from reducta.io import Source, as_source
from reducta.options import Names, as_names
from reducta.phrasing import counted, listed
from reducta.prediction.cells import as_decision
from reducta.prediction.voting import Vote
from reducta.reduction.noise import distractions
from reducta.reduction.reducts import find_reduct
from reducta.relations import Bins, Dominance, Overlap, Radius
from reducta.rules import induce_rules
from reducta.table import Table

Epsilon = float | Literal["auto"]

_TABLE_OPTIONS = ("ignore", "include", "nominal", "missing", "numeric", "intervals", "pair_adjacent")
_SEARCH_OPTIONS = ("measure", "rank", "search", "epsilon", "keep")


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def _take(data: Any, positions: Sequence[int]) -> Any:
    """These columns, in the container and with the types that they came in."""
    if hasattr(data, "iloc"):
        return data.iloc[:, positions]
    if isinstance(data, pl.DataFrame):
        return data[:, positions]
    return data.select(positions) if _is_frame(data) else data[:, positions]


@dataclass(kw_only=True, eq=False, repr=False)
class _OverTable(BaseEstimator):
    """The options of `Table` and `find_reduct`, and the way from scikit-learn's X and y to a table.

    A dataclass writes just the constructor that scikit-learn asks for, so the options are listed once.
    """

    measure: str | None = None
    rank: str | None = None
    search: str = "forward"
    epsilon: Epsilon = 0.0
    keep: Names = ()
    ignore: Names = ()
    include: Names = ()
    nominal: Names = ()
    missing: str = "tolerate"
    numeric: Bins | Radius | None = None
    intervals: Overlap | Dominance | None = None
    pair_adjacent: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _given(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _checked(self, X: Any, *, reset: bool, y: Any = "no_validation") -> Any:
        """A frame stays as it is, since an array could hold neither its names nor its types."""
        if not reset:
            check_is_fitted(self)
        if not _is_frame(X):
            mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"  # NumPy would spell NaN as text
            X = check_array(X, dtype=object if mixed else None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        labels = [str(label) for label in X.columns] if hasattr(X, "iloc") else []
        if not reset and labels != self._names and sorted(labels) == sorted(self._names):
            # scikit-learn compares only names that are text.
            raise ReductaError(f"The columns must be in the order that they had in fit: {listed(self._names)}.")
        return X

    def _table(self, X: Any, y: Any) -> tuple[Table, NDArray[Any] | None]:
        """The table, whose decision is each row's position among the classes, and those classes."""
        X = self._checked(X, reset=True, y=y)
        source, classes, decision = as_source(X), None, None
        if y is not None:
            y = column_or_1d(y, warn=True)
            check_consistent_length(X, y)
            classes, decision = _numbered(y)
        self._names, self._from_frame = source.names, _is_frame(X)
        table = Table(source, decision, **self._given(_TABLE_OPTIONS))
        self.notices_ = table.notices
        return table, classes

    def _source(self, X: Any, columns: Sequence[str]) -> Source:
        """These columns of new rows, found by position and named as they were in `fit`."""
        X = self._checked(X, reset=False)
        if not columns or (not _is_frame(X) and not self._from_frame):
            return as_source(X)
        part = _take(X, [self._names.index(name) for name in columns])
        source = as_source(part)
        return (
            source
            if source.names == list(columns)
            else Source(pl.DataFrame(dict(zip(columns, source.frame, strict=True))))
        )


def _numbered(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if y.dtype == object and len(set(map(type, y))) > 1:
        raise ReductaError("y has gaps, or values of several types. Leave out the rows that have no decision.")
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    return classes, as_decision(labels)


@dataclass(kw_only=True, eq=False, repr=False)
class ReductSelector(SelectorMixin, _OverTable):
    """Keep the columns of a reduct. Takes the options of `Table` and of `find_reduct`; y may be None.

    Args:
        screen: Where most columns are of no help on held-out rows and the exact reduct takes some of them all the
            same, reduce the others instead. Never done under a named measure or rank, or with an epsilon.

    Attributes:
        reduct_: The result of `find_reduct`.
        attributes_: Its attributes, in the order picked. An interval is one attribute and may be two columns.
        notices_: What was done to the table that its user may not expect.
    """

    screen: bool = True

    def fit(self, X: Any, y: Any = None) -> Self:
        table, _ = self._table(X, y)
        self.reduct_ = find_reduct(table, **self._given(_SEARCH_OPTIONS))
        if self.screen and self.measure is None and self.rank is None and self.epsilon == 0:
            useless = set(distractions(table)) - set(as_names("keep", self.keep))
            if useless.intersection(self.reduct_.attributes):
                ignored = [name for column in table.conditions if column.name in useless for name in column.sources]
                options: dict[str, Any] = {
                    "ignore": [*table.options.ignore, *ignored],
                    "include": set(table.options.include) - set(ignored),
                }
                table = Table(table.source, _numbered(column_or_1d(y))[1], **self._given(_TABLE_OPTIONS) | options)
                self.reduct_ = find_reduct(table, **self._given(_SEARCH_OPTIONS))
                self.notices_ += (f"Left out {counted(len(useless), 'attribute')} of no help on held-out rows.",)
        self.attributes_ = self.reduct_.attributes
        wanted = {name for index in table.indices(self.attributes_) for name in table.conditions[index].sources}
        self.support_ = np.isin(np.arange(self.n_features_in_), [self._names.index(name) for name in wanted])
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns in their original order, in the same kind of frame or array and with the same types."""
        return _take(self._checked(X, reset=False), np.flatnonzero(self._get_support_mask()).tolist())

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class _Classifier(ClassifierMixin, _OverTable):
    attributes: Names | None = None

    def _table_and_attributes(self, X: Any, y: Any) -> Table:
        table, classes = self._table(X, y)
        assert classes is not None
        self.classes_ = classes
        if self.attributes is None:
            self.attributes_ = find_reduct(table, **self._given(_SEARCH_OPTIONS)).attributes
        elif isinstance(self.attributes, str) and self.attributes == "all":
            self.attributes_ = table.attributes
        else:
            self.attributes_ = table.names(table.indices(self.attributes))
        return table


@dataclass(kw_only=True, eq=False, repr=False)
class RuleClassifier(_Classifier):
    """Predict by if-then rules over a reduct. Takes the options of `Table`, `find_reduct` and `induce_rules`.

    Args:
        attributes: Use these, or "all", instead of searching for a reduct.

    Attributes:
        rules_: The rules, which can explain a prediction, abstain, be saved or become SQL.
    """

    prune: bool = True

    def fit(self, X: Any, y: Any) -> Self:
        table = self._table_and_attributes(X, y)
        assert table.decision is not None
        rules = induce_rules(table, self.attributes_, prune=self.prune)
        self._outcomes = rules.positions_in(table.decision.values)
        *decisions, default = self.classes_[self._outcomes].tolist()
        target = str(getattr(y, "name", None) or "decision")
        named = (replace(rule, target=target, decision=one) for rule, one in zip(rules, decisions, strict=True))
        self.rules_ = replace(rules, rules=tuple(named), target=target, default=default)

        counts = np.full((len(self._outcomes), len(self.classes_)), 1 / len(self.classes_))
        np.add.at(counts, (rules.match(table.source), np.asarray(table.encoded.labels)), 1)
        # Earlier rules may have taken most of a rule's own rows, but its decision must stay the likeliest.
        counts[np.arange(len(counts)), self._outcomes] = counts.max(axis=1) + 0.5
        self._shares = counts / counts.sum(axis=1, keepdims=True)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        found = self._match(X)
        return self.classes_[self._outcomes].take(found)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The smoothed shares of the classes among the training rows that the same rule decided."""
        found = self._match(X)
        return self._shares[found]

    def _match(self, X: Any) -> NDArray[np.int32]:
        check_is_fitted(self)
        return self.rules_.match(self._source(X, self.rules_.columns))


class SimilarityClassifier(_Classifier):
    """Predict by the vote of the training rows that are similar under a reduct, or else of the nearest.

    Takes the options of `Table` and `find_reduct`.

    Args:
        attributes: Use these, or "all", instead of searching for a reduct.
    """

    def fit(self, X: Any, y: Any) -> Self:
        table = self._table_and_attributes(X, y)
        self._vote = Vote(table, self.attributes_)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's share of the vote."""
        check_is_fitted(self)
        return self._vote.shares(self._source(X, self._vote.columns))
