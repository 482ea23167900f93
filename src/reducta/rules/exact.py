"""Rules that describe a table exactly: certain ones for the lower approximations, possible ones for the boundary."""

from dataclasses import replace

import numpy as np

from reducta.rules.drafts import Drafts, no_more_wrong
from reducta.rules.examples import Examples
from reducta.rules.masks import NO_RULE, Flags, Floats
from reducta.rules.matcher import check_size
from reducta.rules.tree import Grower


def exact_rules(weighted: Examples) -> Drafts:
    """Certain rules first. Weights have no say in them, since every row must be described."""
    examples = weighted.unweighted()
    grower = Grower(examples, examples.regions)
    leaves, _ = grower.drafts(grower.grow(), 0.0)
    certain, _ = leaves[leaves.certain()].shortened(no_more_wrong, wary=True)
    described = _descriptions(examples, certain.first() == NO_RULE)
    certain += described[described.certain()].shortened(no_more_wrong, wary=True)[0]
    doubtful = certain.first() == NO_RULE
    possible, _ = _descriptions(examples, doubtful).shortened(_same_precision)

    drafts = certain + possible
    is_possible = np.arange(len(drafts)) >= len(certain)
    plain = replace(drafts, labels=examples.labels, decisions=drafts.decisions % examples.classes)
    right, wrong = plain.tally()[:, -1].T
    order = np.lexsort((-right, wrong / (right + wrong), is_possible))
    groups = (2 * drafts.decisions + is_possible)[order], 2 * examples.regions + doubtful
    return replace(plain[order][drafts[order].needed(right[order], np.zeros(1), groups=groups)], examples=weighted)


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


def _same_precision(now: Floats, then: Floats) -> Floats:
    return np.where(then[..., 1] * now[..., 0] == now[..., 1] * then[..., 0], then[..., 0], -1.0)
