"""Every question about rows on workers, against the oracle or against the same table in this process."""

import copy

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import reducta
from tests import properties
from tests.properties import MEASURES, SEARCHES
from tests.similar_cases import similar_cases
from tests.strategies import Case, nominal_cases, subsets
from tests.tables import planted

few = settings(max_examples=max(settings().max_examples // 40, 3), phases=[Phase.generate])


def on(engine, case):
    table = copy.copy(case.table)
    table.send_to(engine)
    return Case(table, case.oracle)


def assert_all_match(engine, local, data, measures):
    case = on(engine, local)
    names, measure = data.draw(subsets(case.oracle.names)), data.draw(st.sampled_from(measures))
    epsilon = 0.0 if measure == "majority" else data.draw(st.sampled_from([0.0, 0.0, 0.1]))
    properties.assert_search_matches(case, measure, measure, data.draw(st.sampled_from(SEARCHES)), epsilon)
    properties.assert_check_matches(case, names, measure, epsilon)
    properties.assert_quantities_match(case, names, data.draw(subsets(case.oracle.names)))
    if case.table.decision:
        properties.assert_regions_match(case, names)
    measure = "granularity" if measure == "entropy" and not case.table.is_equivalence else measure
    assert reducta.discernibility(case.table, measure) == reducta.discernibility(local.table, measure)


@few
@given(case=nominal_cases(most_columns=4), data=st.data())
def test_equivalences(engine, spread_out, case, data):
    assert_all_match(engine, case, data, MEASURES)


@few
@given(case=nominal_cases(decided=False, most_columns=4), data=st.data())
def test_equivalences_with_no_decision(engine, spread_out, case, data):
    assert_all_match(engine, case, data, ["granularity"])


@few
@given(case=similar_cases(most_columns=4) | nominal_cases(most_columns=4), data=st.data())
def test_similarities_and_small_tables(engine, case, data):
    assert_all_match(engine, case, data, MEASURES[:4])


@few
@given(case=similar_cases(decided=False, most_columns=3), data=st.data())
def test_similarities_with_no_decision(engine, case, data):
    assert_all_match(engine, case, data, ["granularity"])


@pytest.fixture(scope="module")
def noisy():
    """Tall enough for packed shards and both sieves, with repeated rows that disagree and a column of many values."""
    rng = np.random.default_rng(3)
    x, y = planted(20_000, 16, noise=0.02)
    x[:, 15] = rng.integers(0, 300, len(x))
    x[:, 14] = rng.integers(0, 2, len(x))
    x[-500:] = x[:500]
    return x, y


@pytest.mark.parametrize(
    ("measure", "search"),
    [(None, "forward"), ("positive", "core-first"), ("granularity", "backward"), ("upper", "forward")],
)
def test_a_tall_table_gives_the_local_reduct(engine, monkeypatch, noisy, measure, search):
    monkeypatch.setattr("reducta.backends.cluster.structures._FEW_CELLS", 0)
    monkeypatch.setattr("reducta.backends.cluster.shuffle._FEW_ROWS", 500)
    local, spread = (reducta.Table(*noisy, nominal="all", engine=one) for one in (None, engine))
    assert reducta.find_reduct(spread, measure, search=search) == reducta.find_reduct(local, measure, search=search)


def test_majority_and_auto_epsilon(engine, spread_out):
    x, y = planted(3000, 14, noise=0.1)
    local, spread = (reducta.Table(x[:, [0, 3, 5, 7, 8]], y, engine=one) for one in (None, engine))
    for goal in ({"measure": "majority"}, {"epsilon": "auto"}):
        assert reducta.find_reduct(spread, **goal) == reducta.find_reduct(local, **goal)


def test_all_reducts_from_all_pairs_and_from_counterexamples(engine, monkeypatch):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 3, (60, 8)), rng.integers(0, 2, 60)
    local, spread = (reducta.Table(x, y, engine=one) for one in (None, engine))
    wanted = list(reducta.all_reducts(local))
    assert list(reducta.all_reducts(spread)) == wanted
    assert reducta.count_reducts(spread) == len(wanted) > 1
    monkeypatch.setattr("reducta.backends.cluster.clauses._MOST_PAIRED_ROWS", 0)
    assert reducta.shortest_reduct(spread) == reducta.shortest_reduct(local)
    assert list(reducta.all_reducts(spread)) == wanted


@pytest.mark.parametrize("places", [4, 7])
def test_yus_placement_and_a_cyclic_one_give_the_local_answers(engine, monkeypatch, papers, places):
    """The two workers take turns at the places of a larger cluster."""
    workers = (list(engine.nthreads()) * places)[:places]
    monkeypatch.setattr("reducta.backends.cluster.all_pairs.AllPairs.workers", workers)
    for file in ("xu-intervals.csv", "cars.csv"):
        local, spread = (reducta.read(papers / file, engine=one) for one in (None, engine))
        assert reducta.find_reduct(spread, "positive") == reducta.find_reduct(local, "positive")
        assert reducta.discernibility(spread, "upper") == reducta.discernibility(local, "upper")
        assert list(reducta.all_reducts(spread)) == list(reducta.all_reducts(local))
