"""How columns are read, and what bad input is told."""

import datetime as dt
import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from reducta import Bins, ReductaError, Table


def kinds(table):
    return {column.name: column.kind for column in table.columns}


def decoded(table):
    """Each nominal attribute's cells, rebuilt from its codes."""
    return [
        [(*column.values, None)[code] for code in table.encoded.codes(at)] for at, column in enumerate(table.conditions)
    ]


@given(
    seed=st.integers(0, 2**32),
    shape=st.sampled_from([(1, 1), (7, 3), (70, 300), (700, 5), (4200, 2)]),
    dtype=st.sampled_from(["int64", "int32", "uint64", "uint8", "float64", "float32", ">i4"]),
    layout=st.sampled_from(["rows", "columns", "strided", "frame"]),
)
def test_codes_stand_for_the_values_in_any_type_and_layout(seed, shape, dtype, layout):
    rng = np.random.default_rng(seed)
    spans, offsets = (
        rng.choice([1, 3, 127, 128, 129, 255, 256, 257, 900], shape[1]),
        rng.choice([0, -5, 1000], shape[1]),
    )
    matrix = (rng.integers(0, spans, shape) + offsets).astype(dtype)
    if matrix.dtype.kind == "f":
        matrix[rng.random(shape) < 0.02] = rng.choice([np.nan, np.nan, 0.5, np.inf])
    wanted = [[None if cell != cell else cell for cell in column] for column in matrix.T.tolist()]
    data = {
        "rows": lambda: matrix,
        "columns": lambda: np.asfortranarray(matrix),
        "strided": lambda: matrix.repeat(2, axis=1)[:, ::2],
        "frame": lambda: pl.from_numpy(matrix.astype(matrix.dtype.newbyteorder("=")), orient="row"),
    }[layout]()
    assert decoded(Table(data, None, nominal="all", missing="value")) == wanted


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, pa.table])
def test_frames_get_the_same_kinds_and_gaps(frame):
    rng = np.random.default_rng(0)
    columns = {
        "row": list(range(1, 41)),
        "tag": [f"T{at * 7}" for at in range(40)],
        "at": [dt.datetime(2024, 1, 1) + dt.timedelta(hours=at // 2) for at in range(40)],
        "colour": ["red", "?", "*", "", None] * 8,
        "on": [True, False] * 20,
        "gear": [1.0, 2.0, math.nan, None] * 10,
        "count": rng.integers(0, 25, 40).tolist(),
        "heat": rng.normal(size=40).tolist(),
        "d": ["a", "b"] * 20,
    }
    table = Table(frame(columns), missing="value")
    assert list(kinds(table).values()) == ["identifier"] * 3 + ["nominal"] * 3 + ["binned"] * 2 + ["decision"]
    assert [column.gaps for column in table.conditions] == [32, 0, 20, 0, 0]
    assert all(name in " ".join(table.notices) for name in ("'row'", "'tag'", "'at'"))
    assert Table(frame(columns), include=["row", "tag", "at"]).attributes == tuple(columns)[:-1]
    assert set(kinds(Table(frame(columns), nominal="all")).values()) == {"nominal", "decision"}


def test_distinct_measurements_are_not_taken_for_identifiers():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "price": rng.choice(10**6, 200, replace=False),
            "order_id": rng.choice(10**6, 200, replace=False),
            "shuffled": rng.permutation(200),
        }
    )
    assert kinds(Table(frame, None)) == {"price": "binned", "order_id": "identifier", "shuffled": "identifier"}


def naive_mdl_cuts(rows):
    def entropy(part):
        return -sum(
            count / len(part) * math.log2(count / len(part)) for count in Counter(label for _, label in part).values()
        )

    def classes(part):
        return len({label for _, label in part})

    splits = [(rows[:at], rows[at:]) for at in range(1, len(rows)) if rows[at - 1][0] < rows[at][0]]
    if not splits:
        return []
    left, right = min(splits, key=lambda split: round(sum(len(part) * entropy(part) for part in split), 9))
    gain = entropy(rows) - (len(left) * entropy(left) + len(right) * entropy(right)) / len(rows)
    delta = (
        math.log2(3 ** classes(rows) - 2)
        - classes(rows) * entropy(rows)
        + sum(classes(p) * entropy(p) for p in (left, right))
    )
    if gain <= (math.log2(len(rows) - 1) + delta) / len(rows):
        return []
    return [*naive_mdl_cuts(left), (left[-1][0] + right[0][0]) / 2, *naive_mdl_cuts(right)]


