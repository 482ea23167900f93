"""Find where a table starts among its first records, and whether it has a header."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from reducta.errors import ReductaError
from reducta.io.conventions import STATUS, Conventions
from reducta.io.findings import told
from reducta.io.limits import check_shape
from reducta.io.options import ReadOptions
from reducta.io.records import Record, usual_width
from reducta.io.roles import SPELT_OUT, Roles, is_orange_header, orange_roles, without_prefixes
from reducta.io.source import unique_names
from reducta.notices import Notice
from reducta.phrasing import counted

_DATUM = re.compile(r"[-+−(\[$€£¥]*[.,]?\d[-+\d.,;:/ %()\[\]eETZ]*")
_NUMBER = re.compile(r"\d+\.?\d*")
_COMMENT = re.compile(r"[#%] ")
_INDEX_NAME = re.compile(r"(Unnamed: 0(\.\d+)?)?")
_MARKS = {*Conventions().missing_anywhere, *Conventions().missing_in_numbers}
_MARKS -= {"error", "Error", "ERROR", "missing", "Missing"}  # these are names of columns too
_EXAMINED_COLUMNS, _EXAMINED_ROWS, _MOST_TITLE_ROWS = 30, 100, 100


class Layout(NamedTuple):
    names: list[str]
    """One for each field of a row."""
    first_line: int
    """Where the rows start."""
    header: Sequence[str] = ()
    unnamed: frozenset[str] = frozenset()
    """Columns that may be no more than a trailing separator."""
    has_index: bool = False
    """Whether the first field only numbers the rows."""
    notices: tuple[Notice, ...] = ()
    roles: Roles = Roles()


class _Votes(NamedTuple):
    """How a record compares with the columns below it."""

    words_over_numbers: int
    numbers_over_numbers: int
    known_categories: int
    new_categories: int


def find_layout(file: str, head: list[Record], options: ReadOptions, unit: str = "line") -> Layout:
    stripped = (Record(line, list(map(str.strip, fields))) for line, fields in head)
    records = [record for record in stripped if any(record.fields) and record.line > (options.skip or 0)]
    if not records:
        raise ReductaError(f"{file} is empty" + (f" after {counted(options.skip, unit)}." if options.skip else "."))
    check_shape(file, 0, usual_width(records))
    notices: list[Notice] = []
    records = records if options.header is False else _with_header_uncommented(records)
    if options.skip is None and (start := _table_start(records)):
        records = records[start:]
        said = f"The table starts at {unit} {records[0].line}; what is above was left out. --skip overrides."
        notices.append(told("title", said))
    if options.header is not False and (layout := _orange_layout(records)):
        return layout._replace(notices=(*notices, *layout.notices))
    first, rows = records[0], records[1:]
    has_header, is_sure = _is_header(first, rows) if options.header is None else (options.header, True)
    if not has_header:
        width = usual_width(records)
        names = [f"x{position}" for position in range(width)]
        if options.header is None:
            said = f"{unit.title()} {first.line} looks like data, so the columns are called x0 to {names[-1]}."
            notices.append(told("no header", f"{said} --header takes it as the names."))
        filled = max(_filled_width(fields) for _, fields in records)
        return Layout(names, first.line, (), frozenset(names[filled:]), notices=tuple(notices))
    if not is_sure:
        notices.append(told("header", f"Took {unit} {first.line} as the column names. --no-header reads it as data."))
    first_line = first.line + 1
    if options.skip is None and len(rows) > 2 and _is_second_header(rows[0], rows[1:]):
        first, dropped = (rows[0], first) if _has_repeats(first) and not _has_repeats(rows[0]) else (first, rows[0])
        said = f"Left out {unit} {dropped.line}, which looks like units or a second header. --skip 0 keeps it."
        notices.append(told("units", said))
        first_line, rows = rows[0].line + 1, rows[1:]
    return _named_layout(first.fields, rows[0].line if rows else first_line, rows, notices)


def _orange_layout(records: list[Record]) -> Layout | None:
    """Orange has a row of types below the names, and then one of roles, which may be blank."""
    (line, header), rows = records[0], records[1:]
    if prefixed := without_prefixes(header):
        given, types, flags = prefixed
    elif rows:
        given, (line, types), rows, flags = header, rows[0], rows[1:], []
        if rows and is_orange_header(types, rows[0].fields):
            (line, flags), rows = rows[0], rows[1:]
        if not is_orange_header(types, flags) or len(types) < _filled_width(header):
            return None
        is_blank_below = not flags and rows and rows[0].line > line + 1
        is_set_apart = (is_blank_below or not all(flags)) and not _vote(records[1], rows).known_categories
        if not (is_set_apart or SPELT_OUT.intersection(flags) or all(cell in SPELT_OUT for cell in types)):
            return None
    else:
        return None
    layout = _named_layout(given, rows[0].line if rows else line + 1, rows, [])
    return layout._replace(header=header[: _filled_width(header)], roles=orange_roles(layout.names, types, flags))


def _with_header_uncommented(records: list[Record]) -> list[Record]:
    """NumPy and gnuplot write the names as the last comment above the rows: "# a,b,d"."""
    at = next((at for at, (_, fields) in enumerate(records) if not _COMMENT.match(fields[0] + " ")), 0)
    if not at:
        return records
    line, (first, *others) = records[at - 1]
    names = [first[1:].strip(), *others] if first[1:] else others
    if len(names) != len(records[at].fields) or _is_header(records[at], records[at + 1 :])[0]:
        return records
    return [*records[: at - 1], Record(line, names), *records[at:]] if all(names) else records


def _named_layout(header: list[str], first_line: int, rows: list[Record], notices: list[Notice]) -> Layout:
    given = header[: _filled_width(header)]
    firsts = [fields[0] for _, fields in rows]
    is_one_short = rows and {len(fields) for _, fields in rows} == {len(header) + 1}
    if is_one_short and len(set(firsts)) == len(rows) and any(len(given) < _filled_width(row.fields) for row in rows):
        given = ["", *given]  # R writes no name over its row names
    width = usual_width(rows)
    filled = usual_width(row if row.fields[-1] else Record(0, row.fields[: _filled_width(row.fields)]) for row in rows)
    if filled <= max(len(given), len(header)):
        given += [""] * (width - len(given))
    has_index = False
    if len(given) > 2 and _INDEX_NAME.fullmatch(given[0]) and any(firsts):
        given[0], has_index = given[0] or "index", all(map(str.isdecimal, firsts)) and len(set(firsts)) > len(rows) / 2
    if has_index:
        notices.append(told("index", "Left out the first column, which has no name and numbers the rows."))
    names, renamed = unique_names([re.sub(r"^'(?=[=+@-])", "", name) if name[:1] == "'" else name for name in given])
    unnamed = frozenset(name for name, written in zip(names, given, strict=True) if not written)
    return Layout(names, first_line, header[: _filled_width(header)], unnamed, has_index, (*notices, *renamed))


def _filled_width(fields: list[str]) -> int:
    return next((len(fields) - back for back, field in enumerate(reversed(fields)) if field), 0)


def _filled(record: Record) -> int:
    return len(record.fields) - record.fields.count("")


def _has_repeats(record: Record) -> bool:
    return len(set(record.fields) - {""}) < _filled(record)


def _table_start(records: list[Record]) -> int:
    """How many records are titles, export details or group names."""
    for at, record in enumerate(records[: min(_MOST_TITLE_ROWS, len(records) - 1)]):
        if record.fields[0].lower() == "@data" and _filled(record) == 1:
            return at + 1
    width = usual_width(records)
    full = max(_filled(record) for record in records if len(record.fields) <= width)
    for at, record in enumerate(records[:_MOST_TITLE_ROWS]):
        below = records[at + 1 :]
        is_nearly_full = _filled(record) >= max(full - 1, min(full, 2)) and not _COMMENT.match(record.fields[0])
        if is_nearly_full and not _is_above_header(record, below, full):
            is_start = not at or _is_header(record, below)[0] or _orange_layout(records[at:])
            return at if is_start else _start_of_data(records[:at], width)
    return 0


def _start_of_data(sparse: list[Record], width: int) -> int:
    """Above a row of data, a record with few cells is a row too, unless it is too short or just one phrase."""
    for at, record in enumerate(sparse):
        first = record.fields[0]
        is_phrase = first and _filled(record) == 1 and not _DATUM.fullmatch(first)
        # Three cells right above the data may be a header that is too short, which must not pass as a title.
        fewest = min(3, width - 1) if at == len(sparse) - 1 else width - 1
        if len(record.fields) >= max(2, fewest) and not is_phrase and not _COMMENT.match(first):
            return at
    return len(sparse)


def _is_above_header(record: Record, below: list[Record], full: int) -> bool:
    """Whether a record that could pass for a header, such as "Exported,today", has the real one below it."""
    if _filled(record) >= full:
        return False
    for at, later in enumerate(below[:_MOST_TITLE_ROWS]):
        if _filled(later) >= full:
            votes = _vote(later, below[at + 1 :])
            is_names = votes.words_over_numbers or (votes.new_categories and later.line > record.line + at + 1)
            return bool(is_names) and not votes.numbers_over_numbers and not votes.known_categories
    return False


def _vote(record: Record, rows: list[Record]) -> _Votes:
    width = len(record.fields)
    rows = rows[:_EXAMINED_ROWS]
    shift = int(bool(rows) and all(len(fields) == width + 1 and fields[-1] for _, fields in rows))
    counts = [0, 0, 0, 0]
    for at in {*range(min(width, _EXAMINED_COLUMNS)), *range(max(0, width - _EXAMINED_COLUMNS), width)}:
        cell = record.fields[at]
        cells = [
            fields[at + shift] for _, fields in rows if at + shift < len(fields) and fields[at + shift] not in _MARKS
        ]
        distinct = set(cells)
        if not cells or cell in _MARKS:
            continue
        if len(list(filter(_DATUM.fullmatch, distinct))) > 0.6 * len(distinct) and (
            cell not in distinct or _DATUM.fullmatch(cell)
        ):
            counts[bool(_DATUM.fullmatch(cell))] += 1
        elif cell in distinct:
            counts[2] += 1
        elif len(distinct) < len(cells):
            counts[3] += 1
    return _Votes(*counts)


def _is_header(first: Record, rows: list[Record]) -> tuple[bool, bool]:
    """The verdict, and whether it is beyond doubt."""
    rows = [row for row in rows if row.fields != first.fields] if _is_repeated_header(first, rows) else rows
    words, numbers, known, new = _vote(first, rows)
    cells = [cell for cell in first.fields if cell]
    if words:
        return words >= numbers or (not known and not _DATUM.fullmatch(cells[-1])), words >= numbers
    if numbers:
        # Names may be numbers too: positions, years or wavelengths, which rise from left to right.
        values = [float(cell) for cell in cells if _NUMBER.fullmatch(cell)]
        is_rising = len(values) >= max(3, numbers) and values == sorted(set(values)) and not known
        is_positions = cells in ([str(at + start) for at in range(len(cells))] for start in (0, len(cells) > 4))
        is_positions |= len(values) > 3 and values[0] >= 100 and len({b - a for a, b in pairwise(values)}) == 1
        is_apart = is_positions and rows and all(row.fields[-1:] != cells[-1:] for row in rows)
        return is_rising and bool(new or is_apart), False
    is_lettered = all(len(cell) == 1 for cell in cells) and not _has_repeats(first)
    return not known or known < new or (is_lettered and new > 0), not known and (bool(new) or not _has_repeats(first))


def _is_repeated_header(first: Record, rows: list[Record]) -> bool:
    """Whether the copies of the first record are the only rows that share a cell with it."""
    others = [row.fields for row in rows if row.fields != first.fields]
    if len(others) == len(rows) or _has_repeats(first) or any(map(_DATUM.fullmatch, first.fields)):
        return False
    is_apart = not any(
        cell and cell == name for fields in others for cell, name in zip(fields, first.fields, strict=False)
    )
    return is_apart and len(others) > 2 * (len(rows) - len(others))


def _is_second_header(record: Record, rows: list[Record]) -> bool:
    words, numbers, known, _ = _vote(record, rows)
    if numbers or known:
        return False
    written = [cell for cell in record.fields if cell not in ("", "-")]
    is_outage = 2 * sum(bool(re.search(STATUS, cell)) for cell in written) > len(written)
    return not is_outage and (words > 1 or words == len(written))
