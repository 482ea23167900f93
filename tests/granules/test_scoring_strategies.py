"""Each way of scoring candidates on a similarity, called directly, against a matrix of all pairs."""

import numpy as np
import pytest

import reducta
from reducta import Overlap
from reducta.granules.neighbourhoods.cache import TableCache
from reducta.granules.neighbourhoods.counting import NeighbourCounter
from reducta.granules.neighbourhoods.pair_scoring import score_by_pairs
from reducta.granules.neighbourhoods.patterns import Patterns
from reducta.granules.neighbourhoods.prefixes import score_by_prefixes
from reducta.granules.neighbourhoods.search import COUNT_ALL, COUNT_CONFLICTS
from reducta.measures import ENTROPY, GRANULARITY, PLAIN_GRANULARITY, POSITIVE, UPPER
from tests.granules.matrices import CASES, losses_of, similar_under, tall_case

CODED = CASES[:3]


def by_patterns(cache, chosen, candidates, lines, formula):
    return Patterns.of(cache.encoded).refine(chosen).score(np.array(candidates), cache.asked, formula)


def by_bitmaps(cache, chosen, candidates, lines, formula):
    task, rows = COUNT_CONFLICTS if cache.encoded.labels is None else COUNT_ALL, cache.all_rows
    return cache.bitmap_scorer.score(frozenset(chosen), np.array(candidates), rows, rows, task, lines, formula).totals


def by_prefixes(cache, chosen, candidates, lines, formula):
    return score_by_prefixes(cache.shapes, chosen, candidates, cache.all_rows, cache.all_rows, formula)


def by_pairs(cache, chosen, candidates, lines, formula):
    tiles = NeighbourCounter(cache, (frozenset(chosen),)).lay_out(cache.all_rows)
    chunks, decided = cache.candidates.chunks(np.array(candidates)), cache.encoded.labels is not None
    return score_by_pairs(chunks, tiles, cache.all_rows >= 0, decided, lines, formula, 10**7).totals


@pytest.mark.parametrize(
    ("score", "shape"),
    [
        *((by_patterns, shape) for shape in CODED),
        *((by_bitmaps, ("n" * 70, Overlap(), "tolerate", classes, 100)) for classes in (0, 2, 5)),
        (by_bitmaps, ("nnnnn", Overlap(), "tolerate", 3, 1500)),
        *((by_prefixes, shape) for shape in (*CASES[:5], ("iiii", Overlap(0.1), "tolerate", 3, 1100))),
        *((by_pairs, shape) for shape in CASES if shape[2] == "tolerate" or shape[1] == Overlap(0)),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_totals_under_each_candidate(score, shape):
    table, costs, labels = tall_case(*shape)
    encoded, names, rows = table.encoded, table.attributes, len(table)
    measures = [ENTROPY, POSITIVE, GRANULARITY, UPPER][: 4 - (score is by_prefixes)]
    for chosen in ([], [0], [0, 1], list(range(len(names) // 6))):
        candidates = list(range(len(chosen), len(names)))
        similar = (similar_under(costs, [names[at] for at in (*chosen, one)]) for one in candidates)
        wanted = [losses_of(pairs, labels if table.decision else None) for pairs in similar]
        for measure in measures if table.decision else [PLAIN_GRANULARITY]:
            cache, lines = TableCache(encoded, range(rows)), encoded.classes if measure is UPPER else 2
            totals = score(cache, chosen, candidates, lines, measure.formula(rows))[0]
            name = measure.name if table.decision else "granularity"
            assert [measure.loss(total, rows) for total in totals] == pytest.approx(
                [losses[name] for losses in wanted], abs=1e-10
            )


@pytest.mark.parametrize("classes", [0, 3])
def test_rounds_of_bitmaps_on_a_tall_table(classes):
    """Enough rows for several stripes and sort orders, and for counts to be carried over. Each is a copy of a few."""
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((3000, 18)) < 0.3, np.nan, rng.integers(0, 4, (3000, 18)))
    labels, copies = (rng.random(3000) ** 4 * 3).astype(int), 16
    table = reducta.Table(cells.repeat(copies, axis=0), labels.repeat(copies) if classes else None)
    cache, rows = TableCache(table.encoded, range(len(table))), len(table)
    alike = [~((column[:, None] < column) | (column[:, None] > column)) for column in cells.T]
    measure, task = (ENTROPY, COUNT_ALL) if classes else (PLAIN_GRANULARITY, COUNT_CONFLICTS)
    for count in (8, 9, 11, 15):
        chosen, candidates, similar = frozenset(range(count)), np.array([15, 17]), np.all(alike[:count], axis=0)
        everyone, formula = cache.all_rows, measure.formula(rows)
        totals = cache.bitmap_scorer.score(chosen, candidates, everyone, everyone, task, 2, formula).totals[0]
        wanted = [losses_of(similar & alike[at], labels if classes else None) for at in candidates]
        assert [measure.loss(total, rows) for total in totals] == pytest.approx(
            [losses["entropy" if classes else "granularity"] for losses in wanted], abs=1e-10
        )
