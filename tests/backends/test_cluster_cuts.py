"""Tall numeric columns are cut where they lie, at the very cuts of one process."""

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import Bins, ReductaError
from reducta.backends.cluster.ranked_cuts import cuts_of
from reducta.backends.cluster.runs import RankedColumn, Run
from reducta.backends.cluster.tasks import Cluster
from reducta.backends.cluster.whole_columns import require_room
from reducta.encoding.cuts import Cutter
from tests.backends.test_cluster_files import write_parts

SHAPES = {
    "noise": lambda x, rng: rng.integers(0, 2, len(x)),
    "a step": lambda x, rng: (x > 0.3) ^ (rng.random(len(x)) < 0.1),
    "a slope": lambda x, rng: x + rng.normal(size=len(x)) > 0,
    "a narrow band": lambda x, rng: (abs(x - 0.5) < 0.002) | (rng.random(len(x)) < 0.0005),
    "stripes": lambda x, rng: np.nan_to_num(x * 6, posinf=0, neginf=0).astype(int) % 3,
    "many classes": lambda x, rng: (
        (np.nan_to_num(x * 3, posinf=0, neginf=0).astype(int) + rng.integers(0, 9, len(x))) % 45
    ),
    "one class": lambda x, rng: np.zeros(len(x)),
}
NUMBERS = {
    "fractions": lambda x, rng: x,
    "rounded": lambda x, rng: x.round(1),
    "mostly zero": lambda x, rng: np.where(rng.random(len(x)) < 0.7, 0, x),
    "missing and infinite": lambda x, rng: np.choose(
        rng.integers(0, 30, len(x)).clip(0, 3), [np.nan, np.inf, -np.inf, x]
    ),
    "constant": lambda x, rng: np.full(len(x), 0.5),
}


def ranked(numbers, labels, classes):
    pieces = np.array_split(np.arange(len(numbers)), [len(numbers) // 9, len(numbers) // 2])
    runs = [Run(numbers[own], None if labels is None else labels[own], classes) for own in pieces]
    return RankedColumn(lambda method, **arguments: [method(run, **arguments) for run in runs])


@pytest.mark.parametrize("rows", [5, 300, 60_000])
@pytest.mark.parametrize("kind", NUMBERS)
def test_runs_give_the_cuts_of_the_sorted_column(kind, rows):
    rng = np.random.default_rng(rows)
    numbers = NUMBERS[kind](rng.normal(size=rows), rng)
    for shape in SHAPES.values():
        labels = shape(numbers, rng).astype(np.uint32)
        cutter = Cutter(Bins(), labels, classes := int(labels.max()) + 1)
        wanted, found = (
            cutter.cuts(*cutter.sort(numbers)),
            cuts_of(ranked(numbers, labels, classes), Bins(), rows, True),
        )
        assert (found[0].tolist(), found[1]) == (wanted[0].tolist(), wanted[1])
    for bins in (Bins(), Bins(7), Bins(300), Bins(4, "width")):
        cutter = Cutter(bins, None, 1)
        wanted, found = cutter.cuts(*cutter.sort(numbers)), cuts_of(ranked(numbers, None, 1), bins, rows, False)
        assert (found[0].tolist(), found[1]) == (wanted[0].tolist(), wanted[1])


@pytest.mark.parametrize("shape", ["noise", "a slope"])
def test_few_of_the_numbers_travel(shape):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=2_000_000)
    column = ranked(numbers, SHAPES[shape](numbers, rng).astype(np.uint32), 2)
    cuts_of(column, Bins(), len(numbers), True)
    assert len(column.values) < len(numbers) / 20


def test_a_tall_log(engine, tmp_path):
    rows, rng = 4_300_000, np.random.default_rng(0)
    flow, count = rng.normal(size=rows), rng.integers(0, 5000, rows, np.int16)
    frame = pl.DataFrame(
        {
            "when": pl.int_range(rows, eager=True).cast(pl.Datetime("ms")),
            "row": np.arange(rows, dtype=np.int32),
            "elapsed": np.arange(rows) / 4,
            "flow": np.where(count % 50 == 0, np.nan, flow),
            "count": count,
            "state": pl.Series((flow > 1) * 1 + (count > 4000)).scatter([3, 4_000_000], None),
        }
    )
    pattern = write_parts(tmp_path, frame.iter_slices(1_500_000))
    spread, local = (reducta.read(pattern, engine=one, missing="value") for one in (engine, None))
    assert spread.columns == local.columns
    assert spread.attributes == ("flow", "count")
    assert reducta.find_reduct(spread) == reducta.find_reduct(local)


def test_a_column_that_would_not_fit_a_worker_is_refused(engine):
    cluster = Cluster(engine)
    with pytest.raises(ReductaError, match="'serial', one worker must hold all"):
        require_room(cluster, ["serial"], int(cluster.memory_limit // 8))
