"""What is cross-validated: a table, with the times and groups of its rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.blocks import BlockOptions, Blocks, Log, cut_blocks
from reducta.blocks.clock import read_times
from reducta.encoding.options import ROLES
from reducta.encoding.weights import BALANCED
from reducta.errors import ReductaError, unknown_name
from reducta.notices import Notice
from reducta.options import as_names
from reducta.phrasing import counted
from reducta.table import Table
from reducta.table.timing import RowContext, ranks
from reducta.validation.scores import Floats, Rows

MOST_FETCHED_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Subject:
    """Arrays have a value for every row of the table's source, also for those with no decision."""

    table: Table
    """Its time and group columns are no attributes."""
    groups: Rows | None = None
    times: Rows | None = None
    stamps: pl.Series | None = None
    """The times as their user knows them."""
    time_is_guessed: bool = False
    sampled_from: int | None = None
    """How many rows the user's table has, if this one has only some."""
    is_cut: bool = False
    """Whether its rows are the blocks of a log."""
    cautions: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, table: Table, time: Any = None, group: Any = None, time_format: str | None = None) -> "Subject":
        whole, table = table, table.local(MOST_FETCHED_ROWS)
        context = RowContext.of(table, time, group, time_format)
        stamps = None
        if context.times is not None:
            name = context.guessed_time or next((one for one in context.columns if [one] == _named(time)), None)
            stamps = read_times(table.source.frame[name], time_format) if name else pl.Series(np.asarray(time))
        if not {*context.columns}.isdisjoint(table.attributes):
            table = table.take(np.arange(len(table.source)), ignore=context.columns)
        sampled_from = len(whole) if len(table) < len(whole) else None
        return cls(table, context.groups, context.times, stamps, context.guessed_time is not None, sampled_from)

    @classmethod
    def of_blocks(cls, table: Table, blocks: Blocks) -> "Subject":
        starts, numbers = blocks.starts, blocks.group_numbers
        groups = None if numbers is None else ranks(numbers.to_frame())
        cautions = []
        if blocks.with_mixed:
            flatters = (
                f"The scores leave out {counted(blocks.mixed, 'block')} in which {blocks.decision} changes. New data "
                "has such blocks, so the scores are too kind. Use mixed='majority' to score them."
            )
            cautions.append(Notice("mixed blocks", flatters))
        return cls(table, groups, ranks(starts.to_frame()), starts, is_cut=True, cautions=tuple(cautions))

    @classmethod
    def of_all_blocks(cls, table: Table, blocks: Blocks) -> "Subject":
        """Also those that were left out of this table of them because the decision changes there."""
        if whole := blocks.with_mixed:
            table = Table(whole.source, **whole.table_options(_arguments(table)))
        return cls.of_blocks(table, whole or blocks)

    def sampled(self, most_rows: int) -> "Subject":
        """At most so many rows, the same whatever their order."""
        if len(self.rows) <= most_rows:
            return self
        keys = self.table.source.frame.hash_rows().rank("ordinal").to_numpy()[self.rows]
        # Copies of a row are next to each other in that order, so an even stride keeps their share.
        rows = np.sort(self.rows[np.argsort(keys)][np.arange(most_rows) * len(keys) // most_rows])
        taken = {name: one[rows] for name in ("groups", "times", "stamps") if (one := getattr(self, name)) is not None}
        whole = self.sampled_from or len(self.table)
        return replace(self, table=self.table.take(rows), sampled_from=whole, **taken)

    @cached_property
    def rows(self) -> Rows:
        """Those that have a decision and count for something."""
        rows = self.table.used_positions
        return rows if self.table.weights is None else rows[self.table.weights > 0]

    @cached_property
    def classes(self) -> tuple[Any, ...] | None:
        return (self.table.decision and self.table.decision.values) or None

    @cached_property
    def truth(self) -> NDArray[Any]:
        """The class's position, or the number. -1 where there is no decision."""
        table = self.table
        return self._spread(table.targets if self.classes is None else table.encoded.labels.astype(np.intp), -1)  # type: ignore[union-attr]

    @cached_property
    def weights(self) -> Floats:
        """How much a row counts in a score. Balanced weights only steer the learning, so accuracy stays accuracy."""
        table = self.table
        return self._spread(np.ones(len(table)) if table.weights is None or table.is_balanced else table.weights, 0)

    def _spread(self, values: Any, absent: int) -> NDArray[Any]:
        spread = np.full(len(self.table.source), absent, values.dtype)
        spread[self.table.used_positions] = values
        return spread

    def context(self, rows: Rows | slice = slice(None)) -> dict[str, Any]:
        """The `time` and `group` arguments for a table of these rows.

        Named groups take the place of a guessed time, and of the time of blocks, as they do outside a fold. A fold that
        learns from one time or group has no others to ask.
        """
        times = None if (self.time_is_guessed or self.is_cut) and self.groups is not None else self.times
        return {
            name: None if one is None or np.ptp(one[rows]) == 0 < np.ptp(one) else one[rows]
            for name, one in (("time", times), ("group", self.groups))
        }


def _arguments(table: Table) -> dict[str, Any]:
    weights = BALANCED if table.is_balanced else table.weights
    return vars(table.options) | {"decision": table.decision and table.decision.name, "weights": weights}


def _named(time: Any) -> list[str]:
    return [] if hasattr(time, "shape") else list(as_names("time", time))


class UncutLog(NamedTuple):
    """A log that is streamed into blocks, so that no table of its rows is ever made."""

    log: Log
    arguments: dict[str, Any]
    """Those of `Table`, as they apply to the log."""

    @classmethod
    def of(cls, table: Table) -> "UncutLog":
        if table.decision is None or table.decision.name not in table.source.names:
            raise ReductaError("Blocks need the decision to be one of the log's columns.")
        return cls(Log.of(table.source), _arguments(table))

    def cut(self, options: dict[str, Any]) -> Subject:
        """Blocks in which the decision changes are kept unless `options` say otherwise: new data has them too."""
        for name in options.keys() - BlockOptions.__dataclass_fields__.keys():
            raise unknown_name("option of blocks", name, BlockOptions.__dataclass_fields__)
        weights = self.arguments.get("weights")
        if weights is not None and not (isinstance(weights, str) and weights == BALANCED):
            raise ReductaError("The weights of a log's rows do not carry over to its blocks. Use 'balanced', or none.")
        roles: dict[str, Any] = {"mixed": "majority"} | {role: self.arguments[role] for role in ROLES}
        timing = (options.get("time"), *as_names("group", options.get("group")))
        roles["ignore"] = [name for name in roles["ignore"] if name not in timing]
        blocks = cut_blocks(self.log, self.arguments["decision"], BlockOptions(**roles | options))
        return Subject.of_blocks(Table(blocks.source, **blocks.table_options(self.arguments)), blocks)
