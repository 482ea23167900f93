import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import reducta

PUMPS = Path(__file__).parents[1] / "examples/pumps.csv"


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
