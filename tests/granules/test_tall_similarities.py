"""Tables tall enough for tiles, bounds, bitmaps and patterns, against a matrix of all pairs."""

import numpy as np
import polars as pl
import pytest

import reducta
from reducta import Dominance, Overlap, Radius
from reducta.granules.neighbourhoods import Neighbourhoods, class_counts
from reducta.measures import ENTROPY, GRANULARITY, PLAIN_GRANULARITY, POSITIVE, UPPER
from tests.granules.matrices import CASES, cost_matrix, losses_of, similar_under, tall_case, tallies_of

TALLER = ("nnnnn", Overlap(), "tolerate", 3, 2100)


@pytest.mark.parametrize("shape", CASES, ids=str)
def test_losses_with_one_attribute_more_or_less(shape):
    table, costs, labels = tall_case(*shape)
    labels, names = labels if table.decision else None, table.attributes
    for chosen in (names[:0], names[:1], names[:2], names[:4]):
        current = losses_of(similar_under(costs, chosen), labels)
        changed = [losses_of(similar_under(costs, set(chosen) ^ {name}), labels) for name in names]
        for measure, loss in current.items():
            if measure == "upper" and shape[3] > 50 and len(chosen) != 4:
                continue
            found = reducta.significance(table, chosen, measure)
            signs = [1 if name in chosen else -1 for name in names]
            wanted = [sign * (other[measure] - loss) for sign, other in zip(signs, changed, strict=True)]
            assert list(found.values()) == pytest.approx(wanted, abs=1e-10)
            assert reducta.loss(table, chosen, measure) == pytest.approx(loss, abs=1e-10)


@pytest.mark.parametrize("shape", [*CASES, TALLER], ids=str)
def test_regions_counts_and_dependency(shape):
    table, costs, labels = tall_case(*shape, seed=1)
    for chosen in (table.attributes[:2], table.attributes):
        similar, others = similar_under(costs, chosen), table.attributes[1:4]
        both = similar & similar_under(costs, others)
        assert reducta.dependency(table, others, chosen) == pytest.approx(both.sum() / similar.sum(), abs=1e-12)
        tallies = tallies_of(similar, labels)
        assert np.array_equal(class_counts(table.encoded, table.encoded, table.indices(chosen)), tallies)
        if table.decision:
            regions = reducta.approximate(table, chosen)
            assert np.array_equal(regions.positive, np.flatnonzero(np.count_nonzero(tallies, axis=1) == 1))
            for decision, tally in list(zip(table.decision.values, tallies.T, strict=True))[:5]:
                assert np.array_equal(regions.upper(decision), np.flatnonzero(tally))


def similar_to(rows, lows, highs, relation):
    return sum(cost_matrix(*ends, relation, "value", rows) for ends in zip(lows, highs, strict=True)) <= 1 + 1e-9


@pytest.mark.parametrize("relation", [Overlap(0.3), Dominance(0.3), Radius(0.5)], ids=str)
def test_more_tiles_than_one_group_holds(relation):
    rng = np.random.default_rng(2)
    low = rng.normal(size=(2, 9000))
    high = low if isinstance(relation, Radius) else low + rng.exponential(1, low.shape)
    labels = (low[0] + low[1] / 4 > 1).astype(int)
    parts = np.array_split(np.arange(len(labels)), 300)
    tallies = np.concatenate([tallies_of(similar_to(rows, low, high, relation), labels) for rows in parts]).astype(int)
    size, own = tallies.sum(axis=1), tallies[np.arange(len(labels)), labels]
    ends, option = ({"": low}, "numeric") if low is high else ({"_min": low, "_max": high}, "intervals")
    frame = pl.DataFrame({f"a{at}{end}": ends[end][at] for at in range(2) for end in ends} | {"d": labels})
    table = reducta.Table(frame, **{option: relation})
    assert np.array_equal(reducta.approximate(table).positive, np.flatnonzero(own == size))
    assert reducta.loss(table, measure="entropy") == pytest.approx(np.log2(size / own).mean(), abs=1e-10)
    assert reducta.quantities(table).compatibility == size.sum()


def test_enough_groups_to_bound_them():
    rng = np.random.default_rng(3)
    cells = rng.normal(size=(30_000, 4))
    table = reducta.Table(cells, rng.integers(0, 2, len(cells)), numeric=Radius(0.2))
    labels, boundary = table.encoded.labels, table.granules().full().boundary()
    rows = slice(None, None, 100)
    conflicts = similar_to(rows, cells.T, cells.T, Radius(0.2)) & (labels[rows, None] != labels)
    assert np.array_equal(boundary[rows], conflicts.any(axis=1))


@pytest.mark.parametrize("shape", [*CASES, TALLER], ids=str)
def test_the_shares_of_a_table_add_up(shape):
    table = tall_case(*shape)[0]
    whole, rows = table.granules(), len(table)
    shares = [Neighbourhoods.of(table.encoded, asked) for asked in (range(rows // 3), range(rows // 3, rows))]
    for chosen in ([], [0], [0, 1, 2]):
        whole_now, shares_now = whole.refine(chosen), [share.refine(chosen) for share in shares]
        for measure in (ENTROPY, POSITIVE, GRANULARITY, UPPER) if table.decision else (PLAIN_GRANULARITY,):
            assert sum(share.total(measure) for share in shares_now) == whole_now.total(measure)
            assert np.array_equal(
                sum(share.totals([3, 4], measure) for share in shares_now), whole_now.totals([3, 4], measure)
            )
        assert np.array_equal(shares_now[1].membership(0)[rows // 3 :], whole_now.membership(0)[rows // 3 :])


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_questions_about_unrelated_sets_of_coded_attributes(classes):
    """What is remembered of one subset may then leave no row, of those that another subset leaves to be counted."""
    table, costs, labels = tall_case("n" * 30, Overlap(), "tolerate", classes, rows=90)
    rng, names = np.random.default_rng(0), np.array(table.attributes)
    for _ in range(150):
        chosen, other = names[:-3][rng.random(27) < rng.choice([0.4, 0.7, 0.95])].tolist(), rng.choice(names[-3:])
        wanted = losses_of(similar_under(costs, [*chosen, other]), labels if classes else None)
        name = rng.choice(list(wanted))
        measure = (
            {one.name: one for one in (ENTROPY, POSITIVE, GRANULARITY, UPPER)}[name] if classes else PLAIN_GRANULARITY
        )
        total = table.granules().refine(table.indices(chosen)).totals(table.indices([other]), measure)[0]
        assert measure.loss(total, len(table)) == pytest.approx(wanted[name], abs=1e-10)
