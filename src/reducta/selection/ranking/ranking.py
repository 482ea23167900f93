"""`rank_attributes`: names in, a `Ranking` out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reducta.errors import ReductaError
from reducta.notices import Notice, of_kind
from reducta.options import Names, require_count
from reducta.runtime.progress import report
from reducta.runtime.threads import parallel_map
from reducta.selection.cells import Indices
from reducta.selection.forward import Forward
from reducta.selection.leaks import leaks_in
from reducta.selection.ranking.relevance import LEVEL, Relevance, relevance, with_errors_of
from reducta.selection.ranking.replacing import replacements
from reducta.selection.ranking.result import RankedAttribute, Ranking
from reducta.selection.sample import GATHERED_ROWS, MOST_ROWS, Sample, few_rows
from reducta.selection.scoring import Fit
from reducta.table import Table, require_table
from reducta.table.timing import RowContext

_TESTED_CELLS, _MOST_TESTED_ROWS = 1 << 22, 1 << 16
_ROWS_OF_A_RUN = 2048
_FEWEST_CLUSTERS = 4


def rank_attributes(
    table: Table, time: Any = None, group: Any = None, *, time_format: str | None = None, runs: int = 10
) -> Ranking:
    """Score every attribute, test it against chance, and name those that can stand in for it.

    Unlike a reduct or a selection, this finds relevant attributes that are redundant. It also finds those that matter
    only in pairs.

    Parameters
    ----------
    table : Table
        With classes or a number as its decision. Its weights are used; its bins, radius and overlap are not.
    time : str or array, optional
        When each row was taken, so that a drift is not taken for an effect. By default the only column of timestamps.
    group : str, list of str or array, optional
        Which machine, person or run each row is of, so that rows of one are not taken for independent.
    time_format : str, optional
        How times are written, such as "%m/%d/%Y %H:%M".
    runs : int, default 10
        How many selections to make, for `chosen`: each on half of the rows, or on 2,048. With 0, none is made.

    Returns
    -------
    Ranking
        Of all attributes but those named as the time or a group.

    Examples
    --------
    >>> import reducta
    >>> reducta.rank_attributes(reducta.read("examples/pumps.csv"))
    <Ranking: 5 of 10 attributes relevant>
    """
    require_count("runs", runs)
    request = {"time": time, "group": group, "time_format": time_format, "runs": runs}
    table = _decided(table)
    context = RowContext.of(table, time, group, time_format)
    attributes = context.attributes_of(table)
    if not attributes:
        return Ranking((), len(table), 0, (), request)

    report("Testing attributes alone and in pairs")
    most_rows = min(max(_TESTED_CELLS // len(attributes), MOST_ROWS), _MOST_TESTED_ROWS)
    tested = Sample.of(table, attributes, context, most_rows)
    positions = table.positions(tested.rows)
    groups = tested.clusters if context.times is None else None  # copies of a row are a group too
    found = relevance(
        tested,
        None if context.times is None else context.times[positions],
        groups if context.groups is None else context.groups[positions],
    )
    sample = tested if len(tested) <= MOST_ROWS else Sample.of(table, attributes, context)
    anything_matters = found.p_values.min() <= LEVEL
    picks = _select(sample, attributes) if anything_matters or runs else []
    if picks and anything_matters:
        found = with_errors_of(found, sample, picks)

    # An interval has two coordinates, of which the better counts.
    order = np.lexsort((found.p_values, -found.scores.round(12), found.p_values > LEVEL))
    order = order[np.sort(np.unique(tested.owners[order], return_index=True)[1])]
    best_line = dict(zip(tested.owners[order].tolist(), order.tolist(), strict=True))
    relevant = [one for one, line in best_line.items() if found.p_values[line] <= LEVEL]
    chosen = _how_often_chosen(sample, sorted({*relevant, *picks}), runs)
    others = replacements(tested, relevant)
    entries = tuple(
        RankedAttribute(
            table.attributes[one],
            float(found.scores[line]),
            one in others,
            min(float(found.p_values[line]), 1.0),
            chosen.get(one, 0.0),
            table.names(found.only_with[line]),
            table.names(other for other in others.get(one, ()) if other in others),
        )
        for one, line in best_line.items()
    )
    sampled = of_kind("sample", table.notices)
    cautions = *sampled, *leaks_in(table, Fit(sample)), *_cautions(found, len(tested))
    return Ranking(entries, len(tested), int(runs), cautions, request)


def stand_ins(table: Table, attributes: Names) -> dict[str, tuple[str, ...]]:
    """For each of some attributes that are known to matter, the table's others that can replace it, closest first."""
    table = _decided(table)
    found = replacements(Sample.of(table), table.indices(attributes))
    return {table.attributes[one]: table.names(others) for one, others in found.items()}


def _decided(table: Table) -> Table:
    require_table(table)
    if table.decision is None:
        raise ReductaError("Attributes are ranked by what they tell of a decision, and this table has none. Name one.")
    return table.local(GATHERED_ROWS)


def _select(sample: Sample, attributes: Sequence[int]) -> list[int]:
    path = Forward(sample, [[one] for one in attributes]).run(None)
    return [pick.attributes[0] for pick in path.picks[: path.helpful]]


def _how_often_chosen(sample: Sample, attributes: list[int], runs: int) -> dict[int, float]:
    """Stability selection (Meinshausen and Bühlmann), on complementary halves."""
    if not attributes or not runs:
        return {}
    random = np.random.default_rng(0)
    halves = [half for _ in range(-(-runs // 2)) for half in _halves(sample, random)][:runs]
    lines = sample.coordinates(attributes)
    found = parallel_map(lambda rows: _select(sample.take(rows, lines), attributes), halves, activity="Selecting")
    return {one: sum(one in picks for picks in found) / runs for one in attributes}


def _halves(sample: Sample, random: np.random.Generator) -> list[Indices]:
    """Of whole groups or stretches of time, if there are enough; else of each class."""
    clusters, labels = sample.clusters, sample.voters.labels
    order = np.lexsort((random.random(len(sample)), labels))
    if clusters is not None and len(present := np.unique(clusters)) >= _FEWEST_CLUSTERS:
        is_first = np.isin(clusters[order], random.permutation(present)[::2])
    else:
        is_first = np.arange(len(sample)) % 2 == 0
    halves = order[is_first], order[~is_first]
    return [np.sort(half[:: -(-len(half) // _ROWS_OF_A_RUN)]) for half in halves]


def _cautions(found: Relevance, rows: int) -> list[Notice]:
    cautions = []
    if found.paired < len(found.scores):
        text = (
            f"There are too many pairs to try them all. Each attribute was tried with the {found.paired:,} strongest, "
            "so two that matter only together may be missed."
        )
        cautions.append(Notice("pairs", text))
    return [*cautions, *few_rows(rows, float(np.median(found.design_effects)))]
