"""Turn bytes into text."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import IO

import chardet

from reducta.errors import ReductaError

# With the whole world's code pages to choose from, a few Chinese characters pass for Arabic or Thai.
_LIKELY = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "cp949", "cp1251", "cp1252"),
)
_BETWEEN_CELLS = re.compile(rb"[,;\t\r\n]")


@contextmanager
def decoding(name: str, reopen: Callable[[], AbstractContextManager[IO[bytes]]], encoding: str | None) -> Iterator[str]:
    """The file's encoding, if none is given. A failure to decode it becomes an error that names the line."""
    if encoding is None:
        with reopen() as stream:
            encoding = chardet.detect(_sample(stream), include_encodings=_LIKELY, no_match_encoding=None)["encoding"]
    if encoding is None:
        raise ReductaError(f"{name} is not text in a known encoding. If it is text, name its encoding with --encoding.")
    try:
        yield encoding
    except UnicodeError:
        line, decoder = 1, codecs.getincrementaldecoder(encoding)()
        with reopen() as stream, suppress(UnicodeError):
            for piece in iter(partial(stream.readline, 1 << 20), b""):
                line += decoder.decode(piece).count("\n")
        way = "Name the file's encoding with --encoding."
        raise ReductaError(f"Line {line} of {name} is not valid {encoding}. {way}") from None


def _sample(stream: IO[bytes]) -> bytes:
    """Each cell that is not ASCII, once: numbers drown out a Chinese header, and repeats make 是 look Latin."""
    head = stream.read(1 << 12)
    if 0 in head and 2 * sum(0 in cell for cell in _BETWEEN_CELLS.split(head)) > len(_BETWEEN_CELLS.findall(head)):
        return head  # no single byte ends a cell here
    cells = _BETWEEN_CELLS.split(b"".join(islice(_beyond_ascii(head, stream), 4)))
    return b"".join(cell + b"\n" for cell in dict.fromkeys(cells) if not cell.isascii())


def _beyond_ascii(chunk: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    """The chunks that are not ASCII, each read on to the end of a line so that no character is cut."""
    while chunk:
        if not chunk.isascii():
            yield chunk + stream.readline(1 << 24)
        chunk = stream.read(1 << 16)


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig", "ascii")
