"""Write a frame as CSV, Parquet, Arrow or a workbook, so that its cells come back as they were."""

import gzip
import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Context, Decimal
from math import inf
from pathlib import Path
from traceback import clear_frames

import polars as pl

from reducta.errors import ReductaError
from reducta.io.conventions import MISSING_MARKS
from reducta.io.numbers import plainly
from reducta.io.outputs import atomic_path
from reducta.io.recipe import Recipe

_FORMULA = r"^\s*[=+@-].*[\w(]|^\s*=\S"
_SIGNED_NUMBER = r"^\s*[-+]([\d.,' ]+([eE][-+]?\d+)?%?|(?i:inf|infinity))\s*$"
# The ways to write a column so that each number has one spelling, which it gets back when it is read again.
_WHOLE, _FRACTION = r"(0|-?[1-9]\d{0,14})", r"-?(0|[1-9]\d{0,14})\.\d{0,16}[1-9]"
_LOSSLESS = (f"^{_WHOLE}$", f"^({_WHOLE}|{_FRACTION})$", rf"^({_WHOLE}\.0|{_FRACTION})$")
_SHEET_DIGITS = 15
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767


def write_frame(
    rows: pl.DataFrame | pl.LazyFrame | Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    inputs: Iterable[str | Path] = (),
    *,
    recipe: Recipe | None = None,
) -> None:
    """Write a frame, a lazy frame, or the parts of one table in order. Only one part is held at a time.

    The extension gives the format: .parquet, .arrow, .xlsx, .tsv, or else CSV; text may add .gz. The `recipe` tells
    a typed format which columns of text are numbers.
    """
    with atomic_path(path, inputs) as draft:
        frame = rows.lazy() if isinstance(rows, pl.DataFrame | pl.LazyFrame) else _spilled(rows, draft.parent)
        name, recipe = draft.name.lower(), recipe or Recipe()
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        if name.endswith((".parquet", ".pq")):
            _with_numbers(frame, recipe).sink_parquet(draft)
        elif name.endswith((".arrow", ".feather")):
            _with_numbers(frame, recipe).sink_ipc(draft)
        elif name.endswith(".xlsx"):
            _write_workbook(_flat(_with_numbers(frame, recipe)), draft)
        elif name.endswith(".gz"):
            _flat(frame).sink_csv(plain := draft.with_name("plain.csv"), separator=separator)
            with plain.open("rb") as text, gzip.open(draft, "wb", compresslevel=4) as packed:
                shutil.copyfileobj(text, packed)
        else:
            _guarded(_flat(frame)).sink_csv(draft, separator=separator)


def _spilled(parts: Iterable[pl.DataFrame], folder: Path) -> pl.LazyFrame:
    scans = []
    for at, part in enumerate(parts):
        part.write_parquet(folder / f"{at}.part", compression="lz4")
        scans.append(pl.scan_parquet(folder / f"{at}.part", glob=False))
    return pl.concat(scans, how="vertical_relaxed")


