"""Start or join a Dask cluster, and wait for its results without ever hanging."""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from reducta.errors import ReductaError
from reducta.io.locations import optional_module
from reducta.runtime.threads import thread_count

if TYPE_CHECKING:
    from distributed import Client, Future

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 3
_CHECK_SECONDS = 0.5
_RESTART_SECONDS = 10  # long enough for Dask to replace a worker that died


def require_dask() -> None:
    optional_module("distributed", "dask", "An engine")


def require_client(engine: object) -> "Client":
    """`engine` as a Python caller gave it, checked."""
    require_dask()
    from distributed import Client

    if not isinstance(engine, Client):
        raise ReductaError(f"engine must be a dask.distributed.Client, such as Client(address), not {engine!r}.")
    if engine.status != "running":
        raise ReductaError("The engine is closed or has lost its scheduler. Connect a new Client and read again.")
    return engine


@contextmanager
def local_cluster(workers: int | None = None, **worker_options: Any) -> Iterator["Client"]:
    """Worker processes on this machine, by default one per thread. Nothing listens beyond loopback."""
    require_dask()
    import dask
    from distributed import Client, LocalCluster

    workers = workers or thread_count()
    threads = max(1, thread_count() // workers)
    # Dask opens an HTTP port even with the dashboard off, so it gets loopback and no pages.
    no_pages: dict[str, Any] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(no_pages))
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
            local_directory=stack.enter_context(TemporaryDirectory(prefix="reducta-", ignore_cleanup_errors=True)),
            env={"POLARS_MAX_THREADS": str(threads)},
            **worker_options,
        )
        stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def connect(engine: str | None) -> Iterator["Client | None"]:
    """The client that `--engine` asks for: none, a local cluster's for "dask", or that of a scheduler's address."""
    if engine is None:
        yield None
    elif engine == "dask":
        with local_cluster() as client:
            yield client
    elif engine.startswith(("tcp://", "tls://")):
        with _join(engine) as client:
            yield client
    else:
        raise ReductaError(f"--engine takes 'dask' or a scheduler's address such as tcp://host:8786, not {engine!r}.")


def _join(address: str) -> "Client":
    require_dask()
    from distributed import Client

    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ReductaError(
            f"Cannot reach a Dask scheduler at {address}. Check the address and that the scheduler is running."
        ) from error


def workers_of(client: "Client") -> list[str]:
    """The workers' addresses, in a fixed order. A cluster that has none gets a moment to start one."""
    deadline = time.monotonic() + _RESTART_SECONDS
    while not (workers := _living(client)):
        if time.monotonic() > deadline:
            raise ReductaError("The Dask cluster has no workers. Start some, and run again.")
        time.sleep(_CHECK_SECONDS)
    return workers


def _living(client: "Client") -> list[str]:
    try:
        return sorted(require_client(client).nthreads())
    except OSError as error:
        raise ReductaError("The Dask scheduler stopped answering. Restart it, and run again.") from error


def holders_of(client: "Client", futures: Sequence["Future[Any]"]) -> list[str | None]:
    """A worker that has each result, or None where it has just been lost."""
    with _explained():
        holders = client.who_has(list(futures))
    return [min(holders.get(future.key, ()), default=None) for future in futures]


@contextmanager
def _explained() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker as error:
        raise ReductaError(
            "Workers keep dying on the same task, most likely out of memory. Give them more, or use smaller files."
        ) from error
    except (CancelledError, OSError) as error:
        raise ReductaError(f"The Dask cluster dropped the work: {' '.join(str(error).split())[:160]}") from error


@contextmanager
def _up_to_its_timeout() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        error.__traceback__ = None  # it is in a cycle, and its frames would keep results on the workers


def _retry_stranded(dask_scheduler: Any) -> None:
    """A task that merely prefers a dead worker, and once found nobody running, is never looked at again by Dask."""
    stranded = {task.key: "processing" for task in dask_scheduler.unrunnable if task.loose_restrictions}
    dask_scheduler.transitions(stranded, "reducta-retry")


def settle(client: "Client", futures: Sequence["Future[Any]"], needs: Collection[str] = ()) -> None:
    """Wait until all are done. Raises the first task's error, or a `ReductaError` when nobody is left to run them.

    `needs` names workers that nobody can stand in for; Dask itself would wait for ever for those.
    """
    from distributed import wait

    pending = [future for future in futures if future.status != "finished"]
    with _explained(), client.as_current():
        while pending:
            with _up_to_its_timeout():
                wait(pending, timeout=_CHECK_SECONDS)
            for future in pending:
                if future.status == "error":
                    future.result()
            pending = [future for future in pending if future.status != "finished"]
            if pending and (lost := set(needs) - set(_living(client) if needs else workers_of(client))):
                raise ReductaError(f"Lost the worker at {min(lost)}, and no other has its data. Restart it, and rerun.")
            if pending:
                client.run_on_scheduler(_retry_stranded)


def gather(client: "Client", futures: Sequence["Future[Any]"], needs: Collection[str] = ()) -> list[Any]:
    """The results, all or none, with the errors of `settle`."""
    patience = _RESTART_SECONDS
    while True:
        settle(client, futures, needs)
        # A worker can die between finishing a result and handing it over, so this wait has an end too.
        with _explained(), _up_to_its_timeout():
            return client.sync(lambda: client.gather(list(futures), asynchronous=True), callback_timeout=patience)
        patience *= 2
