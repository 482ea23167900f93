"""Starting, joining, checking and losing a cluster."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial

import psutil
import pytest

import reducta
from reducta import ReductaError
from reducta.backends.cluster import engine as engines
from reducta.backends.cluster.tasks import NEVER_STOLEN, Cluster, Residents, retry_stranded


def test_a_local_cluster_listens_on_loopback_only_and_leaves_no_process():
    with engines.connect("dask") as client:
        workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
        sockets = [one for process in (psutil.Process(), *workers) for one in process.net_connections()]
        assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        assert client.submit(abs, -1).result() == 1
    assert workers
    assert not any(worker.is_running() for worker in workers)


def test_joining_by_address(engine):
    with engines.connect(engine.scheduler.address) as client:
        assert Cluster(client).workers() == Cluster(engine).workers()
    assert engine.status == "running"


def test_an_unreachable_scheduler():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ReductaError, match=f"Cannot reach a Dask scheduler at {address}"), engines.connect(address):
            pass


def test_a_worker_that_nobody_can_stand_in_for(engine):
    stuck = engine.submit(abs, -2, workers=["gone"])
    with pytest.raises(ReductaError, match="Lost the worker at gone"):
        Cluster(engine).gather([stuck], needs=["gone"])
    stuck.cancel()


def test_bad_engines(monkeypatch):
    with pytest.raises(ReductaError, match="--engine takes"), engines.connect("spark"):
        pass
    with pytest.raises(ReductaError, match=r"must be a dask\.distributed\.Client"):
        engines.require_client("dask")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ReductaError, match=r"pip install 'reducta\[dask\]'"), engines.connect("dask"):
        pass


@contextmanager
def foreign_cluster():
    """A scheduler and a worker in one other process, which has not imported Reducta."""
    script = (
        "import distributed, time\n"
        "options = {'processes': False, 'host': 'tcp://127.0.0.1', 'dashboard_address': '127.0.0.1:0'}\n"
        "cluster = distributed.LocalCluster(n_workers=1, silence_logs=50, **options)\n"
        "print(cluster.scheduler_address, flush=True)\n"
        "time.sleep(120)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            with engines.connect(process.stdout.readline().strip()) as client:
                yield client, process
        finally:
            process.kill()


HIDE = "import sys; sys.modules['reducta'] = None"


def test_a_scheduler_without_reducta_and_one_that_dies_in_mid_wait(papers):
    with foreign_cluster() as (client, process):
        client.run_on_scheduler(exec, HIDE, {})
        with pytest.raises(ReductaError, match="On the Dask scheduler, Reducta cannot be imported"):
            reducta.read(papers / "cars.csv", engine=client)
        client.run_on_scheduler(exec, "import sys; del sys.modules['reducta']", {})
        cluster, waiting = Cluster(client), client.submit(abs, -1, workers=["absent"])
        threading.Timer(0.2, process.kill).start()
        with pytest.raises(ReductaError, match=r"scheduler|dropped the work"):
            cluster.gather([waiting])


def test_a_worker_that_is_too_small_or_has_no_such_reducta_is_refused_and_left_running(tmp_path, papers):
    (tmp_path / "reducta-9.9.dist-info").mkdir()
    (tmp_path / "reducta-9.9.dist-info/METADATA").write_text("Name: reducta\nVersion: 9.9\n")
    file = papers / "cars.csv"
    uses = [
        lambda: reducta.read(file, engine=client),
        lambda: reducta.Table({"a": [0, 1], "d": [0, 1]}, engine=client),
        lambda: reducta.global_reduct([file], "price", engine=client),
    ]
    (tmp_path / "large.csv").write_text("a,b,c,d\n" + "0,1,2,3\n" * 16_000_000)
    with engines.local_cluster(1, memory_limit="1GB") as client:
        checked, pids = Cluster(client), client.run(os.getpid)
        with pytest.raises(ReductaError, match=r"large\.csv is too large for memory, of which reading may use 0\.6 GB"):
            reducta.read(tmp_path / "large.csv", engine=client)
        tasks = client.cluster.scheduler.n_tasks
        for change, fault in [
            ("import reducta.backends.cluster.release as release; release.SOURCE = ''", "is another build"),
            (f"import sys; sys.path.insert(0, {str(tmp_path)!r})", "has version 9.9"),
            ("import sys; sys.modules |= {one: None for one in sys.modules if 'reducta' in one}", "cannot be imported"),
        ]:
            client.run(exec, change, {})
            for use in uses:
                with pytest.raises(ReductaError, match=f"On the Dask worker at {min(pids)!r}, Reducta {fault}"):
                    use()
        assert client.cluster.scheduler.n_tasks == tasks

        # As if it had joined after the check: the task fails, and nothing else.
        with pytest.raises(ImportError):
            checked.fetch(checked.submit(abs, -1))
        assert client.run(os.getpid) == pids


def test_what_is_assumed_of_dask_beyond_its_documented_calls(engine):
    from distributed.stealing import fast_tasks

    assert NEVER_STOLEN in fast_tasks, "Cluster.item needs another name that is never stolen"
    seen = engine.run(lambda dask_worker: (bool(dask_worker.nanny), dask_worker.state.nthreads))
    assert seen == {worker: (True, threads) for worker, threads in engine.nthreads().items()}
    assert Cluster(engine).memory_limit == min(
        one["memory_limit"] for one in engine.scheduler_info()["workers"].values()
    )
    residents = Residents(cluster := Cluster(engine), [cluster.submit(abs, -4)])
    residents.ask([partial(abs)])
    tasks = engine.cluster.scheduler.n_tasks
    assert (residents.ask([partial(str)]), engine.cluster.scheduler.n_tasks) == (["4"], tasks), "Residents fell back"
    with pytest.raises(TimeoutError):
        engine.sync(asyncio.sleep, 5, callback_timeout=0.01)

    stuck = engine.submit(abs, -3, workers=["absent"])
    while not (unrunnable := [task for task in engine.cluster.scheduler.unrunnable if task.key == stuck.key]):
        time.sleep(0.01)
    unrunnable[0].loose_restrictions = True
    engine.run_on_scheduler(retry_stranded)
    assert stuck.result(timeout=10) == 3, "retry_stranded no longer wakes a task"
