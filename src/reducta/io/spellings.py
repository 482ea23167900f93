"""Find values that are probably one value written in two ways: "fault", "Fault" and "fault."."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from reducta.io.conventions import Finding

_MOST_CATEGORIES = 200
_SHORT_WORDS = ("ok", "no", "on")


def folded(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\w)\.$", "$1")


def misspelt(word: str, values: Sequence[object]) -> str | None:
    """The one of a column's distinct values that a new word is surely another spelling of."""
    if len(values) >= _MOST_CATEGORIES:
        return None
    known = [value for value in values if isinstance(value, str)]
    *keys, key = folded(pl.Series([*known, word]))
    return known[keys.index(key)] if key in keys and (len(key) > 2 or key in _SHORT_WORDS) else None


def alike_spellings(names: Sequence[str], cells: pl.Series, distinct: pl.Series) -> list[Finding]:
    """`cells` are the columns `names` end to end, and `distinct` their values. At most one finding for a column."""
    keys = folded(distinct)
    if keys.n_unique() == len(keys):
        return []
    rows = len(cells) // len(names)
    at = np.arange(len(cells))
    spellings = (
        pl.DataFrame({"column": at // rows, "row": at % rows, "value": cells})
        .drop_nulls()
        .group_by("column", "value")
        .agg(pl.col("row").min(), count=pl.len())
    )
    clashes = (
        spellings.with_columns(key=folded(spellings["value"]), values=pl.len().over("column"))
        .sort("count", "row", descending=[True, False])
        .with_columns(usual=pl.col("value").first().over("column", "key"))
        .filter(pl.col("value") != pl.col("usual"))
        # In a short code case often has a meaning, as in "Aa" and "mW"; among many values, a few pairs matter little.
        .with_columns(
            sure=((pl.col("key").str.len_chars() > 2) | pl.col("key").is_in(_SHORT_WORDS))
            & (pl.col("values") <= _MOST_CATEGORIES)
        )
        .sort("column", "sure", "row", descending=[False, True, False])
        .unique("column", keep="first", maintain_order=True)
    )
    return [
        Finding(names[column], row, "misspelt" if sure else "alike", value, repr(usual))
        for column, row, value, usual, sure in clashes.select("column", "row", "value", "usual", "sure").iter_rows()
    ]
