import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import reducta

PUMPS = Path(__file__).parents[2] / "examples/pumps.csv"


@pytest.fixture
def saved(command, tmp_path):
    assert "5 rules with 11 conditions" in command("rules", PUMPS, "-o", tmp_path / "rules.json").out
    return tmp_path / "rules.json"


def test_rules_as_json_and_as_sql(command, saved):
    assert command("rules", PUMPS, "--json").json == json.loads(saved.read_text())
    assert command("rules", PUMPS, "--sql", "pumps").out == reducta.load_rules(saved).to_sql("pumps") + ";\n"
    assert command("rules", PUMPS, "--attributes", "seal", "--json").json["attributes"] == ["seal"]
    assert command("rules", PUMPS, "--epsilon", "2", "--json").json["rules"][0]["text"] == "always state = good"


def test_predictions_are_written_beside_the_rows_as_they_were(command, saved, tmp_path):
    (tmp_path / "new.csv").write_text("rule,bearing_c,seal,vibration_mms\n007,90.00,dry,1\n008,?,rusty,1\n")
    arguments = "predict", saved, tmp_path / "new.csv"
    assert command(*arguments, "--abstain", "-o", tmp_path / "out.csv").status == 0
    written = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    assert written["rule", "bearing_c", "prediction", "rule_"].rows() == [
        ("007", "90.00", "worn", "4"),
        ("008", "?", None, None),
    ]
    assert "then state = worn" in command(*arguments, "--explain").out
    assert command(*arguments, "--abstain", "--json").json["predictions"] == ["worn", None]


def test_the_training_file_is_predicted(command, saved):
    assert command("predict", saved, PUMPS, "--json").json["predictions"] == pl.read_csv(PUMPS)["state"].to_list()


def test_codes_in_a_file_keep_their_spelling(command, tmp_path):
    (tmp_path / "old.csv").write_text("part,d\n" + "007,p\n7,q\nx,r\n" * 2)
    (tmp_path / "new.csv").write_text("part,other\n7,1\n007,1\n")
    command("rules", tmp_path / "old.csv", "-o", tmp_path / "rules.json")
    assert command("predict", tmp_path / "rules.json", tmp_path / "new.csv", "--json").json["predictions"] == ["q", "p"]


def test_mistakes_lose_nothing(command, saved, papers, tmp_path):
    pumps, before = shutil.copy(PUMPS, tmp_path), saved.read_text()
    for arguments in (
        ("rules", pumps, "-o", pumps),
        ("rules", pumps, "--no-decision", "-o", saved),
        ("rules", pumps, "--attributes", "seal", "--epsilon", "1"),
        ("predict", saved, pumps, "-o", saved),
        ("predict", pumps, saved),
        ("predict", saved, papers / "cars.csv"),
    ):
        outcome = command(*arguments)
        assert (outcome.status, outcome.out) == (2, "")
    assert (saved.read_text(), Path(pumps).read_text()) == (before, PUMPS.read_text())


