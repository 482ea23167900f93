"""The rows of a table that is laid out as text, before its cells are typed."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError
from reducta.io.cells import proves_decimal, typed
from reducta.io.conventions import Conventions, Style
from reducta.io.findings import told
from reducta.io.layout import Layout
from reducta.io.limits import BYTES_PER_CELL, check_memory, check_shape
from reducta.io.padding import outline
from reducta.io.records import Record
from reducta.io.roles import Roles
from reducta.io.source import Source, numbered, pick
from reducta.notices import Notice
from reducta.phrasing import counted
from reducta.runtime.progress import report

_TOTAL = re.compile(r"(?i:(grand )?totals?|sum|summe|gesamt|合计|总计)[:：]?")
_REMARK = re.compile(r"[#%\x1a]|(?i:@end)|```|\(\d+ rows?( affected)?\)")
_COMPARED_COLUMNS = 30
_REPORT_CELLS = 1 << 20


class Parsed(NamedTuple):
    frame: pl.DataFrame
    lines: NDArray[np.int64] | range
    notices: tuple[Notice, ...] = ()
    padded: Sequence[int] = ()
    """The columns that were parsed as numbers although they have needless zeros."""
    decimal: str = "."


Parse = Callable[[bool], Parsed]
"""Reads a table's rows; given True, as text. Either way it gives the same rows."""


def parse_csv(
    content: Path | bytes,
    names: list[str],
    conventions: Conventions | None,
    as_text: list[int] | None,
    missing: Sequence[str] = (),
    inferred_rows: int = 100,
    **dialect: Any,
) -> pl.DataFrame:
    """Given `conventions`, Polars types all columns but those `as_text`, unless a cell does not fit the first ones."""
    read = partial(pl.read_csv, content, has_header=False, glob=False, raise_if_empty=False, **dialect)
    frame = None
    if conventions and not conventions.declared and as_text is not None:
        first = int(pl.read_csv(b"0", has_header=False).columns[0].removeprefix("column_")) if as_text else 0
        text = {f"column_{first + at}": pl.String for at in as_text}
        for rows in dict.fromkeys((inferred_rows, 100)):
            with suppress(pl.exceptions.ComputeError):
                frame = read(null_values=list(missing) or None, schema_overrides=text or None, infer_schema_length=rows)
                break
    if frame is None or conventions is None or _is_mistyped(frame, conventions, dialect.get("decimal_comma", False)):
        frame = read(infer_schema=False)
    if frame.width != len(names):
        raise pl.exceptions.ShapeError("the first row has another number of fields")
    frame.columns = names
    return frame


def _is_mistyped(frame: pl.DataFrame, conventions: Conventions, has_decimal_comma: bool) -> bool:
    dtypes = set(map(type, frame.dtypes))
    if pl.Int128 in dtypes:
        return True
    if pl.Float64 not in dtypes or conventions.has_native_numbers or has_decimal_comma:
        return False
    # Beside a decimal comma, 1.234 is over a thousand.
    marks = conventions.options.decimal, conventions.decimal
    return "," in marks or (pl.String in dtypes and proves_decimal(frame, ","))


def parse_records(
    records: Iterable[Record], layout: Layout, conventions: Conventions, as_text: bool, unit: str = "line"
) -> Parsed:
    """Check every record, and hand Polars a tidy copy."""
    tidy, lines, left_out = io.StringIO(), array("q"), dict[str, list[int]]()
    file, writer, width = conventions.file, csv.writer(tidy), len(layout.names)
    step = 1 + _REPORT_CELLS // width
    for line, fields in _checked(file, records, layout, conventions.options.ragged, left_out, unit):
        writer.writerow(fields)
        lines.append(line)
        if len(lines) % step == 0:
            report(f"Reading {file}: {len(lines):,} rows")
            check_memory(file, 3 * tidy.tell() + len(lines) * width * BYTES_PER_CELL)
    notices = tuple(
        told("rows", what.format(counted(len(at), "row")) + f", first at {unit} {at[0]}.", (what, len(at)))
        for what, at in left_out.items()
    )
    if not lines:
        return Parsed(pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String)), range(0), notices)
    # The blank first line keeps Polars from taking a cell such as "x^" for the start of a packed file.
    content = b"\n" + tidy.getvalue().encode()
    _, _, suspects, padded = outline(content, ",", 1, width)
    frame = parse_csv(content, layout.names, None if as_text else conventions, suspects, skip_lines=1)
    return Parsed(frame, np.array(lines), notices, padded)


