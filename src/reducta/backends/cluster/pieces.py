"""A worker's side of reading: one file is read once, and kept compact until the whole table's codes are known."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.cluster.files import Part, changed
from reducta.backends.cluster.shard import Shard, with_narrow
from reducta.encoding import Column, Encoded, encode
from reducta.encoding.decision import decision_position, needs_classes, task_of, with_roles
from reducta.encoding.encoded import Codes
from reducta.encoding.nominal import number_values
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError
from reducta.io import ReadOptions, Source, Survey, conform, survey

_GLANCE = 256  # rows that show whether a column has few values
_MANY_CLASSES = 1 << 16

CodeMap = NDArray[np.uint32]
"""The whole table's code for each of a piece's own."""
Home = str | tuple[int, int]
"""Where an attribute's codes are: in this column of a piece, or at this attribute of this batch of whole columns."""


class Digest(NamedTuple):
    """All that the client learns of a file."""

    survey: Survey
    """Of the file by its own types."""
    heading: Source
    """Its columns as they were used, with the notices and doubts about them, and no rows."""
    rows: int
    """Those with a decision."""
    undecided: NDArray[np.intp]
    decision: Column | None
    coded: dict[str, Column]
    """The columns of few values, as this file alone would number them."""
    checksum: int


class Piece:
    """A file's rows that have a decision: columns of few values as codes of the piece's own, and the others as read."""

    def __init__(self, digest: Digest, coded: Shard, slots: dict[str, int], raw: pl.DataFrame) -> None:
        self.digest, self.coded, self._slots, self._raw = digest, coded, slots, raw

    def __sizeof__(self) -> int:
        return self.coded.__sizeof__() + int(self._raw.estimated_size())

    def codes(self, name: str) -> Codes:
        return self.coded.encoded.codes(self._slots[name])

    def slot(self, name: str) -> int:
        return int(self.coded.encoded.slots[self._slots[name]])

    def cells(self, name: str) -> pl.Series:
        if name not in self.digest.coded:
            return self._raw[name]
        return (
            values_of(self.digest.coded[name], self.digest.heading.frame[name].dtype)
            .extend_constant(None, 1)
            .gather(self.codes(name))
        )


def values_of(column: Column, dtype: pl.DataType) -> pl.Series:
    return pl.Series(column.name, column.values, dtype, strict=False)


def read_piece(part: Part, reading: ReadOptions, decision: Any, options: TableOptions, agreed: Survey | None) -> Piece:
    """Without `agreed`, by the file's own types, which are nearly always those of all files."""
    source = part.read(reading)
    source = with_roles(source, decision_name(source.names, decision, strict=False), options)
    surveyed = survey(source)
    source = source if agreed is None else conform(source, agreed)
    frame, labels, decided = source.frame, None, None
    heading = replace(source, cells=frame.clear(), locate=None, read_original=None)
    undecided = np.zeros(0, np.intp)
    if (name := decision_name(frame.columns, decision, strict=agreed is not None)) is not None:
        labels, values, gaps = number_values(name, frame[name])
        decided = Column(name, "decision", values, gaps=gaps)
        # Refused here, before so many values travel.
        if len(values) > _MANY_CLASSES and task_of(decided, len(frame), options) == "number":
            raise needs_classes(name, "a table that workers read")
        if gaps:
            undecided, kept = np.flatnonzero(labels == len(values)), labels < len(values)
            frame, labels = frame.filter(kept), labels[kept]
    rows = len(frame) if labels is None else len(labels)
    cells = [series for series in frame if series.name != name and series.name not in options.ignore]

    few = [series for series in cells if rows and _has_few_values(series, options)]
    none = np.zeros(0, np.int64)
    columns: Sequence[Column] = ()
    encoded = Encoded(np.empty((0, rows), np.uint8), none, none, none.astype(np.bool_), None, 1)
    if few:
        columns, encoded, _ = encode(Source(pl.DataFrame(few)), None, TableOptions(nominal="all"))
    slots = {column.name: at for at, column in enumerate(columns) if at not in encoded.wide}
    raw = pl.DataFrame([series for series in cells if series.name not in slots])
    checksum = int(raw.hash_rows().sum()) if raw.width and pl.Object not in raw.dtypes else 0
    for codes in (*map(encoded.codes, slots.values()), *(() if labels is None else [labels])):
        checksum = zlib.crc32(codes.data, checksum & 0xFFFFFFFF)
    coded = {name: columns[at] for name, at in slots.items()}
    digest = Digest(surveyed, heading, rows, undecided, decided, coded, checksum)
    return Piece(digest, Shard(encoded.relabel(labels), range(rows)), slots, raw)


