"""Formats other than delimited text, real files, and the limits."""

import csv
import gzip
import subprocess
import sys
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter

import reducta
from reducta.io import ReadOptions, limits, read_source


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_source(path, ReadOptions(**options))


ARFF = """% a comment
@RELATION 'two words'
@attribute 'air temp' NUMERIC
@attribute\tregion {NA,'far, east'}
@attribute seen date 'yyyy-MM-dd'
@attribute class {1,0}
@data
1.5,'far, east',2024-01-31,0
% another
?, NA, ?, 1
{0 2.5,2 2024-02-01}
"""


def test_arff_dense_and_sparse(tmp_path):
    source = read(tmp_path / "t.arff", ARFF)
    assert source.names == ["air temp", "region", "seen", "class"]
    assert source.frame.drop("seen").rows() == [(1.5, "far, east", 0), (None, "NA", 1), (2.5, "NA", 1)]
    assert (source.place(1), source.notices, source.frame["seen"].dtype) == ("line 10", (), pl.Date)


@pytest.mark.parametrize(("row", "fault"), [("1,west,?,0", "does not declare"), ("1,NA", "not a row of 4")])
def test_a_bad_arff_row_is_named(tmp_path, row, fault):
    with pytest.raises(reducta.ReductaError, match=f"Line 12 .*{fault}"):
        read(tmp_path / "t.arff", ARFF + row)


def test_arff_is_known_below_a_long_comment(tmp_path):
    assert len(read(tmp_path / "t.txt", "% about, the data\n" * 500 + ARFF)) == 3


def test_declared_categories_stay_categories(tmp_path):
    codes = list(map(str, range(20)))
    read(tmp_path / "t.arff", f"@relation r\n@attribute x {{{','.join(codes)}}}\n@data\n" + "\n".join(codes * 2))
    assert reducta.read(tmp_path / "t.arff", None).conditions[0].kind == "nominal"


def test_keel_puts_its_output_last(tmp_path):
    header = "@relation r\n@attribute kind{a b, c}\n@attribute x real[0.0, 9.0]\n@inputs x\n@outputs kind\n@data\n"
    source = read(tmp_path / "t.dat", header + "a b, 1.5\nc, <null>\n")
    assert (source.names, source.frame.rows()) == (["x", "kind"], [(1.5, "a b"), (None, "c")])


