"""Intervals and radii against their definitions in NumPy, one row against all at a time. Building the table counts."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

import reducta
from benchmarks.harness import Result, best_time, duration, faster, figure, public_tables, within
from reducta import Dominance, Overlap, Radius

Relation = Overlap | Dominance | Radius

_PAPER_TABLES = [
    "landsat-train",
    "colon",
    "divorce",
    "libras",
    "musk1",
    "sonar",
    "sports-articles",
    "turkish-music-emotion",
]
_TIMED_ROWS = 60


def widened(values: np.ndarray, deviations: float = 2.0) -> tuple[np.ndarray, np.ndarray]:
    """The recipe for intervals: a value ± so many standard deviations of its column, times a draw from 0.5 to 1.5."""
    half = np.random.default_rng(0).uniform(0.5, 1.5, values.shape) * deviations * values.std(axis=1, keepdims=True)
    return values - half, values + half


def clustered(rows: int, clusters: int, spread: float, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Normal clouds about centres of unit spread, in 36 columns and 6 classes. A share of the labels is random."""
    rng, columns, classes = np.random.default_rng(0), 36, 6
    cluster = rng.integers(0, clusters, rows)
    values = np.stack([rng.normal(centres[cluster], spread) for centres in rng.normal(size=(columns, clusters))])
    return values, np.where(rng.random(rows) < noise, rng.integers(0, classes, rows), cluster % classes)


def frame_of(low: np.ndarray, high: np.ndarray, labels: np.ndarray, relation: Relation) -> pl.DataFrame:
    ends = {"": low} if isinstance(relation, Radius) else {"_min": low, "_max": high}
    return pl.DataFrame({f"a{at}{end}": ends[end][at] for at in range(len(low)) for end in ends} | {"d": labels})


def table_of(frame: pl.DataFrame, relation: Relation) -> reducta.Table:
    return reducta.Table(frame, **{"numeric" if isinstance(relation, Radius) else "intervals": relation})


def similar_by_definition(low: np.ndarray, high: np.ndarray, relation: Relation) -> Callable[[int], np.ndarray]:
    centre, half = (low + high) / 2, np.maximum((high - low) / 2, 1e-300)  # equal points are 0 apart, not 0/0
    scaled = low / low.std(axis=1, keepdims=True)

    def similar(row: int) -> np.ndarray:
        if isinstance(relation, Radius):
            return (((scaled - scaled[:, [row]]) / relation.radius) ** 2).sum(axis=0) <= 1 + 1e-9
        if isinstance(relation, Dominance):
            delta = np.minimum(1, abs(centre - centre[:, [row]]) / (half + half[:, [row]]))
            return ((delta / relation.threshold) ** 2).sum(axis=0) <= 1 + 1e-9
        shared = np.minimum(high, high[:, [row]]) - np.maximum(low, low[:, [row]])
        span = np.maximum(high, high[:, [row]]) - np.minimum(low, low[:, [row]])
        return (shared / span > relation.threshold + 1e-9).all(axis=0)

    return similar


def positive_by_definition(low: np.ndarray, high: np.ndarray, labels: np.ndarray, relation: Relation) -> list[int]:
    with np.errstate(all="ignore"):
        similar = similar_by_definition(low, high, relation)
        return [row for row, label in enumerate(labels) if (labels[similar(row)] == label).all()]


def positive(frame: pl.DataFrame, relation: Relation) -> np.ndarray:
    return reducta.approximate(table_of(frame, relation)).positive


def positive_times(values: np.ndarray, labels: np.ndarray, relation: Relation) -> tuple[float, float]:
    low, high = widened(values)
    frame, start = frame_of(low, high, labels, relation), time.perf_counter()
    wanted = positive_by_definition(low, high, labels, relation)
    baseline = time.perf_counter() - start
    assert positive(frame, relation).tolist() == wanted
    return best_time(lambda: positive(frame, relation), 0.1), baseline


def median_ratio(case: str, times: list[tuple[float, float]]) -> Result:
    ratios = [baseline / ours for ours, baseline in times]
    ours, baseline = (duration(float(seconds)) for seconds in np.median(times, axis=0))
    spread = f"{figure(float(np.median(ratios)))}× as fast, from {figure(min(ratios))}× to {figure(max(ratios))}×"
    return Result(f"positive region, median of {len(times)} public tables, {case}", ours, f"NumPy {baseline}", spread)


