"""Send tasks to a Dask cluster that has been checked, and wait for their results without ever hanging."""

import asyncio
import math
import operator
import pickle
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import copy_context
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

from reducta.backends.cluster import release
from reducta.backends.cluster.engine import require_client
from reducta.errors import ReductaError
from reducta.io.limits import allowance
from reducta.runtime.progress import Task
from reducta.runtime.threads import set_threads, thread_count

Future = Any

NEVER_STOLEN = "split-shuffle"
"""Dask leaves a task of this name with its input, however idle other workers are."""
_CHECK_SECONDS = 0.5
_SHARE_FOR_A_TASK = 0.6  # of a worker's memory. Dask kills it at 0.95, and a task needs room for copies


class Cluster:
    """A Dask client, for one table. `rounds` counts how often it had to wait for the workers.

    With no worker left, it waits `patience` seconds for Dask to start one.
    """

    def __init__(self, engine: Any, patience: float = 10) -> None:
        self.client, self.patience, self.rounds = require_client(engine), patience, 0
        self._checked: set[str] = set()
        release.check_scheduler(self.client)
        self.workers()

    def workers(self) -> list[str]:
        """Their addresses, in a fixed order. Any that have joined are checked."""
        deadline = time.monotonic() + self.patience
        while not (workers := self._living()):
            if time.monotonic() > deadline:
                raise ReductaError("The Dask cluster has no workers. Start some, and run again.")
            time.sleep(_CHECK_SECONDS)
        self._workers = workers
        return workers

    def _living(self) -> list[str]:
        try:
            workers = sorted(require_client(self.client).nthreads())
            if new := [worker for worker in workers if worker not in self._checked]:
                release.check_workers(self.client, new)
        except OSError as error:
            raise ReductaError("The Dask scheduler stopped answering. Restart it, and run again.") from error
        self._checked = set(workers)
        return workers

    @cached_property
    def memory_limit(self) -> float:
        """That of the smallest worker, in bytes."""
        limits = self.client.run(_memory_limit, on_error="ignore")
        return min((limit or math.inf for limit in limits.values()), default=math.inf)

    def require_room(self, needed: float, what: str, way_out: str) -> None:
        """Refuse work that would get a worker killed."""
        if needed > self.memory_limit:
            raise ReductaError(
                f"{what}, which takes more than its {self.memory_limit / 1e9:.2g} GB. Give the workers more memory, "
                f"or {way_out}."
            )

    def submit(
        self,
        function: Callable[..., Any],
        *inputs: Any,
        near: str | None = None,
        only_on: str | None = None,
        **arguments: Any,
    ) -> Future:
        """`function(*inputs, **arguments)`, where `inputs` are futures or lists of them."""
        name = f"reducta_{getattr(function, 'func', function).__name__.strip('_')}"
        return self._send(name, partial(function, **arguments), inputs, only_on or near, loose=not only_on)

    def derive(self, function: Callable[..., Any], *inputs: Any, **arguments: Any) -> Future:
        """The same for light work on a large input. It runs where that is, and soon, before a worker spills it."""
        return self._send(NEVER_STOLEN, partial(function, **arguments), inputs, priority=1)

    def _send(
        self, name: str, call: Any, inputs: Any, worker: str | None = None, loose: bool = True, priority: int = 0
    ) -> Future:
        """The call travels sealed, and is unpickled by the task itself.

        So Dask does not search it for keys, and a worker that joins without Reducta fails the task and lives on.
        """
        from dask import config, task_spec

        sealed = task_spec.Task(None, pickle.loads, _sealed(call))
        # Dask deals out many small tasks with no regard to where their inputs are, unless they name workers.
        where = {"workers": [worker] if worker else self._workers, "allow_other_workers": loose, "priority": priority}
        with config.set({"distributed.admin.large-graph-warning-threshold": 1 << 60}):
            submit = require_client(self.client).submit
            return submit(operator.call, sealed, *inputs, key=f"{name}-{uuid4().hex}", **where)

    def item(self, future: Future, index: Any) -> Future:
        """One entry of a task's result, so that only it travels."""
        return self.derive(operator.itemgetter(index), future)

    def items(self, future: Future, count: int) -> list[Future]:
        return [self.item(future, at) for at in range(count)]

    def settle(self, futures: Sequence[Future], needs: Collection[str] = ()) -> None:
        """Wait until all are done. Raises the first task's error, or a `ReductaError` when nobody is left to run them.

        `needs` names workers that nobody can stand in for; Dask itself would wait for ever for those.
        """
        from distributed import wait

        pending = [future for future in futures if future.status != "finished"]
        with _explained(), require_client(self.client).as_current(), Task("", len(pending)) as progress:
            while pending:
                with _up_to_its_timeout():
                    wait(pending, timeout=_CHECK_SECONDS)
                for future in pending:
                    if future.status == "error":
                        self._living()  # a worker that has joined may be the cause
                        future.result()
                progress.advance(len(pending) - len(pending := [one for one in pending if one.status != "finished"]))
                if pending and (lost := set(needs) - set(self._living() if needs else self.workers())):
                    raise ReductaError(
                        f"Lost the worker at {min(lost)}, and no other has its data. Restart it, and run again."
                    )
                if pending:
                    self.client.run_on_scheduler(retry_stranded)

    def gather(self, futures: Sequence[Future], needs: Collection[str] = ()) -> list[Any]:
        """The results, all or none, with the errors of `settle`."""
        client, seconds = self.client, self.patience
        self.rounds += 1
        while True:
            self.settle(futures, needs)
            # A worker can die between finishing a result and handing it over, so this wait has an end too.
            with _explained(), _up_to_its_timeout():
                return client.sync(lambda: client.gather(list(futures), asynchronous=True), callback_timeout=seconds)
            seconds *= 2

    def fetch(self, future: Future) -> Any:
        return self.gather([future])[0]

    def holders(self, futures: Sequence[Future]) -> list[str | None]:
        """A worker that has each result, or None where it has just been lost."""
        self.settle(futures)
        with _explained():
            holders = self.client.who_has(list(futures))
        return [min(holders.get(future.key, ()), default=None) for future in futures]


