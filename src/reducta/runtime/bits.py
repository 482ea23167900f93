"""The processor's instructions on the bits of a uint64, for kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from reducta.runtime.jit import inline


def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, values: builder.ctpop(*values)


count_bits = intrinsic(_count_bits)


@inline
def lowest_bit(word: Any) -> int:
    """The position of the lowest bit that is set, or 64."""
    return count_bits(~word & (word - types.uint64(1)))
