import json
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import KFold, LeaveOneGroupOut, TimeSeriesSplit, cross_val_predict

import reducta
from reducta import ReductaError, Table, evaluate
from reducta.validation.folds import Folding
from reducta.validation.subject import Subject

PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"


def kinds(result):
    return [caution.kind for caution in result.cautions]


def noisy(rows=120):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 4))
    labels = np.array(["low", "mid", "high"])[np.digitize(x[:, 0] + x[:, 1] + rng.normal(0, 0.5, rows), [-1, 1])]
    return pl.from_numpy(x, schema=list("abce")).with_columns(d=pl.Series(labels))


def log():
    rng = np.random.default_rng(0)
    step = np.tile(np.arange(120), 4)
    state = step // 20 % 2
    return pl.DataFrame(
        {
            "t": [datetime(2024, 1, 1) + timedelta(minutes=int(minute)) for minute in step],
            "unit": np.repeat(list("pqrs"), 120),
            "heat": 5 * state + rng.random(480),
            "hum": rng.random(480),
            "state": state,
        }
    )


@pytest.mark.parametrize(
    ("kind", "options"),
    [(reducta.RuleClassifier, {}), (reducta.SimilarityClassifier, {"numeric": reducta.Radius(0.5)})],
)
def test_the_scores_are_those_of_scikit_learns_own_cross_validation(kind, options):
    frame, cv = noisy(), KFold(4, shuffle=True, random_state=0)
    x, y = frame.drop("d"), frame["d"].to_numpy()
    result, options = evaluate(Table(frame, **options), cv, screen=False), options | {"screen": False}
    for scores, attributes in ((result.reduct, None), (result.all_columns, "all")):
        predicted = cross_val_predict(kind(attributes=attributes, **options), x, y, cv=cv)
        assert scores.accuracy == np.mean(predicted == y)
        assert scores.balanced_accuracy == pytest.approx(balanced_accuracy_score(y, predicted))
        assert list(scores.recall.values()) == pytest.approx(recall_score(y, predicted, average=None))
    assert result.majority.recall == {"high": 0, "low": 0, "mid": 1}
    picks = Counter(name for rows, _ in cv.split(y) for name in kind(**options).fit(x[rows], y[rows]).attributes_)
    assert result.chosen == {name: count / 4 for name, count in picks.items()}


def test_pure_noise_is_not_predicted():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(150, 800)), np.arange(150) % 2
    table = Table(x, y)
    assert np.mean(reducta.induce_rules(table, prune=False).predict(x) == y) > 0.8
    for result in (evaluate(table, 5), evaluate(table, 5, screen=False)):
        assert result.reduct.accuracy < 0.6
        assert not result.beats_baseline


def test_the_result_depends_on_the_seed_but_not_on_row_order():
    result = evaluate(Table(noisy()), 4)
    assert evaluate(Table(noisy().reverse()), 4) == result
    assert evaluate(Table(noisy()), 4, seed=1) != result
    assert json.loads(json.dumps(result.to_dict()))["folds"] == 4


def test_shuffled_folds_hold_out_each_row_once_and_share_the_classes():
    subject = Subject(Table(noisy()))
    folds = Folding(5).folds(subject)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(120))
    assert np.ptp([np.bincount(subject.truth[test]) for _, test in folds], axis=0).max() <= 1


@pytest.mark.parametrize("cv", [4, TimeSeriesSplit(4)])
def test_time_folds_learn_only_from_the_past(cv):
    frame = log().sample(fraction=1, shuffle=True, seed=0)
    folds = Folding(cv).folds(Subject.of(Table(frame), "t", None))
    assert len(folds) == 4
    assert all(frame["t"][train].max() < frame["t"][test].min() for train, test in folds)


@pytest.mark.parametrize("cv", [10, LeaveOneGroupOut()])
@pytest.mark.parametrize("group", ["unit", log()["unit"].to_numpy()])
def test_group_folds_hold_out_whole_groups(cv, group):
    folds = Folding(cv).folds(Subject.of(Table(log()), None, group))
    assert sorted("".join(log()["unit"][test].unique()) for _, test in folds) == list("pqrs")
    assert all(len(train) == 360 for train, _ in folds)


