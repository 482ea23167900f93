"""The public way from a table to its rules."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.measures import Measure
from reducta.notices import Notice
from reducta.options import Names, as_names, require_count
from reducta.phrasing import listed
from reducta.prediction.cells import recipe_of
from reducta.reduction.choice import FEWEST_ROWS_TO_SCREEN, choose_attributes
from reducta.rules.complexity import cross_validate
from reducta.rules.confidence import Calibration, expected_errors
from reducta.rules.decision_list import covering_rules, few_rules
from reducta.rules.drafts import Drafts
from reducta.rules.exact import exact_rules
from reducta.rules.examples import Examples
from reducta.rules.masks import NO_RULE
from reducta.rules.matcher import by_support, partial_matches
from reducta.rules.rule import Rule
from reducta.rules.rule_set import RuleSet
from reducta.rules.tree import Grower
from reducta.runtime.progress import report
from reducta.table import Table, require_table
from reducta.table.timing import RowContext

_MOST_ROWS_FROM_WORKERS = 1_000_000
_LEAVES_FOR_EACH_RULE = 4


def induce_rules(
    table: Table,
    attributes: Names | None = None,
    *,
    prune: bool = True,
    max_rules: int | None = None,
    screen: bool = True,
    k: int | None = None,
    measure: str | Measure | None = None,
    rank: str | Measure | None = None,
    search: str | None = None,
    epsilon: float | Literal["auto"] | None = None,
    keep: Names = (),
    together: Any = (),
    time: Any = None,
    group: Any = None,
    time_format: str | None = None,
) -> RuleSet:
    """Short if-then rules that predict the table's decision, a class or a number.

    Parameters
    ----------
    table : Table
        Its weights count. Of a table that only a cluster's workers hold, a sample is used, with a notice.
    attributes : str or list of str, optional
        What the rules may ask about. By default those that `select_attributes` finds to help on held-out rows.
    prune : bool, default True
        Leave out conditions and rules that held-out rows show to fit noise. Without it, and on a table of under 25
        rows, the rules describe the table exactly, over the attributes of `find_reduct`: each row of the positive
        region gets a certain rule, and each other row a possible one.
    max_rules : int, optional
        At most so many rules, besides the default.
    screen : bool, default True
        False takes the attributes of `find_reduct`, as naming a measure, rank, search or epsilon does.
    k, keep, together
        As for `select_attributes`.
    measure, rank, search, epsilon
        As for `find_reduct`.
    time, group : optional
        As for `select_attributes`. Rules are then pruned, and their confidence judged, by other periods or groups.
        A lone column of timestamps is the time.
    time_format : str, optional
        How the times are written, where that is not evident.

    Returns
    -------
    RuleSet

    Examples
    --------
    >>> import reducta
    >>> rules = reducta.induce_rules(reducta.read("examples/pumps.csv"), max_rules=1)
    >>> print(rules[0], "else", rules.default)
    if seal = leaking then state = fault else good
    """
    require_table(table)
    if table.decision is None:
        raise ReductaError("Rules predict a decision, and this table has none. Name one.")
    if max_rules is not None:
        require_count("max_rules", max_rules, least=1)
        if not prune:
            raise ReductaError("Unpruned rules describe every row, however many it takes. Drop max_rules, or prune.")
    table = table.local(_MOST_ROWS_FROM_WORKERS)
    choice: dict[str, Any] = {"k": k, "measure": measure, "rank": rank, "search": search, "epsilon": epsilon}
    choice = {name: value for name, value in choice.items() if value is not None}
    choice |= {name: value for name, value in (("keep", as_names("keep", keep)), ("together", together)) if value}
    context = RowContext.of(table, time, group, time_format)
    if attributes is None:
        choice |= {"time": time, "group": group, "time_format": time_format}
        reduct = choose_attributes(table, screen=screen and prune, **choice)
        names = reduct.attributes
    elif choice:
        raise ReductaError(f"Give attributes, or {listed(choice)} for the search that would choose them, not both.")
    else:
        reduct, names = None, table.names(table.indices(attributes))

    report("Drafting rules")
    prune = prune and len(table) >= FEWEST_ROWS_TO_SCREEN
    examples = Examples.of(table, names, context, exact=not prune)
    find = _rules_for_classes if table.task == "classes" else _rules_for_a_number
    rules = find(table, examples, prune, max_rules)
    recipe, notices = recipe_of(table, rules.columns), (*table.notices, *rules.notices)
    return replace(rules, attributes=names, recipe=recipe, reduct=reduct, notices=notices, inputs=table.backend.paths)


def _rules_for_classes(table: Table, examples: Examples, prune: bool, most: int | None) -> RuleSet:
    grower = Grower(examples, examples.labels)
    most_leaves = most and _LEAVES_FOR_EACH_RULE * most + examples.classes
    tree, complexity, trials = cross_validate(grower, prune=prune, most_leaves=most_leaves)
    calibration = Calibration.of(examples, trials)
    drafts = covering_rules(grower, tree, complexity, calibration) if prune else exact_rules(examples)
    if most is None or len(drafts) <= most:
        return _described(table, drafts, calibration)
    drafts = few_rules(grower, tree, complexity, calibration, most)
    return replace(_described(table, drafts, calibration), partial_matching=False)


def _described(table: Table, drafts: Drafts, calibration: Calibration) -> RuleSet:
    """The drafts in the user's words, with their figures."""
    assert table.decision is not None
    examples, target, classes = drafts.examples, table.decision.name, table.decision.values
    counted = replace(drafts, examples=examples.unweighted())
    counts, first = counted.tally()[:, -1], drafts.first()
    confidences = calibration.confidence(drafts.decided(), drafts.decisions)

    rivals: list[list[tuple[int, float]]] = [[] for _ in range(len(drafts))]
    wrong = (first != NO_RULE) & (np.append(drafts.decisions, 0)[first] != examples.labels)
    pairs, pair_of = np.unique(first[wrong] * np.int64(len(classes)) + examples.labels[wrong], return_inverse=True)
    for pair, weight in zip(pairs.tolist(), np.bincount(pair_of, examples.weights[wrong]).tolist(), strict=True):
        rivals[pair // len(classes)].append((pair % len(classes), weight))
    figures = zip(
        drafts.conditions(),
        drafts.decisions.tolist(),
        counts.tolist(),
        confidences.tolist(),
        counted.certain().tolist(),
        map(tuple, rivals),
        strict=True,
    )
    sizes = counted.examples.sizes.tolist()
    rules = tuple(
        Rule(
            ask,
            target,
            classes[label],
            int(right),
            trust,
            right / sizes[label],
            sure,
            right / (right + wrong),
            None,
            others,
        )
        for ask, label, (right, wrong), trust, sure, others in figures
    )

    priors = (examples.sizes + 0.5) / (examples.sizes + 0.5).sum()
    unmet = np.bincount(examples.labels, examples.weights * (first == NO_RULE), len(classes)) + priors
    return RuleSet(
        rules,
        target,
        classes[unmet.argmax()],
        (),
        table.options.missing,
        classes=classes,
        priors=tuple(priors.tolist()),
        default_shares=tuple((unmet / unmet.sum()).tolist()),
        partial_matching=not examples.tolerate or _partial_matching_pays(drafts, rules, first, int(unmet.argmax())),
        notices=_unpredicted(table, {*drafts.decisions.tolist(), int(unmet.argmax())}),
    )


def _partial_matching_pays(drafts: Drafts, rules: tuple[Rule, ...], first: NDArray[np.int32], default: int) -> bool:
    """Whether it does no worse than the default on the table's own rows that meet no rule."""
    examples, unmet = drafts.examples, np.flatnonzero(first == NO_RULE)
    order, labels = np.array(by_support(rules), np.intp), examples.labels[unmet]
    found = partial_matches(drafts.accepts, examples.starts, order, examples.codes.take(unmet, axis=1))
    gains = 1.0 * (np.append(drafts.decisions, default)[found] == labels) - (labels == default)
    return bool(gains @ examples.weights[unmet] >= 0)


def _unpredicted(table: Table, predicted: set[int]) -> tuple[Notice, ...]:
    assert table.decision is not None
    lost = [value for label, value in enumerate(table.decision.values) if label not in predicted]
    advice = "" if table.weights is not None else " With weights 'balanced', a rare class counts as much as any other."
    return (Notice("class without rules", f"The rules never predict {listed(lost)}.{advice}"),) if lost else ()


def _rules_for_a_number(table: Table, examples: Examples, prune: bool, most: int | None) -> RuleSet:
    """The leaves of a regression tree. Each predicts the mean of its rows."""
    assert table.decision is not None
    grower, (mean, deviation) = Grower(examples, examples.labels), examples.moments
    tree, complexity, trials = cross_validate(grower, prune=prune, most_leaves=most)
    drafts, nodes = grower.drafts(tree, complexity)
    leaves = tree.nodes[nodes]
    # No more digits than mean anything, since a rule must do just what its text says.
    digits = (4 if prune else 10) - math.floor(math.log10(deviation))
    figures = zip(
        drafts.conditions(),
        (mean + deviation * leaves["value"]).tolist(),
        replace(drafts, examples=examples.unweighted()).tally()[:, -1, 0].tolist(),
        (deviation * expected_errors(leaves, trials)).tolist(),
        strict=True,
    )
    rules = tuple(
        Rule(
            ask,
            table.decision.name,
            round(value, digits) + 0.0,
            int(rows),
            None,
            rows / len(table),
            False,
            error=round(error, digits),
        )
        for ask, value, rows, error in figures
    )
    return RuleSet(rules, table.decision.name, round(mean, digits) + 0.0, (), table.options.missing)
