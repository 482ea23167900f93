"""What a user says about each attribute's levels: in column names, in Python or in a scale file."""

import math
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from reducta.errors import ReductaError, unknown_name
from reducta.phrasing import listed
from reducta.scales.hierarchy import is_number

Cuts = tuple[float, ...]
Groups = dict[Any, list[Any]]
Scheme = dict[str, list[str | Cuts | Groups]]
"""For each attribute its levels, finest first: a column's name, cut points, or groups of the finer level's values."""

MOST_LEVELS = 32
VERSION = 1
LARGEST_FILE = 1 << 20
DEEPEST_NESTING = 8

_LEVEL_COLUMN = re.compile(r"(?s)(.+?)\s*@\s*([0-9]{1,9})")
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^\\]|\\[\s\S])*?(?:"{3,5}|\\?\Z)|\'\'\'[\s\S]*?(?:'{3,5}|\Z)|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#.*'''
)
_LONG_KEY = re.compile(rf"(?:\.[^.,=\n]*+){{{DEEPEST_NESTING}}}")


def scheme_of(scales: Any, columns: Collection[str], ignore: Collection[str]) -> tuple[Scheme, list[str]]:
    """The levels that `scales` gives and those of other columns named a@1, a@2, ...; and the columns to ignore."""
    if isinstance(scales, str | os.PathLike):
        scales = read_scale_file(Path(scales))
    if not isinstance(scales, Mapping | None):
        raise ReductaError(f"scales must be a scale file's path or a dict of each attribute's levels, not {scales!r}.")
    scheme = {str(name): _checked_levels(str(name), levels) for name, levels in (scales or {}).items()}
    used = {column for name, levels in scheme.items() for column in columns_of(name, levels)}
    if absent := sorted(used.difference(columns)):
        raise unknown_name("column", absent[0], columns)
    for name, levels in _named_levels(one for one in columns if one not in used and one not in ignore).items():
        if name in scheme:
            raise ReductaError(f"{name!r} has levels both in scales and in the column {levels[0]!r}. Keep one of them.")
        scheme[name] = _checked_levels(name, levels)
    ignored: list[str] = []
    for name in ignore:
        is_attribute = name in scheme and (name not in columns or name in columns_of(name, scheme[name]))
        if not is_attribute and name in used:
            raise ReductaError(f"Column {name!r} is both in scales and ignored. Ignore its attribute, or keep it.")
        ignored += columns_of(name, scheme.pop(name)) if is_attribute else [name]
    return scheme, ignored


def columns_of(name: str, levels: list[str | Cuts | Groups]) -> tuple[str, ...]:
    """The columns that an attribute is read from."""
    return tuple(level for level in levels if isinstance(level, str)) or (name,)


def _named_levels(columns: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for column in columns:
        if match := _LEVEL_COLUMN.fullmatch(column):
            found[match[1]].append((int(match[2]), column))
    # In "viscosity@40" the number is a temperature.
    found = {name: numbered for name, numbered in found.items() if min(numbered)[0] < 10}
    for name, numbered in found.items():
        numbered.sort()
        if [level for level, _ in numbered] != list(range(1, len(numbered) + 1)):
            raise ReductaError(
                f"The levels of {name!r} must count 1, 2, 3, ... from the finest, but its columns are "
                f"{listed(column for _, column in numbered)}. Rename them, or list them in order under scales."
            )
    return {name: [column for _, column in numbered] for name, numbered in found.items()}


def _is_list(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)


def _checked_levels(name: str, given: Any) -> list[str | Cuts | Groups]:
    if not _is_list(given) or not 1 <= len(given) <= MOST_LEVELS:
        raise ReductaError(f"The scale of {name!r} must be a list of 1 to {MOST_LEVELS} levels, finest first.")
    levels = [_checked_level(f"Level {number} of {name!r}", level) for number, level in enumerate(given, 1)]
    if isinstance(levels[0], dict):
        raise ReductaError(f"Level 1 of {name!r} has no finer values to group. Make it a column or cut points.")
    for number, (finer, level) in enumerate(pairwise(levels), 2):
        if (isinstance(level, str) and not isinstance(finer, str)) or (
            isinstance(level, tuple) and isinstance(finer, dict)
        ):
            raise ReductaError(
                f"Level {number} of {name!r} is out of order: columns come first, then cuts, then groups."
            )
    return levels


def _checked_level(title: str, level: Any) -> str | Cuts | Groups:
    if isinstance(level, str):
        return level
    if isinstance(level, Mapping):
        for group, members in level.items():
            if not _is_list(members):
                raise ReductaError(
                    f"{title} must give each group a list of finer values, but {group!r} has {members!r}."
                )
        return {group: list(members) for group, members in level.items()}
    if not _is_list(level):
        raise ReductaError(
            f"{title} must be a column's name, a list of cut points or a table of groups, not {level!r}."
        )
    for cut in level:
        if not is_number(cut) or not -1e308 < cut < 1e308:
            raise ReductaError(f"{title} must have finite numbers as cut points, not {cut!r}.")
    return tuple(sorted({float(cut) for cut in level}))


def read_scale_file(path: Path) -> dict[str, list[Any]]:
    """A scale file as the `scales` argument that says the same."""
    document = _read_toml(path)
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ReductaError(f"{path} does not state its format. Make its first line: version = {VERSION}")
    if version > VERSION:
        raise ReductaError(
            f"{path} is a version {version} scale file, and this Reducta reads up to {VERSION}. Upgrade Reducta."
        )
    if stray := [key for key in document if key not in ("version", "scales")]:
        raise ReductaError(f"{path} has the unknown key {stray[0]!r}. An attribute's levels go under [scales.NAME].")
    scales = document.get("scales", {})
    if not isinstance(scales, dict) or not all(isinstance(levels, dict) for levels in scales.values()):
        raise ReductaError(f"{path} must give each attribute as a table [scales.NAME] whose keys are 1, 2, 3, ...")
    return {name: _in_order(path, name, {"1": name} | levels) for name, levels in scales.items()}


def _in_order(path: Path, name: str, levels: dict[str, Any]) -> list[Any]:
    numbers = [str(number) for number in range(1, len(levels) + 1)]
    if stray := sorted(levels.keys() - set(numbers)):
        raise ReductaError(f"In {path}, the levels of {name!r} must count 1, 2, 3, ... but one is called {stray[0]!r}.")
    return [levels[number] for number in numbers]


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise ReductaError(f"Cannot read {path}: {error.strerror or error}.") from error
    if len(content) > LARGEST_FILE:
        raise ReductaError(f"{path} is over 1 MiB, the limit for a scale file. Put long levels in the table's columns.")
    try:
        text = content.decode("utf-8-sig")
        if _nesting(text) <= DEEPEST_NESTING:
            return tomllib.loads(text)
    except ValueError as error:
        raise ReductaError(f"{path} is not TOML in UTF-8: {error}.") from error
    raise ReductaError(f"{path} nests over {DEEPEST_NESTING} deep, the limit for a scale file, which needs only 4.")


def _nesting(text: str) -> float:
    """Measured before parsing: the parser recurses into brackets, and takes quadratic time over a dotted key."""
    bare = _STRING_OR_COMMENT.sub("", text)
    if _LONG_KEY.search(bare):
        return math.inf
    depth = deepest = 0
    for bracket in re.findall(r"[][{}]", bare):
        depth += 1 if bracket in "[{" else -1
        deepest = max(deepest, depth)
    return deepest