@pytest.fixture
def logs(tmp_path):
    """Two machines, which fail while the reading swings; `mode` is a category written as a number."""
    rows = pl.DataFrame({"at": range(1200)}).select(
        t=pl.datetime(2024, 1, 1) + pl.duration(minutes=pl.col("at") % 600),
        unit=pl.col("at") // 600,
        x=(pl.col("at") % 2 * (pl.col("at") // 10 % 3 == 0) * 5.0),
        mode=pl.col("at") // 10 % 2,
    )
    rows = rows.with_columns(
        state=(pl.col("x").max().over("unit", pl.col("t").dt.truncate("10m")) > 0) & (pl.col("mode") == 1)
    )
    rows.write_csv(tmp_path / "log.csv")
    rows.drop("state").write_csv(tmp_path / "new.csv")
    return tmp_path / "log.csv", tmp_path / "new.csv", rows["state"][::10].to_list()


def test_a_new_log_is_cut_as_the_one_that_the_rules_came_from(command, logs, tmp_path):
    log, new, states = logs
    saved, out = tmp_path / "rules.json", tmp_path / "out.csv"
    assert command("rules", log, "--every", "10m", "--group", "unit", "--nominal", "mode", "-o", saved).status == 0
    assert reducta.load_rules(saved).blocks == {"every": "10m", "group": ["unit"]}
    answer = command("predict", saved, new, "--json").json
    assert (answer["predictions"], answer["first_rows"]) == (states, list(range(0, 1200, 10)))
    assert "for 120 blocks" in command("predict", saved, log, "-o", out).out
    assert pl.read_csv(out).select("unit", "block_rows", "state", "prediction").row(3) == (0, 10, True, True)
    assert command("predict", saved, out, "--json").json["predictions"] == states
    assert "from line 7" in command("predict", saved, new, "--rows", 5).out


def test_what_cannot_be_cut_is_refused(command, saved, logs, tmp_path):
    assert "cannot be cut" in command("predict", saved, PUMPS, "--rows", 10).err
    assert command("rules", logs[0], "--rows", 10, "--group", "unit", "--nominal", "mode", "-o", saved).status == 0
    pl.read_csv(logs[1]).drop("x").write_csv(tmp_path / "less.csv")
    assert "lack 'x'" in command("predict", saved, tmp_path / "less.csv").err


def test_rules_from_ready_blocks_ask_how_to_cut_a_log(command, logs, tmp_path):
    log, new, states = logs
    blocks = reducta.to_blocks(log, every="10m", group="unit")
    reducta.induce_rules(reducta.Table(blocks)).save(tmp_path / "rules.json")
    assert "look like a log" in command("predict", tmp_path / "rules.json", new).err
    cut = command("predict", tmp_path / "rules.json", new, "--every", "10m", "--group", "unit", "--json")
    assert cut.json["predictions"] == states


def test_predictions_are_scored_where_the_rows_hold_the_decision(command, saved, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("seal,vibration_mms,bearing_c,state\ndry,1,60,good\ndry,1,60,good\ndry,1,60,worn\ndry,1,60,?\n")
    recall = {"good": 1, "worn": 0}
    expected = {"rows": 3, "accuracy": 2 / 3, "balanced_accuracy": 0.5, "recall": recall}
    assert command("predict", saved, new, "--json").json["score"] == expected
    assert "66.7% are right. The rules found 0.0% of worn, 100.0% of good." in command("predict", saved, new).out
    for cells in ("", "17"):
        new.write_text(f"seal,vibration_mms,bearing_c,state\ndry,1,60,{cells}\n")
        assert command("predict", saved, new, "--json").json["score"] is None


def test_a_numeric_decision(command, tmp_path):
    old, saved = tmp_path / "old.csv", tmp_path / "rules.json"
    pl.DataFrame({"size": np.arange(200) % 50 / 2, "price": np.arange(200) % 50 * 1.5}).write_csv(old)
    assert "4 rules" in command("rules", old, "--max-rules", 4, "-o", saved).out
    assert command("predict", saved, old, "--json").json["score"]["r2"] == pytest.approx(15 / 16, abs=0.01)
    assert "mean absolute error is 4.6" in command("predict", saved, old).out


def test_the_dialect_is_for_sql(command):
    assert "`pumps`.`seal`" in command("rules", PUMPS, "--sql", "pumps", "--dialect", "mysql").out
    assert "Give --sql" in command("rules", PUMPS, "--dialect", "mysql").err


def test_time_and_groups_alone_cut_no_blocks(command, logs):
    rules = command("rules", logs[0], "--group", "unit", "--time", "t", "--json").json
    assert ("blocks" in rules, sorted(rules["attributes"])) == (False, ["mode", "x"])


def test_rows_that_only_workers_hold(engine):
    assert reducta.induce_rules(reducta.read(PUMPS, engine=engine)) == reducta.induce_rules(reducta.read(PUMPS))
