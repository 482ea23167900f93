"""Open a file: on disk, behind a URL or on standard input, packed or not."""

import io
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import IO

from reducta.io.limits import BYTES_PER_CELL, check_memory
from reducta.io.locations import STANDARD_INPUT, explaining_os, is_url, local_paths, optional_module

_PACKERS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_CHUNK = 1 << 24


@dataclass(frozen=True)
class Stored:
    """A file that can be read any number of times."""

    name: str
    location: str
    held: bytes | None = field(default=None, repr=False)
    """The content of a pipe, which can be read only once."""

    @classmethod
    def at(cls, file: str) -> "Stored":
        if not is_pipe(file):
            return cls(file, file)
        with open_pipe(file) as pipe:
            name = "standard input" if file == STANDARD_INPUT else file
            return cls(name, file, _read_all(name, pipe))

    @property
    def paths(self) -> tuple[Path, ...]:
        return local_paths(self.location)

    @property
    def partitions(self) -> Mapping[str, str | None]:
        return getattr(self.location, "partitions", {})

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, unpacked."""
        with explaining_os(self.name), ExitStack() as stack:
            stream: IO[bytes]
            if self.held is not None:
                stream = io.BytesIO(self.held)
            elif is_url(self.location):
                with explaining_os(self.name, Exception):
                    stream = stack.enter_context(optional_module("fsspec", "dask", "Reading a URL").open(self.location))
            else:
                stream = stack.enter_context(Path(self.location).open("rb"))
            start = stream.read(8)
            stream.seek(0)
            packer = next((module for magic, module in _PACKERS.items() if re.match(magic, start)), None)
            yield stack.enter_context(import_module(packer).open(stream)) if packer else stream

    def content(self) -> Path | bytes:
        """The unpacked content, or the local file that is just that, so that it need not be copied."""
        with self.open() as stream:
            return (
                Path(self.location).absolute()
                if type(stream) is io.BufferedReader and not is_url(self.location)
                else _read_all(self.name, stream)
            )


def is_pipe(file: str) -> bool:
    return file == STANDARD_INPUT or (not is_url(file) and Path(file).exists() and not Path(file).is_file())


@contextmanager
def open_pipe(file: str) -> Iterator[IO[bytes]]:
    with explaining_os(file), ExitStack() as stack:
        yield sys.stdin.buffer if file == STANDARD_INPUT else stack.enter_context(Path(file).open("rb"))


def open_content(content: Path | bytes) -> IO[bytes]:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def size_of(content: Path | bytes) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def _read_all(name: str, stream: IO[bytes]) -> bytes:
    """Stop as soon as the table cannot fit, rather than unpack all of a huge file."""
    content, cells_per_byte = io.BytesIO(), 0.0
    while chunk := stream.read(_CHUNK):
        if not content.tell() and len(chunk) == _CHUNK:
            cells_per_byte = min(0.5, sum(map(chunk.count, b",;\t\n")) / _CHUNK)
        check_memory(name, (content.tell() + len(chunk)) * (2 + BYTES_PER_CELL * cells_per_byte))
        content.write(chunk)
    return content.getvalue()
