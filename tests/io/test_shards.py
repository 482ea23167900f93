"""Globs, shards and streams give the cells of one whole file."""

import gzip
import io
import pickle
import sys
import zipfile
from datetime import date, timedelta
from pathlib import Path

import fsspec
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reducta
from reducta.io import agree, check_output, conform, list_files, read_shard, read_source, scan_source, survey


def write_shards(folder, *shards):
    for at, cells in enumerate(shards):
        (folder / f"part{at}.csv").write_text("x;d\n" + "".join(f"{cell};a\n" for cell in cells))
    return folder / "part*.csv"


READINGS = [at / 4 for at in range(40)]


@pytest.mark.parametrize(
    ("shards", "expected"),
    [
        ([[1, 2], [2.5], []], [1, 2, 2.5]),
        ([["?"], ["NA"], [1]], [None, None, 1]),
        ([["?"], ["red"]], [None, "red"]),
        ([["2.0", 4], ["more", 2]], ["2", "4", "more", "2"]),
        ([["true"], ["maybe"]], ["true", "maybe"]),
        ([READINGS, ["Offline"]], [*READINGS, None]),
        ([["01/02/2024"], ["25/02/2024"]], [date(2024, 2, 1), date(2024, 2, 25)]),
        ([["1,234"], ["0,5"]], [1.234, 0.5]),
    ],
)
def test_shards_agree_on_one_type(tmp_path, shards, expected):
    pattern = write_shards(tmp_path, *shards)
    apart = [pickle.loads(pickle.dumps(read_shard(file))) for file in list_files(pattern)]
    agreed = agree([pickle.loads(pickle.dumps(survey(shard))) for shard in apart])
    whole = read_source(pattern)
    assert (whole.frame["x"].to_list(), whole.doubts) == (expected, {})
    assert pl.concat(conform(shard, agreed).frame for shard in apart).equals(whole.frame)
    assert scan_source(pattern).frame.collect().equals(whole.frame)
    assert whole.original(["x"])["x"].to_list() == [str(cell) for cells in shards for cell in cells]


def test_files_come_in_natural_order_and_are_named_in_places(tmp_path):
    source = read_source(write_shards(tmp_path, *([at] for at in range(11))))
    assert source.frame["x"].to_list() == list(range(11))
    assert source.place(10) == f"line 2 of {tmp_path / 'part10.csv'}"


def test_columns_are_matched_by_name(tmp_path):
    (tmp_path / "a.csv").write_text("x,d,\n1,p,\n")
    pl.DataFrame({"d": ["q"], "x": [2]}).write_parquet(tmp_path / "b.parquet")
    assert read_source(tmp_path / "*").frame.rows() == [(1, "p"), (2, "q")]
    (tmp_path / "c.csv").write_text("x,e\n1,p\n")
    with pytest.raises(reducta.ReductaError, match=r"a\.csv lacks the column 'e'"):
        read_source(tmp_path / "*")


@pytest.mark.parametrize("shards", [[READINGS, ["<0.5"]], [READINGS, ["low"]], [["fault"], ["Fault"]]])
def test_what_no_shard_sees_alone_is_doubted(tmp_path, shards):
    assert "part1.csv" in read_source(write_shards(tmp_path, *shards)).doubts["x"]


def test_any_fsspec_location():
    for at in range(2):
        with fsspec.open(f"memory://reading/{at}.csv.gz", "wb") as stream:
            stream.write(gzip.compress(f"x,d\n{at},a\n".encode()))
    assert read_source("memory://reading/*.gz").frame["x"].to_list() == [0, 1]
    with pytest.raises(reducta.ReductaError, match="no such file"):
        read_source("memory://reading/none.csv")


CELLS = st.sampled_from([["1", "2", "2.5", "?", "#N/A"], ["a", "b", "7", '"two\nlines"', ""], ["2024-01-31", "?"]])


@given(st.lists(CELLS, min_size=1, max_size=3), st.data(), st.integers(20, 200), st.sampled_from(["utf-8", "utf-16"]))
def test_a_stream_in_small_pieces_equals_the_whole(tmp_path_factory, columns, data, size, encoding):
    rows = data.draw(st.lists(st.tuples(*map(st.sampled_from, columns)), min_size=2, max_size=20))
    header = ",".join(["n", *(f"c{at}" for at in range(len(columns)))])
    path = tmp_path_factory.getbasetemp() / "log.csv"
    path.write_text("\n".join([header, *(",".join([str(at), *row]) for at, row in enumerate(rows))]), encoding)
    whole = read_source(path).frame
    scan = scan_source(path, piece_bytes=size).frame
    assert scan.collect(engine="streaming").rows() == whole.rows()
    assert scan.filter(pl.col("n") > 0).select("c0").head(3).collect().rows() == whole[1:4, ["c0"]].rows()


