"""Columns whose kind or codes depend on all of their cells: a few at a time go through `encode` on one worker."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.cluster.files import Files
from reducta.backends.cluster.shard import Shard
from reducta.backends.cluster.tasks import Cluster
from reducta.encoding import Column, encode
from reducta.encoding.decision import Decision, read_decision
from reducta.encoding.encoded import Codes
from reducta.encoding.encoder import original_positions
from reducta.encoding.options import TableOptions
from reducta.io import Source
from reducta.io.batches import spellings_across_parts
from reducta.io.conventions import Finding
from reducta.io.findings import worded

_BATCH_CELLS = 1 << 25
_BYTES_TO_FIT_A_CELL = 40  # at the least, for the sorted copies and tables that encoding takes


def fits_a_worker(cluster: Cluster, rows: int) -> bool:
    return rows * _BYTES_TO_FIT_A_CELL <= cluster.memory_limit


def require_room(cluster: Cluster, names: Sequence[str], rows: int) -> None:
    what = f"To encode column {names[0]!r}, one worker must hold all {rows:,} of its cells"
    cluster.require_room(rows * (_BYTES_TO_FIT_A_CELL + 16 * (len(names) - 1)), what, "do without this column")


def batches(cluster: Cluster, names: list[str], ends: Collection[str], rows: int) -> list[list[str]]:
    """Columns to encode together. The possible `ends` of intervals must see each other."""
    together, single = [name for name in names if name in ends], [name for name in names if name not in ends]
    cells = int(min(_BATCH_CELLS, cluster.memory_limit / _BYTES_TO_FIT_A_CELL))
    step = max(1, min(cells // rows, -(-len(single) // len(cluster.workers()))))
    return [batch for batch in (together, *(single[at : at + step] for at in range(0, len(single), step))) if batch]


@dataclass(frozen=True)
class WholeColumns:
    """What a worker must know of the table to encode some of its columns.

    Each result has, under None, the columns and the notices about them, and under each piece's number its rows.
    """

    files: Files
    heading: Source
    options: TableOptions
    undecided: NDArray[np.intp]
    spans: list[slice]

    def read_decision(self, parts: Sequence[pl.DataFrame]) -> dict[int | None, Any]:
        source = self._source(parts)
        source.refuse_doubts(self.options.accepts)
        column, cells = read_decision(source, source.names if len(source.names) > 1 else 0, self.options)
        labels: dict[int | None, Any] = {at: cells[span].copy() for at, span in enumerate(self.spans)}
        return {None: (column, source.notices), **labels}

    def fit(self, parts: Sequence[pl.DataFrame], labels: list[Codes], decision: Column | None) -> dict[int | None, Any]:
        source = self._source(parts)
        classes = Decision(decision._replace(gaps=0), np.concatenate(labels, dtype=np.uint32)) if decision else None
        columns, encoded, _ = encode(source, classes, replace(self.options, ignore=()), among=self.heading.names)
        whole = Shard(encoded.relabel(None), range(encoded.rows))
        names = [column.sources[0] for column in columns if column.is_attribute]
        found: dict[int | None, Any] = {None: ([one for one in columns if one.kind != "decision"], source.notices)}
        for piece, span in enumerate(self.spans):
            rows = whole.take(span).encoded
            found[piece] = {name: rows.measured.get(at) or rows.codes(at) for at, name in enumerate(names)}
        return found

    def _source(self, parts: Sequence[pl.DataFrame]) -> Source:
        frame = pl.concat(parts)
        notices, doubts = worded(self.misspellings(frame), self._place, True)
        return Source(frame, notices=notices, locate=self._place, doubts=doubts, conventions=self.heading.conventions)

    def misspellings(self, frame: pl.DataFrame) -> list[Finding]:
        """Values that files spell differently, which no file shows alone."""
        found = spellings_across_parts(frame, self.heading.conventions) if len(self.files.parts) > 1 else []
        return [one for one in found if one.column not in self.heading.doubts]

    def _place(self, row: int) -> str:
        position = int(original_positions(np.array([row]), self.undecided)[0])
        return self.files.cite([position])[position][0]
