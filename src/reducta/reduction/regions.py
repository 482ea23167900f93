"""Which rows a set of attributes decides, and which it leaves in doubt."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError, unknown_name
from reducta.granules import Granules, Pair
from reducta.measures.precision import Precision
from reducta.options import Names, require_count
from reducta.table import Table, require_table

Positions = NDArray[np.intp]


class Regions:
    """The rough approximations of the decision classes, as `approximate` gives them.

    Rows are positions in your table, ascending from 0. Below β = 1, "certainly" means for at least that share of a
    row's similar rows. Under `Fuzzy` it means to the degree 1, and "possibly" to any degree above 0.

    Attributes
    ----------
    attributes : tuple of str
    classes : tuple
    beta : float

    Examples
    --------
    >>> import reducta
    >>> regions = reducta.approximate(reducta.read("examples/papers/cars.csv"))
    >>> regions.lower("good").tolist(), regions.upper("good").tolist()
    ([0, 1], [0, 1, 3, 4, 5])
    """

    def __init__(self, table: Table, granules: Granules, precision: Precision) -> None:
        if table.decision is None:
            raise ReductaError("Approximations are of decision classes, and this table has no decision. Name one.")
        self.attributes = table.names(granules.attributes)
        self.classes = table.decision.values
        self._table, self._granules = table, granules
        self.beta, self._precision = precision.beta, precision
        self._doubtful = granules.boundary()
        for label in range(0 if precision.strict else len(self.classes)):
            self._doubtful = self._doubtful & ~precision.is_reached_by(granules.membership(label))

    def __repr__(self) -> str:
        return f"<Regions: {len(self.positive):,} positive and {len(self.boundary):,} boundary rows>"

    @cached_property
    def positive(self) -> Positions:
        """The rows whose decision is certain."""
        return self._rows(~self._doubtful)

    @cached_property
    def boundary(self) -> Positions:
        """The rows whose decision is in doubt."""
        return self._rows(self._doubtful)

    def lower(self, decision: Any) -> Positions:
        """The rows that certainly have a decision.

        Parameters
        ----------
        decision : object
            One of `classes`.

        Returns
        -------
        numpy.ndarray
        """
        return self._rows(self._upper(decision) & ~self._doubtful)

    def upper(self, decision: Any) -> Positions:
        """The rows that possibly have a decision.

        Parameters
        ----------
        decision : object
            One of `classes`.

        Returns
        -------
        numpy.ndarray
        """
        return self._rows(self._upper(decision))

    def negative(self, decision: Any) -> Positions:
        """The rows that certainly do not have a decision.

        Parameters
        ----------
        decision : object
            One of `classes`.

        Returns
        -------
        numpy.ndarray
        """
        return self._rows(~self._upper(decision))

    def membership(self, decision: Any) -> NDArray[np.float64]:
        """The rough membership function of a class.

        Parameters
        ----------
        decision : object
            One of `classes`.

        Returns
        -------
        numpy.ndarray
            For each row that has a decision, the share of its similar rows that have this one.
        """
        return self._granules.membership(self._label(decision))

    @property
    def positive_membership(self) -> NDArray[np.float64]:
        """For each row that has a decision, its degree in the positive region: 0 or 1, except under `Fuzzy`."""
        return self._granules.positive_membership() if self._precision.strict else (~self._doubtful).astype(float)

    def lower_membership(self, decision: Any) -> NDArray[np.float64]:
        """Degrees in the lower approximation of a class: 0 or 1, except under `Fuzzy`.

        Parameters
        ----------
        decision : object
            One of `classes`.

        Returns
        -------
        numpy.ndarray
            For each row that has a decision, 1 less its greatest degree to a row of another class.
        """
        return self._approximation(decision)[0]

    def upper_membership(self, decision: Any) -> NDArray[np.float64]:
        """Degrees in the upper approximation of a class: 0 or 1, except under `Fuzzy`.

        Parameters
        ----------
        decision : object
            One of `classes`.

        Returns
        -------
        numpy.ndarray
            For each row that has a decision, its greatest degree to a row of this class.
        """
        return self._approximation(decision)[1]

    def _approximation(self, decision: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        if self._precision.strict:
            return self._granules.approximation(self._label(decision))
        upper = self._upper(decision).astype(np.float64)
        return upper * self.positive_membership, upper

    def conflicts(self, limit: int = 20) -> tuple[Pair, ...]:
        """Examples of similar rows with different decisions.

        Parameters
        ----------
        limit : int, default 20

        Returns
        -------
        tuple of (int, int)
        """
        require_count("limit", limit)
        return self._table.position_pairs(self._granules.conflicts(limit))

    def to_dict(self) -> dict[str, Any]:
        """The size of each region, and examples of conflicts. Under `Fuzzy`, also each row's memberships."""
        rows, classes, degrees = len(self._doubtful), [], {}
        graded = self._table.options.numeric.graded
        for decision in self.classes:
            possible = self._upper(decision)
            upper, boundary = int(np.count_nonzero(possible)), int(np.count_nonzero(possible & self._doubtful))
            sizes = {"lower": upper - boundary, "upper": upper, "boundary": boundary, "negative": rows - upper}
            if graded:
                lower, higher = self._approximation(decision)
                degrees = {"lower_membership": lower.tolist(), "upper_membership": higher.tolist()}
            classes.append({"decision": decision, **sizes, **degrees})
        return {
            "attributes": list(self.attributes),
            "beta": self.beta,
            "rows": rows,
            "positive": len(self.positive),
            "boundary": len(self.boundary),
            **({"positive_membership": self.positive_membership.tolist()} if graded else {}),
            "classes": classes,
            "conflicts": [list(pair) for pair in self.conflicts()],
        }

    @cached_property
    def _label_of(self) -> dict[Any, int]:
        labels = {decision: label for label, decision in enumerate(self.classes)}
        return {str(decision): label for decision, label in labels.items()} | labels

    def _label(self, decision: Any) -> int:
        label = self._label_of.get(decision, self._label_of.get(str(decision)))
        if label is None:
            raise unknown_name("decision class", decision, self.classes)
        return label

    def _upper(self, decision: Any) -> NDArray[np.bool_]:
        if self._precision.strict:
            return self._granules.upper(self._label(decision))
        return ~self._precision.is_reached_by(1 - self._granules.membership(self._label(decision)))

    def _rows(self, chosen: NDArray[np.bool_]) -> Positions:
        rows = self._table.positions(np.flatnonzero(chosen))
        rows.flags.writeable = False
        return rows


