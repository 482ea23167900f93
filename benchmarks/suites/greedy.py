"""The main job against scikit-rough, and how it grows."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, duration, faster, public_tables, run_peer, within
from tests.tables import planted

_PEER = ["scikit-rough==0.1.3", "scikit-learn<1.7", "numpy<2"]


def reduce(x: np.ndarray, y: np.ndarray, search: str = "forward") -> reducta.Reduct:
    return reducta.find_reduct(reducta.Table(x, y, nominal="all"), search=search)


def tables() -> Iterator[tuple[str, np.ndarray, np.ndarray, float]]:
    yield "1,000,000 × 50", *planted(1_000_000), 20
    for name, target in {"connect-4": 10, "letter": 10, "dna-statlog": 10, "colon": 10, "zoo": 2}.items():
        for path in public_tables(f"*/{name}.csv*"):
            codes = pl.read_csv(path).select(pl.all().rank("dense").cast(pl.Int64) - 1).to_numpy(order="c")
            yield name, np.ascontiguousarray(codes[:, :-1]), codes[:, -1].copy(), target
    yield "noisy labels (10%), 300,000 × 50", *planted(300_000, noise=0.1), 10
    rng = np.random.default_rng(1)
    x = rng.integers(0, 100, (200_000, 30))
    yield "100 values a column, 200,000 × 30", x, (x[:, 2] // 10 + x[:, 9] // 25 + x[:, 20]) % 3, 10
    x = rng.integers(0, 1000, (50_000, 30))
    yield "1,000 values a column, 50,000 × 30", x, rng.integers(0, 2, len(x)), 10
    x = rng.integers(0, 4, (200_000, 40))
    yield "200 classes, 200,000 × 40", x, x[:, 3:24:4] @ 4 ** np.arange(6) % 200, 10
    yield "2,000 × 5,000", *planted(2_000, 5_000), 10


def against_peer() -> Iterator[Result]:
    for name, x, y, target in tables():
        with TemporaryDirectory() as folder:
            np.savez(Path(folder, "table.npz"), x=x, y=y)
            peer = run_peer("scikit_rough.py", _PEER, Path(folder, "table.npz"))
        case = f"{name}: {len(reduce(x, y).attributes)} columns kept, peer {peer['size']}"
        yield faster(case, best_time(lambda x=x, y=y: reduce(x, y)), peer["seconds"], "scikit-rough", target)


def growth() -> Iterator[Result]:
    x, y = planted(1_000_000)
    forward = best_time(lambda: reduce(x, y))
    yield within("`core-first`, 1,000,000 × 50", best_time(lambda: reduce(x, y, "core-first")), forward, "`forward`", 3)
    yield within("`backward`, 1,000,000 × 50", best_time(lambda: reduce(x, y, "backward")), forward, "`forward`", 10)
    yield within("1,000,000 × 50", forward, best_time(x.max), "reading the array once")
    x, y = planted(10_000_000)
    yield within("10,000,000 × 50", best_time(lambda: reduce(x, y), 3), forward, "a tenth of the rows", 15)
    tracemalloc.start()  # sees NumPy's allocations and Numba's
    reduce(x, y)
    per_cell = tracemalloc.get_traced_memory()[1] / x.size
    tracemalloc.stop()
    yield Result(
        "peak memory beyond the input, 10,000,000 × 50", f"{per_cell:.2f} bytes a cell", "", "", "< 3", per_cell < 3
    )


def start_up() -> Iterator[Result]:
    example = Path(__file__).parents[2] / "examples/pumps.csv"
    with TemporaryDirectory() as cache:

        def python(*arguments: object) -> None:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
            subprocess.run([sys.executable, *map(str, arguments)], env=environment, check=True, capture_output=True)

        start = time.perf_counter()
        python("-m", "reducta", "reduce", example)
        yield Result("first `reducta reduce`, which compiles", duration(time.perf_counter() - start), "", "")
        warm = best_time(lambda: python("-m", "reducta", "reduce", example), 3)
        imports = best_time(lambda: python("-c", "import numba, polars"), 3)
    yield within("later `reducta reduce`, 600 rows", warm, imports, "importing Numba and Polars", 2)


def run() -> Iterator[Result]:
    yield from against_peer()
    yield from growth()
    yield from start_up()