def test_the_group_is_never_an_attribute():
    frame = log().with_columns(state=pl.col("unit") > "q")
    assert evaluate(Table(frame), 3).chosen["unit"] == 1
    assert "unit" not in evaluate(Table(frame), 3, group="unit", split="shuffled").chosen


def test_a_log_is_shuffled_only_on_request():
    table = Table(log())
    assert evaluate(table, 2) == evaluate(table, 2, time="t")
    assert "shuffled log" not in kinds(evaluate(table, 2))
    assert "shuffled log" in kinds(evaluate(table, 2, split="shuffled"))


@pytest.mark.parametrize(("name", "split"), [("timestamp", "time"), ("candidate_id", "shuffled")])
def test_seconds_are_times_and_serial_numbers_are_not(name, split):
    frame = pl.DataFrame({name: 1_700_000_000 + np.arange(60) ** 2, "a": [0, 1] * 30, "d": ["x", "y"] * 30})
    result = evaluate(Table(frame), 2)
    assert (result.split, result.cautions) == (split, ())


def test_rows_without_a_decision_and_rare_classes():
    frame = pl.DataFrame({"a": [0, 0, 0, 1, 1, 1, 2, 1], "d": ["x", None, "x", "y", "y", "y", "rare", None]})
    result = evaluate(Table(frame))
    assert (result.folds, result.reduct.recall) == (6, {"rare": 0, "x": 1, "y": 1})
    assert "'rare'" in result.cautions[0]
    assert evaluate(Table(frame), iter([([0, 1, 3], [2, 4, 7])])).reduct.recall == {"x": 1, "y": 1}


def test_a_sweep_is_its_points(papers):
    path = papers / "xu-intervals.csv"
    sweep = evaluate(reducta.read(path), 3, sweep={"overlap": np.array([0.2, 0.7]), "search": ["forward", "backward"]})
    assert sweep.to_frame()["overlap"].to_list() == [0.2, 0.2, 0.7, 0.7]
    for settings, result in sweep:
        table = reducta.read(path, intervals=reducta.Overlap(settings["overlap"]))
        assert result.scores == evaluate(table, 3, search=settings["search"]).scores


def test_a_larger_epsilon_keeps_fewer_attributes():
    sweep = evaluate(reducta.read(PUMPS), 3, sweep={"epsilon": [0, 0.5, 2, "auto"]})
    assert [result.mean_size for _, result in sweep] == [3, 2, 0, 3]
    assert sweep.points[2][1].reduct == sweep.points[2][1].majority


