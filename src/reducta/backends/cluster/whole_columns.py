"""Columns whose cuts or kind depend on all of their cells: a few at a time go through `encode` on one worker."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.cluster.files import Files
from reducta.backends.cluster.shard import Shard
from reducta.backends.cluster.tasks import Cluster
from reducta.encoding import Column, encode
from reducta.encoding.encoder import original_positions
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError
from reducta.io import Source
from reducta.io.conventions import Finding
from reducta.io.findings import worded
from reducta.io.spellings import alike_spellings

_BATCH_CELLS = 1 << 25
_BYTES_TO_FIT_A_CELL = 40  # at the least, for the sorted copies and tables that finding cuts takes


def batches(cluster: Cluster, names: list[str], ends: Collection[str], rows: int) -> list[list[str]]:
    """Columns to encode together. The possible `ends` of intervals must see each other."""
    if names and rows * _BYTES_TO_FIT_A_CELL > (memory := cluster.memory_limit):
        raise ReductaError(
            f"Column {names[0]!r} has many values, so one worker must sort all {rows:,} of them, which takes more than "
            f"its {memory / 1e9:.1f} GB. Give the workers more memory, or ignore such columns or cut them beforehand."
        )
    together, single = [name for name in names if name in ends], [name for name in names if name not in ends]
    step = max(1, min(_BATCH_CELLS // rows, -(-len(single) // len(cluster.workers()))))
    return [batch for batch in (together, *(single[at : at + step] for at in range(0, len(single), step))) if batch]


class Fit(NamedTuple):
    columns: list[Column]
    notices: tuple[str, ...]


@dataclass(frozen=True)
class WholeColumns:
    """What a worker must know of the table to encode some of its columns."""

    files: Files
    heading: Source
    decision: str | None
    options: TableOptions
    undecided: NDArray[np.intp]

    def fit(self, parts: Sequence[pl.DataFrame]) -> dict[int | None, Any]:
        """Under each piece's number its rows of the codes, and under None the `Fit`."""
        frame = pl.concat(parts)
        notices, doubts = worded([one for cells in frame for one in self.misspellings(cells)], self._place, True)
        # The decision arrives as codes, already checked.
        options = self.options.with_nominal([] if self.decision is None else [self.decision])
        columns, encoded, _ = encode(
            Source(frame, locate=self._place, doubts=doubts),
            self.decision,
            replace(options, ignore=()),
            among=self.heading.names,
        )
        whole = Shard(encoded.relabel(None), range(encoded.rows))
        spans = enumerate(pairwise(accumulate(map(len, parts), initial=0)))
        fit = Fit([column for column in columns if column.kind != "decision"], notices)
        return {None: fit, **{at: whole.take(slice(*span)) for at, span in spans}}

    def misspellings(self, cells: pl.Series) -> list[Finding]:
        """Values that files spell differently, which no file shows alone."""
        conventions = self.heading.conventions
        is_known = (
            cells.name in conventions.declared
            or cells.name in self.heading.doubts
            or conventions.options.case is not None
        )
        if cells.dtype != pl.String or is_known or len(self.files.parts) == 1:
            return []
        return alike_spellings([cells.name], cells, cells.unique().drop_nulls())

    def _place(self, row: int) -> str:
        position = int(original_positions(np.array([row]), self.undecided)[0])
        return self.files.cite([position])[position][0]
