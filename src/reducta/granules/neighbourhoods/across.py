"""The rows of one table against those of another."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.neighbourhoods.costs import MOST_COST, Floats, Rule, Spreads, cost, ends_of, rule_of
from reducta.runtime.jit import kernel
from reducta.runtime.threads import map_spans


@kernel
def _count(kinds, parameters, tolerate, ours, theirs, labels, start, stop, counts):  # type: ignore[no-untyped-def]
    for row in range(start, stop):
        for other in range(len(theirs)):
            spent = 0.0
            for at in range(len(kinds)):
                rule = Rule(kinds[at], parameters[at], tolerate)
                spent += cost(rule, ours[row, at, 0], ours[row, at, 1], theirs[other, at, 0], theirs[other, at, 1])
                if spent > MOST_COST:
                    break
            counts[row, labels[other]] += spent <= MOST_COST


def _cells(encoded: Encoded, attributes: Sequence[int]) -> Floats:
    cells = np.empty((encoded.rows, len(attributes), 2))
    for at, attribute in enumerate(attributes):
        cells[:, at, 0], cells[:, at, 1] = ends_of(encoded, attribute)
    return cells


def class_counts(
    queries: Encoded, reference: Encoded, attributes: Sequence[int] | None = None, spreads: Spreads | None = None
) -> NDArray[np.int64]:
    """`counts[q, c]`: how many rows of `reference` have decision c and are similar to row q of `queries`.

    The two must number their attributes and values alike; a value that `reference` lacks may have any unused code.
    Each keeps its own gap code, by its own `sizes` and `has_gaps`. The relations are those of `reference`, and so are
    the spreads unless given. With no decision there is one class. Counts against the parts of a table add up.
    """
    attributes = range(reference.width) if attributes is None else attributes
    rules = [rule_of(reference, attribute, spreads) for attribute in attributes]
    kinds, parameters = np.array([r.kind for r in rules], np.int64), np.array([r.parameter for r in rules], float)
    labels = np.zeros(reference.rows, np.uint32) if reference.labels is None else reference.labels
    counts = np.zeros((queries.rows, reference.classes), np.int64)
    shared = kinds, parameters, reference.tolerate, _cells(queries, attributes), _cells(reference, attributes), labels
    map_spans(lambda start, stop: _count(*shared, start, stop, counts), queries.rows, 5 * queries.rows * reference.rows)
    return counts
