"""Find the files that a path, glob, folder or URL names."""

import glob
import lzma
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from itertools import takewhile
from pathlib import Path, PurePath
from types import MappingProxyType, ModuleType
from urllib.parse import unquote

from reducta.errors import ReductaError

STANDARD_INPUT = "-"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def optional_module(name: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise ReductaError(f"{purpose} needs {name}. Install it with: pip install 'reducta[{extra}]'") from None


def is_url(path: str) -> bool:
    return "://" in path or bool(re.match(r"\w*cache::", path))


class Listed(str):
    """A file of a folder or a glob, with the columns that its folders name: seal=dry/part-0.parquet."""

    partitions: Mapping[str, str | None] = MappingProxyType({})

    @classmethod
    def under(cls, pattern: str, path: str, spelling: str) -> "Listed":
        """Only the folders that vary count: those from the pattern's first wildcard on, or within it."""
        fixed = len(list(takewhile(lambda part: not glob.has_magic(part), PurePath(pattern).parts)))
        pairs = (folder.split("=", 1) for folder in PurePath(path).parts[fixed:-1] if "=" in folder[1:])
        file = cls(spelling)
        file.partitions = {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}
        return file

    def absolute(self) -> "Listed":
        file = Listed(self if is_url(self) else Path(self).absolute())
        file.partitions = dict(self.partitions)
        return file


def list_files(path: str | os.PathLike[str]) -> list[Listed]:
    """The files that a path, glob, folder of Parquet or fsspec URL names, in the order of their rows. Never empty."""
    if not isinstance(path, str | os.PathLike):
        raise ReductaError(f"Expected a path, not {type(path).__name__}. Give a frame or an array to reducta.Table.")
    name = os.fspath(path)
    if is_url(name):
        with explaining_os(name, Exception):  # each file system has errors of its own
            files = _url_files(name)
    else:
        pattern = os.path.expanduser(name)  # noqa: PTH111 (Path would also rewrite the pattern)
        files = (
            [Listed(name)] if name == STANDARD_INPUT else [Listed.under(pattern, one, one) for one in local_files(name)]
        )
    if not files:
        raise ReductaError(f"No file matches {name}." if is_url(name) else _not_found(Path(name)))
    return sorted(
        files, key=lambda file: [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", file)]
    )


def _url_files(url: str) -> list[Listed]:
    """In a chain such as simplecache::zip://*.csv::logs.zip, the first link that has a path may be a pattern."""
    links = url.split("::") if re.match(r"\w+(://[^\[]|::)", url) or "]::" in url else [url]
    at = next((at for at, link in enumerate(links) if not re.fullmatch(r"\w+", link)), 0)
    is_web = links[at].startswith(("http:", "https:"))  # there, ? starts a query
    if is_web and "*" not in links[at].partition("?")[0]:
        return [Listed(url)]
    system, pattern = optional_module("fsspec", "dask", "Reading a URL").core.url_to_fs(url)
    if glob.has_magic(pattern) and (is_web or not system.isfile(pattern)):
        found = _without_bookkeeping(
            [path for path, about in system.glob(pattern, detail=True).items() if about["type"] == "file"]
        )
    elif system.isdir(pattern):
        found = _parquet_files(pattern, system.find(pattern))
    else:
        return [Listed(url)]
    spellings = ("::".join([*links[:at], system.unstrip_protocol(path), *links[at + 1 :]]) for path in found)
    return [Listed.under(pattern, path, spelling) for path, spelling in zip(found, spellings, strict=True)]


def local_files(name: str) -> list[str]:
    name = os.path.expanduser(name)  # noqa: PTH111 (Path would also rewrite the pattern)
    if os.path.isdir(name):  # noqa: PTH112 (Path raises on a name that is too long)
        return _parquet_files(name, [str(file) for file in Path(name).rglob("*.*") if file.is_file()])
    if os.path.exists(name):  # noqa: PTH110
        return [name]
    return _without_bookkeeping([file for file in glob.glob(name, recursive=True) if Path(file).is_file()])  # noqa: PTH207


def _without_bookkeeping(files: list[str]) -> list[str]:
    return [file for file in files if PurePath(file).name not in ("_SUCCESS", "_metadata", "_common_metadata")]


def _parquet_files(folder: str, files: list[str]) -> list[str]:
    """A folder is a table as Arrow, Dask and Spark write one: Parquet files, at the top or in name=value folders."""
    paths = {file: PurePath(file).parts[len(PurePath(folder).parts) :] for file in files}
    return [
        file
        for file, (*folders, name) in paths.items()
        if name.endswith((".parquet", ".parq", ".pq")) and name[0] not in "._" and all("=" in one for one in folders)
    ]


def local_paths(given: str | os.PathLike[str]) -> tuple[Path, ...]:
    """The files on this machine that a path, glob, folder or URL reads, also through an archive or a cache."""
    name = os.fspath(given)
    spellings = ["/dev/stdin" if name == STANDARD_INPUT else name, last := name.split("::")[-1]]
    if found := re.match(r"(file|local):(//)?(.*)", last):
        spellings += [found[3]] if found[2] else [found[3], found[3].lstrip("/")]  # Path makes file://a into file:/a
    return tuple(dict.fromkeys(Path(file).absolute() for one in dict.fromkeys(spellings) for file in local_files(one)))


def _not_found(path: Path) -> str:
    if os.path.isdir(path):  # noqa: PTH112
        return f"{path} is a folder with no Parquet files. Name a file, or a glob such as '{path / '*.csv'}'."
    if any(mark in str(path) for mark in "*?["):
        return f"No file matches {path}."
    nearest = get_close_matches(path.name, (near.name for near in path.parent.glob("*")), n=1, cutoff=0.8)
    return f"There is no file {path}." + (f" Did you mean {path.with_name(nearest[0])}?" if nearest else "")


@contextmanager
def explaining_os(name: str, *kinds: type[Exception]) -> Iterator[None]:
    faults: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, lzma.LZMAError, *kinds)
    try:
        yield
    except ReductaError:
        raise
    except faults as error:
        reason = "there is no such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None)
        raise ReductaError(f"Cannot read {name}: {str(reason or error).rstrip('.')}.") from error
