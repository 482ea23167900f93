"""All reducts and the shortest against exhaustive search."""

from fractions import Fraction
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from reducta.granules.clauses import costs_add_up
from tests.properties import MEASURES
from tests.similar_cases import similar_cases
from tests.strategies import nominal_cases, subsets


def in_listed_order(families, names):
    return sorted(families, key=lambda family: sum(1 << names.index(name) for name in family))


def assert_answers_match(case, measure, data):
    table, oracle = case
    names = oracle.names
    epsilon = 0 if measure == "majority" else data.draw(st.sampled_from([0, 0, 0, 0.03, 0.2]))
    keep = data.draw(subsets(names))[: data.draw(st.sampled_from([0, 0, 1, 2]))]
    goal = {"measure": measure, "epsilon": epsilon, "keep": keep}
    if measure == "entropy" and not table.is_equivalence and (epsilon or oracle.loss(names, measure)):
        with pytest.raises(reducta.ReductaError, match="Use the measure 'granularity'"):
            reducta.all_reducts(table, **goal)
        return
    expected = in_listed_order(oracle.reducts(**goal), names)
    assert list(reducta.all_reducts(table, **goal)) == expected
    assert reducta.count_reducts(table, **goal) == len(expected)

    most = data.draw(st.integers(0, len(names)))
    short = [reduct for reduct in expected if len(reduct) <= most]
    assert list(reducta.all_reducts(table, max_size=most, **goal)) == short
    frequency = reducta.attribute_frequency(table, max_size=most, **goal)
    assert frequency == {name: sum(name in reduct for reduct in short) for name in names}
    assert frequency.reducts == len(short)

    best = reducta.shortest_reduct(table, **goal)
    assert (best.attributes, best.proven) == (min(expected, key=len), True)
    costs = {name: data.draw(st.sampled_from([0, 0.1, 0.2, 0.3, 1, 7])) for name in names}
    cheapest = reducta.shortest_reduct(table, costs=costs, time_limit=data.draw(st.sampled_from([None, 500])), **goal)
    assert cheapest.attributes == min(expected, key=lambda reduct: sum(Fraction(str(costs[a])) for a in reduct))
    assert cheapest.lower_bound == cheapest.cost == pytest.approx(sum(costs[a] for a in cheapest.attributes))

    def fails(without):
        return not oracle.meets(set(names) - set(without), measure, epsilon)

    free = [name for name in names if name not in keep]
    clauses = [
        clause
        for size in range(1, len(free) + 1)
        for clause in in_listed_order(combinations(free, size), names)
        if fails(clause) and not any(fails(set(clause) - {name}) for name in clause)
    ]
    assert reducta.discernibility(table, **goal) == clauses


@given(nominal_cases(most_rows=40, most_columns=7), st.sampled_from(MEASURES), st.data())
def test_equivalences(case, measure, data):
    assert_answers_match(case, measure, data)


@given(similar_cases(most_rows=25) | nominal_cases(missing="tolerate"), st.sampled_from(MEASURES[:4]), st.data())
def test_similarities(case, measure, data):
    assert_answers_match(case, measure, data)


@given(nominal_cases(decided=False, most_rows=20) | similar_cases(decided=False, most_rows=15), st.data())
def test_no_decision(case, data):
    assert_answers_match(case, "granularity", data)


@given(nominal_cases(most_rows=20) | similar_cases(most_rows=20), st.sampled_from(MEASURES[1:4]))
def test_matrix_holds_the_pairs_to_tell_apart(case, measure):
    table, oracle = case
    if costs_add_up(table.encoded):
        with pytest.raises(reducta.ReductaError, match="no one cell"):
            reducta.discernibility_matrix(table, measure)
        return
    matrix = reducta.discernibility_matrix(table, measure)
    assert list(matrix.clauses) == reducta.discernibility(table, measure)
    assert matrix.cells == {
        (x, y): tuple(name for name in oracle.names if y not in oracle.similar([name])[x])
        for x, y in combinations(oracle.rows, 2)
        if oracle.must_tell_apart(x, y, measure)
    }


@given(
    nominal_cases() | similar_cases(most_rows=25), st.sampled_from(MEASURES[:4]), st.sampled_from([0, 0.1]), st.data()
)
def test_substitutes_meet_the_goal_in_a_members_place(case, measure, epsilon, data):
    table, oracle = case
    keep = data.draw(subsets(oracle.names))[:1]
    reduct = data.draw(st.sampled_from(oracle.reducts(measure, epsilon, keep)))
    outside = [name for name in oracle.names if name not in reduct]
    assert reducta.substitutes(table, reduct, measure, epsilon=epsilon, keep=keep) == {
        member: tuple(other for other in outside if oracle.meets(set(reduct) ^ {member, other}, measure, epsilon))
        for member in reduct
        if member not in keep
    }
