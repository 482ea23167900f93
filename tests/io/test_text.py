"""Delimited text as people save it gives the clean file's cells, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import sys
from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reducta
from reducta.io import ReadOptions, read_source

CLEAN = "temp,site,count,state\n20.5,north,3,ok\n-1.25,south,4,fault\n7.0,north,3,ok\n8.5,south,5,fault\n"
NAMES = ["temp", "site", "count", "state"]
ROWS = [(20.5, "north", 3, "ok"), (-1.25, "south", 4, "fault"), (7.0, "north", 3, "ok"), (8.5, "south", 5, "fault")]
HEADER, *LINES = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_source(tmp_path / "t.csv", ReadOptions(**options))

    return read


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def column(*cells, separator=","):
    return lines(f"x{separator}d", *(f"{cell}{separator}{'ab'[at % 2]}" for at, cell in enumerate(cells)))


SAME = {
    "byte-order mark": ("\ufeff" + CLEAN, 2),
    "CRLF": (CLEAN.replace("\n", "\r\n"), 2),
    "CR": (CLEAN.replace("\n", "\r"), 2),
    "UTF-16": (CLEAN.replace(",", "\t").encode("utf-16"), 2),
    "UTF-16 without a mark": (CLEAN.encode("utf-16-le"), 2),
    "UTF-32": (CLEAN.encode("utf-32"), 2),
    "UTF-16 with the high byte first": (("\ufeff" + CLEAN).encode("utf-16-be"), 2),
    "gzip": (gzip.compress(CLEAN.encode()), 2),
    "bzip2": (bz2.compress(CLEAN.encode()), 2),
    "xz": (lzma.compress(CLEAN.encode()), 2),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), 2),
    "Chinese commas": (CLEAN.replace(",", "，"), 2),
    "bars": (CLEAN.replace(",", "|"), 2),
    "spaces": (CLEAN.replace(",", " "), 2),
    "runs of blanks": (CLEAN.replace(",", "  \t "), 2),
    "spaces and decimal commas": (CLEAN.replace(",", " ").replace(".", ","), 2),
    "padded cells": (CLEAN.replace(",", " , "), 2),
    "padded quotes": (lines(*(" , ".join(f'"{cell}"' for cell in row.split(",")) for row in [HEADER, *LINES])), 2),
    "title": ("Plant report, spring\n\n" + CLEAN, 4),
    "padded title": ("Plant report,,,\n,,,\n" + CLEAN, 4),
    "title with quotes": ('"Plant" report\n' + CLEAN, 3),
    "export details": ("Exported,2024-01-05,\nBy,Li,\n\n" + CLEAN, 5),
    "comment": ("# temp, site, count, and more\n" + CLEAN, 3),
    "separator line": ("sep=;\n" + CLEAN.replace(",", ";"), 3),
    "group names": ("sensors,,counts,\n" + CLEAN, 3),
    "repeated group names": ("sensors,sensors,other,other\n" + CLEAN, 3),
    "units": (lines(HEADER, "°C,,pieces,", *LINES), 3),
    "dashes for units": (lines(HEADER, "-,,-,", *LINES), 3),
    "empty rows": (lines("", HEADER, "", ",,,", *LINES, "  ", " , , , ", ""), 5),
    "trailing separators": (CLEAN.replace("\n", ",,\n"), 2),
    "trailing separators in rows": (lines(HEADER, *(line + "," for line in LINES)), 2),
    "trailing separator in the header": (lines(HEADER + ",", *LINES), 2),
    "unnamed index": (lines("," + HEADER, *(f"{at},{line}" for at, line in enumerate(LINES))), 2),
    "index saved twice": (lines("Unnamed: 0," + HEADER, *(f"{at},{line}" for at, line in enumerate(LINES))), 2),
    "R's short header": (lines(HEADER, *(f'"{at}",{line}' for at, line in enumerate(LINES, 1))), 2),
    "repeated header": (lines(HEADER, *LINES[:2], HEADER, *LINES[2:]), 2),
    "totals": (CLEAN + "Total,,15,\n", 2),
}


@pytest.mark.parametrize("variant", SAME)
def test_a_variant_gives_the_clean_cells(read, variant):
    content, first_line = SAME[variant]
    source = read(content)
    assert (source.names, source.frame.rows(), source.doubts) == (NAMES, ROWS, {})
    assert source.place(0) == f"line {first_line}"
    assert source.original(["state"])["state"].str.strip_chars().to_list() == [row[-1] for row in ROWS]


def test_a_clean_file_needs_no_notice(read):
    assert read(CLEAN).notices == ()


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("gbk", "温度,压力,状态"),
        ("gbk", "a,b,类别"),
        ("gbk", "x1,x2,决策"),
        ("big5", "溫度,壓力,狀態"),
        ("cp1252", "Größe,Höhe,état"),
        ("cp1251", "Температура,Давление,Класс"),
    ],
)
def test_a_header_alone_gives_the_encoding_away(read, encoding, header):
    source = read(lines(header, *(f"{at / 7:.3f},{at % 5},low" for at in range(3000))).encode(encoding))
    assert source.names == header.split(",")
    assert "--encoding" in source.notices[0]


@pytest.mark.parametrize(
    ("encoding", "values"),
    [
        *(("gbk", values) for values in ("是否", "男女", "高中低", "有无", "优良差", ("合格", "不合格"))),
        ("big5", "是否"),
        ("cp932", ("はい", "いいえ")),
        ("cp949", ("예", "아니오")),
        ("cp1251", ("да", "нет")),
        ("cp1252", ("sí", "no")),
        ("utf-32", "是否"),
    ],
)
def test_a_few_short_values_give_the_encoding_away(read, encoding, values):
    source = read(lines("n,x,d", *(f"{at},{value},bad" for at, value in enumerate([*values] * 20))).encode(encoding))
    assert source.frame["x"].to_list() == [*values] * 20


def test_the_encoding_is_found_late_and_can_be_given(read):
    late = lines("x,d", *["1,ok"] * 100_000, "2,故障状态")
    assert read(late.encode("gbk")).frame["d"][-1] == read(late).frame["d"][-1] == "故障状态"
    assert read("ciśnienie,d\n1,a\n".encode("cp1250"), encoding="cp1250").names == ["ciśnienie", "d"]
    with pytest.raises(reducta.ReductaError, match=r"Line 100002 .* not valid utf-8.*--encoding"):
        read(late.encode("gbk"), encoding="utf-8")


@pytest.mark.parametrize(
    "rows",
    [
        LINES,
        ["1,2,3", "1,2,3", "2,2,1"],
        ["1,2,3", "4,5,6"],
        ["x1,high,yes", "x2,low,no", "x3,high,no"],
        ["sunny,hot,no", "rain,hot,yes", "sunny,cool,no", "rain,cool,yes"],
        ["x,x,o,win", "x,o,o,win", "o,o,x,loss"],
        ["?,1.5,a", "1,2.5,a", "2,3.5,b"],
        ["Bad,1.5,a", "1,2.5,a", "2,3.5,b"],
        [",,,7", "1,2,0,4", "2,3,4,5"],
        ["1,2,", "1,2,3", "2,3,4"],
    ],
)
def test_a_headerless_file_keeps_its_first_row(read, rows):
    source = read(lines(*rows))
    assert (len(source), source.names[0], source.place(0)) == (len(rows), "x0", "line 1")
    assert "--header" in source.notices[0]
    assert len(read(lines(*rows), header=True, skip=0)) == len(rows) - 1


@pytest.mark.parametrize(
    "rows",
    [
        ["0,1,2,3", "5,0,1,0", "7,1,1,1"],
        ["400,410,420,class", "0.5,0.1,0.7,a", "0.2,0.3,0.1,a"],
        ["id,2019,2020,2021,class", "1,5,6,7,a", "2,5,6,8,a"],
        ["a,b,d", "a,b,yes", "b,a,no", "a,a,no"],
        ["x,error,d", "1,0.5,1", "2,0.7,0"],
    ],
)
def test_unusual_names_are_still_a_header(read, rows):
    assert read(lines(*rows)).names == rows[0].split(",")
    assert len(read(lines(*rows), header=False)) == len(rows)


def test_a_header_that_is_too_short_is_no_title(read):
    with pytest.raises(reducta.ReductaError, match=r"Line 2 .* 5 fields .* has 3"):
        read("a,b,d\n1,5,2,5,x\n2,5,3,5,y\n")


def test_intervals_need_no_quotes(read):
    assert read('x,y,d\n[1,2],"a,[1,2],b",p\n[2, 3.5],c,q\n').frame.rows() == [
        ("[1,2]", "a,[1,2],b", "p"),
        ("[2, 3.5]", "c", "q"),
    ]


def test_a_title_is_not_the_header_of_a_file_without_one(read):
    source = read(lines("Plant report,,,", *LINES))
    assert (source.names[0], source.frame.rows()) == ("x0", ROWS)


def test_repeated_and_missing_names_are_made_unique(read):
    source = read("x,x,,x_2,d\n1,2,3,4,a\n5,6,7,8,b\n")
    assert source.names == ["x", "x_3", "x2", "x_2", "d"]
    assert "'x' is repeated" in source.notices[0]


def test_names_are_not_patterns(read):
    source = read("x^,*,^d$\n1,?,a\n2,3,b\n")
    assert source.original(["*", "^d$"]).rows() == [("?", "a"), ("3", "b")]


@pytest.mark.parametrize(
    "mark", ["", "?", "*", " ? ", "NA", "N/A", "null", "None", "-", "#N/A", "#DIV/0!", "Bad", "nan"]
)
def test_gaps_among_numbers(read, mark):
    assert read(column(1.5, 2, mark, 4)).frame["x"].fill_nan(None).to_list() == [1.5, 2, None, 4]


def test_na_and_none_are_categories_unless_the_file_says_otherwise(read):
    source = read(column("EU", "NA", "None", "#N/A"))
    assert source.frame["x"].to_list() == ["EU", "NA", "None", None]
    assert any("'NA' as a category in column 'x', first at line 3" in notice for notice in source.notices)
    assert read(column("EU", "NA"), gaps="NA").frame["x"].to_list() == ["EU", None]
    from_r = "n,x\n1,EU\nNA,NA\n3,EU\n"
    assert read(from_r).frame.row(1) == (None, None)
    assert "'x'" in read(from_r).notices[0]
    assert read(from_r, not_gaps="NA").frame.row(1) == ("NA", "NA")


def test_a_number_can_be_named_as_a_gap(read):
    assert read(column(1.5, "-999.0", -999), gaps=[-999]).frame["x"].to_list() == [1.5, None, None]


def test_status_words_among_readings_are_gaps_and_named(read):
    source = read(column(*(at / 4 for at in range(50)), "Sensor offline"))
    assert source.frame["x"].to_list() == [*(at / 4 for at in range(50)), None]
    assert "'Sensor offline' as missing in column 'x', first at line 52" in source.notices[0]


@pytest.mark.parametrize("words", [["low"], ["ND"] * 60, ["Offline", "high"]])
def test_a_word_that_may_be_a_reading_is_no_gap(read, words):
    source = read(column(*(at / 4 for at in range(50)), *words))
    assert source.frame["x"][-1] == words[-1]
    assert f"line 52 has {words[0]!r}" in source.doubts["x"] and repr(words[-1]) in source.doubts["x"]


def test_a_few_doses_and_a_control_are_categories(read):
    source = read(column(*["0.5", "1.5", "2.5", "control"] * 3))
    assert (source.frame["x"].to_list(), source.doubts) == (["0.5", "1.5", "2.5", "control"] * 3, {})


def test_an_outage_in_the_first_row_is_not_a_row_of_units(read):
    source = read(lines("a,b,d", "Offline,Offline,stop", *(f"{at / 4},{at / 8},run" for at in range(20))))
    assert source.frame.rows()[:2] == [(None, None, "stop"), (0, 0, "run")]


def test_a_last_row_of_the_category_total_is_kept(read):
    assert read("loss,x,d\npartial,1,a\nslight,2,b\npartial,1,a\ntotal,2,b\n").frame.row(-1) == ("total", 2, "b")


@pytest.mark.parametrize("separator", ", ")
def test_names_may_be_a_comment_as_numpy_writes_them(read, separator):
    source = read("# trial\n# " + "a,b,d\n1,2,0\n2,3,1\n".replace(",", separator))
    assert (source.names, source.frame.rows()) == (["a", "b", "d"], [(1, 2, 0), (2, 3, 1)])


def test_years_alone_are_names(read):
    assert read("2019,2020,2021,2022\n1,5,2,0\n2,3,1,1\n").names == ["2019", "2020", "2021", "2022"]


def test_a_database_row_count_is_no_row(read):
    assert read(CLEAN + "\n(4 rows affected)\n").frame.rows() == ROWS


def test_text_that_holds_a_reading_is_refused_until_settled(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(column(*(at / 4 for at in range(50)), "<0.5"))
    with pytest.raises(reducta.ReductaError, match=r"line 52 has '<0.5'.*--gaps"):
        reducta.read(path)
    assert reducta.read(path, gaps="<0.5").conditions[0].gaps == 1
    assert reducta.read(path, nominal="x").conditions[0].levels == 51
    assert reducta.read(path, ignore="x").attributes == ()


@pytest.mark.parametrize(("odd", "last"), [("2.5", 2.5), ("?", None), ("#N/A", None), (" 7 ", 7), ("other", "other")])
def test_the_first_odd_value_may_come_a_million_rows_in(read, odd, last):
    source = read("x,d\n" + "1,a\n2,b\n" * 500_000 + f"{odd},a\n")
    assert (len(source), source.frame["x"][-1], source.place(1_000_000)) == (1_000_001, last, "line 1000002")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "1.", "1.0", "2"], [1, 1, 1, 2]),
        (["1", "1.0", "5more", "1."], ["1", "1", "5more", "1"]),
        (["1.234,5", "12", "0,5"], [1234.5, 12, 0.5]),
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1\xa0234,5", "−2", "(3)", "4-", "５"], [1234.5, -2, -3, -4, 5]),
        ([f"{at}%" for at in range(12)], list(range(12))),
        ([f"{at / 2} kg" for at in range(12)], [at / 2 for at in range(12)]),
        ([f"{at}°C" for at in range(12)], list(range(12))),
        ([*(f"{at} kg" for at in range(12)), "5 g"], [*(f"{at} kg" for at in range(12)), "5 g"]),
        (["TRUE", " false", "?"], [True, False, None]),
        (["cafe\u0301", "café", "tea"], ["café", "café", "tea"]),
        (["1" + "0" * 20, "1" + "0" * 19 + "1"], ["1" + "0" * 20, "1" + "0" * 19 + "1"]),
        (["9007199254740993", "?", "9007199254740992"], [9007199254740993, None, 9007199254740992]),
        (['5" pipe', "hose", '6" pipe'], ['5" pipe', "hose", '6" pipe']),
    ],
)
def test_spellings_of_values(read, cells, values):
    assert read(column(*cells, separator=";"), header=True).frame["x"].to_list() == values


def test_a_comma_that_fits_both_ways_is_settled_by_other_columns_or_an_option(read):
    content = column("1,234", "2,500", separator=";")
    assert "--decimal" in read(content).doubts["x"]
    assert read(content, decimal=",").frame["x"].to_list() == [1.234, 2.5]
    assert read(content, decimal=".").frame["x"].to_list() == [1234, 2500]
    assert read("x;y;z\n1,234;0,5;1.200\n2,500;1,5;3\n").frame.rows() == [(1.234, 0.5, 1200), (2.5, 1.5, 3)]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/2024",
        "31.01.2024",
        "31 Jan 2024",
        "31-Jan-24",
        "January 31, 2024",
        "2024年1月31日",
    ],
)
@pytest.mark.parametrize("time", ["", " 15:04", "T15:04:00.000", " 3:04:00 PM", "T16:04:00+01:00", "T15:04:00Z"])
def test_spellings_of_dates(read, cell, time):
    moment = (
        datetime(2024, 1, 31, 15, 4, tzinfo=UTC if time.endswith(("Z", "+01:00")) else None)
        if time
        else date(2024, 1, 31)
    )
    assert read(column(cell + time, "?", cell + time, separator=";")).frame["x"].to_list() == [moment, None, moment]


def test_day_and_month_are_never_guessed(read):
    content = column("01/02/2024", "03/02/2024 10:30")
    source = read(content)
    assert source.frame["x"].dtype == pl.String
    assert "'01/02/2024' at line 2" in source.notices[0] and "--dates" in source.notices[0]
    assert read(content, dates="dmy").frame["x"].to_list() == [datetime(2024, 2, 1), datetime(2024, 2, 3, 10, 30)]
    assert read(content, dates="mdy").frame["x"][0] == datetime(2024, 1, 2)
    assert read("x,y\n01/02/2024,25/02/2024\n03/02/2024,26/02/2024\n").frame["x"][0] == date(2024, 2, 1)


def test_a_short_year_may_be_at_either_end(read):
    assert read(column("24/01/31", "24/01/30")).frame["x"].dtype == pl.String
    assert read(column("24/01/31", "24/01/30"), dates="dmy").frame["x"][0] == date(2031, 1, 24)


def test_values_that_differ_only_in_case(read):
    content = column("fault", "ok", "fault", "Fault")
    assert "'Fault' at line 5" in read(content).doubts["x"]
    assert read(content, case="fold").frame["x"].to_list() == ["fault", "ok", "fault", "fault"]
    assert read(content, case="keep").notices == ()
    genes = read(column("AA", "Aa", "aa", "AA"))
    assert (genes.frame["x"].n_unique(), genes.doubts, len(genes.notices)) == (3, {}, 1)


@pytest.mark.parametrize(("row", "fields"), [("1,north", 2), ("1,north,3,ok,more", 5), ('1,"a,b,c"', 2)])
@pytest.mark.parametrize("before", [3, 500])
def test_a_ragged_row_is_named(read, row, fields, before):
    content = lines(HEADER, *[LINES[0]] * before, row, LINES[1])
    with pytest.raises(reducta.ReductaError, match=f"Line {before + 2} .* {fields} fields .* has 4.*--ragged"):
        read(content)
    skipped = read(content, ragged="skip")
    assert (len(skipped), skipped.place(before)) == (before + 1, f"line {before + 3}")
    if fields < 4:
        assert read(content, ragged="pad").frame.row(before)[2:] == (None, None)


@pytest.mark.parametrize("before", [0, 1, 300])
@pytest.mark.parametrize("row", ['1,north,3,"ok', '"1,north,3,ok'])
def test_an_unclosed_quote_does_not_swallow_rows(read, before, row):
    with pytest.raises(reducta.ReductaError, match=f"Line {before + 2} .* quote"):
        read(lines(HEADER, *[LINES[0]] * before, row, *LINES))


def test_lines_are_true_after_a_cell_of_several(read):
    source = read(lines(HEADER, '1,"far\nnorth",3,ok', "", *LINES))
    assert [source.place(row) for row in range(2)] == ["line 2", "line 5"]


def test_original_cells_never_come_from_a_newer_file(read):
    source = read(CLEAN)
    read(CLEAN.replace("ok", "good"))
    with pytest.raises(reducta.ReductaError, match="has changed"):
        source.original(["state"])


def test_standard_input_keeps_its_original_cells(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"x,d\n1.50,a\n\n?,b\n"))))
    source = read_source("-")
    assert source.frame.rows() == [(1.5, "a"), (None, "b")]
    assert source.original(["x"])["x"].to_list() == ["1.50", "?"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,, \n", "is empty"),
        ("a,b\n", "has no rows"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_what_is_no_table_is_refused(read, content, message):
    with pytest.raises(reducta.ReductaError, match=message):
        read(content)


@pytest.mark.parametrize(
    "option",
    [{"encoding": "gkb"}, {"encoding": "hex"}, {"separator": "::"}, {"header": 0}, {"skip": -1}, {"dates": "ymd"}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(reducta.ReductaError, match=next(iter(option))):
        ReadOptions(**option)


def test_options_reach_the_reader_from_the_command_line(tmp_path, command):
    (tmp_path / "t.txt").write_bytes("标题\n1:好\n-9:坏\n1:好\n".encode("gbk"))
    flags = ["--encoding", "gbk", "--separator", ":", "--no-header", "--skip", 1, "--gaps", "-9", "--missing", "value"]
    outcome = command("inspect", tmp_path / "t.txt", *flags, "--json")
    assert [(column["name"], column["gaps"]) for column in outcome.json["columns"]] == [("x0", 1), ("x1", 0)]
    assert "as gbk" in outcome.err


VALUES = [
    st.integers(-50, 5000),
    st.integers(-9999, 9999).map(lambda hundredths: hundredths / 100),
    st.sampled_from(["red", "dark green", "a,b", 'say "hi"', "x;y", "青绿色", "two\nlines"]),
]


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=4))
    cells = [st.integers(0, 9), *(st.none() | kind for kind in kinds), st.sampled_from(["yes", "no"])]
    return draw(st.lists(st.tuples(*cells), min_size=3, max_size=12))


@settings(max_examples=300)
@given(tables(), st.data())
def test_a_table_written_any_way_reads_back(tmp_path_factory, rows, data):
    def choose(*choices):
        return data.draw(st.sampled_from(choices))

    separator, ending, gap = choose(",", ";", "\t", "|"), choose("\n", "\r\n"), choose("", "?", "*", "#N/A")
    decimal, padding = choose(".", ","), choose("", " ")
    has_index, trailing = choose(False, True), choose([], [""])
    names = ["温度传感器", *(f"c{at}" for at in range(1, len(rows[0])))]
    text = io.StringIO(newline="")
    writer = csv.writer(
        text, delimiter=separator, lineterminator=ending, quoting=choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    )
    text.write(choose("", "Plant report" + ending * 2))
    writer.writerow([""] * has_index + names + trailing)
    places, written = [], []
    for at, row in enumerate(rows):
        text.write(choose("", "", "", ending))
        places.append(f"line {text.getvalue().count(chr(10)) + 1}")
        written.append([gap if cell is None else padding + str(cell).replace(".", decimal) for cell in row])
        writer.writerow([at] * has_index + written[-1] + trailing)
    content = text.getvalue().encode(choose("utf-8", "utf-8-sig", "utf-16", "gbk"))
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(choose(bytes, gzip.compress)(content))

    source = read_source(path)
    assert (source.names, source.frame.rows()) == (names, rows)
    assert [source.place(row) for row in range(len(rows))] == places
    assert [[cell or "" for cell in row] for row in source.original(names).rows()] == written
