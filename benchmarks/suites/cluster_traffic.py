"""As workers are added: the rounds and bytes of a search, a projection from them, and each worker's share."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import reducta
from benchmarks.harness import Result, duration, figure
from benchmarks.peers.backend_jobs import SIMILARITIES
from benchmarks.suites.cluster import write_parts
from reducta.backends.cluster.all_pairs import AllPairs
from reducta.backends.cluster.engine import local_cluster
from reducta.backends.cluster.neighbourhoods import SpreadNeighbourhoods
from reducta.backends.cluster.shard import row_bytes
from reducta.backends.cluster.spread import Spread
from reducta.backends.cluster.structures import OnWorkers
from reducta.backends.cluster.tasks import Cluster
from reducta.backends.local import Local
from reducta.phrasing import counted

_WORKERS = (1, 2, 4, 8)
_SHARED = (("`Radius(1)`", 20_000, False), ("30% missing", 30_000, False), ("5% missing", 4_000, True))


class Traffic(NamedTuple):
    rounds: int
    count_tables: float
    other: float
    """Bytes on the wire, from workers to each other and to the client."""

    def projected(self, measured: int, workers: int) -> "Traffic":
        """By the rules in docs/clusters.md."""
        tables = self.count_tables * (workers - 1) / (measured - 1)
        return Traffic(self.rounds, tables, self.other * (1 - 1 / workers) / (1 - 1 / measured))

    def __str__(self) -> str:
        return f"{self.rounds} rounds, {figure((self.count_tables + self.other) / 1e6)} MB"


def traffic(client: Any, table: reducta.Table) -> Traffic:
    cluster = table.granules()._spread.cluster
    client.run(lambda dask_worker: setattr(dask_worker, "transfer_outgoing_log", deque()))
    rounds = cluster.rounds
    reducta.find_reduct(table)
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_outgoing_log)).values()
    sent = [(any("count_cells" in key for key in one["keys"]), one["compressed"]) for log in logs for one in log]
    tables = sum(size for is_table, size in sent if is_table)
    return Traffic(cluster.rounds - rounds, tables, sum(size for _, size in sent) - tables)


def share(client: Any, case: str, rows: int, placed: bool) -> str:
    """The most that any worker spends on a search, holds for it, and receives from the others."""
    frame, options = SIMILARITIES[case](rows)
    local = reducta.Table(frame, **options)
    for _ in range(2):  # the first loads the kernels
        client.run(lambda dask_worker: setattr(dask_worker, "transfer_incoming_log", deque()))
        spread = Spread.of(Cluster(client), local.encoded)
        pairs = AllPairs(spread)
        granules = partial(SpreadNeighbourhoods, pairs) if placed else OnWorkers(spread).granules
        before = client.run(time.process_time)
        reducta.find_reduct(reducta.Table(Local(local.source, local.backend.encoding, local.options, granules)))
        seconds = max(after - before[worker] for worker, after in client.run(time.process_time).items())
    received = client.run(lambda dask_worker: sum(one["total"] for one in dask_worker.transfer_incoming_log))
    held = rows * row_bytes(spread.outline) * float(pairs.placement.share if placed else 1)
    sizes = f"holds {figure(held / 1e6)} MB, receives {figure(max(received.values()) / 1e6)} MB"
    return f"{duration(seconds)} of processor time, {sizes}"


def run() -> Iterator[Result]:
    measured, shares = defaultdict(list), defaultdict(list)
    with TemporaryDirectory() as clean, TemporaryDirectory() as noisy:
        patterns = {
            "2,000,000 × 50": write_parts(clean, 2_000_000, 50, 0, 250_000),
            "2,000,000 × 50, noisy labels": write_parts(noisy, 2_000_000, 50, 0.1, 250_000),
        }
        for workers in _WORKERS:
            with local_cluster(workers) as client:
                for name, pattern in patterns.items():
                    measured[name].append(traffic(client, reducta.read(pattern, engine=client)))
                for case, rows, placed in _SHARED:
                    name = f"{rows:,} rows, {case}, {'placed in parts' if placed else 'copied'}"
                    shares[name].append(share(client, case, rows, placed))
    for name, figures in measured.items():
        for workers, found in zip(_WORKERS, figures, strict=True):
            yield Result(f"search of {name}, {counted(workers, 'worker')}", str(found), "", "")
        far = figures[-1].projected(_WORKERS[-1], 100)
        yield Result(f"search of {name}, **projected** to 100 workers", str(far), "", "")
    for name, figures in shares.items():
        for workers, found in zip(_WORKERS, figures, strict=True):
            yield Result(f"{name}: the busiest of {counted(workers, 'worker')}", found, "", "")
