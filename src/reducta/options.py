"""Checks on the arguments that many functions share."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from reducta.errors import ReductaError

Names = str | Iterable[str]


def as_names(parameter: str, names: Names | None) -> tuple[str, ...]:
    """One name or several, without repeats. A lone string is a name, never a run of letters."""
    if names is None:
        return ()
    if isinstance(names, str):
        return (names,)
    if not isinstance(names, Iterable):
        raise ReductaError(f"{parameter} must be a column name or a list of them, not {names!r}.")
    return tuple(dict.fromkeys(str(name) for name in names))


def require_number(parameter: str, value: object, least: float = 0, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most or value == math.inf:
        span = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
        raise ReductaError(f"{parameter} must be a number {span}, not {value!r}.")


def require_count(parameter: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ReductaError(f"{parameter} must be a whole number of at least {least}, not {value!r}.")


def name_sets(together: Any) -> tuple[tuple[str, ...], ...]:
    """Lists of names. A plain list of names is one set."""
    if together is None:
        return ()
    if isinstance(together, str) or not isinstance(together, Iterable):
        raise ReductaError(f"together must be lists of names, such as [['x', 'y']], not {together!r}.")
    given = list(together)
    sets = [given] if all(isinstance(one, str) for one in given) else given
    return tuple(names for one in sets if (names := as_names("together", one)))
