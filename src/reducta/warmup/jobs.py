"""Small jobs whose only use is that they call the kernels. Run as a module, it does those that are named."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import reducta
from reducta.selection.leaks import possible_leaks


def _words() -> "reducta.Table":
    """A table that no kernel encodes, so that a job on it comes straight to its own kernels."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, (600, 6))
    codes[:, -1] = (codes[:, 0] + codes[:, 1] > 2) ^ (rng.random(len(codes)) < 0.05)
    return reducta.Table(pl.DataFrame(np.array(list("abc"))[codes]))


def _first_rules() -> None:
    table = _words()
    reducta.induce_rules(table, table.attributes).predict(table.source.frame)


def _frame(rows: int = 600, *, missing: float = 0.0, values: int = 4, target: bool = False) -> pl.DataFrame:
    """Words, whole numbers and measurements. `values` sets how wide the codes of one column are."""
    rng = np.random.default_rng(0)
    whole, measured = rng.integers(0, 3, (rows, 6)), rng.normal(size=(rows, 4))
    amount = whole[:, 0] + whole[:, 1] * measured[:, 0] + measured[:, 1] + 0.3 * rng.normal(size=rows)
    columns = {f"whole{at}": column for at, column in enumerate(whole.T)}
    columns |= {f"measured{at}": column for at, column in enumerate(measured.T)}
    columns["word"] = np.char.add("w", rng.permutation(np.arange(rows) % values).astype(str))
    frame = pl.DataFrame(columns).select(pl.when(pl.Series(rng.random(rows) >= missing)).then(name) for name in columns)
    return frame.with_columns(decision=amount if target else np.digitize(amount, [0, 2]))


def _tables(**options: Any) -> Iterator["reducta.Table"]:
    """Small and tall tables, with codes of one, two and four bytes."""
    missing = options.pop("missing", 0.0)
    for rows, values in ((600, 4), (6_000, 300)):
        yield reducta.Table(_frame(rows, missing=missing, values=values), include="word", **options)


def _reducts(tables: Iterable["reducta.Table"], measures: Iterable[Any]) -> None:
    for table in tables:
        for measure in measures:
            reducta.find_reduct(table, measure, search="core-first").to_dict()
        reducta.approximate(table).conflicts()
        reducta.check_reduct(table, table.attributes[:2])


def _equivalences() -> None:
    many_values = reducta.Table(_frame(140_000, values=70_000), include="word")
    _reducts([*_tables(), many_values], [None, "positive"])
    for table in _tables(decision=None):
        reducta.find_reduct(table)
    _reducts(_tables(), ["upper", "majority", reducta.Precision(0.9)])


def _similarities(**options: Any) -> None:
    _reducts(_tables(**options), [None, "positive", "entropy", reducta.Precision(0.9)])


def _intervals() -> None:
    for rows, relation in product((200, 3_000), (reducta.Overlap(), reducta.Dominance())):
        frame = _frame(rows).select("^measured.*$", "decision")
        ends = {f"{name}_{end}": frame[name] + at for name in frame.columns[:-1] for at, end in enumerate("ab")}
        table = reducta.Table(pl.DataFrame(ends), frame["decision"], intervals=relation, pair_adjacent=True)
        _reducts([table], [None, "positive"])
        reducta.count_reducts(table)


def _all_reducts() -> None:
    rng = np.random.default_rng(0)
    wide = [reducta.Table(rng.integers(0, 3, shape)) for shape in ((8, 70), (200, 26), (3_000, 12))]
    for table in [*wide, *_tables(), reducta.Table(_frame(missing=0.1))]:
        list(islice(reducta.all_reducts(table), 10))
        reducta.count_reducts(table)
        reducta.shortest_reduct(table)
        list(islice(reducta.local_reducts(table, 0), 10))
    for table in _tables():
        reducta.bireducts(table, 2)


def _for_new_rows(*, target: bool) -> None:
    for frame, weights in product((_frame(target=target), _frame(6_000, missing=0.1, target=target)), (False, True)):
        table = reducta.Table(frame, weights=np.arange(len(frame)) % 3 + 1.0 if weights else None)
        reducta.rank_attributes(table, runs=2)
        reducta.induce_rules(table).predict(frame)
    estimator = reducta.SimilarityRegressor() if target else reducta.SimilarityClassifier()
    frame = _frame(missing=0.1, target=target)
    estimator.fit(frame.drop("decision"), frame["decision"]).predict(frame.drop("decision"))
    if not target:
        for table in _tables():
            reducta.induce_rules(table, table.attributes, prune=False).predict(table.source.frame)


def _scales() -> None:
    frame = _frame().with_columns(letter=pl.col("word").replace({"w0": "a", "w1": "a", "w2": "b", "w3": "c"}))
    system = reducta.MultiScale(frame, "decision", scales={"word": ["word", "letter"]})
    system.optimal_combinations(limit=1_000_000)
    system.conflict()
    system.prepare_changes()
    system.set_decision(0, 1)
    system.set_value(1, "measured0", 0.5)
    system.remove_row(system.add_row(frame.row(0, named=True)))
    system.regroup("word", 2, "w1", "b")
    system.optimal_scale()


def _files_and_sites() -> None:
    with TemporaryDirectory() as folder:
        _frame(60_000).write_csv(Path(folder, "table.csv"))
        reducta.find_reduct(reducta.read(Path(folder, "table.csv")))
    for missing in (0.0, 0.1):
        frame = _frame(missing=missing).with_row_index("key")
        sites = [frame.select("key", columns, "decision") for columns in ("^whole.*$", "^measured.*$")]
        for measure in (None, reducta.Precision(0.9)):
            reducta.global_reduct(sites, "key", measure=measure)


# By the package or module whose usual kernels each compiles.
AHEAD: dict[str, Callable[[], object]] = {
    "granules": lambda: reducta.find_reduct(_words()),
    "selection.effects": lambda: possible_leaks(_words()),
    "selection.voting": lambda: reducta.select_attributes(_words()),
    "rules": _first_rules,
}
# Neighbours run at the same time, so they share few kernels.
EVERYTHING: dict[str, Callable[[], object]] = {
    "classes": lambda: _for_new_rows(target=False),
    "equivalences": _equivalences,
    "missing values": lambda: _similarities(missing=0.2),
    "all reducts": _all_reducts,
    "radii": lambda: _similarities(numeric=reducta.Radius()),
    "numbers": lambda: _for_new_rows(target=True),
    "scales": _scales,
    "intervals": _intervals,
    "fuzzy": lambda: _reducts(_tables(numeric=reducta.Fuzzy()), [None]),
    "files and sites": _files_and_sites,
}

if __name__ == "__main__":
    gc.set_threshold(1_000_000)
    for name in sys.argv[1:]:
        (AHEAD | EVERYTHING)[name]()
