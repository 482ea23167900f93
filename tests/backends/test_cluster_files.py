"""Files that the workers read themselves: the same columns and codes as in one process, and clear failures."""

import gc
import pickle
import time
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import psutil
import pytest

import reducta
from reducta import ReductaError
from reducta.backends.cluster.engine import local_cluster
from reducta.runtime.progress import listening
from tests.tables import planted


def write_parts(folder, parts, suffix="parquet"):
    for at, part in enumerate(parts):
        getattr(part, f"write_{suffix}")(folder / f"part{at}.{suffix}")
    return str(folder / f"part*.{suffix}")


def uneven_parts():
    """Each part sees other values, and some columns look like another kind in one part alone."""
    rng = np.random.default_rng(0)
    parts = []
    for at, rows in enumerate([300, 7, 200, 400]):
        level, flow = rng.integers(at, at + 3, rows), rng.normal(at, 2, rows).round(2)
        state = np.array(["ok", "worn", "hot", "cold", "bad"])[(level + (flow > 1)) % (2 + at)]
        columns = {
            "id": np.arange(rows) + sum(map(len, parts)),
            "when": [datetime(2024, 1, 1 + at) + timedelta(minutes=row) for row in range(rows)],
            "serial": [f"s{at}-{row}" for row in range(rows)],
            "level": level,
            "many_in_all": rng.integers(0, 5, rows) + 5 * at,
            "flow": flow,
            "colour": rng.choice(["red", "blue", "Écru", "grey", "teal"][at : at + 2], rows),
            "wide_in_all": [f"w{at}-{value}" for value in rng.integers(0, 90, rows)],
            "halves_in_one": rng.integers(0, 3, rows) / (2 if at == 2 else 1),
            "missing_in_one": pl.Series(
                [None if at == 1 else value for value in rng.integers(0, 2, rows)], dtype=pl.Int64
            ),
            "flag": rng.random(rows) < at / 3,
            "state": [None if rng.random() < 0.03 else str(label) for label in state],
        }
        parts.append(pl.DataFrame(columns))
    return parts


def assert_same_table(spread, local):
    assert (spread.columns, len(spread), spread.is_equivalence) == (local.columns, len(local), local.is_equivalence)
    assert sorted(spread.notices) == sorted(local.notices)
    fetched = spread.granules()._spread.rows_at(np.arange(len(local))).encoded
    np.testing.assert_array_equal(fetched.labels, local.encoded.labels)
    for at in range(local.encoded.width):
        if at in local.encoded.measured:
            np.testing.assert_array_equal(fetched.measured[at][:2], local.encoded.measured[at][:2])
            assert fetched.measured[at].relation == local.encoded.measured[at].relation
        else:
            np.testing.assert_array_equal(fetched.codes(at), local.encoded.codes(at))


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("parquet", {}),
        ("csv", {"missing": "value"}),
        ("parquet", {"nominal": "all", "missing": "value", "ignore": "when"}),
        ("parquet", {"decision": None, "include": "id", "numeric": reducta.Bins(4, "width")}),
        ("csv", {"decision": "level", "numeric": reducta.Radius(0.5), "nominal": "many_in_all"}),
        ("parquet", {"decision": ["state", "level"], "missing": "value"}),
        ("csv", {"decision": "flow", "decision_bins": 3, "missing": "value"}),
        ("parquet", {"decision": "wide_in_all", "task": "classes", "missing": "value"}),
    ],
)
def test_codes_cuts_and_identifiers_agree_with_the_local_ones(engine, tmp_path, suffix, options):
    pattern = write_parts(tmp_path, uneven_parts(), suffix)
    spread, local = reducta.read(pattern, engine=engine, **options), reducta.read(pattern, **options)
    assert_same_table(spread, local)
    result = reducta.find_reduct(spread)
    assert result == reducta.find_reduct(local)
    assert spread.select(result.attributes).equals(local.select(result.attributes))
    assert reducta.similar_rows(spread, 600, "flag").tolist() == reducta.similar_rows(local, 600, "flag").tolist()


def test_files_whose_types_differ_or_that_have_no_use(engine, tmp_path):
    for at, lines in enumerate(["1,1,x\n2,2,y\n1,2,y\n", "", "07,2.5,x\nlow,1,y\n", "3,3,\n", "1,,y\n"]):
        (tmp_path / f"{at}.csv").write_text("a,b,d\n" + lines)
    pattern = tmp_path / "*.csv"
    assert_same_table(reducta.read(pattern, engine=engine), reducta.read(pattern))


