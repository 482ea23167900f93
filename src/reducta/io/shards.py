"""Read the files of one table apart, on any machine, and still give each column one type.

    files = list_files("s3://plant/*.csv")
    shards = [read_shard(file, options) for file in files]  # on the workers
    agreed = agree([survey(shard) for shard in shards])     # anywhere: surveys are small and can be pickled
    shards = [conform(shard, agreed) for shard in shards]   # on the workers; free for a shard that already fits

`read_source` takes the same steps for a glob, so both ways end with the same cells.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from reducta.errors import ReductaError
from reducta.io.cells import typed
from reducta.io.codes import spelt_out
from reducta.io.columnar import explaining_polars
from reducta.io.conventions import Conventions, Style
from reducta.io.findings import once_na_is_missing, worded
from reducta.io.formats import read_file
from reducta.io.mixtures import MANY_NUMBERS, MOST_STATUS_WORDS, are_statuses
from reducta.io.numbers import with_mark
from reducta.io.options import ReadOptions
from reducta.io.source import Source, pick, with_replaced
from reducta.io.spellings import MOST_CODES, twin_spellings
from reducta.io.stored import Stored
from reducta.notices import Notice
from reducta.phrasing import listed

_SAMPLE = 1000


class Survey(NamedTuple):
    """What a shard's columns hold, or what all shards agreed on."""

    schema: dict[str, pl.DataType]
    conventions: Conventions = Conventions()
    rows: int = 0
    vacant: Set[str] = frozenset()
    """Columns of nothing but missing values and words for them, which fit any type."""
    measured: Set[str] = frozenset()
    """Numeric columns with many values."""
    statuses: Set[str] = frozenset()
    """Text columns that could be a measurement whose sensor had no reading."""
    doubts: Mapping[str, Notice] = {}
    spellings: Mapping[str, frozenset[str]] = {}
    """The distinct cells of columns of a few padded numbers, which another shard may spell without the padding."""


def read_shard(file: str, options: ReadOptions | None = None) -> Source:
    """One file from `list_files`, typed by its own cells. It may have no rows."""
    return read_file(Stored.at(file), options or ReadOptions())


