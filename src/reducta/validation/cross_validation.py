"""The door to cross-validation."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, overload

from reducta.errors import ReductaError
from reducta.options import Names, as_names
from reducta.runtime.progress import track
from reducta.table import Table, require_table
from reducta.validation.folds import Folding
from reducta.validation.results import Evaluation, Sweep
from reducta.validation.settings import EXACT, LENGTHS, Settings, changes_under, combinations
from reducta.validation.subject import Subject, UncutLog
from reducta.validation.trial import Trial


@overload
def evaluate(table: Table | UncutLog, cv: Any = 10, *, sweep: None = None, **options: Any) -> Evaluation: ...
@overload
def evaluate(table: Table | UncutLog, cv: Any = 10, *, sweep: Mapping[str, Iterable[Any]], **options: Any) -> Sweep: ...
def evaluate(  # type: ignore[misc]
    table: Table | UncutLog,
    cv: Any = 10,
    *,
    k: int | None = None,
    attributes: Names | None = None,
    classifier: Any = None,
    time: Any = None,
    group: Any = None,
    time_format: str | None = None,
    split: str | None = None,
    seed: int = 0,
    blocks: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    screen: bool = True,
    measure: str | None = None,
    rank: str | None = None,
    search: str | None = None,
    epsilon: float | Literal["auto"] | None = None,
    keep: Names = (),
    together: Any = (),
) -> Evaluation | Sweep:
    """Whether the chosen attributes predict rows that had no part in choosing them, and how well.

    Each fold chooses attributes and learns from its training rows alone, and predicts the rest.

    Parameters
    ----------
    table : Table
        With classes or a number as its decision. Its weights count in choosing, learning and scoring.
    cv : int, splitter or iterable, default 10
        The number of folds, a scikit-learn splitter, or pairs of training and held-out row positions.
    k : int, optional
        Choose exactly this many attributes in each fold.
    attributes : str or list of str, optional
        Judge these, and choose none.
    classifier : {"rules", "similarity", "boosting"} or estimator, optional
        Who predicts; also for a number. By default a vote of similar rows for intervals or a radius, else rules.
    time : str or array, optional
        Each fold then learns from the past and predicts the next period. By default the only column of timestamps.
    group : str, list of str or array, optional
        What tells machines or runs apart. Each fold then holds out whole groups.
    time_format : str, optional
        How times are written, such as "%m/%d/%Y %H:%M", where that is not evident.
    split : {"shuffled", "time", "group"}, optional
        Overrules what `time` and `group` imply.
    seed : int, default 0
        Shuffles the folds.
    blocks : dict, optional
        Treat the table as a log, and cut it first with these arguments of `to_blocks`, such as {"rows": 10}.
        `mixed` is "majority" by default here, so that every block is scored.
    sweep : dict, optional
        Settings and the values to try, in every combination: overlap, dominance, radius, bins, missing, epsilon,
        search, measure, rank, k, and the block length as rows or every.
    screen : bool, default True
        Choose as `select_attributes` does. False takes the exact reduct of `find_reduct`.
    measure, rank, search, epsilon : optional
        As in `find_reduct`. Naming or sweeping one, or sweeping a relation, also takes the exact reduct.
    keep : str or list of str
        Attributes that every fold uses.
    together : list of lists of str
        Attributes that are chosen together or not at all.

    Returns
    -------
    Evaluation or Sweep
        A `Sweep` if `sweep` is given.

    Examples
    --------
    >>> import reducta
    >>> result = reducta.evaluate(reducta.read("examples/pumps.csv"), cv=3)
    >>> result.beats_baseline, sorted(result.chosen)
    (True, ['bearing_c', 'seal', 'vibration_mms'])
    """
    if not isinstance(table, UncutLog):
        require_table(table)
    lengths, relations, searches = combinations(sweep)
    request: Settings = {"k": k, "measure": measure, "rank": rank, "search": search, "epsilon": epsilon}
    request |= {"keep": as_names("keep", keep), "together": together}
    if attributes is None:
        request["screen"] = screen and not any(name in EXACT for name in sweep or ())
    elif rivals := [*searches[0], *(name for name, value in request.items() if value not in (None, (), []))]:
        raise ReductaError(f"Give attributes or {rivals[0]}, not both: given attributes are not chosen.")
    else:
        request = {"attributes": as_names("attributes", attributes)}
    trial = Trial(Folding(cv, split, seed), classifier, request)
    timing = {"time": time, "group": group, "time_format": time_format}

    def subject_of(length: Settings) -> Subject:
        if isinstance(table, UncutLog) or length or blocks:
            log = table if isinstance(table, UncutLog) else UncutLog.of(table)
            return log.cut(timing | dict(blocks or {}) | (dict.fromkeys(LENGTHS) | length if length else {}))
        return Subject.of(table, **timing)

    if sweep is None:
        return trial.run(subject_of({}))
    points = []
    for length in track(lengths, "Sweeping"):
        subject = subject_of(length)
        folds = trial.folding.folds(subject)
        for relation, changes in track([(one, changes_under(subject.table, one)) for one in relations], "Sweeping"):
            found = trial.compare(subject, folds, changes, searches)
            points += [(length | relation | search, one) for search, one in zip(searches, found, strict=True)]
    return Sweep(tuple(points))
