"""Published answers, and tables too tall or too wide for exhaustive search."""

import signal
import tracemalloc
from itertools import combinations, islice

import numpy as np
import polars as pl
import pytest

import reducta
from reducta.granules.clauses import absorb, clauses_between, marks_of, sets
from reducta.measures import POSITIVE


def nominal(x, y, **options):
    return reducta.Table(x, y, nominal="all", **options)


def random_arrays(rows, columns, values=4, classes=2):
    rng = np.random.default_rng(0)
    return rng.integers(0, values, (rows, columns)), rng.integers(0, classes, rows)


def naive_absorb(numbers):
    left, kept = np.array(sorted(set(numbers), key=lambda one: (one.bit_count(), one)), object), []
    while len(left):
        kept.append(left[0])
        left = left[left & left[0] != left[0]]
    return kept


def as_numbers(flags):
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(flags, axis=1, bitorder="little")]


def test_other_programs_answers(expected):
    for answer in expected:
        if answer["missing"] in ("value", "tolerate"):
            table = reducta.read(answer["path"], nominal="all", missing=answer["missing"])
        else:
            frame = pl.read_csv(answer["path"], infer_schema=False)
            table = reducta.Table(frame.filter(pl.all_horizontal(pl.all() != "?")), nominal="all")
        frequency = reducta.attribute_frequency(table, "granularity")
        assert reducta.count_reducts(table, "granularity") == frequency.reducts == answer["count"], answer["file"]
        shortest = reducta.shortest_reduct(table, "granularity")
        assert (len(shortest.attributes), shortest.proven) == (answer["shortest"], True)
        assert reducta.check_reduct(table, shortest.attributes, "granularity")
        if answer["count"] < 200_000:
            listed = list(reducta.all_reducts(table, "granularity"))
            assert len(set(listed)) == len(listed) == answer["count"]
        if "reducts" in answer:
            assert set(map(frozenset, listed)) == set(map(frozenset, answer["reducts"]))
            assert {name for name, count in frequency.items() if count == answer["count"]} == set(answer["core"])
        if "positive_core" in answer:
            singles = {clause[0] for clause in reducta.discernibility(table, "positive") if len(clause) == 1}
            assert singles == set(answer["positive_core"])


@pytest.mark.parametrize(("rows", "columns", "count"), [(200, 20, 15_407), (1000, 25, 484_057)])
def test_known_counts(rows, columns, count):
    table = nominal(*random_arrays(rows, columns))
    assert reducta.count_reducts(table) == reducta.attribute_frequency(table).reducts == count


@pytest.mark.parametrize(
    ("width", "count", "density"), [(5, 300, 0.6), (20, 6000, 0.7), (40, 4000, 0.4), (150, 2500, 0.03)]
)
def test_absorption(width, count, density):
    flags = np.random.default_rng(width).random((count, width)) < density
    flags = flags[flags.sum(axis=1) > 2]
    expected = naive_absorb(as_numbers(flags))
    assert list(map(sets.as_number, absorb(sets.pack(flags)))) == expected
    assert list(map(sets.as_number, absorb(sets.pack(flags), 7))) == expected[:7]


@pytest.mark.parametrize("gaps", [0, 0.02])
def test_clauses_over_many_tiles(gaps):
    x, y = random_arrays(2500, 12, values=30, classes=3)
    x[:, 4] = np.random.default_rng(1).integers(0, 700, len(x))  # too many codes for a byte
    x = np.where(np.random.default_rng(2).random(x.shape) < gaps, np.nan, x)
    present = np.zeros(1 << 12, bool)
    for row, label in zip(x, y, strict=True):
        present[(abs(x[y > label] - row) > 0) @ (1 << np.arange(12))] = True
    found = reducta.discernibility(nominal(x, y), "granularity")
    assert [sum(1 << int(name[1:]) for name in clause) for clause in found] == naive_absorb(
        (np.flatnonzero(present[1:]) + 1).tolist()
    )


