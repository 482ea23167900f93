"""The three ways to give levels, the scale file, and `reducta scale`."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from reducta import MultiScale, ReductaError
from reducta.io import ReadOptions
from reducta.scales import scheme
from reducta.scales.changes import read_changes

VERSION_1 = Path(__file__).parents[1] / "fixtures/scales-v1.toml"
STUDENTS = {
    "mark": [35, 49, 50, 80],
    "hours": [2.0, 5.0, 10.5, None],
    "town": ["Ennis", "Cong", "Ardee", "Ennis"],
    "county": ["Clare", "Mayo", "Louth", "Clare"],
    "year": [1, 2, 3, 3],
    "result": ["fail", "fail", "pass", "pass"],
}


def test_a_version_1_file_means_what_it_always_has():
    system = MultiScale(STUDENTS, scales=VERSION_1)
    assert system.frame().to_dict(as_series=False) == {
        "mark@1": [35, 49, 50, 80],
        "mark@2": ["x<=49", "x<=49", "49<x<=64", "x>79"],
        "mark@3": ["x<=49", "x<=49", "x>49", "x>49"],
        "mark@4": ["all"] * 4,
        "hours@1": ["x<=5", "x<=5", "5<x<=10.5", None],
        "hours@2": ["x<=5", "x<=5", "x>5", None],
        "place@1": STUDENTS["town"],
        "place@2": STUDENTS["county"],
        "place@3": ["west", "west", "east coast", "west"],
        "year@1": [1, 2, 3, 3],
        "year@2": ["junior", "junior", "senior", "senior"],
        "result": STUDENTS["result"],
    }
    assert system.notices == ("Missing values count as a value of their own, in 'hours'.",)


def test_new_values_follow_cuts_and_groups():
    system = MultiScale(STUDENTS, scales=VERSION_1)
    system.prepare_changes()
    for attribute, value in {"mark": 64.5, "hours": np.float32(11), "year": "4", "place": ["Knock", "Mayo"]}.items():
        system.set_value(0, attribute, value)
    system.add_rows(pd.DataFrame(STUDENTS).tail(1).assign(year=np.nan, mark=pd.NA))
    assert system.frame(2).row(0) == ("64<x<=79", "x>5", "Mayo", "senior", "fail")
    assert system.frame(2).row(4) == (None, None, "Clare", None, "pass")
    assert system.optimal_scale() == MultiScale(system.frame()).optimal_scale()
    with pytest.raises(ReductaError, match="takes a number"):
        system.set_value(0, "mark", "high")
    assert "high" not in system.frame(1)["mark"].cast(str)


def test_values_are_matched_as_the_table_writes_them():
    day = datetime.date(2024, 1, 2)
    system = MultiScale(
        {"n": [1, 2], "t": ["7", "x"], "f": [True, False], "day": [day, day], "d": [0, 1]}, nominal="all"
    )
    before = system.describe()
    system.add_row({"n": " 2.0", "t": 7, "f": "TRUE", "day": "2024-01-02", "d": "1"})
    assert system.frame().row(2) == (2, "7", True, day, 1) and system.describe() == before


def test_levels_may_be_columns_of_any_name():
    system = MultiScale(STUDENTS, "result", scales={"place": ["town", "county"]}, ignore=["mark", "hours"])
    assert system.levels == {"place": 2, "year": 1}


def test_ignore_takes_attributes_and_columns(papers):
    frame = pl.read_csv(papers / "scales.csv")
    assert MultiScale(frame, ignore=["a", "b@5"]).levels == {"b": 4}
    assert MultiScale(frame.select(pl.col("a@1").alias("a"), pl.all()), ignore="a").levels == {"a": 5, "b": 5}
    assert "place" not in MultiScale(STUDENTS, scales=VERSION_1, ignore="place").attributes


def test_numbers_get_nested_quantiles():
    numbers = np.random.default_rng(0).normal(size=(1600, 2))
    system = MultiScale(numbers, numbers[:, 0] > np.quantile(numbers[:, 0], 0.75))
    for level, bins in enumerate((16, 8, 4, 2), 1):
        assert system.frame(level)["x1"].value_counts()["count"].to_list() == [1600 // bins] * bins
    assert system.optimal_scale() == 3
    assert system.optimal_combination() == {"x0": 3, "x1": None}
    assert MultiScale(numbers, numbers[:, 0] > 0, levels=2).describe()[0]["values"] == [4, 2]


def test_tied_numbers_identifiers_and_interval_ends():
    rng = np.random.default_rng(1)
    low = rng.normal(size=200)
    frame = {"id": range(200), "rain": np.where(low > 1, low, 0), "t_min": low, "t_max": low + 1, "d": low > 1}
    system = MultiScale(pl.DataFrame(frame))
    assert system.levels == {"rain": 4, "t_min": 4, "t_max": 4}
    assert system.frame(4)["rain"].n_unique() == 2
    assert "Left out 'id'" in system.notices[0]


@pytest.mark.parametrize(
    "data, scales, message",
    [
        (
            {"a@1": [5, 7, 5], "a@2": ["p", "q", "q"]},
            None,
            "'a' do not nest: 5 at level 1 is 'p' at level 2 in row 0, but 'q' in row 2",
        ),
        (
            {"a@1": [None, None, 1], "a@2": [1, None, 1]},
            None,
            "a missing value at level 1 is 1 .* row 0, but a missing value in row 1",
        ),
        ({"a": [1, 3, 9]}, {"a": [[5], [2]]}, "'a' do not nest: 'x<=5' .* row 0, but 'x>2' in row 1"),
        ({"a": [1, 1, 9]}, {"a": [[5], [2]]}, "the cut 2 of level 2 splits 'x<=5'"),
        ({"a": list("pqr")}, {"a": ["a", {"g": ["p", "q"], "h": ["q", "r"]}]}, "'q' is in both 'g' and 'h'"),
        ({"a": list("pqr")}, {"a": ["a", {"g": ["p"]}]}, "No group of 'a@2' holds 'q', 'r'"),
        ({"a": list("ppp")}, {"a": ["a", {"good": ["p"]}, {"all": ["god"]}]}, "Did you mean 'good'"),
        ({"a": list("pqr")}, {"a": ["a", [1]]}, "'p' is not a number"),
        ({"a": list("pqr")}, {"a": [[1]]}, "must hold numbers"),
        ({"a": [1, 2, 3]}, {"a": [[float("nan")]]}, "finite numbers"),
        ({"a": [1, 2, 3]}, {"a": [{"g": [1]}]}, "no finer values"),
        ({"a": [1, 2, 3]}, {"a": ["a", {"g": 1}]}, "a list of finer values"),
        ({"a": [1, 2, 3]}, {"a": [[1], "a"]}, "out of order"),
        ({"a": [1, 2, 3]}, {"a": [1, 2]}, "must be a column's name"),
        ({"a": [1, 2, 3]}, {"a": [[1]] * 33}, "1 to 32 levels"),
        ({"area": [1, 2, 3]}, {"aera": [[1]]}, "Did you mean 'area'"),
        ({"a": [1, 2, 3]}, {"d": [[1]]}, "is the decision"),
        ({"a@1": [1, 2, 3], "a@3": [1, 1, 1]}, None, "must count 1, 2, 3"),
        ({"a@1": [1, 2, 3], "a": [1, 1, 1]}, None, "names both a column"),
        ({"a": ["[1,2]", "[2,3]", "[1,3]"]}, None, "holds intervals"),
        ({}, None, "no attribute"),
    ],
)
def test_faulty_levels_are_refused(data, scales, message):
    with pytest.raises(ReductaError, match=message):
        MultiScale(data | {"d": ["x", "y", "x"]}, "d", scales=scales)


def test_a_fault_in_nesting_is_found_far_into_a_table():
    finest = np.arange(100_000) % 300
    coarser = finest // 3
    coarser[77_777] += 1
    with pytest.raises(ReductaError, match="77 at level 1 is 25 at level 2 in row 77, but 26 in row 77777"):
        MultiScale({"a@1": finest, "a@2": coarser, "d": finest % 2})


FAULTY_FILES = {
    "version 2 scale file.*Upgrade": "version = 2\n[anything]\nnew = true",
    "version = 1": "[scales.mark]\n2 = [1]",
    "unknown key 'mark'": "version = 1\n[mark]\n2 = [1]",
    "as a table": "version = 1\n[scales]\nmark = [1]",
    "one is called '3'": "version = 1\n[scales.mark]\n3 = [1]",
    "not TOML.*line 2": "version = 1\n[scales\n",
    "not TOML": "version = " + "1" * 5000,
    "over 1 MiB": "version = 1\n" + "#" * scheme.LARGEST_FILE,
    "nests over 8": "version = 1\na = " + "[" * 100_000 + "]" * 100_000,
    "nests over 8 deep": "version = 1\na = " + "{a=" * 100_000,
    "nests over 8 deep,": "version = 1\n" + '"a".' * 200_000 + "a = 1",
    "nests over 8 deep, the": 'version = 1\nb = """\\"""]]]]"""\nc = \'\\\'\na = ' + '["]",' * 5000,
    "not TOML in": 'version = 1\na = "' + '\\"' * 400_000,
}


