"""Tall columns of rounded numbers are sorted by counting."""

import numpy as np
import pytest

from reducta.encoding.rounded import sort_rounded

ROWS = 60_000


@pytest.mark.parametrize("decimals", [0, 1, 3])
def test_counting_agrees_with_sorting(decimals):
    rng = np.random.default_rng(decimals)
    numbers, labels = rng.uniform(-4, 3, ROWS).round(decimals), rng.integers(0, 3, ROWS).astype(np.uint32)
    numbers[rng.random(ROWS) < 0.1] = np.nan
    expected = sorted(pair for pair in zip(numbers.tolist(), labels.tolist(), strict=True) if pair[0] == pair[0])
    assert list(zip(*(part.tolist() for part in sort_rounded(numbers, labels, 3)), strict=True)) == expected


@pytest.mark.parametrize("late", [0.51, 1e300, np.inf, -np.inf])
def test_a_late_number_off_the_grid_is_left_to_the_general_sort(late):
    assert sort_rounded(np.append(np.arange(ROWS) % 9 / 2, late), np.zeros(ROWS + 1, np.uint32), 1) is None


def test_a_column_with_no_number():
    assert sort_rounded(np.full(ROWS, np.nan), np.zeros(ROWS, np.uint32), 1) is None
