"""The settings that can be swept, and what each changes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from reducta.errors import ReductaError, unknown_name
from reducta.relations import Bins, Dominance, Overlap, Radius
from reducta.table import Table

Settings = dict[str, Any]

LENGTHS = ("rows", "every")
_OF_SEARCH = ("epsilon", "search", "measure", "rank")
_OF_TABLE: dict[str, Callable[[Any], Settings]] = {
    "overlap": lambda value: {"intervals": Overlap(value)},
    "dominance": lambda value: {"intervals": Dominance(value)},
    "radius": lambda value: {"numeric": Radius(value)},
    "bins": lambda value: {"numeric": Bins(None if value == "mdl" else value)},
    "missing": lambda value: {"missing": value},
}
EXACT = (*_OF_TABLE, *_OF_SEARCH)
"""Those that shape an exact reduct, so that a sweep of them compares exact reducts."""
SWEPT = (*LENGTHS, *EXACT, "k")
_RIVALS = (LENGTHS, ("overlap", "dominance"), ("radius", "bins"))
_SWEPT_KINDS = {"intervals": ("interval",), "numeric": ("binned", "numeric")}


def combinations(grid: Mapping[str, Iterable[Any]] | None) -> list[list[Settings]]:
    """Those of the block lengths, of the table's options and of the search's."""
    if grid is None:
        return [[{}], [{}], [{}]]
    if not isinstance(grid, Mapping) or not grid:
        raise ReductaError(f"sweep must give settings and their values, such as {{'epsilon': [0, 0.1]}}, not {grid!r}.")
    values = {}
    for name, given in grid.items():
        if name not in SWEPT:
            raise unknown_name("setting to sweep", name, SWEPT)
        listing = [] if isinstance(given, str) or not isinstance(given, Iterable) else given
        values[name] = [value.item() if isinstance(value, np.generic) else value for value in listing]
        if not values[name]:
            raise ReductaError(f"The sweep of {name} needs a list of values, not {given!r}.")
    for first, second in _RIVALS:
        if first in grid and second in grid:
            raise ReductaError(f"Sweep {first} or {second}, not both.")
    stages = ([name for name in stage if name in grid] for stage in (LENGTHS, _OF_TABLE, (*_OF_SEARCH, "k")))
    return [
        [dict(zip(names, one, strict=True)) for one in product(*map(values.__getitem__, names))] for names in stages
    ]


def changes_under(table: Table, relation: Settings) -> Settings:
    """The options of `Table` that these settings replace."""
    changes: Settings = {}
    for name, value in relation.items():
        change = _OF_TABLE[name](value)
        kinds = _SWEPT_KINDS.get(next(iter(change)))
        if kinds and not any(column.kind in kinds for column in table.conditions):
            raise ReductaError(f"Sweeping {name} would change nothing: the table has no {kinds[-1]} attribute.")
        changes |= change
    replace(table.options, **changes)  # refuses a bad value before any fold is run
    return changes
