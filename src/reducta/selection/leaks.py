"""Columns that may have been written after the decision was known. No test can prove that; these name the suspects."""

import numpy as np

from reducta.notices import Notice
from reducta.phrasing import listed, share
from reducta.selection.sample import Sample
from reducta.selection.scoring import Fit
from reducta.table import Table
from reducta.table.timing import RowContext

_FEWEST_ROWS = 50
_ROWS = 2048
_GIVES_AWAY = 0.9
_SUSPECTS = 3
_STANDS_OUT = 4  # times less error than the best column that is no suspect
_RARE = 0.15
_FEWEST_FLAGGED = 10


def possible_leaks(table: Table, context: RowContext | None = None) -> list[Notice]:
    """Notices of kind "leak", from a sample. None for a table whose cells are elsewhere, or that has no decision."""
    if not table.backend.holds_cells or table.decision is None or len(table) < _FEWEST_ROWS:
        return []
    context = context or RowContext.of(table)
    attributes = context.attributes_of(table)
    return leaks_in(table, Fit(Sample.of(table, attributes, context, _ROWS))) if len(attributes) > 1 else []


def leaks_in(table: Table, root: Fit) -> list[Notice]:
    """The same, from the fit of no attributes to a sample that is at hand."""
    if len(root.sample) < _FEWEST_ROWS or root.is_perfect:
        return []
    return _give_aways(table, root) or _flags(table, root.sample)


def _give_aways(table: Table, root: Fit) -> list[Notice]:
    """Where many columns predict well the table is just easy, so a suspect must be far ahead of the rest."""
    sample = root.sample
    rough = root.errors.gains / root.loss * (2 if len(sample.voters.prior) == 2 else 1)
    ranked = list(dict.fromkeys(sample.owners[np.argsort(-rough, kind="stable")].tolist()))
    # Bins may be too coarse for the decision, so they only tell where a closer look could pay.
    if len(ranked) < 2 or rough.max() < min(0.6, 2 / len(sample.voters.prior)):
        return []
    fits = [Fit(sample, ranked[:1])]
    if fits[0].loss > (1 - _GIVES_AWAY) * root.loss:
        return []
    fits += [Fit(sample, [one]) for one in ranked[1 : min(_SUSPECTS, len(ranked) // 2) + 1]]
    limit, notices = (1 - _GIVES_AWAY) * root.loss, []
    for fit in fits[:-1]:
        if fit.loss <= min(limit, fits[-1].loss / _STANDS_OUT) and fits[-1].loss > limit:
            score = f"R² {min(fit.score(root), 0.999):.3f} on"
            how = score if fit.accuracy is None else f"right for {share(fit.accuracy)} of"
            text = (
                f"Possible leak: {table.attributes[fit.attributes[0]]!r} alone nearly gives away the decision ({how} "
                "held-out rows). If it is known only afterwards, list it under ignore."
            )
            notices.append(Notice("leak", text))
    return notices


def _flags(table: Table, sample: Sample) -> list[Notice]:
    """Two-valued columns, each set only in rows of a rare class, that between them mark nearly all of it."""
    labels, _, weights, prior = sample.voters
    if len(prior) != 2 or prior.min() > _RARE or table.decision is None:
        return []
    lines, is_rare = np.flatnonzero(sample.graded.distinct == 2), labels == prior.argmin()
    are_set = sample.graded.bins[lines] > 0
    are_set ^= are_set[:, ~is_rare][:, :1]
    are_pure = ~are_set[:, ~is_rare].any(1) & (are_set.sum(1) >= _FEWEST_FLAGGED)
    covered = np.average(are_set[are_pure].any(0)[is_rare], weights=weights[is_rare])
    if are_pure.sum() < 2 or covered < _GIVES_AWAY:
        return []
    assert table.encoded.labels is not None
    rare = table.decision.values[table.encoded.labels[sample.rows[is_rare.argmax()]]]
    text = (
        f"Possible leak: {listed(table.names(sample.owners[lines[are_pure]]))} each have a value that was seen only "
        f"where {table.decision.name} is {rare!r}, and together they mark {share(covered)} of those rows. If they "
        "record the outcome rather than its causes, list them under ignore."
    )
    return [Notice("leak", text)]
