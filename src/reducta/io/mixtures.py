"""Settle a text column that is neither plain numbers nor plain words."""

from typing import NamedTuple

import polars as pl

from reducta.io.conventions import STATUS, Conventions, Finding, first_finding
from reducta.io.dates import looks_like_date, parse_dates
from reducta.io.numbers import NUMBER_LIKE, as_numbers, respelt
from reducta.phrasing import listed

GUARDED_FORMULA = r"^'([=+@-])"
MANY_NUMBERS = 30
"""With more different values than this, whole numbers are a measurement rather than labels such as 1 to 22, X, Y."""
MOST_STATUS_WORDS = 10
_MOST_DOSES = 10  # so few numbers beside a word such as "control" are labels, even with fractions
_RARE = 0.05


class Settled(NamedTuple):
    cells: pl.Series
    findings: tuple[Finding, ...] = ()
    dates: str | None = None
    undecided: pl.DataType | None = None


def settle(cells: pl.Series, conventions: Conventions) -> Settled:
    """The cells are already stripped, and their plain gaps are null."""
    if cells.name in conventions.declared:
        return Settled(_tidied(cells))
    marked = cells.is_in(conventions.missing_in_numbers).fill_null(False)
    values = cells.set(marked, None)
    if cells.name in conventions.text or (values.count() == 0 and cells.name not in conventions.numbers):
        return _as_text(cells, conventions)
    first = values.drop_nulls().first()
    if isinstance(first, str) and first.lower() in ("true", "false"):
        lowered = values.str.to_lowercase()
        if lowered.is_in(["true", "false"]).all():
            return Settled(lowered == "true", _missing_found(cells, marked))
    if isinstance(first, str) and looks_like_date(first):
        dates = parse_dates(values, conventions.dates)
        if dates and dates.is_ambiguous:
            example = first_finding(cells, values.is_not_null(), "dates")
            return Settled(values, (example, *_missing_found(cells, marked)), undecided=dates.cells.dtype)
        if dates:
            return Settled(dates.cells, _missing_found(cells, marked), dates.order)
    return _as_numbers_or_text(cells, values, conventions)


def _as_numbers_or_text(cells: pl.Series, values: pl.Series, conventions: Conventions) -> Settled:
    distinct = values.drop_nulls().unique()
    if not distinct.str.contains(NUMBER_LIKE).any() and cells.name not in conventions.numbers:
        return _as_text(cells, conventions)
    plain, is_ambiguous = respelt(distinct, conventions.decimal or ".")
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
    findings = _missing_found(cells, worded | (values.is_null() & cells.is_not_null()))
    if (
        is_ambiguous
        and conventions.options.decimal is None
        and (commas := values.str.contains(",", literal=True)).any()
    ):
        if conventions.decimal is None:
            return Settled(cells, (first_finding(cells, commas, "decimal"),), undecided=pl.Float64())
        findings += (first_finding(cells, commas, "thousands"),) if conventions.decimal == "." else ()
    elif is_ambiguous and conventions.options.decimal is None:
        findings += (first_finding(cells, values.str.contains(".", literal=True), "points"),) * (
            conventions.decimal == ","
        )
    return Settled(values.replace_strict(distinct, numbers, default=None, return_dtype=numbers.dtype), findings)


def are_statuses(words: pl.Series, conventions: Conventions) -> bool:
    """Whether these distinct cells all say that there is no reading."""
    is_status = words.str.contains(STATUS) | words.is_in(conventions.missing_in_numbers)
    return len(words) <= MOST_STATUS_WORDS and (is_status & ~words.is_in(list(conventions.options.not_gaps))).all()


def _mixture(
    cells: pl.Series, worded: pl.Series, numbers: pl.Series, words: pl.Series, conventions: Conventions
) -> Settled | None:
    """A column of these distinct numbers and words as text. None if it is a measurement, and the words its gaps."""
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
    return Settled(_tidied(cells.set(marked, None)), (*findings, *_missing_found(cells, marked)))


def _tidied(cells: pl.Series) -> pl.Series:
    """One spelling for each accent and whole number, and no guard before a formula."""
    words = cells.unique().drop_nulls()
    tidy = words.str.normalize("NFC").str.replace(r"^(-?\d+)\.0*$", "$1").str.replace(GUARDED_FORMULA, "$1")
    return cells if tidy.equals(words) else cells.replace(words, tidy)


def _missing_found(cells: pl.Series, marked: pl.Series) -> tuple[Finding, ...]:
    if not marked.any():
        return ()
    return (first_finding(cells, marked, "gap", listed(cells.filter(marked).unique(maintain_order=True))),)
