"""Numbers that describe a set of attributes."""

import math
from dataclasses import asdict, dataclass

from reducta.measures import ENTROPY, GRANULARITY, PLAIN_GRANULARITY, POSITIVE, ROUGH_ENTROPY, Measure
from reducta.options import Names, as_names
from reducta.reduction.goals import goal_of
from reducta.search.pruning import leave_one_out
from reducta.table import Table, require_table


@dataclass(frozen=True)
class Quantities:
    """The last three are None for a table with no decision. Entropies are in bits."""

    compatibility: int
    """Xia: the ordered pairs of similar rows, each row with itself included."""
    granularity: float
    """Xia: compatibility over all ordered pairs."""
    rough_entropy: float
    information_entropy: float
    conditional_entropy: float | None = None
    mutual_information: float | None = None
    positive_share: float | None = None
    """γ: the share of rows in the positive region."""

    def to_dict(self) -> dict[str, float | None]:
        return asdict(self)


def loss(table: Table, attributes: Names | None = None, measure: str | Measure | None = None) -> float:
    """The loss under these attributes, or under all. Lower is better."""
    goal = goal_of(table, measure)
    return goal.loss(table.granules_under(attributes).total(goal.measure))


def significance(
    table: Table, attributes: Names | None = None, measure: str | Measure | None = None
) -> dict[str, float]:
    """For every attribute of the table: the loss added by taking it out of `attributes`, or saved by putting it in."""
    goal = goal_of(table, measure)
    granules = table.granules_under(attributes)
    current, scale = granules.total(goal.measure), goal.measure.scale(len(table))
    changes = {
        one: others.total(goal.measure) - current for one, others in leave_one_out(goal.root, granules.attributes)
    }
    outside = [attribute for attribute in range(granules.width) if attribute not in changes]
    changes |= zip(outside, (current - granules.totals(outside, goal.measure)).tolist(), strict=True)
    slack = goal.measure.slack(len(table))
    return {name: changes[at] / scale if abs(changes[at]) > slack else 0.0 for at, name in enumerate(table.attributes)}


def quantities(table: Table, attributes: Names | None = None) -> Quantities:
    """The quantities that the papers report, under these attributes or under all."""
    require_table(table)
    rows, blind = len(table), table.granules_under(attributes, decided=False)
    pairs = blind.total(PLAIN_GRANULARITY) + rows
    rough = ROUGH_ENTROPY.loss(blind.total(ROUGH_ENTROPY), rows)
    plain = pairs, pairs / rows**2, rough, max(math.log2(rows) - rough, 0.0)
    if table.decision is None:
        return Quantities(*plain)
    granules = table.granules().refine(blind.attributes)
    entropy = granules.total(ENTROPY)
    information = ENTROPY.loss(table.granules().total(ENTROPY) - entropy, rows)
    return Quantities(*plain, ENTROPY.loss(entropy, rows), information, 1 - granules.total(POSITIVE) / rows)


def dependency(table: Table, of: Names, on: Names) -> float:
    """Xia's degree k: of the pairs of rows that are similar under `on`, the share also similar under `of`.

    It is 1 exactly when the dependency is complete. `of` may name the decision.
    """
    require_table(table)
    names = as_names("of", of)
    decision = table.decision.name if table.decision else None
    dependent = table.indices([name for name in names if name != decision])
    given = table.granules_under(on, decided=False)
    agreeing = given.intersect(dependent).total(PLAIN_GRANULARITY) + len(table)
    if decision in names:
        agreeing -= table.granules().refine(given.attributes).intersect(dependent).total(GRANULARITY)
    return agreeing / (given.total(PLAIN_GRANULARITY) + len(table))
