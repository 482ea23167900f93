"""The papers' worked examples, the places where they are wrong, and other programs' answers on tables with gaps."""

from itertools import combinations, product

import polars as pl
import pytest

import reducta
from reducta import Dominance, Overlap
from tests.properties import SEARCHES
from tests.similar_cases import mixed_case


def xu(papers, threshold):
    return reducta.read(papers / "xu-intervals.csv", intervals=Overlap(threshold))


def cars(papers, **options):
    frame = pl.read_csv(papers / "cars.csv", null_values="*")
    return reducta.Table(frame, **options)


def classes(table, attributes=None):
    """Each row's similar rows, counted from 1 as the papers do."""
    return [set((reducta.similar_rows(table, row, attributes) + 1).tolist()) for row in range(len(table))]


def reducts_by_trying_all(table, measure):
    subsets = (names for size in range(len(table.attributes) + 1) for names in combinations(table.attributes, size))
    return [names for names in subsets if reducta.check_reduct(table, names, measure)]


def test_xus_classes_under_a1(papers):
    first, second = {1, 3, 7}, {2, 4, 9}
    assert classes(xu(papers, 0.7), ["a1"]) == [first, second, first, second, {5}, {6}, first, {8}, second, {10}]


@pytest.mark.parametrize("measure", ["positive", "entropy", "granularity"])
@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.6, 0.7])
def test_xus_reducts(papers, threshold, measure):
    table, reducts = xu(papers, threshold), [("a1", "a2", "a4"), ("a1", "a4", "a5")]
    assert reducts_by_trying_all(table, measure) == reducts
    for search in SEARCHES:
        assert tuple(sorted(reducta.find_reduct(table, measure, search=search).attributes)) in reducts


def test_xus_positive_regions_and_entropy(papers):
    assert len(reducta.approximate(xu(papers, 0.5)).positive) == 8
    assert len(reducta.approximate(xu(papers, 0.7)).positive) == 10
    assert reducta.loss(xu(papers, 0.5), measure="entropy") == pytest.approx(0.158496, abs=1e-6)


@pytest.mark.parametrize("measure", ["positive", "entropy"])
def test_xus_approximate_reducts_are_shorter_and_within_epsilon(papers, measure):
    result = reducta.find_reduct(xu(papers, 0.7), measure, epsilon=0.3)
    assert len(result.attributes) < 3
    assert result.full_loss < result.loss <= result.full_loss + 0.3


def test_the_six_cars(papers):
    table = cars(papers)
    assert classes(table) == [{1}, {2, 6}, {3}, {4, 5}, {4, 5, 6}, {2, 5, 6}]
    assert reducta.quantities(table).compatibility == 12
    assert reducta.find_core(table, "granularity") == ("size", "max_speed")
    for search in ("core-first", "backward"):
        assert set(reducta.find_reduct(table, "granularity", search=search).attributes) == {"size", "max_speed"}
    assert set(reducta.find_reduct(cars(papers, decision=None, ignore="d")).attributes) == {
        "price",
        "size",
        "max_speed",
    }


def intervals(cells, relation, decisions=None):
    return mixed_case({"i": cells}, decisions, "tolerate", relation, 1).table


def test_error_1_the_half_widths_add_up():
    # The centres are 1 apart. Half-widths of 2 and 3 make that 1/5; their difference would make it 1.
    cells = [(0, 4), (0, 6)]
    assert classes(intervals(cells, Dominance(0.2))) == [{1, 2}, {1, 2}]
    assert classes(intervals(cells, Dominance(0.19))) == [{1}, {2}]


def test_error_2_rows_two_buckets_apart_are_still_neighbours():
    table = intervals([(0, 1), (0, 3), (1, 2)], Dominance(0.2), ["a", "b", "c"])
    assert classes(table) == [{1}, {2, 3}, {2, 3}]
    assert reducta.approximate(table).positive.tolist() == [0]


@pytest.mark.parametrize("measure", ["positive", "entropy"])
def test_error_3_the_search_goes_on_at_zero_gain_and_prunes(measure):
    bits = list(product([0, 1], repeat=3))
    columns = {f"i{at}": [(2 * row[at], 2 * row[at] + 1) for row in bits] for at in range(3)}
    table = mixed_case(columns, [row[1] ^ row[2] for row in bits], "tolerate", Overlap(), 1).table
    assert not any(reducta.significance(table, [], measure).values())
    assert set(reducta.find_reduct(table, measure).attributes) == {"i1", "i2"}


def test_error_4_entropy_can_rise_with_an_attribute(papers):
    table = xu(papers, 0.6)
    assert reducta.loss(table, ["a2", "a3"], "entropy") == pytest.approx(0.8755, abs=1e-4)
    assert reducta.loss(table, ["a2", "a3", "a5"], "entropy") == pytest.approx(0.9925, abs=1e-4)
    with pytest.raises(reducta.ReductaError, match="entropy"):
        list(reducta.all_reducts(xu(papers, 0.5), "entropy"))


def test_error_7_the_reduct_need_not_make_the_same_rows_similar(papers):
    table = cars(papers)
    assert reducta.check_reduct(table, ["size", "max_speed"], "granularity")
    assert classes(table, ["size", "max_speed"]) != classes(table)


def test_error_7_a_dependency_can_be_complete_with_no_single_attribute_deciding():
    table = reducta.Table(pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 1, None, 0]}), None)
    assert reducta.dependency(table, of=["c"], on=["a", "b"]) == 1
    assert reducta.dependency(table, of=["c"], on=["a"]) == 6 / 8


def test_outside_answers_with_tolerated_gaps(expected):
    answers = [answer for answer in expected if answer["missing"] == "tolerate"]
    assert len(answers) == 3
    for answer in answers:
        table, reducts = reducta.read(answer["path"], nominal="all"), list(map(set, answer["reducts"]))
        assert set(reducta.find_core(table, "granularity")) == set(answer["core"])
        assert set(reducta.find_reduct(table).attributes) in reducts
        for search in SEARCHES:
            assert set(reducta.find_reduct(table, "granularity", search=search).attributes) in reducts
        assert all(reducta.check_reduct(table, reduct, "granularity") for reduct in reducts[:20])


@pytest.mark.parametrize("relation", [Overlap(0.2), Dominance(0.5)], ids=str)
@pytest.mark.parametrize("name", ["abalone", "car-models", "face", "fish", "oils", "water"])
def test_public_interval_tables(shared, name, relation):
    path = shared / f"data/interval/{name}.csv"
    *cells, decisions = pl.read_csv(path, infer_schema=False)
    table = reducta.read(path, intervals=relation)
    columns = {f"i{one.name}": [tuple(map(float, cell[1:-1].split(","))) for cell in one] for one in cells}
    oracle = mixed_case(columns, decisions.to_list(), "tolerate", relation, 1).oracle
    result = reducta.find_reduct(table, "positive")
    chosen = [f"i{name}" for name in result.attributes]
    if len(table) < 100:
        assert chosen == oracle.forward("positive", "positive")
    # The oracle is too slow to search the one tall table, or to take all its attributes.
    assert reducta.approximate(table, result.attributes[:3]).positive.tolist() == oracle.positive(chosen[:3])
    assert result.loss == result.full_loss
