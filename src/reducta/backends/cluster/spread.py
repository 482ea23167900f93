"""Rows on workers: the client's handle on their shards, and the tasks that it sends there.

Every result on a worker comes from a task that Dask can run again, so a worker may die at any time. Nothing is
pinned: a shard is freed when the last object that refers to it here is.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.shard import Shard, joined, row_bytes
from reducta.backends.cluster.tasks import Cluster, Future
from reducta.encoding import Encoded

SHARD_BYTES = 1 << 26
_TASK_BYTES = 3 << 27
_TASKS_PER_MEMORY = 14  # a task's shards, and a copy, must fit in what a worker that spills keeps free
_WORTH_CUTTING = 1 << 22  # bytes
_FAN_IN = 8


def add_up(terms: Sequence[Any]) -> Any:
    return reduce(operator.add, terms)


def summed(cluster: Cluster, futures: list[Future]) -> list[Future]:
    """Few enough futures for one task, which add up to the same as these."""
    while len(futures) > _FAN_IN:
        futures = [cluster.submit(add_up, futures[at : at + _FAN_IN]) for at in range(0, len(futures), _FAN_IN)]
    return futures


class Spread:
    """Shards of one table. `outline` is that table without its rows."""

    def __init__(self, cluster: Cluster, outline: Encoded, shards: list[Future], lengths: list[int]) -> None:
        self.cluster, self.outline, self.shards, self.lengths = cluster, outline, shards, lengths
        self.rows = sum(lengths)
        self._backwards = False

    @classmethod
    def of(cls, cluster: Cluster, encoded: Encoded) -> "Spread":
        """Send a table from the client. It goes inside tasks, because Dask cannot recover scattered data."""
        whole, workers = Shard(encoded, range(encoded.rows)), cluster.workers()
        count = min(shard_count(encoded, encoded.rows, len(workers)), encoded.rows)
        spans = even_spans(encoded.rows, count)
        shards = [
            cluster.submit(_sent, near=workers[at % len(workers)], shard=whole.take(slice(*span)))
            for at, span in enumerate(spans)
        ]
        return cls(cluster, whole.take(slice(0)).encoded, shards, [stop - start for start, stop in spans])

    def evened(self) -> "Spread":
        """Cut anew if the shards are too few to occupy all workers, or too large to spill one at a time."""
        workers, size = self.cluster.workers(), row_bytes(self.outline)
        if max(self.lengths) * size <= (_TASK_BYTES if len(self.shards) >= len(workers) else _WORTH_CUTTING):
            return self
        spans = even_spans(self.rows, shard_count(self.outline, self.rows, len(workers)))
        shards = [self.rows_between(*span, near=workers[at % len(workers)]) for at, span in enumerate(spans)]
        return Spread(self.cluster, self.outline, shards, [stop - start for start, stop in spans])

    def require_room(self, rows: int, which: str) -> None:
        """For bringing so many rows together, which takes their parts and the whole at once."""
        what = f"For this question one worker must hold all {rows:,} rows {which}"
        self.cluster.require_room(2 * rows * row_bytes(self.outline), what, "use fewer rows or attributes")

    def groups(self) -> list[tuple[str | None, list[Future]]]:
        """The shards, a task's worth at a time, each with the worker that has them."""
        groups = groups_of(self.cluster, self.shards, [length * row_bytes(self.outline) for length in self.lengths])
        # To and fro, so that a worker that spills starts with the shards that it still has in memory.
        self._backwards = not self._backwards
        return [
            (worker, [self.shards[at] for at in group]) for worker, group in groups[:: -1 if self._backwards else 1]
        ]

    def map(self, function: Callable[..., Any], **arguments: Any) -> list[Future]:
        """Call `function(shards, **arguments)` where the shards are, on each group of them."""
        return [self.cluster.submit(function, group, near=at, **arguments) for at, group in self.groups()]

    def exchange(
        self, deal: Callable[..., list[Any]], merge: Callable[..., Any], count: int, *inputs: Future
    ) -> list[Future]:
        """Each group of shards deals `count` hands, and the i-th result merges every group's i-th hand."""
        cluster, workers = self.cluster, self.cluster.workers()
        hands = [
            cluster.items(cluster.submit(deal, group, *inputs, near=at, count=count), count)
            for at, group in self.groups()
        ]
        return [
            cluster.submit(merge, list(own), near=workers[at % len(workers)])
            for at, own in enumerate(zip(*hands, strict=True))
        ]

    def each(self, function: Callable[..., Any], **arguments: Any) -> list[Any]:
        """The results of `function(shard, **arguments)` for all shards, in no particular order."""
        if not self.shards:
            return []
        groups = self.cluster.gather(self.map(_each, call=partial(function, **arguments)))
        return [result for results in groups for result in results]

    def marks(self, rows: int, function: Callable[..., NDArray[np.bool_]], **arguments: Any) -> NDArray[np.bool_]:
        """A mark for each of the table's rows: that of `function(shard, **arguments)`, or False if it is in none."""
        marks = np.zeros(rows, np.bool_)
        for numbers, bits in self.each(_marked, call=partial(function, **arguments)):
            place = slice(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
            marks[place] = np.unpackbits(bits, count=len(numbers))
        return marks

    def labels(self) -> NDArray[np.uint32]:
        """Every row's decision."""
        return np.concatenate([labels for _, labels in sorted(self.each(_labels), key=lambda found: found[0])])

    def rows_at(self, rows: NDArray[np.intp]) -> Shard:
        """Fetch a few rows, given in ascending order, from shards that are in the table's order."""
        found = sorted(self.each(_rows_at, rows=rows), key=lambda found: found[0])
        return joined([shard for _, shard in found])

    def rows_between(self, start: int, stop: int, near: str | None = None) -> Future:
        """One shard with these rows, from shards that are in the table's order."""
        cuts = []
        for shard, (first, last) in zip(self.shards, pairwise(np.cumsum([0, *self.lengths]).tolist()), strict=True):
            if start <= first and last <= stop:
                cuts.append(shard)
            elif first < stop and start < last:
                cuts.append(self.cluster.submit(Shard.take, shard, rows=slice(max(start - first, 0), stop - first)))
        cuts = cuts or [self.cluster.submit(Shard.take, self.shards[0], rows=slice(0))]
        return self.cluster.submit(joined, cuts, near=near)


def groups_of(cluster: Cluster, futures: list[Future], sizes: list[int]) -> list[tuple[str | None, list[int]]]:
    """The numbers of results of these sizes, a task's worth at a time, each group with the worker that has it."""
    on_worker: dict[str | None, list[list[int]]] = defaultdict(list)
    room: dict[str | None, int] = defaultdict(int)
    for at, (size, worker) in enumerate(zip(sizes, cluster.holders(futures), strict=True)):
        if size > room[worker] or not on_worker[worker]:
            on_worker[worker].append([])
            room[worker] = int(min(_TASK_BYTES, cluster.memory_limit / _TASKS_PER_MEMORY))
        on_worker[worker][-1].append(at)
        room[worker] -= size
    return [(worker, group) for worker, groups in on_worker.items() for group in groups]


def shard_count(outline: Encoded, rows: int, workers: int) -> int:
    """The same number for each worker, and enough to keep each small."""
    return workers * max(1, -(-rows * row_bytes(outline) // (SHARD_BYTES * workers)))


def even_spans(rows: int, count: int) -> list[tuple[int, int]]:
    return list(pairwise(rows * at // count for at in range(count + 1)))


def _sent(shard: Shard) -> Shard:
    return shard


def _each(shards: list[Shard], call: Callable[[Shard], Any]) -> list[Any]:
    return [call(shard) for shard in shards]


def _labels(shard: Shard) -> tuple[int, Any]:
    return shard.span[0], shard.encoded.labels


def _rows_at(shard: Shard, rows: NDArray[np.intp]) -> tuple[int, Shard]:
    first = shard.span[0]
    return first, shard.take(rows[(first <= rows) & (rows < first + len(shard))] - first)


def _marked(shard: Shard, call: Callable[[Shard], NDArray[np.bool_]]) -> tuple[Any, NDArray[np.uint8]]:
    return shard.span, np.packbits(call(shard))
