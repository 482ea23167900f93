import json
from pathlib import Path

import numpy as np
import pytest

import reducta
from reducta import ReductaError, load_rules

VERSION_1, VERSION_2, NUMBERS_2 = (
    Path(__file__).parents[1] / f"fixtures/rules-{name}.json" for name in ("v1", "v2", "v2-number")
)
"""Never regenerate these files: they stand for those that users have saved."""


def places(node, path=()):
    yield path
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield from places(child, (*path, key))


def changed(path, value, file=VERSION_1):
    parent = holder = {"document": json.loads(file.read_text())}
    *way, last = "document", *path
    for key in way:
        parent = parent[key]
    if value is ...:
        del parent[last]
    else:
        parent[last] = value
    return json.dumps(holder.get("document"))


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (tmp_path / "rules.json").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_rules(tmp_path / "rules.json")

    return write_and_load


NEW = {
    "seal": ["leaking", "dry", "dry", "other", None, "dry"],
    "code": ["7", "007", "7", "7", "7", "7"],
    "bearing_c": [60, 75, None, 60, 60, 90],
    "load": ["[1,2]", "[1,2]", "[1,2]", "[3,9]", "[1,2]", "[1,2]"],
    "checked": ["2024-01-01"] * 4 + ["2023-01-01", "2024-01-01"],
}


def test_version_1_still_opens_and_means_the_same():
    rules = load_rules(VERSION_1)
    assert rules.predict(NEW).tolist() == ["fault", "worn", "worn", "fault", "worn", "good"]
    assert rules.match(NEW).tolist() == [0, 1, 2, 3, 4, -1]
    assert list(map(str, rules)) == [rule["text"] for rule in json.loads(VERSION_1.read_text())["rules"]]


def test_version_1_abstains_and_reads_as_it_did_also_once_saved_again(tmp_path):
    rules = load_rules(VERSION_1)
    assert rules.match(NEW, min_confidence=0.9).tolist() == [0, 1, 2, -1, -1, -1]
    assert rules.predict(NEW | {"seal": ["Leaking"] * 6}).tolist()[0] == "good"
    assert [rules.classes[at] for at in rules.predict_proba(NEW).argmax(axis=1)] == rules.predict(NEW).tolist()
    rules.save(tmp_path / "again.json")
    assert load_rules(tmp_path / "again.json") == rules


NEW_2 = {"seal": ["LEAKING", "dry", "dry", "dry"], "mass": ["1,5", "1.500", "2,5", "-999"]}


def test_version_2_opens_with_its_recipe():
    rules = load_rules(VERSION_2)
    assert rules.predict(NEW_2, abstain=True).tolist() == ["fault", "worn", "good", None]
    assert load_rules(NUMBERS_2).predict(NEW_2).tolist() == [5.25, 90.0, 1.0, 1.0]
    for file in (VERSION_2, NUMBERS_2):
        assert load_rules(file).to_dict() == json.loads(file.read_text())


@pytest.mark.parametrize(("file", "new"), [(VERSION_1, NEW), (VERSION_2, NEW_2), (NUMBERS_2, NEW_2)])
def test_any_damage_gives_rules_that_work_or_a_clear_error(load, file, new):
    refused = 0
    for path in places(json.loads(file.read_text())):
        for value in (..., None, [], "\ud800", "x", -1, 10**400, 1e300, float("nan")):
            try:
                rules = load(changed(path, value, file))
                assert str(rules).encode()
                assert rules.to_sql().encode()
                assert len(rules.explain(new)) == len(new["seal"])
                assert rules.is_numeric or np.isfinite(rules.predict_proba(new)).all()
            except ReductaError:
                refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (changed(["version"], 3), "version 3, and this Reducta reads up to 2"),
        (changed(["rules", 1, "conditions", 0, "below"], 3), "in rule 2, a condition on 'code' cannot have 'below'"),
        (changed(["rules", 0, "confidence"], 2), "in rule 1, a figure is out of range"),
        (VERSION_1.read_text()[:300], "not JSON"),
        ("", "not JSON"),
        (b"\x80\x04\x95", "not JSON"),
        ("[1]", "format"),
        ("[" * 200_000, "nested more than 32"),
        ('{"a":' * 200_000, "nested more than 32"),
    ],
    ids=range(9),
)
def test_malformed_files_are_named_and_explained(load, text, message):
    with pytest.raises(ReductaError, match=rf"rules\.json.*{message}"):
        load(text)


def test_brackets_in_text_are_not_nesting(load):
    assert load(changed(["default"], '\\"' + "[" * 99)).default.endswith("[[")


def test_limits_on_size(load, tmp_path):
    with pytest.raises(ReductaError, match="more than 100,000 rules"):
        load(changed(["rules"], [{}] * 100_001))
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(129 << 20)
    with pytest.raises(ReductaError, match="larger than 128 MiB"):
        load_rules(tmp_path / "huge.json")


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(ReductaError, match="Cannot read"):
        load_rules(tmp_path / "none.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, text):
        path.write_text(text[:20].decode())
        raise OSError(28, "No space left on device")

    (tmp_path / "rules.json").write_text("old")
    rules = reducta.induce_rules(reducta.Table({"a": [0, 1], "d": [0, 1]}))
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(ReductaError, match="No space"):
        rules.save(tmp_path / "rules.json")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_rules_are_never_saved_over_their_table(beside_examples):
    before = Path("examples/pumps.csv").read_bytes()
    with pytest.raises(reducta.ReductaError, match="is an input"):
        reducta.induce_rules(reducta.read("examples/pumps.csv")).save("examples/../examples/pumps.csv")
    assert Path("examples/pumps.csv").read_bytes() == before
