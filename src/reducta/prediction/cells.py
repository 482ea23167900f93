"""Read the cells of rows to be predicted, so that it does not matter how their column was typed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.encoding.columns import as_floats
from reducta.encoding.intervals import Floats, checked_ends, parse_cells
from reducta.encoding.nominal import Cells, number_values
from reducta.errors import ReductaError
from reducta.io import Recipe, Source, as_source, read_source, with_recipe
from reducta.io.findings import SPELLING_KINDS
from reducta.io.recipe import ColumnRecipe
from reducta.io.spellings import folded, misspelt, padding
from reducta.phrasing import listed
from reducta.table import Table

_TRUTHS = {"true": 1, "false": 0}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d")
_SMALL = 1 << 16


def recipe_of(table: Table, columns: Iterable[str] | None = None) -> Recipe:
    """How to read new rows for a model of this table that asks about these columns, or about any."""
    recipe = table.backend.recipe if columns is None else table.backend.recipe.only(columns)
    return recipe.with_values({column.name: column.values for column in table.conditions})


def read_as(source: Source, recipe: Recipe | None) -> Source:
    """The source with every column that the recipe knows read by it."""
    if recipe is None:
        return source
    source = with_recipe(source, recipe, source.names)
    # The other columns are only passed on, as they were written.
    return replace(source, notices=tuple(one for one in source.notices if one.kind not in SPELLING_KINDS))


def source_with(data: Any, columns: Sequence[str], recipe: Recipe | None = None) -> Source:
    """The new rows, with at least these columns, read by the recipe. A frame's other columns are not looked at."""
    if isinstance(data, Table):
        data = data.source
    elif isinstance(data, str | os.PathLike):
        data = read_source(data)
    elif isinstance(data, pl.DataFrame) and _has(data, columns):
        data = data[list(columns)]
    elif hasattr(data, "iloc") and data.ndim == 2 and _has(data, columns):
        data = data.loc[:, [str(name) in columns for name in data.columns]]
    source = as_source(data)
    if absent := [name for name in columns if name not in source.names]:
        if all(sensor_of(name) in source.names for name in absent):
            raise ReductaError(
                f"The new rows lack {listed(absent)}, and look like a log. Cut it into blocks as long as those learnt "
                "from: with to_blocks, or with --every or --rows."
            )
        others = [name for name in source.names if name not in columns]
        advice = f"Add or rename {'it' if len(absent) == 1 else 'them'}"
        rest = f"; their other columns are {listed(others)}" if others else ""
        raise ReductaError(f"The new rows lack {listed(absent)}. {advice}{rest}.")
    return source if recipe is None else with_recipe(source, recipe, columns)


def sensor_of(name: str) -> str:
    """The column of a log that a column of its blocks comes from."""
    return name[:-4] if name.endswith(("_min", "_max")) else name


def _has(frame: Any, columns: Sequence[str]) -> bool:
    return bool(columns) and set(map(str, frame.columns)) >= set(columns)


def _cells(source: Source, name: str) -> Cells:
    if isinstance(source.cells, pl.DataFrame):
        return source.cells[name]
    return source.cells[:, int(name.removeprefix("x"))]


def numbers_of(source: Source, name: str) -> Floats:
    """With NaN for a missing value, and times as seconds since 1970."""
    cells = _cells(source, name)
    if isinstance(cells, pl.Series) and cells.dtype == pl.String:
        source.refuse_doubts(lambda doubted: doubted != name)
        cells = cells.set(cells.is_in(source.conventions.missing_in_numbers).fill_null(False), None)
        for parse in (cells.str.to_datetime, cells.str.to_time):
            with suppress(pl.exceptions.PolarsError):
                cells = parse()
                break
    return as_floats(name, cells)


def interval_ends(source: Source, columns: Sequence[str]) -> tuple[Floats, Floats]:
    """From one column of intervals or of points, or from two columns of ends."""
    name, cells = columns[0], _cells(source, columns[0])
    ends = parse_cells(name, cells, source.place) if isinstance(cells, pl.Series) else None
    return checked_ends(name, *ends or (numbers_of(source, name), numbers_of(source, columns[-1])), source.place)[:2]


def spelling_matters(values: Sequence[Any]) -> bool:
    """Whether a column holds different values that mean the same, such as the codes 007 and 7."""
    return len(set(map(_meaning, values))) < len(values)