@pytest.mark.parametrize("message", FAULTY_FILES)
def test_faulty_files_are_refused(tmp_path, message):
    (tmp_path / "scales.toml").write_text(FAULTY_FILES[message])
    with pytest.raises(ReductaError, match=message):
        MultiScale(STUDENTS, scales=tmp_path / "scales.toml")


def test_brackets_and_dots_in_text_are_not_nesting(tmp_path):
    value = "[[[[[[[[[.a.b.c.d.e.f.g.h.i"
    text = (
        f"version = 1 # {value}\n[scales.a]\n2 = {{ 'größe{value}' = [\"{value}\"] }}\n[scales.b]\n1 = [{'1.5,' * 20}]"
    )
    (tmp_path / "scales.toml").write_text(text, "utf-8-sig", newline="\r\n")
    system = MultiScale({"a": [value] * 2, "b": [1, 2], "d": [0, 1]}, scales=tmp_path / "scales.toml")
    assert system.groups("a", 2) == {f"größe{value}": [value]}


def test_the_command_shows_the_grid_and_why(command, papers):
    lines = [line.split() for line in command("scale", papers / "scales.csv").out.splitlines()]
    assert ["level", "lower", "upper", "distribution", "max_distribution"] in lines
    assert ["3", "yes", "optimal", "no", "no"] in lines
    why = next(" ".join(line) for line in lines if line[:2] == ["lower", "5"])
    assert why.count("(line ") == 2 and why.endswith("2 y")
    result = command("scale", papers / "scales.csv", "--kind", "upper", "--all", "--json").json
    assert result["optimal_scale"] == {"upper": 3} and result["conflict"]["upper"]["level"] == 4
    assert result["optimal_combinations"] == {"upper": [{"a": 3, "b": 5}]}


