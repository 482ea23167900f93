"""Variable precision against the oracle, under every relation and wherever the rows live."""

import copy
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import reducta
from reducta import Precision
from tests import properties
from tests.similar_cases import similar_cases
from tests.strategies import Case, case_of, nominal_cases, subsets

BETAS = st.sampled_from([0.55, 0.6, 2 / 3, 0.75, 0.9, 1])
CASES = nominal_cases() | nominal_cases(missing="tolerate") | similar_cases()


def assert_matches(case, data):
    table, oracle = case
    beta, names = data.draw(BETAS), data.draw(subsets(oracle.names))
    measure, epsilon = Precision(beta), data.draw(st.sampled_from([0, 0, 0.1]))
    properties.assert_losses_match(case, names, measure)
    result = reducta.find_reduct(
        table, measure, search=data.draw(st.sampled_from(properties.SEARCHES)), epsilon=epsilon
    )
    assert oracle.is_reduct(result.attributes, measure, epsilon)
    assert reducta.check_reduct(table, names, measure, epsilon).is_reduct == oracle.is_reduct(names, measure, epsilon)
    assert list(reducta.find_core(table, measure, epsilon)) == oracle.core(measure, epsilon)
    regions = reducta.approximate(table, names, beta=beta)
    assert len(regions.boundary) == round(oracle.loss(names, measure) * len(table))
    for decision in sorted(set(oracle.decisions))[:4]:
        lower, upper = oracle.within_precision(names, decision, beta)
        assert (regions.lower(decision).tolist(), regions.upper(decision).tolist()) == (lower, upper)


@given(case=CASES, data=st.data())
def test_in_one_process(case, data):
    assert_matches(case, data)


@given(case=CASES, beta=BETAS)
def test_the_forward_search_picks_as_the_oracle_does(case, beta):
    properties.assert_search_matches(case, Precision(beta), Precision(beta), "forward")


@settings(max_examples=6, phases=[Phase.generate])
@given(case=nominal_cases(most_columns=3) | similar_cases(most_columns=3), data=st.data())
def test_on_workers(engine, case, data):
    table = copy.copy(case.table)
    table.send_to(engine)
    assert_matches(Case(table, case.oracle), data)


@settings(max_examples=20)
@given(case=nominal_cases() | nominal_cases(missing="tolerate"), beta=BETAS)
def test_at_sites(case, beta):
    table, oracle = case
    key = {"id": list(oracle.rows), "d": oracle.decisions}
    sites = [pl.DataFrame(key | {name: cells}, strict=False) for name, cells in oracle.columns.items()]
    result = reducta.global_reduct(sites, "id", "d", measure=Precision(beta), nominal="all", missing=oracle.missing)
    assert list(result.attributes) == oracle.forward(Precision(beta), Precision(beta))
    assert result.loss == reducta.loss(table, result.attributes, Precision(beta))


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("classes", [2, 4])
def test_on_a_tall_table(classes, missing):
    rng = np.random.default_rng(classes)
    cells = rng.integers(0, [3, 3, 4, 200], (3000, 4)).astype(float)
    labels = np.where(rng.random(3000) < 0.3, rng.integers(0, classes, 3000), cells[:, 0] % classes).astype(int)
    cells[rng.random(cells.shape) < missing] = np.nan
    apart = np.abs(cells.T[:, :, None] - cells.T[:, None]) > 0

    def loss(columns):
        counts = ~apart[columns].any(axis=0) @ np.eye(classes)[labels]
        return np.mean(10 * counts.max(axis=1) < 7 * counts.sum(axis=1))

    table = reducta.Table(cells, labels, nominal="all")
    gains = reducta.significance(table, ["x0"], Precision(0.7))
    assert [gains[f"x{at}"] for at in (1, 2, 3)] == pytest.approx([loss([0]) - loss([0, at]) for at in (1, 2, 3)])
    assert reducta.loss(table, measure=Precision(0.7)) == pytest.approx(loss([0, 1, 2, 3]))


@pytest.mark.parametrize("search", properties.SEARCHES)
def test_a_class_that_holds_beta_of_all_rows_needs_no_attribute(search):
    table, _ = case_of({"a": [0] * 7 + [1] * 3, "b": [0, 1] * 5}, [0] * 7 + [1] * 3)
    result = reducta.find_reduct(table, Precision(0.7), search=search)
    assert result.attributes == ()
    assert "commonest class holds at least 70.0%" in result.reason
    assert reducta.find_reduct(table, Precision(0.71), search=search).attributes == ("a",)


def test_a_result_names_its_measure_so_that_it_can_be_given_back(papers):
    table = reducta.read(papers / "cars.csv")
    result = pickle.loads(pickle.dumps(reducta.find_reduct(table, Precision(0.75))))
    assert result.measure == "Precision(0.75)"
    assert reducta.check_reduct(table, result.attributes, result.measure)


def test_only_full_precision_has_all_reducts(papers):
    table = reducta.read(papers / "cars.csv")
    assert list(reducta.all_reducts(table, Precision(1))) == list(reducta.all_reducts(table, "positive"))
    with pytest.raises(reducta.ReductaError, match="can rise"):
        reducta.count_reducts(table, Precision(0.9))


@pytest.mark.parametrize("beta", [0.5, 1.1, "0.9", True, float("nan")])
def test_beta_is_checked(beta):
    with pytest.raises(reducta.ReductaError, match="beta must be"):
        Precision(beta)


def test_the_commands_take_beta(command, papers):
    table = reducta.read(papers / "cars.csv")
    reduct = command("reduce", papers / "cars.csv", "--beta", 0.75, "--json").json
    assert reduct["attributes"] == list(reducta.find_reduct(table, Precision(0.75)).attributes)
    regions = command("regions", papers / "cars.csv", "--beta", 0.6, "--json").json
    assert regions == reducta.approximate(table, beta=0.6).to_dict()
