"""What a cross-validation found."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.notices import Notice
from reducta.table import Table
from reducta.validation import verdict
from reducta.validation.scores import Rows, Scores
from reducta.validation.subject import Subject

if TYPE_CHECKING:
    from reducta.validation.trial import Trial


class Point(NamedTuple):
    """The held-out score of each fold's first `size` picks, and how far luck could move it."""

    size: int
    score: float
    noise: float


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of `evaluate`. "The score" is balanced accuracy, or R² for a number.

    Attributes
    ----------
    beats_baseline : bool
        Whether `gain` is more than `noise`.
    verdict : str
        One sentence on that, and on `shortfall`.
    reduct, all_columns, majority : Scores
        Of the chosen attributes, of all, and of always guessing the training rows' commonest class or mean.
    baseline : float
        The score to beat: that of `majority`, or of the best constant guess if that is higher.
    gain, noise : float
        The chosen attributes' score above `baseline`, and what luck could give one time in twenty.
    shortfall, shortfall_noise : float
        The same for the score of all attributes above that of the chosen.
    curve : tuple of (size, score, noise)
        The score against the number of attributes. Empty in a sweep.
    chosen : dict
        For each attribute that a fold chose, the share of folds that did. Commonest first.
    reducts : tuple of tuples of str
        Each fold's attributes.
    method : {"selection", "reduct", "ranking", "given"}
        How they were chosen.
    classifier : str
        The judge's name.
    split : {"shuffled", "time", "group", "given"}
    rows, width : int
        The rows of `table`, and the attributes that there were to choose from.
    cautions : tuple of str
        What could make the scores mislead. Each has a `kind`.
    search_seconds : float
        The median time that a fold took to choose.

    Examples
    --------
    >>> import reducta
    >>> result = reducta.evaluate(reducta.read("examples/pumps.csv"), cv=3, k=2)
    >>> result.beats_baseline, result.shortfall > result.shortfall_noise
    (True, True)
    """

    reduct: Scores
    all_columns: Scores
    majority: Scores
    baseline: float
    noise: float = field(compare=False)
    shortfall_noise: float = field(compare=False)
    curve: tuple[Point, ...] = field(compare=False)
    chosen: dict[str, float]
    reducts: tuple[tuple[str, ...], ...]
    method: str
    classifier: str
    split: str
    rows: int
    width: int
    cautions: tuple[Notice, ...]
    search_seconds: float = field(compare=False)
    trial: "Trial" = field(compare=False)
    subject: Subject = field(compare=False)
    held_out: tuple[Rows, Rows, NDArray[Any]] = field(compare=False)

    def __repr__(self) -> str:
        return f"<Evaluation: {self.verdict}>"

    @property
    def gain(self) -> float:
        return self.reduct.score - self.baseline

    @property
    def shortfall(self) -> float:
        return self.all_columns.score - self.reduct.score

    @property
    def beats_baseline(self) -> bool:
        return self.gain > self.noise

    @property
    def verdict(self) -> str:
        return verdict.verdict(self)

    @property
    def folds(self) -> int:
        return len(self.reducts)

    @property
    def mean_size(self) -> float:
        return sum(map(len, self.reducts)) / self.folds

    @property
    def scores(self) -> dict[str, Scores]:
        return {"reduct": self.reduct, "all_columns": self.all_columns, "majority": self.majority}

    @property
    def table(self) -> Table:
        """The one that was scored: the user's, a sample of it, or a log's blocks."""
        return self.subject.table

    @property
    def decision(self) -> str:
        assert self.table.decision is not None
        return self.table.decision.name

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """Each `row` of `table`, its `actual` decision, and the `fold` that held it out with what that `predicted`.

        A log also has its `time` and the number of its `group`. Rows that no fold held out have nulls.
        """
        subject, (rows, folds, values) = self.subject, self.held_out

        def decisions(name: str, cells: NDArray[Any]) -> pl.Series:
            return pl.Series(name, subject.classes, strict=False)[cells] if subject.classes else pl.Series(name, cells)

        columns = [pl.Series("row", subject.rows), decisions("actual", subject.truth[subject.rows])]
        if subject.stamps is not None or self.split == "time":
            times = pl.Series(subject.rows) if subject.stamps is None else subject.stamps[subject.rows]
            columns.append(times.alias("time"))
        if subject.groups is not None:
            columns.append(pl.Series("group", np.unique(subject.groups[subject.rows], return_inverse=True)[1]))
        held = pl.DataFrame([pl.Series("row", rows), pl.Series("fold", folds), decisions("predicted", values)])
        return pl.DataFrame(columns).join(held, on="row", how="left", maintain_order="left_right")

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. The time is left out, so that the same input gives the same output."""
        outcome = ("beats_baseline", "verdict", "baseline", "gain", "noise", "shortfall", "shortfall_noise")
        facts = ("chosen", "mean_size", "folds", "method", "classifier", "split", "rows", "width")
        return (
            {name: getattr(self, name) for name in outcome}
            | {name: scores.to_dict() for name, scores in self.scores.items()}
            | {"curve": [point._asdict() for point in self.curve]}
            | {name: getattr(self, name) for name in facts}
            | {"reducts": [list(reduct) for reduct in self.reducts], "cautions": list(self.cautions)}
        )


@dataclass(frozen=True)
class Sweep:
    """One evaluation for each combination of the swept settings.

    Attributes
    ----------
    points : tuple of (dict, Evaluation)
        The settings and their result. Iterating over a sweep gives these.

    Examples
    --------
    >>> import reducta
    >>> sweep = reducta.evaluate(reducta.read("examples/pumps.csv"), cv=3, sweep={"epsilon": [0, 0.5]})
    >>> sweep.to_frame()["mean_size"].to_list()
    [3.0, 2.0]
    """

    points: tuple[tuple[dict[str, Any], Evaluation], ...]

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Evaluation]]:
        return iter(self.points)

    def to_frame(self) -> pl.DataFrame:
        """One row a combination, ready to plot: accuracy and balanced accuracy, or R² and mean absolute error."""
        rows = []
        for settings, one in self:
            kinds = (
                {"": "accuracy", "_balanced": "balanced_accuracy"} if one.subject.classes else {"": "r2", "_mae": "mae"}
            )
            rows.append(
                settings
                | {"table_rows": one.rows, "mean_size": one.mean_size, "search_seconds": one.search_seconds}
                | {
                    name + end: getattr(scores, kind)
                    for end, kind in kinds.items()
                    for name, scores in one.scores.items()
                }
                | {"beats_baseline": one.beats_baseline}
            )
        return pl.DataFrame({name: [row[name] for row in rows] for name in rows[0]}, strict=False)

    def to_dict(self) -> dict[str, Any]:
        points = [
            {"settings": settings, "search_seconds": one.search_seconds} | one.to_dict() for settings, one in self
        ]
        return {"sweep": points}
