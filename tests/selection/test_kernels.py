"""The fast parts of a selection against the oracle."""

import numpy as np
import polars as pl
import pytest

from reducta import Table
from reducta.selection.candidates import Candidates, candidate_losses
from reducta.selection.crisp import Boundary
from reducta.selection.grading import MISSING, grade
from reducta.selection.nearest import nearest
from reducta.selection.pairs import best_pair
from reducta.selection.sample import Sample
from reducta.selection.scoring import Fit
from reducta.selection.voting import SMOOTHINGS, best_smoothing, vote
from tests.selection import oracle


def mixed(rows, task):
    """Fractions, some missing, whole numbers, text and an interval, with uneven weights."""
    rng = np.random.default_rng(rows)
    x = rng.standard_normal((19, rows))
    x[2, ::7] = np.nan
    columns = {f"n{at}": line for at, line in enumerate(x)} | {"whole": rng.integers(0, 4, rows)}
    columns |= {"text": rng.choice(list("abc"), rows), "span.min": x[0] - 1, "span.max": x[0] + rng.random(rows)}
    y = x[0] + x[1] + rng.standard_normal(rows)
    y = y if task == "number" else np.digitize(y, [-1, 0.5])
    return Sample.of(Table(pl.DataFrame(columns), y, weights=rng.random(rows) + 0.2))


def near_on(sample, attributes):
    points = sample.graded.values[sample.coordinates(attributes)]
    return nearest(points, points, sample.groups, sample.groups), oracle.distances(points)


def test_numbers_are_graded_by_rank_and_value():
    numbers = [*np.random.default_rng(0).lognormal(0, 2, 90).round(1).tolist(), None, 1e6, None]
    grades = grade(np.array([numbers, [3] * 93], float), np.zeros(2, bool))
    assert grades.values[0].tolist() == pytest.approx(
        [MISSING if one is None else one for one in oracle.graded(numbers)], abs=1e-5
    )
    assert not grades.values[1].any()
    assert grades.distinct.tolist() == [len(set(numbers)), 1]


@pytest.mark.parametrize("rows", [2, 64, 65, 128, 700])
@pytest.mark.parametrize("attributes", [[], [0], [19, 20], [0, 2, 20, 21]])
def test_the_voters_are_the_nearest_other_rows(rows, attributes):
    sample = mixed(max(rows, 30), "classes")
    points, groups = (
        sample.graded.values[sample.coordinates(attributes), :rows],
        np.arange(rows, dtype=np.float32)[None],
    )
    near, apart = nearest(points, points, groups, groups), oracle.distances(points)
    np.fill_diagonal(apart, np.inf)
    for row, count in enumerate(near.counts):
        voters = near.voters[row, :count]
        assert min(rows - 1, 100) <= count <= 200
        assert (np.diff(voters) > 0).all()
        assert apart[row, voters].max() <= np.delete(apart[row], voters).min() + 3e-4
        assert np.allclose(near.apart[row, :count], apart[row, voters] - apart[row].min(), atol=3e-4)


def test_no_voter_shares_a_group_with_the_row():
    rng = np.random.default_rng(0)
    points, groups = rng.random((2, 500), np.float32), rng.integers(0, 4, (2, 500)).astype(np.float32)
    near = nearest(points, points, groups, groups)
    assert all((groups[:, near.voters[row, :count]] != groups[:, [row]]).all() for row, count in enumerate(near.counts))
    assert near.counts.min() >= 100


@pytest.mark.parametrize("task", ["classes", "number"])
def test_votes_and_the_best_smoothing(task):
    sample = mixed(150, task)
    (labels, values, weights, prior), (near, _) = sample.voters, near_on(sample, [0, 1, 20])
    truth, losses = (labels[:, None] == np.arange(len(prior))) * values[:, None], {}
    for smoothing in SMOOTHINGS:
        wanted = []
        for voters, apart, count in zip(*near, strict=True):
            faded = oracle.fading(smoothing.sharpness * apart[:count] / (apart[:count].max() + 0.002))
            voters = voters[:count]
            wanted.append(oracle.shares(voters, faded * weights[voters], labels, values, prior, smoothing.pseudo_count))
        assert np.allclose(vote(near, sample.voters, smoothing), wanted, atol=1e-4)
        losses[smoothing] = weights @ ((np.array(wanted) - truth) ** 2).sum(1)
    assert best_smoothing(near, sample.voters) == min(losses, key=losses.get)
    assert Fit(sample, [0, 1, 20]).loss == pytest.approx(min(losses.values()), rel=1e-4)


