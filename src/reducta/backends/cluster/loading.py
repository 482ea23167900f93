"""Encode files on the workers, to the very codes that one process would give.

A column of few values is settled from the values that each file holds. The others go to `whole_columns`.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from reducta.backends.cluster import pieces
from reducta.backends.cluster.files import FilesOnWorkers
from reducta.backends.cluster.intake import Intake, take_in
from reducta.backends.cluster.pieces import CodeMap, Home, Recoding
from reducta.backends.cluster.spread import Spread
from reducta.backends.cluster.structures import OnWorkers
from reducta.backends.cluster.tasks import Cluster, Future
from reducta.backends.cluster.whole_columns import Fit, WholeColumns, batches
from reducta.encoding import Column, Encoded
from reducta.encoding.decision import is_column, needs_classes, task_of
from reducta.encoding.encoded import NARROW_CODES, Measured
from reducta.encoding.encoder import ignored_columns, resolved
from reducta.encoding.fitting import fit_distinct
from reducta.encoding.nominal import number_values
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError
from reducta.io import ReadOptions
from reducta.io.findings import without_repeats, worded
from reducta.runtime.progress import report


def load(
    engine: Any, path: str | os.PathLike[str], reading: ReadOptions, decision: Any, options: TableOptions
) -> FilesOnWorkers:
    if decision is not None and not is_column(decision):
        raise ReductaError("When workers read the files, the decision must be one of their columns. Name it.")
    cluster = Cluster(engine)
    loader = _Loader(cluster, take_in(cluster, path, reading, decision, options), decision, options)
    report("Encoding the table on the workers")
    loader.settle_few_values()
    loader.fit_the_rest()
    return loader.finish()


class _Loader:
    """What is known of the table so far. Columns are kept under the name of their first source."""

    def __init__(self, cluster: Cluster, intake: Intake, decision: Any, options: TableOptions) -> None:
        heading, digests = intake.heading, intake.digests
        self._cluster, self._names, self._schema = cluster, heading.names, heading.frame.schema
        options, pairs = resolved(self._names, options)
        heading.refuse_doubts(options.accepts)
        name = pieces.decision_name(self._names, decision)
        self._whole = WholeColumns(intake.files, heading, name, options, intake.undecided)
        self._columns = ignored_columns(options, name)
        self._ends = {end for pair in pairs.values() for end in pair}
        self._ends |= {name for name in self._names if options.pair_adjacent and not options.is_nominal(name)}
        self._homes: dict[str, Home] = {}
        self._fitted: list[Future] = []
        self._notices = list(heading.notices)

        label_maps: Sequence[CodeMap | None] = [None] * len(digests)
        if name is not None:
            self._columns[name], label_maps = self._merged([one.decision for one in digests if one.decision])
            if task_of(self._columns[name], intake.files.starts[-1], options) == "number":
                raise needs_classes(name, "a table that workers read")
        *starts, self._rows = accumulate((digest.rows for digest in digests), initial=0)
        filled = [at for at, digest in enumerate(digests) if digest.rows]
        self._pieces = [intake.pieces[at] for at in filled]
        self._recodings = [
            Recoding(intake.files.parts[at].file, digests[at], starts[at], label_maps[at], {}) for at in filled
        ]
        if name is not None and self._schema[name] == pl.String:
            self._check_spelling_of_classes()

    def _check_spelling_of_classes(self) -> None:
        own = [(one.file, one.digest.decision) for one in self._recodings if one.digest.decision]
        places = [f"a row of {file}" for file, decision in own for _ in decision.values]
        classes = pl.concat(self._values(decision) for _, decision in own)
        notices, doubts = worded(self._whole.misspellings(classes), places.__getitem__, True)
        replace(self._whole.heading, doubts=doubts).refuse_doubts(self._whole.options.accepts)
        self._notices += notices

    def _values(self, column: Column) -> pl.Series:
        return pieces.values_of(column, self._schema[column.name])

    def _merged(self, own: list[Column]) -> tuple[Column, Sequence[CodeMap | None]]:
        """One column from each piece's, and each piece's map of codes, or None where they stay."""
        gaps = sum(column.gaps for column in own)
        if all(column.values == own[0].values for column in own):
            return own[0]._replace(gaps=gaps), [None] * len(own)
        codes, values, _ = number_values(own[0].name, pl.concat(map(self._values, own)))
        spans = pairwise(accumulate((len(column.values) for column in own), initial=0))
        maps = [np.append(codes[start:stop], np.uint32(len(values))) for start, stop in spans]
        return own[0]._replace(values=values, gaps=gaps), maps

    def settle_few_values(self) -> None:
        for name in self._names:
            if name in self._columns or name in self._ends or any(name not in r.digest.coded for r in self._recodings):
                continue
            merged, maps = self._merged([recoding.digest.coded[name] for recoding in self._recodings])
            column = fit_distinct(name, merged.values, merged.gaps, self._rows, self._whole.options)
            if column is None or (self._schema[name] == pl.String and self._whole.misspellings(self._values(merged))):
                continue
            self._columns[name], self._homes[name] = column, name
            for recoding, code_map in zip(self._recodings, maps, strict=True):
                if code_map is not None:
                    recoding.maps[name] = code_map

    def fit_the_rest(self) -> None:
        cluster, workers = self._cluster, self._cluster.workers()
        rest = [name for name in self._names if name not in self._columns]
        for at, names in enumerate(batches(cluster, rest, self._ends, self._rows)):
            parts = [
                cluster.submit(pieces.cells_to_fit, piece, names=names, recoding=recoding)
                for piece, recoding in zip(self._pieces, self._recodings, strict=True)
            ]
            self._fitted.append(cluster.submit(self._whole.fit, parts, near=workers[at % len(workers)]))
            del parts  # so that Dask can free these copies once they are used
        fits: list[Fit] = cluster.gather([cluster.item(one, None) for one in self._fitted])
        for batch, (columns, notices) in enumerate(fits):
            conditions = [column for column in columns if column.is_attribute]
            self._columns |= {column.sources[0]: column for column in columns}
            self._homes |= {column.sources[0]: (batch, at) for at, column in enumerate(conditions)}
            self._notices += notices

    def finish(self) -> FilesOnWorkers:
        cluster, whole = self._cluster, self._whole
        columns = tuple(self._columns[name] for name in self._names if name in self._columns)
        conditions = [column for column in columns if column.is_attribute]
        outline = _outline(conditions, None if whole.decision is None else self._columns[whole.decision], whole.options)
        homes = [self._homes[column.sources[0]] for column in conditions]
        finish = partial(cluster.submit, pieces.finish, outline=outline, homes=homes)
        codes = [cluster.items(one, len(self._pieces)) for one in self._fitted]
        shards = [
            finish(self._pieces[at], [batch[at] for batch in codes], recoding=recoding, near=holder)
            for at, (recoding, holder) in enumerate(zip(self._recodings, cluster.holders(self._pieces), strict=True))
        ]
        self._pieces, self._fitted, codes = [], [], []  # so that Dask frees each piece as soon as it is a shard
        cluster.settle(shards)
        spread = Spread(cluster, outline, shards, [recoding.digest.rows for recoding in self._recodings])
        heading = replace(whole.heading, notices=without_repeats(self._notices))
        return FilesOnWorkers(whole.files, heading, columns, whole.options, OnWorkers(spread.evened()), whole.undecided)


def _outline(conditions: list[Column], decision: Column | None, options: TableOptions) -> Encoded:
    sizes = np.array([column.levels + (column.gaps > 0) for column in conditions], np.int64)
    relations: dict[str, Any] = {"interval": options.intervals, "numeric": options.numeric}
    no_codes, no_numbers = np.zeros(0, np.uint32), np.zeros(0)
    return Encoded(
        narrow=np.zeros((len(conditions), 0), np.uint8),
        slots=np.arange(len(conditions)),
        sizes=sizes,
        has_gaps=np.array([column.gaps > 0 for column in conditions], np.bool_),
        labels=no_codes if decision else None,
        classes=decision.levels if decision else 1,
        tolerate=options.missing == "tolerate",
        wide=dict.fromkeys(np.flatnonzero(sizes > NARROW_CODES).tolist(), no_codes),
        measured={
            at: Measured(no_numbers, no_numbers, relations[column.kind])
            for at, column in enumerate(conditions)
            if column.kind in relations
        },
    )
