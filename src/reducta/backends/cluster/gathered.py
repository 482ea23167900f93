"""Granules whose rows are all on one worker, which answers with the local structure."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.all_pairs import AllPairs
from reducta.backends.cluster.base import SpreadGranules
from reducta.backends.cluster.shard import Shard
from reducta.backends.cluster.tasks import Future
from reducta.granules import Pair
from reducta.measures import Measure, Signature


class Gathered(SpreadGranules):
    """For a table so small that a second worker would only add messages, and for the rare question about all rows."""

    def __init__(
        self, pairs: AllPairs, whole: Future, decided: bool, groups: tuple[tuple[int, ...], ...] = ((),)
    ) -> None:
        super().__init__(pairs, decided, tuple(dict.fromkeys(attribute for group in groups for attribute in group)))
        self._whole, self._groups = whole, groups

    @classmethod
    def of(cls, pairs: AllPairs, decided: bool) -> "Gathered":
        return cls(pairs, pairs.spread.rows_between(0, pairs.spread.rows), decided)

    def _with(self, *groups: tuple[int, ...]) -> "Gathered":
        return Gathered(self._pairs, self._whole, self.decided, groups)

    def _ask(self, question: str, *arguments: Any) -> Any:
        cluster = self._spread.cluster
        asked: dict[str, Any] = {
            "groups": self._groups,
            "decided": self.decided,
            "question": question,
            "arguments": arguments,
        }
        return cluster.fetch(cluster.submit(_answer, self._whole, **asked))

    def refine(self, attributes: Sequence[int]) -> "Gathered":
        return self._with((*self._groups[0], *attributes), *self._groups[1:])

    def intersect(self, attributes: Sequence[int]) -> "Gathered":
        return self._with(*self._groups, tuple(attributes))

    def full(self) -> "Gathered":
        return self._with(tuple(range(self.width)))

    def total(self, measure: Measure) -> int:
        return self._ask("total", measure)

    def totals(self, candidates: Sequence[int], measure: Measure) -> NDArray[np.int64]:
        return self._ask("totals", candidates, measure)

    def within(self, measure: Measure, bound: int) -> bool:
        return self._ask("within", measure, bound)

    def changed_rows(self, signature: Signature) -> int:
        return self._ask("changed_rows", signature)

    def full_signatures(self, signature: Signature) -> NDArray[np.int64]:
        return self.full()._ask("row_signatures", signature)

    def conflicts(self, limit: int, measure: Measure | None = None) -> list[Pair]:
        return self._ask("conflicts", limit, measure)

    def boundary(self) -> NDArray[np.bool_]:
        return self._ask("boundary")

    def upper(self, label: int) -> NDArray[np.bool_]:
        return self._ask("upper", label)

    def membership(self, label: int) -> NDArray[np.float64]:
        return self._ask("membership", label)

    def similar(self, row: int) -> NDArray[np.intp]:
        return self._ask("similar", row)


def _answer(
    whole: Shard, groups: Sequence[Sequence[int]], decided: bool, question: str, arguments: Sequence[Any]
) -> Any:
    # Which conflicts are shown depends on the order of refinements, so they are not taken from remembered granules.
    granules = whole.granules(groups[0], decided, afresh=question == "conflicts")
    return getattr(reduce(lambda ours, group: ours.intersect(group), groups[1:], granules), question)(*arguments)
