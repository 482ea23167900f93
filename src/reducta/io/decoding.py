"""Turn bytes into text."""

import codecs
import re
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
_TELLING = re.compile(rb"[\x80-\xff]|\0[^\0]\0")


def detect_encoding(name: str, stream: IO[bytes]) -> str:
    """The detector sees only lines that are not plain ASCII: rows of numbers would drown out a Chinese header."""
    blocks = iter(lambda: stream.read(1 << 16) + stream.readline(1 << 16), b"")
    lines = (line for block in blocks if not block.isascii() or 0 in block for line in block.splitlines(keepends=True))
    sample = b"".join(islice(filter(_TELLING.search, lines), 200))
    encoding = chardet.detect(sample, max_bytes=1 << 20, include_encodings=_LIKELY, no_match_encoding=None)["encoding"]
    if encoding is None:
        raise ReductaError(f"{name} is not text in a known encoding. If it is text, name its encoding with --encoding.")
    return encoding


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig", "ascii")


def undecodable(name: str, encoding: str, stream: IO[bytes]) -> ReductaError:
    """The error for a file that failed to decode, with the line where it does."""
    line, decoder = 1, codecs.getincrementaldecoder(encoding)()
    try:
        for piece in iter(partial(stream.readline, 1 << 20), b""):
            line += decoder.decode(piece).count("\n")
    except UnicodeError:
        pass
    return ReductaError(f"Line {line} of {name} is not valid {encoding}. Name the file's encoding with --encoding.")
