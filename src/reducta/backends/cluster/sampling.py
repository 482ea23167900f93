"""A stratified random sample of rows on workers, for the jobs that need cells in one process.

Rows are drawn by their numbers: a hash of their cells would take or leave all copies of a repeated row together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.on_shards import class_sizes
from reducta.backends.cluster.runs import Counts
from reducta.backends.cluster.shard import Shard
from reducta.backends.cluster.spread import Spread
from reducta.encoding import Column
from reducta.notices import Notice
from reducta.phrasing import listed

_ENOUGH_OF_A_CLASS = 1000


class Drawn(NamedTuple):
    rows: NDArray[np.intp]
    """Ascending, so that a log stays in order."""
    labels: NDArray[np.uint32]
    sizes: Counts
    """Of the classes, in the table."""
    quotas: Counts
    """And in the sample."""
    is_rare: NDArray[np.bool_]
    """Which classes have more than their share of it."""

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """Those that give each class its share of the table again, if it has not. Their mean is 1."""
        if not self.is_rare.any():
            return None
        return (self.sizes / np.maximum(self.quotas, 1) * (len(self.rows) / self.sizes.sum()))[self.labels]

    def notices(self, decision: Column | None, balanced: bool) -> list[Notice]:
        if len(self.rows) == self.sizes.sum():
            return []
        text = f"Used a random sample of {len(self.rows):,} of the {self.sizes.sum():,} rows, in their order."
        if decision and self.is_rare.any():
            rare = listed(decision.values[at] for at in np.flatnonzero(self.is_rare))
            text += f" It has more than its share of the rare {rare}"
            text += "." if balanced else ", and rows are weighted to make up for that."
        return [Notice("sample", text)]


def quotas_of(sizes: Counts, most_rows: int) -> tuple[Counts, NDArray[np.bool_]]:
    """Rows in proportion to each class, but enough of a rare one; and which are rare. Those get a quarter at most."""
    if sizes.sum() <= most_rows:
        return sizes, np.zeros(len(sizes), np.bool_)
    enough = np.minimum(sizes, min(_ENOUGH_OF_A_CLASS, most_rows // (4 * len(sizes))))
    is_rare = sizes * (most_rows / sizes.sum()) < -(-enough // 2)  # a smaller gain is not worth the weights
    common = np.where(is_rare, 0, sizes)
    shares = np.diff(common.cumsum() * (most_rows - enough[is_rare].sum()) // common.sum(), prepend=0)
    return np.where(is_rare, enough, shares), is_rare


def draw(spread: Spread, most_rows: int) -> Drawn:
    """The same rows of the same table, however it is divided among workers."""
    cluster, random = spread.cluster, np.random.default_rng(0)
    held = np.array(cluster.gather([cluster.derive(class_sizes, one, decided=True) for one in spread.shards]), np.int64)
    sizes, before = held.sum(axis=0), held.cumsum(axis=0) - held
    quotas, is_rare = quotas_of(sizes, most_rows)
    labels = np.repeat(np.arange(len(sizes), dtype=np.uint32), quotas)
    nth = np.concatenate([random.choice(size, quota, replace=False) for size, quota in zip(sizes, quotas, strict=True)])
    asked, found_labels = [], []
    for shard, first, own in zip(spread.shards, before, held, strict=True):
        here = (first[labels] <= nth) & (nth < (first + own)[labels])
        asked.append(cluster.derive(_rows_at, shard, places=(own.cumsum() - own - first)[labels[here]] + nth[here]))
        found_labels.append(labels[here])
    rows = np.concatenate(cluster.gather(asked)).astype(np.intp)
    order = rows.argsort()
    return Drawn(rows[order], np.concatenate(found_labels)[order], sizes, quotas, is_rare)


def _rows_at(shard: Shard, places: Counts) -> NDArray[np.uint32]:
    """The numbers of the rows that are at these places once sorted by class."""
    labels = shard.encoded.labels
    if labels is not None:
        places = labels.astype(np.min_scalar_type(shard.encoded.classes)).argsort(kind="stable")[places]
    return shard.numbers[places]
