"""Questions in any order and from several threads, on columns made to be awkward, against a matrix of all pairs."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import Dominance, Overlap, Radius
from tests.granules.matrices import cost_matrix, losses_of, similar_under, tall_case
from tests.similar_cases import mixed_case

RELATIONS = [*map(Overlap, (0, 0.25, 0.5, 0.999, 1)), *map(Dominance, (0, 0.25, 0.5, 0.9995, 1, 2))]


def awkward_ends(rng, rows):
    """Whole numbers, so that ties are exact at any offset and in any unit that is a power of two."""
    steps = rng.choice([1, 3, 12, 5000])
    low = rng.integers(0, steps, rows).astype(float)
    low[rng.random(rows) < rng.choice([0, 0.01])] *= 2.0**20
    high = low + rng.integers(0, rng.choice([1, 2, steps + 1, 4 * steps]), rows)
    unknown = np.where(rng.random(rows) < rng.choice([0, 0, 0.02, 0.5, 1]), np.nan, 0)
    return low + unknown, high + unknown, low / steps


def awkward_case(seed, rows):
    rng = np.random.default_rng(seed)
    kinds, missing = list(rng.choice(["n", "i", "r", "nir"])), rng.choice(["tolerate", "value"])
    relations = {"i": RELATIONS[rng.integers(len(RELATIONS))], "r": Radius(rng.choice([0, 0.1, 1, 3]))}
    cells, ends, signal = {}, {}, np.zeros(rows)
    for at in range(6):
        kind = rng.choice(kinds)
        name, (low, high, values) = f"{kind}{at}", awkward_ends(rng, rows)
        ends[name] = low, high if kind == "i" else low
        low, high = (np.array([low, high]) + rng.choice([0, -6, 2**50])) * rng.choice([1 / 8, 2.0**-400, 2.0**400])
        cells |= {f"{name}_min": low, f"{name}_max": high} if kind == "i" else {name: low}
        signal += np.minimum(values, 1) * (at < 2)
    classes = rng.choice([2, 3, 5, 300])
    labels = np.where(rng.random(rows) < rng.choice([0, 0.01, 0.5]), rng.random(rows), signal / 2) * classes // 1
    decision = "d" if rng.random() < 0.8 else None
    table = reducta.Table(
        pl.DataFrame(cells | ({"d": labels} if decision else {})),
        decision,
        nominal=[name for name in ends if name[0] == "n"] + ["d"] * bool(decision),
        include=[name for name in ends if name[0] == "r"],
        missing=missing,
        intervals=relations["i"],
        numeric=relations["r"],
    )
    relation_of = {"interval": relations["i"], "numeric": relations["r"]}  # a few whole numbers are taken for names
    costs = {one.name: cost_matrix(*ends[one.name], relation_of.get(one.kind), missing) for one in table.conditions}
    return table, costs, labels if decision else None


def ask_anything(table, costs, labels, seed):
    rng = np.random.default_rng(seed)
    names = list(rng.permutation(table.attributes)[: rng.integers(0, 4)])
    similar = similar_under(costs, names)
    losses = losses_of(similar, labels)
    measure, other = rng.choice(list(losses)), next(name for name in table.attributes if name not in names)
    gain = losses[measure] - losses_of(similar_under(costs, [*names, other]), labels)[measure]
    assert reducta.significance(table, names, measure)[other] == pytest.approx(gain, abs=1e-10)
    assert reducta.loss(table, names, measure) == pytest.approx(losses[measure], abs=1e-10)
    assert reducta.quantities(table, names).compatibility == similar.sum()
    assert np.array_equal(reducta.similar_rows(table, 1, names), np.flatnonzero(similar[1]))


def assert_awkward_case(seed, rows, questions):
    table, costs, labels = awkward_case(seed, rows)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda question: ask_anything(table, costs, labels, (seed, question)), range(questions)))


@pytest.mark.parametrize("seed", range(30))
def test_any_question_from_any_thread(seed):
    assert_awkward_case(seed, (5, 70, 300)[seed % 3], 6)


@pytest.mark.parametrize("offset", [0, 2**49])
def test_a_radius_does_not_depend_on_the_offset(offset):
    cells = np.tile([0.125, 0.25], 500) + offset  # two standard deviations apart
    for radius, alike in ((1.999, 500), (2, 1000)):
        table = reducta.Table(cells[:, None], None, numeric=Radius(radius))
        assert len(reducta.similar_rows(table, 0)) == alike


def test_a_tiny_threshold_joins_centres_that_are_equal_as_decimals():
    frame = pl.DataFrame({"a_min": [0.2, 0.1, 0.1], "a_max": [0.4, 0.5, 0.6]})
    table = reducta.Table(frame, None, intervals=Dominance(1e-9))
    assert reducta.similar_rows(table, 0).tolist() == [0, 1]
    assert reducta.quantities(table).compatibility == 5


@pytest.mark.parametrize("unit", [1e-303, 1e300, 4e306])
@pytest.mark.parametrize("intervals", [None, Dominance(0), Dominance(0.6), Dominance(1.3), Overlap(0.2)], ids=str)
def test_cells_at_the_ends_of_float64(intervals, unit):
    rng = np.random.default_rng(0)
    cells = np.sort(rng.integers(-40, 40, (3, 70, 1)) + rng.integers(0, 5, (3, 70, 2)) * [-1, 1]) / 1.1

    def case_in(unit):
        scaled = (cells * unit).tolist()
        columns = {f"i{at}": list(map(tuple, one)) for at, one in enumerate(scaled)}
        columns = columns if intervals else {f"r{at}": [low for low, _ in one] for at, one in enumerate(scaled)}
        return mixed_case(
            columns, (cells[0, :, 0] // 9 % 3).astype(int).tolist(), "tolerate", intervals or Overlap(), 0.7
        )

    table, oracle = case_in(unit).table, case_in(1 if unit > 1e300 else unit).oracle  # the oracle's sums would overflow
    for names in (oracle.names[:1], oracle.names):
        assert reducta.loss(table, names, "entropy") == pytest.approx(oracle.loss(names, "entropy"), abs=1e-10)
        assert set(reducta.similar_rows(table, 0, names)) == oracle.similar(names)[0]
    assert list(reducta.find_reduct(table, "granularity").attributes) == oracle.forward("granularity", "granularity")
    assert sorted(reducta.all_reducts(table, "granularity")) == sorted(oracle.reducts("granularity"))


def test_tiny_intervals_beside_ordinary_ones():
    cells = [(1e-300, 3e-300), (2e-300, 3e-300), (5e-300, 6e-300), (0, 0), (1e-301, 1e-301), (1.5, 2.5)]
    table, oracle = mixed_case({"i": cells}, None, "tolerate", Dominance(0.5), 1)
    assert reducta.quantities(table).compatibility == sum(map(len, oracle.similar(["i"]))) == 8


@pytest.mark.parametrize("kinds", ["i", "r", "irn"])
def test_columns_that_take_several_batches(kinds):
    table, costs, labels = tall_case(kinds * (420 // len(kinds)), Dominance(0.5), "tolerate", 3, rows=130)
    first, *others = table.attributes
    losses = [losses_of(similar_under(costs, {first, name}), labels)["entropy"] for name in table.attributes]
    found = reducta.significance(table, [first], "entropy")
    assert [found[name] for name in others] == pytest.approx([losses[0] - loss for loss in losses[1:]], abs=1e-10)
