"""The options that all estimators share, and the way from scikit-learn's X and y to a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from reducta.encoding import Column
from reducta.encoding.decision import Decision
from reducta.errors import ReductaError
from reducta.io import Source, as_source
from reducta.measures import Measure
from reducta.options import Names, as_names
from reducta.phrasing import listed
from reducta.reduction.choice import FEWEST_ROWS_TO_SCREEN
from reducta.reduction.results import Reduct
from reducta.relations import Relation
from reducta.table import Table

Estimator = TypeVar("Estimator", bound=type)

_MOST_REPEATS = 1_000_000
_TABLE_OPTIONS = ("ignore", "include", "nominal", "missing", "numeric", "intervals", "pair_adjacent", "weights")
_CHOICE_OPTIONS = ("screen", "k", "measure", "rank", "search", "epsilon", "keep", "together", "time", "group")

_PARAMETERS = """\
k : int, optional
    Choose exactly so many attributes. By default as many as help on held-out rows.
keep, together, time, group
    As for `select_attributes`. `time` and `group` name columns of X.
screen : bool, default True
    False takes the exact reduct of `find_reduct`, as naming any of the next four does.
measure, rank, search, epsilon : optional
    As for `find_reduct`.
ignore, include, nominal, missing, numeric, intervals, pair_adjacent
    As for `Table`.
weights : str, optional
    A column of X, or "balanced" to even out the classes. `fit` also takes `sample_weight`."""
_ATTRIBUTES = """\
attributes_ : tuple of str
    In the order picked. An interval is one attribute and may be two columns.
reduct_ : Reduct or None
    How they were chosen; None if they were given. `reduct_.selection` has the held-out scores.
