"""Let kernels call a method of a named tuple, so that a measure or a relation can bring its own compiled code."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])


def by_record(function: Function) -> Function:
    """In a kernel, `function(record, ...)` is the record's method of the same name and signature, inlined."""

    @wraps(function)
    def method(record: Any, *_: Any) -> Any:
        return getattr(record.instance_class, function.__name__)

    overload(function, jit_options={"forceinline": True, "error_model": "numpy"}, strict=False)(method)
    return function
