"""Replay a table of edits, one to a row."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from reducta.errors import ReductaError, require_choice
from reducta.io import ReadOptions, Source, read_source
from reducta.io.findings import MISSING_KINDS, SPELLING_KINDS
from reducta.phrasing import listed
from reducta.runtime.progress import report
from reducta.scales.hierarchy import shown
from reducta.scales.records import records
from reducta.scales.system import MultiScale

_COLUMNS_OF = {
    "set": ("row", "attribute", "value"),
    "regroup": ("attribute", "level", "value", "to"),
    "add": (),
    "remove": ("row",),
}
_OWN_COLUMNS = ("action", "row", "attribute", "level", "value", "to", "coarser")
_NEVER_BLANK = ("row", "attribute", "level")


class Move(NamedTuple):
    """A change that moved the optimal scale, with the level before and after for each kind that it moved."""

    place: str
    change: str
    scales: dict[str, tuple[int, int]]


def read_changes(path: str, options: ReadOptions) -> Source:
    """Cells are spelled as in the table that `options` describe, but the file has its own layout."""
    source = read_source(path, replace(options, separator=None, header=True, skip=None, sheet=None, ragged="pad"))
    source = source.without_findings([name for name in source.names if name.lower() == "action"])  # any case will do
    # Words among numbers are usual here, and `records` keeps them and each number's spelling.
    untrue = MISSING_KINDS + SPELLING_KINDS
    return replace(source, notices=tuple(notice for notice in source.notices if notice.kind not in untrue))


class Changes:
    """Each row has an `action` and the cells that it needs. Their form is checked at once, before any is applied."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._title = str(source.paths[0]) if source.paths else "the changes"
        spelling = {name.lower(): name for name in source.names if name.lower() in _OWN_COLUMNS}
        if "action" not in spelling:
            raise ReductaError(
                f"There is no column 'action' in {self._title}. It says what each change does: {listed(_COLUMNS_OF)}."
            )
        self._changes = [{own: row[name] for own, name in spelling.items()} | row for row in records(source)]
        for at, change in enumerate(self._changes):
            with self._blaming(at):
                _check(change)

    def __len__(self) -> int:
        return len(self._changes)

    @contextmanager
    def _blaming(self, at: int) -> Iterator[None]:
        try:
            yield
        except ReductaError as error:
            raise ReductaError(f"In {self._title}, {self._source.place(at)}: {error}") from None

    def replay(self, system: MultiScale, kinds: Sequence[str]) -> Iterator[Move]:
        before = {kind: system.optimal_scale(kind) for kind in kinds}
        for at, change in enumerate(self._changes):
            if at % 4096 == 0:
                report(f"Replaying change {at + 1:,} of {len(self):,}")
            with self._blaming(at):
                done = _apply(system, change)
            after = {kind: system.optimal_scale(kind) for kind in kinds}
            if after != before:
                moved = {kind: (before[kind], after[kind]) for kind in kinds if before[kind] != after[kind]}
                yield Move(self._source.place(at), done, moved)
            before = after


def _check(change: dict[str, Any]) -> None:
    action = change["action"] = str(change["action"] or "").lower()
    require_choice("action", action, _COLUMNS_OF)
    for name in _COLUMNS_OF[action]:
        if name not in change or (name in _NEVER_BLANK and change[name] is None):
            raise ReductaError(f"{action!r} needs {listed(_COLUMNS_OF[action])}, but {name!r} is missing.")
        if name in ("row", "level"):
            with suppress(ValueError, TypeError):
                if float(change[name]).is_integer():
                    change[name] = int(float(change[name]))


def _apply(system: MultiScale, change: dict[str, Any]) -> str:
    """Make one change, and say what it was."""
    if change["action"] == "add":
        # A blank coarser level is one that was left to follow, not a missing value.
        blank = {name for name in system.coarser_columns if change.get(name) is None}
        return f"add row {system.add_row({name: cell for name, cell in change.items() if name not in blank})}"
    if change["action"] == "remove":
        system.remove_row(change["row"])
        return f"remove row {change['row']}"
    attribute, value, coarser = str(change["attribute"]), change["value"], change.get("coarser")

    def named(first: Any) -> Any:
        return first if coarser is None else [first, *str(coarser).split("|")]

    if change["action"] == "set":
        system.set_value(change["row"], attribute, named(value))
        return f"set {attribute} of row {change['row']} to {_written(value)}"
    system.regroup(attribute, change["level"], value, named(change["to"]))
    return f"regroup {attribute} at level {change['level']}: {_written(value)} into {_written(change['to'])}"


def _written(value: Any) -> str:
    return value if isinstance(value, str) else shown(value)
