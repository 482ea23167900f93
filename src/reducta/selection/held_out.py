"""The held-out test for attributes that another search has picked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from reducta.runtime.progress import track
from reducta.selection.grading import Doubles
from reducta.selection.path import Exact, Path
from reducta.selection.sample import GATHERED_ROWS, Sample
from reducta.selection.scoring import Fit
from reducta.table import Table
from reducta.table.timing import RowContext

_ROWS = 4096
_NEGLIGIBLE, _WORTH_KEEPING = 0.003, 0.015  # shares of the squared error of a guess


class HeldOut(NamedTuple):
    scores: tuple[float, ...]
    """After each pick, as in `SelectionStep`."""
    helpful: int
    """How many of the first picks help, counting those that were forced."""


def judge_picks(table: Table, picks: Sequence[str], forced: int = 0, context: RowContext | None = None) -> HeldOut:
    """Score attributes in the order picked, of which the first `forced` stay in any case.

    The vote is taken in a sample. Rows that the picks leave equal are looked for in the whole table, so that a column
    which few rows need is not missed. The table must have a decision.
    """
    if not picks:
        return HeldOut((), 0)
    table = table.local(GATHERED_ROWS)
    indices, encoded = table.indices(picks), table.encoded
    sample = Sample.of(table, indices, context, _ROWS)
    if encoded.labels is None:
        exact = Exact.of(sample)
    else:
        exact = Exact(encoded.labels, lambda one: None if one in encoded.measured else encoded.codes(one))
    needed = exact.needed(range(encoded.width), False) if encoded.labels is not None else []
    path = Path(sample, encoded.width, exact, needed, lenient=True)
    losses = [path.root.losses]
    for place, index in enumerate(track(indices, "Testing the picks on held-out rows")):
        path.add(*path.attempt([index]), forced=place < forced)
        losses.append(path.fit.losses)
    helpful = _with_benefit_of_doubt(np.array(losses), path.helpful) if path.is_established else path.helpful
    return HeldOut(tuple(pick.score for pick in path.picks), helpful)


def _with_benefit_of_doubt(losses: Doubles, proven: int) -> int:
    """Picks too weak to show one by one still help if the error falls over them, or if so few rows cannot tell."""
    errors = losses.sum(axis=1) / losses[0].sum()
    best = max(proven, int(np.argmax(errors <= errors.min() + _NEGLIGIBLE)))
    gains = (losses[best] - losses[-1]) / losses[0].sum()
    return len(losses) - 1 if gains.sum() + np.sqrt(len(gains)) * gains.std() > _WORTH_KEEPING else best


def score_together(table: Table, **timing: Any) -> float:
    """The score of a vote under all attributes at once. `timing` are the arguments of `RowContext.of`."""
    table = table.local(GATHERED_ROWS)
    context = RowContext.of(table, **timing)
    attributes = context.attributes_of(table)
    sample = Sample.of(table, attributes, context, _ROWS)
    return Fit(sample, attributes).score(Fit(sample))
