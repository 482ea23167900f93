"""Worked examples, edge cases, refusals and the command line."""

import csv
import json

import numpy as np
import polars as pl
import pytest

import reducta

# Either of a and b will do with either of c and e.
PAIRS = pl.DataFrame({"a": list("xxyy"), "b": list("ppqq"), "c": list("uvuv"), "e": list("klkl"), "d": list("0110")})


@pytest.fixture
def pairs(tmp_path):
    PAIRS.write_csv(tmp_path / "pairs.csv")
    return tmp_path / "pairs.csv"


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.6, 0.7])
@pytest.mark.parametrize("measure", ["positive", "granularity"])
def test_xus_table(papers, threshold, measure):
    table = reducta.read(papers / "xu-intervals.csv", intervals=reducta.Overlap(threshold))
    assert list(reducta.all_reducts(table, measure)) == [("a1", "a2", "a4"), ("a1", "a4", "a5")]


def test_entropy_on_a_similarity_needs_a_consistent_table(papers):
    table = reducta.read(papers / "xu-intervals.csv", intervals=reducta.Overlap(0.7))
    assert reducta.count_reducts(table, "entropy") == 2
    with pytest.raises(reducta.ReductaError, match="Use the measure 'granularity'"):
        reducta.all_reducts(table, epsilon=0.1)


def test_clauses_that_absorb_to_one():
    table = reducta.Table(np.array([[0, 0, 0], [1, 1, 0], [1, 1, 1]]), np.array([0, 1, 1]), nominal="all")
    assert reducta.discernibility(table) == [("x0", "x1")]
    assert list(reducta.all_reducts(table)) == [("x0",), ("x1",)]
    assert str(reducta.discernibility_matrix(table)).splitlines() == [
        "   0         1",
        "1  x0,x1",
        "2  x0,x1,x2  -",
        "",
        "f = (x0 ∨ x1) ∧ (x0 ∨ x1 ∨ x2)",
        "  = (x0 ∨ x1)",
    ]


@pytest.mark.parametrize("table", [PAIRS.with_columns(d=pl.lit("same")), PAIRS.select("d"), PAIRS.head(1)])
def test_no_clauses(table):
    table = reducta.Table(table, nominal="all")
    assert reducta.discernibility(table) == []
    assert list(reducta.all_reducts(table)) == list(reducta.all_reducts(table, epsilon=0.1)) == [()]
    assert reducta.count_reducts(table) == 1
    assert reducta.shortest_reduct(table).attributes == reducta.shortest_reduct(table, time_limit=5).attributes == ()
    assert reducta.discernibility_matrix(table).absorbed_function == "true"
    assert reducta.substitutes(table, []) == {}


