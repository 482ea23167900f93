"""A small table's whole discernibility matrix and function, for teaching."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reducta.errors import ReductaError
from reducta.granules.clauses import PairClauses, absorb, costs_add_up
from reducta.granules.clauses.marks import BY_DECISION, decision_marks
from reducta.measures import Measure
from reducta.reduction.all_reducts.problem import ReductProblem
from reducta.table import Table

MOST_ROWS = 200

Clause = tuple[str, ...]


def as_function(clauses: Iterable[Clause]) -> str:
    """A conjunction of disjunctions, as the textbooks write it."""
    return " ∧ ".join(f"({' ∨ '.join(clause)})" if len(clause) > 1 else clause[0] for clause in clauses) or "true"


@dataclass(frozen=True)
class DiscernibilityMatrix:
    """Skowron and Rauszer's matrix. Print it to see it with its function, or index it by a pair of rows.

    Attributes
    ----------
    rows : tuple of int
        Positions in the table, from 0.
    cells : dict
        For each pair of rows that must be told apart, the earlier one first, the attributes that do it.
    clauses : tuple of tuple of str
        The cells after absorption.

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.discernibility_matrix(cars)[0, 2]
    ('size', 'max_speed')
    """

    rows: tuple[int, ...]
    cells: dict[tuple[int, int], Clause]
    clauses: tuple[Clause, ...]

    def __getitem__(self, pair: tuple[int, int]) -> Clause:
        return self.cells.get((min(pair), max(pair)), ())

    @property
    def function(self) -> str:
        """The discernibility function before absorption, with each distinct cell once."""
        return as_function(dict.fromkeys(self.cells.values()))

    @property
    def absorbed_function(self) -> str:
        return as_function(self.clauses)

    def __str__(self) -> str:
        lines = [["", *map(str, self.rows[:-1])]]
        lines += [
            [str(row), *(",".join(self[row, other]) or "-" if other < row else "" for other in self.rows[:-1])]
            for row in self.rows[1:]
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        grid = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return f"{grid}\n\nf = {self.function}\n  = {self.absorbed_function}"


def discernibility_matrix(table: Table, measure: str | Measure | None = None) -> DiscernibilityMatrix:
    """Work out every pair's clause, for a table of at most 200 rows.

    Parameters
    ----------
    table : Table
    measure : str or Precision, optional
        As for `find_reduct`.

    Returns
    -------
    DiscernibilityMatrix

    Examples
    --------
    >>> import reducta
    >>> cars = reducta.read("examples/papers/cars.csv")
    >>> reducta.discernibility_matrix(cars).absorbed_function
    'size ∧ max_speed'
    """
    problem = ReductProblem.of(table, measure, 0.0, ())
    if len(table) > MOST_ROWS:
        raise ReductaError(
            f"The matrix is for tables of at most {MOST_ROWS} rows, not {len(table):,}. Ask for the clauses instead."
        )
    if table.options.numeric.graded:
        raise ReductaError(
            "Under Fuzzy, a pair is told apart to a degree, so it has no cell. Ask for the clauses instead."
        )
    source = PairClauses(table.encoded, problem.goal.root, problem.goal.measure)
    if costs_add_up(table.encoded):
        raise ReductaError(
            "Under Dominance and Radius, attributes tell rows apart together, so a pair has no one cell. "
            "Ask for the clauses instead, or use Overlap and Bins."
        )
    goal, marks = problem.goal, source.marks
    if goal.measure.signature in BY_DECISION:
        marks = decision_marks(table.encoded, goal.root, goal.measure)
    first, second = np.nonzero(np.triu(marks.at_odds(marks)))
    cells = source.of_pairs(first, second)
    told = cells.any(axis=1)
    pairs = table.positions(np.column_stack([first, second])[told]).tolist()
    return DiscernibilityMatrix(
        tuple(table.used_positions.tolist()),
        dict(zip(map(tuple, pairs), problem.named(cells[told]), strict=True)),
        tuple(problem.named(absorb(cells[told]))),
    )