@pytest.mark.parametrize(
    "options", [{}, {"ignore": "a1"}, {"intervals": reducta.Dominance(0.3), "pair_adjacent": True}]
)
def test_intervals_in_cells_and_in_pairs_of_columns(engine, tmp_path, papers, options):
    cells = pl.read_csv(papers / "xu-intervals.csv")
    frame = cells.with_columns(b_min=pl.int_range(10) % 2, b_max=pl.int_range(10) % 3 + 1)
    pattern = write_parts(tmp_path, frame.iter_slices(4), "csv")
    options = options | {"decision": cells.columns[-1]}
    spread, local = reducta.read(pattern, engine=engine, **options), reducta.read(pattern, **options)
    assert_same_table(spread, local)
    assert list(reducta.all_reducts(spread)) == list(reducta.all_reducts(local))


def test_an_fsspec_location(engine, tmp_path):
    pattern = write_parts(tmp_path, uneven_parts())
    assert_same_table(reducta.read(f"file://{pattern}", engine=engine), reducta.read(pattern))


def test_bad_input_is_named(engine, tmp_path):
    pattern = write_parts(tmp_path, uneven_parts())
    for options, message in [
        ({"decision": "stat"}, "Did you mean 'state'"),
        ({"ignore": "flo"}, "Did you mean 'flow'"),
        ({"ignore": "state"}, "is the decision and is also ignored"),
        ({"decision": np.zeros(907)}, "must be one or more of their columns"),
        ({"decision": ["flow", "flag"]}, "looks continuous"),
        ({"decision": "colour", "task": "number"}, "must hold numbers"),
        ({"weights": np.ones(907)}, "weights must be one of their columns"),
        ({"weights": "flo"}, "Did you mean 'flow'"),
        ({"weights": "balanced", "decision": "flow"}, "evens out classes"),
    ]:
        with pytest.raises(ReductaError, match=message):
            reducta.read(pattern, engine=engine, **options)
    with pytest.raises(ReductaError, match="No file matches"):
        reducta.read(tmp_path / "*.csv", engine=engine)
    (tmp_path / "part2.parquet").write_bytes(b"PAR1 and nothing else")
    with pytest.raises(ReductaError, match=r"part2\.parquet"):
        reducta.read(pattern, engine=engine)


def test_a_bad_cell_is_located_in_its_file(engine, tmp_path):
    (tmp_path / "0.csv").write_text("x_min,x_max,d\n1,2,a\n1,3,\n")
    (tmp_path / "1.csv").write_text("x_min,x_max,d\n1,2,b\n5,1,a\n")
    with pytest.raises(ReductaError) as local:
        reducta.read(tmp_path / "*.csv")
    with pytest.raises(ReductaError, match=r"reversed ends.*1\.csv") as spread:
        reducta.read(tmp_path / "*.csv", engine=engine)
    assert str(spread.value) == str(local.value)


def test_what_needs_all_cells_here_says_so(engine, tmp_path):
    with pytest.raises(ReductaError, match="without an engine"):
        pickle.dumps(reducta.read(write_parts(tmp_path, uneven_parts()), engine=engine))


def test_a_frame_sent_to_workers_can_do_everything(engine):
    frame = pl.concat(uneven_parts())
    spread, local = reducta.Table(frame, engine=engine, missing="value"), reducta.Table(frame, missing="value")
    assert_same_table(spread, local)
    assert len(reducta.induce_rules(spread, "level")) == len(reducta.induce_rules(local, "level"))
    assert reducta.find_reduct(pickle.loads(pickle.dumps(spread))) == reducta.find_reduct(local)


def tall_parts(folder):
    """Too many cells for one worker to be given them all."""
    x, y = planted(140_000, 16, noise=0.01)
    return write_parts(folder, pl.DataFrame(x).with_columns(d=y).iter_slices(35_000))


def test_nothing_stays_on_the_workers(engine, tmp_path):
    def held():
        return {key for keys in engine.has_what().values() for key in keys}

    before, pattern = held(), tall_parts(tmp_path)
    gc.disable()
    try:
        table = reducta.read(pattern, engine=engine)
        reducta.loss(table, table.attributes[:9])
        assert held() - before
        del table
        deadline = time.monotonic() + 10
        while held() - before and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not held() - before
    finally:
        gc.enable()


def kill_a_worker(client):
    psutil.Process(min(client.run(lambda: psutil.Process().pid).values())).kill()


