"""Split text into records, one at a time and with their line numbers: the slow way, which explains every fault."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from reducta.errors import ReductaError
from reducta.io.limits import LONGEST_CELL, LONGEST_LINE, MOST_COLUMNS, check_shape

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))

_SEPARATORS = "\t;|,，"  # commas come last because they may also stand inside numbers and sentences
_QUOTED_OR_INTERVAL = re.compile(r'"[^"]*"|(?<![^,]) *(\[[-+\d.eE ]+,[-+\d.eE ]+\]) *(?![^,\r\n])')
_HEAD_LINES, _HEAD_CHARACTERS, _FEWEST_HEAD_LINES = 200, 200_000, 4


class Record(NamedTuple):
    line: int
    fields: list[str]


class _BadQuote(ReductaError):
    line: int


def text_lines(file: str, stream: IO[bytes], encoding: str = "utf-8") -> Iterator[str]:
    with io.TextIOWrapper(stream, encoding, newline="") as text:
        while line := text.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                raise ReductaError(f"{file} has a line of over {LONGEST_LINE:,} characters, the limit.")
            yield line.removeprefix("\ufeff")


def first_lines(lines: Iterable[str], skip: int = 0) -> list[str]:
    """Enough lines to show a table's layout, after `skip` lines that are returned blank."""
    head, characters, filled = list[str](), 0, 0
    for line in lines:
        head.append("\n" if len(head) < skip else line)
        characters, filled = characters + len(head[-1]), filled + (not head[-1].isspace() and line[:1] != "%")
        is_enough = filled >= (_FEWEST_HEAD_LINES if characters > _HEAD_CHARACTERS else _HEAD_LINES)
        if is_enough or len(head) > skip + _HEAD_CHARACTERS:
            break
    return head


def with_quoted_intervals(line: str) -> str:
    """People type [1,2] into a CSV without the quotes that its comma needs."""
    return (
        _QUOTED_OR_INTERVAL.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], line) if "[" in line else line
    )


def split_records(file: str, lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """Fields keep the blanks around them, except those outside quotes."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    else:
        mark = re.escape(separator)
        padded_quote = re.compile(rf'(^|{mark}) *("(?:[^"]|"")*+") *(?={mark}|\r?$)')
        lines = (padded_quote.sub(r"\1\2", line) if ' "' in line or '" ' in line else line for line in lines)
    if separator == ",":
        lines = map(with_quoted_intervals, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator == " ", strict=True)
    line = first_line
    try:
        for fields in reader:
            yield Record(line, fields)
            line = first_line + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise ReductaError(
                f"Line {line} of {file} has a cell of over {LONGEST_CELL:,} characters, the limit."
            ) from None
        fault = _BadQuote(
            f"Line {line} of {file} opens a quote that does not close at the end of a cell. Close it or remove it."
        )
        fault.line = line
        raise fault from None


def sample_records(file: str, head: list[str], separator: str, mend: bool = False) -> list[Record]:
    """The records of a file's first lines, which may end inside a quoted cell or have a title with quotes.

    A line with a faulty quote is passed over, or with `mend` split at every separator.
    """
    records: list[Record] = []
    start = 0
    while True:
        try:
            records.extend(split_records(file, head[start:], separator, start + 1))
            return records
        except _BadQuote as fault:
            start = fault.line
            if mend:
                records.append(Record(start, head[start - 1].replace('"', "").split(separator)))


def usual_width(records: Iterable[Record]) -> int:
    """The most common number of fields, leaning to the larger, since titles are short."""
    widths = Counter([len(fields) for _, fields in records if any(fields)])
    return max(widths, key=lambda width: width * widths[width] ** 2, default=0)


def find_separator(file: str, head: list[str]) -> str:
    """The mark that splits the most lines into the same number of fields."""
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0] if head else ""):
        return declared[1]
    lines = [line for line in head if not line.isspace() and not line.startswith("# ")] or head
    fitting = {}
    for mark in _SEPARATORS + " ":
        most = max((line.count(mark) for line in lines), default=0)
        if most > 2 * MOST_COLUMNS and mark != " ":  # far too many to split just to count them
            check_shape(file, 0, most + 1)
        records = sample_records(file, lines, mark) if most else []
        if (width := usual_width(records)) > 1:
            fitting[mark] = sum(len(fields) == width for _, fields in records)
    spaced = fitting.pop(" ", 0)
    best = max(fitting, key=fitting.__getitem__, default=None)
    if best is None:
        return " " if spaced > len(lines) / 2 else ","
    # Cells between spaces may hold the mark, as in 1,5. But then the header lacks it, and no cell looks cut in two.
    is_spaced = spaced == len(lines) and best not in lines[0]
    return " " if is_spaced and not re.search(rf"[{best}] |\d \d\d?:\d\d", "".join(lines)) else best
