"""Time fuzzy-rough-learn's FRFS or FRNN on one .npz file, which holds `x` and `y`, and for FRNN `new`."""

import json
import resource
import sys
import time

import numpy as np
from frlearn.classifiers import FRNN
from frlearn.feature_preprocessors import FRFS
from frlearn.weights import Weights


class Strict(Weights):
    """All weight on the nearest row. The default leaves out a row's nearest fifth of the table."""

    def __call__(self, count):
        return np.eye(1, count)[0]


with np.load(sys.argv[1]) as saved:
    arrays = dict(saved)
size, start = int(sys.argv[2]), time.perf_counter()
if "new" in arrays:
    found = FRNN(upper_k=size, lower_k=size)(arrays["x"], arrays["y"])(arrays["new"]).argmax(axis=1)
else:
    found = np.flatnonzero(FRFS(size, Strict())(arrays["x"], arrays["y"]).selection)
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
print(json.dumps({"seconds": seconds, "found": found.tolist(), "bytes": peak}))
