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


def respelt(cells: pl.Series, decimal: str) -> Spelt:
    """Use the decimal mark that fits more of the cells, and `decimal` when both fit."""
    cells = cells.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    cells = cells.str.replace(r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", "-${1}${2}")
    amounts = cells.filter(cells.str.contains(r"\d"))
    if len(amounts) >= _FEWEST_AMOUNTS:
        units = amounts.str.extract(_UNIT, 0)
        if not units.has_nulls() and units.n_unique() == 1:
            cells = cells.str.replace(units[0], "", literal=True).str.strip_chars()
    given, other = _with_mark(cells, decimal), _with_mark(cells, "," if decimal == "." else ".")
    if given.null_count() != other.null_count():
        return Spelt(min(given, other, key=pl.Series.null_count), False)
    return Spelt(given, not given.cast(pl.Float64).equals(other.cast(pl.Float64)))


def _with_mark(cells: pl.Series, decimal: str) -> pl.Series:
    cell, other = pl.first(), "," if decimal == "." else "."
    plain = (
        pl.when(cell.str.contains(_GROUPED[decimal]))
        .then(cell.str.replace_all(f"[{other} ']", ""))
        .when(~cell.str.contains(other, literal=True))
        .then(cell)
        .str.replace(",", ".", literal=True)
    )
    return cells.to_frame().select(pl.when(plain.cast(pl.Float64, strict=False).is_not_null()).then(plain)).to_series()


def as_numbers(plain: pl.Series) -> pl.Series | None:
    """Whole numbers where all are written so. None for codes too long for any number type to tell apart."""
    whole = plain.cast(pl.Int64, strict=False)
    if whole.null_count() == plain.null_count():
        return whole
    return None if plain.str.contains(r"^[-+]?\d+$").all() else plain.cast(pl.Float64)
