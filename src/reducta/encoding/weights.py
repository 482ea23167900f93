"""How much each row counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.encoding.columns import Column, as_numbers
from reducta.encoding.decision import Decision
from reducta.errors import ReductaError, unknown_name
from reducta.io import Source

BALANCED = "balanced"


def weights_column(source: Source, weights: Any) -> str | None:
    """The column that `weights` names, if it names one."""
    if not isinstance(weights, str) or weights == BALANCED:
        return None
    if weights not in source.names:
        raise unknown_name("column of weights", weights, [*source.names, BALANCED])
    return weights


def check_weights(source: Source, weights: Any, decision: Column | None) -> None:
    """Refuse weights that do not suit the decision, whatever the cells."""
    if decision is None:
        raise ReductaError("Weights say how much each row's decision counts, and this table has none. Name one.")
    if (column := weights_column(source, weights)) in decision.sources:
        raise ReductaError(f"Column {column!r} is the decision, so it cannot be the weights.")
    if column is None and isinstance(weights, str) and not decision.values:
        raise ReductaError(f"weights='balanced' evens out classes, and {decision.name!r} is a number.")


def read_weights(source: Source, weights: Any, decision: Decision | None) -> NDArray[np.float64]:
    """One weight for each row that has a decision."""
    check_weights(source, weights, decision.column if decision else None)
    assert decision is not None
    column, known = weights_column(source, weights), decision.known
    if column is None and isinstance(weights, str):
        labels = decision.cells[known]
        return (len(labels) / decision.column.levels / np.bincount(labels))[labels]
    try:
        given = np.array(weights if column is None else as_numbers(column, source.frame[column]), np.float64)
    except (TypeError, ValueError) as error:
        raise ReductaError(f"Weights must be numbers. {error}") from error
    if given.shape != (len(source),):
        raise ReductaError(
            f"weights must be a column, 'balanced', or one number for each of the {len(source):,} rows, not an array "
            f"of shape {given.shape}."
        )
    if (wrong := known & ~((given >= 0) & (given < np.inf))).any():
        row = int(wrong.argmax())
        value = "missing" if np.isnan(given[row]) else f"{given[row]:g}"
        raise ReductaError(f"The weight at {source.place(row)} is {value}. Weights must be finite and not negative.")
    if not given[known].any():
        raise ReductaError("All weights are zero. Give some rows a weight above zero.")
    return given[known]
