"""The light cross-validation behind a report that was given none."""

from typing import Any

from reducta.reduction.results import Reduct
from reducta.selection.choosing import select_attributes
from reducta.selection.ranking import Ranking, rank_attributes
from reducta.selection.result import Selection
from reducta.table import Table
from reducta.validation import Evaluation
from reducta.validation.folds import Folding
from reducta.validation.subject import Subject
from reducta.validation.trial import Picks, Trial, pick

FOLDS = 5
MOST_ROWS = 30_000
TIMING = ("time", "group", "time_format")

Result = Reduct | Selection | Ranking


def picks_of(result: Result) -> Picks:
    return (
        Picks(result.relevant, result.relevant, "ranking", result) if isinstance(result, Ranking) else Picks.of(result)
    )


def cross_validate(subject: Subject, result: Result) -> Evaluation:
    """Repeat the result's search in each fold. Its own attributes were chosen by all rows, so none is new to them."""
    request = {name: value for name, value in result.request.items() if name not in TIMING}
    choose = _rank if isinstance(result, Ranking) else _select if isinstance(result, Selection) else pick
    return Trial(Folding(FOLDS), None, request, choose).run(subject.sampled(MOST_ROWS))


def _select(table: Table, **request: Any) -> Picks:
    return picks_of(select_attributes(table, **request))


def _rank(table: Table, **request: Any) -> Picks:
    request["runs"] = 0  # how often each is chosen has no bearing on which are relevant
    return picks_of(rank_attributes(table, **request))
