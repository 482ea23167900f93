"""Read and encode files on the workers, to the very codes that one machine would give.

A column of few values is settled from the values that each file holds. Any other is brought together on one worker,
a few columns at a time, and goes through the local `encode`: cuts and identifiers depend on all of its cells.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.cluster import pieces
from reducta.cluster.files import Files, RemoteSource, listed_files
from reducta.cluster.pieces import CodeMap, Digest, Recoding
from reducta.cluster.shard import Shard
from reducta.cluster.spread import Cluster, Future, Spread
from reducta.cluster.structures import OnWorkers
from reducta.encoding import Column, Encoded, encode
from reducta.encoding.decision import check_decision, is_column
from reducta.encoding.encoded import NARROW_CODES, Measured
from reducta.encoding.encoder import ignored_columns, original_positions, resolved
from reducta.encoding.fitting import fit_distinct
from reducta.encoding.nominal import number_values
from reducta.errors import ReductaError
from reducta.options import TableOptions
from reducta.reading import ReadOptions, Source, agree
from reducta.runtime.progress import report

_MOST_ROWS = (1 << 31) - 1  # so that a total over pairs of rows fits 64 bits
_BATCH_CELLS = 1 << 25
_BYTES_TO_FIT_A_CELL = 40  # at the least, for the sorted copies and tables that finding cuts takes


class Loaded(NamedTuple):
    columns: tuple[Column, ...]
    rows: OnWorkers
    undecided: NDArray[np.intp]
    source: RemoteSource


def load(
    engine: Any, path: str | os.PathLike[str], reading: ReadOptions, decision: Any, options: TableOptions
) -> Loaded:
    if decision is not None and not is_column(decision):
        raise ReductaError("When workers read the files, the decision must be one of their columns. Name it.")
    cluster = Cluster(engine)
    files, read, digests = _read(cluster, listed_files(cluster, path), reading, decision, options)
    schema, rows = digests[0].schema, sum(digest.rows for digest in digests)
    if files.starts[-1] == 0 or not schema:
        raise ReductaError(f"{files.names[0]} has no rows.")
    if rows > _MOST_ROWS:
        raise ReductaError(f"A table can have at most {_MOST_ROWS:,} rows, and these files hold {rows:,}.")
    undecided = np.concatenate([digest.undecided + start for digest, start in zip(digests, files.starts, strict=False)])

    report("Encoding the table on the workers")
    names = list(schema)
    options, pairs = resolved(names, options)
    name = pieces.decision_name(names, decision)
    columns = ignored_columns(options, name)
    label_maps: Sequence[CodeMap | None] = [None] * len(digests)
    if name is not None:
        columns[name], label_maps = _merged([digest.decision for digest in digests if digest.decision], schema[name])
        check_decision(columns[name], files.starts[-1], options)

    filled = [at for at, digest in enumerate(digests) if digest.rows]
    starts = list(accumulate((digest.rows for digest in digests), initial=0))
    recodings = [Recoding(files.names[at], digests[at], starts[at], label_maps[at], {}) for at in filled]
    ends = (
        [name for name in names if not options.is_nominal(name)] if options.pair_adjacent else sum(pairs.values(), ())
    )
    columns |= _settle_few([n for n in names if n not in columns and n not in ends], recodings, options, rows)
    homes: dict[str, str | tuple[int, int]] = {name: name for name in columns}

    read, workers = [read[at] for at in filled], cluster.workers()
    batches = _batches(cluster, [name for name in names if name not in columns], ends, rows)
    lengths = [recoding.digest.rows for recoding in recodings]
    fit = partial(cluster.submit, _fit, decision=name, options=options, names=names, files=files, undecided=undecided)
    fitted = [
        fit(
            [
                cluster.submit(pieces.cells_to_fit, piece, names=batch, recoding=recoding)
                for piece, recoding in zip(read, recodings, strict=True)
            ],
            near=workers[at % len(workers)],
        )
        for at, batch in enumerate(batches)
    ]
    for batch, found in enumerate(cluster.gather([cluster.item(one, "columns") for one in fitted])):
        columns |= {column.sources[0]: column for column in found}
        homes |= {column.sources[0]: (batch, at) for at, column in enumerate(c for c in found if c.is_attribute)}

    ordered = tuple(columns[name] for name in names if name in columns)
    conditions = [column for column in ordered if column.is_attribute]
    outline = _outline(conditions, None if name is None else columns[name], options)
    finish = partial(cluster.submit, pieces.finish, outline=outline, homes=[homes[c.sources[0]] for c in conditions])
    shards = [
        finish(piece, [cluster.item(one, at) for one in fitted], recoding=recoding, near=holder)
        for at, (piece, recoding, holder) in enumerate(zip(read, recodings, cluster.holders(read), strict=True))
    ]
    del read, fitted  # so that Dask frees each piece as soon as it is a shard
    cluster.settle(shards)
    notices = tuple(dict.fromkeys(notice for digest in digests for notice in digest.notices))
    return Loaded(
        ordered,
        OnWorkers(Spread(cluster, outline, shards, lengths)),
        undecided,
        RemoteSource(cluster, files, names, notices),
    )


def _read(
    cluster: Cluster, names: list[str], reading: ReadOptions, decision: Any, options: TableOptions
) -> tuple[Files, list[Future], list[Digest]]:
    """Each file by its own types, and again only where those turn out not to be the table's."""
    report(f"Reading {len(names):,} files on the workers")
    workers = cluster.workers()

    def start(at: int, agreed: Any) -> tuple[Future, Future]:
        asked = {"file": names[at], "reading": reading, "decision": decision, "options": options, "agreed": agreed}
        piece = cluster.submit(pieces.read_piece, near=workers[at % len(workers)], **asked)
        return piece, cluster.submit(pieces.digest_of, piece)

    started = [start(at, None) for at in range(len(names))]
    if columns := list(cluster.fetch(started[0][1]).schema):  # a misspelt name is refused before the other files are in
        ignored_columns(resolved(columns, options)[0], pieces.decision_name(columns, decision))
    digests: list[Digest] = cluster.gather([digest for _, digest in started])
    agreed = agree([digest.survey for digest in digests])
    if odd := [at for at, digest in enumerate(digests) if not fits(digest.survey, agreed)]:
        for at in odd:
            started[at] = start(at, agreed)
        digests = cluster.gather([digest for _, digest in started])
    starts = list(accumulate((digest.rows + len(digest.undecided) for digest in digests), initial=0))
    return Files(names, reading, agreed, starts), [piece for piece, _ in started], digests


