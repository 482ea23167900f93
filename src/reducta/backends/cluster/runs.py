"""A numeric column as sorted runs on workers, and what the client has learnt of its order by asking them."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.spread import add_up
from reducta.encoding.cuts import Floats
from reducta.encoding.nominal import is_whole

Counts = NDArray[np.int64]

_FIRST_COUNTERS = 1 << 13
_PARTS = 16  # of a bucket that is looked into


class Run:
    """Some rows' numbers, sorted within each class, without the missing ones."""

    def __init__(self, numbers: Floats, labels: NDArray[Any] | None, classes: int) -> None:
        """Takes `numbers` over."""
        sizes = [len(numbers)] if labels is None else np.bincount(labels, minlength=classes)
        if labels is not None:  # NumPy sorts 8 and 16 bits by radix
            numbers = numbers.take(np.argsort(labels.astype(np.min_scalar_type(classes)), kind="stable"))
        self._numbers, self._spans = numbers, []
        for start, stop in pairwise([0, *np.cumsum(sizes)]):
            numbers[start:stop].sort()
            self._spans.append(slice(start, start + np.searchsorted(numbers[start:stop], np.nan)))

    def __sizeof__(self) -> int:
        return self._numbers.nbytes

    def _ranks(self, values: Floats, side: Any) -> Counts:
        return np.stack([self._numbers[span].searchsorted(values, side) for span in self._spans], axis=1)

    def counts(self, values: Floats) -> NDArray[np.uint32]:
        """[below or up to, value, class]"""
        return np.array([self._ranks(values, "left"), self._ranks(values, "right")], np.uint32)

    def inside(self, lows: Floats, highs: Floats, steps: Counts) -> Floats:
        """Every `steps[i]`-th number between `lows[i]` and `highs[i]`, both excluded, and one at least if it can."""
        first = self._ranks(lows, "right")
        sizes = self._ranks(highs, "left") - first
        ends, held = sizes.cumsum(), sizes.sum(axis=1)
        picks = -(-held // steps)
        bucket = np.repeat(np.arange(len(lows)), picks)
        nth = np.arange(len(bucket)) - (picks.cumsum() - picks)[bucket]
        at = (held.cumsum() - held)[bucket] + (2 * nth + 1) * held[bucket] // (2 * picks[bucket])
        cell = ends.searchsorted(at, "right")
        last = first + sizes + [span.start for span in self._spans]
        return self._numbers[last.ravel()[cell] - (ends[cell] - at)]

    def following(self, values: Floats, count: int) -> list[Floats]:
        """For each value, the least `count` numbers that are not below it."""
        classes = [self._numbers[span] for span in self._spans]
        return [
            least([numbers[rank : rank + count] for numbers, rank in zip(classes, ranks, strict=True)], count)
            for ranks in self._ranks(values, "left")
        ]

    def is_whole(self) -> bool:
        return all(is_whole(self._numbers[span]) for span in self._spans)


def least(parts: Sequence[Floats], count: int) -> Floats:
    return np.sort(np.concatenate(parts))[:count]


class RankedColumn:
    """Some of a column's `values`, ascending, with the rows of each class `below` each and `upto` it.

    A *bucket* is what lies between two of them; bucket i follows value i. `ask(method, **arguments)` gives the answer
    of every `Run`.
    """

    def __init__(self, ask: Callable[..., list[Any]]) -> None:
        self.ask, self.values = ask, np.array([-np.inf, np.inf])
        self.below, self.upto = self._counts(self.values)
        self.filled = int(self.upto[-1].sum())
        self.look_into(np.zeros(1, np.intp), max(_PARTS, _FIRST_COUNTERS // self.upto.shape[1]))

    def _counts(self, values: Floats) -> Counts:
        return add_up(self.ask(Run.counts, values=values)).astype(np.int64)

    @property
    def bucket_sizes(self) -> Counts:
        return (self.below[1:] - self.upto[:-1]).sum(axis=1)

    def look_into(self, buckets: NDArray[np.intp], parts: int = _PARTS) -> None:
        """Learn of more values, which cut each of these buckets into about so many parts."""
        steps = np.maximum(self.bucket_sizes[buckets] // parts, 1)
        found = self.ask(Run.inside, lows=self.values[buckets], highs=self.values[buckets + 1], steps=steps)
        new = np.unique(np.concatenate(found))
        at, (below, upto) = self.values.searchsorted(new), self._counts(new)
        self.values = np.insert(self.values, at, new)
        self.below, self.upto = np.insert(self.below, at, below, axis=0), np.insert(self.upto, at, upto, axis=0)

    def locate(self, ranks: Counts) -> NDArray[np.intp]:
        """Where the numbers of these ranks are among `values`, once they are."""
        while True:
            at = self.upto.sum(axis=1).searchsorted(ranks, "right")
            unknown = at[self.below[at].sum(axis=-1) > ranks]
            if not len(unknown):
                return at
            self.look_into(np.unique(unknown) - 1, _PARTS**2)

    def stretches(self, count: int, length: int) -> list[Floats]:
        """Stretches of consecutive numbers, spread evenly over the ranks."""
        starts = self.values[self.below.sum(axis=1).searchsorted(np.arange(count) * self.filled // count, "right") - 1]
        found = self.ask(Run.following, values=starts, count=length)
        return [least(parts, length) for parts in zip(*found, strict=True)]
