"""Cut a log into blocks.

Two passes: the first holds the few columns that are not measurements, and the second streams all the others.
"""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import polars as pl

from reducta.blocks import summaries
from reducta.blocks.clock import find_times
from reducta.blocks.log import Log
from reducta.blocks.options import BlockOptions, Span
from reducta.blocks.result import Blocks
from reducta.blocks.selection import select
from reducta.blocks.timeline import Timeline, lay_out
from reducta.errors import ReductaError, unknown_name
from reducta.io.findings import is_doubt
from reducta.notices import Notice
from reducta.options import Names
from reducta.phrasing import counted, listed
from reducta.runtime.progress import report


def to_blocks(
    log: Any,
    decision: str | int | None = -1,
    *,
    time: str | None = None,
    every: Span | None = None,
    rows: int | None = None,
    group: Names | None = (),
    mixed: str = "drop",
    max_gap: Span | None = None,
    min_rows: int = 1,
    time_format: str | None = None,
    ignore: Names = (),
    include: Names = (),
    nominal: Names = (),
) -> pl.DataFrame:
    """One row for each block of a log: `x_min` and `x_max` for a numeric column, else the most frequent value.

    A block never spans two groups or a gap in time. A warning tells what was left out or could mislead.

    Parameters
    ----------
    log : path, glob, polars.LazyFrame, or anything that `Table` takes
        The first three are streamed.
    decision : str, int or None, default -1
        The label column's name or position, or None for a log with no label.
    time : str, optional
        The column of timestamps or numbers to sort by. By default the only column of timestamps, if any.
    every : str, timedelta or float, optional
        The span of a block, such as "10m"; a number if the times are numbers.
    rows : int, optional
        The number of rows in a block, instead of `every`.
    group : str or list of str
        Columns that tell machines or runs apart.
    mixed : {"drop", "majority"}, default "drop"
        Leave out a block with several labels, or give it the most frequent one.
    max_gap : str, timedelta or float, optional
        The longest step in time that is not a gap. By default three typical steps, more if they vary.
    min_rows : int, default 1
        Leave out blocks of fewer rows.
    time_format : str, optional
        How times are written, such as "%m/%d/%Y %H:%M", where that is not evident.
    ignore : str or list of str
        Columns to leave out.
    include : str or list of str
        Columns to use although they look like counters.
    nominal : str or list of str
        Numeric columns that hold categories, and so keep their most frequent value.

    Returns
    -------
    polars.DataFrame
        An interval table (Xu et al., 2014), with the decision last.

    Examples
    --------
    >>> import reducta
    >>> log = {"flow": [3.5, 4.0, 9.0, 7.5], "state": ["steady", "steady", "upset", "upset"]}
    >>> reducta.to_blocks(log, rows=2).rows()
    [(3.5, 4.0, 'steady'), (7.5, 9.0, 'upset')]
    """
    options = BlockOptions(time, every, rows, group, mixed, max_gap, min_rows, time_format, ignore, include, nominal)
    blocks = cut_blocks(log, decision, options)
    if told := blocks.cautions + blocks.losses:
        warnings.warn(" ".join(told), stacklevel=2)
    return blocks.frame


def cut_blocks(log: Any, decision: str | int | None, options: BlockOptions) -> Blocks:
    """Cut a log as `to_blocks` does, and also tell where each block came from.

    Parameters
    ----------
    log : path, glob, polars.LazyFrame, or anything that `Table` takes
    decision : str, int or None
        The label column's name or position, or None for a log with no label.
    options : BlockOptions

    Returns
    -------
    Blocks
        The interval table as `frame`, each block's place in the log as `listing`, the counts, and the `notices`.

    Examples
    --------
    >>> from reducta.blocks import BlockOptions, cut_blocks
    >>> log = {"flow": [3.5, 4.0, 9.0, 7.5], "state": ["steady", "upset", "upset", "upset"]}
    >>> blocks = cut_blocks(log, "state", BlockOptions(rows=2))
    >>> blocks.mixed, blocks.listing["block_first_row"].to_list()
    (1, [2])
    """
    if hasattr(log, "iloc") and log.ndim == 2 and _is_indexed(log, options):
        log, decision = log.reset_index(), _label_name(list(map(str, log.columns)), decision)
    log = Log.of(log)
    with log.explaining_errors():
        return _cut(log, decision, options)


