"""Granules whose workers each hold all rows, and run the local structure, with its shortcuts, for their share of them.

Every loss is a sum over rows, so only totals travel.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.all_pairs import AllPairs
from reducta.backends.cluster.base import SpreadGranules
from reducta.backends.cluster.shard import Shard
from reducta.backends.cluster.spread import Spread, add_up, even_spans
from reducta.backends.cluster.tasks import Residents
from reducta.granules import Granules, Pair
from reducta.measures import Measure, Signature

Groups = tuple[tuple[int, ...], ...]
"""Sets of attributes, under each of which rows must be similar."""


def copies_of(spread: Spread, count: int) -> Residents:
    """An equivalence takes only one."""
    spread.require_room(spread.rows, "of the table")
    workers = spread.cluster.workers()[:count] if count > 1 else [None]
    return Residents(spread.cluster, [spread.rows_between(0, spread.rows, near=worker) for worker in workers])


class CopiedGranules(SpreadGranules):
    def __init__(self, pairs: AllPairs, copies: Residents, decided: bool, groups: Groups = ((),)) -> None:
        super().__init__(pairs, decided, tuple(dict.fromkeys(attribute for group in groups for attribute in group)))
        self._copies, self._groups = copies, groups
        self._totals: dict[Measure, int] = {}

    def _with(self, *groups: tuple[int, ...]) -> "CopiedGranules":
        return CopiedGranules(self._pairs, self._copies, self.decided, groups)

    def _ask(self, question: Callable[[Granules], Any], by_row: bool = False) -> list[Any]:
        """Each worker's answer for its share. Of an answer `by_row`, only those rows' part."""
        shares = [range(*span) for span in even_spans(self.rows, len(self._copies))]
        answer = partial(_answer, groups=self._groups, decided=self.decided, question=question, by_row=by_row)
        return self._copies.ask([partial(answer, asked=share if len(shares) > 1 else None) for share in shares])

    def _ask_one(self, method: str, *arguments: Any, afresh: bool = False) -> Any:
        """For the rare question that is no sum over rows."""
        asked: dict[str, Any] = {"groups": self._groups, "decided": self.decided, "afresh": afresh}
        return self._copies.ask([partial(_answer, question=methodcaller(method, *arguments), **asked)])[0]

    def refine(self, attributes: Sequence[int]) -> "CopiedGranules":
        return self._with((*self._groups[0], *attributes), *self._groups[1:])

    def intersect(self, attributes: Sequence[int]) -> "CopiedGranules":
        return self._with(*self._groups, tuple(attributes))

    def full(self) -> "CopiedGranules":
        return self._with(tuple(range(self.width)))

    def total(self, measure: Measure) -> int:
        if measure not in self._totals:
            self._totals[measure] = sum(self._ask(methodcaller("total", measure)))
        return self._totals[measure]

    def totals(self, candidates: Sequence[int], measure: Measure) -> NDArray[np.int64]:
        return add_up(self._ask(methodcaller("totals", candidates, measure)))

    def within(self, measure: Measure, bound: int) -> bool:
        return sum(self._ask(partial(_capped_total, measure=measure, bound=bound))) <= bound

    def boundary(self) -> NDArray[np.bool_]:
        return np.concatenate(self._ask(methodcaller("boundary"), by_row=True))

    def upper(self, label: int) -> NDArray[np.bool_]:
        return np.concatenate(self._ask(methodcaller("upper", label), by_row=True))

    def membership(self, label: int) -> NDArray[np.float64]:
        return np.concatenate(self._ask(methodcaller("membership", label), by_row=True))

    def similar(self, row: int) -> NDArray[np.intp]:
        return self._ask_one("similar", row)

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        # Which conflicts are shown depends on the order of refinements, so they are not taken from remembered granules.
        return self._ask_one("conflicts", limit, measure, afresh=True)

    def changed_rows(self, signature: Signature) -> int:
        return self._ask_one("changed_rows", signature)

    def full_signatures(self, signature: Signature) -> NDArray[np.int64]:
        return self._ask_one("full_signatures", signature)


def _answer(
    copy: Shard,
    groups: Groups,
    decided: bool,
    question: Callable[[Granules], Any],
    asked: range | None = None,
    by_row: bool = False,
    afresh: bool = False,
) -> Any:
    granules = copy.granules(groups[0], decided, afresh, asked)
    answer = question(reduce(lambda ours, group: ours.intersect(group), groups[1:], granules))
    return answer[asked.start : asked.stop] if by_row and asked is not None else answer


def _capped_total(granules: Granules, measure: Measure, bound: int) -> int:
    """The total, or any number above the bound if the total is."""
    if not granules.within(measure, bound):
        return bound + 1
    return granules.total(measure) if bound else 0
