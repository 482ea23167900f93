"""What runs where the cells are. The arguments and results of these methods are all that ever travels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.sites import scoring, strips
from reducta.backends.sites.classes import Classes, with_columns
from reducta.backends.sites.strips import Integers, Strip
from reducta.blocks import BlockOptions, Blocks, Log, cut_blocks
from reducta.encoding import Column, Encoded, encode
from reducta.encoding.options import TableOptions
from reducta.granules import Granules, Partition, granules_of
from reducta.granules.layout import Indices
from reducta.granules.neighbourhoods.candidates import Candidates
from reducta.granules.neighbourhoods.shapes import Keys, Shapes
from reducta.io import ReadOptions, as_source, read_source, with_codes
from reducta.measures import Measure


class Roster(NamedTuple):
    """A site's rows, in its own order."""

    keys: pl.DataFrame
    decisions: pl.Series | None
    notices: tuple[str, ...]
    log_rows: int
    doubt: str | None
    """Why the decision should not be used unless it is listed as nominal."""


class SiteColumn(Column):
    """What others learn of a column: neither its values nor its cuts."""

    __slots__ = ()

    def describe(self) -> str:
        return self.note if self.is_attribute else super().describe()

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "cuts"}


class Summary(NamedTuple):
    columns: tuple[SiteColumn, ...]
    transitive: tuple[bool, ...]
    """For each attribute, whether it alone is an equivalence."""


class Sifted(NamedTuple):
    strip: Strip | None
    ticket: int | None
    """With which to `resume`, if the answer is too long for one strip."""


