"""An equivalence as it travels: which rows of the boundary region are still alike, and nothing of why."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.encoding.encoded import NARROW_CODES
from reducta.granules import Partition
from reducta.granules.layout import ALL_ROWS, Indices, Layout


class Classes(NamedTuple):
    """A `Layout` with its granules numbered by their first rows.

    A site's own numbering follows the order of its values. This one depends on the relation alone.
    """

    boundary: NDArray[np.uint8]
    """One bit for each row."""
    cell: NDArray[Any]
    counts: Indices
    starts: Indices

    @classmethod
    def of(cls, partition: Partition) -> "Classes":
        layout, cells = partition.layout, len(partition.layout.counts)
        cell = layout.cell
        if len(cell) < partition.rows or len(layout.rows):
            cell = np.full(partition.rows, cells, np.uint32)
            cell[layout.rows] = layout.cell
        boundary = cell < cells
        cell = cell if boundary.all() else cell[boundary]
        first_row = np.full(cells, len(cell), np.uint32)
        np.minimum.at(first_row, cell, np.arange(len(cell), dtype=np.uint32))
        heads, lengths = layout.starts[:-1].astype(np.intp), np.diff(layout.starts).astype(np.intp)
        order = np.argsort(np.minimum.reduceat(first_row, heads))
        starts = np.concatenate(([0], lengths[order].cumsum()))
        old_cell = np.repeat(heads[order] - starts[:-1], lengths[order]) + np.arange(cells)
        new_cell = np.empty(cells, np.min_scalar_type(cells))
        new_cell[old_cell] = np.arange(cells)
        return cls(np.packbits(boundary), new_cell.take(cell), layout.counts[old_cell], starts.astype(np.uint32))

    def rows(self) -> Indices:
        """Those of the boundary region."""
        return np.flatnonzero(np.unpackbits(self.boundary).view(np.bool_)).astype(np.uint32)

    def granules(self) -> Indices:
        """The granule of each of `rows`."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.uint32), np.diff(self.starts)).take(self.cell)

    def partition(self, root: Partition) -> Partition:
        """These classes as the starting point for the attributes of `root`."""
        rows = ALL_ROWS if len(self.cell) == root.rows else self.rows()
        return root.starting_from(Layout(rows, self.cell.astype(np.uint32), self.counts, self.starts, False))


def with_columns(encoded: Encoded, *relations: Classes) -> Encoded:
    """`encoded` with one more attribute for each relation, which makes the same rows alike."""
    for codes in [_as_codes(classes, encoded) for classes in relations]:
        size, narrow, wide = int(codes.max()) + 1, encoded.narrow, encoded.wide
        if size > NARROW_CODES or encoded.is_equivalence:  # a partition takes either kind, and this spares a copy
            wide = wide | {encoded.width: codes}
        else:
            narrow = np.vstack([narrow, codes.astype(np.uint8)])
        encoded = replace(
            encoded,
            narrow=narrow,
            wide=wide,
            slots=np.append(encoded.slots, max(len(narrow) - 1, 0)),
            sizes=np.append(encoded.sizes, size),
            has_missing=np.append(encoded.has_missing, False),
        )
    return encoded


def _as_codes(classes: Classes, encoded: Encoded) -> Indices:
    """A positive row costs nothing in any granule of its own decision, so such rows can share one, or stand alone."""
    granules = np.uint32(len(classes.starts) - 1)
    if encoded.labels is not None and encoded.is_equivalence:
        codes = encoded.labels + granules
    else:
        positive = 1 - np.unpackbits(classes.boundary, count=encoded.rows)
        codes = positive.cumsum(dtype=np.uint32) - positive + granules
    codes[classes.rows()] = classes.granules()
    return codes
