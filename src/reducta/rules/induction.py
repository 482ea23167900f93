"""Find rules: draft them, drop the conditions that they can do without, rank them, and drop the rules not needed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.options import Names
from reducta.reduction.reducts import find_reduct
from reducta.rules.drafts import Drafts
from reducta.rules.examples import Examples
from reducta.rules.masks import NO_RULE, Counts, Flags
from reducta.rules.matcher import check_size
from reducta.rules.rule import Rule
from reducta.rules.rule_set import RuleSet
from reducta.rules.splitting import LABEL
from reducta.rules.tree import Grower, Tree
from reducta.runtime.progress import report
from reducta.table import Table, require_table

_FEWEST_ROWS_TO_PRUNE = 25
_BATCH = 256
_DEVIATIONS = 0.69  # the upper quartile of the normal distribution


def induce_rules(table: Table, attributes: Names | None = None, *, prune: bool = True) -> RuleSet:
    """Short if-then rules that predict the table's decision.

    Args:
        attributes: What the rules may ask about. By default the reduct that `find_reduct(table)` gives.
        prune: Leave out conditions and rules that held-out rows show to fit noise. Without it, and on a table of
            under 25 rows, each row of the positive region gets a certain rule and each other row a possible one.
    """
    require_table(table)
    if table.decision is None:
        raise ReductaError("Rules predict a decision, and this table has none. Name one.")
    _ = table.encoded  # refuses a table whose rows are only on a cluster, before the search
    names = find_reduct(table).attributes if attributes is None else table.names(table.indices(attributes))
    report("Drafting rules")
    examples = Examples.of(table, names)
    drafts = _pruned(examples) if prune and len(table) >= _FEWEST_ROWS_TO_PRUNE else _exact(examples)

    certain = drafts.certain()
    drafts = replace(drafts, labels=examples.labels, decisions=drafts.decisions % examples.classes)
    sizes = np.bincount(examples.labels, examples.weights, examples.classes)
    unmet = np.bincount(examples.labels, examples.weights * (drafts.first() == NO_RULE), examples.classes)
    rules = tuple(
        Rule(
            tuple(examples.scales[at].condition(accepts[examples.span(at)]) for at in np.flatnonzero(tested).tolist()),
            table.decision.name,
            table.decision.values[label],
            right,
            right / (right + wrong),
            right / int(sizes[label]),
            is_certain,
        )
        for accepts, tested, label, (right, wrong), is_certain in zip(
            drafts.accepts,
            examples.tested(drafts.accepts),
            drafts.decisions,
            drafts.tally()[:, -1].tolist(),
            certain.tolist(),
            strict=True,
        )
    )
    default = table.decision.values[(unmet + sizes / len(table)).argmax()]
    return RuleSet(rules, table.decision.name, default, names, table.options.missing)


def _leaves(examples: Examples, labels: Counts, grower: Grower, tree: Tree, price: float) -> tuple[Drafts, Counts]:
    """A draft for each leaf, and the leaf of each example."""
    is_split, _ = tree.cut(price)
    check_size(int(is_split.sum()) + 1, examples.starts[-1])
    nodes, accepts = zip(*grower.leaves(tree, is_split), strict=True)
    leaf_of = np.empty(len(labels), np.int64)
    for leaf, node in enumerate(nodes):
        leaf_of[tree.rows(node)] = leaf
    return Drafts(examples, labels, np.array(accepts), tree.nodes[list(nodes), LABEL]), leaf_of


def _pruned(examples: Examples) -> Drafts:
    grower = Grower(examples, examples.labels)
    tree, price = grower.grow_and_price()
    leaves, leaf_of = _leaves(examples, examples.labels, grower, tree, price)
    # Large leaves go first, since once shortened they often do the work of many small ones.
    owed = np.flatnonzero(leaves.decisions[leaf_of] == examples.labels)
    drafts, outcomes, waiting = leaves[np.arange(0)], np.empty((0, 2), np.int64), np.arange(len(leaves))
    if len(leaves) > 1:  # a leaf reached by gaps alone asks nothing, and would push out the rules that do
        waiting = waiting[~leaves.accepts.all(axis=1)]
    while len(waiting):
        debts = np.bincount(leaf_of[owed], examples.weights[owed], len(leaves))
        waiting = waiting[np.argsort(-debts[waiting], kind="stable")]
        waiting = waiting[debts[waiting] > price] if len(drafts) else waiting
        size = max(_BATCH, len(drafts) // 2)
        batch, counts = leaves[waiting[:size]].shortened(_no_riskier if price else _no_more_wrong)
        drafts, outcomes, waiting = drafts + batch, np.vstack((outcomes, counts)), waiting[size:]
        if len(waiting):
            met = examples.masks(batch.accepts).first(examples.codes.take(owed, axis=1))
            owed = owed[(met == NO_RULE) | (batch.decisions[met] != examples.labels[owed])]
    order = _ranking(drafts, outcomes)
    return drafts[order].thinned(outcomes[order, 0], price if len(drafts) > 1 else 0.0)


def _ranking(drafts: Drafts, outcomes: Counts) -> Counts:
    """Safest first. A broad rule moves behind its exceptions if it does worse on the rows that are left to it."""
    risks, examples = _risk(outcomes), drafts.examples
    order = np.argsort(risks, kind="stable")
    first = drafts[order].first()
    wrong = drafts.decisions[order[first]] != examples.labels
    left = np.bincount(2 * order[first] + wrong, examples.weights * (first != NO_RULE), outcomes.size).reshape(-1, 2)
    smoothed = left + 2 * outcomes / outcomes.sum(axis=1, keepdims=True)
    return np.argsort(np.maximum(risks, smoothed[:, 1] / smoothed.sum(axis=1)), kind="stable")


def _exact(examples: Examples) -> Drafts:
    """Certain rules for the lower approximations, and possible ones for every decision in the boundary."""
    grower = Grower(examples, examples.regions)
    leaves, _ = _leaves(examples, examples.regions, grower, grower.grow(), 0.0)
    certain, _ = leaves[leaves.certain()].shortened(_no_more_wrong, wary=True)
    described = _descriptions(examples, certain.first() == NO_RULE)
    certain += described[described.certain()].shortened(_no_more_wrong, wary=True)[0]
    doubtful = certain.first() == NO_RULE
    possible, _ = _descriptions(examples, doubtful).shortened(_same_confidence)

    drafts = certain + possible
    is_possible = np.arange(len(drafts)) >= len(certain)
    right, wrong = (
        replace(drafts, labels=examples.labels, decisions=drafts.decisions % examples.classes).tally()[:, -1].T
    )
    order = np.lexsort((-right, wrong / (right + wrong), is_possible))
    groups = (2 * drafts.decisions + is_possible)[order], 2 * examples.regions + doubtful
    return drafts[order].thinned(right[order], 0.0, groups)


def _descriptions(examples: Examples, chosen: Flags) -> Drafts:
    """For each chosen example, the rule that asks for all that is known of it."""
    count = int(chosen.sum())
    check_size(count, examples.starts[-1])
    accepts = np.zeros((count, examples.starts[-1]), np.bool_)
    for variable, (scale, codes) in enumerate(zip(examples.scales, examples.codes[:, chosen], strict=True)):
        own = accepts[:, examples.span(variable)]
        own[np.arange(count), codes] = True
        if examples.tolerate:
            own[codes == scale.levels] = True
    return Drafts(examples, examples.regions, accepts, examples.regions[chosen])


def _risk(counts: Counts) -> NDArray[np.float64]:
    """A pessimistic error rate for rules with these right and wrong rows: the upper end of Wilson's interval."""
    rows, square = counts.sum(axis=-1), _DEVIATIONS**2
    wrong = np.minimum(counts[..., 1] + 0.5, rows)
    return (wrong + square / 2 + _DEVIATIONS * np.sqrt(wrong * (1 - wrong / rows) + square / 4)) / (rows + square)


def _no_riskier(now: Counts, then: Counts) -> NDArray[np.float64]:
    return _risk(now) - _risk(then)


def _no_more_wrong(now: Counts, then: Counts) -> NDArray[np.float64]:
    return np.where(then[..., 1] == now[..., 1], then[..., 0], -1.0)


def _same_confidence(now: Counts, then: Counts) -> NDArray[np.float64]:
    return np.where(then[..., 1] * now[..., 0] == now[..., 1] * then[..., 0], then[..., 0], -1.0)
