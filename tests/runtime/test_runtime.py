"""The same answer however the work is run: any row order, any threads, after a fork."""

import os
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import reducta
from reducta.runtime.threads import parallel_map, thread_count
from tests.properties import MEASURES
from tests.runtime.processes import python
from tests.tables import planted


@pytest.fixture(scope="module")
def mixed():
    x, y = planted(30_000, 16, noise=0.05)
    return np.column_stack([x, x[:, 3], x[:, :2] + np.random.default_rng(1).normal(size=(len(x), 2))]), y


@pytest.mark.parametrize("measure", [None, *MEASURES])
def test_row_order_and_thread_count_change_nothing(mixed, measure):
    x, y = mixed
    order, threads = np.random.default_rng(2).permutation(len(x)), thread_count()
    results = []
    try:
        for count, rows in ((1, slice(None)), (5, order)):
            reducta.set_threads(count)
            results.append(reducta.find_reduct(reducta.Table(x[rows], y[rows]), measure))
    finally:
        reducta.set_threads(threads)
    assert results[0] == results[1]


def test_one_table_serves_many_threads(mixed):
    table = reducta.Table(*mixed)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: reducta.find_reduct(table, search="core-first"), range(6)))
    assert results == [reducta.find_reduct(reducta.Table(*mixed), search="core-first")] * 6


def test_an_error_in_one_piece_stops_the_rest():
    started = []

    def work(item):
        started.append(item)
        raise KeyError(item)

    with pytest.raises(KeyError):
        parallel_map(work, range(1000))
    assert len(started) <= thread_count()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this platform")
def test_a_forked_child_gets_the_same_answer():
    code = """
import multiprocessing, numpy as np, reducta
x = np.random.default_rng(0).integers(0, 4, (60_000, 20))
def reduce(_): return reducta.find_reduct(reducta.Table(x, (x[:, 2] + x[:, 9]) // 3)).attributes
parent = reduce(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(sorted(parent), pool.map(reduce, range(2)) == [parent] * 2)
"""
    assert python(code) == "['x2', 'x9'] True"


def test_joblibs_workers_keep_to_their_share_of_threads():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(thread_count)() for _ in range(2)) == [1, 1]


def test_one_conflicting_pair_is_not_lost_to_rounding():
    # Two blocks whose proportions differ by one part in 10¹²: their entropies agree to 24 places.
    half = 1_000_000
    x = np.repeat([0, 1], [2 * half - 1, 2 * half + 1])[:, None]
    y = np.repeat([0, 1, 0, 1], [half, half - 1, half + 1, half])
    assert reducta.find_reduct(reducta.Table(x, y)).attributes == ("x0",)


def test_help_imports_neither_numba_nor_polars():
    code = """
import sys
from reducta import cli
for name in ["", *cli.COMMANDS]:
    assert cli.run([*name.split(), "--help"]) == 0
print({"numba", "polars", "numpy"} & set(sys.modules))
"""
    assert python(code).endswith("set()")
