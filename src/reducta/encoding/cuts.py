"""Where to cut a numeric column. Bin i holds the numbers above cut i - 1, up to and including cut i."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from reducta.encoding.encoded import NARROW_CODES, Codes
from reducta.encoding.rounded import sort_rounded
from reducta.relations import Bins
from reducta.runtime.jit import inline, kernel

Floats = NDArray[np.float64]

# MDL gives no cut to a column that matters only together with another. Such a column still gets bins, but few,
# because most uncut columns are noise and each extra bin makes noise look more useful.
_BINS_WHEN_UNCUT = 2
_BINS_WITHOUT_DECISION = 5


class Cutter:
    """Finds the cuts of every column of one table, sharing what depends on the decision alone."""

    def __init__(self, bins: Bins, labels: NDArray[np.uint32] | None, classes: int) -> None:
        self._bins, self._labels, self._classes = bins, labels, classes

    @cached_property
    def _by_class(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.int64], float]:
        assert self._labels is not None
        rows = len(self._labels)
        compact = self._labels.astype(np.min_scalar_type(self._classes))  # NumPy sorts 8 and 16 bits by radix
        unit = fixed_unit(rows)
        x_log_x = fixed_x_log_x(np.arange(rows + 1.0), unit)
        starts = np.concatenate(([0], np.bincount(self._labels, minlength=self._classes).cumsum()))
        return np.argsort(compact, kind="stable"), starts, x_log_x, unit

    def sort(self, numbers: Floats) -> tuple[Floats, NDArray[np.uint32] | None]:
        """The known numbers in ascending order and, where the cuts will need it, the class of each."""
        if self._labels is None or self._bins.method != "mdl":
            ordered = np.sort(numbers)
            return ordered[: np.searchsorted(ordered, np.nan)], None
        if counted := sort_rounded(numbers, self._labels, self._classes):
            return counted
        order, starts, _, _ = self._by_class
        if self._classes > 8 or len(numbers) < 4096:
            order = np.argsort(numbers)
            ordered = numbers[order]
            filled = np.searchsorted(ordered, np.nan)
            return ordered[:filled], self._labels[order[:filled]]
        # Sorting values is several times faster than sorting their positions, so sort each class and merge.
        grouped = numbers.take(order)
        stops = starts[1:].copy()
        for label in range(self._classes):
            part = grouped[starts[label] : stops[label]]
            part.sort()
            stops[label] = starts[label] + np.searchsorted(part, np.nan)
        return _merge_classes(grouped, starts[:-1].copy(), stops)

    def cuts(self, ordered: Floats, labels: NDArray[np.uint32] | None) -> tuple[Floats, str]:
        """The cuts for the output of `sort`, and a few words on how they were found."""

        def by_mdl() -> Floats:
            assert labels is not None
            cuts, pending = np.empty(len(ordered)), np.empty((len(ordered) + 1, 2), np.int64)
            counts = np.empty((3, self._classes), np.int64)
            return cuts[: _mdl_cuts(ordered, labels, *self._by_class[2:], counts, pending, cuts)]

        return choose_cuts(
            self._bins,
            lambda: ordered[np.isfinite(ordered)],
            partial(_quantile_cuts, ordered),
            None if labels is None else by_mdl,
        )


def choose_cuts(
    bins: Bins, finite: Callable[[], Floats], quantiles: Callable[[int], Floats], mdl: Callable[[], Floats] | None
) -> tuple[Floats, str]:
    """A column's cuts, wherever it is held. `finite` gives numbers from its least finite one to its greatest."""
    count = bins.count or _BINS_WITHOUT_DECISION
    if bins.method == "width":
        ends = finite()
        if len(ends) == 0 or ends[0] == ends[-1]:
            return np.empty(0), "equal widths"
        return np.unique(np.linspace(ends[0], ends[-1], count + 1)[1:-1]), "equal widths"
    if mdl is None:
        return quantiles(count), "quantiles"
    if len(cuts := mdl()):
        return np.sort(cuts), "cut by MDL"
    return quantiles(_BINS_WHEN_UNCUT), "quantiles, as MDL found no cut"