def survey(shard: Source, *, with_spellings: bool = True) -> Survey:
    frame = shard.frame
    vacant = {name for name, nulls in zip(shard.names, frame.null_count().row(0), strict=True) if nulls == len(frame)}
    sample = frame.gather_every(1 + len(frame) // _SAMPLE).select(pl.selectors.numeric().n_unique())
    measured = {cells.name for cells in sample if cells[0] > MANY_NUMBERS}
    few = [cells.name for cells in sample if cells[0] <= MOST_CODES and shard.conventions.is_padded(cells.name)]
    spellings = {cells.name: frozenset(cells.drop_nulls().unique()) for cells in spelt_out(shard, few * with_spellings)}
    statuses = set()
    for cells in _undeclared_text(shard):
        head = cells.head(_SAMPLE)
        if head.n_unique() > MOST_STATUS_WORDS + 1 and head.cast(pl.Float64, strict=False).count() == 0:
            continue
        distinct = cells.unique().drop_nulls()
        words = distinct.filter(distinct.cast(pl.Float64, strict=False).is_null())
        if distinct.is_in(shard.conventions.missing_in_numbers).all():
            vacant.add(cells.name)
        elif are_statuses(words, shard.conventions):
            statuses.add(cells.name)
    return Survey(
        dict(frame.schema), shard.conventions, len(frame), vacant, measured, statuses, shard.doubts, spellings
    )


def _undeclared_text(shard: Source) -> list[pl.Series]:
    return [cells for cells in shard.frame if cells.dtype == pl.String and cells.name not in shard.conventions.declared]


def agree(surveys: Sequence[Survey]) -> Survey:
    """The column types that suit every shard. Refuses shards whose columns differ."""
    names = dict.fromkeys(name for one in surveys for name in one.schema)
    for one in surveys:
        if lacking := [name for name in names if name not in one.schema and name not in one.conventions.unnamed]:
            other = next(other for other in surveys if lacking[0] in other.schema)
            raise ReductaError(
                f"{one.conventions.file} lacks the column {listed(lacking, 4)}, which {other.conventions.file} has. "
                "Files that make one table need the same columns; --header or --no-header says if they have names."
            )
    orders, marks = ({getattr(one.conventions, habit) for one in surveys} - {None} for habit in ("dates", "decimal"))
    conventions = replace(
        surveys[0].conventions,
        dates=orders.pop() if len(orders) == 1 else None,
        decimal=marks.pop() if len(marks) == 1 else None,
        na_is_missing=any(one.conventions.na_is_missing for one in surveys),
        declared=frozenset().union(*(one.conventions.declared for one in surveys)),
        codes=frozenset().union(*(one.conventions.codes for one in surveys)),
        styles=_joint_styles(one.conventions.styles for one in surveys),
    )
    schema, numbers, doubts = {}, set(), {}
    for name in names:
        holders = [one for one in surveys if name in one.schema]
        holders = [one for one in holders if name not in one.vacant] or holders
        worded = [one for one in holders if name in one.statuses]
        is_measured = any(name in one.measured for one in holders)
        if worded and is_measured and 2 * sum(one.rows for one in worded) <= sum(one.rows for one in holders):
            numbers.add(name)
        dtypes = {pl.Float64() if name in numbers & one.statuses else _dtype(one, name, conventions) for one in holders}
        schema[name] = _common(dtypes)
        if doubt := _other_units(name, holders):
            schema[name], doubts[name] = pl.String(), doubt
        elif is_measured and schema[name] == pl.String:
            text = next((one for one in holders if not one.schema[name].is_numeric()), holders[0])
            doubts[name] = text.doubts.get(name) or Notice(
                "mismatch",
                f"Column {name!r} holds numbers, but other values in {text.conventions.file}. "
                "Correct them, name them under --gaps, or list the column under --nominal or --ignore.",
            )
    # Shards that are typed again as text lose what their numbers told, such as 1.0 beside 1.
    retyped = {name: Style() for one in surveys for name, dtype in one.schema.items() if dtype != schema[name]}
    conventions = replace(
        conventions,
        numbers=frozenset(name for name in numbers if schema[name].is_numeric()),
        styles={**retyped, **conventions.styles},
    )
    spellings = {}
    for name in {name for one in surveys for name in one.spellings if schema[name].is_numeric()}:
        if len(own := {one.spellings.get(name, frozenset()) for one in surveys}) > 1:
            spellings[name] = frozenset[str]().union(*own)
    return Survey(schema, conventions, sum(one.rows for one in surveys), doubts=doubts, spellings=spellings)


def _other_units(name: str, holders: Sequence[Survey]) -> Notice | None:
    styled = (one.conventions for one in holders if name in one.conventions.styles)
    file_of = {unit: own.file for own in styled if (unit := own.styles[name].unit.strip())}
    if len(file_of) < 2:
        return None
    first, second, *_ = (f"in {unit} in {file}" for unit, file in file_of.items())
    way = "Convert it to one unit, or list it under --nominal or --ignore."
    return Notice("mismatch", f"Column {name!r} is {first}, but {second}. {way}")


def _joint_styles(shards: Iterable[Mapping[str, Style]]) -> dict[str, Style]:
    joint: dict[str, Style] = {}
    for styles in shards:
        for name, style in styles.items():
            if joint.setdefault(name, style) != style:
                joint[name] = Style(*(old or new for old, new in zip(joint[name], style, strict=True)))  # type: ignore[arg-type]
    return joint


def _dtype(one: Survey, name: str, agreed: Conventions) -> pl.DataType:
    """A column's type once the other shards have shown the habits of their writer."""
    settled = one.conventions.undecided.get(name)
    return settled if settled and (agreed.dates if settled.is_temporal() else agreed.decimal) else one.schema[name]


def _common(dtypes: set[pl.DataType]) -> pl.DataType:
    if len(dtypes) == 1:
        return dtypes.pop()
    if all(dtype.is_numeric() for dtype in dtypes):
        return pl.Int64() if all(dtype.is_integer() for dtype in dtypes) else pl.Float64()
    if all(dtype == pl.Duration for dtype in dtypes):
        return pl.Duration("us")
    if all(isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric() for dtype in dtypes):
        return pl.List(pl.Float64)
    return pl.Datetime("us") if all(dtype in (pl.Date, pl.Datetime) for dtype in dtypes) else pl.String()


def conform(shard: Source, agreed: Survey) -> Source:
    """The shard with the agreed columns, in the agreed order and types. May read its file again."""
    own = dict(shard.frame.schema)
    if agreed.conventions.na_is_missing and not shard.conventions.na_is_missing:
        text = {cells.name: cells.replace("NA", None) for cells in _undeclared_text(shard)}
        shard = replace(shard, cells=with_replaced(shard.frame, text), notices=tuple(once_na_is_missing(shard.notices)))
    if list(own.items()) != list(agreed.schema.items()):
        crossing = [name for name, dtype in own.items() if (dtype == pl.String) != (agreed.schema[name] == pl.String)]
        with explaining_polars(shard.conventions.file):
            shard = _retyped(shard, crossing, agreed) if crossing and len(shard) else shard
            frame = _with_all(shard.frame, list(agreed.schema))
            # Words for a missing value become null, but a whole number that is too large must not.
            cells = [cells.cast(agreed.schema[cells.name], strict=cells.dtype.is_integer()) for cells in frame]
        shard = replace(shard, cells=pl.DataFrame(cells), read_original=partial(_original, shard))
    if agreed.spellings and len(shard):
        shard = _with_twins_doubted(shard, agreed)
    notices = tuple(doubt for name, doubt in agreed.doubts.items() if name not in shard.doubts)
    return replace(shard, notices=shard.notices + notices, doubts={**agreed.doubts, **shard.doubts})


def is_conformed(own: Survey, agreed: Survey) -> bool:
    """Whether `conform` would leave a shard's cells as they are, and find nothing new in them."""
    learns_of_na = (
        agreed.conventions.na_is_missing and not own.conventions.na_is_missing and pl.String in own.schema.values()
    )
    return list(own.schema.items()) == list(agreed.schema.items()) and not learns_of_na and not agreed.spellings


def _with_twins_doubted(shard: Source, agreed: Survey) -> Source:
    """Look for a number that this shard and another spell differently, as 2.1 and 2.10."""
    findings = []
    for own in spelt_out(shard, [name for name in agreed.spellings if name not in shard.doubts]):
        others = pl.Series(sorted(agreed.spellings[own.name] - set(own.unique())), dtype=pl.String)
        written = pl.concat([others.alias(own.name), own])
        plain = with_mark(written, agreed.conventions.styles[own.name].decimal or ".")
        found = twin_spellings([own.name], written, plain, plain.cast(pl.Float64))
        findings += [one._replace(row=one.row - len(others)) for one in found if one.row >= len(others)]
    notices, doubts = worded(findings, lambda row: f"{shard.place(row)} of {shard.conventions.file}", in_file=True)
    return replace(shard, notices=shard.notices + notices, doubts={**shard.doubts, **doubts})


def _retyped(shard: Source, names: list[str], agreed: Survey) -> Source:
    """Type these columns again from their original cells, knowing what the other shards hold."""
    conventions = replace(
        shard.conventions,
        text=frozenset(name for name in names if agreed.schema[name] == pl.String),
        numbers=agreed.conventions.numbers | {name for name in names if agreed.schema[name].is_numeric()},
        dates=shard.conventions.dates or agreed.conventions.dates,
        decimal=shard.conventions.decimal or agreed.conventions.decimal,
        na_is_missing=agreed.conventions.na_is_missing,
    )
    again = typed(Source(shard.original(names).cast(pl.String), locate=shard.locate, conventions=conventions))
    codes = spelt_out(shard, [name for name in names if name in agreed.conventions.codes & conventions.text])
    shard = shard.without_findings(names)
    return replace(
        shard,
        cells=with_replaced(shard.frame, {cells.name: cells for cells in (*again.frame, *codes)}),
        notices=shard.notices + again.notices,
        doubts={**shard.doubts, **again.doubts},
    )


def _with_all(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    present = set(frame.columns)
    return pick(frame.with_columns(pl.lit(None).alias(name) for name in names if name not in present), names)


def _original(shard: Source, names: Sequence[str]) -> pl.DataFrame:
    present = set(shard.names)
    return _with_all(shard.original([name for name in names if name in present] or shard.names[:1]), names)
