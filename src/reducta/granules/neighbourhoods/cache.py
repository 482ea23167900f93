"""What all the neighbourhoods of one table share, and what they have learnt. Each cache has a fixed size."""

from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from reducta.encoding import Encoded
from reducta.granules.neighbourhoods.bitmap_scoring import BitmapScorer
from reducta.granules.neighbourhoods.bitmaps import Indexer
from reducta.granules.neighbourhoods.candidates import Candidates
from reducta.granules.neighbourhoods.patterns import Patterns
from reducta.granules.neighbourhoods.shapes import Rows, Shapes
from reducta.granules.neighbourhoods.tiles import Budgets
from reducta.measures import Measure

Value = TypeVar("Value")

_MOST_TOTALS = 1 << 15


class Recent(Generic[Value]):
    """A value for each of the few sets of attributes that were last used. Threads may lose entries, never mix them."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._entries: dict[frozenset[int], Value] = {}

    def put(self, attributes: frozenset[int], value: Value) -> None:
        older = [entry for entry in self._entries.items() if entry[0] != attributes]
        self._entries = dict([*older[1 - self._most :], (attributes, value)])

    def largest_within(self, attributes: frozenset[int]) -> tuple[frozenset[int], Value] | None:
        subsets = [entry for entry in self._entries.items() if entry[0] <= attributes]
        if not subsets:
            return None
        entry = max(subsets, key=lambda entry: len(entry[0]))
        self.put(*entry)
        return entry


class TableCache:
    """Adding attributes never adds a similar pair, so what is known of a set narrows the work for its supersets."""

    def __init__(self, encoded: Encoded, asked: range) -> None:
        self.encoded, self.asked, self.shapes = encoded, asked, Shapes(encoded)
        self.candidates, self.indexer = Candidates(self.shapes), Indexer(encoded)
        self.bitmap_scorer = BitmapScorer(self.indexer)
        self.boundary = Recent[Rows](24)
        """The asked rows that have a conflict. No other row costs anything, under any measure."""
        self.neighbours = Recent[Rows](4)
        """Those rows and all that are similar to them."""
        self.patterns = Recent[Patterns | None](6)
        self._totals: dict[tuple[Budgets, Measure], dict[int | None, int]] = {}

    @cached_property
    def all_rows(self) -> Rows:
        return np.arange(self.encoded.rows, dtype=np.uint32)

    @property
    def asked_rows(self) -> Rows:
        return self.all_rows[self.asked.start : self.asked.stop]

    @property
    def labels(self) -> Rows:
        """With no decision, every row has a label of its own."""
        return self.all_rows if self.encoded.labels is None else self.encoded.labels

    def totals(self, budgets: Budgets, measure: Measure) -> dict[int | None, int]:
        """The totals counted so far with each attribute added to the first budget, and under None with none added."""
        if len(self._totals) > _MOST_TOTALS:
            self._totals = {}
        return self._totals.setdefault((budgets, measure), {})
