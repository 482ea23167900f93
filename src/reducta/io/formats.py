"""Read one file, telling its format by its content: extensions such as .dat, .txt and .xls say little."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from reducta.errors import ReductaError
from reducta.io.cells import typed
from reducta.io.columnar import Columnar
from reducta.io.conventions import Conventions
from reducta.io.declarations import declaring_format, read_declared
from reducta.io.decoding import decoding, is_utf8
from reducta.io.delimited import Piece, find_dialect
from reducta.io.findings import told
from reducta.io.forks import require_polars_threads
from reducta.io.limits import check_memory
from reducta.io.options import ReadOptions
from reducta.io.partitions import with_partitions
from reducta.io.records import first_lines, text_lines
from reducta.io.source import Source
from reducta.io.stored import Stored, open_content, size_of
from reducta.notices import Notice

_FORMATS = {b"PAR1": "parquet", b"ARROW1": "arrow", b"PK\3\4": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_FORMATS |= {b"MATLAB 5.0 MAT": "matlab", b"MATLAB 7.3 MAT": "matlab"}
# Its header gives the type, the shape and whether the matrix is complex, in either byte order.
_MATLAB_4 = re.compile(rb"[\0-\x34]\0{3}.{8}[\0\1]\0{3}|\0\0[\3\4].{9}\0{3}[\0\1]", re.DOTALL)
_UNREAD = {b"\x89HDF": "HDF5", b"\x93NUMPY": "NumPy", b"%PDF": "PDF", b"SQLite format": "SQLite"}
_UNREAD |= {b"\x28\xb5\x2f\xfd": "Zstandard", b"$FL2": "SPSS", b"RDX": "R data", b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR"}


def format_of(file: str, start: bytes) -> str:
    """From a file's first bytes."""
    for magic, name in _UNREAD.items():
        if start.startswith(magic) and b"," not in start[:6]:
            raise ReductaError(
                f"{file} is in the {name} format, which Reducta does not read. Save it as CSV or Parquet."
            )
    if _MATLAB_4.match(start) and any(start):
        return "matlab"
    is_text = start.startswith(b"PAR1") and start[4:5] in b",; _0123456789"
    return "text" if is_text else next((name for magic, name in _FORMATS.items() if start.startswith(magic)), "text")


def read_file(stored: Stored, options: ReadOptions) -> Source:
    require_polars_threads()
    file, content = stored.name, stored.content()
    with open_content(content) as stream:
        format = format_of(file, stream.read(16))
    if format in ("parquet", "arrow"):
        return Columnar(stored if isinstance(content, Path) else replace(stored, held=content), format, options).read()
    if format == "text":
        stamp = _stamp(content)
        source = _read_text(file, content, options)
        source = replace(source, read_original=partial(_original_if_unchanged, source, content, stamp))
    elif format == "workbook":
        from reducta.io.workbooks import read_workbook

        source = read_workbook(file, content, options)
    else:
        from reducta.io.matlab import read_matlab

        frame, notice = read_matlab(file, content, options.sheet)
        source = typed(Source(frame, notices=(notice,), conventions=Conventions(options, file)))
    return with_partitions(replace(source, paths=stored.paths), stored.partitions)


def _stamp(content: Path | bytes) -> tuple[int, int] | None:
    status = content.stat() if isinstance(content, Path) and content.exists() else None
    return status and (status.st_size, status.st_mtime_ns)


def _original_if_unchanged(source: Source, content: Path | bytes, stamp: object, names: Sequence[str]) -> pl.DataFrame:
    """Text is parsed again for its original cells, since keeping them would triple the memory."""
    if _stamp(content) != stamp:
        raise ReductaError(f"{source.conventions.file} has changed or gone since it was read. Read it again.")
    return source.original(names)


def encoding_notice(file: str, encoding: str, options: ReadOptions) -> tuple[Notice, ...]:
    hint = "" if options.encoding else " If that is wrong, give --encoding."
    said = f"Read {file} as {encoding.replace('GB18030', 'GB18030 (GBK)')}.{hint}"
    return () if is_utf8(encoding) else (told("encoding", said, encoding),)


def _read_text(file: str, raw: Path | bytes, options: ReadOptions) -> Source:
    check_memory(file, size_of(raw))
    with decoding(file, partial(open_content, raw), options.encoding) as encoding:
        content = raw
        if not is_utf8(encoding):
            with io.TextIOWrapper(open_content(raw), encoding, newline="") as text:
                content = text.read().encode()
        head = first_lines(text_lines(file, open_content(content)), options.skip or 0)
        if declare := declaring_format(file, head):
            source = read_declared(file, content, declare, options)
        else:
            source = Piece(content, find_dialect(file, head, options)).read()
    return replace(source, notices=encoding_notice(file, encoding, options) + source.notices)
