"""When the estimators, rules and validation get a selection, and when an exact reduct."""

import json

import numpy as np
import pytest

import reducta
from reducta.reduction.choice import choose_attributes
from tests.tables import planted

CELLS, LABELS = planted(20_000, 16, noise=0.05)
NOISY = reducta.Table(CELLS, LABELS)


def test_the_default_is_the_selection_with_the_fields_of_a_reduct():
    result = choose_attributes(NOISY)
    assert result.attributes == reducta.select_attributes(NOISY).attributes
    assert (result.loss, result.full_loss) == (reducta.loss(NOISY, result.attributes), reducta.loss(NOISY))
    assert [step.attribute for step in result.steps] == json.loads(json.dumps(result.to_dict()))["attributes"]


@pytest.mark.parametrize("named", [{"measure": "positive"}, {"rank": "entropy"}, {"search": "forward"}, {"epsilon": 0}])
def test_naming_a_part_of_the_exact_search_gives_it(named):
    assert choose_attributes(NOISY, **named) == reducta.find_reduct(NOISY, **named)
    with pytest.raises(reducta.ReductaError, match="neither k nor together"):
        choose_attributes(NOISY, k=2, **named)


def test_so_do_no_screen_no_decision_and_few_rows():
    assert choose_attributes(NOISY, screen=False) == reducta.find_reduct(NOISY)
    for table in (reducta.Table(CELLS[:100], None), reducta.Table(CELLS[:24], LABELS[:24])):
        assert choose_attributes(table) == reducta.find_reduct(table)


def test_a_group_is_no_attribute_of_an_exact_reduct():
    assert "x0" not in choose_attributes(NOISY, screen=False, group="x0").attributes


def test_a_number_has_the_errors_of_the_vote_for_losses():
    numbers = np.random.default_rng(0).normal(size=(500, 4))
    result = choose_attributes(reducta.Table(numbers, numbers[:, 2] ** 2))
    assert (result.attributes, result.measure, result.empty_loss) == (("x2",), "held-out squared error", 1)
    assert result.loss < result.full_loss < 1
