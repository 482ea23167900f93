"""Time scikit-rough's greedy bireducts on the arrays `x` and `y` of one .npz file, on every core."""

import json
import sys
import time

import numpy as np
from skrough.algorithms.bireducts import get_bireduct_greedy_heuristic
from skrough.disorder_measures import entropy

with np.load(sys.argv[1]) as saved:
    x, y = saved["x"], saved["y"]
epsilon, candidates, count = float(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
get_bireduct_greedy_heuristic(x[::50], y[::50], entropy, epsilon, candidates, 8, 0, -1)  # starts workers and compiles
start = time.perf_counter()
found = get_bireduct_greedy_heuristic(x, y, entropy, epsilon, candidates, count, 0, -1)
seconds = time.perf_counter() - start
sizes, rows = np.mean([(len(one.attrs), len(one.objs)) for one in found], axis=0)
print(json.dumps({"seconds": seconds, "attributes": sizes, "rows": rows}))
