"""Short vectors for kernels, which LLVM maps to whatever vector instructions the machine has.

Arithmetic works lane by lane, and a number stands for itself in every lane. A comparison gives a *mask*: a uint64
with one bit for each lane. Numba's own vectoriser cannot make masks, and they are what lets a search stop early.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.types.containers import UniTuple
from numba.extending import models, register_model, type_callable
from numpy.typing import NDArray

from reducta.runtime.jit import borrowing

Mask = Any
NONE, ALL = np.uint64(0), np.uint64(2**64 - 1)

signed: Any = np.int64
"""Numba's `int` leaves an unsigned number unsigned, and mixing the two kinds gives a float."""
_intrinsic: Callable[[Any], Any] = extending.intrinsic


def aligned(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line. A vector that straddles two takes twice as long to load."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spacious = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, spacious, -spacious.ctypes.data % 64)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """A number in every lane, or unsigned lanes made as wide as `lanes`."""
    vector = context.get_value_type(lanes)
    if isinstance(kind, Lanes):
        return value if kind == lanes else builder.zext(value, vector)
    first = builder.insert_element(vector(None), context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _define(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Give `function(lanes, lanes or number)` the code that `emit(builder, are_floats, left, right)` writes."""

    def typing(_: Any) -> Any:
        return lambda left, right: (result or left) if isinstance(left, Lanes) else None

    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, kind = signature.args
        right = _as_vector(context, builder, values[1], kind, lanes)
        return emit(builder, isinstance(lanes.dtype, types.Float), values[0], right)

    type_callable(function)(typing)
    for other in (Lanes, types.Number):
        extending.lower_builtin(function, Lanes, other)(lowering)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, floats, left, right: getattr(builder, "f" * floats + name)(left, right)


def _compare(builder: Any, floats: bool, sign: str, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if floats else builder.icmp_unsigned)(sign, left, right)


def _masking(sign: str) -> Callable[..., Any]:
    return lambda builder, floats, left, right: builder.zext(
        builder.bitcast(_compare(builder, floats, sign, left, right), ir.IntType(left.type.count)), ir.IntType(64)
    )


def _choosing(sign: str) -> Callable[..., Any]:
    return lambda builder, floats, left, right: builder.select(
        _compare(builder, floats, sign, left, right), left, right
    )


def lesser(lanes: Any, other: Any) -> Any:
    """The minimum in each lane."""


def greater(lanes: Any, other: Any) -> Any:
    """The maximum in each lane."""


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _name), _arithmetic(_name))
_define(operator.truediv, _arithmetic("div"))
_define(operator.lshift, _arithmetic("shl"))
for _name, _function in {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}.items():
    _define(_function, _masking(_name), types.uint64)
_define(lesser, _choosing("<"))
_define(greater, _choosing(">"))


def _pointer(context: Any, builder: Any, signature: Any, values: Any, lanes: Lanes) -> Any:
    kind, places = signature.args[0], zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    index = [context.cast(builder, place, place_kind, types.intp) for place, place_kind in places]
    first = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, values[0]), index
    )
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _loading(count: int) -> Any:
    """`load(array, index)`: the `count` items from a tuple index on. No bound is checked."""

    @_intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        lanes = Lanes(array.dtype, count)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_pointer(context, builder, signature, values, lanes), align=1)

        return lanes(array, index), emit

    return load


load8, load16, load32, load64 = map(_loading, (8, 16, 32, 64))


@_intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of a load."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values, lanes), align=1)

    return (types.none(array, index, lanes), emit) if array.dtype == lanes.dtype else None


@_intrinsic
def filled(_: Any, like: Any, number: Any) -> Any:
    """Lanes of the same type, all holding the number."""
    return like(like, number), lambda context, builder, _, values: _as_vector(context, builder, values[1], number, like)


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := vector.type.count // 2:
        picks = ir.VectorType(ir.IntType(32), half)
        vector = combine(*(builder.shuffle_vector(vector, vector, picks([*range(at, at + half)])) for at in (0, half)))
    return builder.extract_element(vector, ir.IntType(32)(0))


@_intrinsic
def extremes(_: Any, lanes: Any) -> Any:
    """The least lane and the greatest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = isinstance(lanes.dtype, types.Float)
        both = [_folded(builder, values[0], partial(_choosing(sign), builder, floats)) for sign in "<>"]
        return context.make_tuple(builder, signature.return_type, both)

    return UniTuple(lanes.dtype, 2)(lanes), emit


@_intrinsic
def total_of(_: Any, lanes: Any) -> Any:
    """The sum of 64-bit lanes."""
    return types.int64(lanes), lambda context, builder, _, values: _folded(builder, values[0], builder.add)


def _chosen(builder: Any, mask: Any, count: int) -> Any:
    return builder.bitcast(builder.trunc(mask, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))


@_intrinsic
def sum_of(_: Any, lanes: Any, mask: Any) -> Any:
    """The sum of the bytes in the lanes of the mask."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept = builder.select(_chosen(builder, values[1], lanes.count), values[0], values[0].type(None))
        wide = builder.zext(kept, ir.VectorType(ir.IntType(16), lanes.count))
        return builder.zext(_folded(builder, wide, builder.add), ir.IntType(64))

    return types.int64(lanes, mask), emit


@_intrinsic
def counted(_: Any, counts: Any, mask: Any) -> Any:
    """The counts, with 1 added in the lanes of the mask."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.add(values[0], builder.zext(_chosen(builder, values[1], counts.count), values[0].type))

    return counts(counts, mask), emit


def _calling(name: str, *flags: bool) -> Any:
    """An LLVM function whose arguments and result are of one type."""

    @_intrinsic
    def call(_: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = [*cgutils.unpack_tuple(builder, values[0]), *map(ir.IntType(1), flags)]
            shape = ir.FunctionType(given[0].type, [value.type for value in given])
            kind = arguments.dtype
            suffix = f"v{kind.count}i{kind.dtype.bitwidth}" if isinstance(kind, Lanes) else given[0].type.intrinsic_name
            return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"{name}.{suffix}"), given)

        return arguments.dtype(arguments), emit

    return call


_ctpop, _cttz, _fma = _calling("llvm.ctpop"), _calling("llvm.cttz", True), _calling("llvm.fma")


@borrowing
def bit(lane: int) -> Mask:
    return np.uint64(1) << np.uint64(lane)


@borrowing
def bits_in(lanes: Any) -> Any:
    return _ctpop((lanes,))


@borrowing
def take_lowest(mask: Mask) -> tuple[Any, Mask]:
    """The first lane of a mask that has one, and the mask without it."""
    return signed(_cttz((mask,))), mask & (mask - np.uint64(1))


@borrowing
def product_error(left: float, right: float) -> float:
    """Exactly what rounding takes from `left * right`."""
    return _fma((left, right, -(left * right)))
