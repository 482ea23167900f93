"""Which columns become intervals."""

import polars as pl
import pytest

import reducta


def table_of(columns, **options):
    return reducta.Table(pl.DataFrame({**columns, "d": ["a", "b", "a"]}), **options)


def ends(table, attribute=0):
    measured = table.encoded.measured[attribute]
    return [measured.low.tolist(), measured.high.tolist()]


@pytest.mark.parametrize(
    "names",
    [
        ("x_min", "x_max"),
        ("x.MIN", "x.MAX"),
        ("x lo", "x hi"),
        ("x-Lower", "x-Upper"),
        ("x_L", "x_U"),
        ("xMin", "xMax"),
        ("x (min)", "x (max)"),
    ],
)
def test_two_columns_pair_by_their_suffixes(names):
    table = table_of({names[1]: [2, 5, 3], "other": [0, 0, 1], names[0]: [1, 2, 3]})
    assert set(table.attributes) == {"x", "other"}
    assert ends(table, table.attributes.index("x")) == [[1, 2, 3], [2, 5, 3]]
    assert table.select("x").columns == [names[1], names[0], "d"]


def test_cells_may_be_text_points_or_lists():
    for cells in (["[1, 2]", "[-2.5;1e1]", "3"], [[1.0, 2.0], [-2.5, 10.0], [3.0, 3.0]]):
        assert ends(table_of({"x": cells})) == [[1, -2.5, 3], [2, 10, 3]]


@pytest.mark.parametrize(
    "cells",
    [
        ["40-49", "50-59", "40-49"],
        ["(1.5,3]", "(0,1.5]", "(1.5,3]"],
        ["[0,1]", "[0,1]", "(1,2]"],
        ["[red]", "[red]", "b"],
    ],
)
def test_labels_stay_nominal(cells):
    assert table_of({"x": cells}).conditions[0].kind == "nominal"


def test_an_interval_is_named_as_a_whole_in_options():
    columns = {"x_min": [1, 2, 3], "x_max": [2, 5, 3], "y": [0, 0, 1]}
    assert table_of(columns, ignore="x").attributes == ("y",)
    assert table_of(columns, nominal="x").attributes == table_of(columns, nominal="all").attributes == tuple(columns)
    assert table_of({**columns, "x": [0, 1, 1]}).attributes == ("x_min..x_max", "y", "x")


def test_adjacent_columns_pair_on_request():
    columns = {"p.1": [1, 2, 3], "p.2": [2, 5, 3], "a": [0, 0, 1], "b": [1, 1, 1]}
    assert table_of(columns, pair_adjacent=True).attributes == ("p", "a..b")
    with pytest.raises(reducta.ReductaError, match="even number"):
        table_of(columns, pair_adjacent=True, ignore="b")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[5,1]", r"reversed ends, first at line 4: \[5, 1\]"),
        ("[0,inf]", "infinite end, first at line 4"),
        ("[1,", "line 4 has '\\[1,'"),
    ],
)
def test_a_bad_interval_is_named_by_its_line(tmp_path, cell, message):
    (tmp_path / "t.csv").write_text(f'x,d\n"[1,2]",a\n"[1,3]",?\n"{cell}",b\n"[2,3]",b\n')
    with pytest.raises(reducta.ReductaError, match=message):
        reducta.read(tmp_path / "t.csv")


def test_intervals_that_begin_far_down_a_column_are_no_identifier():
    cells = [None] * 70 + [f"[{at}, {at + 1.5}]" for at in range(500)]
    table = reducta.Table(pl.DataFrame({"a": cells, "d": [0, 1] * 285}))
    assert [column.kind for column in table.conditions] == ["interval"]