def test_the_command_replays_the_example(command, papers):
    examples = papers.parent
    arguments = ["scale", examples / "pumps.csv", "--scales", examples / "pumps-scales.toml", "--kind", "lower"]
    outcome = command(*arguments, "--changes", examples / "pumps-changes.csv")
    assert "line 3, regroup seal at level 2: leaking into holding: lower 2 -> 1" in outcome.out
    assert "2 of 5 changes moved the answer" in outcome.out


@pytest.fixture
def files(tmp_path):
    (tmp_path / "table.csv").write_text("a@1,a@2,d\n007,low,x\nB2,low,x\nC3,high,y\n?,?,y\n")
    return tmp_path / "table.csv", tmp_path / "changes.csv", tmp_path / "out.csv"


def test_the_command_replays_every_action(command, files):
    table, changes, output = files
    changes.write_text(
        "action,row,attribute,level,value,to,coarser,a@1,a@2,d\n"
        "regroup,,a,2,007,high,,,,\n"
        "remove,2,,,,,,,,\n"
        "add,,,,,,,C3,,y\n"
        "set,4,a,,9,,top,,,\n"
        "Add,,,,,,,E5,top,x\n"
    )
    outcome = command("scale", table, "--changes", changes, "--kind", "lower", "-o", output, "--json")
    moves = [(move["place"], *move["scales"]["lower"]) for move in outcome.json["changes"]["moves"]]
    assert moves == [("line 2", 2, 1), ("line 3", 1, 2), ("line 4", 2, 1), ("line 5", 1, 2), ("line 6", 2, 1)]
    assert "Missing values count as a value of their own" in outcome.err
    assert pl.read_csv(output)["a"].to_list() == ["007", "B2", None, "9", "E5"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("row,value\n1,B2\n", "no column 'action'"),
        ("action,row\nremove,0\ndelete,1\n", "line 3: action must be one of"),
        ("action,row,value\nset,1,B2\n", "'attribute' is missing"),
        ("action,row\nremove,first\n", "line 2: row must be a whole number"),
        ("action,row,attribute,value\nset,0,a,B2\nset,1,a,Z9\n", "line 3: 'Z9' is new"),
    ],
)
def test_the_command_names_a_faulty_change_and_writes_nothing(command, files, text, message):
    table, changes, output = files
    changes.write_text(text)
    outcome = command("scale", table, "--changes", changes, "-o", output)
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err
    assert not output.exists()


