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
    """How to read a file. Each field is also a keyword of `reducta.read`; what is None is worked out from the file.

    Parameters
    ----------
    encoding : str, optional
        Any that Python knows, such as "gbk".
    separator : str, optional
        One character, or "comma", "semicolon", "tab" or "space", which stands for any run of blanks.
    header : bool, optional
        Whether the table's first row holds the column names.
    skip : int, optional
        The number of lines above the table.
    sheet : str or int, optional
        A workbook's sheet, by name or position from 0; or a MATLAB file's variables, such as "X,Y".
    ragged : {"pad", "skip"}, optional
        Fill short rows with missing values, or leave out rows of the wrong length. By default they are refused.
    gaps : list of str or numbers
        More cells that mean a missing value, such as -999.
    not_gaps : list of str
        Cells that are values although they look missing, such as "NA".
    decimal : {".", ","}, optional
        The decimal mark.
    dates : {"dmy", "mdy"}, optional
        Whether 01/02/2024 has the day first or the month.
    case : {"fold", "keep"}, optional
        Merge values that differ only in letter case, or accept them as different.
    numbers : list of str, or "all"
        Columns in which 2.1 and 2.10, or 01 and 1, are one number. `nominal` of `Table` says the opposite.

    Examples
    --------
    >>> import reducta
    >>> from reducta.io import ReadOptions, read_source
    >>> source = read_source("examples/pumps.csv", ReadOptions(gaps=["leaking"]))
    >>> "leaking" in source.frame["seal"]
    False
    """

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | int | None = None
    ragged: str | None = None
    gaps: Iterable[str | float] = ()
    not_gaps: Iterable[str] = ()
    decimal: str | None = None
    dates: str | None = None
    case: str | None = None
    numbers: Iterable[str] = ()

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
