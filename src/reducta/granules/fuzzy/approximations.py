"""The fuzzy lower and upper approximations of classes, and the classifier that rests on them."""

import numpy as np

from reducta.encoding import Encoded
from reducta.granules.fuzzy.cells import Cells, Floats, Scale
from reducta.granules.fuzzy.nearest import Join, Leaves, greatest, row_work, spatial_order, weighted_mean
from reducta.relations import Fuzzy
from reducta.runtime.threads import map_spans


class Approximations:
    """Of the classes of some known rows. Each class has a tree of its own."""

    def __init__(self, known: Cells, neighbours: int, join: Join) -> None:
        self._join, self._count, self._cells = join, min(int(neighbours), len(known.low)), known.low.size
        classes = (known.take(np.flatnonzero(known.decisions == one)) for one in range(int(known.decisions.max()) + 1))
        self._trees = [Leaves.of(members.take(spatial_order(members))) for members in classes]

    def memberships(self, rows: Cells) -> tuple[Floats, Floats]:
        """`[row, class]`, of the lower and of the upper approximation."""
        rows, count, classes = rows.deciding(-1.0), self._count, len(self._trees)
        lower, upper = np.empty((2, len(rows.low), classes))

        def fill(start: int, stop: int) -> None:
            ours = rows.run(start, stop)
            nearest = np.concatenate([greatest(ours, tree, self._join, count)[0] for tree in self._trees], axis=2)
            upper[start:stop] = weighted_mean(nearest)
            # Whichever class is left out, the k nearest of the rest are among the 2k nearest of all.
            merged = nearest.reshape(stop - start, count * classes)
            places = np.argsort(-merged, axis=1)[:, : 2 * count]
            values, labels = np.take_along_axis(merged, places, 1), places % classes
            for label in range(classes):
                others = -np.sort(np.where(labels == label, 0.0, -values), axis=1)[:, :count]
                lower[start:stop, label] = 1 - weighted_mean(others)

        map_spans(fill, len(rows.low), len(rows.low) * row_work(self._cells // 4, count * classes))
        return lower, upper


class NearestNeighbours:
    """Fuzzy-rough nearest neighbours (Jensen and Cornelis). Degrees are averaged over the attributes, because under a
    t-norm those of a new row could all be 0."""

    def __init__(self, known: Encoded, relation: Fuzzy) -> None:
        assert known.labels is not None
        self._scale = Scale(known, relation.radius)
        cells = self._scale.cells(known, known.labels.astype(np.float64))
        self._approximations = Approximations(cells, relation.neighbours, Join.mean(known.width))

    def scores(self, rows: Encoded) -> Floats:
        """For each row and class, the mean of its two memberships."""
        lower, upper = self._approximations.memberships(self._scale.cells(rows, np.zeros(rows.rows)))
        return (lower + upper) / 2
