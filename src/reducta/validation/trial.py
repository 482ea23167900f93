"""Run the folds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from reducta.encoding.weights import BALANCED
from reducta.notices import Notice
from reducta.phrasing import listed
from reducta.prediction.shares import Shares
from reducta.reduction.choice import choose_attributes
from reducta.reduction.results import Reduct
from reducta.runtime.progress import track
from reducta.selection.leaks import possible_leaks
from reducta.selection.result import Selection
from reducta.table import Table
from reducta.table.timing import RowContext
from reducta.validation import verdict
from reducta.validation.folds import Fold, Folding
from reducta.validation.judges import Hearing, default_judge, name_of, require_judge, takes_weights
from reducta.validation.results import Evaluation, Point
from reducta.validation.scores import HeldOut, Marks, Predictions, Rows
from reducta.validation.settings import Settings
from reducta.validation.subject import Subject

_CURVE_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50, 100, 200, 500)


class Picks(NamedTuple):
    attributes: tuple[str, ...]
    order: tuple[str, ...]
    """For the curve: those, and then any that would have come next."""
    method: str
    result: Any = None

    @classmethod
    def of(cls, found: Reduct | Selection) -> "Picks":
        selection = found.selection if isinstance(found, Reduct) else found
        if selection is None:
            return cls(found.attributes, found.attributes, "reduct", found)
        return cls(selection.attributes, tuple(step.attribute for step in selection.steps), "selection", selection)


def pick(table: Table, attributes: Sequence[str] | None = None, **request: Any) -> Picks:
    if attributes is not None:
        names = table.names(table.indices(attributes))
        return Picks(names, names, "given")
    return Picks.of(choose_attributes(table, **request))


@dataclass(frozen=True)
class Trial:
    """How to fold, choose and predict."""

    folding: Folding
    judge: Any = None
    request: Settings = field(default_factory=dict)
    """For `choose`, which also gets a table and its `time` and `group`."""
    choose: Callable[..., Picks] = pick

    def __post_init__(self) -> None:
        if self.judge is not None:
            require_judge(self.judge)

    def on_all_rows(self, subject: Subject) -> Picks:
        return self.choose(subject.table, **self.request | subject.context())

    def run(self, subject: Subject) -> Evaluation:
        folds = self.folding.folds(subject)
        found = self.compare(subject, folds, {}, [{}], with_curve=True)[0]
        leaks = possible_leaks(subject.table, RowContext(subject.context()["time"], subject.groups))
        return replace(found, cautions=(*leaks, *found.cautions, *self._rare_class(found, folds)))

    def _rare_class(self, found: Evaluation, folds: list[Fold]) -> list[Notice]:
        """Attributes that fail by never naming a rare class are tried again, with a judge that looks for it."""
        subject, table = found.subject, found.table
        if found.beats_baseline or not (subject.classes and found.mean_size) or table.weights is not None:
            return []
        sizes = np.bincount(subject.truth[subject.rows])
        rare = subject.classes[sizes.argmin()]
        if 3 * sizes.min() > sizes.max() or found.reduct.recall.get(rare, 1) > 0.25 or not takes_weights(self.judge):
            return []
        reducts = iter(found.reducts)
        again = replace(self, choose=lambda *_, **__: Picks(next(reducts), (), found.method))
        even = replace(subject, table=table.take(np.arange(len(table.source)), weights=BALANCED))
        return [verdict.rare_class(rare, sizes.min() / sizes.sum(), again.compare(even, folds, {}, [{}])[0])]

    def compare(
        self, subject: Subject, folds: list[Fold], changes: Settings, requests: list[Settings], with_curve: bool = False
    ) -> list[Evaluation]:
        """Several requests on the same folds, whose tables have these changed options."""
        table, done = subject.table, []
        judge = (
            default_judge(table, changes.get("numeric", table.options.numeric)) if self.judge is None else self.judge
        )
        for fold in track(folds, "Validating"):
            run = _Run(subject, fold, changes, judge, self.folding.seed)
            done.append([run.outcome(self.choose, self.request | one, with_curve) for one in requests])
        rows = np.concatenate([test for _, test in folds])
        numbers = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        truth, weights, kind = subject.truth[rows], subject.weights[rows], self.folding.kind(subject)
        groups = subject.groups[rows] if kind == "group" and subject.groups is not None else None
        held = HeldOut(rows, numbers, truth, weights, subject.classes, table.is_balanced, kind == "shuffled", groups)
        return [self._summed(subject, judge, folds, held, outcomes) for outcomes in zip(*done, strict=True)]

    def _summed(
        self, subject: Subject, judge: Any, folds: list[Fold], held: HeldOut, outcomes: Sequence["_Outcome"]
    ) -> Evaluation:
        chosen, everything, guess = (Marks.joined([one.marks[at] for one in outcomes]) for at in range(3))
        reducts = tuple(one.picks.attributes for one in outcomes)
        counts = Counter(name for reduct in reducts for name in reduct)
        scores, majority = held.scores(chosen), held.scores(guess)
        # Folds whose commonest classes differ can make the guess look worse than any constant one.
        baseline, noise = max(majority.score, held.chance), held.noise(chosen.values)
        method = Counter(one.picks.method for one in outcomes).most_common(1)[0][0]
        cautions = [*subject.cautions, *_cautions(subject, self.folding.kind(subject), folds, judge, method)]
        return Evaluation(
            reduct=scores,
            all_columns=held.scores(everything),
            majority=majority,
            baseline=baseline,
            noise=noise,
            shortfall_noise=held.noise(everything.values, chosen.values),
            curve=_curve(held, outcomes, baseline),
            chosen={name: count / len(reducts) for name, count in counts.most_common()},
            reducts=reducts,
            method=method,
            classifier=name_of(judge),
            split=self.folding.kind(subject),
            rows=len(subject.table),
            width=len(subject.table.attributes),
            cautions=tuple(cautions),
            search_seconds=float(np.median([one.seconds for one in outcomes])),
            trial=self,
            subject=subject,
            held_out=(held.rows, held.fold, chosen.values),
        )


class _Outcome(NamedTuple):
    picks: Picks
    seconds: float
    marks: tuple[Marks, Marks, Marks]
    """From the chosen attributes, from all, and from none."""
    by_size: dict[int, Any]
    """The values predicted from the first so many picks."""


class _Run:
    """One fold. Its table holds the training rows alone, so that its cuts and spreads owe nothing to the others."""

    def __init__(self, subject: Subject, fold: Fold, changes: Settings, judge: Any, seed: int) -> None:
        self._subject, (self._train, self._test) = subject, fold
        table, held = subject.table.take(self._train, **changes), subject.table.source.take(self._test)
        self._hearing = Hearing(judge, table, held, subject.context(self._train), seed)
        self._known = {frozenset[str](): self._guess()}

    def outcome(self, choose: Callable[..., Picks], request: Settings, with_curve: bool) -> _Outcome:
        table, start = self._hearing.table, perf_counter()
        picks = choose(table, **request | self._hearing.context)._replace(result=None)
        seconds = perf_counter() - start
        marks = self._marks(picks.attributes), self._marks(table.attributes), self._marks(())
        sizes = [0, *(size for size in _CURVE_SIZES if size < len(picks.order)), len(picks.order)] if with_curve else []
        return _Outcome(picks, seconds, marks, {size: self._predict(picks.order[:size]).values for size in sizes})

    def _marks(self, attributes: Sequence[str]) -> Marks:
        return Marks.of(self._predict(attributes), self._subject.truth[self._test], self._subject.weights[self._test])

    def _predict(self, attributes: Sequence[str]) -> Predictions:
        """In the classes of the whole table. Where training holds only one, there is nothing to learn."""
        key = frozenset(attributes if np.ptp(self._subject.truth[self._train]) else ())
        if key not in self._known:
            self._known[key] = self._widened(self._hearing.predict(attributes))
        return self._known[key]

    def _widened(self, found: Predictions) -> Predictions:
        classes = self._subject.classes
        if classes is None:
            return found
        present: Rows = np.unique(self._subject.truth[self._train])
        if len(present) == len(classes) or found.shares is None:
            return found._replace(values=present[found.values])
        lines = np.zeros((len(found.shares.lines), len(classes)))
        lines[:, present] = found.shares.lines
        shares = Shares(lines, found.shares.line_of).with_pseudo_count(len(self._train))
        return found._replace(values=present[found.values], shares=shares)

    def _guess(self) -> Predictions:
        """The training rows' mean, or their commonest class."""
        table, rows, weights = self._hearing.table, len(self._test), self._subject.weights[self._train]
        if table.targets is not None:
            return Predictions(np.full(rows, np.average(table.targets, weights=weights)))
        labels: Any = table.encoded.labels
        sizes = np.bincount(labels, table.weights)
        shares = Shares(sizes[None] / sizes.sum(), np.zeros(rows, np.intp))
        commonest = np.bincount(labels, weights).argmax()
        return self._widened(Predictions(np.full(rows, commonest), shares))


