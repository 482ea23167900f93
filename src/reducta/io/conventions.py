"""The spellings of a missing value, and what is known about a table's text cells before and after they are typed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl

from reducta.io.options import ReadOptions
from reducta.io.roles import Roles

BLANKS = " \t\r\n\0\xa0\u200b\u3000\ufeff"
MISSING_MARKS = frozenset({"", "?", "*"})
_NEVER_CATEGORIES = frozenset(
    {"N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "<null>", "\\N", "？"}
    | {"#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"}
)
_NEVER_NUMBERS = _NEVER_CATEGORIES | {
    spelling
    for mark in (
        *("na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "-", "--", "---", "–", "—", ".", "/", "缺失"),
        *("bad", "bad input", "no data", "error", "I/O Timeout", "comm fail", "calc failed"),
    )
    for spelling in (mark, mark.upper(), mark.title())
}
STATUS = (
    r"(?i)\b(bad|err(or)?|fail(ed|ure)?|fault|invalid|off[- ]?line|timed?[- ]?out|(not |dis)connect(ed)?|scan off"
    r"|no (good )?(data|sample|result|signal|value)|pt created|configure|unknown|unavailable|missing|calibrat\w*"
    r"|shutdown|maintenance)\b|#(IND|QNAN)|故障|离线|无效|无数据|超时|未知|坏"
)
"""What a sensor or a historian writes when it has no reading. Words such as "low" or "trace" are readings."""


class Style(NamedTuple):
    """How a column was written, where typing did not keep its cells as they were."""

    decimal: str | None = None
    dates: str | None = None
    unit: str = ""
    is_padded: bool = False
    """Whether a number has zeros that it does not need, as the codes 01 and 2.10 have."""


@dataclass(frozen=True)
class Conventions:
    options: ReadOptions = field(default_factory=ReadOptions)
    file: str = ""
    """Empty for a table in memory, whose user cannot be told to give an option."""
    format: str = ""
    """"text" or "workbook", where the cells were parsed from such a file."""
    declared: frozenset[str] = frozenset()
    """Columns whose type or format calls them categories, and which stay text."""
    codes: frozenset[str] = frozenset()
    """Columns of text or numbers that their user or format calls nominal, so that each spelling is a value."""
    roles: Roles = field(default_factory=Roles)
    styles: Mapping[str, Style] = field(default_factory=dict)
    text: frozenset[str] = frozenset()
    """Columns that are text in other shards."""
    numbers: frozenset[str] = frozenset()
    """Columns that are measurements in other shards."""
    unnamed: frozenset[str] = frozenset()
    """Columns that exist only if they hold a value, such as the one after a trailing separator."""
    decimal: str | None = None
    has_native_numbers: bool = False
    """Whether numbers were stored as such, so that their point is a decimal one whatever the text cells use."""
    dates: str | None = None
    na_is_missing: bool = False
    """Whether "NA" stands among numbers somewhere, so that it is this table's word for a missing value."""
    undecided: Mapping[str, pl.DataType] = field(default_factory=dict)
    """Columns that would have this type if the decimal mark or the order of day and month were known."""

    @cached_property
    def missing_anywhere(self) -> list[str]:
        """These need no notice."""
        return self._without_values(MISSING_MARKS | {str(mark) for mark in self.options.gaps})

    @cached_property
    def missing_in_text(self) -> list[str]:
        return self._without_values(_NEVER_CATEGORIES)

    @cached_property
    def missing_in_numbers(self) -> list[str]:
        return self._without_values(_NEVER_NUMBERS)

    @property
    def own_marks(self) -> tuple[str, ...]:
        """The marks for a missing value that this table has beside the usual ones."""
        return tuple(dict.fromkeys((*map(str, self.options.gaps), *("NA",) * self.na_is_missing)))

    def with_roles(self, roles: Roles) -> "Conventions":
        return replace(self, roles=roles, declared=frozenset(roles.symbols), codes=roles.nominal)

    def with_values(self, marks: tuple[str, ...]) -> "Conventions":
        """With these marks as values, unless the user says that they are missing."""
        not_gaps = (*self.options.not_gaps, *(mark for mark in marks if mark not in self.options.gaps))
        return replace(self, options=replace(self.options, not_gaps=not_gaps)) if marks else self

    def is_number(self, name: str) -> bool:
        """Whether the user or the format says that 2.1 and 2.10 are one value here."""
        return name in self.roles.numeric or name in self.options.numbers or self.options.numbers == ("all",)

    def is_padded(self, name: str) -> bool:
        return name in self.styles and self.styles[name].is_padded

    def _without_values(self, marks: frozenset[str]) -> list[str]:
        return sorted(marks.difference(self.options.not_gaps))


class Finding(NamedTuple):
    """Something about one column that its user must be told."""

    column: str
    row: int
    kind: str
    """A key of `findings._WORDING`."""
    value: str
    detail: str = ""
    marks: tuple[str, ...] = ()
    """The cells that were read as missing values."""
    place: str = ""

    def once_na_is_missing(self) -> "Finding":
        """What is left to tell when another column has shown "NA" to be the table's word for a missing value."""
        is_na = self.kind == "kept" and self.value == "NA"
        return self._replace(kind="missing", value="", marks=("NA",)) if is_na else self


def first_finding(cells: pl.Series, marked: pl.Series, kind: str, detail: str = "") -> Finding:
    row = int(marked.arg_true()[0])
    return Finding(cells.name, row, kind, cells[row], detail)