def test_a_stream_names_true_lines_and_reads_a_pipe_twice(monkeypatch):
    content = b"x,d\n" + b"1,a\n" * 1000 + b"Bad,a\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    scan, notices, *_ = scan_source("-", piece_bytes=1000)
    assert [scan.select(pl.col("x").sum()).collect().item() for _ in range(2)] == [1000, 1000]
    assert len(notices) == 1 and "line 1002" in notices[0]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content + b"1\n")))
    with pytest.raises(reducta.ReductaError, match="Line 1003 of standard input"):
        scan_source("-", piece_bytes=1000)


def test_parquet_streams_in_pieces(tmp_path):
    pl.DataFrame({"x": ["1"] * 30 + ["2.5"], "n": range(31)}).write_parquet(tmp_path / "t.parquet")
    assert scan_source(tmp_path / "t.parquet", piece_bytes=10).frame.collect().rows() == [
        *((1, at) for at in range(30)),
        (2.5, 30),
    ]


@pytest.mark.parametrize(
    "url",
    [
        "zip://*.csv::{}/z.zip",
        "zip://a?.csv::file://{}/z.zip",
        "simplecache::zip://*.csv::{}/z.zip",
        "simplecache::file://{}/a*.csv",
        "file://{}/a?.csv",
        "file://{}/a[12].csv",
    ],
)
def test_urls_are_read_as_fsspec_reads_them_and_never_written_over(tmp_path, url):
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        for at in (1, 2):
            (tmp_path / f"a{at}.csv").write_text(f"x,d\n{at},a\n")
            archive.write(tmp_path / f"a{at}.csv", f"a{at}.csv")
    source = read_source(url.format(tmp_path))
    assert source.frame["x"].to_list() == source.original(["x"])["x"].cast(int).to_list() == [1, 2]
    for inputs in (source.paths, [Path(url.format(tmp_path))]):
        with pytest.raises(reducta.ReductaError, match="is an input"):
            check_output(tmp_path / ("z.zip" if "zip" in url else "a2.csv"), inputs)


def test_na_that_another_file_shows_to_be_missing_is_not_called_a_category(tmp_path):
    (tmp_path / "a.csv").write_text("x,country,d\n1.5,ZA,a\nNA,DE,b\n2.5,DE,a\n")
    (tmp_path / "b.csv").write_text("x,country,d\n1.5,NA,a\n2.5,DE,b\n3.5,DE,b\n")
    for read in (read_source, scan_source):
        source = read(tmp_path / "*.csv")
        assert source.frame.lazy().collect()["country"].null_count() == 1
        assert [notice.kind for notice in source.notices] == ["missing", "missing"]
        assert "'country'" in source.notices[1]


def test_files_in_different_units_are_not_joined_as_numbers(tmp_path):
    pattern = write_shards(tmp_path, *([f"{at} {unit}" for at in range(20)] for unit in ("kg", "lb")))
    with pytest.raises(reducta.ReductaError, match=r"'x' is in kg in .*part0.csv, but in lb in .*part1.csv"):
        reducta.read(pattern)
    assert reducta.read(pattern, nominal="x").conditions[0].levels == 40


def write_parquet_shards(folder, *shards):
    for at, cells in enumerate(shards):
        pl.DataFrame({"x": cells, "d": "a"}).write_parquet(folder / f"part{at}.parquet")
    return folder


@pytest.mark.parametrize(
    ("first", "second"),
    [(pl.Series([[1, 2]]), [[1.5, 2.0]]), (pl.Series([timedelta(1)], dtype=pl.Duration("ms")), [timedelta(2)])],
)
def test_intervals_and_durations_of_two_types_are_joined(tmp_path, first, second):
    assert read_source(write_parquet_shards(tmp_path, first, second)).frame["x"].to_list() == first.to_list() + second


@pytest.mark.parametrize("first", [pl.Series([2**63 + 1], dtype=pl.UInt64), [[1, 2]]])
def test_cells_that_do_not_fit_the_other_files_are_refused_not_lost(tmp_path, first):
    with pytest.raises(reducta.ReductaError, match=r"part0\.parquet"):
        read_source(write_parquet_shards(tmp_path, first, [-1]))
