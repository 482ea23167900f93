"""What a cross-validation found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scores:
    """Over the held-out rows of all folds together."""

    accuracy: float
    balanced_accuracy: float
    """The mean of `recall`."""
    recall: dict[Any, float]
    """For each class that was ever held out, the share of its rows that were predicted rightly."""
    fold_accuracies: tuple[float, ...] = field(repr=False)

    @classmethod
    def of(cls, right: NDArray[np.int64], held: NDArray[np.int64], classes: Sequence[Any]) -> "Scores":
        """From the rows predicted rightly and the rows held out, each by fold and class."""
        counts = zip(classes, right.sum(axis=0).tolist(), held.sum(axis=0).tolist(), strict=True)
        recall = {name: hits / rows for name, hits, rows in counts if rows}
        by_fold = tuple((right.sum(axis=1) / held.sum(axis=1)).tolist())
        return cls(float(right.sum() / held.sum()), sum(recall.values()) / len(recall), recall, by_fold)

    def to_dict(self) -> dict[str, Any]:
        recall = {str(name): share for name, share in self.recall.items()}
        return vars(self) | {"recall": recall, "fold_accuracies": list(self.fold_accuracies)}


@dataclass(frozen=True)
class Evaluation:
    reduct: Scores
    all_columns: Scores
    majority: Scores
    """Of always guessing the commonest class of the training rows."""
    chosen: dict[str, float]
    """For each attribute that was ever in a fold's reduct, the share of folds in which it was. Commonest first."""
    reducts: tuple[tuple[str, ...], ...] = field(repr=False)
    classifier: str
    split: str
    """"shuffled", "time", "group", or "given" for a splitter."""
    rows: int
    width: int
    """How many attributes there were to choose from."""
    cautions: tuple[str, ...] = field(repr=False)
    search_seconds: float = field(repr=False, compare=False)
    """The median time that a fold took to find its reduct; the first may include compiling."""

    @property
    def folds(self) -> int:
        return len(self.reducts)

    @property
    def mean_size(self) -> float:
        return sum(map(len, self.reducts)) / self.folds

    @property
    def scores(self) -> dict[str, Scores]:
        return {"reduct": self.reduct, "all_columns": self.all_columns, "majority": self.majority}

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. The time is left out, so that the same input gives the same output."""
        facts = ("chosen", "mean_size", "folds", "classifier", "split", "rows", "width")
        return (
            {name: scores.to_dict() for name, scores in self.scores.items()}
            | {name: getattr(self, name) for name in facts}
            | {"reducts": [list(reduct) for reduct in self.reducts], "cautions": list(self.cautions)}
        )


@dataclass(frozen=True)
class Sweep:
    """One evaluation for each combination of the swept settings."""

    points: tuple[tuple[dict[str, Any], Evaluation], ...]

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Evaluation]]:
        return iter(self.points)

    def to_frame(self) -> pl.DataFrame:
        """One row a combination, ready to plot."""
        rows = [
            settings
            | {"table_rows": one.rows, "mean_size": one.mean_size, "search_seconds": one.search_seconds}
            | {name: scores.accuracy for name, scores in one.scores.items()}
            | {f"{name}_balanced": scores.balanced_accuracy for name, scores in one.scores.items()}
            for settings, one in self
        ]
        return pl.DataFrame({name: [row[name] for row in rows] for name in rows[0]}, strict=False)

    def to_dict(self) -> dict[str, Any]:
        points = [
            {"settings": settings, "search_seconds": one.search_seconds} | one.to_dict() for settings, one in self
        ]
        return {"sweep": points}
