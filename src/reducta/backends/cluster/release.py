"""Whether the scheduler and the workers run this very Reducta.

They are asked through functions of the standard library: a worker that cannot unpickle a task shuts itself down.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import metadata
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from reducta.errors import ReductaError
from reducta.phrasing import listed
from reducta.runtime.folders import FINGERPRINT

if TYPE_CHECKING:
    from distributed import Client


SOURCE = FINGERPRINT
"""Two installations from different commits can have one version number."""

_QUESTIONS = (
    partial(resolve_name, "reducta:__name__"),
    partial(metadata.version, "reducta"),
    partial(resolve_name, f"{__name__}:SOURCE"),
)


def check_scheduler(client: "Client") -> None:
    answers = [_outcome(client.run_on_scheduler, question) for question in _QUESTIONS]
    if fault := _fault(*answers):
        raise _refusal(f"On the Dask scheduler, {fault}.")


def check_workers(client: "Client", workers: Sequence[str]) -> None:
    answers = [client.run(question, workers=list(workers), on_error="return") for question in _QUESTIONS]
    faults = {worker: fault for worker in workers if (fault := _fault(*(one[worker] for one in answers)))}
    if faults:
        fault = faults[min(faults)]
        where = [worker for worker in faults if faults[worker] == fault]
        raise _refusal(f"On the Dask worker{'s' * (len(where) > 1)} at {listed(where, 3)}, {fault}.")


def _outcome(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        return error


def _fault(package: object, version: object, source: object) -> str | None:
    if any(isinstance(answer, OSError) for answer in (package, version, source)):
        return None  # it has just died, which the tasks allow for
    if isinstance(package, Exception):
        return f"Reducta cannot be imported ({package})"
    if isinstance(version, str) and _version() not in (version, None):
        return f"Reducta has version {version}"
    return None if source == SOURCE else "Reducta is another build, whose source differs from this one's"


def _version() -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version("reducta")
    return None


def _refusal(fault: str) -> ReductaError:
    ours = f"Reducta {_version()}" if _version() else "Reducta"
    return ReductaError(
        f"{fault} The scheduler and every worker need the same {ours} as this process. Install it there, with the "
        "extra 'dask', and restart them."
    )
