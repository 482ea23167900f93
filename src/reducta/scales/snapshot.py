"""Answers for a multi-scale table as it stands: every level of every attribute is one column of a partition."""

from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.encoding.encoded import NARROW_CODES, Codes
from reducta.granules import Pair, Partition
from reducta.granules.layout import Indices
from reducta.measures import Signature
from reducta.runtime.jit import kernel
from reducta.runtime.progress import report
from reducta.runtime.threads import map_spans
from reducta.scales.hierarchy import Hierarchy, Level

_ALL_BITS = 0xFFFFFFFF
_MOST_MASKED_VALUES = 4096


class Snapshot:
    """Good until the next change. Levels count from 0, and rows are those that have a decision."""

    def __init__(
        self, hierarchies: list[Hierarchy], codes: list[list[Codes]], labels: NDArray[np.int32], classes: int
    ) -> None:
        """`codes` has each attribute's finest level and any after it that are at hand."""
        self.depths = [len(hierarchy) for hierarchy in hierarchies]
        self.first_column = [0, *accumulate(self.depths)]
        self.numbers = np.flatnonzero(labels >= 0) if labels.min() < 0 else None
        if self.numbers is not None:
            labels, codes = labels[self.numbers], [[levels[0][self.numbers]] for levels in codes]
        self._labels, self._classes = labels.astype(np.uint32), classes
        self._columns = [
            (hierarchy, level, at_hand)
            for hierarchy, at_hand in zip(hierarchies, codes, strict=True)
            for level in range(len(hierarchy))
        ]
        self._signatures: dict[Signature, NDArray[np.int64]] = {}

    def __len__(self) -> int:
        return len(self._labels)

    @cached_property
    def encoded(self) -> Encoded:
        return self._encode([_ALL_BITS] * len(self._columns))

    def number(self, row: int) -> int:
        return row if self.numbers is None else int(self.numbers[row])

    @cached_property
    def _partitions(self) -> list[Partition]:
        """One for each level. Each refines the next, so a granule that is pure at a coarse level stays dropped."""
        masks = [_sibling_mask(hierarchy.levels[level]) for hierarchy, level, _ in self._columns]
        partition, chain = Partition.of(self._encode(masks)), []
        top = max(self.depths) - 1
        for level in range(top, -1, -1):
            report(f"Partitioning level {level + 1}")
            changed = [at for at, depth in enumerate(self.depths) if level == top or level < depth - 1]
            partition = partition.refine([self.first_column[at] + min(level, self.depths[at] - 1) for at in changed])
            chain.append(partition)
        return chain[::-1]

    def signatures(self, kind: Signature) -> NDArray[np.int64]:
        """For each row, a number for what it must keep."""
        if kind not in self._signatures:
            self._signatures[kind] = self._partitions[0].row_signatures(kind)
        return self._signatures[kind]

    def conflict(self, kind: Signature, level: int) -> Pair | None:
        """Two rows that are alike at a level and must keep different things; None if the level is consistent."""
        if level == 0 or len(self) == 0 or len((layout := self._partitions[level].layout).counts) == 0:
            return None
        first, second = _first_conflict(layout.rows, layout.cell, layout.starts, self.signatures(kind))
        return None if first < 0 else (min(first, second), max(first, second))

    def consistent_levels(self, kind: Signature) -> int:
        depth = max(self.depths)
        return next((level for level in range(depth) if self.conflict(kind, level)), depth)

    def decision_counts(self, row: int) -> dict[int, int]:
        """How many rows of each decision are alike with a row at the finest level."""
        labels, counts = np.unique(self._labels[self._partitions[0].similar(row)], return_counts=True)
        return dict(zip(labels.tolist(), counts.tolist(), strict=True))

    def _encode(self, masks: list[int]) -> Encoded:
        """Each column's codes, less the bits that are not in its mask."""
        rows = len(self._labels)
        sizes = np.minimum([len(one.levels[level].values) for one, level, _ in self._columns], np.add(masks, 1))
        narrow = np.empty((len(sizes), rows), np.uint8)
        wide = {int(at): np.empty(rows, np.uint32) for at in np.flatnonzero(sizes > NARROW_CODES)}

        def fill(start: int, stop: int) -> None:
            for at, (hierarchy, level, at_hand) in enumerate(self._columns[start:stop], start):
                column = wide[at] if at in wide else narrow[at]
                if level < len(at_hand):
                    mask = masks[at] & np.iinfo(at_hand[level].dtype).max
                    np.bitwise_and(at_hand[level], mask, out=column, casting="unsafe")
                else:
                    _look_up(at_hand[0], hierarchy.ancestors(level) & np.uint32(masks[at]), column)

        map_spans(fill, len(sizes), narrow.size)
        none_missing = np.zeros(len(sizes), np.bool_)
        return Encoded(narrow, np.arange(len(sizes)), sizes, none_missing, self._labels, self._classes, wide=wide)


def _sibling_mask(level: Level) -> int:
    """The fewest low bits that tell apart the codes within each group: fewer bits let one pass take more columns."""
    parents = level.parents
    if 0 < len(parents) <= _MOST_MASKED_VALUES:
        fewest = ((len(parents) - 1) // len(set(parents))).bit_length()
        for mask in ((1 << bits) - 1 for bits in range(fewest, (len(parents) - 1).bit_length())):
            if len({(parent, code & mask) for code, parent in enumerate(parents)}) == len(parents):
                return mask
    return _ALL_BITS


@kernel
def _look_up(codes: Codes, table: Indices, found: NDArray[Any]) -> None:
    for row in range(len(codes)):
        found[row] = table[codes[row]]


@kernel
def _first_conflict(rows: Indices, cell: Indices, starts: Indices, signatures: NDArray[np.int64]) -> Pair:
    granule_of = np.empty(starts[-1], np.uint32)
    for granule in range(len(starts) - 1):
        for one in range(starts[granule], starts[granule + 1]):
            granule_of[one] = granule
    heads = np.full(len(starts), -1)
    for at in range(len(cell)):
        if cell[at] < len(granule_of):
            row, granule = rows[at] if len(rows) else at, granule_of[cell[at]]
            if heads[granule] < 0:
                heads[granule] = row
            elif signatures[heads[granule]] != signatures[row]:
                return heads[granule], row
    return -1, -1
