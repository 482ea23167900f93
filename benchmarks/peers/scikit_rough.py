"""Time scikit-rough's greedy entropy search on the arrays `x` and `y` of one .npz file."""

import json
import sys
import time

import numpy as np
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.disorder_measures import entropy

with np.load(sys.argv[1]) as saved:
    x, y = saved["x"], saved["y"]
get_approx_reduct_greedy_heuristic(x[:200], y[:200], entropy, 0.0)  # compiles
times = []
while sum(times) < 1:
    start = time.perf_counter()
    (reduct,) = get_approx_reduct_greedy_heuristic(x, y, entropy, 0.0)
    times.append(time.perf_counter() - start)
print(json.dumps({"seconds": min(times), "size": len(reduct.attrs)}))
