"""The jobs that need cells in one process, on a table that only workers hold."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import ReductaError
from reducta.notices import of_kind
from reducta.table.timing import RowContext
from tests.backends.test_cluster_files import write_parts

ROWS = 40_000


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    heat, valve = rng.normal(size=ROWS), rng.integers(0, 2, ROWS)
    return pl.DataFrame(
        {
            "when": pl.datetime_range(datetime(2026, 1, 1), datetime(2027, 1, 1), "1m", eager=True)[:ROWS],
            "heat": heat,
            "valve": valve,
            "idle": rng.integers(0, 3, ROWS),
            "hours": rng.integers(1, 4, ROWS),
            "cost": 3 * heat + rng.normal(size=ROWS),
            "state": np.where(heat > 3, "trip", np.where(valve, "open", "shut")),
        }
    ).with_columns(state=pl.when(pl.int_range(ROWS) % 1000 > 0).then("state"))


@pytest.fixture(scope="module")
def pattern(log, tmp_path_factory):
    return write_parts(tmp_path_factory.mktemp("log"), log.iter_slices(15_000))


def test_a_sample_keeps_a_rare_class_and_weighs_it_back(engine, log, pattern):
    table = reducta.read(pattern, engine=engine)
    sample, known = table.local(2000), log.drop_nulls("state")
    cells = sample.source.frame
    assert cells.equals(known.join(cells, "when", "semi", maintain_order="left"))
    assert [sample.decision.values[label] for label in sample.encoded.labels] == cells["state"].to_list()
    assert len(sample) == 2000
    assert (cells["state"] == "trip").sum() == (known["state"] == "trip").sum()
    shares = np.bincount(sample.encoded.labels, sample.weights) / len(sample)
    np.testing.assert_allclose(shares, known["state"].value_counts().sort("state")["count"] / len(known))
    assert "2,000 of the 39,960 rows" in of_kind("sample", sample.notices)[0]
    assert "'trip'" in of_kind("sample", sample.notices)[0]
    assert set(table.notices) < set(sample.notices)
    assert RowContext.of(sample).guessed_time == "when"
    assert reducta.find_reduct(sample.take(np.arange(1000))).attributes


def test_a_sample_does_not_depend_on_the_files(engine, log, pattern, tmp_path):
    other = write_parts(tmp_path, log.iter_slices(7000))
    first, second = (reducta.read(one, engine=engine).local(500).source.frame for one in (pattern, other))
    assert first.equals(second)


def test_repeated_rows_are_sampled_in_proportion(engine, log, tmp_path):
    cells = log.select("idle", "state", "valve")
    table = reducta.read(write_parts(tmp_path, cells.iter_slices(15_000)), engine=engine)
    assert table.local(ROWS).source.frame.equals(cells)
    sample = table.local(3000)
    assert sample.weights is None
    np.testing.assert_allclose(np.bincount(sample.encoded.codes(0)), 1000, rtol=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"decision": "cost"},
        {"decision": "hours", "task": "number"},
        {"decision": "cost", "decision_bins": 4},
        {"decision": ["state", "idle"]},
        {"weights": "hours"},
        {"weights": "balanced"},
        {"decision": None},
    ],
)
def test_a_sample_of_all_rows_is_the_local_table(engine, pattern, options):
    spread, local = reducta.read(pattern, engine=engine, **options), reducta.read(pattern, **options)
    sample = spread.local(ROWS)
    assert (spread.columns, spread.task, spread.is_exact) == (local.columns, local.task, local.is_exact)
    assert (sample.conditions, sorted(sample.notices)) == (local.conditions, sorted(local.notices))
    for found, wanted in [(sample.weights, local.weights), (sample.targets, local.targets)]:
        np.testing.assert_array_equal(found, wanted)
    np.testing.assert_array_equal(sample.encoded.labels, local.encoded.labels)
    assert spread.select("valve").equals(local.select("valve"))
    if not local.is_exact:
        with pytest.raises(ReductaError, match="exact result"):
            reducta.find_reduct(spread)


def test_a_sample_keeps_codes_apart_as_the_files_spell_them(engine, tmp_path):
    for at, part in enumerate(["2.1", "2.10"]):
        lines = (f"{part},{row / 7:.3f},{['01', '1', '2'][row % 3]}\n" for row in range(30))
        (tmp_path / f"{at}.csv").write_text("part,x,d\n" + "".join(lines))
    spread, local = (reducta.read(tmp_path / "*.csv", engine=one, nominal="part") for one in (engine, None))
    assert spread.local(100).columns == spread.columns == local.columns


@pytest.fixture(scope="module")
def tall(engine, tmp_path_factory):
    """More rows than any job but `induce_rules` fetches, with a failure in one row of 3,000."""
    rng = np.random.default_rng(1)
    cells = pl.DataFrame({name: rng.integers(0, 8, 450_000) for name in ("idle", "heat", "valve", "fan", "seal")})
    trips = (pl.col("heat") == 7) & (pl.col("valve") == 0) & (pl.col("fan") == 3) & (pl.col("seal") == 1)
    cells = cells.with_columns(state=pl.when(trips).then(pl.lit("trip")).otherwise(pl.lit("ok")))
    return reducta.read(write_parts(tmp_path_factory.mktemp("tall"), cells.iter_slices(150_000)), engine=engine)


def test_every_job_finds_a_rare_failure_in_a_stated_sample(tall):
    causes = {"heat", "valve", "fan", "seal"}
    selection = reducta.select_attributes(tall)
    assert set(selection.attributes) == causes
    assert "200,000 of the 450,000 rows" in of_kind("sample", selection.cautions)[0]
    assert reducta.rank_attributes(tall).attributes[-1] == "idle"
    trip = {"idle": [0], "heat": [7], "valve": [0], "fan": [3], "seal": [1]}
    assert list(reducta.induce_rules(tall).predict(pl.DataFrame(trip))) == ["trip"]
    evaluation = reducta.evaluate(tall, attributes=sorted(causes), cv=2)
    assert evaluation.beats_baseline
    assert "200,000 of the 450,000 rows" in reducta.report(tall, selection, evaluation=evaluation).html
