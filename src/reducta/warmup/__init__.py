"""Fill the cache of compiled kernels by running small jobs in other processes, since Numba compiles on one thread."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reducta.errors import ReductaError
from reducta.phrasing import listed
from reducta.runtime.folders import cache_folders, holds_kernels_of, writable_folder
from reducta.runtime.threads import parallel_map, thread_count


def compile_kernels() -> Path:
    """Compile ahead of time what later runs would compile on first use, on every core.

    The code is made for this processor and this installation. What is already in the cache is not compiled again.

    Returns
    -------
    pathlib.Path
        The folder that holds the compiled code.

    Examples
    --------
    >>> import reducta
    >>> reducta.compile_kernels().is_dir()  # doctest: +SKIP
    True
    """
    from reducta.warmup.jobs import EVERYTHING

    def run(job: str) -> None:
        with _start([job], stderr=subprocess.PIPE) as process:
            try:
                errors = process.communicate()[1].decode(errors="replace")
            finally:
                process.kill()
        if process.returncode:
            raise RuntimeError(f"Compiling {job} ended with status {process.returncode}.\n{errors}")

    if not (folder := writable_folder()):
        raise ReductaError(
            f"Compiled code cannot be written to {listed(map(str, cache_folders()))}. "
            "Set NUMBA_CACHE_DIR to a folder that can be written, now and when Reducta runs."
        )
    parallel_map(run, list(EVERYTHING), "Compiling")
    return folder


@contextmanager
def compiling_ahead(packages: Sequence[str]) -> Iterator[None]:
    """Inside the block, spare cores compile the usual kernels of those of these packages that were never compiled.

    Name first the package that is needed last: this process works its way there from the other end.
    """
    wanted = [package for package in packages if not holds_kernels_of(package)]
    count = min(len(wanted), thread_count() - 1)
    helpers = []
    try:
        if count and writable_folder():
            with suppress(OSError):
                for at in range(count):
                    helpers.append(_start(wanted[at::count], stderr=subprocess.DEVNULL))
        yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


def _start(jobs: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # so that it finds this very installation
    command = [sys.executable, "-P", "-m", "reducta.warmup.jobs", *jobs]
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options)