def _checked(
    file: str, records: Iterable[Record], layout: Layout, ragged: str | None, left_out: dict[str, list[int]], unit: str
) -> Iterator[Record]:
    width, header = len(layout.names), list(layout.header)
    fewest = next(count for count in range(width, -1, -1) if not count or layout.names[count - 1] not in layout.unnamed)
    for line, fields in records:
        if line < layout.first_line or not any(map(str.strip, fields)):
            continue
        if (
            len(header) > 1
            and fields[0].strip() == header[0]
            and [field.strip() for field in fields[: len(header)]] == header
        ):
            left_out.setdefault("Left out {} repeating the header", []).append(line)
            continue
        if len(fields) < fewest or any(map(str.strip, fields[width:])):
            if len(fields) == 1 and _REMARK.match(fields[0]):
                continue
            if ragged == "skip":
                left_out.setdefault("Left out {} of the wrong length", []).append(line)
                continue
            if ragged != "pad" or len(fields) > width:
                way = "--ragged skip leaves such rows out"
                if len(fields) < width:
                    way += ", and --ragged pad fills them with missing values"
                if header and line == layout.first_line:
                    way += ". If a title was taken for the header, give --skip"
                raise ReductaError(
                    f"{unit.title()} {line} of {file} has {counted(len(fields), 'field')} where the table has "
                    f"{fewest:,}. Correct it; or {way}."
                )
        yield Record(line, fields if len(fields) == width else (fields + [""] * width)[:width])


def source_of(
    parse: Parse, layout: Layout, conventions: Conventions, unit: str = "line", is_last: bool = True
) -> Source:
    """The typed table. `parse` is kept, to give the original cells on request."""
    frame, lines, notices, padded, decimal = parse(False)
    check_shape(conventions.file, *frame.shape)
    if is_last and layout.header and _ends_with_total(frame):
        notices += (told("totals", f"Left out {unit} {lines[-1]}, which is a row of totals."),)
        frame = frame.head(-1)
    unused = [name for name in layout.unnamed if _is_blank(frame.get_column(name))] + layout.names[: layout.has_index]
    for name in unused:
        frame.drop_in_place(name)
    written = {pl.Float64: Style(decimal), pl.Boolean: Style()}
    kinds = zip(frame.columns, map(type, frame.dtypes), strict=True)
    styles = {name: written[kind] for name, kind in kinds if kind in written}
    fixed = [name for at in padded if (name := layout.names[at]) in styles and not conventions.is_number(name)]
    styles |= dict.fromkeys(fixed, Style(decimal, is_padded=True))
    conventions = replace(conventions, unnamed=layout.unnamed, styles=styles)
    locate, original = partial(numbered, unit, lines), partial(_original, parse, len(frame))
    source = Source(frame, (), layout.notices + notices, locate, original, conventions=conventions)
    return _in_roles(typed(source), layout.roles)


def _in_roles(source: Source, roles: Roles) -> Source:
    """With the decision last, where it is looked for."""
    if not roles.outputs and not roles.unused:
        return source
    last = roles.outputs or [name for name in source.names if name not in roles.unused][-1:]
    return replace(source, cells=pick(source.frame, sorted(source.names, key=last.__contains__)))


def _is_blank(cells: pl.Series) -> bool:
    return cells.count() == 0 or (cells.dtype == pl.String and bool((cells.str.strip_chars() == "").all()))


def _ends_with_total(frame: pl.DataFrame) -> bool:
    """The last row starts with a word for a total, found nowhere above it, and is not otherwise like the rows above."""
    for at in range(min(frame.width, 3) if len(frame) > 2 else 0):
        cells = frame.to_series(at)
        if isinstance(label := cells[-1], str) and _TOTAL.fullmatch(label.strip()):
            others = (column for column in frame[:, :_COMPARED_COLUMNS] if column.name != cells.name)
            return _ends_anew(cells) and any(map(_ends_anew, others))
    return False


def _ends_anew(cells: pl.Series) -> bool:
    return cells[-1] is None or not (cells.head(-1) == cells.tail(1)).any()


def _original(parse: Parse, rows: int, names: Sequence[str]) -> pl.DataFrame:
    return pick(parse(True).frame, names).head(rows)
