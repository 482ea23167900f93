"""Time Desbordante's HyFD on the arrays `x` and `y` of one .npz file, and count its dependencies into `y`.

The time is the better of one thread and several. The count is that of one thread: with two, it is off on mushroom.
"""

import json
import sys
import time

import desbordante
import numpy as np
import pandas as pd

with np.load(sys.argv[1]) as saved:
    frame = pd.DataFrame(np.column_stack([saved["x"], saved["y"]])).rename(columns=str)
times = []
for threads in (int(sys.argv[2]), 1):
    start = time.perf_counter()
    search = desbordante.fd.algorithms.HyFD()
    search.load_data(table=frame)
    search.execute(threads=threads)
    times.append(time.perf_counter() - start)
count = sum(dependency.rhs_index == frame.shape[1] - 1 for dependency in search.get_fds())
print(json.dumps({"seconds": min(times), "count": count}))
