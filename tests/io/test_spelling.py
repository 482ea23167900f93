"""Codes such as 2.1 and 2.10 stay apart wherever they are read or written."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import python_calamine

import reducta
from reducta import ReductaError, Table
from reducta.io import read_source, write_frame

FAULTS = Path(__file__).parents[1] / "fixtures/faults"
FIRMWARE = ("2.1", "2.10", "2.2", "2.9")


@pytest.fixture
def written(tmp_path):
    def write(cells, name="t.csv", separator=",", first=True):
        rows = [("x", "d"), *((cell, "ab"[at % 2]) for at, cell in enumerate(cells))]
        (tmp_path / name).write_text("".join(separator.join(row if first else row[::-1]) + "\n" for row in rows))
        return tmp_path / name

    return write


def test_a_nominal_column_keeps_its_codes_from_any_container(tmp_path):
    text = pl.read_csv(FAULTS / "firmware.csv", infer_schema=False)
    text.write_parquet(tmp_path / "t.parquet")
    tables = [Table(data, nominal="firmware") for data in (text, text.to_pandas())]
    tables += [reducta.read(path, nominal="all") for path in (FAULTS / "firmware.csv", tmp_path / "t.parquet")]
    for table in tables:
        assert (table.conditions[0].values, table.notices) == (FIRMWARE, ())
        assert reducta.find_reduct(table).loss == 0


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["250.0", "250.00", "401.1", "401.10", "V10"], ("250.0", "250.00", "401.1", "401.10", "V10")),
        (["1", "1.0", "NA", " 2"], ("1", "1.0", "2")),
        (["1", "+1"], ("+1", "1")),
        (["0", "-0"], ("-0", "0")),
        (["1e3", "1000"], ("1000", "1e3")),
        (["true", "True", "false"], ("True", "false", "true")),
        (["01", "02"], ("01", "02")),
        (["1", "2", "?"], (1, 2)),
        (["1.0", "2.5"], (1, 2.5)),
    ],
)
@pytest.mark.parametrize("before", [0, 100_000])
def test_each_spelling_is_a_value_and_numbers_stay_where_none_is_lost(written, cells, values, before):
    assert reducta.read(written(cells[:1] * before + cells), nominal="x").conditions[0].values == values


@pytest.mark.parametrize("nominal", [(), "code"])
def test_classes_keep_their_spelling(nominal):
    table = reducta.read(FAULTS / "labels.csv", nominal=nominal)
    assert table.decision.values == ("01", "1", "1.1", "1.10")
    assert reducta.induce_rules(table).predict({"part": list("pqrs")}).tolist() == ["1.1", "1.10", "01", "1"]


def test_an_undeclared_decision_merges_only_the_spellings_of_a_whole_number(written):
    assert reducta.read(written(["1", "1.", "1.0", "2"], first=False)).decision.values == (1, 2)
    assert reducta.read(written(["1", "1.0", "01", "1."], first=False)).decision.values == ("01", "1")
    assert Table(np.eye(4), ["1.1", "1.10"] * 2).decision.values == ("1.1", "1.10")
    prices = written([f"{at / 20:.2f}" for at in range(80)] + ["0.5"], first=False)
    assert reducta.read(prices).task == "number"
    assert reducta.read(written(["1.5", "1.50", "2"], first=False), task="number").targets.tolist() == [1.5, 1.5, 2]


@pytest.mark.parametrize("before", [0, 100_000])
@pytest.mark.parametrize(
    ("usual", "odd", "separator"),
    [
        ("2.1", "2.10", ","),
        ("1", "01", ","),
        ("2,5", "2,50", ";"),
        ("-7", "-07", "\t"),
        ("2.10", '"2.1"', ","),
        ("1.5", "01.5", " "),
    ],
)
def test_two_spellings_among_few_values_are_refused_with_both_ways_out(written, usual, odd, separator, before):
    path = written([usual, "3"] * (1 + before // 2) + [odd], separator=separator)
    with pytest.raises(ReductaError, match=f"line {before + 4} .*--nominal.*--numbers"):
        reducta.read(path)
    assert reducta.read(path, nominal="x").conditions[0].levels == 3
    assert reducta.read(path, numbers="x").source.frame["x"].n_unique() == 2
    assert reducta.read(path, ignore="x").notices == ()


def test_two_spellings_among_measurements_get_a_notice(written):
    table = reducta.read(written([str(at / 4) for at in range(51)] + ["0.50"]))
    assert [notice.kind for notice in table.notices] == ["padded"]
    assert table.source.frame["x"][-1] == 0.5
    assert [notice.kind for notice in reducta.read(written([".2", "0.3", "0.300"])).notices] == ["padded"]


@pytest.mark.parametrize(
    "cells", [["0.50", "1.00", "1.25"], ["007", "010", "123"], ["1", "1.0", "1e-10", "10", "100.0"]]
)
@pytest.mark.parametrize("copies", [2, 40_000])
def test_one_way_of_padding_is_no_doubt(written, cells, copies):
    source = read_source(written(cells * copies))
    assert (source.notices, source.frame["x"].head(len(cells)).to_list()) == ((), list(map(float, cells)))


@pytest.mark.parametrize("usual", ["2.1", "2.100"])
def test_a_late_spelling_in_a_large_file(written, usual):
    assert "line 200002" in read_source(written([usual] * 200_000 + ["2.10"])).doubts["x"]


def test_spellings_that_differ_between_files(written, tmp_path):
    written(["2.1", "3"] * 2, "a.csv"), written(["2.10", "3"] * 2, "b.csv")
    with pytest.raises(ReductaError, match=r"'2\.1' at line 2 of .*a\.csv and '2\.10'"):
        reducta.read(tmp_path / "*.csv")
    assert reducta.read(tmp_path / "*.csv", nominal="x").conditions[0].values == ("2.1", "2.10", "3")
    assert reducta.read(tmp_path / "*.csv", "x").decision.values == ("2.1", "2.10", "3")


@pytest.mark.parametrize("name", ["t.csv", "t.dat"])
def test_a_log_keeps_its_codes(tmp_path, name):
    (tmp_path / name).write_text("x,mode,d\n" + "1,2.1,01\n" * 2 + "2,2.10,1\n" * 2)
    assert reducta.to_blocks(tmp_path / name, rows=2, nominal="mode").rows() == [
        (1, 1, "2.1", "01"),
        (2, 2, "2.10", "1"),
    ]


@pytest.mark.parametrize(
    "cells",
    [
        pl.Series([Decimal(10**18), Decimal(10**18 + 1)], dtype=pl.Decimal(38, 0)),
        pl.Series([Decimal(10**30), Decimal(10**30 + 1)], dtype=pl.Decimal(38, 0)),
        pl.Series([Decimal("1.00000000000000000001"), Decimal("1.00000000000000000002")], dtype=pl.Decimal(38, 20)),
        pl.Series([10**30, 10**30 + 1], dtype=pl.Int128),
        pl.Series([1, 2], dtype=pl.Int128),
    ],
)
def test_long_numbers_stay_apart(cells):
    assert Table({"x": pl.concat([cells] * 3), "d": [0, 1] * 3}).conditions[0].levels == 2


def stored(path):
    if path.suffix == ".xlsx":
        return [
            tuple(row)
            for row in python_calamine.load_workbook(path)
            .get_sheet_by_name("Sheet1", load_merged_cells=False)
            .to_python()[1:]
        ]
    return (pl.read_parquet if path.suffix == ".parquet" else pl.read_ipc)(path).rows()


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.xlsx"])
def test_typed_files_hold_codes_as_text_and_amounts_as_numbers(tmp_path, name):
    reducta.read(FAULTS / "firmware.csv", nominal="firmware").write("firmware", tmp_path / name)
    assert [row[0] for row in stored(tmp_path / name)[:4]] == list(FIRMWARE)
    reducta.read(FAULTS / "amounts-train.csv").write("amount", tmp_path / name)
    assert [row[0] for row in stored(tmp_path / name)[:2]] == [12.5, 1500]
    write_frame(pl.DataFrame({"a": ["1", "1.0"], "b": ["1e3", "1000"], "c": ["1.0", "2.5"]}), tmp_path / name)
    assert stored(tmp_path / name) == [("1", "1e3", 1), ("1.0", "1000", 2.5)]


def test_a_sheet_keeps_every_digit(tmp_path):
    long = 10**18 + 1
    write_frame(
        pl.DataFrame({"n": [long, 1], "text": [str(long), "1"], "d": [Decimal(long), Decimal(1)]}), tmp_path / "t.xlsx"
    )
    assert stored(tmp_path / "t.xlsx")[0] == (str(long),) * 3


@pytest.mark.parametrize("seed", range(6))
def test_a_large_file_shows_its_padding_in_any_column(tmp_path, seed):
    rng = np.random.default_rng(seed)
    width, ending = (3, 7, 70)[seed % 3], ("\n", "\r\n")[seed % 2]
    kinds = [["1", "-20", "0"], ["0.5", "-0.25", "1e-05", "3.0"], ["0.50", "1.25"], ['"a,01"', "b.10", "2024-01-05"]]
    kind = rng.integers(0, 4, width)
    cells = np.column_stack([rng.choice(kinds[one], 300_000 // width) for one in kind]).astype(object)
    twinned = [at for at in range(width) if kind[at] < 3 and rng.random() < 0.5]
    for at in twinned:
        cells[rng.integers(len(cells)), at] = ["-020", "-0.250", "0.5"][kind[at]]
    rows = [",".join(row) + ending * (rng.random() < 0.01) for row in [[f"c{at}" for at in range(width)], *cells]]
    (tmp_path / "t.csv").write_bytes(ending.join(rows).encode())
    source = read_source(tmp_path / "t.csv")
    assert sorted(source.doubts) == sorted(f"c{at}" for at in twinned)
    padded = [at for at in range(width) if source.conventions.is_padded(f"c{at}")]
    assert padded == [at for at in range(width) if at in twinned or kind[at] == 2]


def test_a_mark_among_numbers_says_nothing_of_the_words_in_other_columns(tmp_path):
    (tmp_path / "t.csv").write_text("x,country,dose,d\n1.5,NA,none,a\n-,ZA,low,b\n2.5,NA,low,a\n3.5,DE,high,b\n")
    source = read_source(tmp_path / "t.csv")
    assert source.frame["country"].to_list() == ["NA", "ZA", "NA", "DE"]
    assert source.notices[0].startswith("Read '-' as missing in column 'x'")


def test_missing_dates_are_told_when_another_column_settles_their_order(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,d\n01/02/2024,13/02/2024,a\nnone,14/02/2024,b\n03/02/2024,15/02/2024,b\n")
    source = read_source(tmp_path / "t.csv")
    assert source.frame["a"].dtype == pl.Date
    assert [notice[:36] for notice in source.notices] == ["Read 'none' as missing in column 'a'"]


def test_a_sample_keeps_codes_apart_as_the_whole_file_does(tmp_path):
    path = tmp_path / "versions.csv"
    path.write_text("version,d\n" + "2.1,a\n2.10,b\n2.2,a\n3.1,a\n" * 100)
    with pytest.raises(reducta.ReductaError, match="two codes or one number"):
        reducta.read(path, sample=100)
    assert set(reducta.read(path, sample=100, nominal="version").conditions[0].values) == {"2.1", "2.10", "2.2", "3.1"}
