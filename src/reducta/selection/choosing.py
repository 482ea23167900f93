"""`select_attributes`: names in, a `Selection` out."""

from collections.abc import Iterator, Sequence
from typing import Any

from reducta.errors import ReductaError
from reducta.notices import Notice, of_kind
from reducta.options import Names, as_names, name_sets, require_count
from reducta.phrasing import counted, listed
from reducta.selection.forward import Forward
from reducta.selection.leaks import leaks_in
from reducta.selection.path import PATIENCE, Path
from reducta.selection.result import Selection, SelectionStep
from reducta.selection.sample import GATHERED_ROWS, Sample, few_rows
from reducta.table import Table, require_table
from reducta.table.timing import RowContext

_MANY_CLASSES = 30


def select_attributes(
    table: Table,
    k: int | None = None,
    keep: Names = (),
    together: Any = (),
    time: Any = None,
    group: Any = None,
    *,
    time_format: str | None = None,
) -> Selection:
    """Choose the attributes that predict the decision of new rows.

    Each row is predicted by a vote of similar other rows, and the attribute that improves that vote most is added,
    until none helps. Unlike a reduct, the result may leave rows of different classes alike.

    Parameters
    ----------
    table : Table
        With classes or a number as its decision. Its weights are used; its bins, radius and overlap are not.
    k : int, optional
        Choose exactly so many, if the table has them. By default stop when no more help.
    keep : str or list of str
        Attributes to force in. They come first, and count towards `k`.
    together : list of lists of str
        Sets of attributes that are picked as one or not at all. A plain list of names is one set.
    time : str or array, optional
        When each row was taken. A row is then judged by other periods. By default the only column of timestamps.
    group : str, list of str or array, optional
        Which machine, person or run each row is of. A row is then judged by other groups.
    time_format : str, optional
        How times are written, such as "%m/%d/%Y %H:%M".

    Returns
    -------
    Selection

    Examples
    --------
    >>> import reducta
    >>> table = reducta.read("examples/pumps.csv")
    >>> reducta.select_attributes(table, k=2).attributes
    ('seal', 'vibration_mms')
    """
    require_table(table)
    if table.decision is None:
        raise ReductaError("A selection needs a decision to predict. Name one, or use find_reduct (reducta reduce).")
    if k is not None:
        require_count("k", k, least=1)
    request = {"k": k, "keep": as_names("keep", keep), "together": name_sets(together), "time": time, "group": group}
    table = table.local(GATHERED_ROWS)
    context = RowContext.of(table, time, group, time_format)
    units, kept = _units(table, request["keep"], request["together"], context)
    if k is not None and k < (forced := sum(len(units[place]) for place in kept)):
        raise ReductaError(f"k is {k}, but {counted(forced, 'attribute')} must be kept. Raise k, or keep fewer.")
    sample = Sample.of(table, sorted(one for unit in units for one in unit), context)
    search = Forward(sample, units, kept)
    path = search.run(k)

    steps = [
        SelectionStep(
            name, pick.score, pick.accuracy, place >= path.helpful, "keep" if place < len(kept) else pick.evidence
        )
        for place, pick in enumerate(path.picks)
        for name in table.names(pick.attributes)
    ]
    helpful = sum(not step.past_stop for step in steps)
    attributes = tuple(step.attribute for step in steps[: helpful if k is None else k])
    return Selection(
        attributes,
        tuple(steps[: max(len(attributes), helpful + PATIENCE)]),
        _reason(path, k, helpful, len(attributes), sum(map(len, units))),
        "r2" if sample.is_number else "brier_skill",
        path.root.accuracy,
        _held_out(sample, context, time),
        len(sample),
        (
            *of_kind("sample", table.source.notices),
            *leaks_in(table, path.root),
            *_cautions(table, path, table.names(search.drifting)),
        ),
        request | ({"time_format": time_format} if time_format else {}),
    )


def _units(
    table: Table, keep: Sequence[str], sets: Sequence[Sequence[str]], context: RowContext
) -> tuple[list[tuple[int, ...]], list[int]]:
    """What can be picked, and the places among them of what must be."""
    for name in (*keep, *(name for names in sets for name in names)):
        if name in context.columns:
            raise ReductaError(f"{name!r} is the time or a group, so it cannot be an attribute too.")
    unit_of: dict[int, tuple[int, ...]] = {at: (at,) for at in context.attributes_of(table)}
    for names in sets:
        unit = tuple(table.indices(names))
        if shared := [one for one in unit if len(unit_of[one]) > 1]:
            raise ReductaError(f"{listed(table.names(shared))} is in two sets under together. Join them into one.")
        unit_of |= dict.fromkeys(unit, unit)
    units = list(dict.fromkeys(unit_of.values()))
    return units, list(dict.fromkeys(units.index(unit_of[one]) for one in table.indices(keep)))


def _reason(path: Path, k: int | None, helpful: int, chosen: int, available: int) -> str:
    if not available:
        return "The table has no attributes to choose from."
    if path.root.is_perfect:
        stop = "The decision is the same in every row, so no attribute can help."
    elif not path.is_established:
        stop = "Found no attribute, and no pair, that predicts held-out rows better than chance would."
    elif helpful == available:
        stop = "The picks went on helping until none was left."
    elif k is not None and helpful >= chosen:
        stop = "The picks help on held-out rows up to the last, and more may."
    else:
        stop = f"After {counted(helpful, 'attribute')}, further picks did not help enough on held-out rows."
    if k is None:
        return stop
    if chosen < k:
        limit = f"the table has only {available:,}" if chosen == available else "the rest come in sets that do not fit"
        return f"Asked for {k:,}, but {limit}. {stop}"
    return f"Asked for {k:,}. {stop}"


def _held_out(sample: Sample, context: RowContext, time: Any) -> str:
    name = time if isinstance(time, str) else context.guessed_time
    periods = f"other periods ({sample.periods}{f', by {name}' if name else ''})"
    others = [text for text, used in ((periods, sample.periods), ("other groups", context.groups is not None)) if used]
    return f"rows of {' and '.join(others)}" if others else "other rows"


def _cautions(table: Table, path: Path, drifting: Sequence[str]) -> Iterator[Notice]:
    decision = table.decision
    is_guessed = table.options.task is None and decision and not table.options.is_nominal(decision.name)
    if is_guessed and decision and decision.levels > _MANY_CLASSES and isinstance(decision.values[0], int):
        yield Notice(
            "task",
            f"The whole numbers of {decision.name!r} were taken for {decision.levels:,} classes. If they are amounts, "
            "give task='number' (--task number).",
        )
    if drifting:
        yield Notice(
            "drift",
            f"Set aside as drift: {listed(drifting)}. A sensor that matches the decision's slow course, but does not "
            "move when the decision changes, may only tell the time. List one under keep to use it.",
        )
    if not path.root.is_perfect and not path.is_established:
        yield from few_rows(len(path.sample), path.root.errors.dependence)
