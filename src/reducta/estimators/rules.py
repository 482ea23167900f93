from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from reducta.estimators.base import Predictor, with_shared_docs
from reducta.io import Source
from reducta.rules import induce_rules


@dataclass(kw_only=True, eq=False, repr=False)
class _ByRules(Predictor):
    prune: bool = True
    max_rules: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the rules. X may hold text, categories, missing values and intervals, or be sparse."""
        table, attributes = self._table_and_attributes(X, y, sample_weight)
        choice = self._given() if attributes is None else self._given(("time", "group"))
        self.rules_ = induce_rules(table, attributes, prune=self.prune, max_rules=self.max_rules, **choice)
        self._fitted(self.rules_.attributes, self.rules_.reduct, self.rules_.notices)
        return self

    def _rows(self, X: Any) -> Source:
        check_is_fitted(self)
        return self._source(X, self.rules_.columns)


@with_shared_docs
class RuleClassifier(ClassifierMixin, _ByRules):
    """Predict a class by the if-then rules of `induce_rules`.

    Parameters
    ----------
    attributes : list of str or "all", optional
        Use these, instead of choosing.
    prune, max_rules
        As for `induce_rules`.
    {parameters}

    Attributes
    ----------
    rules_ : RuleSet
        It can explain a prediction, abstain, be saved or become SQL.
    classes_ : numpy.ndarray
    {attributes}

    Examples
    --------
    >>> import polars as pl
    >>> import reducta
    >>> pumps = pl.read_csv("examples/pumps.csv")
    >>> print(reducta.RuleClassifier(max_rules=1).fit(pumps.drop("state"), pumps["state"]).rules_[0])
    if seal = leaking then state = fault
    """

    _task = "classes"

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row of X."""
        rows, rules = self._rows(X), self.rules_
        return self.classes_[rules.labels].take(rules.match(rows))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each row of X, the probability of each class. That of the predicted one is its rule's confidence."""
        rows = self._rows(X)
        return self.rules_.predict_proba(rows)


@with_shared_docs
class RuleRegressor(RegressorMixin, _ByRules):
    """Predict a number by the if-then rules of `induce_rules`.

    Parameters
    ----------
    attributes : list of str or "all", optional
        Use these, instead of choosing.
    prune, max_rules
        As for `induce_rules`.
    {parameters}

    Attributes
    ----------
    rules_ : RuleSet
    {attributes}

    Examples
    --------
    >>> import reducta
    >>> X = [[size / 10] for size in range(50)] * 2
    >>> reducta.RuleRegressor().fit(X, [1.5 if size < 3 else 4 for size, in X]).predict([[1], [4]]).tolist()
    [1.5, 4.0]
    """

    _task = "number"

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The number for each row of X."""
        rows = self._rows(X)
        return self.rules_.predict(rows)