@pytest.mark.parametrize(("rows", "classes"), [(60, 2), (300, 3), (300, 12), (4200, 3)])
def test_mdl_cuts_follow_fayyad_and_irani(rows, classes):
    rng = np.random.default_rng(rows)
    x = rng.integers(0, 60, rows) / 4
    y = np.where(rng.random(rows) < 0.1, rng.integers(0, classes, rows), x // 4 % classes).astype(int)
    x[::17] = np.nan
    wanted = naive_mdl_cuts(sorted(pair for pair in zip(x.tolist(), y.tolist(), strict=True) if pair[0] == pair[0]))
    table = Table(x[:, None], y, missing="value")
    assert list(table.conditions[0].cuts) == wanted != []
    assert table.encoded.codes(0).tolist() == [
        sum(cut < cell for cut in wanted) if cell == cell else len(wanted) + 1 for cell in x
    ]


@pytest.mark.parametrize("band", [(2.7, np.inf), (0.5, 0.508), (0, 0.005)])
def test_the_default_bins_find_a_rare_class(band):
    x = np.random.default_rng(0).normal(size=(5000, 8))
    result = reducta.find_reduct(Table(x, (x[:, 5] > band[0]) & (x[:, 5] < band[1])))
    assert (result.attributes, result.loss) == (("x5",), 0)


def test_quantile_and_width_bins():
    x = np.array([0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 100.5])[:, None]
    assert Table(x, None, numeric=Bins(4, "quantile")).conditions[0].cuts == (2, 4, 6)
    assert Table(x, None, numeric=Bins(4, "width")).conditions[0].cuts == (25.5, 50.5, 75.5)
    mostly_zero = np.array([0.0] * 20 + [0.5, np.inf])[:, None]
    assert Table(mostly_zero, None, numeric=Bins(2)).conditions[0].cuts == (0.25,)


def test_rows_with_no_decision_are_left_out_and_positions_stay_the_users():
    table = Table(pl.DataFrame({"a": [0, 0, 1, 1, 1], "b": [0, 0, 0, 0, 1], "d": ["?", "x", None, "x", "y"]}))
    assert (len(table), table.notices) == (3, ("Left out 2 rows with no decision.",))
    assert reducta.approximate(table, ["a"]).boundary.tolist() == [3, 4]
    assert reducta.check_reduct(table, ["a"]).conflicts == ((3, 4),)
    assert reducta.similar_rows(table, 4, ["a"]).tolist() == [3, 4]
    with pytest.raises(ReductaError, match="Row 2 has no decision"):
        reducta.similar_rows(table, 2)


def test_one_class_gives_the_empty_reduct_with_its_reason():
    result = reducta.find_reduct(Table(np.eye(3), ["same"] * 3))
    assert result.attributes == ()
    assert "same decision, 'same'" in result.reason


FRAME = pl.DataFrame({"temperature": np.linspace(0, 1, 30), "valve": [0, 1] * 15, "state": ["a", "b", "c"] * 10})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: reducta.find_reduct(Table(FRAME, "temperature")), "looks continuous"),
        (lambda: Table(FRAME, "sate"), "Did you mean 'state'"),
        (lambda: Table(FRAME, ignore=["temprature"]), "Did you mean 'temperature'"),
        (lambda: Table(FRAME, 7), "outside the table's 3 columns"),
        (lambda: Table(FRAME, [0, 1] * 4), "each of the 30 rows"),
        (lambda: Table(FRAME, ignore="state"), "is the decision and is also ignored"),
        (lambda: Table(FRAME.clear()), "no rows"),
        (lambda: Table(FRAME, missing="skip"), "missing must be one of"),
        (lambda: Table(FRAME, numeric=4), "numeric must be"),
        (lambda: Bins(1), "at least 2"),
        (lambda: reducta.Overlap(1.5), "from 0 to 1"),
        (lambda: reducta.find_reduct(FRAME), "Expected a Table"),
        (lambda: reducta.find_reduct(Table(FRAME), measure="gini"), "measure must be one of"),
        (lambda: reducta.find_reduct(Table(FRAME), search="sideways"), "search must be one of"),
        (lambda: reducta.find_reduct(Table(FRAME), epsilon=-1), "epsilon must be"),
        (lambda: reducta.find_reduct(Table(FRAME), epsilon=math.nan), "epsilon must be"),
        (lambda: reducta.find_reduct(Table(FRAME), "majority", epsilon=0.1), "only with epsilon=0"),
        (lambda: reducta.find_reduct(Table(FRAME, None), "entropy"), "needs a decision"),
        (lambda: reducta.find_reduct(Table(FRAME), keep="state"), "it is the decision"),
        (lambda: reducta.approximate(Table(FRAME)).lower("z"), "no decision class 'z'"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ReductaError, match=message):
        call()


def test_elapsed_time_is_left_out_but_not_a_setting_swept_in_steps():
    steps = np.arange(50) / 10
    frame = pl.DataFrame({"Time (s)": steps, "timestamp": 1.7e9 + steps**2, "valve": steps, "time_to_fail": steps**2})
    assert Table(frame, None).attributes == ("valve", "time_to_fail")


def test_a_decision_given_apart_is_doubted_like_a_column():
    with pytest.raises(ReductaError, match="count as different"):
        Table(np.eye(4), ["Fault", "fault", "normal", "normal"])
    assert Table(np.eye(4), ["Fault", "fault", "normal", "normal"], nominal="all").decision.levels == 3


def test_a_pick_with_very_many_values_comes_with_a_caution():
    result = reducta.find_reduct(Table(np.arange(200)[:, None] // 2, np.arange(200) // 2 % 2, nominal="all"))
    assert "decide rows by chance: 'x0'" in result.cautions[0]
