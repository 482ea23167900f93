"""Which blocks are kept, and their labels."""

from typing import NamedTuple

import polars as pl

from reducta.blocks import summaries
from reducta.blocks.options import BlockOptions
from reducta.blocks.timeline import Timeline
from reducta.errors import ReductaError
from reducta.notices import Notice
from reducta.phrasing import counted, listed

_MOST_FRACTIONAL_LABELS = 50


class Kept(NamedTuple):
    mask: pl.Series
    labels: list[pl.Series]
    mixed: int
    losses: list[Notice]


def select(timeline: Timeline, labels: pl.Series | None, options: BlockOptions) -> Kept:
    """The blocks that are long enough and have one label."""
    losses = []
    if untimed := timeline.block_of_row.null_count():
        losses.append(Notice("no time", f"Left out {counted(untimed, 'row')} with no time."))
    mask = timeline.blocks["rows"] >= options.min_rows
    if not mask.any():
        raise ReductaError(f"No block has {options.min_rows:,} rows. Lower min_rows, or make the blocks longer.")
    if short := int((~mask).sum()):
        losses.append(
            Notice("short blocks", f"Left out {counted(short, 'block')} of fewer than {options.min_rows:,} rows.")
        )
    if labels is None:
        return Kept(mask, [], 0, losses)
    if labels.dtype.is_float() and labels.name not in options.nominal and labels.n_unique() > _MOST_FRACTIONAL_LABELS:
        raise ReductaError(
            f"The decision {labels.name!r} looks like a measurement: it has {labels.n_unique():,} different values. "
            "Name another decision, or none for a log with no label (decision=None, --no-decision)."
        )
    winners, is_mixed = summaries.most_frequent(labels, timeline.block_of_row)
    mixed = int((is_mixed & mask).sum())
    if mixed and options.mixed == "drop":
        mask &= ~is_mixed
        if not mask.any():
            raise ReductaError(
                f"Every block holds more than one value of the decision {labels.name!r}. Make the blocks shorter, "
                "name the group that tells machines apart, set mixed to 'majority', or name another decision."
            )
        losses.append(
            Notice("mixed blocks", f"Left out {counted(mixed, 'block')} with mixed labels, of {len(mask):,}.")
        )
    if lost := sorted(set(labels.unique().drop_nulls().drop_nans()) - set(winners.filter(mask).unique())):
        losses.append(
            Notice("lost class", f"No block is left with the label {listed(lost)}. Shorter blocks would keep it.")
        )
    return Kept(mask, [winners], mixed, losses)
