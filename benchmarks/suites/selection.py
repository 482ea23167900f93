"""How well `select_attributes`' columns predict held-out rows, beside as many chosen by other selectors.

The peers take minutes. Where REDUCTA_BENCHMARK_CACHE names a file, their picks and all scores are kept in it.
"""

import json
import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import reducta
from benchmarks import selection_panel as panel
from benchmarks.harness import Result, public_tables
from benchmarks.selection_panel import CLASSES, NUMBERS, TUNING, WORKING, Case
from tests.tables import planted

_SIZES = (5, 10, 20)
_PEERS = ("LightGBM gain", "LightGBM elimination", "random forest", "mRMR")

Scores = dict[tuple[str, Any, bool], float]
"""The mean over the folds, by selector, size and whether neighbours judged."""


class _Cache:
    def __init__(self) -> None:
        self._file = Path(os.environ.get("REDUCTA_BENCHMARK_CACHE", os.devnull))
        self._known = dict(map(json.loads, self._file.read_text().splitlines())) if self._file.exists() else {}

    def __call__(self, key: str, work: Callable[..., Any], *arguments: Any) -> Any:
        if key not in self._known:
            self._known[key] = work(*arguments)
            with self._file.open("a") as file:
                print(json.dumps([key, self._known[key]]), file=file)
        return self._known[key]


def _select(case: Case, rows: Any, k: int | None = None, y: Any = None) -> list[int]:
    task = "number" if case.is_number else "classes"
    table = reducta.Table(case.frame[rows], case.y[rows] if y is None else y, task=task)
    return [case.frame.columns.index(name) for name in reducta.select_attributes(table, k).attributes]


def _scores(cached: _Cache, label: str, case: Case, sizes: Sequence[int], mrmr: Any = None) -> Scores:
    """With `mrmr`'s picks, all peers and both judges; else LightGBM alone."""
    found, width = defaultdict(list), case.x.shape[1]
    for fold, (train, test) in enumerate(case.folds()):
        gain = cached(f"gain|{label}|{fold}", panel.lightgbm_gain, case, train)
        orders = {"ours": _select(case, train, max(sizes)), "LightGBM gain": gain}
        if mrmr:
            orders["LightGBM elimination"] = cached(
                f"rfe|{label}|{fold}", panel.lightgbm_elimination, case, train, gain
            )
            orders["random forest"] = cached(f"rf|{label}|{fold}", panel.random_forest, case, train)
            orders["mRMR"] = mrmr[fold]
        chosen = {(name, size): order[:size] for name, order in orders.items() for size in sizes}
        chosen |= {("ours", "stop"): _select(case, train), ("all", "stop"): list(range(width))}
        found["size", "stop", False].append(len(chosen["ours", "stop"]))
        for (name, size), columns in chosen.items():
            for near in (False, True) if mrmr else (False,):
                key = f"{label}|{fold}|{near}|{sorted(columns) if len(columns) < width else 'all'}"
                judge = panel.by_neighbours if near else panel.by_lightgbm
                found[name, size, near].append(cached(key, judge, case, train, test, columns))
    return {key: float(np.mean(scores)) for key, scores in found.items()}


def _mean(tables: dict[str, Scores], names: Any) -> Scores:
    return {key: float(np.mean([tables[name][key] for name in names])) for key in tables[next(iter(names))]}


def _at_size(case: str, scores: Scores, size: Any, near: bool = False, lead: float | None = None) -> Result:
    """`lead` is the points to be ahead of LightGBM's gain by, and then no other peer may be ahead."""
    ours, peers = (
        scores["ours", size, near],
        {name: scores[name, size, near] for name in _PEERS if (name, size, near) in scores},
    )
    ahead = {name: 100 * (ours - score) for name, score in peers.items()}
    ratio = f"{ahead[_PEERS[0]]:+.1f} points on gain" + f", {min(ahead.values()):+.1f} on the best" * (len(peers) > 1)
    others = ", ".join(f"{name} {score:.3f}" for name, score in peers.items())
    if lead is None:
        return Result(case, f"{ours:.3f}", others, ratio)
    target = f"≥ {lead:g} points on gain" if lead else "not behind"
    return Result(case, f"{ours:.3f}", others, ratio, target, ahead[_PEERS[0]] >= lead and min(ahead.values()) >= 0)


