"""The options of every command that can cut a log into blocks."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import reducta
from reducta.cli.console import notify, say
from reducta.cli.flags import TableFlags, split_names
from reducta.cli.option import option
from reducta.phrasing import counted

if TYPE_CHECKING:
    from reducta.blocks import BlockOptions, Blocks, Log
    from reducta.table import Table


@dataclass(frozen=True)
class BlockFlags:
    """Where `wanted`, a command calls `open` instead of `TableFlags.open`.

    It then reports the shrinkage with `show_shrinkage`, or with `Blocks.to_dict` under the JSON key "blocks".
    `dataclasses.replace(flags, every=...)` gives another length.
    """

    time: Annotated[str | None, option("Blocks", "The log's time column.", metavar="COL")] = None
    every: Annotated[str | None, option("Blocks", "Cut the log into spans such as 10m or 1h.", metavar="SPAN")] = None
    rows: Annotated[int | None, option("Blocks", "Cut the log into blocks of this many rows.")] = None
    group: Annotated[list[str] | None, option("Blocks", "Columns that tell machines or runs apart.", metavar="A,B")] = (
        None
    )
    mixed: Annotated[
        str | None,
        option(
            "Blocks",
            "Leave out blocks with mixed labels (default), or vote (default of evaluate).",
            metavar="drop|majority",
        ),
    ] = None
    max_gap: Annotated[
        str | None, option("Blocks", "The longest step that is no gap. Default: 3 typical steps.", metavar="SPAN")
    ] = None
    min_rows: Annotated[int, option("Blocks", "Leave out blocks of fewer rows.")] = 1
    time_format: Annotated[
        str | None, option("Blocks", "How times are written, such as '%m/%d/%Y %H:%M'.", metavar="FORMAT")
    ] = None

    @property
    def wanted(self) -> bool:
        """Whether any of these options was given."""
        return self != BlockFlags()

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value != getattr(BlockFlags, name)}

    def options(self, names: Any = (), **columns: Any) -> "BlockOptions":
        """For a log with these column names. `columns` are `ignore`, `include` and `nominal`."""
        from reducta.blocks import BlockOptions

        columns["group"] = split_names(self.group, names)
        return BlockOptions(**self.given() | columns)

    def log(self, file: str, flags: TableFlags) -> "Log":
        from reducta.blocks import Log

        flags.options([])  # a bad option is reported before a long read
        if flags.threads is not None:
            reducta.set_threads(flags.threads)
        return Log.of(file, flags.reading.options())

    def cut(self, file: str, flags: TableFlags) -> "Blocks":
        """Stream the log into blocks, whose `source` is ready for a `Table`."""
        from reducta.blocks import cut_blocks

        self.options()  # a bad option is reported before a long read
        log = self.log(file, flags)
        table = flags.options(log.names)
        columns = {role: table[role] for role in ("ignore", "include", "nominal")}
        return cut_blocks(log, table["decision"], self.options(log.names, **columns))

    def open(self, file: str, flags: TableFlags) -> tuple["Table", "Blocks"]:
        """The table of the log's blocks. Its notices are passed on."""
        blocks = self.cut(file, flags)
        table = reducta.Table(blocks.source, **blocks.table_options(flags.options(list(blocks.attributes))))
        notify(table.notices)
        return table, blocks

    def open_with_context(
        self, file: str, flags: TableFlags, *, may_sample: bool = False
    ) -> tuple["Table", "Blocks | None", dict[str, Any]]:
        """For a job that holds rows out: the table, and its `time` and `group`. Those alone cut no blocks."""
        if replace(self, time=None, group=None, time_format=None).wanted:
            table, blocks = self.open(file, flags)
            numbers = blocks.group_numbers
            return table, blocks, {"time": blocks.starts} if numbers is None else {"group": numbers}
        table = flags.open(file, may_sample=may_sample)
        groups = split_names(self.group, [column.name for column in table.columns])
        return table, None, {"time": self.time, "group": groups or None, "time_format": self.time_format}


def show_shrinkage(blocks: "Blocks", kept: int | None = None) -> None:
    """One line on the rows, and on the columns too if a reduct `kept` some of them."""
    rows = f"{counted(blocks.log_rows, 'row')} became {counted(len(blocks.frame), 'block')}"
    attributes = counted(len(blocks.attributes), "attribute")
    say(f"{rows} of {attributes}." if kept is None else f"{rows}, and {attributes} became {kept:,}.")