def _flat(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Cells that neither CSV nor a sheet can hold, as text; an interval as [low,high]."""
    texts = []
    for at, (name, dtype) in enumerate(frame.collect_schema().items()):
        if isinstance(dtype, pl.List | pl.Array):
            texts.append(pl.format("[{}]", pl.nth(at).cast(pl.List(pl.String)).list.join(",")).alias(name))
        elif dtype == pl.Duration:
            texts.append(pl.nth(at).dt.to_string())
        elif dtype in (pl.Categorical, pl.Enum, pl.Binary):
            texts.append(pl.nth(at).cast(pl.String))
    return frame.with_columns(texts)


def _guarded(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Put an apostrophe before text that a spreadsheet would run. Reading takes it off again."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(f"(?s){_FORMULA}") & ~text.str.contains(_SIGNED_NUMBER)
    guarded = frame.with_columns(pl.when(is_formula).then(text.str.replace(r"^\s*", "'")).otherwise(text).name.keep())
    names = frame.collect_schema().names()
    formulas = (name for name in names if re.match(_FORMULA, name, re.S) and not re.match(_SIGNED_NUMBER, name))
    return guarded.rename({name: f"'{name.lstrip()}" for name in formulas})


def _with_numbers(frame: pl.LazyFrame, recipe: Recipe) -> pl.LazyFrame:
    """Text goes into a typed file as numbers where it was read as numbers, or where that loses no spelling."""
    casts, checks = [], []
    for at, (name, dtype) in enumerate(frame.collect_schema().items()):
        if dtype != pl.String:
            continue
        cells, column = pl.nth(at).str.strip_chars(), recipe.columns.get(name)
        is_missing = cells.is_in(list(MISSING_MARKS - set(recipe.not_gaps))).fill_null(True)
        if column and column.kind == "number":
            cells = plainly(cells, ",") if column.decimal == "," else cells
            fits = [cells.cast(dtype, strict=False).is_not_null() for dtype in (pl.Int64, pl.Float64)]
            fits = [fit & ~cells.str.contains(r"^[-+]?0\d") for fit in fits]  # 007 is a code, whatever it was read as
        else:
            fits = [cells.str.contains(pattern) for pattern in _LOSSLESS]
        whole, *fractional = ((is_missing | fit.fill_null(False)).all() for fit in fits)
        way = pl.when(is_missing.all()).then(None).when(whole).then(0).when(pl.any_horizontal(fractional)).then(1)
        checks.append(way.alias(name))
        casts.append([cells.cast(dtype, strict=False).alias(name) for dtype in (pl.Int64, pl.Float64)])
    chosen = frame.select(checks).collect(engine="streaming").row(0) if checks else ()
    return frame.with_columns(cast[way] for cast, way in zip(casts, chosen, strict=True) if way is not None)


def _write_workbook(rows: pl.LazyFrame, path: Path) -> None:
    import xlsxwriter

    frame = rows.head(_SHEET_ROWS + 1).collect()
    longest = max((cells.str.len_chars().max() or 0 for cells in frame if cells.dtype == pl.String), default=0)
    if len(frame) > _SHEET_ROWS or frame.width > _SHEET_COLUMNS or longest > _SHEET_CELL:  # type: ignore[operator]
        raise ReductaError(
            f"A sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} characters in a cell. "
            "Write .csv or .parquet instead."
        )
    settings = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    packed = io.BytesIO()  # on a full disk the library would leave its archive open, to fail again when collected
    with _as_os_errors(), xlsxwriter.Workbook(packed, settings | {"tmpdir": path.parent}) as workbook:
        sheet = workbook.add_worksheet()
        # Left to itself, the library would turn some text into formulas and links.
        sheet.add_write_handler(str, lambda sheet, row, column, text, *_: sheet.write_string(row, column, text))
        sheet.write_row(0, 0, frame.columns)
        for at, row in enumerate(frame.fill_nan(None).iter_rows(), 1):
            sheet.write_row(at, 0, [str(cell) if _is_beyond_sheet(cell) else cell for cell in row])
    path.write_bytes(packed.getbuffer())


@contextmanager
def _as_os_errors() -> Iterator[None]:
    from xlsxwriter.exceptions import XlsxWriterException

    try:
        yield
    except XlsxWriterException as error:
        cause = next((cause for cause in error.args if isinstance(cause, OSError)), OSError(error))
        clear_frames(cause.__traceback__)  # closes the library's archive while its buffer is still open
        raise cause from None


def _is_beyond_sheet(cell: object) -> bool:
    """A sheet holds no infinity and no date before 1900, and rounds a number to 15 digits."""
    if isinstance(cell, date):
        return cell.year < 1900
    if isinstance(cell, Decimal):
        return len(cell.normalize(Context(prec=99)).as_tuple().digits) > _SHEET_DIGITS
    return abs(cell) >= 10**_SHEET_DIGITS if isinstance(cell, int) else cell in (inf, -inf)
