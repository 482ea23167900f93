"""Time Desbordante's HyFD on the arrays `x` and `y` of one .npz file, and count its dependencies into `y`."""

import json
import sys
import time

import desbordante
import numpy as np
import pandas as pd

with np.load(sys.argv[1]) as saved:
    frame = pd.DataFrame(np.column_stack([saved["x"], saved["y"]])).rename(columns=str)
times = []
while sum(times) < 1:
    start = time.perf_counter()
    search = desbordante.fd.algorithms.HyFD()
    search.load_data(table=frame)
    search.execute(**({"threads": int(sys.argv[2])} if "threads" in search.get_possible_options() else {}))
    times.append(time.perf_counter() - start)
count = sum(dependency.rhs_index == frame.shape[1] - 1 for dependency in search.get_fds())
print(json.dumps({"seconds": min(times), "count": count}))
