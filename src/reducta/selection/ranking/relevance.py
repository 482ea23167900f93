"""Test each attribute against chance: alone, given each other attribute, and against the errors of the best few.

The first two are G-tests of conditional independence, as in Mnich and Rudnicki's multidimensional feature selection.
An attribute's p-value is that of its best test, times the number of all tests on the table (Bonferroni).
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from reducta.runtime.threads import map_spans
from reducta.selection.cells import Indices
from reducta.selection.ranking.dependence import design_effects
from reducta.selection.ranking.information import Floats
from reducta.selection.ranking.views import View
from reducta.selection.sample import INDEPENDENT, Sample
from reducta.selection.scoring import Fit

LEVEL = 0.02
KINDS_OF_TEST = 6  # alone in three views, in pairs in two, and against the errors
_PAIR_WORK = 2_000_000_000
_FEWEST_PARTNERS = 32
_PAIRS_AT_ONCE = 1 << 15


class _Test(NamedTuple):
    """For each coordinate, its result with its best partner."""

    view: View
    partners: Indices
    g: Floats
    freedom: Floats
    p_values: Floats


class Relevance(NamedTuple):
    """For each coordinate."""

    scores: Floats
    p_values: Floats
    """Not yet cut at 1, so that they still order the hopeless."""
    only_with: list[list[int]]
    """The attributes without which it would not beat chance."""
    design_effects: Floats
    paired: int
    """With how many coordinates each was tried."""


def relevance(sample: Sample, times: Indices | None, groups: Indices | None) -> Relevance:
    """`times` and `groups` are ranks for the sample's rows."""
    halves, quarters, fine = View(sample, 2), View(sample, 4), View(sample)
    effects = np.maximum(design_effects(halves, times, groups), design_effects(quarters, times, groups))
    lines = np.arange(len(effects))
    tests = [_test(view, np.array([len(lines)]), effects) for view in (halves, quarters, fine)]
    alone = np.min([test.p_values for test in tests], axis=0)
    # Where not all pairs can be afforded, the strongest are paired with all.
    partners = np.argsort(alone, kind="stable")[: max(_PAIR_WORK // quarters.sets.work, _FEWEST_PARTNERS)]
    for view in (halves, quarters):
        tests.append(_test(view, partners, effects))
        found = np.setdiff1d(np.flatnonzero((tests[-1].p_values <= LEVEL) & (alone > LEVEL)), partners)
        if len(found):  # one that was found with a partner may be that partner's only one
            tests.append(_test(view, found[:_FEWEST_PARTNERS], effects, len(partners)))

    p_values = np.array([test.p_values for test in tests])
    best = p_values.argmin(axis=0)
    needs_partner = (alone > LEVEL) & (p_values.min(axis=0) <= LEVEL)
    only_with = [[sample.owners[tests[best[line]].partners[line]]] if needs_partner[line] else [] for line in lines]
    return Relevance(_scores(tests), p_values.min(axis=0), only_with, effects, len(partners))


def with_errors_of(found: Relevance, sample: Sample, picks: list[int]) -> Relevance:
    """Give a second chance to a weak effect, which shows once a vote on the strong ones has removed theirs."""
    p_values, only_with = found.p_values.copy(), list(found.only_with)
    open_lines = np.flatnonzero((p_values > LEVEL) & (found.design_effects < INDEPENDENT))
    own = np.where(np.isin(sample.owners, picks), sample.owners, -1)[open_lines]
    for left_out in np.unique(own).tolist():
        lines, voters = open_lines[own == left_out], [one for one in picks if one != left_out]
        chances = np.exp(-Fit(sample, voters).errors.surprises(lines)) * KINDS_OF_TEST * len(p_values)
        for line, chance in zip(lines[chances <= LEVEL], chances[chances <= LEVEL], strict=True):
            p_values[line], only_with[line] = chance, voters
    return found._replace(p_values=p_values, only_with=only_with)


def _test(view: View, partners: Indices, effects: Floats, tried: int | None = None) -> _Test:
    sets, lines = view.sets, np.arange(len(effects))

    def best_of(part: Indices) -> Floats:
        g, freedom, _ = sets.given(part.tolist())
        g = g / effects
        deviates = (np.cbrt(g / freedom) - 1 + 2 / (9 * freedom)) * np.sqrt(freedom)  # Wilson and Hilferty
        best = deviates.argmax(axis=0)
        return np.array([deviates[best, lines], part[best], g[best, lines], freedom[best, lines]])

    def better(first: Floats, second: Floats) -> Floats:
        return np.where(second[0] > first[0], second, first)

    def scan(start: int, stop: int) -> Floats:
        step = _PAIRS_AT_ONCE // len(lines) + 1
        return reduce(
            better, (best_of(partners[first : min(first + step, stop)]) for first in range(start, stop, step))
        )

    _, partner, g, freedom = reduce(better, map_spans(scan, len(partners), len(partners) * sets.work))
    count = KINDS_OF_TEST * len(lines) * (tried or len(partners))
    return _Test(view, partner.astype(np.intp), g, freedom, chdtrc(freedom, g) * count)


def _scores(tests: list[_Test]) -> Floats:
    """The share of the decision's entropy that each removes, less chance's part. A partner counts if it is no fluke."""
    scores = np.zeros(len(tests[0].g))
    for line in range(len(scores)):
        sound = (one for one in tests if one.p_values[line] <= LEVEL or one.partners[line] == one.view.sets.nothing)
        view, partners, g, freedom, _ = max(sound, key=lambda test: test.g[line] - test.freedom[line])
        if g[line] > freedom[line]:
            scores[line] = max(view.share(line, partners[line]), 0) * (1 - freedom[line] / g[line])
    return scores
