"""Calls that Polars does not promise to keep. If one changes, the failure is here and names it."""

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from reducta.io.arrow_views import string_views


def test_text_is_handed_to_arrow_as_views():
    """Otherwise columns of words are still read rightly, but more slowly."""
    views = [np.array(chunk).tobytes() for chunk in string_views(pl.Series(["low"]))]
    assert views == [b"\3\0\0\0low".ljust(16, b"\0")]


def test_register_io_source_asks_for_columns_rows_and_a_limit():
    asked = []

    def frames(names, predicate, most, batch_size):
        asked.append((names, most))
        yield pl.DataFrame({"x": [1, 2]})

    scan = register_io_source(frames, schema={"x": pl.Int64, "y": pl.Int64})
    assert (scan.select("x").head(2).collect().rows(), asked) == ([(1,), (2,)], [(["x"], 2)])


def test_read_parquet_metadata_gives_the_writers_keys(tmp_path):
    pl.DataFrame({"x": [1]}).write_parquet(tmp_path / "t.parquet")
    assert "ARROW:schema" in pl.read_parquet_metadata(tmp_path / "t.parquet")


def test_an_extension_type_has_a_name_and_its_storage():
    cells = pl.Series(["[]"]).ext.to(pl.Extension("arrow.json", pl.String))
    assert (cells.dtype.ext_name(), cells.ext.storage().dtype) == ("arrow.json", pl.String)


def test_columns_with_no_header_are_named_by_number():
    assert pl.read_csv(b"1,2", has_header=False).columns in (["column_0", "column_1"], ["column_1", "column_2"])
