"""Find two columns that matter only together, by trying every pair's bins against the errors of the vote."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.runtime.jit import kernel
from reducta.runtime.lanes import filled, greater, lesser, load16, store
from reducta.runtime.threads import parallel_map
from reducta.selection.candidates import Tiles
from reducta.selection.cells import Indices
from reducta.selection.effects import Errors, surprise
from reducta.selection.grading import MOST_BINS, Floats, Graded
from reducta.selection.voting import LANES

_BINS = 4
_CLASSES = 3
_FIRSTS_A_CALL = 32


class Pair(NamedTuple):
    surprise: float
    """Less the luck of trying so many."""
    first: int
    second: int


def best_pair(graded: Graded, errors: Errors, lines: Indices, budget: int) -> Pair:
    """Among at least two coordinates. Past a `budget` of pairs times rows, only the first lines are paired with all."""
    coarse = _coarse(graded.bins[lines], graded.sizes[lines])
    levels, places = coarse.max(1).astype(np.intp) + 1, np.arange(len(lines))
    slabs = Tiles.of(coarse.astype(np.float32), places[:, None]).slabs
    classes = np.argsort(-errors.variances.sum(0), kind="stable")[:_CLASSES]
    moments = np.stack([errors.errors.T[classes], errors.variances.T[classes]], axis=2).copy()
    firsts = min(len(lines) - 1, max(budget // (coarse.size * len(classes)), LANES))

    def scan(start: int) -> Pair:
        part = places[start : min(start + _FIRSTS_A_CALL, firsts)]
        order = np.argsort(coarse[part], axis=1, kind="stable")
        scores = np.zeros((len(part), len(classes), len(slabs) * LANES), np.float32)
        _scan(slabs, coarse, start, order, moments, errors.jumps[classes], scores)
        chi_squared = scores.max(1)[:, : len(lines)].astype(float) / errors.dependence
        surprises = np.where(part[:, None] < places, surprise(chi_squared, levels[part, None] * levels - 1), -1)
        first, second = divmod(int(surprises.argmax()), len(lines))
        return Pair(float(surprises.max()), int(lines[start + first]), int(lines[second]))

    best = max(parallel_map(scan, range(0, firsts, _FIRSTS_A_CALL)))
    return best._replace(surprise=best.surprise - np.log(len(classes) * firsts * (len(lines) - (firsts + 1) / 2)))


def _coarse(bins: NDArray[np.uint8], sizes: NDArray[np.int64]) -> NDArray[np.uint8]:
    """At most four bins, of about equal counts."""
    counts = np.array([np.bincount(line, minlength=MOST_BINS) for line in bins])
    merged = (counts.cumsum(1) - counts / 2) * _BINS // (bins.shape[1] + 1)
    merged = np.where(sizes[:, None] > _BINS, merged, np.arange(MOST_BINS))
    return np.take_along_axis(merged.astype(np.uint8), bins, 1)


@kernel
def _scan(
    slabs: Floats,
    coarse: NDArray[np.uint8],
    start: int,
    order: Indices,
    moments: Floats,
    jumps: NDArray[np.float64],
    scores: Floats,
) -> None:
    """A chi-squared statistic of each first column with 16 later ones at a time, with Bernstein's allowance for small
    counts. The rows come sorted by the first one's bin, so that all sums stay in registers."""
    rows = slabs.shape[1]
    for tile in range(start // LANES, len(slabs)):
        zero = filled(load16(slabs, (tile, 0, 0)), 0)
        for job in range(len(order)):
            for label in range(len(moments)):
                score, at, first = zero, 0, start + job
                while at < rows:
                    level = coarse[first, order[job, at]]
                    # Errors and variances, summed over the rows whose second bin is at least 0, 1, 2 and 3.
                    e0 = e1 = e2 = e3 = v0 = v1 = v2 = v3 = zero
                    while at < rows and coarse[first, np.uintp(order[job, at])] == level:
                        row = np.uintp(order[job, at])
                        bins, error, variance = (
                            load16(slabs, (tile, row, 0)),
                            moments[label, row, 0],
                            moments[label, row, 1],
                        )
                        past0, past2 = lesser(bins, 1), greater(bins - 2, 0)
                        past1 = bins - past0 - past2
                        e0, e1, e2, e3 = e0 + error, e1 + past0 * error, e2 + past1 * error, e3 + past2 * error
                        v0, v1, v2, v3 = (
                            v0 + variance,
                            v1 + past0 * variance,
                            v2 + past1 * variance,
                            v3 + past2 * variance,
                        )
                        at += 1
                    for total, spread in ((e0 - e1, v0 - v1), (e1 - e2, v1 - v2), (e2 - e3, v2 - v3), (e3, v3)):
                        size = greater(total, zero - total)
                        score = score + size * size / (greater(spread, 1e-9) + size * (jumps[label] / 3))
                store(scores, (job, label, tile * LANES), score)
