"""Tables too tall for the oracle, where tiles, bounds and patterns come into play, against a matrix of all pairs."""

import numpy as np
import polars as pl
import pytest

import reducta
from benchmarks.suites.similarity import frame_of, similar_by_definition, table_of
from reducta import Dominance, Overlap, Radius
from reducta.granules.neighbourhoods import Neighbourhoods, class_counts, counting, planning, structure
from reducta.measures import ENTROPY, GRANULARITY, PLAIN_GRANULARITY, POSITIVE, UPPER


def cost_matrix(low, high, relation, missing):
    a_low, a_high, b_low, b_high = low[:, None], high[:, None], low[None], high[None]
    with np.errstate(all="ignore"):
        if isinstance(relation, Overlap):
            shared = np.minimum(a_high, b_high) - np.maximum(a_low, b_low)
            ratio = shared / (np.maximum(a_high, b_high) - np.minimum(a_low, b_low))
            costs = np.where(ratio > relation.threshold + 1e-9, 0, np.inf)
        elif isinstance(relation, Dominance):
            delta = np.minimum(1, abs(a_low + a_high - (b_low + b_high)) / (a_high - a_low + b_high - b_low))
            costs = np.where(delta == 0, 0, (delta / relation.threshold) ** 2)
        elif isinstance(relation, Radius):
            costs = ((a_low - b_low) / (relation.radius * np.nanstd(low))) ** 2
        else:
            costs = np.full((len(low), len(low)), np.inf)
    costs[(a_low == b_low) & (a_high == b_high)] = 0
    gaps = np.isnan(low)
    costs[gaps] = costs[:, gaps] = 0 if missing == "tolerate" else np.inf
    costs[np.ix_(gaps, gaps)] = 0
    return costs


def tall_case(kinds, intervals, missing, classes, rows=400, seed=0):
    rng = np.random.default_rng(seed)
    cells, costs, signal = {}, {}, np.zeros(rows)
    for at, kind in enumerate(kinds):
        name, gaps = f"{kind}{at}", rng.random(rows) < [0.1, 0, 0.01][at % 3]
        low = np.where(gaps, np.nan, rng.normal(size=rows).round([1, 6][at % 2]))
        signal += np.nan_to_num(low) * (at < 3)
        if kind == "i":
            high = low + rng.exponential(2, rows).round([1, 6][at % 2])
            cells |= {f"{name}_min": low, f"{name}_max": high}
        else:
            low = high = cells[name] = {"n": np.floor(low / 1.5), "w": np.floor(low * 200), "r": low}[kind]
        costs[name] = cost_matrix(low, high, {"i": intervals, "r": Radius(1.2)}.get(kind), missing)
    labels = np.floor(signal * classes / 8 + 1.3 * (classes == 2)).astype(int) % max(classes, 1)
    nominal = [name for name in costs if name[0] in "nw"] + ["d"]
    options = {"nominal": nominal, "missing": missing, "intervals": intervals, "numeric": Radius(1.2)}
    frame = pl.DataFrame(cells | {"d": labels})
    return (
        reducta.Table(
            frame if classes else frame.drop("d"),
            "d" if classes else None,
            **options | {"nominal": nominal[: None if classes else -1]},
        ),
        costs,
        labels,
    )


def similar_under(costs, names):
    return sum((costs[name] for name in names), np.zeros_like(next(iter(costs.values())))) <= 1 + 1e-9


def tallies_of(similar, labels):
    return similar.astype(np.float32) @ (labels[:, None] == np.unique(labels)).astype(np.float32)


def losses_of(similar, labels):
    size = similar.sum(axis=1)
    if labels is None:
        return {"granularity": similar.mean()}
    own = (similar & (labels[:, None] == labels)).sum(axis=1)
    return {
        "entropy": np.log2(size / own).mean(),
        "positive": (own < size).mean(),
        "granularity": (size - own).sum() / similar.size,
        "upper": np.count_nonzero(tallies_of(similar, labels)) / len(size) - 1,
    }


