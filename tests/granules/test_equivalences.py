"""Every question about a partition, against the oracle."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from tests import properties
from tests.properties import MEASURES, SEARCHES
from tests.strategies import nominal_cases, subsets


def epsilons(*measures):
    return st.just(0.0) if "majority" in measures else st.sampled_from([0.0, 0.0, 0.02, 0.1, 0.25])


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("measure", MEASURES)
@given(case=nominal_cases(), data=st.data())
def test_searches_pick_what_the_definition_picks(measure, search, case, data):
    rank = data.draw(st.sampled_from([measure] * 4 + MEASURES))
    keep = data.draw(subsets(case.oracle.names))[: data.draw(st.integers(0, 2))]
    properties.assert_search_matches(case, measure, rank, search, data.draw(epsilons(measure, rank)), keep)


@pytest.mark.parametrize("measure", MEASURES)
@given(case=nominal_cases(), data=st.data())
def test_losses_core_and_checks(measure, case, data):
    names = data.draw(subsets(case.oracle.names))
    properties.assert_losses_match(case, names, measure)
    properties.assert_check_matches(case, names, measure, data.draw(epsilons(measure)))


@given(case=nominal_cases(), data=st.data())
def test_regions_and_quantities(case, data):
    names, others = data.draw(subsets(case.oracle.names)), data.draw(subsets(case.oracle.names))
    properties.assert_regions_match(case, names)
    properties.assert_quantities_match(case, names, others)


@given(case=nominal_cases(decided=False), data=st.data())
def test_tables_with_no_decision(case, data):
    names, epsilon = data.draw(subsets(case.oracle.names)), data.draw(epsilons())
    properties.assert_search_matches(case, "granularity", "granularity", data.draw(st.sampled_from(SEARCHES)), epsilon)
    properties.assert_losses_match(case, names, "granularity")
    properties.assert_check_matches(case, names, "granularity", epsilon)
    properties.assert_quantities_match(case, names, names[:1])


def losses_by_counting(cells, labels):
    """The four counted measures in linear time, for tables too tall for the oracle."""
    blocks = list(map(tuple, cells.tolist()))
    sizes, owns = Counter(blocks), Counter(zip(blocks, labels.tolist(), strict=True))
    pairs, n = [(sizes[block], own) for (block, _), own in owns.items()], len(blocks)
    return {
        "entropy": math.fsum(own * math.log2(size / own) for size, own in pairs) / n,
        "positive": sum(own for size, own in pairs if own < size) / n,
        "granularity": sum(own * (size - own) for size, own in pairs) / n**2,
        "upper": sum(size for size, _ in pairs) / n - 1,
    }


@pytest.mark.parametrize("classes", [2, 5, 300])
def test_tall_tables_of_every_column_size(classes):
    rng = np.random.default_rng(classes)
    sizes = [2, 2, 3, 2, 4, 1, 7, 200, 2, 3, 900, 5]
    cells = np.column_stack([rng.integers(0, size, 9000) for size in sizes])
    labels = np.where(cells[:, 0] + cells[:, 1] > 0, 0, rng.integers(0, classes, len(cells)))
    table = reducta.Table(cells, labels, nominal="all")
    for chosen in ([], [2], [0, 1], [0, 1, 2, 3, 4, 6], [7, 6], [10, 1], [3, 10, 4, 7]):
        current = losses_by_counting(cells[:, chosen], labels)
        changed = [losses_by_counting(cells[:, sorted(set(chosen) ^ {at})], labels) for at in range(len(sizes))]
        for measure, value in current.items():
            found = reducta.significance(table, [f"x{at}" for at in chosen], measure)
            assert list(found.values()) == pytest.approx([abs(other[measure] - value) for other in changed], abs=1e-10)


def test_outside_answers(expected):
    answers = [answer for answer in expected if answer["missing"] == "value" and "reducts" in answer]
    assert len(answers) == 10
    for answer in answers:
        table = reducta.read(answer["path"], nominal="all", missing="value")
        assert len(reducta.approximate(table).positive) == answer["positive_rows"]
        assert set(reducta.find_core(table, "positive")) == set(answer["positive_core"])
        assert set(reducta.find_core(table, "granularity")) == set(answer["core"])
        for search in SEARCHES:
            assert set(reducta.find_reduct(table, "granularity", search=search).attributes) in map(
                set, answer["reducts"]
            )
        assert all(reducta.check_reduct(table, reduct, "granularity").is_reduct for reduct in answer["reducts"][:50])
