"""Have the workers read all files, with one type for each column."""

import os
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reducta.backends.cluster import pieces
from reducta.backends.cluster.files import Files, listed_files, parts_of
from reducta.backends.cluster.pieces import Digest
from reducta.backends.cluster.tasks import Cluster, Future
from reducta.encoding.encoder import ignored_columns, resolved
from reducta.encoding.options import TableOptions
from reducta.errors import ReductaError
from reducta.io import ReadOptions, Source, Survey, agree, conform
from reducta.io.files import named_notices
from reducta.io.findings import without_repeats
from reducta.runtime.progress import report

_MOST_ROWS = (1 << 31) - 1  # so that a total over pairs of rows fits 64 bits


class Intake(NamedTuple):
    files: Files
    pieces: list[Future]
    digests: list[Digest]
    heading: Source
    """The columns, with all that reading has to say about them, and no rows."""
    undecided: NDArray[np.intp]


def take_in(
    cluster: Cluster, path: str | os.PathLike[str], reading: ReadOptions, decision: Any, options: TableOptions
) -> Intake:
    """Each file is read by its own types, and again only where those turn out not to be the table's."""
    workers = cluster.workers()
    parts = cluster.fetch(cluster.submit(parts_of, files=listed_files(cluster, path)))
    report(f"Reading {path} on the workers")

    def start(at: int, agreed: Survey | None) -> tuple[Future, Future]:
        asked = {"part": parts[at], "reading": reading, "decision": decision, "options": options, "agreed": agreed}
        piece = cluster.submit(pieces.read_piece, near=workers[at % len(workers)], **asked)
        return piece, cluster.submit(pieces.digest_of, piece)

    started = [start(at, None) for at in range(len(parts))]
    first: Digest = cluster.fetch(started[0][1])
    if first.rows and not first.survey.conventions.unnamed:  # a misspelt name is refused before the other files are in
        ignored_columns(resolved(first.heading.names, options)[0], pieces.decision_name(first.heading.names, decision))
    digests: list[Digest] = cluster.gather([digest for _, digest in started])

    agreed = agree([digest.survey for digest in digests]) if len(parts) > 1 else first.survey
    if not agreed.rows:
        raise ReductaError(f"{path} has no rows.")
    if agreed.rows > _MOST_ROWS:
        raise ReductaError(f"A table can have at most {_MOST_ROWS:,} rows, and {path} has {agreed.rows:,}.")
    if odd := {at: start(at, agreed) for at, digest in enumerate(digests) if not _conforms(digest.survey, agreed)}:
        started = [odd.get(at, own) for at, own in enumerate(started)]
        digests = cluster.gather([digest for _, digest in started])

    starts = list(accumulate((digest.survey.rows for digest in digests), initial=0))
    files = Files(parts, reading, agreed, starts)
    return Intake(
        files,
        [piece for piece, _ in started],
        digests,
        _joined([conform(digest.heading, agreed) for digest in digests], files),
        np.concatenate([digest.undecided + first for digest, first in zip(digests, starts, strict=False)]),
    )


def _conforms(own: Survey, agreed: Survey) -> bool:
    """Whether `conform` would leave every cell as it is."""
    learns_of_gaps = (
        agreed.conventions.na_is_missing and not own.conventions.na_is_missing and pl.String in own.schema.values()
    )
    return list(own.schema.items()) == list(agreed.schema.items()) and not learns_of_gaps


def _joined(headings: list[Source], files: Files) -> Source:
    notices = (named_notices(one) if files.are_several else one.notices for one in headings)
    return Source(
        headings[0].cells,
        tuple(dict.fromkeys(path for heading in headings for path in heading.paths)),
        without_repeats(chain.from_iterable(notices)),
        doubts={name: doubt for heading in headings for name, doubt in heading.doubts.items()},
        conventions=files.agreed.conventions,
    )
