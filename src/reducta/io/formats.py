"""Read one file, telling its format by its content: extensions such as .dat, .txt and .xls say little."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from reducta.errors import ReductaError
from reducta.io.cells import typed
from reducta.io.conventions import Conventions
from reducta.io.declarations import declaring_format, read_declared
from reducta.io.decoding import detect_encoding, is_utf8, undecodable
from reducta.io.delimited import Piece, find_dialect
from reducta.io.findings import told
from reducta.io.forks import require_polars_threads
from reducta.io.limits import BYTES_PER_CELL, check_memory, check_shape
from reducta.io.locations import Stored, open_content, size_of
from reducta.io.options import ReadOptions
from reducta.io.records import first_lines, text_lines
from reducta.io.source import Source, pick
from reducta.io.stored_index import with_index_first
from reducta.notices import Notice

_FORMATS = {b"PAR1": "parquet", b"ARROW1": "arrow", b"PK\3\4": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_FORMATS |= {b"MATLAB 5.0 MAT": "matlab", b"MATLAB 7.3 MAT": "matlab"}
_UNREAD = {b"\x89HDF": "HDF5", b"\x93NUMPY": "NumPy", b"%PDF": "PDF", b"SQLite format": "SQLite"}
_UNREAD |= {b"\x28\xb5\x2f\xfd": "Zstandard", b"$FL2": "SPSS", b"RDX": "R data", b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR"}


def format_of(file: str, start: bytes) -> str:
    """From a file's first bytes."""
    for magic, name in _UNREAD.items():
        if start.startswith(magic) and b"," not in start[:6]:
            raise ReductaError(
                f"{file} is in the {name} format, which Reducta does not read. Save it as CSV or Parquet."
            )
    is_text = start.startswith(b"PAR1") and start[4:5] in b",; _0123456789"
    return "text" if is_text else next((name for magic, name in _FORMATS.items() if start.startswith(magic)), "text")


def read_file(stored: Stored, options: ReadOptions) -> Source:
    require_polars_threads()
    file, content = stored.name, stored.content()
    with open_content(content) as stream:
        format = format_of(file, stream.read(16))
    if format == "text":
        stamp = _stamp(content)
        source = _read_text(file, content, options)
        source = replace(source, read_original=partial(_original_if_unchanged, source, content, stamp))
    elif format == "workbook":
        from reducta.io.workbooks import read_workbook

        source = read_workbook(file, content, options)
    elif format == "matlab":
        from reducta.io.matlab import read_matlab

        frame, notice = read_matlab(file, content, options.sheet)
        source = typed(Source(frame, notices=(notice,), conventions=Conventions(options, file)))
    else:
        with explaining_polars(file):
            scan = scan_columnar(content, format)
            rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
            check_shape(file, rows, width)
            check_memory(file, rows * width * BYTES_PER_CELL / 4)  # its columns may be as narrow as a byte
            source = columnar_source(scan.collect(), Conventions(options, file))
    return replace(source, paths=(stored.path,))


def _stamp(content: Path | bytes) -> tuple[int, int] | None:
    status = content.stat() if isinstance(content, Path) and content.exists() else None
    return status and (status.st_size, status.st_mtime_ns)


def _original_if_unchanged(source: Source, content: Path | bytes, stamp: object, names: Sequence[str]) -> pl.DataFrame:
    """Text is parsed again for its original cells, since keeping them would triple the memory."""
    if _stamp(content) != stamp:
        raise ReductaError(f"{source.conventions.file} has changed or gone since it was read. Read it again.")
    return source.original(names)


def scan_columnar(content: Path | bytes, format: str) -> pl.LazyFrame:
    if format != "parquet":
        return with_index_first(pl.scan_ipc(content if isinstance(content, bytes) else content.open("rb")))
    scan = pl.scan_parquet(content, glob=False, hive_partitioning=False)
    return with_index_first(scan, pl.read_parquet_metadata(content).get("pandas"))


def columnar_source(frame: pl.DataFrame, conventions: Conventions, first_row: int = 0) -> Source:
    locate = partial(_row_from, first_row)
    return typed(Source(frame, locate=locate, read_original=partial(pick, frame), conventions=conventions))


def _row_from(first_row: int, row: int) -> str:
    return f"row {first_row + row}"


@contextmanager
def explaining_polars(file: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        raise ReductaError(f"Cannot read {file}: {str(error).splitlines()[0].rstrip('.')}.") from error


def encoding_notice(file: str, encoding: str, options: ReadOptions) -> tuple[Notice, ...]:
    hint = "" if options.encoding else " If that is wrong, give --encoding."
    said = f"Read {file} as {encoding.replace('GB18030', 'GB18030 (GBK)')}.{hint}"
    return () if is_utf8(encoding) else (told("encoding", said, encoding),)


def _read_text(file: str, raw: Path | bytes, options: ReadOptions) -> Source:
    check_memory(file, size_of(raw))
    with open_content(raw) as stream:
        encoding = options.encoding or detect_encoding(file, stream)
    try:
        content = raw
        if not is_utf8(encoding):
            with io.TextIOWrapper(open_content(raw), encoding, newline="") as text:
                content = text.read().encode()
        head = first_lines(text_lines(file, open_content(content)), options.skip or 0)
        if declare := declaring_format(file, head):
            source = read_declared(file, content, declare, options)
        else:
            source = Piece(content, find_dialect(file, head, options)).read()
    except UnicodeError:
        with open_content(raw) as stream:
            raise undecodable(file, encoding, stream) from None
    return replace(source, notices=encoding_notice(file, encoding, options) + source.notices)
