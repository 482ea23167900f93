"""Read new rows by the recipe of their training table, from their cells as written."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from reducta.errors import ReductaError
from reducta.io.cells import without_missing_numbers
from reducta.io.conventions import BLANKS, STATUS, Conventions, Finding, Style, first_finding
from reducta.io.dates import read_dates
from reducta.io.findings import SPELLING_KINDS, worded
from reducta.io.mixtures import missing_found
from reducta.io.numbers import as_numbers, with_mark, without_signs
from reducta.io.options import ReadOptions
from reducta.io.recipe import ColumnRecipe, Recipe
from reducta.io.source import Source, with_replaced
from reducta.io.spellings import folded_cells, tidied

_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}
_MARKS = {".": "point", ",": "comma"}
_ORDERS = {"dmy": "day", "mdy": "month"}


def with_recipe(source: Source, recipe: Recipe, names: Collection[str]) -> Source:
    """These columns as the recipe reads them, unless the source's options overrule it. Refuses what contradicts it."""
    recipe = recipe.overruled(source.conventions.options)
    done = source.given.columns if source.given else {}
    wanted = {name: recipe.columns[name] for name in names if name in recipe.columns}
    if all(done.get(name) == column for name, column in wanted.items()):
        return source
    given = replace(recipe, columns={**done, **wanted})
    if not isinstance(source.cells, pl.DataFrame) and not recipe.gaps:
        return replace(source, given=given)
    marks = Conventions(ReadOptions(gaps=recipe.gaps, not_gaps=recipe.not_gaps, case=recipe.case))
    typed = source.frame.to_dict()
    odd = [name for name, column in wanted.items() if not _is_read_alike(source, typed[name], column, recipe)]
    changed, findings = {}, list[Finding]()
    for written in source.original(odd) if odd else ():
        name, column = written.name, wanted[written.name]
        is_native = column.kind == "number" and source.conventions.format == "workbook" and name not in source.doubts
        if written.dtype in (pl.String, pl.Categorical, pl.Enum) and not (is_native and typed[name].dtype.is_numeric()):
            written = written.cast(pl.String).str.strip_chars(BLANKS)
            written = written.set(
                (written.is_in(marks.missing_anywhere) & ~written.is_in(column.exact)).fill_null(False), None
            )
            changed[name] = _read(written, column, marks, source)
            findings += missing_found(written, written.is_not_null() & changed[name].is_null())
        elif not _suits(typed[name].dtype, column.kind):
            _refuse(typed[name].cast(pl.String), typed[name].is_not_null(), column, source)
    source = source.without_findings(changed).without_findings(wanted, SPELLING_KINDS)
    notices, _ = worded(findings, source.place, bool(source.conventions.file))
    cells = without_missing_numbers(with_replaced(source.frame, changed), marks)
    return replace(source, cells=cells, notices=source.notices + notices, given=given)


def _suits(dtype: pl.DataType, kind: str) -> bool:
    """Whether cells that were stored with this type can be of this kind."""
    is_date = dtype in (pl.Date, pl.Datetime)
    return is_date if kind == "date" else not (is_date and kind in ("number", "boolean"))


def _is_read_alike(source: Source, cells: pl.Series, column: ColumnRecipe, recipe: Recipe) -> bool:
    """Whether the source's own typing already gave what the recipe would, which saves reading a clean file again."""
    conventions, dtype = source.conventions, cells.dtype
    style = conventions.styles.get(cells.name)
    if column.kind == "other":
        return True
    if not _suits(dtype, column.kind) or (cells.has_nulls() and (column.exact or recipe.not_gaps)):
        return False
    if column.kind == "number":
        own = style or Style()
        is_marked_alike = None in (own.decimal, column.decimal) or own.decimal == column.decimal
        return dtype.is_numeric() and is_marked_alike and own.unit in ("", column.unit)
    if column.kind == "date":
        return style is None or style.dates is None or style.dates == column.dates
    if column.kind == "boolean":
        return dtype == pl.Boolean
    if dtype != pl.String:
        return style is None and (column.kind == "code" or not cells.has_nulls())
    is_tidy = column.kind == "code" or cells.name not in conventions.declared
    is_read_alike = set(conventions.own_marks) == set(recipe.gaps) and recipe.case == conventions.options.case
    return style is None and is_tidy and is_read_alike


