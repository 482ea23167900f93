"""Find the relevant columns with Boruta or MDFS. The .npz file holds `x` and a two-class `y`."""

import json
import sys
import time

import mdfs
import numpy as np
from boruta import BorutaPy
from sklearn.ensemble import RandomForestClassifier


def boruta(x, y):
    """As its README sets it up."""
    forest = RandomForestClassifier(n_jobs=-1, class_weight="balanced", max_depth=5)
    return np.flatnonzero(BorutaPy(forest, n_estimators="auto", random_state=0).fit(x, y).support_)


def two_dimensions(x, y):
    return mdfs.run(np.asfortranarray(x), y.astype(np.intc), dimensions=2, seed=0)["relevant_variables"]


with np.load(sys.argv[1]) as saved:
    x, y = saved["x"], saved["y"]
start = time.perf_counter()
found = {"Boruta": boruta, "MDFS": two_dimensions}[sys.argv[2]](x, y)
print(json.dumps({"seconds": time.perf_counter() - start, "found": found.tolist()}))