@pytest.mark.parametrize("task", ["classes", "number"])
def test_each_lane_scores_its_candidate(task):
    sample, rows = mixed(150, task), np.arange(0, 150, 2)
    (labels, values, weights, prior), (near, _) = sample.voters, near_on(sample, [0])
    units = [*([one] for one in range(1, 22)), [3, 20, 21]]
    found = candidate_losses(sample, near, 0.6, Candidates(sample, units).tiles, rows)
    for unit, loss in zip(units, found, strict=False):
        added, wanted = oracle.distances(sample.graded.values[sample.coordinates(unit)]), 0
        for row in rows:
            voters, apart = near.voters[row, : near.counts[row]], near.apart[row, : near.counts[row]]
            faded = oracle.fading(3.6 * 0.6 * apart) * weights[voters] * (1 + 1.2 * 0.6 * added[row, voters]) ** -4
            own = oracle.shares(voters, faded, labels, values, prior, 0.05)[labels[row]]
            wanted += weights[row] * (own - values[row]) ** 2
        assert loss == pytest.approx(wanted, rel=1e-3)


def test_successive_halving_finds_the_highest_gain():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1500, 600))
    sample = Sample.of(Table(x, (x[:, 5] + x[:, 590] + x[:, 300] / 2 > 0).astype(int)))
    fit, candidates = Fit(sample, [5]), Candidates(sample, [[one] for one in range(600)])
    on_all_rows = fit._effects(candidates) - fit._losses(candidates.tiles, np.arange(len(sample)))[:600]
    assert fit.best(candidates, np.arange(600) != 5) == on_all_rows.argmax() == 590


def test_effects_are_sums_of_errors_by_bin():
    sample = mixed(400, "classes")
    errors = Fit(sample, [0]).errors
    for line, gain in zip(sample.graded.bins, errors.gains, strict=True):
        wanted = sum(
            ((errors.errors[rows].sum(0) ** 2).sum() - errors.variances[rows].sum())
            / (sample.voters.weights[rows].sum() + 5)
            for rows in (line == one for one in set(line))
        )
        assert gain == pytest.approx(wanted, abs=1e-3)


def test_the_best_pair_has_the_highest_statistic():
    rng = np.random.default_rng(0)
    sample = Sample.of(Table(rng.integers(0, 4, (300, 35)), rng.integers(0, 2, 300)))
    errors, bins = Fit(sample).errors, sample.graded.bins.astype(int)

    def statistic(pair):
        cells = bins[pair[0]] * 4 + bins[pair[1]]
        sums, variances = (np.bincount(cells, one[:, 0], 16) for one in (errors.errors, errors.variances))
        return (sums**2 / (variances + abs(sums) * errors.jumps[0] / 3 + 1e-9)).sum()

    wanted = max(((first, second) for second in range(35) for first in range(second)), key=statistic)
    assert best_pair(sample.graded, errors, np.arange(35), 1 << 30)[1:] == wanted


def test_evidence_among_equal_rows_is_a_bayes_factor():
    rng = np.random.default_rng(0)
    granules, parts = rng.integers(0, 12, 200), rng.integers(0, 3, 200)
    labels = np.where(rng.random(200) < 0.3, 0, (granules + parts) % 3) * (granules > 1)
    wanted = max(oracle.bayes_factor(granules, parts, labels, one) for one in (0.05, 0.5, 4, 32, 256))
    assert Boundary.of(labels).split(granules).as_granules().split(parts).evidence() == pytest.approx(wanted)
