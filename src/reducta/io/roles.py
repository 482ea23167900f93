"""What a format says about its own columns, and the header in which Orange says it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_TYPES = {"d": "discrete", "s": "string", "text": "string", "c": "continuous", "t": "time", "": ""}
_TYPES |= {name: name for name in ("discrete", "string", "continuous", "time", "basket")}
_FLAGS = {"c": "class", "m": "meta", "i": "ignore", "w": "weight"}
_FLAGS |= {name: name for name in _FLAGS.values()}
_UNUSED = {
    "class": "a class",
    "meta": "a meta attribute",
    "ignore": "ignored",
    "weight": "a weight",
    "basket": "a basket",
}
SPELT_OUT = frozenset(word for word in _TYPES | _FLAGS if len(word) > 1)
"""The words of Orange's header that are not single letters, which could as well be data."""
_PREFIXED = re.compile(r"(?=[^#])([cmi]?)([CDST]?)([cmi]?)#(.+)")


class Roles(NamedTuple):
    nominal: frozenset[str] = frozenset()
    numeric: frozenset[str] = frozenset()
    outputs: tuple[str, ...] = ()
    """These go last, where the decision is looked for."""
    unused: Mapping[str, str] = {}
    """Columns that are no attributes, outputs among them, and what the file calls each."""
    symbols: Mapping[str, tuple[str, ...]] = {}
    """For columns that stay text, the cells that are values although they would be missing in another format."""


def is_orange_header(types: Sequence[str], flags: Sequence[str]) -> bool:
    """Whether these could be the second and third row of Orange's header."""
    words = [word for cell in flags for word in cell.split()]
    are_types = all(cell in _TYPES or " " in cell for cell in types)
    are_flags = all(word in _FLAGS or "=" in word for word in words)
    return are_types and are_flags and ("class" in words or any(_TYPES.get(cell) for cell in types))


def without_prefixes(names: Sequence[str]) -> tuple[list[str], list[str], list[str]] | None:
    """The three rows that a header of one line, such as "D#seal,cD#state", stands for."""
    found = [_PREFIXED.fullmatch(name) if "#" in name else None for name in names]
    if sum(len(one[1] + one[2] + one[3]) for one in found if one) < 2:
        return None
    parts = [
        (one[4], one[2].lower(), one[1] or one[3]) if one else (name, "", "")
        for one, name in zip(found, names, strict=True)
    ]
    return [name for name, _, _ in parts], [kind for _, kind, _ in parts], [flag for _, _, flag in parts]


def orange_roles(names: Sequence[str], types: Sequence[str], flags: Sequence[str]) -> Roles:
    kinds = {name: _TYPES.get(cell, "discrete") for name, cell in zip(names, types, strict=False)}
    roles = {
        name: _FLAGS[word] for name, cell in zip(names, flags, strict=False) for word in cell.split() if word in _FLAGS
    }
    outputs = tuple(name for name, role in roles.items() if role == "class")
    unused = {name: "basket" for name, kind in kinds.items() if kind == "basket"} | roles
    nominal = frozenset(name for name, kind in kinds.items() if kind in ("discrete", "string"))
    return Roles(
        nominal,
        frozenset(name for name, kind in kinds.items() if kind == "continuous"),
        outputs,
        {name: _UNUSED[role] for name, role in unused.items()},
        dict.fromkeys(nominal, ("*",)),
    )
