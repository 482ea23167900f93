"""Start or join a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from reducta.errors import ReductaError
from reducta.io.locations import optional_module
from reducta.runtime.threads import thread_count

if TYPE_CHECKING:
    from distributed import Client

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 3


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
