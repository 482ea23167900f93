"""From a pruned tree to a short decision list, much as C4.5rules goes: shorten each path, rank, and thin."""

import numpy as np

from reducta.rules.confidence import Calibration, pessimistic_error
from reducta.rules.drafts import Drafts, no_more_wrong
from reducta.rules.examples import is_rare
from reducta.rules.masks import NO_RULE, Counts, Floats
from reducta.rules.tree import Grower, Tree

_BATCH = 256
_DEFAULTS_TRIED = 3
_RANKINGS = 4
_STEP = 1.3
_ROUNDING = 1e-6


def covering_rules(grower: Grower, tree: Tree, complexity: float, calibration: Calibration) -> Drafts:
    """Rules for every class, each of which gets more than `complexity` rows right that the later ones would not."""
    examples = grower.examples
    leaves, nodes = grower.drafts(tree, complexity)
    leaf_of = tree.leaf_of(nodes)
    # Large leaves go first, since once shortened they often do the work of many small ones.
    owed = np.flatnonzero(leaves.decisions[leaf_of] == examples.labels)
    drafts, outcomes, waiting = leaves[np.arange(0)], np.empty((0, 2)), np.arange(len(leaves))
    if len(leaves) > 1:  # a leaf reached by missing values alone asks nothing, and would push out the rules that do
        waiting = waiting[~leaves.accepts.all(axis=1)]
    while len(waiting):
        debts = np.bincount(leaf_of[owed], examples.weights[owed], len(leaves))
        waiting = waiting[np.argsort(-debts[waiting], kind="stable")]
        waiting = waiting[debts[waiting] > complexity] if len(drafts) else waiting
        size = max(_BATCH, len(drafts) // 2)
        batch, counts = leaves[waiting[:size]].shortened(_no_riskier if complexity else no_more_wrong)
        drafts, outcomes, waiting = drafts + batch, np.vstack((outcomes, counts)), waiting[size:]
        if len(waiting):
            met = examples.masks(batch.accepts).first(examples.codes.take(owed, axis=1))
            owed = owed[(met == NO_RULE) | (batch.decisions[met] != examples.labels[owed])]
    if len(drafts) == 1:
        return drafts
    drafts, outcomes = _ranked(drafts, outcomes, complexity)
    needed = drafts.needed(outcomes[:, 0], np.array([complexity]))
    return _settled(drafts[needed], outcomes[needed], calibration, complexity)


def few_rules(grower: Grower, tree: Tree, complexity: float, calibration: Calibration, most: int) -> Drafts:
    """At most so many rules, which leave one class to the default.

    Inner nodes are drafts too, so that a broad rule can take over as the narrow ones under it are dropped.
    """
    examples = grower.examples
    drafts, _ = grower.drafts(tree, complexity, inner=True)
    drafts, outcomes = drafts[np.flatnonzero(~drafts.accepts.all(axis=1))].shortened(
        _no_riskier if complexity else no_more_wrong
    )
    drafts, outcomes = _ranked(drafts, outcomes, complexity)
    steps = _STEP ** np.arange(np.log(4 * examples.weights.sum()) / np.log(_STEP) + 2)
    complexities = np.append(complexity, max(complexity, 0.5) * steps)

    def trial(default: int) -> tuple[float, Counts]:
        needed = np.flatnonzero(drafts.needed(outcomes[:, 0], complexities, most, default))
        predicted = np.append(drafts.decisions[needed], default)[drafts[needed].first()]
        return examples.weights[predicted != examples.labels].sum() + complexity * len(needed), needed

    _, needed = min(map(trial, np.argsort(-examples.sizes, kind="stable")[:_DEFAULTS_TRIED]), key=lambda one: one[0])
    return _settled(drafts[needed], outcomes[needed], calibration, complexity)


def _ranked(drafts: Drafts, outcomes: Floats, complexity: float) -> tuple[Drafts, Floats]:
    """Safest first. A broad rule moves behind its exceptions if it does worse on the rows left to it."""
    units = drafts.examples.units[drafts.decisions]
    risk = pessimistic_error(outcomes / units)
    whole = (1 - risk) * units[:, 0] / ((1 - risk) * units[:, 0] + risk * units[:, 1])
    order = np.argsort(-whole, kind="stable")
    left = drafts[order].decided() + 2 * outcomes[order] / outcomes[order].sum(axis=1, keepdims=True)
    order = order[np.argsort(-np.minimum(whole[order], left[:, 0] / left.sum(axis=1)), kind="stable")]
    order = order[_exceptions_first(drafts[order], complexity)]
    return drafts[order], outcomes[order]


def _exceptions_first(drafts: Drafts, complexity: float) -> Counts:
    """An order in which those rules for rare classes lead that so mend more than `complexity` errors.

    Such a rule is seldom as safe as the broad rules that overlap it, yet it is right where they are wrong.
    """
    examples = drafts.examples
    if not (rare := is_rare(examples.sizes)[drafts.decisions]).any():
        return np.arange(len(drafts))
    first = drafts.first()
    wrong = (first != NO_RULE) & (np.append(drafts.decisions, 0)[first] != examples.labels)

    def met(rules: Drafts, rows: Counts) -> Floats:
        facts = examples.codes.take(rows, axis=1), examples.labels[rows], examples.weights[rows]
        return examples.masks(rules.accepts).tally(*facts, rules.decisions)[:, -1]

    gains = met(drafts, np.flatnonzero(wrong))[:, 0] * rare
    if len(likely := np.flatnonzero(gains > complexity)):
        gains[likely] -= met(drafts[likely], np.flatnonzero((first != NO_RULE) & ~wrong))[:, 1]
    return np.argsort(gains <= complexity, kind="stable")


def _settled(drafts: Drafts, outcomes: Floats, calibration: Calibration, complexity: float) -> Drafts:
    """Most confident first, unless that costs more than a rule is worth: a broad rule stays behind its exceptions."""

    def cost(decided: Floats) -> float:
        return decided[:, 1].sum() + complexity * decided.any(axis=1).sum()

    decided = drafts.decided()
    for _ in range(_RANKINGS):
        confidences = calibration.confidence(decided, drafts.decisions)
        order = np.argsort(-np.minimum(confidences, calibration.confidence(outcomes, drafts.decisions)), kind="stable")
        if (np.diff(order) > 0).all():
            break
        then = drafts[order].decided()
        if cost(then) > cost(decided) + complexity + _ROUNDING:
            runs = np.cumsum(np.diff(drafts.decisions, prepend=0) != 0)  # within which order decides nothing
            order = np.lexsort((-confidences, runs))
            drafts, decided = drafts[order], drafts[order].decided()
            break
        drafts, outcomes, decided = drafts[order], outcomes[order], then
    return drafts[np.flatnonzero(decided.any(axis=1))]


def _no_riskier(now: Floats, then: Floats) -> Floats:
    return pessimistic_error(now) - pessimistic_error(then)
