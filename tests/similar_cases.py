"""Random tables that mix every relation, each as the package sees it and as the oracle does."""

import numpy as np
import polars as pl
from hypothesis import strategies as st

import reducta
from tests import oracle
from tests.strategies import Case

ORACLE_RELATION = {reducta.Overlap: oracle.overlap, reducta.Dominance: oracle.dominance}


def mixed_case(columns, decisions, missing, intervals, radius):
    """A name's first letter says what its column holds: n names, i intervals as pairs, r numbers."""
    cells, relations = {}, {}
    for name, column in columns.items():
        if name[0] == "i":
            relations[name] = ORACLE_RELATION[type(intervals)](intervals.threshold)
            for end, suffix in enumerate(("min", "max")):
                cells[f"{name}_{suffix}"] = pl.Series([pair and pair[end] for pair in column], dtype=pl.Float64)
        else:
            cells[name] = pl.Series(column, dtype=pl.Float64)
            relations |= {name: oracle.radius(radius)} if name[0] == "r" else {}
    table = reducta.Table(
        pl.DataFrame(cells if decisions is None else {**cells, "d": decisions}),
        None if decisions is None else "d",
        nominal=[name for name in columns if name[0] == "n"] + ["d"] * (decisions is not None),
        missing=missing,
        intervals=intervals,
        numeric=reducta.Radius(radius),
    )
    return Case(table, oracle.Oracle(columns, decisions, missing, relations))


def random_column(rng, kind, rows, gaps):
    """Coarse values make ties and equal cells; fine ones make near misses."""
    steps = rng.choice([2, 4, 10, 1000])
    values = rng.integers(0, steps, rows)
    if kind == "n":
        cells = (values % rng.choice([2, 3, 400])).tolist()
    elif kind == "r":
        cells = ((values + 0.5) / 10).tolist()
    else:
        cells = list(zip((values / 10).tolist(), ((values + rng.integers(0, steps, rows)) / 10).tolist(), strict=True))
    # The first row has no gap, or a column could be read as another kind.
    return [None if at and rng.random() < gaps else cell for at, cell in enumerate(cells)], values / steps


@st.composite
def similar_cases(draw, decided=True, least_rows=1, most_rows=40, most_columns=5):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, width = draw(st.integers(least_rows, most_rows)), draw(st.integers(1, most_columns))
    kinds, gaps = rng.choice(["n", "i", "r", "nir"]), rng.choice([0, 0.05, 0.3])
    columns, signal = {}, np.zeros(rows)
    for at in range(width):
        kind = rng.choice(list(kinds))
        columns[f"{kind}{at}"], values = random_column(rng, kind, rows, rng.choice([gaps or 0.1 * (kinds == "n"), 0]))
        signal += values * rng.integers(0, 3)
    classes, noise = rng.choice([1, 2, 2, 3, 4, 70]), rng.choice([0, 0.1, 1])
    decisions = np.where(rng.random(rows) < noise, rng.integers(0, classes, rows), signal.astype(int) % classes)
    intervals = [reducta.Overlap, reducta.Dominance][rng.integers(2)](rng.choice([0, 0.2, 0.2, 0.5, 0.7, 1]))
    if isinstance(intervals, reducta.Dominance) and rng.random() < 0.2:
        intervals = reducta.Dominance(1.3)
    missing = "tolerate" if kinds == "n" or rng.random() < 0.6 else "value"
    return mixed_case(
        columns, decisions.tolist() if decided else None, missing, intervals, rng.choice([0, 0.3, 1, 1, 2])
    )
