"""Put questions to sites, in this process or each on its own Dask worker, and count what travels."""

import pickle
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reducta.backends.cluster.tasks import Cluster
from reducta.backends.sites.site import Site
from reducta.errors import ReductaError, unknown_name
from reducta.io.locations import is_url, local_files
from reducta.phrasing import listed

Question = tuple[Any, ...]
"""A method of `Site`, and its arguments."""


class Network:
    """Sites in this process. They are told and asked exactly what they would be on workers."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.names, self.data = list(data), list(data.values())
        self.workers: Sequence[str | None] = [None] * len(data)
        self.sent, self.received = [0] * len(data), [0] * len(data)
        self._sites: list[Any] = [Site() for _ in data]

    def ask(self, questions: Mapping[int, Question]) -> dict[int, Any]:
        """Each site's answer to its question."""
        answers = dict(zip(questions, self._deliver(questions), strict=True))
        for site, (method, *arguments) in questions.items():
            self.received[site] += 0 if method is Site.open else _size(arguments)  # a frame is at its site already
            self.sent[site] += _size(answers[site])
        return answers

    def ask_one(self, site: int, *question: Any) -> Any:
        return self.ask({site: question})[site]

    def _deliver(self, questions: Mapping[int, Question]) -> list[Any]:
        return [_answer(self._sites[site], self.names[site], question) for site, question in questions.items()]

    def close(self) -> None:
        self._sites.clear()


class _DaskNetwork(Network):
    def __init__(self, data: Mapping[str, Any], engine: Any, pinned: Mapping[str, str]) -> None:
        super().__init__(data)
        self._cluster = Cluster(engine)
        self.workers, self.data = _locate(self._cluster, data, pinned)
        self._sites = [self._cluster.submit(Site, only_on=worker) for worker in self.workers]

    def _deliver(self, questions: Mapping[int, Question]) -> list[Any]:
        cluster = self._cluster
        futures = [
            cluster.submit(_answer, self._sites[at], only_on=self.workers[at], name=self.names[at], question=question)
            for at, question in questions.items()
        ]
        try:
            return cluster.gather(futures, needs=[str(one) for one in self.workers])
        except ReductaError as error:
            living = cluster.client.nthreads() if cluster.client.status == "running" else self.workers
            if lost := [name for name, worker in zip(self.names, self.workers, strict=True) if worker not in living]:
                raise ReductaError(
                    f"Lost the worker of the site {listed(lost)}, and no other holds its cells. "
                    "Restart it, and run again."
                ) from error
            raise
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        for site in self._sites:
            site.release()
        super().close()


@contextmanager
def connected(data: Mapping[str, Any], engine: Any, workers: Mapping[str, str] | None) -> Iterator[Network]:
    if engine is None and workers:
        raise ReductaError("workers pins sites to the workers of a Dask cluster, so it needs an engine.")
    network = Network(data) if engine is None else _DaskNetwork(data, engine, workers or {})
    try:
        yield network
    finally:
        network.close()


def _answer(site: Site, name: str, question: Question) -> Any:
    method, *arguments = question
    try:
        return method(site, *arguments)
    except ReductaError as error:
        raise ReductaError(str(error) if name in str(error) else f"{name}: {error}") from error


def _size(message: Any) -> int:
    arrays: list[pickle.PickleBuffer] = []  # counted where they lie, without a copy
    return len(pickle.dumps(message, 5, buffer_callback=arrays.append)) + sum(one.raw().nbytes for one in arrays)


def _locate(cluster: Cluster, data: Mapping[str, Any], pinned: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """For each site, the least busy worker that has its file, and the file's path there."""
    workers = cluster.workers()
    for name, worker in pinned.items():
        if str(name) not in data:
            raise unknown_name("site", str(name), data)
        if worker not in workers:
            raise unknown_name("worker", worker, workers)
    if frames := [name for name, path in data.items() if not isinstance(path, str)]:
        raise ReductaError(
            f"The site {frames[0]!r} is in memory here, so its cells would have to travel to a worker. "
            "Give the path of its file on that worker, or drop the engine."
        )
    # A relative path means what it means here, if it means anything; else what it means on the worker.
    spellings = {name: [str(Path(path).absolute())] * bool(local_files(path)) + [path] for name, path in data.items()}
    found = cluster.client.run(_first_existing, spellings, workers=workers)
    pinned = {str(name): worker for name, worker in pinned.items()}
    chosen: list[str] = []
    for name, path in data.items():
        able = [worker for worker in ([pinned[name]] if name in pinned else workers) if found[worker][name]]
        if not able:
            raise ReductaError(
                f"{f'The worker {pinned[name]} does not have' if name in pinned else 'No worker has'} the file {path}. "
                "Give its path as the site's worker sees it."
            )
        chosen.append(min(able, key=Counter(chosen).__getitem__))
    return chosen, [found[worker][name] for name, worker in zip(data, chosen, strict=True)]


def _first_existing(spellings: Mapping[str, list[str]]) -> dict[str, str | None]:
    return {name: next(filter(_exists, paths), None) for name, paths in spellings.items()}


def _exists(path: str) -> bool:
    return is_url(path) or bool(local_files(path))
