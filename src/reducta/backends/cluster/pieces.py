"""A worker's side of reading: one file is read once, and kept compact until the whole table's codes are known."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.cluster.files import Part, changed
from reducta.backends.cluster.shard import Shard, with_narrow
from reducta.encoding import Column, Encoded, encode
from reducta.encoding.decision import decision_position, plainly_continuous, read_decision, with_roles
from reducta.encoding.encoded import Codes, Measured
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError
from reducta.io import ReadOptions, Source, Survey, conform, survey

_GLANCE = 256  # rows that show whether a column has few values
_MOST_CLASSES = 1 << 16  # more would weigh on the client, which merges each file's

CodeMap = NDArray[np.uint32]
"""The whole table's code for each of a piece's own."""
Fitted = Mapping[str, Codes | Measured]
"""A piece's rows of some attributes, by their first sources."""


@dataclass(frozen=True)
class Request:
    """How the user asked for the table to be read."""

    reading: ReadOptions
    decision: tuple[Any, ...]
    """Names or positions."""
    weights: str | None
    """A column's name."""
    options: TableOptions

    def decision_names(self, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names[decision_position(names, one) or 0] for one in self.decision))


class Digest(NamedTuple):
    """All that the client learns of a file."""

    file: str
    survey: Survey
    """Of the file by its own types."""
    heading: Source
    """Its columns as they were used, with the notices and doubts about them, and no rows."""
    rows: int
    """Those with a decision."""
    undecided: NDArray[np.intp]
    has_number: bool
    """Whether this file alone shows that the decision is a number."""
    coded: dict[str, Column]
    """The columns of few values, as this file alone would number them."""
    sizes: dict[str, int]
    """The bytes of each of the others."""
    checksum: int


@dataclass(frozen=True, eq=False)
class Piece:
    """A file's rows that have a decision: columns of few values as codes of the piece's own, and the others as read."""

    digest: Digest
    codes: dict[str, Codes]
    raw: dict[str, pl.Series]

    def __sizeof__(self) -> int:
        return sum(codes.nbytes for codes in self.codes.values()) + sum(map(self.digest.sizes.__getitem__, self.raw))

    def checked(self, checksum: int) -> "Piece":
        """A piece that was read again, after its worker died, must be the one that was planned for."""
        if self.digest.checksum != checksum:
            raise changed(self.digest.file)
        return self

    def cells(self, name: str) -> pl.Series:
        if name in self.raw:
            return self.raw[name]
        return decoded(self.digest.coded[name], self.digest.heading.frame[name].dtype, self.codes[name])

    def recoded(self, name: str, code_map: CodeMap | None) -> Codes:
        return self.codes[name] if code_map is None else code_map.take(self.codes[name])

    def split(self, bundle_of: Mapping[str, int], count: int) -> list["Piece"]:
        """Its columns in bundles, which Dask can spill and fetch apart. Those not named go into the first."""

        def own(columns: dict[str, Any], bundle: int) -> dict[str, Any]:
            return {name: cells for name, cells in columns.items() if bundle_of.get(name, 0) == bundle}

        return [Piece(self.digest, own(self.codes, at), own(self.raw, at)) for at in range(count)]


def values_of(column: Column, dtype: pl.DataType) -> pl.Series:
    return pl.Series(column.name, column.values, dtype, strict=False)


def decoded(column: Column, dtype: pl.DataType, codes: Any) -> pl.Series:
    return values_of(column, dtype).extend_constant(None, 1).gather(codes)


