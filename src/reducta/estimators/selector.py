import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted

from reducta.estimators.base import OverTable, is_frame, take, with_shared_docs
from reducta.io import as_source
from reducta.reduction.choice import choose_attributes


@with_shared_docs
@dataclass(kw_only=True, eq=False, repr=False)
class ReductSelector(SelectorMixin, OverTable):
    """Keep the columns that help to predict y, a class or a number, on held-out rows.

    With no y, or under 25 rows, it keeps the columns of an exact reduct.

    Parameters
    ----------
    {parameters}
    task : {"classes", "number"}, optional
        What y is, where `Table` would guess wrongly.

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import polars as pl
    >>> import reducta
    >>> pumps = pl.read_csv("examples/pumps.csv")
    >>> reducta.ReductSelector().fit_transform(pumps.drop("state"), pumps["state"]).columns
    ['vibration_mms', 'bearing_c', 'seal']
    """

    task: str | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : frame, array or sparse matrix
            Text, categories, missing values and intervals need no encoding.
        y : array, optional
        sample_weight : array, optional

        Returns
        -------
        self
        """
        table = self._table(X, y, sample_weight, self.task)
        reduct = choose_attributes(table, **self._given())
        self._fitted(reduct.attributes, reduct, table.notices)
        wanted = {name for index in table.indices(reduct.attributes) for name in table.conditions[index].sources}
        self.support_ = np.array([name in wanted for name in self._names])
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns, in their original order.

        Parameters
        ----------
        X : frame, array or sparse matrix

        Returns
        -------
        frame, array or sparse matrix
            Of the same kind and with the same types as X, unless `set_output` asks for another kind.
        """
        part = take(self._checked(X, reset=False), np.flatnonzero(self._get_support_mask()).tolist())
        if self.reduct_ and not self.attributes_:
            warnings.warn(f"No features were selected. {self.reduct_.reason}", stacklevel=2)
        wanted = _get_output_config("transform", self)["dense"]
        if wanted == "default" or type(part).__module__.startswith(wanted):
            return part
        # scikit-learn would refuse a sparse matrix, and pass a frame of another library through an array of objects.
        part = part.toarray() if issparse(part) else part
        if wanted == "pandas" and hasattr(part, "to_pandas"):
            return part.to_pandas()
        if wanted == "polars" and self.attributes_ and (is_frame(part) or part.dtype == object):
            source = as_source(part)
            return source.original(source.names)
        return np.asarray(part)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
