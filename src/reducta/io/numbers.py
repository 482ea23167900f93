"""Numbers as people write them: 1.234,5 and 1,234.5 and (5), −5 and 5 kg."""

from typing import NamedTuple

import polars as pl

_EXPONENT = r"([eE][-+]?\d+)?"
_GROUPED = {
    ".": rf"^[-+]?([1-9]\d{{0,2}}([, ']\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})(\.\d*)?{_EXPONENT}$",
    ",": rf"^[-+]?[1-9]\d{{0,2}}([. ']\d{{3}})+(,\d*)?{_EXPONENT}$",
}
_UNIT = r"[%$€£¥]|(?: |°)[°\p{L}][\p{L}/]{0,5}[23]?$"
NUMBER_LIKE = rf"^[^\p{{L}}]*\d([^\p{{L}}]*|[eE].?\d+|{_UNIT})$"
_FEWEST_AMOUNTS = 11


class Spelt(NamedTuple):
    plain: pl.Series
    """The cells as a cast reads numbers; null where one is not a number."""
    is_ambiguous: bool
    """Whether the other decimal mark would fit as well and give other numbers."""
    decimal: str | None
    """None where the mark makes no difference."""
    unit: str


def without_signs(cells: pl.Series) -> pl.Series:
    """With ASCII digits, and a plain minus for an accountant's."""
    cells = cells.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    return cells.str.replace(r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", "-${1}${2}")


def respelt(cells: pl.Series, decimal: str) -> Spelt:
    """Use the decimal mark that fits more of the cells, and `decimal` when both fit."""
    cells, unit = without_signs(cells), ""
    amounts = cells.filter(cells.str.contains(r"\d"))
    if len(amounts) >= _FEWEST_AMOUNTS:
        units = amounts.str.extract(_UNIT, 0)
        if not units.has_nulls() and units.n_unique() == 1:
            unit = units[0]
            cells = cells.str.replace(unit, "", literal=True).str.strip_chars()
    plain = {mark: with_mark(cells, mark) for mark in (decimal, "," if decimal == "." else ".")}
    best = min(plain, key=lambda mark: plain[mark].null_count())
    matters = not plain["."].cast(pl.Float64).equals(plain[","].cast(pl.Float64))
    fit_alike = plain["."].null_count() == plain[","].null_count()
    return Spelt(plain[best], matters and fit_alike, best if matters else None, unit)


def with_mark(cells: pl.Series, decimal: str) -> pl.Series:
    """The cells as a cast reads numbers, and null where one is no number with this decimal mark."""
    return cells.to_frame().select(plainly(pl.first(), decimal)).to_series()


def plainly(cell: pl.Expr, decimal: str) -> pl.Expr:
    other = "," if decimal == "." else "."
    plain = (
        pl.when(cell.str.contains(_GROUPED[decimal]))
        .then(cell.str.replace_all(f"[{other} ']", ""))
        .when(~cell.str.contains(other, literal=True))
        .then(cell)
        .str.replace(",", ".", literal=True)
    )
    return pl.when(plain.cast(pl.Float64, strict=False).is_not_null()).then(plain)


def as_numbers(plain: pl.Series) -> pl.Series | None:
    """Whole numbers where all are written so. None for codes too long for any number type to tell apart."""
    whole = plain.cast(pl.Int64, strict=False)
    if whole.null_count() == plain.null_count():
        return whole
    return None if plain.str.contains(r"^[-+]?\d+$").all() else plain.cast(pl.Float64)
