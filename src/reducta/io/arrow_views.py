"""Look at a text column's memory through the Arrow C stream interface, without a copy. Only `short_words` does."""

from collections.abc import Iterator
from ctypes import (
    CFUNCTYPE,
    POINTER,
    PYFUNCTYPE,
    Structure,
    addressof,
    c_char_p,
    c_int,
    c_int64,
    c_uint64,
    c_void_p,
    py_object,
    pythonapi,
)

import numpy as np
import polars as pl
from numpy.typing import NDArray

_Fill, _Release = CFUNCTYPE(c_int, c_void_p, c_void_p), CFUNCTYPE(None, c_void_p)
_address_in = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))


class _Stream(Structure):
    _fields_ = (("get_schema", _Fill), ("get_next", _Fill))


class _Schema(Structure):
    _fields_ = (("format", c_char_p), ("unused", c_int64 * 6), ("release", _Release), ("private", c_void_p))


class _Array(Structure):
    _fields_ = (
        *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
        ("buffers", POINTER(c_void_p)),
        ("unused", c_void_p * 2),
        ("release", _Release),
        ("private", c_void_p),
    )


def string_views(cells: pl.Series) -> Iterator[NDArray[np.uint64]]:
    """Two words for each cell, chunk by chunk; each is valid until the next. Nothing for another layout.

    The low half of the first word is the length in bytes. Text of up to 12 bytes fills the rest, padded with zeros.
    """
    capsule = cells.__arrow_c_stream__()
    address = _address_in(capsule, b"arrow_array_stream")
    stream, schema, array = _Stream.from_address(address), _Schema(), _Array()
    if stream.get_schema(address, addressof(schema)):
        return
    has_views = schema.format == b"vu"
    schema.release(addressof(schema))
    while has_views and not stream.get_next(address, addressof(array)) and array.release:
        try:
            if array.length:
                words = (c_uint64 * (2 * array.length)).from_address(array.buffers[1] + 16 * array.offset)
                yield np.frombuffer(words, np.uint64)
        finally:
            array.release(addressof(array))
