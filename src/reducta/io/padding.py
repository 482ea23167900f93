"""One pass over delimited text for what Polars does not tell: its lines, and which columns pad their numbers.

Polars reads 01 as 1 and 2.10 as 2.1, and typing all cells as text instead takes several times as long.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.io.locations import open_content, size_of
from reducta.runtime.threads import parallel_map

SMALL_BYTES = 1 << 17
"""Up to here a pattern is done before the kernel has loaded."""
TRAILED, ODD = np.uint64(1 << 40), np.uint64(1 << 41)
"""Bits of a column's shape: a fraction ends in 0; a number starts as in 01, +1 or -0. Bit n says n decimals."""
_BLOCK = 1 << 19
_ODD_NUMBER = r'(?m)(^|[{0} "])(-?0\d+(\.\d*)?|-?\d*\.\d*[1-9]0+|\+[\d.]+|-0)($|[{0} "\r])'


class Outline(NamedTuple):
    lines: int
    has_loose_quotes: bool
    as_text: list[int] | None
    """The columns that could lose a spelling as numbers. None if any could."""
    padded: list[int]
    """Other columns with needless zeros: they have a fixed number of decimals, so each number has one spelling."""


def outline(content: Path | bytes, separator: str, skipped: int, width: int) -> Outline:
    """Of the lines after the first `skipped`."""
    with open_content(content) as stream:
        start = sum(len(stream.readline()) for _ in range(skipped))
    size = size_of(content)
    scan = partial(_scan_block, content, separator, start, width, size > SMALL_BYTES)
    lines, has_loose_quotes, shapes = zip(
        (0, False, np.zeros(width, np.uint64)), *parallel_map(scan, range(start, size, _BLOCK)), strict=True
    )
    if any(own is None for own in shapes):
        return Outline(sum(lines), any(has_loose_quotes), None, [])
    whole = np.bitwise_or.reduce(shapes)
    decimals, is_trailed, is_odd = whole & (TRAILED - 1), whole & TRAILED > 0, whole & ODD > 0
    is_odd |= is_trailed & (np.bitwise_count(decimals) > 1)
    return Outline(
        sum(lines), any(has_loose_quotes), *(np.flatnonzero(one).tolist() for one in (is_odd, is_trailed & ~is_odd))
    )


def _scan_block(
    content: Path | bytes, separator: str, first: int, width: int, is_large: bool, start: int
) -> tuple[int, bool, NDArray[np.uint64] | None]:
    """The lines that start within a block."""
    with open_content(content) as stream:
        stream.seek(max(start - 1, first))
        skipped = len(stream.readline(_BLOCK + 1)) - 1 if start > first else 0
        block = stream.read(max(0, _BLOCK - skipped))
        rest = stream.readline() if block and not block.endswith(b"\n") else b""
    text = b"".join([b"\n\n", block, rest, b"\n" * (bool(block) and not (rest or block).endswith(b"\n")), bytes(128)])
    has_loose_quotes = b'"' in text and separator.encode() + b' "' in text
    shapes = np.zeros(width + 64, np.uint64)
    if not is_large:
        is_odd = pl.Series([text.decode("latin-1")]).str.contains(_ODD_NUMBER.format(rf"\x{ord(separator):02x}")).any()
        return text.count(b"\n") - 2, has_loose_quotes, None if is_odd else shapes[:width]
    from reducta.io.shapes import scan_shapes

    lines, is_in_step = scan_shapes(np.frombuffer(text, np.uint8), ord(separator), shapes)
    np.bitwise_or.at(shapes, np.arange(width, width + 64) % width, shapes[width:].copy())
    return lines, has_loose_quotes, shapes[:width] if is_in_step else None
