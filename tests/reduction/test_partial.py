"""Bireducts and local reducts against their definitions."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from tests.similar_cases import similar_cases
from tests.strategies import case_of, nominal_cases


def is_consistent(oracle, names, rows):
    similar = oracle.similar(names)
    return all(oracle.decisions[x] == oracle.decisions[y] for x in rows for y in similar[x] & rows)


def assert_is_bireduct(oracle, bireduct):
    names, rows = set(bireduct.attributes), set(bireduct.rows.tolist())
    assert is_consistent(oracle, names, rows)
    assert not any(is_consistent(oracle, names - {name}, rows) for name in names)
    assert not any(is_consistent(oracle, names, rows | {row}) for row in set(oracle.rows) - rows)


@given(nominal_cases(most_rows=40), st.sampled_from([0, 0.1, 0.4, 1]), st.sampled_from([None, 1, 99]))
def test_every_bireduct_meets_the_definition(case, epsilon, candidates):
    for bireduct in reducta.bireducts(case.table, 4, epsilon, candidates=candidates):
        assert_is_bireduct(case.oracle, bireduct)


def test_a_column_of_many_values_can_be_picked():
    wide = [f"v{at // 2}" for at in range(600)]
    table, oracle = case_of({"a": [at % 3 for at in range(600)], "wide": wide}, [at // 2 % 2 for at in range(600)])
    (bireduct,) = reducta.bireducts(table, 1, 0)
    assert (bireduct.attributes, len(bireduct.rows)) == (("wide",), 600)
    assert_is_bireduct(oracle, bireduct)


def test_picks_stop_at_epsilon_and_decisions_are_drawn_by_their_share():
    table, _ = case_of({"a": [0] * 7 + [1] * 3}, ["p"] * 7 + ["q"] * 3)
    assert {one.attributes for one in reducta.bireducts(table, 20, 0.29)} == {("a",)}
    sizes = [len(one.rows) for one in reducta.bireducts(table, 1000, 0.3)]
    assert set(sizes) == {3, 7}
    assert 650 < sizes.count(7) < 750


def test_the_seed_alone_decides():
    x = np.random.default_rng(0).integers(0, 3, (300, 12))
    table = reducta.Table(x[:, 1:], x[:, 0], nominal="all")
    found = reducta.bireducts(table, 12)
    assert found[:5] == reducta.bireducts(table, 5) != reducta.bireducts(table, 5, seed=1)
    assert len(set(found)) == 12


def test_rows_are_positions_in_the_users_table():
    table = reducta.Table({"a": list("xxyy"), "d": ["p", None, "q", "q"]})
    assert reducta.bireducts(table, 1)[0].rows.tolist() == [0, 2, 3]
    assert list(reducta.local_reducts(table, 3)) == [("a",)]


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {}, "missing='value'"),
        ({"decision": None}, {}, "no decision"),
        ({"missing": "value"}, {"epsilon": 2}, "epsilon"),
        ({"missing": "value"}, {"candidates": 0}, "candidates"),
    ],
)
def test_refusals(papers, options, arguments, message):
    with pytest.raises(reducta.ReductaError, match=message):
        reducta.bireducts(reducta.read(papers / "cars.csv", **options), **arguments)


@given(st.one_of(nominal_cases(), nominal_cases(decided=False, missing="tolerate"), similar_cases()), st.data())
def test_local_reducts_match_exhaustive_search(case, data):
    table, oracle = case
    row = data.draw(st.sampled_from(oracle.rows))

    def rivals(names):
        similar = (y for y in oracle.rows if sum(oracle.cost(name, row, y) for name in names) <= 1 + 1e-9)
        return {y for y in similar if oracle.decisions is None or oracle.decisions[y] != oracle.decisions[row]}

    subsets = [names for size in range(len(oracle.names) + 1) for names in combinations(oracle.names, size)]
    enough = [names for names in subsets if rivals(names) == rivals(oracle.names)]
    minimal = [names for names in enough if not any(set(other) < set(names) for other in enough)]
    assert sorted(reducta.local_reducts(table, row)) == sorted(minimal)
    assert sorted(reducta.local_reducts(table, row, 1)) == sorted(names for names in minimal if len(names) <= 1)


def test_commands(command, papers):
    cars = papers / "cars.csv"
    assert command("reducts", cars, "--row", 2, "--json").json["reducts"] == [["size"]]
    assert "--row" in command("reducts", cars, "--row", 2, "--count").err
    found = reducta.bireducts(reducta.read(cars, missing="value"), 30, 0.2, 7)
    arguments = "bireducts", cars, "--missing", "value", "--count", 30, "--epsilon", 0.2, "--seed", 7
    assert command(*arguments, "--json").json["bireducts"] == [one.to_dict() for one in found]
    assert "20 of 30 bireducts" in command(*arguments).out