def fixed_unit(rows: int) -> float:
    """One bit in fixed point, in which running sums do not depend on the order of equal values."""
    return 2.0 ** min(40, 60 - (rows * rows.bit_length()).bit_length())


def fixed_x_log_x(counts: Floats | NDArray[np.int64], unit: float) -> NDArray[np.int64]:
    return np.rint(counts * np.log2(np.maximum(counts, 1)) * unit).astype(np.int64)


def bin_codes(numbers: Floats, cuts: Floats) -> Codes:
    """Each number's bin. A missing value gets the code after the last bin."""
    if len(cuts) > 32:
        codes = np.where(np.isnan(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers))
        return codes.astype(np.uint8) if len(cuts) + 2 <= NARROW_CODES else codes.astype(np.uint32)
    narrow = np.empty(len(numbers), np.uint8)
    _count_cuts_below(numbers, cuts, narrow)
    return narrow


@kernel
def _count_cuts_below(numbers: Floats, cuts: Floats, codes: NDArray[np.uint8]) -> None:
    for first in range(0, len(numbers), 2048):
        tile, out = numbers[first : first + 2048], codes[first : first + 2048]
        for row in range(len(tile)):
            out[row] = len(cuts) + 1 if tile[row] != tile[row] else 0
        for cut in cuts:
            for row in range(len(tile)):
                out[row] += tile[row] > cut


@kernel
def _merge_classes(
    grouped: Floats, heads: NDArray[np.intp], stops: NDArray[np.intp]
) -> tuple[Floats, NDArray[np.uint32]]:
    """Merge each class's sorted run into those before it, in place and from the top."""
    size = 0
    for label in range(len(heads)):
        size += stops[label] - heads[label]
    ordered, labels = np.empty(size), np.empty(size, np.uint32)
    merged = 0
    for label in range(len(heads)):
        old, new = merged - 1, stops[label] - 1
        merged += stops[label] - heads[label]
        out = merged - 1
        while new >= heads[label] and old >= 0:
            left, right = ordered[np.uintp(old)], grouped[np.uintp(new)]
            take_old = 1 if left > right else 0
            ordered[np.uintp(out)] = max(left, right)
            labels[np.uintp(out)] = label + take_old * (labels[np.uintp(old)] - label)
            old -= take_old
            new -= 1 - take_old
            out -= 1
        for at in range(new - heads[label] + 1):
            ordered[at], labels[at] = grouped[heads[label] + at], label
    return ordered, labels


@inline
def cut_between(below: float, above: float) -> float:
    """A finite number from `below` up to, but not including, `above`."""
    middle = below / 2 + above / 2
    if below == -np.inf:
        return np.nextafter(above, below)
    return middle if below <= middle < above else below


@kernel
def _quantile_cuts(ordered: Floats, count: int) -> Floats:
    """Cut at the change of value nearest to each quantile, so that a column that is mostly one value is still cut."""
    rows = len(ordered)
    count = min(count, rows)
    cuts = np.empty(count)
    found, previous = 0, 0
    for step in range(1, count):
        wanted = (2 * step * rows + count) // (2 * count)
        down = up = wanted
        while down > 0 and ordered[down - 1] == ordered[down]:
            down -= 1
        while up < rows and ordered[up - 1] == ordered[up]:
            up += 1
        at = down if up == rows or (down > previous and wanted - down < up - wanted) else up
        if at > previous:
            cuts[found] = cut_between(ordered[at - 1], ordered[at])
            found, previous = found + 1, at
    return cuts[:found]


@inline
def _information(counts: NDArray[np.int64], x_log_x: NDArray[np.int64]) -> tuple[int, int]:
    """Rows times their entropy, in fixed point, and the number of classes among them."""
    rows = terms = classes = 0
    for count in counts:
        rows += count
        terms += x_log_x[count]
        classes += count > 0
    return x_log_x[rows] - terms, classes


