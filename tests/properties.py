"""What must hold for every table, whichever structure holds its rows."""

import math

import pytest

import reducta

MEASURES = ["entropy", "positive", "granularity", "upper", "majority"]
SEARCHES = ["forward", "core-first", "backward"]


def close(value):
    return pytest.approx(value, abs=1e-11)


def assert_search_matches(case, measure, rank, search, epsilon=0.0, keep=()):
    table, oracle = case
    result = reducta.find_reduct(table, measure, rank, search, epsilon, keep)
    if search == "backward":
        assert list(result.attributes) == oracle.backward(measure, rank, epsilon, keep)
    else:
        assert list(result.attributes) == oracle.forward(measure, rank, epsilon, keep, search == "core-first")
    assert oracle.is_reduct(result.attributes, measure, epsilon, keep)
    assert result.loss == close(oracle.loss(result.attributes, measure))
    assert result.full_loss == close(oracle.loss(oracle.names, measure))
    for count, step in enumerate(result.steps, 1):
        assert step.loss == close(oracle.loss(result.attributes[:count], measure))


def assert_losses_match(case, names, measure):
    table, oracle = case
    current = oracle.loss(names, measure)
    assert reducta.loss(table, names, measure) == close(current)
    for name, value in reducta.significance(table, names, measure).items():
        change = oracle.loss(set(names) ^ {name}, measure) - current
        assert value == close(change if name in names else -change)


def assert_check_matches(case, names, measure, epsilon=0.0):
    table, oracle = case
    check = reducta.check_reduct(table, names, measure, epsilon)
    assert check.is_reduct == oracle.is_reduct(names, measure, epsilon)
    assert check.meets_goal == oracle.meets(names, measure, epsilon) == (not check.conflicts)
    if check.meets_goal:
        assert list(check.redundant) == oracle.redundant(names, measure, epsilon)
    # On a similarity, entropy has no rule for pairs beyond that the full table tells them apart.
    has_rule = table.is_equivalence or measure != "entropy"
    for x, y in check.conflicts:
        assert y in oracle.similar(names)[x]
        assert oracle.must_tell_apart(x, y, measure) if has_rule else y not in oracle.similar(oracle.names)[x]
    assert list(reducta.find_core(table, measure, epsilon)) == oracle.core(measure, epsilon)


def assert_regions_match(case, names):
    table, oracle = case
    regions = reducta.approximate(table, names)
    assert regions.positive.tolist() == oracle.positive(names)
    assert sorted([*regions.positive, *regions.boundary]) == list(oracle.rows)
    for decision in set(oracle.decisions):
        assert regions.lower(decision).tolist() == oracle.lower(names, decision)
        assert regions.upper(decision).tolist() == oracle.upper(names, decision)
        assert sorted([*regions.upper(decision), *regions.negative(decision)]) == list(oracle.rows)
    assert bool(regions.conflicts()) == bool(len(regions.boundary))
    for x, y in regions.conflicts():
        assert y in oracle.similar(names)[x]
        assert oracle.decisions[x] != oracle.decisions[y]


def assert_quantities_match(case, names, others):
    table, oracle = case
    sizes = [len(rows) for rows in oracle.similar(names)]
    found = reducta.quantities(table, names)
    assert found.compatibility == sum(sizes)
    assert found.rough_entropy == close(sum(map(math.log2, sizes)) / len(sizes))
    assert found.information_entropy == close(math.log2(len(sizes)) - found.rough_entropy)
    if oracle.decisions is not None:
        assert found.mutual_information == close(oracle.loss([], "entropy") - oracle.loss(names, "entropy"))
        agreeing = sum(tally[d] for tally, d in zip(oracle.tallies(names), oracle.decisions, strict=True))
        assert reducta.dependency(table, of="d", on=names) == close(agreeing / sum(sizes))
    assert reducta.dependency(table, of=others, on=names) == close(oracle.dependency(others, names))
    for row in oracle.rows[::7]:
        assert reducta.similar_rows(table, row, names).tolist() == sorted(oracle.similar(names)[row])