def _is_indexed(log: Any, options: BlockOptions) -> bool:
    """Whether a pandas frame keeps its times or its groups in its index."""
    names = set(log.index.names)
    is_wanted = log.index.dtype.kind == "M" or bool((names - {None}) & {options.time, *options.groups})
    return is_wanted and names.isdisjoint(log.columns)


def _cut(log: Log, decision: str | int | None, options: BlockOptions) -> Blocks:
    label = _label_name(log.names, decision)
    _check_roles(log.names, label, options)
    names = [name for name in log.names if name not in options.ignore]
    roles = {label, options.time, *options.groups}
    nominal = names if options.nominal == ("all",) else options.nominal
    codes, labels = [*nominal, *options.groups], [label] if label else []
    log = log.with_codes(codes, labels)
    schema = log.schema
    streamed = [name for name in names if schema[name].is_numeric() and name not in roles and name not in nominal]

    report("Finding the blocks")
    source = log.hold([name for name in names if name not in streamed], codes, labels)
    source.refuse_doubts(lambda name: name in nominal or name == options.time)
    held = source.frame
    rows = len(held) if held.width else log.frame.select(pl.len()).collect().item()
    if not rows:
        raise ReductaError("The log has no rows.")
    found_times = find_times([cells for cells in held if cells.name not in {label, *options.groups}], options)
    times, stamps = found_times.cells, found_times.others
    options = replace(options, time=None if times is None else times.name)
    groups = pl.DataFrame([held[name] for name in options.groups])
    timeline = lay_out(rows, times, groups, options)
    if found_times.lack_dates and timeline.unsorted:
        raise ReductaError(
            f"The times of day in {options.time!r} go backwards, so the log may span several days. "
            "Add a column of dates, name the group that tells runs apart, or sort the rows."
        )
    groups = groups[timeline.blocks["first_row"]] if groups.width else groups
    kept = select(timeline, None if label is None else held[label], options)

    report(f"Summarising {counted(len(timeline.blocks), 'block')}")
    conditions = [name for name in names if name not in {*roles, *found_times.columns, *stamps}]
    as_numbers = [held[name] for name in conditions if name in held and name not in nominal]
    as_numbers = [cells for cells in as_numbers if cells.dtype.is_numeric()]
    found = _ranges(log, streamed, as_numbers, timeline)
    measured = [*streamed, *(cells.name for cells in as_numbers)]
    rising = summaries.rising(found, [name for name in measured if name not in options.include], _same(groups, found))
    counters = [name for name in rising if summaries.named_like_counter(name)]
    # A doubt that was not refused is about a column that is left out or taken as it is.
    losses, cautions = list(kept.losses), [told for told in log.notices + source.notices if not is_doubt(told)]
    if counters or stamps:
        said = f"Left out {listed(counters + stamps)}: times and counters would tell all blocks apart."
        losses.append(Notice("counters", said))
    if suspects := [name for name in rising if name not in counters]:
        said = f"{listed(suspects)} only ever rises, so it tells all blocks apart. Consider time or ignore."
        cautions.append(Notice("rising", said))
    if timeline.repeats:
        said = f"Kept {counted(timeline.repeats, 'row')} with a repeated time."
        way = "If the log holds several machines or runs, name their column as group."
        cautions.append(Notice("repeated times", f"{said} {way}"))

    columns = []
    if times is not None and times.dtype == pl.Datetime and options.nominal != ("all",):
        columns.append(timeline.blocks["start"].alias(times.name))
    attributes = [name for name in conditions if name not in counters]
    for name in attributes:
        if name in measured:
            columns += [found[end] for end in summaries.end_names(name)]
        else:
            columns.append(summaries.most_frequent(held[name], timeline.block_of_row)[0])
    frame = _frame(columns + kept.labels)

    def only(mask: pl.Series) -> dict[str, Any]:
        parts = {"frame": frame, "index": timeline.blocks, "groups": groups}
        return {name: part.filter(mask) if part.width else part for name, part in parts.items()}

    blocks = Blocks(
        **only(kept.mask),
        decision=label,
        log_rows=rows,
        log_columns=len(schema),
        attributes=tuple(attributes),
        mixed=kept.mixed,
        gaps=timeline.gaps,
        losses=tuple(losses),
        cautions=tuple(cautions),
        remarks=(*found_times.remarks, *_remarks(timeline, kept.mixed, options)),
        paths=log.paths,
        recipe=log.recipe(source),
    )
    if kept.mixed and options.mixed == "drop":
        return replace(blocks, with_mixed=replace(blocks, **only(timeline.blocks["rows"] >= options.min_rows)))
    return blocks