def test_a_sweep_of_block_lengths(command, tmp_path):
    sweep = evaluate(Table(log()), time="t", group="unit", sweep={"every": ["5m", "10m"]})
    assert [(one.rows, one.split, one.chosen, one.reduct.accuracy) for _, one in sweep] == [
        (rows, "group", {"heat": 1}, 1) for rows in (96, 48)
    ]
    assert evaluate(Table(log()), time="t", group="unit", blocks={"rows": 5}).scores == sweep.points[0][1].scores
    log().write_csv(tmp_path / "log.csv")
    arguments = "evaluate", tmp_path / "log.csv", "--time", "t", "--group", "unit"
    points = command(*arguments, "--sweep", "every=5m,10m", "--json").json["sweep"]
    assert [point["reduct"] for point in points] == [one.reduct.to_dict() for _, one in sweep]
    assert "10m" in command(*arguments, "--sweep", "every=5m,10m").out
    assert command(*arguments, "--rows", "5", "--split", "time", "--json").json["rows"] == 96
    assert command(*arguments, "--json").json["rows"] == 480


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cv": 1}, "cv must be a whole number"),
        ({"cv": "ten"}, "cv must be a whole number"),
        ({"cv": KFold(999)}, "cv cannot split"),
        ({"cv": [([0, 1], [1, 2])]}, "hold out other rows"),
        ({"cv": KFold(), "split": "time"}, "not both"),
        ({"split": "group"}, "need the groups"),
        ({"group": "d"}, "is the decision"),
        ({"group": np.zeros(120)}, "at least two groups"),
        ({"group": np.zeros(3)}, "one value for each"),
        ({"time": "when"}, "no column 'when'"),
        ({"classifier": "forest"}, "classifier must be"),
        ({"classifier": KFold()}, "classifier must be"),
        ({"attributes": ["a"], "k": 2}, "attributes or k, not both"),
        ({"attributes": ["z"]}, "no attribute 'z'"),
        ({"sweep": {"epsilom": [0]}}, "Did you mean 'epsilon'"),
        ({"sweep": {"epsilon": 0.1}}, "list of values"),
        ({"sweep": {"overlap": [0.1]}}, "no interval attribute"),
        ({"sweep": {"rows": [2], "every": ["1m"]}}, "not both"),
        ({"blocks": {"length": 3}}, "no option of blocks"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(ReductaError, match=message):
        evaluate(Table(noisy()), **arguments)


def test_blocks_in_which_the_state_changes_are_scored_unless_dropped(command, tmp_path):
    log().write_csv(tmp_path / "log.csv")
    whole, dropped = (evaluate(Table(log()), group="unit", blocks={"rows": 8} | one) for one in ({}, {"mixed": "drop"}))
    assert (whole.rows, dropped.rows) == (60, 48)
    assert ("mixed blocks" in kinds(whole), "mixed blocks" in kinds(dropped)) == (False, True)
    arguments = "evaluate", tmp_path / "log.csv", "--group", "unit", "--rows", 8, "--json"
    assert command(*arguments).json == whole.to_dict()
    assert command(*arguments, "--mixed", "drop").json == dropped.to_dict()


@pytest.mark.parametrize(
    ("arguments", "method"),
    [
        ({}, "selection"),
        ({"k": 1}, "selection"),
        ({"screen": False}, "reduct"),
        ({"measure": "entropy"}, "reduct"),
        ({"epsilon": 0}, "reduct"),
        ({"search": "forward"}, "reduct"),
        ({"attributes": ["c"]}, "given"),
        ({"sweep": {"bins": [3]}}, "reduct"),
        ({"sweep": {"k": [1]}}, "selection"),
    ],
)
def test_how_the_folds_choose(arguments, method):
    result = evaluate(Table(noisy()), 2, **arguments)
    assert (result.points[0][1] if "sweep" in arguments else result).method == method


def test_each_fold_selects_by_its_own_times():
    frame = log().sample(fraction=1, shuffle=True, seed=0)
    folds = Folding(3).folds(Subject.of(Table(frame)))
    expected = [reducta.select_attributes(Table(frame[train].drop("unit"))).attributes for train, _ in folds]
    assert list(evaluate(Table(frame, ignore="unit"), 3).reducts) == expected


def test_the_command_gives_what_python_does(command):
    assert command("evaluate", PUMPS, "--cv", 3, "--json").json == evaluate(reducta.read(PUMPS), 3).to_dict()
    text = command("evaluate", PUMPS, "--cv", 3).out
    assert text.startswith("The chosen attributes beat the trivial guess")
    assert "recall of worn" in text
    for flags, options in (
        (["-k", 2], {"k": 2}),
        (["--no-screen"], {"screen": False}),
        (["--attributes", "seal,site"], {"attributes": ["seal", "site"]}),
    ):
        expected = evaluate(reducta.read(PUMPS), 2, **options).to_dict()
        assert command("evaluate", PUMPS, "--cv", 2, "--json", *flags).json == expected
    assert command("evaluate", PUMPS, "--sweep", "epsilon").status == 2
    assert command("evaluate", PUMPS, "--no-decision").status == 2


def test_the_report_holds_the_validation_and_leaves_the_group_out(command, tmp_path):
    log().with_columns(state=pl.col("unit") > "q").write_csv(tmp_path / "log.csv")
    arguments = "evaluate", tmp_path / "log.csv", "--group", "unit", "--report", tmp_path / "page.html"
    assert command(*arguments, "--sweep", "epsilon=0,1").status == 2
    assert command(*arguments).status == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert 'id="validation"' in page
    assert "<li>unit" not in page
