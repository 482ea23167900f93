"""Whether rules are right on held-out rows as often as their confidence says, and whether a rare class gets rules."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

import reducta
from benchmarks.harness import Result, public_tables
from benchmarks.suites.rules_quality import load

_BANDS = (0, 0.6, 0.75, 0.85, 0.95, 0.99, 1)
# None of these had a part in the design of the estimate.
_TABLES = (
    *(f"categorical/{name}.*" for name in ("connect-4", "letter", "monks-*", "shuttle", "skin-*", "spect", "zoo")),
    *(f"incomplete/{name}.*" for name in ("audiology", "dermatology", "mushroom")),
    *(f"numeric/{name}.*" for name in ("divorce", "libras", "madelon", "musk1", "turkish-*")),
    *(f"prediction/{name}.*" for name in ("arrhythmia", "bank", "cylinder-*", "mfeat-*", "ozone", "secom", "semeion")),
)


def calibration() -> Iterator[Result]:
    rows = []
    for path in public_tables(*_TABLES):
        frame, labels, folds = load(path, 3000, 3)
        for train, test in folds:
            rules = reducta.induce_rules(reducta.Table(frame[train], labels[train], task="classes"))
            found = rules.match(frame[test], abstain=True)
            figures = np.array([(rule.confidence, rule.precision, rule.decision) for rule in rules])[found[found >= 0]]
            right = figures[:, 2] == labels[test][found >= 0]
            rows.append(np.c_[figures[:, :2], right, np.full(len(right), 1 / len(labels))])  # each table counts alike
    if not rows:
        return
    confidence, precision, right, weights = np.vstack(rows).T

    def band(claims: np.ndarray, low: float, high: float) -> tuple[float, float]:
        inside = (low < claims) & (claims <= high)
        return np.average(claims[inside], weights=weights[inside]), np.average(right[inside], weights=weights[inside])

    for low, high in pairwise(_BANDS):
        (claimed, seen), (fitted, then_seen) = band(confidence, low, high), band(precision, low, high)
        target = ("within 3 points", abs(seen - claimed) <= 0.03) if low < 0.9 < high else ("", None)
        other = f"by precision: claim {fitted:.3f}, right {then_seen:.3f}"
        points = f"{100 * (seen - claimed):+.1f} points"
        yield Result(
            f"rules that claim {low:.0%} to {high:.0%}",
            f"claim {claimed:.3f}, right {seen:.3f}",
            other,
            points,
            *target,
        )


def rare_class() -> Iterator[Result]:
    for path in public_tables("prediction/ai4i.*"):
        frame, labels, folds = load(path, 10_000, 5)
        frame, recalls = frame.drop("UDI", "Product ID", "TWF", "HDF", "PWF", "OSF", "RNF"), []
        for weights in ("balanced", None):
            predicted = np.zeros_like(labels)
            for train, test in folds:
                rules = reducta.induce_rules(reducta.Table(frame[train], labels[train], weights=weights))
                predicted[test] = rules.predict(frame[test])
            recalls.append([np.mean(predicted[labels == label] == label) for label in (1, 0)])
        balanced, plain = (f"{rare:.3f} and {common:.3f}" for rare, common in recalls)
        met = recalls[0][0] >= 0.8 and recalls[0][1] >= 0.9
        case = "ai4i without its leaks, balanced: recall of failures and of the rest"
        yield Result(case, balanced, f"unweighted {plain}", "", "≥ 0.8 and ≥ 0.9", met)


def later_period() -> Iterator[Result]:
    for path in public_tables("timeseries/occupancy.*"):
        log = reducta.read(path).source.frame
        breaks = np.flatnonzero(log["date"].diff().dt.total_hours().fill_null(0))
        for name, period in (("first", log[: breaks[0]]), ("second", log[breaks[0] : breaks[1]])):
            rules = reducta.induce_rules(reducta.Table(period))
            explained = rules.explain(last := log[breaks[1] :])
            right = (explained["prediction"] == last["Occupancy"]).mean()
            claims = f"claim {explained['confidence'].mean():.3f}, right {right:.3f}"
            yield Result(f"occupancy: rules of the {name} period on the last", claims, "", "")


def run() -> Iterator[Result]:
    yield from calibration()
    yield from rare_class()
    yield from later_period()
