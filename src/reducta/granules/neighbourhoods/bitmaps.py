"""A bitmap index of coded attributes: for each code, a line of bits that marks the rows which match it.

A row's neighbourhood is the AND of one line for each attribute, 512 rows to a *vector*. Rows are sorted by label, so
that each *stripe* of vectors has one, and then by their codes, so that most vectors can be skipped.
"""

from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reducta.encoding import Encoded
from reducta.granules.neighbourhoods.costs import Floats
from reducta.granules.neighbourhoods.search import Counts
from reducta.granules.neighbourhoods.shapes import Rows
from reducta.runtime.jit import kernel
from reducta.runtime.lanes import NONE, aligned, bit, load8, load64
from reducta.runtime.threads import map_spans, parallel_map

WORDS = 8
VECTOR = 64 * WORDS
STRIPE = 64
"""In vectors. The lines of a stripe stay in the cache while a batch of rows visits it."""
LANES = 64
MISSING = np.uint8(255)

_MOST_CODES = 64  # each costs a bit for each row
_MOST_CLASSES = 32  # each fills whole vectors
_SORTED_ATTRIBUTES = 8
_SAMPLED_ROWS = 512
_FEWEST_FOR_LINES = 18
"""Neighbours of a row that lacks no value. Others have far more."""
_MOST_INDEXES, _FEWEST_FOR_SEVERAL = 5, 10_000

Bytes = NDArray[np.uint8]
Bits = NDArray[np.uint64]


class Cells(NamedTuple):
    """The codes of candidates, row by row."""

    table: Bytes
    """[row, lane], with `MISSING` for a tolerated missing value. Some lanes may be of other attributes."""
    candidates: Counts
    lanes: Counts

    def holds(self, other: "Cells") -> bool:
        return self.table is other.table and bool(np.isin(other.lanes, self.lanes).all())


class Index(NamedTuple):
    """Its *slots* are the chosen attributes, then any candidates that have lines. A *position* is a place in `rows`."""

    rows: Rows
    asked: Counts
    """The positions of the rows to count for."""
    codes: Bytes
    """[chosen attribute, position], coded like `Cells`."""
    cells: Bytes
    lanes: Counts
    """See `Cells`."""
    first_lines: Counts
    """The line of each slot's first code."""
    bits: Bits
    """[line, word]. Line 0 marks the positions that hold a row."""
    occupied: Bits
    """[stripe, line]: the mask of the vectors in which a line of a chosen attribute has any bit."""
    stripes: Counts
    """The first vector of each, and then the number of vectors."""
    stripe_labels: Counts


