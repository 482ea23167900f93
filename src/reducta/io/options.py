"""What a user can say about a file."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass

from reducta.errors import ReductaError, require_choice
from reducta.options import require_count

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "spaces": " "}
_CHOICES = {"ragged": ("pad", "skip"), "decimal": (".", ","), "dates": ("dmy", "mdy"), "case": ("fold", "keep")}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is also a keyword of `reducta.read`. What is left at None is worked out from the file."""

    encoding: str | None = None
    separator: str | None = None
    """One character, or "comma", "semicolon", "tab" or "space", which stands for any run of blanks."""
    header: bool | None = None
    """Whether the table's first row holds the column names."""
    skip: int | None = None
    """The number of lines above the table."""
    sheet: str | int | None = None
    """A workbook's sheet, by name or position from 0; or a MATLAB file's variables, such as "X,Y"."""
    ragged: str | None = None
    """Fill short rows with gaps ("pad"), or leave out rows of the wrong length ("skip")."""
    gaps: Iterable[str | float] = ()
    """More cells that mean a gap."""
    not_gaps: Iterable[str] = ()
    """Cells that are values although they look like gaps."""
    decimal: str | None = None
    dates: str | None = None
    """Whether 01/02/2024 has the day first ("dmy") or the month ("mdy")."""
    case: str | None = None
    """Merge values that differ only in letter case ("fold"), or accept them as different ("keep")."""
    numbers: Iterable[str] = ()

    def reads_as_number(self, name: str) -> bool:
        return name in self.numbers or self.numbers == ("all",)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), choices)
        for name in ("gaps", "not_gaps", "numbers"):
            given = getattr(self, name)
            marks = [given] if isinstance(given, str | int | float) else given or ()
            object.__setattr__(self, name, tuple(str(mark).strip() for mark in marks))
        if self.header not in (None, True, False) or type(self.header) is int:
            raise ReductaError(f"header must be True or False, not {self.header!r}. To pass over lines, use skip.")
        if self.skip is not None:
            require_count("skip", self.skip)
        if self.separator is not None:
            separator = _SEPARATORS.get(self.separator, str(self.separator))
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise ReductaError(f"separator must be one character, 'tab' or 'space', not {self.separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "a".encode(self.encoding)
            except (LookupError, TypeError, UnicodeError):
                raise ReductaError(f"There is no encoding {self.encoding!r}. Try utf-8, gbk or cp1252.") from None
