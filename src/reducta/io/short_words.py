"""Tell a few short words apart as pairs of integers.

On 15 million cells, finding the words and numbering them takes 120 ms so, and 310 ms with Polars' `unique` and `Enum`.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.io.arrow_views import string_views
from reducta.runtime.jit import kernel

MOST_WORDS = 1024
_SLOT_BITS = 13
_LONGEST_WORD = 12


def short_words(cells: pl.Series, codes: NDArray[np.uint32]) -> list[str] | None:
    """The words by first appearance, which `codes` follow if it has room. None if they are many or one is long.

    A missing value has the code `MOST_WORDS`.
    """
    missing = np.array(cells.is_null().to_numpy() if cells.has_nulls() else (), np.bool_)
    slots, keys = np.zeros(1 << _SLOT_BITS, np.uint16), np.zeros((MOST_WORDS + 1, 2), np.uint64)
    firsts, count, start = np.empty(MOST_WORDS, np.int64), 0, 0
    keys[0] = np.iinfo(np.uint64).max  # what an empty slot points to: no cell is that long
    for views in string_views(cells):
        stop = start + len(views) // 2
        count = _look_up(views, missing[start:stop], codes[start:stop], start, slots, keys, firsts, count)
        if count < 0:
            return None
        start = stop
    return [cells[row] for row in firsts[:count].tolist()] if start == len(cells) else None


@kernel
def _look_up(
    views: NDArray[np.uint64],
    missing: NDArray[np.bool_],
    codes: NDArray[np.uint32],
    start: int,
    slots: NDArray[np.uint16],
    keys: NDArray[np.uint64],
    firsts: NDArray[np.int64],
    count: int,
) -> int:
    """Find each cell in a hash table whose slots count words from 1. Returns their number, or -1 to give up."""
    for row in range(len(views) // 2):
        word = np.uintp(MOST_WORDS + 1)
        if len(missing) == 0 or not missing[row]:
            head, tail = views[np.uintp(2 * row)], views[np.uintp(2 * row + 1)]
            slot = (head ^ tail * np.uint64(0xC2B2AE3D27D4EB4F)) * np.uint64(0x9E3779B97F4A7C15)
            slot >>= np.uint64(64 - _SLOT_BITS)
            word = np.uintp(slots[slot])
            while keys[word, 0] != head or keys[word, 1] != tail:
                if word:
                    slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
                elif count == MOST_WORDS or np.uint32(head) > _LONGEST_WORD:
                    return -1
                else:
                    firsts[count] = start + row
                    count += 1
                    slots[slot], keys[count, 0], keys[count, 1] = count, head, tail
                word = np.uintp(slots[slot])
        if len(codes):
            codes[row] = word - np.uintp(1)
    return count


@kernel
def renumber(codes: NDArray[np.uint32], new_codes: NDArray[np.uint32]) -> None:
    for row in range(len(codes)):
        codes[row] = new_codes[codes[row]]
