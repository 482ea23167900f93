"""Each command with nothing compiled yet, beside the last release. The two take turns, and each keeps its best time."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import RELEASED, SOURCE, Result, faster, public_tables, released_source

_TURNS = 2
_COMMANDS = ("reduce", "rules", "evaluate", "reduce --report page.html")


def _cold(source: Path, command: str, table: Path, bytecode: str) -> float:
    with TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": folder}
        environment |= {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}  # as an installer leaves it
        arguments = [sys.executable, "-m", "reducta", *command.split(), table]
        start = time.perf_counter()
        subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def run() -> Iterator[Result]:
    sources = SOURCE, released_source()
    tables = [SOURCE.parent / "examples/pumps.csv", *public_tables("prediction/telco.csv.gz")]
    with TemporaryDirectory() as bytecode:
        for table, command in product(tables, _COMMANDS):
            turns = [[_cold(source, command, table, bytecode) for source in sources] for _ in range(_TURNS)]
            now, before = map(min, zip(*turns, strict=True))
            yield faster(f"`{command.removesuffix(' page.html')}` on {table.name}", now, before, RELEASED, at_least=2)
