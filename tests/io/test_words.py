"""Tall columns of text take a faster way, which must end where the plain one does."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from reducta.io import as_source, words

TALL = pl.Series(["z"] * 20_010)
WORDS = st.sampled_from(["", "a", "a\0", "é", "twelve bytes", "twelve bytez", "thirteen byte", "thirteen bytf", None])


@given(st.lists(st.lists(WORDS | st.text("abc", max_size=4)), min_size=1, max_size=3), st.integers(0, 3))
def test_words_are_numbered_in_order_whatever_the_chunks(chunks, skipped):
    cells = pl.concat([*(pl.Series(chunk, dtype=pl.String) for chunk in chunks), TALL], rechunk=False)[skipped:]
    expected = sorted(set(cells.to_list()) - {None})
    found, codes = words.number_words(cells)
    assert sorted(words.few_words(cells)) == found == expected
    assert codes.tolist() == list(map([*expected, None].index, cells.to_list()))


@pytest.mark.parametrize("count", [1023, 1024, 1025])
def test_many_words(count):
    cells = pl.Series([f"w{at * 7 % count:04}" for at in range(30_000)] + [None])
    found, codes = words.number_words(cells)
    assert found == [f"w{at:04}" for at in range(count)]
    assert codes.tolist() == [at * 7 % count for at in range(30_000)] + [count]


ODD = st.sampled_from(["low", "high", "High", " low", "?", "NA", "N/A", "1", "2.5", "true", "'=a", "0/1", None])


@given(st.lists(st.lists(ODD, min_size=4, max_size=4), min_size=1, max_size=3))
def test_typing_by_distinct_cells_changes_nothing(columns):
    frame = pl.DataFrame([pl.Series(f"x{at}", cells, pl.String) for at, cells in enumerate(columns)])
    plain = as_source(frame)
    fast = as_source(frame[np.arange(len(TALL)) % 4])
    assert (fast.frame.head(4).rows(), fast.doubts.keys()) == (plain.frame.rows(), plain.doubts.keys())
    assert len(fast.notices) == len(plain.notices)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"MOL-{100 + at // 5}" for at in range(400)], "identifier"),
        ([f"{at // 60 % 2}:{at % 60:02}:00" for at in range(400)], "identifier"),
        ([*(f"2024-01-{1 + at % 28:02}" for at in range(399)), "later"], "identifier"),
        ([f"v{at // 5}" for at in range(400)], "nominal"),
        ([f"line {100 + at % 8}" for at in range(400)], "nominal"),
    ],
)
def test_names_and_times_that_a_few_rows_share_are_left_out(cells, kind):
    assert reducta.Table({"x": cells, "d": [0, 1] * 200}).columns[0].kind == kind


FORKED = """
import os, reducta
columns = {"x": ["a", "b"], "d": [0, 1]}
reducta.Table(columns)
if not os.fork():
    try:
        print(reducta.Table(columns).attributes, flush=True)
    except reducta.ReductaError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this platform")
def test_text_in_a_forked_child_never_hangs():
    said = subprocess.run([sys.executable, "-c", FORKED], capture_output=True, text=True, timeout=60, check=True).stdout
    assert "spawn" in said or said == "('x',)\n"


@pytest.mark.parametrize("values", [(-3, 0, 7), (0, 255), (0, 256, 10**12)])
def test_a_tall_decision_of_whole_numbers(values):
    labels = [at * 7 % len(values) for at in range(60_000)]
    table = reducta.Table({"x": labels, "d": pl.Series(values).gather(labels)})
    assert (table.decision.values, table.encoded.labels.tolist()) == (values, labels)
