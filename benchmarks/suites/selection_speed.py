"""`ReductSelector.fit` against other selectors asked for as many columns."""

from collections.abc import Iterator

import numpy as np

import reducta
from benchmarks.harness import Result, best_time, faster, public_tables
from benchmarks.suites.selection import arrays, peers_choices


def run() -> Iterator[Result]:
    for path in public_tables("numeric/madelon*", "numeric/wdbc*"):
        (x, y), name = arrays(path), path.name.split(".")[0]
        size = int(reducta.ReductSelector().fit(x, y).get_support().sum())
        ours = best_time(lambda x=x, y=y: reducta.ReductSelector().fit(x, y))
        peers = peers_choices(x, y, [np.ones(len(y), bool)], [size])
        for method, package in {"mRMR": "mrmr-selection", "ReliefF": "skrebate"}.items():
            yield faster(
                f"{name}, {size} columns", ours, peers[method]["seconds"], package, 10 if name == "madelon" else None
            )
