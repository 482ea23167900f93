"""Reducts of a part of the table: bireducts, which choose their rows, and the local reducts of one row."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.granules import Partition
from reducta.granules.clauses.local import RowClauses
from reducta.options import Names, require_count, require_number
from reducta.reduction.all_reducts.problem import ReductProblem
from reducta.search.bireducts import find_bireducts
from reducta.search.hitting.solver import HittingSets
from reducta.table import Table


@dataclass(frozen=True, eq=False)
class Bireduct:
    """Attributes that decide a set of rows, where no attribute can go and no row can be added.

    Attributes
    ----------
    attributes : tuple of str
        In the order picked.
    rows : ndarray of int
        Positions in the table, ascending from 0.

    Examples
    --------
    >>> import reducta
    >>> table = reducta.Table({"a": list("xxyy"), "b": list("uvuv"), "d": list("ppqq")})
    >>> reducta.bireducts(table, 1)[0].to_dict()
    {'attributes': ['a'], 'rows': [0, 1, 2, 3]}
    """

    attributes: tuple[str, ...]
    rows: NDArray[np.intp] = field(repr=False)

    def __eq__(self, other: object) -> bool:
        alike = isinstance(other, Bireduct) and set(self.attributes) == set(other.attributes)
        return alike and np.array_equal(self.rows, other.rows)  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((frozenset(self.attributes), len(self.rows)))

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {"attributes": list(self.attributes), "rows": self.rows.tolist()}


def bireducts(
    table: Table, count: int = 100, epsilon: float = 0.1, seed: int = 0, *, candidates: int | None = None
) -> list[Bireduct]:
    """An ensemble of decision bireducts (Ślęzak and Janusz), each found by a random greedy search.

    Parameters
    ----------
    table : Table
        With classes for a decision, and rows that are equal or not: no tolerated missing values, intervals or radius.
    count : int
        How many to find. Some may be the same.
    epsilon : float
        Attributes are picked until keeping each granule's commonest decision would leave out at most this share of
        the rows more than under all attributes. Each granule then draws its decision by its share, so a bireduct
        may leave out more.
    seed : int
        The same seed gives the same bireducts, and a larger `count` only adds to them.
    candidates : int, optional
        Each pick is the best by entropy of so many random attributes, judged on a sample of a tall table.
        By default the square root of the number of attributes, rounded up.

    Returns
    -------
    list of Bireduct

    Examples
    --------
    >>> import reducta
    >>> table = reducta.read("examples/papers/cars.csv", missing="value")
    >>> found = reducta.bireducts(table, count=20, epsilon=0.2)
    >>> len(found), all(len(one.rows) >= 4 for one in found)
    (20, True)
    """
    require_count("count", count)
    require_number("epsilon", epsilon, most=1)
    require_count("seed", seed)
    require_count("candidates", 1 if candidates is None else candidates, least=1)
    root = ReductProblem.of(table, None, 0.0, ()).goal.root
    if table.decision is None:
        raise ReductaError("A bireduct keeps rows whose decisions agree, and this table has no decision. Name one.")
    if not table.is_equivalence:
        raise ReductaError(
            "Bireducts need rows that are equal or not, and this table has tolerated missing values, intervals, a "
            "radius or Fuzzy. Use missing='value' with bins."
        )
    found = find_bireducts(
        root if isinstance(root, Partition) else Partition.of(table.encoded),
        math.floor(Fraction(repr(float(epsilon))) * len(table)),
        min(int(candidates or math.ceil(math.sqrt(root.width))), root.width),
        list(np.random.SeedSequence(int(seed)).generate_state(int(count), np.uint64)),
    )
    return [Bireduct(table.names(attributes), table.positions(rows)) for attributes, rows in found]


def local_reducts(
    table: Table, row: int, max_size: int | None = None, *, keep: Names = ()
) -> Iterator[tuple[str, ...]]:
    """The minimal sets of attributes that tell one row from the rows of other decisions, as far as all attributes do.

    Parameters
    ----------
    table : Table
        With no decision, the row is told from every other.
    row : int
        Its position in the table, from 0.
    max_size : int, optional
        Only sets of at most so many attributes, those in `keep` included.
    keep : str or list of str
        Attributes that every set holds, whether it needs them or not.

    Returns
    -------
    iterator of tuple of str
        Found as they are asked for, since a wide table has billions. Sets that need no late column come first.

    Examples
    --------
    >>> import reducta
    >>> list(reducta.local_reducts(reducta.read("examples/papers/cars.csv"), 2))
    [('size',)]
    """
    problem = ReductProblem.of(table, None, 0.0, keep)
    if table.options.numeric.graded:
        raise ReductaError(
            "Local reducts need rows that are similar or not, and Fuzzy grades them. Use Radius or Bins."
        )
    budget = problem.budget(max_size)
    solver = HittingSets(RowClauses(table.encoded, table.row_at(row)), problem.keep)
    return chain.from_iterable(problem.named(batch, with_kept=True) for batch in solver.ascending(budget))
