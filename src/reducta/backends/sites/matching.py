"""Match the sites' columns and rows, or say with examples why they do not match."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.sites.site import Roster, rows_in_order
from reducta.errors import ReductaError, unknown_name
from reducta.phrasing import counted, listed

_EXAMPLES = 3


class Match(NamedTuple):
    keys: pl.DataFrame
    """The shared order: that of the first site."""
    places: list[NDArray[np.int64]]
    """For each site, where its rows are in the shared order; -1 for a block that another site lacks."""
    decisions: pl.Series | None
    unmatched: int

    def place(self, row: int) -> str:
        return f"the row with the key {_key(self.keys.row(row))}"


def shared_decision(columns: Mapping[str, Sequence[str]], key: Sequence[str], decision: Any) -> str | None:
    """The decision's name. By default it is the one column, besides the key, that every site has."""
    for site, names in columns.items():
        if absent := [name for name in key if name not in names]:
            raise ReductaError(f"{site}: {unknown_name('key column', absent[0], names)}")
    everything = list(dict.fromkeys(name for names in columns.values() for name in names))
    if decision is None or (isinstance(decision, str) and decision != "-1"):
        if decision in key:
            raise ReductaError(f"Column {decision!r} is the key and is also the decision. Name another decision.")
        if decision is not None and decision not in everything:
            raise unknown_name("column", decision, everything)
        return decision
    shared = [name for name in everything if name not in key and all(name in names for names in columns.values())]
    if len(shared) != 1 or str(decision) != "-1":
        raise ReductaError(
            f"Name the decision: besides the key, the sites share {listed(shared) or 'no column'}, "
            "and a position means nothing across files."
        )
    return shared[0]


def refuse_clashes(columns: Mapping[str, Iterable[str]]) -> None:
    holders = defaultdict(list)
    for site, names in columns.items():
        for name in names:
            holders[name].append(site)
    if clashes := [name for name, sites in holders.items() if len(sites) > 1]:
        first, second = holders[clashes[0]][:2]
        raise ReductaError(
            f"More than one site has a column named {listed(clashes)}: {clashes[0]!r} is in {first} and in {second}. "
            "Rename it at one site, or list it under ignore."
        )


def match_rows(rosters: Mapping[str, Roster], are_blocks: bool) -> Match:
    """Keys must match one to one. Of logs' blocks, those that are whole at every site are taken."""
    keys = dict(zip(rosters, _alike([roster.keys for roster in rosters.values()], "keys"), strict=True))
    shared, places, unmatched = _match_blocks(keys) if are_blocks else _match_keys(keys)
    held = {
        site: roster.decisions.gather(rows_in_order(place))
        for (site, roster), place in zip(rosters.items(), places, strict=True)
        if roster.decisions is not None
    }
    return Match(shared, places, _agreed(held, shared) if held else None, unmatched)


def _match_keys(keys: Mapping[str, pl.DataFrame]) -> tuple[pl.DataFrame, list[NDArray[np.int64]], int]:
    (first, shared), *others = keys.items()
    _require_unique(first, shared)
    places = [np.arange(len(shared))]
    order = None
    for site, frame in others:
        if frame.equals(shared):
            places.append(places[0])
            continue
        order, own = _order(shared) if order is None else order, _order(frame)
        if not frame[own].equals(shared[order]):
            _require_unique(site, frame)
            if len(extra := frame.filter(_places(frame, shared) < 0)):
                raise _missing(first, site, extra)
            raise _missing(site, first, shared.filter(_places(shared, frame) < 0))
        places.append(np.empty_like(places[0]))
        places[-1][own] = order
    return shared, places, 0


def _order(keys: pl.DataFrame) -> NDArray[np.uint32]:
    return (keys.to_struct() if keys.width > 1 else keys.to_series()).arg_sort().to_numpy()


