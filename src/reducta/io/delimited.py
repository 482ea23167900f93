"""Delimited text: by Polars where the rows are regular, and record by record where they are not."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from reducta.io.cells import has_decimal_commas
from reducta.io.conventions import Conventions
from reducta.io.layout import Layout, find_layout
from reducta.io.limits import BYTES_PER_CELL, LONGEST_LINE, check_memory
from reducta.io.options import ReadOptions
from reducta.io.padding import outline
from reducta.io.records import find_separator, sample_records, split_records, text_lines, with_quoted_intervals
from reducta.io.rows import Parsed, parse_csv, parse_records, source_of
from reducta.io.source import Source
from reducta.io.stored import open_content, size_of

_INFERRED_CELLS = 100_000


class Dialect(NamedTuple):
    """What a file's first lines tell about all of it."""

    separator: str
    layout: Layout
    conventions: Conventions
    missing: list[str]
    """The marks for a missing value that were seen. Each slows Polars down, so others are left to typing."""
    bytes_per_row: float
    is_regular: bool
    inferred_rows: int
    """How many rows Polars should look at for its types. In a very wide table, 100 take longer than the parsing."""


def find_dialect(file: str, head: list[str], options: ReadOptions) -> Dialect:
    separator = options.separator or find_separator(file, head)
    records = sample_records(file, head, separator, mend=True)
    layout = find_layout(file, records, options)
    seen = set[str]().union(*(fields for line, fields in records if line >= layout.first_line))
    decimal = "." if separator == "," else None
    if separator != "," and options.decimal is None and any("," in line for line in head):
        cells = pl.DataFrame({"cells": list(seen)}, {"cells": pl.String})
        decimal = "," if has_decimal_commas(cells) else None
    conventions = Conventions(options, file, "text", decimal=decimal).with_roles(layout.roles)
    is_regular = separator.isascii() and all(_suits_polars(line, separator) for line in head)
    missing = [mark for mark in conventions.missing_anywhere if mark and mark in seen]
    is_even = not 0 < head[-1].count(".") < 0.9 * len(layout.names)  # else fractions may show late, among zeros
    inferred_rows = min(100, 10 + _INFERRED_CELLS // len(layout.names)) if is_even else 100
    return Dialect(separator, layout, conventions, missing, sum(map(len, head)) / len(head), is_regular, inferred_rows)


def _suits_polars(line: str, separator: str) -> bool:
    """It knows no bare carriage return, no run of blanks and no interval without quotes."""
    if line.endswith("\r"):
        return False
    if separator == " ":
        return line.rstrip("\r\n") == " ".join(line.split())
    return separator != "," or line == with_quoted_intervals(line)


@dataclass(frozen=True)
class Piece:
    """Whole records in UTF-8: all of a file, or a stretch of it."""

    content: Path | bytes = field(repr=False)
    dialect: Dialect
    first_line: int = 1

    def read(self, is_last: bool = True) -> Source:
        layout, conventions = self.dialect.layout, self.dialect.conventions
        rows = size_of(self.content) / self.dialect.bytes_per_row
        check_memory(conventions.file, rows * len(layout.names) * BYTES_PER_CELL)
        return source_of(self.parse, layout, conventions, is_last=is_last)

    def parse(self, as_text: bool) -> Parsed:
        separator, layout, conventions = self.dialect.separator, self.dialect.layout, self.dialect.conventions
        if self.dialect.is_regular:
            with suppress(pl.exceptions.PolarsError, OSError):
                if rows := self._parse_regular(as_text):
                    return rows
        lines = islice(text_lines(conventions.file, open_content(self.content)), self._skipped, None)
        records = split_records(conventions.file, lines, separator, self.first_line + self._skipped)
        return parse_records(records, layout, conventions, as_text)

    @property
    def _skipped(self) -> int:
        return max(0, self.dialect.layout.first_line - self.first_line)

    def _parse_regular(self, as_text: bool) -> Parsed | None:
        """None unless every line is a full row or blank."""
        separator, layout, conventions = self.dialect.separator, self.dialect.layout, self.dialect.conventions
        missing, inferred_rows = self.dialect.missing, self.dialect.inferred_rows
        decimal = "," if separator != "," and (conventions.options.decimal or conventions.decimal) == "," else "."
        text = outline(self.content, separator, self._skipped, len(layout.names), decimal)
        typing = None if as_text else conventions
        dialect = {"separator": separator, "skip_lines": self._skipped, "decimal_comma": decimal == ","}
        frame = parse_csv(self.content, layout.names, typing, text.as_text, missing, inferred_rows, **dialect)
        if pl.String in set(map(type, frame.dtypes)) and (
            text.has_loose_quotes or text.lines != len(frame) or self._has_odd_rows(frame)
        ):
            return None
        start = self.first_line + self._skipped
        parsed = Parsed(frame, range(start, start + len(frame)), (), text.padded, decimal)
        # Polars fills a short row with nulls, so any row that ends in one needs its fields counted.
        suspects = frame.to_series(-1).is_null().arg_true()
        if suspects.is_empty():
            return parsed
        lines = self._lines().gather(suspects).fill_null("").str.replace_all('"[^"]+"', "x")
        is_blank = lines.str.strip_chars(f' \t\r"{separator}') == ""
        if not (is_blank | (lines.str.count_matches(separator, literal=True) == frame.width - 1)).all():
            return None
        if not is_blank.any():
            return parsed
        is_kept = np.ones(len(frame), np.bool_)
        is_kept[suspects.filter(is_blank).to_numpy()] = False
        return parsed._replace(frame=frame.filter(is_kept), lines=start + np.flatnonzero(is_kept))

    def _has_odd_rows(self, frame: pl.DataFrame) -> bool:
        """Whether a row repeats the header, or blanks make up a row."""
        header, first = self.dialect.layout.header, frame.to_series(0)
        last = frame.to_series(frame.width - len(self.dialect.layout.unnamed) - 1 if frame.width > 1 else 0)
        if first.dtype != pl.String or last.dtype != pl.String:
            return False
        is_odd = last.str.strip_chars().is_in(["", *header[-1:]]).fill_null(False)
        return first.filter(is_odd).fill_null("").str.strip_chars(" \t\ufeff").is_in(["", *header[:1]]).any()

    def _lines(self) -> pl.Series:
        return pl.read_csv(
            self.content,
            has_header=False,
            separator="\x1f",
            quote_char=None,
            skip_lines=self._skipped,
            infer_schema=False,
            glob=False,
        ).to_series()


def pieces(stream: IO[bytes], encoding: str, dialect: Dialect, size: int) -> Iterator[Piece]:
    """A file in stretches of about `size` characters, each ending where a record does."""
    line = 1
    with io.TextIOWrapper(stream, encoding) as text:
        while chunk := text.read(size) + text.readline(LONGEST_LINE):
            if '"' in chunk and chunk.count('"') % 2:
                chunk += _rest_of_quote(text, size)
            yield Piece(chunk.encode(), dialect, line)
            line += chunk.count("\n")


def _rest_of_quote(text: IO[str], size: int) -> str:
    """A lone quote may also be an inch mark that never closes, so look only so far."""
    lines, length = [], 0
    for line in iter(partial(text.readline, LONGEST_LINE), ""):
        lines.append(line)
        length += len(line)
        if line.count('"') % 2 or length > size:
            break
    return "".join(lines)
