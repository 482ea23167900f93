"""What a worker works out for a `SpreadPartition`, one shard at a time, with the local partition."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.counting import Counts, granules_of
from reducta.backends.cluster.shard import Shard
from reducta.granules import Granules, Pair, Partition
from reducta.granules.signatures import Cells, joint_signatures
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


def boundary_cells(shard: Shard, decided: bool) -> tuple[Cells, NDArray[np.uint32], NDArray[np.intp]]:
    """`Partition.boundary_cells` under all attributes, with rows numbered as in the whole table."""
    cells, rows, granules = _full(shard, decided).boundary_cells()
    return cells if decided else cells._replace(labels=shard.numbers[cells.labels]), shard.numbers[rows], granules


def _full(shard: Shard, decided: bool) -> Partition:
    return cast(Partition, shard.granules(range(shard.encoded.width), decided))


def changes_if_consistent(counts: Counts, signature: Signature) -> int:
    """How many rows' signatures would have changed if all attributes left each row just its own decision."""
    cells = counts.filled()
    numbers = joint_signatures([cells], len(counts.cells), signature)[0]
    return int(cells.counts[numbers.repeat(np.diff(cells.starts)) != cells.labels].sum())


def changes_in_boundary(shard: Shard, counts: Counts, signature: Signature) -> int:
    """What to add to `changes_if_consistent` for a shard of whole granules of all attributes."""
    fine, rows, granules = _full(shard, True).boundary_cells()
    coarse, full = joint_signatures([counts.filled(), fine], len(counts.cells), signature)
    ours = coarse[
        np.flatnonzero(counts.cells.any(axis=0)).searchsorted(granules_of(shard.encoded, counts.attributes)[rows])
    ]
    return int(
        np.count_nonzero(ours != full[granules]) - np.count_nonzero(ours != cast(Any, shard.encoded.labels)[rows])
    )
