"""Some rows of a table, as a worker holds them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.encoding.encoded import NARROW_CODES, Measured
from reducta.granules import Granules, granules_of

Array = NDArray[Any]
Numbers = NDArray[np.uint32]

_WORTH_PACKING = 4096  # rows
_REMEMBERED = 3  # granules; a search asks about the last set or a refinement of it


class Shard:
    """Encoded rows with their numbers in the whole table. Never changed, so Dask can move, spill or remake it."""

    def __init__(self, encoded: Encoded, numbers: range | Numbers) -> None:
        self.encoded, self.span = encoded, numbers
        self._known: dict[tuple[bool, range | None], list[Granules]] = {}
        """The granules of no attributes, and then the most recent."""

    @property
    def numbers(self) -> Numbers:
        numbers = self.span
        return np.arange(numbers.start, numbers.stop, dtype=np.uint32) if isinstance(numbers, range) else numbers

    def __len__(self) -> int:
        return self.encoded.rows

    def __sizeof__(self) -> int:
        return len(self) * row_bytes(self.encoded)

    def __reduce__(self) -> tuple[Any, ...]:
        """Codes travel and spill in as few bits as they need, and without the granules."""
        encoded = self.encoded
        if len(self) < _WORTH_PACKING:
            return _received, (encoded, self.span)
        packed = {at: _pack(encoded.codes(at), int(encoded.sizes[at])) for at in _narrow_attributes(encoded)}
        return _received, (replace(encoded, narrow=encoded.narrow[:0]), self.span, packed)

    def granules(
        self, attributes: Sequence[int], decided: bool, afresh: bool = False, asked: range | None = None
    ) -> Granules:
        """The granules of these rows alone, refined from the nearest recent ones unless `afresh`.

        Those of a similarity may charge only the `asked` rows.
        """
        if (decided, asked) not in self._known:
            encoded = self.encoded if decided else self.encoded.relabel(None)
            self._known[decided, asked] = [granules_of(encoded, asked)]
        (root, *recent), wanted = self._known[decided, asked], set(attributes)
        if tuple(attributes) == tuple(range(root.width)):
            return root.full()
        if afresh:
            return root.refine(attributes)
        usable = [one for one in recent if wanted.issuperset(one.attributes)]
        start = max([root, *usable], key=lambda one: len(one.attributes))
        rest = wanted.difference(start.attributes)
        granules = start.refine([attribute for attribute in attributes if attribute in rest]) if rest else start
        self._known[decided, asked] = list(dict.fromkeys([root, granules, start, *recent]))[: 1 + _REMEMBERED]
        return granules

    def take(self, rows: slice | NDArray[np.intp]) -> "Shard":
        def pick(arrays: list[Array], out: Array) -> None:
            if isinstance(rows, slice):
                out[:] = arrays[0][rows]
            else:
                arrays[0].take(rows, out=out, mode="clip")  # the default mode goes through a buffer

        numbers = self.span[rows] if isinstance(rows, slice) else self.numbers[rows]
        return Shard(_combined([self.encoded], len(numbers), pick), numbers)


def joined(shards: Sequence[Shard]) -> Shard:
    """One shard with the rows of these, in order."""
    if len(shards) == 1:
        return shards[0]
    numbers = np.concatenate([shard.numbers for shard in shards])
    parts = [shard.encoded for shard in shards]
    return Shard(_combined(parts, len(numbers), lambda arrays, out: np.concatenate(arrays, out=out)), numbers)


def row_bytes(encoded: Encoded) -> int:
    """What a row takes on a worker, with its decision and its number."""
    return encoded.width + 3 * len(encoded.wide) + 15 * len(encoded.measured) + 8


def _narrow_attributes(encoded: Encoded) -> list[int]:
    return [at for at in range(encoded.width) if at not in encoded.wide and at not in encoded.measured]


def _combined(parts: list[Encoded], rows: int, fill: Callable[[list[Array], Array], object]) -> Encoded:
    """A table like the parts, each of whose arrays `fill` makes from the same array of every part."""

    def array(arrays: list[Any]) -> Array:
        out = np.empty(rows, arrays[0].dtype)
        fill(arrays, out)
        return out

    def measured(columns: list[Measured]) -> Measured:
        low, relation = array([column.low for column in columns]), columns[0].relation
        high = low if relation.compares == "numeric" else array([column.high for column in columns])
        return Measured(low, high, relation)

    first = parts[0]
    return replace(
        with_narrow(first, rows, lambda at, out: fill([part.codes(at) for part in parts], out)),
        labels=None if first.labels is None else array([part.labels for part in parts]),
        wide={at: array([part.wide[at] for part in parts]) for at in first.wide},
        measured={at: measured([part.measured[at] for part in parts]) for at in first.measured},
    )


def with_narrow(encoded: Encoded, rows: int, fill: Callable[[int, Array], object]) -> Encoded:
    attributes = _narrow_attributes(encoded)
    narrow, slots = np.empty((len(attributes), rows), np.uint8), np.zeros(encoded.width, np.int64)
    slots[attributes] = np.arange(len(attributes))
    for attribute, out in zip(attributes, narrow, strict=True):
        fill(attribute, out)
    return replace(encoded, narrow=narrow, slots=slots)


def _bits(size: int) -> int:
    assert size <= NARROW_CODES
    return next(bits for bits in (1, 2, 4, 8) if size <= 1 << bits)


def _pack(codes: Array, size: int) -> Array:
    """Lay stretches of the column over each other, each in bits of its own, which takes only vector operations."""
    bits = _bits(size)
    packed = codes[: -(-len(codes) * bits // 8)].copy()
    for plane, start in enumerate(range(len(packed), len(codes), len(packed)), 1):
        stretch = codes[start : start + len(packed)]
        packed[: len(stretch)] |= stretch * np.uint8(1 << plane * bits)
    return packed


def _unpack(packed: Array, size: int, codes: Array) -> None:
    bits = _bits(size)
    for plane, start in enumerate(range(0, len(codes), len(packed))):
        stretch = codes[start : start + len(packed)]
        np.bitwise_and(packed[: len(stretch)] >> plane * bits, (1 << bits) - 1, out=stretch)


def _received(encoded: Encoded, numbers: range | Numbers, packed: dict[int, Array] | None = None) -> Shard:
    if packed is not None:
        sizes = encoded.sizes.tolist()
        encoded = with_narrow(encoded, len(numbers), lambda at, out: _unpack(packed[at], sizes[at], out))
    return Shard(encoded, numbers)
