"""Numbers, several columns and weights as the decision; tables of some rows; times and groups."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import reducta
from reducta import ReductaError, Table
from reducta.table.timing import RowContext

ROWS = 40
FRAME = pl.DataFrame(
    {
        "seal": ["dry", "wet"] * (ROWS // 2),
        "shift": ["day", "day", "night", None] * (ROWS // 4),
        "hours": [1.0, 2.0, 0.5, 4.0] * (ROWS // 4),
        "price": np.linspace(0.25, 39.25, ROWS) ** 2,
    }
)


def test_a_continuous_decision_is_a_number_unless_the_task_says_otherwise():
    table = Table(FRAME)
    assert (table.task, table.encoded.labels, table.decision.describe()) == ("number", None, "a number")
    assert table.targets.tolist() == FRAME["price"].to_list()
    assert len(Table(FRAME, task="classes").decision.values) == ROWS
    assert Table(FRAME, "hours").task == "classes"
    assert Table(FRAME, "hours", task="number").targets[:2].tolist() == [1, 2]


def test_rows_without_a_number_are_left_out():
    table = Table(FRAME.with_columns(price=FRAME["price"].scatter([3], None)))
    assert len(table) == len(table.targets) == ROWS - 1
    assert table.positions(np.array([3])).tolist() == [4]
    assert [notice.kind for notice in table.notices] == ["rows left out"]


def test_a_number_can_be_cut_into_classes():
    table = Table(FRAME, decision_bins=4)
    assert np.bincount(table.encoded.labels).tolist() == [10] * 4
    assert table.decision.values[0].startswith("(-inf, ")
    assert reducta.find_reduct(table).rows == ROWS


def test_several_columns_give_the_class_together():
    table = Table(FRAME, ["seal", "shift"])
    assert table.decision.values == ("dry | day", "dry | night", "wet | day")
    assert (len(table), table.attributes) == (30, ("hours", "price"))
    assert table.select(["hours"]).columns == ["seal", "shift", "hours"]


def test_a_pandas_label_goes_before_a_position():
    frame = pd.DataFrame(np.arange(24).reshape(6, 4) % 3, columns=[1, 2, 3, 4])
    assert Table(frame, decision=1).decision.name == "1"
    assert Table(frame, decision=0).decision.name == "1"
    assert Table(frame).decision.name == "4"


def test_weights_come_from_a_column_an_array_or_the_class_sizes():
    by_name = Table(FRAME, "shift", weights="hours")
    assert "hours" not in by_name.attributes
    assert by_name.weights.tolist() == [1, 2, 0.5] * 10
    assert Table(FRAME, "shift", weights=FRAME["hours"].to_numpy()).weights.tolist() == by_name.weights.tolist()
    assert Table(FRAME, "shift", weights="balanced").weights[:3].tolist() == [0.75, 0.75, 1.5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Table(FRAME.with_columns(tag=pl.format("P-{}", pl.int_range(ROWS)))), "looks like a name"),
        (lambda: Table(FRAME, "seal", task="number"), "must hold numbers"),
        (lambda: Table(FRAME, ["seal", "price"]), "needs classes"),
        (lambda: Table(FRAME, weights="balanced"), "is a number"),
        (lambda: Table(FRAME, weights=[-1] * ROWS), "row 0 is -1"),
        (lambda: Table(FRAME, weights=[1, 2]), "each of the 40 rows"),
        (lambda: Table(FRAME, weights="hour"), "Did you mean 'hours'"),
        (lambda: reducta.find_reduct(Table(FRAME, "seal", weights="hours")), "select_attributes"),
        (lambda: reducta.approximate(Table(FRAME)), "decision_bins"),
    ],
)
def test_bad_decisions_and_weights_name_the_way_out(call, message):
    with pytest.raises(ReductaError, match=message):
        call()


def test_a_table_of_some_rows_keeps_roles_and_weights_and_drops_absent_classes():
    table = Table(FRAME, "shift", weights="hours")
    part = pickle.loads(pickle.dumps(table.take(np.array([2, 3, 6]), ignore="seal")))
    assert (part.attributes, part.decision.values, part.weights.tolist()) == (("price",), ("night",), [0.5, 0.5])
    assert part.source.place(2) == "row 6"


def test_times_and_groups_become_ranks():
    context = RowContext.of(Table(FRAME, "shift"), time=-FRAME["price"].to_numpy(), group="seal")
    assert context.times.tolist() == list(range(ROWS, 0, -1))
    assert (context.groups[:3].tolist(), context.columns) == ([1, 2, 1], ("seal",))


@pytest.mark.parametrize(("file", "name"), [("titanic", "Ticket"), ("ames", "PID")])
def test_tickets_and_parcel_numbers_are_identifiers(shared, file, name):
    table = reducta.read(shared / f"data/prediction/{file}.csv.gz")
    assert next(column.kind for column in table.columns if column.name == name) == "identifier"