def positive_regions() -> Iterator[Result]:
    relation, landsat, by_table = Dominance(0.2), None, []
    for name in _PAPER_TABLES:
        for path in public_tables(f"numeric/{name}.csv"):
            frame = pl.read_csv(path, infer_schema_length=None).sample(fraction=1, shuffle=True, seed=0)
            values, labels = frame[:, :-1].to_numpy().T.astype(float, order="C"), frame[:, -1].rank("dense").to_numpy()
            tenths = [len(labels) * tenth // 10 for tenth in range(1, 11)]
            times = [positive_times(values[:, :rows], labels[:rows], relation) for rows in tenths]
            ratios = " ".join(figure(baseline / ours) for ours, baseline in times)
            case = f"positive region, {name}, {len(labels):,} × {len(values)}; ratios at 10% to 100% of rows: {ratios}"
            yield faster(case, *times[-1], "NumPy", 100 if name == "landsat-train" else None)
            landsat = landsat or times[-1][1]
            by_table.append(times)
    if by_table:
        yield median_ratio("all rows", [times[-1] for times in by_table])
        yield median_ratio("a tenth of the rows", [times[0] for times in by_table])
    landsat = landsat or positive_times(*clustered(4_435, 6, 0.5, 0), relation)[1]
    for clusters, spread, noise in ((6, 0.5, 0.001), (1000, 0.5, 0.001), (20, 0.15, 0.05)):
        values, labels = clustered(1_000_000, clusters, spread, noise)
        frame = frame_of(*widened(values), labels, relation)
        start = time.perf_counter()
        share = len(positive(frame, relation)) / len(labels)
        case = f"positive region ({share:.0%}), 1,000,000 × 36 in {clusters:,} clusters, {noise:.1%} of labels random"
        yield within(case, time.perf_counter() - start, landsat, "NumPy on 4,435", 12)


def greedy_time_by_definition(
    low: np.ndarray, high: np.ndarray, labels: np.ndarray, relation: Relation, picks: list[int]
) -> float:
    """The forward rounds alone. Every row and every candidate of a round cost the same, so a few are timed for all."""
    seconds = 0.0
    for count in range(1, len(picks) + 1):
        similar = similar_by_definition(low[picks[:count]], high[picks[:count]], relation)

        def some_rows(similar: Callable[[int], np.ndarray] = similar) -> list[float]:
            return [np.mean(labels[similar(row)] == labels[row]) for row in range(_TIMED_ROWS)]

        seconds += best_time(some_rows, 0.02) * len(labels) / _TIMED_ROWS * (len(low) - count + 1)
    return seconds


def forward_by_definition(low: np.ndarray, high: np.ndarray, labels: np.ndarray, relation: Relation) -> list[int]:
    def entropy(columns: list[int]) -> float:
        similar = similar_by_definition(low[columns], high[columns], relation)
        return -np.log2([np.mean(labels[similar(row)] == label) for row, label in enumerate(labels)]).mean()

    picks, goal = [], entropy(list(range(len(low)))) + 1e-12
    while not picks or entropy(picks) > goal:
        picks.append(min((at for at in range(len(low)) if at not in picks), key=lambda at: entropy([*picks, at])))
    return picks


def reduct_case(rows: int, relation: Relation, measure: str, at_least: float | None, whole: bool = False) -> Result:
    values = np.random.default_rng(1).normal(size=(50, rows))
    labels = np.digitize(values[0] + values[3] * values[5] + values[7] / 2, [-0.5, 0.5])
    low, high = (values, values) if isinstance(relation, Radius) else widened(values, 0.75)
    frame = frame_of(low, high, labels, relation)

    def reduce() -> reducta.Reduct:
        return reducta.find_reduct(table_of(frame, relation), measure)

    result = reduce()
    picks = [int(name[1:]) for name in (*result.attributes, *result.dropped)]
    case = f"`{measure}` reduct, {rows:,} × 50, {relation}: {len(result.attributes)} columns kept"
    baseline = greedy_time_by_definition(low, high, labels, relation, picks)
    if whole:
        start = time.perf_counter()
        assert set(forward_by_definition(low, high, labels, relation)) == set(picks)
        seconds = time.perf_counter() - start
        return faster(
            f"{case}; the estimate was {duration(baseline)}",
            best_time(reduce, 0.5),
            seconds,
            "NumPy, run whole,",
            at_least,
        )
    return faster(case, best_time(reduce, 0.5), baseline, "NumPy, estimated,", at_least)


def reducts() -> Iterator[Result]:
    sparse, dense = (Overlap(0.2), Dominance(0.2), Radius(1.0)), (Overlap(0.0), Dominance(0.8), Radius(3.0))
    for relation in (*sparse, *dense):
        for measure in ("positive", "entropy"):
            yield reduct_case(3_000, relation, measure, 200)
    yield reduct_case(3_000, Overlap(0.2), "entropy", 200, whole=True)
    for relation in sparse:
        yield reduct_case(20_000, relation, "entropy", None)


def run() -> Iterator[Result]:
    yield from positive_regions()
    yield from reducts()