class Residents:
    """Results that stay on their workers and are asked many short questions.

    A task takes 11 ms there and back, as the scheduler batches its messages, and `Client.run` takes 2. That is tried
    first; tasks take over, and make a result again, when it is no longer where it was.
    """

    def __init__(self, cluster: Cluster, futures: list[Future]) -> None:
        self._cluster, self._futures = cluster, futures
        self._holders: list[Any] = [None] * len(futures)

    def __len__(self) -> int:
        return len(self._futures)

    def ask(self, questions: Sequence[Callable[[Any], Any]]) -> list[Any]:
        """`questions[i](results[i])`, for as many as there are questions."""
        cluster, futures, holders = self._cluster, self._futures[: len(questions)], self._holders[: len(questions)]
        if None not in holders and len(set(holders)) == len(holders) and all(one.done() for one in futures):
            asked = dict(
                zip(holders, zip((one.key for one in futures), map(_sealed, questions), strict=True), strict=True)
            )
            with _explained():
                answers = require_client(cluster.client).run(_ask_resident, asked, workers=holders, on_error="ignore")
            if all(answers.get(worker) for worker in holders):
                cluster.rounds += 1
                return [answers[worker][0] for worker in holders]
        self._holders = cluster.holders(self._futures)
        tasks = zip(questions, futures, self._holders, strict=False)
        return cluster.gather([cluster.submit(question, future, near=worker) for question, future, worker in tasks])


async def _ask_resident(asked: dict[str, tuple[Any, bytes]], dask_worker: Any) -> list[Any]:
    key, sealed = asked[dask_worker.address]
    if key not in dask_worker.data:
        return []
    work = partial(pickle.loads(sealed), dask_worker.data[key], worker=dask_worker)
    return [await asyncio.get_running_loop().run_in_executor(dask_worker.executor, work)]


def _sealed(call: Callable[..., Any]) -> bytes:
    import cloudpickle  # type: ignore[import-untyped]

    return cloudpickle.dumps(partial(_run, release.SOURCE, call))


def _run(source: str, function: Callable[..., Any], *inputs: Any, worker: Any = None) -> Any:
    from distributed import get_worker

    if source != release.SOURCE:
        raise ReductaError("A worker with another build of Reducta has joined the cluster. Install this one there.")
    worker = worker or get_worker()
    if worker.nanny and thread_count() != worker.state.nthreads:  # other workers may share this machine
        set_threads(worker.state.nthreads)
    context = copy_context()
    context.run(allowance.set, (_memory_limit(worker) or math.inf) * _SHARE_FOR_A_TASK)
    return context.run(function, *inputs)


def _memory_limit(dask_worker: Any) -> int | None:
    return dask_worker.memory_manager.memory_limit


def retry_stranded(dask_scheduler: Any) -> None:
    """A task that merely prefers a dead worker, and once found nobody running, is never looked at again by Dask."""
    stranded = {task.key: "processing" for task in dask_scheduler.unrunnable if task.loose_restrictions}
    dask_scheduler.transitions(stranded, "reducta-retry")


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
