from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from reducta.estimators.base import Predictor, with_shared_docs
from reducta.io import Source
from reducta.prediction.regression import NearestMean
from reducta.prediction.voting import Vote
from reducta.reduction.choice import choose_attributes


class _BySimilarity(Predictor):
    _kind: ClassVar[type[Vote | NearestMean]]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the attributes and keep the rows. X may hold text, missing values and intervals, or be sparse."""
        table, attributes = self._table_and_attributes(X, y, sample_weight)
        reduct = choose_attributes(table, **self._given()) if attributes is None else None
        self._fitted(reduct.attributes if reduct else attributes or (), reduct, table.notices)
        self._model: Any = self._kind(table, self.attributes_)
        return self

    def _rows(self, X: Any) -> Source:
        check_is_fitted(self)
        return self._source(X, self._model.columns)


@with_shared_docs
class SimilarityClassifier(ClassifierMixin, _BySimilarity):
    """Predict a class by the vote of the similar training rows, or else of the nearest.

    Under `numeric=Fuzzy(...)` it is Jensen and Cornelis's fuzzy-rough nearest neighbours.

    Parameters
    ----------
    attributes : list of str or "all", optional
        Use these, instead of choosing.
    {parameters}

    Attributes
    ----------
    classes_ : numpy.ndarray
    {attributes}

    Examples
    --------
    >>> import reducta
    >>> model = reducta.SimilarityClassifier(attributes="all", numeric=reducta.Radius(0.5))
    >>> model.fit([[0.1], [0.2], [3.5], [3.7]], ["low", "low", "high", "high"]).predict([[3.0]]).tolist()
    ['high']
    """

    _task, _kind = "classes", Vote

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row of X."""
        rows = self._rows(X)
        return self.classes_[self._model.shares(rows).likeliest()]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each row of X, each class's share of the vote."""
        rows = self._rows(X)
        return self._model.shares(rows).by_row()


@with_shared_docs
class SimilarityRegressor(RegressorMixin, _BySimilarity):
    """Predict a number by the mean of the nearest training rows, of which the nearer count more.

    How many of them is chosen by leaving training rows out. Numbers are compared as they are, without bins or a radius.

    Parameters
    ----------
    attributes : list of str or "all", optional
        Use these, instead of choosing.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import reducta
    >>> X = [[37 * row % 100 / 10] for row in range(100)]
    >>> reducta.SimilarityRegressor().fit(X, [2 * size for size, in X]).predict([[4.25]]).round(1).tolist()
    [8.5]
    """

    _task, _kind = "number", NearestMean

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The number for each row of X."""
        rows = self._rows(X)
        return self._model.predict(rows)
