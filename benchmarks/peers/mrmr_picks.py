"""mRMR's first picks on each .npz file of a folder, which holds `x` and `y`."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from mrmr import mrmr_classif


def correlation(target_column, features, X, **_):
    """The package's default, for all columns at once: it takes minutes on a wide table."""
    target, others = (X[names].to_numpy() - X[names].to_numpy().mean(0) for names in (target_column, features))
    return pd.Series(target @ others / np.linalg.norm(target) / np.linalg.norm(others, axis=0), features).fillna(0)


def picks(path):
    with np.load(path) as saved:
        x, y = pd.DataFrame(saved["x"]), pd.Series(saved["y"])
    return [
        int(at) for at in mrmr_classif(x, y, int(sys.argv[2]), redundancy=correlation, n_jobs=1, show_progress=False)
    ]


print(json.dumps([picks(path) for path in sorted(Path(sys.argv[1]).glob("*.npz"))]))
