"""Frames and arrays."""

import pickle
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import reducta
from reducta.io import as_source

NOON = datetime(2024, 1, 31, 12)


def values(data):
    return [None if cell != cell else cell for cell in as_source(data).frame.to_series().to_list()]


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        ([1, 2, 1], "uint8", None),
        ([1, None, 2**60 + 1], "Int64", None),
        ([1.5, None, 2], "Float32", None),
        ([1.5, None, 2], "float16", None),
        ([1.5, None, 2], "double[pyarrow]", None),
        ([1.5, None, 2], "Sparse[float]", None),
        ([True, None, False], "boolean", None),
        ([True, None, False], object, None),
        (["a", None, "b"], "string[python]", None),
        (["a", None, "b"], "string[pyarrow]", None),
        (["NA", None, "10"], "category", None),
        ([3, None, 1], "category", None),
        (["1.5", " ? ", "2"], object, [1.5, None, 2]),
        ([1, "2", np.nan], object, [1, 2, None]),
        ([1, 2.5, pd.NA], object, [1, 2.5, None]),
        ([1.0, "a", np.int8(1)], object, ["1", "a", "1"]),
        ([Decimal("1.5"), None, Decimal(2)], object, [1.5, None, 2]),
        ([b"a", None, b"b"], object, ["a", None, "b"]),
        ([(1, 2), None, (2, 3.5)], object, [[1, 2], None, [2, 3.5]]),
        ([None, None, None], object, None),
        ([date(2024, 1, 31), None, date(2024, 2, 1)], object, None),
        ([NOON, None, NOON], "datetime64[s]", None),
        ([NOON.replace(tzinfo=UTC), None, NOON.replace(tzinfo=UTC)], "datetime64[ns, Asia/Shanghai]", None),
        ([timedelta(1), None, timedelta(2)], "timedelta64[ns]", None),
        (["2024-01", None, "2024-02"], "period[M]", None),
    ],
)
def test_pandas_columns(cells, dtype, expected):
    frame = pd.DataFrame({"x": pd.Series(cells, dtype=dtype), "d": ["p", "q", "p"]})
    assert values(frame) == (expected or cells)
    assert len(reducta.Table(frame)) == 3


def test_categories_of_pandas_stay_categories():
    frame = pd.DataFrame({"cut": pd.cut(range(40), 4), "code": pd.Categorical([*range(20)] * 2), "d": [0, 1] * 20})
    assert [(column.kind, column.levels) for column in reducta.Table(frame).conditions] == [
        ("nominal", 4),
        ("nominal", 20),
    ]


def test_pandas_needs_no_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from reducta.io import as_source
frame = pd.DataFrame({"a": ["x", None], "b": pd.array([1, None]), "c": pd.Categorical(["u", None])})
print(as_source(frame).frame.rows())
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert output.stdout.strip() == "[('x', 1, 'u'), (None, None, None)]"


def test_names_become_unique_text():
    assert as_source(pd.DataFrame([[1, 2, 3]], columns=[0, 0, "0"])).names == ["0", "0_2", "0_3"]
    assert as_source(pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("x", "min"), ("d", "")]))).names == [
        "x_min",
        "d",
    ]
    assert as_source(pa.table([[1], [2]], names=["a", "a"])).frame.to_dicts() == [{"a": 1, "a_2": 2}]


@pytest.mark.parametrize(
    "data",
    [
        pl.DataFrame({"x": ["1", "?", "2"]}),
        pl.LazyFrame({"x": [1, None, 2]}),
        pl.DataFrame({"x": pl.Series([1, None, "2"], dtype=pl.Object)}),
        pl.DataFrame({"x": pl.Series([1, None, 2], dtype=pl.Decimal(5, 2))}),
        pa.table({"x": pa.chunked_array([[1], [None, 2]])}),
        pa.record_batch({"x": pa.array([1, None, 2]).dictionary_encode()}),
        {"x": [1, None, 2.0]},
        [{"x": 1}, {}, {"x": 2}],
        [[1], [None], [2]],
        np.array([["1"], ["?"], ["2"]]),
        np.ma.masked_equal([[1], [9], [2]], 9),
        np.ma.masked_equal([["1"], ["9"], ["2"]], "9"),
        np.array([[1], [np.nan], [2]], ">f8"),
        np.array([[1], [np.nan], [2]], np.float16),
        np.array([(1.0,), (np.nan,), (2.0,)], [("x", "f8")]),
        scipy.sparse.csr_array([[1], [np.nan], [2]]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_other_containers(data):
    assert values(data) == [1, None, 2]
    assert reducta.Table(data, None, nominal="all").conditions[0].gaps == 1


@pytest.mark.parametrize("matrix", [np.eye(3, dtype=bool), np.ma.masked_equal(np.eye(3) + np.eye(3)[::-1], 2)])
def test_a_matrix_stays_one(matrix):
    assert type(as_source(matrix).cells) is np.ndarray
    table = reducta.Table(matrix, np.array([True, False, False]), missing="value")
    assert table.decision.values == (False, True)
    assert len(reducta.find_reduct(table).attributes) == 1


def test_original_cells_survive_pickling():
    source = pickle.loads(pickle.dumps(as_source({"x": ["1.50", "?"]})))
    assert source.original(["x"])["x"].to_list() == ["1.50", "?"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("plant.csv", r"reducta\.read"),
        (None, "not NoneType"),
        (pd.Series([1, 2]), "not Series"),
        (np.zeros(3), "rows and columns"),
        ([[1, 2], [3]], "Row 1 has 1 cell"),
        ({"a": [1, 2], "b": [1]}, "'b' has 1 rows"),
        (np.array([[1j]]), "complex"),
        (pd.DataFrame(), "no rows"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(reducta.ReductaError, match=message):
        reducta.Table(data)