def test_rses_old_and_new(tmp_path):
    content = 'TABLE "t"\nATTRIBUTES 2\n "a b" numeric 1\n d symbolic\nOBJECTS 2\n1.5 4.0\nMISSING,"x y"\n'
    source = read(tmp_path / "t.tab", content)
    assert (source.names, source.frame.rows()) == (["a b", "d"], [(1.5, "4.0"), (None, "x y")])
    assert read(tmp_path / "t.tab", "2 3\n  1 2 0 \n  3 4 1 \n").frame.rows() == [(1, 2, 0), (3, 4, 1)]
    with pytest.raises(reducta.ReductaError, match="declares 3 rows but holds 2"):
        read(tmp_path / "t.tab", content.replace("OBJECTS 2", "OBJECTS 3"))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("! note\n< a a d >\n[ x y z ]\n1 2 3\n", "LERS"),
        ("\\beginheader\nage conditional, numeric\n\\endheader\n", "Rseslib"),
        ("1 1:0.5 3:1\n-1 2:0.25 3:1\n", "LIBSVM"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        ('<?xml version="1.0"?>\n<Workbook/>', "XML"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", r"MATLAB 7\.3"),
        (b"PAR1\x15\x04 cut short", "Cannot read"),
        (b"PK\3\4 cut short", "workbook"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, content, name):
    with pytest.raises(reducta.ReductaError, match=name):
        read(tmp_path / "t.dat", content)


def test_workbooks(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        workbook.add_worksheet("read me").write_column(0, 0, ["Exported", "today"])
        sheet = workbook.add_worksheet("数据")
        sheet.write("B1", "Plant report")
        rows = [["t", "x", "ok", "d"], [datetime(2024, 1, 31, 8), 1.234e-12, True, 1], [], [None, "Bad", False, "1.0"]]
        for at, row in enumerate(rows):
            sheet.write_row(2 + at, 1, row)
        workbook.add_worksheet("more").write_column(0, 0, ["only", 1, 2])
    source = read(tmp_path / "t.xlsx")
    assert source.names == rows[0]
    assert source.frame.rows() == [(datetime(2024, 1, 31, 8), 1.234e-12, True, 1), (None, None, False, 1)]
    assert source.place(1) == "sheet row 6" and "'数据'" in source.notices[0]
    assert read(tmp_path / "t.xlsx", sheet="more").names == read(tmp_path / "t.xlsx", sheet=2).names == ["only"]
    with pytest.raises(reducta.ReductaError, match="Did you mean 'more'"):
        read(tmp_path / "t.xlsx", sheet="mor")


def test_a_merged_cell_is_in_all_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("A1:B1", "Title")
        sheet.write_row("A2", ["x", "d"])
        sheet.write_column("A3", [1, 2, 3])
        sheet.merge_range("B3:B5", "ok")
    assert read(tmp_path / "t.xlsx").frame.rows() == [(1, "ok"), (2, "ok"), (3, "ok")]


def test_matlab_files(tmp_path):
    x, path = np.array([[1.0, 2], [3, 4], [5, 6]]), tmp_path / "t.mat"
    labels = np.array(["a", "b", "a"], object)
    for variables, last in (
        ({"data": x}, [2, 4, 6]),
        ({"X": scipy.sparse.csc_array(x), "Y": [7, 8, 7]}, [7, 8, 7]),
        ({"fea": x.T, "gnd": labels}, ["a", "b", "a"]),
    ):
        scipy.io.savemat(path, variables)
        frame = read(path).frame
        assert (frame["x0"].to_list(), frame[:, -1].to_list()) == ([1, 3, 5], last)
    scipy.io.savemat(path, {"train": x, "test": x + 1, "y": [7, 8, 7]})
    with pytest.raises(reducta.ReductaError, match="--variables"):
        read(path)
    assert read(path, sheet="test,y").frame.row(0) == (2, 3, 7)


def test_parquet_is_typed_and_loses_the_pandas_index(tmp_path):
    pd.DataFrame({"x": ["1.5", "?"], "d": ["a", "b"]}, index=["p", "q"]).to_parquet(tmp_path / "t[1].bin")
    source = read(tmp_path / "t[1].bin")
    assert source.frame.rows() == [(1.5, "a"), (None, "b")]
    assert source.original(["x"])["x"].to_list() == ["1.5", "?"]
    source.frame.write_ipc(tmp_path / "t.arrow")
    assert read(tmp_path / "t.arrow").frame.equals(source.frame)


def test_a_missing_file_is_explained(tmp_path):
    (tmp_path / "plant.csv").touch()
    for name, message in (("plnat.csv", r"Did you mean .*plant\.csv"), ("*.txt", "No file matches"), ("", "a folder")):
        with pytest.raises(reducta.ReductaError, match=message):
            read(tmp_path / name)


def test_every_public_table_has_its_true_size(shared):
    for entry in csv.DictReader((shared / "data/MANIFEST.tsv").read_text().splitlines(), delimiter="\t", quoting=3):
        path = shared / "data" / entry["path"]
        if path.name.startswith(("lers", "rseslib")):
            with pytest.raises(reducta.ReductaError, match="does not read"):
                read(path)
            continue
        source = read(path)
        assert (len(source), source.doubts) == (int(entry["rows"]), {}), path
        assert sum(source.frame.null_count().row(0)) == int(entry["missing_cells"]), path
        if "fields per row" in entry["notes"]:
            row_names = "occupancy" in path.name
            assert len(source.names) == int(entry["notes"].split()[0]) - row_names, path
        else:
            assert len(source.names) == int(entry["condition_columns"]) + 1 + (path.parent.name == "timeseries"), path


@pytest.mark.parametrize(
    ("name", "options", "count"), [("water_flow", {}, 47), ("car_models", {"pair_adjacent": True}, 8)]
)
def test_real_interval_pairs(shared, name, options, count):
    table = reducta.read(shared / f"data/formats/interval-pairs-{name}.txt", **options)
    assert [column.kind for column in table.conditions] == ["interval"] * count


def test_a_hundred_thousand_columns(tmp_path):
    rows = [[f"c{at}" for at in range(100_000)], *([first, second] * 50_000 for first, second in ("1a", "?b", "2a"))]
    source = read(tmp_path / "t.csv", "\n".join(map(",".join, rows)))
    assert source.frame[:, -2:].rows() == [(1, "a"), (None, "b"), (2, "a")]


def test_many_columns_of_the_same_odd_values(tmp_path):
    rows = [[f"c{at}" for at in range(300)], *(list(row) * 100 for row in (("0/1", "1.0", "N/A"), ("1/1", "x", "a")))]
    source = read(tmp_path / "t.csv", "\n".join(map(",".join, rows)))
    assert source.frame.rows() == [("0/1", "1", None) * 100, ("1/1", "x", "a") * 100]
    assert "'N/A' as missing in column 'c2', first at line 2" in source.notices[0]


def test_past_a_limit(tmp_path):
    with pytest.raises(reducta.ReductaError, match="1,000,001 columns, and the limit is 1,000,000"):
        read(tmp_path / "t.csv", "1," * limits.MOST_COLUMNS + "1\n")
    with pytest.raises(reducta.ReductaError, match="cell of over 10,000,000"):
        read(tmp_path / "t.csv", "x,d\n" + "a,b\n" * 300 + "a" * (limits.LONGEST_CELL + 1) + ",b\n")
    assert len(read(tmp_path / "t.csv", "x,d\n1,b\n2," + "a" * 500_000).frame["d"][1]) == 500_000


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_what_cannot_fit_is_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "rows.csv.gz").write_bytes(gzip.compress(b"1,2,3\n" * 5_000_000, 1) * 300)
    with zipfile.ZipFile(tmp_path / "corner.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<worksheet><dimension ref="A1:XFD1048576"/></worksheet>')
    program = f"""
import pathlib, resource, reducta.io
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
for path in pathlib.Path({str(tmp_path)!r}).iterdir():
    try:
        reducta.io.read_source(path)
    except ValueError as error:
        print(error)
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=True)
    assert output.stdout.count("too large for memory") == output.stdout.count("--engine") == 2


def test_an_error_cell_is_a_gap_and_is_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for at, row in enumerate([("x", "d"), (1.5, "a"), (None, "b"), (2.5, "a")]):
            sheet.write_row(at, 0, row)
        sheet.write_formula(2, 0, "=1/0", None, "#DIV/0!")
    source = read_source(tmp_path / "t.xlsx")
    assert source.frame["x"].to_list() == [1.5, None, 2.5]
    assert "'#DIV/0!' as missing in column 'x', first at sheet row 3" in source.notices[0]


def test_the_names_of_molecules_are_no_attributes(shared):
    assert reducta.read(shared / "data/formats/uci-musk-clean1.data").attributes[0] == "x2"


@pytest.mark.parametrize(("name", "expected"), [("when", "when"), (None, "index")])
def test_a_stored_index_is_never_the_decision(tmp_path, name, expected):
    times = pd.date_range("2024-03-01", periods=4, freq="min", name=name)
    frame = pd.DataFrame({"x": [1, 2, 4, 3], "d": list("aabb")}, times)
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_source(tmp_path / "t.parquet").names == [expected, "x", "d"]
    assert reducta.Table(pyarrow.table(frame)).decision.name == "d"
    blocks = reducta.to_blocks(tmp_path / "t.parquet", every="2m")
    assert blocks.rows() == [(times[0], 1, 2, "a"), (times[2], 3, 4, "b")]