def decision_name(names: list[str], decision: Any, strict: bool = True) -> str | None:
    try:
        position = None if decision is None else decision_position(names, decision)
    except ReductaError:
        if strict:
            raise
        return None  # the client, which sees all files' columns, says what is wrong
    return None if position is None else names[position]


def _has_few_values(cells: pl.Series, options: TableOptions) -> bool:
    """A guess that only saves work: either way the column ends with the same codes."""
    if cells.dtype in (pl.String, pl.Boolean):
        return cells.head(_GLANCE).n_unique() < _GLANCE * 3 // 4
    most = _GLANCE * 3 // 4 if options.is_nominal(cells.name) else 16
    return (cells.dtype.is_integer() or cells.dtype.is_float()) and cells.head(_GLANCE).n_unique() < most


def digest_of(piece: Piece) -> Digest:
    return piece.digest


class Recoding(NamedTuple):
    """How one piece becomes a shard."""

    file: str
    digest: Digest
    first_row: int
    labels: CodeMap | None
    maps: dict[str, CodeMap]
    """Only for the columns whose codes change."""

    def labels_of(self, piece: Piece) -> NDArray[np.uint32] | None:
        """Also the check that a piece, read again after its worker died, is the one that was planned for."""
        if (piece.digest.checksum, piece.digest.coded) != (self.digest.checksum, self.digest.coded):
            raise changed(self.file)
        labels = piece.coded.encoded.labels
        return labels if self.labels is None or labels is None else self.labels.take(labels)


def cells_to_fit(piece: Piece, names: Sequence[str], recoding: Recoding) -> pl.DataFrame:
    labels, decision = recoding.labels_of(piece), piece.digest.decision
    return pl.DataFrame([*map(piece.cells, names), *([pl.Series(decision.name, labels)] if decision else [])])


def finish(piece: Piece, fitted: list[Shard], outline: Encoded, homes: Sequence[Home], recoding: Recoding) -> Shard:
    def codes(attribute: int) -> Codes:
        home = homes[attribute]
        if not isinstance(home, str):
            return fitted[home[0]].encoded.codes(home[1])
        return recoding.maps[home].take(piece.codes(home)) if home in recoding.maps else piece.codes(home)

    rows, own = piece.digest.rows, [home for home in homes if isinstance(home, str)]
    labels, narrow = recoding.labels_of(piece), piece.coded.encoded.narrow
    if len(own) == len(homes) == len(narrow) and not recoding.maps and not outline.wide:
        encoded = replace(outline, narrow=narrow, slots=np.array([piece.slot(name) for name in own], np.int64))
    else:
        encoded = with_narrow(outline, rows, lambda at, out: np.copyto(out, codes(at), "unsafe"))
    elsewhere = {at: home for at, home in enumerate(homes) if not isinstance(home, str)}
    encoded = replace(
        encoded,
        labels=labels,
        wide={at: codes(at).astype(np.uint32, copy=False) for at in outline.wide},
        measured={at: fitted[elsewhere[at][0]].encoded.measured[elsewhere[at][1]] for at in outline.measured},
    )
    return Shard(encoded, range(recoding.first_row, recoding.first_row + rows))
