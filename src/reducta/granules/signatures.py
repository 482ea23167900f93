"""What a granule must keep when it is merged with others, as one number.

A coarser partition loses nothing exactly when each of its granules holds one signature. That turns every goal with
ε = 0 on an equivalence into a question about a consistent table, decided in integers.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.measures import Signature


class Cells(NamedTuple):
    """Some granules' rows by decision. See `granule_signatures`."""

    starts: NDArray[Any]
    labels: NDArray[Any]
    counts: NDArray[Any]


def joint_signatures(tables: Sequence[Cells], classes: int, signature: Signature) -> list[NDArray[np.int64]]:
    """The signatures of each table's granules, numbered alike."""
    starts, labels, counts = zip(*tables, strict=True)
    joint = np.concatenate([[0], *map(np.diff, starts)]).cumsum()
    numbers = granule_signatures(joint, np.concatenate(labels), np.concatenate(counts), classes, signature)
    return np.split(numbers, np.cumsum([len(own) - 1 for own in starts[:-1]]))


def granule_signatures(
    starts: NDArray[Any], labels: NDArray[Any], counts: NDArray[Any], classes: int, signature: Signature
) -> NDArray[np.int64]:
    """Number the granules so that two get the same number exactly when their signatures are equal.

    Granule b has the cells `starts[b]` to `starts[b + 1]`, each with a label and a count, in ascending order of label.
    A signature that is one decision and nothing else gets that decision's label; others are numbered from `classes`.
    """
    starts, labels, counts = (array.astype(np.int64) for array in (starts, labels, counts))
    heads, lengths = starts[:-1], np.diff(starts)
    if len(heads) == 0:
        return heads
    if signature == "lower":
        return np.where(lengths == 1, labels[heads], classes)
    if signature == "granule":
        return np.where(lengths == 1, labels[heads], classes + np.arange(len(heads)))
    tokens = labels
    if signature == "distribution":
        tokens = labels + classes * (counts // np.repeat(np.gcd.reduceat(counts, heads), lengths) - 1)
    elif signature == "max_distribution":
        most = counts == np.repeat(np.maximum.reduceat(counts, heads), lengths)
        tokens, lengths = labels[most], np.add.reduceat(most, heads, dtype=np.int64)
        heads = lengths.cumsum() - lengths
    return _number_sequences(tokens, heads, lengths, classes)


def _number_sequences(
    tokens: NDArray[np.int64], heads: NDArray[np.int64], lengths: NDArray[np.int64], classes: int
) -> NDArray[np.int64]:
    """Give equal runs of tokens equal numbers, by renumbering the longer ones one token at a time."""
    numbers = tokens[heads]
    longer = np.flatnonzero(lengths > 1)
    unused, read = classes, 1
    while len(longer):
        prefix = np.unique(numbers[longer], return_inverse=True)[1]
        following = np.unique(tokens[heads[longer] + read], return_inverse=True)[1]
        distinct, renumbered = np.unique(prefix * len(longer) + following, return_inverse=True)
        numbers[longer] = unused + renumbered
        unused, read = unused + len(distinct), read + 1
        longer = longer[lengths[longer] > read]
    return numbers
