"""Small jobs whose only use is that they call the kernels. Run as a module, it does those that are named."""

import gc
import sys
from collections.abc import Callable

import numpy as np
import polars as pl

import reducta


def _words() -> "reducta.Table":
    """A table that no kernel encodes, so that a job on it comes straight to its own kernels."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, (600, 6))
    codes[:, -1] = (codes[:, 0] + codes[:, 1] > 2) ^ (rng.random(len(codes)) < 0.05)
    return reducta.Table(pl.DataFrame(np.array(list("abc"))[codes]))


def _first_rules() -> None:
    table = _words()
    reducta.induce_rules(table, table.attributes).predict(table.source.frame)


# By the package whose usual kernels each compiles.
AHEAD: dict[str, Callable[[], object]] = {
    "granules": lambda: reducta.find_reduct(_words()),
    "selection": lambda: reducta.select_attributes(_words()),
    "rules": _first_rules,
}
EVERYTHING = AHEAD

if __name__ == "__main__":
    gc.set_threshold(1_000_000)
    for name in sys.argv[1:]:
        (AHEAD | EVERYTHING)[name]()
