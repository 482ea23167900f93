"""Read files that need not fit in memory."""

import os
import shutil
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import polars as pl
from polars.io.plugins import register_io_source

from reducta.errors import ReductaError
from reducta.io.codes import with_codes
from reducta.io.columnar import Columnar
from reducta.io.conventions import Conventions
from reducta.io.declarations import declaring_format
from reducta.io.decoding import decoding
from reducta.io.delimited import find_dialect, pieces
from reducta.io.files import named_notices
from reducta.io.findings import once_na_is_missing, without_repeats
from reducta.io.formats import encoding_notice, format_of, read_file
from reducta.io.locations import STANDARD_INPUT, list_files
from reducta.io.options import ReadOptions
from reducta.io.partitions import with_partitions
from reducta.io.records import first_lines, text_lines
from reducta.io.shards import agree, conform, survey
from reducta.io.source import Source, pick
from reducta.io.stored import Stored, is_pipe, open_pipe
from reducta.notices import Notice
from reducta.runtime.progress import report

_HELD_PIECES = 4  # a table no larger than this is kept from the first pass


class Scan(NamedTuple):
    """A table that is read when it is collected, with what a `Source` would say of it."""

    frame: pl.LazyFrame
    notices: tuple[Notice, ...]
    doubts: Mapping[str, Notice]
    conventions: Conventions
    with_codes: Callable[[Collection[str], Collection[str]], "Scan | None"]
    """As the function of that name. None where it changes nothing."""
    pieces: Callable[[], Iterator[Source]]
    """Reads the table again, some rows at a time."""


def scan_source(
    path: str | os.PathLike[str], options: ReadOptions | None = None, *, piece_bytes: int = 1 << 24
) -> Scan:
    """A path or glob as a lazy frame, typed as `read_source` types it: missing values are null or NaN, dates are dates.

    A large file is checked in one pass now, so that bad input is refused here, and read again piece by piece at
    each `collect(engine="streaming")`.
    """
    files = [_Streamed(file, options or ReadOptions(), piece_bytes) for file in list_files(path)]
    return _scan(path, files, (), ())


def _rescan(
    path: object, files: list["_Streamed"], known: Conventions, nominal: Collection[str], labels: Collection[str]
) -> Scan | None:
    is_needed = any(name in known.styles for name in nominal) or any(map(known.is_padded, labels))
    return _scan(path, files, nominal, labels) if is_needed else None


def _scan(path: object, files: list["_Streamed"], nominal: Collection[str], labels: Collection[str]) -> Scan:
    def shards() -> Iterator[Source]:
        return (with_codes(shard, nominal, labels) for shard in chain.from_iterable(files))

    surveys, notices, held, size = [], list[Notice](), list[Source](), 0.0
    for shard in shards():
        surveys.append(survey(shard, with_spellings=False))  # a block keeps only the range of a number
        notices += named_notices(shard) if len(files) > 1 else shard.notices
        size += shard.frame.estimated_size()
        held = [*held, shard] if size < _HELD_PIECES * files[0].piece_bytes else []
        report(f"Checking {shard.conventions.file}: {sum(one.rows for one in surveys):,} rows")
    agreed = agree(surveys)
    if not agreed.rows:
        raise ReductaError(f"{path} has no rows.")
    # A doubt about one piece is over if the others settled its column's type.
    doubts = {name: doubt for one in (agreed, *surveys[::-1]) for name, doubt in one.doubts.items()}
    doubts = {
        name: doubt for name, doubt in doubts.items() if agreed.schema[name] == pl.String or doubt.kind == "codes"
    }
    notices = list(once_na_is_missing(notices)) if agreed.conventions.na_is_missing else notices
    told = without_repeats([*notices, *agreed.doubts.values()])
    rescan = partial(_rescan, path, files, agreed.conventions)

    def conformed() -> Iterator[Source]:
        return (conform(shard, agreed) for shard in held or shards())

    if held:
        whole = pl.concat(shard.frame for shard in conformed()).lazy()
        return Scan(whole, told, doubts, agreed.conventions, rescan, conformed)

    def frames(
        names: list[str] | None, wanted: pl.Expr | None, most: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for shard in conformed():
            frame = shard.frame
            if most is not None:
                frame, most = frame.head(most), most - len(frame)
            frame = frame if wanted is None else frame.filter(wanted)
            yield pick(frame, names) if names else frame
            if most is not None and most <= 0:
                return

    return Scan(register_io_source(frames, schema=agreed.schema), told, doubts, agreed.conventions, rescan, conformed)


class _Streamed:
    """One file, as shards that each fit in memory."""

    def __init__(self, file: str, options: ReadOptions, piece_bytes: int) -> None:
        self._options, self._encoding, self.piece_bytes = options, options.encoding, piece_bytes
        self._stored = self._spooled(file) if is_pipe(file) else Stored.at(file)

    def _spooled(self, file: str) -> Stored:
        copy = Path(mkdtemp(prefix="reducta-"), "input")
        weakref.finalize(self, shutil.rmtree, copy.parent, ignore_errors=True)
        with open_pipe(file) as pipe, copy.open("wb") as stream:
            shutil.copyfileobj(pipe, stream)
        return Stored("standard input" if file == STANDARD_INPUT else file, str(copy))

    def __iter__(self) -> Iterator[Source]:
        with self._stored.open() as stream:
            format = format_of(self._stored.name, stream.read(16))
        if format == "text":
            yield from self._text()
        elif format in ("parquet", "arrow"):
            file = Columnar(self._stored, format, self._options)
            step = 1 + self.piece_bytes // file.width
            for start in range(0, max(1, file.rows), step):
                yield file.read(range(start, min(start + step, file.rows)))
        else:
            yield read_file(self._stored, self._options)

    def _text(self) -> Iterator[Source]:
        stored, options = self._stored, self._options
        with decoding(stored.name, stored.open, self._encoding) as encoding:
            self._encoding = encoding
            with stored.open() as stream:
                head = first_lines(text_lines(stored.name, stream, encoding), options.skip or 0)
            if declaring_format(stored.name, head):
                yield read_file(stored, options)
                return
            dialect = find_dialect(stored.name, head, options)
            with stored.open() as stream:
                for piece, following in pairwise(chain(pieces(stream, encoding, dialect, self.piece_bytes), [None])):
                    assert piece is not None
                    shard = with_partitions(piece.read(is_last=following is None), stored.partitions)
                    yield replace(shard, notices=encoding_notice(stored.name, encoding, options) + shard.notices)