CASES = [
    ("nnnnnn", Overlap(), "tolerate", 3),
    ("nnwnnn", Overlap(), "tolerate", 0),
    ("nnnnn", Overlap(), "tolerate", 2),
    ("iiiii", Overlap(0.2), "tolerate", 2),
    ("iiiii", Overlap(0), "value", 5),
    ("iiiii", Dominance(0.5), "tolerate", 3),
    ("iiiii", Dominance(1.2), "value", 0),
    ("rrrrr", Overlap(), "tolerate", 400),
    ("rrrrr", Overlap(), "value", 4),
    ("nrinwri", Dominance(0.7), "tolerate", 4),
    ("nrinwri", Overlap(0.1), "tolerate", 0),
]


@pytest.fixture(params=["PATTERNS", "PREFIXES", "PAIRS", "REFINING"])
def each_way_of_scoring(request, monkeypatch):
    def forced(memory, job, candidates):
        has_ball = memory.shapes.has_ball
        possible = {
            "PATTERNS": ~np.isin(candidates, list(memory.encoded.measured)) & (job.patterns is not None),
            "PREFIXES": ~has_ball[candidates] & (job.lines == 2 and not has_ball[list(job.chosen)].any()),
            "PAIRS": np.isfinite(memory.candidates.pair_times(candidates)),
            "REFINING": np.ones(len(candidates), bool),
        }[request.param]
        return np.where(possible, getattr(planning, request.param), planning.REFINING), 10**7

    monkeypatch.setattr(structure, "plan_scoring", forced)
    monkeypatch.setattr(counting, "_FEWEST_ROWS_FOR_PATTERNS", 1 if request.param == "PATTERNS" else 10**9)


@pytest.mark.parametrize("shape", CASES, ids=str)
def test_losses_with_one_attribute_more_or_less(shape, each_way_of_scoring):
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


@pytest.mark.parametrize("shape", CASES, ids=str)
def test_regions_counts_and_dependency(shape, monkeypatch):
    monkeypatch.setattr(counting, "_FEWEST_ROWS_FOR_PATTERNS", 1)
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


@pytest.mark.parametrize("shape", [CASES[0], ("iii", Overlap(0.1), "tolerate", 3)], ids=str)
def test_several_blocks_of_prefixes(shape, monkeypatch):
    monkeypatch.setattr(structure, "plan_scoring", lambda _, __, some: (np.full(len(some), planning.PREFIXES), 0))
    table, costs, labels = tall_case(*shape, rows=1500)
    first, *others = table.attributes
    losses = [losses_of(similar_under(costs, {first, name}), labels)["entropy"] for name in table.attributes]
    found = reducta.significance(table, [first], "entropy")
    assert [found[name] for name in others] == pytest.approx([losses[0] - loss for loss in losses[1:]], abs=1e-10)


@pytest.mark.parametrize("relation", [Overlap(0.3), Dominance(0.3), Radius(0.5)], ids=str)
def test_more_tiles_than_one_group_holds(relation):
    rng = np.random.default_rng(2)
    low = rng.normal(size=(2, 9000))
    high = low if isinstance(relation, Radius) else low + rng.exponential(1, low.shape)
    labels = (low[0] + low[1] / 4 > 1).astype(int)
    frame = frame_of(low, high, labels, relation)
    similar = similar_by_definition(low, high, relation)
    tallies = np.array([np.bincount(labels[similar(row)], minlength=2) for row in range(len(labels))])
    size, own = tallies.sum(axis=1), tallies[np.arange(len(labels)), labels]
    table = table_of(frame, relation)
    assert np.array_equal(reducta.approximate(table).positive, np.flatnonzero(own == size))
    assert reducta.loss(table, measure="entropy") == pytest.approx(np.log2(size / own).mean(), abs=1e-10)
    assert reducta.quantities(table).compatibility == size.sum()


def test_enough_groups_to_bound_them():
    rng = np.random.default_rng(3)
    cells = rng.normal(size=(30_000, 4))
    table = reducta.Table(cells, rng.integers(0, 2, len(cells)), numeric=Radius(0.2))
    similar = similar_by_definition(cells.T, cells.T, Radius(0.2))
    labels, boundary = table.encoded.labels, table.granules().full().boundary()
    rows = range(0, len(cells), 30)
    assert boundary[rows].tolist() == [(labels[similar(row)] != labels[row]).any() for row in rows]


@pytest.mark.parametrize("shape", CASES, ids=str)
def test_the_shares_of_a_table_add_up(shape):
    table = tall_case(*shape, rows=2100 if shape == CASES[0] else 300)[0]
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
