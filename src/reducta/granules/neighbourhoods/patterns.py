"""Coded attributes on a tall table: rows with the same codes, missing ones too, are counted as one *pattern*.

A few such attributes make most pairs similar, yet leave few patterns, so the work follows the rows and not the pairs.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.neighbourhoods.costs import tolerated_code
from reducta.granules.neighbourhoods.search import Counts
from reducta.granules.neighbourhoods.shapes import Rows
from reducta.measures import Formula, row_loss
from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.lanes import filled, load16, store
from reducta.runtime.threads import parallel_map

_MOST_LINKS = 1 << 23
_MOST_COUNTERS = 1 << 23
_UNUSED = np.uint32(2**32 - 1)


class Links(NamedTuple):
    """Pattern p is similar to the patterns `others[starts[p] : starts[p + 1]]`."""

    starts: Counts
    others: Rows


class Patterns:
    def __init__(self, encoded: Encoded, cells: Rows, links: Links) -> None:
        self._encoded, self._links, self._count = encoded, links, len(links.starts) - 1
        self._cells = cells
        """For each row: pattern * classes + label."""

    @classmethod
    def of(cls, encoded: Encoded) -> "Patterns":
        """All rows in one pattern."""
        cells = np.zeros(encoded.rows, np.uint32) if encoded.labels is None else encoded.labels.copy()
        return cls(encoded, cells, Links(np.arange(2), np.zeros(1, np.uint32)))

    def refine(self, attributes: list[int]) -> "Patterns | None":
        """None if there would be too many patterns, or links between them, to be worth keeping."""
        encoded, count, splits = self._encoded, self._count, []
        patterns = self._cells // np.uint32(encoded.classes)
        for attribute in attributes:
            if count * encoded.sizes[attribute] > _MOST_COUNTERS:
                return None
            children = np.full((count, encoded.sizes[attribute]), _UNUSED)
            count = _split(patterns, encoded.codes(attribute), children)
            if count * max(encoded.classes, 8) > 2 * encoded.rows:
                return None
            splits.append((children, count, tolerated_code(encoded, attribute)))
        links = self._links
        for split in splits:
            links = _link(links, *split)
            if len(links.others) > _MOST_LINKS:
                return None
        if encoded.labels is not None:
            patterns = patterns * np.uint32(encoded.classes) + encoded.labels
        return Patterns(encoded, patterns, links)

    @cached_property
    def _near(self) -> Rows:
        """How many rows of each class are similar to each pattern."""
        return _class_counts(self._cells, self._links, self._encoded.classes)

    def _by_row(self, by_pattern: NDArray[Any]) -> NDArray[Any]:
        return by_pattern.repeat(self._encoded.classes).take(self._cells)

    def counts(self) -> Counts:
        """For each row: its conflicts, then its similar rows of its own label."""
        near = self._near.astype(np.int64)
        own = np.ones_like(near) if self._encoded.labels is None else near
        return np.stack((np.einsum("pc->p", near)[:, None] - own, own)).reshape(2, -1).take(self._cells, axis=1)

    def classes(self) -> Counts:
        return self._by_row(np.count_nonzero(self._near, axis=1))

    def members(self, label: int) -> Counts:
        return self._by_row(self._near[:, label].astype(np.int64))

    def upper(self, label: int) -> NDArray[np.bool_]:
        return self._by_row(self._near[:, label] > 0)

    def times(self, attributes: NDArray[np.intp]) -> NDArray[np.float64]:
        """About how many nanoseconds it takes to score each of these coded attributes."""
        width = self._encoded.sizes[attributes] * self._encoded.classes
        time = len(self._cells) + 3.0 * self._count * width + 2 * len(self._links.others) * (1 + width // 16)
        return np.where(self._count * width > _MOST_COUNTERS, np.inf, time)

    def score(self, attributes: NDArray[np.intp], asked: range, formula: Formula) -> Counts:
        """The total, then the conflicts, of the asked rows under each candidate."""
        encoded = self._encoded

        def score_one(attribute: int) -> tuple[int, int]:
            coding = encoded.codes(attribute), encoded.sizes[attribute], tolerated_code(encoded, attribute)
            return _score(self._cells, self._links, encoded.classes, *coding, asked.start, asked.stop, formula)

        run = parallel_map if encoded.rows > 50_000 else map
        return np.array(list(run(score_one, attributes.tolist())), np.int64).reshape(-1, 2).T


@kernel
def _split(patterns: Rows, codes: NDArray[Any], children: Rows) -> int:
    """Number each pattern's children, in order so that similar ones stay close, and move the rows to them."""
    for row in range(len(patterns)):
        children[patterns[row], codes[row]] = 0
    count = 0
    for parent in range(children.shape[0]):
        for code in range(children.shape[1]):
            if children[parent, code] == 0:
                children[parent, code], count = count, count + 1
    for row in range(len(patterns)):
        patterns[row] = children[patterns[row], codes[row]]
    return count


