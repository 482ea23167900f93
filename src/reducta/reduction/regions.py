"""Which rows a set of attributes decides, and which it leaves in doubt."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.errors import ReductaError, unknown_name
from reducta.granules import Granules, Pair
from reducta.options import Names, require_count
from reducta.table import Table, require_table

Rows = NDArray[np.intp]


class Regions:
    """The rough approximations of the decision classes. Rows are positions in the user's table, ascending from 0."""

    def __init__(self, table: Table, granules: Granules) -> None:
        if table.decision is None:
            raise ReductaError("Approximations are of decision classes, and this table has no decision. Name one.")
        self.attributes = table.names(granules.attributes)
        self.classes = table.decision.values
        self._table, self._granules = table, granules
        self._doubtful = granules.boundary()

    def __repr__(self) -> str:
        return f"<Regions: {len(self.positive):,} positive and {len(self.boundary):,} boundary rows>"

    @cached_property
    def positive(self) -> Rows:
        """The rows whose decision is certain."""
        return self._rows(~self._doubtful)

    @cached_property
    def boundary(self) -> Rows:
        """The rows that are similar to a row of another decision."""
        return self._rows(self._doubtful)

    def lower(self, decision: Any) -> Rows:
        """The rows that certainly have this decision."""
        return self._rows(self._upper(decision) & ~self._doubtful)

    def upper(self, decision: Any) -> Rows:
        """The rows that possibly have it."""
        return self._rows(self._upper(decision))

    def negative(self, decision: Any) -> Rows:
        """The rows that certainly do not."""
        return self._rows(~self._upper(decision))

    def conflicts(self, limit: int = 20) -> tuple[Pair, ...]:
        """Examples of similar rows with different decisions."""
        require_count("limit", limit)
        return self._table.position_pairs(self._granules.conflicts(limit))

    def to_dict(self) -> dict[str, Any]:
        """The size of each region, and examples of conflicts."""
        rows, classes = len(self._doubtful), []
        for decision in self.classes:
            possible = self._upper(decision)
            upper, boundary = int(np.count_nonzero(possible)), int(np.count_nonzero(possible & self._doubtful))
            sizes = {"lower": upper - boundary, "upper": upper, "boundary": boundary, "negative": rows - upper}
            classes.append({"decision": decision, **sizes})
        return {
            "attributes": list(self.attributes),
            "rows": rows,
            "positive": len(self.positive),
            "boundary": len(self.boundary),
            "classes": classes,
            "conflicts": [list(pair) for pair in self.conflicts()],
        }

    @cached_property
    def _label_of(self) -> dict[Any, int]:
        labels = {decision: label for label, decision in enumerate(self.classes)}
        return {str(decision): label for decision, label in labels.items()} | labels

    def _upper(self, decision: Any) -> NDArray[np.bool_]:
        label = self._label_of.get(decision, self._label_of.get(str(decision)))
        if label is None:
            raise unknown_name("decision class", decision, self.classes)
        return self._granules.upper(label)

    def _rows(self, chosen: NDArray[np.bool_]) -> Rows:
        rows = self._table.positions(np.flatnonzero(chosen))
        rows.flags.writeable = False
        return rows


def approximate(table: Table, attributes: Names | None = None) -> Regions:
    """The approximations of the decision classes under these attributes, or under all."""
    require_table(table)
    return Regions(table, table.granules_under(attributes))


def similar_rows(table: Table, row: int, attributes: Names | None = None) -> Rows:
    """The rows that these attributes, or all, cannot tell from `row`, which is among them."""
    require_table(table)
    return table.positions(table.granules_under(attributes).similar(table.row_at(row)))
