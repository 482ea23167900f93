"""Logs into blocks."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import groupby

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import reducta
from reducta.blocks import BlockOptions, cut_blocks
from reducta.io import scan_source

pytestmark = pytest.mark.filterwarnings("ignore:(Left out|Kept|.odometer)")

START = datetime(2024, 5, 1)


def minutes(offsets):
    return [START + timedelta(minutes=float(offset)) for offset in offsets]


def small_log(rows=40):
    rng = np.random.default_rng(0)
    state = ["ok" if row < rows // 2 else "bad" for row in range(rows)]
    return pl.DataFrame({"t": minutes(range(rows)), "x": rng.random(rows), "y": rng.random(rows), "state": state})


def sizes(log, **options):
    return cut_blocks(log, None, BlockOptions(**options)).index["rows"].to_list()


def naive_blocks(rows, every, length, max_gap, mixed):
    """The definition, one row at a time. A row is (unit, time, x, valve, state)."""
    blocks = []
    timed = sorted((row for row in rows if row[1] is not None), key=lambda row: row[:2])
    for _, of_unit in groupby(timed, lambda row: row[0]):
        last = None
        for row in of_unit:
            ended = last is None or row[1] - last[1] > max_gap
            if ended or (row[1] // every != last[1] // every if every else len(blocks[-1]) == length):
                blocks.append([])
            blocks[-1].append(row)
            last = row

    def vote(values):
        tally = Counter(value for value in values if value is not None)
        return min(tally, key=lambda value: (-tally[value], value), default=None), len(tally) > 1

    summaries = []
    for block in blocks:
        _, _, xs, valves, states = zip(*block, strict=True)
        xs = [x for x in xs if x is not None and x == x]
        state, is_mixed = vote(states)
        if mixed == "majority" or not is_mixed:
            summaries.append((min(xs, default=None), max(xs, default=None), vote(valves)[0], state))
    return summaries


@given(seed=st.integers(0, 2**32), by_time=st.booleans(), mixed=st.sampled_from(["drop", "majority"]))
def test_blocks_follow_the_definition(seed, by_time, mixed):
    rng = np.random.default_rng(seed)

    def maybe(value, share=0.15):
        return None if rng.random() < share else value

    rows = [
        (
            str(rng.choice(["a", "b"])),
            maybe(int(time), 0.05),
            maybe(float(rng.choice([rng.normal(), np.nan], p=[0.7, 0.3]))),
            maybe(str(rng.choice(["open", "shut", "half"]))),
            maybe("bad" if time % 50 > 30 else "ok"),
        )
        for time in rng.integers(-40, 100, rng.integers(30, 200))
    ]
    length, max_gap = int(rng.integers(1, 9)), int(rng.integers(1, 6))
    every, length = (length, None) if by_time else (None, length)
    log = pl.DataFrame(rows, schema=["unit", "t", "x", "valve", "state"], orient="row", infer_schema_length=None)
    found = reducta.to_blocks(log, time="t", every=every, rows=length, group="unit", max_gap=max_gap, mixed=mixed)
    assert found.columns == ["x_min", "x_max", "valve", "state"]
    assert found.rows() == naive_blocks(rows, every, length, max_gap, mixed)


def test_every_kind_of_input_gives_the_same_blocks(tmp_path):
    log = small_log()
    expected = reducta.to_blocks(log, "state", time="t", every="10m")
    assert expected["t"].to_list() == minutes([0, 10, 20, 30])
    log.write_csv(tmp_path / "log.csv")
    log.write_parquet(tmp_path / "log.parquet")
    shuffled = log.sample(fraction=1, shuffle=True, seed=1)
    for data in (log.lazy(), log.to_pandas(), log.to_arrow(), shuffled, *tmp_path.iterdir()):
        assert reducta.to_blocks(data, "state", time="t", every=timedelta(minutes=10)).rows() == expected.rows()
    assert_frame_equal(reducta.to_blocks(log, every="10min"), expected)
    assert reducta.to_blocks(log[["x", "y"]].to_numpy(), None, rows=10).rows() == expected[:, 1:-1].rows()


def test_gap_marks_in_a_lazy_frame():
    log = pl.LazyFrame({"x": ["1", "?", "3", "?", "?", "?"], "y": [1, 5, 2, 0, 0, 4]})
    assert reducta.to_blocks(log, None, rows=3).rows() == [(1, 3, 1, 5), (None, None, 0, 4)]


@pytest.mark.parametrize("time", [minutes(range(40)), list(range(40)), [step / 10 for step in range(40)]])
@pytest.mark.parametrize("rows", [3, 10, 20])
def test_bookkeeping_never_becomes_an_attribute(time, rows, tmp_path):
    log = small_log().with_columns(t=pl.Series(time), unit=pl.col("state").replace({"ok": "p1", "bad": "p2"}))
    blocks = reducta.to_blocks(log, "state", time="t", rows=rows, group="unit")
    blocks.write_csv(tmp_path / "blocks.csv")
    for table in (reducta.Table(blocks, "state"), reducta.read(tmp_path / "blocks.csv")):
        assert table.attributes == ("x", "y")


def test_a_counter_is_left_out_unless_included():
    log = small_log().drop("t").with_row_index("sample_no").with_columns(odometer=pl.int_range(40) ** 2)
    blocks = cut_blocks(log, "state", BlockOptions(rows=5))
    assert blocks.attributes == ("x", "y", "odometer")
    assert "'sample_no'" in blocks.losses[0]
    assert "'odometer'" in blocks.cautions[0]
    assert "sample_no_min" in reducta.to_blocks(log, "state", rows=5, include="sample_no")


def test_blocks_end_at_gaps_in_time_by_default():
    log = pl.DataFrame({"t": minutes([0, 1, 2, 7, 8, 9, 10, 12, 600, 601]), "x": 1.0})
    assert sizes(log, rows=6) == [3, 5, 2]
    assert sizes(log, every="10m") == [3, 3, 2, 2]
    assert sizes(log, every="10m", max_gap="5m") == [6, 2, 2]
    assert sizes(log, rows=6, max_gap="inf") == [6, 4]
    assert sizes(log, rows=6, min_rows=3) == [3, 5]


def test_each_group_has_its_own_pace():
    log = pl.DataFrame({"t": [*range(20), *range(0, 300, 60)], "unit": ["fast"] * 20 + ["slow"] * 5, "x": 1.0})
    assert sizes(log, time="t", rows=10, group="unit") == [10, 10, 5]


def test_a_log_written_at_random_moments_is_not_cut_up():
    log = pl.DataFrame({"t": np.random.default_rng(0).exponential(1, 500).cumsum(), "x": 1.0})
    assert sizes(log, time="t", rows=50) == [50] * 10


def test_a_change_of_label_does_not_cut_a_block():
    log = small_log(30)
    with pytest.warns(UserWarning, match="1 block with mixed labels, of 3"):
        assert reducta.to_blocks(log, rows=10)["state"].to_list() == ["ok", "bad"]
    assert reducta.to_blocks(log, rows=12, mixed="majority")["state"].to_list() == ["ok", "bad", "bad"]


def test_a_label_that_no_block_keeps_is_named():
    log = small_log().with_columns(state=pl.when(pl.int_range(40) == 3).then(pl.lit("trip")).otherwise("state"))
    with pytest.warns(UserWarning, match="No block is left with the label 'trip'"):
        reducta.to_blocks(log, rows=10)


def test_the_hour_that_repeats_when_clocks_go_back():
    moments = pl.datetime_range(datetime(2024, 10, 26, 22), datetime(2024, 10, 27, 22, 50), "10m", eager=True)
    local = moments.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin")
    for time in (local, local.dt.to_string("%Y-%m-%dT%H:%M:%S%:z")):
        assert sizes(pl.DataFrame({"t": time, "x": 1.0}), time="t", every="1h") == [6] * 25
    assert sizes(pl.DataFrame({"t": local, "x": 1.0}), time="t", every="1d") == [150]


def test_text_with_different_offsets_is_sorted_by_moment():
    log = pl.DataFrame({"t": ["2024-05-01T12:01:00+02:00", "2024-05-01T10:00:00+00:00"], "x": [2.0, 1.0]})
    assert reducta.to_blocks(log, None, time="t", every="10m").rows() == [(datetime(2024, 5, 1, 10, tzinfo=UTC), 1, 2)]


@pytest.mark.parametrize(
    ("time", "options"),
    [
        ([date(2024, 1, day) for day in range(1, 15)], {"every": "1w"}),
        ([timedelta(seconds=second) for second in range(14)], {"every": "7s"}),
        ([moment.time() for moment in minutes(range(14))], {"every": "7m"}),
        ([step / 10 for step in range(14)], {"every": 0.7}),
        ([f"01/{day:02}/2024 08:00" for day in range(1, 15)], {"every": "1w", "time_format": "%m/%d/%Y %H:%M"}),
        ([1_700_000_000 + 10 * step for step in range(14)], {"rows": 7, "max_gap": "1m", "time_format": "%s"}),
        (pd.date_range("2024-01-01", periods=14, freq="D", tz="Asia/Kolkata"), {"every": "1w"}),
    ],
)
def test_kinds_of_time(time, options):
    assert sizes(pd.DataFrame({"t": time, "x": 1.0}), time="t", **options) == [7, 7]


def test_columns_keep_their_names_and_roles():
    log = pl.DataFrame({"^a.*$": [1.0, 2.0], "*": [3, 4], "block": [True, True], "mode": [7, 7], "junk": [0, 1]})
    blocks = reducta.to_blocks(log, None, rows=2, nominal="mode", ignore="junk")
    assert blocks.rows(named=True) == [
        {"^a.*$_min": 1, "^a.*$_max": 2, "*_min": 3, "*_max": 4, "block": True, "mode": 7}
    ]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {}, "every, such as '10m', or rows"),
        ({}, {"rows": 5, "every": "5m"}, "in one way"),
        ({}, {"rows": 0}, "rows must be"),
        ({}, {"every": "soon"}, "length of time"),
        ({}, {"every": "0m"}, "length of time"),
        ({}, {"every": 10}, "length of time"),
        ({}, {"rows": 5, "time": "T"}, "Did you mean 't'"),
        ({}, {"rows": 5, "mixed": "split"}, "'drop', 'majority'"),
        ({}, {"rows": 5, "group": "state"}, "the decision and is also a group"),
        ({}, {"rows": 5, "min_rows": 6}, "No block has 6 rows"),
        ({}, {"rows": 5, "decision": "y"}, "'y' looks like a measurement"),
        ({}, {"rows": 60}, "Every block holds more than one value"),
        ({"t": range(60)}, {"time": "t", "every": "10m"}, "plain numbers"),
        ({"t": range(60)}, {"every": 10}, "needs a time column"),
        ({"t": ["2024-01-01 10:00"] * 59 + ["noon"]}, {"time": "t", "rows": 5}, "'noon'"),
        ({"t": ["01/02/2024 10:00"] * 60}, {"time": "t", "rows": 5}, "day or the month"),
        ({"t": [None] * 60}, {"time": "t", "rows": 5}, "time column 't'"),
        ({"x_min": ["a"] * 60}, {"rows": 5, "decision": "state"}, "'x_min' has the name"),
    ],
)
def test_bad_input(change, options, message):
    log = small_log(60).with_columns(pl.Series(name, list(cells)) for name, cells in change.items())
    with pytest.raises(reducta.ReductaError, match=message):
        reducta.to_blocks(log, **options)


def test_stray_text_does_not_turn_a_sensor_into_categories(command, tmp_path):
    log, path = small_log(60), tmp_path / "log.csv"
    log = log.with_columns(log["x"].cast(pl.String).scatter(7, "1O.5"))
    log.write_csv(path)
    log.write_parquet(tmp_path / "log.parquet")
    for data in (log, log.lazy(), path, tmp_path / "log.parquet"):
        with pytest.raises(reducta.ReductaError, match=r"'x' holds numbers, but .* has '1O\.5'"):
            reducta.to_blocks(data, rows=10)
        assert reducta.to_blocks(data, rows=10, ignore="x").columns == ["t", "y_min", "y_max", "state"]
    assert command("blocks", path, "--rows", 10, "--gaps", "1O.5", "--json").json["attributes"] == ["x", "y"]


def test_a_file_that_is_read_in_pieces(tmp_path):
    log = small_log(400)
    log.write_csv(tmp_path / "log.csv")
    pieces = scan_source(tmp_path / "log.csv", piece_bytes=2000).frame
    assert reducta.to_blocks(pieces, rows=7).rows() == reducta.to_blocks(log, rows=7).rows()


def test_no_rows_and_no_file(tmp_path):
    with pytest.raises(reducta.ReductaError, match="no rows"):
        reducta.to_blocks(small_log().clear(), rows=5)
    with pytest.raises(reducta.ReductaError, match=r"absent\.csv"):
        reducta.to_blocks(pl.scan_csv(tmp_path / "absent.csv"), rows=5)


def test_command(command, tmp_path):
    log, out, index = tmp_path / "log.csv", tmp_path / "blocks.csv", tmp_path / "index.csv"
    small_log(30).with_columns(unit=pl.lit("p1")).write_csv(log)
    arguments = ["blocks", log, "-d", "state", "--time", "t", "--every", "10m", "--group", "unit"]
    shown = command(*arguments)
    assert "30 rows became 2 blocks of 2 attributes" in shown.out
    assert "1 block with mixed labels" in shown.err
    summary = command(*arguments, "-o", out, "--index", index, "--json").json
    assert (summary["blocks"], summary["rows_used"], summary["mixed_blocks"]) == (2, 20, 1)
    assert reducta.read(out).attributes == ("x", "y")
    assert pl.read_csv(index)[["unit", "block_first_row", "block_rows"]].rows() == [("p1", 0, 10), ("p1", 20, 10)]
    assert command(*arguments, "-o", log).status == command(*arguments, "-o", out, "--index", out).status == 2
    assert command("blocks", log, "--rows", 10, "--no-decision", "--json").json["blocks"] == 3


@pytest.mark.parametrize("every", ["10 minutes", "600 Sec", "10.0m", np.timedelta64(10, "m"), pd.Timedelta("10min")])
def test_the_usual_spellings_of_a_span(every):
    assert sizes(small_log(), every=every) == [10] * 4


def test_a_pandas_index_may_hold_the_times():
    indexed = small_log().to_pandas().set_index("t").iloc[::-1]
    assert reducta.to_blocks(indexed, 2, every="10m").rows() == reducta.to_blocks(small_log(), every="10m").rows()


@pytest.mark.parametrize("time", [None, "day", "clock"])
def test_a_date_and_a_time_of_day_are_joined(time):
    log = pl.DataFrame({"day": ["2024-05-02", "2024-05-01"] * 2, "clock": ["9:00", "9:00", "9:01", "9:01"]})
    blocks = reducta.to_blocks(log.with_columns(x=pl.Series([1, 2, 3, 4])), None, time=time, every="1h")
    assert blocks.rows() == [(datetime(2024, 5, 1, 9), 2, 4), (datetime(2024, 5, 2, 9), 1, 3)]


def test_times_of_day_alone_must_not_go_backwards():
    log = pl.DataFrame({"clock": ["09:00:00", "09:00:30", "09:01:00"], "x": [1, 3, 2]})
    assert sizes(log, time="clock", every="1m") == [2, 1]
    with pytest.raises(reducta.ReductaError, match="several days"):
        sizes(pl.concat([log, log]), time="clock", every="1m")


def test_one_row_with_no_time_does_not_stop_the_sorting():
    log = small_log().reverse().with_columns(t=pl.col("t").shift())
    assert reducta.to_blocks(log, None, rows=10)["t"].to_list() == minutes([1, 11, 21, 31])


def test_machines_that_share_blocks_are_warned_of():
    with pytest.warns(UserWarning, match="40 rows with a repeated time.*group"):
        reducta.to_blocks(pl.concat([small_log()] * 2), every="10m")


def test_a_label_spelt_two_ways_in_two_pieces_is_refused(tmp_path):
    for at, label in enumerate(["fault", "Fault"]):
        (tmp_path / f"{at}.log").write_text("x,state\n" + f"1.5,{label}\n" * 4)
    with pytest.raises(reducta.ReductaError, match=r"'Fault'.*--case"):
        reducta.to_blocks(tmp_path / "*.log", rows=2)