def read_piece(part: Part, request: Request, agreed: Survey | None) -> Piece:
    """Without `agreed`, by the file's own types, which are nearly always those of all files."""
    source, options = part.read(request.reading), request.options
    roles: list[Any] = _decision_names(request, source.names)
    for name in roles or [None]:
        source = with_roles(source, name, options)
    surveyed = survey(source)
    source = source if agreed is None else conform(source, agreed)
    frame, decision = source.frame, _decision_names(request, source.names)
    heading = replace(source, cells=frame.clear(), locate=None, read_original=None)
    known = pl.repeat(True, len(frame), eager=True)
    for cells in map(frame.get_column, decision):
        known &= (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_not_null()
    has_number = len(decision) == 1 and known.any() and _is_number(frame[decision[0]], options)
    if has_number:  # which is needed only in a sample, but checked in all rows
        read_decision(replace(source, locate=lambda row: f"{source.place(row)} of {part.file}"), decision[0], options)
    frame = frame if known.all() else frame.filter(known)

    unused = {*options.ignore, request.weights, *decision[:has_number]}
    wanted = [cells for cells in frame if cells.name not in unused and not is_timestamp(cells, decision, options)]
    coded, codes = {}, {}
    if few := [cells for cells in wanted if len(frame) and _has_few_values(cells, decision, options)]:
        columns, encoded, _ = encode(Source(pl.DataFrame(few)), None, TableOptions(nominal="all"))
        for at, column in enumerate(columns):
            if at not in encoded.wide or (column.name in decision and column.levels <= _MOST_CLASSES):
                coded[column.name], codes[column.name] = column, encoded.codes(at)
    raw = {cells.name: cells for cells in wanted if cells.name not in coded}
    hashable = pl.DataFrame([cells for cells in raw.values() if cells.dtype != pl.Object])
    checksum = zlib.crc32(repr((coded, hashable.width and hashable.hash_rows().sum())).encode())
    for own in codes.values():
        checksum = zlib.crc32(own.data, checksum)
    sizes = {name: int(cells.estimated_size()) for name, cells in raw.items()}
    undecided = (~known).arg_true().to_numpy().astype(np.intp)
    return Piece(
        Digest(part.file, surveyed, heading, len(frame), undecided, has_number, coded, sizes, checksum), codes, raw
    )


def _decision_names(request: Request, names: list[str]) -> list[str]:
    try:
        return request.decision_names(names)
    except ReductaError:
        return []  # the client, which sees all files' columns, says what is wrong


def _is_number(cells: pl.Series, options: TableOptions) -> bool:
    if options.decision_bins or not cells.dtype.is_numeric():
        return False
    return options.task == "number" or plainly_continuous(cells.name, cells, options)


def is_timestamp(cells: pl.Series, decision: Sequence[str], options: TableOptions) -> bool:
    """Whether the column is left out for its type alone."""
    is_wanted = cells.name in (*decision, *options.include) or options.is_nominal(cells.name)
    return cells.dtype in (pl.Date, pl.Datetime) and not is_wanted


def _has_few_values(cells: pl.Series, decision: Sequence[str], options: TableOptions) -> bool:
    """A guess that only saves work: either way the column ends with the same codes."""
    if not (cells.dtype in (pl.String, pl.Boolean) or cells.dtype.is_integer() or cells.dtype.is_float()):
        return False
    if cells.name in decision:
        return not options.decision_bins
    is_measured = cells.dtype.is_numeric() and not options.is_nominal(cells.name)
    return cells.head(_GLANCE).n_unique() < (16 if is_measured else _GLANCE * 3 // 4)


def digest_of(piece: Piece) -> Digest:
    return piece.digest


def cells_of(*bundles: Piece, names: Sequence[str], checksum: int) -> pl.DataFrame:
    holders = {name: piece.checked(checksum) for piece in bundles for name in (*piece.codes, *piece.raw)}
    return pl.DataFrame([holders[name].cells(name) for name in names])


def labels_of(piece: Piece, name: str, code_map: CodeMap | None, checksum: int) -> Codes:
    return piece.checked(checksum).recoded(name, code_map)


def finish(
    piece: Piece,
    labels: Codes | None,
    fitted: list[Fitted],
    outline: Encoded,
    names: Sequence[str],
    maps: Mapping[str, CodeMap],
    first_row: int,
    checksum: int,
) -> Shard:
    """The piece's rows as a shard. `names` are the attributes' first sources."""
    found: dict[str, Any] = {name: cells for batch in fitted for name, cells in batch.items()}
    rows = piece.checked(checksum).digest.rows

    def cells(attribute: int) -> Any:
        name = names[attribute]
        return found[name] if name in found else piece.recoded(name, maps.get(name))

    encoded = replace(
        with_narrow(outline, rows, lambda at, out: np.copyto(out, cells(at), "unsafe")),
        labels=None if labels is None else labels.astype(np.uint32),
        wide={at: cells(at).astype(np.uint32) for at in outline.wide},
        measured={at: cells(at) for at in outline.measured},
    )
    return Shard(encoded, range(first_row, first_row + rows))
