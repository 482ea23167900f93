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
    """The absorbed clauses, smallest first. Attributes meet the goal exactly when they include one of every clause.

    A clause of one attribute is part of the core. Clauses that `keep` satisfies are left out.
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
    """Every reduct, found as it is asked for. Reducts that need no late column come first.

    Args:
        measure, epsilon, keep: The goal, as for `find_reduct`.
        max_size: Only reducts of at most so many attributes, those in `keep` included.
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
    """How many reducts `all_reducts` would list, found much sooner."""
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
    """In how many of the reducts that `all_reducts` would list each attribute appears."""
    problem = ReductProblem.of(table, measure, epsilon, keep)
    budget = problem.budget(max_size)
    tally = HittingSets(problem.source, problem.keep).tally(budget)
    tally[problem.keep] = tally[-1]
    frequency = Frequency(sorted(zip(table.attributes, tally.tolist(), strict=False), key=lambda item: -item[1]))
    frequency.reducts = int(tally[-1])
    return frequency
