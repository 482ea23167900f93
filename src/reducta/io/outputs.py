"""Write a file whole or not at all, and never over an input."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from reducta.errors import ReductaError
from reducta.io.locations import STANDARD_INPUT, local_paths, optional_module

_UNWRITTEN = (".xls", ".xlsb", ".xlsm", ".ods", ".mat", ".arff", ".zip", ".bz2", ".xz", ".zst")


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | Path] = ()) -> Path:
    """Refuse an output that cannot be written or is one of the inputs, however spelt. Call it before long work."""
    target = Path(path).expanduser()
    try:
        if (target.exists() and not target.is_file()) or not target.parent.is_dir() or str(path) == STANDARD_INPUT:
            raise ReductaError(f"Cannot write {target}: name a file in a folder that exists.")
        files = (file for given in inputs for file in local_paths(given))
        if target.exists() and any(map(target.samefile, files)):
            raise ReductaError(f"{target} is an input. Name another file for the output.")
    except OSError as error:
        raise ReductaError(f"Cannot write {target}: {error.strerror}.") from error
    if not os.access(target.resolve().parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise ReductaError(f"Cannot write {target}: permission denied.")
    if target.suffix.lower() in _UNWRITTEN:
        raise ReductaError(f"Reducta does not write {target.suffix} files. Use .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    if target.suffix.lower() == ".xlsx":
        optional_module("xlsxwriter", "excel", "Writing a workbook")
    return target


@contextmanager
def atomic_path(path: str | os.PathLike[str], inputs: Iterable[str | Path] = ()) -> Iterator[Path]:
    """A path to write to, which replaces `path` only if the block ends well."""
    target = check_output(path, inputs)
    real = target.resolve()  # a link stays a link
    try:
        with TemporaryDirectory(dir=real.parent, prefix=".reducta-") as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("ab") as written:
                os.fsync(written.fileno())  # some disks say only now that they are full
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        if found := re.search(r"os error (\d+)", reason):  # as Polars passes one on
            reason = os.strerror(int(found[1]))
        raise ReductaError(f"Cannot write {target}: {reason.rstrip('.')}.") from error
