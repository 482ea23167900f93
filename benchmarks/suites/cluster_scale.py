"""100,000,000 × 50 in Parquet on two workers of 4 GB each. Writing the files takes most of the time."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from tempfile import TemporaryDirectory

import psutil

import reducta
from benchmarks.harness import Result, duration
from benchmarks.suites.cluster import write_parts
from reducta.backends.cluster.engine import local_cluster

_PLANTED = {"x0", "x3", "x5", "x7", "x11", "x13"}


def measure(pattern: str) -> dict[str, object]:
    """Meant for a fresh process, which is the client and holds the scheduler too."""

    def work() -> dict[str, object]:
        start = time.perf_counter()
        table = reducta.read(pattern, engine=client)
        read = time.perf_counter()
        attributes = reducta.find_reduct(table).attributes
        return {"attributes": attributes, "reading": read - start, "search": time.perf_counter() - read}

    with local_cluster(2, memory_limit="4GB") as client, ThreadPoolExecutor(1) as pool:
        workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
        running, client_peak, worker_peak = pool.submit(work), 0, 0
        while wait([running], timeout=0.05).not_done:
            client_peak = max(client_peak, psutil.Process().memory_info().rss)
            worker_peak = max(worker_peak, *(worker.memory_info().rss for worker in workers))  # raises if one died
        return running.result() | {"client": client_peak, "worker": worker_peak}


def run(rows: int = 100_000_000) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", __name__, write_parts(folder, rows, 50)]
        found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    times = f"{duration(found['reading'])} to read, {duration(found['search'])} to search"
    right = set(found["attributes"]) == _PLANTED
    yield Result(f"{rows:,} × 50 in Parquet, two workers of 4 GB", times, "", "", "finds the planted columns", right)
    for who, peak, limit in (("a worker", found["worker"], 4), ("the client and scheduler", found["client"], 1)):
        yield Result(f"peak memory of {who}", f"{peak / 1e9:.2f} GB", "", "", f"< {limit} GB", peak < limit * 1e9)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
