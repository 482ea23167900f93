"""Give text columns their real types, and mark their missing values."""

from collections import defaultdict
from dataclasses import replace

import polars as pl

from reducta.io.batches import Batch, batches, unsettled
from reducta.io.conventions import Conventions, Finding
from reducta.io.findings import worded
from reducta.io.forks import require_polars_threads
from reducta.io.mixtures import settle
from reducta.io.source import Source, with_replaced
from reducta.io.spellings import MOST_CODES
from reducta.runtime.threads import parallel_map

_SAMPLE = 1000
_PLAIN: set[type] = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}
_PLAIN |= {pl.Float32, pl.Float64, pl.Boolean}


def typed(source: Source) -> Source:
    """The source with its text and unusual columns typed by its conventions, and told of what was done."""
    frame, conventions = source.frame, source.conventions
    dtypes = frame.dtypes
    if not set(map(type, dtypes)) <= _PLAIN:
        require_polars_threads()
        frame, conventions = _usual_types(frame, dtypes, conventions)
        frame, conventions, findings = _typed_text(frame, conventions)
        notices, doubts = worded(findings, source.place, bool(conventions.file))
        source = replace(source, notices=source.notices + notices, doubts={**source.doubts, **doubts})
    return replace(source, cells=without_missing_numbers(frame, conventions), conventions=conventions)


def _usual_types(
    frame: pl.DataFrame, dtypes: list[pl.DataType], conventions: Conventions
) -> tuple[pl.DataFrame, Conventions]:
    usual = {"Categorical": pl.String, "Enum": pl.String, "Binary": pl.String, "Null": pl.Int64}
    usual |= {"Decimal": pl.Float64, "Int128": pl.Int64, "UInt128": pl.Int64, "Float16": pl.Float32}
    unusual = [frame.to_series(at) for at, dtype in enumerate(dtypes) if type(dtype).__name__ in usual]

    def as_usual(cells: pl.Series) -> pl.Series:
        if isinstance(cells.dtype, pl.Enum):  # shares the categories' bytes, which a cast copies for each row
            return cells.dtype.categories.gather(cells.to_physical()).alias(cells.name)
        if cells.dtype.is_decimal() or cells.dtype.is_integer():
            return _exactly(cells)
        try:
            return cells.cast(usual[type(cells.dtype).__name__])
        except pl.exceptions.PolarsError:  # bytes that are not text can still be compared
            return cells.bin.encode("hex")

    cast = {cells.name: cells for cells in parallel_map(as_usual, unusual)}
    declared = {cells.name for cells in unusual if cast[cells.name].dtype == pl.String}
    return with_replaced(frame, cast), replace(conventions, declared=conventions.declared | declared)


def _exactly(cells: pl.Series) -> pl.Series:
    """Long numbers in a type that keeps them apart: text, if they are whole or few and no number type does."""
    is_whole = not getattr(cells.dtype, "scale", 0)
    numbers = cells.cast(pl.Int64 if is_whole else pl.Float64, strict=False)
    if is_whole:
        return numbers if numbers.null_count() == cells.null_count() else cells.cast(pl.String)
    is_lossy = cells.head(_SAMPLE).n_unique() <= MOST_CODES and numbers.n_unique() < cells.n_unique()
    return cells.cast(pl.String) if is_lossy else numbers


def without_missing_numbers(frame: pl.DataFrame, conventions: Conventions) -> pl.DataFrame:
    """A missing value that the user spells as a number, such as -999, is also -999.0."""
    if not conventions.options.gaps:
        return frame
    marks = pl.Series(conventions.missing_anywhere).cast(pl.Float64, strict=False).drop_nulls().to_list()
    number = pl.selectors.numeric()
    return (
        frame.with_columns(pl.when(~number.cast(pl.Float64).is_in(marks)).then(number).name.keep()) if marks else frame
    )


def _typed_text(frame: pl.DataFrame, conventions: Conventions) -> tuple[pl.DataFrame, Conventions, list[Finding]]:
    text = [cells for cells in frame if cells.dtype == pl.String]
    if not text or frame.is_empty():
        return frame, conventions, []
    conventions = replace(
        conventions, dates=conventions.options.dates or conventions.dates, decimal=_decimal_mark(frame, conventions)
    )
    groups = defaultdict(list)
    for cells in text:
        groups[conventions.roles.symbols.get(cells.name, ())].append(cells)
    tasks = []
    for symbols, group in groups.items():
        own = conventions.with_values(symbols)
        tasks += [(batch, own) for batch in batches(unsettled(group, own))]
    sorted_out = parallel_map(lambda task: Batch(*task).sort_out(), tasks)
    changed = {name: column for columns, _ in sorted_out for name, column in columns.items()}

    # What one column proves about the file's habits settles others.
    orders = {column.dates for column in changed.values() if column.dates}
    if len(orders) == 1 and not conventions.dates:
        conventions = replace(conventions, dates=orders.pop())
        for name, column in changed.items():
            if column.undecided and column.undecided.is_temporal():
                dated = settle(column.cells.alias(name), conventions)
                missing = (finding for finding in column.findings if finding.kind == "missing")
                changed[name] = dated._replace(findings=(*dated.findings, *missing))
    findings = [finding for column in changed.values() for finding in column.findings]
    noted = [finding for _, found in sorted_out for finding in found]
    typed = {name: column.cells for name, column in changed.items()}
    na_is_missing = conventions.na_is_missing or any("NA" in finding.marks for finding in findings)
    for finding in noted:
        findings.append(finding.once_na_is_missing() if na_is_missing else finding)
        if findings[-1] != finding:
            typed[finding.column] = typed.get(finding.column, frame.get_column(finding.column)).replace("NA", None)
    undecided = {name: column.undecided for name, column in changed.items() if column.undecided}
    styles = {**conventions.styles, **{name: column.style for name, column in changed.items() if column.style}}
    conventions = replace(conventions, na_is_missing=na_is_missing, undecided=undecided, styles=styles)
    return with_replaced(frame, typed), conventions, findings


def _decimal_mark(frame: pl.DataFrame, conventions: Conventions) -> str | None:
    """The table's mark, for cells such as 1,234 that fit both."""
    if conventions.options.decimal or conventions.has_native_numbers:
        return conventions.options.decimal or "."
    if has_decimal_commas(frame):
        return ","
    return conventions.decimal or ("." if pl.Float64 in frame.dtypes else None)


def has_decimal_commas(frame: pl.DataFrame) -> bool:
    return proves_decimal(frame, ",") and not proves_decimal(frame, ".")


def proves_decimal(frame: pl.DataFrame, mark: str) -> bool:
    """Whether one of the first text cells is a number in which `mark` cannot be between thousands."""
    text = [cells for cells in frame[:_SAMPLE, :_SAMPLE] if cells.dtype == pl.String]
    proof = rf"^\s*[-+]?(\d*[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}}|\d+([^\d{mark}]\d{{3}})+)[{mark}]\d+)\s*$"
    return bool(text) and pl.concat(text).str.contains(proof).any()
