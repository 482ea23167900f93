"""`rank_attributes` against Boruta and MDFS: speed, planted columns, shuffled labels, and stability."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import reducta
from benchmarks.harness import Result, best_time, faster, public_tables, run_peer
from benchmarks.suites.fuzzy import public

_PEERS = {"MDFS": 2, "Boruta": 50}
_AGREED = {28, 48, 64, 105, 128, 153, 241, 281, 318, 336, 338, 378, 433, 442, 451, 453, 472, 475, 493}
_SHUFFLED = ["sonar", "colon", "wdbc", "libras", "arrhythmia", "hypothyroid", "secom", "titanic", "ames", "zoo"]
_SHUFFLES = 40


def peer(name: str, x: np.ndarray, y: np.ndarray) -> Any:
    with TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "table.npz"), x=x, y=y)
        return run_peer("all_relevant.py", ["mdfs==1.5.2", "boruta==0.4.3"], file, name)


def ours(x: np.ndarray, y: np.ndarray, **options: int) -> set[int]:
    return {int(name[1:]) for name in reducta.rank_attributes(reducta.Table(x, y), **options).relevant}


def everyone(x: np.ndarray, y: np.ndarray) -> list[set[int]]:
    return [ours(x, y, runs=0), *(set(peer(name, x, y)["found"]) for name in _PEERS)]


def beside_peers(case: str, figures: list[str]) -> Result:
    return Result(case, figures[0], "; ".join(map("{} {}".format, _PEERS, figures[1:])), "")


def madelon() -> Iterator[Result]:
    for _, x, y in public("madelon"):
        found, seconds = ours(x, y), best_time(lambda x=x, y=y: ours(x, y), 3)
        counts, met = f"{len(found & _AGREED)} and {len(found - _AGREED)}", found >= _AGREED and len(found) <= 21
        yield Result("madelon: of the 19 agreed columns, and others", counts, "", "", "19, and ≤ 2", met)
        for name, target in _PEERS.items():
            theirs = peer(name, x, y)
            yield faster(
                f"madelon, where {name} finds {len(theirs['found'])}", seconds, theirs["seconds"], name, target
            )


def planted() -> Iterator[Result]:
    """Of 40 columns, the first few matter."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(1000, 40)), rng.normal(size=1000)
    copies = np.column_stack([x[:, :3], x[:, :3] + 0.3 * x[:, 3:6], x[:, 6:]])
    friedman = rng.random((1000, 40))
    a, b, c, d, e = friedman.T[:5]
    tables = {
        "three pairs of signs": (x, np.sign(x[:, :3] * x[:, 3:6]).sum(axis=1) + 0.5 * noise, 6),
        "three columns and their noisy copies": (copies, x[:, :3].sum(axis=1) + noise, 6),
        "eight effects, each 0.7 of the last": (x, x[:, :8] @ 0.7 ** np.arange(8) + 0.1 * noise, 8),
        "Friedman's first": (friedman, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + noise, 5),
    }
    for name, (cells, signal, count) in tables.items():
        found = everyone(cells, (signal > np.median(signal)).astype(int))
        figures = [f"{sum(at < count for at in one)} and {sum(at >= count for at in one)}" for one in found]
        yield beside_peers(f"{name}: of {count} planted, and false", figures)


def shuffled() -> Iterator[Result]:
    rng, alarms = np.random.default_rng(0), []
    for path in public_tables(*(f"*/{name}.csv*" for name in _SHUFFLED)):
        table = reducta.read(path)
        cells = table.select(table.attributes)
        decision, cells = cells[table.decision.name].to_numpy(), cells.drop(table.decision.name)
        for _ in range(_SHUFFLES):
            alarms.append(
                bool(reducta.rank_attributes(reducta.Table(cells, rng.permutation(decision)), runs=0).relevant)
            )
    if alarms:
        case = f"shuffled labels on {len(alarms) // _SHUFFLES} tables: runs that call anything relevant"
        yield Result(case, f"{sum(alarms)} of {len(alarms)}", "", "", "≤ 1 in 20", np.mean(alarms) <= 0.05)


def stability() -> Iterator[Result]:
    """The overlap is Jaccard's: the columns that both halves find, as a share of those that either does."""
    for name, x, y in public("sonar", "wdbc", "qsar-biodegradation", "madelon"):
        halves = np.array_split(np.random.default_rng(0).permutation(len(x)), 2)
        figures = [
            f"{len(first & second)} of {len(first | second)} ({len(first & second) / max(len(first | second), 1):.2f})"
            for first, second in zip(*(everyone(x[half], y[half]) for half in halves), strict=True)
        ]
        yield beside_peers(f"{name}, {x.shape[1]} columns: found in both halves, of those in either", figures)


def run() -> Iterator[Result]:
    yield from madelon()
    yield from planted()
    yield from shuffled()
    yield from stability()