@inline
def _count_classes(labels: NDArray[np.uint32], counts: NDArray[np.int64]) -> None:
    for label in range(len(counts)):
        counts[label] = 0
    for label in labels:
        counts[label] += 1


@inline
def _best_split(
    ordered: Floats,
    labels: NDArray[np.uint32],
    total: NDArray[np.int64],
    left: NDArray[np.int64],
    x_log_x: NDArray[np.int64],
) -> int:
    """How many rows lie below the cut that leaves the least entropy; 0 if all values are equal."""
    _count_classes(labels[:0], left)
    rows, terms, best, best_at = len(ordered), 0, np.iinfo(np.int64).max, 0
    for at in range(1, rows):
        label = labels[np.uintp(at - 1)]
        below = left[label]
        above = total[label] - below
        left[label] = below + 1
        terms += x_log_x[np.uintp(below + 1)] - x_log_x[np.uintp(below)]
        terms += x_log_x[np.uintp(above - 1)] - x_log_x[np.uintp(above)]
        remaining = x_log_x[np.uintp(at)] + x_log_x[np.uintp(rows - at)] - terms
        if remaining < best and ordered[np.uintp(at - 1)] < ordered[np.uintp(at)]:
            best, best_at = remaining, at
    return best_at


@inline
def saving_and_price(
    rows: int, below: int, whole: tuple[int, int], left: tuple[int, int], right: tuple[int, int], unit: float
) -> tuple[float, float]:
    """The bits that a cut saves and those that describe it, from each part's bits in fixed point and its classes."""
    (bits, kinds), (left_bits, left_kinds), (right_bits, right_kinds) = whole, left, right
    class_lists = math.log2(3.0**kinds - 2) if kinds < 40 else kinds * math.log2(3.0)
    codebooks = kinds * (bits / rows) - left_kinds * (left_bits / below) - right_kinds * (right_bits / (rows - below))
    return (bits - left_bits - right_bits) / unit, math.log2(rows - 1) + class_lists - codebooks / unit


@kernel
def _mdl_cuts(
    ordered: Floats,
    labels: NDArray[np.uint32],
    x_log_x: NDArray[np.int64],
    unit: float,
    counts: NDArray[np.int64],
    pending: NDArray[np.int64],
    cuts: Floats,
) -> int:
    """Fayyad and Irani (1993): split at the best cut for as long as the bits saved pay for describing it.

    A narrow band of a rare class needs two cuts, and only the second saves much. So a first cut that pays half its
    price is taken on credit, and stands if the later ones settle the debt. Returns how many cuts were written.
    """
    total, left, right = counts[0], counts[1], counts[2]
    found, profit, waiting = 0, 0.0, 1
    pending[0, 0], pending[0, 1] = 0, len(ordered)
    while waiting:
        waiting -= 1
        start, stop = pending[waiting, 0], pending[waiting, 1]
        _count_classes(labels[start:stop], total)
        bits, kinds = _information(total, x_log_x)
        if kinds < 2:
            continue
        rows, below = stop - start, _best_split(ordered[start:stop], labels[start:stop], total, left, x_log_x)
        if below == 0:
            continue
        _count_classes(labels[start : start + below], left)
        for label in range(len(total)):
            right[label] = total[label] - left[label]
        sides = _information(left, x_log_x), _information(right, x_log_x)
        saved, price = saving_and_price(rows, below, (bits, kinds), sides[0], sides[1], unit)
        if saved > (price if found else price / 2):
            profit += saved - price
            cuts[found] = cut_between(ordered[start + below - 1], ordered[start + below])
            found += 1
            pending[waiting, 1] = pending[waiting + 1, 0] = start + below
            pending[waiting + 1, 1] = stop
            waiting += 2
    return found if profit > 0 else 0
