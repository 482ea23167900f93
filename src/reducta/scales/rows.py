"""The rows of a multi-scale table as codes, and whichever structure answers for them at the moment."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reducta.encoding.encoded import Codes
from reducta.granules.layout import Indices
from reducta.measures import Signature
from reducta.scales.index import Index
from reducta.scales.kinds import KINDS
from reducta.scales.loading import Loaded
from reducta.scales.snapshot import Snapshot

UNDECIDED, REMOVED = -1, -2


class CodedRows:
    """Takes only changes that have been checked. Levels count from 0.

    A table that never changes is answered by partitions. The first answer after a change builds the index. A change
    sets the index aside while it works, so one that is interrupted leaves none rather than a wrong one.
    """

    def __init__(self, loaded: Loaded) -> None:
        self._hierarchies, self._decision = loaded.hierarchies, loaded.decision
        self.labels, self.size = loaded.labels, len(loaded.labels)
        self._as_read: list[list[Codes]] | None = loaded.codes
        self._snapshot: Snapshot | None = None
        self._index: Index | None = None

    @cached_property
    def _codes(self) -> Indices:
        """The finest codes by attribute and row, with room for any value. Made by the first change."""
        assert self._as_read is not None
        codes = np.array([levels[0] for levels in self._as_read], np.uint32)
        self._as_read = None
        return codes

    def finest(self, attribute: int) -> Codes:
        return self._as_read[attribute][0] if self._as_read else self._codes[attribute, : self.size]

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            codes = self._as_read or [[self.finest(attribute)] for attribute in range(len(self._hierarchies))]
            self._snapshot = Snapshot(self._hierarchies, codes, self.labels[: self.size], len(self._decision.values))
        return self._snapshot

    def index(self) -> Index:
        if self._index is None:
            self._index = Index(self._hierarchies, self._codes, self.labels[: self.size])
        return self._index

    def consistent_levels(self, kind: Signature) -> int:
        if self._as_read:
            return self.snapshot().consistent_levels(kind)
        return self.index().consistent_levels(KINDS.index(kind))

    def _begin_change(self) -> tuple[Indices, Index | None]:
        index, self._index, self._snapshot = self._index, None, None
        return self._codes, index

    def _count(self, index: Index | None, start: int, stop: int, sign: int) -> Index | None:
        return index if index and index.count(self._codes, self.labels, start, stop, sign) else None

    def set_code(self, row: int, attribute: int, code: int) -> None:
        codes, index = self._begin_change()
        if index:
            index.learn_values(attribute)
        index = self._count(index, row, row + 1, -1)
        codes[attribute, row] = code
        self._index = self._count(index, row, row + 1, 1)

    def set_label(self, row: int, label: int) -> None:
        index = self._count(self._begin_change()[1], row, row + 1, -1)
        self.labels[row] = label
        self._index = self._count(index, row, row + 1, 1)

    def regroup(self, attribute: int, level: int, code: int, parent: int) -> None:
        index = self._begin_change()[1]
        if index:
            index.learn_values(attribute)
        self._hierarchies[attribute].levels[level].parents[code] = parent
        self._index = index if index and index.regroup(attribute, level, code, parent) else None

    def append(self, added: NDArray[np.uint32], labels: list[int]) -> range:
        codes, index = self._begin_change()
        start, stop = self.size, self.size + len(labels)
        if stop > len(self.labels):
            more = stop + stop // 2 - len(self.labels)
            self._codes, self.labels = np.pad(codes, ((0, 0), (0, more))), np.pad(self.labels, (0, more))
        self._codes[:, start:stop], self.labels[start:stop], self.size = added, labels, stop
        if index:
            for attribute in range(len(added)):
                index.learn_values(attribute)
        self._index = self._count(index, start, stop, 1)
        return range(start, stop)