def _match_blocks(keys: Mapping[str, pl.DataFrame]) -> tuple[pl.DataFrame, list[NDArray[np.int64]], int]:
    shared, *others = (frame.filter(frame.is_unique()) for frame in keys.values())  # a gap cuts a span in two
    for frame in others:
        shared = shared.join(frame, shared.columns, "semi", nulls_equal=True, maintain_order="left")
    if shared.is_empty():
        spans = "; ".join(f"{site} starts with {_keys(frame[:1])}" for site, frame in keys.items())
        raise ReductaError(f"The logs share no block: {spans}. Check their times, and cut them with every.")
    return (
        shared,
        [_places(frame, shared) for frame in keys.values()],
        pl.concat(keys.values()).n_unique() - len(shared),
    )


def _alike(frames: list[pl.DataFrame], what: str) -> list[pl.DataFrame]:
    """In one type, so that 7 matches 7.0, and a moment matches itself in another time zone."""
    zoned = pl.selectors.datetime(time_zone="*")
    frames = [frame.with_columns(zoned.dt.convert_time_zone("UTC")) for frame in frames]
    frames = [frame.with_columns(pl.selectors.float().fill_nan(None)) for frame in frames]
    try:
        schema = pl.concat([frame.clear() for frame in frames], how="vertical_relaxed").schema
        return [frame.cast(schema) for frame in frames]
    except pl.exceptions.PolarsError as error:
        types = " and ".join(dict.fromkeys(", ".join(map(str, frame.dtypes)) for frame in frames))
        raise ReductaError(f"The sites' {what} cannot be compared: they are {types}. Store them alike.") from error


def _places(keys: pl.DataFrame, among: pl.DataFrame) -> NDArray[np.int64]:
    place = "_" * (1 + max(map(len, keys.columns)))
    found = keys.join(among.with_row_index(place), keys.columns, "left", nulls_equal=True, maintain_order="left")
    return found[place].cast(pl.Int64).fill_null(-1).to_numpy()


def _keys(keys: pl.DataFrame) -> str:
    return ", ".join(_key(row) for row in keys.head(_EXAMPLES).rows())


def _key(row: tuple[Any, ...]) -> str:
    cells = ", ".join(repr(cell) if isinstance(cell, str) else str(cell) for cell in row)
    return cells if len(row) == 1 else f"({cells})"


def _require_unique(site: str, keys: pl.DataFrame) -> None:
    if keys.is_empty():
        raise ReductaError(f"{site} has no rows.")
    for cells in keys:
        if cells.has_nulls():
            raise ReductaError(
                f"{site} has {counted(cells.null_count(), 'row')} with no {cells.name!r}, first at row "
                f"{cells.is_null().arg_max()}. Give every row a key."
            )
    if keys.n_unique() < len(keys):
        repeated = keys.filter(keys.is_duplicated()).unique(maintain_order=True)
        raise ReductaError(
            f"{site} repeats {counted(len(repeated), 'key')}, such as {_keys(repeated)}. "
            "Keep one row for each key, or add a column to the key."
        )


def _missing(lacking: str, having: str, keys: pl.DataFrame) -> ReductaError:
    return ReductaError(
        f"{lacking} is missing {counted(len(keys), 'key')} that {having} has, such as {_keys(keys)}. "
        "Every site must hold the same rows: add them there, or remove them here."
    )


def _agreed(held: Mapping[str, pl.Series], keys: pl.DataFrame) -> pl.Series:
    """Each row's decision. A site where it is missing takes the others' word."""
    columns = [frame.to_series() for frame in _alike([cells.to_frame() for cells in held.values()], "decisions")]
    agreed = columns[0]
    for site, cells in zip(held, columns, strict=True):
        if len(rows := (cells != agreed).arg_true()):
            other = next(name for name, theirs in held.items() if theirs[rows[0]] is not None)
            examples = "; ".join(
                f"{_key(keys.row(row))} is {agreed[row]!r} and {cells[row]!r}" for row in rows.head(_EXAMPLES)
            )
            raise ReductaError(
                f"{other} and {site} disagree on the decision {cells.name!r} in {counted(len(rows), 'row')}: "
                f"{examples}. Correct them, or keep the decision at one site only."
            )
        agreed = agreed.zip_with(agreed.is_not_null(), cells)
    return agreed
