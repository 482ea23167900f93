"""What a format declares is obeyed, not guessed at again."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io

import reducta
from reducta import ReductaError, Table
from reducta.io import read_source, scan_source

FAULTS = Path(__file__).parents[1] / "fixtures/faults"
PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"


@pytest.fixture
def read(tmp_path):
    def read(content, *decision, **options):
        (tmp_path / "t.dat").write_text(content)
        return reducta.read(tmp_path / "t.dat", *decision, **options)

    return read


def test_arff_by_wekas_rules():
    table = reducta.read(FAULTS / "declared.arff")
    assert (len(table), table.decision.values, table.notices) == (4, (0, 1), ())
    assert [(column.kind, column.values, column.gaps) for column in table.conditions[:3]] == [
        ("nominal", ("*", "+"), 0),
        ("nominal", ("01", "1", "2"), 0),
        ("nominal", ("[0,10]", "[10,20]"), 0),
    ]


def test_arff_symbols_and_numbers(read):
    header = "@relation r\n@attribute a {'?',NA}\n@attribute s string\n@attribute n real\n@attribute k {1,2,3}\n"
    table = read(
        header + "@attribute d {p,q}\n@data\n'?',1.0,2.1,1,p\n?,1,2.10,2,q\nNA,'5% \\'x\\'',,3,q\n", include="s"
    )
    assert table.source.frame[:, :3].rows() == [("?", "1.0", 2.1), (None, "1", 2.1), ("NA", "5% 'x'", None)]
    assert (table.conditions[-1].kind, table.notices) == ("nominal", ())


@pytest.mark.parametrize(("row", "fault"), [("1,p,{2}", "row weight"), ("{5 p}", "not a sparse row"), ("{0", "sparse")])
def test_an_arff_row_that_cannot_be_read(read, row, fault):
    with pytest.raises(ReductaError, match=f"Line 5 .*{fault}"):
        read(f"@relation r\n@attribute x real\n@attribute d {{p,q}}\n@data\n{row}\n")


def test_only_keels_inputs_are_attributes(read):
    header = "@relation r\n" + "".join(f"@attribute {name} {{p, q}}\n" for name in ("a", "u", "b", "v", "c"))
    content = header + "@inputs a, b\n@outputs u, v\n@data\np, p, p, p, p\nq, q, q, q, q\n"
    table = read(content)
    assert (table.attributes, table.decision.name) == (("a", "b"), "v")
    assert [notice.kind for notice in table.notices] == ["declared"] * 2
    assert read(content, "u").attributes == read(content, ["v", "u", "u"]).attributes == ("a", "b")
    assert read(content, include="c").attributes == ("a", "b", "c")


def test_orange():
    table = reducta.read(FAULTS / "orange.tab")
    assert (len(table), table.decision.values, table.notices) == (12, ("bad", "good"), ())


@pytest.mark.parametrize(
    "header",
    [
        "state\tcode\tsize\tnote\tlot\ngood bad\tdiscrete\tcontinuous\tstring\td\nclass\t\t\tmeta\tignore\n",
        "state\tcode\tsize\tnote\tlot\nd\td\tc\ts\td\nc\t\t\tm\ti\n",
        "cD#state\tD#code\tC#size\tmS#note\ti#lot\n",
    ],
)
def test_oranges_roles(read, header):
    table = read(header + "good\t01\t2.1\tx\tp\nbad\t1\t2.10\ty\tq\n" * 3)
    assert (len(table), table.attributes, table.decision.name) == (6, ("code", "size"), "state")
    assert (table.conditions[0].values, table.source.frame["size"].n_unique()) == (("01", "1"), 1)


@pytest.mark.parametrize("flags", ["\t\n", "\n"])
def test_orange_without_roles(read, flags):
    assert read("x\ty\nd\td\n" + flags + "01\tp\n1\tq\n").conditions[0].values == ("01", "1")


@pytest.mark.parametrize(("above", "ending"), [("Pumps, spring\n\n", "\n"), ("", "\t\n"), ("", "\r\n\r\n")])
def test_orange_as_people_save_it(read, above, ending):
    table = read(above + (FAULTS / "orange.tab").read_text().replace("\n", ending))
    assert (len(table), table.attributes, table.decision.levels) == (12, ("seal", "hall"), 2)


def test_letters_that_are_data_are_no_orange_header(read):
    assert len(read("cap,stalk\nc,d\nc,m\nc,d\ns,m\n")) == 4
    assert len(read("kind,note\ntext,a long one\nimage,short\n")) == 2


def test_a_header_of_at_lines():
    table = reducta.read(FAULTS / "at-header.txt")
    assert (len(table), table.decision.values) == (30, (0, 1))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("[ size colour state ]\nbig red good\n", "LERS"),
        ("**ATTRIBUTES\n+ a: (continuous)\n+ d: [p, q]\ndecision: d\n\n**EXAMPLES\n1 p\n**END\n", "ISF"),
        ("# two and one\n\na\tconditional, numeric\nb\tconditional, nominal\nd\tdecision, nominal\n", "Rseslib"),
    ],
)
def test_other_rough_set_formats_are_refused_by_name(read, content, name):
    with pytest.raises(ReductaError, match=name):
        read(content)


def test_old_matlab_files_and_cell_arrays(tmp_path):
    scipy.io.savemat(tmp_path / "t.mat", {"X": np.eye(3)}, format="4")
    assert read_source(tmp_path / "t.mat").frame.row(0) == (1, 0, 0)
    for shape in ((1, 2), (2, 2)):
        cells = np.empty(shape, object)
        cells.fill(np.eye(3))
        scipy.io.savemat(tmp_path / "t.mat", {"C": cells})
        with pytest.raises(ReductaError, match="cell array"):
            read_source(tmp_path / "t.mat")


@pytest.mark.parametrize("columns", [["seal"], ["state"], ["state", "seal"]])
@pytest.mark.parametrize("pattern", ["{}", "{}/**/*.parquet", "file://{}", "file://{}/**/*.parquet"])
def test_partitioned_parquet_is_the_table_that_was_saved(tmp_path, columns, pattern):
    whole = read_source(PUMPS).frame
    whole.to_pandas().to_parquet(folder := tmp_path / "run=1/pumps", partition_cols=columns)
    (folder / "_SUCCESS").touch()
    source = read_source(pattern.format(folder))
    assert source.frame.sort(whole.columns).equals(whole.sort(whole.columns))
    assert source.original(columns).equals(source.frame.select(columns))
    assert scan_source(pattern.format(folder)).frame.collect().equals(source.frame)


def test_folders_of_other_writers(tmp_path):
    for folder in ("lot=01", "lot=1", "lot=a%2Fb", "lot=__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "0.csv").write_text("x,d\n1,p\n2,q\n")
    table = reducta.read(tmp_path / "*/*.csv", nominal="lot")
    assert (table.conditions[0].values, table.conditions[0].gaps, table.decision.name) == (("01", "1", "a/b"), 2, "d")
    assert read_source(tmp_path / "lot=1/0.csv").names == ["x", "d"]


def test_arrow_types_that_polars_lacks(tmp_path):
    times = pd.date_range("2024-01-01", periods=2, tz="+05:30")
    table = pa.table({"t": times, "j": pa.array(['{"a":1}', "[]"], pa.json_()), "d": ["p", "q"]})
    pq.write_table(table, tmp_path / "t.parquet")
    with pa.ipc.new_file(tmp_path / "t.arrow", table.schema) as writer:
        writer.write(table)
    for source in (Table(table).source, reducta.read(tmp_path / "t.parquet").source, read_source(tmp_path / "t.arrow")):
        assert source.frame.rows() == [(times[0], '{"a":1}', "p"), (times[1], "[]", "q")]
        assert source.frame.dtypes[:2] == [pl.Datetime("us", "UTC"), pl.String]
    long = pa.array([Decimal(1), Decimal(2)], pa.decimal256(50, 0))
    assert Table(pa.table({"x": long, "d": ["p", "q"]})).conditions[0].values == (1, 2)
