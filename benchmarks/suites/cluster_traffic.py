"""The rounds and bytes of a search as workers grow, and a projection from them. Nothing here is timed."""

from collections import defaultdict, deque
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import reducta
from benchmarks.harness import Result, figure
from benchmarks.suites.cluster import write_parts
from reducta.backends.cluster.engine import local_cluster
from reducta.backends.cluster.placement import place
from reducta.phrasing import counted
from tests.tables import planted

_WORKERS = (1, 2, 4, 8)


class Traffic(NamedTuple):
    rounds: int
    count_tables: float
    other: float
    """Bytes on the wire, from workers to each other and to the client."""

    def projected(self, is_equivalence: bool, measured: int, workers: int) -> "Traffic":
        """By the rules in docs/clusters.md."""

        def moved(count: int) -> float:
            return (count - 1) / count if is_equivalence else float(count * place(count).share - 1)

        tables = self.count_tables * (workers - 1) / (measured - 1)
        return Traffic(self.rounds, tables, self.other * moved(workers) / moved(measured))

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


def run() -> Iterator[Result]:
    x, y = planted(4000, 16)
    gappy = np.where(np.random.default_rng(0).random(x.shape) < 0.02, np.nan, x)
    measured = defaultdict(list)
    with TemporaryDirectory() as clean, TemporaryDirectory() as noisy:
        patterns = write_parts(clean, 2_000_000, 50, 0, 250_000), write_parts(noisy, 2_000_000, 50, 0.1, 250_000)
        for workers in _WORKERS:
            with local_cluster(workers) as client:
                tables = {
                    "2,000,000 × 50": reducta.read(patterns[0], engine=client),
                    "2,000,000 × 50, noisy labels": reducta.read(patterns[1], engine=client),
                    "4,000 × 16 with gaps": reducta.Table(gappy, y, engine=client),
                }
                for name, table in tables.items():
                    measured[name, table.is_equivalence].append(traffic(client, table))
    for (name, is_equivalence), figures in measured.items():
        for workers, found in zip(_WORKERS, figures, strict=True):
            yield Result(f"search of {name}, {counted(workers, 'worker')}", str(found), "", "")
        far = figures[-1].projected(is_equivalence, _WORKERS[-1], 100)
        yield Result(f"search of {name}, **projected** to 100 workers", str(far), "", "")
