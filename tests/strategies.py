"""Random tables, each as the package sees it and as the oracle does."""

from typing import NamedTuple

import numpy as np
import polars as pl
from hypothesis import strategies as st

import reducta
from tests.oracle import Oracle


class Case(NamedTuple):
    table: reducta.Table
    oracle: Oracle

    def __repr__(self):
        return f"Case({self.oracle.columns}, {self.oracle.decisions}, {self.table.options})"


def case_of(columns, decisions, missing="value"):
    frame = pl.DataFrame(columns if decisions is None else {**columns, "d": decisions}, strict=False)
    table = reducta.Table(frame, None if decisions is None else "d", nominal="all", missing=missing)
    return Case(table, Oracle(columns, decisions, missing))


@st.composite
def nominal_cases(draw, decided=True, missing="value", most_rows=60, most_columns=6):
    """Tables with repeated rows, copied and constant columns, gaps, and a decision that partly follows the columns."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, width = draw(st.integers(1, most_rows)), draw(st.integers(1, most_columns))
    cells = np.column_stack([rng.integers(0, rng.choice([1, 2, 2, 3, 3, 4, 9]), rows) for _ in range(width)])
    if draw(st.booleans()):
        cells[:, rng.integers(width)] = cells[:, rng.integers(width)]
    classes, noise = draw(st.integers(1, 4)), draw(st.sampled_from([0, 0.1, 1]))
    decisions = np.where(
        rng.random(rows) < noise, rng.integers(0, classes, rows), cells @ rng.integers(0, 2, width) % classes
    )
    cells = np.where(rng.random(cells.shape) < draw(st.sampled_from([0, 0.05, 0.3])), None, cells)
    columns = {f"a{at}": column.tolist() for at, column in enumerate(cells.T)}
    return case_of(columns, decisions.tolist() if decided else None, missing)


def subsets(names):
    return st.lists(st.sampled_from(list(names)), unique=True)
