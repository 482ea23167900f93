"""A table whose cells are in this process."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import polars as pl

from reducta.backends.base import Backend, in_order
from reducta.encoding import Column, Encoded, Encoding
from reducta.encoding.decision import Decision
from reducta.encoding.options import TableOptions
from reducta.granules import Granules, granules_of
from reducta.io import Source
from reducta.relations import Fuzzy


class Local(Backend):
    """With `on_workers`, a copy of the codes on a cluster does the counting."""

    holds_cells = True

    def __init__(
        self,
        source: Source,
        encoding: Encoding,
        options: TableOptions,
        on_workers: Callable[[bool], Granules] | None = None,
    ) -> None:
        self._source, self.encoding, self.options, self._on_workers = source, encoding, options, on_workers
        self.columns, encoded, decision = encoding
        self.rows, self.is_equivalence = encoded.rows, encoded.is_equivalence and not options.numeric.graded
        self.notices, self.paths = source.notices, source.paths
        if decision and decision.column.gaps:
            self.undecided = np.flatnonzero(~decision.known)

    def granules(self, decided: bool) -> Granules:
        if self._on_workers:
            return self._on_workers(decided)
        encoded, decision = self.encoded if decided else self.encoded.relabel(None), self.decision
        if not self.options.numeric.graded:
            return granules_of(encoded)
        from reducta.granules.fuzzy import FuzzyGranules

        targets = decision.cells[decision.known] if decided and decision and encoded.labels is None else None
        return FuzzyGranules.of(encoded, cast(Fuzzy, self.options.numeric), targets)

    def original(self, columns: Sequence[Column]) -> pl.DataFrame:
        return self._source.original(in_order(self._source.names, columns))

    def cite(self, positions: Sequence[int], column: str | None = None) -> list[tuple[str, object]]:
        cells = self._source.frame[column] if column is not None and column in self._source.names else None
        return [(self._source.place(position), None if cells is None else cells[position]) for position in positions]

    @property
    def source(self) -> Source:
        return self._source

    @property
    def encoded(self) -> Encoded:
        return self.encoding.encoded

    @property
    def decision(self) -> Decision | None:
        return self.encoding.decision

    def copy(self) -> "Local":
        """Without the engine, which belongs to this process."""
        return Local(self._source, self.encoding._replace(columns=self.columns), self.options)