def _spread(case: str, tables: list[Scores], size: int) -> Result:
    leads = np.array([100 * (one["ours", size, False] - one[_PEERS[0], size, False]) for one in tables])
    ratio = f"median {np.median(leads):+.1f} points, from {leads.min():+.1f} to {leads.max():+.1f}"
    return Result(f"{case}, table by table", f"ahead on {np.count_nonzero(leads > 0)}", _PEERS[0], ratio)


def _at_stop(case: str, scores: Scores, within: float | None = None, most: float = np.inf) -> Result:
    ours, whole, size = (scores[name, "stop", False] for name in ("ours", "all", "size"))
    line = Result(
        case, f"{ours:.3f} with {size:.1f}", f"all columns {whole:.3f}", f"{100 * (ours - whole):+.1f} points"
    )
    target = f"within {within:g}" + f", with ≤ {most:g}" * (most < np.inf) if within else ""
    return line._replace(target=target, met=100 * (whole - ours) <= within and size <= most if within else None)


def _classes(cached: _Cache) -> Iterator[Result]:
    cases = [panel.load(name) for name in CLASSES]
    picks = cached("mrmr", panel.mrmr, cases, max(_SIZES))
    tables = {case.name: _scores(cached, case.name, case, _SIZES, own) for case, own in zip(cases, picks, strict=True)}
    whole = _mean(tables, CLASSES)
    for size in _SIZES:
        yield _at_size(f"22 tables, {size} picks", whole, size, lead=2 if size < 20 else 0)
    for size in _SIZES:
        yield _at_size(f"22 tables, {size} picks, judged by neighbours", whole, size, near=True, lead=0)
    yield _at_stop("22 tables, its own stop", whole, 1.5, 22)
    for part, names in {"22": CLASSES, "11 confirming": {*CLASSES} - TUNING}.items():
        yield from (
            _spread(f"the {part} tables, {size} picks", [tables[name] for name in names], size) for size in _SIZES
        )
    for part, names in {"tuning": TUNING & {*CLASSES}, "confirming": {*CLASSES} - TUNING}.items():
        yield from (_at_size(f"the 11 {part} tables, {size} picks", _mean(tables, names), size) for size in _SIZES)
        yield _at_stop(f"the 11 {part} tables, its own stop", _mean(tables, names))

    small = [case for case in cases if case.x.size < 200_000]
    shuffles = [(case, np.random.default_rng(seed).permutation(case.y)) for case in small for seed in range(20)]
    empty = sum(not _select(case, slice(None), y=y) for case, y in shuffles)
    case = f"shuffled labels, 20 times on each of the {len(small)} smallest"
    yield Result(case, f"nothing in {empty} of {len(shuffles)}", "", "", "19 in 20", empty >= 0.95 * len(shuffles))


def _others(cached: _Cache) -> Iterator[Result]:
    numbers = {name: _scores(cached, name, panel.load(name), _SIZES[:2]) for name in NUMBERS}
    yield from (_at_size(f"5 numeric decisions, R², {k} picks", _mean(numbers, NUMBERS), k, lead=0) for k in _SIZES[:2])
    working = {}
    for name, size in WORKING.items():
        scores = _scores(cached, f"w-{name}", case := panel.load(name, working=True), [size])
        working[name] = {(who, "k" if at == size else at, near): score for (who, at, near), score in scores.items()}
        yield _at_size(f"{name}, {'R²' if case.is_number else 'AUC'}, {size} picks", working[name], "k")
        yield _at_stop(f"{name}, its own stop", scores, 1 if name in ("bank", "telco") else None)
    yield _at_size("the mean of those 5", _mean(working, WORKING), "k", lead=0)


def _planted() -> Result:
    wanted, make = {"x0", "x3", "x5", "x7", "x11", "x13"}, partial(planted, 5000, noise=0.2)
    found = [set(reducta.select_attributes(reducta.Table(*make(seed=seed))).attributes) for seed in range(100, 120)]
    right = sum(wanted <= names and len(names - wanted) <= 1 for names in found)
    case = "6 planted of 50 columns, 5,000 rows, 20% of labels random"
    return Result(
        case, f"right in {right} of {len(found)}", "", "", "those, and at most one other", right == len(found)
    )


def run() -> Iterator[Result]:
    if public_tables("prediction/*"):
        with warnings.catch_warnings(action="ignore"):  # of classes too small for three folds, and of empty columns
            cached = _Cache()
            yield from _classes(cached)
            yield from _others(cached)
    yield _planted()
