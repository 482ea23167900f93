"""One pass over delimited text for what Polars does not tell: its lines, and which columns pad their numbers.

Polars reads 01 as 1 and 2.10 as 2.1, and typing all cells as text instead takes several times as long.
"""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.io.stored import open_content, size_of
from reducta.runtime.threads import parallel_map

_SMALL_BYTES = 1 << 18  # up to here, a pattern clears a file with no padding before the kernel has loaded
TRAILED, ODD = np.uint64(1 << 40), np.uint64(1 << 41)
"""Bits of a column's shape: a fraction ends in 0; a number starts as in 01, +1 or -0. Bit n says n decimals."""
UNPADDED = -1
_CHUNK, _SLACK = 1 << 19, 128


class Outline(NamedTuple):
    lines: int
    has_loose_quotes: bool
    as_text: list[int] | None
    """The columns that could lose a spelling as numbers. None if any could."""
    padded: list[int]
    """Other columns with needless zeros: they have a fixed number of decimals, so each number has one spelling."""


class _Scanned(NamedTuple):
    lines: int
    has_loose_quotes: bool
    is_in_step: bool
    shapes: NDArray[np.uint64]


def outline(content: Path | bytes, separator: str, skipped: int, width: int, decimal: str = ".") -> Outline:
    """Of the lines after the first `skipped`."""
    with open_content(content) as stream:
        first = sum(len(stream.readline()) for _ in range(skipped))
    starts = range(first, max(size_of(content), first + 1), _CHUNK)
    if size_of(content) <= _SMALL_BYTES:
        text = _lines_from(content, first, first)
        if not _may_be_padded(text, decimal):
            return Outline(text.count(b"\n") - 2, _has_loose_quotes(text, separator), [], [])
    from reducta.io.shapes import scan_shapes

    def scan(usual: int, start: int) -> _Scanned:
        text, shapes = _lines_from(content, first, start), np.zeros(width + 64, np.uint64)
        lines, is_in_step = scan_shapes(np.frombuffer(text, np.uint8), ord(separator), ord(decimal), usual, shapes)
        np.bitwise_or.at(shapes, np.arange(width, width + 64) % width, shapes[width:].copy())
        return _Scanned(lines, _has_loose_quotes(text, separator), is_in_step, shapes[:width])

    # The first chunk shows what is usual, so that the others need to look only at what is not.
    chunks = [scan(0, first)]
    seen = int(np.bitwise_or.reduce(chunks[0].shapes))
    counts = seen % int(TRAILED)
    usual = UNPADDED if not seen & int(TRAILED) else counts.bit_length() - 1 if counts.bit_count() == 1 else 0
    chunks += parallel_map(partial(scan, usual), starts[1:])
    if usual == UNPADDED and any((chunk.shapes & TRAILED).any() for chunk in chunks):
        chunks[1:] = parallel_map(partial(scan, 0), starts[1:])
    lines, has_loose_quotes, is_in_step, shapes = zip(*chunks, strict=True)
    whole = np.bitwise_or.reduce(shapes)
    decimals, is_trailed = whole % TRAILED, whole & TRAILED > 0
    is_uneven = decimals | np.uint64(counts) != counts if usual > 0 else is_trailed & (np.bitwise_count(decimals) > 1)
    is_odd = is_uneven | (whole & ODD > 0)
    as_text, padded = np.flatnonzero(is_odd).tolist(), np.flatnonzero(is_trailed & ~is_odd).tolist()
    return Outline(sum(lines), any(has_loose_quotes), *((as_text, padded) if all(is_in_step) else (None, [])))


def _may_be_padded(text: bytes, decimal: str) -> bool:
    """Each pattern starts with a fixed byte, which `re` finds quickly."""

    def has(pattern: str) -> bool:
        return bool(re.search(pattern.replace("MARK", decimal).encode(), text))

    is_led = has(r"0(?=\d)(?<![\d:MARK]0)(?<!\w-0)") or has(r"-0(?![\dMARK])") or has(r"\+(?<!\w\+)")
    is_trailed = has(r"0\b(?<=\d0)") and has(r"[MARK]\d*[1-9]0+\b")
    return is_led or is_trailed or (decimal != "." and has(r"\.\d"))


def _has_loose_quotes(text: bytes, separator: str) -> bool:
    return b'"' in text and separator.encode() + b' "' in text


def _lines_from(content: Path | bytes, first: int, start: int) -> bytes:
    """The lines that start within a chunk, with the room around them that the kernel needs."""
    with open_content(content) as stream:
        stream.seek(max(start - 1, first))
        skipped = len(stream.readline(_CHUNK + 1)) - 1 if start > first else 0
        chunk = stream.read(max(0, _CHUNK - skipped))
        rest = stream.readline() if chunk and not chunk.endswith(b"\n") else b""
    return b"".join(
        [b"\n\n", chunk, rest, b"\n" * (bool(chunk) and not (rest or chunk).endswith(b"\n")), bytes(_SLACK)]
    )