def test_losing_workers(tmp_path):
    pattern = tall_parts(tmp_path)
    x, y = planted(5000, 16)
    incomplete = np.where(np.arange(x.size).reshape(x.shape) % 97, x, np.nan), y
    wanted, deaths = reducta.find_reduct(reducta.read(pattern)), []
    with local_cluster(2) as client:

        def strike(activity):
            if activity.startswith(("Choosing attribute 3 ", "Choosing attribute 10 ")):
                client.wait_for_workers(2)
                kill_a_worker(client)
                deaths.append(activity)

        table, sent = reducta.read(pattern, engine=client), reducta.Table(*incomplete, engine=client)
        reducta.loss(sent, "x0")
        with listening(strike):
            assert reducta.find_reduct(table) == wanted
        assert len(deaths) == 2
        assert reducta.find_reduct(sent) == reducta.find_reduct(reducta.Table(*incomplete))

        # A file that is not what it was cannot stand in for a lost shard.
        for file in tmp_path.glob("*.parquet"):
            pl.read_parquet(file).reverse().write_parquet(file)
        client.wait_for_workers(2)
        client.restart_workers(list(client.nthreads()))
        with pytest.raises(ReductaError, match="has changed since it was read"):
            reducta.quantities(table, "column_1")

        sent.granules()._spread.cluster.patience = 0.2
        client.cluster.scale(0)
        client.cluster.sync(client.cluster._correct_state)
        with pytest.raises(ReductaError, match="no workers"):
            reducta.quantities(sent, "x1")
    with pytest.raises(ReductaError, match="closed"):
        reducta.quantities(sent, "x2")


@pytest.mark.parametrize(
    "second", ["Pump,1,ok\nPump,2,bad\n", "pump,1,OK\npump,2,bad\n", "pump,oops!1,ok\npump,2,bad\n"]
)
def test_doubts_that_only_all_files_together_raise(engine, tmp_path, second):
    (tmp_path / "0.csv").write_text("kind,x,d\n" + "".join(f"pump,{row}.5,ok\nfan,{row}.25,bad\n" for row in range(40)))
    (tmp_path / "1.csv").write_text("kind,x,d\n" + second)
    for one in (None, engine):
        with pytest.raises(ReductaError, match=r"1\.csv"):
            reducta.read(tmp_path / "*.csv", engine=one)
    spread, local = (reducta.read(tmp_path / "*.csv", engine=one, nominal="all") for one in (engine, None))
    assert spread.columns == local.columns


def test_a_word_for_missing_that_one_file_reveals(engine, tmp_path):
    (tmp_path / "0.csv").write_text("kind,x,d\n" + "".join(f"a,{row}.5,ok\nb,NA,bad\n" for row in range(40)))
    (tmp_path / "1.csv").write_text("kind,x,d\nNA,1.5,ok\na,2.5,bad\n")
    assert_same_table(reducta.read(tmp_path / "*.csv", engine=engine), reducta.read(tmp_path / "*.csv"))


def test_one_large_file_is_shared_out(engine, tmp_path):
    rows = np.arange(300_000)
    columns = {f"a{at}": (rows // (at + 1) % 3).astype(np.int8) for at in range(120)}
    frame = pl.DataFrame(columns).with_columns(late=rows > 290_000, d=pl.Series(rows % 2).cast(pl.String) + "x")
    frame.write_parquet(tmp_path / "whole.parquet")
    frame[:, 100:].write_csv(tmp_path / "whole.csv")
    for file in tmp_path.iterdir():
        spread, local = reducta.read(file, engine=engine), reducta.read(file)
        assert spread.granules()._spread.lengths == [150_000, 150_000]
        assert_same_table(spread, local)
        assert spread.cite([7, 299_998]) == local.cite([7, 299_998])
        assert spread.select("late").equals(local.select("late"))


def test_cautions_name_rows_as_in_one_process(engine, tmp_path):
    (tmp_path / "0.csv").write_text("a,b,d\n" + "".join(f"{row % 5},{row % 7},{row % 2}\n" for row in range(70)))
    (tmp_path / "1.csv").write_text("a,b,d\n1,1,0\n?,?,1\n")
    spread, local = (reducta.find_reduct(reducta.read(tmp_path / "*.csv", engine=one)) for one in (engine, None))
    assert spread == local
    assert "1.csv" in " ".join(spread.cautions)


@pytest.mark.parametrize(("decision", "options"), [("d", {"nominal": "x"}), ("x", {})])
def test_codes_and_folders_that_differ_between_files(engine, tmp_path, decision, options):
    for lot, code in (("a", "2.1"), ("b", "2.10")):
        (tmp_path / f"lot={lot}").mkdir()
        (tmp_path / f"lot={lot}/t.csv").write_text("x;n;d\n" + f"{code};1,5;p\n3;1.500;q\n" * 2)
    here, there = (reducta.read(tmp_path / "*/t.csv", decision, engine=one, **options) for one in (None, engine))
    assert there.columns == here.columns and there.columns[1].values == ("2.1", "2.10", "3")
    assert there.backend.recipe == here.backend.recipe and there.backend.recipe.columns["n"].decimal == ","
    with pytest.raises(reducta.ReductaError, match="--numbers"):
        reducta.read(tmp_path / "*/t.csv", engine=engine)