def test_more_than_64_attributes():
    x, y = random_arrays(12, 135, values=2)
    apart = [(x[a] != x[b]) for a, b in combinations(range(12), 2) if y[a] != y[b]]
    told, everything = as_numbers(np.array(apart).T), (1 << len(apart)) - 1
    expected = set()
    for size in (1, 2, 3):
        for chosen in combinations(range(135), size):
            if told[chosen[0]] | told[chosen[-1]] | told[chosen[size // 2]] == everything and not any(
                part in expected for smaller in range(size) for part in combinations(chosen, smaller)
            ):
                expected.add(chosen)
    table = nominal(x, y)
    listed = [tuple(int(name[1:]) for name in reduct) for reduct in reducta.all_reducts(table, max_size=3)]
    assert listed == sorted(expected, key=lambda reduct: reduct[::-1])
    assert reducta.count_reducts(table, max_size=3) == len(expected) > 100
    assert table.indices(reducta.shortest_reduct(table).attributes) == list(min(listed, key=len))


def planted(rows):
    x, _ = random_arrays(rows, 40)
    x[:, 30] = 3 - x[:, 2]
    return x, (x[:, 2] + x[:, 9] * x[:, 17]) % 4


def test_a_table_too_tall_to_compare_pair_by_pair():
    table = nominal(*planted(100_000))
    assert list(reducta.all_reducts(table, max_size=4)) == [("x2", "x9", "x17"), ("x9", "x17", "x30")]
    assert reducta.shortest_reduct(table, costs={"x2": 1.5}).attributes == ("x9", "x17", "x30")
    assert reducta.substitutes(table, ["x2", "x9", "x17"]) == {"x2": ("x30",), "x9": (), "x17": ()}


def test_the_order_does_not_depend_on_rows_or_threads():
    x, y = planted(6000)
    first = list(islice(reducta.all_reducts(nominal(x, y)), 60))
    threads = reducta.runtime.threads.thread_count()
    try:
        reducta.set_threads(1 if threads > 1 else 3)
        assert list(islice(reducta.all_reducts(nominal(x[::-1], y[::-1])), 60)) == first
    finally:
        reducta.set_threads(threads)
    assert all(reducta.check_reduct(nominal(x, y), reduct) for reduct in first[::10])


def test_countless_reducts_come_one_by_one_in_bounded_memory():
    reducts = reducta.all_reducts(nominal(*random_arrays(40, 300)))
    next(reducts)
    tracemalloc.start()
    assert sum(1 for _ in islice(reducts, 100_000)) == 100_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000_000


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_an_endless_count_can_be_interrupted():
    table = nominal(*random_arrays(40, 300))
    reducta.count_reducts(table, max_size=2)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            reducta.count_reducts(table)
    finally:
        signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.parametrize("limit", [0, 0.3])
def test_out_of_time_gives_a_reduct_and_a_bound(limit):
    table = nominal(*random_arrays(1500, 200))
    best = reducta.shortest_reduct(table, time_limit=limit, keep="x7")
    assert not best.proven
    assert 1 <= best.lower_bound < best.cost == len(best.attributes) <= len(reducta.find_reduct(table, keep="x7").steps)
    assert reducta.check_reduct(table, best.attributes, keep="x7")


def test_the_clauses_of_parts_of_a_table_add_up():
    x, y = random_arrays(400, 7, values=3)
    whole = nominal(x, y)
    marks = marks_of(whole.encoded, whole.granules(), POSITIVE)
    first, second = ((nominal(x[rows], y[rows]).encoded, marks.take(rows)) for rows in (slice(150), slice(150, None)))
    pieces = clauses_between(*first), clauses_between(*second), clauses_between(*first, *second)
    assert np.array_equal(absorb(np.concatenate(pieces)), clauses_between(whole.encoded, marks))
