"""Every question about a similarity, against the oracle."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reducta.granules.neighbourhoods import class_counts, pair_costs
from tests import properties
from tests.properties import SEARCHES
from tests.similar_cases import similar_cases
from tests.strategies import subsets

MEASURES = ["entropy", "positive", "granularity", "upper"]
epsilons = st.sampled_from([0.0, 0.0, 0.02, 0.1, 0.25])
fewer = settings(max_examples=settings().max_examples // 2)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("measure", MEASURES)
@fewer
@given(case=similar_cases(), data=st.data())
def test_searches_pick_what_the_definition_picks(measure, search, case, data):
    rank = data.draw(st.sampled_from([measure] * 3 + MEASURES))
    keep = data.draw(subsets(case.oracle.names))[: data.draw(st.integers(0, 2))]
    properties.assert_search_matches(case, measure, rank, search, data.draw(epsilons), keep)


@pytest.mark.parametrize("measure", MEASURES)
@given(case=similar_cases(), data=st.data())
def test_losses_core_and_checks(measure, case, data):
    names = data.draw(subsets(case.oracle.names))
    properties.assert_losses_match(case, names, measure)
    properties.assert_check_matches(case, names, measure, data.draw(epsilons))


@given(case=similar_cases(), data=st.data())
def test_regions_and_quantities(case, data):
    names, others = data.draw(subsets(case.oracle.names)), data.draw(subsets(case.oracle.names))
    properties.assert_regions_match(case, names)
    properties.assert_quantities_match(case, names, others)


@given(case=similar_cases(decided=False), data=st.data())
def test_tables_with_no_decision(case, data):
    names, epsilon = data.draw(subsets(case.oracle.names)), data.draw(epsilons)
    properties.assert_search_matches(case, "granularity", "granularity", data.draw(st.sampled_from(SEARCHES)), epsilon)
    properties.assert_losses_match(case, names, "granularity")
    properties.assert_check_matches(case, names, "granularity", epsilon)
    properties.assert_quantities_match(case, names, names[:1])


@given(case=similar_cases())
def test_costs_of_pairs_and_counts_by_class(case):
    table, oracle = case
    first, second = np.arange(len(table)), np.arange(len(table))[::-1]
    wanted = [[oracle.cost(name, x, y) for name in oracle.names] for x, y in zip(first, second, strict=True)]
    np.testing.assert_allclose(pair_costs(table.encoded, first, second), wanted, rtol=1e-12)
    tallies = [[tally[decision] for decision in table.decision.values] for tally in oracle.tallies(oracle.names)]
    assert class_counts(table.encoded, table.encoded).tolist() == tallies
