"""Rules read new rows as their table was read, through every door."""

from pathlib import Path

import polars as pl
import pytest

import reducta
from reducta import ReductaError
from tests.rules.cases import PUMPS

FAULTS = Path(__file__).parents[1] / "fixtures/faults"


@pytest.mark.parametrize(
    ("name", "flags", "options", "expected"),
    [
        ("amounts", [], {}, ["low", "high"]),
        ("days", ["--include", "day"], {"include": "day"}, ["early", "late"]),
        ("sentinel", ["--gaps", "-999"], {"gaps": [-999]}, [None]),
    ],
)
def test_what_reading_settled_is_applied(command, tmp_path, name, flags, options, expected):
    train, new, saved = FAULTS / f"{name}-train.csv", FAULTS / f"{name}-new.csv", tmp_path / "rules.json"
    assert command("rules", train, *flags, "-o", saved).status == 0
    assert command("predict", saved, new, "--abstain", "--json").json["predictions"] == expected
    rules = reducta.induce_rules(reducta.read(train, **options))
    assert rules == reducta.load_rules(saved)
    assert rules.predict(new, abstain=True).tolist() == expected


@pytest.mark.parametrize("kind", [reducta.RuleClassifier, reducta.SimilarityClassifier])
@pytest.mark.parametrize(
    ("name", "separator", "expected"), [("amounts", ";", ["low", "high"]), ("days", ",", ["early", "late"])]
)
def test_estimators_keep_the_recipe_of_text_columns(kind, name, separator, expected):
    train, new = (
        pl.read_csv(FAULTS / f"{name}-{part}.csv", separator=separator, infer_schema=False) for part in ("train", "new")
    )
    model = kind(include=train.columns[0]).fit(train[:, :1], train[:, 1])
    assert model.predict(new[:, 1:]).tolist() == model.predict(new[:, 1:].to_pandas()).tolist() == expected


def test_the_user_may_overrule_the_recipe(command, tmp_path):
    command("rules", FAULTS / "days-train.csv", "--include", "day", "-o", tmp_path / "rules.json")
    answer = command("predict", tmp_path / "rules.json", FAULTS / "days-new.csv", "--dates", "dmy", "--json").json
    assert answer["predictions"] == ["late", "early"]


def test_letter_case(command, tmp_path):
    old, new, saved = (tmp_path / name for name in ("old.csv", "new.csv", "rules.json"))
    old.write_text("kind,d\n" + "Pump,A\npump,a\nfan,b\n" * 2)
    new.write_text("kind,d\nPump,A\nFAN,B\n")
    command("rules", old, "--case", "fold", "-o", saved)
    answer = command("predict", saved, new, "--abstain", "--json").json
    assert (answer["predictions"], answer["score"]["accuracy"]) == (["a", "b"], 1)

    command("rules", PUMPS, "-o", saved)
    new.write_text("seal,vibration_mms,bearing_c\ndry,2,65\nLeaking,2,65\n")
    outcome = command("predict", saved, new)
    assert (outcome.status, "line 3" in outcome.err, "letter case" in outcome.err) == (2, True, True)
    assert command("predict", saved, new, "--case", "fold", "--json").json["predictions"] == ["good", "fault"]
    pumps = pl.read_csv(PUMPS)
    for kind in (reducta.RuleClassifier, reducta.SimilarityClassifier):
        with pytest.raises(ReductaError, match="letter case"):
            kind().fit(pumps[:, :-1], pumps["state"]).predict(pumps[:1, :-1].with_columns(seal=pl.lit("Leaking")))


def test_codes_stay_apart_in_rules_and_predictions(command, tmp_path):
    saved, firmware, labels = tmp_path / "rules.json", FAULTS / "firmware.csv", FAULTS / "labels.csv"
    assert "2.10" in command("rules", firmware, "--nominal", "firmware", "-o", saved).out
    assert command("predict", saved, firmware, "--json").json["score"]["accuracy"] == 1
    with pytest.raises(ReductaError, match=r"'2\.1', '2\.10'"):
        reducta.load_rules(saved).predict({"firmware": [2.1]})

    command("rules", labels, "--nominal", "code", "-o", saved)
    for name, read in (
        ("out.parquet", pl.read_parquet),
        ("out.csv", lambda path: pl.read_csv(path, infer_schema=False)),
    ):
        assert "100.0% are right" in command("predict", saved, labels, "-o", tmp_path / name).out
        assert read(tmp_path / name)["prediction"].to_list()[:4] == ["1.1", "1.10", "01", "1"]