def value_codes(source: Source, name: str, values: Sequence[Any], *, by_spelling: bool) -> NDArray[Any]:
    """Each cell's position in `values`; their number for any other value, and one more for a missing one."""
    cells, column = _cells(source, name), source.given and source.given.columns.get(name)
    if isinstance(cells, pl.Series) and not column:
        cells = _as_written(source, cells, [value for value in values if isinstance(value, str)], by_spelling)
    codes, seen = _numbered(name, cells)
    exact = {str(value): code for code, value in enumerate(values)}
    as_text = isinstance(cells, pl.Series) and cells.dtype == pl.String
    known = [exact.get(str(value), len(values)) for value in seen]
    if len(values) in known and not (by_spelling and as_text):
        alike = {_meaning(value): code for code, value in enumerate(values)}
        for at in np.flatnonzero(np.array(known) == len(values)).tolist():
            known[at] = alike.get(_meaning(seen[at]), len(values))
    if column and column.kind in ("text", "code"):
        _check_spellings(source, name, column, values, seen, codes, known)
    return np.array([*known, len(values) + 1], np.min_scalar_type(len(values) + 1)).take(codes)


def _check_spellings(
    source: Source,
    name: str,
    column: ColumnRecipe,
    values: Sequence[Any],
    seen: Sequence[Any],
    codes: NDArray[Any],
    known: list[int],
) -> None:
    """Correct the `known` code of each value `seen` where its spelling matters, and refuse what it leaves open."""
    assert source.given is not None
    texts, case, unseen = {str(value) for value in values}, source.given.case, len(values)
    twins = defaultdict(list)
    for value in column.exact:
        twins[_meaning(value)].append(value)

    def refuse(at: int, fault: str) -> None:
        if (rows := np.flatnonzero(codes == at)).size:
            raise ReductaError(f"Column {name!r} has {seen[at]!r} at {source.place(int(rows[0]))}, {fault}")

    words = []
    for at, value in enumerate(seen):
        spellings = twins.get(_meaning(value), ())
        if not isinstance(value, str) and source.conventions.format != "text":
            if len(spellings) > 1:
                refuse(at, f"which the training rows wrote as {listed(spellings)}. Give the column as text.")
        elif str(value) not in texts and known[at] == unseen:
            words += [] if spellings and value in spellings else [at]
        elif str(value) not in texts:
            is_code = column.kind == "code" and source.conventions.format != "workbook"
            if len(spellings) > 1 or (
                is_code and padding(pl.Series([str(value), str(values[known[at]])])).n_unique() > 1
            ):
                known[at] = unseen
    usual = list(dict.fromkeys([*(value for value in values if isinstance(value, str)), *column.exact]))
    if not words or not usual or case == "keep":
        return
    usual_of = dict(zip(folded(pl.Series(usual)), usual, strict=True))
    for at, key in zip(words, folded(pl.Series([str(seen[at]) for at in words])), strict=True):
        if key in usual_of and case == "fold":
            known[at] = list(values).index(usual_of[key]) if usual_of[key] in values else unseen
        elif key in usual_of and misspelt(str(seen[at]), [usual_of[key]]):
            way = ", or give --case fold to match them or --case keep to keep them apart"
            way = way if source.conventions.file else ""
            refuse(at, f"which the training rows have as {usual_of[key]!r}: mind the letter case. Correct it{way}.")


def _as_written(source: Source, cells: pl.Series, texts: list[str], by_spelling: bool) -> pl.Series:
    """Undo what the reader made of known texts: among few rows, 007 may pass for a number and "none" for missing."""
    texts = [text for text in texts if text not in source.conventions.options.gaps]
    lost = cells.has_nulls() and not set(texts).isdisjoint(
        [*source.conventions.missing_anywhere, *source.conventions.missing_in_numbers]
    )
    if not texts or (cells.dtype == pl.String and not lost):
        return cells
    written = source.original([cells.name]).to_series()
    if written.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    written = written.cast(pl.String).str.strip_chars()
    restored = written.is_in(texts).fill_null(False) | (cells.is_not_null() & by_spelling)
    return written.zip_with(restored, cells.cast(pl.String))


def _numbered(name: str, cells: Cells) -> tuple[NDArray[Any], Sequence[Any]]:
    """Codes and their values. Small whole numbers are their own codes."""
    if isinstance(cells, pl.Series) and cells.dtype.is_integer() and not cells.has_nulls():
        cells = cells.to_numpy()
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu" and len(cells) > _SMALL:
        cells = np.ascontiguousarray(cells)
        if cells.min() >= 0 and (most := int(cells.max())) < 1024:
            return cells, range(most + 1)
    codes, values, _ = number_values(name, cells)
    return codes, values


def _meaning(value: Any) -> Any:
    """The same for 1, 1.0, "1", "1.0", True and "true", and for the ways to write one moment."""
    if isinstance(value, int | float | Decimal):
        return float(value) if isinstance(value, Decimal) else value
    text = str(value)
    is_word = "_" in text or (text[:1].isalpha() and text[0] not in "iInN")  # but inf and nan; failing is slow
    for number in () if is_word else (int, float):
        with suppress(ValueError):
            return number(text)
    if _MOMENT.match(text):
        for kind in (datetime, time):
            with suppress(ValueError):
                return kind.fromisoformat(text)
    return _TRUTHS.get(text.casefold(), text)
