"""Write results whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from reducta.errors import ReductaError


def check_output(path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> Path:
    """Refuse an output that cannot be written or is one of the inputs. Call it before long work."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        raise ReductaError(f"Cannot write {target}: name a file in a folder that exists.")
    if target.exists() and any(file.exists() and target.samefile(file) for file in inputs):
        raise ReductaError(f"{target} is an input. Name another file for the output.")
    return target


@contextmanager
def atomic_path(path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A path to write to, which replaces `path` only if the block ends well."""
    target = check_output(path, inputs)
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".reducta-") as folder:
            yield Path(folder, target.name)
            Path(folder, target.name).replace(target)
    except OSError as error:
        raise ReductaError(f"Cannot write {target}: {error.strerror or error}.") from error


def write_frame(
    rows: pl.DataFrame | pl.LazyFrame | Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    inputs: Iterable[Path] = (),
) -> None:
    """Write a frame, a lazy frame, or the parts of one table in order. Only one part is held at a time."""
    with atomic_path(path, inputs) as draft:
        frame = rows.lazy() if isinstance(rows, pl.DataFrame | pl.LazyFrame) else _spilled(rows, draft.parent)
        if draft.suffix == ".parquet":
            frame.sink_parquet(draft)
        else:
            frame.sink_csv(draft)


def _spilled(parts: Iterable[pl.DataFrame], folder: Path) -> pl.LazyFrame:
    scans = []
    for at, part in enumerate(parts):
        part.write_parquet(folder / f"{at}.part", compression="lz4")
        scans.append(pl.scan_parquet(folder / f"{at}.part", glob=False))
    return pl.concat(scans, how="vertical_relaxed")
