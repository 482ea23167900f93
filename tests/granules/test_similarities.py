"""Every question about a similarity, against the oracle."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reducta
from reducta import Dominance, Overlap, Radius
from reducta.granules.neighbourhoods import class_counts, pair_costs
from reducta.runtime.threads import thread_count
from tests import properties
from tests.properties import SEARCHES
from tests.similar_cases import mixed_case, similar_cases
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


def similar_to_first(cells, relation):
    return reducta.similar_rows(mixed_case({"i": cells}, None, "tolerate", relation, 1).table, 0).tolist()


@pytest.mark.parametrize("offset", [0, 1_700_000_000, 2**50])
def test_ties_at_the_threshold_hold_at_any_offset(offset):
    cells = [(offset + low, offset + high) for low, high in [(0, 10), (8, 10), (7, 10), (2, 12), (3, 13), (10, 10)]]
    for relation, wanted in [(Overlap(0.2), [0, 2, 3, 4]), (Overlap(0), [0, 1, 2, 3, 4]), (Dominance(0.2), [0, 3])]:
        assert similar_to_first(cells, relation) == wanted
        table, oracle = mixed_case({"i": cells}, None, "tolerate", relation, 1)
        assert reducta.quantities(table).compatibility == sum(map(len, oracle.similar(["i"])))


@pytest.mark.parametrize("relation", [Overlap(0), Overlap(1), Dominance(0), Dominance(0.9)], ids=str)
def test_a_point_is_similar_to_the_same_point_and_no_other(relation):
    assert similar_to_first([(0.3, 0.3), (0.3, 0.3), (0.4, 0.4)], relation) == [0, 1]


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_the_unit_of_a_column_does_not_matter(scale):
    cells = np.random.default_rng(0).normal(size=(300, 6))
    cells[7, 0], options = 1e6, {"numeric": Radius(1.5), "include": [f"x{at}" for at in range(6)]}
    scaled, plain = (reducta.Table(one, cells[:, 1] > 0, **options) for one in (cells * scale, cells))
    assert reducta.quantities(scaled) == reducta.quantities(plain)


def test_more_ends_than_sixteen_bits_can_number():
    rows = 70_000
    low = np.random.default_rng(0).permutation(rows).astype(float)
    frame = pl.DataFrame({"a_min": low, "a_max": low + 3, "b": low % 2, "d": low % 3 == 0})
    table = reducta.Table(frame, intervals=Overlap(0.1))
    assert reducta.quantities(table, ["a"]).compatibility == 5 * rows - 6
    assert reducta.quantities(table).compatibility == 3 * rows - 4


def test_answers_do_not_depend_on_row_order_or_threads():
    rng = np.random.default_rng(0)
    cells = np.column_stack([rng.normal(size=(20_000, 3)), rng.integers(0, 4, (20_000, 12))])
    labels = (cells[:, 0] > 0) + cells[:, 4] * cells[:, 5] % 2
    cells[rng.random(cells.shape) < 0.01] = np.nan
    threads, results = thread_count(), []
    try:
        for count, order in ((1, np.arange(len(cells))), (3, rng.permutation(len(cells)))):
            reducta.set_threads(count)
            result = reducta.find_reduct(reducta.Table(cells[order], labels[order], numeric=Radius(0.3)), "entropy")
            results.append(result.steps)
    finally:
        reducta.set_threads(threads)
    assert results[0] == results[1]