notices_, cautions_ : tuple of str
    What was done to the table that its user may not expect, and what could make the result mislead."""


def with_shared_docs(estimator: Estimator) -> Estimator:
    if estimator.__doc__:
        margin = " " * 4 * ("\n    Parameters" in estimator.__doc__)  # Python 3.13 strips it
        parameters, attributes = (indent(text, margin).lstrip() for text in (_PARAMETERS, _ATTRIBUTES))
        estimator.__doc__ = estimator.__doc__.replace("{parameters}", parameters).replace("{attributes}", attributes)
    return estimator


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def take(data: Any, positions: Sequence[int]) -> Any:
    """These columns, in the container and with the types that they came in."""
    if hasattr(data, "iloc"):
        return data.iloc[:, positions]
    return data.select(positions) if is_frame(data) and not isinstance(data, pl.DataFrame) else data[:, positions]


@dataclass(kw_only=True, eq=False, repr=False)
class OverTable(BaseEstimator):
    """A dataclass writes just the constructor that scikit-learn asks for, so the options are listed once."""

    k: int | None = None
    keep: Names = ()
    together: Any = ()
    time: str | None = None
    group: Names | None = None
    screen: bool = True
    measure: str | Measure | None = None
    rank: str | Measure | None = None
    search: str | None = None
    epsilon: float | Literal["auto"] | None = None
    ignore: Names = ()
    include: Names = ()
    nominal: Names = ()
    missing: str = "tolerate"
    numeric: Relation | None = None
    intervals: Relation | None = None
    pair_adjacent: bool = False
    weights: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @property
    def cautions_(self) -> tuple[str, ...]:
        check_is_fitted(self)
        return tuple(self.reduct_.cautions) if self.reduct_ else ()

    def _given(self, names: Sequence[str] = _CHOICE_OPTIONS) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _fitted(self, attributes: tuple[str, ...], reduct: Reduct | None, notices: tuple[str, ...]) -> None:
        self.attributes_, self.reduct_, self.notices_ = attributes, reduct, notices

    def _checked(self, X: Any, *, reset: bool, y: Any = "no_validation") -> Any:
        """A frame stays as it is, since an array could hold neither its names nor its types."""
        if not reset:
            check_is_fitted(self)
        if not is_frame(X):
            mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"  # NumPy would spell NaN as text
            X = check_array(X, ("csr", "csc"), dtype=object if mixed else None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        labels = [str(label) for label in X.columns] if hasattr(X, "iloc") else []
        if not reset and labels != self._names and sorted(labels) == sorted(self._names):
            # scikit-learn compares only names that are text.
            raise ReductaError(f"The columns must be in the order that they had in fit: {listed(self._names)}.")
        return X

    def _table(self, X: Any, y: Any, sample_weight: Any, task: str | None) -> Table:
        X = self._checked(X, reset=True, y=y)
        source, options = as_source(X), self._given(_TABLE_OPTIONS)
        self._names, self._from_frame = source.names, is_frame(X)
        name = str(getattr(y, "name", None) or "decision")
        if y is not None:
            y = _typed(column_or_1d(y, warn=True))
            check_consistent_length(X, y)
        if sample_weight is not None:
            if self.weights is not None:
                raise ReductaError("Give weights or sample_weight, not both. To use both, multiply them.")
            options["weights"] = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            if y is not None and _are_counts(options["weights"], len(y)):
                rows = np.repeat(np.arange(len(y)), options.pop("weights").astype(np.intp))
                source, y = source.take(rows), y[rows]
        return Table(source, None if y is None else self._decision(name, y, task), task=task, **options)

    def _decision(self, name: str, y: NDArray[Any], task: str | None) -> Any:
        """Classes are taken as they are: scikit-learn has no word such as "?" for a missing one."""
        while name in self._names:
            name += "_"
        if task == "number" or (task is None and y.dtype.kind in "iuf"):
            return pl.Series(name, check_array(y, ensure_2d=False, input_name="y"))
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        self._classes = classes
        return Decision(Column(name, "decision", tuple(classes.tolist())), labels.astype(np.uint32))

    def _source(self, X: Any, columns: Sequence[str]) -> Source:
        """These columns of new rows, found by position and named as they were in `fit`."""
        X = self._checked(X, reset=False)
        if not (is_frame(X) or issparse(X) or self._from_frame):
            return as_source(X)
        columns = list(columns or self._names[:1])  # one at least, to carry the number of rows
        source = as_source(take(X, [self._names.index(name) for name in columns]))
        return source if source.names == columns else source.renamed(columns)


def _are_counts(weights: NDArray[Any], rows: int) -> bool:
    """Whole weights of a table too small to hold rows out of are repeats, as in a table of frequencies."""
    if rows >= FEWEST_ROWS_TO_SCREEN or weights.shape != (rows,):
        return False
    return bool((weights == abs(np.rint(1.0 * weights))).all() and 0 < weights.sum() <= _MOST_REPEATS)


def _typed(y: NDArray[Any]) -> NDArray[Any]:
    """Numbers and booleans that were held as objects, as what they are."""
    if y.dtype != object:
        return y
    kinds = set(map(type, y))
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        return np.array(y.tolist())
    if len(kinds) > 1 and not all(issubclass(kind, str) for kind in kinds):
        raise ReductaError(
            "y has missing values, or values of several types. Leave out the rows that have no decision."
        )
    return y


@dataclass(kw_only=True, eq=False, repr=False)
class Predictor(OverTable):
    attributes: Names | None = None
    _task: ClassVar[str]

    def _table_and_attributes(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, tuple[str, ...] | None]:
        """The attributes are None if they are yet to be chosen."""
        table = self._table(X, y, sample_weight, self._task)
        if self._task == "classes":
            self.classes_ = self._classes
        if isinstance(self.attributes, str) and self.attributes == "all":
            bookkeeping = {self.time, *as_names("group", self.group)}
            return table, tuple(name for name in table.attributes if name not in bookkeeping)
        return table, None if self.attributes is None else table.names(table.indices(self.attributes))
