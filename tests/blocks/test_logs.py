"""From a sensor log to a reduct: the simulated plant, and public logs."""

import numpy as np
import polars as pl
import pytest

import reducta
from reducta.blocks import BlockOptions, cut_blocks
from reducta.datasets import simulated_plant

pytestmark = pytest.mark.filterwarnings("ignore:Left out")


def test_the_plant_is_seeded_and_its_sensors_are_correlated():
    log, causes = simulated_plant(5000, 23, seed=4)
    assert log.shape == (5000, 25)
    assert log.equals(simulated_plant(5000, 23, seed=4).log)
    assert not log.equals(simulated_plant(5000, 23, seed=5).log)
    assert all(0.98 < np.corrcoef(log[cause], log[copy])[0, 1] < 1 for cause, copy in causes.items())


@pytest.mark.parametrize("seed", range(3))
def test_the_reduct_finds_the_causes_or_their_near_copies(seed):
    log, causes = simulated_plant(20_000, 60, seed)
    table = reducta.Table(reducta.to_blocks(log, "state", time="time", every="10m"), "state")
    cause_of = {sensor: cause for cause, copy in causes.items() for sensor in (cause, copy)}
    assert sorted(cause_of.get(name, name) for name in reducta.find_reduct(table, epsilon="auto").attributes) == sorted(
        causes
    )
    assert {cause_of.get(name) for name in reducta.find_reduct(table).attributes} >= set(causes)


def conflicting_pairs(frame, names, decision):
    """Under Overlap(0.2), from the definition."""
    labels = frame[decision].to_numpy()
    first, second = np.nonzero(labels[:, None] != labels)
    for name in names:
        low, high = frame[f"{name}_min"].to_numpy(), frame[f"{name}_max"].to_numpy()
        shared = np.minimum(high[first], high[second]) - np.maximum(low[first], low[second])
        span = np.maximum(high[first], high[second]) - np.minimum(low[first], low[second])
        similar = (span == 0) | (shared > (0.2 + 1e-9) * span)
        first, second = first[similar], second[similar]
    return len(first)


@pytest.mark.parametrize(
    ("name", "options", "sensors", "gaps"),
    [
        ("occupancy", {"time": "date", "every": "10m"}, 5, 2),
        ("skab-valve1", {"time": "datetime", "every": "30s"}, 8, 3),
        ("tennessee-eastman", {"time": "minute", "rows": 10}, 52, 0),
    ],
)
def test_public_logs(shared, name, options, sensors, gaps):
    path = shared / f"data/timeseries/{name}.csv.gz"
    blocks, log = cut_blocks(path, -1, BlockOptions(**options)), pl.read_csv(path, infer_schema_length=None)
    assert (blocks.log_rows, len(blocks.attributes), blocks.gaps) == (len(log), sensors, gaps)
    for block, index in zip(blocks.frame[::17].to_dicts(), blocks.index[::17].to_dicts(), strict=True):
        rows = log.slice(index["first_row"], index["rows"])
        assert set(rows[blocks.decision]) == {block[blocks.decision]}
        assert all((rows[x].min(), rows[x].max()) == (block[f"{x}_min"], block[f"{x}_max"]) for x in blocks.attributes)

    table = reducta.Table(blocks.frame)
    assert table.attributes == blocks.attributes
    reduct = reducta.find_reduct(table).attributes
    least = conflicting_pairs(blocks.frame, table.attributes, blocks.decision)
    assert conflicting_pairs(blocks.frame, reduct, blocks.decision) == least
    assert all(conflicting_pairs(blocks.frame, set(reduct) - {one}, blocks.decision) > least for one in reduct)


def test_a_clock_of_twelve_hours():
    log = {"day": ["2024-01-31"] * 3, "at": ["12:10 AM", "11:55 AM", "1:05 PM"], "x": [1, 2, 3], "d": list("aab")}
    assert [time.hour for time in reducta.to_blocks(log, rows=1)["at"]] == [0, 11, 13]
