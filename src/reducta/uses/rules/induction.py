"""Find rules: draft them, drop the conditions that they can do without, rank them, and drop the rules not needed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.options import Names
from reducta.runtime.progress import report
from reducta.searches.reducts import find_reduct
from reducta.table import Table, require_table
from reducta.uses.rules.drafts import Drafts
from reducta.uses.rules.examples import Examples
from reducta.uses.rules.masks import NO_RULE, Counts, Flags
from reducta.uses.rules.matcher import check_size
from reducta.uses.rules.rule import Rule
from reducta.uses.rules.rule_set import RuleSet
from reducta.uses.rules.tree import Grower, Tree

_FEWEST_ROWS_TO_PRUNE = 25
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


def _leaves(examples: Examples, labels: Counts, grower: Grower, tree: Tree, price: float) -> Drafts:
    is_split, _ = tree.cut(price)
    check_size(int(is_split.sum()) + 1, examples.starts[-1])
    accepts, decisions = zip(*grower.leaves(tree, is_split), strict=True)
    return Drafts(examples, labels, np.array(accepts), np.array(decisions))


def _pruned(examples: Examples) -> Drafts:
    grower = Grower(examples, examples.labels)
    tree, price = grower.grow_and_price()
    drafts = _leaves(examples, examples.labels, grower, tree, price)
    drafts = drafts.shortened(_no_riskier if price else _no_more_wrong)
    return drafts[np.argsort(_risk(drafts.tally()[:, -1]), kind="stable")].thinned(price)


def _exact(examples: Examples) -> Drafts:
    """Certain rules for the lower approximations, and possible ones for every decision in the boundary."""
    grower = Grower(examples, examples.regions)
    leaves = _leaves(examples, examples.regions, grower, grower.grow(), 0.0)
    leaves = leaves[leaves.certain()].shortened(_no_more_wrong, possibly=True)
    described = _descriptions(examples, leaves.first() == NO_RULE)
    is_certain = described.certain()
    certain = leaves + described[is_certain].shortened(_no_more_wrong, possibly=True)
    possible = described[certain.first()[leaves.first() == NO_RULE] == NO_RULE].shortened(_same_confidence)

    drafts = certain + possible
    is_possible = np.arange(len(drafts)) >= len(certain)
    right, wrong = (
        replace(drafts, labels=examples.labels, decisions=drafts.decisions % examples.classes).tally()[:, -1].T
    )
    order = np.lexsort((-right, wrong / (right + wrong), is_possible))
    groups = (2 * drafts.decisions + is_possible)[order], 2 * examples.regions + (certain.first() == NO_RULE)
    return drafts[order].thinned(0.0, groups)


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
