"""Rank columns with mRMR and ReliefF. The .npz file holds `x`, `y`, a mask of training rows per fold, and `sizes`."""

import json
import sys
import time

import numpy as np
import pandas as pd
from mrmr import mrmr_classif
from skrebate import ReliefF


def mrmr(x, y, size):
    return mrmr_classif(pd.DataFrame(x), pd.Series(y), K=size, show_progress=False)


def relieff(x, y, size):
    return ReliefF(n_features_to_select=size, n_neighbors=10, n_jobs=-1).fit(x, y).top_features_[:size]


with np.load(sys.argv[1]) as saved:
    x, y, trains, sizes = (saved[name] for name in ("x", "y", "trains", "sizes"))
found = {}
for name, select in {"mRMR": mrmr, "ReliefF": relieff}.items():
    select(x[:: len(x) // 40, :5], y[:: len(x) // 40], 2)  # starts the worker processes
    start = time.perf_counter()
    columns = [
        [int(at) for at in select(x[train], y[train], int(size))] for train, size in zip(trains, sizes, strict=True)
    ]
    found[name] = {"columns": columns, "seconds": (time.perf_counter() - start) / len(trains)}
print(json.dumps(found))
