"""Tables too tall for the oracle, each with a matrix of what every column charges every pair of rows."""

import numpy as np
import polars as pl

import reducta
from reducta import Dominance, Overlap, Radius


def cost_matrix(low, high, relation, missing, rows=slice(None)):
    """What one column charges each of `rows` with every row."""
    a_low, a_high, b_low, b_high = low[rows, None], high[rows, None], low[None], high[None]
    with np.errstate(all="ignore"):
        if isinstance(relation, Overlap):
            shared = np.minimum(a_high, b_high) - np.maximum(a_low, b_low)
            ratio = shared / (np.maximum(a_high, b_high) - np.minimum(a_low, b_low))
            costs = np.where(ratio > relation.threshold + 1e-9, 0, np.inf)
        elif isinstance(relation, Dominance):
            delta = np.minimum(1, abs(a_low + a_high - (b_low + b_high)) / (a_high - a_low + b_high - b_low))
            costs = np.where(delta <= (0 if relation.threshold else 1e-9), 0, (delta / relation.threshold) ** 2)
        elif isinstance(relation, Radius):
            costs = ((a_low - b_low) / (relation.radius * np.nanstd(low))) ** 2
        else:
            costs = np.full((len(a_low), len(low)), np.inf)
    costs[(a_low == b_low) & (a_high == b_high)] = 0
    unknown = np.isnan(low)
    costs[unknown[rows]] = costs[:, unknown] = 0 if missing == "tolerate" else np.inf
    costs[np.ix_(unknown[rows], unknown)] = 0
    return costs


def tall_case(kinds, intervals, missing, classes, rows=400, seed=0):
    rng = np.random.default_rng(seed)
    cells, costs, signal = {}, {}, np.zeros(rows)
    for at, kind in enumerate(kinds):
        name, unknown = f"{kind}{at}", rng.random(rows) < [0.1, 0, 0.01][at % 3]
        low = np.where(unknown, np.nan, rng.normal(size=rows).round([1, 6][at % 2]))
        signal += np.nan_to_num(low) * (at < 3)
        if kind == "i":
            high = low + rng.exponential(2, rows).round([1, 6][at % 2])
            cells |= {f"{name}_min": low, f"{name}_max": high}
        else:
            low = high = cells[name] = {"n": np.floor(low / 1.5), "w": np.floor(low * 200), "r": low}[kind]
        costs[name] = cost_matrix(low, high, {"i": intervals, "r": Radius(1.2)}.get(kind), missing)
    labels = np.floor(signal * classes / 8 + 1.3 * (classes == 2)).astype(int) % max(classes, 1)
    nominal = [name for name in costs if name[0] in "nw"] + ["d"]
    options = {"nominal": nominal, "missing": missing, "intervals": intervals, "numeric": Radius(1.2)}
    frame = pl.DataFrame(cells | {"d": labels})
    return (
        reducta.Table(
            frame if classes else frame.drop("d"),
            "d" if classes else None,
            **options | {"nominal": nominal[: None if classes else -1]},
        ),
        costs,
        labels,
    )


def similar_under(costs, names):
    return sum((costs[name] for name in names), np.zeros_like(next(iter(costs.values())))) <= 1 + 1e-9


def tallies_of(similar, labels):
    return similar.astype(np.float32) @ (labels[:, None] == np.unique(labels)).astype(np.float32)


def losses_of(similar, labels):
    size = similar.sum(axis=1)
    if labels is None:
        return {"granularity": similar.mean()}
    own = (similar & (labels[:, None] == labels)).sum(axis=1)
    return {
        "entropy": np.log2(size / own).mean(),
        "positive": (own < size).mean(),
        "granularity": (size - own).sum() / similar.size,
        "upper": np.count_nonzero(tallies_of(similar, labels)) / len(size) - 1,
    }


CASES = [
    ("nnnnnn", Overlap(), "tolerate", 3),
    ("nnwnnn", Overlap(), "tolerate", 0),
    ("nnnnn", Overlap(), "tolerate", 2),
    ("iiiii", Overlap(0.2), "tolerate", 2),
    ("iiiii", Overlap(0), "value", 5),
    ("iiiii", Dominance(0.5), "tolerate", 3),
    ("iiiii", Dominance(1.2), "value", 0),
    ("rrrrr", Overlap(), "tolerate", 400),
    ("rrrrr", Overlap(), "value", 4),
    ("nrinwri", Dominance(0.7), "tolerate", 4),
    ("nrinwri", Overlap(0.1), "tolerate", 0),
]
