"""Find files and open them: on disk, behind a URL or on standard input, packed or not."""

import glob
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import IO

from reducta.errors import ReductaError
from reducta.io.limits import BYTES_PER_CELL, check_memory

STANDARD_INPUT = "-"
_PACKERS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_BLOCK = 1 << 24


def optional_module(name: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise ReductaError(f"{purpose} needs {name}. Install it with: pip install 'reducta[{extra}]'") from None


def is_url(path: str) -> bool:
    return "://" in path


def list_files(path: str | os.PathLike[str]) -> list[str]:
    """The files that a path, glob or fsspec URL names, in the order of their rows. Never empty."""
    if not isinstance(path, str | os.PathLike):
        raise ReductaError(f"Expected a path, not {type(path).__name__}. Give a frame or an array to reducta.Table.")
    name = os.fspath(path)
    if is_url(name):
        fsspec = optional_module("fsspec", "dask", "Reading a URL")
        with _explained(name, ImportError, ValueError):
            files = [one.fs.unstrip_protocol(one.path) for one in fsspec.open_files(name)] if "*" in name else [name]
    else:
        files = [name] if name == STANDARD_INPUT else local_files(name)
    if not files:
        raise ReductaError(_not_found(Path(name)))
    return sorted(
        files, key=lambda file: [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", file)]
    )


def local_files(name: str) -> list[str]:
    name = os.path.expanduser(name)  # noqa: PTH111 (Path would also rewrite the pattern)
    if os.path.exists(name):  # noqa: PTH110 (Path raises on a name that is too long)
        return [] if Path(name).is_dir() else [name]
    return [file for file in glob.glob(name, recursive=True) if Path(file).is_file()]  # noqa: PTH207


def _not_found(path: Path) -> str:
    if os.path.isdir(path):  # noqa: PTH112
        return f"{path} is a folder. Name a file, or a glob such as '{path / '*.csv'}'."
    if any(mark in str(path) for mark in "*?[") or is_url(str(path)):
        return f"No file matches {path}."
    nearest = get_close_matches(path.name, (near.name for near in path.parent.glob("*")), n=1, cutoff=0.8)
    return f"There is no file {path}." + (f" Did you mean {path.with_name(nearest[0])}?" if nearest else "")


@contextmanager
def _explained(name: str, *kinds: type[Exception]) -> Iterator[None]:
    faults: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, lzma.LZMAError, *kinds)
    try:
        yield
    except ReductaError:
        raise
    except faults as error:
        reason = "there is no such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None)
        raise ReductaError(f"Cannot read {name}: {str(reason or error).rstrip('.')}.") from error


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
    def path(self) -> Path:
        return Path("/dev/stdin" if self.location == STANDARD_INPUT else self.location)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, unpacked."""
        with _explained(self.name), ExitStack() as stack:
            stream: IO[bytes]
            if self.held is not None:
                stream = io.BytesIO(self.held)
            elif is_url(self.location):
                with _explained(self.name, ImportError, ValueError):
                    stream = stack.enter_context(optional_module("fsspec", "dask", "Reading a URL").open(self.location))
            else:
                stream = stack.enter_context(self.path.open("rb"))
            start = stream.read(8)
            stream.seek(0)
            packer = next((module for magic, module in _PACKERS.items() if re.match(magic, start)), None)
            yield stack.enter_context(import_module(packer).open(stream)) if packer else stream

    def content(self) -> Path | bytes:
        """The unpacked content, or the local file that is just that, so that it need not be copied."""
        with self.open() as stream:
            return self.path.absolute() if type(stream) is io.BufferedReader else _read_all(self.name, stream)


def is_pipe(file: str) -> bool:
    return file == STANDARD_INPUT or (not is_url(file) and Path(file).exists() and not Path(file).is_file())


@contextmanager
def open_pipe(file: str) -> Iterator[IO[bytes]]:
    with _explained(file), ExitStack() as stack:
        yield sys.stdin.buffer if file == STANDARD_INPUT else stack.enter_context(Path(file).open("rb"))


def open_content(content: Path | bytes) -> IO[bytes]:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def size_of(content: Path | bytes) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def _read_all(name: str, stream: IO[bytes]) -> bytes:
    """Stop as soon as the table cannot fit, rather than unpack all of a huge file."""
    content, cells_per_byte = io.BytesIO(), 0.0
    while block := stream.read(_BLOCK):
        if not content.tell() and len(block) == _BLOCK:
            cells_per_byte = min(0.5, sum(map(block.count, b",;\t\n")) / _BLOCK)
        check_memory(name, (content.tell() + len(block)) * (2 + BYTES_PER_CELL * cells_per_byte))
        content.write(block)
    return content.getvalue()
