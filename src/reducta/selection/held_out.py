"""The held-out test for attributes that another search has picked."""

from collections.abc import Sequence
from typing import NamedTuple

from reducta.runtime.progress import track
from reducta.selection.path import Exact, Path
from reducta.selection.sample import GATHERED_ROWS, Sample
from reducta.table import Table
from reducta.table.timing import RowContext

_ROWS = 4096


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
    for place, index in enumerate(track(indices, "Testing the picks on held-out rows")):
        path.add(*path.attempt([index]), forced=place < forced)
    return HeldOut(tuple(pick.score for pick in path.picks), path.helpful)
