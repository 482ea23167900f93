"""Outputs keep their values, stay text, and never harm another file."""

import csv
import gzip
import subprocess
import sys
import zipfile

import polars as pl
import pytest

import reducta
from reducta.io import atomic_path, check_output, read_source, write_frame

FORMULAS = ["=1+1", "+SUM(A1)", "-1+2", "@cmd", '=HYPERLINK("x")']
HARMLESS = ["-1.5", "+3", "-1,5", "+", "--", "[red]", "{=1}"]


def test_csv_guards_formulas_and_nothing_else(tmp_path):
    frame = pl.DataFrame({"=name": FORMULAS + HARMLESS, "n": -1})
    write_frame(frame, tmp_path / "t.csv")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header == ["'=name", "n"]
    assert rows == [[cell, "-1"] for cell in [*(f"'{formula}" for formula in FORMULAS), *HARMLESS]]
    write_frame(frame, tmp_path / "t.csv.gz")
    assert gzip.decompress((tmp_path / "t.csv.gz").read_bytes()).decode() == frame.write_csv()


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.csv.gz", "t.parquet", "t.arrow", "t.xlsx"])
def test_every_format_reads_back(tmp_path, name):
    frame = pl.DataFrame({"=text": [*FORMULAS, "{=1}"], "n": ["-1.50", "?", "2", "3", "4", "5"], "x": range(6)})
    for rows in (frame, frame.lazy(), iter([frame[:2], frame[2:]])):
        write_frame(rows, tmp_path / name)
        assert read_source(tmp_path / name).frame.equals(frame.with_columns(n=pl.Series([-1.5, None, 2, 3, 4, 5])))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_typed_files_hold_numbers_as_numbers_and_text_as_text(tmp_path):
    frame = pl.DataFrame({"n": ["-1", "?"], "code": ["007", "1"], "text": ["=1+1", "{=1}"]})
    write_frame(frame, tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").rows() == [(-1, "007", "=1+1"), (None, "1", "{=1}")]
    write_frame(frame, tmp_path / "t.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet and "<v>-1</v>" in sheet and "<t>=1+1</t>" in sheet


def test_reduce_writes_the_original_cells(tmp_path, command):
    (tmp_path / "t.csv").write_text("noise,x,d\n0,1.50,a\n0,07,b\n\n0,1.5,a\n0,7,b\n0,3,\n")
    assert command("reduce", tmp_path / "t.csv", "-o", tmp_path / "out.csv", "--nominal", "all").status == 0
    assert (tmp_path / "out.csv").read_text() == "x,d\n1.50,a\n07,b\n1.5,a\n7,b\n3,\n"


def test_an_input_is_never_the_output(tmp_path):
    (tmp_path / "t.csv").write_text("kept")
    (tmp_path / "link.csv").symlink_to(tmp_path / "t.csv")
    for output, given in (("t.csv", "t.csv"), ("link.csv", "t.csv"), ("t.csv", "*.csv")):
        with pytest.raises(reducta.ReductaError, match="is an input"):
            write_frame(pl.DataFrame({"x": [1]}), tmp_path / output, [tmp_path / given])
    assert (tmp_path / "t.csv").read_text() == "kept"


def test_a_failed_write_leaves_the_old_file_and_a_good_one_its_mode(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    write_frame(pl.DataFrame({"x": [[1.0, 2.0]]}), path)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ('x\n"[1.0,2.0]"\n', 0o600)


@pytest.mark.parametrize(("name", "message"), [("no/t.csv", "folder that exists"), (".", "a file"), ("t.xls", "xlsx")])
def test_a_bad_output_is_refused_early(tmp_path, name, message):
    with pytest.raises(reducta.ReductaError, match=message):
        check_output(tmp_path / name)


@pytest.mark.parametrize(
    "given", ["file://{}/t.csv", "file://t.csv", "local://{}/*.csv", "simplecache::file://{}/t.csv"]
)
@pytest.mark.parametrize("action", [["reduce"], ["blocks", "--rows", 1]])
def test_an_input_behind_a_url_is_never_the_output(tmp_path, monkeypatch, command, given, action):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(content := "x,y,d\n1,1,a\n2,1,b\n")
    outcome = command(*action, given.format(tmp_path), "-o", "t.csv")
    assert (outcome.status, "is an input" in outcome.err, (tmp_path / "t.csv").read_text()) == (2, True, content)


def test_an_input_is_known_after_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x,d\n1,a\n2,b\n")
    table = reducta.read("t.csv")
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(reducta.ReductaError, match="is an input"):
        table.write("x", tmp_path / "t.csv")


NO_ROOM = """
import pathlib, resource, sys
import numpy as np, polars as pl
from reducta.io import write_frame
frame = pl.DataFrame(np.random.default_rng(0).random((3000, 2)))
for room in (0, 20_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    for path in pathlib.Path(sys.argv[1]).iterdir():
        for rows in (frame, iter([frame])):
            try:
                write_frame(rows, path)
            except ValueError as error:
                print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the size of files as Linux does")
def test_no_room_ends_in_a_message_and_leaves_the_old_file(tmp_path):
    paths = {tmp_path / f"t.{ending}" for ending in ("csv", "csv.gz", "parquet", "arrow", "xlsx")}
    for path in paths:
        path.write_text("old")
    done = subprocess.run([sys.executable, "-c", NO_ROOM, tmp_path], capture_output=True, text=True, timeout=120)
    assert done.stderr == ""
    assert sorted(done.stdout.splitlines()) == sorted([f"Cannot write {path}: File too large." for path in paths] * 4)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(paths, "old")
