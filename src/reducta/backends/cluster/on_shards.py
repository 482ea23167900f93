"""What a worker works out for a `SpreadPartition`, one shard at a time, with the local partition."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.counting import Counts, blocks_of
from reducta.backends.cluster.shard import Shard
from reducta.granules import Granules, Pair, Partition
from reducta.granules.signatures import block_signatures
from reducta.measures import Measure, Signature

_SAMPLE_ROWS = 1 << 17


@dataclass(frozen=True)
class View:
    """A set of attributes of a table of `rows` rows."""

    attributes: tuple[int, ...]
    decided: bool
    rows: int

    def _of(self, shard: Shard) -> Granules:
        return shard.granules(self.attributes, self.decided)

    def total(self, shard: Shard, measure: Measure) -> int:
        return self._of(shard).total(measure.of_whole_table(self.rows))

    def sample_total(self, shards: list[Shard], measure: Measure) -> int:
        return self.total(shards[0].take(slice(_SAMPLE_ROWS)), measure)

    def totals(self, shard: Shard, candidates: Sequence[int], measure: Measure) -> NDArray[np.int64]:
        return self._of(shard).totals(candidates, measure.of_whole_table(self.rows))

    def changed_rows(self, shard: Shard, signature: Signature) -> int:
        return self._of(shard).changed_rows(signature)

    def conflicts(self, shard: Shard, limit: int, measure: Measure | None) -> list[Pair]:
        pairs = np.array(self._of(shard).conflicts(limit, measure), np.intp).reshape(-1, 2)
        return [(first, second) for first, second in np.sort(shard.numbers[pairs]).tolist()]

    def unsettled_blocks(self, shard: Shard) -> NDArray[np.int64]:
        """Two lines: the rows in unsettled blocks, and the first row of each one's block."""
        partition = self._of(shard)
        assert isinstance(partition, Partition)
        unsettled = partition.boundary()
        _, firsts, blocks = np.unique(partition.row_signatures("block")[unsettled], True, True)
        rows = shard.numbers[unsettled].astype(np.int64)
        return np.array([rows, rows[firsts][blocks]])

    def boundary(self, shard: Shard) -> NDArray[np.bool_]:
        return self._of(shard).boundary()

    def upper(self, shard: Shard, label: int) -> NDArray[np.bool_]:
        return self._of(shard).upper(label)

    def membership(self, shard: Shard, label: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        return shard.numbers, self._of(shard).membership(label)

    def equal_to(self, shard: Shard, example: Shard) -> NDArray[np.bool_]:
        equal = np.ones(len(shard), np.bool_)
        for attribute in self.attributes:
            equal &= shard.encoded.codes(attribute) == example.encoded.codes(attribute)[0]
        return equal


def has_label(shard: Shard, label: int) -> NDArray[np.bool_]:
    return np.asarray(shard.encoded.labels == label)


def class_sizes(shard: Shard, decided: bool) -> NDArray[np.uint32]:
    labels, classes = shard.encoded.labels, shard.encoded.classes
    sizes = np.bincount(labels, minlength=classes) if decided and labels is not None else np.array([len(shard)])
    return sizes.astype(np.uint32)


def cell_signatures(
    cells: NDArray[np.int64], sizes: NDArray[np.int64], classes: int, signature: Signature
) -> NDArray[np.int64]:
    """Each cell's signature, where a cell is block * classes + label and the cells ascend."""
    starts = np.flatnonzero(np.diff(cells // classes, prepend=-1, append=-1))
    return np.repeat(block_signatures(starts, cells % classes, sizes, classes, signature), np.diff(starts))


def _filled_cells(counts: Counts) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    by_block = counts.cells.T.ravel().astype(np.int64)
    return np.flatnonzero(by_block), by_block[by_block > 0]


def changes_if_settled(counts: Counts, signature: Signature) -> int:
    """How many rows' signatures would have changed if all attributes settled every row, leaving it its decision."""
    cells, sizes = _filled_cells(counts)
    classes = len(counts.cells)
    return int(sizes[cell_signatures(cells, sizes, classes, signature) != cells % classes].sum())


def changes_among_unsettled(shard: Shard, counts: Counts, signature: Signature) -> int:
    """What to add to `changes_if_settled` for a shard of whole blocks of all attributes."""
    encoded, classes = shard.encoded, len(counts.cells)
    full = shard.granules(range(encoded.width), decided=True)
    assert isinstance(full, Partition) and encoded.labels is not None
    rows = np.flatnonzero(full.boundary())
    labels = encoded.labels[rows].astype(np.int64)
    coarse, coarse_sizes = _filled_cells(counts)
    fine_of_row = (counts.cells.shape[1] + full.row_signatures("block")[rows]) * classes + labels
    fine, fine_sizes = np.unique(fine_of_row, return_counts=True)
    cells = np.concatenate([coarse, fine])
    numbers = cell_signatures(cells, np.concatenate([coarse_sizes, fine_sizes]), classes, signature)
    ours = numbers[np.searchsorted(cells, blocks_of(encoded, counts.attributes)[rows] * classes + labels)]
    return int(
        np.count_nonzero(ours != numbers[np.searchsorted(cells, fine_of_row)]) - np.count_nonzero(ours != labels)
    )
