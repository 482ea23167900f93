"""List and count the reducts of a table, and its clauses."""

from collections.abc import Iterator
from itertools import chain

from reducta.granules.clauses import Sets
from reducta.measures import Measure
from reducta.options import Names
from reducta.reduction.all_reducts.problem import ReductProblem
from reducta.search.hitting.solver import HittingSets
from reducta.table import Table


def discernibility(
    table: Table, measure: str | Measure | None = None, *, epsilon: float = 0.0, keep: Names = ()
) -> list[tuple[str, ...]]:
    """List the clauses of the discernibility function, after absorption.

    Attributes meet the goal exactly when they include one of every clause. A clause of one is part of the core.

    Parameters
    ----------
    table : Table
    measure : str or Precision, optional
        As for `find_reduct`.
    epsilon : float, default 0
        How much loss to accept, in the measure's own unit.
    keep : str or list of str
        Attributes that are in every reduct, whether it needs them or not.

    Returns
    -------
    list of tuple of str
        Smallest first. Clauses that `keep` satisfies are left out.

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.discernibility(cars)
    [('size',), ('max_speed',)]
    """
    problem = ReductProblem.of(table, measure, epsilon, keep)
    return list(problem.named(HittingSets(problem.source, problem.keep).clauses()))


def all_reducts(
    table: Table,
    measure: str | Measure | None = None,
    max_size: int | None = None,
    *,
    epsilon: float = 0.0,
    keep: Names = (),
) -> Iterator[tuple[str, ...]]:
    """List every reduct, each found as it is asked for.

    Parameters
    ----------
    table : Table
    measure : str or Precision, optional
        As for `find_reduct`.
    max_size : int, optional
        Only reducts of at most so many attributes, those in `keep` included.
    epsilon : float, default 0
        How much loss to accept, in the measure's own unit.
    keep : str or list of str
        Attributes that are in every reduct, whether it needs them or not.

    Returns
    -------
    iterator of tuple of str
        Reducts that need no late column come first.

    Examples
    --------
    >>> import reducta
    >>> xu = reducta.read("examples/papers/xu-intervals.csv", intervals=reducta.Overlap(0.7))
    >>> list(reducta.all_reducts(xu))
    [('a1', 'a2', 'a4'), ('a1', 'a4', 'a5')]
    """
    problem = ReductProblem.of(table, measure, epsilon, keep)
    budget = problem.budget(max_size)

    def batches() -> Iterator[Sets]:
        yield from HittingSets(problem.source, problem.keep).ascending(budget)

    return chain.from_iterable(problem.named(batch, with_kept=True) for batch in batches())


def count_reducts(
    table: Table,
    measure: str | Measure | None = None,
    max_size: int | None = None,
    *,
    epsilon: float = 0.0,
    keep: Names = (),
) -> int:
    """Count the reducts, much sooner than `all_reducts` could list them.

    Parameters
    ----------
    table : Table
    measure : str or Precision, optional
        As for `find_reduct`.
    max_size : int, optional
        Only reducts of at most so many attributes, those in `keep` included.
    epsilon : float, default 0
        How much loss to accept, in the measure's own unit.
    keep : str or list of str
        Attributes that are in every reduct, whether it needs them or not.

    Returns
    -------
    int

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.count_reducts(cars)
    1
    """
    problem = ReductProblem.of(table, measure, epsilon, keep)
    budget = problem.budget(max_size)
    return int(HittingSets(problem.source, problem.keep).tally(budget, by_attribute=False)[-1])


class Frequency(dict[str, int]):
    """For each attribute, the number of reducts that hold it, the most frequent first."""

    reducts: int
    """How many there are in all."""


def attribute_frequency(
    table: Table,
    measure: str | Measure | None = None,
    max_size: int | None = None,
    *,
    epsilon: float = 0.0,
    keep: Names = (),
) -> Frequency:
    """Count in how many reducts each attribute appears.

    Parameters
    ----------
    table : Table
    measure : str or Precision, optional
        As for `find_reduct`.
    max_size : int, optional
        Only reducts of at most so many attributes, those in `keep` included.
    epsilon : float, default 0
        How much loss to accept, in the measure's own unit.
    keep : str or list of str
        Attributes that are in every reduct, whether it needs them or not.

    Returns
    -------
    dict of str to int
        The most frequent first. Its attribute `reducts` is the number of reducts.

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.attribute_frequency(cars)["size"]
    1
    """
    problem = ReductProblem.of(table, measure, epsilon, keep)
    budget = problem.budget(max_size)
    tally = HittingSets(problem.source, problem.keep).tally(budget)
    tally[problem.keep] = tally[-1]
    frequency = Frequency(sorted(zip(table.attributes, tally.tolist(), strict=False), key=lambda item: -item[1]))
    frequency.reducts = int(tally[-1])
    return frequency
