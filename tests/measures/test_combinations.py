"""One table of valid combinations: the functions obey it, and the manual shows it."""

from pathlib import Path

import pytest

import reducta
from reducta.measures import MEASURES
from reducta.measures.combinations import SETTINGS, refusal

EVERY_MEASURE = [*MEASURES.values(), reducta.Precision(0.9)]
CELLS = {"a": [0.1, 0.9, 0.2, 1.1], "b": [1, 1, None, 2], "d": ["x", "y", "x", "y"]}


@pytest.mark.parametrize("measure", EVERY_MEASURE, ids=str)
@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_just_the_valid_combinations_run(measure, setting):
    table = reducta.Table(
        CELLS,
        "d" if setting.decided else None,
        missing="value" if setting.equivalence else "tolerate",
        numeric=reducta.Fuzzy() if setting.graded else reducta.Bins(),
    )
    search = reducta.shortest_reduct if setting.all_reducts else reducta.find_reduct
    if reason := refusal(measure, setting):
        with pytest.raises(reducta.ReductaError) as refused:
            search(table, measure, epsilon=0.1 * setting.approximate)
        assert str(refused.value).endswith(reason)
    else:
        found = search(table, measure, epsilon=0.1 * setting.approximate).attributes
        assert reducta.check_reduct(table, found, measure, 0.1 * setting.approximate)


def test_the_manual_shows_the_table():
    rows = [["valid with", *SETTINGS], ["---"] * (len(SETTINGS) + 1)]
    rows += [
        [f"`{one}`", *("no" if refusal(one, where) else "yes" for where in SETTINGS.values())] for one in EVERY_MEASURE
    ]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    assert table in (Path(__file__).parents[2] / "docs/relations.md").read_text("utf-8"), table