class Indexer:
    """Makes indexes of one table."""

    def __init__(self, encoded: Encoded) -> None:
        self.encoded = encoded
        self.takes = (encoded.sizes <= _MOST_CODES) & (encoded.classes <= _MOST_CLASSES)
        """Which attributes an index can hold."""
        self.takes[list(encoded.measured)] = False

    def takes_all(self, attributes: frozenset[int]) -> bool:
        return bool(self.takes[list(attributes)].all() if attributes else self.takes.any())

    @cached_property
    def _match_rates(self) -> Floats:
        """About what share of rows match a known value of each attribute. Only speed depends on it."""
        encoded = self.encoded
        sample = encoded.narrow[:, :: 1 + encoded.rows // _SAMPLED_ROWS][encoded.slots]
        others, missing = np.roll(sample, sample.shape[1] // 3, axis=1), self.encoded.missing_codes[:, None]
        parted = (sample != others) & (sample != missing) & (others != missing)
        return 1 - parted.sum(axis=1) / np.maximum((sample != missing).sum(axis=1), 1)

    def indexes(self, chosen: frozenset[int], rows: Rows, asked: Rows, cells: Cells | None = None) -> list[Index]:
        """Indexes of `rows` that share out those of them that are `asked`.

        A row skips no vector by an attribute that it lacks. So each index is sorted by other attributes, and a row goes
        to the one in which it skips most.
        """
        strongest = np.fromiter(chosen, np.intp)
        if len(rows) > VECTOR:
            strongest = strongest[self._match_rates[strongest].argsort()]
        cells = cells or Cells(np.empty((self.encoded.rows, 0), np.uint8), strongest[:0], strongest[:0])
        # Where nearly all neighbours will be listed, lines for the candidates would not repay their making.
        is_dense = len(rows) > VECTOR and len(rows) * self._match_rates[strongest].prod() > _FEWEST_FOR_LINES
        lined = cells.candidates if is_dense else strongest[:0]
        leads = self._leading_attributes(strongest, len(lined), len(rows), asked)
        if len(leads) == 1:
            return [self._index(strongest, lined, rows, asked, cells)] if len(asked) else []
        unskipped = parallel_map(lambda lead: self._unskipped(lead, asked), leads.tolist())
        best = np.argmin(unskipped, axis=0)

        def index(at: int) -> Index:
            return self._index(np.roll(strongest, -at * leads.shape[1]), lined, rows, asked[best == at], cells)

        return parallel_map(index, range(len(leads)))

    def _leading_attributes(self, strongest: Counts, candidates: int, rows: int, asked: Rows) -> Counts:
        """For each index that repays its making, the few attributes by which its vectors differ."""
        if len(asked) < _FEWEST_FOR_SEVERAL:
            return strongest[None, :0]
        vectors = rows / VECTOR
        depth = 1 + int(
            np.log(self.encoded.sizes[strongest]).cumsum().searchsorted(np.log(vectors / 2 / self.encoded.classes))
        )
        leads = strongest[: depth * min(len(strongest) // depth, _MOST_INDEXES)].reshape(-1, depth)
        if len(leads) < 2:
            return strongest[None, :0]
        sample = asked[:: len(asked) // _SAMPLED_ROWS]
        unskipped = np.minimum.accumulate([self._unskipped(lead, sample) for lead in leads.tolist()]).mean(axis=1)
        nanoseconds = unskipped * len(asked) * vectors * (15 + candidates / 4)
        nanoseconds += np.arange(len(leads)) * rows * (20 + len(strongest) + candidates)
        return leads[: 1 + nanoseconds.argmin()]

    def _unskipped(self, lead: list[int], rows: Rows) -> Floats:
        """About what share of the vectors each row must read, in an index with these leading attributes."""
        shares = np.ones(len(rows))
        for attribute in lead:
            rates = np.where(np.arange(256) == self.encoded.missing_codes[attribute], 1, self._match_rates[attribute])
            shares *= rates.take(self.encoded.codes(attribute).take(rows))
        return shares

    def _index(self, chosen: Counts, lined: Counts, rows: Rows, asked: Rows, cells: Cells) -> Index:
        encoded, slots = self.encoded, np.concatenate((chosen, lined))
        is_asked = None
        if asked is not rows:
            is_asked = np.zeros(encoded.rows, np.bool_)
            is_asked[asked] = True
        rows, sizes = self._sorted(chosen[:_SORTED_ATTRIBUTES].tolist(), rows)
        padded, places, stripes, stripe_labels = _pad(rows, sizes)
        first_lines = np.concatenate(([1], encoded.sizes[slots])).cumsum()
        index = Index(
            padded,
            places if is_asked is None else places[is_asked.take(rows)],
            np.empty((len(chosen), len(padded)), np.uint8),
            cells.table,
            cells.lanes,
            first_lines,
            aligned((first_lines[-1], len(padded) // 64), np.uint64),
            np.zeros((len(stripe_labels), first_lines[len(chosen)]), np.uint64),
            np.array(stripes, np.int64),
            np.array(stripe_labels, np.int64),
        )
        present = np.zeros(len(padded), np.bool_)
        present[places] = True
        index.bits[0] = np.packbits(present, bitorder="little").view("<u8")
        index.occupied[:, 0] = [(1 << stop - start) - 1 for start, stop in pairwise(stripes)]
        fill = partial(_fill_lines, encoded.narrow, encoded.slots[slots], self.encoded.missing_codes[slots], index)
        map_spans(lambda *span: fill(np.empty(len(padded), np.uint8), *span), len(slots), len(slots) * len(padded))
        return index

    def _sorted(self, attributes: list[int], rows: Rows) -> tuple[Rows, Counts]:
        """The rows by label and then by these attributes, and how many have each label."""
        encoded, room = self.encoded, (1 << 31) // _MOST_CLASSES
        keys = np.zeros(len(rows), np.uint32) if encoded.labels is None else encoded.labels.take(rows)
        sizes = np.bincount(keys)
        for attribute in attributes if sizes.max() > VECTOR else ():
            if room := room // int(encoded.sizes[attribute]):
                keys = keys * np.uint32(encoded.sizes[attribute]) + encoded.codes(attribute).take(rows)
        return np.sort(keys.astype(np.int64) << 32 | rows).astype(np.uint32), sizes


def _pad(rows: Rows, sizes: Counts) -> tuple[Rows, Counts, list[int], list[int]]:
    """Give each label whole vectors. Returns the padded rows, where the real ones are, and the stripes with labels."""
    places, stripes, labels, vectors = [], list[int](), list[int](), 0
    for label, size in enumerate(sizes.tolist()):
        places.append(np.arange(vectors * VECTOR, vectors * VECTOR + size))
        start, vectors = vectors, vectors - (-size // VECTOR)
        stripes += range(start, vectors, STRIPE)
        labels += [label] * (len(stripes) - len(labels))
    padded, real = np.zeros(vectors * VECTOR, np.uint32), np.concatenate(places)
    padded[real] = rows
    return padded, real, [*stripes, vectors], labels


@kernel
def _fill_lines(
    narrow: Bytes, sources: Counts, missing: Counts, index: Index, spare: Bytes, start: int, stop: int
) -> None:
    rows, _, codes, _, _, first_lines, bits, occupied, stripes, _ = index
    for slot in range(start, stop):
        column, missing_code = narrow[sources[slot]], missing[slot]
        sorted_column = codes[slot] if slot < len(codes) else spare
        for position in range(len(rows)):
            sorted_column[position] = column[rows[position]]
        for position in range(len(rows)):
            sorted_column[position] = MISSING if sorted_column[position] == missing_code else sorted_column[position]
        for line in range(first_lines[slot], first_lines[slot + 1] - (missing_code >= 0)):
            for word in range(bits.shape[1]):
                lanes = load64(sorted_column, (64 * word,))
                bits[line, word] = (lanes == line - first_lines[slot]) | (lanes == MISSING)
            for stripe in range(len(occupied) if slot < len(codes) else 0):
                for vector in range(stripes[stripe], stripes[stripe + 1]):
                    if (load8(bits, (line, vector * WORDS)) != 0) != NONE:
                        occupied[stripe, line] |= bit(vector - stripes[stripe])
