"""Compile kernels with Numba: serial, free of the GIL, and cached on disk where that is possible.

Kernels never use `parallel=True`: its runtimes break after a fork or under two calling threads. `threads` runs them.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

_stamps: dict[str, int] = {}


@cache
def _source_checksum(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes())


def _compile(function: Any, **options: bool) -> Any:
    # Numba's cache misses edits to a callee in another file, so those files' checksums go into the cached name.
    callees = {value.__module__ for value in function.__globals__.values() if is_jitted(value)} - {function.__module__}
    imported = sum(_stamps[module] for module in callees)
    _stamps[function.__module__] = imported + _source_checksum(function.__code__.co_filename)
    function.__qualname__ += f"_{imported:x}"
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True, **options)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(function, nogil=True, error_model="numpy", **options)


def kernel(function: Function) -> Function:
    """Compile `function` when it is first called."""
    return _compile(function)


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return _compile(function, forceinline=True)


def borrowing(function: Function, inline: bool = True) -> Function:
    """Compile a function that only kernels call and that allocates nothing, so it need not count references to its
    arrays. Numba would do that atomically on each call, which can cost more than its work."""
    return _compile(function, forceinline=inline, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
