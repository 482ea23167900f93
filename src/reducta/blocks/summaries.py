"""What a block keeps of each column: the range of its numbers, or its most frequent value."""

import re
from collections.abc import Sequence

import polars as pl

_RISES_BEYOND_CHANCE = 5
_COUNTER_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|serial|seq|sequence|index|idx|row|no|nr|number|record|unnamed|time|timestamp|ts|epoch"
    r"|date|day|hour|minute|second|step|tick|cycle|sample)s?($|[^a-z]))|^[tn#]?$|[a-z](Id|ID)$"
)


def ranges(numbers: pl.LazyFrame, block_of_row: pl.Series) -> pl.DataFrame:
    """`x_min` and `x_max` for each column `x`, block by block, in one streaming pass. A silent sensor gives nulls."""
    names = numbers.collect_schema().names()
    ends = [end for at in range(len(names)) for end in _ends(str(at))]
    numbered = numbers.select(pl.nth(at).alias(str(at)) for at in range(len(names)))
    rows = pl.concat([numbered, block_of_row.to_frame("block").lazy()], how="horizontal")
    found = rows.group_by("block").agg(ends).collect(engine="streaming").drop_nulls("block").sort("block").drop("block")
    found.columns = [end for name in names for end in end_names(name)]
    return found.fill_nan(None)


def _ends(name: str) -> tuple[pl.Expr, pl.Expr]:
    low, high = end_names(name)
    return pl.col(name).min().alias(low), pl.col(name).max().alias(high)


def end_names(name: str) -> tuple[str, str]:
    return f"{name}_min", f"{name}_max"


def most_frequent(cells: pl.Series, block_of_row: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each block's most frequent value, the lowest of them on a tie, and whether it holds others. Nulls do not vote."""
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    counts = pl.DataFrame({"block": block_of_row, "value": cells}).drop_nulls("block").group_by("block", "value").len()
    winners = (
        counts.sort("block", pl.col("value").is_null(), -pl.col("len").cast(pl.Int64), "value")
        .group_by("block", maintain_order=True)
        .agg(pl.first("value"), mixed=pl.col("value").count() > 1)
    )
    return winners["value"].alias(cells.name), winners["mixed"]


def rising(found: pl.DataFrame, names: Sequence[str], same_group: pl.Series) -> list[str]:
    """The columns in which each block lies above the one before it in its group. They count rather than measure."""
    if same_group.sum() < _RISES_BEYOND_CHANCE:
        return []
    return [
        name
        for name in names
        for low, high in [end_names(name)]
        if (found[low] > found[high].shift()).filter(same_group).fill_null(False).all()
    ]


def named_like_counter(name: str) -> bool:
    return bool(_COUNTER_NAME.search(name))