def test_changes_have_their_own_layout_and_mix_words_with_numbers(command, files):
    table, changes, output = files
    table.write_text("Survey\nn;grade;d\n1;bad;x\n2;good;y\n2;good;y\n")
    changes.write_text("Action,Row,Attribute,Value\nset,0,n,2\nset,1,grade,bad\nset,1,d,NaN\nremove,2\nset,0,n,1\n")
    outcome = command("scale", table, "--skip", 1, "--separator", ";", "--changes", changes, "-o", output, "--json")
    assert outcome.json["rows"] == 1 and "'bad'" not in outcome.err
    assert [one["values"] for one in outcome.json["attributes"]] == [[2], [2]]
    system = MultiScale({"grade": ["1", "none", "good"], "d": list("xyx")})
    system.add_rows({"grade": ["1", "none"], "d": list("xy")})
    assert system.frame()["grade"].to_list()[3:] == ["1", "none"]


def test_a_column_that_was_probably_misread_is_refused():
    frame = {"a@1": [*map(str, range(200)), "1O"], "a@2": [0] * 201, "d": [0] * 201}
    with pytest.raises(ReductaError, match="1O"):
        MultiScale(frame)
    assert MultiScale(frame, nominal="a@1").optimal_scale() == 2


def test_the_command_never_writes_over_an_input(command, files):
    table, changes, _ = files
    changes.write_text("action,row\nremove,0\n")
    assert command("scale", table, "--changes", changes, "-o", changes).status == 2
    assert changes.read_text() == "action,row\nremove,0\n"


def test_changes_spell_missing_values_and_words_as_the_table_does():
    system = MultiScale({"seal": ["dry", "wet", "dry"], "d": ["ok", "fault", "ok"]})
    for column, word in (("d", "Fault"), ("seal", "DRY")):
        with pytest.raises(ReductaError, match=f"{word!r} would be another value"):
            system.set_value(0, column, word)
    system.set_decision(2, "N/A")
    system.add_row(pd.Series({"seal": "damp", "d": "ok"}))
    assert system.frame().rows() == [("dry", "ok"), ("wet", "fault"), ("damp", "ok")]


def test_a_temperature_in_a_name_is_no_level():
    system = MultiScale({"viscosity@40": [1, 2], "viscosity@100": [1, 1], "d": [0, 1]})
    assert system.levels == {"viscosity@40": 1, "viscosity@100": 1}


def test_notices_of_changes_are_dropped_by_their_kind_and_not_their_words(tmp_path):
    path = tmp_path / "mind-gaps 2.csv"
    path.write_text("action,row,attribute,value\nset,0,a,2.1\nset,1,a,2.10\nSet,2,a,none\n", encoding="utf-16")
    assert [notice.kind for notice in read_changes(str(path), ReadOptions()).notices] == ["encoding"]