class Site:
    """Call `open`, `roster` and `encode` in turn; then ask about attributes, which count from 0 at each site."""

    def __init__(self) -> None:
        self._blocks: Blocks | None = None
        self._sifting: dict[int, tuple[Strip | None, Iterator[Strip]]] = {}
        self._tickets = count()

    def __reduce__(self) -> NoReturn:
        raise TypeError("A site stays where it is: Dask must not copy it to another worker.")

    def open(self, data: Any, reading: ReadOptions, is_log: bool) -> list[str]:
        """The names of the columns."""
        if is_log:
            self._log = Log.of(data, reading)
            return self._log.names
        self._source = read_source(data, reading) if isinstance(data, str) else as_source(data)
        return self._source.names

    def roster(self, key: Sequence[str], decision: str | None, cutting: BlockOptions | None) -> Roster:
        if cutting is None:
            self._source = with_codes(self._source, (), [decision] if decision else ())
            keys, notices, rows = self._source.frame[list(key)], self._source.notices, len(self._source)
        else:
            blocks = self._blocks = cut_blocks(self._log, decision, cutting)
            when = blocks.index[["start", "end"] if cutting.every is None else ["window"]]
            keys = pl.DataFrame([*blocks.groups, *(cells.alias(f"block_{cells.name}") for cells in when)])
            self._source, notices, rows = blocks.source, blocks.notices, blocks.log_rows
        self._shared = [name for name in self._source.names if name in (*key, decision)]
        return Roster(
            keys,
            None if decision is None else self._source.frame[decision],
            notices,
            rows,
            self._source.doubts.get(decision or ""),
        )

    def encode(self, places: Integers, labels: Indices | None, classes: int, options: dict[str, Any]) -> Summary:
        """`places[i]` is row i's place in the order that all sites share, or -1. The label `classes` means none."""
        nominal = self._source.names if options.get("nominal") == "all" else options.get("nominal", ())
        source, self._places = with_codes(self._source, nominal), places
        frame = source.frame[[name for name in source.names if name not in self._shared]]
        if (places < 0).any():
            frame, places = frame.filter(places >= 0), places[places >= 0]
        decision = None
        if labels is not None:  # as text, so that many classes are not taken for a measurement
            decision = "_" * (1 + max(map(len, frame.columns)))
            names = pl.Series(decision, [*(f"{label:010}" for label in range(classes)), None])
            frame = frame.with_columns(names.gather(labels[places]))
        options = self._blocks.table_options(options) if self._blocks else dict(options)
        options.pop("decision", None)
        settings = TableOptions.of(**options, task="classes")
        doubts = {name: doubt for name, doubt in source.doubts.items() if name in frame}
        columns, encoded, read = encode(replace(source, cells=frame, doubts=doubts), decision, settings)
        encoded = _in_order(encoded, rows_in_order(places[read.known] if read else places))
        self._encoded = {False: encoded.relabel(None), True: encoded}
        self._last: dict[bool, tuple[Classes, Granules]] = {}
        return Summary(
            tuple(
                SiteColumn(c.name, c.kind, gaps=c.gaps, note=c.describe() if c.is_attribute else c.note, ends=c.ends)
                for c in columns
                if c.kind != "decision"
            ),
            tuple(
                at not in encoded.measured and not (encoded.tolerate and encoded.has_missing[at])
                for at in range(encoded.width)
            ),
        )

    @cached_property
    def _roots(self) -> dict[bool, Partition]:
        return {decided: Partition.of(encoded) for decided, encoded in self._encoded.items()}

    def split(self, decided: bool, classes: Classes, attributes: Sequence[int]) -> Classes:
        """Refine an equivalence by attributes that are equivalences."""
        return Classes.of(classes.partition(self._roots[decided]).refine(attributes))

    def score_classes(
        self, decided: bool, classes: Classes, candidates: Sequence[int], measure: Measure, full: Classes | None
    ) -> Integers:
        """The totals of candidates that are equivalences. A measure of changed rows also needs the `full` classes."""
        if full is None:
            return classes.partition(self._roots[decided]).totals(candidates, measure)
        encoded = self._encoded[decided]
        return Partition.of(with_columns(encoded, classes, full)).refine([encoded.width]).totals(candidates, measure)

    def _within(self, decided: bool, classes: Classes, attributes: Sequence[int]) -> Granules:
        """The last granules are kept for what they have learnt: among intervals alone, the classes never change."""
        encoded, last = self._encoded[decided], self._last.get(decided)
        if last is None or not all(map(np.array_equal, last[0], classes)):
            last = self._last[decided] = classes, granules_of(with_columns(encoded, classes)).refine([encoded.width])
        return last[1].refine(attributes)

    def total_within(self, decided: bool, classes: Classes, attributes: Sequence[int], measure: Measure) -> int:
        """The total of a similarity that is an equivalence refined by this site alone."""
        return self._within(decided, classes, attributes).total(measure)

    def score_within(
        self, decided: bool, classes: Classes, attributes: Sequence[int], candidates: Sequence[int], measure: Measure
    ) -> Integers:
        return self._within(decided, classes, attributes).totals(candidates, measure)

    @cached_property
    def _shapes(self) -> Shapes:
        return Shapes(self._encoded[True])

    @cached_property
    def _boxes(self) -> Keys:
        return Candidates(self._shapes).boxes

    def sift(self, decided: bool, strip: Strip, attributes: Sequence[int], most_listed: int) -> Sifted:
        """Refine a similarity by any attributes."""
        encoded = self._encoded[decided]
        marks = np.arange(encoded.rows, dtype=np.uint32) if encoded.labels is None else encoded.labels
        found = strips.coalesced(strips.refined(strip, self._shapes, attributes, marks, most_listed), most_listed)
        ticket = next(self._tickets)
        self._sifting[ticket] = next(found, None), found
        return self.resume(ticket)

    def resume(self, ticket: int) -> Sifted:
        strip, rest = self._sifting.pop(ticket)
        if following := next(rest, None):
            self._sifting[ticket] = following, rest
        return Sifted(strip, ticket if following else None)

    def score_strip(self, decided: bool, strip: Strip, candidates: Sequence[int], measure: Measure) -> Integers:
        return scoring.totals(strip, self._shapes, self._boxes, self._encoded[decided], candidates, measure)

    def release(self, names: Sequence[str]) -> pl.DataFrame:
        """The cells of these columns, in the shared order. Only a user who wants the reduced table asks for them."""
        return self._source.original(names)[rows_in_order(self._places)]


def rows_in_order(places: Integers) -> NDArray[np.intp]:
    """The rows that have a place, in the order of their places."""
    row_at = np.full(places.max() + 2, -1)
    row_at[places] = np.arange(len(places))
    return row_at[:-1][row_at[:-1] >= 0]


def _in_order(encoded: Encoded, order: NDArray[np.intp]) -> Encoded:
    if (np.diff(order) > 0).all():
        return encoded
    return replace(
        encoded,
        narrow=encoded.narrow.take(order, axis=1),
        labels=None if encoded.labels is None else encoded.labels[order],
        wide={at: codes[order] for at, codes in encoded.wide.items()},
        measured={at: one._replace(low=one.low[order], high=one.high[order]) for at, one in encoded.measured.items()},
    )
