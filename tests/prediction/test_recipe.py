"""New rows are read as the training rows were, or refused by line."""

import json
import pickle
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import ReductaError, Table
from reducta.io import ReadOptions, Recipe, read_source
from reducta.prediction.cells import numbers_of, read_as, recipe_of, source_with, value_codes

FAULTS = Path(__file__).parents[1] / "fixtures/faults"


def column(path, cells):
    path.write_text("x;d\n" + "".join(f"{cell};{'ab'[at % 2]}\n" for at, cell in enumerate(cells)))
    return path


@pytest.fixture
def trained(tmp_path):
    """A table of one column, and a function that reads new cells of it by its recipe, as a file or as a frame."""

    def train(cells, **options):
        table = reducta.read(column(tmp_path / "train.csv", cells * 2), header=True, skip=0, **options)
        recipe = Recipe.from_dict(json.loads(json.dumps(recipe_of(table).to_dict())))
        assert recipe == recipe_of(table) == pickle.loads(pickle.dumps(recipe))

        def new(cells, frame=False, **told):
            if frame:
                return source_with(pl.DataFrame({"x": cells}), ["x"], recipe)
            options = ReadOptions(header=True, skip=0, **told)
            return source_with(read_source(column(tmp_path / "new.csv", cells), options), ["x"], recipe)

        return table, new

    return train


@pytest.mark.parametrize("frame", [False, True])
@pytest.mark.parametrize(
    ("training", "options", "cells", "expected"),
    [
        (["12,5", "1.500"], {}, ["2.500", "12.500", "3"], [2500, 12500, 3]),
        (["12.5", "1,500"], {}, ["2,500"], [2500]),
        (["1", "2"], {}, ["2,5"], [2.5]),
        ([f"{at} kg" for at in range(12)], {}, ["3 kg", "4"], [3, 4]),
        (["1.5", "-999"], {"gaps": [-999]}, ["-999", "-999.0", "2"], [None, None, 2]),
        (["1.5", "2.5"], {}, ["Offline", "NA", "?"], [None, None, None]),
        (["01/25/2024"], {}, ["02/11/2024", "2024-03-04"], [date(2024, 2, 11), date(2024, 3, 4)]),
        (["25/01/2024"], {}, ["02/11/2024"], [date(2024, 11, 2)]),
        (["2024-01-25"], {}, ["25/02/2024", "03/02/2024"], [date(2024, 2, 25), date(2024, 2, 3)]),
        (["Pump", "pump", "fan"], {"case": "fold"}, ["Pump", "FAN"], ["pump", "fan"]),
        (["007", "none", "A1"], {}, ["007", "none"], ["007", "none"]),
        (["true", "maybe"], {}, ["true", "true"], ["true", "true"]),
        (["true", "false"], {}, ["TRUE", "0"], [True, False]),
        (["a", "?"], {"not_gaps": "?"}, ["?", "a"], ["?", "a"]),
        (["a", "void"], {"gaps": "void"}, ["void", "a"], [None, "a"]),
        (["2.1", "2.10"], {"nominal": "x"}, ["2.10", "2.10"], ["2.10", "2.10"]),
    ],
)
def test_new_cells_are_read_as_the_training_cells_were(trained, frame, training, options, cells, expected):
    _, new = trained(training, **options)
    source = new(cells, frame)
    assert (source.frame["x"].to_list(), source.doubts) == (expected, {})


@pytest.mark.parametrize(
    ("training", "cells", "message", "told", "expected"),
    [
        (["12,5", "3"], ["1", "2.5"], "decimal comma.*line 3 has '2.5'.*--decimal .", {"decimal": "."}, 2.5),
        (["12.5", "3"], ["1", "2,5"], "decimal point.*line 3 has '2,5'.*--decimal ,", {"decimal": ","}, 2.5),
        (["1", "2"], ["1", "2,500"], "'2,500' at line 3.*--decimal", {"decimal": ","}, 2.5),
        (["1.5", "3"], ["1", "low"], "line 3 has 'low'.*--gaps", {"gaps": "low"}, None),
        (["01/25/2024"], ["?", "25/01/2024"], "month first.*line 3.*--dates dmy", {"dates": "dmy"}, date(2024, 1, 25)),
        (["2024-01-25"], ["?", "02/03/2024"], "could swap.*line 3", {"dates": "mdy"}, date(2024, 2, 3)),
        (["2024-01-25"], ["?", "7"], "held dates.*line 3", {"gaps": "7"}, None),
    ],
)
def test_a_contradiction_is_refused_until_overruled(trained, training, cells, message, told, expected):
    _, new = trained(training)
    with pytest.raises(ReductaError, match=message):
        new(cells)
    assert new(cells, **told).frame["x"][-1] == expected


