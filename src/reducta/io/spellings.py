"""Find values that are probably one value written in two ways: "fault" and "Fault", 2.1 and 2.10."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from reducta.io.conventions import Conventions, Finding

MOST_CODES = 50
"""With more different numbers than this, a column is a measurement however they are spelt."""
_PADDED = r"^[-+]?(?:0\d+(?:[.,]\d*)?|\d*[.,]\d*[1-9]0+)$"
_GUARDED_FORMULA = r"^'([=+@-])"
_MOST_CATEGORIES = 200
_SHORT_WORDS = ("ok", "no", "on")


def folded(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\w)\.$", "$1")


def folded_cells(cells: pl.Series) -> pl.Series:
    """Folds only the distinct ones. "NA" stays, since it may yet turn out to mean a missing value."""
    words = cells.unique().drop_nulls()
    return cells.replace(words, folded(words).set(words == "NA", "NA"))


def tidied(cells: pl.Series, *, keep_spelling: bool = False) -> pl.Series:
    """One spelling for each accent and no guard before a formula; unless `keep_spelling`, one for 1, 1. and 1.0."""
    words = cells.unique().drop_nulls()
    tidy = words.str.normalize("NFC").str.replace(_GUARDED_FORMULA, "$1")
    tidy = tidy if keep_spelling else tidy.str.replace(r"^(-?\d+)\.0*$", "$1")
    return cells if tidy.equals(words) else cells.replace(words, tidy)


def confusable(values: Sequence[str]) -> tuple[str, ...]:
    """Those of a column's distinct values that look like another of them, or like a missing value."""
    words, marks = pl.Series(values, dtype=pl.String), Conventions()
    keys = words.cast(pl.Float64, strict=False).cast(pl.String).fill_null(folded(words))
    is_mark = words.is_in(marks.missing_anywhere + marks.missing_in_numbers)
    return tuple(words.filter(keys.is_duplicated() | is_mark))


def has_leading_zeros(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    starts = cells.str.starts_with
    return (starts("0") & (numbers >= 1)) | (starts("-0") & (numbers <= -1)) | starts("00")


def is_padded(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """Which of these plain numbers have zeros that they do not need. Ten times as fast as the pattern."""
    is_trailed = cells.str.ends_with("0") & (numbers != numbers.floor())
    marked = (has_leading_zeros(cells, numbers) | is_trailed).fill_null(False)
    words = cells.filter(marked)
    if words.str.contains("e", literal=True).any():  # 1e-10 needs its zero
        return marked & cells.str.contains(_PADDED).fill_null(False)
    return marked


def padding(cells: pl.Series) -> pl.Series:
    """The needless zeros of each number, as a key that is the same for 1, +1 and 1.0."""
    leading, trailing = (cells.str.extract(zeros).fill_null("") for zeros in (r"^[-+]?(0+)\d", r"[.,]\d*[1-9](0+)$"))
    return leading + "." + trailing


def _first_rows(columns: int, **cells: pl.Series) -> pl.DataFrame:
    """The distinct `written` cells of columns that are laid end to end, each with its `column` and first `row`."""
    at, rows = np.arange(len(cells["written"])), len(cells["written"]) // columns
    frame = pl.DataFrame({"column": at // rows, "row": at % rows, **cells}).drop_nulls()
    return frame.unique(["column", "written"], keep="first", maintain_order=True)


def twin_spellings(names: Sequence[str], written: pl.Series, plain: pl.Series, numbers: pl.Series) -> list[Finding]:
    """For each of the columns `names`, laid end to end, the first number that is padded in two ways."""
    found = _first_rows(len(names), written=written, plain=plain, number=numbers)
    # Nobody writes a code as .2, so one such cell shows a measurement.
    is_measured = (pl.col("number").n_unique() > MOST_CODES) | pl.col("plain").str.contains(r"^[-+]?[.,]").any()
    found = found.with_columns(is_measured=is_measured.over("column"))
    found = found.filter(pl.len().over("column", "number") > 1)
    twins = (
        found.with_columns(padding=padding(found["plain"]))
        .with_columns(pl.first("written", "padding").over("column", "number").name.prefix("first_"))
        .filter(pl.col("padding") != pl.col("first_padding"))
        .unique("column", keep="first", maintain_order=True)
    )
    return [
        Finding(names[column], row, "padded" if measured else "codes", value, repr(first))
        for column, row, value, first, measured in twins.select(
            "column", "row", "written", "first_written", "is_measured"
        ).rows()
    ]


def has_lost_spellings(written: Sequence[pl.Series], typed: Sequence[pl.Series]) -> list[bool]:
    """For each column, whether its typed cells merge two spellings or drop a number's padding."""
    found = _first_rows(len(written), written=pl.concat(written), value=pl.concat(cells.hash() for cells in typed))
    is_lost = pl.col("written").str.contains(_PADDED) | (pl.len().over("column", "value") > 1)
    lost = set(found.filter(is_lost)["column"])
    return [at in lost for at in range(len(written))]


def misspelt(word: str, values: Sequence[object]) -> str | None:
    """The one of a column's distinct values that a new word is surely another spelling of."""
    if len(values) >= _MOST_CATEGORIES:
        return None
    known = [value for value in values if isinstance(value, str)]
    *keys, key = folded(pl.Series([*known, word]))
    return known[keys.index(key)] if key in keys and (len(key) > 2 or key in _SHORT_WORDS) else None


def alike_spellings(names: Sequence[str], cells: pl.Series, distinct: pl.Series) -> list[Finding]:
    """`cells` are the columns `names` end to end, and `distinct` their values. At most one finding for a column."""
    keys = folded(distinct)
    if keys.n_unique() == len(keys):
        return []
    rows = len(cells) // len(names)
    at = np.arange(len(cells))
    spellings = (
        pl.DataFrame({"column": at // rows, "row": at % rows, "value": cells})
        .drop_nulls()
        .group_by("column", "value")
        .agg(pl.col("row").min(), count=pl.len())
    )
    clashes = (
        spellings.with_columns(key=folded(spellings["value"]), values=pl.len().over("column"))
        .sort("count", "row", descending=[True, False])
        .with_columns(usual=pl.col("value").first().over("column", "key"))
        .filter(pl.col("value") != pl.col("usual"))
        # In a short code case often has a meaning, as in "Aa" and "mW"; among many values, a few pairs matter little.
        .with_columns(
            sure=((pl.col("key").str.len_chars() > 2) | pl.col("key").is_in(_SHORT_WORDS))
            & (pl.col("values") <= _MOST_CATEGORIES)
        )
        .sort("column", "sure", "row", descending=[False, True, False])
        .unique("column", keep="first", maintain_order=True)
    )
    return [
        Finding(names[column], row, "misspelt" if sure else "alike", value, repr(usual))
        for column, row, value, usual, sure in clashes.select("column", "row", "value", "usual", "sure").iter_rows()
    ]
