"""Compiled kernels on disk: one checksummed file for each kernel and signature.

Numba's own cache misses edits to other files, fails on damaged ones, is not read where it cannot be written, and can
mix up two signatures that two processes save at once.
"""

import hashlib
import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import uuid4

import llvmlite
import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from reducta.runtime.folders import FINGERPRINT, cache_folders, writable_folder

_CHECKSUM_BYTES = 32


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _modules(kinds: Iterable[Any]) -> list[str]:
    """Where the named tuples among these types are defined. Their methods may be compiled in."""
    records = [kind.instance_class.__module__ for kind in kinds if isinstance(kind, numba.types.BaseNamedTuple)]
    return records + [module for kind in kinds if isinstance(kind, numba.types.BaseTuple) for module in _modules(kind)]


def _file_name(kernel: Any, signature: tuple[Any, ...]) -> str:
    compiler = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    settings = int(numba.config.OPT), numba.config.BOUNDSCHECK, numba.config.LOOP_VECTORIZE
    processor = kernel.targetctx.codegen().magic_tuple()
    kinds = [str(kind) for kind in signature], _modules(signature)
    key = _digest(FINGERPRINT, kernel.__qualname__, kinds, compiler, settings, processor)
    return f"{kernel.__module__}.{kernel.__name__}-{key}.nbc"


def load(kernel: Any, signature: tuple[Any, ...]) -> Any:
    """The compiled kernel, or None if no whole and current file holds it."""
    name = _file_name(kernel, signature)
    for folder in cache_folders():
        with suppress(OSError):
            content = (folder / name).read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(name.encode() + payload).digest():
                rtsys.initialize(kernel.targetctx)  # the rest of the compiler takes 0.1 s to import, and is not needed
                return CompileResult._rebuild(kernel.targetctx, *pickle.loads(payload))
    return None


def save(kernel: Any, signature: tuple[Any, ...], compiled: Any) -> None:
    """Keep the compiled kernel, if any folder takes it."""
    if compiled.library.has_dynamic_globals:  # it holds addresses in this process
        return
    if not all(module.startswith("reducta.") for module in (kernel.__module__, *_modules(signature))):
        return  # an edit to other people's code would go unseen
    if folder := writable_folder():
        name, payload = _file_name(kernel, signature), serialize.dumps(compiled._reduce())
        draft = folder / f"{uuid4().hex}.tmp"
        with suppress(OSError):
            try:
                draft.write_bytes(hashlib.sha256(name.encode() + payload).digest() + payload)
                draft.replace(folder / name)
            finally:
                draft.unlink(missing_ok=True)
