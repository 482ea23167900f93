"""The back end of a table that only the workers have read."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, groupby

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.base import Backend, Sample, in_order
from reducta.backends.cluster import sampling
from reducta.backends.cluster.files import Files
from reducta.backends.cluster.pieces import decoded
from reducta.backends.cluster.spread import Spread
from reducta.backends.cluster.structures import OnWorkers
from reducta.backends.cluster.tasks import Future
from reducta.encoding import Column
from reducta.encoding.columns import left_out_notices
from reducta.encoding.decision import Decision, read_decision
from reducta.encoding.encoder import original_positions
from reducta.encoding.options import TableOptions
from reducta.encoding.weights import BALANCED, read_weights
from reducta.granules import Granules
from reducta.io import Recipe, Source
from reducta.runtime.progress import report


class FilesOnWorkers(Backend):
    """This process never holds the cells."""

    can_sample = True

    def __init__(
        self,
        files: Files,
        heading: Source,
        columns: tuple[Column, ...],
        options: TableOptions,
        spread: Spread,
        undecided: NDArray[np.intp],
        weights: str | None,
    ) -> None:
        self._files, self._heading, self._on_workers = files, heading, OnWorkers(spread)
        self._cluster, self.rows, self.is_equivalence = spread.cluster, spread.rows, spread.outline.is_equivalence
        self.columns, self.options, self.undecided, self.weights = columns, options, undecided, weights
        self.notices, self.paths = heading.notices, heading.paths
        self._samples: dict[int, Sample] = {}

    @property
    def recipe(self) -> Recipe:
        return self._heading.recipe

    def granules(self, decided: bool) -> Granules:
        return self._on_workers.granules(decided)

    def sample(self, most_rows: int) -> Sample:
        if most_rows not in self._samples:
            self._samples[most_rows] = self._sample(most_rows)
        return self._samples[most_rows]

    def _sample(self, most_rows: int) -> Sample:
        report("Drawing a sample on the workers")
        column = next((column for column in self.columns if column.kind == "decision"), None)
        drawn = sampling.draw(self._on_workers.spread, most_rows)
        positions = original_positions(drawn.rows, self.undecided)
        source = replace(
            self._heading,
            cells=self._decoded(drawn.rows) if self._is_all_codes else self._read_again(positions),
            notices=(
                *self._heading.notices,
                *left_out_notices([column] if column else []),
                *drawn.notices(column, self.weights == BALANCED),
            ),
            locate=partial(self._files.place, positions),
        )
        if column is None:
            return Sample(source, None, None)
        if column.values:
            decision = Decision(column._replace(gaps=0), drawn.labels).take(np.arange(len(source)))
        else:
            decision = read_decision(source, column.name, replace(self.options, task="number"))
        if self.weights is None or self.weights == BALANCED:
            return Sample(source, decision, self.weights or drawn.weights)
        given = read_weights(source, self.weights, decision)
        return Sample(source, decision, given if drawn.weights is None else given * drawn.weights)

    @property
    def _is_all_codes(self) -> bool:
        """Whether all cells can be told from the codes, which spares reading the files again."""
        return not self.options.decision_bins and all(column.values and not column.parts for column in self.columns)

    def _decoded(self, rows: NDArray[np.intp]) -> pl.DataFrame:
        encoded, schema = self._on_workers.spread.rows_at(rows).encoded, self._heading.frame.schema
        attributes = map(encoded.codes, range(encoded.width))
        return pl.DataFrame(
            [
                decoded(column, schema[column.name], next(attributes) if column.is_attribute else encoded.labels)
                for column in self.columns
            ]
        )

    def _read_again(self, positions: NDArray[np.intp]) -> pl.DataFrame:
        cluster, files, workers = self._cluster, self._files, self._cluster.workers()
        by_part = [own for own in np.split(positions, positions.searchsorted(files.starts[1:-1])) if len(own)]
        asked = [cluster.submit(files.take, near=worker, rows=own) for own, worker in zip(by_part, cycle(workers))]
        return pl.concat(cluster.gather(asked), rechunk=True)

    def original(self, columns: Sequence[Column]) -> pl.DataFrame:
        return pl.concat(self.parts(columns), how="vertical_relaxed")

    def parts(self, columns: Sequence[Column]) -> Iterator[pl.DataFrame]:
        """Each worker reads one part ahead."""
        names = in_order(self._heading.names, columns)
        count, workers = len(self._files.parts), self._cluster.workers()
        ahead: deque[Future] = deque()
        for at in range(count):
            ahead.append(
                self._cluster.submit(self._files.original, near=workers[at % len(workers)], at=at, names=names)
            )
            while len(ahead) > (len(workers) if at + 1 < count else 0):
                yield self._cluster.fetch(ahead.popleft())

    def cite(self, positions: Sequence[int], column: str | None = None) -> list[tuple[str, object]]:
        by_part = [list(own) for _, own in groupby(sorted(set(positions)), self._files.part_of)]
        asked = [self._cluster.submit(self._files.cite, rows=own, column=column) for own in by_part]
        found = {row: citation for answer in self._cluster.gather(asked) for row, citation in answer.items()}
        return [found[row] for row in positions]