def test_costs_of_very_different_sizes():
    best = reducta.shortest_reduct(reducta.Table(PAIRS), costs={"a": 1e9, "b": 2e9, "c": 0.34, "e": 1 / 3})
    assert (best.attributes, best.proven) == (("a", "e"), True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: reducta.all_reducts(PAIRS), "Expected a Table"),
        (lambda table: reducta.all_reducts(table, "gini"), "measure must be"),
        (lambda table: reducta.all_reducts(table, max_size=-1), "max_size must be"),
        (lambda table: reducta.all_reducts(table, keep="z"), "no attribute 'z'"),
        (lambda table: reducta.all_reducts(table, epsilon="auto"), "Give a number"),
        (lambda table: reducta.count_reducts(table, "majority", epsilon=0.1), "only with epsilon=0"),
        (lambda table: reducta.shortest_reduct(table, costs={"a": -1}), "cost of 'a' must be"),
        (lambda table: reducta.shortest_reduct(table, costs={"a": np.nan}), "cost of 'a' must be"),
        (lambda table: reducta.shortest_reduct(table, costs={"d": 1}), "it is the decision"),
        (lambda table: reducta.shortest_reduct(table, costs={"a": 1e30}), "too far apart"),
        (lambda table: reducta.shortest_reduct(table, costs=[1, 2]), "one for each attribute"),
        (lambda table: reducta.shortest_reduct(table, time_limit=-1), "time_limit must be"),
        (lambda table: reducta.substitutes(table, ["a"]), "misses the goal"),
        (lambda table: reducta.substitutes(table, ["a", "b", "c"]), "'a' is not needed"),
        (lambda table: reducta.discernibility_matrix(reducta.Table(pl.concat([PAIRS] * 51))), "at most 200 rows"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(call, message):
    with pytest.raises(reducta.ReductaError, match=message):
        call(reducta.Table(PAIRS))


def test_command_lists_a_few_and_says_that_there_are_more(command, pairs):
    everything = [["a", "c"], ["b", "c"], ["a", "e"], ["b", "e"]]
    assert command("reducts", pairs, "--json").json == {"reducts": everything, "more": False, "count": 4}
    assert command("reducts", pairs, "--limit", 3, "--json").json == {
        "reducts": everything[:3],
        "more": True,
        "count": None,
    }
    assert "there are more" in command("reducts", pairs, "--limit", 3).out
    assert "4 reducts in all" in command("reducts", pairs, "--limit", 4).out
    assert "0 reducts of at most 1 attribute" in command("reducts", pairs, "--max-size", 1).out


@pytest.mark.parametrize(
    ("options", "key", "value", "text"),
    [
        (["--count", "--keep", "a"], "count", 2, "2 reducts in all"),
        (["--shortest"], "attributes", ["a", "c"], "Proven: no reduct is shorter"),
        (["--shortest", "--costs", "a=3, e=0.5"], "cost", 1.5, "cost 1.5: b, e"),
        (["--frequency"], "frequency", dict.fromkeys("abce", 2), "50.0%"),
        (["--substitutes", "a,c"], "substitutes", {"a": ["b"], "c": ["e"]}, "can be replaced by"),
        (["--clauses"], "clauses", [["a", "b"], ["c", "e"]], "2 clauses in all"),
        (["--matrix"], "clauses", [["a", "b"], ["c", "e"]], "= (a ∨ b) ∧ (c ∨ e)"),
        (["--epsilon", "2"], "reducts", [[]], "none is needed"),
    ],
)
def test_command_questions(command, pairs, options, key, value, text):
    assert command("reducts", pairs, *options, "--json").json[key] == value
    assert text in command("reducts", pairs, *options).out


def test_command_writes_all_and_names_stay_text(command, tmp_path):
    rng = np.random.default_rng(0)
    names = ["=1+1", 'a,"b"', *(f"c{at}" for at in range(10)), "d"]
    pl.DataFrame(rng.integers(0, 3, (30, 13)), schema=names).write_csv(path := tmp_path / "table.csv")
    expected = list(map(list, reducta.all_reducts(reducta.read(path, nominal="all"))))
    for name in ("all.csv", "all.jsonl"):
        answer = command("reducts", path, "--nominal", "all", "-o", tmp_path / name, "--json").json
        assert (answer["count"], len(answer["reducts"]), answer["more"]) == (len(expected), 20, True)
    assert list(map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())) == expected
    assert list(csv.reader((tmp_path / "all.csv").read_text().splitlines())) == [
        ["'=1+1" if name == "=1+1" else name for name in reduct] for reduct in expected
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--count", "--shortest"], "not both"),
        (["--costs", "a=1"], "only with --shortest"),
        (["--shortest", "--costs", "a"], "a=2,b=0.5"),
        (["--epsilon", "auto"], "Give a number"),
        (["--limit", "-1"], "--limit must be"),
        (["--matrix", "--keep", "a"], "Use --clauses"),
        (["-o", "all.xlsx"], "Name a .csv"),
    ],
)
def test_command_refusals(command, pairs, options, message):
    outcome = command("reducts", pairs, *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_command_spares_its_input(command, pairs):
    assert "is an input" in command("reducts", pairs, "-o", pairs).err
    assert pl.read_csv(pairs, infer_schema=False).equals(PAIRS)


def test_the_command_says_when_the_time_ran_out(command, tmp_path):
    np.savetxt(tmp_path / "wide.csv", np.random.default_rng(0).integers(0, 2, (400, 300)), "%d", ",")
    assert "Raise --time-limit" in command("reducts", tmp_path / "wide.csv", "--shortest", "--time-limit", 0.2).out
    (tmp_path / "small.csv").write_text("a,b,d\n0,0,x\n1,0,y\n")
    assert command("reducts", tmp_path / "small.csv", "--shortest", "--time-limit", "inf", "--json").json["proven"]


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("measure", ["granularity", "positive", "upper"])
def test_copies_of_rows_change_no_clause(measure, gaps):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 3, (60, 9)).astype(float)
    cells[:10, :-1] = cells[10:20, :-1]
    cells[:, :-1][rng.random((60, 8)) < gaps] = np.nan
    few, many = reducta.Table(cells), reducta.Table(np.tile(cells, (400, 1)))
    assert reducta.discernibility(many, measure) == reducta.discernibility(few, measure)
