"""The kernel behind `padding`: 64 bytes of delimited text at a time, as bit masks."""

import numpy as np
from numpy.typing import NDArray

from reducta.io.padding import ODD, TRAILED, UNPADDED
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import ALL, NONE, Mask, bit, bits_in, load32, load64, signed, take_lowest

_ONE, _LAST = np.uint64(1), np.uint64(63)
_NEWLINE, _RETURN, _QUOTE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E = b'\n\r" +-.0e'


@borrowing
def _last_zeros(text: NDArray[np.uint8], at: int) -> Mask:
    follows_digit, precedes_digit = load64(text, (at - 1,)) - _ZERO <= 9, load64(text, (at + 1,)) - _ZERO <= 9
    return (load64(text, (at,)) == _ZERO) & follows_digit & ~precedes_digit


@kernel
def scan_shapes(
    text: NDArray[np.uint8], separator: int, decimal: int, usual: int, shapes: NDArray[np.uint64]
) -> tuple[int, bool]:
    """Note in `shapes` how each column writes its numbers. Returns the lines, and whether all had every column.

    The text has two line ends before it and 128 zeros after it. `shapes` has 64 places past the last column, which
    stand for the first ones again. Fractions of the `usual` number of decimals are passed over; if that is
    `UNPADDED`, those that are not near a last 0.
    """
    width, column, lines, rows, fields = len(shapes) - 64, 0, 0, 0, 0
    in_quotes, after_edge, after_minus = NONE, _ONE, NONE
    for at in range(2, len(text) - 128, 64):
        here, before, after = load64(text, (at,)), load64(text, (at - 1,)), load64(text, (at + 1,))
        newlines, quotes = here == _NEWLINE, here == _QUOTE
        ends = newlines
        if newlines:
            lines += signed(bits_in(newlines))
            blank = (before == _NEWLINE) | ((before == _RETURN) & (load64(text, (at - 2,)) == _NEWLINE))
            ends &= ~blank
            rows += signed(bits_in(ends))
        ends |= here == separator
        if quotes | in_quotes:
            inside = quotes
            for shift in (1, 2, 4, 8, 16, 32):
                inside ^= inside << np.uint64(shift)
            inside ^= in_quotes
            ends, in_quotes = ends & ~inside, ALL if inside >> _LAST else NONE

        edges = ends | newlines | quotes | (here == _SPACE)
        starts = (edges << _ONE) | after_edge
        minus, zeros = starts & (here == _MINUS), here == _ZERO
        negative = (minus << _ONE) | after_minus
        after_edge, after_minus = edges >> _LAST, minus >> _LAST
        odd = (
            (starts & zeros & (after - _ZERO <= 9))
            | (starts & (here == _PLUS))
            | (negative & zeros & (after != decimal))
        )
        if decimal != _POINT:  # it may then mark thousands
            odd |= (here == _POINT) & (after - _ZERO <= 9)
        while odd:
            lane, odd = take_lowest(odd)
            shapes[np.uintp(column + signed(bits_in(ends & (bit(lane) - _ONE))))] |= ODD
        points = here == decimal
        if points and usual == UNPADDED and not _last_zeros(text, at) | _last_zeros(text, at + 32):
            points = NONE
        elif points and usual > 0:
            are_usual = ~(load64(text, (at + usual + 1,)) - _ZERO <= 9)
            for place in range(1, usual + 1):
                are_usual &= load64(text, (at + place,)) - _ZERO <= 9
            points &= ~are_usual
        while points:
            lane, points = take_lowest(points)
            fraction = load32(text, (at + lane + 1,))
            decimals = take_lowest(~(fraction - _ZERO <= 9))[0]
            others = (fraction != _ZERO) & (bit(decimals) - _ONE)
            is_trailed = (
                (others != NONE)
                & (others < bit(decimals) >> _ONE)
                & (text[np.uintp(at + lane + 1 + decimals)] | 32 != _E)
            )
            shape = (bit(decimals) if others else NONE) | (TRAILED if is_trailed else NONE)
            shapes[np.uintp(column + signed(bits_in(ends & (bit(lane) - _ONE))))] |= shape
        count = signed(bits_in(ends))
        fields, column = fields + count, column + count
        if column >= width:
            column = signed(np.uint32(column) % np.uint32(width))
    return lines, fields == rows * width