def _label_name(names: list[str], decision: str | int | None) -> str | None:
    if decision is None or (isinstance(decision, str) and decision in names):
        return decision
    if not isinstance(decision, str | Integral):
        raise ReductaError("The decision of a log must be one of its columns, by name or position, or None.")
    if not str(decision).removeprefix("-").isdecimal() or not -len(names) <= int(decision) < len(names):
        raise unknown_name("column", decision, names)
    return names[int(decision)]


def _check_roles(names: list[str], label: str | None, options: BlockOptions) -> None:
    roles = [
        *([] if label is None else [(label, "the decision")]),
        *([] if options.time is None else [(options.time, "the time")]),
        *((name, "a group") for name in options.groups),
        *((name, "ignored") for name in options.ignore),
    ]
    seen: dict[str, str] = {}
    for name, role in roles:
        if seen.setdefault(name, role) != role:
            raise ReductaError(f"Column {name!r} is {seen[name]} and is also {role}. Give it one role.")
    for name in (*seen, *options.include, *(() if options.nominal == ("all",) else options.nominal)):
        if name not in names:
            raise unknown_name("column", name, names)


def _ranges(log: Log, streamed: list[str], held: list[pl.Series], timeline: Timeline) -> pl.DataFrame:
    parts = [part for part, used in ((log.stream(streamed), streamed), (pl.LazyFrame(held), held)) if used]
    return pl.DataFrame([end for part in parts for end in summaries.ranges(part, timeline.block_of_row)])


def _same(groups: pl.DataFrame, found: pl.DataFrame) -> pl.Series:
    """Whether each block is in the group of the one before it."""
    ranks = groups.to_struct().rank("dense") if groups.width else pl.zeros(len(found), eager=True)
    return ranks.eq_missing(ranks.shift())


def _frame(columns: list[pl.Series]) -> pl.DataFrame:
    names = pl.Series([cells.name for cells in columns], dtype=pl.String)
    if names.is_empty():
        raise ReductaError("The log has no columns besides its time and groups.")
    if names.is_duplicated().any():
        name = names.filter(names.is_duplicated())[0]
        raise ReductaError(f"Column {name!r} has the name that an end of {name[:-4]!r} needs. Rename one of them.")
    return pl.DataFrame(columns)


def _remarks(timeline: Timeline, mixed: int, options: BlockOptions) -> list[Notice]:
    remarks = [Notice("sorted", "Sorted the rows by time.")] if timeline.unsorted else []
    if timeline.gaps:
        remarks.append(Notice("time gaps", f"Ended a block at {counted(timeline.gaps, 'gap')} in time."))
    if mixed and options.mixed == "majority":
        remarks.append(
            Notice("mixed blocks", f"Gave {counted(mixed, 'block')} with mixed labels the most frequent one.")
        )
    return remarks
