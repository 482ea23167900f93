"""A hundred bireducts against scikit-rough, with the same number of candidates and on the same cores."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, faster, public_tables, run_peer

_PEER = ["scikit-rough==0.1.3", "scikit-learn<1.7", "numpy<2"]
_COUNT = 100
# The peer's epsilon is a share of the entropy, and ours of the rows. Its 0.1 gives about as many attributes as our 0.1,
# and as many rows as our 0.05: it prunes to its threshold after it has drawn the rows, so those may conflict.
_EPSILON = 0.1


def ensemble(x: np.ndarray, y: np.ndarray, epsilon: float) -> list[reducta.Bireduct]:
    return reducta.bireducts(reducta.Table(x, y, nominal="all"), _COUNT, epsilon)


def run() -> Iterator[Result]:
    for name, target in {"dna-statlog": 30, "connect-4": 30, "letter": None, "kr-vs-kp": None}.items():
        for path in public_tables(f"categorical/{name}.csv*"):
            codes = pl.read_csv(path).select(pl.all().rank("dense").cast(pl.Int64) - 1).to_numpy(order="c")
            x, y = np.ascontiguousarray(codes[:, :-1]), codes[:, -1].copy()
            with TemporaryDirectory() as folder:
                np.savez(file := Path(folder, "table.npz"), x=x, y=y)
                candidates = math.ceil(math.sqrt(x.shape[1]))
                peer = run_peer("scikit_rough_bireducts.py", _PEER, file, _EPSILON, candidates, _COUNT)
            for epsilon in (_EPSILON, _EPSILON / 2):
                ours = partial(ensemble, x, y, epsilon)
                size, rows = np.mean([(len(one.attributes), len(one.rows)) for one in ours()], axis=0)
                case = (
                    f"{name}, epsilon {epsilon}: {size:.1f} attributes and {rows / len(y):.0%} of rows, "
                    f"peer {peer['attributes']:.1f} and {peer['rows'] / len(y):.0%}"
                )
                yield faster(case, best_time(ours), peer["seconds"], "scikit-rough", target)
