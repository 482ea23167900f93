"""Rows as dicts: the form in which new rows and edits arrive."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import repeat, takewhile
from typing import Any

from reducta.errors import ReductaError
from reducta.io import Source
from reducta.scales.hierarchy import Hierarchy, is_number


def records(source: Source) -> Iterator[dict[str, Any]]:
    missing = {*source.conventions.missing_anywhere, *source.conventions.missing_in_text}
    for row in zip(source.frame.iter_rows(), source.original(source.names).iter_rows(), strict=True):
        yield dict(zip(source.names, map(_cell, *row, repeat(missing)), strict=True))


def _cell(typed: Any, written: Any, missing: set[str]) -> Any:
    """A few rows can mislead about a column's type, so '007' and 'none' stay until they meet their attribute."""
    if isinstance(written, str) and written.strip() not in missing:
        with suppress(ValueError):
            if isinstance(typed, bool | None) or (is_number(typed) and float(written) == typed):
                return written.strip()
    return typed


def values_in(row: Mapping[str, Any], hierarchy: Hierarchy) -> Any:
    """What a row says of an attribute: one value, or a list from the finest."""
    for names in (hierarchy.columns, [level.name for level in hierarchy.levels]):
        if cells := [row[name] for name in takewhile(row.__contains__, names)]:
            return cells[0] if len(cells) == 1 else cells
    if hierarchy.name not in row:
        raise ReductaError(f"A new row needs {hierarchy.columns[0]!r}. Leave it empty if it is missing.")
    return row[hierarchy.name]
