"""Settle a text column that is neither plain numbers nor plain words."""

from typing import NamedTuple

import polars as pl

from reducta.io.conventions import STATUS, Conventions, Finding, Style, first_finding
from reducta.io.dates import looks_like_date, parse_dates
from reducta.io.numbers import NUMBER_LIKE, as_numbers, respelt
from reducta.io.spellings import is_padded, tidied, twin_spellings
from reducta.phrasing import listed

MANY_NUMBERS = 30
"""With more different values than this, whole numbers are a measurement rather than labels such as 1 to 22, X, Y."""
MOST_STATUS_WORDS = 10
_MOST_DOSES = 10  # so few numbers beside a word such as "control" are labels, even with fractions
_RARE = 0.05


class Settled(NamedTuple):
    cells: pl.Series
    findings: tuple[Finding, ...] = ()
    style: Style | None = None
    """None if the cells are as they were written."""
    dates: str | None = None
    """The order of day and month, if these cells prove it."""
    undecided: pl.DataType | None = None


def settle(cells: pl.Series, conventions: Conventions) -> Settled:
    """The cells are already stripped, and the marks that always mean a missing value are null."""
    if cells.name in conventions.declared:
        return Settled(tidied(cells, keep_spelling=True))
    marked = cells.is_in(conventions.missing_in_numbers).fill_null(False)
    values = cells.set(marked, None)
    if cells.name in conventions.text or (values.count() == 0 and cells.name not in conventions.numbers):
        return _as_text(cells, conventions)
    first = values.drop_nulls().first()
    if isinstance(first, str) and first.lower() in ("true", "false"):
        lowered = values.str.to_lowercase()
        if lowered.is_in(["true", "false"]).all():
            return Settled(lowered == "true", missing_found(cells, marked), Style())
    if isinstance(first, str) and looks_like_date(first):
        dates = parse_dates(values, conventions.dates)
        if dates and dates.is_ambiguous:
            example = first_finding(cells, values.is_not_null(), "dates")
            return Settled(values, (example, *missing_found(cells, marked)), Style(), undecided=dates.cells.dtype)
        if dates:
            return Settled(dates.cells, missing_found(cells, marked), Style(dates=dates.used), dates.order)
    return _as_numbers_or_text(cells, values, conventions)


def _as_numbers_or_text(cells: pl.Series, values: pl.Series, conventions: Conventions) -> Settled:
    distinct = values.drop_nulls().unique()
    if not distinct.str.contains(NUMBER_LIKE).any() and cells.name not in conventions.numbers:
        return _as_text(cells, conventions)
    plain, is_ambiguous, decimal, unit = respelt(distinct, conventions.decimal or ".")
    numbers, words = as_numbers(plain), distinct.filter(plain.is_null())
    if numbers is None:
        return _as_text(cells, conventions)
    worded = values.is_in(words.implode()).fill_null(False)
    if (
        len(words)
        and cells.name not in conventions.numbers
        and (text := _mixture(cells, worded, numbers, words, conventions))
    ):
        return text
    findings = missing_found(cells, worded | (values.is_null() & cells.is_not_null()))
    if is_ambiguous and conventions.options.decimal is None:
        commas, points = (values.str.contains(mark, literal=True) for mark in ",.")
        if commas.any() and conventions.decimal is None:
            return Settled(cells, (first_finding(cells, commas, "decimal"),), undecided=pl.Float64())
        if commas.any() and conventions.decimal == ".":
            findings += (first_finding(cells, commas, "thousands"),)
        elif not commas.any() and conventions.decimal == ",":
            findings += (first_finding(cells, points, "points"),)
    typed = values.replace_strict(distinct, numbers, default=None, return_dtype=numbers.dtype)
    if padded := not conventions.is_number(cells.name) and is_padded(plain, numbers).any():
        findings += tuple(
            twin_spellings([cells.name], cells, values.replace_strict(distinct, plain, default=None), typed)
        )
    return Settled(typed, findings, Style(decimal, unit=unit, is_padded=padded))


def are_statuses(words: pl.Series, conventions: Conventions) -> bool:
    """Whether these distinct cells all say that there is no reading."""
    is_status = words.str.contains(STATUS) | words.is_in(conventions.missing_in_numbers)
    return len(words) <= MOST_STATUS_WORDS and (is_status & ~words.is_in(list(conventions.options.not_gaps))).all()


def _mixture(
    cells: pl.Series, worded: pl.Series, numbers: pl.Series, words: pl.Series, conventions: Conventions
) -> Settled | None:
    """A column of these distinct numbers and words as text. None for a measurement with words for missing values."""
    share = int(worded.sum()) / cells.count()
    has_fractions = numbers.dtype.is_float() and (numbers != numbers.round()).any()
    if numbers.count() > (2 if has_fractions else MANY_NUMBERS) and are_statuses(words, conventions):
        return None
    is_measured = numbers.count() > (_MOST_DOSES if has_fractions else MANY_NUMBERS)
    is_wanted = words.is_in(list(conventions.options.not_gaps)).any()
    if is_measured and not is_wanted and (share < _RARE or len(words) <= MOST_STATUS_WORDS):
        stray = first_finding(cells, worded, "stray")
        others = words.filter(words != stray.value).sort()
        return _as_text(
            cells, conventions, stray._replace(detail=f", and others have {listed(others)}" * (len(others) > 0))
        )
    is_notable = has_fractions or numbers.count() > _MOST_DOSES or share < _RARE
    return _as_text(cells, conventions, *([first_finding(cells, worded, "mixed")] if is_notable else []))


def _as_text(cells: pl.Series, conventions: Conventions, *findings: Finding) -> Settled:
    marked = cells.is_in(conventions.missing_in_text).fill_null(False)
    text = tidied(cells.set(marked, None))
    return Settled(text, (*findings, *missing_found(cells, marked)), None if text.equals(cells) else Style())


def missing_found(cells: pl.Series, marked: pl.Series) -> tuple[Finding, ...]:
    if not marked.any():
        return ()
    marks = tuple(cells.filter(marked).unique(maintain_order=True))
    return (first_finding(cells, marked, "missing")._replace(value="", marks=marks),)
