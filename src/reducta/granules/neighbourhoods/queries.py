"""The rows of one table against those of another."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.encoding.encoded import Measured
from reducta.granules.neighbourhoods import search
from reducta.granules.neighbourhoods.costs import Spreads, ends_of, spread_of
from reducta.granules.neighbourhoods.shapes import Shapes
from reducta.granules.neighbourhoods.tiles import lay_out


def class_counts(
    queries: Encoded, reference: Encoded, attributes: Sequence[int] | None = None, spreads: Spreads | None = None
) -> NDArray[np.int64]:
    """`counts[q, c]`: how many rows of `reference` have decision c and are similar to row q of `queries`.

    The two must number their attributes and values alike; a value that `reference` lacks may have any unused code.
    Each keeps its own code for a missing value. The relations are those of `reference`, and so are the spreads
    unless given. With no decision there is one class. Counts against the parts of a table add up.
    """
    attributes = range(reference.width) if attributes is None else attributes
    counts = np.zeros((queries.rows, reference.classes), np.int64)
    if queries.rows == 0 or reference.rows == 0:
        return counts
    scales = {
        at: spread_of(measured.low) if spreads is None else spreads[attribute]
        for at, attribute in enumerate(attributes)
        if (measured := reference.measured.get(attribute)) and measured.relation.scaled
    }
    shapes = Shapes(_stacked(queries, reference, attributes), scales)
    rows, budgets = np.arange(shapes.encoded.rows, dtype=np.uint32), (frozenset(range(len(attributes))),)
    one_label, asked = np.zeros(len(rows), np.uint32), rows < queries.rows
    ours = lay_out(shapes, budgets, rows[asked], one_label, 1)
    labels = one_label[~asked] if reference.labels is None else reference.labels
    members = np.split(rows[~asked][labels.argsort(kind="stable")], np.bincount(labels).cumsum())
    for label, part in enumerate(members):
        if len(part):
            theirs = lay_out(shapes, budgets, part, one_label, 1)
            counts[:, label] = search.count(ours, asked, theirs, search.COUNT_ALL)[1, : queries.rows]
    return counts


def counts_between(
    encoded: Encoded, meetings: Sequence[tuple[range, range]], sets: Sequence[Sequence[int]], spreads: Spreads
) -> NDArray[np.uint32]:
    """`counts[s, x, c]`: the same under each set, for the first rows of each meeting against its second.

    Each range is laid out once for a set, however many meetings it is in.
    """
    counts, shapes = np.zeros((len(sets), encoded.rows, encoded.classes), np.uint32), Shapes(encoded, spreads)
    one_label, asked = np.zeros(encoded.rows, np.uint32), np.ones(encoded.rows, np.bool_)
    labels = one_label if encoded.labels is None else encoded.labels
    parts = {part: np.arange(part.start, part.stop, dtype=np.uint32) for meeting in meetings for part in meeting}
    for found, attributes in zip(counts, sets, strict=True):
        tiled = partial(lay_out, shapes, (frozenset(attributes),), labels=one_label, classes=1)
        ours = {part: tiled(rows) for part, rows in parts.items()}
        for part, rows in parts.items():
            for label in np.unique(labels[rows]):
                theirs = tiled(rows[labels[rows] == label])
                for first in (first for first, second in meetings if second == part):
                    own = slice(first.start, first.stop)
                    found[own, label] += search.count(ours[first], asked, theirs, search.COUNT_ALL)[1, own].astype(
                        np.uint32
                    )
    return counts


def _stacked(first: Encoded, second: Encoded, attributes: Sequence[int]) -> Encoded:
    """One table of the rows of both, so that their keys can be compared."""
    sizes, has_missing = np.zeros(len(attributes), np.int64), np.zeros(len(attributes), np.bool_)
    codes, measured = {}, {}
    for at, attribute in enumerate(attributes):
        low, high = map(np.concatenate, zip(ends_of(first, attribute), ends_of(second, attribute), strict=True))
        has_missing[at] = np.isnan(low).any()
        if attribute in second.measured:
            measured[at] = Measured(low, high, second.measured[attribute].relation)
        else:
            missing = int(np.nanmax(low, initial=0)) + 1
            codes[at], sizes[at] = np.nan_to_num(low, nan=missing).astype(np.uint32), missing + has_missing[at]
    no_cells = np.empty((0, first.rows + second.rows), np.uint8)
    return Encoded(no_cells, np.zeros_like(sizes), sizes, has_missing, None, 1, second.tolerate, codes, measured)
