"""Give each row of a log its block, from times and groups alone. Labels have no say: lengths would leak them."""

from typing import NamedTuple

import polars as pl

from reducta.blocks import spans
from reducta.blocks.options import BlockOptions

# A step is a gap when it is this many typical steps long, and this many spreads longer than a typical one.
# The second spares a log that is written at random moments; its spread is taken below the median, where no gap is.
_TYPICAL_STEPS = 3
_SPREADS = 20


class Timeline(NamedTuple):
    block_of_row: pl.Series
    """Null for a row with no time. Blocks are numbered by group, then by time."""
    blocks: pl.DataFrame
    """For each block: its `first_row`, its `rows`, the `start` and `end` of its times, and its `window`."""
    gaps: int
    repeats: int
    unsorted: bool


def lay_out(rows: int, times: pl.Series | None, groups: pl.DataFrame, options: BlockOptions) -> Timeline:
    log = pl.DataFrame({"row": pl.int_range(rows, dtype=pl.UInt32, eager=True)})
    log = log.with_columns(group=groups.to_struct().rank("dense") if groups.width else pl.lit(0, pl.UInt32))
    if times is None:
        log = log.sort("group", maintain_order=True).with_columns(gap=False)
    else:
        log = _with_gaps(log.with_columns(time=times).drop_nulls("time"), times, options)
    log = log.with_columns(run=(_changes("group") | pl.col("gap")).cum_sum())
    if options.every is not None:
        log = log.with_columns(window=spans.windows(log["time"].alias(str(options.time)), options.every))
        opens = _changes("run") | _changes("window")
    else:
        position = pl.int_range(pl.len(), dtype=pl.UInt32)
        opens = (position - pl.when(_changes("run")).then(position).forward_fill()) % options.rows == 0
    log = log.with_columns(block=(opens.cum_sum() - 1).cast(pl.UInt32))

    about = {"first_row": pl.first("row"), "rows": pl.len()}
    if times is not None:
        about |= {"start": pl.first("time"), "end": pl.last("time")}
    if options.every is not None:
        about["window"] = pl.first("window")
    return Timeline(
        pl.repeat(None, rows, dtype=pl.UInt32, eager=True).scatter(log["row"], log["block"]),
        log.group_by("block", maintain_order=True).agg(**about).drop("block"),
        gaps=int(log["gap"].sum()),
        repeats=0 if times is None else int((log["step"] == 0).sum()),
        unsorted=log.select(((pl.col("row") < pl.col("row").shift()) & ~_changes("group")).any()).item(),
    )


def _with_gaps(log: pl.DataFrame, times: pl.Series, options: BlockOptions) -> pl.DataFrame:
    """Sorted by group and time, with each row's `step` from the last, and whether that is a `gap`."""
    log = log.sort("group", "time", maintain_order=True)
    log = log.with_columns(step=pl.when(~_changes("group")).then(pl.col("time").to_physical().diff()))
    if options.max_gap is None:
        steps = pl.col("step").filter(pl.col("step") > 0).cast(pl.Float64)
        typical, short = steps.quantile(0.5, "lower"), steps.quantile(0.25, "lower")
        longest = pl.max_horizontal(_TYPICAL_STEPS * typical, typical + _SPREADS * (typical - short)).over("group")
    else:
        longest = pl.lit(spans.ticks("max_gap", options.max_gap, times))
    return log.with_columns(gap=(pl.col("step") > longest * (1 + 1e-9)).fill_null(False))


def _changes(name: str) -> pl.Expr:
    return pl.col(name).ne_missing(pl.col(name).shift())
