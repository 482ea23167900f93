"""Rows on workers: the client's handle on their shards, and the tasks that it sends there.

Every result on a worker comes from a task that Dask can run again, so a worker may die at any time. Nothing is
pinned: a shard is freed when the last object that refers to it here is.
"""

import math
import operator
import pickle
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster import engine
from reducta.backends.cluster.shard import Shard, joined, row_bytes
from reducta.encoding import Encoded
from reducta.runtime.threads import set_threads, thread_count

if TYPE_CHECKING:
    from distributed import Client

Future = Any

SHARD_BYTES = 1 << 26
_TASK_BYTES = 3 << 27
_TASKS_PER_MEMORY = 14  # a task's shards, and a copy, must fit in what a worker that spills keeps free
_WORTH_CUTTING = 1 << 22  # bytes
_FAN_IN = 8


def _run(function: Callable[..., Any], *inputs: Any) -> Any:
    from distributed import get_worker

    worker = get_worker()
    if worker.nanny and thread_count() > worker.state.nthreads:  # other workers may share this machine
        set_threads(worker.state.nthreads)
    return function(*inputs)


class Cluster:
    """A Dask client that counts how often it had to wait for the workers."""

    def __init__(self, client: "Client") -> None:
        self.client, self.rounds = engine.require_client(client), 0
        self._workers: list[str] = []

    def workers(self) -> list[str]:
        self._workers = engine.workers_of(self.client)
        return self._workers

    def _send(self, name: str, task: Callable[..., Any], inputs: Any, near: str | None, priority: int = 0) -> Future:
        # Dask deals out many small tasks with no regard to where their inputs are, unless they name workers.
        where = {"workers": [near] if near else self._workers or self.workers(), "allow_other_workers": True}
        key = f"{name}-{uuid4().hex}"
        return engine.require_client(self.client).submit(task, *inputs, key=key, priority=priority, **where)

    def submit(self, function: Callable[..., Any], *inputs: Any, near: str | None = None, **arguments: Any) -> Future:
        """`inputs` are futures or lists of them. `arguments` are hidden from Dask, which would search them for keys."""
        name = getattr(function, "func", function).__name__.strip("_")
        return self._send(f"reducta_{name}", partial(_run, partial(function, **arguments)), inputs, near)

    def item(self, future: Future, index: Any) -> Future:
        """One entry of a task's result, so that only it travels. No idle worker steals a task of this name."""
        return self._send("split-shuffle", partial(_item, index=index), [future], None, priority=1)

    def items(self, future: Future, count: int) -> list[Future]:
        """Take a result apart at once, before a worker that is short of memory spills it whole."""
        return [self.item(future, at) for at in range(count)]

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        self.rounds += 1
        return engine.gather(self.client, futures)

    def settle(self, futures: Sequence[Future]) -> None:
        engine.settle(self.client, futures)

    def holders(self, futures: Sequence[Future]) -> list[str | None]:
        self.settle(futures)
        return engine.holders_of(self.client, futures)

    @cached_property
    def memory_limit(self) -> float:
        """That of a worker, in bytes."""
        workers = self.client.scheduler_info().get("workers", {}).values()
        return max((worker["memory_limit"] or math.inf for worker in workers), default=math.inf)

    def fetch(self, future: Future) -> Any:
        return self.gather([future])[0]

    def summed(self, futures: list[Future]) -> list[Future]:
        """Few enough futures for one task, which add up to the same as these."""
        while len(futures) > _FAN_IN:
            futures = [self.submit(add_up, futures[at : at + _FAN_IN]) for at in range(0, len(futures), _FAN_IN)]
        return futures


def _item(result: Any, index: Any) -> Any:
    return result[index]


def add_up(terms: Sequence[Any]) -> Any:
    return reduce(operator.add, terms)


class Spread:
    """Shards of one table. `outline` is that table without its rows."""

    def __init__(self, cluster: Cluster, outline: Encoded, shards: list[Future], lengths: list[int]) -> None:
        self.cluster, self.outline, self.shards, self.lengths = cluster, outline, shards, lengths
        self.rows = sum(lengths)
        self._backwards = False

    @classmethod
    def of(cls, cluster: Cluster, encoded: Encoded) -> "Spread":
        """Send a table from the client. It goes inside tasks, because Dask cannot recover scattered data."""
        import dask

        whole, workers = Shard(encoded, range(encoded.rows)), cluster.workers()
        count = min(shard_count(encoded, encoded.rows, len(workers)), encoded.rows)
        spans = even_spans(encoded.rows, count)
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": 1 << 60}):
            shards = [
                cluster.submit(_load, near=workers[at % len(workers)], sent=pickle.dumps(whole.take(slice(*span))))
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

    def groups(self) -> list[tuple[str | None, list[Future]]]:
        """The shards, a task's worth at a time, each with the worker that has them."""
        holders = self.cluster.holders(self.shards)
        on_worker: dict[str | None, list[list[Future]]] = defaultdict(list)
        room: dict[str | None, int] = defaultdict(int)
        for shard, length, worker in zip(self.shards, self.lengths, holders, strict=True):
            size = length * row_bytes(self.outline)
            if size > room[worker] or not on_worker[worker]:
                on_worker[worker].append([])
                room[worker] = int(min(_TASK_BYTES, self.cluster.memory_limit / _TASKS_PER_MEMORY))
            on_worker[worker][-1].append(shard)
            room[worker] -= size
        # To and fro, so that a worker that spills starts with the shards that it still has in memory.
        self._backwards = not self._backwards
        step = -1 if self._backwards else 1
        return [(worker, group) for worker, groups in on_worker.items() for group in groups[::step]]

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


def shard_count(outline: Encoded, rows: int, workers: int) -> int:
    """The same number for each worker, and enough to keep each small."""
    return workers * max(1, -(-rows * row_bytes(outline) // (SHARD_BYTES * workers)))


def even_spans(rows: int, count: int) -> list[tuple[int, int]]:
    return list(pairwise(rows * at // count for at in range(count + 1)))


def _load(sent: bytes) -> Shard:
    return pickle.loads(sent)


def _each(shards: list[Shard], call: Callable[[Shard], Any]) -> list[Any]:
    return [call(shard) for shard in shards]


def _labels(shard: Shard) -> tuple[int, Any]:
    return shard.span[0], shard.encoded.labels


def _rows_at(shard: Shard, rows: NDArray[np.intp]) -> tuple[int, Shard]:
    first = shard.span[0]
    return first, shard.take(rows[(first <= rows) & (rows < first + len(shard))] - first)


def _marked(shard: Shard, call: Callable[[Shard], NDArray[np.bool_]]) -> tuple[Any, NDArray[np.uint8]]:
    return shard.span, np.packbits(call(shard))
