"""Who holds which parts of the rows, and who compares which."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, combinations_with_replacement

import pytest

from reducta.backends.cluster.placement import (
    cyclic_placement,
    difference_cover,
    place,
    yu_levels,
    yu_placement,
    yu_share,
)


def loads(placement):
    """Pairs of rows, in units of half a pair of parts."""
    return [sum(1 if first == second else 2 for first, second in pairs) for pairs in placement.pairs]


def assert_each_pair_once(placement, workers):
    assert len(placement.held) == len(placement.pairs) == workers
    done = Counter(pair for pairs in placement.pairs for pair in pairs)
    assert done == Counter(combinations_with_replacement(range(placement.parts), 2))
    for held, pairs in zip(placement.held, placement.pairs, strict=True):
        assert {part for pair in pairs for part in pair} <= set(held)
    assert len({len(set(held)) for held in placement.held}) == 1


@pytest.mark.parametrize("workers", range(1, 65))
def test_each_pair_once_with_even_loads_and_least_storage(workers):
    placement = place(workers)
    assert_each_pair_once(placement, workers)
    assert len(set(loads(placement))) == 1
    assert placement.share == min(cyclic_placement(workers).share, 1, *map(yu_share, range(3, workers + 1)))


@pytest.mark.parametrize("workers", [*range(3, 20), 25, 27, 36, 49, 64])
def test_yus_rule_and_its_recursion(workers):
    k, levels = yu_levels(workers)
    placement = yu_placement(k, levels)
    assert_each_pair_once(placement, workers)
    assert placement.share == yu_share(workers) == Fraction(k + 1, 2 * k) ** levels
    assert max(loads(placement)) <= (1 if k <= 4 else 1.5) * sum(loads(placement)) / workers


def test_the_first_two_workers_hold_a_half_of_each_others_part():
    assert yu_placement(4).held == [[0, 1, 2, 4, 6], [1, 2, 3, 5, 7], [0, 3, 4, 5, 6], [0, 3, 4, 6, 7]]


def test_the_storage_table():
    workers = [3, 4, 7, 8, 9, 13, 16, 27, 31]
    yu = [0.667, 0.625, 0.571, 0.562, 0.444, 0.444, 0.391, 0.296, 0.296]
    cyclic = [0.667, 0.750, 0.429, 0.500, 0.444, 0.308, 0.312, 0.222, 0.194]
    assert [round(float(min(map(yu_share, range(3, count + 1)))), 3) for count in workers] == yu
    assert [round(float(cyclic_placement(count).share), 3) for count in workers] == cyclic


@pytest.mark.parametrize("modulus", range(2, 29))
def test_no_cover_is_smaller(modulus):
    for others in combinations(range(1, modulus), len(difference_cover(modulus)) - 2):
        assert len({(a - b) % modulus for a in (0, *others) for b in (0, *others)}) < modulus


@pytest.mark.parametrize("workers", [65, 100, 101, 256])
def test_more_workers_than_the_search_covers(workers):
    placement = place(workers)
    assert_each_pair_once(placement, workers)
    assert len(set(loads(placement))) == 1
    assert placement.share < 1.4 / workers**0.5