@kernel
def _link(links: Links, children: Rows, count: int, missing: int) -> Links:
    """Children are similar when their parents are, and their codes are equal or one is missing. Stops at the limit."""
    size = children.shape[1]
    starts, others, used = np.zeros(count + 1, np.int64), np.empty(_MOST_LINKS + size + 2, np.uint32), 0
    for parent in range(len(children)):
        for code in range(size):
            if children[parent, code] == _UNUSED:
                continue
            first, last = (0, missing) if code == missing else (code, code + 1)
            for other in links.others[links.starts[parent] : links.starts[parent + 1]]:
                for matching in range(first, last + (missing >= 0)):
                    others[used] = children[other, matching if matching < last else missing]
                    used += others[used] != _UNUSED
                if used > _MOST_LINKS:
                    return Links(starts, others)
            starts[children[parent, code] + 1] = used
    return Links(starts, others[:used])


@borrowing
def _add_up(histogram: Rows, width: int, links: Links, pattern: int, near: Rows, at: int) -> None:
    """Sum the lines of the patterns similar to one. Reads and writes up to 15 places too many."""
    for first in range(0, width, 16):
        total = filled(load16(near, (0,)), 0)
        for link in range(np.uintp(links.starts[pattern]), np.uintp(links.starts[pattern + 1])):
            total = total + load16(histogram, (links.others[link] * width + first,))
        store(near, (at + first,), total)


@kernel
def _class_counts(cells: Rows, links: Links, classes: int) -> Rows:
    count = len(links.starts) - 1
    histogram, near = np.zeros(count * classes + 16, np.uint32), np.empty(count * classes + 16, np.uint32)
    for cell in cells:
        histogram[cell] += 1
    for pattern in range(count):
        _add_up(histogram, classes, links, pattern, near, pattern * classes)
    return near[: count * classes].reshape(count, classes)


@kernel
def _score(
    cells: Rows,
    links: Links,
    classes: int,
    codes: NDArray[Any],
    size: int,
    missing: int,
    start: int,
    stop: int,
    formula: Formula,
) -> tuple[int, int]:
    count, width = len(links.starts) - 1, classes * size
    histogram, near = np.zeros(count * width + 16, np.uint32), np.empty(width + 16, np.uint32)
    for row in range(len(cells)):
        histogram[cells[row] * np.uintp(size) + codes[row]] += 1
    asked = histogram
    if stop - start < len(cells):
        asked = np.zeros(count * width, np.uint32)
        for row in range(start, stop):
            asked[cells[row] * np.uintp(size) + codes[row]] += 1
    total = conflicts = 0
    for pattern in range(count):
        _add_up(histogram, width, links, pattern, near, 0)
        for first in range(0, width if missing >= 0 else 0, size):
            tolerated = everything = near[first + missing]
            for at in range(np.uintp(first), np.uintp(first + missing)):
                everything += near[at]
                near[at] += tolerated
            near[first + missing] = everything
        for code in range(size):
            similar = present = most = 0
            for label in range(classes):
                own = near[np.uintp(label * size + code)]
                similar, present, most = similar + own, present + (own > 0), max(most, own)
            for label in range(classes):
                rows = asked[np.uintp(pattern * width + label * size + code)]
                own = near[np.uintp(label * size + code)]
                total += rows * row_loss(formula, similar, own, present, most)
                conflicts += rows * (similar - own)
    return total, conflicts
