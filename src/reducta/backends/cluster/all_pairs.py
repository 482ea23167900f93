"""Work on every pair of rows, shared out by a `Placement`."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reducta.backends.cluster.placement import PartPair, Placement, place
from reducta.backends.cluster.shard import Shard
from reducta.backends.cluster.spread import Spread, even_spans
from reducta.backends.cluster.tasks import Future
from reducta.granules.neighbourhoods import spread_of


class Holding:
    """One worker's parts, and the pairs of them that it compares. One object, so that Dask keeps them together."""

    def __init__(self, shards: list[Shard], held: list[int], pairs: list[PartPair]) -> None:
        self.parts, self._pairs = dict(zip(held, shards, strict=True)), pairs

    def __sizeof__(self) -> int:
        return sum(part.__sizeof__() for part in self.parts.values())

    def pairs(self) -> Iterator[PartPair]:
        """Those with rows on both sides: a very short table leaves some parts empty."""
        return (pair for pair in self._pairs if all(len(self.parts[part]) for part in pair))


class AllPairs:
    """The rows are placed when first needed, on the workers that are there then."""

    def __init__(self, spread: Spread, workers: list[str] | None = None, most_rows: int = 10_000_000) -> None:
        """Beyond `most_rows`, for each of which the client holds a mark, clauses come from counterexamples alone."""
        self.spread, self._workers, self.are_affordable = spread, workers, spread.rows <= most_rows

    @cached_property
    def workers(self) -> list[str]:
        return self._workers or self.spread.cluster.workers()

    @cached_property
    def placement(self) -> Placement:
        return place(len(self.workers))

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The rows of each part."""
        return even_spans(self.spread.rows, self.placement.parts)

    @cached_property
    def _holdings(self) -> list[Future]:
        parts = [self.spread.rows_between(*span) for span in self.spans]
        return [
            self.spread.cluster.submit(Holding, [parts[part] for part in held], near=worker, held=held, pairs=pairs)
            for worker, held, pairs in zip(self.workers, self.placement.held, self.placement.pairs, strict=True)
        ]

    @cached_property
    def spreads(self) -> dict[int, float]:
        """The whole table's standard deviations, by which every part must scale its radii."""
        spread = self.spread
        scaled = [at for at, one in spread.outline.measured.items() if one.relation.scaled]
        found = [spread.cluster.submit(_deviation, spread.map(_values, attribute=at)) for at in scaled]
        return dict(zip(scaled, spread.cluster.gather(found), strict=True)) if scaled else {}

    def map(self, function: Callable[..., Any], own: Sequence[dict[str, Any]] = (), **arguments: Any) -> list[Future]:
        """Call `function(holding, **arguments)` for each worker of the placement, with its `own` arguments too."""
        return [
            self.spread.cluster.submit(function, holding, near=worker, **arguments, **(own[at] if own else {}))
            for at, (worker, holding) in enumerate(zip(self.workers, self._holdings, strict=True))
        ]


def _values(shards: list[Shard], attribute: int) -> NDArray[np.float64]:
    return np.concatenate([shard.encoded.measured[attribute].low for shard in shards])


def _deviation(values: list[NDArray[np.float64]]) -> float:
    return spread_of(np.concatenate(values))
