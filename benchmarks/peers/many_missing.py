"""Reduce one table with many missing values, once, under whichever Reducta is on the path. Prints JSON."""

import json
import sys
import time

import reducta
from benchmarks.suites.missing_values import with_missing

if __name__ == "__main__":
    for rows in (5_000, int(sys.argv[1])):  # the first loads the kernels
        table = with_missing(rows, 0.3, columns=100, noise=0.1)
        start, busy = time.perf_counter(), time.process_time()
        attributes = reducta.find_reduct(reducta.Table(*table)).attributes
        seconds, processor = time.perf_counter() - start, time.process_time() - busy
    print(json.dumps({"seconds": seconds, "processor": processor, "attributes": attributes}))
