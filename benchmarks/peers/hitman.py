"""Time PySAT's Hitman from table to shortest reduct, for each .npz file of arrays `x` and `y`, up to a cap in seconds.

Hitman takes clauses, not tables. It is given the absorbed ones, found with NumPy, and its own share is reported apart.
"""

import json
import multiprocessing
import sys
import time

import numpy as np
from pysat.examples.hitman import Hitman


def absorbed_clauses(x, y):
    words = -(-x.shape[1] // 64)
    x = np.ascontiguousarray(x.astype(np.min_scalar_type(x.max())))
    found = set()
    for row in range(len(x)):
        packed = np.packbits(x[y > y[row]] != x[row], axis=1, bitorder="little")
        if words == 1:
            found.update(np.unique(np.pad(packed, [(0, 0), (0, 8 - packed.shape[1])]).view(np.uint64)).tolist())
        else:
            found.update(int.from_bytes(bits, "little") for bits in packed)
    left = np.array(sorted(found - {0}, key=int.bit_count), np.uint64 if words == 1 else object)
    kept = []
    while len(left):
        kept.append(int(left[0]))
        left = left[left & left[0] != left[0]]
    return [[at for at in range(clause.bit_length()) if clause >> at & 1] for clause in kept]


def solve(path):
    with np.load(path) as saved:
        x, y = saved["x"], saved["y"]
    runs = []
    while sum(run["seconds"] for run in runs) < 0.2:
        start = time.perf_counter()
        clauses = absorbed_clauses(x, y)
        middle = time.perf_counter()
        with Hitman(bootstrap_with=clauses, htype="sorted") as hitman:
            size = len(hitman.get())
        end = time.perf_counter()
        runs.append({"seconds": end - start, "solving": end - middle, "size": size})
    return min(runs, key=lambda run: run["seconds"])


def capped(path, cap):
    with multiprocessing.Pool(1) as pool:  # leaving the block ends the worker
        try:
            return pool.apply_async(solve, [path]).get(cap)
        except multiprocessing.TimeoutError:
            return {"seconds": cap, "size": None}


if __name__ == "__main__":
    print(json.dumps([capped(path, float(sys.argv[1])) for path in sys.argv[2:]]))
