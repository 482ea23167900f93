"""Encode files on the workers, to the very codes that one process would give.

A column of few values is settled from the values that each file holds. The others go to `tall_columns` or, if they are
short or no numbers to cut, to `whole_columns`.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from reducta.backends.cluster import pieces
from reducta.backends.cluster.backend import FilesOnWorkers
from reducta.backends.cluster.intake import Intake, take_in
from reducta.backends.cluster.pieces import CodeMap, Request
from reducta.backends.cluster.spread import Spread
from reducta.backends.cluster.tall_columns import fit_tall, is_tall
from reducta.backends.cluster.tasks import Cluster, Future
from reducta.backends.cluster.whole_columns import WholeColumns, batches, require_room
from reducta.encoding import Column, Encoded
from reducta.encoding.decision import is_column, task_of
from reducta.encoding.encoded import NARROW_CODES, Measured
from reducta.encoding.encoder import ignored_columns, resolved, unused_columns
from reducta.encoding.fitting import fit_distinct
from reducta.encoding.identifiers import TIMESTAMP
from reducta.encoding.nominal import number_values
from reducta.encoding.options import TableOptions
from reducta.encoding.weights import BALANCED, check_weights
from reducta.errors import ReductaError
from reducta.io import ReadOptions
from reducta.io.findings import without_repeats, worded
from reducta.runtime.progress import report, track


def load(
    engine: Any, path: str | os.PathLike[str], reading: ReadOptions, decision: Any, weights: Any, options: TableOptions
) -> FilesOnWorkers:
    columns = () if decision is None else tuple(decision) if isinstance(decision, list | tuple) else (decision,)
    if decision is not None and not (columns and all(map(is_column, columns))):
        raise ReductaError("When workers read the files, the decision must be one or more of their columns. Name it.")
    if not isinstance(weights, str | None):
        raise ReductaError("When workers read the files, weights must be one of their columns, or 'balanced'.")
    cluster, request = Cluster(engine), Request(reading, columns, None if weights == BALANCED else weights, options)
    loader = _Loader(cluster, take_in(cluster, path, request), request, weights)
    report("Encoding the table on the workers")
    loader.settle_few_values()
    loader.fit_the_rest()
    return loader.finish()


class _Loader:
    """What is known of the table so far. Columns are kept under the name of their first source."""

    def __init__(self, cluster: Cluster, intake: Intake, request: Request, weights: str | None) -> None:
        heading, names = intake.heading, intake.heading.names
        options, pairs = resolved(names, request.options)
        heading.refuse_doubts(options.accepts)
        self._cluster, self._intake, self._options, self._weights = cluster, intake, options, weights
        self._whole = WholeColumns(intake.files, heading, options, intake.undecided, intake.spans)
        self._ends = {end for pair in pairs.values() for end in pair}
        self._ends |= {name for name in names if options.pair_adjacent and not options.is_nominal(name)}
        self._notices = list(heading.notices)
        self._maps: list[dict[str, CodeMap]] = [{} for _ in intake.digests]
        self._fitted: list[list[Future]] = []
        self._labels: list[Future] = []

        sources = request.decision_names(names)
        self._columns = ignored_columns(options, *sources) | unused_columns(heading, options, *sources)
        self._decision = self._read_decision(sources) if sources else None
        if self._decision:
            self._columns[sources[0]] = self._decision
        if weights is not None:
            check_weights(heading, weights, self._decision)
            self._columns |= {request.weights: Column(request.weights, "weights")} if request.weights else {}
        for cells in heading.frame:
            if pieces.is_timestamp(cells, sources, options):
                self._columns.setdefault(cells.name, Column(cells.name, "identifier", note=TIMESTAMP))
        self._taken = set(sources)

    @property
    def _open(self) -> list[str]:
        return [name for name in self._intake.heading.names if name not in self._columns and name not in self._taken]

    def _read_decision(self, names: list[str]) -> Column:
        cluster, intake, name = self._cluster, self._intake, names[0]
        number = Column(" | ".join(names), "decision", gaps=len(intake.undecided))
        if not intake.rows:
            task_of(number, number.gaps, self._options)  # which refuses it
        if any(digest.has_number for digest in intake.digests):
            return number
        if len(names) > 1 or self._options.task == "number" or not self._is_coded(name):
            require_room(cluster, names, intake.rows)
            read = cluster.submit(self._whole.read_decision, intake.cells(cluster, names))
            column, notices = cluster.fetch(cluster.item(read, None))
            self._labels = cluster.items(read, len(intake.digests)) if column.values else []
            self._notices += notices
            return column._replace(gaps=number.gaps)
        merged, maps = self._merged(name)
        self._check_spelling(name)
        column = number._replace(values=merged.values)
        if task_of(column, intake.files.starts[-1], self._options) == "number":
            return number
        self._labels = [
            cluster.derive(pieces.labels_of, piece, name=name, code_map=code_map, checksum=digest.checksum)
            for piece, code_map, digest in zip(
                intake.bundles[intake.bundle_of.get(name, 0)], maps, intake.digests, strict=True
            )
        ]
        return column

    def _check_spelling(self, name: str) -> None:
        own = [(digest.file, digest.coded[name]) for digest in self._intake.digests]
        places = [f"a row of {file}" for file, column in own for _ in column.values]
        classes = pl.concat(self._values(column) for _, column in own).to_frame()
        notices, doubts = worded(self._whole.misspellings(classes), places.__getitem__, True)
        replace(self._intake.heading, doubts=doubts).refuse_doubts(self._options.accepts)
        self._notices += notices

    def _is_coded(self, name: str) -> bool:
        return all(name in digest.coded for digest in self._intake.digests)

    def _values(self, column: Column) -> pl.Series:
        return pieces.values_of(column, self._intake.heading.frame[column.name].dtype)

    def _merged(self, name: str) -> tuple[Column, Sequence[CodeMap | None]]:
        """One column from each piece's, and each piece's map of codes, or None where they stay."""
        own = [digest.coded[name] for digest in self._intake.digests]
        missing = sum(column.gaps for column in own)
        if all(column.values == own[0].values for column in own):
            return own[0]._replace(gaps=missing), [None] * len(own)
        codes, values, _ = number_values(name, pl.concat(map(self._values, own)))
        spans = pairwise(accumulate((len(column.values) for column in own), initial=0))
        maps = [np.append(codes[start:stop], np.uint32(len(values))) for start, stop in spans]
        return own[0]._replace(values=values, gaps=missing), maps

    def settle_few_values(self) -> None:
        for name in self._open:
            if name in self._ends or not self._is_coded(name):
                continue
            merged, maps = self._merged(name)
            column = fit_distinct(name, merged.values, merged.gaps, self._intake.rows, self._options)
            is_text = bool(merged.values) and isinstance(merged.values[0], str)
            if column is None or (is_text and self._whole.misspellings(self._values(merged).to_frame())):
                continue
            self._columns[name] = column
            for own, code_map in zip(self._maps, maps, strict=True):
                own |= {} if code_map is None else {name: code_map}

    def fit_the_rest(self) -> None:
        cluster, intake, options = self._cluster, self._intake, self._options
        frame, rows, workers = intake.heading.frame, intake.rows, cluster.workers()
        decision = self._decision if self._labels else None
        tall = [name for name in self._open if name not in self._ends and is_tall(cluster, frame[name], rows, options)]
        whole = batches(cluster, [name for name in self._open if name not in tall], self._ends, rows)
        for names in whole:
            require_room(cluster, names, rows)

        found = []
        for at, names in enumerate(whole):
            near, cells = workers[at % len(workers)], intake.cells(cluster, names)
            fit = cluster.submit(self._whole.fit, cells, self._labels, near=near, decision=decision)
            self._fitted.append(cluster.items(fit, len(intake.digests)))
            found.append(cluster.item(fit, None))
            del cells, fit  # so that Dask can free these copies once they are used
        for columns, notices in cluster.gather(found) if found else ():
            self._columns |= {column.sources[0]: column for column in columns}
            self._notices += notices

        for at, name in enumerate(track(tall, "Cutting columns on the workers") if tall else ()):
            classes = decision.levels if decision else 1
            self._columns[name], codes = fit_tall(cluster, intake, name, self._labels, classes, options)
            self._fitted += [codes] if codes else []
            if (bundle := intake.bundle_of.get(name)) and bundle not in map(intake.bundle_of.get, tall[at + 1 :]):
                intake.bundles[bundle].clear()

    def finish(self) -> FilesOnWorkers:
        cluster, intake = self._cluster, self._intake
        columns = tuple(self._columns[name] for name in intake.heading.names if name in self._columns)
        conditions = [column for column in columns if column.is_attribute]
        outline = _outline(conditions, self._decision if self._labels else None, self._options)
        shards = [
            cluster.submit(
                pieces.finish,
                intake.bundles[0][at],
                self._labels[at] if self._labels else None,
                [batch[at] for batch in self._fitted],
                near=holder,
                outline=outline,
                names=[column.sources[0] for column in conditions],
                maps=self._maps[at],
                first_row=span.start,
                checksum=intake.digests[at].checksum,
            )
            for at, (holder, span) in enumerate(zip(cluster.holders(intake.bundles[0]), intake.spans, strict=True))
        ]
        for futures in (intake.bundles, self._fitted, self._labels):
            futures.clear()  # so that Dask frees each piece as soon as it is a shard
        cluster.settle(shards)
        spread = Spread(cluster, outline, shards, [digest.rows for digest in intake.digests]).evened()
        heading = replace(intake.heading, notices=without_repeats(self._notices))
        return FilesOnWorkers(intake.files, heading, columns, self._options, spread, intake.undecided, self._weights)


def _outline(conditions: list[Column], decision: Column | None, options: TableOptions) -> Encoded:
    sizes = np.array([column.levels + (column.gaps > 0) for column in conditions], np.int64)
    relations: dict[str, Any] = {"interval": options.intervals, "numeric": options.numeric}
    no_codes, no_numbers = np.zeros(0, np.uint32), np.zeros(0)
    return Encoded(
        narrow=np.zeros((len(conditions), 0), np.uint8),
        slots=np.arange(len(conditions)),
        sizes=sizes,
        has_missing=np.array([column.gaps > 0 for column in conditions], np.bool_),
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