def _curve(held: HeldOut, outcomes: Sequence[_Outcome], baseline: float) -> tuple[Point, ...]:
    """As far as half of the folds have picks. One with fewer than a point's size uses all that it has."""
    if not outcomes[0].by_size:
        return ()
    lengths, points = sorted(len(one.picks.order) for one in outcomes), [Point(0, baseline, 0.0)]
    reach = lengths[len(lengths) // 2]
    known = {*_CURVE_SIZES, lengths[-1]}  # the sizes at which every fold was judged, or had run out
    for size in sorted(size for size in known if 0 < size <= reach):
        values = np.concatenate([one.by_size[min(size, len(one.picks.order))] for one in outcomes])
        points.append(Point(size, held.score(values), held.noise(values)))
    return tuple(points)


def _cautions(subject: Subject, split: str, folds: list[Fold], judge: Any, method: str) -> list[Notice]:
    table, found = subject.table, {}
    if subject.sampled_from:
        found["sample"] = f"The scores come from a sample of {len(table):,} of the {subject.sampled_from:,} rows."
    if split == "shuffled" and (subject.times is not None or any(column.is_timestamp for column in table.columns)):
        found["shuffled log"] = "The rows have times, and shuffled folds flatter a log. Split by time or by group."
    if subject.classes:
        unseen = {label for train, test in folds for label in np.setdiff1d(subject.truth[test], subject.truth[train])}
        if unseen:
            names = listed(subject.classes[label] for label in sorted(unseen))
            found["unseen class"] = f"Held out by a fold that had no row of it to learn from: {names}."
    if table.weights is not None and not takes_weights(judge):
        found["unweighted judge"] = f"{name_of(judge)} takes no weights, so it learnt from all rows alike."
    if method == "given":
        found["given attributes"] = (
            "If these attributes were chosen by looking at these rows, their scores are too kind."
        )
    return [Notice(kind, text) for kind, text in found.items()]
