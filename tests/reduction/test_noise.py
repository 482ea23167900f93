"""Noisy labels, and columns that matter only together."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from reducta.measures.builtin import LeaveOneOut
from tests.properties import SEARCHES
from tests.strategies import nominal_cases, subsets
from tests.tables import planted

PLANTED = {"x0", "x3", "x5", "x7", "x11", "x13"}


def xor_table(seed, rows=4000, columns=50):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    a, b = rng.choice(columns, 2, replace=False)
    return reducta.Table(x, (x[:, a] > 0) ^ (x[:, b] > 0)), {f"x{a}", f"x{b}"}


@pytest.mark.parametrize("seed", range(4))
def test_auto_returns_the_planted_columns_and_no_others(seed):
    table = reducta.Table(*planted(100_000, noise=0.05, seed=seed))
    result = reducta.find_reduct(table, epsilon="auto")
    assert set(result.attributes) == PLANTED
    assert reducta.check_reduct(table, result.attributes, epsilon=result.epsilon).is_reduct


@pytest.mark.parametrize("search", SEARCHES)
def test_an_exact_reduct_of_noisy_labels_names_its_chance_picks(search):
    noisy, clean = (reducta.Table(*planted(100_000, noise=noise)) for noise in (0.05, 0))
    result = reducta.find_reduct(noisy, search=search)
    assert not PLANTED & set(result.chance_picks)
    if set(result.attributes) >= PLANTED:
        assert set(result.attributes) - set(result.chance_picks) == PLANTED
    assert [caution.kind for caution in result.cautions] == ["chance"]
    assert reducta.find_reduct(clean, search=search).cautions == ()


def test_auto_keeps_a_planted_column_that_missing_values_hide_from_a_sample():
    cells, labels = planted(20_000, noise=0.1)
    cells = np.where(np.random.default_rng(1).random(cells.shape) < 0.2, np.nan, cells)
    assert set(reducta.find_reduct(reducta.Table(cells, labels), epsilon="auto").attributes) == PLANTED


@pytest.mark.parametrize("seed", range(4))
def test_auto_takes_no_faint_pick_from_many_rows(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 3, (5000, 20))
    table = reducta.Table(cells, (cells[:, 0] + cells[:, 1] > 2) ^ (rng.random(5000) < 0.05))
    assert set(reducta.find_reduct(table, epsilon="auto").attributes) == {"x0", "x1"}


def test_cautions_survive_pickling_and_leave_the_table_behind():
    result = reducta.find_reduct(reducta.Table(*planted(20_000, noise=0.05)))
    stored = pickle.dumps(result)
    assert len(stored) < 20_000
    assert pickle.loads(stored).cautions == result.cautions
    assert pickle.loads(stored).cautions[0].kind == "chance"


@pytest.mark.parametrize("name", ["car", "monks-1", "monks-2", "tic-tac-toe"])
def test_no_column_of_a_noise_free_table_is_put_down_to_chance(shared, name):
    table = reducta.read(shared / f"data/categorical/{name}.csv")
    exact = reducta.find_reduct(table)
    assert exact.chance_picks == ()
    assert reducta.find_reduct(table, epsilon="auto").attributes == exact.attributes


@pytest.mark.parametrize("seed", range(8))
def test_the_default_search_finds_a_pair_that_matters_only_together(seed):
    table, pair = xor_table(seed)
    assert pair <= set(reducta.find_reduct(table).attributes)
    assert set(reducta.find_reduct(table, epsilon="auto").attributes) == pair


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_half_of_a_pair_goes_when_the_other_half_meets_the_goal(order):
    cells = np.random.default_rng(0).integers(0, 2, (200, 2))[:, order]
    table = reducta.Table(cells, cells[:, 0] ^ cells[:, 1])
    epsilon, stronger = min((reducta.loss(table, name), name) for name in table.attributes)
    assert reducta.find_reduct(table, epsilon=epsilon).attributes == (stronger,)


def test_a_named_measure_does_not_look_ahead():
    table, pair = xor_table(0)
    first = reducta.find_reduct(table, "entropy", epsilon=reducta.loss(table, [], "entropy") - 1e-4).attributes
    alone = reducta.significance(table, [], "entropy")
    assert first == (max(alone, key=alone.get),)
    assert not pair & set(first)


def test_auto_finds_nothing_in_pure_noise():
    rng = np.random.default_rng(0)
    result = reducta.find_reduct(
        reducta.Table(rng.integers(0, 3, (5000, 30)), rng.integers(0, 2, 5000)), epsilon="auto"
    )
    assert result.attributes == ()
    assert "do not measurably help" in result.reason


@given(case=nominal_cases(most_rows=200), data=st.data())
def test_auto_returns_a_reduct_for_the_epsilon_that_it_reports(case, data):
    measure, search = data.draw(st.sampled_from(["entropy", "granularity"])), data.draw(st.sampled_from(SEARCHES))
    result = reducta.find_reduct(case.table, measure, search=search, epsilon="auto")
    assert case.oracle.is_reduct(result.attributes, measure, result.epsilon)


@given(case=nominal_cases(), data=st.data())
def test_the_held_out_loss_is_that_of_leaving_each_row_out(case, data):
    table, oracle = case
    names, classes = data.draw(subsets(oracle.names)), max(len(set(oracle.decisions)), 2)
    pseudo_count = data.draw(st.sampled_from([0.0625, 1.0, 16.0]))
    chances = [
        (tally[d] - 1 + pseudo_count / classes) / (tally.total() - 1 + pseudo_count)
        for tally, d in zip(oracle.tallies(names), oracle.decisions, strict=True)
    ]
    excess, support = (LeaveOneOut(classes, pseudo_count, blind) for blind in (False, True))
    total = table.granules_under(names).total(excess) - table.granules_under(names, decided=False).total(support)
    assert math.log2(classes) + excess.loss(total, len(table)) == pytest.approx(-np.log2(chances).mean())


@pytest.mark.parametrize(("options", "measure"), [({"decision": None}, None), ({}, "positive")])
def test_auto_is_refused_where_it_has_no_meaning(options, measure):
    with pytest.raises(reducta.ReductaError, match="auto"):
        reducta.find_reduct(reducta.Table(np.eye(3), **options), measure, epsilon="auto")


@pytest.mark.parametrize(("classes", "noise"), [(2, 0.01), (10, 0.2), (64, 0.05), (64, 0.5)])
def test_auto_adds_no_column_for_noise_spread_over_many_classes(classes, noise):
    rng = np.random.default_rng(classes)
    x = rng.integers(0, 4, (5000, 30))
    y = np.where(
        rng.random(5000) < noise, rng.integers(0, classes, 5000), rng.integers(0, classes, 64)[x[:, :3] @ [16, 4, 1]]
    )
    assert set(reducta.find_reduct(reducta.Table(x, y), epsilon="auto").attributes) == {"x0", "x1", "x2"}


def test_a_fuzzy_reduct_of_nominal_columns_names_its_chance_picks():
    rng = np.random.default_rng(0)
    x = rng.choice(list("abc"), (300, 10))
    found = reducta.find_reduct(reducta.Table(x, (x[:, 0] == "a") ^ (rng.random(300) < 0.15), numeric=reducta.Fuzzy()))
    assert [caution.kind for caution in found.cautions] == ["chance"]
    assert "x0" not in found.chance_picks
