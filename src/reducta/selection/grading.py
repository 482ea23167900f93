"""Put every column on one scale, on which a difference between two rows means the same.

A number becomes half its rank and half its value, in standard deviations, so that neither a skewed column nor an
outlier decides. Different nominal values, and a missing value and a known one, lie `FAR` apart.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import borrowing, kernel
from reducta.runtime.threads import map_spans

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

FAR = 16.0
MISSING = -1024.0
MOST_BINS = 32
_MOST_DEVIATIONS = 4.0
_HUGE = 1e150  # its square is finite
_BATCH_CELLS = 1 << 15


class Graded(NamedTuple):
    """One line for each coordinate, and one column for each row."""

    values: Floats
    bins: NDArray[np.uint8]
    """A coarse view for counting: a few of equal width, or the values themselves where they are few."""
    sizes: NDArray[np.int64]
    """One more than each coordinate's highest bin."""
    distinct: NDArray[np.int64]
    """How many different values each has, counting the missing one."""


def grade(matrix: NDArray[np.float64], is_nominal: NDArray[np.bool_]) -> Graded:
    """Grade each line of numbers, or of codes where it is nominal. NaN is missing."""
    width, rows = matrix.shape
    graded = Graded(np.empty(matrix.shape, np.float32), np.empty(matrix.shape, np.uint8), *np.empty((2, width), int))
    bins = min(max(round(rows ** (1 / 3)), 3), MOST_BINS - 1)

    def grade_lines(start: int, stop: int) -> None:
        step, scratch = 1 + _BATCH_CELLS // rows, np.empty((2, rows))
        for first in range(start, stop, step):
            batch = slice(first, min(first + step, stop))
            lines = keys = np.ascontiguousarray(matrix[batch])
            if (is_missing := np.isnan(lines)).any():  # with NaN among the numbers NumPy sorts several times slower
                keys = np.where(is_missing, np.inf, np.minimum(lines, _HUGE))
            parts: list[Any] = [part[batch] for part in graded]
            _grade_numbers(lines, np.argsort(keys, axis=1), bins, scratch, *parts)

    map_spans(grade_lines, width, 30 * matrix.size)
    for line in np.flatnonzero(is_nominal).tolist():
        _, codes, counts = np.unique(matrix[line], return_inverse=True, return_counts=True)
        commonness = np.argsort(np.argsort(-counts, kind="stable"))
        graded.values[line], graded.bins[line] = codes * FAR, np.minimum(commonness, MOST_BINS - 1)[codes]
        graded.sizes[line] = min(len(counts), MOST_BINS)
    return graded


@borrowing
def _standardise(numbers: NDArray[np.float64], count: int) -> None:
    mean = squares = 0.0
    for at in range(count):
        mean += numbers[at]
    mean /= count
    for at in range(count):
        squares += (numbers[at] - mean) * (numbers[at] - mean)
    scale = np.sqrt(count / squares) if squares > 0 else 0.0
    for at in range(count):
        numbers[at] = (numbers[at] - mean) * scale


@kernel
def _grade_numbers(
    lines: NDArray[np.float64],
    order: NDArray[np.intp],
    count: int,
    scratch: NDArray[np.float64],
    values: Floats,
    bins: NDArray[np.uint8],
    sizes: NDArray[np.int64],
    distinct: NDArray[np.int64],
) -> None:
    rows, ranks, numbers = lines.shape[1], scratch[0], scratch[1]
    for line in range(len(lines)):
        known = first = levels = 0
        while known < rows and lines[line, order[line, known]] == lines[line, order[line, known]]:
            numbers[known] = min(max(lines[line, order[line, known]], -_HUGE), _HUGE)
            known += 1
        for at in range(1, known + 1):
            if at == known or numbers[at] != numbers[first]:
                for tied in range(first, at):
                    ranks[tied] = first + at
                first, levels = at, levels + 1
        _standardise(ranks, known)
        _standardise(numbers, known)
        for at in range(known):
            numbers[at] = ranks[at] + min(max(numbers[at], -_MOST_DEVIATIONS), _MOST_DEVIATIONS)
        _standardise(numbers, known)
        top = -1
        density = count / (numbers[known - 1] - numbers[0]) if levels > count else 0.0
        for at in range(known):
            if levels > count:
                top = min(int((numbers[at] - numbers[0]) * density), count - 1)
            elif at == 0 or ranks[at] != ranks[at - 1]:
                top += 1
            values[line, order[line, at]], bins[line, order[line, at]] = numbers[at], top
        for at in range(known, rows):
            values[line, order[line, at]], bins[line, order[line, at]] = MISSING, top + 1
        sizes[line], distinct[line] = top + 1 + (known < rows), levels + (known < rows)