def approximate(table: Table, attributes: Names | None = None, *, beta: float = 1.0) -> Regions:
    """Find the lower and upper approximations of the decision classes.

    Parameters
    ----------
    table : Table
    attributes : str or list of str, optional
        By default all of them.
    beta : float, default 1.0
        Ziarko's precision, above 0.5. A row is in a class's lower approximation when at least this share of its similar
        rows have that class, and in its upper one when more than 1 - beta do.

    Returns
    -------
    Regions

    Examples
    --------
    >>> import reducta
    >>> table = reducta.read("examples/papers/cars.csv")
    >>> reducta.approximate(table).positive.tolist(), reducta.approximate(table, beta=0.6).positive.tolist()
    ([0, 1, 2], [0, 1, 2, 4, 5])
    """
    require_table(table)
    precision = Precision(beta)
    if table.options.numeric.graded and not precision.strict:
        raise ReductaError("beta has no meaning under Fuzzy. To allow for wrong labels, raise its neighbours.")
    return Regions(table, table.granules_under(attributes), precision)


def similar_rows(table: Table, row: int, attributes: Names | None = None) -> Positions:
    """Find a row's granule: the rows that some attributes cannot tell from it.

    Parameters
    ----------
    table : Table
    row : int
        A position in your table, from 0.
    attributes : str or list of str, optional
        By default all of them.

    Returns
    -------
    numpy.ndarray
        Positions in ascending order, `row` among them.

    Examples
    --------
    >>> import reducta
    >>> reducta.similar_rows(reducta.read("examples/papers/cars.csv"), 4).tolist()
    [3, 4, 5]
    """
    require_table(table)
    granules = table.granules_under(attributes, decided=table.is_exact)
    return table.positions(granules.similar(table.row_at(row)))