def test_another_unit_is_refused(trained):
    _, new = trained([f"{at} kg" for at in range(12)])
    with pytest.raises(ReductaError, match=r"numbers in kg.*line 2 has '0 g'"):
        new([f"{at} g" for at in range(12)])


def test_a_word_for_missing_that_another_column_showed(tmp_path):
    (tmp_path / "t.csv").write_text("n,x,d\n1,EU,a\nNA,NA,b\n3,US,a\n")
    recipe = recipe_of(reducta.read(tmp_path / "t.csv"), ["x"])
    assert source_with({"x": ["NA", "EU"]}, ["x"], recipe).frame["x"].to_list() == [None, "EU"]


def test_stored_numbers_are_taken_as_they_are_but_for_missing_values(trained):
    _, new = trained(["12,5", "-999"], gaps=[-999])
    assert new([2.5, -999.0], frame=True).frame["x"].to_list() == [2.5, None]
    recipe = Recipe(Table(np.eye(2)).source.recipe.columns, gaps=("-999",))
    assert np.isnan(numbers_of(source_with(np.array([[2.5], [-999]]), ["x0"], recipe), "x0")).tolist() == [False, True]


def test_notices_that_the_recipe_settles_are_dropped():
    recipe = recipe_of(reducta.read(FAULTS / "days-train.csv", include="day"))
    new = read_source(FAULTS / "days-new.csv")
    assert [notice.kind for notice in new.notices if notice.kind != "header"] == ["dates"]
    assert "dates" not in [notice.kind for notice in read_as(new, recipe).notices]


def codes(source, values):
    return value_codes(source, "x", values, by_spelling=False).tolist()


def test_letter_case_is_named(trained):
    _, new = trained(["leaking", "dry"])
    with pytest.raises(ReductaError, match=r"'Leaking' at line 3.*letter case.*--case fold"):
        codes(new(["dry", "Leaking"]), ["leaking"])
    assert codes(new(["dry", "Leaking"], case="fold"), ["leaking"]) == [1, 0]
    assert codes(new(["dry", "Leaking"], case="keep"), ["leaking"]) == [1, 1]
    _, new = trained(["Leaking", "Dry"])
    assert codes(new(["Leaking", "leaking"], case="fold"), ["Leaking"]) == [0, 0]
    _, new = trained(["Pump", "pump"], nominal="x")
    assert codes(new(["Pump", "pump"]), ["pump"]) == [1, 0]


def test_a_typed_number_matches_by_value_unless_training_spelt_it_twice(trained):
    _, new = trained(["2.1", "2.10", "2.20", "01", "1"], nominal="x")
    assert codes(new([2.2, 3.0], frame=True), ["2.10", "2.20"]) == [1, 2]
    with pytest.raises(ReductaError, match=r"2\.1 at row 1.*'2\.1', '2\.10'"):
        codes(new([2.2, 2.1], frame=True), ["2.10"])
    assert codes(new(["2.1", "2.10", "2.100"]), ["2.10"]) == [1, 0, 1]
    assert codes(new(["1", "1"]), ["01"]) == codes(new(["1", "1"], frame=True), ["01"]) == [1, 1]


def test_a_new_spelling_of_a_code_is_a_new_code(trained):
    table, new = trained(["2.1", "3"], nominal="x")
    assert codes(new(["2.1", "2.10", "3.0"]), table.conditions[0].values) == [0, 2, 1]


@pytest.mark.parametrize(
    "plain",
    [
        None,
        [],
        {},
        {"columns": {"x": {}}},
        {"columns": {"x": {"kind": "colour"}}},
        {"columns": {"x": {"kind": ["text"]}}},
        {"columns": {"x": {"kind": "text", "exact": [1]}}},
        {"columns": {}, "gaps": "-999"},
        {"columns": {}, "more": 1},
    ],
)
def test_a_damaged_recipe_is_refused(plain):
    with pytest.raises(ReductaError, match="recipe"):
        Recipe.from_dict(plain)


def test_an_array_has_a_recipe_of_numbers():
    recipe = Table(np.eye(3)).source.recipe
    assert recipe.only(["x1"]).to_dict() == {"columns": {"x1": {"kind": "number"}}}
    with pytest.raises(ReductaError, match="row 0 has 'a'"):
        source_with(np.array([["1", "a"]]), ["x1"], recipe)
