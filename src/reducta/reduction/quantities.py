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
    """What the papers report of a set of attributes. Entropies are in bits.

    Attributes
    ----------
    compatibility : int
        Xia's: the ordered pairs of similar rows, each row with itself included.
    granularity : float
        Knowledge granularity: the compatibility over all ordered pairs.
    rough_entropy, information_entropy : float
        Xu's: the mean logarithm of a granule's size, and that of the rows less it.
    conditional_entropy, mutual_information : float or None
        Of the decision; None without one, and for a number or weights.
    positive_share : float or None
        Pawlak's γ: the share of rows in the positive region.

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.quantities(cars).positive_share
    0.5
    """

    compatibility: int
    granularity: float
    rough_entropy: float
    information_entropy: float
    conditional_entropy: float | None = None
    mutual_information: float | None = None
    positive_share: float | None = None

    def to_dict(self) -> dict[str, float | None]:
        return asdict(self)


def loss(table: Table, attributes: Names | None = None, measure: str | Measure | None = None) -> float:
    """Measure how badly rows that are similar under some attributes disagree on the decision.

    Parameters
    ----------
    table : Table
    attributes : str or list of str, optional
        By default all of them.
    measure : str or Precision, optional
        As for `find_reduct`.

    Returns
    -------
    float
        Lower is better.

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.loss(cars, ["size", "max_speed"], "positive")
    0.5
    """
    goal = goal_of(table, measure)
    return goal.loss(table.granules_under(attributes).total(goal.measure))


def significance(
    table: Table, attributes: Names | None = None, measure: str | Measure | None = None
) -> dict[str, float]:
    """Measure what each attribute of the table adds to a set.

    Parameters
    ----------
    table : Table
    attributes : str or list of str, optional
        By default all of them.
    measure : str or Precision, optional
        As for `find_reduct`.

    Returns
    -------
    dict of str to float
        For a member of the set the loss added by taking it out, and for any other that saved by putting it in.

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> round(reducta.significance(cars, measure="positive")["size"], 2)
    0.17
    """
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
    """Work out the entropies, the granularity and the positive share of a set of attributes.

    Parameters
    ----------
    table : Table
    attributes : str or list of str, optional
        By default all of them.

    Returns
    -------
    Quantities

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.quantities(cars).compatibility
    12
    """
    require_table(table)
    rows, blind = len(table), table.granules_under(attributes, decided=False)
    pairs = blind.total(PLAIN_GRANULARITY) + rows
    rough = ROUGH_ENTROPY.loss(blind.total(ROUGH_ENTROPY), rows)
    plain = pairs, pairs / rows**2, rough, max(math.log2(rows) - rough, 0.0)
    if table.decision is None or not table.is_exact:
        return Quantities(*plain)
    granules = table.granules().refine(blind.attributes)
    entropy = granules.total(ENTROPY)
    information = ENTROPY.loss(table.granules().total(ENTROPY) - entropy, rows)
    return Quantities(*plain, ENTROPY.loss(entropy, rows), information, 1 - granules.total(POSITIVE) / rows)


def dependency(table: Table, of: Names, on: Names) -> float:
    """Find Xia's degree k to which some attributes depend on others. It is not Pawlak's γ, which `quantities` has.

    Parameters
    ----------
    table : Table
    of : str or list of str
        The dependent attributes. It may name the decision.
    on : str or list of str

    Returns
    -------
    float
        Of the pairs of rows that are similar under `on`, the share also similar under `of`. It is 1 exactly when the
        dependency is complete.

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.dependency(cars, of="size", on=["size", "price"])
    1.0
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