def _read(written: pl.Series, column: ColumnRecipe, marks: Conventions, source: Source) -> pl.Series:
    """The cells are stripped, and the marks that always mean a missing value are null. Works on the distinct ones."""
    words = written.unique().drop_nulls()
    is_missing = words.is_in(marks.missing_in_text if column.kind == "text" else marks.missing_in_numbers)
    if column.kind == "number":
        is_missing |= words.str.contains(STATUS) & ~words.is_in(list(marks.options.not_gaps))
    words = words.filter(~is_missing | words.is_in(column.exact))
    if column.kind == "number":
        values = _numbers(words, column, source, written)
    elif column.kind == "date":
        values = _dates(words, column, source, written)
    elif column.kind == "boolean":
        values = words.str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)
    else:
        values = tidied(words, keep_spelling=column.kind == "code")
        values = folded_cells(values) if marks.options.case == "fold" else values
    if values.has_nulls():
        _refuse(written, written.is_in(words.filter(values.is_null()).implode()), column, source)
    return written.replace_strict(words, values, default=None, return_dtype=values.dtype)


def _numbers(words: pl.Series, column: ColumnRecipe, source: Source, written: pl.Series) -> pl.Series:
    bare = without_signs(words).str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
    bare = bare.str.replace(column.unit, "", literal=True).str.strip_chars() if column.unit else bare
    own = source.conventions.styles.get(words.name, Style())
    decimal = column.decimal or own.decimal or source.conventions.decimal
    plain = with_mark(bare, decimal or ".")
    if decimal is None:  # nothing has shown the mark, so it must not matter
        other = with_mark(bare, ",")
        differ = plain.cast(pl.Float64) != other.cast(pl.Float64)
        if differ.any():
            found = first_finding(written, written.is_in(words.filter(differ).implode()), "decimal")
            raise ReductaError(worded([found], source.place, bool(source.conventions.file))[0][0])
        plain = plain.fill_null(other)
    numbers = as_numbers(plain)
    return plain.cast(pl.Float64) if numbers is None else numbers


def _dates(words: pl.Series, column: ColumnRecipe, source: Source, written: pl.Series) -> pl.Series:
    order = column.dates or source.conventions.styles.get(words.name, Style()).dates
    dates = read_dates(words, order or "dmy")[0]
    if order is None and (swapped := dates.is_not_null() & dates.ne_missing(read_dates(words, "mdy")[0])).any():
        row = int(written.is_in(words.filter(swapped).implode()).arg_true()[0])
        way = "Give --dates dmy or --dates mdy" if source.conventions.file else "Write it as year-month-day"
        raise ReductaError(
            f"In column {words.name!r}, day and month could swap in {written[row]!r} at {source.place(row)}. {way}."
        )
    return dates


def _refuse(written: pl.Series, faulty: pl.Series, column: ColumnRecipe, source: Source) -> None:
    if not faulty.any():
        return
    found, held, option = first_finding(written, faulty, ""), "true and false", ""
    cell = pl.Series([found.value])
    if column.kind == "number":
        held = "numbers" + f" in {column.unit.strip()}" * bool(column.unit)
        if column.decimal and with_mark(cell, other := "," if column.decimal == "." else ".").count():
            held, option = f"{held} with a decimal {_MARKS[column.decimal]}", f"--decimal {other}"
    elif column.kind == "date":
        held = "dates"
        if column.dates and read_dates(cell, other := "mdy" if column.dates == "dmy" else "dmy")[0].count():
            held, option = f"dates with the {_ORDERS[column.dates]} first", f"--dates {other}"
    way = (f", or give {option}" if option else ", or name it under --gaps") if source.conventions.file else ""
    raise ReductaError(
        f"Column {found.column!r} held {held} in the training rows, but {source.place(found.row)} has "
        f"{found.value[:60]!r}. Correct it{way}."
    )
