"""Compile kernels with Numba: serial, free of the GIL, and cached on disk where that is possible.

Kernels never use `parallel=True`: its runtimes break after a fork or under two calling threads. `threads` runs them.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cached_property
from typing import Any, TypeVar

import numba
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from reducta.runtime import cache
from reducta.runtime.linking import linking_callees
from reducta.runtime.progress import pause

Function = TypeVar("Function", bound=Callable[..., Any])

one_off: ContextVar[bool] = ContextVar("one_off", default=False)
"""Whether the process ends with this job, so that a kernel which saves only milliseconds is not worth compiling."""

_before_compiling: list[Callable[[], object]] = []

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Callee(CPUDispatcher):
    """A kernel as other kernels call it."""

    def __init__(self, kernel: "Kernel") -> None:
        super().__init__(kernel.py_func, locals={}, targetoptions=kernel.targetoptions | {"no_cpython_wrapper": True})
        self._kernel = kernel

    def compile(self, signature: tuple[Any, ...]) -> Any:
        if signature not in self.overloads and (ready := self._kernel.overloads.get(signature)):  # Python called it
            self.targetctx.insert_user_function(ready.entry_point, ready.fndesc, [ready.library])
            self.add_overload(ready)
        return super().compile(signature)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile it again for each constant, even one that only starts a sum. LLVM folds them anyway.
        return super().get_call_template([types.unliteral(one) for one in args], kws)


class Kernel(CPUDispatcher):
    """A function that is loaded or compiled when Python first calls it with arguments of new types."""

    def __init__(self, function: Any, **options: bool) -> None:
        super().__init__(function, locals={}, targetoptions=_OPTIONS | options)

    @cached_property
    def _numba_type_(self) -> Any:
        self._callee = _Callee(self)
        return types.Dispatcher(self._callee)

    def __reduce__(self) -> str:
        return self.__qualname__

    def compile(self, signature: tuple[Any, ...]) -> Any:
        if threading.current_thread() is not threading.main_thread():
            return self._load_or_compile(signature)
        # Ctrl-C is raised on the main thread. Inside Numba it can be swallowed, or leave the compiler locked.
        aside = ThreadPoolExecutor(1, "reducta-compiler")
        compiled = aside.submit(copy_context().run, self._load_or_compile, signature)
        aside.shutdown(wait=False)
        return compiled.result()

    def _load_or_compile(self, signature: tuple[Any, ...]) -> Any:
        with global_compiler_lock:
            if signature not in self.overloads:
                if loaded := cache.load(self, signature):
                    self.add_overload(loaded)
                else:
                    self._compile_and_save(signature)
            return self.overloads[signature].entry_point

    def _compile_and_save(self, signature: tuple[Any, ...]) -> None:
        while _before_compiling:
            _before_compiling.pop()()
        with pause("Compiling"), linking_callees(self.targetctx):
            super().compile(signature)
        cache.save(self, signature, self.overloads[signature])


@contextmanager
def on_first_compile(call: Callable[[], object]) -> Iterator[None]:
    """Call this once, if a kernel that is needed inside the block is not in the cache."""
    _before_compiling.append(call)
    try:
        yield
    finally:
        with suppress(ValueError):
            _before_compiling.remove(call)


def _kernel(function: Any, **options: bool) -> Any:
    return function if numba.config.DISABLE_JIT else Kernel(function, **options)


def kernel(function: Function) -> Function:
    """Compile `function` when it is first called."""
    return _kernel(function)


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return _kernel(function, forceinline=True)


def borrowing(function: Function, inline: bool = True) -> Function:
    """Compile a function that only kernels call and that allocates nothing, so it need not count references to its
    arrays. Numba would do that atomically on each call, which can cost more than its work."""
    return _kernel(function, forceinline=inline, _nrt=False)
