"""All that reading settled or was told, as one plain value that can be saved and applied to new rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import polars as pl

from reducta.errors import ReductaError
from reducta.io.conventions import Conventions, Style
from reducta.io.options import ReadOptions
from reducta.io.spellings import confusable

_CHOICES = {
    "kind": ("number", "date", "boolean", "text", "code", "other"),
    "decimal": (None, ".", ","),
    "dates": (None, "dmy", "mdy"),
}


class ColumnRecipe(NamedTuple):
    kind: str
    """A "number", "date", "boolean" or "text"; a "code", whose every spelling is a value; or "other"."""
    decimal: str | None = None
    dates: str | None = None
    unit: str = ""
    exact: tuple[str, ...] = ()
    """Values that could be taken for another value, or for a missing one: 2.1 beside 2.10, or a declared "*"."""
    is_from_log: bool = False
    """Whether it is a column of the log that the table's blocks were cut from."""


@dataclass(frozen=True)
class Recipe:
    """How a table's cells were read, so that new rows can be read alike.

    Parameters
    ----------
    columns : mapping of str to ColumnRecipe
        Each column's kind, decimal mark, date order and unit. What reading never had to settle is None.
    gaps, not_gaps, case
        As in `ReadOptions`. `gaps` also holds "NA" where the table showed that to be its word for a missing value.

    Examples
    --------
    >>> import reducta
    >>> from reducta.io import Recipe
    >>> recipe = reducta.Table({"mass": ["1,5", "2,25"], "state": ["ok", "worn"]}).source.recipe
    >>> recipe.only(["mass"]).to_dict()
    {'columns': {'mass': {'kind': 'number', 'decimal': ','}}}
    >>> Recipe.from_dict(recipe.to_dict()) == recipe
    True
    """

    columns: Mapping[str, ColumnRecipe] = field(default_factory=dict, hash=False)
    gaps: tuple[str, ...] = ()
    not_gaps: tuple[str, ...] = ()
    case: str | None = None

    @classmethod
    def of(cls, dtypes: Mapping[str, pl.DataType], conventions: Conventions) -> Self:
        """The recipe of columns that were typed by these conventions."""
        options, styles = conventions.options, conventions.styles
        marks = {style.decimal for style in styles.values()} - {None}
        decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)

        def column(name: str, dtype: pl.DataType) -> ColumnRecipe:
            style = styles.get(name, Style())
            if name in conventions.codes or name in conventions.declared:
                return ColumnRecipe("code")
            if dtype.is_numeric():
                return ColumnRecipe("number", style.decimal or decimal, unit=style.unit)
            if dtype in (pl.Date, pl.Datetime):
                return ColumnRecipe("date", dates=style.dates or options.dates or conventions.dates)
            return ColumnRecipe("text" if dtype == pl.String else "boolean" if dtype == pl.Boolean else "other")

        columns = {name: column(name, dtype) for name, dtype in dtypes.items()}
        return cls(columns, conventions.own_marks, tuple(options.not_gaps), options.case)

    def only(self, names: Iterable[str]) -> Self:
        """The recipe of these columns, and of the log that they were cut from."""
        wanted = set(names)
        wanted |= {name[:-4] for name in wanted if name.endswith(("_min", "_max"))} & {
            name for name, column in self.columns.items() if column.is_from_log
        }
        wanted |= {name for name, column in self.columns.items() if column.is_from_log and column.kind == "date"}
        return replace(self, columns={name: column for name, column in self.columns.items() if name in wanted})

    def with_values(self, values: Mapping[str, Iterable[Any]]) -> Self:
        """The recipe that also knows which of each column's distinct values must be matched exactly."""
        columns = dict(self.columns)
        for name, own in values.items():
            if name in columns and (words := [value for value in own if isinstance(value, str)]):
                columns[name] = columns[name]._replace(exact=confusable(words))
        return replace(self, columns=columns)

    def overruled(self, options: ReadOptions) -> Self:
        """The recipe with whatever these options say instead."""
        told = {"decimal": options.decimal, "dates": options.dates}
        told = {name: value for name, value in told.items() if value}
        gaps, not_gaps = tuple(map(str, options.gaps)), tuple(options.not_gaps)
        return replace(
            self,
            columns={name: one._replace(**told) for name, one in self.columns.items()} if told else self.columns,  # type: ignore[arg-type]
            gaps=tuple(dict.fromkeys(mark for mark in self.gaps + gaps if mark not in not_gaps)),
            not_gaps=tuple(dict.fromkeys(mark for mark in self.not_gaps + not_gaps if mark not in gaps)),
            case=options.case or self.case,
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. What is empty is left out."""
        columns = {name: _filled(column._asdict()) for name, column in self.columns.items()}
        return {"columns": columns} | _filled({"gaps": self.gaps, "not_gaps": self.not_gaps, "case": self.case})

    @classmethod
    def from_dict(cls, plain: Any) -> Self:
        """The recipe that `to_dict` described. Raises `ReductaError` for anything else."""
        try:
            columns = {name: ColumnRecipe(**_with_tuples(one)) for name, one in plain["columns"].items()}
            recipe = replace(cls(**_with_tuples(plain)), columns=columns)
        except (TypeError, KeyError, AttributeError):
            raise ReductaError("The recipe lacks a field, or has one that Reducta does not know.") from None
        for name, column in columns.items():
            is_known = all(getattr(column, setting) in choices for setting, choices in _CHOICES.items())
            if not (is_known and isinstance(column.unit, str) and _are_words(column.exact)):
                raise ReductaError(f"The recipe of column {name!r} has a setting that Reducta does not know.")
        if not (_are_words(recipe.gaps) and _are_words(recipe.not_gaps) and recipe.case in (None, "fold", "keep")):
            raise ReductaError("The recipe's gaps and not_gaps must be lists of text, and its case 'fold' or 'keep'.")
        return recipe


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items() if value}


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def _are_words(words: object) -> bool:
    return isinstance(words, tuple) and all(isinstance(word, str) for word in words)
