"""Run the folds."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from reducta.blocks import BlockOptions, cut_blocks
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError, require_choice, unknown_name
from reducta.io import Source
from reducta.options import Names, as_names
from reducta.phrasing import listed
from reducta.prediction.cells import as_decision
from reducta.prediction.voting import Vote
from reducta.reduction.reducts import find_reduct
from reducta.relations import Radius
from reducta.rules import induce_rules
from reducta.runtime.progress import listening, report
from reducta.table import Table, require_table
from reducta.validation.folds import Fold, Folding, Rows, Subject, timestamps_of
from reducta.validation.results import Evaluation, Scores, Sweep
from reducta.validation.settings import LENGTHS, Settings, combinations, options_under, table_arguments


@overload
def evaluate(table: Table, cv: Any = 10, *, sweep: None = None, **options: Any) -> Evaluation: ...
@overload
def evaluate(table: Table, cv: Any = 10, *, sweep: Mapping[str, Iterable[Any]], **options: Any) -> Sweep: ...
def evaluate(  # type: ignore[misc]
    table: Table,
    cv: Any = 10,
    *,
    time: str | None = None,
    group: Any = None,
    split: str | None = None,
    seed: int = 0,
    classifier: str | None = None,
    blocks: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    measure: str | None = None,
    rank: str | None = None,
    search: str = "forward",
    epsilon: float | Literal["auto"] = 0.0,
    keep: Names = (),
) -> Evaluation | Sweep:
    """How well a reduct predicts rows that had no part in finding it, its cuts or its rules.

    Args:
        cv: The number of folds, a scikit-learn splitter, or pairs of training and held-out row positions.
        time: The column of times. Each fold then learns from the past and predicts the next period. By default
            the table's only column of timestamps, if it has one.
        group: The columns that tell machines or runs apart, or an array. Each fold then holds out whole groups.
        split: "shuffled", "time" or "group", to overrule what `time` and `group` imply.
        seed: Shuffles the folds.
        classifier: "rules" or "similarity". By default similarity for intervals or a radius, else rules.
        blocks: Treat the table as a log, and cut it first with these arguments of `to_blocks`, such as {"rows": 10}.
        sweep: Settings and the values to try, in every combination: overlap, dominance, radius, bins, missing,
            epsilon, search, measure, rank, and the block length as rows or every. The result is then a `Sweep`.

    The other arguments are those of `find_reduct`.
    """
    require_table(table)
    _ = table.encoded  # refuses a table whose rows are only on a cluster
    searching = {"measure": measure, "rank": rank, "search": search, "epsilon": epsilon, "keep": as_names("keep", keep)}
    trial = Trial(Folding(cv, split, seed), classifier, searching)

    def subject_of(length: Settings) -> Subject:
        if not length and not blocks:
            return Subject.of(table, time, group)
        given = dict(blocks or {}) | (dict.fromkeys(LENGTHS) | length if length else {})
        return _blocks_of(table, {"time": time, "group": group} | given)

    return trial.run(subject_of({})) if sweep is None else trial.sweep(subject_of, sweep)


@dataclass(frozen=True)
class Trial:
    """How to fold, search and predict."""

    folding: Folding
    classifier: str | None = None
    searching: Settings = field(default_factory=dict)
    """Arguments of `find_reduct`."""

    def __post_init__(self) -> None:
        if self.classifier is not None:
            require_choice("classifier", self.classifier, ("rules", "similarity"))

    def run(self, subject: Subject) -> Evaluation:
        return self._compare(subject, subject.table.options, [{}])[0]

    def sweep(self, subject_of: Callable[[Settings], Subject], grid: Mapping[str, Iterable[Any]]) -> Sweep:
        """`subject_of` makes the subject for a block length, given as {"rows": 10}, or as {} if that is not swept."""
        lengths, relations, searches = combinations(grid)
        points = []
        for length in lengths:
            subject = subject_of(length)
            for relation, options in [(relation, options_under(subject.table, relation)) for relation in relations]:
                found = self._compare(subject, options, searches)
                points += [(length | relation | search, one) for search, one in zip(searches, found, strict=True)]
        return Sweep(tuple(points))

    def _compare(self, subject: Subject, options: TableOptions, searches: list[Settings]) -> list[Evaluation]:
        """Several searches on the same folds."""
        table = subject.table
        if table.decision is None:
            raise ReductaError("Cross-validation predicts a decision, and this table has none. Name one.")
        classifier, classes = self.classifier or _default_classifier(subject, options), table.decision.values
        folds = self.folding.folds(subject)
        held, guessed, by_all = np.zeros((3, len(folds), len(classes)), np.int64)
        by_reduct = np.zeros((len(searches), *held.shape), np.int64)
        reducts: list[list[tuple[str, ...]]] = [[] for _ in searches]
        seconds = np.zeros((len(searches), len(folds)))
        for at, (train, test) in enumerate(folds):
            report(f"Validating on fold {at + 1} of {len(folds)}")
            with listening(lambda _: None):
                fold = _Fold(subject, options, (train, test), classifier)
                for point, search in enumerate(searches):
                    start = perf_counter()
                    reducts[point].append(find_reduct(fold.table, **self.searching | search).attributes)
                    seconds[point, at] = perf_counter() - start
                    by_reduct[point, at] = fold.right(reducts[point][-1])
                by_all[at] = fold.right(fold.table.attributes)
            held[at] = np.bincount(subject.labels[test], minlength=len(classes))
            commonest = np.bincount(subject.labels[train]).argmax()
            guessed[at, commonest] = held[at, commonest]
        score, split = partial(Scores.of, held=held, classes=classes), self.folding.kind(subject)
        return [
            Evaluation(
                reduct=score(right),
                all_columns=score(by_all),
                majority=score(guessed),
                chosen=_shares(chosen),
                reducts=tuple(chosen),
                classifier=classifier,
                split=split,
                rows=len(table),
                width=len(fold.table.attributes),
                cautions=_cautions(subject, split, folds),
                search_seconds=float(np.median(times)),
            )
            for right, chosen, times in zip(by_reduct, reducts, seconds, strict=True)
        ]


class _Fold:
    """A new table of the training rows alone, so that its cuts, spreads and values owe nothing to the others."""

    def __init__(self, subject: Subject, options: TableOptions, rows: Fold, classifier: str) -> None:
        whole, (train, test) = subject.table, rows
        assert whole.decision is not None
        name, used = whole.decision.name, set(subject.columns)
        inside = name in whole.source.names
        options = replace(
            options,
            ignore=tuple(column for column in whole.source.names if column not in used and column != name),
            include=tuple(subject.columns),  # what is an identifier was settled on the whole table
            nominal=options.with_nominal([name] * inside).nominal,
        )
        decision = name if inside else as_decision(subject.labels[train])
        self.table = Table(Source(whole.source.cells[train]), decision, **table_arguments(options))
        self._held, self._truth = Source(whole.source.cells[test]), subject.labels[test]
        self._labels = np.unique(subject.labels[train])  # classes are numbered in sorted order in both tables
        self._classes, self._classifier = len(whole.decision.values), classifier
        self._right: dict[tuple[str, ...], NDArray[np.intp]] = {}

    def right(self, attributes: tuple[str, ...]) -> NDArray[np.intp]:
        """How many held-out rows of each class these attributes predict rightly."""
        if attributes not in self._right:
            hits = self._truth[self._labels[self._predict(attributes)] == self._truth]
            self._right[attributes] = np.bincount(hits, minlength=self._classes)
        return self._right[attributes]

    def _predict(self, attributes: tuple[str, ...]) -> Rows:
        if self._classifier == "similarity":
            return Vote(self.table, attributes).shares(self._held).argmax(axis=1)
        assert self.table.decision is not None
        rules = induce_rules(self.table, attributes)
        return rules.labels[rules.match(self._held)]


def _default_classifier(subject: Subject, options: TableOptions) -> str:
    measured = ("interval", "binned", "numeric") if isinstance(options.numeric, Radius) else ("interval",)
    columns = (column for column in subject.table.conditions if column.name not in subject.bookkeeping)
    return "similarity" if any(column.kind in measured for column in columns) else "rules"


def _shares(reducts: list[tuple[str, ...]]) -> dict[str, float]:
    counts = Counter(name for reduct in reducts for name in reduct)
    return {name: count / len(reducts) for name, count in counts.most_common()}


def _cautions(subject: Subject, split: str, folds: list[Fold]) -> tuple[str, ...]:
    table, cautions = subject.table, []
    assert table.decision is not None
    if split == "shuffled" and (timestamps_of(table) or subject.times is not None):
        cautions.append("The rows have times, and shuffled folds flatter a log. Split by time or by group.")
    unseen = {label for train, test in folds for label in np.setdiff1d(subject.labels[test], subject.labels[train])}
    if unseen:
        names = listed(table.decision.values[label] for label in sorted(unseen))
        cautions.append(f"Held out by a fold that had no row of it to learn from: {names}.")
    return tuple(cautions)


def _blocks_of(log: Table, given: Settings) -> Subject:
    if log.decision is None or log.decision.name not in log.source.names:
        raise ReductaError("Blocks need the decision to be one of the log's columns.")
    for name in given.keys() - BlockOptions.__dataclass_fields__.keys():
        raise unknown_name("option of blocks", name, BlockOptions.__dataclass_fields__)
    arguments = table_arguments(log.options)
    roles = {role: arguments[role] for role in ("ignore", "include", "nominal")}
    roles["ignore"] = [
        name for name in roles["ignore"] if name not in (given["time"], *as_names("group", given["group"]))
    ]
    blocks = cut_blocks(log.source, log.decision.name, BlockOptions(**roles | given))
    return Subject.of_blocks(Table(blocks.source, **blocks.table_options(arguments)), blocks)
