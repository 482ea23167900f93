"""What `reduce` and `inspect` say about a similarity that is too loose or too tight."""

import numpy as np
import pytest

import reducta


def about_the_relation(result):
    return [caution for caution in result.cautions if caution.kind in ("hub", "all alike", "all alone")]


def test_the_voter_with_no_votes_is_named(command, shared):
    path = shared / "data/incomplete/voting.csv"
    line = 1 + next(at for at, text in enumerate(path.read_text().splitlines()) if text.count("?") == 16)
    for name, key in (("reduce", "cautions"), ("inspect", "notices")):
        (said,) = [caution for caution in command(name, path, "--json").json[key] if "nearly every row" in caution]
        assert f"line {line}" in said
        assert said in command(name, path).out + command(name, path).err


def test_rows_are_named_by_their_place_in_the_users_table():
    cells = np.random.default_rng(0).integers(0, 3, (300, 9)).astype(float)
    cells[[40, 200], :-1] = cells[:10, -1] = np.nan
    (said,) = about_the_relation(reducta.find_reduct(reducta.Table(cells)))
    assert "nearly every row: row 40, row 200." in said
    assert about_the_relation(reducta.find_reduct(reducta.Table(cells, missing="value"))) == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--overlap", 0.99], "Overlap(0.99) leaves every row alone"),
        (["--dominance", 0], "Dominance(0) leaves every row alone"),
        (["--dominance", 3], "Under Dominance(3), all or nearly all rows are alike"),
        (["--overlap", 0.5], None),
    ],
)
def test_thresholds_of_intervals(command, papers, flags, words):
    for name, key in (("reduce", "cautions"), ("inspect", "notices")):
        said = command(name, papers / "xu-intervals.csv", *flags, "--json").json[key]
        assert [caution[: len(words or "")] for caution in said] == ([words] if words else [])


@pytest.mark.parametrize(("radius", "words"), [(0.01, "raise the radius"), (1, None), (20, "lower the radius")])
def test_radii(radius, words):
    cells = np.random.default_rng(0).normal(size=(400, 8))
    table = reducta.Table(cells, cells[:, 0] > 0, numeric=reducta.Radius(radius))
    said = about_the_relation(reducta.find_reduct(table))
    assert [words in caution for caution in said] == ([True] if words else [])


def test_inspect_says_how_many_neighbours_rows_have(command, papers):
    assert "every row is alone" in command("inspect", papers / "xu-intervals.csv", "--overlap", 0.99).out
    assert "similar to 9 others" in command("inspect", papers / "xu-intervals.csv", "--dominance", 3).out
