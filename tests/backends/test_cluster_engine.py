"""Starting, joining and losing a cluster."""

import socket
import subprocess
import sys
import threading

import psutil
import pytest

from reducta import ReductaError
from reducta.backends.cluster import engine as engines


def test_a_local_cluster_listens_on_loopback_only_and_leaves_no_process():
    with engines.connect("dask") as client:
        workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
        sockets = [one for process in (psutil.Process(), *workers) for one in process.net_connections()]
        assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        assert engines.gather(client, [client.submit(abs, -1)]) == [1]
    assert workers
    assert not any(worker.is_running() for worker in workers)


def test_joining_by_address(engine):
    with engines.connect(engine.scheduler.address) as client:
        assert engines.workers_of(client) == engines.workers_of(engine)
    assert engine.status == "running"


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(engines, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ReductaError, match=f"Cannot reach a Dask scheduler at {address}"), engines.connect(address):
            pass


def test_a_worker_that_nobody_can_stand_in_for(engine):
    stuck = engine.submit(abs, -2, workers=["gone"])
    with pytest.raises(ReductaError, match="Lost the worker at gone"):
        engines.gather(engine, [stuck], needs=["gone"])
    stuck.cancel()


def test_bad_engines(monkeypatch):
    with pytest.raises(ReductaError, match="--engine takes"), engines.connect("spark"):
        pass
    with pytest.raises(ReductaError, match=r"must be a dask\.distributed\.Client"):
        engines.require_client("dask")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ReductaError, match=r"pip install 'reducta\[dask\]'"), engines.connect("dask"):
        pass


def test_a_scheduler_that_dies_in_mid_wait():
    script = (
        "import distributed, time\n"
        "options = {'dashboard_address': '127.0.0.1:0'}\n"
        "cluster = distributed.LocalCluster(n_workers=0, host='127.0.0.1', scheduler_kwargs=options)\n"
        "print(cluster.scheduler_address, flush=True)\n"
        "time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as scheduler:
        try:
            with engines.connect(scheduler.stdout.readline().strip()) as client:
                waiting = client.submit(abs, -1)
                threading.Timer(0.2, scheduler.kill).start()
                with pytest.raises(ReductaError, match=r"scheduler|dropped the work"):
                    engines.gather(client, [waiting])
        finally:
            scheduler.kill()
