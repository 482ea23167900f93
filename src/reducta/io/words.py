"""The distinct cells of a text column."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_FEWEST_CELLS = 20_000  # below this, Polars is done before Numba has loaded


def few_words(cells: pl.Series) -> list[str] | None:
    """The distinct cells of a tall column, if they are few. Without null."""
    if len(cells) < _FEWEST_CELLS:
        return None
    from reducta.io.short_words import MOST_WORDS, short_words

    words = short_words(cells, np.empty(0, np.uint32))
    if words is None and cells.head(MOST_WORDS).n_unique() < MOST_WORDS / 4:
        distinct = cells.unique().drop_nulls()
        return distinct.to_list() if len(distinct) <= MOST_WORDS else None
    return words


def number_words(cells: pl.Series) -> tuple[list[str], NDArray[np.uint32]]:
    """The distinct cells in order, and each cell's position among them. A missing value comes after the last."""
    if len(cells) >= _FEWEST_CELLS:
        from reducta.io.short_words import MOST_WORDS, renumber, short_words

        codes = np.empty(len(cells), np.uint32)
        if (words := short_words(cells, codes)) is not None:
            positions_of = np.full(MOST_WORDS + 1, len(words), np.uint32)
            positions_of[sorted(range(len(words)), key=words.__getitem__)] = np.arange(len(words))
            renumber(codes, positions_of)
            return sorted(words), codes
    distinct = cells.unique().drop_nulls().sort()
    positions = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)
    return distinct.to_list(), positions.fill_null(len(distinct)).to_numpy(writable=True)
