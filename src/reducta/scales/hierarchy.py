"""An attribute's values at each level, and which coarser value each belongs to. Levels count from 0 here."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.errors import ReductaError, unknown_name
from reducta.io.conventions import Conventions
from reducta.io.spellings import misspelt
from reducta.phrasing import counted

_MISSING = frozenset(Conventions().missing_anywhere + Conventions().missing_in_text)


def is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def shown(value: object) -> str:
    return "a missing value" if value is None else repr(value)


class Level:
    """A value's code is its position in `values`, for good: a value stays when no row holds it. None is missing."""

    def __init__(self, name: str, values: Iterable[Any], cuts: Sequence[float] | None = None) -> None:
        self.name, self.values, self.cuts = name, list(values), cuts
        self.parents: list[int] = []
        """Each value's code one level coarser. Empty at the coarsest level."""

    @classmethod
    def of_bins(cls, name: str, cuts: Sequence[float], with_missing: bool) -> "Level":
        ends = [f"{cut:.15g}" for cut in cuts]
        ends = ends if len(set(ends)) == len(ends) else [repr(cut) for cut in cuts]
        inner = [f"{low}<x<={high}" for low, high in pairwise(ends)]
        labels = [f"x<={ends[0]}", *inner, f"x>{ends[-1]}"] if ends else ["any"]
        return cls(name, [*labels, None] if with_missing else labels, cuts)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    def spelled(self, value: Any) -> Any:
        """`value` as this level writes it: '7' is 7 among numbers, 7 is '7' among words, and a number is its bin."""
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, Hashable) or isinstance(value, tuple):
            raise ReductaError(f"{self.name!r} takes single values, not {value!r}.")
        value = value.strip() if isinstance(value, str) else value
        if value in self.codes:
            return self.values[self.codes[value]]
        if _is_missing(value):
            return None
        if self.cuts is not None:
            number = _parsed(value)
            if not is_number(number):
                raise ReductaError(f"{self.name!r} takes a number or a bin such as {self.values[0]!r}, not {value!r}.")
            return self.values[bisect_left(self.cuts, number)]
        example = next((known for known in self.values if known is not None), value)
        if isinstance(example, str):
            return str(value)
        if is_number(example):
            return _typed_like(example, _parsed(value))
        return next((known for known in self.values if str(known).lower() == str(value).lower()), value)

    def known(self, value: Any) -> int:
        value = self.spelled(value)
        if value not in self.codes:
            raise unknown_name(f"value of {self.name!r} called", value, self.values)
        return self.codes[value]

    def require_no_misspelling(self, value: Any) -> None:
        if isinstance(value, str) and value not in self.codes and (usual := misspelt(value, self.values)):
            raise ReductaError(f"{self.name!r} has {usual!r}, and {value!r} would be another value. Spell it alike.")

    def add(self, value: Any) -> int:
        code = self.codes[value] = len(self.values)
        self.values.append(value)
        return code

    def code(self, value: Any) -> int:
        """The code of a value that needs no coarser one, new or not."""
        value = self.spelled(value)
        return self.codes[value] if value in self.codes else self.add(value)

    def truncate(self, size: int) -> None:
        for value in self.values[size:]:
            del self.codes[value]
        del self.values[size:], self.parents[size:]

    def series(self) -> pl.Series:
        types = {type(value) for value in self.values if value is not None}
        if len(types) > 1 and not types <= {int, float}:
            return pl.Series([None if value is None else str(value) for value in self.values])
        return pl.Series(self.values, dtype=pl.Float64 if float in types else None, strict=False)


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return value in _MISSING
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _parsed(value: Any) -> Any:
    if isinstance(value, str):
        for number_type in (int, float):
            with suppress(ValueError):
                return None if _is_missing(number := number_type(value)) else number
    return value


def _typed_like(example: Any, value: Any) -> Any:
    """A number in the type of `example`, where that leaves it the same number."""
    if not is_number(value) or abs(value) >= 2**53:
        return value
    if isinstance(example, Decimal):
        return Decimal(str(value))
    return int(value) if isinstance(example, int) and value == int(value) else float(value)


class Hierarchy:
    def __init__(self, name: str, levels: list[Level], columns: tuple[str, ...], origin: str) -> None:
        self.name, self.levels = name, levels
        self.columns = columns
        """The user's columns that hold the finest levels."""
        self.origin = origin

    def __len__(self) -> int:
        return len(self.levels)

    def code(self, at: int, value: Any) -> int:
        """The code of a value at a level. A list names its coarser values too, which a new value needs.

        New values are added from the coarsest down, after the last check, so a refusal leaves nothing behind.
        """
        if type(value) in (int, str) and (code := self.levels[at].codes.get(value)) is not None:
            return code
        named = list(value) if isinstance(value, list | tuple) else [value]
        if not 0 < len(named) <= len(self) - at:
            raise ReductaError(
                f"From level {at + 1} on, {self.name!r} has {counted(len(self) - at, 'level')}, but {value!r} names "
                f"{len(named)}. Give one value for each level, finest first."
            )
        level = self.levels[at]
        value, coarser = level.spelled(named[0]), named[1:]
        if value in level.codes:
            self._require_ancestors(at, level.codes[value], coarser)
            return level.codes[value]
        level.require_no_misspelling(value)
        if at + 1 < len(self):
            follows = value is None or self.levels[at + 1].cuts is not None
            if not coarser and not follows:
                raise ReductaError(
                    f"{value!r} is new to level {at + 1} of {self.name!r}, and nothing says where it belongs at level "
                    f"{at + 2}. Name its coarser values too, finest first."
                )
            level.parents.append(self.code(at + 1, coarser or [value]))
        return level.add(value)

    def _require_ancestors(self, at: int, code: int, coarser: list[Any]) -> None:
        for level, above, given in zip(self.levels[at:], self.levels[at + 1 :], coarser, strict=False):
            value, code, at = level.values[code], level.parents[code], at + 1
            if above.spelled(given) != above.values[code]:
                raise ReductaError(
                    f"At level {at + 1} of {self.name!r}, {shown(value)} belongs to {shown(above.values[code])}, not "
                    f"{shown(given)}. Use regroup to move it."
                )

    def ancestors(self, at: int) -> NDArray[np.uint32]:
        """For each of the finest codes, its code at a level."""
        codes = np.arange(len(self.levels[0].values), dtype=np.uint32)
        for level in self.levels[:at]:
            codes = np.array(level.parents, np.uint32)[codes]
        return codes
