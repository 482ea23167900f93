"""Tables whose answer is known."""

import numpy as np


def planted(rows, columns=50, noise=0.0, seed=0):
    """Four values a column, and a decision made from columns 0, 3, 5, 7, 11 and 13."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, (rows, columns))
    y = (x[:, 0] + x[:, 3] * x[:, 5] + (x[:, 7] > 1) + x[:, 11] * (x[:, 13] > 0)) % 3
    return x, np.where(rng.random(rows) < noise, rng.integers(0, 3, rows), y) if noise else y
