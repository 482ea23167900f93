"""Every question about rows on workers, against the oracle or against the same table in this process."""

from functools import partial

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import reducta
from reducta.backends.cluster.all_pairs import AllPairs
from reducta.backends.cluster.copies import CopiedGranules, copies_of
from reducta.backends.cluster.neighbourhoods import SpreadNeighbourhoods
from reducta.backends.cluster.partition import SpreadPartition, Tuning
from reducta.backends.cluster.spread import Spread
from reducta.backends.cluster.tasks import Cluster
from reducta.backends.local import Local
from tests import properties
from tests.properties import MEASURES, SEARCHES
from tests.similar_cases import similar_cases
from tests.strategies import Case, nominal_cases, subsets
from tests.tables import planted

few = settings(max_examples=max(settings().max_examples // 40, 3), phases=[Phase.generate])


COUNTED = partial(SpreadPartition.of, tuning=Tuning(few_rows=0))
SHUFFLED = partial(SpreadPartition.of, tuning=Tuning(fewest_counters=12, granules_per_worker=2, few_rows=0))
PLACED = SpreadNeighbourhoods


def shared_out(pairs, decided):
    spread = pairs.spread
    return CopiedGranules(pairs, copies_of(spread, 1 if spread.outline.is_equivalence else 2), decided)


def placed(pairs, decided):
    return (COUNTED if pairs.spread.outline.is_equivalence else PLACED)(pairs, decided)


def on(engine, local, strategy, **placing):
    """The table on workers, under a strategy that its size would not call for."""
    pairs = AllPairs(Spread.of(Cluster(engine), local.encoded), **placing)
    return reducta.Table(Local(local.source, local.backend.encoding, local.options, partial(strategy, pairs)))


def assert_all_match(engine, local, strategy, data, measures):
    case = Case(on(engine, local.table, strategy), local.oracle)
    names, measure = data.draw(subsets(case.oracle.names)), data.draw(st.sampled_from(measures))
    epsilon = 0.0 if measure == "majority" else data.draw(st.sampled_from([0.0, 0.0, 0.1]))
    properties.assert_search_matches(case, measure, measure, data.draw(st.sampled_from(SEARCHES)), epsilon)
    properties.assert_check_matches(case, names, measure, epsilon)
    properties.assert_quantities_match(case, names, data.draw(subsets(case.oracle.names)))
    if case.table.decision:
        properties.assert_regions_match(case, names)
    measure = "granularity" if measure == "entropy" and not case.table.is_equivalence else measure
    assert reducta.discernibility(case.table, measure) == reducta.discernibility(local.table, measure)


@pytest.mark.parametrize("strategy", [COUNTED, SHUFFLED])
@few
@given(case=nominal_cases(most_columns=4, missing="value"), data=st.data())
def test_equivalences(engine, strategy, case, data):
    assert_all_match(engine, case, strategy, data, MEASURES)


@pytest.mark.parametrize("strategy", [COUNTED, SHUFFLED])
@few
@given(case=nominal_cases(decided=False, most_columns=4, missing="value"), data=st.data())
def test_equivalences_with_no_decision(engine, strategy, case, data):
    assert_all_match(engine, case, strategy, data, ["granularity"])


@pytest.mark.parametrize("strategy", [shared_out, placed])
@few
@given(case=similar_cases(most_columns=4) | nominal_cases(most_columns=4), data=st.data())
def test_similarities_and_small_tables(engine, strategy, case, data):
    assert_all_match(engine, case, strategy, data, MEASURES[:4])


@pytest.mark.parametrize("strategy", [shared_out, placed])
@few
@given(case=similar_cases(decided=False, most_columns=3), data=st.data())
def test_similarities_with_no_decision(engine, strategy, case, data):
    assert_all_match(engine, case, strategy, data, ["granularity"])


@pytest.mark.parametrize(
    "options", [{"nominal": "all"}, {"numeric": reducta.Radius(0.5)}, {"pair_adjacent": True}], ids=str
)
def test_a_tall_similarity_gives_the_local_answers(engine, options):
    rng = np.random.default_rng(0)
    x, y = planted(4000, 14, noise=0.01)
    x = x + rng.random(x.shape) * ("nominal" not in options)
    x = np.where(rng.random(x.shape) < 0.03, np.nan, x)
    x = np.stack([x, x + 1], axis=2).reshape(len(x), -1) if "pair_adjacent" in options else x
    local, spread = (reducta.Table(x, y, engine=one, **options) for one in (None, engine))
    for goal in ({}, {"measure": "positive", "search": "core-first"}, {"measure": "granularity", "epsilon": 1e-4}):
        assert reducta.find_reduct(spread, **goal) == reducta.find_reduct(local, **goal)
    some = local.attributes[:6]
    assert reducta.check_reduct(spread, some) == reducta.check_reduct(local, some)
    ours, theirs = (reducta.approximate(table, attributes=some, beta=0.8) for table in (spread, local))
    assert ours.positive.tolist() == theirs.positive.tolist()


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
def test_a_tall_table_gives_the_local_reduct(engine, noisy, measure, search):
    local = reducta.Table(*noisy, nominal="all")
    spread = on(engine, local, partial(SpreadPartition.of, tuning=Tuning(few_rows=500)))
    assert reducta.find_reduct(spread, measure, search=search) == reducta.find_reduct(local, measure, search=search)


@pytest.mark.parametrize("strategy", [COUNTED, SHUFFLED])
def test_majority_and_auto_epsilon(engine, strategy):
    x, y = planted(3000, 14, noise=0.1)
    local = reducta.Table(x[:, [0, 3, 5, 7, 8]], y)
    spread = on(engine, local, strategy)
    for goal in ({"measure": "majority"}, {"epsilon": "auto"}):
        assert reducta.find_reduct(spread, **goal) == reducta.find_reduct(local, **goal)


def test_all_reducts_from_all_pairs_and_from_counterexamples(engine):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 3, (60, 8)), rng.integers(0, 2, 60)
    local, spread = (reducta.Table(x, y, engine=one) for one in (None, engine))
    wanted = list(reducta.all_reducts(local))
    assert list(reducta.all_reducts(spread)) == wanted
    assert reducta.count_reducts(spread) == len(wanted) > 1
    spread = on(engine, local, shared_out, most_rows=0)
    assert reducta.shortest_reduct(spread) == reducta.shortest_reduct(local)
    assert list(reducta.all_reducts(spread)) == wanted


@pytest.mark.parametrize("places", [4, 7])
def test_yus_placement_and_a_cyclic_one_give_the_local_answers(engine, papers, places):
    """The two workers take turns at the places of a larger cluster."""
    workers = (list(engine.nthreads()) * places)[:places]
    for file in ("xu-intervals.csv", "cars.csv"):
        local = reducta.read(papers / file)
        spread = on(engine, local, PLACED, workers=workers)
        assert reducta.find_reduct(spread, "positive") == reducta.find_reduct(local, "positive")
        assert reducta.discernibility(spread, "upper") == reducta.discernibility(local, "upper")
        assert list(reducta.all_reducts(spread)) == list(reducta.all_reducts(local))