def fits(survey: Any, agreed: Any) -> bool:
    return list(survey.schema.items()) == list(agreed.schema.items())


def _merged(own: list[Column], dtype: pl.DataType) -> tuple[Column, list[CodeMap | None]]:
    """One column from each piece's, and each piece's map of codes, or None where they stay."""
    gaps = sum(column.gaps for column in own)
    if all(column.values == own[0].values for column in own):
        return own[0]._replace(gaps=gaps), [None] * len(own)
    codes, values, _ = number_values(own[0].name, pl.concat([pieces.values_of(column, dtype) for column in own]))
    spans = pairwise(accumulate((len(column.values) for column in own), initial=0))
    maps = [np.append(codes[start:stop], np.uint32(len(values))) for start, stop in spans]
    return own[0]._replace(values=values, gaps=gaps), list(maps)


def _settle_few(names: list[str], recodings: list[Recoding], options: TableOptions, rows: int) -> dict[str, Column]:
    """The columns that their values alone decide. Their maps go into `recodings`."""
    columns = {}
    for name in names:
        if all(name in recoding.digest.coded for recoding in recodings):
            merged, maps = _merged([one.digest.coded[name] for one in recodings], recodings[0].digest.schema[name])
            if column := fit_distinct(name, merged.values, merged.gaps, rows, options):
                columns[name] = column
                for recoding, code_map in zip(recodings, maps, strict=True):
                    recoding.maps.update({} if code_map is None else {name: code_map})
    return columns


def _batches(cluster: Cluster, names: list[str], ends: Sequence[str], rows: int) -> list[list[str]]:
    """Columns to encode together. The possible ends of intervals must see each other."""
    if names and rows * _BYTES_TO_FIT_A_CELL > (memory := cluster.memory_limit()):
        raise ReductaError(
            f"Column {names[0]!r} has many values, so one worker must sort all {rows:,} of them, which takes more than "
            f"its {memory / 1e9:.1f} GB. Give the workers more memory, or ignore such columns or cut them beforehand."
        )
    single = [name for name in names if name not in ends]
    step = max(1, min(_BATCH_CELLS // rows, -(-len(single) // len(cluster.workers()))))
    batches = [
        [name for name in names if name in ends],
        *(single[at : at + step] for at in range(0, len(single), step)),
    ]
    return [batch for batch in batches if batch]


def _fit(
    parts: list[pl.DataFrame],
    decision: str | None,
    options: TableOptions,
    names: list[str],
    files: Files,
    undecided: NDArray[np.intp],
) -> dict[int | str, Any]:
    """The whole table's "columns", and under each piece's number its rows of their codes."""

    def place(row: int) -> str:
        position = int(original_positions(np.array([row]), undecided)[0])
        return files.cite([position])[position][0]

    options = replace(options, ignore=(), nominal=(*options.nominal, *([] if decision is None else [decision])))
    columns, encoded, _ = encode(Source(pl.concat(parts)), decision, options, among=names, place=place)
    whole = Shard(encoded.relabel(None), range(encoded.rows))
    spans = pairwise(accumulate(map(len, parts), initial=0))
    fitted: dict[int | str, Any] = {at: whole.take(slice(*span)) for at, span in enumerate(spans)}
    return fitted | {"columns": [column for column in columns if column.kind != "decision"]}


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
