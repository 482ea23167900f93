"""All reducts against Desbordante's HyFD, the shortest against PySAT's Hitman, and tables that neither finishes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, duration, faster, public_tables, run_peer, within
from reducta.runtime.threads import thread_count
from tests.tables import planted

Arrays = tuple[np.ndarray, np.ndarray]

_HITMAN_CAP = 20  # seconds for each table
_SMALL = ("zoo", "lymphography", "tic-tac-toe", "car", "monks-?", "spect", "kr-vs-kp", "voting", "breast-cancer-*")
_WITHOUT_GAPS = ("dermatology", "lung-cancer")  # as in the papers that count their reducts


def random_table(rows: int, columns: int) -> Arrays:
    rng = np.random.default_rng(0)
    return rng.integers(0, 4, (rows, columns)), rng.integers(0, 2, rows)


def public(*names: str) -> dict[str, Arrays]:
    """Every column as nominal codes, with a gap as a value."""
    tables = {}
    for path in public_tables(*(f"*/{name}.csv*" for name in names)):
        name, frame = path.name.partition(".")[0], pl.read_csv(path, infer_schema=False)
        frame = frame.filter(pl.all_horizontal(pl.all() != "?")) if name in _WITHOUT_GAPS else frame
        codes = frame.select(pl.all().rank("dense").cast(pl.Int64) - 1).to_numpy()
        tables[name] = np.ascontiguousarray(codes[:, :-1]), codes[:, -1].copy()
    return tables


def table(arrays: Arrays) -> reducta.Table:
    return reducta.Table(*arrays, nominal="all")


@contextmanager
def saved(tables: dict[str, Arrays]) -> Iterator[list[Path]]:
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.npz") for at in range(len(tables))]
        for path, (x, y) in zip(paths, tables.values(), strict=True):
            np.savez(path, x=x, y=y)
        yield paths


def against_hyfd() -> Iterator[Result]:
    tables = public("mushroom", "letter") | {"random 200 × 20": random_table(200, 20)}
    with saved(tables) as paths:
        for path, (name, arrays) in zip(paths, tables.items(), strict=True):
            peer = run_peer("hyfd.py", ["desbordante", "pandas"], path, thread_count())
            count = len(list(reducta.all_reducts(table(arrays))))
            assert count == peer["count"], (name, count, peer)
            ours = best_time(lambda arrays=arrays: list(reducta.all_reducts(table(arrays))), 0.3)
            label = "HyFD, which finds the dependencies into every column,"
            yield faster(f"all {count:,} reducts, {name}", ours, peer["seconds"], label, 5)


def against_hitman() -> Iterator[Result]:
    tables = {"random 1,000 × 25": random_table(1000, 25)} | public(*_SMALL, *_WITHOUT_GAPS, "mushroom", "letter")
    with saved(tables) as paths:
        peers = run_peer("hitman.py", ["python-sat", "numpy"], _HITMAN_CAP, *paths)
    for peer, (name, arrays) in zip(peers, tables.items(), strict=True):
        size = len(reducta.shortest_reduct(table(arrays), "granularity").attributes)
        assert peer["size"] in (size, None), (name, size, peer)
        ours = best_time(lambda arrays=arrays: reducta.shortest_reduct(table(arrays), "granularity"), 0.2)
        label = f"NumPy and Hitman (its share {duration(peer['solving'])})" if peer["size"] else "Hitman, stopped after"
        result = faster(
            f"shortest reduct ({size}), {name}", ours, peer["seconds"], label, 10 if "random" in name else 1
        )
        yield result if peer["size"] else result._replace(ratio=f"over {result.ratio}")


def counted(name: str, arrays: Arrays, expected: int, seconds: float) -> Result:
    assert reducta.count_reducts(table(arrays)) == expected
    ours = best_time(lambda: reducta.count_reducts(table(arrays)))
    return Result(f"count {expected:,} reducts, {name}", duration(ours), "", "", f"≤ {seconds:g} s", ours <= seconds)


def alone() -> Iterator[Result]:
    yield counted("random 5,000 × 30", random_table(5000, 30), 11_511_359, 5)
    for name, arrays in public("lung-cancer").items():
        yield counted(name, arrays, 4_183_355, 1)
        listing = best_time(lambda arrays=arrays: sum(1 for _ in reducta.all_reducts(table(arrays))))
        yield Result(f"list them as tuples of names, {name}", duration(listing), "", "")
    arrays = planted(1_000_000)
    greedy = best_time(lambda: reducta.find_reduct(table(arrays)))
    shortest = best_time(lambda: reducta.shortest_reduct(table(arrays)))
    yield within("shortest reduct, 1,000,000 × 50", shortest, greedy, "`find_reduct`", 20)


def run() -> Iterator[Result]:
    yield from against_hyfd()
    yield from against_hitman()
    yield from alone()
